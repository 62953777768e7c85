//! Small awkward inputs, each of a kind that has tripped other libraries.

use condmean::{
    Character, Choice, ConditionalMean, Objective, Partition, Response, SooRanker,
    VarianceDecomposition,
};
use rand::seq::SliceRandom;

use crate::support::*;

fn parts(x: &[f64], columns: &[Vec<u32>]) -> VarianceDecomposition {
    VarianceDecomposition::new(x, &characters(columns)).unwrap()
}

fn bit(rows: u32, bit: u32) -> Vec<u32> {
    (0..rows).map(|row| row >> bit & 1).collect()
}

#[test]
fn a_lone_row_counts() {
    let parts = parts(&[0.0, 1.0, 1.0, 2.0, 50.0], &[vec![0, 0, 1, 1, 2]]);
    close(parts.terms()[0].share().unwrap(), 0.99948, 5e-6);
}

#[test]
fn levels_are_not_joined_as_text() {
    assert_eq!(parts(&[0.0, 1.0], &[vec![1, 11], vec![11, 1]]).terms()[1].class_count(), 2);
}

#[test]
fn the_product_of_level_counts_is_never_formed() {
    let x: Vec<f64> = (0..10).map(f64::from).collect();
    let columns: Vec<Vec<u32>> =
        (0..40).map(|shift| (0..10).map(|row| (row + shift) % 10).collect()).collect();
    assert_eq!(parts(&x, &columns).terms()[39].class_count(), 10);
    let ranking = SooRanker::new().rank(&x, &characters(&columns)).unwrap();
    assert_eq!(ranking.order(), Vec::from_iter(0..40));
    assert!(ranking.steps()[1..].iter().all(|step| step.choice == Choice::NotRanked));
    assert!(ranking.decomposition().terms()[1..].iter().all(|term| term.variance() == 0.0));
}

#[test]
fn nested_subgroups_have_the_observed_degrees_of_freedom() {
    let x: Vec<f64> = (0..24).map(|row| f64::from(row * row % 7)).collect();
    let parts =
        parts(&x, &[(0..24).map(|row| row / 8).collect(), (0..24).map(|row| row / 2).collect()]);
    assert_eq!(parts.anova().unwrap().rows[1].degrees_of_freedom, 9);
}

#[test]
fn equal_values_have_no_variance_and_no_shares() {
    for value in [0.1, 1e200, 1e-250] {
        let parts = parts(&[value; 10], &[bit(10, 0)]);
        let term = &parts.terms()[0];
        assert_eq!((parts.total(), parts.mean(), term.variance()), (0.0, value, 0.0));
        assert_eq!(
            [term.share(), term.cumulative_share(), term.remainder_share(), term.held_out_share()],
            [None; 4]
        );
        assert_eq!(parts.anova().unwrap().rows[0].test, None);
        assert_eq!(
            ConditionalMean::new(Partition::trivial(10).unwrap()).apply(&[value; 10]).unwrap(),
            [value; 10]
        );
    }
}

#[test]
fn constant_classes_leave_exactly_nothing() {
    let mut rows = [vec![2_u32; 10], vec![1000; 5], vec![100; 6]].concat();
    for seed in 0..20 {
        rows.shuffle(&mut random(seed));
        for scale in [1.0, 0.1] {
            let x: Vec<f64> = rows.iter().map(|&value| scale * f64::from(value)).collect();
            let parts = parts(&x, &[rows.clone()]);
            assert_eq!((parts.remainder(), parts.terms()[0].cumulative_share()), (0.0, Some(1.0)));
        }
    }
}

#[test]
fn a_large_offset_changes_no_term() {
    for rows in [20, 5000] {
        let x = |offset: f64| Vec::from_iter((0..rows).map(|row| offset + f64::from(row % 7)));
        let columns = [(0..rows).map(|row| row % 3).collect(), bit(rows, 1), bit(rows, 3)];
        same_parts(&parts(&x(2e9), &columns), &parts(&x(0.0), &columns), 1e-14);
    }
}

