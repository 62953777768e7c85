//! Which features count as dependent, and how copies share their weight.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Features, Lda};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{labelled, noise, take, textbook, with_column};
use crate::support::*;

/// Three scores with one decimal, and their mean to `decimals`, plus `mark` in the later class.
fn with_rounded_mean(decimals: i32, mark: f64, seed: u64) -> (DMatrix<f64>, Vec<usize>) {
    let (x, labels) = clouds(100, 3, 2, seed);
    let x = x.map(|value| (400.0 + 70.0 * value).round() / 10.0);
    let unit = 10_f64.powi(decimals);
    let mean =
        |row: usize, _| ((x.row(row).mean() + mark * labels[row] as f64) * unit).round() / unit;
    (with_column(&x, DVector::from_fn(100, mean)), labels)
}

#[test]
fn a_rounded_combination_is_dependent_unless_it_tells_the_classes_apart() {
    for (decimals, seed) in (2..9).zip(0..) {
        let (x, labels) = with_rounded_mean(decimals, 0.0, seed);
        let lda = Lda::fit(&x, &labels).unwrap();
        let plain = Lda::fit(&x.columns(0, 3), &labels).unwrap();
        assert_eq!((lda.dependent_features(), lda.is_regularised()), (&[3][..], false));
        all_close(lda.weights().rows(0, 3), plain.weights(), 1e-12);
        assert_eq!(lda.scatter().stepwise_order().unwrap().len(), 3);
        for unit in [1e-7, 2.54] {
            assert_eq!(Lda::fit(&(&x * unit), &labels).unwrap().dependent_features(), [3]);
        }
        assert_eq!(Lda::fit(&x.select_columns(&[3, 2, 1, 0]), &labels).unwrap().rank(), 3);
    }
    for (decimals, mark) in [(2, 0.05), (4, 5e-4)] {
        let (x, labels) = with_rounded_mean(decimals, mark, 0);
        let lda = Lda::fit(&x, &labels).unwrap();
        assert_eq!((lda.rank(), lda.predict(&x).unwrap()), (4, labels));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_rounded_mean_of_a_file_is_dependent() {
    let csv = Csv::open("../files/rounded_mean.csv");
    let lda = Lda::fit(&csv.matrix(&csv.header[..4]), &csv.text("g")).unwrap();
    assert!(lda.dependent_features() == [3] && lda.axes().amax() < 1.0);
}

#[test]
fn a_rounded_mean_is_dependent_in_any_units_and_order() {
    let (x, labels) = clouds(300, 3, 2, 0);
    let x = x.map(|value| 170.0 + 8.0 * value);
    let data =
        (with_column(&x, x.column_mean().map(|mean| (mean * 100.0).round() / 100.0)), labels);
    let mut rows = Vec::from_iter(0..300);
    let mut columns = [0, 1, 2, 3];
    let mut random = random(0);
    for _ in 0..20 {
        let (x, labels) = take(&data, &rows);
        let x = x.select_columns(&columns);
        let standardised = x.map_with_location(|_, at, value| {
            (value - x.column(at).mean()) / x.column(at).variance().sqrt()
        });
        for x in [&x / 2.54, standardised, x] {
            assert_eq!(
                (Lda::fit(&x, &labels).unwrap().rank(), textbook(&x, &labels).rank()),
                (3, 4)
            );
        }
        rows.shuffle(&mut random);
        columns.shuffle(&mut random);
    }
}

#[test]
fn a_rounded_multiple_gets_no_huge_coefficient() {
    // The first size is shrunk and the second exact.
    for rows in [60, 200] {
        let (x, labels) = clouds(rows, 9, 2, 0);
        let x = with_column(&x, x.column(4) * 3.0).map(|value| (value * 1e4).round() / 1e4);
        let lda = Lda::fit(&x, &labels).unwrap();
        assert_eq!(
            (lda.dependent_features(), lda.rank(), lda.shrinkage() > 0.0),
            (&[9][..], 9, rows == 60)
        );
        assert!(lda.standardized_coefficients().amax() < 2.0);
        assert!(textbook(&x, &labels).standardized_coefficients().amax() > 100.0);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_rounded_shimmer_is_dependent_and_every_tenth_channel_is_not() {
    let csv = Csv::open("parkinsons.csv");
    let names =
        Vec::from_iter(csv.header.iter().filter(|name| !matches!(&***name, "status" | "patient")));
    let lda = Lda::fit(&csv.matrix(&names), &csv.text("status")).unwrap();
    let dependent = Vec::from_iter(lda.dependent_features().iter().map(|&at| &**names[at]));
    assert_eq!(dependent, ["Jitter.DDP", "Shimmer.DDA"]);
    assert!(lda.standardized_coefficients().amax() < 2.0);

    let (x, labels) = labelled("tecator.csv");
    let rank = |first: usize| {
        Lda::fit(&x.select_columns(&Vec::from_iter((first..100).step_by(10))), &labels)
            .unwrap()
            .rank()
    };
    // Among channels 10, 20, … 100, one keeps only 9·10⁻⁷ of its scatter given all the others.
    assert_eq!(Vec::from_iter((0..10).map(rank)), [10, 10, 10, 10, 10, 10, 10, 10, 10, 9]);
}

#[test]
fn indicators_that_are_equal_by_accident_share_their_weight() {
    let mut random = random(0);
    let labels = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1];
    for run in 0..50 {
        let levels = DMatrix::from_fn(40, 12, |_, _| random.random_range(0..4));
        let mut x = DMatrix::from_fn(40, 48, |row, at| f64::from(levels[(row, at / 4)] == at % 4));
        for (row, &label) in labels.iter().enumerate() {
            x[(row, 20)] = x[(row, 3)];
            // In every other run, two columns also separate the classes.
            if run % 2 == 1 {
                (x[(row, 9)], x[(row, 30)]) = (f64::from(label), f64::from(1 - label));
            }
        }
        let posteriors = |x: &DMatrix<f64>| {
            let lda = Lda::fit(&x.rows(0, 10), &labels).unwrap();
            assert!(!lda.dependent_features().is_empty());
            lda.posteriors(&x.rows(10, 30)).unwrap()
        };
        all_close(
            &posteriors(&x.select_columns(&Vec::from_iter((0..48).rev()))),
            &posteriors(&x),
            1e-5,
        );
    }
}

/// Were every feature searched as widely as the coarse one, this would take 10⁹ comparisons.
#[test]
fn one_coarse_column_does_not_widen_the_search_for_copies() {
    let mut x = noise(50, 60_000, &mut random(0)).map(|value| value as f32);
    x.set_column(7, &x.column(7).map(|value| 1.7e9 + 3600.0 * value));
    x.set_column(59_999, &(x.column(11) * 0.3));
    let labels = Vec::from_iter((0..50).map(|row| row % 2));
    let lda = Lda::fit(Features::from(&x), &labels).unwrap();
    assert_eq!((lda.dependent_features(), lda.rank()), (&[59_999][..], 48));
}
