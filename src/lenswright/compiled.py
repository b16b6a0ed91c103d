"""The one way that we compile with Numba, and the threads that kernels run on.

Kernels are serial and release the GIL. Numba's own parallel layers are not used: OpenMP kills
forked children, and workqueue aborts under concurrent threads.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler import Compiler
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "no NaN" and "no infinity": a NaN is how a kernel marks a failed ray.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_IMPORT = re.compile(rb"^from lenswright\.([\w.]+) import", re.MULTILINE)
_PACKAGE = Path(__file__).parent


class _CalleeCompiler(Compiler):  # type: ignore[misc]
    """Leaves optimising a function, and its machine code, to the kernel that calls it.

    Numba would do both for the function and all below it, again at every level of calls.
    """

    def define_pipelines(self) -> Any:
        library = self.state.targetctx.codegen().create_library(self.state.func_id.func_qualname)
        optimise = library._optimize_final_module

        def set_aside() -> None:
            library._finalized = True
            library._get_module_for_linking()  # keeps a copy for the callers
            for function in library._final_module.functions:
                if not function.is_declaration:
                    function.linkage = "internal"  # and so unused, and dropped
            optimise()

        library._optimize_final_module, self.state.library = set_aside, library
        return super().define_pipelines()


_INNER = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _CalleeCompiler,
}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result in the user's cache folder."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared counting references to its arrays."""
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """A lean kernel that only other kernels call. It compiles faster, and is cached with them."""
    return _compile(function, cached=False, **_INNER)


def inline(function: Function) -> Function:
    """An inner kernel that is always merged into its caller."""
    return _compile(function, cached=False, forceinline=True, **_INNER)


def cache_folder() -> Path:
    """Where compiled kernels and other results that can be made again are kept."""
    return Path(os.environ.get("LENSWRIGHT_CACHE") or user_cache_path("lenswright"))


def is_compiled(function: Callable[..., Any]) -> bool:
    """Whether a kernel is in memory or in the cache, so that calling it will not compile."""
    dispatcher = cast(Any, function)
    folder, name = dispatcher.stats.cache_path, dispatcher.__name__
    return bool(dispatcher.signatures or (folder and any(Path(folder).glob(f"*.{name}-*.nbi"))))


def available_threads() -> int:
    """The cores that this process may use."""
    return cast(int, numba.config.NUMBA_DEFAULT_NUM_THREADS)


def _compile(function: Function, *, cached: bool = True, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)(
        function
    )
    if numba.config.DISABLE_JIT:
        return function
    # Left alone, Numba compiles a callee once more for each constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(
        [numba.types.unliteral(kind) for kind in kinds], named
    )
    if cached:
        # Numba keeps a caller when a callee in another file changes, so the folder's name
        # stands for every file that the kernel can reach.
        version = _fingerprint(Path(function.__code__.co_filename))
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_folder() / "kernels" / version)
        with suppress(RuntimeError):  # no folder is writable: compile in every run
            dispatcher.enable_caching()
            if "_nrt" in options:
                # Before a load, Numba sets up its whole compiler (0.3 s), for the allocator's sake.
                dispatcher._cache.load_overload = dispatcher._cache._load_overload
        numba.config.CACHE_DIR = users_folder
    return cast(Function, dispatcher)


@cache
def _fingerprint(path: Path) -> str:
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for name in _IMPORT.findall(source):
        imported = _PACKAGE.joinpath(*name.decode().split(".")).with_suffix(".py")
        if imported.exists() and imported.stem != "errors":
            digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()[:16]
