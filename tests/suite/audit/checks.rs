//! Exact searches against brute force, and what all the checks share.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use condmean::{Audit, Error, Objective, SooRanker};
use proptest::prelude::*;

use crate::plain::{self, State};
use crate::support::*;

/// The share of every subset, indexed by its bits.
fn all_shares(survey: &Survey) -> Vec<f64> {
    let (root, count) = (State::new(survey), survey.columns.len());
    let share = |set: usize| {
        1.0 - root.refine_all((0..count).filter(|at| set >> at & 1 == 1)).remainder()
            / root.remainder()
    };
    (0..1 << count).map(share).collect()
}

fn orders(items: &[usize]) -> Vec<Vec<usize>> {
    let starting_with = |&first: &usize| {
        let rest = Vec::from_iter(items.iter().copied().filter(|&item| item != first));
        orders(&rest).into_iter().map(move |order| [vec![first], order].concat())
    };
    if items.is_empty() { vec![vec![]] } else { items.iter().flat_map(starting_with).collect() }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_searches_equal_brute_force(shape in shapes(4..300, prop::collection::vec(1..6_u32, 1..7))) {
        let (survey, count) = (shape.draw(), shape.levels.len());
        prop_assume!(survey.parts().total() > 0.0);
        let (characters, shares) = (survey.characters(), all_shares(&survey));
        let audit = Audit::new(survey.response(), &characters).unwrap();
        for size in 1..=count {
            let sets = || (0..shares.len()).filter(|set| set.count_ones() as usize == size);
            let best = sets().map(|set| shares[set]).fold(0.0, f64::max);
            let members = |set: usize| Vec::from_iter((0..count).filter(|at| set >> at & 1 == 1));
            let first = sets().filter(|&set| shares[set] >= best - 1e-12).map(members).min();
            let found = audit.best_subset(size).unwrap();
            close(found.share, best, 1e-11);
            prop_assert_eq!(Some(found.characters), first);
        }
        let (orders, mut average) = (orders(&Vec::from_iter(0..count)), vec![0.0; count]);
        for order in &orders {
            order.iter().fold(0, |set, &next| {
                average[next] += (shares[set | 1 << next] - shares[set]) / orders.len() as f64;
                set | 1 << next
            });
        }
        all_close(&audit.shapley_shares().unwrap(), &average, 1e-11);
    }

    #[test]
    fn the_paper_s_checks_equal_plain_reruns(shape in shapes(100..200, prop::collection::vec(2..4_u32, 2..5))) {
        let survey = shape.draw();
        let (characters, shares) = (survey.characters(), all_shares(&survey));
        let audit = Audit::new(survey.response(), &characters).unwrap().repeats(150);
        let order = |survey: &Survey| Vec::from_iter(plain::rank(survey, Objective::InSample, 9).into_iter().map(|step| step.0));
        for omission in audit.drop_one().unwrap() {
            let (mut without, mut others) = (survey.clone(), order(&survey));
            without.columns.remove(omission.character);
            others.retain(|&other| other != omission.character);
            let rerun = Vec::from_iter(order(&without).into_iter().map(|at| at + usize::from(at >= omission.character)));
            prop_assert_eq!((omission.keeps_order, &omission.order), (rerun == others, &rerun));
        }
        let pairs = Vec::from_iter((0..shares.len()).filter(|set| set.count_ones() == 2).map(|set| 1.0 - shares[set]));
        let drawn = audit.random_subsets(2).unwrap().remainders;
        let covers = |a: &[f64], b: &[f64]| a.iter().all(|a| b.iter().any(|b| (a - b).abs() < 1e-11));
        prop_assert!(covers(&drawn, &pairs) && covers(&pairs, &drawn));
    }
}

/// An exam of four items, with frequencies.
fn exam() -> Survey {
    let mut survey =
        Shape { weights: Weights::Frequencies, ..Shape::plain(70, &[2, 2, 3, 2]) }.draw();
    survey.x =
        (0..70).map(|row| survey.columns.iter().map(|item| f64::from(item[row])).sum()).collect();
    survey
}

#[test]
fn random_checks_depend_on_the_seed_alone_and_repeat_frequencies() {
    let run = |survey: &Survey, seed| {
        let characters = survey.characters();
        let audit = Audit::new(survey.response(), &characters).unwrap().repeats(40).seed(seed);
        let steps = [audit.shuffle_baseline().unwrap().steps, audit.item_baseline().unwrap().steps]
            .concat();
        let figures = steps.iter().flat_map(|step| [step.chance_mean, step.p_value.unwrap()]);
        let ranks = audit.stability().unwrap().rank_shares.concat();
        Vec::from_iter(figures.chain(ranks).chain(audit.random_subsets(2).unwrap().remainders))
    };
    let survey = exam();
    assert_eq!(on_threads(1, || run(&survey, 3)), on_threads(4, || run(&survey, 3)));
    assert_ne!(run(&survey, 3), run(&survey, 4));
    all_close(&run(&survey, 3), &run(&survey.expanded(), 3), 1e-12);
}

