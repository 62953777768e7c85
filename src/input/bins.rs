//! Numeric columns as characters.

use std::collections::BTreeSet;

use super::character::Character;
use crate::base::real::{MaybeReal, Real, Sealed};
use crate::base::text::{exact, round};
use crate::error::{Error, Result, check_limit};

const MOST_BINS: f64 = 1e6;

/// Edges that cut a numeric column into the levels of a [`Character`].
///
/// A bin holds its lower edge but not its upper one, as in `[3.2, 4.1)`. The outer bins,
/// `< 3.2` and `≥ 4.1`, are unbounded, so every new row has a bin. Equal values share a
/// bin, and a missing value gets the missing level. Fitted edges are rounded to the
/// shortest decimals that cut the data in the same places, so the labels are exact.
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
    /// Up to `count` bins with about the same number of rows. Ties can leave fewer, and
    /// uneven ones. Each row counts once, whatever its weight.
    ///
    /// # Errors
    /// A `count` of 0 or above a million, no values, or a value that is not finite.
    pub fn quantiles<V: MaybeReal>(values: &[V], count: usize) -> Result<Self> {
        let sorted = sorted(values, count)?;
        let nearest_cut = |cut: usize| {
            let rank = (sorted.len() as u64 * cut as u64 / count as u64) as usize;
            // A run of ties is cut at its nearer end.
            let start = sorted.partition_point(|&value| value < sorted[rank]);
            let end = sorted.partition_point(|&value| value <= sorted[rank]);
            let inside = [start, end].into_iter().filter(|&at| 0 < at && at < sorted.len());
            inside.map(|at| (at.abs_diff(rank), at)).min()
        };
        let mut moved: Vec<(usize, usize)> = (1..count).filter_map(nearest_cut).collect();
        moved.sort_unstable();
        // Where ties push one cut close to another, the other goes rather than leave a sliver.
        let (reach, mut cuts) = (sorted.len() / count / 2, BTreeSet::new());
        for (_, at) in moved.into_iter().rev() {
            if cuts.range(at.saturating_sub(reach)..=at + reach).next().is_none() {
                cuts.insert(at);
            }
        }
        Ok(Self::tidy::<V>(cuts.into_iter().map(|at| sorted[at]), &sorted, count))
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
        let sorted = sorted(values, count)?;
        let (low, high) = (sorted[0], sorted[sorted.len() - 1]);
        let rounding = 2.0 * V::Present::floats(&[]).epsilon() * low.abs().max(high.abs());
        let cuts = (1..count).map(|cut| {
            let fraction = cut as f64 / count as f64;
            let edge = low * (1.0 - fraction) + high * fraction;
            // A value within rounding of the edge is on it.
            let next = sorted[..sorted.len() - 1].partition_point(|&value| value < edge - rounding);
            if sorted[next] > low { sorted[next].min(edge) } else { edge }
        });
        Ok(Self::tidy::<V>(cuts.filter(|&edge| low < edge && edge <= high), &sorted, count))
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
        let bins = values.iter().map(|value| value.present().map(|value| self.bin(value)));
        Character::from_keys(name, bins, |bin| bin.map(|bin| self.text(bin)))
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
        check_finite("value", &[value]).map(|()| self.text(self.bin(value)))
    }

    fn bin<T: Real>(&self, value: T) -> usize {
        // In the value's own precision, 4.1_f32 is on the edge 4.1 and not below it.
        self.edges.partition_point(|&edge| T::narrow(edge) <= value)
    }

    fn text(&self, bin: usize) -> String {
        let edge = |at: usize| self.edges.get(at).copied().map(exact);
        match (bin.checked_sub(1).and_then(edge), edge(bin)) {
            (Some(low), Some(high)) => format!("[{low}, {high})"),
            (Some(low), None) => format!("≥ {low}"),
            (None, Some(high)) => format!("< {high}"),
            (None, None) => "all".into(),
        }
    }

    /// Moves each cut to the shortest nearby decimal that no value lies beyond.
    fn tidy<V: MaybeReal>(cuts: impl Iterator<Item = f64>, sorted: &[f64], count: usize) -> Self {
        let slack = (sorted[sorted.len() - 1] / 1e3 - sorted[0] / 1e3) / count as f64;
        let rows_below = |edge: f64| {
            let edge: f64 = V::Present::narrow(edge).into();
            sorted.partition_point(|&value| value < edge)
        };
        let shorten = |cut: f64| {
            let below = rows_below(cut);
            let inside = cut.midpoint(sorted[below.saturating_sub(1)].max(cut - slack));
            (1..17)
                .flat_map(|digits| [round(cut, digits), round(inside, digits)])
                .find(|&edge| (edge - cut).abs() <= slack && rows_below(edge) == below)
                .unwrap_or(cut)
        };
        let mut edges: Vec<f64> = cuts.map(shorten).collect();
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        Self { edges }
    }
}

pub(crate) fn check_finite<V: MaybeReal>(column: &str, values: &[V]) -> Result<()> {
    for (row, value) in values.iter().enumerate() {
        if let Some(value) = value.present().map(Into::<f64>::into).filter(|v| !v.is_finite()) {
            return Err(Error::not_finite(column, row, value));
        }
    }
    Ok(())
}

fn sorted<V: MaybeReal>(values: &[V], count: usize) -> Result<Vec<f64>> {
    if count == 0 {
        return Err(Error::invalid("number of bins", "it must be at least 1"));
    }
    check_limit("bins", count as f64, MOST_BINS)?;
    check_finite("values", values)?;
    let mut sorted: Vec<f64> = values.iter().filter_map(|v| v.present()).map(Into::into).collect();
    if sorted.is_empty() {
        return Err(Error::NoRows { column: "values".into() });
    }
    sorted.sort_unstable_by(f64::total_cmp);
    Ok(sorted)
}

#[cfg(feature = "serde")]
mod stored {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::base::stored::{Stored, load};
    use crate::base::text::exact;

    /// Edges are numbers in version 1 and text in version 2: a JSON reader may load a number
    /// one bit off, which would move a value that lies on the edge.
    #[derive(Serialize, Deserialize)]
    struct Bins<Edge> {
        #[serde(skip_deserializing)]
        version: u32,
        edges: Vec<Edge>,
    }

    impl Serialize for super::Bins {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let edges = self.edges.iter().copied().map(exact).collect();
            Bins { version: Self::VERSION, edges }.serialize(serializer)
        }
    }

    impl<'de> Stored<'de> for super::Bins {
        const NAME: &'static str = "Bins";
        const VERSION: u32 = 2;

        fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
            let edges = if version == 1 {
                Bins::<f64>::deserialize(fields)?.edges
            } else {
                let texts = Bins::<String>::deserialize(fields)?.edges;
                texts.iter().map(|text| text.parse().unwrap_or(f64::NAN)).collect()
            };
            Self::from_edges(&edges).map_err(D::Error::custom)
        }
    }

    impl<'de> Deserialize<'de> for super::Bins {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            load(deserializer)
        }
    }
}
