//! The points of a ROC curve, and how often its intervals cover the truth.

use condmean::nalgebra::DMatrix;
use condmean::{Features, Lda, Partition, Roc};
use proptest::prelude::*;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{mean, noise};
use crate::support::*;

/// Scores with ties, and at least two rows of each class.
fn scored_rows() -> impl Strategy<Value = (Vec<f64>, Vec<bool>)> {
    prop::collection::vec((0..12_u8, any::<bool>()), 0..40).prop_map(|rows| {
        let rows = rows.into_iter().chain([(3, true), (4, false), (9, true), (1, false)]);
        rows.map(|(score, label)| (f64::from(score), label)).unzip()
    })
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_standard_error_is_delong_s((scores, labels) in scored_rows()) {
        let of = |class: bool| Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == class).map(|row| scores[row]));
        let ill = of(true);
let well = of(false);
        let pairs = DMatrix::from_fn(ill.len(), well.len(), |i, j| (f64::from(ill[i] > well[j]) + f64::from(ill[i] >= well[j])) / 2.0);
        let variance = pairs.column_mean().variance() / (ill.len() - 1) as f64 + pairs.row_mean().variance() / (well.len() - 1) as f64;
        let roc = Roc::new(&scores, &labels, &true).unwrap();
        close(roc.area_standard_error().unwrap(), variance.sqrt(), 1e-12);

        // Each row three times is three rows by frequency, and one row as a cluster.
        let thrice = scores.repeat(3);
let its_labels = labels.repeat(3);
        let counted = Roc::with_frequencies(&scores, &labels, &true, &vec![3.0; labels.len()]).unwrap();
        close(counted.area_standard_error().unwrap(), Roc::new(&thrice, &its_labels, &true).unwrap().area_standard_error().unwrap(), 1e-12);
        let clusters = Partition::from_labels((0..thrice.len()).map(|row| row % labels.len())).unwrap();
        let clustered = Roc::with_clusters(&thrice, &its_labels, &true, &clusters).unwrap();
        let expected = roc.area_standard_error().filter(|_| ill.len().min(well.len()) >= 5);
        all_close(&clustered.area_standard_error(), &expected, 1e-12);
        prop_assert_eq!((clustered.cluster_count(), clustered.area_interval().is_some()), (Some(labels.len()), expected.is_some()));
    }

    #[test]
    fn no_chosen_point_is_beaten((scores, labels) in scored_rows(), target in prop_oneof![Just(0.0), Just(1.0), 0.0..=1.0]) {
        let roc = Roc::new(&scores, &labels, &true).unwrap();
        let sensitive = roc.at_sensitivity(target).unwrap();
let specific = roc.at_specificity(target).unwrap();
let youden = roc.youden();
        prop_assert!(sensitive.sensitivity >= target && specific.specificity >= target);
        for &other in roc.points() {
            prop_assert_eq!(roc.at_cutoff(&true, other.cutoff).unwrap(), other);
            prop_assert!(other.sensitivity < target || other.specificity <= sensitive.specificity);
            prop_assert!(other.specificity < target || other.sensitivity <= specific.sensitivity);
            prop_assert!(other.sensitivity + other.specificity <= youden.sensitivity + youden.specificity);
            for own in [sensitive, specific, youden] {
                prop_assert!(other == own || other.sensitivity < own.sensitivity || other.specificity < own.specificity);
            }
        }
    }
}

#[test]
fn the_space_between_the_classes_is_cut_in_the_middle() {
    let scores = Vec::from_iter((1..=10).chain(21..=30).map(f64::from));
    let roc = Roc::new(&scores, &Vec::from_iter(scores.iter().map(|&score| score > 20.0)), &true)
        .unwrap();
    for point in [roc.at_sensitivity(0.9).unwrap(), roc.at_specificity(0.9).unwrap(), roc.youden()]
    {
        assert_eq!((point.cutoff, point.sensitivity, point.specificity), (15.5, 1.0, 1.0));
    }
    // Wilson's lower limit for n of n is n / (n + q²), and t has q = 2.262157 on 9 degrees of freedom.
    let [area, rate] =
        [roc.area_interval(), roc.sensitivity_interval(roc.youden())].map(Option::unwrap);
    let limit = |quantile: f64| 10.0 / (10.0 + quantile * quantile);
    all_close(
        &[area.0, area.1, rate.0, rate.1],
        &[limit(2.262_157), 1.0, limit(1.959_964), 1.0],
        1e-6,
    );
    refused(roc.at_specificity(f64::NAN), &["specificity"]);
    refused(roc.at_cutoff(&1, f64::NAN), &["cutoff"]);
}

#[test]
fn one_large_cluster_does_not_pass_for_many() {
    let (x, labels) = clouds(200, 1, 2, 0);
    let clusters = Partition::from_labels((0..200).map(|row| row.max(159))).unwrap();
    let roc = Roc::with_clusters(x.as_slice(), &labels, &1, &clusters).unwrap();
    assert_eq!((roc.area_standard_error(), roc.sensitivity_interval(roc.youden())), (None, None));
    assert!(roc.to_string().ends_with("in 41 clusters, too few for an interval"));
}

