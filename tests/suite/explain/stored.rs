//! An explanation stores and loads whole.

use condmean::Explanation;

use super::*;
use crate::input::stored::{check, fixture};

#[test]
fn a_fresh_explanation_loads_as_it_was() {
    let study = Study::draw(600, 0);
    for found in [study.explain(&study.x), study.explain(&vec![1.0; 600])] {
        let from_text: Explanation =
            serde_json::from_str(&serde_json::to_string(&found).unwrap()).unwrap();
        let from_bytes: Explanation =
            postcard::from_bytes(&postcard::to_stdvec(&found).unwrap()).unwrap();
        assert!(from_text == found && from_bytes == found);
    }
}

#[test]
fn format_1_answers_as_it_did_and_damage_is_refused() {
    let stored: Explanation = postcard::from_bytes(&fixture("explanation.postcard")).unwrap();
    let table = Study::draw(3, 0).table;
    all_close(&guesses(&stored, &table), &[1.9473630040, 1.9473630040, 0.7515098245], 1e-9);
    check("explanation", &stored, |found| {
        let guesses = found.predict(&table)?.into_iter().map(|guess| guess.mean);
        Ok(guesses.chain([found.to_string().len() as f64]).collect())
    });
}
