//! What an effect reads from a column: its values, or one part of its dates and times.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use crate::base::error::{Error, Result};
use crate::base::text::exact;
use crate::input::character::Character;
use crate::input::table::Numbers;
use crate::input::times::SECONDS_PER_DAY;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// Days are numbered as in a leap year, so that 25 December has the same number in every year.
const LEAP_YEAR: i32 = 2000;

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
        let part: fn(NaiveDateTime) -> u32 = match self {
            Self::Value | Self::Trend => return Ok(Cow::Borrowed(&column.values)),
            Self::Weekday => |time| time.weekday().num_days_from_monday(),
            Self::DayOfYear => |time| time.with_year(LEAP_YEAR).map_or(0, |day| day.ordinal()),
            Self::Hour => |time| time.hour(),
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
            Self::Trend => clock(number).map(|time| match time.time() {
                NaiveTime::MIN => time.date().to_string(),
                _ => time.to_string(),
            }),
            Self::DayOfYear => NaiveDate::from_yo_opt(LEAP_YEAR, number as u32)
                .map(|day| day.format("%b %-d").to_string()),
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
fn clock(seconds: f64) -> Option<NaiveDateTime> {
    let time = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64);
    time.filter(|_| !seconds.is_nan()).map(|time| time.naive_utc())
}
