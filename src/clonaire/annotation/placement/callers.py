"""The choice between the default model and IgSCUEAL's."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

import polars as pl

from clonaire.annotation.airr_columns import Placed
from clonaire.annotation.annotator import Annotator, check_species, fit_sample
from clonaire.annotation.placement.default import Gaps, default_caller, fit_default_caller
from clonaire.formats.files import PathLike
from clonaire.germlines.reference import Reference
from clonaire.kernels.jit import Records
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers

if TYPE_CHECKING:
    from clonaire.annotation.placement.igscueal import IgscuealCaller

Method: TypeAlias = Model | Literal["igscueal"]


class Caller(Protocol):
    @property
    def annotator(self) -> Annotator: ...

    def call(self, frames: Records, summaries: Records | None = None) -> Placed:
        """`summaries` are filled as `call_reads` fills them."""


def load_method(model: PathLike | Model) -> Method:
    """What `--model` names."""
    return "igscueal" if model == "igscueal" else load_model(model)


def fit_caller(sample: pl.Series, reference: Reference, method: Method, workers: Workers) -> Caller:
    if method == "igscueal":
        unfitted = _igscueal(reference, load_model())
        return replace(unfitted, annotator=check_species(sample, unfitted.annotator, workers))
    return fit_default_caller(*fit_sample(sample, reference, method, workers), workers)


def restore_caller(annotator: Annotator, gaps: Gaps | None) -> Caller:
    """Make a caller again from what was stored. One without `gaps` is IgSCUEAL's, which learns none."""
    if gaps is None:
        return replace(_igscueal(annotator.reference, annotator.model), annotator=annotator)
    return default_caller(annotator, gaps)


def _igscueal(reference: Reference, model: Model) -> "IgscuealCaller":
    from clonaire.annotation.placement.igscueal import igscueal_caller  # Few runs need its kernels.

    return igscueal_caller(reference, model)
