//! The null distributions against which a step of a ranking is tested.
//!
//! Each draws data in which the classes chosen so far keep their role, and no further character has
//! one. The statistic is the largest gain of any candidate, so the test allows for the step's having
//! picked the best of many (a max-T test).

use crate::base::real::ratio;
use crate::engine::{Classes, Objective};
use crate::input::codes::Codes;
use crate::resample::jobs::Random;

/// A way to draw data in which no character matters beyond the classes already chosen.
#[derive(Clone, Copy)]
pub(super) enum Null<'a> {
    /// A permutation test: the response is shuffled within each class.
    ///
    /// It backs up the sign flips, which assume symmetric residuals. If a small level
    /// has no case of a rare event, its residuals are all equal, and flips call that significant.
    Shuffle,
    /// Each item is shuffled within each class, and the points of its levels are added up again.
    Items(&'a [Vec<f64>]),
    /// A wild bootstrap: the residuals of each of these clusters, or else of each row, get a random
    /// sign. Every residual keeps its size, so the test holds where the levels' variances differ.
    ///
    /// The residuals are held out, as in the jackknife variant of that bootstrap. A heavy unit
    /// pulls its class's mean towards itself, so its ordinary residuals understate its variance.
    Flip(Option<&'a Codes>),
}

/// Draws from one [`Null`] at one step of a ranking.
pub(super) struct Sampler<'a> {
    null: Null<'a>,
    objective: Objective,
    /// The data as it is.
    observed: &'a Classes,
    /// What a draw rearranges.
    source: Classes,
    /// The factor on the gains of a draw.
    ///
    /// A shuffle spreads the differences between clusters over all the rows. A character that
    /// varies within clusters is not exposed to those differences, and would lose its power. So
    /// only the variance within clusters is counted, which is noise for any character.
    scale: f64,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(null: Null<'a>, observed: &'a Classes, objective: Objective) -> Self {
        let is_flip = matches!(null, Null::Flip(_));
        let scale = if is_flip { 1.0 } else { clear_fraction_within_clusters(observed) };
        let mut source = if is_flip { observed.held_out_residuals() } else { observed.clone() };
        if objective == Objective::InSample {
            source = source.without_held_out();
        }
        Self { null, objective, observed, source, scale }
    }

    pub(super) fn draw(&self, random: &mut Random) -> Classes {
        match self.null {
            Null::Shuffle => self.source.shuffled(random),
            Null::Items(points) => self.source.with_items_shuffled(points, random),
            Null::Flip(clusters) => self.source.with_signs_flipped(clusters, random),
        }
    }

    /// Whether any of the `rivals` gains as much in a new draw as the observed `gain`.
    pub(super) fn reaches(&self, gain: f64, rivals: &[bool], random: &mut Random) -> bool {
        let drawn = self.draw(random);
        let mut threshold = gain - self.observed.tolerance();
        // A draw changes the remainder, so gains are compared as fractions of it. Not so for items:
        // their correlation raises the variance of their sum, which is part of the evidence.
        if !matches!(self.null, Null::Items(_)) {
            let remainder = self.observed.totals().squares;
            threshold *= ratio(drawn.totals().squares, remainder).unwrap_or(1.0);
        }
        let mut gains = drawn.gains(self.objective, rivals).into_iter().zip(rivals);
        gains.any(|(gain, &is_rival)| is_rival && self.scale * gain >= threshold)
    }
}

/// The fraction of the variance that is within clusters, or 1 if the clusters may differ by chance.
///
/// A rare event has few possible gains, so many shuffles tie with the observed one. A fraction that
/// is under 1 by chance would count all of those as falling short.
fn clear_fraction_within_clusters(observed: &Classes) -> f64 {
    let rows = observed.record_count() as f64;
    let clusters = observed.cluster_count().map_or(rows, |count| count as f64);
    // The standard error of the ratio of the within and the total mean squares, if the clusters do not differ.
    let standard_error = (2.0 / (rows - clusters) - 2.0 / rows).sqrt();
    let fraction = observed.fraction_within_clusters();
    if fraction < 1.0 - 2.0 * standard_error { fraction } else { 1.0 }
}
