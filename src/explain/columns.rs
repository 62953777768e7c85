//! The columns on offer. A column of dates is offered as several: see [`Part`].

use std::sync::OnceLock;

use super::calendar::Part;
use super::grid::{Grid, Order};
use super::grouping::Grouping;
use super::line::Line;
use super::link::Link;
use super::sample::Sample;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;

pub(super) struct Column<'a> {
    /// The name of the table's column that it is read from.
    pub(super) source: &'a str,
    pub(super) part: Part,
    pub(super) content: Content,
    /// How it varies between the clusters and within them.
    pub(super) grouping: Grouping,
    /// Whether its effect is always in.
    pub(super) is_control: bool,
    /// Without a log link and with one. They are made when a fit first asks for them.
    lines: [OnceLock<Vec<Line>>; 2],
}

pub(super) enum Content {
    Labels(Character),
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
        let column = |part: Part, content: Content| {
            let grouping = match &content {
                Content::Labels(character) => Grouping::of_labels(character.partition(), sample),
                Content::Numbers(grid) => Grouping::of_numbers(grid, sample),
            };
            Self { source, part, content, grouping, is_control, lines: Default::default() }
        };
        if let (_, Some(character)) = table.either(source)? {
            return Ok(vec![column(Part::Value, Content::Labels(character.clone()))]);
        }
        let numbers = table.column(source)?;
        let read_part = |part: Part| {
            let content = match part.labels() {
                Some(_) => Content::Labels(part.character(source, numbers)?),
                None => Content::Numbers(Grid::new(
                    part.numbers(source, numbers)?,
                    &sample.weights,
                    sample.row_count,
                    numbers.epsilon,
                    part,
                )),
            };
            Ok(column(part, content))
        };
        Part::of(numbers, &sample.weights).into_iter().map(read_part).collect()
    }

    pub(super) fn name(&self) -> String {
        self.part.name(self.source)
    }

    pub(super) fn codes(&self) -> &Codes {
        match &self.content {
            Content::Labels(character) => &character.partition().codes,
            Content::Numbers(grid) => &grid.codes,
        }
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        match &self.content {
            Content::Labels(_) => None,
            Content::Numbers(grid) => Some(grid),
        }
    }

    pub(super) fn order(&self) -> Option<Order> {
        self.grid().map(|grid| grid.order)
    }

    /// What is fitted by a slope: a character of two labels, or else the numbers and then their gaps.
    pub(super) fn lines(&self, link: Link, weights: &[f64]) -> &[Line] {
        let in_logs = link == Link::Log && self.part == Part::Value && self.grid().is_some();
        self.lines[usize::from(in_logs)].get_or_init(|| match &self.content {
            Content::Labels(_) if self.codes().levels == 2 => {
                vec![Line::of_last_code(self.codes())]
            }
            Content::Labels(_) => vec![],
            Content::Numbers(grid) => {
                let Order { points, has_gaps } = grid.order;
                let slope = (points > 1).then(|| Line::of_numbers(grid, weights, in_logs));
                let gaps = (points > 0 && has_gaps).then(|| Line::of_last_code(&grid.codes));
                slope.into_iter().chain(gaps).collect()
            }
        })
    }
}