#[test]
fn the_searches_give_the_same_bits_on_any_threads() {
    let survey = Shape::plain(2000, &[3; 11]).draw();
    let characters = survey.characters();
    let audit = Audit::new(&survey.x, &characters).unwrap();
    let search = || (audit.best_subset(5).unwrap(), audit.shapley_shares().unwrap());
    assert_eq!(on_threads(1, search), on_threads(4, search));
}

#[test]
fn a_resampled_row_never_guesses_itself() {
    let mut survey = Shape::plain(100, &[3]).draw();
    survey.columns.push((0..100).collect());
    let characters = survey.characters();
    let audit = Audit::new(&survey.x, &characters)
        .unwrap()
        .ranker(SooRanker::new().objective(Objective::HeldOut));
    assert_eq!(audit.repeats(50).stability().unwrap().rank_shares[1].iter().sum::<f64>(), 0.0);
}

#[test]
fn the_bootstrap_keeps_sampling_weights_and_shuffles_refuse_them() {
    // The first character explains the light rows, and the second the heavy ones.
    let mut survey = Shape { weights: Weights::Sampling, ..Shape::plain(200, &[2, 2]) }.draw();
    survey.weights = (0..200).map(|row| if row < 150 { 0.01 } else { 5.0 }).collect();
    survey.x =
        (0..200).map(|row| f64::from(survey.columns[usize::from(row >= 150)][row])).collect();
    let characters = survey.characters();
    let audit = Audit::new(survey.response(), &characters).unwrap().repeats(50);
    assert_eq!(audit.stability().unwrap().rank_shares, [[0.0, 1.0], [1.0, 0.0]]);
    refused(audit.shuffle_baseline(), &["sampling weights"]);
    refused(audit.item_baseline(), &["sampling weights"]);
}

#[test]
fn every_check_reports_to_the_end_and_can_be_cancelled() {
    let survey = exam();
    let characters = survey.characters();
    let audit = Audit::new(survey.response(), &characters).unwrap().repeats(20);
    let checks: [fn(Audit<'_>) -> Option<Error>; 7] = [
        |audit| audit.shuffle_baseline().err(),
        |audit| audit.item_baseline().err(),
        |audit| audit.stability().err(),
        |audit| audit.drop_one().err(),
        |audit| audit.random_subsets(2).err(),
        |audit| audit.best_subset(2).err(),
        |audit| audit.shapley_shares().err(),
    ];
    for check in checks {
        let watch = |answer: ControlFlow<()>| {
            let seen = Arc::new(Mutex::new(Vec::new()));
            let log = seen.clone();
            let error = check(audit.clone().on_progress(move |done, total| {
                log.lock().unwrap().push((done, total));
                answer
            }));
            (error, seen.lock().unwrap().clone())
        };
        let (error, reports) = watch(ControlFlow::Continue(()));
        assert!(
            error.is_none()
                && reports.is_sorted()
                && reports.last().is_some_and(|(done, total)| done == total)
        );
        let (error, reports) = watch(ControlFlow::Break(()));
        assert_eq!((error, reports.len()), (Some(Error::Cancelled), 1));
    }
}

#[test]
fn too_much_work_and_meaningless_input_are_refused() {
    let survey = Shape::plain(3000, &[2; 40]).draw();
    let characters = survey.characters();
    let audit = Audit::new(&survey.x, &characters).unwrap();
    refused(audit.best_subset(20), &["137846528820 subsets", "limit"]);
    refused(audit.shapley_shares(), &["1099511627776 subsets", "limit"]);
    refused(audit.best_subset(41), &["41", "40 characters"]);
    refused(audit.item_baseline(), &["row index 0", "add up"]);
    refused(audit.clone().repeats(0).stability(), &["repeats"]);
    refused(audit.clone().repeats(usize::MAX).shuffle_baseline(), &["repeats", "limit"]);
    refused(audit.ranker(SooRanker::new().max_steps(2)).random_subsets(3), &["2 steps"]);
    refused(Audit::new(&[1.0, 1.0], &[]), &["constant"]);
    let census = condmean::Response::new(&[1.0, 2.0]).frequencies(&[1e12, 1.0]);
    refused(Audit::new(census, &[]).unwrap().stability(), &["resampled rows", "limit"]);
}
