//! Awkward inputs for the discriminant.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Features, Lda, Priors, Scatter, Shrinkage};
use rand::seq::SliceRandom;

use super::with_column;
use crate::support::*;

fn fitted<L: Ord + Clone + Sync>(x: &DMatrix<f64>, labels: &[L]) -> Vec<L> {
    Lda::fit(x, labels).unwrap().predict(x).unwrap()
}

/// What must not change the answer, on four measurements of three species.
fn check_disguises(x: &DMatrix<f64>, labels: &[String]) {
    let plain = Lda::fit(x, labels).unwrap();
    let classes = plain.predict(x).unwrap();
    assert_eq!(fitted(&x.add_scalar(1e8), labels), classes);
    for units in [[1e-8, 1e8, 1e-3, 1e5], [1e-140, 1e140, 1.0, -1.0]] {
        assert_eq!(fitted(&x.map_with_location(|_, at, value| value * units[at]), labels), classes);
    }

    let constant = with_column(x, DVector::repeat(x.nrows(), 0.1));
    let lda = Lda::fit(&constant, labels).unwrap();
    assert_eq!(
        (lda.constant_features(), lda.weights()[4], lda.is_regularised()),
        (&[4][..], 0.0, false)
    );
    assert_eq!(
        (lda.predict(&constant).unwrap(), lda.structure_coefficients()[(4, 0)]),
        (classes.clone(), None)
    );
    assert!(lda.to_string().contains("constant, weight 0: x4"));

    for (extra, offset) in [
        (x.column(1).into(), 0.0),
        (x.column(0) + x.column(2), 0.0),
        (x.column(0) + x.column(2), 1e3),
    ] {
        let double = with_column(x, extra).add_scalar(offset);
        let single = double.map(|value| value as f32);
        for features in [Features::from(&double), Features::from(&single)] {
            let lda = Lda::fit(&features, labels).unwrap();
            assert_eq!(
                (lda.rank(), lda.dependent_features().len(), lda.is_regularised()),
                (4, 1, false)
            );
            assert_eq!(lda.predict(&features).unwrap(), classes);
            assert_eq!(lda.wilks_test().unwrap().df, plain.wilks_test().unwrap().df);
            assert_eq!(lda.scatter().stepwise_order().unwrap().len(), 4);
            assert_eq!(lda.leave_one_out(&features, labels), plain.leave_one_out(x, labels));
        }
    }

    let shrunk = |x: &DMatrix<f64>| {
        Lda::fit_with(x, labels, Shrinkage::Fixed(0.5)).unwrap().posteriors(x).unwrap()
    };
    all_close(&shrunk(&with_column(x, x.column(1) * -2.0)), &shrunk(x), 1e-10);

    let mut rows = Vec::from_iter(0..labels.len());
    rows.shuffle(&mut random(0));
    let take = |rows: &[usize]| {
        (x.select_rows(rows), Vec::from_iter(rows.iter().map(|&row| labels[row].clone())))
    };
    let (shuffled, shuffled_labels) = take(&rows);
    all_close(Lda::fit(&shuffled, &shuffled_labels).unwrap().axes(), plain.axes(), 1e-11);

    let mut scatter = Scatter::new();
    for species in plain.classes().iter().rev() {
        let (chunk, labels) =
            take(&Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == *species)));
        scatter.push(&chunk, &labels).unwrap();
    }
    all_close(
        Lda::from_scatter(scatter, Shrinkage::WhenNeeded).unwrap().axes(),
        plain.axes(),
        1e-11,
    );
}

#[test]
fn disguised_penguins() {
    let csv = Csv::open("penguins.csv");
    check_disguises(&csv.matrix(&SIZES), &csv.text("species"));
}

#[test]
#[ignore = "needs ../shared"]
fn disguised_irises() {
    let csv = Csv::open("iris.csv");
    check_disguises(&csv.matrix(&csv.header[..4]), &csv.text("species"));
}

