//! Bayes' rule on the discriminant axes, where the classes have unit variance and no correlations.
//!
//! Up to a term that all classes share, the log-posterior of class k at the point z is
//! ln priorₖ − ½·c·|z − centreₖ|², for the calibration c. That is computed for a tile of rows at once.
//! Far from every class, the squared distances are so large that their differences lose digits. Such a
//! row, and one that nearly ties, is computed again from the log odds of pairs of classes.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DVectorView};

use super::projection::{Projection, accumulate, check_scores, update};
use crate::base::error::{Error, Result};
use crate::base::softmax::{largest, log_softmax, softmax};
use crate::lda::input::features::Features;
use crate::lda::input::tiles::{TILE, Tile};

/// Beyond this size, a log-posterior is recomputed from pairs of classes. Its rounding error is then
/// about 10⁻¹³, and the row is 45 standard deviations from the class.
const LARGEST_TERM: f64 = 1e3;
/// Two log-posteriors that differ by less than this fraction of their terms may be tied.
const TIE: f64 = 1e-11;

/// The terms of the log-posteriors. It holds no labels, so that threads can share it.
pub(super) struct Posteriors<'a> {
    /// One column a class.
    pub(super) centres: &'a DMatrix<f64>,
    pub(super) calibration: f64,
    /// Each includes its class's bias correction.
    pub(super) log_priors: Vec<f64>,
}

