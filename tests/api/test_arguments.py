from inspect import signature

import numpy as np
import polars as pl
import pytest
from reads import HEAVY

import clonaire
from clonaire import UsageError

FUNCTIONS = [name for name in clonaire.__all__ if name.islower()]
READS = pl.DataFrame({"sequence": [HEAVY], "v_call": "IGHV3-23", "j_call": "IGHJ4", "clone_id": "1"})


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_of_every_function_is_checked(name):
    function = getattr(clonaire, name)
    named = [one for one in signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
    needed = {one.name: "x" for one in named if one.default is one.empty}
    with pytest.raises(UsageError, match="has no argument colour"):
        function(**needed, colour=1)
    for one in named:
        with pytest.raises(UsageError, match=rf"^{name}\(\): {one.name} is of type object\. Give "):
            function(**needed | {one.name: object()})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clonaire.annotate(), "missing a required argument: 'reads'"),
        (lambda: clonaire.annotate(READS, "mouse"), "too many positional"),
        (lambda: clonaire.annotate(READS, germline="mouse"), "Did you mean germlines"),
        (
            lambda: clonaire.annotate(READS.lazy()),
            "polars.LazyFrame. Give .*DataFrame",
        ),
        (lambda: clonaire.annotate(READS, threads="2"), "threads is '2'. Give int \\| None"),
        (lambda: clonaire.lineages(READS, method="threshold", threshold="0.1"), "Give float"),
        (lambda: clonaire.lineages(READS, method="mobille", weights=["a", 1, 1]), r"Give tuple\[float"),
        (lambda: clonaire.run([1], "out"), r"inputs is \(1,\)"),
        (lambda: clonaire.lineages(READS, model="igscueal"), "igscueal only calls genes"),
        (lambda: clonaire.trees(READS, model="igscueal"), "igscueal only calls genes"),
        (lambda: clonaire.simulate(model="igscueal"), "igscueal only calls genes"),
    ],
)
def test_the_message_names_the_cure(call, message):
    with pytest.raises(UsageError, match=message):
        call()


@pytest.mark.parametrize("clones", ["1", ["1"], [1], {1}, np.array([1]), pl.Series(["1"])])
def test_what_stands_for_a_type_passes(clones):
    assert clonaire.select(READS, clones=clones, threads=np.int64(1), force=np.False_).height == 1