#[test]
fn a_perfect_separator_is_used_and_reported() {
    let x = DMatrix::from_row_slice(6, 2, &[0., 1., 0., 2., 0., 3., 1., 1., 1., 2., 1., 3.5]);
    let labels = [0, 0, 0, 1, 1, 1];
    let lda = Lda::fit(&x, &labels).unwrap();
    assert_eq!((lda.predict(&x).unwrap(), lda.separators()), (labels.to_vec(), &[0][..]));
    assert!(lda.is_regularised() && lda.wilks_test().is_none() && lda.wilks_lambda().is_none());
    assert!(lda.to_string().contains("perfect separator: x0"));
    assert_eq!(lda.leave_one_out(&x, &labels).unwrap().accuracy(), Some(1.0));
    assert_eq!(
        Vec::from_iter(
            lda.scatter().stepwise_order().unwrap().iter().map(|s| (s.feature, s.lambda))
        ),
        [(0, 0.0)]
    );
    let twice = Lda::fit(&with_column(&x, x.column(0) * 3.0), &labels).unwrap();
    assert_eq!((twice.separators(), twice.dependent_features()), (&[0][..], &[2][..]));

    assert_eq!(fitted(&DMatrix::from_vec(3, 1, vec![0.0, 1.0, 1.0]), &[0, 1, 1]), [0, 1, 1]);
}

#[test]
fn a_faint_separator_hidden_in_a_difference_is_found() {
    let (x, labels) = clouds(300, 3, 3, 0);
    // It tells class 2 from the others, and the ordinary features must still part those.
    let marks = DVector::from_fn(300, |row, _| if labels[row] == 2 { 1e-3 } else { 0.0 });
    let x = with_column(&x, x.column(0) - x.column(1) + marks);
    let lda = Lda::fit(&x, &labels).unwrap();
    let table = lda.confusion(&x, &labels).unwrap();
    assert_eq!(
        (lda.separators(), table.recalls()[2], table.precisions()[2]),
        (&[3][..], Some(1.0), Some(1.0))
    );
    let ordinary = x.columns(0, 3);
    let posteriors = lda.log_posteriors(&x).unwrap();
    let expected = Lda::fit(&ordinary, &labels).unwrap().log_posteriors(&ordinary).unwrap();
    for row in (0..300).filter(|&row| labels[row] < 2) {
        close(
            posteriors[(row, 0)] - posteriors[(row, 1)],
            expected[(row, 0)] - expected[(row, 1)],
            1e-3,
        );
    }
}

#[test]
fn rounding_is_not_taken_for_a_separator() {
    let (x, labels) = clouds(40, 2, 2, 0);
    let x = with_column(&x, DVector::from_fn(40, |row, _| [0.3, 0.1 + 0.2][labels[row]]));
    assert_eq!(Lda::fit(&x, &labels).unwrap().constant_features(), [2]);
}

#[test]
fn nearly_collinear_features_get_no_hidden_ridge() {
    let (x, labels) = clouds(200, 2, 2, 0);
    let squeezed = &x * DMatrix::from_row_slice(2, 2, &[1.0, 1.0, 0.0, 1e-5]);
    let [lda, plain] =
        [&squeezed, &x].map(|x| Lda::fit_with(x, &labels, Shrinkage::Fixed(0.0)).unwrap());
    assert!(lda.rank() == 2 && !lda.is_regularised());
    close(lda.eigenvalues()[0] / plain.eigenvalues()[0], 1.0, 1e-4);
}

#[test]
fn more_features_than_rows_are_regularised() {
    let (all, labels) = clouds(220, 200, 2, 0);
    let x = all.rows(0, 20).into_owned();
    let new = all.rows(20, 200);
    let lda = Lda::fit(&x, &labels[..20]).unwrap();
    assert!(
        lda.is_regularised()
            && lda.shrinkage() > 0.0
            && lda.rank() == 18
            && lda.wilks_test().is_none()
    );
    assert!(
        lda.axes().iter().all(|weight| weight.is_finite())
            && lda.to_string().contains("regularised")
    );
    assert_eq!(lda.confusion(&new, &labels[20..]).unwrap().accuracy(), Some(1.0));
    let copied = Lda::fit(&with_column(&x, x.column(150) * -2.0), &labels[..20]).unwrap();
    assert_eq!(copied.dependent_features(), [200]);
    let [axis, shared] = [lda.axes(), copied.axes()];
    all_close(shared.rows(0, 150), axis.rows(0, 150), 1e-12);
    all_close(&[shared[150], -2.0 * shared[200]], &[axis[150] / 2.0; 2], 1e-12);
}

