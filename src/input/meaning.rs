//! What a label stands for: just its text, a value or a bin.

use std::hash::Hash;

#[cfg(feature = "serde")]
use super::interval::Interval;
use super::numbering::index_of;
use crate::base::real::shortest;

/// What a character's labels were made from, which decides how they are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum LabelKind {
    /// `1.1` and `1.10` are two labels.
    #[default]
    Text,
    /// Numbers, booleans or times: `17` and `17.0` are one value.
    Values,
    /// The intervals of some [`Bins`](crate::Bins).
    Bins,
}

#[cfg(feature = "serde")]
impl LabelKind {
    /// The kind of labels that were stored without one, as far as their text shows it.
    pub(crate) fn of_stored(labels: &[Option<String>]) -> Self {
        let texts = || labels.iter().flatten();
        if texts().all(|text| Interval::parse(text).is_some()) && texts().any(|text| text != "all")
        {
            Self::Bins
        } else if texts().all(|text| number(text).is_some()) && texts().any(|t| t.ends_with(".0")) {
            Self::Values
        } else {
            Self::Text
        }
    }
}

/// Whether `label` hashes as just the integer or boolean that it prints as. This finds a wrapper
/// such as `NonZeroU32` or `struct Id(u32)`.
pub(super) fn hashes_as_number(label: &impl Hash, text: &str) -> bool {
    fn index_as<T: std::str::FromStr + Hash>(text: &str) -> Option<u64> {
        index_of(&text.parse::<T>().ok()?)
    }
    let index = index_of(label);
    index.is_some()
        && [index_as::<u64>(text), index_as::<i64>(text), index_as::<bool>(text)].contains(&index)
}

/// What a label says, however it is spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum LabelValue {
    Whole(i128),
    /// The bits of any other number.
    Real(u64),
    /// Seconds and nanoseconds since 1970.
    #[cfg(feature = "arrow")]
    Time {
        has_zone: bool,
        since: (i64, u32),
    },
}

impl LabelValue {
    pub(super) fn parse(label: &str) -> Option<Self> {
        let value = match label {
            "false" => Some(Self::Whole(0)),
            "true" => Some(Self::Whole(1)),
            _ => number(label),
        };
        #[cfg(feature = "arrow")]
        let value = value.or_else(|| time(label));
        value
    }

    /// The category of a label, in words. Labels of different categories are never equal.
    pub(super) fn category(value: Option<Self>) -> &'static str {
        match value {
            None => "text",
            Some(Self::Whole(_) | Self::Real(_)) => "numbers",
            #[cfg(feature = "arrow")]
            Some(Self::Time { has_zone: true, .. }) => "times with a zone",
            #[cfg(feature = "arrow")]
            Some(Self::Time { has_zone: false, .. }) => "dates or times without a zone",
        }
    }
}

/// A decimal without the zeros that end its fraction.
pub(crate) fn trim_zeros(decimal: &str) -> &str {
    if decimal.contains('.') && !decimal.contains(['e', 'E']) {
        decimal.trim_end_matches('0').trim_end_matches('.')
    } else {
        decimal
    }
}

fn number(label: &str) -> Option<LabelValue> {
    let label = trim_zeros(label);
    if let Ok(whole) = label.parse() {
        return Some(LabelValue::Whole(whole));
    }
    let real = label.parse::<f64>().ok().filter(|real| !real.is_nan())?;
    let digits = label.split(['e', 'E']).next()?.trim_start_matches(['-', '+', '0', '.']);
    if digits.bytes().filter(u8::is_ascii_digit).count() > 17 {
        // An `f64` cannot hold so many digits, and would make different numbers equal.
        None
    } else if real.fract() == 0.0 && real.abs() < 1e38 {
        Some(LabelValue::Whole(real as i128))
    } else if f64::from(real as f32) == real {
        // 0.10000000149011612 is the `f32` 0.1, widened.
        Some(LabelValue::Real(shortest(real, f32::EPSILON.into()).to_bits()))
    } else {
        Some(LabelValue::Real(real.to_bits()))
    }
}

#[cfg(feature = "arrow")]
fn time(label: &str) -> Option<LabelValue> {
    let utc: arrow_array::timezone::Tz = "+00:00".parse().ok()?;
    let time = arrow_cast::parse::string_to_datetime(&utc, label).ok()?;
    let has_zone = label.get("1970-01-01".len()..)?.contains(['Z', '+', '-']);
    Some(LabelValue::Time { has_zone, since: (time.timestamp(), time.timestamp_subsec_nanos()) })
}
