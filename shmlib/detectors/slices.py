"""Working through many rows a few at a time, so that memory does not grow with their number."""


def blocks(count: int, size: int) -> list[slice]:
    """Slices that cover ``count`` rows, ``size`` at a time."""
    return [slice(start, start + size) for start in range(0, count, size)]
