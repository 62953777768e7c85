//! A response and its characters, made ready for splitting.

use super::cells::collapse;
use super::classes::Classes;
use super::held_out::HoldOut;
use super::packs::Packs;
use super::rows::Rows;
use crate::base::real::SMALLEST_VARIANCE;
use crate::error::{Error, Result};
use crate::input::codes::Codes;
use crate::input::response::{Observations, Values};

#[derive(Clone, Debug)]
pub(crate) struct Population {
    /// Each character's codes, for the indexes that the rows of `root` hold.
    pub(crate) packs: Packs,
    /// Everyone in one class.
    pub(crate) root: Classes,
}

impl Population {
    /// Where many rows share all their levels, one cell stands in for them.
    pub(crate) fn new(
        observations: &Observations<'_>,
        columns: Vec<Codes>,
        pack: fn(Vec<Codes>) -> Packs,
    ) -> Result<Self> {
        let hold_out =
            if observations.is_sampled() { HoldOut::WholeRow } else { HoldOut::OneCount };
        let collapsed =
            if observations.is_sampled() { None } else { collapse(observations, &columns) };
        let (units, columns) = match &collapsed {
            Some((cells, levels)) => (Values::Cells(cells).into(), levels.clone()),
            None => (*observations, columns),
        };
        let packs = pack(columns);
        let root = Classes::new(Rows::new(&units, &packs), hold_out);
        // The margin covers held-out errors, which reach a few times the squares.
        if !(root.whole.is_finite() && (16.0 * root.totals.held_out).is_finite()) {
            return Err(observations.explain_overflow());
        }
        if root.whole.squares < SMALLEST_VARIANCE * root.whole.weight {
            let mut counted =
                (0..observations.len()).map(|row| observations.get(row)).filter(|m| m.weight > 0.0);
            if counted.any(|row| row.gap(&root.whole) != 0.0) {
                return Err(Error::Underflow { column: "response".into() });
            }
        }
        Ok(Self { packs, root })
    }
}
