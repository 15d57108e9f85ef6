"""The choice between the default model and IgSCUEAL's."""

import logging
from dataclasses import replace
from typing import Literal, Protocol, TypeAlias

import polars as pl

from clonaire.annotation.airr_columns import Placed
from clonaire.annotation.annotator import Annotator, check_species, fit_sample
from clonaire.annotation.placement.default import fit_default_caller
from clonaire.formats.files import PathLike
from clonaire.germlines.reference import Reference
from clonaire.kernels.jit import Records
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers

Method: TypeAlias = Model | Literal["igscueal"]


class Caller(Protocol):
    @property
    def annotator(self) -> Annotator: ...

    def call(self, frames: Records) -> Placed: ...


def load_method(model: PathLike | Model) -> Method:
    """What `--model` names."""
    return "igscueal" if model == "igscueal" else load_model(model)


def fit_caller(
    sample: pl.Series, reference: Reference, method: Method, workers: Workers, subject: str = ""
) -> Caller:
    if method == "igscueal":
        from clonaire.annotation.placement.igscueal import igscueal_caller  # Few runs need its kernels.

        unfitted = igscueal_caller(reference, load_model())
        caller: Caller = replace(unfitted, annotator=check_species(sample, unfitted.annotator, workers))
    else:
        caller = fit_default_caller(*fit_sample(sample, reference, method, workers), workers)
    for warning in caller.annotator.warnings:
        logging.getLogger("clonaire").warning(f"{subject}: {warning}" if subject else warning)
    return caller
