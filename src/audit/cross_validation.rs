//! The cross-validated R² of each step of a ranking.
//!
//! Each fold's rows get the weight 0 while the others are ranked afresh, and are then predicted by
//! the mean of their deepest class that has training rows. The selection is inside the folds, since
//! an order that was chosen on all the rows would already have seen the test rows.

use std::fmt;

use super::Audit;
use crate::base::error::Result;
use crate::base::text::{TextTable, percent};
use crate::engine::chain::Depth;
use crate::engine::{Classes, is_clearly_less};
use crate::input::character::columns_of;
use crate::resample::folds::Folds;
use crate::resample::jobs::run_jobs;
use crate::resample::units::FEWEST_CLUSTERS;

/// What each step of a ranking reaches on rows that played no part in it, from
/// [`Audit::cross_validate`]. `Display` prints the table.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CrossValidation {
    /// The ranking that was checked, in words, with the number of clusters if there are any.
    pub ranking: String,
    /// The character that each step takes on all the rows. A fold may take another.
    pub names: Vec<String>,
    /// After each step, the cross-validated R²: 1 − Σ w·(x − prediction)² / Σ w·(x − mean)² over the test rows.
    pub shares: Vec<f64>,
    /// The standard error of each share, from the spread of the test rows' or clusters' errors.
    /// A factor of √2 allows for each row's influence on the other folds' choices. That is
    /// conservative where the choices are certain.
    ///
    /// It is empty with fewer than 10 clusters, whose spread is too uncertain.
    pub standard_errors: Vec<f64>,
    /// The number of steps with the highest share: 0 if no share is positive.
    pub best_length: usize,
}

impl Audit<'_> {
    /// The cross-validated R² after each step. Each fold repeats the whole selection on the other
    /// folds, and predicts its own rows as a [`ClassTable`](crate::ClassTable) of that ranking would.
    ///
    /// There are ten folds, or five above 20,000 rows, and they take whole clusters. A table of
    /// under 3,000 rows is divided into folds up to five times. [`repeats`](Self::repeats) plays
    /// no part. A fold whose ranking stops early keeps its last predictions.
    ///
    /// # Errors
    /// Summarised rows.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// let x: Vec<f64> = (0..60).map(|row| f64::from(10 * (row % 2) + row % 7)).collect();
    /// let by = |name, levels: i32| Character::new(name, (0..60).map(|row| row % levels));
    /// let check = Audit::new(&x, &[by("noise", 3)?, by("cause", 2)?])?.cross_validate()?;
    /// assert_eq!((check.names[0].as_str(), check.best_length), ("cause", 1));
    /// assert!((check.shares[0] - 0.85).abs() < check.standard_errors[0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn cross_validate(&self) -> Result<CrossValidation> {
        let folds = Folds::new(self.observations, self.root.whole(), self.seed)?;
        let progress = self.callback.start(folds.len() as u64);
        let order = self.observe()?.order().to_vec();
        let ranker = self.ranker.clone().max_steps(order.len());
        let of_folds = run_jobs(folds.len(), self.observations.len(), &progress, |index| {
            let fold = folds.get(index);
            let training = fold.training();
            let root = Classes::new(&training, columns_of(self.characters))?;
            let ranking = ranker.rank_classes(root, self.characters, &self.all_characters())?;
            let test = |depth: &Depth| {
                fold.errors(|row| training.get(row).mean_difference(depth.class_of(row)))
            };
            let mut depth = Depth::root(&training)?;
            let mut errors = vec![test(&depth)];
            for &character in ranking.ranked() {
                depth = depth.refined(&training, self.characters[character].partition())?;
                errors.push(test(&depth));
            }
            errors.resize(1 + order.len(), errors[errors.len() - 1]);
            Ok(errors)
        })?;

        let after = |steps: usize| Vec::from_iter(of_folds.iter().map(|errors| errors[steps]));
        let mut least_error = 1.0;
        let mut best_length = 0;
        let mut shares = Vec::new();
        let mut standard_errors = Vec::new();
        for steps in 1..=order.len() {
            let (share, standard_error) = folds.share(&after(steps))?;
            if is_clearly_less(1.0 - share, least_error) {
                least_error = 1.0 - share;
                best_length = steps;
            }
            shares.push(share);
            standard_errors.push(standard_error);
        }
        if !folds.give_standard_errors() {
            standard_errors.clear();
        }
        let names = order.iter().map(|&character| self.name(character)).collect();
        let ranking = self.description();
        Ok(CrossValidation { ranking, names, shares, standard_errors, best_length })
    }
}

impl fmt::Display for CrossValidation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = TextTable::new(["step", "<character", "on new rows", "standard error", "<"]);
        for (step, (name, &share)) in (1..).zip(self.names.iter().zip(&self.shares)) {
            let error = self.standard_errors.get(step - 1).copied();
            let note = if step == self.best_length { "best length" } else { "" };
            grid.row([&step.to_string(), name, &percent(Some(share)), &percent(error), note]);
        }
        write!(out, "checked: {}\n{grid}", self.ranking)?;
        if self.standard_errors.len() < self.shares.len() {
            write!(out, "\na standard error needs {FEWEST_CLUSTERS} clusters or more")?;
        }
        Ok(())
    }
}
