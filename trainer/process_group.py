"""Ending a distributed run before Python does."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from torch import distributed


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()


@contextmanager
def leaving_process_group() -> Iterator[None]:
    """Leaves a group that the block joined. No trainer may outlive the block.

    A Gloo thread that frees its last tensor while Python shuts down aborts the process, and the launcher then kills the
    others, even one that is still saving.
    """
    joined_before = _joined()
    yield
    if _joined() and not joined_before:
        gc.collect()  # a trainer's cycles hold the group, whose threads end only with its last reference
        distributed.destroy_process_group()
