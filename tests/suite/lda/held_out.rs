//! The curve of held-out scores: its area in small studies, and its cutoffs.

use condmean::nalgebra::DMatrix;
use condmean::{Lda, Roc, Shrinkage};
use proptest::prelude::*;
use rand::seq::SliceRandom;

use super::{labelled, mean, noise, take};
use crate::support::*;

fn held_out<L: Ord + Clone + Sync>(lda: &Lda<L>, x: &DMatrix<f64>, labels: &[L]) -> Roc {
    lda.leave_one_out_rows(x, labels).unwrap().roc(&lda.classes()[1]).unwrap()
}

proptest! {
    #![proptest_config(config(40))]

    /// The first range of features is exact, and so held out in closed form.
    #[test]
    fn a_held_out_score_is_the_coordinate_of_a_refit(
        (rows, features, seed) in (20..40_usize, prop_oneof![1..4_usize, 8..50_usize], any::<u64>()),
    ) {
        let (x, labels) = clouds(rows, features, 2, seed);
        let lda = Lda::fit(&x, &labels).unwrap();
        let score = |row: usize| {
            let others = Lda::fit(&x.clone().remove_row(row), &[&labels[..row], &labels[row + 1..]].concat()).unwrap();
            lda.scores(&x.row_mean()).unwrap()[0] + others.transform(&x.rows(row, 1), 1).unwrap()[0] / lda.axes().norm()
        };
        let expected = Roc::new(&Vec::from_iter((0..rows).map(score)), &labels, &1).unwrap();
        let found = held_out(&lda, &x, &labels);
        prop_assert_eq!(found.area(), expected.area());
        let cutoffs = |roc: &Roc| Vec::from_iter(roc.points().iter().map(|point| point.cutoff));
        all_close(&cutoffs(&found), &cutoffs(&expected), 1e-9);
    }
}

#[test]
fn the_textbook_s_curve_is_that_of_its_posteriors() {
    let (x, labels) = clouds(30, 6, 2, 0);
    let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(0.0)).unwrap();
    let posteriors = lda.leave_one_out_rows(&x, &labels).unwrap().posteriors().clone();
    let expected = Roc::new(&posteriors.as_slice()[30..], &labels, &1).unwrap();
    assert_eq!(held_out(&lda, &x, &labels).area(), expected.area());
}

/// One area has a standard deviation of about 0.18, so each mean is within 0.01 or so of its own.
#[test]
fn the_area_of_noise_is_a_half() {
    let mut random = random(0);
    for (sizes, features) in
        [([10, 10], 1), ([10, 10], 3), ([10, 10], 10), ([10, 10], 100), ([18, 6], 2), ([18, 6], 30)]
    {
        let labels = [vec![0; sizes[0]], vec![1; sizes[1]]].concat();
        let area = mean(300, |_| {
            let x = noise(labels.len(), features, &mut random);
            held_out(&Lda::fit(&x, &labels).unwrap(), &x, &labels).area()
        });
        println!("{sizes:?} × {features}: {area:.3}");
        close(area, 0.5, 0.03);
    }
}

/// The mean held-out area of samples of ten rows a class, and the mean area on the other rows.
fn areas_of_pilots<L: Ord + Clone + Sync>(data: &(DMatrix<f64>, Vec<L>), runs: usize) -> [f64; 2] {
    let (mut order, mut random) = (Vec::from_iter(0..data.1.len()), random(0));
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
    let (mut random, labels) = (random(0), Vec::from_iter((0..400).map(|row| row % 2)));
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
    let (mut random, labels) =
        (random(0), Vec::from_iter((0..60).map(|row| usize::from(row < 10))));
    for run in 0..8 {
        let x = noise(60, 30, &mut random)
            .map_with_location(|row, _, value| value + 0.15 * labels[row] as f64);
        let (lda, positive) = (Lda::fit(&x, &labels).unwrap(), run % 2);
        let roc = lda.leave_one_out_rows(&x, &labels).unwrap().roc(&positive).unwrap();
        let scores = lda.scores(&x).unwrap();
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
                .with_cutoff(point.cutoff)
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
