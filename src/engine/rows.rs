//! Rows as the engine holds them: small records that are reordered in place.

use super::packs::{LANES, Packs, Word};
use super::sums::Quadratic;
use crate::base::moments::{Centre, Moments};
use crate::base::parallel::{self, GRAIN};
use crate::input::observations::{Observations, Values};

/// What a row says about the response. Each kind is as small as its input allows, because a
/// split moves every row.
pub(super) trait Record: Copy + Send + Sync {
    fn new(moments: Moments) -> Self;
    fn moments(self) -> Moments;

    #[inline]
    fn weight(self) -> f64 {
        self.moments().weight
    }

    /// A record of the same weight that holds `value`.
    #[inline]
    fn with_value(self, value: f64) -> Self {
        Self::new(Moments::point(value, self.weight()))
    }

    #[inline]
    fn deviation(self, centre: Centre) -> f64 {
        (self.moments().anchor - centre.anchor) - centre.offset
    }

    /// The squares within the record. A single value has −0.0, as adding that compiles to nothing.
    #[inline]
    fn squares(self) -> f64 {
        -0.0
    }

    #[inline]
    fn sums(self, centre: Centre) -> Quadratic {
        let deviation = self.deviation(centre);
        let sum = self.weight() * deviation;
        Quadratic { weight: self.weight(), sum, squares: sum * deviation + self.squares() }
    }
}

/// A value that counts once.
impl Record for f64 {
    #[inline]
    fn new(moments: Moments) -> Self {
        moments.anchor
    }
    #[inline]
    fn moments(self) -> Moments {
        Moments::point(self, 1.0)
    }
}

/// A value with a frequency or a sampling weight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weighted {
    value: f64,
    weight: f64,
}

impl Record for Weighted {
    #[inline]
    fn new(moments: Moments) -> Self {
        Self { value: moments.anchor, weight: moments.weight }
    }
    #[inline]
    fn moments(self) -> Moments {
        Moments::point(self.value, self.weight)
    }
}

/// A whole cell of counted values.
impl Record for Moments {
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
        Centre::from(self).mean_difference(centre)
    }
    #[inline]
    fn squares(self) -> f64 {
        self.squares
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row<R> {
    pub(super) record: R,
    /// The row's position in the input, by which its codes are looked up.
    pub(super) index: u32,
    /// The row's packs, if [they fit one word](Packs::are_carried). They take the room of padding.
    pub(super) carried: Word,
}

impl<R> Row<R> {
    /// The row's byte in each of the `packs`.
    #[inline]
    pub(super) fn bytes<'a>(&'a self, packs: &'a Packs) -> &'a [u8] {
        if packs.are_carried() {
            return &self.carried;
        }
        let length = packs.words_per_row;
        packs.words[self.index as usize * length..][..length].as_flattened()
    }
}

#[derive(Clone, Debug)]
pub(super) enum Rows {
    Plain(Vec<Row<f64>>),
    /// Rows with clusters or sampling weights are always of this kind.
    Weighted(Vec<Row<Weighted>>),
    Cells(Vec<Row<Moments>>),
}

/// Evaluates `$body` with `$typed` bound to the rows in their own type.
macro_rules! with_rows {
    ($rows:expr, $typed:ident => $body:expr) => {
        match $rows {
            $crate::engine::rows::Rows::Plain($typed) => $body,
            $crate::engine::rows::Rows::Weighted($typed) => $body,
            $crate::engine::rows::Rows::Cells($typed) => $body,
        }
    };
}
pub(super) use with_rows;

impl Rows {
    /// The rows of positive weight, in the order given.
    pub(super) fn new(observations: &Observations<'_>, packs: &Packs) -> Self {
        match observations.values {
            _ if observations.has_units() => Self::Weighted(read(observations, packs)),
            Values::Counted { counts, .. } if counts.iter().any(|count| count > 1.0) => {
                Self::Weighted(read(observations, packs))
            }
            Values::Summarised { .. } | Values::Cells(_) => Self::Cells(read(observations, packs)),
            _ => Self::Plain(read(observations, packs)),
        }
    }

    pub(super) fn len(&self) -> usize {
        with_rows!(self, rows => rows.len())
    }
}

/// The rows of positive weight. A plain loop fills them, since a closure that rayon fails to inline
/// returns each row through memory, at several times the cost.
fn read<R: Record>(observations: &Observations<'_>, packs: &Packs) -> Vec<Row<R>> {
    let blank = Row { record: R::new(Moments::default()), index: 0, carried: [0; LANES] };
    let mut rows = parallel::map_rows(observations.len(), move |_| blank);
    parallel::for_chunks(&mut rows, GRAIN, |start, chunk| {
        for (row, at) in chunk.iter_mut().zip(start..) {
            let record = R::new(observations.get(at));
            *row = Row { record, index: at as u32, carried: packs.carried(at) };
        }
    });
    if observations.has_empty_rows() {
        rows.retain(|row| observations.get(row.index as usize).weight > 0.0);
    }
    rows
}

/// The moments of one or more rows, by pairwise summation over short blocks.
#[inline]
pub(super) fn moments_of<R: Record>(rows: &[Row<R>]) -> Moments {
    match rows {
        [row] => row.record.moments(),
        _ if rows.len() <= 512 => block_moments(rows),
        _ => merged_halves(rows),
    }
}

fn merged_halves<R: Record>(rows: &[Row<R>]) -> Moments {
    let (left, right) = rows.split_at(rows.len() / 2);
    let (left, right) = if rows.len() > GRAIN {
        parallel::join(|| moments_of(left), || moments_of(right))
    } else {
        (moments_of(left), moments_of(right))
    };
    left.merged(right)
}

#[inline]
fn block_moments<R: Record>(rows: &[Row<R>]) -> Moments {
    // Measuring from the first value makes the mean of equal values exact.
    let moments = moments_about(rows, rows[0].record.moments().anchor);
    // If that value is far from the mean, cancellation has cost digits, so measure again.
    let is_far = moments.weight * moments.offset * moments.offset > 64.0 * moments.squares;
    if is_far { moments_about(rows, moments.mean()) } else { moments }
}

#[inline]
fn moments_about<R: Record>(rows: &[Row<R>], anchor: f64) -> Moments {
    let centre = Centre { anchor, offset: 0.0 };
    // Four lanes, so that the additions overlap and vectorise.
    let [mut weights, mut sums, mut squares] = [[0.0; 4]; 3];
    let (quads, rest) = rows.as_chunks::<4>();
    for quad in quads {
        let terms: [Quadratic; 4] = std::array::from_fn(|lane| quad[lane].record.sums(centre));
        weights = std::array::from_fn(|lane| weights[lane] + terms[lane].weight);
        sums = std::array::from_fn(|lane| sums[lane] + terms[lane].sum);
        squares = std::array::from_fn(|lane| squares[lane] + terms[lane].squares);
    }
    let fold = |[a, b, c, d]: [f64; 4]| (a + c) + (b + d);
    let mut total = Quadratic { weight: fold(weights), sum: fold(sums), squares: fold(squares) };
    for row in rest {
        total += row.record.sums(centre);
    }
    let offset = total.sum / total.weight;
    // Rounding can take the difference below zero. `abs` mends that and, unlike `max`, keeps NaN.
    let squares = (total.squares - total.sum * offset).abs();
    Moments { weight: total.weight, anchor, offset, squares }
}
