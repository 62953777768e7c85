//! Few rows for the features: the default, the calibration, and the route through the rows.

use std::fmt::Debug;

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Features, Lda, Priors, Scatter, Shrinkage};
use proptest::prelude::*;
use rand::seq::SliceRandom;

use super::{labelled, mean, noise, scarcity, take, textbook, with_column};
use crate::support::*;

/// The accuracy and the mean confidence on the rows that are not in `train`.
fn tested<L: Ord + Clone + Sync + Debug>(
    data: &(DMatrix<f64>, Vec<L>),
    train: &[usize],
    shrinkage: Shrinkage,
) -> (f64, f64) {
    let rest = Vec::from_iter((0..data.1.len()).filter(|row| !train.contains(row)));
    let (x, labels) = take(data, train);
    let (new, new_labels) = take(data, &rest);
    let lda = Lda::fit_with(&x, &labels, shrinkage).unwrap();
    let accuracy = lda.confusion(&new, &new_labels).unwrap().accuracy().unwrap();
    (accuracy, confidence(&lda.posteriors(&new).unwrap()))
}

fn confidence(posteriors: &DMatrix<f64>) -> f64 {
    posteriors.row_iter().map(|row| row.max()).sum::<f64>() / posteriors.nrows() as f64
}

/// The same scatter, kept as a p × p matrix.
fn as_matrix(x: &DMatrix<f64>, labels: &[usize]) -> Scatter<usize> {
    // Rows of frequency 0 count for nothing, but make the chunk too long to keep as vectors.
    let rows = labels.len();
    let padded = labels.len() + x.ncols();
    let counts = Vec::from_iter((0..padded).map(|row| f64::from(row < rows)));
    let x = x.clone().resize_vertically(padded, 0.0);
    let mut labels = labels.to_vec();
    labels.resize(padded, 0);
    let mut scatter = Scatter::new();
    scatter.push(Features::from(&x).frequencies(&counts), &labels).unwrap();
    scatter
}

#[test]
fn the_default_shrinks_by_its_stated_rule() {
    for (features, dfs) in [(2, [2, 3, 4, 5]), (4, [4, 5, 14, 15]), (13, [13, 50, 101, 150])] {
        for (df, classes) in dfs.into_iter().flat_map(|own| [(own, 2), (own, 4)]) {
            let (x, labels) = clouds(df + classes, features, classes, 0);
            let automatic = Lda::fit_with(&x, &labels, Shrinkage::Automatic).unwrap();
            let fade = scarcity(df as f64, features);
            let amount = fade * automatic.shrinkage();
            let factor =
                Lda::fit_with(&x, &labels, Shrinkage::Fixed(amount)).unwrap().calibration();
            for x in [with_column(&x, x.column(0) * -3.0), x] {
                let lda = Lda::fit(&x, &labels).unwrap();
                all_close(
                    &[lda.shrinkage(), lda.calibration()],
                    &[amount, factor.powf(fade)],
                    1e-9,
                );
                assert_eq!(lda.is_regularised(), fade > 0.0);
                let exact = textbook(&x, &labels);
                assert_eq!((exact.shrinkage(), exact.calibration()), (0.0, 1.0));
            }
        }
    }
    let (x, labels) = clouds(4, 3, 2, 0);
    assert!(Lda::fit(&x, &labels).unwrap().shrinkage() > 0.0);
}

/// The mean log loss, accuracy and confidence on the other rows, of fits to `size` random rows
/// under proportional priors. Each run's rows include those that it has at any smaller size.
fn learning_point<L: Ord + Clone + Sync + Debug>(
    data: &(DMatrix<f64>, Vec<L>),
    size: usize,
    runs: usize,
) -> [f64; 3] {
    let figures = Vec::from_iter((0..runs).map(|run| {
        let mut order = Vec::from_iter(0..data.1.len());
        order.shuffle(&mut random(run as u64));
        let (x, labels) = take(data, &order[..size]);
        let (new, actual) = take(data, &order[size..]);
        let lda = Lda::fit(&x, &labels).unwrap().with_priors(Priors::Proportional).unwrap();
        let logs = lda.log_posteriors(&new).unwrap();
        let loss = mean(actual.len(), |row| {
            -logs[(row, lda.classes().binary_search(&actual[row]).unwrap())]
        });
        [
            loss,
            lda.confusion(&new, &actual).unwrap().accuracy().unwrap(),
            confidence(&logs.map(f64::exp)),
        ]
    }));
    [0, 1, 2].map(|figure| mean(runs, |run| figures[run][figure]))
}

