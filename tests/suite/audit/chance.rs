//! P-values and chance bands, by simulation against a known truth.

use condmean::{Audit, Objective, SooRanker};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::support::plain::{self, State};
use crate::support::*;

/// Whether `hits` of `runs` is within three standard errors of 5%.
fn is_one_in_twenty(hits: usize, runs: usize) -> bool {
    (hits as f64 - 0.05 * runs as f64).abs() < 3.0 * (0.05 * 0.95 * runs as f64).sqrt()
}

/// The larger of two p-values is conservative, so only the upper side is held to 5%.
fn keeps_its_level(hits: usize, runs: usize) -> bool {
    let most = 0.05 + 2.0 * (0.05 * 0.95 / runs as f64).sqrt();
    (0.02..=most).contains(&(hits as f64 / runs as f64))
}

#[test]
fn noise_after_two_true_characters_is_significant_at_most_one_time_in_twenty() {
    let runs = 1000;
    let mut hits = 0;
    for seed in 0..runs as u64 {
        let mut survey = Shape { seed, ..Shape::plain(80, &[2, 3, 2, 2, 3, 4]) }.draw();
        let noise = Shape { seed: !seed, ..Shape::plain(80, &[]) }.draw().x;
        survey.x = (0..80)
            .map(|row| {
                noise[row] + f64::from(4 * survey.columns[0][row] + 2 * survey.columns[1][row])
            })
            .collect();
        let characters = survey.characters();
        let audit =
            Audit::new(&survey.x, &characters).unwrap().ranker(SooRanker::new().max_steps(3));
        let steps = audit.repeats(19).seed(seed).shuffle_baseline().unwrap().steps;
        assert_eq!([steps[0].p_value, steps[1].p_value], [Some(0.05); 2]);
        hits += usize::from(steps[2].p_value.unwrap() <= 0.05);
    }
    assert!(keeps_its_level(hits, runs), "{hits} of {runs}");
}

#[test]
fn unrelated_items_are_significant_one_time_in_twenty() {
    let runs = 1000;
    let mut hits = [0; 2];
    for seed in 0..runs as u64 {
        let mut random = random(seed);
        // The first item is far the largest, so that its being chosen says nothing of the others.
        let item = |top: u32| Vec::from_iter((0..60).map(|_| top * random.random_range(0..2)));
        let columns = [9, 1, 1, 1, 1, 1].map(item);
        let score: Vec<f64> =
            (0..60).map(|row| columns.iter().map(|item| f64::from(item[row])).sum()).collect();
        let items = characters(&columns);
        let audit = Audit::new(&score, &items).unwrap().ranker(SooRanker::new().max_steps(2));
        for (hits, step) in
            hits.iter_mut().zip(audit.repeats(19).seed(seed).item_baseline().unwrap().steps)
        {
            *hits += usize::from(step.p_value.unwrap() <= 0.05);
        }
    }
    assert!(hits.iter().all(|&hits| is_one_in_twenty(hits, runs)), "{hits:?} of {runs}");
}

#[test]
fn held_out_and_forced_steps_keep_their_size() {
    let runs = 1000;
    let mut hits = [0; 3];
    for seed in 0..runs as u64 {
        let mut survey = Shape { seed, ..Shape::plain(80, &[2, 3, 2, 4, 9]) }.draw();
        let noise = Shape { seed: !seed, ..Shape::plain(80, &[]) }.draw().x;
        survey.x = (0..80).map(|row| noise[row] + f64::from(4 * survey.columns[0][row])).collect();
        let characters = survey.characters();
        let ranker = SooRanker::new().max_steps(2);
        let held_out = ranker.clone().objective(Objective::HeldOut);
        let rankers =
            [held_out.clone(), held_out.start_with(["c0", "c3"]), ranker.start_with(["c0", "c2"])];
        for (hits, ranker) in hits.iter_mut().zip(rankers) {
            let audit = Audit::new(&survey.x, &characters).unwrap().ranker(ranker);
            let steps = audit.repeats(19).seed(seed).shuffle_baseline().unwrap().steps;
            assert_eq!(steps[0].p_value, Some(0.05));
            *hits += usize::from(steps.get(1).is_some_and(|step| step.p_value <= Some(0.05)));
        }
    }
    assert!(hits.iter().all(|&hits| keeps_its_level(hits, runs)), "{hits:?} of {runs}");
}

#[test]
fn the_chance_band_holds_nine_tenths_of_plainly_shuffled_rankings() {
    let mut survey = Shape::plain(60, &[2, 3, 4]).draw();
    let characters = survey.characters();
    let runs = 3000;
    let audit = Audit::new(&survey.x, &characters).unwrap().ranker(SooRanker::new().max_steps(2));
    let steps = audit.repeats(runs).shuffle_baseline().unwrap().steps;

    let mut random = random(1);
    let mut shares = [vec![], vec![]];
    for _ in 0..runs {
        survey.x.shuffle(&mut random);
        let root = State::new(&survey);
        let order = plain::rank(&survey, Objective::InSample, 2);
        for (step, shares) in shares.iter_mut().enumerate() {
            let left = root.refine_all(order[..=step].iter().map(|step| step.0)).remainder();
            shares.push(1.0 - left / root.remainder());
        }
    }
    for (step, shares) in steps.iter().zip(shares) {
        let (mean, sd) = mean_and_sd(&shares);
        close(step.chance_mean, mean, 4.0 * sd * (2.0 / runs as f64).sqrt());
        close(step.chance_sd.unwrap(), sd, 0.1 * sd);
        let below = shares.iter().filter(|&&share| share < step.chance_band.0).count();
        let above = shares.iter().filter(|&&share| share > step.chance_band.1).count();
        // Both sides are drawn, so the error is that of half as many runs.
        assert!([below, above].iter().all(|count| is_one_in_twenty(count / 2, runs / 2)));
    }
}

/// The second step's p-value after a true first character, in `clusters` uneven clusters or else
/// under sampling weights. The second character is the same throughout a cluster.
fn flipped_p_value(
    clusters: Option<usize>,
    objective: Objective,
    effect: f64,
    seed: u64,
) -> Option<f64> {
    let weights = if clusters.is_some() { Weights::None } else { Weights::Sampling };
    let mut survey = Shape { seed, weights, ..Shape::plain(240, &[2, 2, 3]) }.draw();
    survey.x = Shape { seed: !seed, ..Shape::plain(240, &[]) }.draw().x;
    let mut survey =
        clusters.into_iter().fold(survey, |survey, count| survey.clustered(count, seed));
    for (row, x) in survey.x.iter_mut().enumerate() {
        *x += f64::from(9 * survey.columns[1][row]) + effect * f64::from(survey.columns[0][row]);
    }
    let characters = survey.characters();
    let ranker = SooRanker::new().objective(objective).max_steps(2);
    let audit = Audit::new(survey.response(), &characters).unwrap().ranker(ranker);
    audit.repeats(19).seed(seed).shuffle_baseline().unwrap().steps.get(1)?.p_value
}

#[test]
fn flipped_signs_keep_their_size_and_their_power() {
    for clusters in [Some(15), Some(60), None] {
        for objective in [Objective::InSample, Objective::HeldOut] {
            let hits = |effect, runs: u64| {
                let p_values =
                    (0..runs).filter_map(|seed| flipped_p_value(clusters, objective, effect, seed));
                p_values.filter(|&p| p <= 0.05).count()
            };
            assert!(keeps_its_level(hits(0.0, 800), 800), "{clusters:?} {objective:?}");
            assert!(hits(3.0, 50) > 40, "{clusters:?} {objective:?}");
        }
    }
}
