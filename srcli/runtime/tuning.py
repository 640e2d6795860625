"""Settings for the whole process, which must be made before numpy is imported."""

import os

_LIBRARY_SETTINGS = {
    # Idle BLAS threads spin for 2^n cycles. At the usual 28 they take a core from our own.
    "OPENBLAS_THREAD_TIMEOUT": "18",
    # typer's validator would search every installed package for plugins.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


def tune_process() -> None:
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Stop the allocator from handing each temporary array back to the system and asking again.

    The page faults of that can take longer than the arithmetic. Once glibc has seen a block of up
    to 32 MB freed, it keeps and reuses blocks of that size (see M_MMAP_THRESHOLD in mallopt(3)).
    """
    bytes(31 << 20)