/// Adds 1 to each figure's count if its interval holds the truth.
fn count_covered(counts: &mut [f64; 3], roc: &Roc, cutoff: f64, truths: [f64; 3]) {
    let point = roc.at_cutoff(&1, cutoff).unwrap();
    let intervals =
        [roc.area_interval(), roc.sensitivity_interval(point), roc.specificity_interval(point)];
    for ((count, interval), truth) in counts.iter_mut().zip(intervals).zip(truths) {
        *count += f64::from(interval.is_some_and(|(low, high)| low <= truth && truth <= high));
    }
}

/// Normal scores one or two standard deviations apart, half of whose variance a cluster shares.
#[test]
fn intervals_cover_on_new_rows() {
    let mut random = random(0);
    // Φ(distance / √2) and Φ(distance / 2).
    for (distance, area, rate) in [(1.0, 0.760_250, 0.691_462), (2.0, 0.921_350, 0.841_345)] {
        for (units, size, is_mixed) in
            [(20, 1, false), (200, 1, false), (10, 6, false), (40, 6, false), (10, 6, true)]
        {
            let labels = Vec::from_iter(
                (0..units * size).map(|row| if is_mixed { row } else { row / size } % 2),
            );
            let clusters = Partition::from_labels((0..labels.len()).map(|row| row / size)).unwrap();
            let mut covered = [0.0; 3];
            for _ in 0..1000 {
                let shared = noise(units, 1, &mut random);
                let scores = Vec::from_iter((0..labels.len()).map(|row| {
                    (shared[row / size] + random.sample::<f64, _>(StandardNormal)) / 2.0_f64.sqrt()
                        + distance * labels[row] as f64
                }));
                let roc = if size > 1 {
                    Roc::with_clusters(&scores, &labels, &1, &clusters)
                } else {
                    Roc::new(&scores, &labels, &1)
                };
                count_covered(&mut covered, &roc.unwrap(), distance / 2.0, [area, rate, rate]);
            }
            println!("distance {distance}, {units} × {size}, {is_mixed}: {covered:?}");
            // A count of ten rows is coarse: at a rate of 0.69, Wilson's exact coverage is 92.1%.
            let least = if labels.len() == 20 { 900.0 } else { 920.0 };
            assert!(covered.iter().all(|&count| count >= least));
            assert!(units < 40 || covered.iter().all(|&count| count <= 980.0));
        }
    }
}

/// The truth is what the fitted model and its cutoff achieve on 2,000 new rows.
#[test]
#[ignore = "a simulation of five seconds or more"]
fn intervals_cover_on_held_out_scores() {
    let mut random = random(0);
    let new_labels = Vec::from_iter((0..2000).map(|row| row % 2));
    for (units, size, features, distance) in [
        (20, 1, 20, 0.0),
        (20, 1, 20, 2.0),
        (100, 1, 5, 0.0),
        (100, 1, 5, 1.5),
        (20, 4, 5, 0.0),
        (20, 4, 5, 2.0),
    ] {
        let mut draw = |labels: &[usize], size: usize| {
            let shared = noise(labels.len() / size, features, &mut random);
            noise(labels.len(), features, &mut random).map_with_location(|row, at, own| {
                (own + shared[(row / size, at)]) / 2.0_f64.sqrt()
                    + distance * (labels[row] * usize::from(at == 0)) as f64
            })
        };
        let labels = Vec::from_iter((0..units * size).map(|row| row / size % 2));
        let clusters = Partition::from_labels((0..labels.len()).map(|row| row / size)).unwrap();
        let new = draw(&new_labels, 1);
        let mut covered = [0.0; 3];
        let runs = 300;
        let optimism = mean(runs, |_| {
            let x = draw(&labels, size);
            let x =
                if size > 1 { Features::from(&x).clusters(&clusters) } else { Features::from(&x) };
            let lda = Lda::fit(&x, &labels).unwrap();
            let truth = lda.roc(&new, &new_labels, &1).unwrap();
            let cutoff = lda.cutoff().unwrap();
            let rates = truth.at_cutoff(&1, cutoff).unwrap();
            let roc = lda.leave_one_out_rows(&x, &labels).unwrap().roc(&1).unwrap();
            count_covered(
                &mut covered,
                &roc,
                cutoff,
                [truth.area(), rates.sensitivity, rates.specificity],
            );
            let chosen = roc.cross_validate(|others| Ok(others.youden())).unwrap();
            let later = truth.at_cutoff(&1, roc.youden().cutoff).unwrap();
            (chosen.sensitivity + chosen.specificity - later.sensitivity - later.specificity) / 2.0
        });
        let covered = covered.map(|count| count / runs as f64);
        println!(
            "{units} × {size} × {features}, distance {distance}: {covered:.3?}; Youden's rates are off by {optimism:.3}"
        );
        assert!(covered.iter().all(|&share| share >= 0.9) && optimism.abs() < 0.03);
    }
}
