//! One line of an effect: its sums over the rows, and how far its evidence can be trusted.

use std::sync::Arc;

use super::estimate::{BySize, SIZES};
use super::prior::Doubt;
use super::residuals::Residuals;
use crate::base::simd::vectorised;
use crate::explain::constants::EVIDENCE_OF_NOTHING;
use crate::explain::grouping::Grouping;
use crate::explain::line::Line;

/// A penalty stays within these multiples of its line's information, which keeps the solve stable.
/// At the first a slope is exact to that part, and at the second it is all but 0.
pub(super) const PENALTIES: [f64; 2] = [1e-11, 1e7];

#[derive(Clone)]
pub(super) struct Slope<'a> {
    /// The position of its belief.
    pub(super) effect: usize,
    pub(super) line: Arc<Line>,
    pub(super) grouping: &'a Grouping,
    /// The slope that the residuals allow for.
    pub(super) applied: f64,
    pub(super) mean: f64,
    /// The line's variance before a link has reweighted the rows, which the sizes refer to.
    pub(super) variance: f64,
    /// As a multiple of the line's information.
    pub(super) penalty: f64,
    pub(super) evidence: f64,
    /// It takes a pass over the rows, so it waits until there is evidence to discount.
    pub(super) doubt: Option<Doubt>,
    /// The factor by which its variance would grow if the components that it overlaps were solved with it.
    pub(super) overlap: f64,
    /// Its effective degrees of freedom.
    pub(super) freedom: f64,
    pub(super) counted: BySize,
}

impl<'a> Slope<'a> {
    pub(super) fn new(effect: usize, line: Arc<Line>, grouping: &'a Grouping) -> Self {
        let (penalty, counted) = (PENALTIES[1], [0.0; SIZES]);
        Self {
            effect,
            line,
            grouping,
            applied: 0.0,
            mean: 0.0,
            variance: 0.0,
            penalty,
            evidence: 0.0,
            doubt: None,
            overlap: 1.0,
            freedom: 0.0,
            counted,
        }
    }

    /// Σ factor·(x − mean) and Σ factor·(x − mean)² over the rows.
    pub(super) fn moments(&self, factors: &[f64]) -> [f64; 2] {
        let mean = self.mean;
        sums_over_rows(&self.line.of_rows, [factors], |x, [factor]| {
            [factor * (x - mean), factor * (x - mean) * (x - mean)]
        })
    }

    /// Takes in the rows' present weights, and returns the line's information.
    pub(super) fn centre(&mut self, residuals: &Residuals<'_>) -> f64 {
        let [sum, squares] = self.moments(&residuals.weights);
        let step = sum / residuals.weight;
        self.mean += step;
        // One pass does, unless the mean moves so far that the subtraction would cancel the digits.
        if step * sum < 0.9 * squares {
            squares - step * sum
        } else {
            self.moments(&residuals.weights)[1]
        }
    }

    /// The line in each row, less its mean.
    pub(super) fn centred(&self) -> Vec<f64> {
        self.line.of_rows.iter().map(|&x| f64::from(x) - self.mean).collect()
    }

    /// The squares that it would explain by itself, or `None` if it is constant among the rows.
    pub(super) fn explained_alone(&mut self, residuals: &Residuals<'_>) -> Option<f64> {
        let information = self.centre(residuals);
        self.variance = information / residuals.weight;
        let score = self.moments(&residuals.scores)[0];
        (information > 1e-20 * residuals.weight * self.mean * self.mean)
            .then(|| score * score / information)
    }

    /// Its `evidence` as far as it can be trusted.
    pub(super) fn discounted(
        &mut self,
        evidence: f64,
        information: f64,
        residuals: &Residuals<'_>,
    ) -> f64 {
        if self.doubt.is_none() && evidence > EVIDENCE_OF_NOTHING {
            self.doubt = Some(self.new_doubt(information, residuals));
        }
        let with_overlap =
            |doubt: Doubt| Doubt { inflation: doubt.inflation * self.overlap, ..doubt };
        self.doubt.map_or(evidence, |doubt| with_overlap(doubt).discounted(evidence))
    }

    /// The sandwich variance takes each row's residual as if the slope had been fitted in full, and
    /// without that row. It is then the same however far the slope is shrunk at present.
    fn new_doubt(&self, information: f64, residuals: &Residuals<'_>) -> Doubt {
        let view = residuals.view(self.grouping);
        let (weights, scores) = (&residuals.weights[..], &view.scores[..]);
        let (mean, score) = (self.mean, self.moments(scores)[0]);
        let (step, of_slope, of_mean) =
            (score / information, 1.0 / information, 1.0 / residuals.weight);
        let faint = 1e-7 * view.resolution.noise;
        let columns =
            [weights, scores, &residuals.of_one_row(weights), &residuals.of_one_row(scores)];
        let [concentration, mut sandwich] = sums_over_rows(
            &self.line.of_rows,
            columns,
            |x, [weight, score, single_weight, single_score]| {
                let x = x - mean;
                let left_out = 1.0 - single_weight * (x * x * of_slope + of_mean);
                let squares =
                    (score - step * weight * x) * (single_score - step * single_weight * x);
                // A row that alone makes the slope has nothing to be checked against, and so drowns it.
                let own = (squares + faint * weight) * x * x / (left_out * left_out + 1e-30);
                [weight * single_weight * x.powi(4), own]
            },
        );
        if !residuals.inner_squares.is_empty() {
            sandwich += self.moments(&residuals.inner_squares)[1];
        }
        if let Some(clusters) = &residuals.clusters {
            let line = self.centred();
            let left = scores
                .iter()
                .zip(weights)
                .zip(&line)
                .map(|((score, weight), x)| score - step * weight * x);
            sandwich = sandwich.max(clusters.sandwich(&Vec::from_iter(left), &line));
        }
        view.doubt([information, concentration, sandwich])
    }
}

/// Some sums of terms over the rows, in running sums that do not wait for each other.
#[inline]
fn sums_over_rows<const IN: usize, const OUT: usize>(
    xs: &[f32],
    columns: [&[f64]; IN],
    terms: impl Fn(f64, [f64; IN]) -> [f64; OUT],
) -> [f64; OUT] {
    const LANES: usize = 8;
    let (whole, rest) = xs.as_chunks::<LANES>();
    let chunks = columns.map(|column| &column.as_chunks::<LANES>().0[..whole.len()]);
    let mut sums = vectorised(
        #[inline(always)]
        || {
            let mut sums = [[0.0; LANES]; OUT];
            for (at, xs) in whole.iter().enumerate() {
                for lane in 0..LANES {
                    let terms = terms(
                        xs[lane].into(),
                        std::array::from_fn(|column| chunks[column][at][lane]),
                    );
                    (0..OUT).for_each(|out| sums[out][lane] += terms[out]);
                }
            }
            sums
        },
    );
    for (lane, (&x, row)) in rest.iter().zip(LANES * whole.len()..).enumerate() {
        let terms = terms(x.into(), columns.map(|column| column[row]));
        (0..OUT).for_each(|out| sums[out][lane] += terms[out]);
    }
    sums.map(|lanes| lanes.iter().sum())
}
