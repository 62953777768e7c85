//! A half-open interval, which is one bin, and its wording in labels and conditions.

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

/// As its label, so that no result that holds a bin prints an infinity.
impl std::fmt::Debug for Interval {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.label())
    }
}

/// How the ends of a bin are written.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    /// What all the values and edges are whole multiples of, if anything. A bin is then named by
    /// its first value and its last.
    pub(crate) step: Option<f64>,
    pub(crate) text: &'a dyn Fn(f64) -> String,
}

/// Edges that read back as the same numbers. Stored tables hold their bins in these words.
const EXACT: Wording<'static> = Wording { step: None, text: &exact };

impl Interval {
    pub(crate) fn label(self) -> String {
        self.label_in(EXACT)
    }

    /// `< 3.2`, `[3.2, 4.1)` or `≥ 4.1`; with a step, also `5` or `5 to 7`.
    pub(crate) fn label_in(self, wording: Wording<'_>) -> String {
        match (self.edges(wording), wording.step) {
            ((Some(low), Some(high)), None) => format!("[{low}, {high})"),
            ((Some(low), Some(_)), _) if self.is_single(wording) => low,
            ((Some(low), Some(_)), Some(step)) => {
                format!("{low} to {}", (wording.text)(self.high - step))
            }
            ((Some(low), None), _) => format!("≥ {low}"),
            ((None, Some(high)), _) => format!("< {high}"),
            ((None, None), _) => "all".into(),
        }
    }

    /// Whether the bin holds just one value.
    pub(crate) fn is_single(self, wording: Wording<'_>) -> bool {
        wording.step == Some(self.high - self.low)
    }

    /// The inverse of [`label`](Self::label), for a bin that comes as text: stored, or typed.
    pub(super) fn parse(label: &str) -> Option<Self> {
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

    pub(crate) fn condition(self, name: &str) -> String {
        self.condition_in(name, EXACT)
    }

    /// What holds of the column `name` in this bin: `3.2 ≤ x < 4.1`, `5 ≤ x ≤ 7` or `x = 5`.
    pub(crate) fn condition_in(self, name: &str, wording: Wording<'_>) -> String {
        match (self.edges(wording), wording.step) {
            ((Some(low), Some(high)), None) => format!("{low} ≤ {name} < {high}"),
            ((Some(low), Some(_)), _) if self.is_single(wording) => format!("{name} = {low}"),
            ((Some(low), Some(_)), Some(step)) => {
                format!("{low} ≤ {name} ≤ {}", (wording.text)(self.high - step))
            }
            ((Some(low), None), _) => format!("{name} ≥ {low}"),
            ((None, Some(high)), _) => format!("{name} < {high}"),
            ((None, None), _) => format!("{name} present"),
        }
    }

    pub(crate) fn is_same(self, other: Self) -> bool {
        is_same_edge(self.low, other.low) && is_same_edge(self.high, other.high)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        let low = self.low.max(other.low);
        let high = self.high.min(other.high);
        low < high && !is_same_edge(low, high)
    }

    fn edges(self, wording: Wording<'_>) -> (Option<String>, Option<String>) {
        let text = |edge: f64| edge.is_finite().then(|| (wording.text)(edge));
        (text(self.low), text(self.high))
    }
}

fn is_same_edge(left: f64, right: f64) -> bool {
    ordinal(left).abs_diff(ordinal(right)) <= SAME_EDGE
}

#[cfg(test)]
mod tests {
    use super::{Interval, Wording};

    #[test]
    fn whole_numbers_are_named_by_their_first_and_last() {
        let wording = Wording { step: Some(1.0), text: &|number| format!("{number}h") };
        for (low, high, label, condition) in [
            (5.0, 6.0, "5h", "x = 5h"),
            (5.0, 8.0, "5h to 7h", "5h ≤ x ≤ 7h"),
            (f64::NEG_INFINITY, 5.0, "< 5h", "x < 5h"),
            (5.0, f64::INFINITY, "≥ 5h", "x ≥ 5h"),
        ] {
            let bin = Interval { low, high };
            assert_eq!([bin.label_in(wording), bin.condition_in("x", wording)], [label, condition]);
        }
    }
}
