//! The candidate columns. A column of dates gives several: see [`Field`].

use std::sync::{Arc, OnceLock};

use super::calendar::Field;
use super::grid::{Grid, Order};
use super::grouping::Grouping;
use super::line::Line;
use super::link::Link;
use super::sample::Sample;
use super::totals::cell_sums;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::input::character::Character;
use crate::input::codes::{Codes, with_codes};
use crate::input::pooling::fewest_rows;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;

pub(crate) struct Column<'a> {
    /// The name of the table's column that it is read from.
    pub(super) source: &'a str,
    pub(super) field: Field,
    pub(super) content: Content,
    /// Each row's point, or its level once the rare ones share the last code.
    pub(super) codes: Codes,
    /// The code of each level, if some are rare.
    pub(super) pool: Option<Vec<u32>>,
    /// How it varies between the clusters and within them.
    pub(super) grouping: Grouping,
    /// Whether its effect is always in.
    pub(super) is_control: bool,
    /// Without a log link and with one. They are made when a fit first asks for them.
    lines: [OnceLock<Vec<Arc<Line>>>; 2],
}

pub(super) enum Content {
    Factor(Character),
    Numbers(Grid),
}

impl<'a> Column<'a> {
    /// Refuses `names` that are no columns of `table`, or whose length is not that of the response.
    pub(super) fn check_all(table: &Table, names: &[String], rows: usize) -> Result<()> {
        check_limit("rows × columns", rows as f64 * names.len() as f64, MOST_CELLS)?;
        names.iter().try_for_each(|name| table.either(name).map(drop))?;
        match table.row_count() {
            0 => Ok(()),
            length => check_length(names.first().map_or("table", |name| name), length, rows),
        }
    }

    /// Reads the columns of `table` with these `names`, of which some may be `controls`.
    pub(super) fn read_all(
        sample: &Sample,
        table: &Table,
        names: &'a [String],
        controls: &[String],
    ) -> Result<Vec<Self>> {
        let read = |at: usize| Self::read(sample, table, &names[at], controls.contains(&names[at]));
        let all: Vec<Vec<Self>> =
            parallel::map(names.len(), 1, read).into_iter().collect::<Result<_>>()?;
        let all = Vec::from_iter(all.into_iter().flatten());
        let mut seen = foldhash::HashSet::default();
        match all.iter().map(Self::name).find(|name| !seen.insert(name.clone())) {
            Some(name) => Err(Error::invalid("columns", format!("`{name}` is named twice"))),
            None => Ok(all),
        }
    }

    fn read(
        sample: &Sample,
        table: &Table,
        source: &'a str,
        is_control: bool,
    ) -> Result<Vec<Self>> {
        let column = |field: Field, content: Content| {
            let mut grouping = match &content {
                Content::Factor(character) => Grouping::of_factor(character.partition(), sample),
                Content::Numbers(grid) => Grouping::of_numbers(grid, sample),
            };
            grouping.is_of_date = field != Field::Value;
            let (codes, pool) = match &content {
                Content::Factor(character) => {
                    with_rare_levels_pooled(&character.partition().codes, &grouping, sample)
                }
                Content::Numbers(grid) => (grid.codes.clone(), None),
            };
            Self {
                source,
                field,
                content,
                codes,
                pool,
                grouping,
                is_control,
                lines: Default::default(),
            }
        };
        if let (_, Some(character)) = table.either(source)? {
            return Ok(vec![column(Field::Value, Content::Factor(character.clone()))]);
        }
        let numbers = table.column(source)?;
        let read_field = |field: Field| {
            let content = match field.labels() {
                Some(_) => Content::Factor(field.character(source, numbers)?),
                None => Content::Numbers(Grid::new(
                    field.numbers(source, numbers)?,
                    &sample.weights,
                    sample.row_count,
                    numbers.epsilon,
                    field,
                )),
            };
            Ok(column(field, content))
        };
        Field::of(numbers, &sample.weights).into_iter().map(read_field).collect()
    }

    pub(super) fn name(&self) -> String {
        self.field.name(self.source)
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        match &self.content {
            Content::Factor(_) => None,
            Content::Numbers(grid) => Some(grid),
        }
    }

