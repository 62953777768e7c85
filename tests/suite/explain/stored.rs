//! An explanation stores and loads whole.

use serde_json::Value;

use super::*;
use crate::input::stored::{check, fixture};

fn reloaded(found: &Explanation) -> [Explanation; 2] {
    let from_text = serde_json::from_str(&serde_json::to_string(found).unwrap()).unwrap();
    [from_text, postcard::from_bytes(&postcard::to_stdvec(found).unwrap()).unwrap()]
}

/// Rows for the fixtures. Some have a gap, or a value or a label that no fixture has seen.
fn new_rows() -> Table {
    let rows = || 1000..1060_u32;
    let age =
        Vec::from_iter(rows().map(|row| (row % 23 != 0).then_some((row * 7 % 71) as f32 / 10.0)));
    let shift = Vec::from_iter(
        rows().map(|row| [Some("day"), Some("night"), None, Some("dawn")][(row / 2 % 4) as usize]),
    );
    let table = || {
        Table::new()
            .with_numbers("age", &age)?
            .with_dates("date", Vec::from_iter(rows().map(|row| 17_000 + 2 * row as i32)))?
            .with_character(Character::with_missing("shift", &shift)?)?
            .with_character(Character::new("line", rows().map(|row| row / 7 % 3))?)
    };
    table().unwrap()
}

/// Uses every part of an explanation.
fn answers(found: &Explanation, table: &Table) -> Result<Vec<f64>, condmean::Error> {
    let guesses = found.predict(table)?.into_iter().map(|guess| guess.mean);
    let words =
        found.effects().iter().fold(found.to_string(), |all, effect| all + &effect.to_string());
    Ok(guesses.chain([words.len() as f64]).collect())
}

#[test]
fn a_fresh_explanation_loads_as_it_was() {
    let study = Study::draw(600, 0);
    let clusters = Partition::from_labels((0..600).map(|row| row / 5)).unwrap();
    let dated = study.table.clone().with_dates("day", Vec::from_iter(0..600)).unwrap();
    let by_weekday =
        Vec::from_iter(study.x.iter().zip(0..).map(|(x, day)| x + f64::from(day % 7 + day / 200)));
    for found in [
        study.explain(Response::new(&study.x).clusters(&clusters)),
        study.explain(&vec![1.0; 600]),
        Explainer::new()
            .start_with(["dose", "shift"])
            .explain(&study.x, &study.table, NAMES)
            .unwrap(),
        Explainer::new().explain(&by_weekday, &dated, ["day", "age"]).unwrap(),
        study.explain(&Vec::from_iter(study.x.iter().map(|x| (x / 3.0).exp()))),
        study.explain(&Vec::from_iter(study.x.iter().map(|&x| f64::from(x > 3.0)))),
    ] {
        assert_eq!(reloaded(&found), [found.clone(), found]);
    }
}

/// PostgreSQL's `jsonb` sorts the keys, and writes numbers out without exponents.
#[test]
fn it_loads_after_a_trip_through_jsonb() {
    let study = Study::draw(300, 0);
    let fresh = serde_json::to_vec(&study.explain(&study.x)).unwrap();
    for stored in [fresh, fixture("explanation_3/days.json")] {
        let sorted = serde_json::from_slice::<Value>(&stored).unwrap().to_string();
        let written_out =
            sorted.replace(&serde_json::to_string(&f64::MAX).unwrap(), &f64::MAX.to_string());
        assert!(written_out.len() > sorted.len() + 200);
        assert_eq!(
            serde_json::from_str::<Explanation>(&written_out).unwrap(),
            serde_json::from_slice(&stored).unwrap()
        );
    }
}

#[test]
fn its_size_does_not_grow_with_the_rows() {
    let mut draws = Draws::new(50_000, 0);
    let items = [(); 40].map(|()| draws.levels(2));
    let score = draws.around(1.0, |row| items.iter().map(|item| item[row]).sum());
    let named = items.iter().enumerate();
    let found = named
        .fold(Offer::default(), |offer, (at, item)| offer.labels(&at.to_string(), item))
        .fit(&score);
    assert_eq!(found.effects().len(), 40);
    assert!(serde_json::to_string(&found).unwrap().len() < 100_000);
}

