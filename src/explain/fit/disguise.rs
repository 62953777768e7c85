//! Columns that another column's curve could stand in for, as an age can for the flag "over 30".
//!
//! Backfitting can settle with a false effect for the flag, and a step in the age that takes it back.
//! Each is then needed given the other, so no single refit gets out. Here both are changed at once:
//! the curve is refitted without the flag. Losing a real effect makes the curve more complex, and losing a
//! false one makes it simpler.

use super::model::Model;
use super::smooth::{Proposal, SmoothTerm, Smoother};
use crate::explain::totals::{squares, tabulate};
use crate::input::codes::Codes;

/// A point of a long grid holds several numbers. So a flag counts as a cut of that grid even if this
/// fraction of the rows lies astride the cut.
const ASTRIDE: f64 = 0.02;

impl Model<'_> {
    /// A main effect that only makes another column's curve more complex.
    pub(super) fn disguised_effect(&mut self) -> Option<usize> {
        let is_in = |&effect: &usize| self.is_free(effect) && self.prior.probability(effect) > 0.5;
        let effects = Vec::from_iter((0..self.columns.len()).filter(is_in));
        let mut pairs = Vec::new();
        for (at, curve) in self.smooth_terms.iter().enumerate() {
            if matches!(curve.smoother, Smoother::Curve(..)) && curve.probability > 0.5 {
                let number = self.column_of(curve.effect);
                let follows = |&&effect: &&usize| {
                    let column = self.column_of(effect);
                    column.source != number.source && follows_from(&column.codes, &number.codes)
                };
                pairs.extend(effects.iter().filter(follows).map(|&effect| (effect, at)));
            }
        }
        let shifts = if pairs.is_empty() { vec![] } else { self.main_effects() };
        let found = pairs.into_iter().find(|&(effect, at)| {
            self.is_simpler_without(effect, &shifts[effect], at) == Some(true)
        });
        found.map(|(effect, _)| effect)
    }

    /// Whether the curve `at` this position needs fewer degrees of freedom without an `effect` of these
    /// `shifts`, and Akaike's criterion for the two falls.
    fn is_simpler_without(&mut self, effect: usize, shifts: &[f64], at: usize) -> Option<bool> {
        let linear = self.linear_terms().filter(|term| term.effect == effect).map(|term| term.df);
        let smooth =
            self.smooth_terms.iter().filter(|term| term.effect == effect).map(|term| term.df);
        let df_of_effect: f64 = linear.chain(smooth).sum();

        let (error, df) = self.error_and_df(&self.smooth_terms[at])?;
        let scores = self.residuals.scores.clone();
        let codes = &self.column_of(effect).codes;
        for (row, score) in self.residuals.scores.iter_mut().enumerate() {
            *score += self.residuals.weights[row] * shifts[codes.get(row)];
        }
        let without = self.error_and_df(&self.smooth_terms[at]);
        self.residuals.scores = scores;
        let (error_alone, df_alone) = without?;
        Some(df_alone < df && error_alone + 2.0 * df_alone < error + 2.0 * (df + df_of_effect))
    }

    /// The squared residuals over the noise, and the degrees of freedom, if a curve and its line were fitted now.
    fn error_and_df(&self, term: &SmoothTerm<'_>) -> Option<(f64, f64)> {
        let residuals = &self.residuals;
        let Proposal { estimate, resolution, .. } = term.propose(residuals, &self.prior)?;
        let errors = residuals.scores.iter().zip(&residuals.weights);
        let errors =
            Vec::from_iter(errors.map(|(score, weight)| score / (weight + f64::MIN_POSITIVE)));
        let means = tabulate(&term.cell_of_row, &residuals.weights, &errors).means();
        let within = squares(&errors, &residuals.weights) - squares(&means, &term.weights);
        let missed = |cell: usize| means[cell] + term.shifts[cell] - estimate.shifts[cell];
        let missed =
            term.curve()?.beyond_line(&Vec::from_iter((0..means.len()).map(missed)), &term.weights);
        Some(((within + squares(&missed, &term.weights)) / resolution.noise, term.df_of(&estimate)))
    }
}

/// Whether nearly all the rows that share one of the `finer` codes share one of the `codes` too.
fn follows_from(codes: &Codes, finer: &Codes) -> bool {
    let mut first_seen = vec![None; finer.levels];
    let mut others = (0..codes.len())
        .filter(|&row| *first_seen[finer.get(row)].get_or_insert(codes.get(row)) != codes.get(row));
    codes.levels < finer.levels && others.nth((ASTRIDE * codes.len() as f64) as usize).is_none()
}
