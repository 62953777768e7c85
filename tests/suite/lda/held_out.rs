//! The curve of held-out scores: its area in small studies, and its cutoffs.

use std::fmt::Debug;

use condmean::nalgebra::DMatrix;
use condmean::{Features, Lda, Partition, Roc, Shrinkage};
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{labelled, mean, noise, take};
use crate::support::*;

fn held_out<L: Ord + Clone + Sync + Debug>(lda: &Lda<L>, x: &DMatrix<f64>, labels: &[L]) -> Roc {
    lda.leave_one_out_rows(x, labels).unwrap().roc(&lda.classes()[1]).unwrap()
}

proptest! {
    #![proptest_config(config(12))]

    /// The first range of features is exact, and so held out in closed form.
    #[test]
    fn a_held_out_score_is_the_distance_from_the_cutoff_of_a_refit(
        (rows, features, seed) in (20..40_usize, prop_oneof![1..4_usize, 8..50_usize], any::<u64>()),
    ) {
        let (x, labels) = clouds(rows, features, 2, seed);
        let lda = Lda::fit(&x, &labels).unwrap();
        let score = |row: usize| {
            let others = Lda::fit(&x.clone().remove_row(row), &[&labels[..row], &labels[row + 1..]].concat()).unwrap();
            let beyond = others.scores(&x.rows(row, 1)).unwrap()[0] - others.cutoff().unwrap();
            lda.cutoff().unwrap() + beyond * others.axes().norm() / lda.axes().norm()
        };
        let expected = Roc::new(&Vec::from_iter((0..rows).map(score)), &labels, &1).unwrap();
        let found = held_out(&lda, &x, &labels);
        let cutoffs = |roc: &Roc| Vec::from_iter(roc.points().iter().map(|point| point.cutoff));
        all_close(&cutoffs(&found), &cutoffs(&expected), 1e-9);
    }
}

const SHRINKAGES: [Shrinkage; 4] =
    [Shrinkage::WhenNeeded, Shrinkage::Automatic, Shrinkage::Fixed(0.0), Shrinkage::Fixed(0.3)];

#[test]
fn one_flag_keeps_its_area_and_its_one_cutoff() {
    let cells = [(1.0, 1), (0.0, 1), (1.0, 0), (0.0, 0)];
    let counts = [300, 700, 200, 1800];
    let (flags, labels): (Vec<f64>, Vec<u8>) =
        cells.into_iter().zip(counts).flat_map(|(cell, count)| vec![cell; count]).unzip();
    let clusters = Partition::from_labels((0..3000).map(|row| row % 600)).unwrap();
    let distinct = cells.map(|cell| cell.0);
    let its_labels = cells.map(|cell| cell.1);
    let counts = counts.map(|count| count as f64);
    for shrinkage in SHRINKAGES {
        let roc = |features: Features<'_>, labels: &[u8]| {
            let lda = Lda::fit_with(&features, labels, shrinkage).unwrap();
            lda.leave_one_out_rows(&features, labels).unwrap().roc(&1).unwrap()
        };
        let plain = roc(Features::row_major(&flags, 1), &labels);
        let counted = roc(Features::row_major(&distinct, 1).frequencies(&counts), &its_labels);
        all_close(
            &[counted.area(), counted.area_standard_error().unwrap()],
            &[plain.area(), plain.area_standard_error().unwrap()],
            1e-12,
        );
        for roc in
            [plain, counted, roc(Features::row_major(&flags, 1).clusters(&clusters), &labels)]
        {
            close(roc.area(), 0.6, 0.003);
            let (low, high) = roc.area_interval().unwrap();
            assert!((0.57..0.6).contains(&low) && (0.6..0.63).contains(&high));
            let [_, middle, _] = roc.points() else { panic!("{:?}", roc.points()) };
            assert!(middle.cutoff == 0.5 && (middle.sensitivity, middle.specificity) == (0.3, 0.9));
        }
    }
}

/// Some of these refits have equal means. One area has a standard deviation of 0.14, so the
/// tolerance is three standard errors.
#[test]
fn a_flag_under_shuffled_labels_has_an_area_of_a_half() {
    let mut random = random(0);
    let mut labels = Vec::from_iter((0..21).map(|row| row % 2));
    let x = DMatrix::from_fn(21, 1, |row, _| f64::from(row < 8));
    for shrinkage in SHRINKAGES {
        let area = mean(200, |_| {
            labels.shuffle(&mut random);
            held_out(&Lda::fit_with(&x, &labels, shrinkage).unwrap(), &x, &labels).area()
        });
        close(area, 0.5, 0.03);
    }
}

#[test]
fn a_refit_without_a_direction_goes_by_the_priors() {
    // Without the last row, both means are 0.5.
    let x = DMatrix::from_row_slice(5, 1, &[0.0, 1.0, 0.0, 1.0, 1.0]);
    let labels = [0, 0, 1, 1, 1];
    let lda = Lda::fit(&x, &labels)
        .unwrap()
        .with_priors(condmean::Priors::Given(vec![1.0, 3.0]))
        .unwrap();
    let held_out = lda.leave_one_out_rows(&x, &labels).unwrap();
    all_close(held_out.posteriors().row(4), &[0.25, 0.75], 1e-12);
    assert_eq!(held_out.predicted()[4], 1);
}

