"""Checking a call to a public function against its type hints, before any work."""

import difflib
import re
from collections.abc import Callable
from functools import wraps
from inspect import formatannotation, signature
from typing import Any, Unpack, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
from typeguard import CollectionCheckStrategy, TypeCheckError, check_type

from clonaire.errors import UsageError


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, which raises UsageError for an unknown keyword or a value of the wrong type."""
    name, parameters, hints = function.__name__, signature(function), _hints(function)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for unknown in (keyword for keyword in keywords if keyword not in hints):
            close = difflib.get_close_matches(unknown, hints, 1)
            cure = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(hints) or 'none'}."
            raise UsageError(f"{name}() has no argument {unknown}. {cure}")
        arguments, keywords = (
            tuple(map(_plain, arguments)),
            {key: _plain(one) for key, one in keywords.items()},
        )
        try:
            given = parameters.bind(*arguments, **keywords).arguments | keywords
        except TypeError as error:
            raise UsageError(f"{name}(): {error}. See help(clonaire.{name}).") from None
        for key in given.keys() & hints.keys():
            try:
                check_type(
                    given[key], hints[key], collection_check_strategy=CollectionCheckStrategy.ALL_ITEMS
                )
            except TypeCheckError:
                wanted = re.sub(r"\b[\w.]+\.", "", formatannotation(hints[key]))
                raise UsageError(f"{name}(): {key} is {_show(given[key])}. Give {wanted}.") from None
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


def _plain(value: Any) -> Any:
    """NumPy's numbers stand for Python's, and any column or list for a tuple."""
    if isinstance(value, np.generic):
        return value.item()
    return tuple(map(_plain, value)) if isinstance(value, list | set | np.ndarray | pl.Series) else value


def _show(value: object) -> str:
    if isinstance(value, str | int | float | tuple | None) and len(repr(value)) < 60:
        return repr(value)
    package = type(value).__module__.partition(".")[0]
    return f"of type {package}.{type(value).__name__}".replace("builtins.", "")
