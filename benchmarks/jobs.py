"""Time whole jobs, start-up included, beside the pandas and scikit-learn script for the same job.

Each job is a fresh process on all cores. The tables come from a fresh seed unless one is given.
"""

import argparse
import multiprocessing
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parent / "examples" / "house_ownership.csv"
SHAPES = ("narrow-numbers", "narrow-categories", "wide-numbers", "wide-categories")
SIZES = (10, 10_000, 100_000, 1_000_000)
RANK = "--positive Yes --top 400"

# The command's arguments, and the peer's job and output. `load` opens what `fit` saved.
COMMANDS = {
    "inspect": ("inspect known.csv", "inspect", "-"),
    "fit": ("fit known.csv -o model.nearkin", "fit", "-"),
    "load": ("predict model.nearkin one.csv", "load", "-"),
    "predict": ("predict known.csv new.csv -o out.csv", "predict", "out.csv"),
    "explain": ("predict known.csv one.csv --explain", "explain", "-"),
    "rank": (f"predict known.csv new.csv {RANK} -o out.csv", "rank", "out.csv"),
    "evaluate": ("evaluate known.csv", "evaluate", "-"),
    "report": (f"predict known.csv new.csv {RANK} --report out.html", "report", "out.html"),
}
FRAMES = "import pandas, nearkin; known, new = map(pandas.read_csv, ['known.csv', 'new.csv']); "
PROGRAMS = {
    "Python, files": "import nearkin; "
    "nearkin.fit('known.csv', 'bought').predict('new.csv').write_csv('out.csv')",
    "Python, pandas": FRAMES + "nearkin.fit(known, 'bought').predict(new).to_csv('out.csv')",
    "estimator": FRAMES + "from nearkin.estimators import Classifier; "
    "model = Classifier().fit(known.iloc[:, 1:-1], known['bought']); "
    "new.assign(chance=model.predict_proba(new.iloc[:, 1:])[:, -1]).to_csv('out.csv')",
}
FORMATS = {
    "csv": "csv",
    "tsv": "tsv",
    "csv.gz": "csv",
    "parquet": "parquet",
    "jsonl": "json",
    "xlsx": "xlsx",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    finished: bool

    def __str__(self) -> str:
        return f"{'' if self.finished else '>'}{self.seconds:.2f} s | {self.megabytes:,.0f} MB"


def measure(arguments: list[str], limit: float) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors
        )
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds = time.perf_counter() - start
        if status and seconds < limit:
            errors.seek(0)
            raise SystemExit(f"{shlex.join(arguments)} failed:\n{errors.read().decode()}")
    return Cost(
        seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), not status
    )


def command(text: str) -> list[str]:
    return ["-m", "nearkin", *shlex.split(text)]


def peer(job: str, output: str, k: int = 5, ending: str = "csv") -> list[str]:
    return [str(HERE / "jobs_peer.py"), job, f"known.{ending}", f"new.{ending}", output, str(k)]


def compare(name: str, ours: Cost, theirs: Cost | None) -> None:
    against = "| |"
    if theirs:
        against = f"{theirs} | {'' if theirs.finished else '>'}{theirs.seconds / ours.seconds:.1f}"
    print(f"| {name} | {ours} | {against} |", flush=True)


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| job | nearkin | memory | script | memory | times as fast |")
    print("| --- " * 6 + "|")


def _write_tables(*arguments: object) -> None:
    from jobs_tables import write_pair

    write_pair(Path(), *arguments)
    if Path("new.csv").exists():
        with open("new.csv") as new:
            Path("one.csv").write_text(new.readline() + new.readline())


def write_tables(shape: str, known: int, new: int, seed: int, ending: str = "csv") -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    writer = multiprocessing.get_context("spawn").Process(
        target=_write_tables, args=(shape, known, new, seed, ending)
    )
    writer.start()
    writer.join()


