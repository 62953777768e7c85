//! Arrow's dates, timestamps and durations, which are counts of a unit of time.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDateTime, Offset, TimeDelta, TimeZone};

use super::Chunks;
use crate::base::error::Result;
use crate::input::table::Numbers;
use crate::input::times::SECONDS_PER_DAY;

/// The seconds by which a zone's clock is ahead of UTC, at a time in UTC.
type ZoneOffset = Box<dyn Fn(&NaiveDateTime) -> i32>;

impl Chunks<'_> {
    /// Dates or timestamps, as seconds on the clock of their zone.
    pub(super) fn times(&self) -> Result<Numbers> {
        let (plain_type, unit, zone) = match self.value_type() {
            timestamps @ DataType::Timestamp(unit, zone) => (timestamps, *unit, zone.as_deref()),
            _ => (&DataType::Date64, TimeUnit::Millisecond, None),
        };
        let (offset_at, per_second) = (self.zone_offset(zone)?, per_second(unit));
        let on_clock = |count: i64| {
            let (whole, part) = (count.div_euclid(per_second), count.rem_euclid(per_second));
            // A time beyond the calendar has no offset, and is refused below.
            let utc = DateTime::from_timestamp(whole, 0);
            let offset = utc.map_or(0, |utc| offset_at(&utc.naive_utc()));
            whole as f64 + f64::from(offset) + part as f64 / per_second as f64
        };
        let mut seconds = Vec::with_capacity(self.rows);
        for array in &self.arrays {
            let counts = self.counts(&self.cast(array, plain_type)?)?;
            seconds.extend(counts.iter().map(|count| count.map_or(f64::NAN, on_clock)));
        }
        Numbers::of_times(self.name.into(), seconds)
    }

    /// The counts that stand for `cells`, which are not encoded.
    pub(super) fn counts(&self, cells: &dyn Array) -> Result<Int64Array> {
        Ok(self.cast(cells, &DataType::Int64)?.as_primitive::<Int64Type>().clone())
    }

    /// The position of the first of `cells` that is a timestamp or a duration too large to print.
    /// Arrow would give all such durations one text, and panics on some such timestamps.
    pub(super) fn first_unprintable(&self, cells: &dyn Array) -> Result<Option<usize>> {
        use DataType::{Duration, Timestamp};
        let is_printable = |count: i64| match cells.data_type() {
            Timestamp(unit, _) => {
                // No zone is a whole day from UTC.
                let seconds = (count / per_second(*unit)).saturating_abs();
                DateTime::from_timestamp(seconds.saturating_add(SECONDS_PER_DAY as i64), 0)
                    .is_some()
            }
            Duration(TimeUnit::Second) => TimeDelta::try_seconds(count).is_some(),
            Duration(TimeUnit::Millisecond) => TimeDelta::try_milliseconds(count).is_some(),
            _ => true,
        };
        if !matches!(cells.data_type(), Timestamp(..) | Duration(_)) {
            return Ok(None);
        }
        Ok(self.counts(cells)?.iter().position(|count| !count.is_none_or(is_printable)))
    }

    fn zone_offset(&self, zone: Option<&str>) -> Result<ZoneOffset> {
        fn offset_in(zone: impl TimeZone + 'static) -> ZoneOffset {
            Box::new(move |utc| zone.offset_from_utc_datetime(utc).fix().local_minus_utc())
        }
        // Arrow's specification takes an empty zone for none.
        let Some(zone) = zone.filter(|zone| !zone.is_empty()) else { return Ok(Box::new(|_| 0)) };
        let fixed = zone.parse::<arrow_array::timezone::Tz>().ok().map(offset_in);
        fixed
            .or_else(|| zone.parse::<chrono_tz::Tz>().ok().map(offset_in))
            .ok_or_else(|| self.refusal(format!("is in the unknown time zone `{zone}`")))
    }
}

fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
