//! Dates and times: their trend and cycles, and the share on the latest rows.

use super::*;

/// 2021-01-01, a Friday.
const START: i32 = 18_628;

fn explain(x: &[f64], table: &Table) -> Explanation {
    Explainer::new().explain(x, table, ["day"]).unwrap()
}

fn dates(days: &[i32]) -> Table {
    Table::new().with_dates("day", days).unwrap()
}

#[test]
fn the_trend_the_weekday_and_a_holiday_are_named() {
    // Simulated daily sales over eight years, two of them leap years.
    let days = Vec::from_iter(START..START + 2922);
    let christmases = [18_986, 19_351, 19_716, 20_082, 20_447, 20_812, 21_177, 21_543];
    let x = Draws::new(days.len(), 0).around(0.3, |row| {
        let is_sunday = row % 7 == 2;
        row as f64 / 1000.0
            - 5.0 * f64::from(is_sunday)
            - 9.0 * f64::from(christmases.contains(&days[row]))
    });
    let found = explain(&x, &dates(&days));
    let names = Vec::from_iter(found.effects().iter().map(|effect| effect.columns().join("*")));
    assert_eq!(names, ["day (weekday)", "day", "day (day of year)"]);
    let lowest = |at: usize| {
        let cells = found.effects()[at].cells().into_iter();
        cells
            .min_by(|left, right| left.shift.total_cmp(&right.shift))
            .unwrap()
            .labels
            .remove(0)
            .unwrap()
    };
    assert_eq!([lowest(0), lowest(2)], ["Sunday", "Dec 25"]);
    assert!(
        found.to_string().contains("+0.36") && found.to_string().contains(" for each year,"),
        "{found}"
    );
    assert!(found.to_string().starts_with("Explained on new rows of the same period: "));

    // Sunday 2029-01-07, the day after, and a gap.
    let new = Table::new().with_dates("day", [Some(21_556), Some(21_557), None]).unwrap();
    all_close(&guesses(&found, &new), &[-2.1, 2.9, found.mean()], 0.2);
    refused(
        found.predict(&Table::new().with_numbers("day", &[21_556.0]).unwrap()),
        &["`day`", "dates", "numbers"],
    );
    assert!(found.left_out().is_empty() && found.latest_share() > Some(0.9));
}

#[test]
fn a_step_in_one_year_is_a_cut_at_its_date() {
    let days = Vec::from_iter(START..START + 365);
    let found =
        explain(&Draws::new(365, 0).around(1.0, |row| 6.0 * f64::from(row >= 166)), &dates(&days));
    assert_eq!(tables(&found), ["day"]);
    assert!(found.to_string().contains("day < 2021-06-16: -3"), "{found}");
    assert_eq!(found.bins("day").unwrap().edges(), [f64::from(START + 166) * 86_400.0]);
}

#[test]
fn times_add_the_hour() {
    let seconds = Vec::from_iter((0..3000).map(|row| i64::from(START) * 86_400 + row * 1777));
    let is_open = |row: usize| (9..17).contains(&(seconds[row] / 3600 % 24));
    let x = Draws::new(3000, 0).around(1.0, |row| 3.0 * f64::from(is_open(row)));
    let found = explain(&x, &Table::new().with_times("day", &seconds).unwrap());
    assert_eq!(tables(&found), ["day (hour)"]);
    assert_eq!(found.bins("day (hour)").unwrap().edges(), [9.0, 17.0]);
    assert_eq!(found.effects()[0].cells()[1].labels, [Some("[09:00, 17:00)".into())]);
}

#[test]
fn a_level_shift_in_the_latest_fifth_shows() {
    let days = Vec::from_iter(START..START + 1000);
    for seed in 0..5 {
        // The weekday's variance is 4, and the noise's 1.
        let shares = [0.0, 3.0].map(|shift| {
            let x = Draws::new(1000, seed)
                .around(1.0, |row| (row % 7) as f64 + shift * f64::from(row >= 800));
            let found = explain(&x, &dates(&days));
            assert!(found.cross_validated_share() > Some(0.75));
            assert!(found.to_string().contains("On the latest fifth by day: "));
            found.latest_share().unwrap()
        });
        close(shares[0], 1.0 - 1.0 / 5.0, 0.07);
        close(shares[1], 1.0 - 10.0 / 5.0, 0.35);
    }
}