#[test]
fn format_1_answers_as_it_did_and_damage_is_refused() {
    let stored: Explanation = postcard::from_bytes(&fixture("explanation.postcard")).unwrap();
    let table = Study::draw(3, 0).table;
    all_close(&guesses(&stored, &table), &[1.9473630040, 1.9473630040, 0.7515098245], 1e-9);
    check("explanation", &stored, |found| answers(found, &table));
}

#[test]
fn each_step_of_a_chain_in_format_1_is_a_table() {
    let all: Value = serde_json::from_slice(&fixture("explanation_1/answers.json")).unwrap();
    for (name, expected) in all.as_object().unwrap() {
        let found: Explanation =
            serde_json::from_slice(&fixture(&format!("explanation_1/{name}.json"))).unwrap();
        let from_bytes =
            postcard::from_bytes(&fixture(&format!("explanation_1/{name}.postcard"))).unwrap();
        assert!(found == from_bytes && reloaded(&found) == [found.clone(), from_bytes]);

        let predictions = found.predict(&new_rows()).unwrap();
        all_close(&guesses(&found, &new_rows()), &parsed::<Vec<f64>>(&expected["guesses"]), 1e-12);
        assert_eq!(
            Vec::from_iter(predictions.iter().map(|guess| guess.depth)),
            parsed::<Vec<usize>>(&expected["depths"])
        );
        assert_eq!(found.importances(), parsed::<Vec<f64>>(&expected["importances"]));
        assert_eq!(found.left_out(), parsed::<Vec<String>>(&expected["left_out"]));
        assert_eq!(found.cross_validated_share(), parsed(&expected["share"]));
        assert_eq!(found.leading_depth(), parsed::<usize>(&expected["leading_depth"]));
        assert_eq!(found.bins("age").map(|bins| bins.edges().to_vec()), parsed(&expected["edges"]));
        for effect in found.effects() {
            let rows: u64 = effect.cells().iter().map(|cell| cell.row_count).sum();
            assert_eq!(Some(rows), found.class_table().classes(0).unwrap()[0].row_count);
        }
    }
}

#[test]
fn format_2_answers_as_it_did_and_damage_is_refused() {
    let stored: Explanation = postcard::from_bytes(&fixture("explanation_v2.postcard")).unwrap();
    all_close(
        &guesses(&stored, &new_rows())[2..6],
        &[16.1631361736, 13.3841620095, 7.3361259194, 1.0628455035],
        1e-9,
    );
    check("explanation_v2", &stored, |found| answers(found, &new_rows()));
}

#[test]
fn format_3_answers_as_it_did_and_damage_is_refused() {
    let stored: Explanation = postcard::from_bytes(&fixture("explanation_v3.postcard")).unwrap();
    let expected: Vec<f64> =
        serde_json::from_slice(&fixture("explanation_v3_guesses.json")).unwrap();
    all_close(&guesses(&stored, &new_rows()), &expected, 1e-9);
    check("explanation_v3", &stored, |found| answers(found, &new_rows()));
}

/// It was fitted under the log link with the controls `age` and `shift`, to a response that grows with the date.
#[test]
fn format_4_answers_as_it_did_and_damage_is_refused() {
    let stored: Explanation = postcard::from_bytes(&fixture("explanation_v4.postcard")).unwrap();
    let figures = |found: &Explanation| {
        let coefficients = found.effects().iter().flat_map(|effect| effect.coefficients());
        let of_controls =
            coefficients.flat_map(|one| [one.estimate, one.interval[0], one.interval[1]]);
        Vec::from_iter(guesses(found, &new_rows()).into_iter().chain(of_controls))
    };
    let expected: Vec<f64> =
        serde_json::from_slice(&fixture("explanation_v4_answers.json")).unwrap();
    all_close(&figures(&stored), &expected, 1e-9);
    check("explanation_v4", &stored, |found| answers(found, &new_rows()));
}