#[test]
fn a_class_of_one_row_fits() {
    let x = DMatrix::from_vec(5, 1, vec![0.0, 1.0, 4.0, 5.0, 9.0]);
    let labels = [0, 0, 1, 1, 2];
    assert_eq!(fitted(&x, &labels), labels);
    assert_eq!(Lda::fit(&x, &labels).unwrap().leave_one_out(&x, &labels).unwrap().count(&2, &1), 1);
}

#[test]
fn data_without_a_discriminant_is_refused() {
    let fit = |x: &[f64], labels: &[u8]| Lda::fit(Features::row_major(x, 1), labels);
    refused(fit(&[], &[]), &["no rows"]);
    refused(fit(&[1.0, 2.0], &[0, 0]), &["one class"]);
    refused(fit(&[1.0, 2.0], &[0, 1]), &["one row"]);
    refused(fit(&[0.1, 0.3, 0.2, 0.2], &[0, 0, 1, 1]), &["means are equal"]);
    refused(fit(&[7.0; 4], &[0, 0, 1, 1]), &["means are equal"]);
    refused(fit(&[1e200, 2e200, 4e200, 5e200], &[0, 0, 1, 1]), &["x0", "overflows"]);
    refused(fit(&[1e-200, 2e-200, 4e-200, 5e-200], &[0, 0, 1, 1]), &["x0", "underflows"]);
}

fn line() -> Lda<u8> {
    Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1]).unwrap()
}

#[test]
fn far_queries_keep_their_log_posteriors() {
    let logs = line().log_posteriors(Features::row_major(&[100.0, 1e200], 1)).unwrap();
    all_close(&[logs[(0, 0)], logs[(0, 1)], logs[(1, 0)] / 1e200], &[-780.0, 0.0, -8.0], 1e-9);
    refused(line().posteriors(Features::row_major(&[f64::MAX], 1)), &["row index 0", "overflows"]);
}

#[test]
fn priors_and_costs_move_the_cutoff_alone() {
    let (x, labels) = clouds(40, 3, 2, 0);
    let lda = Lda::fit(&x, &labels).unwrap();
    let wary = lda.with_priors(Priors::Given(vec![0.9, 0.1])).unwrap();
    let costly = lda.with_costs([9.0, 1.0]).unwrap();
    assert!(wary.weights() == lda.weights() && wary.cutoff() > lda.cutoff());
    close(costly.cutoff().unwrap(), wary.cutoff().unwrap(), 1e-12);
    assert_eq!(costly.posteriors(&x), lda.posteriors(&x));
    refused(lda.with_priors(Priors::Given(vec![1.0])), &["priors", "2 classes"]);
    refused(lda.with_priors(Priors::Given(vec![1.0, f64::NAN])), &["priors", "class 1"]);
    refused(lda.with_costs([0.0, 1.0]), &["costs", "class 0"]);
    refused(Lda::fit_with(&x, &labels, Shrinkage::Fixed(1.5)), &["shrinkage", "1.5"]);
}

#[test]
fn a_row_on_the_cutoff_goes_to_the_earlier_class_under_either_rule() {
    let lda = line();
    let tie = Features::row_major(&[2.5], 1);
    assert_eq!(lda.predict(&tie).unwrap(), [0]);
    assert_eq!(lda.rule(&1).unwrap().to_string(), "1·x0 > 2.5 → 1");
    assert!(-2.5 > lda.rule(&0).unwrap().rounded_for(&tie).unwrap().cutoff());
    refused(lda.rule(&7), &["no row is 7", "[0, 1]"]);
}

