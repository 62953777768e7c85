//! The inverse of a Cholesky factor, which nalgebra would work out one column at a time.

use nalgebra::{DMatrix, DMatrixView};

/// L⁻¹ for the Cholesky factor L of `matrix`, whose eigenvalues are at least `least`.
///
/// The first half of the variables is solved, then the Schur complement of the second. That turns
/// nearly all the work into large matrix products.
pub(crate) fn inverse_factor(matrix: DMatrixView<'_, f64>, least: f64) -> DMatrix<f64> {
    let size = matrix.nrows();
    let half = matrix.nrows() / 2;
    if size <= 1 {
        return matrix.map(|variance| variance.max(least).sqrt().recip());
    }
    let first = inverse_factor(matrix.view_range(..half, ..half), least);
    let link = matrix.view_range(half.., ..half) * first.transpose();
    let rest = matrix.view_range(half.., half..) - &link * link.transpose();
    let second = inverse_factor(rest.as_view(), least);
    let mut inverse = DMatrix::zeros(size, size);
    inverse.view_range_mut(..half, ..half).copy_from(&first);
    inverse.view_range_mut(half.., half..).copy_from(&second);
    inverse.view_range_mut(half.., ..half).copy_from(&-(second * (link * first)));
    inverse
}
