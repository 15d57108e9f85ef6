"""Hill numbers and clonality, as observed and at equal depth."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Floats, Ints

MEASURES = ("richness", "shannon", "simpson", "gini", "clonality")
_BOUNDS = np.array([[1, 1, 1, 0, 0], [np.inf, np.inf, np.inf, 1, 1]])
_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_LINEAGES = 30, 200, 500_000
_MOST_IN_AN_URN = 10**9  # NumPy's limit.


def measures(sizes: Ints) -> Floats:
    """`MEASURES` of lineages with so many copies each."""
    return measures_of_counts(*np.unique(sizes[sizes > 0], return_counts=True))


def measures_of_counts(size: Ints, count: Ints) -> Floats:
    """The same, from the `count` of lineages of each `size`, which rises."""
    shares, richness = size / (size @ count), count.sum()
    entropy = -(count * shares) @ np.log(shares)
    gini = (count * shares) @ (2 * np.cumsum(count) - count - richness) / richness
    clonality = 1 - entropy / np.log(richness) if richness > 1 else 1
    found = np.array([richness, np.exp(entropy), 1 / (count @ shares**2), gini, clonality])
    return np.asarray(found.clip(*_BOUNDS))


def common_depth(totals: Sequence[int]) -> int:
    """That of the smallest sample. One that has all but failed must not cost the others their depth."""
    least = np.median(totals) / 10
    return min(total for total in totals if total >= least)


def diversity_at(sizes: Ints, depth: int) -> pl.DataFrame:
    """A row for each measure. There is no estimate if the sample has fewer copies than `depth`."""
    sizes, total = np.sort(sizes), int(sizes.sum())
    observed = measures(sizes)
    estimate = spread = np.full_like(observed, np.nan)
    if depth <= total:
        random = np.random.default_rng(0)
        draws = int(np.clip(_DRAWN_LINEAGES // sizes.size, _FEWEST_DRAWS, _MOST_DRAWS))
        spread = 1.96 * _resampled(sizes, depth, draws, random).std(axis=0, ddof=1)
        estimate = observed if depth == total else _rarefied(sizes, depth, draws // 3, random).mean(axis=0)
    low, high = ((estimate + side).clip(*_BOUNDS) for side in (-spread, spread))
    figures = {"observed": observed, "depth": depth, "estimate": estimate, "low": low, "high": high}
    return pl.DataFrame({"measure": MEASURES, **figures}, nan_to_null=True).cast({"depth": pl.Int64})


def _rarefied(sizes: Ints, depth: int, draws: int, random: np.random.Generator) -> Floats:
    """Lineages of one copy are alike, so they share a colour in the urn."""
    singles = int(np.searchsorted(sizes, 2))
    urn = np.append(sizes[singles:], singles)
    found = []
    for _ in range(draws):
        if urn.sum() < _MOST_IN_AN_URN:
            drawn = random.multivariate_hypergeometric(urn, depth)
        else:
            drawn = random.multinomial(depth, urn / urn.sum())
        found.append(measures(np.append(drawn[:-1], np.ones(drawn[-1], np.int64))))
    return np.array(found)


def _resampled(sizes: Ints, depth: int, draws: int, random: np.random.Generator) -> Floats:
    """Draws from the repertoire as Chao's bootstrap estimates it, with its unseen lineages."""
    total, singles, doubles = int(sizes.sum()), int((sizes == 1).sum()), int((sizes == 2).sum())
    unseen = (total - 1) / total * (singles**2 / (2 * doubles) if doubles else singles * (singles - 1) / 2)
    missed = singles * unseen / (total * unseen + singles) if unseen else 0.0
    shares = sizes / total
    luck = shares * (1 - shares) ** total  # Rare lineages that were seen are rarer than they look.
    shares = (shares - (missed / luck.sum() * luck if missed else 0)).clip(0)
    # Lineages of one copy are alike, and so are the unseen. It is quicker to draw for each kind as one.
    shares = np.append(shares[singles:], [shares[:singles].sum(), missed]) / (shares.sum() + missed)
    found = []
    for _ in range(draws):
        drawn = random.multinomial(depth, shares)
        rare = np.bincount(random.integers(max(singles, 1), size=drawn[-2]))
        _, new = np.unique(random.integers(int(unseen) + 1, size=drawn[-1]), return_counts=True)
        found.append(measures(np.concatenate([drawn[:-2], rare, new])))
    return np.array(found)
