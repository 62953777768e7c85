//! Which class is the most probable at a point on the axes.

use std::hint::select_unpredictable;

use nalgebra::DMatrix;

/// Classes are screened this many at a time, so that their scores stay in the cache.
const SCREENED_CLASSES: usize = 192;
/// Up to this many, comparing all their log odds is quicker than screening.
const FEW_CLASSES: usize = 5;

/// The terms of the log-posteriors. It holds no labels, so that threads can share it.
pub(super) struct Posteriors<'a> {
    pub(super) centres: &'a DMatrix<f64>,
    pub(super) calibration: f64,
    /// Each includes its class's allowance for the noise in its mean.
    pub(super) log_priors: Vec<f64>,
}

impl Posteriors<'_> {
    /// ln P(class) − ln P(other) at `point`. Measuring from the midpoint of the two keeps
    /// the digits that a difference of squared distances would lose.
    #[inline(always)]
    pub(super) fn log_odds(&self, point: &[f64], class: usize, other: usize) -> f64 {
        let centre = |class: usize| &self.centres.as_slice()[class * point.len()..][..point.len()];
        let pairs = centre(class).iter().zip(centre(other)).zip(point);
        let log_ratio: f64 = pairs.map(|((a, b), z)| (a - b) * (z - 0.5 * (a + b))).sum();
        self.calibration * log_ratio + (self.log_priors[class] - self.log_priors[other])
    }

    /// The most probable of `candidates`; the earliest if they tie.
    pub(super) fn best(&self, point: &[f64], candidates: impl Iterator<Item = usize>) -> usize {
        let better = |best, class| {
            select_unpredictable(self.log_odds(point, class, best) > 0.0, class, best)
        };
        candidates.reduce(better).unwrap_or(0)
    }
}

/// A quick way to the most probable of many classes.
///
/// But for a term that all classes share, a class's log-posterior at z is in proportion to
/// centre·z + bias. So one matrix product screens many classes for many points. It loses digits
/// that [`Posteriors::log_odds`] keeps, so the classes within its rounding of the best are then
/// compared by that.
pub(super) struct Screen<'a> {
    posteriors: Posteriors<'a>,
    /// One row a class: its centre, then its bias.
    rows: DMatrix<f64>,
    /// The length of the furthest centre, and the size of the largest bias.
    largest: (f64, f64),
}

impl<'a> Screen<'a> {
    pub(super) fn new(posteriors: Posteriors<'a>) -> Self {
        let (axes, mut largest) = (posteriors.centres.nrows(), (1.0_f64, 0.0_f64));
        let mut rows = posteriors.centres.transpose().insert_column(axes, 0.0);
        for (class, centre) in posteriors.centres.column_iter().enumerate() {
            let bias =
                posteriors.log_priors[class] / posteriors.calibration - 0.5 * centre.norm_squared();
            rows[(class, axes)] = bias;
            largest = (largest.0.max(centre.norm()), largest.1.max(bias.abs()));
        }
        Self { posteriors, rows, largest }
    }

    /// For each column of `points`, how far rounding can move a score; infinite if one can overflow.
    pub(super) fn margins(&self, points: &DMatrix<f64>) -> Vec<f64> {
        let points = points.as_slice().chunks_exact(points.nrows());
        let sizes = points.map(|point| point.iter().map(|z| z.abs()).sum::<f64>());
        sizes.map(|size| 1e-11 * (self.largest.0 * size + self.largest.1)).collect()
    }

    /// The class of each column of `points`.
    pub(super) fn classify(&self, points: DMatrix<f64>, margins: &[f64]) -> Vec<usize> {
        let (axes, count) = points.shape();
        if self.rows.nrows() <= FEW_CLASSES {
            let best = |point| self.posteriors.best(point, 0..self.rows.nrows());
            return points.as_slice().chunks_exact(axes).map(best).collect();
        }
        let points = points.insert_row(axes, 1.0);
        // For each point, the best class so far and the score that another must reach to be compared.
        let mut leaders = vec![(None, f64::NEG_INFINITY); count];
        let mut scores = DMatrix::zeros(SCREENED_CLASSES.min(self.rows.nrows()), count);
        for first in (0..self.rows.nrows()).step_by(SCREENED_CLASSES) {
            let classes = SCREENED_CLASSES.min(self.rows.nrows() - first);
            scores.rows_mut(0, classes).gemm(1.0, &self.rows.rows(first, classes), &points, 0.0);
            let columns = scores.as_slice().chunks_exact(scores.nrows());
            for (at, (scores, (leader, threshold))) in columns.zip(&mut leaders).enumerate() {
                let scores = &scores[..classes];
                // A scan that cannot stop early is vectorised.
                if !scores.iter().fold(false, |any, score| any | (score >= threshold)) {
                    continue;
                }
                let higher = |top: f64, &score: &f64| if score > top { score } else { top };
                *threshold = threshold.max(scores.iter().fold(f64::MIN, higher) - margins[at]);
                let close = (0..classes).filter(|&class| scores[class] >= *threshold);
                let candidates = leader.iter().copied().chain(close.map(|class| first + class));
                let point = &points.as_slice()[at * (axes + 1)..][..axes];
                *leader = Some(self.posteriors.best(point, candidates));
            }
        }
        leaders.into_iter().map(|(leader, _)| leader.unwrap_or(0)).collect()
    }
}