def headline(options: argparse.Namespace) -> None:
    heading("The textbook, and 300,000 rows predicted from 300,000")
    sides = (
        ["-m", "nearkin", "predict", str(EXAMPLE), "--explain"],
        [str(HERE / "jobs_peer.py"), "textbook", str(EXAMPLE)],
    )
    compare("textbook", *(min(measure(side, options.limit) for _ in range(5)) for side in sides))
    job = "predict known.csv new.csv -o out.csv"
    for shape in options.shapes or ("narrow-numbers", "narrow-categories", "mixed"):
        write_tables(shape, 300_000, 300_000, options.seed)
        for name, settings, k in (
            ("min-max, k = 10", " --scale minmax -k 10", 10),
            ("defaults", "", 5),
        ):
            ours = measure(command(job + settings), options.limit)
            compare(f"{shape}, {name}", ours, against(options, peer("predict", "out.csv", k)))


def against(options: argparse.Namespace, arguments: list[str]) -> Cost | None:
    return measure(arguments, options.peer_limit) if options.peer_limit else None


def growth(options: argparse.Namespace) -> None:
    """Every job at every size, with a tenth as many rows to predict as there are known."""
    costs: dict[tuple[str, str], list[tuple[int, Cost]]] = {}
    for shape in options.shapes or SHAPES:
        for rows in options.sizes:
            heading(f"{shape}, {rows:,} known rows")
            write_tables(shape, rows, max(1, rows // 10), options.seed)
            jobs = {
                name: (command(text), peer(*theirs)) for name, (text, *theirs) in COMMANDS.items()
            }
            jobs |= {
                name: (["-c", code], peer("predict", "out.csv")) for name, code in PROGRAMS.items()
            }
            peers: dict[str, Cost | None] = {}
            for name, (ours, theirs) in jobs.items():
                if name in (options.jobs or jobs):
                    cost = measure(ours, options.limit)
                    if theirs[1] not in peers:
                        peers[theirs[1]] = against(options, theirs)
                    if name == "fit" and peers["fit"] and not peers["fit"].finished:
                        peers["load"] = None  # the script saved nothing to load
                    compare(name, cost, peers[theirs[1]])
                    costs.setdefault((shape, name), []).append((rows, cost))
    print(
        "\n## Ten times the rows\n\n| table | job | to rows | time | memory |\n"
        + "| --- " * 5
        + "|"
    )
    for (shape, name), sized in costs.items():
        for (few, small), (many, large) in pairwise(sized):
            if many == 10 * few:
                slower = f"{'' if large.finished else '>'}{large.seconds / small.seconds:.1f}x"
                larger = f"{large.megabytes / small.megabytes:.1f}x"
                print(f"| {shape} | {name} | {many:,} | {slower} | {larger} |")


def formats(options: argparse.Namespace) -> None:
    heading("Each file format, in and out: 30,000 rows predicted from 30,000, min-max, k = 10")
    for ending, written in FORMATS.items():
        write_tables("mixed", 30_000, 30_000, options.seed, ending)
        job = f"predict known.{ending} new.{ending} -o out.{written} --scale minmax -k 10"
        theirs = peer("predict", f"out.{written}", 10, ending)
        compare(
            f"{ending} to {written}", measure(command(job), options.limit), against(options, theirs)
        )


def stream(options: argparse.Namespace) -> None:
    heading("Long lists from a saved model of a million rows: min-max, k = 10")
    for millions in (1, 10):
        write_tables("narrow-numbers", 1_000_000, millions * 1_000_000, options.seed)
        measure(command("fit known.csv -o model.nearkin --scale minmax -k 10"), options.limit)
        for name, listing in (("every row", ""), ("the top 400", RANK)):
            job = command(f"predict model.nearkin new.csv -o out.csv {listing}")
            compare(f"{millions} million rows, {name}", measure(job, options.limit), None)


def main() -> None:
    parts = {part.__name__: part for part in (headline, growth, formats, stream)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--shapes", nargs="+", choices=(*SHAPES, "mixed"))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--jobs", nargs="+", choices=[*COMMANDS, *PROGRAMS])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--limit", type=float, default=600, help="seconds for one job")
    parser.add_argument(
        "--peer-limit", type=float, default=600, help="the same for the script; 0 skips it"
    )
    options = parser.parse_args()
    print(f"Seed {options.seed}, {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_tables("mixed", 50_000, 50_000, options.seed)
        for settings in ("", "--scale minmax -k 10"):  # between them, they compile every kernel
            measure(command(f"predict known.csv new.csv -o out.csv {settings}"), options.limit)
        for name in options.parts:
            parts[name](options)
        os.chdir(HERE)


if __name__ == "__main__":
    main()