#[test]
fn useless_dates_are_left_out_by_their_own_name() {
    let x = Draws::new(700, 0).normal();
    let found = explain(&x, &dates(&Vec::from_iter(START..START + 700)));
    assert_eq!(
        (found.left_out(), found.reason("day")),
        (&["day".into()][..], Some(Reason::NoClearEffect))
    );
    assert_eq!(explain(&x, &dates(&[START; 700])).latest_share(), None);
    assert_eq!(
        explain(&x, &Table::new().with_dates("day", [None; 700]).unwrap()).latest_share(),
        None
    );
}

#[test]
fn a_step_in_twelve_years_is_cut_at_its_very_day() {
    let days = Vec::from_iter(START..START + 4400);
    let x = Draws::new(4400, 0).around(1.0, |row| 8.0 * f64::from(row >= 2473));
    let found = Offer { table: dates(&days), names: vec!["day".into()] }.fit(&x);
    assert_eq!(found.bins("day").unwrap().edges(), [f64::from(START + 2473) * 86_400.0]);
}

#[test]
fn a_date_as_a_control_holds_every_cycle_that_has_come_round() {
    let cycles = ["day (day of month)", "day (day of year)", "day (weekday)"];
    for (days, cycles) in
        [(9, &[][..]), (30, &cycles[2..]), (400, &[cycles[0], cycles[2]]), (600, &cycles)]
    {
        let (x, table) =
            (Draws::new(days as usize, 0).normal(), dates(&Vec::from_iter(START..START + days)));
        let found = Explainer::new().start_with(["day"]).explain(&x, &table, ["day"]).unwrap();
        assert_eq!(tables(&found), [&["day"], cycles].concat());
    }
}

/// The days from 1970 to the first of each month, from January 2015.
fn first_days(months: i32) -> Vec<i32> {
    let first =
        |month: i32| jiff::civil::date(2015 + (month / 12) as i16, 1 + (month % 12) as i8, 1);
    (0..months).map(|month| (first(month) - jiff::civil::date(1970, 1, 1)).get_days()).collect()
}

#[test]
fn a_day_that_is_closed_in_each_of_three_years_stands_out() {
    // Days 18,262 to 19,357 are 2020 to 2022, and these are their Christmas Days.
    let (days, closed) = (Vec::from_iter(18_262..19_358), [18_621, 18_986, 19_351]);
    let x = Draws::new(days.len(), 0)
        .around(20.0, |row| 500.0 * f64::from(!closed.contains(&days[row])));
    let found = Explainer::new()
        .explain(&x, &Table::new().with_dates("day", &days).unwrap(), ["day"])
        .unwrap();
    let next = guesses(&found, &Table::new().with_dates("day", [19_716, 19_717]).unwrap());
    assert_eq!(clear_tables(&found), ["day (day of year)"]);
    all_close(&next, &[0.0, 500.0], 40.0);
}

#[test]
fn monthly_rows_are_labelled_by_month_and_have_no_weekday() {
    let season = [80.0, 85.0, 100.0, 105.0, 110.0, 120.0, 125.0, 120.0, 105.0, 100.0, 130.0, 190.0];
    let (x, table) =
        (Draws::new(48, 0).around(3.0, |row| season[row % 12]), dates(&first_days(48)));
    let found = explain(&x, &table);
    assert_eq!(found.effects()[0].cells()[11].labels, [Some("December".into())]);
    assert!(found.cross_validated_share() > Some(0.95), "{found}");
    let offered = Explainer::new().start_with(["day"]).explain(&x, &table, ["day"]).unwrap();
    assert_eq!(tables(&offered), ["day", "day (month)"]);
}