#[test]
fn bad_cells_and_shapes_are_named() {
    let (mut x, labels) = clouds(600, 11, 3, 0);
    let lda = Lda::fit(&x, &labels).unwrap();
    refused(lda.predict(&x.columns(0, 2)), &["2 feature columns", "11"]);
    refused(lda.predict_row(&[0.0; 0]), &["0 feature columns", "11"]);
    refused(Lda::fit(&x, &labels[1..]), &["labels", "599", "600"]);
    refused(lda.confusion(&x.rows(0, 2), &[0, 9]), &["row index 1", "classes include [0, 1"]);
    refused(lda.transform(&x, 3), &["axes", "3"]);
    refused(lda.rule(&0), &["two classes"]);
    refused(Lda::fit(Features::row_major(&[1.0; 5], 2), &[0, 1]), &["5 values"]);
    refused(Lda::fit(Features::row_major(&[1.0; 5], usize::MAX), &[0]), &["features", "limit"]);
    refused(Lda::fit(Features::from(&x).names(["a"]), &labels), &["names", "11"]);
    refused(
        Lda::fit(Features::from_columns([&[1.0, 2.0][..], &[1.0]]), &[0, 1]),
        &["x1", "1 rows"],
    );
    refused(
        Lda::fit(Features::row_major(&[1.0, 2.0], 1).frequencies(&[1.0, 0.5]), &[0, 1]),
        &["row index 1"],
    );
    let pair = x.columns(0, 2);
    let named = Lda::fit(Features::from(&pair).names(["a", "b"]), &labels).unwrap();
    refused(named.predict(Features::from(&pair).names(["b", "a"])), &["column 0", "`b`", "`a`"]);
    for (row, bad) in [(517, f64::NAN), (1, f64::INFINITY)] {
        x[(row, 9)] = bad;
        let place = ["column 9", &format!("row index {row}")];
        refused(Lda::fit(&x, &labels), &place);
        refused(lda.predict(&x), &place);
    }
}

#[test]
fn impossible_summaries_are_refused() {
    let push = |covariances: &[f64]| {
        Scatter::new().push_summary(0, 5.0, Features::row_major(&[0.0, 0.0], 2), covariances)
    };
    for covariances in [
        &[1.0, 0.0, 0.0][..],
        &[-1.0, 0.0, 0.0, 1.0],
        &[1.0, 2.0, 2.0, 1.0],
        &[1.0, 0.5, 0.1, 1.0],
        &[f64::NAN; 4],
    ] {
        refused(push(covariances), &["covariances"]);
    }
    // Each pair is possible, but not all three at once.
    let mut scatter = Scatter::new();
    for class in [0.0, 1.0] {
        let covariances = [1.0, 0.9, 0.9, 0.9, 1.0, -0.9, 0.9, -0.9, 1.0];
        scatter
            .push_summary(class as u8, 50.0, Features::row_major(&[class; 3], 3), &covariances)
            .unwrap();
    }
    refused(Lda::from_scatter(scatter, Shrinkage::WhenNeeded), &["covariances"]);
}

#[test]
fn many_rows_are_held_out_of_a_shrunk_model() {
    let x = DMatrix::from_fn(100_000, 2, |row, at| (row % (5 + at)) as f64);
    let labels = Vec::from_iter((0..x.nrows()).map(|row| row % 5 == 0));
    let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(0.1)).unwrap();
    let held_out = lda.leave_one_out(&x, &labels).unwrap();
    assert_eq!(held_out.counts(), lda.confusion(&x, &labels).unwrap().counts());
}

#[test]
fn repeated_rows_do_not_hide_that_rows_are_too_few() {
    let (all, labels) = clouds(420, 50, 2, 0);
    let x = all.rows(0, 20);
    let new = all.rows(20, 400);
    let lda = Lda::fit(Features::from(&x).frequencies(&[3.0; 20]), &labels[..20]).unwrap();
    assert!(
        lda.shrinkage() > 0.0 && lda.separators().is_empty() && lda.dependent_features().is_empty()
    );
    assert!(lda.confusion(&new, &labels[20..]).unwrap().accuracy() > Some(0.95));
}

#[test]
fn a_coarse_feature_is_not_taken_for_a_dependent_one() {
    let coarse = [-1.0_f32, 0.0, 1.0, 7.0, 8.0, 9.0].map(|value| value + 1e7);
    let noise = [1.0, 3.0, 2.0, 3.0, 1.0, 2.5];
    let features = Features::from_columns([&coarse[..], &noise]);
    let labels = [0, 0, 0, 1, 1, 1];
    let lda = Lda::fit(&features, &labels).unwrap();
    assert_eq!((lda.rank(), lda.predict(&features).unwrap()), (2, labels.to_vec()));
}

#[test]
fn leave_one_out_refuses_what_would_describe_another_model() {
    let (x, labels) = clouds(20, 18, 2, 0);
    let exact = Lda::fit_with(&x, &labels, Shrinkage::Fixed(0.0)).unwrap();
    refused(exact.leave_one_out(&x, &labels), &["no row is spare"]);
    refused(
        line().leave_one_out(Features::row_major(&[9.0, 8.0, 1.0, 0.0], 1), &[0, 0, 1, 1]),
        &["other rows"],
    );
}
