#!/usr/bin/env python3
"""Times the crate beside NumPy, CatBoost and scikit-learn, and prints two Markdown tables.

    pip install numpy scikit-learn catboost
    python benches/compare.py [WORKLOAD ...]

The first table starts from a user's columns, with preparation included on both sides. The
peers always start from arrays of the narrowest integers, whatever the crate starts from.
The second table leaves preparation out on both sides.

The data is simulated, and the largest workload takes 3 GB of memory. Peer and crate take
turns for several rounds, each keeps its best time, and their answers must agree.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

# A pinned BLAS kernel would slow the peers. It is read when NumPy loads.
for variable in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]:
    os.environ.pop(variable, None)

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
RUNS = 3
SEVEN = (27, 4, 7, 5, 15, 3, 2)

Array = NDArray[Any]
Call = Callable[[], Any]
# A peer prepares its input, and returns the call that does the job.
Peer = Callable[[], Call]


@dataclass(frozen=True)
class Workload:
    job: str
    n: int
    levels: tuple[int, ...] = ()
    steps: int = 0
    p: int = 0
    classes: int = 0


WORKLOADS = {
    "soo-exam": Workload("soo", 10**6, (2,) * 30, steps=10),
    "soo-wide": Workload("soo", 10**6, (5,) * 200, steps=5),
    "soo-graduates": Workload("soo", 10**6, SEVEN, steps=7),
    "decompose": Workload("decompose", 10**7, SEVEN),
    "mean-1k": Workload("mean", 10**7, (10**3,)),
    "mean-1m": Workload("mean", 10**7, (10**6,)),
    "lda-tall": Workload("lda", 10**6, p=50, classes=2),
    "lda-wide": Workload("lda", 60_000, p=784, classes=10),
}


def between_squares(cells: Array, deviations: Array) -> float:
    sums = np.bincount(cells, weights=deviations)
    return float(np.sum(sums**2 / np.bincount(cells).clip(min=1)))


def numpy_ranking(work: Workload, y: Array, columns: list[Array]) -> list[int]:
    deviations, classes = y - np.mean(y), np.zeros_like(columns[0])
    waiting = dict(enumerate(work.levels))
    order: list[int] = []
    while len(order) < work.steps:
        spread = {count: count * classes for count in set(waiting.values())}
        gains = {at: between_squares(spread[count] + columns[at], deviations) for at, count in waiting.items()}
        order.append(max(gains, key=gains.__getitem__))
        classes = spread[waiting.pop(order[-1])] + columns[order[-1]]
    return order


def numpy_terms(work: Workload, y: Array, columns: list[Array]) -> Array:
    deviations, classes = y - np.mean(y), columns[0]
    reached = [between_squares(classes, deviations)]
    for count, column in zip(work.levels[1:], columns[1:]):
        classes = count * classes + column
        reached.append(between_squares(classes, deviations))
    return np.diff(reached, prepend=0) / work.n


def numpy_means(y: Array, by: Array) -> Array:
    means: Array = np.bincount(by, weights=y) / np.bincount(by).clip(min=1)
    fitted: Array = means[by]
    return fitted[:40]


def numpy_peer(work: Workload, y: Array, codes: Array) -> Call:
    """`bincount` would widen the codes on every call, so they are widened once."""
    columns = [column.astype(np.intp) for column in codes]
    if work.job == "mean":
        return partial(numpy_means, y, columns[0])
    if work.job == "decompose":
        return partial(numpy_terms, work, y, columns)
    return partial(numpy_ranking, work, y, columns)


def catboost_peer(work: Workload, y: Array, codes: Array) -> Call:
    """One oblivious tree with no regularisation takes the same two-level characters."""
    from catboost import CatBoostRegressor, Pool

    pool = Pool(codes.astype(np.float32).T, label=y)
    pool.quantize()
    exact = {"l2_leaf_reg": 1e-9, "random_strength": 0, "bootstrap_type": "No", "score_function": "L2"}
    quiet = {"logging_level": "Silent", "allow_writing_files": False}
    tree = CatBoostRegressor(iterations=1, depth=work.steps, boosting_type="Plain", **exact, **quiet)
    return lambda: set(np.nonzero(tree.fit(pool).feature_importances_)[0])


def variance_peers(work: Workload, folder: Path) -> Iterator[tuple[str, Peer]]:
    """Writes the workload for the crate, and yields the limit and then each peer."""
    generator = np.random.default_rng(0)
    columns = [generator.integers(count, size=work.n) for count in work.levels]
    y = generator.standard_normal(work.n)
    for count, column in zip(work.levels, columns):
        y += generator.normal(scale=generator.uniform(0.05, 1), size=count)[column]
    y.astype("<f8").tofile(folder / "y.f64")
    np.array(columns, dtype="<u4").tofile(folder / "codes.u32")

    codes = np.array(columns, dtype=np.min_scalar_type(max(work.levels) - 1))
    everything = np.concatenate([y.view(np.uint8), codes.view(np.uint8).ravel()])
    yield "one read", lambda: everything.max
    yield "NumPy", partial(numpy_peer, work, y, codes)
    if work.job == "soo" and max(work.levels) == 2:
        yield "CatBoost", partial(catboost_peer, work, y, codes)


def discriminant_peers(work: Workload, folder: Path) -> Iterator[tuple[str, Peer]]:
    """As `variance_peers`. `lsqr` is scikit-learn's fastest solver on these shapes."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    generator = np.random.default_rng(0)
    labels = generator.integers(work.classes, size=work.n)
    x = generator.standard_normal((work.n, work.p))
    x += 0.3 * np.roll(x, 1, axis=1)
    x += generator.normal(scale=2 / np.sqrt(work.p), size=(work.classes, work.p))[labels]
    x.astype("<f8").tofile(folder / "x.f64")
    labels.astype("<u4").tofile(folder / "labels.u32")

    yield "syrk", lambda: partial(np.dot, x.T, x)
    model = LinearDiscriminantAnalysis(solver="lsqr", priors=np.full(work.classes, 1 / work.classes))
    yield "scikit-learn", lambda: lambda: model.fit(x, labels).predict(x[:40])


