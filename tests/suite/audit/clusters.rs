//! P-values and standard errors under clusters and sampling weights, by simulation.

use condmean::{
    Audit, Character, Objective, Partition, Response, SooRanker, VarianceDecomposition,
};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand_distr::StandardNormal;

use super::runs;
use crate::support::*;

const OBJECTIVES: [Objective; 2] = [Objective::InSample, Objective::HeldOut];

/// The size of a sample of rare events.
const ROWS: usize = 150;

/// A simulated sample with one character of two levels.
#[derive(Default)]
struct Sample {
    x: Vec<f64>,
    levels: Vec<bool>,
    weights: Option<Vec<f64>>,
    clusters: Option<Partition>,
}

impl Sample {
    /// Clusters of these `sizes`, each with a normal effect of standard deviation `spread(cluster)`,
    /// plus standard normal noise. `level` takes a row's cluster and its position there.
    fn clustered(
        sizes: &[usize],
        spread: impl Fn(usize) -> f64,
        level: impl Fn(usize, usize) -> bool,
        random: &mut Random,
    ) -> Self {
        let mut sample = Self::default();
        let mut labels = Vec::new();
        for (cluster, &size) in sizes.iter().enumerate() {
            let effect = spread(cluster) * normal(random);
            sample.x.extend((0..size).map(|_| effect + normal(random)));
            sample.levels.extend((0..size).map(|position| level(cluster, position)));
            labels.extend(vec![cluster; size]);
        }
        Self { clusters: Some(Partition::from_labels(labels).unwrap()), ..sample }
    }

    /// Independent rows with 11% ones. Every tenth has the rare level, which makes 15.
    fn rare_events(random: &mut Random) -> Self {
        let x = (0..ROWS).map(|_| f64::from(random.random_bool(0.11))).collect();
        Self { x, levels: (0..ROWS).map(|row| row % 10 == 0).collect(), ..Self::default() }
    }

    fn with_effect(mut self, effect: f64) -> Self {
        for (x, &level) in self.x.iter_mut().zip(&self.levels) {
            *x += effect * f64::from(level);
        }
        self
    }

    fn response(&self) -> Response<'_> {
        let plain = Response::new(&self.x);
        let weighted = self.weights.iter().fold(plain, |x, weights| x.sampling_weights(weights));
        self.clusters.iter().fold(weighted, Response::clusters)
    }

    fn characters(&self) -> [Character; 1] {
        [Character::new("level", &self.levels).unwrap()]
    }

    /// 1 if the ranking does not take the character.
    fn p_value(&self, objective: Objective, repeats: usize, seed: u64) -> f64 {
        let characters = self.characters();
        let audit = Audit::new(self.response(), &characters).unwrap().repeats(repeats).seed(seed);
        let baseline = audit.ranker(SooRanker::new().objective(objective)).shuffle_baseline();
        baseline.unwrap().steps.first().map_or(1.0, |step| step.p_value.unwrap())
    }
}

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

/// The rate of p ≤ 0.05 over samples from `design`.
fn rejection_rate(
    objective: Objective,
    repeats: usize,
    design: impl Fn(&mut Random) -> Sample,
) -> f64 {
    let rejects = |&seed: &u64| design(&mut random(seed)).p_value(objective, repeats, seed) <= 0.05;
    (0..runs()).filter(rejects).count() as f64 / runs() as f64
}

/// Checks that a `design` with no effect is significant in at most the share `most` of samples,
/// within two standard errors of the simulation.
fn check_rate(name: &str, most: f64, design: impl Fn(&mut Random) -> Sample) {
    let repeats = std::env::var("CONDMEAN_REPEATS").map_or(19, |count| count.parse().unwrap());
    let rates = OBJECTIVES.map(|objective| rejection_rate(objective, repeats, &design));
    println!("{name}: {rates:?}");
    let most = most + 2.0 * (most * (1.0 - most) / runs() as f64).sqrt();
    assert!(rates.iter().all(|&rate| rate <= most), "{name}: {rates:?}");
}

/// One sample in six has no ones in the rare level. Sign flips alone call that significant.
#[test]
fn a_rare_event_in_a_rare_level_keeps_its_size_under_weights() {
    check_rate("rare event, weights", 0.05, |random| {
        let weights = (0..ROWS).map(|_| random.random_range(1.0..5.0)).collect();
        Sample { weights: Some(weights), ..Sample::rare_events(random) }
    });
}

#[test]
fn a_rare_event_in_a_rare_level_keeps_its_size_in_small_clusters() {
    let pairs = Partition::from_labels((0..ROWS).map(|row| row / 2)).ok();
    check_rate("rare event, pairs", 0.05, |random| Sample {
        clusters: pairs.clone(),
        ..Sample::rare_events(random)
    });
}

#[test]
fn a_cluster_with_half_the_rows_keeps_its_size() {
    let sizes = [&[95][..], &[5; 19]].concat();
    check_rate("one large cluster", 0.05, |random| {
        let coins: u32 = random.random();
        Sample::clustered(&sizes, |_| 1.0, |cluster, _| coins >> cluster & 1 == 1, random)
    });
}

/// Here the test does not keep its size, as the manual says.
#[test]
fn a_level_of_a_few_wide_clusters_is_significant_in_at_most_nine_percent() {
    for count in [2, 5] {
        let spread = |cluster| if cluster < count { 3.0 } else { 1.0 };
        check_rate(&format!("{count} wide clusters"), 0.09, |random| {
            Sample::clustered(&[5; 20], spread, |cluster, _| cluster < count, random)
        });
    }
}

