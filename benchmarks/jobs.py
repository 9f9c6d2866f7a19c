"""Time whole jobs, start-up included, beside the pandas and scikit-learn script for the same job.

Each job is a fresh process on all cores. The tables come from a fresh seed unless one is given.

    python benchmarks/jobs.py --parts growth --jobs similar fill --sizes 10000 100000
    python benchmarks/jobs.py --parts kinds sources --fronts command --peer-limit 0

The parts `growth`, `kinds` and `sources` differ only in their default jobs, shapes and sources.
"""

import argparse
import os
import secrets
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise, product

from jobs_costs import HERE, Cost, command, compare, heading, measure, run_apart

EXAMPLE = HERE.parent / "examples" / "house_ownership.csv"
SHAPES = ("narrow-numbers", "narrow-categories", "wide-numbers", "wide-categories")
KINDS = ("text", "dates", "quantities", "vectors", "places")
SOURCES = ("sqlite", "duckdb", "postgresql", "sav", "dta", "arrow", "zip", "folder")
SIZES = (10, 10_000, 100_000, 1_000_000)
FRONTS = ("command", "Python")
MOST_GROWTH = 12  # in time and in memory, for ten times the rows
RANK, RANKED = "--positive Yes --top 400", "positive='Yes', top=400"
PREDICT, FIT = "predict {known} {new} -o out.csv", "nearkin.fit('{known}', 'bought')"
WRITE = ".write_csv('out.csv')"
FRAMES = "import pandas; known, new = map(pandas.read_csv, ['{known}', '{new}']); "

# Each job as a command and in Python, and the script's job. `load` opens what `fit` saved.
JOBS = {
    "inspect": ("inspect {known}", f"print({FIT}.inspect())", "inspect"),
    "fit": ("fit {known} -o model.nearkin", f"{FIT}.save('model.nearkin')", "fit"),
    "load": (
        "predict model.nearkin {one}",
        "print(nearkin.load('model.nearkin').predict('{one}'))",
        "load",
    ),
    "predict": (PREDICT, FIT + ".predict('{new}')" + WRITE, "predict"),
    "pandas": (
        None,
        FRAMES + "nearkin.fit(known, 'bought').predict(new).to_csv('out.csv')",
        "predict",
    ),
    "estimator": (
        None,
        FRAMES + "from nearkin.estimators import Classifier; "
        "model = Classifier().fit(known.iloc[:, 1:-1], known['bought']); "
        "new.assign(chance=model.predict_proba(new.iloc[:, 1:])[:, -1]).to_csv('out.csv')",
        "predict",
    ),
    "explain": ("predict {known} {one} --explain", f"print({FIT}.explain('{{one}}'))", "explain"),
    "rank": (f"{PREDICT} {RANK}", f"{FIT}.predict('{{new}}', {RANKED}){WRITE}", "rank"),
    "report": (
        f"{PREDICT} {RANK} --report out.html",
        f"{FIT}.report('{{new}}', {RANKED}).save('out.html')",
        "report",
    ),
    "evaluate": ("evaluate {known}", "print(nearkin.evaluate('{known}'))", "evaluate"),
    "held-out": (
        "evaluate {known} -o out.csv",
        "nearkin.evaluate('{known}').predictions" + WRITE,
        "evaluate",
    ),
    "restricted": (
        f"{PREDICT} --same number_0 --before number_1",
        FIT + ".predict('{new}', same=['number_0'], before=['number_1'])" + WRITE,
        None,
    ),
    "within": (
        PREDICT + " --within {near}=2",
        FIT + ".predict('{new}', within=dict({near}=2))" + WRITE,
        None,
    ),
    "similar": (
        "similar {known} {kind} -o out.csv",
        "nearkin.similar('{known}', kind={kinds})" + WRITE,
        None,
    ),
    "unusual": ("unusual {known} -o out.csv", "nearkin.unusual('{known}')" + WRITE, None),
    "lookalikes": (
        "lookalikes {buyers} {known} --top 400 -o out.csv",
        "nearkin.lookalikes('{buyers}', '{known}', top=400)" + WRITE,
        None,
    ),
    "fill": ("fill {gaps} -o out.csv", "nearkin.fill('{gaps}')" + WRITE, None),
}
FORMATS = {
    "csv": "csv",
    "tsv": "tsv",
    "csv.gz": "csv",
    "parquet": "parquet",
    "jsonl": "json",
    "xlsx": "xlsx",
}


def peer(job: str, output: str, k: int = 5, ending: str = "csv") -> list[str]:
    return [str(HERE / "jobs_peer.py"), job, f"known.{ending}", f"new.{ending}", output, str(k)]


