//! How a column of a table becomes features: learnt from the first rows, and applied to any others.
//!
//! A factor gets treatment contrasts against its commonest level, with its rare levels pooled. A missing
//! number is imputed by the mean, and gets an indicator of its own (the missing-indicator method).

use super::cells::FeatureRun;
use crate::base::error::{Error, Result};
use crate::base::real::{Floats, ratio};
use crate::base::sums::sum_over;
use crate::input::character::Character;
use crate::input::codes::{Codes, with_codes};
use crate::input::levels::Levels;
use crate::input::pooling::fewest_rows_unshrunk;
use crate::input::table::Table;

/// What stands for a missing value, and for the rare and new labels, in a feature's name or a rule.
/// Stored models hold these names.
pub(crate) const MISSING: &str = "(gap)";
pub(crate) const OTHER: &str = "(other)";

/// A kind of cell that a model scores by a stand-in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unusual {
    Missing,
    NewLabel,
}

/// One column's features.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Encoding {
    /// The number, or `fill` where it is missing. If it was in any of the first rows, an indicator follows.
    Number {
        name: String,
        fill: f64,
        has_indicator: bool,
    },
    Character(Box<Indicators>),
}

/// A character as features, each of which is 1 in the rows of its levels and 0 in the others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Indicators {
    /// Every level of the first rows, however rare.
    pub(crate) levels: Levels,
    /// Each level's feature, counted from the character's first. The baseline has none.
    pub(crate) features: Vec<Option<u32>>,
    /// The position of the commonest level, unless it has a feature or every level is rare.
    pub(crate) baseline: Option<u32>,
    /// The feature of a new label.
    pub(crate) others: Option<u32>,
}

impl Encoding {
    /// Learns the column `name` from its rows, counted with any `frequencies`.
    pub(super) fn learn(
        table: &Table,
        name: &str,
        frequencies: Option<Floats<'_>>,
    ) -> Result<Self> {
        let frequency = |row: usize| frequencies.map_or(1.0, |counts| counts.get(row));
        if let (_, Some(character)) = table.either(name)? {
            let partition = character.partition();
            let ranks = character.level_ranks();
            let mut counts = vec![0.0; ranks.len()];
            with_codes!(partition.codes, codes => for (row, &code) in codes.iter().enumerate() {
                counts[ranks[code as usize] as usize] += frequency(row);
            });
            return Ok(Self::Character(Indicators::new(Levels::of(character), &counts).into()));
        }
        let values = &table.column(name)?.values[..];
        // Measured from one of the values, the mean of a constant is exact.
        let is_counted = |row: &usize| frequency(*row) > 0.0;
        let counted = || (0..values.len()).filter(is_counted).map(|row| values[row]);
        let anchor = counted().find(|value| !value.is_nan()).unwrap_or(0.0);
        let plain_sum = frequencies
            .is_none()
            .then(|| sum_over(values, values, |value, _| value - anchor))
            .filter(|sum| !sum.is_nan());
        let (mean, has_indicator) = match plain_sum {
            Some(sum) => (ratio(sum, values.len() as f64), false),
            None => {
                let present = (0..values.len()).filter(|&row| !values[row].is_nan());
                let (sum, weight) = present.fold((0.0, 0.0), |(sum, weight), row| {
                    (sum + frequency(row) * (values[row] - anchor), weight + frequency(row))
                });
                (ratio(sum, weight), counted().any(f64::is_nan))
            }
        };
        Ok(Self::Number { name: name.into(), fill: anchor + mean.unwrap_or(0.0), has_indicator })
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Number { name, .. } => name,
            Self::Character(indicators) => &indicators.levels.name,
        }
    }

    /// The number of features.
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Number { has_indicator, .. } => 1 + usize::from(*has_indicator),
            Self::Character(indicators) => indicators.width(),
        }
    }

    pub(super) fn feature_names(&self) -> Vec<String> {
        let level = |label: &str| format!("{}={label}", self.name());
        let Self::Character(indicators) = self else {
            return [self.name().into(), level(MISSING)][..self.width()].to_vec();
        };
        let mut names = vec![level(OTHER); self.width()];
        for (label, feature) in indicators.named_levels() {
            if let Some(at) = feature {
                names[at as usize] = level(label);
            }
        }
        names
    }

    /// This column of `table` as features, with their relative rounding error.
    pub(super) fn apply(&self, table: &Table) -> Result<(Vec<FeatureRun>, f64)> {
        let (name, fill, has_indicator) = match self {
            Self::Number { name, fill, has_indicator } => (name, *fill, *has_indicator),
            Self::Character(indicators) => {
                return Ok((vec![indicators.apply(table)?], f64::EPSILON));
            }
        };
        let column = table.column(name)?;
        let are_missing = || column.values.iter().map(|value| value.is_nan());
        let values = match column.first_missing() {
            None => column.values.clone(),
            Some(_) => Vec::from_iter(
                column.values.iter().map(|&own| if own.is_nan() { fill } else { own }),
            )
            .into(),
        };
        let indicator = has_indicator
            .then(|| FeatureRun::Indicators(Codes::new(are_missing().map(|is| u32::from(!is)), 2)));
        Ok(([FeatureRun::Numbers(values)].into_iter().chain(indicator).collect(), column.epsilon))
    }

    /// For each row of `table`, whether its cell in this column is of this `kind`.
    pub(super) fn find(&self, table: &Table, kind: Unusual) -> Result<Vec<bool>> {
        let Self::Character(indicators) = self else {
            let values = table.column(self.name())?.values.iter();
            return Ok(values.map(|value| value.is_nan() && kind == Unusual::Missing).collect());
        };
        let character = indicators.levels.character_in(table)?;
        let found = indicators.levels.find_all(&character)?;
        let is_sought = |level| match character.level(level) {
            None => kind == Unusual::Missing,
            Some(_) => kind == Unusual::NewLabel && found[level].is_none(),
        };
        Ok(character.partition().class_indexes().map(is_sought).collect())
    }
}

