//! Sums of outer products, through the matrix multiplication kernel.

use nalgebra::{DMatrix, DMatrixView, Dyn};

/// Columns multiplied at a time. Narrower panels waste less of the upper triangle, but
/// pack their operands more often.
const PANEL: usize = 112;

/// Adds `sign`·Σ v·vᵀ to the lower triangle of `sum`, over the consecutive `vectors`.
/// Entries above the diagonal are left meaningless.
pub(super) fn add_outer_products(sum: &mut DMatrix<f64>, vectors: &[f64], sign: f64) {
    let size = sum.nrows();
    let count = vectors.len() / size;
    if count == 0 {
        return;
    }
    if size <= 5 {
        // Here nalgebra falls back to a loop that is slow on short columns.
        for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let products = vectors.chunks_exact(size).map(|vector| vector[row] * vector[column]);
            sum[(row, column)] += sign * products.sum::<f64>();
        }
        return;
    }
    let columns = DMatrixView::from_slice(vectors, size, count);
    // Only a right operand may have a row stride: nalgebra's fallback for small matrices
    // reads out of bounds on any other.
    let rows = DMatrixView::<_, Dyn, Dyn>::from_slice_with_strides(vectors, count, size, size, 1);
    for start in (0..size).step_by(PANEL) {
        let panel = start..size.min(start + PANEL);
        let (left, right) = (columns.rows_range(start..), rows.columns_range(panel.clone()));
        sum.view_range_mut(start.., panel).gemm(sign, &left, &right, 1.0);
    }
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
