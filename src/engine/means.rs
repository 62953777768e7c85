//! Class means without sums of squares, which are quicker to find, and the fitted values and
//! residuals that they give.
//!
//! Values are summed as deviations from one of their own class (shifted data), so a large common
//! offset costs no digits.

use std::hint::select_unpredictable;

use super::cells::{FEW_CELLS, fill, fill_large, fill_small};
use crate::base::hints::on_huge_pages;
use crate::base::moments::Centre;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::{Floats, Real};
use crate::input::codes::{Codes, with_codes};
use crate::input::numeric::NumericColumn;
use crate::input::observations::{Observations, Values};
use crate::input::partition::Partition;

/// The mean of each class, and the overall one for a class of no weight. Bad values or an overflow
/// give means that are not finite.
pub(crate) fn class_centres(observations: &Observations<'_>, partition: &Partition) -> Vec<Centre> {
    let of_columns = |values: Floats<'_>, weights: Floats<'_>, unit: f64| match values {
        Floats::Single(values) => weighted(values, weights, unit, partition),
        Floats::Double(values) => weighted(values, weights, unit, partition),
    };
    match observations.values {
        Values::Plain(values) => values.with_floats(|values| match values {
            Floats::Single(values) => unweighted(values, partition),
            Floats::Double(values) => unweighted(values, partition),
        }),
        Values::Sampled { values, weights, unit } => {
            values.with_floats(|values| of_columns(values, weights, unit))
        }
        Values::Counted { values, counts } => {
            values.with_floats(|values| of_columns(values, counts, 1.0))
        }
        Values::Summarised { means, counts, .. } => of_columns(means, counts, 1.0),
        Values::Cells(cells) => {
            let (means, counts): (Vec<_>, Vec<_>) =
                cells.iter().map(|cell| (cell.mean(), cell.weight)).unzip();
            of_columns(Floats::Double(&means), Floats::Double(&counts), 1.0)
        }
    }
}

/// A class's first value is its anchor, so equal values give exactly that. The offset first holds
/// the sum of the deviations from it.
fn unweighted<T: Real>(values: &[T], partition: &Partition) -> Vec<Centre> {
    let columns = std::slice::from_ref(&partition.codes);
    let classes = &partition.classes;
    let anchored = |anchor: f64| Centre { anchor, offset: 0.0 };
    let mut centres = if classes.len() <= FEW_CELLS {
        let empty = classes.iter().map(|class| anchored(values[class.first_row as usize].into()));
        let add = |cell: &mut Centre, &value: &T, _| cell.offset += value.into() - cell.anchor;
        fill_small(empty.collect(), columns, values, add, |cell, other| cell.offset += other.offset)
    } else {
        // Looking up so many first values would miss the cache, so each is noted as it comes.
        fill_large(anchored(f64::NAN), columns, values, |cell, &value, _| {
            cell.anchor = select_unpredictable(cell.anchor.is_nan(), value.into(), cell.anchor);
            cell.offset += value.into() - cell.anchor;
        })
    };
    parallel::for_chunks(&mut centres, GRAIN, |start, centres| {
        let pairs = centres.iter_mut().zip(&classes[start..]);
        for (centre, class) in pairs {
            centre.offset /= f64::from(class.size);
        }
    });
    centres
}

/// Σ w and Σ w·(x − anchor) over some rows.
#[derive(Clone, Copy, Default)]
struct AnchoredSums {
    weight: f64,
    anchor: f64,
    sum: f64,
}

impl AnchoredSums {
    /// The heavier side keeps its anchor, so an outlier of little weight costs no digits.
    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let difference = other.anchor - self.anchor;
        if other.weight > self.weight {
            self.sum += other.sum - self.weight * difference;
            self.anchor = other.anchor;
        } else if other.weight > 0.0 {
            self.sum += other.sum + other.weight * difference;
        } else {
            // This adds 0, unless a value is not finite.
            self.sum += other.sum + 0.0 * other.anchor;
        }
        self.weight += other.weight;
    }
}

/// The weights are counted in this `unit`, so that their sums cannot overflow.
fn weighted<T: Real>(
    values: &[T],
    weights: Floats<'_>,
    unit: f64,
    partition: &Partition,
) -> Vec<Centre> {
    let scale = unit.max(f64::MIN_POSITIVE).recip();
    let add = move |cell: &mut AnchoredSums, &value: &T, row: usize| {
        // Adding −0 compiles to nothing.
        cell.merge(AnchoredSums {
            weight: weights.get(row) * scale,
            anchor: value.into(),
            sum: -0.0,
        });
    };
    let columns = std::slice::from_ref(&partition.codes);
    let classes = fill(columns, values, add, AnchoredSums::merge);
    let mut overall = AnchoredSums::default();
    if classes.iter().any(|class| class.weight == 0.0) {
        for &class in &classes {
            overall.merge(class);
        }
    }
    let means = classes.into_iter().map(|class| if class.weight == 0.0 { overall } else { class });
    means.map(|class| Centre { anchor: class.anchor, offset: class.sum / class.weight }).collect()
}

/// A column for results. Its pages are first touched by the threads that write them.
pub(crate) fn zeros<T: Real>(length: usize) -> Vec<T> {
    on_huge_pages(vec![T::zero(); length])
}

/// Gives each of the `rows` the figure `of_classes` that its class has.
pub(crate) fn spread<T: Real>(of_classes: &[T], classes: &Codes, rows: &mut [T]) {
    parallel::for_chunks(rows, 2 * GRAIN, |start, rows| {
        with_codes!(classes, codes => {
            for (row, &class) in rows.iter_mut().zip(&codes[start..]) {
                *row = of_classes[class as usize];
            }
        });
    });
}

/// Writes each value less its class's mean. Taking that as its anchor and offset keeps the digits
/// of the `residuals` under a large common offset.
pub(crate) fn subtract<T: Real>(
    values: NumericColumn<'_>,
    centres: &[Centre],
    classes: &Codes,
    residuals: &mut [T],
) {
    parallel::for_chunks(residuals, 2 * GRAIN, |start, residuals| {
        with_codes!(classes, codes => {
            for ((residual, &class), row) in residuals.iter_mut().zip(&codes[start..]).zip(start..) {
                let Centre { anchor, offset } = centres[class as usize];
                *residual = T::narrow((values.get(row) - anchor) - offset);
            }
        });
    });
}