def time_crate(folder: Path, threads: int) -> list[dict[str, Any]]:
    command = ["cargo", "bench", "--quiet", "--features", "arrow", "--bench", "from_files", "--", str(folder)]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    return [json.loads(line) for line in subprocess.check_output(command, cwd=ROOT, env=environment).splitlines()]


def compare(name: str, folder: Path, rounds: int, threads: int) -> Iterator[tuple[str, list[str]]]:
    """Yields the cells of each row, after its table's key: `from` or `call`."""
    work = WORKLOADS[name]
    (folder / "meta.json").write_text(json.dumps(vars(work)))
    contenders = dict((discriminant_peers if work.job == "lda" else variance_peers)(work, folder))
    limit, *peers = contenders
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    ours: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        answers = {}
        for peer in list(contenders) * RUNS:
            start = time.perf_counter()
            call = contenders[peer]()
            prepared = time.perf_counter()
            answers[peer] = call()
            end = time.perf_counter()
            del call
            times["from", peer].append(end - start)
            times["call", peer].append(end - prepared)
        for count in [threads, 1]:
            for result in time_crate(folder, count):
                key = "from" if "from" in result else "call"
                ours[key, result[key]][count].append(result["seconds"])
                for peer in peers:
                    theirs, answer = answers[peer], result["answer"]
                    if not (set(answer) == theirs if isinstance(theirs, set) else np.allclose(answer, theirs, 1e-9)):
                        raise SystemExit(f"{name}: {peer} gives {theirs}, but the crate gives {answer}")

    def best(seconds: list[float]) -> str:
        return f"{1e3 * min(seconds):.0f}"

    for (key, title), by_threads in ours.items():
        seconds, peer = min((min(times[key, peer]), peer) for peer in peers)
        cells = [name, title if key == "from" else f"`{title}`", peer, best([seconds])]
        cells += [best(by_threads[1]), best(by_threads[threads]), f"{seconds / min(by_threads[threads]):.1f}×"]
        yield key, [*cells, f"{best(times[key, limit])} ({limit})"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=2, help="turns that each side takes")
    options = parser.parse_args()
    if set(options.workloads) - set(WORKLOADS) or options.rounds < 1:
        parser.error(f"the workloads are {', '.join(WORKLOADS)}, for one round or more")
    threads = os.cpu_count() or 1
    tables: dict[str, list[list[str]]] = {"from": [], "call": []}
    for name in options.workloads or WORKLOADS:
        print(f"timing {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            for key, cells in compare(name, Path(folder), options.rounds, threads):
                tables[key].append(cells)
    for key, rows in tables.items():
        figures = ["peer, ms", "1 thread, ms", f"{threads} threads, ms", "ratio", "limit, ms"]
        for cells in [["workload", key, "fastest peer", *figures], ["---"] * 3 + ["---:"] * len(figures), *rows]:
            print("|", " | ".join(cells), "|")
        print()


if __name__ == "__main__":
    main()
