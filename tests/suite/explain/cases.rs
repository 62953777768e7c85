//! What awkward input gives.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use condmean::Error;

use super::*;

#[test]
fn frequencies_and_summaries_give_the_effects_of_their_rows() {
    let (survey, names) = (Shape::plain(600, &[3, 2, 5, 2]).draw(), ["c0", "c1", "c2", "c3"]);
    let explain = |survey: &Survey, response: Response<'_>| {
        let mut table = Table::new().with_character(survey.characters().remove(0)).unwrap();
        for (name, column) in names.iter().zip(&survey.columns).skip(1) {
            table = table
                .with_numbers(*name, &Vec::from_iter(column.iter().map(|&c| f64::from(c))))
                .unwrap();
        }
        (Explainer::new().explain(response, &table, names).unwrap(), table)
    };
    let counts = Vec::from_iter((0..600).map(|row| f64::from(row % 4)));
    let counted = Survey { weights: counts.clone(), kind: Weights::Frequencies, ..survey };
    let written = counted.expanded();
    let (expected, table) = explain(&written, written.response());
    let summaries = Response::summarised(&counts, &counted.x, &[0.0; 600]);
    for (response, has_rows) in [(counted.response(), true), (summaries, false)] {
        let (found, _) = explain(&counted, response);
        same_parts(found.decomposition(), expected.decomposition(), 1e-10);
        all_close(&guesses(&found, &table), &guesses(&expected, &table), 1e-9);
        assert_eq!(found.standard_error().is_some(), has_rows);
        all_close(
            &found.cross_validated_share(),
            &expected.cross_validated_share().filter(|_| has_rows),
            1e-9,
        );
    }
}

#[test]
fn units_and_threads_change_nothing() {
    let study = Study::draw(40_000, 0);
    let found = on_threads(1, || study.explain(&study.x));
    assert!(found == on_threads(5, || study.explain(&study.x)));
    let study = Study::draw(500, 0);
    let found = study.explain(&study.x);
    for (unit, offset) in [(1e-120, 0.0), (1e120, 0.0), (1.0, 1e9)] {
        let other = study.explain(&Vec::from_iter(study.x.iter().map(|x| x * unit + offset)));
        let restored =
            Vec::from_iter(guesses(&other, &study.table).iter().map(|x| (x - offset) / unit));
        all_close(&restored, &guesses(&found, &study.table), 1e-5);
        all_close(&other.cross_validated_share(), &found.cross_validated_share(), 1e-6);
    }
}

#[test]
fn new_rows_are_read_by_name_and_may_hold_anything() {
    let study = Study::draw(2000, 0);
    let found = study.explain(&study.x);
    let table = |shifts: [&str; 3]| {
        let table = Table::new().with_character(Character::new("shift", shifts).unwrap()).unwrap();
        let table = table.with_numbers("dose", &[Some(1.0_f32), None, Some(1.0)]).unwrap();
        table.with_numbers("age", &[Some(1e9), Some(39.9), None]).unwrap()
    };
    all_close(&guesses(&found, &table(["night", "day", "day"])), &[6.0, 3.0, 2.83], 0.5);
    // An unseen shift leaves what the age and the dose say.
    all_close(&guesses(&found, &table(["dawn"; 3]))[..2], &[4.67, 3.0], 0.5);
    let numbers = |table: Table, name| table.with_numbers(name, &[1.0]).unwrap();
    refused(found.predict(&numbers(Table::new(), "age")), &["is named"]);
    let all_numbers = ["age", "dose", "shift"].into_iter().fold(Table::new(), numbers);
    refused(found.predict(&all_numbers), &["only a numeric column", "`shift`"]);
}

#[test]
fn rows_entered_twice_do_not_make_an_identifier_a_cause() {
    let study = Study::draw(1000, 0);
    let rows = || (0..1000).chain(0..200);
    let (x, age) = (&study.x, study.table.numbers("age").unwrap());
    let [x, age] = [&x[..], age].map(|column| Vec::from_iter(rows().map(|row| column[row])));
    let table = Table::new().with_character(Character::new("id", rows()).unwrap()).unwrap();
    let table = table.with_numbers("age", &age).unwrap();
    let found = Explainer::new().explain(&x, &table, ["id", "age"]).unwrap();
    assert_eq!(found.reason("id"), Some(Reason::Identifier));
}