#[test]
fn tiny_effects_are_ranked_after_a_huge_one() {
    for rows in [8, 4096] {
        let columns = [bit(rows, 0), bit(rows, 1), bit(rows, 2)];
        let value = |row: usize| {
            [1e9, 0.001, 0.003]
                .iter()
                .zip(&columns)
                .map(|(c, column)| c * f64::from(column[row]))
                .sum()
        };
        let x: Vec<f64> = (0..rows as usize).map(value).collect();
        assert_eq!(SooRanker::new().rank(&x, &characters(&columns)).unwrap().order(), [0, 2, 1]);
    }
}

#[test]
fn the_first_of_two_twins_wins_and_the_tie_is_reported() {
    let x = [0.3, 1.7, 0.1, 2.9, 0.8, 5.3];
    let twins = characters(&[vec![0, 1, 0, 1, 2, 2], vec![9, 4, 9, 4, 7, 7]]);
    let ranking = SooRanker::new().rank(&x, &twins).unwrap();
    assert_eq!((ranking.order(), &ranking.steps()[0].ties[..]), (&[0, 1][..], &[1][..]));
    assert_eq!(
        (ranking.decomposition().terms()[1].variance(), ranking.steps()[1].candidates[0].gain),
        (0.0, 0.0)
    );
    assert!(ranking.to_string().contains("tied with c1"));
}

#[test]
fn a_step_without_gain_does_not_end_the_ranking() {
    let ranking =
        SooRanker::new().rank(&[0.0, 1.0, 1.0, 0.0], &characters(&[bit(4, 0), bit(4, 1)])).unwrap();
    assert_eq!(
        Vec::from_iter(ranking.decomposition().terms().iter().map(|term| term.variance())),
        [0.0, 0.25]
    );
}

#[test]
fn an_identifier_wins_in_sample_and_never_held_out() {
    let mut survey = Shape::plain(400, &[3]).draw();
    survey.columns.push((0..400).collect());
    let ranking = SooRanker::new().rank(&survey.x, &survey.characters()).unwrap();
    assert_eq!((ranking.order(), ranking.held_out_peak()), (&[1, 0][..], 0));
    close(
        ranking.decomposition().terms()[0].held_out_share().unwrap(),
        1.0 - (400.0_f64 / 399.0).powi(2),
        1e-13,
    );
    let held_out = SooRanker::new()
        .objective(Objective::HeldOut)
        .rank(&survey.x, &survey.characters())
        .unwrap();
    assert_eq!(held_out.order(), [0]);
}

#[test]
fn weights_enter_the_mean() {
    let x = Response::new(&[9.0, -6.0, 3.0]);
    let weights = [1.0_f32, 2.0, 3.0];
    for response in [x.frequencies(&weights), x.sampling_weights(&weights)] {
        close(VarianceDecomposition::new(response, &[]).unwrap().mean(), 1.0, 1e-15);
    }
}

#[test]
fn a_row_of_no_weight_is_absent() {
    let x = Response::new(&[1e300, 1.0, 4.0]);
    let columns = characters(&[vec![0, 1, 2]]);
    for response in [x.frequencies(&[0.0, 1.0, 1.0]), x.sampling_weights(&[0.0, 1.0, 1.0])] {
        same_parts(
            &VarianceDecomposition::new(response, &columns).unwrap(),
            &parts(&[1.0, 4.0], &[vec![1, 2]]),
            0.0,
        );
        assert_eq!(
            ConditionalMean::new(columns[0].partition()).apply(response).unwrap(),
            [2.5, 1.0, 4.0]
        );
    }
}

