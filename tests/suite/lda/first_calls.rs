//! The calls that a new user makes first: naming the positive class, setting a cutoff, rotating.

use condmean::nalgebra::DMatrix;
use condmean::{Character, Features, Lda, Partition, Priors, Table};
use proptest::prelude::*;
use rand::RngExt;

use super::{mean, noise};
use crate::support::*;

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn a_turned_model_has_one_sign(rows in 12..80_usize, features in 1..20_usize, positive in 0..2_usize, seed: u64) {
        let (x, labels) = clouds(rows, features, 2, seed);
        let lda = Lda::fit(&x, &labels).unwrap().with_costs([3.0, 1.0]).unwrap();
        let turned = lda.with_positive(&positive).unwrap();
        let rule = turned.rule(&positive).unwrap();
        prop_assert_eq!(turned.positive_class(), Some(&positive));
        prop_assert_eq!((rule.weights(), Some(rule.cutoff())), (turned.weights().as_slice(), turned.cutoff()));
        prop_assert_eq!(turned.predict(&x), lda.predict(&x));
        prop_assert_eq!(turned.posteriors(&x), lda.posteriors(&x));
        prop_assert_eq!(turned.leave_one_out_rows(&x, &labels), lda.leave_one_out_rows(&x, &labels));
        prop_assert_eq!(&turned.with_positive(&1).unwrap(), &lda);
        prop_assert_eq!(turned.stepwise(2).unwrap().positive_class().copied(), Some(positive));
        prop_assert!(turned.centres()[positive] > turned.centres()[1 - positive]);

        let scores = turned.scores(&x).unwrap();
        for (score, class) in scores.iter().zip(lda.predict(&x).unwrap()) {
            prop_assert_eq!(*score > rule.cutoff(), class == positive);
        }
        let curve = condmean::Roc::new(&scores, &labels, &positive).unwrap();
        for lda in [&lda, &turned] {
            let own = lda.roc(&x, &labels, &positive).unwrap();
            prop_assert_eq!(own.points(), curve.points());
        }
        // A row exactly on a set cutoff keeps its class when the model is turned.
        let set = lda.with_cutoff(&positive, scores[0]).unwrap();
        prop_assert_eq!(set.predict(&x).unwrap()[0], 1 - positive);
        prop_assert_eq!(set.with_positive(&(1 - positive)).unwrap().predict(&x), set.predict(&x));
    }

    /// The designs reach the closed form, a refit for each row, and folds.
    #[test]
    fn one_cutoff_has_one_held_out_recall(
        (rows, features, seed) in (20..200_usize, 1..12_usize, any::<u64>()),
        (positive, prior, cost) in (0..2_usize, prop_oneof![Just(1.0), 0.2..5.0], prop_oneof![Just(1.0), 0.2..5.0]),
        is_short: bool,
    ) {
        let labels = Vec::from_iter((0..rows).map(|row| usize::from(row % 4 == 0)));
        let x = noise(rows, features, &mut random(seed)).map_with_location(|row, _, x| x + 0.5 * labels[row] as f64);
        let lda = Lda::fit(&x, &labels).unwrap().with_priors(Priors::Given(vec![prior, 1.0])).unwrap();
        let lda = lda.with_costs([1.0, cost]).unwrap();
        let lda = if is_short { lda.stepwise(2).unwrap() } else { lda };
        let held_out = lda.leave_one_out_rows(&x, &labels).unwrap();
        let cutoff = lda.rule(&positive).unwrap().cutoff();
        let again = lda.with_cutoff(&positive, cutoff).unwrap().leave_one_out(&x, &labels).unwrap();
        prop_assert_eq!(&again, held_out.confusion());
        let point = held_out.roc(&positive).unwrap().at_cutoff(&positive, cutoff).unwrap();
        // The other class's printed cutoff is never read in this curve's sign.
        let other = lda.rule(&(1 - positive)).unwrap().cutoff();
        refused(held_out.roc(&positive).unwrap().at_cutoff(&(1 - positive), other), &["the curve is for"]);
        let recalls = again.recalls();
        prop_assert_eq!([recalls[positive], recalls[1 - positive]], [point.sensitivity, point.specificity].map(Some));
    }

    #[test]
    fn rotating_keeps_lengths_and_handedness(features in 1..12_usize, classes in 2..5_usize, sign in prop_oneof![Just(1.0), Just(-1.0)], seed: u64) {
        let (x, labels) = clouds(300, features, classes, seed);
        let x = x * sign;
        let lda = Lda::fit(&x, &labels).unwrap();
        let identity = DMatrix::<f64>::identity(features, features);
        let rotation = lda.rotate(&identity).unwrap();
        all_close(&(&rotation * rotation.transpose()), &identity, 1e-14);
        close(rotation.determinant(), if features == 1 { lda.weights()[0] } else { 1.0 }, 1e-13);
        let rotated = lda.rotate(&x).unwrap();
        all_close(&rotated, &(&x * rotation), 1e-12);
        prop_assert_eq!(&rotated.as_slice()[..300], lda.scores(&x).unwrap());
    }
}

