#!/usr/bin/env python3
"""Times the crate beside its peers, and prints the tables of docs/performance.md.

    pip install numpy scipy pyarrow polars scikit-learn catboost
    python benches/compare.py [TABLE ...] [--only WORD ...]

The tables are `workloads`, `jobs` and `shapes`. The data is simulated, and the largest workload
takes 3 GB of memory. Each side keeps its best time, and their answers must agree.
"""

import os

# A pinned BLAS kernel would slow the peers. It is read when NumPy loads.
for variable in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]:
    os.environ.pop(variable, None)

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from jobs import Sweep
from workloads import WORKLOADS, Call, Peer, discriminant_peers, variance_peers

ROOT = Path(__file__).resolve().parent.parent
SMALL, LARGE = 1000, 2_000_000

Row = list[str]
Filter = Callable[[str], bool]


def bench(name: str, *arguments: str) -> list[str]:
    """The lines that one of the crate's benchmarks prints."""
    command = ["cargo", "bench", "--quiet", "--features", "arrow", "--bench", name, "--", *arguments]
    environment = {**os.environ, "CONDMEAN_LARGE": "1"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).splitlines()


def time_peer(peer: Peer) -> tuple[float, float, Any]:
    """The best times with preparation and without, and the answer. Slow peers get fewer runs."""
    whole, alone, first_start = np.inf, np.inf, time.perf_counter()
    for runs in count(1):
        start = time.perf_counter()
        call = peer()
        prepared = time.perf_counter()
        answer = call()
        end = time.perf_counter()
        del call
        whole, alone = min(whole, end - start), min(alone, end - prepared)
        if end - first_start > (1.0 if runs < 3 else 0.12):
            break
    return whole, alone, answer


def time_crate(folder: Path, meta: dict[str, Any]) -> list[dict[str, Any]]:
    (folder / "meta.json").write_text(json.dumps(meta))
    return [json.loads(line) for line in bench("from_files", str(folder))]


def check(name: str, ours: Any, theirs: Any) -> None:
    if isinstance(theirs, set):
        agree = set(ours) == theirs
    else:
        agree = ours is None if theirs is None else np.allclose(ours, theirs, 1e-9)
    if not agree:
        raise SystemExit(f"{name}: the peer gives {theirs}, but the crate gives {ours}")


def short(number: float) -> str:
    """Two significant digits."""
    return f"{float(f'{number:.2g}'):g}"


def workload_rows(is_wanted: Filter, folder: Path) -> Iterator[Row]:
    yield ["workload", "peer", "ms", "`Vec`", "Int32", "dictionaries", "text", "call"]
    for name in filter(is_wanted, WORKLOADS):
        work = WORKLOADS[name]
        peers = (discriminant_peers if work.job == "lda" else variance_peers)(work, folder)
        timed = {library: time_peer(peer) for library, peer in peers}
        fastest = min(timed, key=lambda library: timed[library][0])
        whole, alone = timed[fastest][0], min(times[1] for times in timed.values())
        ratios, calls = defaultdict(str), []
        for ours in time_crate(folder, vars(work)):
            for _, _, answer in timed.values():
                check(name, ours["answer"], answer)
            if ours["job"] == "call":
                calls.append(short(alone / ours["seconds"]))
            else:
                ratios[ours["way"]] = short(whole / ours["seconds"])
        ways = [ratios[way] for way in ["Vec", "Int32", "dictionaries", "text"]]
        yield [name, fastest, short(1e3 * whole), *ways, ", ".join(calls)]


def sweep(rows: int, is_wanted: Filter, folder: Path) -> dict[str, tuple[str, float, dict[str, float]]]:
    """For each job: the fastest peer, its time, and that over ours from each way in."""

    def prepared(call: Call) -> Peer:
        return lambda: call

    data = Sweep(rows)
    data.write(folder)
    peers: dict[str, list[tuple[float, str, Any]]] = defaultdict(list)
    for job, library, call in data.entries():
        if is_wanted(job):
            seconds, _, answer = time_peer(prepared(call))
            peers[job].append((seconds, library, answer))
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for ours in time_crate(folder, {"jobs": list(peers)}):
        for _, _, answer in peers[ours["job"]]:
            check(ours["job"], ours["answer"], answer)
        if ours["way"] == "a loop":
            peers[ours["job"]].append((ours["seconds"], "Rust loop", ours["answer"]))
        else:
            times[ours["job"]][ours["way"]] = ours["seconds"]
    fastest = {job: min(timed, key=lambda peer: peer[0]) for job, timed in peers.items()}
    return {
        job: (library, seconds, {way: seconds / ours for way, ours in times[job].items()})
        for job, (seconds, library, _) in fastest.items()
    }


def job_rows(is_wanted: Filter, folder: Path) -> Iterator[Row]:
    yield ["job", "peer", "ms", "`Vec`/`Table`/Arrow", "1,000 rows"]
    small = sweep(SMALL, is_wanted, folder)
    for job, (library, seconds, ratios) in sweep(LARGE, is_wanted, folder).items():
        ways = [short(ratios[way]) if way in ratios else "-" for way in ["Vec", "Table", "Arrow"]]
        at_small = short(min(small[job][2].values())) if job in small else "-"
        yield [job, library, short(1e3 * seconds), "/".join(ways), at_small]


def shape_rows(is_wanted: Filter, _folder: Path) -> Iterator[Row]:
    yield ["benchmark", "ms", "MB"]
    for line in bench("memory", *filter(is_wanted, SHAPES)):
        name, milliseconds, _, megabytes, _ = line.split()
        yield [f"`{name}`", short(float(milliseconds)), short(float(megabytes))]


SHAPES = [
    "rank/soo-exam",
    "rank/30-steps",
    "rank/100k-levels",
    "rank/held-out-clusters",
    "large/rank-10x-rows",
    "large/rank-10x-characters",
    "large/rank-10x-levels",
    "audit/shuffle",
    "audit/best-6-of-28",
    "large/lda-tall-10k-classes",
    "large/lda-100k-features",
    "explain/100k-rows",
    "large/explain-10x-rows",
    "large/explain-10x-columns",
    "large/explain-wide",
]
TABLES = {"workloads": workload_rows, "jobs": job_rows, "shapes": shape_rows}


def print_table(rows: Iterable[Row]) -> None:
    for index, cells in enumerate(rows):
        print(" | ".join(cell or "-" for cell in cells), flush=True)
        if index == 0:
            print("|".join(["---"] * len(cells)))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help="the tables to print (default: all)")
    parser.add_argument("--only", nargs="+", default=[""], help="only the rows whose name holds one of these")
    options = parser.parse_args()
    if set(options.tables) - set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    for table in options.tables or TABLES:
        print(f"timing the {table}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            print_table(TABLES[table](lambda name: any(word in name for word in options.only), Path(folder)))


if __name__ == "__main__":
    main()
