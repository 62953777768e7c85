//! Class means without sums of squares, which are quicker to find, and the fitted values and
//! residuals that they give.
//!
//! Values are summed as deviations from one of their own class (shifted data), so a large common
//! offset costs no digits.

use std::hint::select_unpredictable;

use super::cells::{FEW_CELLS, Summary, fill, fill_by_rows, tabulate};
use crate::base::hints::on_huge_pages;
use crate::base::moments::{Centre, Moments};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::{Floats, Real};
use crate::input::codes::{Codes, with_codes};
use crate::input::numeric::NumericColumn;
use crate::input::observations::{Observations, Values};
use crate::input::partition::Partition;

/// The sums of each class, and the overall ones for a class of no weight. Bad values or an overflow
/// give sums that are not finite.
pub(crate) fn class_sums(
    observations: &Observations<'_>,
    partition: &Partition,
) -> Vec<AnchoredSums> {
    use NumericColumn::Floats as Typed;
    let columns = std::slice::from_ref(&partition.codes);
    let mut classes = match observations.values {
        Values::Plain(Typed(Floats::Single(values))) => return unweighted(values, partition),
        Values::Plain(Typed(Floats::Double(values))) => return unweighted(values, partition),
        Values::Counted { values: Typed(Floats::Double(values)), counts: weights }
        | Values::Sampled { values: Typed(Floats::Double(values)), weights, .. } => {
            let scale = observations.weight_unit().max(f64::MIN_POSITIVE).recip();
            fill(columns, values, move |class: &mut AnchoredSums, &anchor, row| {
                // Adding −0 compiles to nothing.
                class.add_all(AnchoredSums { weight: weights.get(row) * scale, sum: -0.0, anchor });
            })
        }
        _ => tabulate(observations, columns),
    };
    if classes.iter().any(|class| class.weight == 0.0) {
        let mut overall = AnchoredSums::default();
        for &class in &classes {
            overall.add_all(class);
        }
        for class in classes.iter_mut().filter(|class| class.weight == 0.0) {
            *class = overall;
        }
    }
    classes
}

/// With equal weights, a class's first value stays its anchor, so adding a row needs no branch.
fn unweighted<T: Real>(values: &[T], partition: &Partition) -> Vec<AnchoredSums> {
    let columns = std::slice::from_ref(&partition.codes);
    let add = |class: &mut AnchoredSums, &value: &T, _| {
        class.weight += 1.0;
        class.sum += value.into() - class.anchor;
    };
    if partition.class_count() <= FEW_CELLS {
        let anchored =
            |row: usize| AnchoredSums { weight: 0.0, sum: 0.0, anchor: values[row].into() };
        return fill_by_rows(
            &Vec::from_iter(partition.first_rows().map(anchored)),
            columns,
            values,
            add,
        );
    }
    // Finding so many first rows would take a pass of its own, so each is noted as it comes.
    fill(columns, values, move |class: &mut AnchoredSums, value, row| {
        class.anchor = select_unpredictable(class.weight == 0.0, (*value).into(), class.anchor);
        add(class, value, row);
    })
}

/// Σ w and Σ w·(x − anchor) over some rows.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct AnchoredSums {
    // These two are adjacent, so that one instruction adds to both.
    weight: f64,
    sum: f64,
    anchor: f64,
}

impl AnchoredSums {
    #[inline]
    pub(crate) fn centre(&self) -> Centre {
        Centre { anchor: self.anchor, offset: self.sum / self.weight }
    }
}

impl Summary for AnchoredSums {
    #[inline(always)]
    fn add_row(&mut self, Moments { weight, anchor, offset, .. }: Moments) {
        self.add_all(Self { weight, anchor, sum: weight * offset });
    }

    /// The heavier side keeps its anchor, so an outlier of little weight costs no digits.
    #[inline(always)]
    fn add_all(&mut self, other: Self) {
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