#[test]
fn the_first_and_the_last_day_of_a_month() {
    let firsts = first_days(25);
    let days = Vec::from_iter(firsts[0]..firsts[24]);
    for (ahead, label) in [(0, "1"), (1, "last")] {
        let x = Draws::new(days.len(), 0)
            .around(1.0, |row| 15.0 * f64::from(firsts.contains(&(days[row] + ahead))));
        let found = explain(&x, &dates(&days));
        assert_eq!(clear_tables(&found), ["day (day of month)"]);
        let peak = found.effects()[0].cells().into_iter().find(|cell| cell.shift > 10.0).unwrap();
        assert_eq!((peak.labels[0].as_deref(), peak.row_count), (Some(label), 24));
        close(found.cross_validated_share().unwrap(), 0.88, 0.02);
    }
}

#[test]
fn peaks_at_half_hours() {
    let seconds = Vec::from_iter((0..1344).map(|row| i64::from(START) * 86_400 + row * 1800));
    let x = Draws::new(1344, 0).around(1.0, |row| 20.0 * f64::from([17, 35].contains(&(row % 48))));
    let found = explain(&x, &Table::new().with_times("day", &seconds).unwrap());
    close(found.cross_validated_share().unwrap(), 0.94, 0.01);
    let peaks = found.effects()[0].cells().into_iter().filter(|cell| cell.shift > 10.0);
    assert_eq!(Vec::from_iter(peaks.flat_map(|cell| cell.labels).flatten()), ["08:30", "17:30"]);
    assert_eq!(found.effects()[0].cells().len(), 5, "{found}");
}

#[test]
fn three_closed_christmases_foretell_the_next() {
    let days = Vec::from_iter(START..START + 1095);
    let season = |row: usize| 500.0 + 40.0 * (row as f64 / 365.0 * std::f64::consts::TAU).sin();
    let mut x = Draws::new(1095, 0).around(10.0, season);
    x.iter_mut().skip(358).step_by(365).for_each(|x| *x = 0.0);
    let found = explain(&x, &dates(&days));
    // 24 and 25 December 2024.
    all_close(&guesses(&found, &dates(&[20_081, 20_082])), &[season(357), 0.0], 15.0);
}

#[test]
fn a_placeholder_date_makes_no_season_of_a_trend() {
    let mut days = Vec::from_iter(START..START + 300);
    let x = Draws::new(300, 0).around(1.0, |row| row as f64 / 30.0);
    let plain = explain(&x, &dates(&days));
    days[150] = 0;
    let found = explain(&x, &dates(&days));
    assert_eq!(clear_tables(&found), ["day"]);
    let all = dates(&Vec::from_iter(START..START + 330));
    assert!(share(&guesses(&plain, &all), &guesses(&found, &all)) > 0.98, "{found}");
}

#[test]
fn a_trend_that_wanders_leaves_the_season_to_the_year() {
    let days = Vec::from_iter(START..START + 2922);
    let season = |row: usize| 3.0 * (row as f64 / 365.25 * std::f64::consts::TAU).sin();
    let mut draws = Draws::new(2922, 0);
    let mut walk = draws.around(0.1, |_| 0.0);
    (1..2922).for_each(|row| walk[row] += walk[row - 1]);
    let found = explain(&draws.around(1.0, |row| walk[row] + season(row)), &dates(&days));
    let next_year = guesses(&found, &dates(&Vec::from_iter(START + 2922..START + 3287)));
    let left = Vec::from_iter((0..365).map(|day| next_year[day] - season(2922 + day)));
    assert!(mean_and_sd(&left).1 < 0.7, "{found}");
}

#[test]
fn days_that_alternate_by_a_growing_amount_give_a_small_table() {
    let x = Vec::from_iter((0..8000).map(|day| f64::from(day * (2 * (day % 2) - 1))));
    let found = explain(&x, &dates(&Vec::from_iter(START..START + 8000)));
    assert!(found.effects().iter().all(|effect| effect.cells().len() < 100), "{found}");
}
