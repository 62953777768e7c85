//! Each training row's squared Mahalanobis distance from the mean of its class, for the closed form.

use std::ops::Range;

use nalgebra::DMatrixView;

use super::held_out::TrainingRows;
use crate::base::error::Result;
use crate::base::gram::BLOCK;
use crate::base::parallel;
use crate::lda::input::cells::SparseEntry;
use crate::lda::scatter::within::Within;
use crate::lda::solve::whitening_matrix;

impl TrainingRows<'_> {
    /// |W·(x − m)|² for each row x, the mean m of its class and the whitening matrix W.
    pub(super) fn squared_distances(&self) -> Result<Vec<f64>> {
        let Self { model, features, actual, .. } = self;
        let means = Vec::from_iter(model.scatter.classes.values());

        let whitening = whitening_matrix(&model.scatter, &model.solution.diagnosis)?;
        let Some(table) = features.sparse() else {
            let size = whitening.ncols();
            return in_blocks(actual.len(), &|rows| {
                let mut block = features.checked_rows(rows.clone())?;
                for (values, &class) in block.chunks_exact_mut(size).zip(&actual[rows.clone()]) {
                    let mean = means[class];
                    for (feature, value) in values.iter_mut().enumerate() {
                        *value = mean.deviation(feature, *value);
                    }
                }
                let whitened = &whitening * DMatrixView::from_slice(&block, size, rows.len());
                Ok(whitened.column_iter().map(|row| row.norm_squared()).collect())
            });
        };

        // Centring the indicators would fill every entry of a sparse row. So only the numbers are centred,
        // and for H = Wᵀ·W and a class's means m of the indicators, the distance is xᵀHx − 2·xᵀHm + mᵀHm.
        let inverse = Within::Vectors(whitening).to_matrix();
        let of_indicator = |feature, _, mean| if table.is_indicator(feature) { mean } else { 0.0 };
        let proportions = model.scatter.class_means().transpose().map_with_location(of_indicator);
        let products = &inverse * &proportions;
        let squares = products.component_mul(&proportions).row_sum();
        let deviation = |row: usize, feature, value| means[actual[row]].deviation(feature, value);
        let distance = |(row, &class): (&[SparseEntry], &usize)| {
            let term = |&(at, value): &SparseEntry| {
                let with_row: f64 =
                    row.iter().map(|&(other, own)| own * inverse[(other, at)]).sum();
                value * (with_row - 2.0 * products[(at, class)])
            };
            f64::max(row.iter().map(term).sum::<f64>() + squares[class], 0.0)
        };
        in_blocks(actual.len(), &|rows| {
            let entries = table.entries(rows.clone(), deviation);
            Ok(entries.chunks_exact(table.run_count()).zip(&actual[rows]).map(distance).collect())
        })
    }
}

/// A number for each of `count` rows, which threads compute a block at a time.
fn in_blocks(
    count: usize,
    of_rows: &(dyn Fn(Range<usize>) -> Result<Vec<f64>> + Sync),
) -> Result<Vec<f64>> {
    let of_block = |block: usize| of_rows(block * BLOCK..count.min((block + 1) * BLOCK));
    let blocks = parallel::map(count.div_ceil(BLOCK), 8, of_block);
    Ok(blocks.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
