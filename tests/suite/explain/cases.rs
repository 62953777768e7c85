//! What the result is, and what awkward input gives.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use condmean::{ClassTable, Error, Partition, SooRanker};

use super::*;

#[test]
fn the_result_is_one_partition_in_the_order_of_the_ranker() {
    let study = Study::draw(800, 0);
    let found = study.explain(&study.x);
    let character = |name: &str| match found.bins(name) {
        Some(bins) => bins.character(name, &study.table.numbers_with_gaps(name).unwrap()).unwrap(),
        None => study.table.characters([name]).unwrap().remove(0),
    };
    let characters = Vec::from_iter(chosen(&found).into_iter().map(character));
    let ranking = SooRanker::new().rank(&study.x, &characters).unwrap();
    assert!(ranking.order().is_sorted() && found.decomposition().anova().is_err());
    same_parts(found.decomposition(), ranking.decomposition(), 1e-12);
    assert_eq!(found.class_table(), &ClassTable::new(&study.x, &characters).unwrap());

    let everyone = Partition::trivial(800).unwrap();
    let classes =
        characters.iter().fold(everyone, |all, next| all.refine(next.partition()).unwrap());
    let by_guess =
        Partition::from_labels(guesses(&found, &study.table).iter().map(|x| x.to_bits()));
    assert!(classes.is_refinement_of(&by_guess.unwrap()));
    let text = found.to_string();
    assert!(text.contains("cross-validated") && !text.contains("held out"), "{text}");
    assert!(text.contains("age ≥ 40, dose is missing"), "{text}");
}

#[test]
fn frequencies_and_summaries_give_the_search_of_their_rows() {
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
    let rows = || (0..1000).chain(0..20);
    let (x, age) = (&study.x, study.table.numbers("age").unwrap());
    let [x, age] = [&x[..], age].map(|column| Vec::from_iter(rows().map(|row| column[row])));
    let table = Table::new().with_character(Character::new("id", rows()).unwrap()).unwrap();
    let table = table.with_numbers("age", &age).unwrap();
    assert_eq!(Explainer::new().explain(&x, &table, ["id", "age"]).unwrap().left_out(), ["id"]);
}

#[test]
fn a_search_that_folds_disagree_on_claims_no_more_than_it_gives() {
    // Neither column of an exclusive or gains alone, so only luck leads a search to both.
    for seed in 0..10 {
        let survey = Shape { seed, ..Shape::plain(3000, &[2, 2]) }.draw();
        let x = Vec::from_iter((0..3000).map(|row| {
            f64::from(survey.columns[0][row] ^ survey.columns[1][row])
                + 0.05 * survey.x[row].fract()
        }));
        let table =
            survey.characters().into_iter().try_fold(Table::new(), Table::with_character).unwrap();
        let found = Explainer::new().explain(&x, &table, ["c0", "c1"]).unwrap();
        let (claim, error) = found.cross_validated_share().zip(found.standard_error()).unwrap();
        let reached = share(&x, &guesses(&found, &table));
        assert!(
            claim < reached + 0.01 && (reached - claim < 0.05 || error > 0.05),
            "{claim} ± {error}, {reached}"
        );
    }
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

    let (study, everyone) = (Study::draw(300, 0), Partition::trivial(300).unwrap());
    let found = study.explain(Response::new(&study.x).clusters(&everyone));
    assert!(chosen(&found).is_empty() && found.cross_validated_share().is_none());
}

#[test]
fn bad_input_is_refused() {
    let Study { mut x, table } = Study::draw(50, 0);
    let explain = |x: &[f64], names: &[&str]| Explainer::new().explain(x, &table, names);
    refused(explain(&x, &["aeg"]), &["`aeg`", "age", "shift"]);
    refused(explain(&x, &["age", "age"]), &["`age`", "twice"]);
    refused(explain(&x[1..], &["age"]), &["age", "50", "49"]);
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
    assert!(calls.is_sorted() && calls.last() == Some(&(51, 51)), "{calls:?}");
    let impatient = Explainer::new().on_progress(|_, _| ControlFlow::Break(()));
    assert_eq!(impatient.explain(&study.x, &study.table, NAMES), Err(Error::Cancelled));
}

#[cfg(feature = "plot")]
#[test]
fn the_pictures_put_their_marks_at_the_figures() {
    use crate::audit::picture::{marks, share_axis};
    const BLUE: &str = "#0072B2";

    let study = Study::draw(500, 0);
    let found = study.explain(&study.x);
    let svg = condmean::plot::explanation(&found).unwrap();
    let (at, share) = (share_axis(&svg), found.cross_validated_share().unwrap());
    close(at(marks(&svg, "polyline", BLUE, "points")[0][0]), share, 0.004);
    let widths = marks(&svg, "rect", BLUE, "width").concat();
    let bars =
        widths[widths.len() - chosen(&found).len()..].iter().map(|&width| at(width) - at(0.0));
    all_close(
        &Vec::from_iter(bars),
        &Vec::from_iter(found.importances().iter().map(|part| part * share)),
        0.004,
    );

    let svg = condmean::plot::classes(found.class_table(), 2).unwrap();
    // The first dot is the legend's.
    let (dots, classes) = (
        marks(&svg, "circle", BLUE, "cx")[1..].concat(),
        found.class_table().contributors(2).unwrap(),
    );
    let (low, high) =
        (0, classes.iter().position(|class| (class.mean - classes[0].mean).abs() > 3.0).unwrap());
    let slope = (classes[high].mean - classes[low].mean) / (dots[high] - dots[low]);
    for (dot, class) in dots.iter().zip(&classes) {
        close(classes[low].mean + slope * (dot - dots[low]), class.mean, 0.05);
    }
}
