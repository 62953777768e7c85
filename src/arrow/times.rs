//! Arrow's dates, timestamps and durations, which are counts of a unit of time.

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::{
    timestamp_s_to_datetime, try_duration_ms_to_duration, try_duration_s_to_duration,
};
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::Chunks;
use crate::base::error::Result;
use crate::input::table::Numbers;
use crate::input::times::SECONDS_PER_DAY;

impl Chunks<'_> {
    /// Dates or timestamps, as seconds on the clock of their zone.
    pub(super) fn times(&self) -> Result<Numbers> {
        let (plain_type, unit, zone) = match self.value_type() {
            timestamps @ DataType::Timestamp(unit, zone) => (timestamps, *unit, zone.as_deref()),
            _ => (&DataType::Date64, TimeUnit::Millisecond, None),
        };
        let zone = self.time_zone(zone)?;
        let per_second = per_second(unit);
        let on_clock = |count: i64| {
            let whole = count.div_euclid(per_second);
            let ticks = count.rem_euclid(per_second);
            // jiff's instants end a day before the year 10,000, and no zone changes in that day.
            // A time beyond the calendar is refused below.
            let instant = Timestamp::from_second(whole).unwrap_or(Timestamp::MAX);
            let second = whole as f64 + f64::from(zone.to_offset(instant).seconds());
            // An `f64` is too coarse for the last instants of a second, and would round them up.
            (second + ticks as f64 / per_second as f64).min((second + 1.0).next_down())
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
                timestamp_s_to_datetime(seconds.saturating_add(SECONDS_PER_DAY as i64)).is_some()
            }
            Duration(TimeUnit::Second) => try_duration_s_to_duration(count).is_some(),
            Duration(TimeUnit::Millisecond) => try_duration_ms_to_duration(count).is_some(),
            _ => true,
        };
        if !matches!(cells.data_type(), Timestamp(..) | Duration(_)) {
            return Ok(None);
        }
        Ok(self.counts(cells)?.iter().position(|count| !count.is_none_or(is_printable)))
    }

    /// Named zones come from the database that is built in, so every machine reads them alike.
    fn time_zone(&self, zone: Option<&str>) -> Result<TimeZone> {
        // Arrow's specification takes an empty zone for none.
        let Some(zone) = zone.filter(|zone| !zone.is_empty()) else { return Ok(TimeZone::UTC) };
        // Arrow writes an offset as +05:30, +0530 or +05.
        let offset = ["%:z", "%z", "%:::z"]
            .iter()
            .find_map(|form| strtime::parse(form, zone).ok()?.offset());
        offset
            .map(TimeZone::fixed)
            .or_else(|| {
                TimeZoneDatabase::bundled().get(zone).ok().filter(|zone| !zone.is_unknown())
            })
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
