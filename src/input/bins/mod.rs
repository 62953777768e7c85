//! Numeric columns as characters.

pub(crate) mod fit;
mod histogram;
#[cfg(feature = "serde")]
mod stored;

use self::fit::Distribution;
use self::histogram::{Method, WeightedValues};
use super::character::Character;
use super::column::borrow_numbers;
use super::interval::Interval;
use super::meaning::LabelKind;
use super::observations::check_weights;
use super::partition::Partition;
use crate::base::error::{Error, Result, check_limit, check_rows};
use crate::base::real::{Floats, MaybeReal, Real, narrow};

const MOST_BINS: f64 = 1e6;

/// Edges that cut a numeric column into the levels of a [`Character`].
///
/// A bin holds its lower edge but not its upper one, as in `[3.2, 4.1)`. The outer bins,
/// `< 3.2` and `≥ 4.1`, are unbounded, so every new row has a bin. Equal values share a
/// bin, and a missing value gets the missing level. Fitted edges are rounded to the
/// shortest decimals that divide the data in the same way, so the labels are exact.
///
/// ```
/// use condmean::Bins;
///
/// let bins = Bins::quantiles(&[2.5, 2.9, 3.2, 3.8, 4.1, 5.0], 3)?;
/// assert_eq!(bins.edges(), [3.2, 4.1]);
/// let width = bins.character("width", &[Some(3.5), Some(9.0), None])?;
/// assert_eq!(width.labels().collect::<Vec<_>>(), [Some("[3.2, 4.1)"), Some("≥ 4.1"), None]);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[doc(alias("cut", "qcut", "discretise"))]
pub struct Bins {
    edges: Vec<f64>,
}

impl Bins {
    /// `count` bins with about the same number of rows, or a bin for each value if there
    /// are fewer values. A value with more rows than one bin should hold counts as one bin, and the
    /// other values share the remaining bins.
    ///
    /// # Errors
    /// A `count` of 0 or above a million, no values, or a value that is not finite.
    pub fn quantiles<V: MaybeReal>(
        values: &(impl AsRef<[V]> + ?Sized),
        count: usize,
    ) -> Result<Self> {
        Self::fit(values.as_ref(), None, count, Distribution::quantiles)
    }

