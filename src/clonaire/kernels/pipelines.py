"""Numba's compiler, less the work that kernels do not need. Like the cache, it builds on private parts.

Numba optimises each function and makes machine code of it, and does both again in every caller. Our kernels
are inlined many levels deep, so only the outermost is finished here.
"""

from typing import Any

from llvmlite import binding
from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only put variables into registers, which leaves far less for each caller to copy."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._builder())

    def _optimize_final_module(self) -> None:
        """Numba's first round only serves reference counts, and kernels have none."""
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                # A callee that stayed shared would be one copy when freshly compiled, and another, which
                # rounds differently, when loaded from the cache.
                function.linkage = binding.Linkage.internal
        builder = self._builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _builder(self) -> Any:
        """Level 3 gains our kernels nothing."""
        return self._codegen._pass_builder(opt=min(2, int(config.OPT)))  # type: ignore[no-untyped-call, attr-defined]


class _UnfinishedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class ForPython(Compiler):
    """For a kernel that Python calls."""

    _library: type[_Library] = _Library

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)  # type: ignore[no-untyped-call]


class ForKernels(ForPython):
    """For a kernel that another calls."""

    _library = _UnfinishedLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=_without_code)
        return super().compile_extra(function)


def _without_code(library: Any, description: Any, environment: Any) -> Any:
    """Numba finds a callee by this object, and never calls it."""
    return _dynfunc.make_function(description.lookup_module(), description.qualname, "", 0, environment, ())
