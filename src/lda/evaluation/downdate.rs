//! Leaving a row out of an exact fit without fitting again.

use crate::base::error::Result;
use crate::lda::input::features::Features;
use crate::lda::model::Lda;
use crate::lda::model::predict::{map_blocks, project};
use crate::lda::solve::whitening_matrix;

/// Where a row holds all but this share of the spread in some direction, the closed form
/// has too few digits left.
const LEAST_SPREAD_LEFT: f64 = 1e-6;
/// Classes this close, relative to their distance, may be tied. Rounding must not break a tie
/// otherwise than a refit does.
const TIE: f64 = 1e-10;

impl Lda<usize> {
    /// For each row, `keep(class, log-posteriors)` without it, or `None` where it takes a refit.
    ///
    /// In whitened units, removing a row at u from the mean of its n rows takes c·u·uᵀ from
    /// Sw, with c = n / (n − 1), and leaves it at c·u from the new mean.
    pub(super) fn downdate<T: Send>(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        log_stakes: &[f64],
        keep: impl Fn(usize, &[f64]) -> T + Sync,
    ) -> Result<Vec<Option<T>>> {
        let (whitening, axes) =
            (whitening_matrix(&self.scatter)?.transpose(), self.axes().transpose());
        let (centres, freedom) = (&self.solution.centres, self.scatter.degrees_of_freedom());
        let classes: Vec<_> = self.scatter.classes.values().collect();
        let log_priors: Vec<f64> = self.priors.iter().map(|prior| prior.ln()).collect();
        map_blocks(features, actual.len(), self.rank(), |first_row, block| {
            for (row, &class) in block.chunks_exact_mut(axes.ncols()).zip(&actual[first_row..]) {
                let parts = classes[class].anchor.iter().zip(&classes[class].offset);
                row.iter_mut()
                    .zip(parts)
                    .for_each(|(value, (anchor, offset))| *value = (*value - anchor) - offset);
            }
            let (whitened, points) = (project(&whitening, block), project(&axes, block));
            let mut logs = vec![0.0; classes.len()];
            let classify = |at: usize| {
                let (own, point) = (actual[first_row + at], points.column(at));
                let (count, length) = (classes[own].count, whitened.column(at).norm_squared());
                let is_alone = count == 1.0;
                let stretch = if is_alone { 0.0 } else { count / (count - 1.0) };
                let spread_left = 1.0 - stretch * length / freedom;
                if features.frequency(first_row + at) == 0.0 || spread_left <= LEAST_SPREAD_LEFT {
                    return None;
                }
                let scale = if is_alone { 1.0 } else { (freedom - 1.0) / freedom };
                for (class, log) in logs.iter_mut().enumerate() {
                    // |v|² and u·v, for v from the class's new mean to the row.
                    let (mut square, mut along) = (stretch * stretch * length, stretch * length);
                    if class != own {
                        let (mut gap_square, mut gap_along) = (0.0, 0.0);
                        for ((ours, theirs), u) in
                            centres.column(own).iter().zip(&centres.column(class)).zip(&point)
                        {
                            gap_square += (ours - theirs).powi(2);
                            gap_along += (ours - theirs) * u;
                        }
                        (square, along) =
                            (length + 2.0 * gap_along + gap_square, length + gap_along);
                    }
                    *log =
                        -0.5 * scale * (square + stretch * along * along / (freedom * spread_left));
                }
                if is_alone {
                    logs[own] = f64::NEG_INFINITY;
                }
                let best =
                    clear_winner(logs.iter().zip(log_stakes).map(|(log, stake)| log + stake))?;
                logs.iter_mut().zip(&log_priors).for_each(|(log, prior)| *log += prior);
                Some(keep(best, &logs))
            };
            Ok((0..points.ncols()).map(classify).collect())
        })
    }
}

/// The position of the highest score, unless another may tie with it.
fn clear_winner(scores: impl Iterator<Item = f64>) -> Option<usize> {
    let (mut best, mut highest, mut second) = (0, f64::NEG_INFINITY, f64::NEG_INFINITY);
    for (at, score) in scores.enumerate() {
        second = second.max(score.min(highest));
        if score > highest {
            (best, highest) = (at, score);
        }
    }
    (highest - second > TIE * (1.0 + highest.abs())).then_some(best)
}
