//! Rows divided into classes: their split, what each column would gain, and the held-out error.
//!
//! Rankings, decompositions and audits work through [`Classes`], which hides how rows and codes are
//! laid out. `docs/architecture.md` follows a small ranking through it. [`cells`], [`chain`]
//! and [`means`] give each class's moments or mean where no search is needed.
//!
//! | word | meaning |
//! | --- | --- |
//! | squares | a weighted sum of squared deviations |
//! | share | R², in sample or held out (leave-one-out) |
//! | gain | how far a split lowers the sum of squares, or the held-out error |
//! | cell | the rows that agree on every column |
//! | unit | what is held out whole: a cluster, or a row with its sampling weight |
//! | fragment | the rows that one unit has in one class |
//! | lone row | one whose class has no other unit to predict it from |

mod build;
pub(crate) mod cells;
pub(crate) mod chain;
mod class;
mod gains;
mod held_out;
pub(crate) mod means;
mod objective;
mod packs;
mod queue;
#[cfg(feature = "audit")]
mod resample;
mod rows;
mod sort;
mod split;
mod sums;
mod units;
mod weighted;

use std::sync::Arc;

use self::class::Class;
pub(crate) use self::class::ClassTotals;
use self::held_out::HoldOut;
pub use self::objective::Objective;
use self::packs::Packs;
use self::rows::Rows;
pub(crate) use self::split::WeightSplit;
use crate::base::moments::Moments;
use crate::base::real::ratio;

/// Sums of squares closer than this fraction of what is left to explain are tied.
const TIE: f64 = 1e-10;

/// The rows of a response, divided into classes by the columns split by so far.
///
/// | to | call |
/// | --- | --- |
/// | start with one class | `new`, `of_weighted_cells`, `of_rows` |
/// | see what each column would gain | `gains` |
/// | divide the classes | `split`, `refined` |
/// | read the sums | `whole`, `totals`, `share` |
/// | draw other data in the same classes | `shuffled`, `with_signs_flipped`, `bootstrapped` |
///
/// A clone can be split independently. It copies the rows, and shares the codes.
#[derive(Clone, Debug)]
pub(crate) struct Classes {
    /// The codes of the columns, looked up by row index.
    packs: Arc<Packs>,
    /// The rows of positive weight. Those of one class are adjacent.
    rows: Rows,
    /// The classes of two or more rows, in the order of `rows`.
    open: Vec<Class>,
    /// The sums that no split can change: those of the classes of one row, and the held-out error
    /// of lone rows.
    settled: ClassTotals,
    totals: ClassTotals,
    whole: Moments,
    hold_out: HoldOut,
    /// Whether the rows have clusters or sampling weights, even if nothing is held out.
    has_units: bool,
    /// The number of clusters that have weight, if the rows have clusters.
    cluster_count: Option<usize>,
    /// Whether every weight is a whole number, so that sums of weights subtract exactly.
    has_whole_weights: bool,
    /// In a bootstrap resample, how often each row was drawn, by row index.
    draws: Option<Arc<[f64]>>,
}

impl Classes {
    /// The moments of all the rows.
    pub(crate) fn whole(&self) -> Moments {
        self.whole
    }

    /// The sums over all the classes.
    pub(crate) fn totals(&self) -> ClassTotals {
        self.totals
    }

    /// The number of rows, or of the cells that replace them. The cost of a pass follows it.
    pub(crate) fn record_count(&self) -> usize {
        self.rows.len()
    }

    /// Whether the rows have clusters or sampling weights. If not, the weights count independent
    /// rows.
    pub(crate) fn has_units(&self) -> bool {
        self.has_units
    }

    /// The number of clusters that have weight, if the rows have clusters.
    pub(crate) fn cluster_count(&self) -> Option<usize> {
        self.cluster_count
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
