"""A forked process inherits Polars without its threads, and would wait for them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from nearkin.core.errors import InputError


def _runs_polars(process: int) -> bool:
    """Polars starts its threads on first use. Only Linux lists them, so elsewhere assume it has."""
    if "polars" not in sys.modules or not Path("/proc/self/task").is_dir():
        return "polars" in sys.modules
    for name in Path(f"/proc/{process}/task").glob("*/comm"):
        with suppress(OSError):  # the thread has ended
            if re.match(r"polars-\d|async-exec|tokio-", name.read_text()):
                return True
    return False


def _was_forked_before_import() -> bool:
    pools = sys.modules.get("multiprocessing")
    is_forked = pools and pools.parent_process() and pools.get_start_method() == "fork"
    return bool(is_forked) and _runs_polars(os.getppid()) and not _runs_polars(os.getpid())


class _Polars:
    is_lost = is_lost_to_children = _was_forked_before_import()

    @classmethod
    def before_fork(cls) -> None:
        cls.is_lost_to_children = cls.is_lost or _runs_polars(os.getpid())

    @classmethod
    def in_child(cls) -> None:
        cls.is_lost = cls.is_lost_to_children


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_Polars.before_fork, after_in_child=_Polars.in_child)


def require_polars() -> None:
    """Call it before work that needs the threads of Polars."""
    if _Polars.is_lost:
        raise InputError(
            "This process was forked from one that had used Polars, which cannot work after a "
            'fork. Start processes with spawn, as in multiprocessing.get_context("spawn").'
        )
