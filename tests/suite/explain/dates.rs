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
    assert!(lowest(1).starts_with("< 2021-"));

    // Sunday 2029-01-07, the day after, and a gap.
    let new = Table::new().with_dates("day", &[Some(21_556), Some(21_557), None]).unwrap();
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
    assert_eq!(found.effects()[0].cells()[1].labels, [Some("9 to 16".into())]);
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
        explain(&x, &Table::new().with_dates("day", &[None; 700]).unwrap()).latest_share(),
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
    for (days, cycles) in
        [(9, &[][..]), (400, &["day (weekday)"]), (600, &["day (day of year)", "day (weekday)"])]
    {
        let (x, table) =
            (Draws::new(days as usize, 0).normal(), dates(&Vec::from_iter(START..START + days)));
        let found = Explainer::new().start_with(["day"]).explain(&x, &table, ["day"]).unwrap();
        assert_eq!(tables(&found), [&["day"], cycles].concat());
    }
}