#[test]
fn trivial_tables_give_trivial_results() {
    let explain = |x: &[f64], ages: &[Option<f64>], names: &[&str]| {
        let table = Table::new().with_numbers("age", ages).unwrap();
        let found = Explainer::new().explain(x, &table, names).unwrap();
        assert!(chosen(&found).is_empty() && found.to_string().contains("No column"));
        all_close(&guesses(&found, &table), &vec![mean_and_sd(x).0; x.len()], 1e-12);
        found.cross_validated_share()
    };
    assert_eq!(explain(&[2.0], &[Some(1.0)], &["age"]), None);
    assert_eq!(explain(&[0.1; 3], &[Some(1.0), Some(2.0), None], &["age"]), None);
    assert!(explain(&[1.0, 2.0, 4.0], &[None; 3], &["age"]).unwrap() < 0.0);
    assert!(explain(&[1.0, 2.0], &[Some(1.0), Some(2.0)], &[]).unwrap() < 0.0);
}

#[test]
fn bad_input_is_refused() {
    let Study { mut x, table } = Study::draw(50, 0);
    let explain = |x: &[f64], names: &[&str]| Explainer::new().explain(x, &table, names);
    refused(explain(&x, &["aeg"]), &["`aeg`", "age", "shift"]);
    refused(explain(&x, &["age", "age"]), &["`age`", "twice"]);
    refused(explain(&x[1..], &["age"]), &["age", "50", "49"]);
    refused(explain(&x[1..], &[]), &["50", "49"]);
    x[7] = f64::NAN;
    refused(explain(&x, &NAMES), &["response", "7"]);
    x[7] = 1e200;
    refused(explain(&x, &NAMES), &["overflows"]);
}

