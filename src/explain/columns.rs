//! The columns on offer. A column of dates is offered as several: see [`Part`].

use super::calendar::{Part, weekdays};
use super::grid::Grid;
use super::sample::Sample;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;
/// A column is one of the clusters if less than this part of its variation is within them. It is
/// not 0, so that a few mistyped rows do not hide an effect that the clusters show.
const LITTLE_WITHIN: f64 = 0.1;

pub(super) struct Column<'a> {
    /// The name of the table's column that it is read from.
    pub(super) source: &'a str,
    pub(super) part: Part,
    pub(super) kind: Kind,
    /// Whether it is all but constant in each cluster, so that only the clusters can judge it.
    pub(super) is_of_clusters: bool,
    /// Whether its effect is always in.
    pub(super) is_control: bool,
}

pub(super) enum Kind {
    Labels(Character),
    Ordered(Grid),
}

/// The positions along a numeric axis: its points in order, and then one for any gaps.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub(super) points: usize,
    pub(super) has_gaps: bool,
}

impl Order {
    pub(super) fn len(self) -> usize {
        self.points + usize::from(self.has_gaps)
    }

    pub(super) fn without_gaps(self) -> Self {
        Self { has_gaps: false, ..self }
    }

    /// The same axis, once its positions are merged into `len`.
    pub(super) fn with_len(self, len: usize) -> Self {
        Self { points: len - usize::from(self.has_gaps), ..self }
    }
}

impl<'a> Column<'a> {
    /// Reads the columns of `table` with these `names`, of which some may be `controls`.
    pub(super) fn read_all(
        sample: &Sample<'_>,
        table: &Table,
        names: &'a [String],
        controls: &[String],
    ) -> Result<Vec<Self>> {
        check_limit("rows × columns", sample.values.len() as f64 * names.len() as f64, MOST_CELLS)?;
        let read = |at: usize| Self::read(sample, table, &names[at], controls.contains(&names[at]));
        let all: Vec<Vec<Self>> =
            parallel::map(names.len(), 1, read).into_iter().collect::<Result<_>>()?;
        let (all, mut seen) =
            (Vec::from_iter(all.into_iter().flatten()), foldhash::HashSet::default());
        match all.iter().map(Self::name).find(|name| !seen.insert(name.clone())) {
            Some(name) => Err(Error::invalid("columns", format!("`{name}` is named twice"))),
            None => Ok(all),
        }
    }

    fn read(
        sample: &Sample<'_>,
        table: &Table,
        source: &'a str,
        is_control: bool,
    ) -> Result<Vec<Self>> {
        let (_, character) = table.either(source)?;
        check_length(source, table.row_count(), sample.values.len())?;
        let column = |part: Part, kind: Kind| {
            let mut column = Self { source, part, kind, is_of_clusters: false, is_control };
            column.is_of_clusters = sample
                .clusters
                .is_some_and(|clusters| column.hardly_varies_in(clusters, &sample.weights));
            column
        };
        if let Some(character) = character {
            return Ok(vec![column(Part::Value, Kind::Labels(character.clone()))]);
        }
        let numbers = table.column(source)?;
        let read_part = |part: Part| {
            let kind = match part {
                Part::Weekday => Kind::Labels(weekdays(source, numbers)?),
                _ => Kind::Ordered(Grid::new(
                    &part.numbers(source, numbers)?,
                    &sample.weights,
                    numbers.epsilon,
                    part,
                )),
            };
            Ok(column(part, kind))
        };
        Part::of(numbers, &sample.weights).into_iter().map(read_part).collect()
    }

    pub(super) fn name(&self) -> String {
        self.part.name(self.source)
    }

    pub(super) fn codes(&self) -> &Codes {
        match &self.kind {
            Kind::Labels(character) => &character.partition().codes,
            Kind::Ordered(grid) => &grid.codes,
        }
    }

    pub(super) fn order(&self) -> Option<Order> {
        match &self.kind {
            Kind::Labels(_) => None,
            Kind::Ordered(grid) => Some(grid.order),
        }
    }

    /// Whether it gives each of the `count` clusters a label of its own.
    pub(super) fn names_clusters(&self, count: usize) -> bool {
        self.is_of_clusters && self.order().is_none() && self.codes().levels >= count
    }

    /// Compares how far the rows are from the first of their cluster with how far any two are from
    /// each other. For numbers that is a variance, and for labels Gini's impurity.
    fn hardly_varies_in(&self, clusters: &Codes, weights: &[f64]) -> bool {
        let codes = self.codes();
        let positions: &[f64] = match &self.kind {
            Kind::Labels(_) => &[],
            Kind::Ordered(grid) => &grid.positions,
        };
        let (mut firsts, mut shares) = (vec![None; clusters.levels], vec![0.0; codes.levels]);
        let (total, mut within) = (weights.iter().sum::<f64>(), 0.0);
        for (row, weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0) {
            let code = codes.get(row);
            let first = *firsts[clusters.get(row)].get_or_insert(code);
            let distance =
                positions.get(code).zip(positions.get(first)).map(|(a, b)| (a - b).powi(2));
            within += weight / total * distance.unwrap_or(f64::from(code != first));
            shares[code] += weight / total;
        }
        let (of_points, of_labels) = shares.split_at(positions.len());
        let moment = |power| {
            of_points.iter().zip(positions).map(|(share, at)| share * at.powi(power)).sum::<f64>()
        };
        let between_points = 2.0 * (moment(0) * moment(2) - moment(1).powi(2));
        let between_labels =
            1.0 - moment(0).powi(2) - of_labels.iter().map(|share| share * share).sum::<f64>();
        within <= LITTLE_WITHIN * (between_points + between_labels)
    }
}
