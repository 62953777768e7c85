//! Discriminants of public data against R's MASS.

use condmean::nalgebra::DMatrix;
use condmean::{Lda, Priors};
use serde_json::Value;

use crate::support::*;

fn matrix<T: condmean::nalgebra::Scalar + serde::de::DeserializeOwned>(rows: &Value) -> DMatrix<T> {
    let rows: Vec<Vec<T>> = parsed(rows);
    DMatrix::from_row_slice(rows.len(), rows[0].len(), &rows.concat())
}

fn check(name: &str, train: &Csv, test: &Csv) {
    let case = expected(include_str!("../../fixtures/lda.json"), "name", name);
    let (features, classes): (Vec<String>, Vec<String>) =
        (parsed(&case["features"]), parsed(&case["classes"]));
    // R sorts numeric labels as numbers, so classes go by their position.
    let read = |csv: &Csv| {
        let position = |label: &String| classes.iter().position(|class| class == label).unwrap();
        (
            csv.matrix(&features),
            Vec::from_iter(csv.text(case["label"].as_str().unwrap()).iter().map(position)),
        )
    };
    let (x, labels) = read(train);
    let (test_x, test_labels) = read(test);
    assert_eq!(labels.len(), case["rows"]);
    let lda = Lda::fit(&x, &labels).unwrap();
    assert!(!lda.is_regularised());
    let list = |value: &Value| parsed::<Vec<f64>>(value);
    all_close(lda.eigenvalues(), &list(&case["eigenvalues"]), 1e-8);
    all_close(&lda.canonical_correlations(), &list(&case["canonical_correlations"]), 1e-8);

    let axes = matrix::<f64>(&case["axes"]);
    let signs = DMatrix::from_diagonal(&(&axes * lda.axes()).diagonal().map(f64::signum));
    let structure = lda.structure_coefficients().map(Option::unwrap);
    for (found, key) in [
        (lda.axes(), "axes"),
        (&lda.standardized_coefficients(), "standardized"),
        (&structure, "within_structure"),
    ] {
        all_close(&(found * &signs), &matrix(&case[key]).transpose(), 1e-8);
    }
    if classes.len() == 2 {
        all_close(lda.weights(), &list(&case["weights"]), 1e-8);
        close(lda.cutoff().unwrap(), parsed(&case["cutoff"]), 1e-8);
    }

    let wilks = &case["wilks"];
    let test = lda.wilks_test().unwrap();
    close(lda.wilks_lambda().unwrap(), parsed(&wilks["lambda"]), 1e-8);
    all_close(
        &[test.f, test.df.0, test.df.1],
        &[vec![parsed(&wilks["rao_f"])], list(&wilks["df"])].concat(),
        1e-8,
    );
    close(test.p_value, parsed(&wilks["p"]), 1e-8 * parsed::<f64>(&wilks["p"]));
    let steps = lda.scatter().stepwise_order().unwrap();
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| step.feature)),
        parsed::<Vec<usize>>(&case["stepwise_order"])
    );
    all_close(steps.iter().map(|step| &step.lambda), &list(&case["stepwise_wilks"]), 1e-8);

    for (priors, key) in
        [(Priors::Equal, "equal_priors"), (Priors::Proportional, "proportional_priors")]
    {
        let lda = lda.with_priors(priors).unwrap();
        let expected = &case[key];
        assert_eq!(
            lda.confusion(&test_x, &test_labels).unwrap().counts(),
            matrix::<u64>(&expected["confusion"])
        );
        assert_eq!(
            lda.leave_one_out(&x, &labels).unwrap().counts(),
            matrix::<u64>(&expected["leave_one_out_confusion"])
        );
        all_close(
            &lda.posteriors(&test_x.rows(0, 3)).unwrap(),
            &matrix(&expected["first_posteriors"]),
            1e-8,
        );
    }
}

#[test]
fn penguins() {
    let csv = Csv::open("penguins.csv");
    check("penguins.csv, by sex", &csv, &csv);
    check("penguins.csv, by species", &csv, &csv);
}

#[test]
#[ignore = "needs ../shared"]
fn public_data() {
    for (name, file) in [
        ("iris.csv", "iris.csv"),
        ("wine.csv", "wine.csv"),
        ("default.csv, student as 0 or 1", "default.csv"),
    ] {
        check(name, &Csv::open(file), &Csv::open(file));
    }
    check(
        "vowel_train.csv, tested on vowel_test.csv",
        &Csv::open("vowel_train.csv"),
        &Csv::open("vowel_test.csv"),
    );
    let [before, after] = [false, true].map(|is_last_year| {
        let mut csv = Csv::open("smarket.csv");
        csv.rows.retain(|row| row[0].starts_with("2005") == is_last_year);
        csv
    });
    check("smarket.csv before 2005, tested on 2005", &before, &after);
}
