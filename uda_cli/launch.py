"""This process's place among those that torchrun started. No torch here."""

import os


def processes() -> int:
    return _number("WORLD_SIZE", 1)


def is_follower() -> bool:
    """The first process leads: it alone reads and writes the run, and reports progress."""
    return _number("RANK", 0) > 0


def local_rank() -> int:
    """On this machine, and so the number of its card."""
    return _number("LOCAL_RANK", 0)


def _number(name: str, otherwise: int) -> int:
    # Some schedulers set these names for programs that torchrun never started.
    return int(os.environ[name]) if "TORCHELASTIC_RUN_ID" in os.environ else otherwise