    pub(super) fn order(&self) -> Option<Order> {
        self.grid().map(|grid| grid.order)
    }

    /// What is fitted by a slope: a factor of two levels, or else the numbers and then the indicator of their
    /// missing values. A date's cycles leave that indicator to its trend.
    ///
    /// Under a log link, numbers are taken in logarithms, but for a control, whose slope is read for each unit.
    pub(super) fn lines(&self, link: Link, weights: &[f64]) -> &[Arc<Line>] {
        let in_logs = link == Link::Log
            && self.field == Field::Value
            && self.grid().is_some()
            && !self.is_control;
        self.lines[usize::from(in_logs)].get_or_init(|| match &self.content {
            Content::Factor(_) if self.codes.levels == 2 => {
                vec![Line::of_last_code(&self.codes).into()]
            }
            Content::Factor(_) => vec![],
            Content::Numbers(grid) => {
                let Order { points, has_missing } = grid.order;
                let slope = (points > 1).then(|| Line::of_numbers(grid, weights, in_logs));
                let has_indicator = points > 0 && has_missing && !self.field.is_cycle();
                let indicator = has_indicator.then(|| Line::of_last_code(&grid.codes));
                slope.into_iter().chain(indicator).map(Arc::new).collect()
            }
        })
    }

    /// The codes of a factor that have some of these `weights`, but for the missing level of a date's cycle.
    pub(super) fn present_levels(&self, weights: &[f64]) -> Vec<usize> {
        let mut present = Vec::from_iter((0..weights.len()).filter(|&code| weights[code] > 0.0));
        if let Content::Factor(character) = &self.content
            && self.field.is_cycle()
        {
            let missing = self
                .common_levels(character)
                .into_iter()
                .find(|&(level, _)| character.level(level).is_none());
            present.retain(|&code| missing.is_none_or(|(_, missing)| code != missing));
        }
        present
    }

    /// The levels of this column's `character` that are not pooled, in the order of their labels, with their codes.
    pub(super) fn common_levels(&self, character: &Character) -> Vec<(usize, usize)> {
        let code = |level: usize| self.pool.as_ref().map_or(level, |pool| pool[level] as usize);
        let mut levels = Vec::from_iter(
            (0..character.partition().class_count()).map(|level| (level, code(level))),
        );
        levels.retain(|&(_, code)| self.pool.is_none() || code + 1 < self.codes.levels);
        levels.sort_by_key(|&(level, _)| character.level_ranks()[level]);
        levels
    }

    /// The code and the label of each common level of a factor that has some of the rows' `weights`.
    pub(super) fn named_levels(&self, weights: &[f64]) -> Vec<(usize, String)> {
        let Content::Factor(character) = &self.content else { return vec![] };
        let present = self.present_levels(&cell_sums(&self.codes, weights));
        let levels =
            self.common_levels(character).into_iter().filter(|(_, code)| present.contains(code));
        levels
            .map(|(level, code)| (code, character.level(level).unwrap_or("(missing)").into()))
            .collect()
    }
}

/// The `codes` once the rare levels are one, and the new code of each level if any is rare.
///
/// With clusters, a level is as common as the number of them that hold it. All the rows decide this,
/// since a fold that took one row of a pair would otherwise pool a level that the result does not.
fn with_rare_levels_pooled(
    codes: &Codes,
    grouping: &Grouping,
    sample: &Sample,
) -> (Codes, Option<Vec<u32>>) {
    let counts = grouping.clusters_of_levels.clone().unwrap_or_else(|| sample.row_counts(codes));
    let fewest = fewest_rows(&counts);
    let common = Vec::from_iter((0..counts.len()).filter(|&code| counts[code] >= fewest));
    if common.len() == counts.len() {
        return (codes.clone(), None);
    }
    let mut pool = vec![common.len() as u32; counts.len()];
    for (&level, code) in common.iter().zip(0..) {
        pool[level] = code;
    }
    let pooled = with_codes!(codes, codes => Codes::new(codes.iter().map(|&code| pool[code as usize]), common.len() + 1));
    (pooled, Some(pool))
}