impl Posteriors<'_> {
    /// Fills `classes` with the position of the most probable class at the `points` of these `rows`.
    pub(super) fn classify(
        &self,
        rows: Range<usize>,
        points: &[Tile],
        classes: &mut Tile,
    ) -> Result<()> {
        let mut leaders = Leaders::NONE;
        let are_clear = dispatch!(Level::new(), simd => {
            for first in (0..self.log_priors.len()).step_by(2) {
                let pair = &mut [[0.0; TILE]; 2][..2.min(self.log_priors.len() - first)];
                self.log_terms(simd, points, first, pair);
                for (logs, class) in pair.iter().zip(first..) {
                    leaders.compare(class, logs, 0.0);
                }
            }
            (0..TILE).fold(true, |all, lane| all & leaders.is_clear(lane))
        });
        *classes = leaders.classes;
        if !are_clear {
            for (lane, row) in rows.enumerate().filter(|&(lane, _)| !leaders.is_clear(lane)) {
                classes[lane] = self.pairwise(row, points, lane)?.0 as f64;
            }
        }
        Ok(())
    }

    /// Each row's most probable class, by the linear discriminant functions,
    /// c·(z·centreₖ − ½·|centreₖ|²) + ln priorₖ.
    ///
    /// Multiplying the `axes` by the centres beforehand leaves one matrix product in place of two, which
    /// pays where the classes are about as many as the features. `None` if any row nearly ties, or is
    /// invalid.
    pub(super) fn classify_linearly(
        &self,
        features: &Features<'_>,
        axes: &DMatrix<f64>,
        mean: &[f64],
    ) -> Option<Vec<u32>> {
        let directions = axes * self.centres * self.calibration;
        let intercept = |(centre, log_prior): (DVectorView<'_, f64>, _)| {
            log_prior - 0.5 * self.calibration * centre.norm_squared()
        };
        let intercepts: Vec<f64> =
            self.centres.column_iter().zip(&self.log_priors).map(intercept).collect();
        let projection = Projection { directions: directions.as_slice(), origin: Some(mean) };
        let classes = projection.map(
            features,
            1,
            0,
            |class| class as u32,
            Some(&|rows, products, classes| {
                let mut leaders = Leaders::NONE;
                dispatch!(Level::new(), _ => for (class, logs) in products.iter().enumerate() {
                    leaders.compare(class, logs, intercepts[class]);
                });
                classes[0] = leaders.classes;
                // This error only ends the pass. The caller then falls back on `classify`.
                (0..rows.len())
                    .all(|lane| leaders.is_clear(lane))
                    .then_some(())
                    .ok_or(Error::Cancelled)
            }),
        );
        classes.ok()
    }

    /// Fills a tile of `results` for each class with its posteriors at the `points` of these `rows`, or
    /// with their logarithms.
    pub(super) fn fill(
        &self,
        rows: Range<usize>,
        points: &[Tile],
        results: &mut [Tile],
        as_logs: bool,
    ) -> Result<()> {
        // An ordinary row's squared distance is about the number of axes.
        let is_near = |log: &f64| log.abs() < LARGEST_TERM + points.len() as f64;
        dispatch!(Level::new(), simd => {
            results.fill([0.0; TILE]);
            self.log_terms(simd, points, 0, results);
            let highest = largest(results);
            if !highest.iter().fold(true, |all, log| all & is_near(log)) {
                for (lane, row) in rows.enumerate().filter(|&(lane, _)| !is_near(&highest[lane])) {
                    for (logs, log_odds) in results.iter_mut().zip(self.pairwise(row, points, lane)?.1) {
                        logs[lane] = log_odds;
                    }
                }
            }
            if as_logs {
                log_softmax(results);
            } else {
                softmax(results);
            }
            Ok(())
        })
    }

    fn centre(&self, class: usize) -> &[f64] {
        self.centres.column(class).data.into_slice()
    }

    /// Turns tiles of zeros into ln prior − ½·c·|z − centre|², for the classes from `first` on.
    #[inline(always)]
    fn log_terms<S: Simd>(&self, simd: S, points: &[Tile], first: usize, logs: &mut [Tile]) {
        let centres = &self.centres.as_slice()[first * points.len()..];
        accumulate(
            simd,
            points,
            centres,
            points.len(),
            logs,
            #[inline(always)]
            |sum, z, centre| (z - centre).mul_add(z - centre, sum),
        );
        for (tile, &log_prior) in logs.iter_mut().zip(&self.log_priors[first..]) {
            update(
                simd,
                tile,
                #[inline(always)]
                |square| square.mul_add(-0.5 * self.calibration, log_prior),
            );
        }
    }

    /// The most probable class of the `row` in one `lane`, the earliest if they tie, and each class's log
    /// odds against that one. They are measured from the midpoint of two centres, so no square is taken.
    #[cold]
    fn pairwise(&self, row: usize, points: &[Tile], lane: usize) -> Result<(usize, Vec<f64>)> {
        let log_odds = |class: usize, other: usize| {
            let axes = self.centre(class).iter().zip(self.centre(other)).zip(points);
            let log_ratio: f64 = axes.map(|((a, b), z)| (a - b) * (z[lane] - 0.5 * (a + b))).sum();
            self.calibration * log_ratio + (self.log_priors[class] - self.log_priors[other])
        };
        let classes = 0..self.log_priors.len();
        let best = classes
            .clone()
            .fold(0, |best, class| if log_odds(class, best) > 0.0 { class } else { best });
        let logs = Vec::from_iter(classes.map(|class| log_odds(class, best)));
        check_scores(row, &logs).map(|()| (best, logs))
    }
}

/// The two highest log-posteriors so far in each lane, and the class of the highest.
struct Leaders {
    highest: Tile,
    second: Tile,
    classes: Tile,
}

impl Leaders {
    const NONE: Self =
        Self { highest: [f64::MIN; TILE], second: [f64::MIN; TILE], classes: [0.0; TILE] };

    /// Takes in a `class` whose log-posteriors are `logs` + `intercept`.
    #[inline(always)]
    fn compare(&mut self, class: usize, logs: &Tile, intercept: f64) {
        for (lane, log) in logs.iter().enumerate() {
            let log = log + intercept;
            let is_higher = log > self.highest[lane];
            let lower = if is_higher { self.highest[lane] } else { log };
            self.second[lane] = if lower > self.second[lane] { lower } else { self.second[lane] };
            self.highest[lane] = if is_higher { log } else { self.highest[lane] };
            self.classes[lane] = if is_higher { class as f64 } else { self.classes[lane] };
        }
    }

    /// Whether the highest leads by more than rounding could explain.
    #[inline(always)]
    fn is_clear(&self, lane: usize) -> bool {
        self.highest[lane] - self.second[lane] > TIE * (LARGEST_TERM + self.highest[lane].abs())
    }
}
