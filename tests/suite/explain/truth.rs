//! The search and its claims, on simulated tables whose truth is known.

use condmean::{Character, Explainer, Partition, Response, Table};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;

#[test]
fn the_true_columns_and_cuts_are_found() {
    for seed in 0..5 {
        let study = Study::draw(2000, seed);
        let found = study.explain(&study.x);
        assert_eq!(chosen(&found), ["age", "dose", "shift"]);
        assert_eq!(found.left_out(), ["id", "noise", "town"]);
        assert_eq!(found.bins("age").unwrap().edges(), [40.0]);
        assert!(found.bins("dose").unwrap().edges().len() > 1);
        close(found.importances().iter().sum(), 1.0, 1e-12);
        // Of the true signal's variance 4.45, the age's main effect is 3.36.
        close(found.importances()[0], 3.36 / 4.45, 0.06);
    }
}

#[test]
fn the_claimed_share_holds_on_new_rows() {
    let new = Study::draw(20_000, 1000);
    for (rows, runs, slack) in [(150, 40, 0.03), (1500, 20, 0.015)] {
        let (mut gaps, mut covered) = (Vec::new(), 0);
        for seed in 0..runs {
            let study = Study::draw(rows, seed);
            let found = study.explain(&study.x);
            let gap = found.cross_validated_share().unwrap()
                - share(&new.x, &guesses(&found, &new.table));
            covered += u64::from(gap.abs() < 2.0 * found.standard_error().unwrap());
            gaps.push(gap);
        }
        close(mean_and_sd(&gaps).0, 0.0, slack);
        assert!(10 * covered >= 9 * runs, "{rows} rows: {covered} of {runs} are covered");
    }
}

#[test]
fn noise_is_not_explained() {
    let shapes: [fn(f64) -> f64; 3] = [|z| z, f64::exp, |z| f64::from(z > 1.5)];
    let mut false_alarms = 0;
    for (seed, rows) in (0..90).zip([60, 200, 700].into_iter().cycle()) {
        let (study, mut random) = (Study::draw(rows, seed), random(!seed));
        let shape = shapes[seed as usize / 30];
        let x = Vec::from_iter((0..rows).map(|_| shape(random.sample(StandardNormal))));
        false_alarms += usize::from(!chosen(&study.explain(&x)).is_empty());
    }
    assert!(false_alarms <= 3, "{false_alarms} of 90");
}

#[test]
fn a_column_of_many_levels_does_not_use_up_the_rows() {
    // Alone, the batch explains the most. Four small columns together explain far more.
    let (rows, mut random) = (3000, random(0));
    let bits: [Vec<u32>; 4] =
        [(); 4].map(|()| (0..rows).map(|_| random.random_range(0..2)).collect());
    let batch = (0..rows).map(|row| (bits[0][row], bits[1][row], random.random_range(0..100)));
    let batch = Character::new("batch", batch.map(|key| format!("{key:?}"))).unwrap();
    let sum = |row: usize| f64::from(bits.iter().map(|bit| bit[row]).sum::<u32>());
    let x = Vec::from_iter((0..rows).map(|row| sum(row) + random.random_range(0.0..1.0)));
    let all = characters(&bits).into_iter().chain([batch]);
    let table = all.fold(Table::new(), |table, next| table.with_character(next).unwrap());
    let found = Explainer::new().explain(&x, &table, ["batch", "c0", "c1", "c2", "c3"]).unwrap();
    assert_eq!(found.left_out(), ["batch"]);
}

#[test]
fn what_only_names_a_cluster_explains_nothing() {
    let (rows, mut false_alarms) = (1200, 0);
    let clusters = Partition::from_labels((0..rows).map(|row| row / 30)).unwrap();
    for seed in 0..20 {
        let (study, mut random) = (Study::draw(rows, seed), random(!seed));
        let mut of_clusters = || {
            let values: Vec<f64> = (0..40).map(|_| random.sample(StandardNormal)).collect();
            Vec::from_iter(clusters.class_indexes().map(|cluster| values[cluster]))
        };
        let (effects, altitude) = (of_clusters(), of_clusters());
        let x = Vec::from_iter(study.x.iter().zip(effects).map(|(x, effect)| x + 1.5 * effect));
        let table = study.table.with_numbers("altitude", &altitude).unwrap();
        let explain =
            |response| Explainer::new().explain(response, &table, ["altitude", "age"]).unwrap();
        assert!(explain(Response::new(&x)).left_out().is_empty());
        let found = explain(Response::new(&x).clusters(&clusters));
        assert!(chosen(&found).contains(&"age"));
        false_alarms += usize::from(found.left_out().is_empty());
    }
    assert!(false_alarms <= 2, "{false_alarms} of 20");
}

#[test]
fn sampling_weights_explain_the_population() {
    // Nine sampled rows in ten come from a stratum that is a tenth of the population.
    let (study, mut random) = (Study::draw(3000, 0), random(1));
    let is_common = Vec::from_iter((0..3000).map(|row| row % 10 == 0));
    let noise = study.table.numbers("noise").unwrap();
    let x = (0..3000).map(|row| match is_common[row] {
        true => study.x[row],
        false => 4.0 * f64::from(noise[row] > 0.5) + random.random_range(0.0..2.0),
    });
    let (x, weights) = (Vec::from_iter(x), is_common.iter().map(|&is| if is { 81.0 } else { 1.0 }));
    let weights = Vec::from_iter(weights);
    assert_eq!(chosen(&study.explain(&x))[0], "noise");
    assert_eq!(chosen(&study.explain(Response::new(&x).sampling_weights(&weights)))[0], "age");
}
