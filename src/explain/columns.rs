//! The columns on offer, and the ways in which each can divide the rows.

use super::grid::OrderedColumn;
use crate::base::error::{Error, Result, check_length, check_limit};
use crate::base::parallel;
use crate::engine::{Classes, GAP};
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::observations::Observations;
use crate::input::table::Table;

const MOST_CELLS: f64 = 1e10;
/// The even divisions that are tried for every numeric column. With few rivals they cost less than
/// a free cut, and they can take a U shape in one step.
const EVEN_PARTS: [usize; 4] = [2, 3, 4, 6];
/// A numeric column of no more values may be a code, and is also tried with a level for each.
const FEW_PLACES: usize = 32;

pub(super) enum Column<'a> {
    Labels(&'a Character),
    /// A character that is never chosen: see [`is_identifier`].
    Identifier(&'a Character),
    Ordered(OrderedColumn<'a>),
}

/// One column's division of the rows.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Refinement {
    pub(super) column: usize,
    /// For a numeric column, the rising places at which a bin begins. Gaps are always set apart.
    pub(super) cuts: Vec<u8>,
}

pub(super) struct Columns<'a> {
    pub(super) names: Vec<String>,
    pub(super) all: Vec<Column<'a>>,
    /// The refinements that are fixed before the search. They are the engine's columns.
    pub(super) ready_made: Vec<Refinement>,
    /// The positions of the numeric columns. They are the engine's ordered columns.
    pub(super) ordered: Vec<usize>,
}

impl<'a> Columns<'a> {
    pub(super) fn new(
        observations: &Observations<'_>,
        table: &'a Table,
        names: Vec<String>,
    ) -> Result<Self> {
        check_limit("rows × columns", observations.len() as f64 * names.len() as f64, MOST_CELLS)?;
        let mut seen = foldhash::HashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::invalid("columns", format!("`{name}` is named twice")));
        }
        let read = |at: usize| {
            let name = &names[at];
            let (_, character) = table.either(name)?;
            check_length(name, table.row_count(), observations.len())?;
            match character {
                Some(character) if is_identifier(character, observations) => {
                    Ok(Column::Identifier(character))
                }
                Some(character) => Ok(Column::Labels(character)),
                None => Ok(Column::Ordered(OrderedColumn::new(table.column(name)?, observations))),
            }
        };
        let all: Vec<Column<'_>> =
            parallel::map(names.len(), 1, read).into_iter().collect::<Result<_>>()?;
        let ready_made = all.iter().enumerate().flat_map(|(column, kind)| {
            kind.ready_made_cuts().into_iter().map(move |cuts| Refinement { column, cuts })
        });
        let ordered = (0..all.len()).filter(|&at| matches!(all[at], Column::Ordered(_))).collect();
        Ok(Self { names, ready_made: ready_made.collect(), ordered, all })
    }

    /// All the rows in one class, ready for the search.
    pub(super) fn root(&self, observations: &Observations<'_>) -> Result<Classes> {
        let codes = parallel::map(self.ready_made.len(), 1, |at| self.codes(&self.ready_made[at]));
        let ordered =
            self.all.iter().filter_map(Column::as_ordered).map(|column| column.places.clone());
        Classes::with_ordered(observations, codes, ordered.collect())
    }

    /// Each row's level under `refinement`.
    pub(super) fn codes(&self, Refinement { column, cuts }: &Refinement) -> Codes {
        match &self.all[*column] {
            Column::Labels(character) | Column::Identifier(character) => {
                character.partition().codes.clone()
            }
            Column::Ordered(column) => {
                // Rows of no weight may have gaps where the others have none.
                let levels = cuts.len() + 1 + usize::from(column.places.contains(&GAP));
                let mut level_of: [u32; 256] = std::array::from_fn(|place| {
                    cuts.partition_point(|&cut| usize::from(cut) <= place) as u32
                });
                level_of[usize::from(GAP)] += 1;
                Codes::new(column.places.iter().map(|&place| level_of[usize::from(place)]), levels)
            }
        }
    }
}

impl<'a> Column<'a> {
    pub(super) fn as_ordered(&self) -> Option<&OrderedColumn<'a>> {
        match self {
            Self::Labels(_) | Self::Identifier(_) => None,
            Self::Ordered(column) => Some(column),
        }
    }

    fn ready_made_cuts(&self) -> Vec<Vec<u8>> {
        let column = match self {
            Self::Identifier(_) => return vec![],
            Self::Labels(_) => return vec![vec![]],
            Self::Ordered(column) => column,
        };
        let mut all: Vec<Vec<u8>> = EVEN_PARTS.map(|parts| column.even_cuts(parts)).into();
        if column.place_count() <= FEW_PLACES {
            all.push((1..column.place_count() as u8).collect());
        }
        // With no cut, a column still sets its gaps apart.
        all.push(vec![]);
        all.retain(|cuts| column.has_gaps() || !cuts.is_empty());
        all.sort_unstable_by(|left, right| (left.len(), left).cmp(&(right.len(), right)));
        all.dedup();
        all
    }
}

/// Whether most rows are alone in their level. A few rows that were entered twice would make such
/// a column look like a perfect guide.
fn is_identifier(character: &Character, observations: &Observations<'_>) -> bool {
    let codes = &character.partition().codes;
    let mut counts = vec![0.0; codes.levels];
    for row in 0..observations.len() {
        let weight = observations.get(row).weight;
        counts[codes.get(row)] +=
            if observations.is_sampled() { f64::from(weight > 0.0) } else { weight };
    }
    2.0 * counts.iter().filter(|&&count| count == 1.0).count() as f64 > counts.iter().sum()
}