#[test]
fn the_order_of_the_rows_does_not_move_the_area() {
    let data = clouds(40, 3, 2, 0);
    let mut order = Vec::from_iter(0..40);
    order.shuffle(&mut random(0));
    let [first, second] = [take(&data, &order), data]
        .map(|(x, labels)| held_out(&Lda::fit(&x, &labels).unwrap(), &x, &labels).area());
    assert_eq!(first, second);
}

#[test]
fn an_oversampled_class_of_noise_has_an_area_of_a_half() {
    let mut random = random(0);
    let rows = Vec::from_iter((0..10).cycle().take(100).chain(10..110));
    let labels = Vec::from_iter((0..110).map(|row| row < 10));
    let area = mean(60, |_| {
        let (x, labels) = take(&(noise(110, 8, &mut random), labels.clone()), &rows);
        let held_out = Lda::fit(&x, &labels).unwrap().leave_one_out_rows(&x, &labels).unwrap();
        assert!(held_out.confusion().to_string().contains("90 rows are copies"));
        held_out.roc(&true).unwrap().area()
    });
    // One area has a standard deviation of 0.13.
    close(area, 0.5, 0.05);
}

fn copy_count<L: Ord + Clone + Sync>(features: Features<'_>, labels: &[L]) -> u64 {
    Lda::fit(&features, labels).unwrap().leave_one_out(&features, labels).unwrap().copy_count()
}

#[test]
fn rows_that_repeat_by_nature_are_no_copies() {
    let mut random = random(0);
    for (rows, flags, agreement) in
        [(2000, 3, 0.5), (2000, 12, 0.97), (300, 30, 0.99), (40, 4, 0.9)]
    {
        let labels = Vec::from_iter((0..rows).map(|_| random.random_bool(0.3)));
        let shared = Vec::from_iter(labels.iter().map(|&label| label == random.random_bool(0.9)));
        let x = DMatrix::from_fn(rows, flags, |row, _| {
            f64::from(shared[row] == random.random_bool(agreement))
        });
        assert_eq!(copy_count((&x).into(), &labels), 0, "{rows} × {flags}");
    }
    // A factorial experiment, run three times.
    let x = DMatrix::from_fn(192, 6, |row, factor| (row >> factor & 1) as f64);
    let labels = Vec::from_iter((0..192).map(|row| random.random_bool(0.05 + 0.9 * x[(row, 0)])));
    assert_eq!(copy_count((&x).into(), &labels), 0);
    // A few rows that were entered twice are an accident, and more are not.
    for (twice, expected) in [(4, 0), (5, 5)] {
        let (x, labels) = take(&clouds(100, 6, 2, 0), &Vec::from_iter((0..100).chain(0..twice)));
        assert_eq!(copy_count((&x).into(), &labels), expected);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn copies_in_files() {
    let csv = Csv::open("../files/oversampled.csv");
    assert_eq!(copy_count((&csv.matrix(&csv.header[..20])).into(), &csv.text("y")), 90);
    let csv = Csv::open("../files/copies.csv");
    assert_eq!(copy_count((&csv.matrix(&["a", "b", "y"])).into(), &csv.text("g")), 400);
    let csv = Csv::open("lsat7.csv");
    let x = csv.matrix(&csv.header[..4]);
    let counts = csv.numbers("freq");
    assert_eq!(copy_count(Features::from(&x).frequencies(&counts), &csv.text("Item.5")), 0);
    let csv = Csv::open("iris.csv");
    assert_eq!(copy_count((&csv.matrix(&csv.header[..4])).into(), &csv.text(&csv.header[4])), 0);
}

#[test]
#[ignore = "needs ../shared"]
fn flags_of_students_keep_their_area() {
    let csv = Csv::open("dropout.csv");
    let flags = ["tuition_fees_up_to_date", "scholarship_holder"];
    for (count, expected) in [(1, 0.65), (2, 0.73)] {
        let data = (csv.matrix(&flags[..count]), csv.text("dropout"));
        let [(x, labels), (new, actual)] =
            [0..3000, 3000..4424].map(|rows| take(&data, &Vec::from_iter(rows)));
        let lda = Lda::fit(&x, &labels).unwrap();
        let tested = lda.roc(&new, &actual, "dropout").unwrap().area();
        close(tested, expected, 0.005);
        close(held_out(&lda, &x, &labels).area(), tested, 0.02);
    }
}

/// The closed form keeps the full fit's target, which a true refit moves a little.
#[test]
fn a_shrunk_model_of_many_rows_is_held_out_nearly_as_by_refits() {
    for (classes, shrinkage) in
        [(2, Shrinkage::Fixed(0.006)), (3, Shrinkage::Automatic), (2, Shrinkage::WhenNeeded)]
    {
        let (x, labels) = clouds(200, 25, classes, 0);
        let x = x + noise(200, 25, &mut random(1)) * 3.0;
        let lda = Lda::fit_with(&x, &labels, shrinkage).unwrap();
        let held_out = lda.leave_one_out_rows(&x, &labels).unwrap();
        let difference = mean(40, |row| {
            let others = [&labels[..row], &labels[row + 1..]].concat();
            let refit = Lda::fit_with(&x.clone().remove_row(row), &others, shrinkage).unwrap();
            (refit.posteriors(&x.rows(row, 1)).unwrap() - held_out.posteriors().row(row)).amax()
        });
        println!("{shrinkage:?}: {difference:.4}");
        assert!(lda.shrinkage() > 0.0 && difference < 0.01, "{shrinkage:?}: {difference}");
    }
}

/// One area has a standard deviation of about 0.18, so each mean has a standard error of 0.006.
#[test]
#[ignore = "a simulation of five seconds or more"]
fn the_area_of_noise_is_a_half() {
    let mut random = random(0);
    for (sizes, features) in
        [([10, 10], 1), ([10, 10], 3), ([10, 10], 10), ([10, 10], 100), ([18, 6], 2), ([18, 6], 30)]
    {
        let labels = [vec![0; sizes[0]], vec![1; sizes[1]]].concat();
        let area = mean(900, |_| {
            let x = noise(labels.len(), features, &mut random);
            held_out(&Lda::fit(&x, &labels).unwrap(), &x, &labels).area()
        });
        println!("{sizes:?} × {features}: {area:.3}");
        close(area, 0.5, 0.03);
    }
}

/// The mean held-out area of samples of ten rows a class, and the mean area on the other rows.
fn areas_of_pilots<L: Ord + Clone + Sync + Debug>(
    data: &(DMatrix<f64>, Vec<L>),
    runs: usize,
) -> [f64; 2] {
    let mut order = Vec::from_iter(0..data.1.len());
    let mut random = random(0);
    let areas = Vec::from_iter((0..runs).map(|_| {
        order.shuffle(&mut random);
        let (first, second): (Vec<_>, Vec<_>) =
            order.iter().partition(|&&row| data.1[row] == data.1[0]);
        let (x, labels) = take(data, &[&first[..10], &second[..10]].concat());
        let (new, actual) = take(data, &[&first[10..], &second[10..]].concat());
        let lda = Lda::fit(&x, &labels).unwrap();
        [
            held_out(&lda, &x, &labels).area(),
            lda.roc(&new, &actual, &lda.classes()[1]).unwrap().area(),
        ]
    }));
    [0, 1].map(|kind| mean(runs, |run| areas[run][kind]))
}

#[test]
fn a_pilot_study_keeps_a_weak_signature() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..400).map(|row| row % 2));
    let shared = noise(400, 4, &mut random);
    let x = noise(400, 100, &mut random).map_with_location(|row, at, value| {
        value + shared[(row, at % 4)] + f64::from(at < 15) * labels[row] as f64 * 0.8
    });
    let [held_out, tested] = areas_of_pilots(&(x, labels), 150);
    assert!(tested > 0.65);
    close(held_out, tested, 0.05);
}

