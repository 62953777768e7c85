//! Format 1, whose prediction was the mean, a shift for each column, and one for each step of a chain.
//!
//! A step divided the classes of the last by one more column. So its shifts are a table by all the
//! columns of the steps so far, and the explanation predicts just as it did.

use serde::Deserialize;

use super::Loaded;
use super::format_2::{self, PlainAxis, Steps};
use super::format_3::{LeftOut, Lookup, Part};
use crate::decomposition::class_table::{ClassTable, FittedClass};
use crate::decomposition::stored::StoredDecomposition;
use crate::explain::totals::shares;
use crate::input::bins::Bins;
use crate::input::levels::Levels;

#[derive(Deserialize)]
pub(super) struct Explanation {
    on_new_rows: Option<(f64, f64)>,
    decomposition: StoredDecomposition,
    importances: Vec<f64>,
    bins: Vec<(String, Bins)>,
    left_out: Vec<String>,
    leading_depth: usize,
    class_table: ClassTable,
    model: ChainModel,
}

#[derive(Deserialize)]
struct ChainModel {
    mean: f64,
    range: (f64, f64),
    columns: Vec<ColumnShifts>,
    steps: Vec<ChainStep>,
}

#[derive(Deserialize)]
struct ColumnShifts {
    levels: Levels,
    shifts: Vec<f64>,
}

#[derive(Deserialize)]
struct ChainStep {
    /// Its position in [`ChainModel::columns`].
    column: usize,
    /// The side of this step's cuts that each of the column's levels is on.
    sides: Vec<u32>,
    branches: Vec<Branch>,
}

#[derive(Deserialize)]
struct Branch {
    /// The class before the step, and the side.
    key: (u32, u32),
    /// The class after it.
    class: u32,
    shift: f64,
}

/// A column as an axis, and where its stored levels are along that.
type Along = (PlainAxis, Vec<u32>);

impl Explanation {
    pub(super) fn migrated(self) -> Loaded {
        let effects = self.effects().ok_or("model")?;
        let (share, standard_error) = self.on_new_rows.unzip();
        let left_out = self.left_out.into_iter().map(|column| LeftOut { column, reason: None });
        let next = format_2::Explanation {
            mean: self.model.mean,
            limits: self.model.range,
            effects,
            left_out: left_out.collect(),
            share,
            standard_error,
            on_latest_rows: None,
            dominant_row: None,
            cluster_count: None,
            decomposition: self.decomposition,
            importances: self.importances,
            leading_depth: self.leading_depth,
            class_table: self.class_table,
        };
        next.migrated()
    }

    /// The cells come from the class table's deepest classes, which hold every combination of
    /// levels that was seen, with its rows.
    fn effects(&self) -> Option<Vec<Steps>> {
        let ChainModel { columns, steps, .. } = &self.model;
        let classes = self.class_table.classes(self.class_table.names().len()).ok()?;
        let levels_of = |column: &ColumnShifts| {
            let depth = self.class_table.names().position(|name| name == column.levels.name)?;
            let level = |class: &FittedClass<'_>| {
                column.levels.spelt(class.labels[depth]).map(|level| level as usize)
            };
            classes.iter().map(level).collect()
        };
        let levels: Vec<Vec<usize>> = columns.iter().map(levels_of).collect::<Option<_>>()?;
        let table = |axes: &[(usize, Along)], shifts: &[Option<f64>]| {
            let mut cells = std::collections::BTreeMap::new();
            let mut squares = 0.0;
            for (at, (class, shift)) in classes.iter().zip(shifts).enumerate() {
                let Some(shift) = *shift else { continue };
                let rows = class.row_count.unwrap_or(0);
                let key = axes.iter().map(|(column, (_, along))| along[levels[*column][at]]);
                let (total, _) = cells.entry(Vec::from_iter(key)).or_insert((0_u64, shift));
                *total = total.saturating_add(rows);
                squares += class.size * shift * shift;
            }
            let axes = axes.iter().map(|(_, (axis, _))| axis.clone()).collect();
            let cells = cells.into_iter().map(|(levels, (rows, shift))| (levels, rows, shift));
            (Steps { importance: 0.0, standard_error: None, axes, cells: cells.collect() }, squares)
        };

        let mut tables = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let shifts =
                Vec::from_iter(levels[at].iter().map(|&level| column.shifts.get(level).copied()));
            tables.push(table(&[(at, self.along(at, None)?)], &shifts));
        }
        // Each deepest class's class in the chain, until it leaves the chain.
        let mut reached = vec![Some(0); classes.len()];
        let mut axes = Vec::<(usize, Along)>::new();
        for (done, step) in steps.iter().enumerate() {
            let along = self.along(step.column, Some(&steps[..=done]))?;
            match axes.iter_mut().find(|(column, _)| *column == step.column) {
                Some((_, known)) => *known = along,
                None => axes.push((step.column, along)),
            }
            let follow = |(class, &level): (&mut Option<u32>, &usize)| {
                let key = class.take().zip(step.sides.get(level).copied())?;
                let branch = &step.branches
                    [step.branches.binary_search_by_key(&key, |branch| branch.key).ok()?];
                *class = Some(branch.class);
                Some(branch.shift)
            };
            tables.push(table(
                &axes,
                &Vec::from_iter(reached.iter_mut().zip(&levels[step.column]).map(follow)),
            ));
        }
        let importances = shares(tables.iter().map(|&(_, squares)| squares));
        let mut effects = Vec::from_iter(
            tables
                .into_iter()
                .zip(importances)
                .map(|((effect, _), importance)| Steps { importance, ..effect }),
        );
        effects.sort_by(|left, right| right.importance.total_cmp(&left.importance));
        Some(effects)
    }

    /// A column with all its cuts, or with only those that some `steps` made.
    fn along(&self, at: usize, steps: Option<&[ChainStep]>) -> Option<Along> {
        let levels = &self.model.columns.get(at)?.levels;
        let axis = |lookup| PlainAxis { source: levels.name.clone(), part: Part::Value, lookup };
        let Some((_, bins)) = self.bins.iter().find(|(name, _)| *name == levels.name) else {
            let lookup = Lookup::Labels { levels: levels.clone(), has_other: false };
            return Some((axis(lookup), (0..levels.labels().len() as u32).collect()));
        };
        // Each stored level's lower edge, with NaN for the missing one.
        let low = |level: usize| levels.interval(level).map_or(f64::NAN, |bin| bin.low);
        let lows = Vec::from_iter((0..levels.labels().len()).map(low));
        let mut rising = Vec::from_iter((0..lows.len()).filter(|&level| !lows[level].is_nan()));
        rising.sort_by(|&left, &right| lows[left].total_cmp(&lows[right]));
        let bins = match steps {
            None => bins.clone(),
            Some(steps) => {
                let is_cut = |pair: &&[usize]| {
                    steps.iter().any(|step| {
                        step.column == at && step.sides.get(pair[0]) != step.sides.get(pair[1])
                    })
                };
                Bins::from_edges(&Vec::from_iter(
                    rising.windows(2).filter(is_cut).map(|pair| lows[pair[1]]),
                ))
                .ok()?
            }
        };
        let edges = bins.edges();
        let level = |&low: &f64| if low.is_nan() { edges.len() + 1 } else { edges.partition_point(|&edge| edge <= low) } as u32;
        let along = lows.iter().map(level).collect();
        Some((axis(Lookup::Bins { bins, is_whole: false }), along))
    }
}