    /// As [`quantiles`](Self::quantiles), with about the same weight in each bin. `weights`
    /// are frequencies or sampling weights: 3 counts as three rows, and only ratios matter.
    ///
    /// # Errors
    /// Also weights of another length, a negative or non-finite one, or no positive one.
    ///
    /// ```
    /// let bins = condmean::Bins::weighted_quantiles(&[1.0, 2.0, 3.0, 4.0], &[3.0, 1.0, 1.0, 1.0], 2)?;
    /// assert_eq!(bins.edges(), [2.0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn weighted_quantiles<V: MaybeReal, W: Real>(
        values: &(impl AsRef<[V]> + ?Sized),
        weights: &(impl AsRef<[W]> + ?Sized),
        count: usize,
    ) -> Result<Self> {
        Self::fit(
            values.as_ref(),
            Some(W::floats(weights.as_ref())),
            count,
            Distribution::quantiles,
        )
    }

    /// `count` bins of equal width between the smallest value and the largest.
    ///
    /// # Errors
    /// As for [`quantiles`](Self::quantiles).
    ///
    /// ```
    /// assert_eq!(condmean::Bins::equal_widths(&[0.0, 0.05, 0.4], 4)?.edges(), [0.1, 0.2, 0.3]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn equal_widths<V: MaybeReal>(
        values: &(impl AsRef<[V]> + ?Sized),
        count: usize,
    ) -> Result<Self> {
        Self::fit(values.as_ref(), None, count, Distribution::equal_widths)
    }

    /// Bins cut at the given edges: one more bin than edges.
    ///
    /// # Errors
    /// The edges are not finite and strictly increasing.
    ///
    /// ```
    /// let age = condmean::Bins::from_edges(&[18.0, 65.0])?.character("age", &[9.0, 18.0])?;
    /// assert_eq!(age.labels().collect::<Vec<_>>(), [Some("< 18"), Some("[18, 65)")]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_edges(edges: &[f64]) -> Result<Self> {
        let is_bad = |at: usize| !edges[at].is_finite() || (at > 0 && edges[at] <= edges[at - 1]);
        match (0..edges.len()).find(|&at| is_bad(at)) {
            None => Ok(Self { edges: edges.to_vec() }),
            Some(at) => Err(Error::invalid(
                "edges",
                format!("edge {at} is {}, but edges must be finite and increasing", edges[at]),
            )),
        }
    }

    /// The edges between the bins, in increasing order.
    #[must_use]
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    /// The character whose levels are the bins of `values`, which may be new rows.
    ///
    /// # Errors
    /// No rows, or a value that is not finite.
    pub fn character<V: MaybeReal>(
        &self,
        name: impl Into<String>,
        values: &(impl AsRef<[V]> + ?Sized),
    ) -> Result<Character> {
        let name = name.into();
        let values = borrow_numbers(&name, values.as_ref())?;
        self.cut(name, &values, V::CELL_EPSILON)
    }

    /// The label of one value's bin, as [`ClassTable::predict_row`](crate::ClassTable::predict_row)
    /// needs it.
    ///
    /// # Errors
    /// The value is not finite.
    ///
    /// ```
    /// assert_eq!(condmean::Bins::from_edges(&[18.0, 65.0])?.label(50.0)?, "[18, 65)");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn label<T: Real>(&self, value: T) -> Result<String> {
        let value = borrow_numbers("value", &[value])?[0];
        Ok(self.interval(self.bin_of(value, T::CELL_EPSILON)).label())
    }

    /// The bin of a finite `value`, judged in the precision `epsilon` that it came with: 4.1_f32 is
    /// on the edge 4.1 and not below it.
    #[inline]
    pub(crate) fn bin_of(&self, value: f64, epsilon: f64) -> usize {
        self.edges.partition_point(|&edge| narrow(edge, epsilon) <= value)
    }

    pub(crate) fn interval(&self, bin: usize) -> Interval {
        Interval {
            low: bin.checked_sub(1).map_or(f64::NEG_INFINITY, |below| self.edges[below]),
            high: self.edges.get(bin).copied().unwrap_or(f64::INFINITY),
        }
    }

    /// The character of finite values of precision `epsilon`, with NaN if missing.
    pub(super) fn cut(&self, name: String, values: &[f64], epsilon: f64) -> Result<Character> {
        check_rows(&name, values.len())?;
        let narrowed =
            Self { edges: self.edges.iter().map(|&edge| narrow(edge, epsilon)).collect() };
        let bin =
            |&value: &f64| (!value.is_nan()).then(|| narrowed.bin_of(value, f64::EPSILON) as u64);
        let (partition, bins) = Partition::encode_indexes(values.iter().map(bin));
        let intervals =
            Vec::from_iter(bins.iter().map(|bin| bin.map(|bin| self.interval(bin as usize))));
        let texts = intervals.iter().map(|bin| bin.map(Interval::label)).collect();
        let character = Character::of_texts(name, LabelKind::Bins, partition, texts);
        Ok(character.with_bins(intervals).in_order_of(&bins))
    }

    fn fit<V: MaybeReal>(
        values: &[V],
        weights: Option<Floats<'_>>,
        count: usize,
        method: Method,
    ) -> Result<Self> {
        if count == 0 {
            return Err(Error::invalid("number of bins", "it must be at least 1"));
        }
        check_limit("bins", count as f64, MOST_BINS)?;
        let values = &borrow_numbers("values", values)?;
        let largest = weights.map(|weights| check_weights(weights, values.len())).transpose()?;
        let rows =
            WeightedValues { values, weights: weights.zip(largest), epsilon: V::CELL_EPSILON };
        match (rows.edges(method, count), weights) {
            (Some(edges), _) => Ok(Self { edges }),
            (None, Some(_)) => Err(Error::invalid("weights", "no value has a positive weight")),
            (None, None) => Err(Error::NoRows { column: "values".into() }),
        }
    }
}
