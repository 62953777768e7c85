//! One bin, and its label.

use crate::base::real::ordinal;
use crate::base::text::exact;

/// Edges this many floats apart are one edge, since a JSON reader may round a number wrongly.
const SAME_EDGE: u64 = 4;

/// The numbers from `low` up to, but without, `high`. Either may be infinite.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl std::fmt::Debug for Interval {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.label())
    }
}

impl Interval {
    pub(crate) fn label(self) -> String {
        match self.edges() {
            (Some(low), Some(high)) => format!("[{low}, {high})"),
            (Some(low), None) => format!("≥ {low}"),
            (None, Some(high)) => format!("< {high}"),
            (None, None) => "all".into(),
        }
    }

    /// The inverse of [`label`](Self::label), for a bin that comes as text: stored, or typed.
    pub(crate) fn parse(label: &str) -> Option<Self> {
        let (low, high) = match label.split_once(' ') {
            Some(("<", high)) => ("-inf", high),
            Some(("≥", low)) => (low, "inf"),
            Some((low, high)) => {
                (low.strip_prefix('[')?.strip_suffix(',')?, high.strip_suffix(')')?)
            }
            None => (label == "all").then_some(("-inf", "inf"))?,
        };
        Some(Self { low: low.parse().ok()?, high: high.parse().ok()? })
            .filter(|bin| bin.low < bin.high)
    }

    /// What holds of the column `name` in this bin.
    pub(crate) fn condition(self, name: &str) -> String {
        match self.edges() {
            (Some(low), Some(high)) => format!("{low} ≤ {name} < {high}"),
            (Some(low), None) => format!("{name} ≥ {low}"),
            (None, Some(high)) => format!("{name} < {high}"),
            (None, None) => format!("{name} present"),
        }
    }

    pub(crate) fn is_same(self, other: Self) -> bool {
        is_same_edge(self.low, other.low) && is_same_edge(self.high, other.high)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        low < high && !is_same_edge(low, high)
    }

    fn edges(self) -> (Option<String>, Option<String>) {
        let text = |edge: f64| edge.is_finite().then(|| exact(edge));
        (text(self.low), text(self.high))
    }
}

fn is_same_edge(left: f64, right: f64) -> bool {
    ordinal(left).abs_diff(ordinal(right)) <= SAME_EDGE
}