#[track_caller]
fn assert_no_cliff(losses: &[f64]) {
    for (at, loss) in losses.iter().enumerate() {
        assert!(losses[..at].iter().all(|earlier| *loss <= 1.1 * earlier), "{losses:?}");
    }
}

#[test]
fn more_rows_never_raise_the_log_loss_by_much() {
    // Heavy tails, which make an exact fit overconfident.
    let (x, labels) = clouds(600, 13, 2, 0);
    let data = (x.map(|value| value * value.abs()), labels);
    assert_no_cliff(
        &[30, 45, 51, 53, 60, 100, 151, 153, 200].map(|size| learning_point(&data, size, 40)[0]),
    );
}

#[test]
#[ignore = "needs ../shared"]
fn radar_returns_and_credit_risks_meet_no_cliff() {
    for (file, features) in [("ionosphere.csv", 33.0), ("german.csv", 59.0)] {
        let data = labelled(file);
        let sizes = [1.0, 2.0, 3.0, 4.5, 4.95, 5.05, 5.5, 6.5, 8.0, 10.0, 12.0, 14.5, 15.5]
            .map(|r| (r * (features - 3.0)) as usize + 2);
        let sizes = sizes.into_iter().filter(|size| size + 40 <= data.1.len());
        let points = Vec::from_iter(sizes.map(|size| learning_point(&data, size, 60)));
        println!("{file}: {points:.3?}");
        assert_no_cliff(&Vec::from_iter(points.iter().map(|point| point[0])));
        assert!(file != "german.csv" || points.iter().all(|point| point[2] <= point[1] + 0.06));
    }
}

#[test]
fn rows_repeated_many_times_are_still_scarce() {
    let (x, labels) = clouds(20, 25, 2, 0);
    let lda = Lda::fit(Features::from(&x).frequencies(&[100.0; 20]), &labels).unwrap();
    assert!(lda.shrinkage() > 0.0 && lda.separators().is_empty());
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn vectors_give_the_model_of_the_matrix(
        (rows, features, classes, seed) in (9..30_usize, 30..90_usize, 2..9_usize, any::<u64>()),
        shrinkage in prop_oneof![Just(Shrinkage::WhenNeeded), Just(Shrinkage::Fixed(1.0)), (0.001..1.0).prop_map(Shrinkage::Fixed)],
        chunk in 1..40_usize,
    ) {
        let (mut all, labels) = clouds(rows + 10, features, classes, seed);
        let copy = all.column(3) * -2.0;
let separator = DVector::from_fn(rows + 10, |row, _| f64::from(labels[row] == 1));
        all.set_column(7, &copy);
        all.set_column(8, &if seed % 3 == 0 { separator } else { separator * 0.0 });
        let x = all.rows(0, rows).into_owned();
let labels = &labels[..rows];
let new = all.rows(rows, 10);
        let mut scatter = Scatter::new();
        for (number, labels) in labels.chunks(chunk).enumerate() {
            scatter.push(&x.rows(number * chunk, labels.len()), labels).unwrap();
        }
        let [ours, plain] = [scatter, as_matrix(&x, labels)].map(|scatter| Lda::from_scatter(scatter, shrinkage).unwrap());
        all_close(&ours.scatter().within(), &plain.scatter().within(), 1e-10);
        all_close(&[ours.shrinkage(), ours.calibration() / plain.calibration()], &[plain.shrinkage(), 1.0], 1e-6);
        all_close(ours.weights(), plain.weights(), 1e-8);
        all_close(&ours.posteriors(&new).unwrap(), &plain.posteriors(&new).unwrap(), 1e-6);
        let found = |lda: &Lda<usize>| {
            let steps = lda.scatter().stepwise_order().unwrap().into_iter().map(|step| step.feature);
            let lists = [lda.constant_features(), lda.dependent_features(), lda.separators()];
            (lda.rank(), lists.map(<[usize]>::to_vec), Vec::from_iter(steps.take(3.min(lda.rank()))))
        };
        prop_assert_eq!(found(&ours), found(&plain));
    }

    #[test]
    fn column_order_changes_no_shrunk_model(rows in prop_oneof![Just(10), 10..60_usize], seed: u64) {
        let (numbers, labels) = clouds(rows + 30, 8, 2, seed);
        let level = |row: usize, at: usize| (numbers[(row, at)].abs() * 3.0) as usize % 4;
        let x = DMatrix::from_fn(rows + 30, 22, |row, at| match at {
            ..6 => numbers[(row, at)],
            _ => f64::from(level(row, 4 + (at - 6) / 4) == (at - 6) % 4),
        });
        let mut order = Vec::from_iter(0..22);
        order.shuffle(&mut random(seed));
        let posteriors = |x: &DMatrix<f64>| Lda::fit(&x.rows(0, rows), &labels[..rows]).unwrap().posteriors(x).unwrap();
        all_close(&posteriors(&x.select_columns(&order)), &posteriors(&x), 1e-7);
    }

    #[test]
    fn the_calibration_is_its_formula(
        (rows, features, classes, seed) in (12..40_usize, 2..50_usize, 2..5_usize, any::<u64>()),
        amount in prop_oneof![Just(1.0), 0.01..1.0],
    ) {
        let (x, labels) = clouds(rows, features, classes, seed);
        let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(amount)).unwrap();
        let n = (rows - classes) as f64;
        let pooled = lda.scatter().within() / n;
let means = lda.scatter().class_means();
        let shrunk = pooled.map_with_location(|i, j, entry| if i == j { entry } else { (1.0 - amount) * entry });
        let inverse = shrunk.try_inverse().unwrap();
        let trace = (&pooled * &inverse).trace();
        let spare = 1.0 - (1.0 - amount) * trace / n;
        let sizes = Vec::from_iter(lda.scatter().class_sizes().map(|(_, size)| size as f64));
        let mut distance = 0.0;
let mut chance = 0.0;
let mut variance = 0.0;
        for (a, b) in (0..classes).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let d = (means.row(a) - means.row(b)).transpose();
            let w = &inverse * &d;
let weight = sizes[a] * sizes[b];
            distance += weight * w.dot(&d);
            chance += weight * (1.0 / sizes[a] + 1.0 / sizes[b]) * trace / spare;
            variance += weight * w.dot(&(&pooled * &w));
        }
        let expected = f64::max(distance - chance, 0.01 * distance) * spare * spare / variance;
        close(lda.calibration() / expected, 1.0, 1e-8);
    }

    #[test]
    fn a_calibrated_cutoff_agrees_with_the_posteriors(seed: u64, prior in 0.05..0.95) {
        let (x, labels) = clouds(200, 12, 2, seed);
        let lda = Lda::fit(&x.rows(0, 14), &labels[..14]).unwrap();
        let lda = lda.with_priors(Priors::Given(vec![prior, 1.0 - prior])).unwrap();
        let likeliest = Vec::from_iter(lda.posteriors(&x).unwrap().row_iter().map(|row| usize::from(row[1] > 0.5)));
        prop_assert_eq!(lda.predict(&x).unwrap(), likeliest);
    }
}

