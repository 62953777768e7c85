//! Dates and times, as seconds since 1970-01-01 00:00 on the clock in which they are written.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use regex::Regex;

use super::cells::Cell;

pub const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// The shapes of a date, which are narrow enough to pass over a version such as `1.2.10`.
static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u) ^
        (?: (?:mon|tue|wed|thu|fri|sat|sun) [a-z]* ,? \s )?
        (?<date> \d{4} [-/.] \d\d? [-/.] \d\d?
               | \d\d? [-/.] \d\d? [-/.] \d{4}
               | \d\d? / \d\d? / \d\d
               | \d\d [-.] \d\d [-.] \d\d
               | \d\d? [-/.\s]+ [a-z]{3,9} [-/.,\s]+ \d\d (?:\d\d)?
               | [a-z]{3,9} [-.\s]+ (?: \d\d? ,? \s )? \d{4}
               | \d{4} - \d\d )
        (?: [T,\s]+ (?<time> \d\d? : \d\d (?: :\d\d )? ) (?: [.,]\d+ )? \s* (?<half> [ap]m )?
            \s* (?: Z | UTC | GMT )? (?: [-+] \d\d (?: :?\d\d )? )? )? $";
    Regex::new(pattern).expect("a valid pattern")
});

/// A heading under which bare numbers may be dates, such as `order_date` or `DateKey`.
pub fn is_date_heading(name: &str) -> bool {
    let mut words = name.split(|letter: char| !letter.is_alphabetic());
    words.any(|word| word.eq_ignore_ascii_case("date"))
        || name.contains("Date")
        || name.eq_ignore_ascii_case("day")
}

/// The seconds of `20230113`, or of a spreadsheet's count of days from 1954 to 2064.
fn parse_number(cell: &str) -> Option<i64> {
    const SERIAL_OF_1970: f64 = 25_569.0;
    if let Some(serial) = cell.parse().ok().filter(|serial| (20_000.0..60_000.0).contains(serial)) {
        return Some(f64::round((serial - SERIAL_OF_1970) * SECONDS_PER_DAY as f64) as i64);
    }
    let date = Date::strptime("%Y%m%d", cell).ok().filter(|_| cell.len() == 8)?;
    Some(DateTime::from(date).duration_since(EPOCH).as_secs())
}

/// Which comes first in a date such as `01/02/2023`.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A cell's seconds if the day comes first, and if the month does.
fn parse(cell: &str) -> Option<[Option<i64>; 2]> {
    let cell = cell.replace(char::is_whitespace, " ");
    let parts = SHAPE.captures(&cell)?;
    let mut fields: Vec<&str> = parts["date"].split(['-', '/', '.', ',', ' ']).collect();
    fields.retain(|field| !field.is_empty());
    // A month stands for its first day.
    fields.resize(3, "1");
    let date = fields.join("-");
    let part = |name, default| parts.name(name).map_or(default, |part| part.as_str());
    let clock = [part("time", "0:00"), part("half", "")].concat();
    let mut clocks = ["%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p"].into_iter();
    let time = clocks.find_map(|format| Time::strptime(format, &clock).ok())?;
    let seconds = |in_order: [&str; 2]| {
        let either_way = [
            "%Y-%m-%d", "%d-%B-%Y", "%d-%b-%Y", "%d-%B-%y", "%d-%b-%y", "%B-%d-%Y", "%b-%d-%Y",
            "%B-%Y-%d", "%b-%Y-%d",
        ];
        let formats = either_way.into_iter().chain(in_order);
        // `%Y` would take the 23 of `1/13/23` for the year 23.
        let mut dates = formats.filter_map(|format| Date::strptime(format, &date).ok());
        Some(
            dates
                .find(|date| date.year() >= 1000)?
                .to_datetime(time)
                .duration_since(EPOCH)
                .as_secs(),
        )
    };
    let readings = [["%d-%m-%Y", "%d-%m-%y"], ["%m-%d-%Y", "%m-%d-%y"]].map(seconds);
    (readings != [None, None]).then_some(readings)
}

/// A column's different cells, each read in both orders; `None` for a cell that is no date.
pub struct Dates(pub Vec<Option<[Option<i64>; 2]>>);

impl Dates {
    pub fn new(name: &str, cells: &[Cell]) -> Self {
        let takes_numbers = is_date_heading(name);
        let number = |text| takes_numbers.then(|| parse_number(text)).flatten();
        let readings = |text| number(text).map(|time| [Some(time); 2]).or_else(|| parse(text));
        Self(cells.iter().map(|cell| readings(cell.text)).collect())
    }

    /// The order that some cell proves, as `1/13/2023` does.
    pub fn proven_order(&self) -> Option<DateOrder> {
        self.0.iter().flatten().find_map(|readings| match readings {
            [_, None] => Some(DateOrder::DayFirst),
            [None, _] => Some(DateOrder::MonthFirst),
            _ => None,
        })
    }

    /// Each cell's seconds, or what is wrong with it.
    pub fn values(&self, order: Option<DateOrder>) -> Vec<Result<i64, &'static str>> {
        let value = |readings: &Option<[Option<i64>; 2]>| {
            let [day_first, month_first] = readings.ok_or("is not a date")?;
            let mixed = "has its day and month in another order than the cells above it";
            match order {
                Some(DateOrder::DayFirst) => day_first.ok_or(mixed),
                Some(DateOrder::MonthFirst) => month_first.ok_or(mixed),
                None => day_first.filter(|_| day_first == month_first).ok_or(
                    "could have the day or the month first, and no other cell shows which; \
                     add --dates day-first or --dates month-first",
                ),
            }
        };
        self.0.iter().map(value).collect()
    }
}

/// The date and time of seconds that were read here.
pub fn calendar(seconds: i64) -> DateTime {
    EPOCH + SignedDuration::from_secs(seconds)
}

/// The date in ISO form, with the time unless that is midnight.
pub fn show(seconds: i64) -> String {
    calendar(seconds).strftime("%F %T").to_string().trim_end_matches(" 00:00:00").into()
}
