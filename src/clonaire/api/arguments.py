"""Checking a call to a public function against its type hints, before any work."""

import difflib
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, Unpack, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from clonaire.errors import UsageError

# For a hint: what passes for it, NumPy's scalars included, and what to call it.
_KINDS: dict[Any, tuple[Any, str]] = {
    bool: (Integral | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    NoneType: (NoneType, "None"),
    os.PathLike: (os.PathLike, "a path"),
    pl.DataFrame: (pl.DataFrame, "a Polars DataFrame"),
}


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, which raises UsageError for an unknown keyword or a value of the wrong type."""
    name, parameters, hints = function.__name__, signature(function), _hints(function)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for unknown in (keyword for keyword in keywords if keyword not in hints):
            close = difflib.get_close_matches(unknown, hints, 1)
            cure = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(hints) or 'none'}."
            raise UsageError(f"{name}() has no argument {unknown}. {cure}")
        try:
            given = parameters.bind(*arguments, **keywords).arguments | keywords
        except TypeError as error:
            raise UsageError(f"{name}(): {error}. See help(clonaire.{name}).") from None
        for key, value in given.items():
            if key in hints and not _fits(value, hints[key]):
                wanted = " or ".join(dict.fromkeys(map(_describe, _choices(hints[key]))))
                raise UsageError(f"{name}(): {key} is {_show(value)}. Give {wanted}.")
        return function(*arguments, **keywords)

    return call


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    hints: dict[str, Any] = {}
    for name, hint in get_type_hints(function).items():
        if get_origin(hint) is Unpack:
            hints |= get_type_hints(get_args(hint)[0])
        elif name != "return":
            hints[name] = hint
    return hints


def _choices(hint: Any) -> Iterator[Any]:
    return iter(get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint])


def _fits(value: Any, hint: Any) -> bool:
    """Only types are checked. The function knows best what to say of a wrong value."""
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, choice) for choice in inner)
    if origin is Literal:
        return isinstance(value, type(inner[0]))
    if origin not in (Sequence, tuple):
        return hint is Any or isinstance(value, _KINDS.get(origin, (origin,))[0])
    if isinstance(value, str):  # One name stands for a list of one.
        return _fits(value, inner[0])
    is_list = isinstance(value, Collection | pl.Series) and not isinstance(
        value, bytes | Mapping | pl.DataFrame
    )
    item = str | int if inner[0] is str else inner[0]  # Names may be numbers, as those of clones are.
    return is_list and all(_fits(one, item) for one in value)


def _describe(hint: Any) -> str:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin is Literal:
        return " or ".join(map(repr, inner))
    if origin in (Sequence, tuple):
        return f"a list (each item {' or '.join(map(_describe, _choices(inner[0])))})"
    return _KINDS[origin][1] if origin in _KINDS else f"a {origin.__name__}"


def _show(value: object) -> str:
    if value is None or (isinstance(value, str | Real | list | tuple) and len(repr(value)) < 60):
        return repr(value)
    package = type(value).__module__.partition(".")[0]
    return f"of type {package}.{type(value).__name__}".replace("builtins.", "")
