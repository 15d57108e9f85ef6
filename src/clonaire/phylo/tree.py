"""Rooted trees as arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from clonaire.kernels.arrays import Floats, Ints

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Tree:
    """The tips come first, every node comes before its parent, and the root is last, with parent -1.

    A branch has the number of the node below it. Lengths are substitutions per site.
    """

    parents: Ints
    lengths: Floats
    labels: tuple[str, ...]

    @property
    def size(self) -> int:
        return self.parents.size

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in range(self.size)]
        for node, parent in enumerate(self.parents[:-1].tolist()):
            children[parent].append(node)
        return children

    @cached_property
    def tip_count(self) -> int:
        return sum(not children for children in self.children)

    def gather(self, tips: Iterable[Value], combine: Callable[[list[Value]], Value]) -> list[Value]:
        """A value for every node: those given for the tips, then each combined from its children's."""
        values = list(tips)
        for children in self.children[len(values) :]:
            values.append(combine([values[child] for child in children]))
        return values

    def branches(self) -> list[tuple[int, int, float]]:
        """Both ends and the length of each branch, without a root that only divides one."""
        branches = list(zip(range(self.size - 1), self.parents.tolist(), self.lengths.tolist(), strict=False))
        if len(self.children[-1]) != 2:
            return branches
        left, right = self.children[-1]
        joined = (left, right, float(self.lengths[left] + self.lengths[right]))
        return [branch for branch in branches if branch[1] != self.size - 1] + [joined]

    def rerooted(self, node: int) -> "Tree":
        """The same tree with its root halfway up a node's branch, and with only its tips labelled."""
        branches = self.branches()
        at = next((at for at, branch in enumerate(branches) if branch[0] == node), -1)
        branches.append(branches.pop(at))
        return from_branches(branches, self.labels[: self.tip_count])


def from_branches(branches: list[tuple[int, int, float]], tips: tuple[str, ...]) -> Tree:
    """A tree rooted halfway along the last branch. Ends from len(tips) up are inner nodes."""
    if not branches:
        return Tree(np.array([-1]), np.zeros(1), tips)
    neighbours: dict[int, list[tuple[int, float]]] = {}
    for first, second, length in branches[:-1]:
        neighbours.setdefault(first, []).append((second, length))
        neighbours.setdefault(second, []).append((first, length))
    first, second, length = branches[-1]
    downward = [(-1, -1, 0.0), (first, -1, length / 2), (second, -1, length / 2)]
    for node, parent, _ in downward:  # The list grows as we go, parents first.
        downward += [(other, node, length) for other, length in neighbours.get(node, ()) if other != parent]
    tip_rows = sorted(row for row in downward if 0 <= row[0] < len(tips))
    rows = tip_rows + [row for row in reversed(downward) if not 0 <= row[0] < len(tips)]
    numbers = {node: number for number, (node, _, _) in enumerate(rows)}
    parents = np.array([numbers[parent] for _, parent, _ in rows[:-1]] + [-1])
    return Tree(parents, np.array([row[2] for row in rows]), tips + ("",) * (len(rows) - len(tips)))
