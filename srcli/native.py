"""Kernels: plain loops that numba compiles once, and that later runs load without importing it.

Importing numba and loading its own cache takes longer than a whole command on one probe. So a
kernel is compiled as a C function, its machine code is kept in a file, and llvmlite loads that.
ctypes releases the GIL during the call, so threads run kernels side by side.

A kernel takes C-contiguous arrays, numbers (floats as float32), and named tuples of those. It makes
no arrays and raises nothing: it writes into arrays that it is given. It may call `inner` functions.
"""

import ctypes
import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from srcli import __version__, reporting
from srcli.cache import cached

Parameters = ParamSpec("Parameters")
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
NUMBA_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
# With no arrays of its own, a function need not count references to them.
_INNER = {"_nrt": False, "forceinline": True}
_SYMBOL = "srcli_kernel"
_C_TYPES = {"pointer": ctypes.c_void_p, "int": ctypes.c_int64, "float": ctypes.c_float}
# Each function that may be compiled, and whether numba has been told of it.
_inner: dict[Callable[..., Any], bool] = {}
_loading = threading.Lock()


@cache
def _digest(source: Path) -> str:
    return hashlib.sha256(source.read_bytes()).hexdigest()


def inner(function: Function) -> Function:
    """A function that kernels call."""
    _inner[function] = False
    # Now, since the file may be replaced by an upgrade before the first call.
    _digest(Path(inspect.getfile(function)))
    return function


def kernel(function: Callable[Parameters, None]) -> Callable[Parameters, None]:
    """Run `function` as machine code, compiled for the types that it is called with."""
    inner(function)
    loaded: dict[Any, Any] = {}

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> None:
        assert not keywords
        values: list[Any] = []
        form = _flatten(arguments, values)
        if form not in loaded:
            with _loading:
                loaded[form] = loaded.get(form) or _load(function, form)
        loaded[form](*values)

    return call


@inner
def dot(a: Any, b: Any) -> Any:
    """For kernels: the inner product of `a` with as many of the first values of `b`."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _flatten(group: tuple[Any, ...], values: list[Any]) -> tuple[Any, ...]:
    """Add what C is given for some arguments to `values`, and return their form: their types."""
    form: list[Any] = [type(group)]
    for value in group:
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise ValueError("a kernel's arrays must be C-contiguous")
            values += value.ctypes.data, *value.shape
            form.append((value.dtype, value.ndim))
        elif isinstance(value, tuple):
            form.append(_flatten(value, values))
        else:
            values.append(value)
            form.append("float" if isinstance(value, float | np.floating) else "int")
    return tuple(form)


def _scalars(form: Any) -> Iterator[Any]:
    """For each value that `_flatten` adds: the dtype that it points to, "int" or "float"."""
    if isinstance(form, str):
        yield form
    elif isinstance(form[0], np.dtype):
        yield from (form[0], *["int"] * form[1])
    else:
        yield from (scalar for each in form[1:] for scalar in _scalars(each))


def _load(function: Callable[..., None], form: Any) -> Any:
    import llvmlite
    from llvmlite import binding

    source = Path(inspect.getfile(function))
    cpu = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    recipe = repr(
        (
            form,
            cpu,
            __version__,
            llvmlite.__version__,
            [_digest(f) for f in sorted(_sources(function))],
        )
    )
    name = f"{function.__name__}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.o"
    code = cached(name, lambda: _compile(function, form), source.parent / "__pycache__")
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    types = (_C_TYPES[each if isinstance(each, str) else "pointer"] for each in _scalars(form))
    compiled: Any = ctypes.CFUNCTYPE(None, *types)(engine.get_function_address(_SYMBOL))
    compiled.engine = engine  # It owns the memory that the code is in.
    return compiled


def _sources(function: Callable[..., Any]) -> set[Path]:
    """The files of a function, of the `inner` ones that it calls, and of this module."""
    named = map(function.__globals__.get, function.__code__.co_names)
    called = (each for each in named if inspect.isfunction(each) and each in _inner)
    return {Path(__file__), Path(inspect.getfile(function))}.union(*map(_sources, called))


def _machine() -> Any:
    """This very processor. Each engine takes one for its own."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu, features = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return binding.Target.from_default_triple().create_target_machine(cpu, features, 3, jit=True)


def _compile(function: Callable[..., None], form: Any) -> bytes:
    """An object file with one C function, which takes the flattened arguments."""
    import numba
    from llvmlite import binding

    for each in [each for each, told in list(_inner.items()) if not told]:
        numba.extending.register_jitable(**NUMBA_OPTIONS, **_INNER)(each)
        _inner[each] = True
    plain = {"int": numba.int64, "float": numba.float32}
    types = [
        plain[each] if isinstance(each, str) else numba.types.CPointer(numba.from_dtype(each))
        for each in _scalars(form)
    ]
    with reporting.progress("Compiling for this machine, once", None):
        entry = _entry(function, form, numba.carray)
        compiled = numba.cfunc(numba.void(*types), **NUMBA_OPTIONS)(entry)
        module = binding.parse_assembly(compiled.inspect_llvm())
        # Once the rest is private, LLVM drops numba's handling of errors that cannot happen.
        for each in *module.functions, *module.global_variables:
            if each.name == compiled.native_name:
                each.name = _SYMBOL
            elif not each.is_declaration:
                each.linkage = "internal"
        machine = _machine()
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
        passes.getModulePassManager().run(module, passes)
    missing = [each.name for each in module.functions if each.name.startswith(("numba_", "NRT_"))]
    assert not missing, f"{function.__name__} may raise or make arrays: it calls {missing}"
    return bytes(machine.emit_object(module))


def _entry(function: Callable[..., None], form: Any, carray: Any) -> Any:
    """A function of the flattened arguments that puts them together again, and calls `function`.

    For an array and a number it is: lambda v0, v1, v2: function(carray(v0, (v1,)), v2)
    """
    names = [f"v{number}" for number, _ in enumerate(_scalars(form))]
    unused, known = iter(names), {"function": function, "carray": carray}

    def rebuilt(form: Any) -> str:
        if isinstance(form, str):
            return next(unused)
        if isinstance(form[0], np.dtype):
            return (
                f"carray({next(unused)}, ({''.join(next(unused) + ',' for _ in range(form[1]))}))"
            )
        known[form[0].__name__] = form[0]
        return f"{form[0].__name__}({', '.join(map(rebuilt, form[1:]))})"

    arguments = ", ".join(map(rebuilt, form[1:]))
    return eval(f"lambda {', '.join(names)}: function({arguments})", known)
