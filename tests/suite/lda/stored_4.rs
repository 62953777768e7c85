//! Models of format 4, as version 0.4 wrote them for simulated loans, and what they answered then.

use condmean::{Bins, Character, Lda, Partition, Scatter, Shrinkage, Table};
use serde_json::{Value, json};

use super::stored::in_every_form;
use crate::input::stored::fixture;
use crate::support::*;

/// Every kind of column: numbers with and without missing values, text with rare and missing levels,
/// whole numbers as levels, bins, a constant, a separator and a copy. Rows from 240 on have a new level.
fn loans(rows: std::ops::Range<usize>) -> (Table, Vec<String>, Partition) {
    let is_bad = |row: usize| (row / 3 * 7 + row / 12) % 5 < 2;
    let column = |cell: &dyn Fn(usize) -> f64| Vec::from_iter(rows.clone().map(cell));
    let debt = column(&|row| (row * 13 % 17) as f64 / 4.0 + 1.5 * f64::from(is_bad(row)));
    let income = |row: usize| (row * 29 % 23 + 6 * usize::from(!is_bad(row))) as f64;
    let income = rows.clone().map(|row| (row % 11 > 0).then(|| income(row)));
    let town = |row: usize| match row {
        _ if row.is_multiple_of(19) => None,
        _ if row % 31 == 1 || row >= 240 => Some(format!("village {row}")),
        _ => Some(["Ayr", "Bath", "Cork"][(row + usize::from(is_bad(row))) % 4 % 3].into()),
    };
    let age = column(&|row| 20.0 + (row * 37 % 50) as f64);
    let characters = [
        Character::with_missing("town", Vec::from_iter(rows.clone().map(town))),
        Character::new("term", rows.clone().map(|row| [6, 12, 24][row / 2 % 3])),
        Bins::from_edges(&[35.0, 50.0]).unwrap().character("age", &age),
    ];
    let table = Table::new()
        .with_numbers("debt", &debt)
        .and_then(|table| table.with_numbers("income", income))
        .and_then(|table| table.with_numbers("fee", &column(&|_| 7.0)))
        .and_then(|table| table.with_numbers("leak", &column(&|row| f64::from(is_bad(row)))))
        .and_then(|table| table.with_numbers("twice", debt.iter().map(|debt| 2.0 * debt)));
    let table = characters.into_iter().fold(table, |table, own| table?.with_character(own?));
    let labels = rows.clone().map(|row| if is_bad(row) { "bad" } else { "good" }.into());
    let customers = Partition::from_labels(rows.clone().map(|row| row / 3)).unwrap();
    (table.unwrap(), labels.collect(), customers)
}

/// What a model says of itself, and then its figures on new rows.
fn answers(lda: &Lda<String>) -> (Value, Vec<f64>) {
    let new = loans(230..250).0;
    let facts = json!([
        lda.feature_names(),
        lda.predict(&new).unwrap(),
        lda.rows_with_new_labels(&new).unwrap(),
        [lda.constant_features(), lda.dependent_features(), lda.separators()],
        [Some(lda.rank()), lda.scatter().cluster_count()],
    ]);
    let mut figures = vec![lda.shrinkage(), lda.calibration()];
    figures.extend(lda.cutoff().into_iter().chain(lda.wilks_lambda()));
    figures.extend(lda.weights().iter().chain(lda.priors()).chain(lda.costs().iter().flatten()));
    figures.extend(&lda.posteriors(&new).unwrap());
    (facts, figures)
}

#[test]
fn models_of_format_4_answer_as_they_did() {
    let cases: Vec<(String, Vec<Value>, Vec<f64>)> =
        serde_json::from_slice(&fixture("lda_4/loans_answers.json")).unwrap();
    assert_eq!(cases.len(), 6);
    for (name, facts, figures) in cases {
        let loaded: Lda<String> = in_every_form(&format!("lda_4/loans_{name}"));
        for lda in [parsed(&json!(loaded)), loaded] {
            assert!(lda.positive_class().is_none_or(|class| class == "good"));
            let found = answers(&lda);
            // The last fact is a new stepwise choice, which follows the rule of the day.
            assert_eq!(found.0, json!(facts[..5]), "{name}");
            all_close(&found.1, &figures, 1e-11);
        }
    }
}

#[test]
fn a_scatter_of_format_4_is_written_again_as_it_was() {
    let scatter: Scatter<String> = in_every_form("lda_4/loans_scatter");
    assert_eq!(postcard::to_stdvec(&scatter).unwrap(), fixture("lda_4/loans_scatter.postcard"));
    assert_eq!(serde_json::to_vec(&scatter).unwrap(), fixture("lda_4/loans_scatter.json"));

    let (table, labels, customers) = loans(0..240);
    let short = Lda::from_scatter(scatter, Shrinkage::WhenNeeded).unwrap();
    let features = condmean::Features::from(&table).clusters(&customers);
    assert!(short.leave_one_out(features, &labels).unwrap().accuracy() > Some(0.7));
}

#[test]
fn the_positive_class_is_stored() {
    let (table, labels, _) = loans(0..240);
    let lda = Lda::fit(table.features(["debt", "income", "town"]).unwrap(), &labels).unwrap();
    let lda = lda.with_positive("bad").unwrap();
    assert_eq!(json!(lda)["version"], 5);
    for loaded in [parsed::<Lda<String>>(&json!(lda)), in_every_form("lda_5/turned")] {
        assert_eq!(loaded.positive_class().unwrap(), "bad");
        assert_eq!(loaded.predict(&table), lda.predict(&table));
        all_close(&loaded.scores(&table).unwrap(), &lda.scores(&table).unwrap(), 1e-12);
    }
}