#[test]
fn a_row_that_outweighs_the_rest_is_still_held_out_exactly() {
    let response = Response::new(&[0.0, 1.0, 3.0]).sampling_weights(&[1e20, 1.0, 1.0]);
    let parts = VarianceDecomposition::new(response, &characters(&[vec![0; 3]])).unwrap();
    // The heavy row is predicted as 2, and the squares are 1 + 9.
    close(parts.terms()[0].held_out_share().unwrap() / -4e19, 1.0, 1e-12);
}

#[test]
fn bad_values_and_weights_are_named_by_row() {
    let columns = characters(&[vec![0, 0, 1]]);
    let all_refuse = |response: Response<'_>, words: &[&str]| {
        refused(VarianceDecomposition::new(response, &columns), words);
        refused(VarianceDecomposition::components(response, &columns), words);
        refused(SooRanker::new().rank(response, &columns), words);
        refused(condmean::ClassTable::new(response, &columns), words);
        refused(ConditionalMean::new(columns[0].partition()).apply(response), words);
        refused(ConditionalMean::new(columns[0].partition()).residuals(response), words);
    };
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        all_refuse(Response::new(&[1.0, 2.0, bad]), &["row index 2", "finite"]);
        all_refuse(Response::new(&[bad, 1.0, 2.0]).frequencies(&[0.0, 1.0, 1.0]), &["row index 0"]);
    }
    let x = Response::new(&[1.0, 2.0, 3.0]);
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        all_refuse(x.frequencies(&[1.0, bad, 1.0]), &["weight", "row index 1"]);
        all_refuse(x.sampling_weights(&[1.0, bad, 1.0]), &["weight", "row index 1"]);
    }
    all_refuse(x.sampling_weights(&[0.0; 3]), &["every weight is 0", "row"]);
    all_refuse(x.frequencies(&[1.0, 1.0, 0.5]), &["row index 2", "sampling weights"]);
    all_refuse(x.frequencies(&[1.0, 1e300, 1.0]), &["limit"]);
    all_refuse(x.frequencies(&[1.0; 3]).sampling_weights(&[1.0; 3]), &["already has weights"]);
    all_refuse(x.frequencies(&[1.0; 2]), &["weights", "2 rows", "3"]);
}

#[test]
fn empty_and_unequal_columns_are_named() {
    refused(VarianceDecomposition::new(&[0.0; 0], &[]), &["response", "0 rows"]);
    refused(Character::new("region", [0; 0]), &["region", "0 rows"]);
    refused(
        VarianceDecomposition::new(&[1.0, 2.0], &characters(&[vec![0; 2], vec![0; 3]])),
        &["c1", "3 rows", "2"],
    );
    let pair = Partition::trivial(2).unwrap();
    refused(ConditionalMean::new(&pair).apply(&[1.0; 3]), &["response", "3 rows", "2"]);
    refused(
        ConditionalMean::new(&pair).apply_into(&[1.0; 2], &mut [0.0]),
        &["buffer", "1 rows", "2"],
    );
}

#[test]
fn trivial_inputs_give_trivial_results() {
    assert_eq!(parts(&[5.0], &[vec![0]]).total(), 0.0);
    let bare = SooRanker::new().rank(&[1.0, 3.0], &[]).unwrap();
    assert_eq!((bare.order().len(), bare.decomposition().remainder()), (0, 1.0));
    let flat = parts(&[1.0, 3.0], &[vec![7, 7]]);
    assert_eq!(
        (flat.terms()[0].variance(), flat.terms()[0].degrees_of_freedom(), flat.remainder()),
        (0.0, 0, 1.0)
    );
}

#[test]
fn variances_beyond_the_range_of_f64_are_refused() {
    refused(VarianceDecomposition::new(&[1e200, 2e200], &[]), &["variance", "overflows"]);
    refused(VarianceDecomposition::new(&[1e-200, 2e-200], &[]), &["variance", "underflows"]);
    let survey = Shape::plain(50, &[3, 2]).draw();
    let shares = |scale: f64| {
        let x: Vec<f64> = survey.x.iter().map(|x| x * scale).collect();
        let ranking = SooRanker::new().rank(&x, &survey.characters()).unwrap();
        Vec::from_iter(ranking.decomposition().terms().iter().map(|term| term.share().unwrap()))
    };
    all_close(&shares(1e150), &shares(1e-145), 1e-14);
}

