//! Several rows for each subject.

use condmean::nalgebra::DMatrix;
use condmean::{Character, Features, Lda, Partition, Priors, Scatter, Shrinkage, Table};
use proptest::prelude::*;
use rand::RngExt;

use super::{mean, noise};
use crate::support::*;

/// Checks the clusters in `checked` against fits to the rows of all the others.
fn check_refits(
    (rows, features, classes, seed): (usize, usize, usize, u64),
    cluster_count: usize,
    checked: impl Iterator<Item = usize>,
) {
    let (x, labels) = clouds(rows, features, classes, seed);
    let cluster = |row: usize| (row / 4 + row % 5) % cluster_count;
    let clusters = Partition::from_labels((0..rows).map(cluster)).unwrap();
    let counts = Vec::from_iter((0..rows).map(|row| (row % 7 % 4) as f64));
    let fit = |features: Features<'_>| {
        let lda = Lda::fit(features, &labels).unwrap();
        lda.with_priors(Priors::Given((1..=classes).map(|class| class as f64).collect())).unwrap()
    };
    let all = Features::from(&x).frequencies(&counts).clusters(&clusters);
    let held_out = fit(all.clone()).leave_one_out_rows(&all, &labels).unwrap();
    for left_out in checked {
        let others =
            Vec::from_iter((0..rows).map(|row| counts[row] * f64::from(cluster(row) != left_out)));
        let refit = fit(Features::from(&x).frequencies(&others));
        for row in (0..rows).filter(|&row| cluster(row) == left_out) {
            all_close(
                held_out.posteriors().row(row),
                &refit.posteriors(&x.rows(row, 1)).unwrap(),
                1e-9,
            );
            assert_eq!(held_out.predicted()[row], refit.predict(&x.rows(row, 1)).unwrap()[0]);
        }
    }
}

proptest! {
    #![proptest_config(config(10))]

    #[test]
    fn a_whole_cluster_is_left_out(size in (40..70_usize, prop_oneof![1..6_usize, 20..90_usize], 2..4_usize, any::<u64>()), clusters in 5..12_usize) {
        check_refits(size, clusters, 0..clusters);
    }

    #[test]
    fn many_clusters_give_the_plain_refits(size in (3000..9000_usize, 1..6_usize, 2..4_usize, any::<u64>()), clusters in 30..200_usize) {
        check_refits(size, clusters, (0..clusters).rev().step_by(13));
    }
}

#[test]
fn clusters_too_many_to_refit_share_folds_alike_on_any_threads() {
    let (x, labels) = clouds(3100, 3, 2, 0);
    let clusters = Partition::from_labels((0..3100).map(|row| row / 2)).unwrap();
    let counts = Vec::from_iter((0..3100).map(|row| f64::from(row % 5)));
    let features = Features::from(&x).frequencies(&counts).clusters(&clusters);
    let lda = Lda::fit(&features, &labels).unwrap();
    let hold_out = || lda.leave_one_out_rows(&features, &labels).unwrap();
    let held_out = on_threads(1, hold_out);
    assert_eq!(on_threads(3, hold_out), held_out);
    all_close(held_out.posteriors(), &lda.posteriors(&x).unwrap(), 0.1);
}

/// Subjects with four similar rows each.
fn subjects(
    count: usize,
    features: usize,
    random: &mut impl rand::Rng,
) -> (DMatrix<f64>, Partition) {
    let own = noise(count, features, random);
    let x = noise(4 * count, features, random)
        .map_with_location(|row, at, value| own[(row / 4, at)] + 0.5 * value);
    (x, Partition::from_labels((0..4 * count).map(|row| row / 4)).unwrap())
}

#[test]
#[ignore = "a simulation of five seconds or more"]
fn labels_that_mean_nothing_give_a_half_only_by_clusters() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..80).map(|row| row < 40));
    let mut area = |features: usize, runs: usize, by_clusters: bool| {
        mean(runs, |_| {
            let (x, clusters) = subjects(20, features, &mut random);
            let x = if by_clusters {
                Features::from(&x).clusters(&clusters)
            } else {
                Features::from(&x)
            };
            Lda::fit(&x, &labels)
                .unwrap()
                .leave_one_out_rows(&x, &labels)
                .unwrap()
                .roc(&true)
                .unwrap()
                .area()
        })
    };
    assert!(area(12, 10, false) > 0.75);
    for features in [2, 12, 40] {
        close(area(features, 100, true), 0.5, 0.05);
    }
}

