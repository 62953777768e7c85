//! Each training row's squared Mahalanobis distance from the mean of its class, for the closed form.

use std::ops::Range;

use nalgebra::{DMatrix, DMatrixView};

use crate::base::error::Result;
use crate::lda::input::cells::{EncodedRows, SparseEntry};
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::scatter::class_mean::ClassMean;
use crate::lda::scatter::within::Within;
use crate::lda::solve::whitening_matrix;

pub(super) struct Deviations<'a> {
    features: &'a Features<'a>,
    actual: &'a [usize],
    means: Vec<&'a ClassMean>,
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
    },
}

impl<'a> Deviations<'a> {
    pub(super) fn new(
        model: &'a Lda<usize>,
        features: &'a Features<'a>,
        actual: &'a [usize],
    ) -> Result<Self> {
        let means = Vec::from_iter(model.scatter.classes.values());
        let whitening = whitening_matrix(&model.scatter, &model.solution.diagnosis)?;
        let Some(rows) = features.sparse() else {
            return Ok(Self { features, actual, means, metric: Metric::Dense(whitening) });
        };
        let inverse = Within::Vectors(whitening).to_matrix();
        let of_indicator = |feature, _, mean| if rows.is_indicator(feature) { mean } else { 0.0 };
        let proportions = model.scatter.class_means().transpose().map_with_location(of_indicator);
        let products = &inverse * &proportions;
        let squares = products.component_mul(&proportions).row_sum().data.into();
        Ok(Self {
            features,
            actual,
            means,
            metric: Metric::Sparse { rows, inverse, products, squares },
        })
    }

    pub(super) fn squared_lengths(&self, range: Range<usize>) -> Result<Vec<f64>> {
        let classes = &self.actual[range.clone()];
        match &self.metric {
            Metric::Dense(whitening) => {
                let mut block = self.features.checked_rows(range)?;
                for (row, &class) in block.chunks_exact_mut(whitening.ncols()).zip(classes) {
                    for (feature, value) in row.iter_mut().enumerate() {
                        *value = self.means[class].deviation(feature, *value);
                    }
                }
                let whitened =
                    whitening * DMatrixView::from_slice(&block, whitening.ncols(), classes.len());
                Ok(whitened.column_iter().map(|row| row.norm_squared()).collect())
            }
            Metric::Sparse { rows, inverse, products, squares } => {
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
                Ok(entries.chunks_exact(rows.run_count()).zip(classes).map(length).collect())
            }
        }
    }
}
