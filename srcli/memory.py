"""How much memory this process may use, and how it gets it."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where versions 2 and 1 of Linux's control groups keep a limit, by the name of the controller.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def keep_freed_memory() -> None:
    """Stop the allocator from handing each temporary array back to the system and asking again.

    The page faults of that can take longer than the arithmetic. Once glibc has seen a block of up
    to 32 MB freed, it keeps and reuses blocks of that size (see M_MMAP_THRESHOLD in mallopt(3)).
    """
    bytes(31 << 20)


@cache
def machine_memory(root: Path = Path("/")) -> float:
    """Bytes of physical memory, or a container's limit if lower; infinite where it is unknown."""
    limits = [math.inf, *_container_limits(root)]
    # Windows has no sysconf. It also promises no more than it has, so running out is an error.
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limit for limit in limits if limit > 0)


def _container_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of those above it."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller in _LIMIT_FILES:
                mount, name = _LIMIT_FILES[controller]
                own = Path(group.lstrip("/"))
                for level in (own, *own.parents):
                    # A container shows only some levels, and one without a limit says "max".
                    with suppress(OSError, ValueError):
                        yield int((root / mount / level / name).read_text())
