//! The current classes of some rows: their split, what each column would gain, and holding out.
//!
//! [`Classes`] is the door. How rows and codes are laid out stays behind it, and
//! `docs/architecture.md` follows a small ranking through. [`cells`] and [`chain`] serve those
//! who want each class's moments and no search.

mod build;
pub(crate) mod cells;
pub(crate) mod chain;
mod class;
mod gains;
mod held_out;
mod objective;
mod packs;
mod queue;
mod resample;
mod rows;
mod sort;
mod split;
mod subsets;
mod sums;

use std::sync::Arc;

use self::class::Class;
pub(crate) use self::class::Totals;
use self::gains::KeptSums;
pub(crate) use self::gains::{GAP, Gain};
use self::held_out::HoldOut;
pub use self::objective::Objective;
use self::packs::Packs;
use self::rows::Rows;
pub(crate) use self::split::Division;
use crate::base::moments::Moments;
use crate::base::real::ratio;
use crate::input::codes::Codes;

/// Sums of squares closer than this fraction of what is left to explain are tied.
const TIE: f64 = 1e-10;

/// The rows of a response, divided into classes by the columns split by so far.
///
/// | to | call |
/// | --- | --- |
/// | start with one class | `new`, `for_splits`, `of_rows`, `with_ordered`, `with_response` |
/// | see what each column would gain | `gains`, `best_cut` |
/// | divide the classes | `split`, `cut` |
/// | read the sums | `whole`, `totals`, `share` |
/// | draw other data in the same classes | `shuffled`, `with_signs_flipped`, `redrawn` |
///
/// A clone is a chain of its own: it copies the rows, and shares the codes.
#[derive(Clone, Debug)]
pub(crate) struct Classes {
    columns: Arc<Lookup>,
    /// In order of class.
    rows: Rows,
    /// The classes of two or more rows, in the order of `rows`.
    open: Vec<Class>,
    /// What no split can change: the sums over the classes of one row, and the error of lone rows.
    settled: Totals,
    totals: Totals,
    whole: Moments,
    hold_out: HoldOut,
    /// Whether the rows have clusters or sampling weights, even if nothing is held out.
    has_groups: bool,
    /// Whether every weight is a whole number, so that sums of weights subtract exactly.
    has_whole_weights: bool,
    kept: KeptSums,
    /// In a resample, how many times over each row's error counts, by row index.
    draws: Option<Arc<[f64]>>,
}

/// Everything that is looked up by a row's index.
#[derive(Debug)]
struct Lookup {
    packs: Packs,
    /// The columns to cut: each row's place on a grid, or [`GAP`].
    ordered: Vec<Arc<[u8]>>,
    /// If the rows are cells, the codes of the caller's own rows.
    uncollapsed: Option<Vec<Codes>>,
}

impl Classes {
    /// The moments of all the rows.
    pub(crate) fn whole(&self) -> Moments {
        self.whole
    }

    /// The sums over all the classes.
    pub(crate) fn totals(&self) -> Totals {
        self.totals
    }

    /// The rows, or the cells that stand in for them: what a pass costs.
    pub(crate) fn record_count(&self) -> usize {
        self.rows.len()
    }

    /// Whether the weights count independent rows, as frequencies and summaries do.
    pub(crate) fn has_counted_rows(&self) -> bool {
        !self.has_groups
    }

    /// The share of the variance that the classes explain, if it is defined.
    pub(crate) fn share(&self, objective: Objective) -> Option<f64> {
        let left = match objective {
            Objective::InSample => self.totals.squares,
            Objective::HeldOut if matches!(self.hold_out, HoldOut::Nothing) => return None,
            Objective::HeldOut => self.totals.held_out,
        };
        ratio(left, self.whole.squares).map(|left| 1.0 - left)
    }

    /// Gains that differ by no more than this are tied.
    pub(crate) fn tolerance(&self) -> f64 {
        TIE * self.totals.squares
    }
}

/// Whether one sum of squares is less than another by more than a tie.
pub(crate) fn is_clearly_less(squares: f64, other: f64) -> bool {
    squares < other * (1.0 - TIE)
}
