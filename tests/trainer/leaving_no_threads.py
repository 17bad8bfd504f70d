"""`python -m madnet`, failing if a thread of Gloo's is left to race with Python's shutdown."""

from pathlib import Path

import torch

from madnet.cli import main

if __name__ == "__main__":
    main()
    threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert not [name for name in threads if "gloo" in name], threads
    assert not torch.distributed.is_initialized()
