"""How this process gets its memory."""


def keep_freed_memory() -> None:
    """Stop the allocator from handing each temporary array back to the system and asking again.

    The page faults of that can take longer than the arithmetic. Once glibc has seen a block of up
    to 32 MB freed, it keeps and reuses blocks of that size (see M_MMAP_THRESHOLD in mallopt(3)).
    """
    bytes(31 << 20)
