//! A pivoted Cholesky factor, whose pivots the caller chooses one at a time.

use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DMatrixView, DVectorViewMut};

use crate::base::gram::add_outer_products;
use crate::lda::scatter::within::Within;

/// Pivots between two updates of the remaining matrix.
const PANEL: usize = 32;

/// L, such that L·Lᵀ equals a symmetric matrix on the pivots' rows and columns.
///
/// Rows are never permuted, so a row that is not a pivot holds its regression on the pivots.
pub(crate) struct Factor {
    /// The matrix, less the first `settled` columns of L times their transposes. Kept as
    /// vectors it stays as it was, and each pivot's column is computed when it is needed.
    rest: Within,
    settled: usize,
    /// L, column after column.
    columns: Vec<f64>,
    pub(crate) pivots: Vec<usize>,
    /// The variance of each feature that the pivots leave unexplained.
    pub(super) residuals: Vec<f64>,
}

impl Factor {
    pub(super) fn new(matrix: Within) -> Self {
        let residuals = matrix.diagonal();
        // There are no more pivots than vectors, which can be far fewer than the features.
        let columns = Vec::with_capacity(matrix.entries().len());
        Self { rest: matrix, settled: 0, columns, pivots: Vec::new(), residuals }
    }

    fn size(&self) -> usize {
        self.residuals.len()
    }

    /// Adds `feature`, whose residual must be positive.
    pub(super) fn pivot(&mut self, feature: usize) {
        debug_assert!(self.residuals[feature] > 0.0);
        let size = self.size();
        let panel_start = self.settled * size;
        let end = self.columns.len();
        // Pivots come mostly in order, and their rows are never read again.
        let first = self.residuals.iter().position(|&residual| residual != 0.0).unwrap_or(size);
        self.columns.resize(end + first, 0.0);
        if let Within::Matrix(rest) = &self.rest {
            // Only its lower triangle is kept up to date.
            self.columns.extend((first..feature).map(|row| rest[(feature, row)]));
            self.columns.extend(&rest.as_slice()[feature * size..][feature..size]);
        } else {
            self.columns.extend((first..size).map(|row| self.rest.entry(row, feature)));
        }
        let (earlier, column) = self.columns.split_at_mut(end);
        dispatch!(Level::new(), _ => for earlier in earlier[panel_start..].chunks_exact(size) {
            subtract(&mut column[first..], &earlier[first..], earlier[feature]);
        });
        let root = self.residuals[feature].sqrt();

        for (entry, residual) in column.iter_mut().zip(&mut self.residuals).skip(first) {
            // A feature that is fully explained, as a pivot is, has no covariance left.
            *entry = if *residual == 0.0 { 0.0 } else { *entry / root };
            *residual -= *entry * *entry;
        }
        column[feature] = root;
        self.residuals[feature] = 0.0;
        self.pivots.push(feature);
        if let (Within::Matrix(rest), PANEL) = (&mut self.rest, self.pivots.len() - self.settled) {
            add_outer_products(rest, first, &self.columns[panel_start..], -1.0);
            self.settled += PANEL;
        }
    }

    /// Takes the pivots that `smaller` has taken since the last call. This matrix is that one plus
    /// a scatter, so its residuals are at least as large, even where rounding says otherwise.
    pub(super) fn follow(&mut self, smaller: &Self) {
        for (step, &feature) in smaller.pivots.iter().enumerate().skip(self.pivots.len()) {
            let least = smaller.columns[step * self.size() + feature].powi(2);
            self.residuals[feature] = self.residuals[feature].max(least);
            self.pivot(feature);
        }
    }

    /// Adds `feature` as if its residual were `variance`, uncorrelated with the others.
    /// No ordinary pivot may follow.
    pub(super) fn pivot_with(&mut self, feature: usize, variance: f64) {
        let root = variance.sqrt();
        self.columns.extend((0..self.size()).map(|row| if row == feature { root } else { 0.0 }));
        self.pivots.push(feature);
    }

    /// What the pivots leave of the matrix in the rows and columns of `features`.
    pub(super) fn residual_block(&self, features: &[usize]) -> Self {
        let count = features.len();
        let mut block = DMatrix::from_fn(count, count, |row, column| {
            let a = features[row];
            let b = features[column];
            self.rest.entry(a.max(b), a.min(b))
        });
        let unsettled = self.columns.chunks_exact(self.size()).skip(self.settled);
        let explained =
            Vec::from_iter(unsettled.flat_map(|column| features.iter().map(|&at| column[at])));
        add_outer_products(&mut block, 0, &explained, -1.0);
        Self::new(Within::Matrix(block))
    }

    /// The coefficients of the regression of `feature` on the pivots, and 0 for the other features.
    pub(super) fn regression(&self, feature: usize) -> DMatrix<f64> {
        let row = self.columns.iter().skip(feature).step_by(self.size()).copied();
        self.unwhiten(&DMatrix::from_iterator(self.pivots.len(), 1, row))
    }

    /// Solves L·z = v on the pivots for each column v of `vectors`, and returns the z.
    /// `vectors` is left holding what the pivots do not explain.
    pub(super) fn whiten(&self, vectors: &mut DMatrix<f64>) -> DMatrix<f64> {
        let size = self.size();
        let mut whitened = DMatrix::zeros(self.pivots.len(), vectors.ncols());
        for (vector, mut result) in
            vectors.as_mut_slice().chunks_exact_mut(size).zip(whitened.column_iter_mut())
        {
            for (step, (column, &pivot)) in
                self.columns.chunks_exact(size).zip(&self.pivots).enumerate()
            {
                result[step] = vector[pivot] / column[pivot];
                subtract(vector, column, result[step]);
            }
        }
        whitened
    }

    /// For each column q of `directions`, the weights a with aᵀv = qᵀz: the solution of
    /// Lᵀ·a = q that is 0 off the pivots.
    pub(super) fn unwhiten(&self, directions: &DMatrix<f64>) -> DMatrix<f64> {
        let factor = DMatrixView::from_slice(&self.columns, self.size(), self.pivots.len());
        let mut weights = DMatrix::zeros(self.size(), directions.ncols());
        for (mut weights, direction) in weights.column_iter_mut().zip(directions.column_iter()) {
            for (step, &pivot) in self.pivots.iter().enumerate().rev() {
                let column = factor.column(step);
                weights[pivot] =
                    (direction[step] - DVectorViewMut::dot(&weights, &column)) / column[pivot];
            }
        }
        weights
    }
}

#[inline(always)]
fn subtract(target: &mut [f64], column: &[f64], multiple: f64) {
    for (target, entry) in target.iter_mut().zip(column) {
        *target -= multiple * entry;
    }
}
