"""Overlapping the stages of a stream."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item], count: int) -> Generator[Item, None, None]:
    """The same items, none of them None, made up to `count` ahead in another thread."""
    source, pool = iter(items), ThreadPoolExecutor(1)
    try:
        # The first may take minutes, as when skipping to a late start, and Ctrl-C must reach it.
        item = next(source, None)
        pending = deque(pool.submit(next, source, None) for _ in range(count - 1))
        while item is not None:
            pending.append(pool.submit(next, source, None))
            yield item
            item = pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
