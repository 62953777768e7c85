//! What an effect reads from a column: its values, or one part of its dates and times.

use std::borrow::Cow;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};

use crate::base::error::{Error, Result};
use crate::base::text::exact;
use crate::input::character::Character;
use crate::input::table::Numbers;
use crate::input::times::SECONDS_PER_DAY;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// Days are numbered as in a leap year, so that 25 December has the same number in every year.
const LEAP_YEAR: i16 = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Part {
    /// The labels or the numbers of a column that holds no dates.
    Value,
    /// The date or time itself.
    Trend,
    Weekday,
    DayOfYear,
    Hour,
}

impl Part {
    /// The parts of a numeric column that may have an effect.
    pub(super) fn of(column: &Numbers, weights: &[f64]) -> Vec<Self> {
        if !column.is_time {
            return vec![Self::Value];
        }
        let times = column.values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
        let times = || times.clone().map(|(&time, _)| time).filter(|time| !time.is_nan());
        let days =
            (times().fold(f64::MIN, f64::max) - times().fold(f64::MAX, f64::min)) / SECONDS_PER_DAY;
        let has_hours = times().any(|time| time % SECONDS_PER_DAY != 0.0);
        // A cycle can be told from the trend only once a good part of it has come round again.
        let repeats = |period: f64| days >= 1.5 * period;
        let cycles = [
            (Self::Weekday, repeats(7.0)),
            (Self::DayOfYear, repeats(365.0)),
            (Self::Hour, has_hours && repeats(1.0)),
        ];
        let cycles = cycles.into_iter().filter_map(|(part, is_offered)| is_offered.then_some(part));
        std::iter::once(Self::Trend).chain(cycles).collect()
    }

    /// The name of this part of `column`.
    pub(super) fn name(self, column: &str) -> String {
        match self {
            Self::Value | Self::Trend => column.into(),
            Self::Weekday => format!("{column} (weekday)"),
            Self::DayOfYear => format!("{column} (day of year)"),
            Self::Hour => format!("{column} (hour)"),
        }
    }

    /// Its number in each row, with NaN for a gap.
    pub(super) fn numbers<'a>(self, name: &str, column: &'a Numbers) -> Result<Cow<'a, [f64]>> {
        if column.is_time == (self == Self::Value) {
            let [before, now] =
                if column.is_time { ["numbers", "dates"] } else { ["dates", "numbers"] };
            return Err(Error::invalid(
                "column",
                format!("`{name}` held {before} before, but now holds {now}"),
            ));
        }
        let part: fn(DateTime) -> i16 = match self {
            Self::Value | Self::Trend => return Ok(Cow::Borrowed(&column.values)),
            Self::Weekday => |time| time.weekday().to_monday_zero_offset().into(),
            Self::DayOfYear => |time| date(LEAP_YEAR, time.month(), time.day()).day_of_year(),
            Self::Hour => |time| time.hour().into(),
        };
        let number = |&seconds: &f64| clock(seconds).map_or(f64::NAN, |time| part(time).into());
        Ok(column.values.iter().map(number).collect())
    }

    /// The step between its neighbouring whole values.
    pub(super) fn unit(self) -> f64 {
        if self == Self::Trend { SECONDS_PER_DAY } else { 1.0 }
    }

    /// One of its numbers as people write it.
    pub(crate) fn text(self, number: f64) -> String {
        let text = match self {
            Self::Value | Self::Weekday | Self::Hour => None,
            Self::Trend => clock(number).map(time_text),
            Self::DayOfYear => {
                let day = date(LEAP_YEAR, 1, 1).with().day_of_year(number as i16).build();
                day.ok().map(|day| day.strftime("%b %-d").to_string())
            }
        };
        text.unwrap_or_else(|| exact(number))
    }
}

/// The weekdays of a column of dates, in order from Monday.
pub(super) fn weekdays(name: &str, column: &Numbers) -> Result<Character> {
    let code = |day: &f64| if day.is_nan() { -1 } else { *day as i8 };
    let codes = Vec::from_iter(Part::Weekday.numbers(name, column)?.iter().map(code));
    Character::from_codes(Part::Weekday.name(name), &codes, &WEEKDAYS)
}

/// The calendar's reading of seconds since 1970, to the microsecond, or `None` for a gap.
fn clock(seconds: f64) -> Option<DateTime> {
    if seconds.is_nan() {
        return None;
    }
    // Rounding must not carry a time into the next second, which may be in the next day.
    let whole = seconds.floor();
    let microseconds = ((seconds - whole) * 1e6).round().min(999_999.0) as i32;
    let start = date(1970, 1, 1).at(0, 0, 0, 1000 * microseconds);
    start.checked_add(SignedDuration::from_secs(whole as i64)).ok()
}

/// Stored class tables are looked up by this text, so its form is part of their format.
fn time_text(time: DateTime) -> String {
    let format = match time.subsec_nanosecond() {
        _ if time.time() == Time::MIN => "%F",
        0 => "%F %T",
        nanoseconds if nanoseconds % 1_000_000 == 0 => "%F %T%.3f",
        _ => "%F %T%.6f",
    };
    time.strftime(format).to_string()
}
