//! Each training row's deviation from the mean of its class, as the closed form needs it.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::base::error::Result;
use crate::lda::input::cells::{EncodedRows, SparseEntry};
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::model::predict::{project, project_entries};
use crate::lda::scatter::class_mean::ClassMean;
use crate::lda::scatter::within::Within;
use crate::lda::solve::whitening_matrix;

pub(super) struct Deviations<'a> {
    features: &'a Features<'a>,
    actual: &'a [usize],
    means: Vec<&'a ClassMean>,
    /// One row an axis.
    axes: DMatrix<f64>,
    metric: Metric<'a>,
}

/// What gives a deviation's squared Mahalanobis length.
enum Metric<'a> {
    /// W, for |W·u|².
    Dense(DMatrix<f64>),
    /// For (x − m)ᵀ·H·(x − m), where x has few entries and m holds a class's means of the indicators.
    Sparse {
        rows: &'a EncodedRows,
        /// H, the inverse of the covariance.
        inverse: DMatrix<f64>,
        /// H·m, one column a class.
        products: DMatrix<f64>,
        /// Each class's mᵀ·H·m.
        squares: Vec<f64>,
        /// Each m on the axes.
        origins: DMatrix<f64>,
    },
}

impl<'a> Deviations<'a> {
    pub(super) fn new(
        model: &'a Lda<usize>,
        features: &'a Features<'a>,
        actual: &'a [usize],
    ) -> Result<Self> {
        let (means, axes) =
            (Vec::from_iter(model.scatter.classes.values()), model.axes().transpose());
        let whitening = whitening_matrix(&model.scatter, &model.solution.diagnosis)?;
        let Some(rows) = features.sparse() else {
            return Ok(Self { features, actual, means, axes, metric: Metric::Dense(whitening) });
        };
        let inverse = Within::Vectors(whitening).to_matrix();
        let of_class = |mean: &&ClassMean| {
            rows.indicators_of(&Vec::from_iter(
                mean.anchor.iter().zip(&mean.offset).map(|(a, b)| a + b),
            ))
        };
        let shares = DMatrix::from_vec(
            inverse.nrows(),
            means.len(),
            means.iter().flat_map(of_class).collect(),
        );
        let (products, origins) = (&inverse * &shares, &axes * &shares);
        let squares = (0..means.len())
            .map(|class| shares.column(class).dot(&products.column(class)))
            .collect();
        let metric = Metric::Sparse { rows, inverse, products, squares, origins };
        Ok(Self { features, actual, means, axes, metric })
    }

    /// Each row's squared length, and its coordinates on the axes as one column.
    pub(super) fn of_rows(&self, range: Range<usize>) -> Result<(Vec<f64>, DMatrix<f64>)> {
        let (classes, size) = (&self.actual[range.clone()], self.axes.ncols());
        match &self.metric {
            Metric::Dense(whitening) => {
                let mut block = self.features.checked_rows(range)?;
                for (row, &class) in block.chunks_exact_mut(size).zip(classes) {
                    let parts = self.means[class].anchor.iter().zip(&self.means[class].offset);
                    row.iter_mut()
                        .zip(parts)
                        .for_each(|(value, (anchor, offset))| *value = (*value - anchor) - offset);
                }
                let lengths = project(whitening, &block)
                    .column_iter()
                    .map(|row| row.norm_squared())
                    .collect();
                Ok((lengths, project(&self.axes, &block)))
            }
            Metric::Sparse { rows, inverse, products, squares, origins } => {
                let entries = rows.entries(range, |row, at, value| {
                    self.means[self.actual[row]].deviation(at, value)
                });
                let length = |(row, &class): (&[SparseEntry], &usize)| {
                    let term = |&(at, value): &SparseEntry| {
                        let with_row: f64 =
                            row.iter().map(|&(other, own)| own * inverse[(other, at)]).sum();
                        value * (with_row - 2.0 * products[(at, class)])
                    };
                    f64::max(row.iter().map(term).sum::<f64>() + squares[class], 0.0)
                };
                let origin = |row: usize| &origins.as_slice()[classes[row] * origins.nrows()..];
                let points = project_entries(&self.axes, &entries, rows.run_count(), origin);
                Ok((
                    entries.chunks_exact(rows.run_count()).zip(classes).map(length).collect(),
                    points,
                ))
            }
        }
    }
}
