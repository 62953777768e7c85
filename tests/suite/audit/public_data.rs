//! The figures of trust on public data sets.

use condmean::{Audit, Character, Objective, Response, SooRanker, VarianceDecomposition};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::new_rows::share_on;
use crate::support::*;

#[test]
#[ignore = "needs the public data sets"]
fn the_exam_s_cross_validated_share_is_that_of_its_test_rows() {
    let csv = Csv::open("sat12.csv");
    let items = csv.header.iter().map(|name| csv.numbers(name).iter().map(|&x| x as u32).collect());
    let exam = Survey {
        x: csv.score(&csv.header),
        columns: items.collect(),
        ..Shape::plain(600, &[]).draw()
    };
    let ranker = SooRanker::new().objective(Objective::HeldOut);
    let splits = 40;
    let mut rows = Vec::from_iter(0..600);
    let mut means = [0.0; 3];
    for split in 0..splits {
        rows.shuffle(&mut random(split));
        let old = exam.take(&rows[..480]);
        let new = exam.take(&rows[480..]);
        let characters = old.characters();
        let ranking = ranker.rank(&old.x, &characters).unwrap();
        let held_out = ranking.decomposition().terms().last().unwrap().held_out_share().unwrap();
        let audit = Audit::new(&old.x, &characters).unwrap().ranker(ranker.clone());
        let claim = *audit.cross_validate().unwrap().shares.last().unwrap();
        let figures = [held_out, claim, share_on(&new, &old, &ranker, usize::MAX)];
        for (mean, figure) in means.iter_mut().zip(figures) {
            *mean += figure / splits as f64;
        }
    }
    close(means[1], means[2], 0.03);
    assert!(means[0] > means[2] + 0.05);
}

#[test]
#[ignore = "needs the public data sets"]
fn countries_are_held_out_whole() {
    let csv = Csv::with_gaps("countries.csv");
    let life = csv.numbers("LIFEEX");
    let country = csv.character("iso3c");
    let response = Response::new(&life).clusters(country.partition());
    let parts =
        VarianceDecomposition::new(response, &csv.characters(&["income", "decade", "region"]));
    let parts = parts.unwrap();
    let shares = Vec::from_iter(parts.terms().iter().filter_map(|term| term.held_out_share()));
    all_close(&shares, &[0.538149, 0.745476, 0.798893], 1e-6);
    refused(parts.anova(), &["clusters"]);
}

#[test]
#[ignore = "needs the public data sets"]
fn a_coin_for_each_cluster_is_seldom_significant() {
    let files = [
        ("countries.csv", "LIFEEX", "iso3c", ["income", "decade"]),
        ("districts.csv", "api00", "dnum", ["stype", "sch.wide"]),
    ];
    for (file, response, cluster, real) in files {
        let csv = Csv::with_gaps(file);
        let values = csv.numbers(response);
        let cluster = csv.character(cluster);
        let clusters = cluster.partition();
        let runs = 500;
        let response = Response::new(&values).clusters(clusters);
        for depth in 0..=2 {
            let is_significant = |&seed: &u64| {
                let mut random = random(seed);
                let coins =
                    Vec::from_iter((0..clusters.class_count()).map(|_| random.random_bool(0.5)));
                let mut characters = csv.characters(&real[..depth]);
                characters.push(
                    Character::new("coin", clusters.class_indexes().map(|at| coins[at])).unwrap(),
                );
                let ranker = SooRanker::new().start_with(&real[..depth]);
                let audit = Audit::new(response, &characters).unwrap().ranker(ranker).seed(seed);
                audit.repeats(19).shuffle_baseline().unwrap().steps[depth].p_value <= Some(0.05)
            };
            let size = (0..runs).filter(is_significant).count() as f64 / runs as f64;
            println!("{file}, after {depth}: {size}");
            assert!(
                size <= 0.05 + 2.0 * (0.05 * 0.95 / runs as f64).sqrt(),
                "{file}, after {depth}: {size}"
            );
        }
    }

    let csv = Csv::with_gaps("countries.csv");
    let life = csv.numbers("LIFEEX");
    let country = csv.character("iso3c");
    let characters = csv.characters(&["income", "decade", "region"]);
    let audit =
        Audit::new(Response::new(&life).clusters(country.partition()), &characters).unwrap();
    let steps = audit.repeats(99).shuffle_baseline().unwrap().steps;
    assert!(steps.iter().all(|step| step.p_value == Some(0.01)), "{steps:?}");
}

#[test]
#[ignore = "needs the public data sets"]
fn noise_among_the_flights_is_worth_nothing() {
    let csv = Csv::with_gaps("flights.csv");
    let delay = csv.numbers("arr_delay");
    let mut random = random(0);
    let mut characters = csv.characters(&["month", "day", "hour", "carrier", "origin", "dest"]);
    characters
        .push(Character::new("noise", delay.iter().map(|_| random.random_range(0..100))).unwrap());
    let shares =
        Audit::new(&delay, &characters).unwrap().shapley(Objective::HeldOut).unwrap().shares;
    all_close(&shares, &[0.1003, 0.0846, 0.0505, 0.0110, 0.0035, 0.0052, 0.0], 5e-5);
}
