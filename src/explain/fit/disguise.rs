//! Columns that another column's curve could stand in for, as an age can for the flag "over 30".
//!
//! Backfitting can settle with a false effect for the flag, and a step in the age that takes it back.
//! Each is then needed given the other, so no single refit gets out. Here both are changed at once:
//! the curve is refitted without the flag. Losing a real effect makes the curve more complex, and losing a
//! false one makes it simpler.

use super::model::Model;
use super::shapes::Curve;
use super::smooth::{SmoothTerm, Smoother};
use crate::explain::totals::{add_times, dot, squares, tabulate};

/// A point of a long grid holds several numbers. So a flag counts as a cut of that grid even if this
/// fraction of the rows lies astride the cut.
const ASTRIDE: f64 = 0.02;

impl Model<'_> {
    /// A main effect without which another column's curve needs fewer degrees of freedom, and makes the rows likelier.
    pub(super) fn disguised_effect(&self) -> Option<usize> {
        let shifts = self.main_effects();
        let working = &self.residuals.working;
        let astride = (ASTRIDE * working.len() as f64) as usize;
        let is_disguised = |effect: usize, curve: &SmoothTerm<'_>| {
            let column = self.column_of(effect);
            let points = &curve.cell_of_row;
            if column.source == self.column_of(curve.effect).source
                || column.codes.levels >= points.levels
                || !points.is_within(&column.codes, astride)
            {
                return None;
            }
            let mut without = column.codes.spread(&shifts[effect]);
            add_times(&mut without, 1.0, working);
            let (log_likelihood, df) = self.likelihood_and_df(curve, working)?;
            let (log_likelihood_alone, df_alone) = self.likelihood_and_df(curve, &without)?;
            (df_alone < df && log_likelihood_alone > log_likelihood).then_some(effect)
        };
        let is_in = |&effect: &usize| self.is_free(effect) && self.prior.probability(effect) > 0.5;
        let mut curves = self
            .smooth_terms
            .iter()
            .filter(|term| term.probability > 0.5 && term.effect < shifts.len());
        curves.find_map(|curve| {
            (0..shifts.len()).filter(is_in).find_map(|effect| is_disguised(effect, curve))
        })
    }

    /// The log marginal likelihood, but for a constant, and the degrees of freedom of a curve, if it and its line were
    /// refitted to some `working` residuals. `None` for another term.
    fn likelihood_and_df(&self, term: &SmoothTerm<'_>, working: &[f64]) -> Option<(f64, f64)> {
        let Smoother::Curve(grid, line) = term.smoother else { return None };
        let weights = &self.residuals.weights;
        let resolution = self.residuals.resolution(term.grouping);
        let mut totals = tabulate(&term.cell_of_row, weights, working);
        let within = squares(working, weights) - totals.explained_squares();
        totals.add(&term.shifts, 1.0);
        let mut beyond_line = totals.means();
        Curve::new(grid, line, &totals.weights)?.take_line(&mut beyond_line, &totals.weights);
        let errors = within + squares(&beyond_line, &totals.weights);
        let estimate = term.estimate(totals, &resolution)?;
        Some((
            estimate.log_bayes_factor - errors / resolution.noise / 2.0,
            dot(&term.weights, &estimate.leverages),
        ))
    }
}
