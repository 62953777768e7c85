//! Arrow's timestamps at the ends of a day and of the calendar, and in zones whose rules moved.

use std::sync::Arc;

use arrow_array::{
    Array, RecordBatch, TimestampMicrosecondArray, TimestampNanosecondArray, TimestampSecondArray,
};
#[cfg(feature = "explain")]
use condmean::Explainer;
use condmean::{Error, Table};

use crate::support::*;

const DAY: i64 = 86_400;
const YEAR_10_000: i64 = 253_402_300_800;

fn table(times: impl Array + 'static) -> Result<Table, Error> {
    let batch = RecordBatch::try_from_iter([("time", Arc::new(times) as _)]).unwrap();
    Table::from_arrow(&batch, &["time"], &[])
}

/// The hours by which the clock of `zone` is ahead of UTC at an instant.
fn offset(zone: &str, instant: i64) -> Result<f64, Error> {
    let table = table(TimestampSecondArray::from(vec![instant]).with_timezone(zone))?;
    Ok((table.numbers("time")?[0] - instant as f64) / 3600.0)
}

#[test]
fn zones_follow_their_current_rules_to_the_end_of_the_calendar() {
    let noon = |day: &str| format!("{day}T12:00Z").parse::<jiff::Timestamp>().unwrap().as_second();
    assert_eq!(offset("America/Vancouver", noon("2025-12-15")), Ok(-8.0));
    assert_eq!(offset("America/Vancouver", noon("2026-12-15")), Ok(-7.0));
    assert_eq!(offset("Europe/Berlin", noon("2100-07-15")), Ok(2.0));
    assert_eq!(offset("Australia/Sydney", YEAR_10_000 - DAY / 2), Ok(11.0));
    assert_eq!(offset("America/New_York", YEAR_10_000), Ok(-5.0));
    refused(offset("Asia/Tokyo", YEAR_10_000 - 1), &["`time`", "9999"]);
}

#[test]
fn an_offset_is_read_in_each_of_its_forms() {
    for (zone, hours) in [("+05:30", 5.5), ("-0330", -3.5), ("+09", 9.0), ("UTC", 0.0)] {
        assert_eq!(offset(zone, 0), Ok(hours));
    }
    for zone in ["+5", "+05:61", "Etc/Unknown"] {
        refused(offset(zone, 0), &["unknown time zone", zone]);
    }
}

#[cfg(feature = "explain")]
#[test]
fn the_last_instant_of_a_friday_is_on_that_friday() {
    // Simulated sales from Saturday 2023-01-07, which are higher by 10 on Fridays.
    let saturday: i32 = 19_364;
    let days = Vec::from_iter(saturday..saturday + 210);
    let sales = Vec::from_iter((0..210).map(|at| f64::from(10 * i32::from(at % 7 == 6) + at % 2)));
    let dated = Table::new().with_dates("time", &days).unwrap();
    let found = Explainer::new().explain(&sales, &dated, ["time"]).unwrap();
    let prediction = |table: Result<Table, Error>| found.predict(&table.unwrap()).unwrap()[0].mean;

    let midnight = i64::from(saturday + 7) * DAY * 1_000_000_000;
    close(prediction(table(TimestampNanosecondArray::from(vec![midnight - 1]))), 10.5, 0.5);
    close(prediction(table(TimestampNanosecondArray::from(vec![midnight]))), 0.5, 0.5);
    // Databases write this for "no end". 9999-12-31 is a Friday too.
    let last = TimestampMicrosecondArray::from(vec![YEAR_10_000 * 1_000_000 - 1]);
    close(prediction(table(last)), 10.5, 0.5);
}
