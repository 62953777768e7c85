"""The standard workloads and their peers. `from_files/workloads.rs` is the crate's side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
    title: str = ""


WORKLOADS = {
    "soo-exam": Workload("soo", 10**6, (2,) * 30, steps=10, title="rank 30 flags for 10 steps, 1M rows"),
    "soo-wide": Workload("soo", 10**6, (5,) * 200, steps=5, title="rank 200 five-level factors for 5 steps, 1M rows"),
    "soo-graduates": Workload("soo", 10**6, SEVEN, steps=7, title="rank 7 factors of 2 to 27 levels, 1M rows"),
    "decompose": Workload("decompose", 10**7, SEVEN, title="decompose by those 7, 10M rows"),
    "mean-1k": Workload("mean", 10**7, (10**3,), title="conditional mean, 1,000 classes, 10M rows"),
    "mean-1m": Workload("mean", 10**7, (10**6,), title="conditional mean, 1M classes, 10M rows"),
    "lda-tall": Workload("lda", 10**6, p=50, classes=2, title="fit an LDA, 50 features, 2 classes, 1M rows"),
    "lda-wide": Workload("lda", 60_000, p=784, classes=10, title="fit an LDA, 784 features, 10 classes, 60,000 rows"),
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
    """Writes the workload for the crate, and yields each peer."""
    generator = np.random.default_rng(0)
    columns = [generator.integers(count, size=work.n) for count in work.levels]
    y = generator.standard_normal(work.n)
    for count, column in zip(work.levels, columns):
        y += generator.normal(scale=generator.uniform(0.05, 1), size=count)[column]
    y.astype("<f8").tofile(folder / "y.f64")
    np.array(columns, dtype="<u4").tofile(folder / "codes.u32")

    codes = np.array(columns, dtype=np.min_scalar_type(max(work.levels) - 1))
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

    model = LinearDiscriminantAnalysis(solver="lsqr", priors=np.full(work.classes, 1 / work.classes))
    yield "scikit-learn", lambda: lambda: model.fit(x, labels).predict(x[:40])