#[test]
#[ignore = "needs ../shared"]
fn pilot_studies_of_genes_and_sonar_returns() {
    for file in ["colon.csv", "sonar.csv"] {
        let [held_out, tested] = areas_of_pilots(&labelled(file), 100);
        println!("{file}: {held_out:.3} held out, {tested:.3} tested");
        close(held_out, tested, 0.05);
    }
}

#[test]
fn a_cutoff_from_weak_features_lies_among_the_scores_and_gives_its_rates() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..60).map(|row| usize::from(row < 10)));
    for run in 0..4 {
        let x = noise(60, 30, &mut random)
            .map_with_location(|row, _, value| value + 0.15 * labels[row] as f64);
        let lda = Lda::fit(&x, &labels).unwrap();
        let positive = run % 2;
        let roc = lda.leave_one_out_rows(&x, &labels).unwrap().roc(&positive).unwrap();
        let scores = lda.with_positive(&positive).unwrap().scores(&x).unwrap();
        let chosen =
            [roc.at_sensitivity(0.8).unwrap(), roc.at_specificity(0.8).unwrap(), roc.youden()];
        // The odd row scores further out when it is held out than any training row does.
        let [low, high] =
            [f64::min, f64::max].map(|pick| scores.iter().copied().reduce(pick).unwrap());
        let outside = |margin: f64| {
            let range = low - margin..high + margin;
            roc.points().iter().filter(|point| !range.contains(&point.cutoff)).count()
        };
        assert!(outside(0.0) <= 3 && outside((high - low) / 4.0) == 0);
        for point in chosen.into_iter().chain([roc.points()[0], roc.points()[60]]) {
            let recalls = lda
                .with_cutoff(&positive, point.cutoff)
                .unwrap()
                .leave_one_out(&x, &labels)
                .unwrap()
                .recalls();
            assert_eq!(
                [recalls[positive], recalls[1 - positive]],
                [point.sensitivity, point.specificity].map(Some)
            );
        }
    }
}
