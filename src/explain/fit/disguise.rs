//! Columns that another column's bend could stand in for, as an age can for the flag "over 30".
//!
//! Backfitting can settle with a false effect for the flag, and a step in the age that takes it back.
//! Each is then needed given the other, so no single refit gets out. Here both are changed at once:
//! the bend is offered the flag's effect. A real effect would make it more complex, and a false one
//! makes it simpler.

use super::component::Smoother;
use super::model::Model;
use crate::explain::constants::ASTRIDE;
use crate::input::codes::Codes;

impl Model<'_> {
    /// An effect of one column that only makes another column's bend more complex.
    pub(super) fn disguised_effect(&mut self) -> Option<usize> {
        let is_in = |effect: usize| self.is_free(effect) && self.prior.chance(effect) > 0.5;
        let effects = Vec::from_iter((0..self.offers.len()).filter(|&effect| is_in(effect)));
        let mut pairs = Vec::new();
        for (at, (bend, _)) in self.components.iter().enumerate() {
            if matches!(bend.smoother, Smoother::Bend(..)) && bend.chance > 0.5 {
                let number = self.column_of(bend.effect);
                let follows = |&&effect: &&usize| {
                    let column = self.column_of(effect);
                    column.source != number.source && follows_from(&column.codes, &number.codes)
                };
                pairs.extend(effects.iter().filter(follows).map(|&effect| (effect, at)));
            }
        }
        let shifts = if pairs.is_empty() { vec![] } else { self.own_effects() };
        let found = pairs.into_iter().find(|&(effect, at)| {
            self.is_simpler_without(effect, &shifts[effect], at) == Some(true)
        });
        found.map(|(effect, _)| effect)
    }

    /// Whether the bend `at` this position needs less freedom without an `effect`, and Akaike's
    /// criterion for the two falls.
    fn is_simpler_without(&mut self, effect: usize, shifts: &[f64], at: usize) -> Option<bool> {
        let slopes = self.slopes().filter(|slope| slope.effect == effect);
        let components = self.components.iter().filter(|(one, _)| one.effect == effect);
        let freedom = slopes.map(|slope| slope.freedom).sum::<f64>()
            + components.map(|(one, _)| one.freedom).sum::<f64>();

        let (codes, bend) = (&self.column_of(effect).codes, &mut self.components[at].0);
        let [error, of_bend] = bend.error_and_freedom(&self.residuals, &self.prior)?;
        let scores = self.residuals.scores.clone();
        self.residuals.subtract(codes, &Vec::from_iter(shifts.iter().map(|shift| -shift)));
        let without = bend.error_and_freedom(&self.residuals, &self.prior);
        self.residuals.scores = scores;
        let [error_alone, alone] = without?;
        Some(alone < of_bend && error_alone + 2.0 * alone < error + 2.0 * (of_bend + freedom))
    }
}

/// Whether nearly all the rows that share one of the `finer` codes share one of the `codes` too.
fn follows_from(codes: &Codes, finer: &Codes) -> bool {
    let mut first_seen = vec![None; finer.levels];
    let mut others = (0..codes.len())
        .filter(|&row| *first_seen[finer.get(row)].get_or_insert(codes.get(row)) != codes.get(row));
    codes.levels < finer.levels && others.nth((ASTRIDE * codes.len() as f64) as usize).is_none()
}
