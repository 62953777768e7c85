//! The columns on offer. A column of dates is offered as several: see [`Part`].

use std::sync::{Arc, OnceLock};

use super::calendar::Part;
use super::grid::{Grid, Order};
use super::grouping::Grouping;
use super::line::Line;
use super::link::Link;
use super::sample::Sample;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::input::character::Character;
use crate::input::codes::{Codes, with_codes};
use crate::input::pooling::fewest_rows;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;

pub(super) struct Column<'a> {
    /// The name of the table's column that it is read from.
    pub(super) source: &'a str,
    pub(super) part: Part,
    pub(super) content: Content,
    /// Each row's point, or its label once the rare ones share the last code.
    pub(super) codes: Codes,
    /// The code of each label, if some are rare.
    pub(super) pool: Option<Vec<u32>>,
    /// How it varies between the clusters and within them.
    pub(super) grouping: Grouping,
    /// Whether its effect is always in.
    pub(super) is_control: bool,
    /// Without a log link and with one. They are made when a fit first asks for them.
    lines: [OnceLock<Vec<Arc<Line>>>; 2],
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
            let (codes, pool) = match &content {
                Content::Labels(character) => {
                    with_rare_labels_pooled(&character.partition().codes, &grouping, sample)
                }
                Content::Numbers(grid) => (grid.codes.clone(), None),
            };
            Self {
                source,
                part,
                content,
                codes,
                pool,
                grouping,
                is_control,
                lines: Default::default(),
            }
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
    pub(super) fn lines(&self, link: Link, weights: &[f64]) -> &[Arc<Line>] {
        let in_logs = link == Link::Log && self.part == Part::Value && self.grid().is_some();
        self.lines[usize::from(in_logs)].get_or_init(|| match &self.content {
            Content::Labels(_) if self.codes.levels == 2 => {
                vec![Line::of_last_code(&self.codes).into()]
            }
            Content::Labels(_) => vec![],
            Content::Numbers(grid) => {
                let Order { points, has_gaps } = grid.order;
                let slope = (points > 1).then(|| Line::of_numbers(grid, weights, in_logs));
                let gaps = (points > 0 && has_gaps).then(|| Line::of_last_code(&grid.codes));
                slope.into_iter().chain(gaps).map(Arc::new).collect()
            }
        })
    }
}

/// The `codes` once the rare labels are one, and the new code of each label if any is rare.
///
/// With clusters, a label is as common as the number of them that hold it. All the rows decide this,
/// since a fold that took one row of a pair would otherwise pool a label that the result does not.
fn with_rare_labels_pooled(
    codes: &Codes,
    grouping: &Grouping,
    sample: &Sample,
) -> (Codes, Option<Vec<u32>>) {
    let counts = grouping.clusters_of_labels.clone().unwrap_or_else(|| {
        let mut counts = vec![0.0; codes.levels];
        sample
            .weights
            .iter()
            .enumerate()
            .for_each(|(row, &weight)| counts[codes.get(row)] += sample.count_of(weight));
        counts
    });
    let fewest = fewest_rows(&counts);
    let common = Vec::from_iter((0..counts.len()).filter(|&code| counts[code] >= fewest));
    if common.len() == counts.len() {
        return (codes.clone(), None);
    }
    let mut pool = vec![common.len() as u32; counts.len()];
    common.iter().zip(0..).for_each(|(&label, code)| pool[label] = code);
    let pooled = with_codes!(codes, codes => Codes::new(codes.iter().map(|&code| pool[code as usize]), common.len() + 1));
    (pooled, Some(pool))
}