#[test]
fn confidence_matches_accuracy_on_simulated_normal_classes() {
    let mut random = random(0);
    for (rows, features, classes, distance) in
        [(30, 100, 2, 0.35), (60, 30, 2, 0.5), (45, 60, 3, 0.45), (30, 100, 2, 0.0)]
    {
        let runs = 30;
        let mut accuracy = 0.0;
        let mut confidence = 0.0;
        for _ in 0..runs {
            let labels = Vec::from_iter((0..rows + 200).map(|row| row % classes));
            let means = noise(classes, features, &mut random) * (distance / 2.0_f64.sqrt());
            let shared = noise(rows + 200, 3, &mut random);
            let x = noise(rows + 200, features, &mut random).map_with_location(|row, at, value| {
                value + shared[(row, at % 3)] + means[(labels[row], at)]
            });
            let found = tested(&(x, labels), &Vec::from_iter(0..rows), Shrinkage::WhenNeeded);
            accuracy += found.0 / f64::from(runs);
            confidence += found.1 / f64::from(runs);
        }
        // Without signal, any estimate of it can only err upwards.
        close(confidence, accuracy, if distance > 0.0 { 0.05 } else { 0.1 });
    }
}

#[test]
fn a_small_class_is_not_lost_among_many_features() {
    let mut random = random(0);
    for sizes in [&[32, 8][..], &[10, 40, 20]] {
        let classes = sizes.len();
        let old = sizes.iter().enumerate().flat_map(|(class, &size)| vec![class; size]);
        let labels = Vec::from_iter(old.chain((0..600).map(|row| row % classes)));
        let x = noise(labels.len(), 1000, &mut random).map_with_location(|row, at, value| {
            value + 0.16 * f64::from(at % classes == labels[row])
        });
        let train = Vec::from_iter(0..sizes.iter().sum());
        let lda = Lda::fit(&x.rows(0, train.len()), &labels[..train.len()]).unwrap();
        let likeliest = Vec::from_iter(
            lda.posteriors(&x).unwrap().row_iter().map(|row| row.transpose().imax()),
        );
        assert_eq!(lda.predict(&x).unwrap(), likeliest);
        for class in 0..classes {
            let found = likeliest[train.len()..].iter().filter(|&&own| own == class).count();
            assert!(found * classes > 300, "class {class} of {sizes:?} has {found} rows");
        }
        let (accuracy, confidence) = tested(&(x, labels), &train, Shrinkage::WhenNeeded);
        assert!(accuracy > 0.6 && confidence < accuracy + 0.1, "{accuracy} at {confidence}");
    }
}