#[test]
fn a_printed_cutoff_can_be_raised() {
    let rows = vec![[5.0], [6.0], [4.35], [2.0], [3.0], [4.0]];
    let lda = Lda::fit(&rows, &["A", "A", "A", "D", "D", "D"]).unwrap();
    assert_eq!(format!("{:.3}", lda.rule("A").unwrap()), "1.000·x0 > 4.058 → A");
    let stricter = lda.with_cutoff("A", 4.4).unwrap();
    assert_eq!(stricter.predict(&rows).unwrap(), ["A", "A", "D", "D", "D", "D"]);
    assert_eq!(stricter.rule("A").unwrap().to_string(), "1·x0 > 4.4 → A");
    assert!(stricter.to_string().contains("cutoff 4.40000, above which the class is A"));
    refused(lda.with_positive("a"), &[r#"no row is "a""#, r#"["A", "D"]"#]);
}

#[test]
fn rows_and_columns_come_in_plain_vectors() {
    let rows = vec![[0.0_f32, 1.0], [1.0, 3.0], [4.0, 2.0], [5.0, 1.0]];
    let columns = [0, 1].map(|at| Vec::from_iter(rows.iter().map(|row| row[at])));
    let labels = [0, 0, 1, 1];
    let lda = Lda::fit(&rows, &labels).unwrap();
    assert_eq!(lda, Lda::fit(&rows[..], &labels).unwrap());
    assert_eq!(lda, Lda::fit(Features::from_columns(&columns), &labels).unwrap());
    refused(Lda::fit(&vec![[0.0_f64; 0]; 4], &labels), &["no columns"]);
}

#[test]
fn a_held_out_table_says_when_it_took_folds() {
    let fold_count = |rows: usize, cluster_size: usize| {
        let (x, labels) = clouds(rows, 2, 2, 0);
        let clusters =
            Partition::from_labels((0..rows).map(|row| row / 2 / cluster_size * 2 + row % 2))
                .unwrap();
        let features = Features::from(&x).clusters(&clusters);
        let table =
            Lda::fit(&features, &labels).unwrap().leave_one_out(&features, &labels).unwrap();
        let said = table
            .fold_count()
            .map_or("by leave-one-out".into(), |count| format!("by {count}-fold"));
        assert!(table.to_string().contains(&said));
        table.fold_count()
    };
    let found = [fold_count(400, 1), fold_count(400, 10), fold_count(400, 2), fold_count(4000, 2)];
    assert_eq!(found, [None, None, Some(10), Some(4)]);
}

/// The standard error is 0.008.
#[test]
fn a_factor_of_noise_enters_as_often_as_a_number_of_noise() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..240).map(|row| row % 2));
    let share = mean(4000, |_| {
        let levels = Vec::from_iter((0..240).map(|_| random.random_range(0..12)));
        let table =
            Table::new().with_numbers("number", noise(240, 1, &mut random).as_slice()).unwrap();
        let table = table.with_character(Character::new("factor", levels).unwrap()).unwrap();
        let lda = Lda::fit(table.features(["number", "factor"]).unwrap(), &labels).unwrap();
        f64::from(lda.stepwise(1).is_ok_and(|short| short.column_names() == ["factor"]))
    });
    println!("the factor enters in {share}");
    close(share, 0.5, 0.03);
}
