//! The stability of a first step against its rate in fresh samples.

use condmean::{Audit, Objective, SooRanker};

use crate::support::*;

/// A real effect of `size` with three levels, beside noise with `levels`.
fn sample(rows: usize, levels: u32, size: f64, clusters: Option<usize>, seed: u64) -> Survey {
    let mut survey = Shape { seed, ..Shape::plain(rows, &[3, levels]) }.draw();
    survey.x = Shape { seed: !seed, ..Shape::plain(rows, &[]) }.draw().x;
    let mut survey =
        clusters.into_iter().fold(survey, |survey, count| survey.clustered(count, seed));
    for (x, &level) in survey.x.iter_mut().zip(&survey.columns[0]) {
        *x += size * f64::from(level);
    }
    survey
}

#[test]
fn stability_is_the_rate_in_fresh_samples() {
    let designs = [
        (8000, 400, 0.35, None),
        (2000, 100, 0.27, None),
        (2000, 100, 0.2, None),
        (2000, 100, 0.1, None),
        (400, 3, 0.15, None),
        (1000, 50, 0.5, Some(100)),
    ];
    for (rows, levels, size, clusters) in designs {
        for objective in [Objective::InSample, Objective::HeldOut] {
            let ranker = SooRanker::new().objective(objective).max_steps(1);
            let runs = 100;
            let mut fresh = 0.0;
            let mut claimed = 0.0;
            for seed in 0..runs {
                let survey = sample(rows, levels, size, clusters, seed);
                let characters = survey.characters();
                let audit =
                    Audit::new(survey.response(), &characters).unwrap().ranker(ranker.clone());
                let stability = audit.repeats(10).seed(seed).stability().unwrap();
                fresh += f64::from(stability.order == [0]) / runs as f64;
                claimed += stability.rank_shares[0].first().unwrap_or(&0.0) / runs as f64;
            }
            assert!(
                (claimed - fresh).abs() < 0.12,
                "{rows} rows, {objective:?}: {claimed} for {fresh}"
            );
        }
    }
}

/// Joint tables and sums by unit both weigh each row's error by its draws. Where the effects
/// are far apart, no resample can change the order.
#[test]
fn a_clear_order_is_kept_at_every_step_of_a_large_resample() {
    for weights in [Weights::None, Weights::Frequencies, Weights::Sampling] {
        let mut survey = Shape { weights, ..Shape::plain(20_000, &[2; 20]) }.draw();
        survey.x = Shape { seed: 1, ..Shape::plain(20_000, &[]) }.draw().x;
        for (column, size) in [(7, 4.0), (12, 2.0), (0, 1.0)] {
            for (x, &c) in survey.x.iter_mut().zip(&survey.columns[column]) {
                *x += size * f64::from(c);
            }
        }
        let characters = survey.characters();
        for objective in [Objective::InSample, Objective::HeldOut] {
            let ranker = SooRanker::new().objective(objective).max_steps(3);
            let audit = Audit::new(survey.response(), &characters).unwrap().ranker(ranker);
            let shares = audit.repeats(4).stability().unwrap().rank_shares;
            assert_eq!([shares[7][0], shares[12][1], shares[0][2]], [1.0; 3]);
        }
    }
}
