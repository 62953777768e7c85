//! One lookup table of an explanation.

use super::axis::{Axis, RowLevels};
use super::fit::{Fit, FittedTable, Problem};
use crate::base::error::Result;
use crate::input::bins::Bins;
use crate::input::partition::Partition;
use crate::input::table::Table;

/// One lookup table of an [`Explanation`](crate::Explanation): a shift for each level of a column,
/// or for each combination of the levels of two or three.
///
/// The shifts are in the response's units, and their weighted mean over the rows is 0. Those of a
/// joint table also average 0 along each of its columns, so it holds only what tables of fewer
/// columns cannot. `Display` prints every cell.
///
/// ```
/// use condmean::{Explainer, Table};
///
/// let grams: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new().with_numbers("grams", &grams)?;
/// let found = Explainer::new().explain(&postage, &table, ["grams"])?;
///
/// let effect = &found.effects()[0];
/// assert_eq!((effect.columns(), effect.importance()), (&["grams".to_string()][..], 1.0));
/// assert_eq!(effect.bins("grams").unwrap().edges(), [20.0]);
/// let light = &effect.cells()[0];
/// assert_eq!((light.labels[0].as_deref(), light.row_count), (Some("< 20"), 20));
/// assert!((found.mean() + light.shift - 1.0).abs() < 1e-9);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Effect {
    /// The axes' names.
    pub(super) columns: Vec<String>,
    pub(super) importance: f64,
    pub(super) standard_error: Option<f64>,
    pub(crate) axes: Vec<Axis>,
    /// Sorted by their levels.
    pub(crate) entries: Vec<Entry>,
}

/// A cell as it is looked up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(crate) struct Entry {
    /// Its level along each axis.
    pub(crate) levels: Vec<u32>,
    pub(crate) rows: u64,
    pub(crate) shift: f64,
}

/// One cell of an [`Effect`], which has an example.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EffectCell {
    /// Its label in each of the effect's columns; `None` is the missing level.
    ///
    /// A bin reads `< 3.2`, `[3.2, 4.1)` or `≥ 4.1`, and an inner one of whole numbers or of dates
    /// `5` or `5 to 7`. `(other)` stands for all the labels that were rare or never seen.
    pub labels: Vec<Option<String>>,
    /// Its rows, each counted with its frequency but not with its sampling weight.
    pub row_count: u64,
    /// What it adds to the guess.
    pub shift: f64,
}

impl Effect {
    /// An effect whose importance is not known yet.
    pub(super) fn new(axes: Vec<Axis>, mut entries: Vec<Entry>) -> Self {
        entries.sort_unstable_by(|left, right| left.levels.cmp(&right.levels));
        let columns = axes.iter().map(Axis::name).collect();
        Self { columns, importance: 0.0, standard_error: None, axes, entries }
    }

    /// One of a `fit`'s tables, with its columns in the order given.
    pub(super) fn from_fit(table: &FittedTable, fit: &Fit, problem: &Problem<'_>) -> Result<Self> {
        let mut positions = Vec::from_iter(0..table.columns.len());
        positions.sort_unstable_by_key(|&at| table.columns[at]);
        let axis = |&at: &usize| {
            let column = table.columns[at];
            Axis::new(&problem.columns[column], fit.pools[column].as_ref(), &table.axes[at])
        };
        let (axes, levels_of): (Vec<Axis>, Vec<Vec<u32>>) =
            positions.iter().map(axis).collect::<Result<_>>()?;
        let entry = |cell: usize| {
            let level = |(&at, level_of): (&usize, &Vec<u32>)| {
                level_of[table.cells.0[at].bin_of[cell] as usize]
            };
            Entry {
                levels: positions.iter().zip(&levels_of).map(level).collect(),
                rows: table.row_counts[cell] as u64,
                shift: problem.sample.unit * table.shifts[cell],
            }
        };
        Ok(Self::new(
            axes,
            (0..table.shifts.len()).map(entry).filter(|entry| entry.rows > 0).collect(),
        ))
    }

    /// The names of its columns, in the order that they were given in.
    ///
    /// For a column of dates called `day`, the trend is `day`, and the cycles are `day (weekday)`,
    /// `day (day of year)` and `day (hour)`.
    #[must_use]
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Its part of what is explained: the variance of its shifts over the rows, divided by the sum
    /// of that over all the effects.
    #[must_use]
    pub fn importance(&self) -> f64 {
        self.importance
    }

    /// The standard error of the importance, by a jackknife over the folds. `None` where the
    /// [share](crate::Explanation::standard_error) has none.
    #[must_use]
    pub fn standard_error(&self) -> Option<f64> {
        self.standard_error
    }

    /// How this table cuts one of its numeric columns. A date's edges are seconds since 1970.
    #[must_use]
    pub fn bins(&self, column: &str) -> Option<&Bins> {
        self.axis(column)?.bins()
    }

    /// Every cell that had rows, in the order of its labels. A row that falls in none gets no shift.
    #[must_use]
    pub fn cells(&self) -> Vec<EffectCell> {
        let cell = |entry: &Entry| {
            let label = |(axis, &level): (&Axis, &u32)| axis.label(level as usize);
            let labels = self.axes.iter().zip(&entry.levels).map(label).collect();
            EffectCell { labels, row_count: entry.rows, shift: entry.shift }
        };
        self.entries.iter().map(cell).collect()
    }

    pub(super) fn axis(&self, column: &str) -> Option<&Axis> {
        Some(&self.axes[self.columns.iter().position(|name| name == column)?])
    }

    /// The position of the entry with these `levels`.
    pub(crate) fn find(&self, levels: &[u32]) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.levels[..].cmp(levels)).ok()
    }

    /// The shift of each row of `table`. Rows with the same levels are looked up once.
    pub(super) fn shifts(&self, table: &Table) -> Result<Vec<f64>> {
        let along_axes: Vec<RowLevels> =
            self.axes.iter().map(|axis| axis.row_levels(table)).collect::<Result<_>>()?;
        let refine = |classes: Partition, next: &RowLevels| classes.refine(&next.partition);
        let classes = along_axes[1..].iter().try_fold(along_axes[0].partition.clone(), refine)?;
        let shift = |row: usize| {
            let level = |along: &RowLevels| along.levels[along.partition.codes.get(row)];
            let levels: Option<Vec<u32>> = along_axes.iter().map(level).collect();
            levels.and_then(|levels| self.find(&levels)).map_or(0.0, |at| self.entries[at].shift)
        };
        let shifts = Vec::from_iter(classes.first_rows().map(shift));
        Ok(classes.class_indexes().map(|class| shifts[class]).collect())
    }
}

/// Each variance as a part of their sum, or 0 if they all are.
pub(super) fn importances(variances: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let sum: f64 = variances.clone().sum();
    variances.map(|variance| if sum > 0.0 { variance / sum } else { 0.0 }).collect()
}
