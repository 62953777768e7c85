//! One search, and the guess for each class that follows from it.
//!
//! A small class's own mean is mostly noise. So a class starts from the main effects of its
//! levels. Then, step by step along the chain, it moves towards its own mean residual, as far as
//! that step's classes differ by more than noise.

use std::collections::BTreeSet;

use super::columns::{Columns, Refinement};
use super::main_effects::{self, Effect};
use super::residuals::Residuals;
use super::search::{best_by_luck, search};
use crate::base::error::Result;
use crate::base::moments::Moments;
use crate::base::progress::Progress;
use crate::base::real::ratio;
use crate::engine::Classes;
use crate::input::observations::Observations;
use crate::input::partition::Partition;

/// A price that was too low by less than this factor is not worth a second search.
const MARGIN: f64 = 1.1;

/// The classes after one step of the chain.
pub(super) struct Stage {
    pub(super) refinement: Refinement,
    /// Each class's parent, and its level in this step.
    pub(super) keys: Vec<(u32, u32)>,
    /// What each class adds to its parent.
    pub(super) shifts: Vec<f64>,
    /// Their squares over the rows.
    squares: f64,
}

/// What was found in one set of rows. Shifts are in units of `scale`.
pub(super) struct Fit {
    pub(super) whole: Moments,
    /// The response's standard deviation.
    pub(super) scale: f64,
    /// The least and the greatest value, beyond which no guess goes.
    pub(super) range: (f64, f64),
    pub(super) effects: Vec<Effect>,
    pub(super) stages: Vec<Stage>,
    /// Each row's residual; empty if nothing was chosen.
    residuals: Vec<f64>,
}

impl Fit {
    pub(super) fn new(
        observations: &Observations<'_>,
        columns: &Columns<'_>,
        root: Classes,
        progress: &Progress<'_>,
    ) -> Result<Self> {
        let whole = root.whole();
        let scale = (whole.squares / whole.weight).sqrt();
        let counted =
            (0..observations.len()).map(|row| observations.get(row)).filter(|row| row.weight > 0.0);
        let range = counted.fold((f64::MAX, f64::MIN), |(low, high), row| {
            (low.min(row.mean()), high.max(row.mean()))
        });
        let mut fit =
            Self { whole, scale, range, effects: vec![], stages: vec![], residuals: vec![] };
        if scale == 0.0 {
            return Ok(fit);
        }

        let start = Residuals::new(observations, whole, scale);
        let attempt = |root: Classes, luck: &mut [f64]| {
            let (steps, mut residuals) = (search(columns, root, luck, progress)?, start.clone());
            let effects = match steps.is_empty() {
                true => vec![],
                false => main_effects::fit(columns, &steps, luck, &mut residuals, progress)?,
            };
            Result::Ok((steps, effects, residuals))
        };
        let assumed = Vec::from_iter((0..columns.all.len()).map(|at| start.luck_of(columns, at)));
        let (mut luck, spare_root) = (assumed.clone(), observations.clusters.map(|_| root.clone()));
        let mut found = attempt(root, &mut luck)?;
        // As other things are explained, the clusters' own effects become more of what is left.
        // A step may then have paid too little.
        let has_underpaid = |step: &Refinement| luck[step.column] > MARGIN * assumed[step.column];
        if let Some(root) = spare_root.filter(|_| found.0.iter().any(has_underpaid)) {
            found = attempt(root, &mut luck)?;
        }
        let (steps, effects, mut residuals) = found;
        if !steps.is_empty() {
            fit.stages = descend(columns, steps, &mut residuals, progress)?;
            (fit.effects, fit.residuals) = (effects, residuals.values);
        }
        Ok(fit)
    }

    /// A row's value less its guess.
    pub(super) fn miss(&self, observations: &Observations<'_>, row: usize) -> f64 {
        let value = observations.get(row);
        let miss = match self.residuals.get(row) {
            Some(residual) => residual * self.scale,
            None => value.gap(&self.whole),
        };
        miss.clamp(value.mean() - self.range.1, value.mean() - self.range.0)
    }

    /// The fit that guesses every row by the mean.
    pub(super) fn with_nothing_chosen(self) -> Self {
        Self { effects: vec![], stages: vec![], residuals: vec![], ..self }
    }

    /// Each of `column_count` columns' part of the squares of all the shifts.
    pub(super) fn importances(&self, column_count: usize) -> Vec<f64> {
        let mut parts = vec![0.0; column_count];
        self.effects.iter().for_each(|effect| parts[effect.refinement.column] += effect.squares);
        let mut sharers = BTreeSet::new();
        for stage in &self.stages {
            sharers.insert(stage.refinement.column);
            sharers.iter().for_each(|&at| parts[at] += stage.squares / sharers.len() as f64);
        }
        let total: f64 = parts.iter().sum();
        parts.into_iter().map(|part| ratio(part, total).unwrap_or(0.0)).collect()
    }
}

/// Takes from `residuals` what each step's classes add to their parents.
fn descend(
    columns: &Columns<'_>,
    steps: Vec<Refinement>,
    residuals: &mut Residuals,
    progress: &Progress<'_>,
) -> Result<Vec<Stage>> {
    let (mut partition, mut stages) = (Partition::trivial(residuals.values.len())?, Vec::new());
    for refinement in steps {
        progress.check()?;
        let levels = columns.codes(&refinement);
        let finer = partition.refined_by(&levels);
        let key = |row: usize| (partition.codes.get(row) as u32, levels.get(row) as u32);
        let keys: Vec<(u32, u32)> = finer.first_rows().map(key).collect();
        let tally = residuals.tally(&finer.codes);
        let mut child_counts = vec![0_u32; partition.class_count()];
        for (key, class) in keys.iter().zip(&tally.classes) {
            child_counts[key.0 as usize] += u32::from(class.weight > 0.0);
        }
        let searched = match (columns.all[refinement.column].as_ordered(), &refinement.cuts[..]) {
            (Some(column), [_]) => best_by_luck(column.place_count() as f64),
            _ => 0.0,
        };
        let contrast = tally.contrast(partition.class_count(), |class| keys[class].0 as usize);
        let shift = |(key, class): (&(u32, u32), _)| match &contrast {
            // An only child has had its move as its parent.
            Some(contrast) if child_counts[key.0 as usize] > 1 => {
                contrast.real_part(class, searched)
            }
            _ => 0.0,
        };
        let shifts: Vec<f64> = keys.iter().zip(&tally.classes).map(shift).collect();
        residuals.shift(&finer.codes, &shifts, -1.0);
        stages.push(Stage { refinement, keys, squares: tally.squares_of(&shifts), shifts });
        partition = finer;
    }

    // An early step takes what later ones explain for noise, and holds back too much. Where the
    // noise is slight, that still shows in the last classes, and is made up.
    let tally = residuals.tally(&partition.codes);
    if let Some((last, contrast)) = stages.last_mut().zip(tally.contrast(1, |_| 0)) {
        let rest: Vec<f64> =
            tally.classes.iter().map(|class| contrast.real_part(class, 0.0)).collect();
        residuals.shift(&partition.codes, &rest, -1.0);
        last.shifts.iter_mut().zip(rest).for_each(|(shift, rest)| *shift += rest);
        last.squares = tally.squares_of(&last.shifts);
    }
    Ok(stages)
}