#[test]
fn clusters_change_no_fit_but_withhold_the_tests() {
    let (x, clusters) = subjects(12, 2, &mut random(0));
    let labels = Vec::from_iter((0..48).map(|row| row / 4 % 3));
    let features = Features::from(&x).clusters(&clusters);
    let lda = Lda::fit(&features, &labels).unwrap();
    let plain = Lda::fit(&x, &labels).unwrap();
    assert_eq!((lda.axes(), lda.wilks_lambda()), (plain.axes(), plain.wilks_lambda()));
    assert!(
        plain.wilks_test().is_some() && lda.wilks_test().is_none() && lda.axis_tests().is_empty()
    );
    assert!(lda.scatter().stepwise_order().unwrap().iter().all(|step| step.test.is_none()));
    assert!(lda.to_string().contains("12 clusters") && !lda.to_string().contains("p ="));
    assert!(lda.leave_one_out(&features, &labels).unwrap().to_string().ends_with("in 12 clusters"));
    assert_eq!(plain.leave_one_out(&features, &labels), lda.leave_one_out(&features, &labels));
    refused(lda.leave_one_out(&x, &labels), &["Features::clusters"]);
    refused(
        Lda::fit(Features::from(&x.rows(0, 9)).clusters(&clusters), &labels[..9]),
        &["clusters", "48", "9"],
    );

    let mut scatter = Scatter::new();
    scatter.push(&x.rows(0, 5), &labels[..5]).unwrap();
    let counts = Vec::from_iter((0..48).map(|row| f64::from(row >= 7)));
    scatter.push(features.frequencies(&counts), &labels).unwrap();
    assert_eq!(scatter.cluster_count(), Some(5 + 11));
}

#[test]
fn a_table_keeps_its_clusters_and_a_class_in_one_cluster_is_always_wrong() {
    let table = Table::new().with_numbers("x", &[0.0, 1.0, 2.0, 4.0, 7.0, 9.0]).unwrap();
    let patient = Character::new("patient", [0, 0, 1, 1, 2, 2]).unwrap();
    let labels = [0, 0, 0, 0, 1, 1];
    let lda = Lda::fit(table.features(["x"]).unwrap(), &labels).unwrap();
    let held_out = lda
        .leave_one_out_rows(Features::from(&table).clusters(patient.partition()), &labels)
        .unwrap();
    assert_eq!(held_out.predicted(), [0; 6]);
    refused(held_out.roc(&1), &["only row or cluster"]);
    let one = Partition::trivial(6).unwrap();
    refused(
        lda.leave_one_out(Features::from(&table).clusters(&one), &labels),
        &["without the cluster of row index 0", "no rows"],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn patients_and_subjects() {
    let csv = Csv::open("parkinsons.csv");
    let names =
        Vec::from_iter(csv.header.iter().filter(|name| !matches!(&***name, "status" | "patient")));
    let x = csv.matrix(&names);
    let patient = csv.character("patient");
    let features = Features::from(&x).clusters(patient.partition());
    let roc = |labels: &[bool], shrinkage| {
        let lda = Lda::fit_with(&features, labels, shrinkage).unwrap();
        lda.leave_one_out_rows(&features, labels).unwrap().roc(&true).unwrap()
    };
    let ill = Vec::from_iter(csv.text("status").iter().map(|status| status == "1"));
    // R's figure pools the posteriors.
    let textbook = Lda::fit_with(&features, &ill, Shrinkage::Fixed(0.0)).unwrap();
    let posteriors = textbook.leave_one_out_rows(&features, &ill).unwrap().posteriors().clone();
    let pooled = condmean::Roc::new(posteriors.column(1).as_slice(), &ill, &true).unwrap();
    close(pooled.area(), 0.6712, 5e-5);
    let mut random = random(0);
    for shrinkage in [Shrinkage::Fixed(0.0), Shrinkage::WhenNeeded] {
        let area = mean(200, |_| {
            let coins: [bool; 32] = random.random();
            roc(&Vec::from_iter(patient.partition().class_indexes().map(|at| coins[at])), shrinkage)
                .area()
        });
        println!("{shrinkage:?}: {}; by coin {area:.3}", roc(&ill, shrinkage));
        close(area, 0.5, 0.05);
    }

    let csv = Csv::open("../files/subjects.csv");
    let x = csv.matrix(&csv.header[2..]);
    let labels = csv.text("group");
    let subject = csv.character("subject");
    let accuracy = |features: Features<'_>| {
        Lda::fit(&x, &labels).unwrap().leave_one_out(features, &labels).unwrap().accuracy().unwrap()
    };
    close(accuracy(Features::from(&x)), 0.765, 1e-9);
    close(accuracy(Features::from(&x).clusters(subject.partition())), 0.51, 0.01);
}