impl Indicators {
    /// From the number of rows in each of the `levels`.
    fn new(levels: Levels, counts: &[f64]) -> Self {
        let fewest = fewest_rows_unshrunk(counts);
        let common = || (0..counts.len()).filter(|&level| counts[level] >= fewest);
        let baseline =
            common().reduce(|best, next| if counts[next] > counts[best] { next } else { best });
        let own = Vec::from_iter(common().filter(|&level| Some(level) != baseline));
        // Rare levels that are rare even together go with the baseline.
        let pooled: f64 = counts.iter().filter(|&&count| count < fewest).sum();
        let others = (baseline.is_some() && pooled >= fewest).then_some(own.len() as u32);
        let mut features = vec![others; counts.len()];
        for (level, feature) in own.into_iter().zip(0..) {
            features[level] = Some(feature);
        }
        if let Some(level) = baseline {
            features[level] = None;
        }
        Self { levels, features, baseline: baseline.map(|level| level as u32), others }
    }

    pub(crate) fn width(&self) -> usize {
        self.features.iter().flatten().max().map_or(0, |&last| last as usize + 1)
    }

    /// Whether the rare levels have a feature to themselves.
    fn has_pool(&self) -> bool {
        self.others.is_some() && self.features.iter().filter(|&&own| own == self.others).count() > 1
    }

    /// The baseline, then each level that has a feature of its own, with that feature.
    pub(crate) fn named_levels(&self) -> impl Iterator<Item = (&str, Option<u32>)> {
        let pool = self.others.filter(|_| self.has_pool());
        let own =
            (0..self.features.len()).filter(move |&at| ![None, pool].contains(&self.features[at]));
        let levels = self.baseline.map(|level| level as usize).into_iter().chain(own);
        levels.map(|level| (self.levels.label(level).unwrap_or(MISSING), self.features[level]))
    }

    fn apply(&self, table: &Table) -> Result<FeatureRun> {
        let character = self.levels.character_in(table)?;
        let width = self.width();
        let feature =
            |level: Option<u32>| level.map_or(self.others, |at| self.features[at as usize]);
        let found = self.levels.find_all(&character)?.into_iter();
        let features = Vec::from_iter(found.map(|level| feature(level).unwrap_or(width as u32)));
        Ok(FeatureRun::Indicators(with_codes!(character.partition().codes, codes => {
            Codes::new(codes.iter().map(|&code| features[code as usize]), width + 1)
        })))
    }

    /// The feature of each level of `character`, for rows that are to be fitted.
    ///
    /// # Errors
    /// A level is new, and the first rows had no rare ones for it to join. It would pass for the
    /// baseline, however many its rows.
    pub(crate) fn admit(&self, character: &Character) -> Result<Vec<Option<u32>>> {
        let has_pool = self.has_pool();
        let feature = |(level, found): (usize, Option<u32>)| match found {
            Some(at) => Ok(self.features[at as usize]),
            None if has_pool || self.width() == 0 && self.baseline.is_none() => Ok(self.others),
            None => {
                let label = character.level(level);
                let reason = "the scatter's first chunk lacked it";
                Err(Error::unknown_level(character.name(), label.unwrap_or(MISSING), reason))
            }
        };
        self.levels.find_all(character)?.into_iter().enumerate().map(feature).collect()
    }
}
