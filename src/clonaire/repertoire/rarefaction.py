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
    """The same, from the `count` of lineages of each `size`, which rises. Each row is a draw."""
    richness, shares = count.sum(axis=-1), size / (count @ size)[..., None]
    entropy = -(count * shares * np.log(shares)).sum(axis=-1)
    gini = (count * shares * (2 * count.cumsum(axis=-1) - count - richness[..., None])).sum(
        axis=-1
    ) / richness
    clonality = np.where(richness > 1, 1 - entropy / np.log(np.maximum(richness, 2)), 1)
    found = np.stack(
        [richness, np.exp(entropy), 1 / (count * shares**2).sum(axis=-1), gini, clonality], axis=-1
    )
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
    for batch in _batches(draws, urn.size):
        if urn.sum() < _MOST_IN_AN_URN:
            drawn = random.multivariate_hypergeometric(urn, depth, batch)
        else:
            drawn = random.multinomial(depth, urn / urn.sum(), batch)
        rows, columns = np.nonzero(drawn[:, :-1])
        found.append(_measure_draws(rows, drawn[rows, columns], drawn[:, -1]))
    return np.vstack(found)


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
    found, kinds = [], int(unseen) + 1
    for batch in _batches(draws, sizes.size + min(depth, kinds)):
        drawn, each = random.multinomial(depth, shares, batch), np.arange(batch)
        rare = each.repeat(drawn[:, -2]) * singles + random.integers(max(singles, 1), size=drawn[:, -2].sum())
        seen = np.hstack(
            [drawn[:, :-2], np.bincount(rare, minlength=batch * singles).reshape(batch, singles)]
        )
        new = each.repeat(drawn[:, -1]) * kinds + random.integers(kinds, size=drawn[:, -1].sum())
        new, copies = np.unique(new, return_counts=True)
        rows, columns = np.nonzero(seen)
        found.append(
            _measure_draws(np.append(rows, new // kinds), np.append(seen[rows, columns], copies), 0 * each)
        )
    return np.vstack(found)


def _batches(draws: int, lineages: int) -> list[int]:
    """Draws are made together, as far as memory allows."""
    most = max(_DRAWN_LINEAGES // lineages, 1)
    return [min(most, draws - start) for start in range(0, draws, most)]


def _measure_draws(draws: Ints, sizes: Ints, singles: Ints) -> Floats:
    """Return the measures of diversity of each draw.

    `draws` and `sizes` give each lineage's draw and size, and `singles` each draw's further lineages of one
    copy.
    """
    size = np.union1d(sizes[sizes > 1], [1])
    cells = draws * size.size + np.searchsorted(size, sizes)
    count = np.bincount(cells, minlength=singles.size * size.size).reshape(singles.size, -1)
    count[:, 0] += singles
    return measures_of_counts(size, count)
