//! The within-class scatter, in whichever of two forms is smaller.

use nalgebra::DMatrix;

use crate::base::error::{Result, check_limit};
use crate::base::gram::add_outer_products;

/// The most numbers that either form may hold: 3.2 GB, or a matrix of 20,000 features.
pub(super) const MOST_ENTRIES: f64 = 4e8;

/// Sw, which is a sum of one outer product for each row after the first of its class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Within {
    /// The sum itself, p × p and symmetric.
    Matrix(DMatrix<f64>),
    /// The vectors, while there are fewer than features: V with Sw = Vᵀ·V, one row a vector
    /// and one column a feature. Work on it grows with p, not with p².
    Vectors(DMatrix<f64>),
}

/// Refuses a scatter that would be too large in both forms.
pub(super) fn check_size(rows: usize, features: usize) -> Result<()> {
    let entries = rows.min(features) as f64 * features as f64;
    check_limit("entries of a scatter, features × min(rows, features),", entries, MOST_ENTRIES)
}

impl Within {
    pub(super) fn from_lower_triangle(mut matrix: DMatrix<f64>) -> Self {
        matrix.fill_upper_triangle_with_lower_triangle();
        Self::Matrix(matrix)
    }

    fn from_vectors(vectors: DMatrix<f64>) -> Self {
        let is_wide = vectors.nrows() < vectors.ncols();
        let sum = Self::Vectors(vectors);
        if is_wide { sum } else { Self::Matrix(sum.to_matrix()) }
    }

    /// The form as it is kept, one column a feature.
    pub(crate) fn entries(&self) -> &DMatrix<f64> {
        let (Self::Matrix(entries) | Self::Vectors(entries)) = self;
        entries
    }

    pub(crate) fn entry(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::Matrix(matrix) => matrix[(row, column)],
            Self::Vectors(vectors) => vectors.column(row).dot(&vectors.column(column)),
        }
    }

    pub(crate) fn diagonal(&self) -> Vec<f64> {
        (0..self.entries().ncols()).map(|feature| self.entry(feature, feature)).collect()
    }

    /// Sw times `columns`.
    pub(crate) fn times(&self, columns: &DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Matrix(matrix) => matrix * columns,
            Self::Vectors(vectors) => inner_products(vectors, &(vectors * columns)),
        }
    }

    /// The scatter of some `features` alone, each of which comes with what it is multiplied by.
    pub(crate) fn rescaled(&self, features: &[(usize, f64)]) -> Self {
        let size = features.len();
        match self {
            Self::Matrix(matrix) => Self::Matrix(DMatrix::from_fn(size, size, |row, column| {
                matrix[(features[row].0, features[column].0)] * features[row].1 * features[column].1
            })),
            Self::Vectors(vectors) => {
                Self::Vectors(DMatrix::from_fn(vectors.nrows(), size, |row, column| {
                    vectors[(row, features[column].0)] * features[column].1
                }))
            }
        }
    }

    /// The scatter of new `features`, each of which is a sum of multiples of old ones.
    pub(super) fn combined(&self, features: &[&[(usize, f64)]]) -> Self {
        let combine = |old: &DMatrix<f64>| {
            DMatrix::from_fn(old.nrows(), features.len(), |row, new| {
                features[new].iter().map(|&(at, multiple)| multiple * old[(row, at)]).sum()
            })
        };
        match self {
            Self::Matrix(matrix) => {
                Self::from_lower_triangle(combine(&combine(matrix).transpose()))
            }
            Self::Vectors(vectors) => Self::from_vectors(combine(vectors)),
        }
    }

    /// The sum of this, `other`, and the outer products of `extra`, in which vectors lie one
    /// after another.
    pub(crate) fn plus(self, other: Self, extra: &[f64]) -> Self {
        let size = self.entries().ncols();
        match (self, other) {
            (Self::Vectors(first), Self::Vectors(second)) => {
                let extra = DMatrix::from_row_slice(extra.len() / size, size, extra);
                Self::from_vectors(stack(first, &stack(second, &extra)))
            }
            (Self::Matrix(mut sum), other) | (other, Self::Matrix(mut sum)) => {
                other.add_to(&mut sum);
                add_outer_products(&mut sum, 0, extra, 1.0);
                Self::from_lower_triangle(sum)
            }
        }
    }

    pub(crate) fn to_matrix(&self) -> DMatrix<f64> {
        let size = self.entries().ncols();
        let mut matrix = DMatrix::zeros(size, size);
        self.add_to(&mut matrix);
        matrix.fill_upper_triangle_with_lower_triangle();
        matrix
    }

    /// The smaller of Vᵀ·V and V·Vᵀ, which have the same eigenvalues but for zeros.
    pub(crate) fn gram(&self) -> DMatrix<f64> {
        let Self::Vectors(vectors) = self else { return self.entries().clone() };
        let mut gram = DMatrix::zeros(vectors.nrows(), vectors.nrows());
        add_outer_products(&mut gram, 0, vectors.as_slice(), 1.0);
        gram.fill_upper_triangle_with_lower_triangle();
        gram
    }

    fn add_to(&self, lower_triangle: &mut DMatrix<f64>) {
        match self {
            Self::Matrix(matrix) => *lower_triangle += matrix,
            Self::Vectors(vectors) => {
                add_outer_products(lower_triangle, 0, vectors.transpose().as_slice(), 1.0);
            }
        }
    }
}

/// `left`ᵀ·`right`, without a copy of `left`.
pub(crate) fn inner_products(left: &DMatrix<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
    // nalgebra uses its fast kernel only where every side exceeds five, and never for `tr_mul`.
    if right.ncols().min(left.ncols()) > 5 {
        (right.transpose() * left).transpose()
    } else {
        left.tr_mul(right)
    }
}

/// The rows of `top`, and then those of `bottom`.
pub(crate) fn stack(top: DMatrix<f64>, bottom: &DMatrix<f64>) -> DMatrix<f64> {
    let height = top.nrows();
    let mut both = top.resize_vertically(height + bottom.nrows(), 0.0);
    both.rows_range_mut(height..).copy_from(bottom);
    both
}
