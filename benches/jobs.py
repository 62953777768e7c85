"""Peers for every other job. `from_files/jobs.rs` is the crate's side.

Each peer starts from its own library's arrays. Where no library has the job, the peer is the
short NumPy program that a user would write, and leaves out what the crate gives besides.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import combinations, pairwise
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg, sparse, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from workloads import Array, Call, Workload, between_squares, numpy_ranking, numpy_terms

LEVELS = (3, 12, 40, 2, 6)
FEATURES = 8

# The job, the peer's library, and its call.
Entry = tuple[str, str, Call]


def class_means(by: Array, values: Array, weights: Array | None = None) -> Array:
    sums = np.bincount(by, weights=values if weights is None else weights * values)
    means: Array = sums / np.bincount(by, weights=weights).clip(min=1e-300)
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

    @cached_property
    def frame(self) -> Any:
        return pl.DataFrame({"y": self.y, **dict(zip("abcde", self.codes))})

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
        for group in [self.labels, self.means, self.numbers, self.variances, self.audits, self.discriminants]:
            yield from group()
        yield from self.indicators()

    def labels(self) -> Iterator[Entry]:
        def text(before: str, numbers: Array, after: str = "") -> Any:
            return pc.binary_join_element_wise(before, pa.array(numbers).cast(pa.string()), after, "")

        columns = {
            "few strings": text("town ", self.towns % 100),
            "many strings": text("town ", self.towns),
            "many long strings": text("customer-", self.towns, "@mail.example.org"),
            "large integers": pa.array(self.towns * 1_000_000_007),
        }
        for job, labels in columns.items():
            yield job, "pyarrow", partial(level_count, labels)
        yield "`refine`", "pyarrow", lambda: level_count(pa.array(3 * self.towns + self.codes[0]))

    def means(self) -> Iterator[Entry]:
        by, y, x = self.towns % 1000, self.y, np.ascontiguousarray(self.x.T)

        def matrix_residuals() -> Array:
            sizes = np.bincount(by).clip(min=1)
            residuals: list[Array] = [column - (np.bincount(by, weights=column) / sizes)[by] for column in x]
            return residuals[0][:3]

        yield "`residuals`", "NumPy", lambda: (y - class_means(by, y)[by])[:3]
        yield "`residuals`, matrix", "NumPy", matrix_residuals
        yield "`apply`, weighted", "NumPy", lambda: class_means(by, y, self.weights)[by][:3]
        few = by[:10_000] % 100
        yield "`apply_into`, 10,000 rows", "NumPy", lambda: class_means(few, y[:10_000])[few][0]

    def numbers(self) -> Iterator[Entry]:
        y, tenths, edges = self.y, np.arange(1, 10) / 10, np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50])

        def first_bin_size() -> int:
            bins = np.searchsorted(edges, y, side="right")
            return int(np.bincount(bins)[bins[0]])

        weighted = partial(np.quantile, y, tenths, weights=self.weights, method="inverted_cdf")
        yield "`quantiles`", "NumPy", lambda: len(np.quantile(y, tenths))
        yield "`quantiles`", "NumPy", lambda: len(np.sort(y)[(tenths * self.rows).astype(int)])
        yield "`weighted_quantiles`", "NumPy", lambda: len(weighted())
        yield "`equal_widths`", "NumPy", lambda: len(np.histogram_bin_edges(y, 10)) - 2
        yield "`Bins::character`", "NumPy", first_bin_size
        frame = self.frame.with_columns(gaps=pl.Series(np.where(self.towns % 10 > 0, y, np.nan), nan_to_null=True))
        yield "`complete_rows`", "Polars", lambda: frame.drop_nulls("gaps").height

    def variances(self) -> Iterator[Entry]:
        y, weights, everything = self.y, self.weights, tuple(range(5))

        def anova() -> Array:
            terms = numpy_terms(Workload("decompose", self.rows, LEVELS[:1]), y, self.wide(1))
            stats.f.sf(terms[0] / 2 / (np.var(y) - terms[0]) * (self.rows - 3), 2, self.rows - 3)
            return terms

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

        def moments(count: int) -> tuple[Array, Array, Array]:
            by = self.cells(count)
            return np.bincount(by), np.bincount(by, weights=y), np.bincount(by, weights=y * y)

        def grouped() -> Any:
            return self.frame.group_by("a", "b", "c").agg(n=pl.len(), mean=pl.mean("y"), spread=pl.var("y"))

        def overall(sizes: Array, sums: Array, _squares: Array) -> float:
            return float(np.sum(sums) / np.sum(sizes))

        def with_intervals() -> float:
            """The cells' sums, and the χ² points that an interval for each of six variances takes."""
            stats.chi2.ppf([[0.025], [0.975]], [2, 11, 22, 30, 40, self.rows])
            return overall(*moments(2))

        fitted = class_means(self.cells(3), y)
        yield "`anova`", "NumPy", anova
        yield "decompose, weighted", "NumPy", weighted_terms
        yield "`components`", "NumPy", components
        yield "`crossed`", "SciPy", with_intervals
        yield "`variance_components`", "SciPy", with_intervals
        yield "`rank`", "NumPy", lambda: self.ranking(y, self.wide(5))
        yield "`ClassTable::new`", "NumPy", lambda: overall(*moments(3))
        yield "`ClassTable::new`", "Polars", lambda: grouped().select(pl.col("n").dot("mean")).item() / self.rows
        yield "`ClassTable::predict`", "NumPy", lambda: fitted[self.cells(3)][0]
        yield "`CellTable::push`", "NumPy", lambda: np.count_nonzero(moments(3)[0])
        yield "`CellTable::push`", "Polars", lambda: grouped().height

    def audits(self) -> Iterator[Entry]:
        y, generator = self.y, np.random.default_rng(2)

        def cross_validate() -> int:
            """As many folds as the crate takes."""
            columns = self.wide(3)
            for count in [5] if self.rows > 20_000 else [10] * -(-3000 // self.rows):
                folds = generator.integers(count, size=self.rows)
                for test in (folds == fold for fold in range(count)):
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

        def shuffles() -> int:
            """Whole shuffles only, and none within classes for the later steps' p-values."""
            columns = self.wide(3)
            for _ in range(4):
                self.ranking(generator.permutation(y), columns)
            return len(self.ranking(y, columns))

        def item_shuffles() -> int:
            columns = self.wide(3)
            for _ in range(4):
                items = [generator.permutation(column) for column in columns]
                self.ranking(np.sum(items, axis=0, dtype=float), items)
            return len(self.ranking(np.sum(columns, axis=0, dtype=float), columns))

        def drop_one() -> int:
            columns = self.wide(3)
            for kept in combinations(range(3), 2):
                levels = tuple(LEVELS[at] for at in kept)
                numpy_ranking(Workload("soo", self.rows, levels, 2), y, [columns[at] for at in kept])
            return len(self.ranking(y, columns))

        def random_subsets() -> int:
            columns, deviations = self.wide(5), y - np.mean(y)
            self.ranking(y, columns)
            sets = [tuple(generator.choice(5, 3, replace=False)) for _ in range(10)]
            return len([between_squares(list(self.chain(columns, own))[-1], deviations) for own in sets])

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

        def best_subset() -> tuple[int, ...]:
            of = shares([3])
            return max(of, key=of.__getitem__)

        yield "`cross_validate`", "NumPy", cross_validate
        yield "`stability`", "NumPy", stability
        yield "`shuffle_baseline`", "NumPy", shuffles
        yield "`drop_one`", "NumPy", drop_one
        yield "`random_subsets`", "NumPy", random_subsets
        yield "`item_baseline`", "NumPy", item_shuffles
        yield "`shapley`", "NumPy", shapley
        yield "`best_subset`", "NumPy", best_subset

    def discriminants(self) -> Iterator[Entry]:
        x, labels, library = self.x, self.codes[0], "scikit-learn"
        new = partial(LinearDiscriminantAnalysis, priors=np.full(3, 1 / 3))
        model = new(solver="eigen").fit(x, labels)

        def scatters() -> tuple[Array, Array]:
            """Within the classes and in all, from raw products, which lose digits far from 0."""
            sums, products = np.eye(3)[labels].T @ x, x.T @ x
            total = products - np.outer(sums.sum(axis=0), sums.sum(axis=0)) / self.rows
            return products - sums.T / np.bincount(labels) @ sums, total

        def stepwise_order() -> int:
            within, total = scatters()
            order: list[int] = []
            for _ in range(FEATURES):
                blocks = {at: np.ix_([*order, at], [*order, at]) for at in range(FEATURES) if at not in order}
                lambdas = {at: np.linalg.det(within[own]) / np.linalg.det(total[own]) for at, own in blocks.items()}
                order.append(min(lambdas, key=lambdas.__getitem__))
            return order[0]

        yield "`Scatter::push`", "NumPy", lambda: len(scatters()[0])
        yield "`stepwise_order`", "NumPy", stepwise_order
        yield "`Lda::fit`", library, lambda: len(new(solver="lsqr").fit(x, labels).classes_)
        yield "`Lda::predict`", library, lambda: model.predict(x)[:3]
        yield "`posteriors`", library, lambda: model.predict_proba(x).shape[1]
        yield "`transform`", library, lambda: model.transform(x).shape[1]
        # It has no closed form for leaving out, so two folds stand in.
        yield "`leave_one_out`", library, lambda: cross_val_predict(new(solver="lsqr"), x, labels, cv=2).max() + 1
        yield "`Roc::new`", library, lambda: roc_auc_score(self.codes[3], self.y)

    def indicators(self) -> Iterator[Entry]:
        """Characters of 500 and 300 levels as features, on 200,000 rows."""
        rows = 200_000
        if self.rows < rows:
            return
        a, b = self.towns[:rows] % 500, 500 + self.towns[:rows] // 500 % 300
        labels, kept = self.codes[3][:rows].astype(np.intp), np.r_[1:500, 501:800]

        def matrix() -> Any:
            entries = (np.ones(2 * rows), np.column_stack([a, b]).ravel(), np.arange(0, 2 * rows + 1, 2))
            return sparse.csr_array(entries, shape=(rows, 800))

        def fit(x: Any, y: Array) -> tuple[Array, Any]:
            sums = x.T @ np.eye(2)[y]
            means, weights = sums / np.bincount(y), np.zeros(800)
            factor = linalg.cho_factor(((x.T @ x).toarray() - means @ sums.T)[np.ix_(kept, kept)])
            weights[kept] = linalg.cho_solve(factor, np.diff(means)[kept, 0])
            return weights, factor

        def hold_out() -> None:
            """Each row's leverage, for the closed form, and the area within four folds."""
            x, inverse, folds = matrix(), np.zeros((800, 800)), np.arange(rows) % 4
            inverse[np.ix_(kept, kept)] = linalg.cho_solve(fit(x, labels)[1], np.eye(798))
            _ = inverse[a, a] + 2 * inverse[a, b] + inverse[b, b]
            for test in (folds == fold for fold in range(4)):
                roc_auc_score(labels[test], x[test] @ fit(x[~test], labels[~test])[0])

        weights = fit(matrix(), labels)[0]
        yield "`Lda::fit`, 800 levels", "SciPy", lambda: len(fit(matrix(), labels)[0]) - 2
        yield "`Lda::predict`, 800 levels", "SciPy", lambda: len(matrix() @ weights > 0)
        yield "held-out `roc`, 800 levels", "SciPy", hold_out
