//! Dates and times, as seconds since 1970-01-01 00:00 on the clock in which they are written.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use regex::Regex;

use super::cells::plain;
use super::conventions::{Conventions, Readings};

pub const SECONDS_PER_DAY: i64 = 86_400;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// The shapes of a date, which are narrow enough to pass over a version such as `1.2.10`.
static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) ^
        (?: (?:mon|tue|wed|thu|fri|sat|sun) [a-z]* ,? \s )?
        (?<date> \d{4} [-/.] \d\d? [-/.] \d\d?
               | \d\d? [-/.] \d\d? [-/.] \d{4}
               | \d\d? / \d\d? / \d\d
               | \d\d [-.] \d\d [-.] \d\d
               | \d\d? [-/.\s]+ [a-z]{3,9} [-/.,\s]+ \d\d (?:\d\d)?
               | [a-z]{3,9} [-.\s]+ (?: \d\d? ,? \s )? \d{4}
               | \d{4} - \d\d )
        (?: [t,\s]+ (?<time> \d\d? : \d\d (?: :\d\d )? ) (?: [.,]\d+ )? \s* (?<half> [ap]m )?
            \s* (?: z | utc | gmt )? (?: [-+] \d\d (?: :?\d\d )? )? )? $";
    Regex::new(pattern).expect("a valid pattern")
});

/// A cell's seconds if the day comes first, if the month does, and if the year does.
pub fn parse(cell: &str, conventions: &Conventions) -> Option<Readings> {
    let cell = plain(cell).to_lowercase();
    let parts = SHAPE.captures(&cell)?;
    let part = |name, default| parts.name(name).map_or(default, |part| part.as_str());
    let clock = [part("time", "0:00"), part("half", "")].concat();
    let mut forms = ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p"].into_iter();
    let time = forms.find_map(|form| Time::strptime(form, &clock).ok())?;
    let on = |year: &str, month: &str, day: &str| {
        let first = conventions.first_year.unwrap_or(1970);
        let written: i64 = year.parse().ok()?;
        let year = match year.len() {
            2 => first + (written - first).rem_euclid(100),
            4 => written,
            _ => return None,
        };
        let named = (1..).zip(MONTHS.split(' ')).find(|(_, name)| name.starts_with(month));
        let month = named.map(|(number, _)| number).or(month.parse().ok())?;
        Some(seconds(Date::new(year as i16, month, day.parse().ok()?).ok()?.to_datetime(time)))
    };
    let is_word = |field: &str| field.starts_with(char::is_alphabetic);
    let fields = parts["date"].split(['-', '/', '.', ',', ' ']).filter(|field| !field.is_empty());
    Some(match Vec::from_iter(fields)[..] {
        // A month stands for its first day.
        [month, year] if is_word(month) => [on(year, month, "1"); 3],
        [year, month] => [on(year, month, "1"); 3],
        [month, day, year] if is_word(month) => [on(year, month, day); 3],
        [day, month, year] if is_word(month) => [on(year, month, day); 3],
        [year, month, day] if year.len() == 4 => [on(year, month, day); 3],
        [a, b, c] => [on(c, b, a), on(c, a, b), on(a, b, c)],
        _ => return None,
    })
}

/// The seconds of a number among dates: `20230113`, or five digits that count from `--day-zero`.
pub fn parse_number(cell: &str, conventions: &Conventions) -> Option<f64> {
    if cell.len() == 8 && !cell.contains('.') {
        return Date::strptime("%Y%m%d", cell).ok().map(seconds);
    }
    let elapsed = day_count(cell)? * SECONDS_PER_DAY as f64;
    // The calendar ends in the year 9999.
    Some(seconds(conventions.day_zero.filter(|day| day.year() < 9000)?) + elapsed.round())
}

pub fn day_count(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|days| (1e4..1e5).contains(days))
}

/// Whether `cell` can name two years in a row, as `2005-06` does.
pub fn is_season(cell: &str) -> bool {
    let Some((first, second)) = cell.split_once('-') else { return false };
    first.parse().is_ok_and(|year: u16| format!("{:02}", (year % 100 + 1) % 100) == second)
}

fn seconds(time: impl Into<DateTime>) -> f64 {
    time.into().duration_since(EPOCH).as_secs_f64()
}

/// The date and time of seconds that were read here.
pub fn calendar(seconds: i64) -> DateTime {
    EPOCH + SignedDuration::from_secs(seconds)
}

/// The date in ISO form, with the time unless that is midnight.
pub fn show(seconds: i64) -> String {
    calendar(seconds).strftime("%F %T").to_string().trim_end_matches(" 00:00:00").into()
}
