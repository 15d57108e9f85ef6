"""Tables that depend on a reference alone are made once, however many subjects use them."""

import weakref
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def once_for_each_reference(function: Function) -> Function:
    """Keep the results for as long as their first argument, a reference, lives. Nobody may change them."""
    results: dict[Hashable, object] = {}

    @wraps(function)
    def call(reference: object, *others: Hashable) -> object:
        if (key := (id(reference), *others)) not in results:
            results[key] = function(reference, *others)
            weakref.finalize(reference, results.pop, key, None)
        return results[key]

    return cast(Function, call)
