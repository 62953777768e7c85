//! Dates and times, which a table holds as seconds on the local clock.

use crate::base::error::{Error, Result};

pub(crate) const SECONDS_PER_DAY: f64 = 86_400.0;

/// The start of the year 0, and that of the year 10,000. A count outside them is almost always
/// one of milliseconds that was taken for seconds.
const YEARS: std::ops::Range<f64> = -62_167_219_200.0..253_402_300_800.0;

/// Checks seconds since 1970-01-01 00:00, with NaN if missing.
pub(crate) fn check_times(column: &str, seconds: &[f64]) -> Result<()> {
    let Some(row) = seconds.iter().position(|time| !time.is_nan() && !YEARS.contains(time)) else {
        return Ok(());
    };
    let reason = format!(
        "`{column}` is outside the years 0 to 9999 at row index {row}; is it counted in another unit?"
    );
    Err(Error::invalid("time", reason))
}
