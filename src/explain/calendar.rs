//! What an effect reads from a column: its values, or one calendar field of its dates and times.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};

use super::constants::FEWEST_CYCLES;
use crate::base::error::{Error, Result};
use crate::base::text::{exact, grouped, round};
use crate::input::bins::fit::Distribution;
use crate::input::character::Character;
use crate::input::shared::SharedValues;
use crate::input::table::Numbers;
use crate::input::times::SECONDS_PER_DAY;

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// Days are numbered as in a leap year, so that 25 December has the same number in every year.
const LEAP_YEAR: i16 = 2000;
/// The number of every month's last day.
const LAST_DAY: i8 = 31;
/// The first business days of two months can be this close.
const SHORTEST_MONTH: f64 = 25.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field {
    /// The levels or the numbers of a column that holds no dates.
    Value,
    /// The date or time itself.
    Trend,
    Weekday,
    DayOfYear,
    Hour,
    DayOfMonth,
    Month,
    /// The hour, with its fraction to five minutes.
    TimeOfDay,
}

impl Field {
    /// The fields of a numeric column that may have an effect.
    pub(super) fn of(column: &Numbers, weights: &[f64]) -> Vec<Self> {
        if !column.is_time {
            return vec![Self::Value];
        }
        let rows = column.values.iter().copied().zip(weights.iter().copied());
        let Some(Distribution { values: times, .. }) = Distribution::new(rows, column.epsilon)
        else {
            return vec![Self::Trend];
        };
        // The outer twentieths do not count, so that a placeholder such as 1970-01-01 changes nothing.
        let inner = &times[times.len().div_ceil(20).min((times.len() - 1) / 2)..];
        let inner = &inner[..2 * inner.len() - times.len()];
        let steps =
            Vec::from_iter(inner.windows(2).map(|pair| (pair[1] - pair[0]) / SECONDS_PER_DAY));
        let span = steps.iter().sum::<f64>() / steps.len().max(1) as f64 * times.len() as f64;
        let is_monthly = steps.iter().all(|&step| step >= SHORTEST_MONTH);
        let differ_within = |period: f64| {
            let minute = |time: &f64| (time.rem_euclid(period) / 300.0).floor();
            inner.iter().any(|time| minute(time) != minute(&inner[0]))
        };
        let cycles = [
            (Self::Weekday, 7.0, !is_monthly),
            (Self::DayOfMonth, 31.0, !is_monthly),
            (if is_monthly { Self::Month } else { Self::DayOfYear }, 365.0, true),
            (
                if differ_within(3600.0) { Self::TimeOfDay } else { Self::Hour },
                1.0,
                !is_monthly && differ_within(SECONDS_PER_DAY),
            ),
        ];
        let shown =
            cycles.into_iter().filter(|&(_, days, shows)| shows && span >= FEWEST_CYCLES * days);
        std::iter::once(Self::Trend).chain(shown.map(|(field, ..)| field)).collect()
    }

    /// Whether it comes round again, as the weekday does.
    pub(super) fn is_cycle(self) -> bool {
        !matches!(self, Self::Value | Self::Trend)
    }

    /// The name of this field of `column`.
    pub(super) fn name(self, column: &str) -> String {
        let field = match self {
            Self::Value | Self::Trend => return column.into(),
            Self::Weekday => "weekday",
            Self::DayOfMonth => "day of month",
            Self::DayOfYear => "day of year",
            Self::Month => "month",
            Self::Hour | Self::TimeOfDay => "hour",
        };
        format!("{column} ({field})")
    }

