//! Simulated files, each with its known result, and public tables whose effects are known.

use condmean::Link;

use super::public_data::Data;
use super::*;

/// The response is the file's last column.
fn file(name: &str) -> Data {
    Data::with_last_as_response(&format!("../files/{name}"))
}

/// The explanation of a file, and R² against the true means of its new rows.
fn of_the_truth(name: &str) -> (Explanation, f64) {
    let (found, (new, truth)) = (file(name).explain(), file(&format!("{name}_new")).rows(|_| true));
    let reached = share(&truth, &guesses(&found, &new.table));
    (found, reached)
}

#[track_caller]
fn claims(found: &Explanation, least: f64, most: f64) {
    assert!((least..=most).contains(&found.cross_validated_share().unwrap()), "{found}");
}

#[test]
#[ignore = "needs the public data sets"]
fn small_experiments() {
    let found = file("few_rows").explain();
    assert_eq!(tables(&found), ["A", "B", "C", "D"]);
    claims(&found, 0.9, 1.0);
    for name in ["factorial", "latin"] {
        let (found, reached) = of_the_truth(name);
        assert!(reached > 0.95, "{reached}\n{found}");
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn codes_tails_and_factors() {
    claims(&file("coded").explain(), 0.77, 0.8);
    for (name, least) in [("skew", 0.97), ("beyond", 0.99), ("stores", 0.995)] {
        let (found, reached) = of_the_truth(name);
        assert!(reached > least, "{reached}\n{found}");
        assert!(
            name != "stores" || (found.effects().len(), found.link()) == (4, Link::Log),
            "{found}"
        );
    }
}

#[test]
#[ignore = "needs the public data sets"]
fn copies_are_told_from_rows_that_repeat_by_nature() {
    let found = file("copies").explain();
    assert_eq!(found.copied_rows(), 400);
    claims(&found, -0.05, 0.05);

    let csv = Csv::open("lsat7.csv");
    let (counts, items) =
        (csv.numbers("freq"), Vec::from_iter(csv.header[..5].iter().map(|name| csv.numbers(name))));
    let written = |column: &[f64]| {
        Vec::from_iter(column.iter().zip(&counts).flat_map(|(&x, &count)| vec![x; count as usize]))
    };
    let offer = (1..5)
        .fold(Offer::default(), |offer, at| offer.numbers(&csv.header[at], &written(&items[at])));
    let found = offer.explain(&written(&items[0]));
    assert_eq!(found.copied_rows(), 0);
    claims(&found, 0.03, 0.1);
}

#[test]
#[ignore = "needs the public data sets"]
fn exposures_survey_weights_and_states() {
    let weighted = |data: Data, weights: &str| {
        let (offer, x) = data.rows(|_| true);
        offer.explain(Response::new(&x).sampling_weights(&data.csv.numbers(weights)))
    };
    let found = weighted(Data::open("insurance", "rate", "District Group Age", ""), "Holders");
    assert!(found.left_out().is_empty(), "{found}");
    claims(&found, 0.5, 1.0);

    let (labels, numbers) =
        ("dvcat airbag seatbelt sex occRole", "frontal ageOFocc yearacc yearVeh deploy");
    let found = weighted(Data::open("crashes", "dead", labels, numbers), "weight");
    let clear = clear_tables(&found);
    assert!(
        ["dvcat", "seatbelt", "frontal", "ageOFocc"]
            .iter()
            .all(|name| clear.contains(&name.to_string())),
        "{found}"
    );

    let data = Data::open(
        "road_deaths",
        "frate",
        "jail",
        "year beertax drinkage unemp income miles spirits",
    );
    let ((offer, x), states) = (data.rows(|_| true), data.csv.character("state"));
    let found = offer.explain(Response::new(&x).clusters(states.partition()));
    assert!(found.reason("income").is_none(), "{found}");
    claims(&found, 0.1, 1.0);
}

#[test]
#[ignore = "needs the public data sets"]
fn clusters_twins_and_a_long_tail() {
    for (name, labels, numbers, expected) in
        [("big_cluster", "x", "", 0.69), ("two_clusters", "", "x", 0.67)]
    {
        let data = Data::open(&format!("../files/{name}"), "y", labels, numbers);
        let ((offer, x), sites) = (data.rows(|_| true), data.csv.character("site"));
        claims(
            &offer.explain(Response::new(&x).clusters(sites.partition())),
            expected - 0.03,
            expected + 0.03,
        );
    }
    claims(&Data::open("../files/long_tail", "price", "", "").explain(), 0.88, 0.92);
    let found = Data::open("../files/twins", "y", "", "").explain();
    assert!(matches!(found.reason("manager"), Some(Reason::Covered { .. })), "{found}");
    assert_eq!(found.reason("noise"), Some(Reason::NoClearEffect));
}

#[test]
#[ignore = "needs the public data sets"]
fn ten_items_of_an_exam() {
    let csv = Csv::open("admission_exam.csv");
    let items = Vec::from_iter(csv.header.iter().filter(|name| name.starts_with('X')).cloned());
    let (totals, answers) =
        (csv.score(&items), Vec::from_iter(items.iter().map(|item| csv.numbers(item))));
    let [old, new] = [0..1600, 1600..totals.len()].map(|rows| {
        items
            .iter()
            .zip(&answers)
            .fold(Offer::default(), |offer, (item, all)| offer.numbers(item, &all[rows.clone()]))
    });
    let found =
        Explainer::new().max_columns(10).explain(&totals[..1600], &old.table, &items).unwrap();
    let reached = share(&totals[1600..], &guesses(&found, &new.table));
    println!("{reached}\n{found}");
    assert!(items.len() == 100 && found.left_out().len() == 90 && reached > 0.82);

    // Every pattern of answers to the ten: one more right answer never lowers the guess.
    let bit = |bit: usize| Vec::from_iter((0..1024).map(|pattern| f64::from(pattern >> bit & 1)));
    let patterns = chosen(&found)
        .into_iter()
        .zip(0..)
        .fold(Offer::default(), |offer, (item, at)| offer.numbers(item, &bit(at)));
    let all = guesses(&found, &patterns.table);
    assert!((0..1024).all(|pattern| (0..10).all(|bit| all[pattern | 1 << bit] >= all[pattern])));
}

#[test]
#[ignore = "needs the public data sets"]
fn the_calendar() {
    let (found, reached) = of_the_truth("season");
    assert!(
        reached > 0.95 && tables(&found).contains(&"month (month)".into()),
        "{reached}\n{found}"
    );
    claims(&found, 0.95, 1.0);
    claims(&file("month_day").explain(), 0.86, 0.9);
    claims(&file("half_hour").explain(), 0.92, 0.96);
    let found = Data::open("../files/dates", "sales", "", "").explain();
    claims(&found, 0.85, 0.89);
    assert!(
        ["2023-06-15", "2023-06-16"].iter().any(|day| found.to_string().contains(day)),
        "{found}"
    );

    let (found, (new, truth)) = (file("holiday").explain(), file("holiday_new").rows(|_| true));
    let christmas = guesses(&found, &new.table)[358];
    assert!(truth[358] == 0.0 && christmas < 25.0, "{christmas}\n{found}");
}

#[test]
#[ignore = "needs the public data sets"]
fn the_season_of_births_is_in_the_day_of_the_year() {
    let data = Data::open("births", "births", "", "");
    let ((old, x), (new, new_x)) =
        (data.rows(|row| row < 5478), data.rows(|row| (5478..5478 + 366).contains(&row)));
    let found = old.explain(&x);
    let errors =
        guesses(&found, &new.table).into_iter().zip(new_x).map(|(guess, x)| (guess - x).abs());
    let error = errors.sum::<f64>() / 366.0;
    println!("{error}\n{found}");
    assert!(error < 327.0 && clear_tables(&found).contains(&"date (day of year)".into()));
}
