//! Scores, coordinates, classes and posteriors against their plain formulas, in every layout.

use condmean::nalgebra::DMatrix;
use condmean::{Character, Features, Lda, Priors, Shrinkage, Table};
use proptest::prelude::*;

use super::{noise, textbook};
use crate::support::*;

/// Checks all that `lda` gives for `features`, whose values are `x`.
fn check_plainly(lda: &Lda<usize>, features: &Features<'_>, x: &DMatrix<f64>) {
    let sizes = DMatrix::from_iterator(
        1,
        lda.classes().len(),
        lda.scatter().class_sizes().map(|own| own.1 as f64),
    );
    let mean = &sizes * lda.scatter().class_means() / sizes.sum();
    let points = x.map_with_location(|_, feature, value| value - mean[feature]) * lda.axes();
    let centres = lda.centres();
    let scores = lda.scores(features).unwrap();
    let coordinates = lda.transform(features, points.ncols()).unwrap();
    let classes = lda.predict(features).unwrap();
    let logs = lda.log_posteriors(features).unwrap();
    all_close(&lda.posteriors(features).unwrap(), &logs.map(f64::exp), 1e-14);
    assert_eq!(lda.transform(features, 1).unwrap().column(0), coordinates.column(0));
    for (row, point) in points.row_iter().enumerate() {
        assert_eq!(
            scores[row],
            x.row(row).iter().zip(lda.weights()).map(|(x, w)| x * w).sum::<f64>()
        );
        assert!((coordinates.row(row) - point).norm() <= 1e-11 * (1.0 + point.norm()));
        let best = classes[row];
        for class in 0..centres.nrows() {
            let apart = centres.row(class) - centres.row(best);
            let from_midpoint = point - (centres.row(class) + centres.row(best)) / 2.0;
            let log_odds =
                apart.dot(&from_midpoint) + (lda.priors()[class] / lda.priors()[best]).ln();
            let error = logs[(row, class)] - logs[(row, best)] - log_odds;
            assert!(
                log_odds <= 0.0 && error.abs() <= 1e-11 * (1.0 + apart.norm() * point.norm()),
                "row {row}: {error}"
            );
        }
        close(logs.row(row).map(f64::exp).sum(), 1.0, 1e-14);
    }
}

proptest! {
    #![proptest_config(config(16))]

    /// Every seventh row lies far from all the classes, by up to 10¹⁵.
    #[test]
    fn every_layout_gives_the_plain_results(
        rows in 1..150_usize,
        size in prop_oneof![1..10_usize, 60..140_usize],
        classes in prop_oneof![2..4_usize, 4..40_usize],
        seed: u64,
    ) {
        let (training, labels) = clouds(400, size, classes, seed);
        let priors = Priors::Given((1..=classes).map(|class| class as f64).collect());
        let lda = textbook(&training, &labels).with_priors(priors).unwrap();
        let far = |row: usize| if row % 7 == 3 { 10_f64.powi(row as i32 % 16) } else { 2.0 };
        let singles = noise(rows, size, &mut random(seed)).map_with_location(|row, _, x| (x * far(row)) as f32);
        let x = singles.map(f64::from);
        let doubles_by_row = x.transpose();
        let singles_by_row = singles.transpose();
        let layouts = [
            Features::from(&x),
            Features::from(&singles),
            Features::row_major(doubles_by_row.as_slice(), size),
            Features::row_major(singles_by_row.as_slice(), size),
        ];
        let short = lda.stepwise(3).unwrap();
        let chosen = Vec::from_iter(short.column_names().iter().map(|name| name[1..].parse().unwrap()));
        for features in &layouts {
            check_plainly(&lda, features, &x);
            check_plainly(&short, features, &x.select_columns(&chosen));
        }
    }
}

/// These shapes are classified by the linear discriminant functions.
#[test]
fn as_many_classes_as_features_give_the_plain_results() {
    for (size, classes) in [(6, 6), (20, 12), (10, 30)] {
        let (mut x, labels) = clouds(600, size, classes, 0);
        let priors = Priors::Given((1..=classes).map(|class| class as f64).collect());
        let lda = textbook(&x, &labels).with_priors(priors).unwrap();
        check_plainly(&lda, &Features::from(&x), &x);
        x[(300, 1)] = f64::NAN;
        refused(lda.predict(&x), &["column 1", "row index 300"]);
    }
}

#[test]
fn a_tie_goes_to_the_earlier_class_however_many_the_rows() {
    // The last two classes have the same rows.
    let (x, labels) = clouds(300, 8, 8, 0);
    let twins = Vec::from_iter((0..300).filter(|&row| labels[row] == 7));
    let x = x.select_rows(&Vec::from_iter((0..300).chain(twins.clone())));
    let predicted = textbook(&x, &[labels, vec![8; twins.len()]].concat()).predict(&x).unwrap();
    assert!(predicted.contains(&7) && !predicted.contains(&8));
}

#[test]
fn a_table_gives_the_plain_results() {
    for (classes, levels) in [(2, 3), (5, 3), (2, 30), (5, 30)] {
        let (numbers, labels) = clouds(500, 1, classes, 0);
        let codes =
            Vec::from_iter((0..500_usize).map(|row| (row / 7 + row % 3 * labels[row]) % levels));
        let table = Table::new().with_numbers("x", numbers.as_slice()).unwrap();
        let table = table.with_character(Character::new("g", &codes).unwrap()).unwrap();
        let features = table.features(["g", "x"]).unwrap();
        let lda = Lda::fit_with(&features, &labels, Shrinkage::Fixed(0.0)).unwrap();
        let names = lda.feature_names();
        let x = DMatrix::from_fn(500, names.len(), |row, feature| match &*names[feature] {
            "x" => numbers[row],
            name => f64::from(name == format!("g={}", codes[row])),
        });
        check_plainly(&lda, &features, &x);
    }
}

#[test]
fn many_rows_give_the_same_bits_and_the_first_error_on_any_threads() {
    let (mut x, labels) = clouds(30_000, 40, 6, 0);
    let lda = Lda::fit(&x, &labels).unwrap();
    let answers =
        |threads| on_threads(threads, || (lda.posteriors(&x), lda.predict(&x), lda.rotate(&x)));
    assert_eq!(answers(1), answers(3));
    let last = x.rows(29_999, 1);
    assert_eq!(lda.posteriors(&last).unwrap().row(0), lda.posteriors(&x).unwrap().row(29_999));
    x[(29_000, 2)] = f64::INFINITY;
    x[(12_345, 39)] = f64::NAN;
    refused(lda.predict(&x), &["column 39", "row index 12345"]);
}
