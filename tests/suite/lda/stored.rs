//! Stored models and scatters.
//!
//! `fixtures/stored/lda_1` holds what format 1 wrote for simulated rows, and in `answers.json`
//! what those models gave then. The `rules.json` of each format holds models that today's rules
//! would fit otherwise, with the answers that they gave in version 0.2.

use condmean::{Bins, Character, Features, Label, Lda, Priors, Scatter, Shrinkage, Table};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::input::stored::check;
use crate::support::*;

fn fixture(file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// What `name.json` holds, which `name.postcard` and the JSON with sorted keys must hold too.
pub fn in_every_form<T: DeserializeOwned + PartialEq + std::fmt::Debug>(name: &str) -> T {
    let text = fixture(&format!("{name}.json"));
    let loaded: T = serde_json::from_slice(&text).unwrap();
    assert_eq!(loaded, parsed(&serde_json::from_slice(&text).unwrap()));
    assert_eq!(loaded, postcard::from_bytes(&fixture(&format!("{name}.postcard"))).unwrap());
    loaded
}

#[test]
fn discriminants() {
    let csv = Csv::open("penguins.csv");
    let x = csv.matrix(&SIZES);
    let labels = csv.text("sex");
    let features = Features::from(&x).names(SIZES);
    let answers = |lda: &Lda<String>| {
        assert!(!lda.to_string().contains("NaN"));
        Ok(lda.posteriors(&x.rows(0, 5))?.iter().copied().chain(lda.cutoff()).collect())
    };
    let lda = Lda::fit_with(&features, &labels, Shrinkage::Fixed(0.1)).unwrap();
    let lda = lda.with_priors(Priors::Proportional).unwrap().with_costs([1.0, 2.0]).unwrap();
    let old: Lda<String> = serde_json::from_slice(&fixture("lda.json")).unwrap();
    all_close(old.weights(), lda.weights(), 1e-12);
    assert_eq!((old.priors(), old.costs(), old.calibration()), (lda.priors(), lda.costs(), 1.0));
    check("lda", &old, answers);
    check("lda_2/shrunk", &lda, answers);
    let by_island = csv.character("island");
    let clustered = Lda::fit(features.clusters(by_island.partition()), &labels).unwrap();
    check("lda_3/clustered", &clustered, answers);
    let loaded = in_every_form::<Lda<String>>("lda_3/clustered");
    assert_eq!((loaded.scatter().cluster_count(), loaded.wilks_test()), (Some(3), None));
    check("lda_3/scatter", clustered.scatter(), |scatter| {
        let lda = Lda::from_scatter(scatter.clone(), Shrinkage::WhenNeeded)?;
        Ok([answers(&lda)?, Vec::from_iter(scatter.cluster_count().map(|n| n as f64))].concat())
    });
    check("scatter", lda.scatter(), |scatter| {
        let mut scatter = scatter.clone();
        scatter.push(&x.rows(0, 50), &labels[..50])?;
        answers(&Lda::from_scatter(scatter, Shrinkage::WhenNeeded)?)
    });
    assert_eq!(parsed::<Scatter<u8>>(&json!(Scatter::<u8>::new())), Scatter::new());
}

#[test]
fn a_wide_model_of_a_table_with_a_set_cutoff() {
    let table = Table::new().with_numbers("u", &[1.0, 3.0, 2.5, 7.0]).unwrap();
    let table = table.with_numbers("v", &[4.0, 1.0, 0.0, 2.0]).unwrap();
    let table = table.with_character(Character::new("w", ["a", "b", "c", "a"]).unwrap()).unwrap();
    // Format 2 gave each level a feature.
    let columns = [
        [1.0, 3.0, 2.5, 7.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
        [1.0, 0.0, 0.0, 1.0],
        [4.0, 1.0, 0.0, 2.0],
    ];
    let features = Features::from_columns(columns.iter().map(|column| &column[..]));
    let fresh = Lda::fit(&features, &[0, 0, 1, 1]).unwrap();
    let lda = in_every_form::<Lda<u8>>("lda_2/wide");
    all_close(&lda.posteriors(&table).unwrap(), &fresh.posteriors(&features).unwrap(), 1e-9);
    check("lda_2/wide", &lda, |lda: &Lda<u8>| {
        assert!(!lda.to_string().contains("NaN"));
        Ok(lda.posteriors(&table)?.iter().copied().chain(lda.cutoff()).collect())
    });
    assert_eq!(in_every_form::<Lda<u8>>("lda_2/wide").cutoff(), Some(0.25));
    assert_eq!(parsed::<Lda<u8>>(&json!(lda)), lda);
}

/// The simulated patients that the models of tables were fitted on.
fn patients(count: usize) -> (Table, Vec<String>) {
    let rows = || 0..count;
    let is_ill = |row: usize| (row * row + row / 3) % 5 < 2;
    let age = Vec::from_iter(rows().map(|row| 20.0 + (row * 37 % 50) as f64));
    let marker = Vec::from_iter(
        rows().map(|row| (row * 13 % 17) as f64 / 4.0 + 1.5 * f64::from(is_ill(row))),
    );
    let site = |row: usize| match row {
        7 => "E",
        _ => ["N", "S", "W", "S"][(row + usize::from(is_ill(row) && row.is_multiple_of(3))) % 4],
    };
    let characters = [
        Character::new("site", rows().map(site)),
        Character::new("ward", rows().map(|row| [2, 10, 33][row / 2 % 3])),
        Bins::from_edges(&[35.0, 50.0]).unwrap().character("age", &age),
    ];
    let table = Table::new().with_numbers("marker", &marker).unwrap();
    let table =
        characters.into_iter().map(Result::unwrap).try_fold(table, Table::with_character).unwrap();
    (table, rows().map(|row| if is_ill(row) { "ill" } else { "well" }.into()).collect())
}

#[test]
fn models_of_tables_in_format_3_answer_as_they_did() {
    let cases: Vec<Value> = serde_json::from_slice(&fixture("lda_3/table_answers.json")).unwrap();
    assert_eq!(cases.len(), 4);
    let new = patients(12).0;
    for case in cases {
        let loaded: Lda<String> =
            in_every_form(&format!("lda_3/{}", case["name"].as_str().unwrap()));
        for lda in [parsed(&json!(loaded)), loaded] {
            assert_eq!(
                json!([lda.feature_names(), lda.predict(&new).unwrap()]),
                json!([case["features"], case["predicted"]])
            );
            all_close(&lda.cutoff(), &parsed::<Option<f64>>(&case["cutoff"]), 1e-12);
            all_close(
                &lda.posteriors(&new).unwrap(),
                &parsed::<Vec<f64>>(&case["posteriors"]),
                1e-12,
            );
            if lda.classes().len() == 2 {
                let (table, labels) = patients(parsed(&case["training_rows"]));
                let accuracy = lda.leave_one_out(&table, &labels).unwrap().accuracy();
                assert_eq!(accuracy, parsed::<Option<f64>>(&case["held_out_accuracy"]));
            }
        }
    }
}

#[test]
fn a_short_model_keeps_its_encodings_and_its_choice() {
    let (table, labels) = patients(200);
    let visits = Vec::from_iter(
        (0..200).map(|row| (row % 9 > 0).then_some((row % 4 + labels[row].len()) as f64)),
    );
    let table = table.with_numbers("visits", &visits).unwrap();
    let lda =
        Lda::fit(table.features(["site", "marker", "ward", "age", "visits"]).unwrap(), &labels)
            .unwrap();
    let short = lda.stepwise(3).unwrap();
    for (name, lda) in [("lda_4/table", &lda), ("lda_4/short", &short)] {
        check(name, lda, |lda| {
            let rule = lda.rule("ill")?.points();
            Ok(lda
                .posteriors(&table)?
                .iter()
                .copied()
                .take(20)
                .chain([rule.lines().count() as f64])
                .collect())
        });
        let loaded: Lda<String> = in_every_form(name);
        assert_eq!(loaded.leave_one_out(&table, &labels), lda.leave_one_out(&table, &labels));
        assert_eq!(loaded.wilks_test().is_some(), lda.wilks_test().is_some());
    }
}

#[test]
fn held_out_rows_and_their_curve_serialise() {
    let (x, labels) = clouds(20, 2, 2, 0);
    let held_out = Lda::fit(&x, &labels).unwrap().leave_one_out_rows(&x, &labels).unwrap();
    assert_eq!(json!(held_out)["posteriors"][19][1], held_out.posteriors()[(19, 1)]);
    let roc = held_out.roc(&1).unwrap();
    assert_eq!(json!(roc)["area_interval"], json!(roc.area_interval().unwrap()));
}

#[test]
fn storage_grows_with_rows_times_features() {
    let x = super::noise(10, 3000, &mut random(0));
    let lda = Lda::fit(&x, &[0, 1, 0, 1, 0, 1, 0, 1, 0, 1]).unwrap();
    assert!(postcard::to_stdvec(&lda).unwrap().len() < 2 * 8 * x.len());
}

#[test]
fn a_stored_model_is_not_solved_again_but_must_fit_its_scatter() {
    let (x, labels) = clouds(40, 3, 2, 0);
    let lda = Lda::fit(&x, &labels).unwrap();
    let mut stored = json!(lda);
    stored["scatter"]["within"]["Triangle"][0][0] = json!(1000.0);
    assert_eq!(parsed::<Lda<usize>>(&stored).posteriors(&x), lda.posteriors(&x));
    stored["axes"][0][0] = json!(7.0);
    refused(serde_json::from_value::<Lda<usize>>(stored), &["axis", "damaged"]);
}

#[test]
fn models_of_format_1_answer_as_they_did() {
    let cases: Vec<Value> = serde_json::from_slice(&fixture("lda_1/answers.json")).unwrap();
    assert_eq!(cases.len(), 11);
    for case in cases {
        let lda: Lda<String> = in_every_form(&format!("lda_1/{}", case["name"].as_str().unwrap()));
        let [row, weights, posteriors] =
            ["row", "weights", "posteriors"].map(|key| parsed::<Vec<f64>>(&case[key]));
        let row = Features::row_major(&row, row.len());
        close(lda.shrinkage(), parsed(&case["shrinkage"]), 1e-12);
        assert_eq!(parsed::<Lda<String>>(&json!(lda)).posteriors(&row), lda.posteriors(&row));
        if case["name"] == "engine_constant" {
            // An engine's rounding had taken all the weight.
            assert_eq!((weights[1], lda.weights().as_slice()), (1.0, &[1.0, 0.0][..]));
            continue;
        }
        all_close(lda.weights(), &weights, 1e-9);
        all_close(&lda.cutoff(), &parsed::<Option<f64>>(&case["cutoff"]), 1e-9);
        all_close(&lda.posteriors(&row).unwrap(), &posteriors, 1e-8);
    }
    let wide: Lda<String> = in_every_form("lda_1/wide");
    assert_eq!(
        &postcard::from_bytes::<Scatter<String>>(&fixture("lda_1/scatter.postcard")).unwrap(),
        wide.scatter()
    );
}

#[test]
fn no_change_of_rule_reaches_a_stored_model() {
    for format in ["lda_1", "lda_2"] {
        let cases: Vec<Value> =
            serde_json::from_slice(&fixture(&format!("{format}/rules.json"))).unwrap();
        assert_eq!(cases.len(), 5);
        for case in cases {
            let loaded: Lda<u8> = parsed(&case["model"]);
            let row: Vec<f64> = parsed(&case["row"]);
            for lda in [parsed(&json!(loaded)), loaded] {
                let logs = lda.log_posteriors(Features::row_major(&row, row.len())).unwrap();
                close((logs[1] - logs[0]) / parsed::<f64>(&case["log_odds"]), 1.0, 1e-6);
                close(lda.cutoff().unwrap(), parsed(&case["cutoff"]), 1e-6);
                all_close(lda.weights(), &parsed::<Vec<f64>>(&case["weights"]), 1e-8);
            }
        }
    }
}

#[test]
fn text_labels_load_as_table_labels_with_their_own_priors() {
    let texts: Lda<String> = in_every_form("lda_1/numbered_labels");
    let labels: Lda<Label> = in_every_form("lda_1/numbered_labels");
    assert_eq!((labels.priors(), labels.costs()), (&[0.1, 0.9][..], Some([3.0, 1.0])));
    close(labels.cutoff().unwrap(), -texts.cutoff().unwrap(), 1e-12);
    refused(serde_json::from_value::<Lda<String>>(json!(labels)), &["another type"]);
}
