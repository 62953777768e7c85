//! Identities of the operator and the decomposition, and the fast paths against plain ones.

use condmean::{
    Choice, ClassTable, ConditionalMean, Objective, Partition, SooRanker, VarianceDecomposition,
};
use proptest::collection::vec;
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::support::plain::{self, State};
use crate::support::*;

const OBJECTIVES: [Objective; 2] = [Objective::InSample, Objective::HeldOut];

fn partition(survey: &Survey, depth: usize) -> Partition {
    let keys = (0..survey.x.len())
        .map(|row| Vec::from_iter(survey.columns.iter().take(depth).map(|c| c[row])));
    Partition::from_labels(keys).unwrap()
}

fn check_decomposition(survey: &Survey) {
    let parts = survey.parts();
    let mut state = State::new(survey);
    let total = state.remainder();
    close(parts.total(), total, 1e-11 * total);
    for (character, term) in parts.terms().iter().enumerate() {
        let before = state.remainder();
        state = state.refine(character);
        assert_eq!(term.class_count(), state.classes.len());
        close(term.variance(), before - state.remainder(), 1e-11 * total);
        let share = |part: f64| (total > 0.0).then(|| part / total);
        all_close(&term.remainder_share(), &share(state.remainder()), 1e-11);
        all_close(&term.cumulative_share(), &share(total - state.remainder()), 1e-11);
        let error = share(state.held_out_error());
        all_close(
            &term.held_out_share().map(|share| 1.0 - share),
            &error,
            1e-10 * error.unwrap_or(0.0).max(1.0),
        );
    }
}

fn check_ranking(survey: &Survey, steps: usize) {
    let characters = survey.characters();
    for objective in OBJECTIVES {
        let ranker = SooRanker::new().objective(objective).max_steps(steps);
        let ranking = ranker.rank(survey.response(), &characters).unwrap();
        let expected = plain::rank(survey, objective, steps);
        assert_eq!(ranking.order(), Vec::from_iter(expected.iter().map(|step| step.0)));
        let scale = State::new(survey).held_out_error();
        for (step, (_, gains)) in
            ranking.steps().iter().zip(&expected).filter(|(s, _)| s.choice == Choice::Best)
        {
            all_close(
                step.candidates.iter().map(|candidate| &candidate.gain),
                gains,
                1e-11 * scale,
            );
        }
        let in_order =
            VarianceDecomposition::new(survey.response(), &ranking.select(&characters).unwrap());
        same_parts(ranking.decomposition(), &in_order.unwrap(), 1e-10);
    }
}

