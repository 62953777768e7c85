//! Exact searches against brute force, and what all the checks share.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use condmean::{Audit, Error, Objective, SooRanker};
use proptest::prelude::*;

use crate::support::plain::{self, State};
use crate::support::*;

/// The share of every subset, indexed by its bits.
fn all_shares(survey: &Survey) -> Vec<f64> {
    let root = State::new(survey);
    let count = survey.columns.len();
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

/// What each character adds to the `worths` of the sets, on average over all orders.
fn averaged_over_orders(worths: &[f64]) -> Vec<f64> {
    let count = worths.len().ilog2() as usize;
    let orders = orders(&Vec::from_iter(0..count));
    let mut average = vec![0.0; count];
    for order in &orders {
        order.iter().fold(0, |set, &next| {
            average[next] += (worths[set | 1 << next] - worths[set]) / orders.len() as f64;
            set | 1 << next
        });
    }
    average
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_searches_equal_brute_force(shape in shapes(4..300, prop::collection::vec(1..6_u32, 1..7))) {
        let survey = shape.draw();
        let count = shape.levels.len();
        prop_assume!(survey.parts().total() > 0.0);
        let characters = survey.characters();
        let shares = all_shares(&survey);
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
        all_close(&audit.shapley(Objective::InSample).unwrap().shares, &averaged_over_orders(&shares), 1e-11);
    }

    #[test]
    fn held_out_shapley_shares_equal_brute_force(
        shape in shapes(20..200, prop::collection::vec(1..9_u32, 1..6)),
        clusters in prop::option::of(5..50_usize),
    ) {
        let survey = clusters.into_iter().fold(shape.draw(), |survey, count| survey.clustered(count, shape.seed));
        let root = State::new(&survey);
        let count = shape.levels.len();
        let held_out = |set: usize| {
            1.0 - root.refine_at_once((0..count).filter(|at| set >> at & 1 == 1)).held_out_error() / root.remainder()
        };
        let shares = Vec::from_iter((0..1 << count).map(held_out));
        let worth = |set: usize| (0..=set).filter(|part| part & !set == 0).map(|part| shares[part]).fold(0.0, f64::max);
        let expected = averaged_over_orders(&Vec::from_iter((0..1 << count).map(worth)));
        let characters = survey.characters();
        all_close(&Audit::new(survey.response(), &characters).unwrap().shapley(Objective::HeldOut).unwrap().shares, &expected, 1e-10);
    }

    #[test]
    fn the_paper_s_checks_equal_plain_reruns(shape in shapes(100..200, prop::collection::vec(2..4_u32, 2..5))) {
        let survey = shape.draw();
        let characters = survey.characters();
        let shares = all_shares(&survey);
        let audit = Audit::new(survey.response(), &characters).unwrap().repeats(150);
        let order = |survey: &Survey| Vec::from_iter(plain::rank(survey, Objective::InSample, 9).into_iter().map(|step| step.0));
        for omission in audit.drop_one().unwrap() {
            let mut without = survey.clone();
            let mut others = order(&survey);
            without.columns.remove(omission.character);
            others.retain(|&other| other != omission.character);
            let rerun = Vec::from_iter(order(&without).into_iter().map(|at| at + usize::from(at >= omission.character)));
            prop_assert_eq!((omission.keeps_order, &omission.order), (rerun == others, &rerun));
            prop_assert_eq!(omission.name, format!("c{}", omission.character));
            prop_assert_eq!(omission.names, Vec::from_iter(rerun.iter().map(|at| format!("c{at}"))));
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
        let new_rows = audit.cross_validate().unwrap();
        let figures = figures.chain(new_rows.shares).chain(new_rows.standard_errors);
        let ranks = audit.stability().unwrap().rank_shares.concat();
        Vec::from_iter(figures.chain(ranks).chain(audit.random_subsets(2).unwrap().remainders))
    };
    let survey = exam();
    assert_eq!(on_threads(1, || run(&survey, 3)), on_threads(4, || run(&survey, 3)));
    assert_ne!(run(&survey, 3), run(&survey, 4));
    all_close(&run(&survey, 3), &run(&survey.expanded(), 3), 1e-12);
}

#[test]
fn clustered_checks_depend_on_the_seed_alone_and_repeat_frequencies() {
    let run = |survey: &Survey, seed| {
        let characters = survey.characters();
        let audit = Audit::new(survey.response(), &characters).unwrap().repeats(40).seed(seed);
        let audit = audit.ranker(SooRanker::new().objective(Objective::HeldOut));
        let steps = audit.shuffle_baseline().unwrap().steps;
        let figures = steps.iter().flat_map(|step| [step.chance_mean, step.p_value.unwrap()]);
        let new_rows = audit.cross_validate().unwrap();
        let figures = figures.chain(new_rows.shares).chain(new_rows.standard_errors);
        Vec::from_iter(figures.chain(audit.stability().unwrap().rank_shares.concat()))
    };
    let survey = exam().clustered(25, 0);
    assert_eq!(on_threads(1, || run(&survey, 3)), on_threads(4, || run(&survey, 3)));
    assert_ne!(run(&survey, 3), run(&survey, 4));
    all_close(&run(&survey, 3), &run(&survey.expanded(), 3), 1e-12);
}

#[test]
fn a_search_in_branches_equals_brute_force() {
    // Too large for one go, and with a set that leaves too little for a subtraction to show.
    for noise in [1.0, 1e-7] {
        let mut survey = Shape::plain(150_000, &[2, 3, 2, 2, 3, 2, 2, 2, 2, 2]).draw();
        for (row, x) in survey.x.iter_mut().enumerate() {
            *x = noise * *x + f64::from(survey.columns[3][row] ^ survey.columns[8][row]);
        }
        // Many-level company keeps the rows from collapsing into cells.
        survey.columns.push((0..150_000).map(|row| row % 41).collect());
        let characters = survey.characters();
        let left = |set: &[usize]| {
            let set = Vec::from_iter(set.iter().map(|&at| characters[at].clone()));
            condmean::VarianceDecomposition::new(&survey.x, &set).unwrap().remainder()
        };
        let others = (0..11).filter(|at| ![3, 8].contains(at));
        let best = others.map(|at| vec![3, 8, at]).min_by(|a, b| left(a).total_cmp(&left(b)));
        let mut best = best.unwrap();
        best.sort_unstable();
        let audit = Audit::new(&survey.x, &characters).unwrap();
        assert_eq!(audit.best_subset(3).unwrap().characters, best);
    }
}

#[test]
fn an_audit_says_which_ranking_it_checked() {
    let survey = exam();
    let characters = survey.characters();
    let ranker = SooRanker::new().objective(Objective::HeldOut).start_with(["c1"]).max_steps(3);
    let audit = Audit::new(survey.response(), &characters).unwrap().ranker(ranker).repeats(9);
    let outputs = [
        audit.cross_validate().unwrap().to_string(),
        audit.shuffle_baseline().unwrap().to_string(),
        audit.stability().unwrap().to_string(),
        audit.random_subsets(2).unwrap().to_string(),
    ];
    let line = "checked: the ranking by held-out gain, starting with c1, to step 3 at most\n";
    assert!(outputs.iter().all(|output| output.starts_with(line)), "{outputs:?}");
}

#[test]
fn shapley_shares_print_by_name_with_the_largest_first() {
    let characters = characters(&[vec![0, 1, 0, 1], vec![0, 0, 1, 1]]);
    let audit = Audit::new(&[1.0, 3.0, 5.0, 7.0], &characters).unwrap();
    let table = "Shapley shares\ncharacter  in sample\nc1             80.0%\nc0             20.0%";
    assert_eq!(audit.shapley(Objective::InSample).unwrap().to_string(), table);
}

#[cfg(feature = "serde")]
#[test]
fn every_result_serialises() {
    use serde_json::json;

    let survey = exam().clustered(12, 0);
    let characters = survey.characters();
    let audit = Audit::new(survey.response(), &characters).unwrap().repeats(9);
    let all = json!({
        "ranking": SooRanker::new().rank(survey.response(), &characters).unwrap(),
        "folds": audit.cross_validate().unwrap(),
        "baseline": audit.shuffle_baseline().unwrap(),
        "stability": audit.stability().unwrap(),
        "omissions": audit.drop_one().unwrap(),
        "random": audit.random_subsets(2).unwrap(),
        "best": audit.best_subset(4).unwrap(),
        "shapley": audit.shapley(Objective::HeldOut).unwrap(),
    });
    assert_eq!(all["ranking"]["decomposition"]["cluster_count"], 12);
    assert_eq!(all["omissions"][0]["name"], all["folds"]["names"][0]);
    assert_eq!(all["baseline"]["steps"][0]["name"], all["folds"]["names"][0]);
    assert_eq!(all["random"]["size"], 2);
    for result in ["stability", "best", "shapley"] {
        assert_eq!(all[result]["names"], json!(["c0", "c1", "c2", "c3"]));
    }
}

#[test]
fn the_searches_give_the_same_bits_on_any_threads() {
    let survey = Shape::plain(2000, &[3; 11]).draw();
    let characters = survey.characters();
    let audit = Audit::new(&survey.x, &characters).unwrap();
    let search =
        || (audit.best_subset(5).unwrap(), audit.shapley(Objective::HeldOut).unwrap().shares);
    assert_eq!(on_threads(1, search), on_threads(4, search));
}

#[test]
fn a_resampled_row_never_predicts_itself() {
    let mut survey = Shape::plain(100, &[3]).draw();
    survey.columns.push((0..100).collect());
    let characters = survey.characters();
    let audit = Audit::new(&survey.x, &characters)
        .unwrap()
        .ranker(SooRanker::new().objective(Objective::HeldOut));
    assert_eq!(audit.repeats(50).stability().unwrap().rank_shares[1].iter().sum::<f64>(), 0.0);
}

#[test]
fn resamples_and_flips_keep_sampling_weights() {
    // The first character explains the light rows, and the second the heavy ones.
    let mut survey = Shape { weights: Weights::Sampling, ..Shape::plain(200, &[2, 2]) }.draw();
    survey.weights = (0..200).map(|row| if row < 150 { 0.01 } else { 5.0 }).collect();
    survey.x =
        (0..200).map(|row| f64::from(survey.columns[usize::from(row >= 150)][row])).collect();
    let characters = survey.characters();
    let audit = Audit::new(survey.response(), &characters).unwrap().repeats(50);
    assert_eq!(audit.stability().unwrap().rank_shares, [[0.0, 1.0], [1.0, 0.0]]);
    assert_eq!(audit.shuffle_baseline().unwrap().steps[0].p_value, Some(1.0 / 51.0));
    refused(audit.item_baseline(), &["sampling weights"]);
}

#[test]
fn every_check_reports_to_the_end_and_can_be_cancelled() {
    let survey = exam();
    let characters = survey.characters();
    let audit = Audit::new(survey.response(), &characters).unwrap().repeats(20);
    let checks: [fn(Audit<'_>) -> Option<Error>; 9] = [
        |audit| audit.cross_validate().err(),
        |audit| audit.shapley(Objective::InSample).err(),
        |audit| audit.shuffle_baseline().err(),
        |audit| audit.item_baseline().err(),
        |audit| audit.stability().err(),
        |audit| audit.drop_one().err(),
        |audit| audit.random_subsets(2).err(),
        |audit| audit.best_subset(2).err(),
        |audit| audit.shapley(Objective::HeldOut).err(),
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
    refused(audit.shapley(Objective::HeldOut), &["1099511627776 subsets", "limit"]);
    refused(audit.best_subset(41), &["41", "40 characters"]);
    refused(audit.item_baseline(), &["row index 0", "add up"]);
    refused(audit.clone().repeats(0).stability(), &["repeats"]);
    refused(audit.clone().repeats(usize::MAX).shuffle_baseline(), &["repeats", "limit"]);
    refused(audit.ranker(SooRanker::new().max_steps(2)).random_subsets(3), &["2 steps"]);
    refused(Audit::new(&[1.0, 1.0], &[]), &["constant"]);
    let census = condmean::Response::new(&[1.0, 2.0]).frequencies(&[1e12, 1.0]);
    refused(Audit::new(census, &[]).unwrap().stability(), &["resampled rows", "limit"]);
    let many = condmean::Response::new(&[1.0, 2.0, 4.0, 8.0]).frequencies(&[5e7; 4]);
    let pairs = crate::support::characters(&[vec![0, 0, 1, 1]]);
    let audit = Audit::new(many, &pairs).unwrap();
    refused(audit.shuffle_baseline(), &["200000000 resampled rows", "limit"]);
    refused(audit.stability(), &["200000000 resampled rows", "limit"]);
    close(audit.cross_validate().unwrap().shares[0], 1.0 - 8.5 / 28.75, 1e-9);
}
