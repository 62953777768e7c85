//! The candidate columns. A column of dates gives several: see [`Field`].

use std::sync::{Arc, OnceLock};

use super::calendar::Field;
use super::grid::Grid;
use super::grouping::Grouping;
use super::line::Line;
use super::link::Link;
use super::sample::Sample;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::pooling::fewest_rows;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;

pub(crate) struct Column {
    /// The name of the table's column that it is read from.
    pub(super) source: String,
    pub(super) field: Field,
    pub(super) content: Content,
    /// Each row's point, or its position among a factor's common levels. The rare ones share a code after those.
    pub(super) codes: Codes,
    /// How it varies between the clusters and within them.
    pub(super) grouping: Grouping,
    /// Whether its effect is always in.
    pub(super) is_control: bool,
    /// Without a log link and with one. They are made when a fit first asks for them.
    lines: [OnceLock<Vec<Arc<Line>>>; 2],
}

pub(super) enum Content {
    /// With the levels that are not rare, in the order of their labels.
    Factor(Character, Vec<usize>),
    Numbers(Grid),
}

impl Column {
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
        names: &[String],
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

    fn read(sample: &Sample, table: &Table, source: &str, is_control: bool) -> Result<Vec<Self>> {
        let column = |field, content, codes, grouping| Self {
            source: source.into(),
            field,
            content,
            codes,
            grouping: Grouping { is_of_date: field != Field::Value, ..grouping },
            is_control,
            lines: Default::default(),
        };
        let of_factor = |field, character: Character| {
            let (grouping, counts) = Grouping::of_factor(character.partition(), sample);
            let (common, codes) = with_rare_levels_pooled(&character, &counts);
            column(field, Content::Factor(character, common), codes, grouping)
        };
        if let (_, Some(character)) = table.either(source)? {
            return Ok(vec![of_factor(Field::Value, character.clone())]);
        }
        let numbers = table.column(source)?;
        let read_field = |field: Field| {
            if field.labels().is_some() {
                return Ok(of_factor(field, field.character(source, numbers)?));
            }
            let grid = Grid::new(field.numbers(source, numbers)?, sample, numbers.epsilon, field);
            let codes = grid.codes.clone();
            let grouping = Grouping::of_numbers(&grid, sample);
            Ok(column(field, Content::Numbers(grid), codes, grouping))
        };
        Field::of(numbers, &sample.weights).into_iter().map(read_field).collect()
    }

    pub(super) fn name(&self) -> String {
        self.field.name(&self.source)
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        match &self.content {
            Content::Factor(..) => None,
            Content::Numbers(grid) => Some(grid),
        }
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
            Content::Factor(..) if self.codes.levels == 2 => {
                vec![Line::of_last_code(&self.codes).into()]
            }
            Content::Factor(..) => vec![],
            Content::Numbers(grid) => {
                let slope = (grid.points > 1).then(|| Line::of_numbers(grid, weights, in_logs));
                let has_indicator = grid.points > 0 && grid.has_missing && !self.field.is_cycle();
                let indicator = has_indicator.then(|| Line::of_last_code(&grid.codes));
                slope.into_iter().chain(indicator).map(Arc::new).collect()
            }
        })
    }

    /// The label of a `code`, if it is that of a factor's common level. The missing level has `Some(None)`.
    pub(super) fn label(&self, code: usize) -> Option<Option<&str>> {
        let Content::Factor(character, common) = &self.content else { return None };
        Some(character.level(*common.get(code)?))
    }

    /// The codes whose `weights` are over the `least`, but for the missing level of a date's cycle.
    pub(super) fn present_levels(&self, weights: &[f64], least: f64) -> Vec<usize> {
        let is_missing = |code| self.field.is_cycle() && self.label(code) == Some(None);
        (0..weights.len()).filter(|&code| weights[code] > least && !is_missing(code)).collect()
    }
}

/// The levels that are not rare by their `counts`, and each row's [code](Column::codes).
///
/// All the rows decide this, since a fold that took one row of a pair would otherwise pool a level that the
/// result does not.
fn with_rare_levels_pooled(character: &Character, counts: &[f64]) -> (Vec<usize>, Codes) {
    let fewest = fewest_rows(counts);
    let mut common = Vec::from_iter((0..counts.len()).filter(|&level| counts[level] >= fewest));
    common.sort_by_key(|&level| character.level_ranks()[level]);
    let mut codes = vec![common.len() as u32; counts.len()];
    for (&level, code) in common.iter().zip(0..) {
        codes[level] = code;
    }
    let codes = Codes::new(codes.into_iter(), counts.len().min(common.len() + 1));
    (common, character.partition().codes.then(&codes))
}
