//! What a label stands for: just its text, a value or a bin.
//!
//! New rows may spell a value otherwise than the fitted ones did, as 17.0 for 17. So labels that
//! came from numbers, booleans or times are compared by value.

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
    /// Seconds and nanoseconds since 1 March of the year 0.
    Time {
        has_zone: bool,
        since: (i64, u32),
    },
}

impl LabelValue {
    pub(super) fn parse(label: &str) -> Option<Self> {
        match label {
            "false" => Some(Self::Whole(0)),
            "true" => Some(Self::Whole(1)),
            _ => number(label).or_else(|| time(label)),
        }
    }

    /// The category of a label, in words. Labels of different categories are never equal.
    pub(super) fn category(value: Option<Self>) -> &'static str {
        match value {
            None => "text",
            Some(Self::Whole(_) | Self::Real(_)) => "numbers",
            Some(Self::Time { has_zone: true, .. }) => "times with a zone",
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

/// A date, or a date and time, as RFC 3339 and Arrow write it: `2024-03-01T09:30:00.5+01:00`.
/// Every build must read the labels of a stored model alike, so this takes no optional crate.
fn time(label: &str) -> Option<LabelValue> {
    let (date, clock) = label.split_once(['T', 't', ' ']).unwrap_or((label, "00:00:00"));
    let (clock, zone) = clock.split_at(clock.find(['Z', 'z', '+', '-']).unwrap_or(clock.len()));
    let (clock, fraction) = clock.trim_end().split_once('.').unwrap_or((clock.trim_end(), ""));
    let offset = match zone.split_at_checked(1) {
        None | Some(("Z" | "z", "")) => 0,
        Some(("-", offset)) => -seconds_of(offset)?,
        Some((_, offset)) => seconds_of(offset)?,
    };
    let seconds = 86_400 * days_of(date)? + seconds_of(clock)? - offset;
    let nanoseconds = format!("{fraction:0<9.9}").parse().ok()?;
    Some(LabelValue::Time { has_zone: !zone.is_empty(), since: (seconds, nanoseconds) })
}

/// The seconds in `hh`, `hh:mm` or `hh:mm:ss`, with or without the colons.
fn seconds_of(clock: &str) -> Option<i64> {
    let digits = clock.replace(':', "");
    let number: i64 = format!("{digits:0<6}").parse().ok()?;
    matches!(digits.len(), 2 | 4 | 6)
        .then(|| 3600 * (number / 10_000) + 60 * (number / 100 % 100) + number % 100)
}

/// The day number of `yyyy-mm-dd` in the Gregorian calendar.
fn days_of(date: &str) -> Option<i64> {
    let (year, rest) = date.split_at_checked(date.len().checked_sub("-mm-dd".len())?)?;
    let (month, day) = rest.strip_prefix('-')?.split_once('-')?;
    let [year, month, day] =
        [year, month, day].map(|field| field.parse::<i32>().map(i64::from).ok());
    // Counting years from March puts the leap day last, and gives any five months 153 days.
    let start_of = |months: i64| {
        let year = months.div_euclid(12);
        let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
        365 * year + leap_days + (153 * months.rem_euclid(12) + 2) / 5
    };
    let months = 12 * year? + month.filter(|month| (1..=12).contains(month))? - 3;
    Some(start_of(months) + day? - 1)
        .filter(|days| (start_of(months)..start_of(months + 1)).contains(days))
}

#[cfg(all(test, feature = "arrow"))]
mod tests {
    use proptest::prelude::*;

    use super::LabelValue;

    proptest! {
        #![proptest_config(crate::base::seeded(2000))]

        #[test]
        fn times_are_read_as_arrow_reads_them(
            label in "(\\+1|-)?[012][09][0-9]{2}-[01][0-9]-[0-3][0-9]\
                      ([T ][01][0-9](:[0-5][0-9]){2}(\\.[0-9]{1,11})?(Z|[+-]0[0-9](:?[03]0)?)?)?",
        ) {
            let utc: arrow_array::timezone::Tz = "+00:00".parse().unwrap();
            let expected = arrow_cast::parse::string_to_datetime(&utc, &label).ok();
            let since = |label| match LabelValue::parse(label) {
                Some(LabelValue::Time { since, .. }) => Some(since),
                _ => None,
            };
            let epoch = since("1970-01-01").unwrap().0;
            prop_assert_eq!(
                since(&label).map(|(seconds, nanoseconds)| (seconds - epoch, nanoseconds)),
                expected.map(|time| (time.timestamp(), time.timestamp_subsec_nanos()))
            );
        }
    }
}