#[test]
fn progress_rises_to_its_total_and_can_cancel() {
    let (study, calls) = (Study::draw(100, 0), Arc::new(Mutex::new(Vec::new())));
    let log = calls.clone();
    let watched = Explainer::new().on_progress(move |done, total| {
        log.lock().unwrap().push((done, total));
        ControlFlow::Continue(())
    });
    assert_eq!(watched.explain(&study.x, &study.table, NAMES), Ok(study.explain(&study.x)));
    let calls = calls.lock().unwrap();
    assert!(calls.is_sorted() && calls.last() == Some(&(21, 21)), "{calls:?}");
    for last in [1, 21] {
        let stop = move |done, _| {
            if done < last { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let impatient = Explainer::new().on_progress(stop);
        assert_eq!(impatient.explain(&study.x, &study.table, NAMES), Err(Error::Cancelled));
    }
}

#[test]
fn the_seed_moves_only_the_figures_on_new_rows() {
    let study = Study::draw(200, 0);
    let explain =
        |seed| Explainer::new().seed(seed).explain(&study.x, &study.table, NAMES).unwrap();
    let cells =
        |found: &Explanation| Vec::from_iter(found.effects().iter().map(|effect| effect.cells()));
    let (first, second) = (explain(0), explain(1));
    assert_eq!(cells(&first), cells(&second));
    assert_ne!(first.cross_validated_share(), second.cross_validated_share());
}

#[test]
fn a_negated_column_and_the_columns_reversed_give_the_same_predictions() {
    for (rows, seed) in [(300, 0), (3000, 1), (3000, 2)] {
        let mut draws = Draws::new(rows, seed);
        let [a, b, kind] = [draws.normal(), draws.uniform(90.0), draws.levels(4)];
        let b = Vec::from_iter(b.iter().map(|b| (10.0 * b).round() / 10.0));
        let x = draws.around(1.0, |row| a[row].exp().min(6.0) + b[row] / 30.0 * kind[row]);
        let negated = |column: &[f64]| Vec::from_iter(column.iter().map(|value| -value));
        let plain = Offer::default().numbers("a", &a).numbers("b", &b).labels("kind", &kind);
        let other = Offer::default()
            .labels("kind", &kind)
            .numbers("b", &negated(&b))
            .numbers("a", &negated(&a));
        let found = plain.fit(&x);
        assert_eq!(tables(&found), ["a", "b", "b*kind", "kind"]);
        all_close(&guesses(&other.fit(&x), &other.table), &guesses(&found, &plain.table), 1e-7);
    }
}

#[test]
fn a_fold_whose_variance_underflows_gives_a_result() {
    let found =
        Offer::default().numbers("a", &[1.0, 2.0, 3.0, 4.0]).explain(&[0.5, 1e-200, 1e-180, 0.0]);
    assert!(found.cross_validated_share().unwrap() < 0.0, "{found}");
}

#[test]
fn extreme_columns_and_weights_give_finite_predictions() {
    let mut draws = Draws::new(600, 0);
    let a = draws.uniform(2.0);
    let x = draws.around(0.1, |row| a[row]);
    for scale in [1e-310, 1e-200, 1.7e308] {
        let offer =
            Offer::default().numbers("a", &Vec::from_iter(a.iter().map(|a| (a - 1.0) * scale)));
        assert!(share(&x, &guesses(&offer.fit(&x), &offer.table)) > 0.9, "{scale}");
    }
    let offer = Offer::default().numbers("a", &a).labels("kind", &draws.levels(3));
    let faint = Vec::from_iter((0..600).map(|row| [1.0, 1e-300, 1e-12][row % 3]));
    let heavy = Vec::from_iter((0..600).map(|row| [1.0, 1e13, 0.0][row % 3]));
    for response in
        [Response::new(&x).sampling_weights(&faint), Response::new(&x).frequencies(&heavy)]
    {
        let found = offer.explain(response);
        assert!(share(&x, &guesses(&found, &offer.table)) > 0.8, "{found}");
        assert!(!found.to_string().contains("NaN"));
    }
}

#[test]
fn labels_seen_once_and_labels_never_seen_are_alike() {
    // Three brands hold 42% of the rows. Every other row has a maker of its own, and is dearer.
    let mut draws = Draws::new(2000, 0);
    let picks = draws.levels(50);
    let brands = Vec::from_iter(
        (0..2000).map(|row| if picks[row] < 21.0 { picks[row] % 3.0 } else { 3.0 + row as f64 }),
    );
    let prices =
        draws.around(2.0, |row| if brands[row] < 3.0 { 5.0 + 3.0 * brands[row] } else { 20.0 });
    let offer = Offer::default().labels("brand", &brands);
    let found = offer.explain(&prices);
    close(found.cross_validated_share().unwrap(), 0.9, 0.02);
    let labels = Vec::from_iter(
        found.effects()[0].cells().into_iter().flat_map(|cell| cell.labels).flatten(),
    );
    assert_eq!(labels, ["0", "1", "2", "(other)"]);

    let once = *brands.iter().find(|&&brand| brand > 2.0).unwrap();
    let new = found.predict(&Offer::default().labels("brand", &[once, 1e6]).table).unwrap();
    assert_eq!(new[0], new[1]);
    close(new[0].mean, 20.0, 0.2);
    assert_eq!(found.class_table().classes(1).unwrap().len(), 4);
}

#[test]
fn controls_are_always_in_and_the_limit_counts_columns() {
    let study = Study::draw(1000, 0);
    let explain =
        |explainer: Explainer| explainer.explain(&study.x, &study.table, ["dose", "shift", "age"]);
    let found = explain(Explainer::new().start_with(["noise", "shift"])).unwrap();
    assert_eq!(tables(&found), ["age", "dose", "noise", "shift", "shift*age"]);

    let found = explain(Explainer::new().max_columns(2)).unwrap();
    assert_eq!(
        (tables(&found), found.reason("shift")),
        (vec!["age".into(), "dose".into()], Some(Reason::OverLimit))
    );
    let found = explain(Explainer::new().start_with(["shift"]).max_columns(2)).unwrap();
    assert_eq!(tables(&found), ["age", "shift", "shift*age"]);
    assert!(explain(Explainer::new().max_columns(0)).unwrap().effects().is_empty());
    refused(explain(Explainer::new().start_with(["aeg"])), &["`aeg`"]);

    let constant =
        Explainer::new().start_with(["age"]).explain(&[1.0; 1000], &study.table, ["id"]).unwrap();
    assert_eq!(guesses(&constant, &study.table), [1.0; 1000]);
}