    /// The names of its values, if it is read as labels.
    pub(super) fn labels(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Weekday => Some(&WEEKDAYS),
            Self::Month => Some(&MONTHS),
            _ => None,
        }
    }

    /// This field of a column of dates as a character with its [`labels`](Self::labels).
    pub(super) fn character(self, name: &str, column: &Numbers) -> Result<Character> {
        let code = |number: &f64| if number.is_nan() { -1 } else { *number as i8 };
        let codes = Vec::from_iter(self.numbers(name, column)?.iter().map(code));
        Character::from_codes(self.name(name), &codes, self.labels().expect("a field with labels"))
    }

    /// Its number in each row, with NaN for a missing one.
    pub(super) fn numbers(self, name: &str, column: &Numbers) -> Result<SharedValues> {
        if column.is_time == (self == Self::Value) {
            let [before, now] =
                if column.is_time { ["numbers", "dates"] } else { ["dates", "numbers"] };
            return Err(Error::invalid(
                "column",
                format!("`{name}` held {before} before, but now holds {now}"),
            ));
        }
        let field: fn(DateTime) -> f64 = match self {
            Self::Value | Self::Trend => return Ok(column.values.clone()),
            Self::Weekday => |time| time.weekday().to_monday_zero_offset().into(),
            Self::DayOfMonth => {
                |time| if time.day() == time.days_in_month() { LAST_DAY } else { time.day() }.into()
            }
            Self::DayOfYear => {
                |time| date(LEAP_YEAR, time.month(), time.day()).day_of_year().into()
            }
            Self::Month => |time| (time.month() - 1).into(),
            Self::Hour => |time| time.hour().into(),
            Self::TimeOfDay => {
                |time| (60.0 * f64::from(time.hour()) + f64::from(time.minute() / 5 * 5)) / 60.0
            }
        };
        let number = |&seconds: &f64| clock(seconds).map_or(f64::NAN, field);
        Ok(SharedValues::from(column.values.iter().map(number).collect::<Vec<_>>()))
    }

    /// The step between its neighbouring whole values.
    pub(crate) fn unit(self) -> f64 {
        if self == Self::Trend { SECONDS_PER_DAY } else { 1.0 }
    }

    /// For a time, the roundest one from `low` to `high` on the clock: a midnight, or else a full
    /// hour, a half, and so on. `None` for other fields, and between two seconds.
    pub(super) fn roundest_time(self, low: f64, high: f64) -> Option<f64> {
        let seconds = match self {
            Self::Trend => 1.0,
            Self::TimeOfDay => 3600.0,
            _ => return None,
        };
        let middle = low.midpoint(high) * seconds;
        let nearest = |step: f64| (middle / step).round() * step / seconds + 0.0;
        let steps = [SECONDS_PER_DAY, 3600.0, 1800.0, 900.0, 300.0, 60.0, 1.0];
        steps.into_iter().map(nearest).find(|time| (low..=high).contains(time))
    }

    /// A round step by which to give a rate along numbers of this `width`, and its name.
    pub(super) fn step_within(self, width: f64) -> (f64, String) {
        let times = [
            (365.25 * SECONDS_PER_DAY, "year"),
            (SECONDS_PER_DAY, "day"),
            (3600.0, "hour"),
            (1.0, "second"),
        ];
        match self {
            Self::Value => {
                // A step of 1 is the plainest, unless it is far too small or too large to matter.
                let step = if (1.0..=300.0).contains(&width) {
                    1.0
                } else {
                    10_f64.powf((width / 3.0).log10().floor())
                };
                (step, format!("{} more", grouped(step, 1)))
            }
            Self::Trend => {
                let (step, name) =
                    times.into_iter().find(|time| 2.0 * time.0 <= width).unwrap_or(times[3]);
                (step, name.into())
            }
            Self::Hour | Self::TimeOfDay => (1.0, "hour".into()),
            _ => (1.0, "day".into()),
        }
    }

    /// [`text`](Self::text) for a report, where a few digits are plenty.
    pub(crate) fn rounded_text(self, number: f64) -> String {
        match self {
            Self::Value if number.fract() != 0.0 => {
                exact(round(number, 4.max(2 + number.abs().log10() as usize)))
            }
            _ => self.text(number),
        }
    }

    /// One of its numbers as people write it.
    pub(crate) fn text(self, number: f64) -> String {
        let text = match self {
            Self::Value | Self::Weekday | Self::Month | Self::Hour => None,
            Self::Trend => clock(number).map(time_text),
            Self::DayOfMonth => (number == f64::from(LAST_DAY)).then(|| "last".into()),
            Self::DayOfYear => {
                let day = date(LEAP_YEAR, 1, 1).with().day_of_year(number as i16).build();
                day.ok().map(|day| day.strftime("%b %-d").to_string())
            }
            Self::TimeOfDay => clock((3600.0 * number).round()).map(|time| {
                time.strftime(if time.second() == 0 { "%R" } else { "%T" }).to_string()
            }),
        };
        text.unwrap_or_else(|| exact(number))
    }
}

/// The calendar's reading of seconds since 1970, to the microsecond, or `None` for NaN.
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