fn check_operator(survey: &Survey) {
    let classes = partition(survey, usize::MAX);
    let mean = ConditionalMean::new(&classes);
    let expected = State::new(survey).refine_all(0..survey.columns.len()).fitted();
    let fitted = mean.apply(survey.response()).unwrap();
    let residuals = mean.residuals(survey.response()).unwrap();
    for row in (0..fitted.len()).filter(|&row| survey.weights[row] > 0.0) {
        close(fitted[row], expected[row], 1e-11);
        close(residuals[row], survey.x[row] - expected[row], 1e-11);
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn components_are_orthogonal_and_add_up(shape in small_shapes()) {
        let survey = shape.draw();
        let parts = survey.parts();
        let vectors = VarianceDecomposition::components(survey.response(), &survey.characters()).unwrap();
        let variances: Vec<f64> = parts.terms().iter().map(|term| term.variance()).chain([parts.remainder()]).collect();
        close(variances.iter().sum(), parts.total(), 1e-12 * parts.total());
        for (i, a) in vectors.iter().enumerate() {
            for (j, b) in vectors.iter().enumerate() {
                close(survey.inner(a, b), if i == j { variances[i] } else { 0.0 }, 1e-12 * parts.total());
            }
        }
        for (row, x) in survey.x.iter().enumerate() {
            close(vectors.iter().map(|vector| vector[row]).sum(), x - parts.mean(), 1e-12);
        }
    }

    #[test]
    fn the_operator_is_an_orthogonal_projection(shape in small_shapes(), a in -3.0..3.0, depth in 0..4_usize) {
        let survey = shape.draw();
        let x = &survey.x;
        let y = &Shape { seed: !shape.seed, ..shape }.draw().x;
        let fine = partition(&survey, usize::MAX);
        let coarse = partition(&survey, depth);
        let by = |classes, values: &[f64]| ConditionalMean::new(classes).apply(survey.weigh(values)).unwrap();
        let mix = |x: &[f64], y: &[f64]| Vec::from_iter(x.iter().zip(y).map(|(x, y)| a * x + y));
        all_close(&by(&fine, &mix(x, y)), &mix(&by(&fine, x), &by(&fine, y)), 1e-12);
        all_close(&by(&fine, &by(&fine, x)), &by(&fine, x), 1e-12);
        close(survey.inner(&by(&fine, x), y), survey.inner(x, &by(&fine, y)), 1e-12);
        prop_assert!(fine.is_refinement_of(&coarse));
        all_close(&by(&coarse, &by(&fine, x)), &by(&coarse, x), 1e-12);
    }

    #[test]
    fn the_remainder_does_not_depend_on_the_order(shape in small_shapes()) {
        let survey = shape.draw();
        let mut other = shape.draw();
        other.columns.shuffle(&mut random(shape.seed));
        close(other.parts().remainder(), survey.parts().remainder(), 1e-12 * survey.parts().total());
    }

    #[test]
    fn row_order_and_level_names_change_nothing(shape in small_shapes()) {
        let survey = shape.draw();
        let mut rows: Vec<usize> = (0..shape.rows).collect();
        rows.shuffle(&mut random(shape.seed));
        let mut other = survey.take(&rows);
        for level in other.columns.iter_mut().flatten() {
*level = 1000 - 7 * *level;
}
        same_parts(&other.parts(), &survey.parts(), 1e-10);
        let order = |survey: &Survey| SooRanker::new().rank(survey.response(), &survey.characters()).unwrap().order().to_vec();
        prop_assert_eq!(order(&other), order(&survey));
    }

    #[test]
    fn frequencies_are_repeated_rows(shape in small_shapes()) {
        let survey = Shape { weights: Weights::Frequencies, ..shape }.draw();
        let repeated = survey.expanded();
        same_parts(&survey.parts(), &repeated.parts(), 1e-11);
        let df = |survey: &Survey| survey.parts().anova().unwrap().residual.degrees_of_freedom;
        prop_assert_eq!(df(&survey), df(&repeated));
        for ranker in OBJECTIVES.map(|objective| SooRanker::new().objective(objective)) {
            let [ours, theirs] = [&survey, &repeated].map(|s| ranker.rank(s.response(), &s.characters()).unwrap());
            prop_assert_eq!((ours.order(), ours.held_out_peak()), (theirs.order(), theirs.held_out_peak()));
        }
    }

    #[test]
    fn sampling_weights_have_no_scale(shape in small_shapes(), power in -250..250) {
        let survey = Shape { weights: Weights::Sampling, ..shape }.draw();
        let weights = survey.weights.iter().map(|weight| weight * 10_f64.powi(power)).collect();
        same_parts(&Survey { weights, ..survey.clone() }.parts(), &survey.parts(), 1e-10);
    }

    #[test]
    fn a_chain_of_partitions_equals_its_characters(shape in small_shapes()) {
        let survey = shape.draw();
        let mut chain = vec![Partition::trivial(shape.rows).unwrap()];
        for (depth, character) in survey.characters().iter().enumerate() {
            chain.push(chain[depth].refine(character.partition()).unwrap());
            prop_assert_eq!(&chain[depth + 1], &partition(&survey, depth + 1));
        }
        same_parts(&VarianceDecomposition::from_partitions(survey.response(), &chain[1..]).unwrap(), &survey.parts(), 1e-10);
    }

    #[test]
    fn a_class_table_predicts_the_conditional_mean(shape in small_shapes()) {
        let survey = shape.draw();
        prop_assume!(!shape.levels.is_empty());
        let characters = survey.characters();
        let parts = survey.parts();
        let table = ClassTable::new(survey.response(), &characters).unwrap();
        let vectors = VarianceDecomposition::components(survey.response(), &characters).unwrap();
        for (row, answer) in table.predict(&characters).unwrap().iter().enumerate() {
            close(answer.mean, survey.x[row] - vectors[characters.len()][row], 1e-12);
            prop_assert!(survey.weights[row] == 0.0 || answer.depth == characters.len());
        }
        for (depth, term) in (1..).zip(parts.terms()) {
            let classes = table.classes(depth).unwrap();
            prop_assert_eq!(classes.len(), term.class_count());
            close(classes.iter().map(|class| class.size).sum(), survey.weights.iter().sum(), 1e-10);
            prop_assert!(classes.iter().all(|class| table.predict_row(&class.labels).unwrap().mean == class.mean));
        }
    }

    #[test]
    fn small_inputs_equal_the_plain_method(shape in small_shapes()) {
        let survey = shape.draw();
        check_operator(&survey);
        check_decomposition(&survey);
        check_ranking(&survey, usize::MAX);
    }
}

proptest! {
    #![proptest_config(config(16))]

    /// Joint tables, several words a row, and unpacked characters.
    #[test]
    fn middling_inputs_equal_the_plain_method(
        shape in shapes(300..6000, prop_oneof![vec(2..4_u32, 2..12), vec(1..9_u32, 14..24), vec(prop_oneof![2..5_u32, 250..400_u32], 1..6)]),
    ) {
        let survey = shape.draw();
        check_decomposition(&survey);
        check_ranking(&survey, 4);
    }

    /// One step scores tiny classes row by row, and their large neighbours by joint tables.
    #[test]
    fn uneven_classes_equal_the_plain_method(shape in shapes(8000..9000, Just(vec![2; 14])), uneven in 0..2_u32) {
        let mut survey = shape.draw();
        for row in 0..shape.rows {
            if survey.columns[0][row] == uneven && row % 50 != 0 {
                survey.columns[1][row] = 0;
            }
            survey.x[row] += f64::from(12 * survey.columns[0][row] + 4 * survey.columns[1][row]);
        }
        check_ranking(&survey, 4);
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn small_clustered_inputs_equal_the_plain_method(shape in small_shapes(), count in 2..30_usize) {
        let survey = shape.draw().clustered(count, shape.seed);
        // With one cluster, nothing can be held out.
        prop_assume!(State::new(&survey).held_out_error() > 0.0);
        check_decomposition(&survey);
        check_ranking(&survey, usize::MAX);
    }

    /// Some classes have a group that outweighs the rest a thousand times, and some have none.
    #[test]
    fn heavy_groups_equal_the_plain_method(shape in small_shapes(), count in prop::option::of(2..30_usize)) {
        let survey = Shape { weights: Weights::Sampling, ..shape }.draw();
        let mut survey = count.into_iter().fold(survey, |survey, count| survey.clustered(count, shape.seed));
        // Whole weights and values keep the plain method's subtractions exact.
        for (row, (weight, x)) in survey.weights.iter_mut().zip(&mut survey.x).enumerate() {
            (*weight, *x) = (weight.ceil() * if row % 7 == 0 { 1e6 } else { 1.0 }, (8.0 * *x).round());
        }
        prop_assume!(State::new(&survey).held_out_error() > 0.0);
        check_decomposition(&survey);
        check_ranking(&survey, usize::MAX);
    }

    #[test]
    fn a_weighted_row_is_a_cluster_of_one(shape in small_shapes()) {
        let survey = Shape { weights: Weights::Sampling, ..shape }.draw();
        let clusters = Some(Partition::discrete(survey.x.len()).unwrap());
        same_parts(&Survey { clusters, ..survey.clone() }.parts(), &survey.parts(), 1e-12);
    }
}

proptest! {
    #![proptest_config(config(24))]

    /// Clusters of one row, of a few and of many, in classes large enough for joint tables.
    #[test]
    fn middling_clustered_inputs_equal_the_plain_method(
        shape in shapes(1000..5000, prop_oneof![vec(2..4_u32, 2..12), vec(1..9_u32, 14..24), vec(prop_oneof![2..5_u32, 250..400_u32], 1..6)]),
        count in prop::sample::select(&[3, 40, 600, 20_000][..]),
    ) {
        let survey = shape.draw().clustered(count, shape.seed);
        check_decomposition(&survey);
        check_ranking(&survey, 4);
    }
}

#[test]
fn large_clustered_inputs_equal_the_plain_method_on_any_threads() {
    for (weights, count) in [(Weights::None, 300), (Weights::Sampling, 40_000)] {
        let survey =
            Shape { weights, ..Shape::plain(80_000, &[2, 300, 5, 2]) }.draw().clustered(count, 0);
        check_ranking(&survey, 2);
        let characters = survey.characters();
        let ranker = SooRanker::new().objective(Objective::HeldOut);
        let rank = || ranker.rank(survey.response(), &characters).unwrap();
        assert!(on_threads(1, rank) == on_threads(5, rank));
    }
}

/// Shapes whose rows are shared among threads: few cells, many cells, no cells, wide codes.
fn large_shapes() -> impl Strategy<Value = Shape> {
    let levels = vec![vec![3, 2], vec![40, 30, 30], vec![2, 300, 5, 70, 3], vec![300_000, 2]];
    shapes(75_000..90_000, prop::sample::select(levels))
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn large_inputs_equal_the_plain_method(shape in large_shapes()) {
        let survey = shape.draw();
        check_operator(&survey);
        check_decomposition(&survey);
        check_ranking(&survey, 2);
    }

    #[test]
    fn one_thread_and_many_give_the_same_bits(shape in large_shapes()) {
        let survey = shape.draw();
        let characters = survey.characters();
        let classes = partition(&survey, 3);
        let everything = || {
            let rankings = OBJECTIVES.map(|o| SooRanker::new().objective(o).rank(survey.response(), &characters).unwrap());
            (survey.parts(), rankings, ConditionalMean::new(&classes).apply(survey.response()).unwrap())
        };
        prop_assert!(on_threads(1, everything) == on_threads(5, everything));
    }
}

proptest! {
    #![proptest_config(config(6))]

    /// A table beyond the cache, whose rows go through a queue. Even classes are constant.
    #[test]
    fn very_many_classes_have_their_plain_means(
        count in 33_000..50_000_usize,
        more_rows in 0..150_000_usize,
        threads in 1..12_usize,
        seed: u64,
    ) {
        let mut random = random(seed);
        let mut labels = Vec::from_iter((0..count).chain((0..more_rows).map(|_| random.random_range(0..count))));
        labels.shuffle(&mut random);
        let value = |&label: &usize| 0.1 * label as f64 + (label % 2) as f64 * random.random::<f64>();
        let mut x = Vec::from_iter(labels.iter().map(value));
        let mut sums = vec![(0.0, 0.0); count];
        for (&label, x) in labels.iter().zip(&x) {
            sums[label] = (sums[label].0 + 1.0, sums[label].1 + x);
        }
        let classes = Partition::from_labels(&labels).unwrap();
        let mean = ConditionalMean::new(&classes);
        let narrow = Vec::from_iter(x.iter().map(|&x| x as f32));
        let (fitted, narrow) = on_threads(threads, || (mean.apply(&x).unwrap(), mean.apply(&narrow).unwrap()));
        for (row, &label) in labels.iter().enumerate() {
            let expected = sums[label].1 / sums[label].0;
            close(fitted[row], expected, 1e-14 * expected);
            close(narrow[row].into(), expected, 2e-7 * expected);
            prop_assert!(label % 2 == 1 || fitted[row] == x[row]);
        }
        // Rows of weight 0 count for nothing, however far off they lie.
        let weights = Vec::from_iter((0..x.len()).map(|_| f64::from(random.random_range(0..3))));
        let far = Vec::from_iter(x.iter().zip(&weights).map(|(&x, &weight)| if weight > 0.0 { x } else { 1e300 }));
        let mut sums = vec![(0.0, 0.0); count];
        for (row, &label) in labels.iter().enumerate() {
            sums[label] = (sums[label].0 + weights[row], sums[label].1 + weights[row] * x[row]);
        }
        let weighted = |values| condmean::Response::new(values).sampling_weights(&weights);
        let residuals = on_threads(threads, || mean.residuals(weighted(&far)).unwrap());
        for (row, &label) in labels.iter().enumerate().filter(|&(row, _)| weights[row] > 0.0) {
            close(residuals[row], x[row] - sums[label].1 / sums[label].0, 1e-14 * x[row].max(1.0));
        }
        let bad = Vec::from_iter(far.iter().map(|&x| x * 1e10));
        let row = weights.iter().position(|&weight| weight == 0.0).unwrap();
        refused(mean.apply(weighted(&bad)), &[&format!("row index {row};")]);
        // The first row of a class must not pass for an anchor that is still to come.
        x[0] = f64::NAN;
        refused(mean.apply(&x), &["row index 0"]);
    }
}

/// Characters that fill several words of packs, in classes that threads share.
#[test]
fn large_wide_inputs_equal_the_plain_method_on_any_threads() {
    for weights in [Weights::None, Weights::Frequencies, Weights::Sampling] {
        let levels = [&[2, 7, 3][..], &[5; 27]].concat();
        let mut survey = Shape { weights, ..Shape::plain(90_000, &levels) }.draw();
        // The first step takes two levels, and so leaves classes that are still large.
        for (x, &c) in survey.x.iter_mut().zip(&survey.columns[0]) {
            *x += f64::from(5 * c);
        }
        check_ranking(&survey, 2);
        let characters = survey.characters();
        let rankers = OBJECTIVES.map(|o| SooRanker::new().objective(o).max_steps(4));
        let rank = || rankers.each_ref().map(|r| r.rank(survey.response(), &characters).unwrap());
        assert!(on_threads(1, rank) == on_threads(5, rank));
    }
}

#[test]
fn a_huge_first_effect_does_not_blur_later_gains() {
    let mut survey = Shape { is_lumpy: true, ..Shape::plain(20_000, &[2; 20]) }.draw();
    let rank = |survey: &Survey| {
        SooRanker::new()
            .start_with(["c0"])
            .max_steps(4)
            .rank(&survey.x, &survey.characters())
            .unwrap()
    };
    let before = rank(&survey);
    for (x, &level) in survey.x.iter_mut().zip(&survey.columns[0]) {
        *x += 1e13 * f64::from(level);
    }
    for (found, expected) in rank(&survey).steps().iter().zip(before.steps()).skip(1) {
        all_close(
            found.candidates.iter().map(|c| &c.gain),
            expected.candidates.iter().map(|c| &c.gain),
            1e-12,
        );
    }
}

proptest! {
    #![proptest_config(config(60))]

    /// With 16 rows for each possible cell, sampling weights need no sort. The levels are made so
    /// lopsided that some classes hold one row, and the weights so unequal that one row can
    /// outweigh all the others of its class.
    #[test]
    fn weighted_cells_equal_the_plain_method(shape in shapes(1100..1500, vec(1..5_u32, 0..4))) {
        let mut survey = Shape { weights: Weights::Sampling, ..shape.clone() }.draw();
        let mut random = random(shape.seed);
        for level in survey.columns.iter_mut().flatten() {
            *level *= u32::from(random.random_bool(0.1));
        }
        check_decomposition(&survey);
        // The plain method subtracts a row's weight from its class's, which these would not
        // survive.
        for weight in &mut survey.weights {
            *weight = weight.powi(12);
        }
        same_parts(&survey.parts(), &by_sorting(&survey), 1e-10);
    }

    #[test]
    fn components_are_differences_of_conditional_means(shape in shapes(1..400, vec(1..5_u32, 0..4))) {
        let survey = shape.draw();
        let vectors = VarianceDecomposition::components(survey.response(), &survey.characters()).unwrap();
        let fitted = |depth| ConditionalMean::new(partition(&survey, depth)).apply(survey.response()).unwrap();
        for (depth, vector) in vectors.iter().enumerate() {
            let coarser = fitted(depth);
            let finer = if depth < shape.levels.len() { fitted(depth + 1) } else { survey.x.clone() };
            for row in (0..shape.rows).filter(|&row| survey.weights[row] > 0.0) {
                close(vector[row], finer[row] - coarser[row], 1e-12);
            }
        }
    }
}

/// The decomposition by a ranking whose steps are all forced, which always sorts the rows.
fn by_sorting(survey: &Survey) -> VarianceDecomposition {
    let characters = survey.characters();
    let in_order = SooRanker::new().start_with(characters.iter().map(|character| character.name()));
    in_order.rank(survey.response(), &characters).unwrap().decomposition().clone()
}

#[test]
fn many_weighted_rows_in_cells_equal_the_sorted_ones_on_any_threads() {
    // The larger table of cells is filled through the prefetching queue.
    for levels in [&[3, 12, 5][..], &[200, 170]] {
        let survey = Shape { weights: Weights::Sampling, ..Shape::plain(600_000, levels) }.draw();
        let parts = on_threads(1, || survey.parts());
        assert_eq!(parts, on_threads(5, || survey.parts()));
        same_parts(&parts, &by_sorting(&survey), 1e-10);
    }
}