def write_tables(shape: str, known: int, new: int, seed: int, source: str = "csv") -> None:
    run_apart("write_pair", "", shape, known, new, seed, source)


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


def growth(options: argparse.Namespace, jobs=JOBS, shapes=SHAPES, sources=("csv",)) -> None:
    """Each job at each size, with a tenth as many rows to predict as there are known."""
    costs: dict[tuple[str, str], dict[int, Cost]] = {}
    for shape, source in product(options.shapes or shapes, options.sources or sources):
        # CSV has no place for a list of numbers.
        source = "parquet" if (shape, source) == ("vectors", "csv") else source
        with ExitStack() as stack:
            location = stack.enter_context(server()) if source == "postgresql" else source
            for rows in options.sizes:
                heading(f"{shape}, {source}, {rows:,} known rows")
                run_apart("write_for_all_jobs", shape, rows, options.seed, location)
                for name, cost in run_jobs(options, options.jobs or jobs, shape, location):
                    costs.setdefault((f"{shape}, {source}", name), {})[rows] = cost
    print("\n## Ten times the rows\n\n| table | job | to rows | time | CPU time | memory | |")
    print("| --- " * 7 + "|")
    for (table, name), sized in costs.items():
        for few, many in pairwise(sized):
            if many == 10 * few:
                ratios = [sized[many][part] / sized[few][part] for part in range(3)]
                is_sound = sized[many].finished and max(ratios) <= MOST_GROWTH
                shown = " | ".join(f"{ratio:.1f}x" for ratio in ratios)
                print(f"| {table} | {name} | {many:,} | {shown} | {'' if is_sound else 'over'} |")


def run_jobs(options: argparse.Namespace, jobs, shape: str, source: str):
    """Print each job's cost beside the script's, and yield it. The script reads only CSV."""
    pattern = source if "://" in source else "{}." + source
    names = {name: pattern.format(name) for name in ("known", "new", "one", "gaps", "buyers")}
    names["near"] = "latitude" if shape == "places" else "number_0"
    # Without a target, text is compared only if it is asked for.
    names["kind"], names["kinds"] = (
        ("--kind review=text", {"review": "text"}) if shape == "text" else ("", {})
    )
    peers: dict[str | None, Cost | None] = {None: None}
    for job in jobs:
        text, code, theirs = JOBS[job]
        theirs = theirs if source == "csv" and shape not in KINDS else None
        if theirs not in peers:
            peers[theirs] = against(
                options, peer(theirs, "out.html" if job == "report" else "out.csv")
            )
        if job == "fit" and peers[theirs] and not peers[theirs].finished:
            peers["load"] = None  # the script saved nothing to load
        fronts = {
            "command": text and command(text.format(**names)),
            "Python": ["-c", "import nearkin; " + code.format(**names)],
        }
        for front in filter(fronts.get, options.fronts):
            cost = measure(fronts[front], options.limit)
            compare(f"{job}, {front}", cost, peers[theirs])
            if (job, front) == ("inspect", "command"):  # it shows the columns before it learns
                first = cost._replace(seconds=cost.to_first_line)
                compare("inspect, to its first line", first, peers[theirs])
            yield f"{job}, {front}", cost


@contextmanager
def server():
    """The tests' PostgreSQL server on loopback, as an address with {} for a database's name."""
    sys.path.append(str(HERE.parent / "tests"))
    import postgresql

    with postgresql.server("nearkin", password := secrets.token_hex()) as port:
        yield f"postgresql://nearkin:{password}@127.0.0.1:{port}/{{}}"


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
    parts["kinds"] = partial(growth, jobs=("predict", "within", "similar"), shapes=KINDS)
    parts["sources"] = partial(growth, jobs=("predict",), shapes=SHAPES[1:2], sources=SOURCES)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--shapes", nargs="+", choices=(*SHAPES, "mixed", *KINDS))
    parser.add_argument("--sources", nargs="+", choices=("csv", "parquet", *SOURCES))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--jobs", nargs="+", choices=JOBS)
    parser.add_argument("--fronts", nargs="+", choices=FRONTS, default=FRONTS)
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
        predict = PREDICT.format(known="known.csv", new="new.csv")
        for settings in ("", "--scale minmax -k 10", "--same number_0 --before number_1"):
            measure(command(f"{predict} {settings}"), options.limit)  # compiles the kernels
        measure(command("unusual known.csv -o out.csv"), options.limit)
        for name in options.parts:
            parts[name](options)
        os.chdir(HERE)


if __name__ == "__main__":
    main()