/// In each design, the t test that suits it has a power of 72%.
#[test]
fn power_is_near_that_of_the_t_test() {
    let between = |random: &mut Random| {
        Sample::clustered(&[5; 20], |_| 1.0, |cluster, _| cluster < 10, random).with_effect(1.32)
    };
    // The clusters differ widely, which is no noise for a comparison within them.
    let within = |random: &mut Random| {
        Sample::clustered(&[6; 20], |_| 3.0, |_, position| position < 3, random).with_effect(0.49)
    };
    // One level was sampled at ten times the rate of the other.
    let weighted = |random: &mut Random| {
        let sample = Sample::clustered(&[50; 2], |_| 0.0, |cluster, _| cluster == 0, random);
        let weights = Some([[1.0; 50], [10.0; 50]].concat());
        Sample { weights, clusters: None, ..sample }.with_effect(0.515)
    };
    let designs: [&dyn Fn(&mut Random) -> Sample; 3] = [&between, &within, &weighted];
    let powers = designs.map(|design| rejection_rate(Objective::InSample, 99, design));
    println!("power between clusters, within them, and under weights: {powers:?}");
    assert!(powers.iter().all(|&power| power > 0.62), "{powers:?}");
}

#[test]
fn equal_weights_and_clusters_of_one_row_change_no_p_value() {
    for seed in 0..40 {
        let plain = Sample::rare_events(&mut random(seed));
        let weighted =
            Sample { weights: Some(vec![1.0; ROWS]), ..Sample::rare_events(&mut random(seed)) };
        let clusters = Partition::discrete(ROWS).ok();
        let clustered = Sample { clusters, ..Sample::rare_events(&mut random(seed)) };
        for objective in OBJECTIVES {
            let [plain, weighted, clustered] =
                [&plain, &weighted, &clustered].map(|sample| sample.p_value(objective, 199, seed));
            assert!(weighted == plain && clustered == weighted, "{plain} {weighted} {clustered}");
        }
    }
}

/// From 10 clusters on, two standard errors reach the truth in 93% of samples or more. They would
/// in 90% with 8 clusters, in 86% with 5 and in 74% with 3.
#[test]
fn a_standard_error_is_given_only_where_it_covers_the_true_share() {
    for count in [3, 5, 8, 10, 20] {
        let runs = 2000;
        let mut given = 0;
        let mut covered = 0;
        for seed in 0..runs {
            let level = |_, position| position < 5;
            let sample = Sample::clustered(&vec![10; count], |_| 1.0, level, &mut random(seed));
            let sample = sample.with_effect(2.0);
            let mut bias = [0.0, -2.0];
            for (x, &level) in sample.x.iter().zip(&sample.levels) {
                bias[usize::from(level)] += x / (5 * count) as f64;
            }
            // New rows have the variance 3, of which 2 is noise.
            let truth = 1.0 - (2.0 + (bias[0].powi(2) + bias[1].powi(2)) / 2.0) / 3.0;
            let characters = sample.characters();
            let audit = Audit::new(sample.response(), &characters).unwrap();
            let check = audit.cross_validate().unwrap();
            if let Some(error) = check.standard_errors.first() {
                given += 1;
                covered += u64::from((check.shares[0] - truth).abs() < 2.0 * error);
            }
        }
        println!("{count} clusters: {covered} of {given} covered");
        assert!(covered as f64 >= 0.92 * given as f64, "{count}: {covered} of {given}");
        assert!(count < 10 || given == runs);
    }
}

#[test]
fn every_printed_result_counts_the_clusters_that_have_weight() {
    let mut sample = Sample::clustered(&[4; 4], |_| 1.0, |_, at| at < 2, &mut random(0));
    sample.weights = Some((0..16).map(|row| f64::from(row >= 4)).collect());
    let response = sample.response();
    let characters = sample.characters();
    let parts = VarianceDecomposition::new(response, &characters).unwrap();
    let audit = Audit::new(response, &characters).unwrap().repeats(9);
    let check = audit.cross_validate().unwrap();
    let outputs = [
        parts.to_string(),
        SooRanker::new().rank(response, &characters).unwrap().to_string(),
        check.to_string(),
        audit.shuffle_baseline().unwrap().to_string(),
        audit.stability().unwrap().to_string(),
        audit.random_subsets(1).unwrap().to_string(),
        audit.shapley(Objective::HeldOut).unwrap().to_string(),
    ];
    assert_eq!(parts.cluster_count(), Some(3));
    assert!(outputs.iter().all(|output| output.contains(" 3 clusters")), "{outputs:?}");
    assert!(check.standard_errors.is_empty() && outputs[2].ends_with("needs 10 clusters or more"));
    let unclustered = VarianceDecomposition::new(&sample.x, &characters).unwrap();
    assert!(unclustered.cluster_count().is_none() && !unclustered.to_string().contains("cluster"));
}

#[test]
fn clustered_frequencies_past_the_limit_are_not_shuffled() {
    let days = Partition::from_labels([0, 0, 1, 1]).unwrap();
    let visits = Response::new(&[0.0, 1.0, 0.0, 1.0]).frequencies(&[5e7; 4]).clusters(&days);
    refused(Audit::new(visits, &[]).unwrap().shuffle_baseline(), &["resampled rows", "limit"]);
}
