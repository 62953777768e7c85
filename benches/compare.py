#!/usr/bin/env python3
"""Times the crate beside its peers, and prints the tables of docs/performance.md.

    pip install numpy scipy pyarrow scikit-learn catboost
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
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from jobs import Sweep
from workloads import WORKLOADS, Call, Peer, discriminant_peers, variance_peers

ROOT = Path(__file__).resolve().parent.parent
JOB_ROWS = 2_000_000

Row = list[str]
Filter = Callable[[str], bool]


def bench(name: str, *arguments: str) -> list[str]:
    """The lines that one of the crate's benchmarks prints."""
    command = ["cargo", "bench", "--quiet", "--all-features", "--bench", name, "--", *arguments]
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
    ways = {"Vec": "from `Vec`s", "Arrow": "from Arrow dictionaries", "numbered": "with labels already numbered"}
    yield ["job", "peer", "peer's ms", *(f"times as fast {words}" for words in ways.values())]
    for name in filter(is_wanted, WORKLOADS):
        work = WORKLOADS[name]
        peers = (discriminant_peers if work.job == "lda" else variance_peers)(work, folder)
        timed = {library: time_peer(peer) for library, peer in peers}
        fastest = min(timed, key=lambda library: timed[library][0])
        whole, alone = timed[fastest][0], min(times[1] for times in timed.values())
        ratios = dict.fromkeys(ways, "")
        for ours in time_crate(folder, vars(work)):
            for _, _, answer in timed.values():
                check(name, ours["answer"], answer)
            ratios[ours["way"]] = short((alone if ours["job"] == "call" else whole) / ours["seconds"])
        yield [work.title, fastest, short(1e3 * whole), *ratios.values()]


def job_rows(is_wanted: Filter, folder: Path) -> Iterator[Row]:
    def prepared(call: Call) -> Peer:
        return lambda: call

    yield ["job", "peer", "peer's ms", "times as fast"]
    data = Sweep(JOB_ROWS)
    data.write(folder)
    peers = {job: (library, time_peer(prepared(call))) for job, library, call in data.entries() if is_wanted(job)}
    for ours in time_crate(folder, {"jobs": list(peers)}):
        library, (seconds, _, answer) = peers[ours["job"]]
        check(ours["job"], ours["answer"], answer)
        yield [ours["job"], library, short(1e3 * seconds), short(seconds / ours["seconds"])]


def shape_rows(is_wanted: Filter, _folder: Path) -> Iterator[Row]:
    yield ["job", "ms", "peak MB beyond the input"]
    for name in filter(is_wanted, SHAPES):
        _, milliseconds, _, megabytes, _ = bench("memory", name)[0].split()
        yield [SHAPES[name], short(float(milliseconds)), short(float(megabytes))]


# Some of the cases in `cases/mod.rs`.
SHAPES = {
    "rank/soo-exam": "rank 30 flags for 10 steps, 1M rows",
    "large/rank-10x-rows": "the same with 10M rows",
    "large/rank-10x-characters": "with 300 flags",
    "large/rank-10x-levels": "with 20 levels each",
    "rank/30-steps": "for all 30 steps",
    "rank/held-out-clusters": "by `HeldOut`, with 100,000 clusters",
    "large/lda-tall-10k-classes": "fit an LDA, 50 features, 10,000 classes, 1M rows",
    "large/lda-100k-features": "fit an LDA, 100,000 features, 200 rows",
    "explain/100k-rows": "explain 10 columns, 100,000 rows",
    "large/explain-10x-rows": "explain 10 columns, 1M rows",
    "large/explain-wide": "explain 5,000 columns, 200 rows",
}
TABLES = {"workloads": workload_rows, "jobs": job_rows, "shapes": shape_rows}


def print_table(rows: Iterable[Row]) -> None:
    for index, cells in enumerate(rows):
        print("|", " | ".join(cell or "-" for cell in cells), "|", flush=True)
        if index == 0:
            print("|" + " --- |" * len(cells))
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
