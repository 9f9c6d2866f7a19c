"""What a job costs in a fresh process, and the tables in which benchmarks print that."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    finished: bool
    to_first_line: float  # seconds until it printed something, or ended

    def __str__(self) -> str:
        return f"{'' if self.finished else '>'}{self.seconds:.2f} s | {self.megabytes:,.0f} MB"


def measure(arguments: list[str], limit: float) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=errors
        )
        timer = threading.Timer(limit, process.kill)
        timer.start()
        with process.stdout as lines:
            lines.readline()
            to_first_line = time.perf_counter() - start
            lines.read()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        if status and seconds < limit:
            errors.seek(0)
            raise SystemExit(f"{shlex.join(arguments)} failed:\n{errors.read().decode()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, not status, to_first_line)


def command(text: str) -> list[str]:
    return ["-m", "nearkin", *shlex.split(text)]


def run_apart(function: str, *arguments: object) -> None:
    """Call a function of `jobs_tables` in a process of its own.

    A job's peak memory starts from its parent's, so this process must stay small.
    """
    script = f"import sys; sys.path[0] = {str(HERE)!r}; import jobs_tables as tables; "
    subprocess.run([sys.executable, "-c", f"{script}tables.{function}(*{arguments!r})"], check=True)


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| job | nearkin | memory | script | memory | times as fast |")
    print("| --- " * 6 + "|")


def compare(name: str, ours: Cost, theirs: Cost | None) -> None:
    against = "| |"
    if theirs:
        against = f"{theirs} | {'' if theirs.finished else '>'}{theirs.seconds / ours.seconds:.1f}"
    print(f"| {name} | {ours} | {against} |", flush=True)
