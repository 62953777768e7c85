"""Peers for the other jobs. `from_files/jobs.rs` is the crate's side.

Each peer starts from its own library's arrays. Where no library has the job, the peer is the
short NumPy program that a user would write.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from workloads import Array, Call, Workload, between_squares, numpy_ranking

LEVELS = (3, 12, 40, 2, 6)
FEATURES = 8

# The job, the peer's library, and its call.
Entry = tuple[str, str, Call]


def class_means(by: Array, values: Array) -> Array:
    means: Array = np.bincount(by, weights=values) / np.bincount(by).clip(min=1)
    return means


def level_count(labels: Any) -> int:
    return len(pc.dictionary_encode(labels).dictionary)


class Sweep:
    """A skewed response, five characters with lopsided levels, and eight features."""

    def __init__(self, rows: int) -> None:
        generator = np.random.default_rng(1)
        self.rows = rows
        self.codes = [(count * generator.random(rows) ** 2).astype(np.uint8) for count in LEVELS]
        signal = sum(generator.normal(scale=0.4, size=count)[codes] for count, codes in zip(LEVELS, self.codes))
        self.y = np.exp(signal + generator.standard_normal(rows))
        self.weights = generator.uniform(0.2, 5, rows)
        self.towns = generator.integers(rows * 3 // 20, size=rows)
        self.x = generator.standard_normal((rows, FEATURES)) + generator.normal(size=(3, FEATURES))[self.codes[0]]

    def write(self, folder: Path) -> None:
        self.y.astype("<f8").tofile(folder / "y.f64")
        self.weights.astype("<f8").tofile(folder / "weights.f64")
        np.ascontiguousarray(self.x.T, dtype="<f8").tofile(folder / "x.f64")
        self.towns.astype("<u4").tofile(folder / "towns.u32")
        np.array(self.codes).tofile(folder / "codes.u8")

    def wide(self, count: int) -> list[Array]:
        return [codes.astype(np.intp) for codes in self.codes[:count]]

    def chain(self, columns: list[Array], order: tuple[int, ...]) -> Iterator[Array]:
        """Each row's class after each of the characters in `order`."""
        classes = columns[order[0]]
        yield classes
        for at in order[1:]:
            classes = LEVELS[at] * classes + columns[at]
            yield classes

    def cells(self, count: int) -> Array:
        return list(self.chain(self.wide(count), tuple(range(count))))[-1]

    def ranking(self, y: Array, columns: list[Array]) -> list[int]:
        return numpy_ranking(Workload("soo", len(y), LEVELS[: len(columns)], len(columns)), y, columns)

    def entries(self) -> Iterator[Entry]:
        for group in [self.columns, self.variances, self.audits, self.discriminants]:
            yield from group()

    def columns(self) -> Iterator[Entry]:
        for job, towns in [("100 distinct strings", self.towns % 100), ("300,000 distinct strings", self.towns)]:
            labels = pc.binary_join_element_wise("town ", pa.array(towns).cast(pa.string()), "")
            yield f"`Character::new`, {job}", "pyarrow", partial(level_count, labels)
        yield "`Partition::refine`", "pyarrow", lambda: level_count(pa.array(3 * self.towns + self.codes[0]))
        deciles = partial(np.quantile, self.y, np.arange(1, 10) / 10, weights=self.weights, method="inverted_cdf")
        yield "`Bins::weighted_quantiles`", "NumPy", lambda: len(deciles())

    def variances(self) -> Iterator[Entry]:
        y, weights, everything = self.y, self.weights, tuple(range(5))

        def weighted_terms() -> Array:
            weighted = weights * (y - np.average(y, weights=weights))
            reached = [
                np.sum(np.bincount(by, weights=weighted) ** 2 / np.bincount(by, weights=weights).clip(min=1e-300))
                for by in self.chain(self.wide(5), everything)
            ]
            terms: Array = np.diff(reached, prepend=0) / np.sum(weights)
            return terms

        def components() -> Array:
            means = [class_means(by, y)[by] for by in self.chain(self.wide(5), everything)]
            vectors: list[Array] = [means[0] - np.mean(y), *(b - a for a, b in pairwise([*means, y]))]
            return vectors[-1][:3]

        by, fitted = self.towns % 1000, class_means(self.cells(3), y)
        yield "`ConditionalMean::residuals`", "NumPy", lambda: (y - class_means(by, y)[by])[:3]
        yield "decomposition with sampling weights", "NumPy", weighted_terms
        yield "`VarianceDecomposition::components`", "NumPy", components
        yield "`ClassTable::predict`", "NumPy", lambda: fitted[self.cells(3)][0]

    def audits(self) -> Iterator[Entry]:
        y, generator = self.y, np.random.default_rng(2)

        def cross_validate() -> int:
            """Five folds, as the crate takes for so many rows."""
            columns, folds = self.wide(3), generator.integers(5, size=self.rows)
            for test in (folds == fold for fold in range(5)):
                known, new = [column[~test] for column in columns], [column[test] for column in columns]
                known_y, new_y = y[~test], y[test]
                order = tuple(self.ranking(known_y, known))
                for by, new_by in zip(self.chain(known, order), self.chain(new, order)):
                    np.sum((new_y - class_means(by, known_y).take(new_by, mode="clip")) ** 2)
            return len(self.ranking(y, columns))

        def stability() -> None:
            columns = self.wide(3)
            self.ranking(y, columns)
            for rows in generator.integers(self.rows, size=(4, self.rows)):
                self.ranking(y[rows], [column[rows] for column in columns])

        def shares(sizes: list[int]) -> dict[tuple[int, ...], float]:
            columns, deviations = self.wide(5), y - np.mean(y)
            sets = [chosen for size in sizes for chosen in combinations(range(5), size)]
            total = float(deviations @ deviations)
            return {own: between_squares(list(self.chain(columns, own))[-1], deviations) / total for own in sets}

        def shapley() -> Array:
            of, result = {(): 0.0, **shares([1, 2, 3, 4, 5])}, np.zeros(5)
            for own, share in of.items():
                for at in own:
                    others = tuple(other for other in own if other != at)
                    result[at] += (share - of[others]) / (5 * comb(4, len(others)))
            return result

        yield "`Audit::cross_validate`", "NumPy", cross_validate
        yield "`Audit::stability`", "NumPy", stability
        yield "`Audit::shapley`", "NumPy", shapley

    def discriminants(self) -> Iterator[Entry]:
        model = LinearDiscriminantAnalysis(solver="eigen", priors=np.full(3, 1 / 3)).fit(self.x, self.codes[0])
        yield "`Lda::predict`", "scikit-learn", lambda: model.predict(self.x)[:3]
        yield "`Roc::new`", "scikit-learn", lambda: roc_auc_score(self.codes[3], self.y)

        rows = 200_000
        a, b = self.towns[:rows] % 500, 500 + self.towns[:rows] // 500 % 300
        labels, kept = self.codes[3][:rows].astype(np.intp), np.r_[1:500, 501:800]

        def fit_indicators() -> int:
            """Factors of 500 and 300 levels, as a sparse matrix of indicators."""
            entries = (np.ones(2 * rows), np.column_stack([a, b]).ravel(), np.arange(0, 2 * rows + 1, 2))
            x = sparse.csr_array(entries, shape=(rows, 800))
            sums = x.T @ np.eye(2)[labels]
            means = sums / np.bincount(labels)
            factor = linalg.cho_factor(((x.T @ x).toarray() - means @ sums.T)[np.ix_(kept, kept)])
            return len(linalg.cho_solve(factor, np.diff(means)[kept, 0]))

        yield "`Lda::fit`, 800 levels in 200,000 rows", "SciPy", fit_indicators