#[test]
fn a_hundred_thousand_features_need_no_square_matrix() {
    let labels = Vec::from_iter((0..12).map(|row| row % 2));
    let x = noise(12, 100_000, &mut random(0))
        .map_with_location(|row, _, value| value + 0.5 * labels[row] as f64);
    let lda = Lda::fit(&x.rows(0, 8), &labels[..8]).unwrap();
    assert_eq!((lda.predict(&x).unwrap(), lda.rank()), (labels, 6));
    assert_eq!(lda.scatter().class_means().shape(), (2, 100_000));
    assert!(lda.structure_coefficients().iter().all(Option::is_some));
}

#[test]
#[ignore = "needs ../shared"]
fn the_default_serves_spectra_and_small_studies() {
    let tecator = labelled("tecator.csv");
    let sonar = labelled("sonar.csv");
    // The accuracies are by NumPy, from the formulas.
    for (data, train, expected) in [
        (&tecator, Vec::from_iter(0..90), 0.9417),
        (&tecator, Vec::from_iter(0..129), 0.9844),
        (&sonar, Vec::from_iter((0..208).step_by(3)), 0.7681),
        (&sonar, Vec::from_iter((0..60).chain(0..2).map(|at| 3 * at % 208)), 0.7568),
    ] {
        close(tested(data, &train, Shrinkage::WhenNeeded).0, expected, 5e-4);
    }
    close(tested(&tecator, &Vec::from_iter(0..129), Shrinkage::Fixed(0.0)).0, 0.781, 5e-4);
}

#[test]
#[ignore = "needs ../shared"]
fn the_default_is_near_the_better_choice_and_not_overconfident() {
    for file in ["sonar.csv", "tecator.csv", "german.csv"] {
        let data = labelled(file);
        let (rows, features) = data.0.shape();
        let sizes = [0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0]
            .map(|each| (each * features as f64) as usize);
        for size in sizes.into_iter().filter(|size| size + 20 <= rows) {
            let mut order = Vec::from_iter(0..rows);
            let mut random = random(0);
            let mut accuracies = [0.0; 3];
            let mut confidence = 0.0;
            for _ in 0..30 {
                order.shuffle(&mut random);
                let found = [Shrinkage::WhenNeeded, Shrinkage::Fixed(0.0), Shrinkage::Automatic]
                    .map(|shrinkage| tested(&data, &order[..size], shrinkage));
                for (mean, run) in accuracies.iter_mut().zip(found) {
                    *mean += run.0 / 30.0;
                }
                confidence += found[0].1 / 30.0;
            }
            let [default, exact, automatic] = accuracies;
            assert!(default >= exact.max(automatic) - 0.02, "{file}, {size} rows: {accuracies:?}");
            println!("{file}, {size} rows: {accuracies:.3?} at {confidence:.3}");
            assert!(confidence <= default + 0.1, "{file}, {size} rows");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn reversed_indicators_change_no_class() {
    let (x, labels) = labelled("german.csv");
    let reversed = x.select_columns(&Vec::from_iter((0..x.ncols()).rev()));
    for rows in [40, 100, 250] {
        let classes = |x: &DMatrix<f64>| {
            Lda::fit(&x.rows(0, rows), &labels[..rows]).unwrap().predict(x).unwrap()
        };
        let flips = classes(&x).into_iter().zip(classes(&reversed)).filter(|(a, b)| a != b);
        assert_eq!(flips.count(), 0, "{rows} rows");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn held_out_posteriors_of_genes_are_not_overconfident() {
    let (x, labels) = labelled("colon.csv");
    let held_out = Lda::fit(&x, &labels).unwrap().leave_one_out_rows(&x, &labels).unwrap();
    let accuracy = held_out.confusion().accuracy().unwrap();
    let confidence = confidence(held_out.posteriors());
    println!("by ten folds: accuracy {accuracy:.3}, confidence {confidence:.3}");
    assert!(confidence <= accuracy + 0.1);
    // The accuracy of ten folds of 62 rows depends on how they fall, so the floor is for a refit without each row.
    let accuracy = super::mean(labels.len(), |row| {
        let others = [&labels[..row], &labels[row + 1..]].concat();
        let refit = Lda::fit(&x.clone().remove_row(row), &others).unwrap();
        f64::from(refit.predict(&x.rows(row, 1)).unwrap()[0] == labels[row])
    });
    assert!(accuracy > 0.8);
}
