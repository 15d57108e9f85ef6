"""Trees as Newick text."""

import re

import numpy as np

from clonaire.phylo.tree import Tree

_PLAIN = r"[^\s()\[\]':;,]+"
_TOKEN = re.compile(rf"'(?:[^']|'')*'|\[[^\]]*\]|:\s*{_PLAIN}|{_PLAIN}|\S")


def to_newick(tree: Tree) -> str:
    texts: dict[int, str] = {}
    for node, (label, children) in enumerate(zip(tree.labels, tree.children, strict=True)):
        below = ",".join(f"{texts.pop(child)}:{tree.lengths[child]:.6g}" for child in children)
        texts[node] = (f"({below})" if children else "") + _quoted(label)
    return texts[tree.size - 1] + ";"


def from_newick(text: str, tips: tuple[str, ...] | None = None) -> Tree:
    """Tips are numbered as in `tips`, or else as they appear. Faulty text raises ValueError."""
    parents, lengths, labels = [-1], [0.0], [""]
    open_nodes: list[int] = []
    closed: list[int] = []
    node, tokens = 0, [token for token in _TOKEN.findall(text) if not re.fullmatch(r"\[.*\]", token, re.S)]
    for token in tokens[:-1]:
        if token in ("'", "[", "]", ";") or (token in ",)" and not open_nodes):
            raise ValueError(f"unexpected {token} in Newick")
        if token == "(":
            open_nodes.append(node)
        if token in "(,":
            node = len(parents)
            parents.append(open_nodes[-1])
            lengths.append(0.0)
            labels.append("")
        elif token == ")":
            node = open_nodes.pop()
            closed.append(node)
        elif token[0] == ":":
            lengths[node] = float(token[1:])
        else:
            labels[node] = token[1:-1].replace("''", "'") if token[0] == "'" else token
    if open_nodes or tokens[-1:] != [";"]:
        raise ValueError("the Newick is cut short")
    tip_nodes = sorted(set(range(len(parents))) - set(closed))
    if tips is not None:
        if sorted(tips) != sorted(labels[node] for node in tip_nodes):
            raise ValueError("the Newick has other tips than expected")
        by_label = {labels[node]: node for node in tip_nodes}
        tip_nodes = [by_label[label] for label in tips]
    order = np.array(tip_nodes + closed)
    numbers = np.append(np.argsort(order), -1)
    return Tree(
        numbers[np.array(parents)[order]], np.array(lengths)[order], tuple(labels[at] for at in order)
    )


def _quoted(label: str) -> str:
    return label if not label or re.fullmatch(_PLAIN, label) else "'" + label.replace("'", "''") + "'"
