//! Numeric columns as characters.

pub(crate) mod fit;
#[cfg(feature = "serde")]
mod stored;

use self::fit::Distribution;
use super::character::Character;
use super::interval::Interval;
use super::meaning::{LabelKind, Level};
use super::observations::check_weights;
use super::partition::Partition;
use crate::base::error::{Error, Result, check_limit, check_rows};
use crate::base::real::{MaybeReal, Real, epsilon_of, narrow};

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
pub struct Bins {
    edges: Vec<f64>,
}

impl Bins {
    /// `count` bins with about the same number of rows, or a bin for each value if there
    /// are fewer values. A value that ties in more rows than a bin's worth counts as one
    /// bin, and the other values share the other bins.
    ///
    /// # Errors
    /// A `count` of 0 or above a million, no values, or a value that is not finite.
    pub fn quantiles<V: MaybeReal>(values: &[V], count: usize) -> Result<Self> {
        check_fit(values, count)?;
        Ok(Self { edges: distribution(values)?.quantiles(count) })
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
        values: &[V],
        weights: &[W],
        count: usize,
    ) -> Result<Self> {
        check_fit(values, count)?;
        let largest = check_weights(W::floats(weights), values.len())?;
        let pair = |(value, &weight): (Option<f64>, &W)| Some((value?, weight.into() / largest));
        let mut pairs: Vec<(f64, f64)> = widened(values).zip(weights).filter_map(pair).collect();
        pairs.retain(|&(_, weight)| weight > 0.0);
        pairs.sort_unstable_by(|left, right| left.0.total_cmp(&right.0));
        let distribution = Distribution::new(pairs.into_iter(), epsilon_of::<V>())
            .ok_or_else(|| Error::invalid("weights", "no value has a positive weight"))?;
        Ok(Self { edges: distribution.quantiles(count) })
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
    pub fn equal_widths<V: MaybeReal>(values: &[V], count: usize) -> Result<Self> {
        check_fit(values, count)?;
        Ok(Self { edges: distribution(values)?.equal_widths(count) })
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
        values: &[V],
    ) -> Result<Character> {
        let name = name.into();
        check_finite(&name, values)?;
        self.cut(name, widened(values), epsilon_of::<V>())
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
        check_finite("value", &[value])?;
        let is_reached = |&edge: &f64| narrow(edge, epsilon_of::<T>()) <= value.into();
        Ok(self.interval(self.edges.partition_point(is_reached)).label())
    }

    /// The character of finite values that came with precision `epsilon`.
    pub(super) fn cut(
        &self,
        name: String,
        values: impl ExactSizeIterator<Item = Option<f64>>,
        epsilon: f64,
    ) -> Result<Character> {
        check_rows(&name, values.len())?;
        // In the values' own precision, 4.1_f32 is on the edge 4.1 and not below it.
        let edges: Vec<f64> = self.edges.iter().map(|&edge| narrow(edge, epsilon)).collect();
        let bin = |value: f64| edges.partition_point(|&edge| edge <= value) as u64;
        let (partition, bins) = Partition::encode_indexes(values.map(|value| value.map(bin)));
        let level = |bin: u64| Level::of_bin(self.interval(bin as usize));
        let levels = bins.iter().map(|bin| bin.map(level).unwrap_or_default());
        Ok(Character::from_levels(name, LabelKind::Bins, partition, levels).in_order_of(&bins))
    }

    fn interval(&self, bin: usize) -> Interval {
        Interval {
            low: bin.checked_sub(1).map_or(f64::NEG_INFINITY, |below| self.edges[below]),
            high: self.edges.get(bin).copied().unwrap_or(f64::INFINITY),
        }
    }
}

fn widened<V: MaybeReal>(values: &[V]) -> impl ExactSizeIterator<Item = Option<f64>> {
    values.iter().map(|value| value.present().map(Into::into))
}

pub(crate) fn check_finite<V: MaybeReal>(column: &str, values: &[V]) -> Result<()> {
    for (row, value) in widened(values).enumerate() {
        if let Some(value) = value.filter(|value| !value.is_finite()) {
            return Err(Error::not_finite(column, row, value));
        }
    }
    Ok(())
}

fn check_fit<V: MaybeReal>(values: &[V], count: usize) -> Result<()> {
    if count == 0 {
        return Err(Error::invalid("number of bins", "it must be at least 1"));
    }
    check_limit("bins", count as f64, MOST_BINS)?;
    check_finite("values", values)
}

fn distribution<V: MaybeReal>(values: &[V]) -> Result<Distribution> {
    let mut sorted: Vec<f64> = widened(values).flatten().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    Distribution::new(sorted.into_iter().map(|value| (value, 1.0)), epsilon_of::<V>())
        .ok_or_else(|| Error::NoRows { column: "values".into() })
}
