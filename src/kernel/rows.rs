//! Rows as the kernel holds them: small records that are reordered in place.

use crate::base::parallel::{self, GRAIN};
use crate::input::moments::Moments;
use crate::input::response::Sample;

/// A mean in two parts, as in [`Moments`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Centre {
    anchor: f64,
    offset: f64,
}

impl From<Moments> for Centre {
    #[inline]
    fn from(moments: Moments) -> Self {
        Self { anchor: moments.anchor, offset: moments.offset }
    }
}

/// What a record says about the response: a value, a weighted value, or a whole cell.
pub(crate) trait Unit: Copy + Send + Sync {
    fn new(moments: Moments) -> Self;
    fn moments(self) -> Moments;

    #[inline]
    fn weight(self) -> f64 {
        self.moments().weight
    }

    #[inline]
    fn deviation(self, centre: Centre) -> f64 {
        (self.moments().anchor - centre.anchor) - centre.offset
    }

    /// The squares inside the unit. Adding −0.0 compiles to nothing.
    #[inline]
    fn squares(self) -> f64 {
        -0.0
    }
}

impl Unit for f64 {
    #[inline]
    fn new(moments: Moments) -> Self {
        moments.anchor
    }
    #[inline]
    fn moments(self) -> Moments {
        Moments::point(self, 1.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Weighted {
    value: f64,
    weight: f64,
}

impl Unit for Weighted {
    #[inline]
    fn new(moments: Moments) -> Self {
        Self { value: moments.anchor, weight: moments.weight }
    }
    #[inline]
    fn moments(self) -> Moments {
        Moments::point(self.value, self.weight)
    }
}

impl Unit for Moments {
    #[inline]
    fn new(moments: Moments) -> Self {
        moments
    }
    #[inline]
    fn moments(self) -> Moments {
        self
    }
    #[inline]
    fn deviation(self, centre: Centre) -> f64 {
        (self.anchor - centre.anchor) + (self.offset - centre.offset)
    }
    #[inline]
    fn squares(self) -> f64 {
        self.squares
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<U> {
    pub(crate) unit: U,
    /// Where the row's codes are.
    pub(crate) index: u32,
    /// The row's level in the character that last split its class.
    pub(crate) level: u32,
}

#[derive(Clone, Debug)]
pub(crate) enum Rows {
    Plain(Vec<Row<f64>>),
    Weighted(Vec<Row<Weighted>>),
    Cells(Vec<Row<Moments>>),
}

/// Evaluates `$body` with `$records` bound to the rows in their own type.
macro_rules! with_rows {
    ($rows:expr, $records:ident => $body:expr) => {
        match $rows {
            $crate::kernel::rows::Rows::Plain($records) => $body,
            $crate::kernel::rows::Rows::Weighted($records) => $body,
            $crate::kernel::rows::Rows::Cells($records) => $body,
        }
    };
}
pub(crate) use with_rows;

impl Rows {
    /// The rows of positive weight.
    pub(crate) fn new(sample: &Sample<'_>) -> Self {
        fn read<U: Unit>(sample: &Sample<'_>) -> Vec<Row<U>> {
            let row = |at: usize| Row { unit: U::new(sample.get(at)), index: at as u32, level: 0 };
            let mut rows = parallel::map(sample.len(), GRAIN, row);
            rows.retain(|row| row.unit.weight() > 0.0);
            rows
        }
        match sample {
            Sample::Plain(_) => Self::Plain(read(sample)),
            Sample::Counted { .. } | Sample::Sampled { .. } => Self::Weighted(read(sample)),
            Sample::Summarised { .. } | Sample::Cells(_) => Self::Cells(read(sample)),
        }
    }

    pub(crate) fn len(&self) -> usize {
        with_rows!(self, rows => rows.len())
    }
}

/// The moments of one or more rows: two passes over short blocks, merged pairwise.
#[inline]
pub(crate) fn moments_of<U: Unit>(rows: &[Row<U>]) -> Moments {
    match rows {
        [row] => row.unit.moments(),
        _ if rows.len() <= 512 => block_moments(rows),
        _ => merged_halves(rows),
    }
}

fn merged_halves<U: Unit>(rows: &[Row<U>]) -> Moments {
    let (left, right) = rows.split_at(rows.len() / 2);
    let (left, right) = if rows.len() > GRAIN {
        parallel::join(|| moments_of(left), || moments_of(right))
    } else {
        (moments_of(left), moments_of(right))
    };
    left.merged(right)
}

fn block_moments<U: Unit>(rows: &[Row<U>]) -> Moments {
    // Measuring from the first value makes the mean of equal values exact.
    let first = Centre { anchor: rows[0].unit.moments().anchor, offset: 0.0 };
    let [weight, sum] =
        sum_pairs(rows, |unit| [unit.weight(), unit.weight() * unit.deviation(first)]);
    let rough = Centre { anchor: first.anchor + sum / weight, offset: 0.0 };
    let [sum, squares] = sum_pairs(rows, |unit| {
        let deviation = unit.deviation(rough);
        let weighted = unit.weight() * deviation;
        [weighted, weighted * deviation + unit.squares()]
    });
    let offset = sum / weight;
    // `abs` mends a rounding below zero and, unlike `max`, lets NaN through.
    Moments { weight, anchor: rough.anchor, offset, squares: (squares - sum * offset).abs() }
}

/// Sums in four lanes, so that the additions overlap.
#[inline]
fn sum_pairs<U: Unit>(rows: &[Row<U>], term: impl Fn(U) -> [f64; 2]) -> [f64; 2] {
    let mut lanes = [[0.0; 2]; 4];
    let (quads, rest) = rows.as_chunks::<4>();
    for quad in quads {
        for (lane, row) in lanes.iter_mut().zip(quad) {
            add(lane, term(row.unit));
        }
    }
    for row in rest {
        add(&mut lanes[0], term(row.unit));
    }
    [0, 1].map(|at| (lanes[0][at] + lanes[1][at]) + (lanes[2][at] + lanes[3][at]))
}

#[inline]
pub(crate) fn add<const N: usize>(sum: &mut [f64; N], term: [f64; N]) {
    *sum = std::array::from_fn(|at| sum[at] + term[at]);
}

/// Sorts rows whose levels lie in `low..high`, in place, by halving that range.
pub(crate) fn sort_by_level<U: Unit>(rows: &mut [Row<U>], low: u32, high: u32) {
    if high - low <= 1 || rows.len() <= 1 {
        return;
    }
    let middle = low + (high - low) / 2;
    let mut boundary = 0;
    // Swapping every row, needed or not, leaves no branch to mispredict.
    for at in 0..rows.len() {
        let is_low = rows[at].level < middle;
        rows.swap(at, boundary);
        boundary += usize::from(is_low);
    }
    let is_large = rows.len() > GRAIN && high - low > 2;
    let (left, right) = rows.split_at_mut(boundary);
    if is_large {
        parallel::join(|| sort_by_level(left, low, middle), || sort_by_level(right, middle, high));
    } else {
        sort_by_level(left, low, middle);
        sort_by_level(right, middle, high);
    }
}

/// The runs of equal level in sorted rows, found by galloping.
pub(crate) fn runs<U>(mut rows: &[Row<U>]) -> impl Iterator<Item = &[Row<U>]> {
    std::iter::from_fn(move || {
        let level = rows.first()?.level;
        let mut reach = 4;
        while rows.get(reach).is_some_and(|row| row.level == level) {
            reach *= 8;
        }
        let length = rows[..reach.min(rows.len())].partition_point(|row| row.level == level);
        rows.split_off(..length)
    })
}
