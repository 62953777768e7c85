//! A smooth curve: a cubic smoothing spline along the grid, cut off after its first few terms.
//!
//! Such a spline is a line plus sines whose k-th has a prior deviation of 1/k². Their line is one in
//! the grid's positions, which bends where the column is skewed.

use nalgebra::{DMatrix, SymmetricEigen};

use super::estimate::{BySize, Direction, Estimate, Resolution};
use super::totals::{Totals, dot};
use crate::base::simd::vectorised;
use crate::explain::constants::STRAIGHT;
use crate::explain::grid::Grid;

/// The positions, the values and six sines. A seventh would have 0.04% of the first one's variance.
const TERMS: usize = 8;
type Terms = [f64; TERMS];

/// The terms, rotated so that they are orthogonal both under the prior and over the rows (the basis
/// of Demmler and Reinsch). Each coefficient can then be shrunk by itself.
pub(super) struct Spline {
    /// Each term at every point, one term after another.
    terms: Vec<f64>,
    information: Terms,
}

impl Spline {
    /// `line` is centred, and every term is made orthogonal to it.
    pub(super) fn new(grid: &Grid, line: &[f64], weights: &[f64]) -> Self {
        let mut at_points = Vec::from_iter(grid.positions.iter().zip(&grid.values).map(terms));
        let of_line = Totals::of_values(line, weights);
        let (weight, line_squares) = (of_line.weight(), dot(&of_line.sums, line));
        let means = sums(&at_points, weights).map(|sum| sum / weight);
        let slopes = sums(&at_points, &of_line.sums).map(|sum| sum / line_squares);
        let products = vectorised(
            #[inline(always)]
            || {
                let mut products = [[0.0; TERMS]; TERMS];
                for ((terms, x), weight) in at_points.iter_mut().zip(line).zip(weights) {
                    (0..TERMS).for_each(|at| terms[at] -= means[at] + slopes[at] * x);
                    for (row, term) in products.iter_mut().zip(*terms) {
                        (0..TERMS).for_each(|at| row[at] += weight * term * terms[at]);
                    }
                }
                products
            },
        );
        // A curve's variance over the rows is then the size of the effect.
        let variance = (0..TERMS).map(|at| products[at][at]).sum::<f64>() / weight;
        let products = DMatrix::from_row_slice(TERMS, TERMS, products.as_flattened()) / variance;
        let eigen = (variance > 1e-20).then(|| SymmetricEigen::try_new(products, 1e-12, 1000));
        let Some(eigen) = eigen.flatten() else {
            return Self { terms: vec![0.0; TERMS * line.len()], information: [0.0; TERMS] };
        };
        let rotation: [Terms; TERMS] = std::array::from_fn(|term| {
            std::array::from_fn(|axis| eigen.eigenvectors[(term, axis)] / variance.sqrt())
        });
        let mut terms = vec![0.0; TERMS * line.len()];
        for (point, unrotated) in at_points.iter().enumerate() {
            for (at, term) in sums(&rotation, unrotated).into_iter().enumerate() {
                terms[at * line.len() + point] = term;
            }
        }
        Self { terms, information: std::array::from_fn(|at| eigen.eigenvalues[at].max(0.0)) }
    }

    pub(super) fn estimate(
        &self,
        totals: &Totals,
        resolution: &Resolution,
        prior: BySize,
    ) -> Estimate {
        let points = totals.sums.len();
        let terms: [&[f64]; TERMS] = std::array::from_fn(|at| &self.terms[at * points..][..points]);
        let directions: [Direction; TERMS] = std::array::from_fn(|at| Direction {
            score: dot(terms[at], &totals.sums),
            information: self.information[at],
        });
        let mut found = Estimate::impossible(points);
        (found.evidence, found.sizes) = Direction::weigh(&directions, resolution, prior);
        let leverages = directions.map(|direction| direction.leverage(resolution, &found.sizes));
        vectorised(
            #[inline(always)]
            || {
                for ((term, direction), leverage) in terms.iter().zip(directions).zip(leverages) {
                    for ((shift, sum), x) in
                        found.shifts.iter_mut().zip(&mut found.leverages).zip(*term)
                    {
                        *shift += leverage * direction.score * x;
                        *sum += leverage * x * x;
                    }
                }
            },
        );
        found
    }
}

/// The terms at one point, each times its prior deviation.
fn terms((&position, &value): (&f64, &f64)) -> Terms {
    let (sine, cosine) = (std::f64::consts::PI * position).sin_cos();
    let (mut terms, mut last_two) = ([STRAIGHT * position; TERMS], [0.0, sine]);
    terms[1] = STRAIGHT * value;
    for (term, k) in terms[2..].iter_mut().zip(1_u32..) {
        *term = last_two[1] / f64::from(k * k);
        last_two = [last_two[1], 2.0 * cosine * last_two[1] - last_two[0]];
    }
    terms
}

/// Σ factor·row.
#[inline]
fn sums(rows: &[Terms], factors: &[f64]) -> Terms {
    let add = |sums: Terms, (row, factor): (&Terms, &f64)| {
        std::array::from_fn(|at| sums[at] + factor * row[at])
    };
    rows.iter().zip(factors).fold([0.0; TERMS], add)
}
