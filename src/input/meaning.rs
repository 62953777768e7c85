//! What a label's text stands for, and the order in which labels are read.

#[cfg(feature = "serde")]
use super::bins::Interval;
use crate::base::real::shortest;

/// What a character's labels were made from, which decides how they are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Kind {
    /// `1.1` and `1.10` are two labels.
    #[default]
    Text,
    /// Numbers, booleans or times: `17` and `17.0` are one value.
    Values,
    /// The intervals of some [`Bins`](crate::Bins).
    Bins,
}

impl Kind {
    /// The kind of labels of type `L`.
    pub(crate) fn of<L>() -> Self {
        let is_value = is_small_integer::<L>() || matches!(type_name::<L>(), "u128" | "i128");
        if is_value { Self::Values } else { Self::Text }
    }

    pub(crate) fn of_items<I: Iterator>(_: &I) -> Self {
        Self::of::<I::Item>()
    }

    /// The kind of labels that were stored without one, where their form gives it away.
    #[cfg(feature = "serde")]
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

/// A borrowed type has no `TypeId`, so its name must tell. Any but a primitive has a path in it.
fn type_name<L>() -> &'static str {
    std::any::type_name::<L>().trim_start_matches('&')
}

/// Whether `L` is a boolean or an integer of up to 64 bits, or a reference to one.
pub(super) fn is_small_integer<L>() -> bool {
    "bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize".split(' ').any(|name| name == type_name::<L>())
}

/// What a label says, however it is spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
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

impl Value {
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

    /// The sort of thing that a label is. Labels of different sorts are never equal.
    pub(super) fn sort(value: Option<Self>) -> &'static str {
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

fn number(label: &str) -> Option<Value> {
    let label = trim_zeros(label);
    if let Ok(whole) = label.parse() {
        return Some(Value::Whole(whole));
    }
    let real = label.parse::<f64>().ok().filter(|real| !real.is_nan())?;
    let digits = label.split(['e', 'E']).next()?.trim_start_matches(['-', '+', '0', '.']);
    if digits.bytes().filter(u8::is_ascii_digit).count() > 17 {
        // An `f64` would make it equal to its neighbours.
        None
    } else if real.fract() == 0.0 && real.abs() < 1e38 {
        Some(Value::Whole(real as i128))
    } else if f64::from(real as f32) == real {
        // 0.10000000149011612 is the `f32` 0.1, widened.
        Some(Value::Real(shortest(real, f32::EPSILON.into()).to_bits()))
    } else {
        Some(Value::Real(real.to_bits()))
    }
}

#[cfg(feature = "arrow")]
fn time(label: &str) -> Option<Value> {
    let utc: arrow_array::timezone::Tz = "+00:00".parse().ok()?;
    let time = arrow_cast::parse::string_to_datetime(&utc, label).ok()?;
    let has_zone = label.get("1970-01-01".len()..)?.contains(['Z', '+', '-']);
    Some(Value::Time { has_zone, since: (time.timestamp(), time.timestamp_subsec_nanos()) })
}

/// A key that sorts numbers and bins by size, and all other text after them. Text that starts
/// with a number, such as `5 years`, counts as that number.
pub(crate) fn reading_size(label: &str) -> (i64, i128) {
    let mut words = label.split(['<', '≥', '[', ',', ' ']);
    let first = words.find(|word| !word.is_empty()).unwrap_or_default();
    let size = first.parse::<f64>().ok().filter(|size| !size.is_nan()).map_or(i64::MAX, ordered);
    // Large whole numbers can share an `f64`.
    (size, first.parse().unwrap_or(0))
}

/// Each label's place in reading order: by [`reading_size`], then as text, and the missing level
/// last. Of two bins of one size, `< 5` thus precedes `[5, 20)`.
pub(crate) fn reading_ranks(labels: &[Option<String>]) -> Vec<u32> {
    ranks_by(labels.len(), |level| {
        let label = labels[level].as_deref();
        (label.is_none(), label.map(reading_size), label)
    })
}

/// The place of each of `count` levels, when they are sorted by `key`.
pub(super) fn ranks_by<K: Ord>(count: usize, key: impl Fn(usize) -> K) -> Vec<u32> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_cached_key(|&level| key(level));
    let mut ranks = vec![0; count];
    order.into_iter().zip(0..).for_each(|(level, rank)| ranks[level] = rank);
    ranks
}

/// An integer that sorts like `number`, and counts the floats between it and 0.
pub(super) fn ordered(number: f64) -> i64 {
    number.abs().to_bits() as i64 * number.signum() as i64
}
