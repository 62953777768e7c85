//! Rows as the kernel holds them: small records that are reordered in place.

use super::packs::{LANES, Packs};
use crate::base::moments::{Centre, Moments};
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Floats;
use crate::input::response::{Observations, Values};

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
        Centre::from(self).gap(centre)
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
    /// See [`Packs::are_carried`].
    pub(crate) tag: [u8; LANES],
}

impl<U> Row<U> {
    #[inline]
    pub(crate) fn new(unit: U, index: usize, packs: &Packs) -> Self {
        Self { unit, index: index as u32, tag: packs.tag(index as u32) }
    }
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
            $crate::engine::rows::Rows::Plain($records) => $body,
            $crate::engine::rows::Rows::Weighted($records) => $body,
            $crate::engine::rows::Rows::Cells($records) => $body,
        }
    };
}
pub(crate) use with_rows;

impl Rows {
    /// The rows of positive weight.
    pub(crate) fn new(observations: &Observations<'_>, packs: &Packs) -> Self {
        fn read<U: Unit>(observations: &Observations<'_>, packs: &Packs) -> Vec<Row<U>> {
            let mut rows = build(observations.len(), packs, |at| U::new(observations.get(at)));
            rows.retain(|row| row.unit.weight() > 0.0);
            rows
        }
        match observations.values {
            Values::Plain(Floats::Double(values)) => {
                Self::Plain(build(values.len(), packs, |at| values[at]))
            }
            Values::Plain(_) => Self::Plain(read(observations, packs)),
            Values::Counted { .. } | Values::Sampled { .. } => {
                Self::Weighted(read(observations, packs))
            }
            Values::Summarised { .. } => Self::Cells(read(observations, packs)),
            Values::Cells(cells) => Self::Cells(build(cells.len(), packs, |at| cells[at])),
        }
    }

    pub(crate) fn len(&self) -> usize {
        with_rows!(self, rows => rows.len())
    }
}

/// A row for each of `count` units. A plain loop fills them, since a closure that rayon
/// fails to inline returns each row through memory, at several times the cost.
fn build<U: Unit>(count: usize, packs: &Packs, unit: impl Fn(usize) -> U + Sync) -> Vec<Row<U>> {
    let blank = Row { unit: U::new(Moments::default()), index: 0, tag: [0; LANES] };
    let mut rows = parallel::map(count, GRAIN, move |_| blank);
    parallel::for_chunks(&mut rows, GRAIN, |start, chunk| {
        for (row, at) in chunk.iter_mut().zip(start..) {
            *row = Row::new(unit(at), at, packs);
        }
    });
    rows
}

/// The moments of one or more rows: short blocks, merged pairwise.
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

#[inline]
fn block_moments<U: Unit>(rows: &[Row<U>]) -> Moments {
    // Measuring from the first value makes the mean of equal values exact.
    let moments = moments_about(rows, rows[0].unit.moments().anchor);
    // If that value is far out, the squares have cancelled digits: measure from the mean.
    let is_far = moments.weight * moments.offset * moments.offset > 64.0 * moments.squares;
    if is_far { moments_about(rows, moments.mean()) } else { moments }
}

#[inline]
fn moments_about<U: Unit>(rows: &[Row<U>], anchor: f64) -> Moments {
    let centre = Centre { anchor, offset: 0.0 };
    // Four lanes, so that the additions overlap and vectorise.
    let [mut weight, mut sum, mut squares] = [[0.0; 4]; 3];
    let (quads, rest) = rows.as_chunks::<4>();
    for quad in quads {
        let terms: [[f64; 3]; 4] = std::array::from_fn(|lane| sums(quad[lane].unit, centre));
        add(&mut weight, std::array::from_fn(|lane| terms[lane][0]));
        add(&mut sum, std::array::from_fn(|lane| terms[lane][1]));
        add(&mut squares, std::array::from_fn(|lane| terms[lane][2]));
    }
    let fold = |[a, b, c, d]: [f64; 4]| (a + c) + (b + d);
    let mut totals = [fold(weight), fold(sum), fold(squares)];
    rest.iter().for_each(|row| add(&mut totals, sums(row.unit, centre)));
    let [weight, sum, squares] = totals;
    let offset = sum / weight;
    // `abs` mends a rounding below zero and, unlike `max`, lets NaN through.
    Moments { weight, anchor, offset, squares: (squares - sum * offset).abs() }
}

/// w and w·d for the deviation d from `centre`; with `N` = 3, w·d² too.
#[inline]
pub(crate) fn sums<const N: usize>(unit: impl Unit, centre: Centre) -> [f64; N] {
    let deviation = unit.deviation(centre);
    let weighted = unit.weight() * deviation;
    let all = [unit.weight(), weighted, weighted * deviation + unit.squares()];
    std::array::from_fn(|at| all[at])
}

#[inline]
pub(crate) fn add<const N: usize>(sum: &mut [f64; N], term: [f64; N]) {
    *sum = std::array::from_fn(|at| sum[at] + term[at]);
}