#[test]
fn single_precision_is_summed_in_double() {
    let x = [vec![1.0_f32; 100_000], vec![3e7; 100_000]].concat();
    let everyone = Partition::trivial(x.len()).unwrap();
    assert_eq!(ConditionalMean::new(&everyone).class_means(&x).unwrap(), [15_000_000.5_f64 as f32]);
    assert_eq!(VarianceDecomposition::new(&x, &[]).unwrap().mean(), 15_000_000.5);
}

#[test]
fn a_chain_that_does_not_nest_is_refused() {
    let chain =
        [Partition::from_labels([0, 0, 1]).unwrap(), Partition::from_labels([0, 1, 1]).unwrap()];
    refused(
        VarianceDecomposition::from_partitions(&[1.0, 2.0, 3.0], &chain),
        &["partition 1", "row index 2"],
    );
}

#[test]
fn a_ranking_stops_and_starts_where_it_is_told() {
    let x: Vec<f64> = (0..16).map(f64::from).collect();
    let bits = characters(&[bit(16, 0), bit(16, 1), bit(16, 2), bit(16, 3)]);
    let order = |ranker: SooRanker| ranker.rank(&x, &bits).map(|ranking| ranking.order().to_vec());
    // The shares are 1, 4, 16 and 64 parts of 85.
    assert_eq!(order(SooRanker::new().target_share(80.0 / 85.0)), Ok(vec![3, 2]));
    assert_eq!(order(SooRanker::new().min_gain(4.0 / 85.0)), Ok(vec![3, 2, 1]));
    assert_eq!(order(SooRanker::new().start_with(["c0", "c2"]).min_gain(0.1)), Ok(vec![0, 2, 3]));
    assert_eq!(order(SooRanker::new().max_steps(0)), Ok(vec![]));
    refused(order(SooRanker::new().target_share(90.0)), &["target share", "90"]);
    refused(order(SooRanker::new().min_gain(f64::NAN)), &["minimum gain"]);
    refused(order(SooRanker::new().start_with(["age"])), &["`age`", "c0, c1"]);
    refused(order(SooRanker::new().start_with(["c0", "c0"])), &["twice"]);
    refused(order(SooRanker::new().start_with(["c0", "c1"]).max_steps(1)), &["c1", "max_steps"]);
    refused(SooRanker::new().rank(&x, &vec![bits[0].clone(); 10_001]), &["max_steps", "limit"]);
}

#[test]
fn f_tests_are_refused_where_they_do_not_hold() {
    let survey = Shape { weights: Weights::Sampling, ..Shape::plain(30, &[2]) }.draw();
    refused(survey.parts().anova(), &["sampling weights"]);
    refused(
        SooRanker::new().rank(&survey.x, &survey.characters()).unwrap().decomposition().anova(),
        &["same rows"],
    );
}

#[test]
fn the_table_is_aligned_and_names_stay_on_their_line() {
    let columns = [
        Character::new("地域", [0, 0, 1, 1]).unwrap(),
        Character::new("a\nb", [0, 1, 0, 0]).unwrap(),
    ];
    let table = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &columns).unwrap().to_string();
    let expected = [
        "step  character  classes  variance   share  cumulative  held out",
        "   1  地域             2   4.00000   80.0%       80.0%     20.0%",
        "   2  a\\nb             3  0.500000   10.0%       90.0%     20.0%",
        "      remainder           0.500000   10.0%",
        "      total                5.00000  100.0%",
    ];
    assert_eq!(table, expected.join("\n"));
}
