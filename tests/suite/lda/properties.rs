//! Identities of the discriminant, and its fast paths against plain matrix algebra.

use condmean::nalgebra::{DMatrix, DVector};
use condmean::{Character, Features, Lda, Priors, Scatter, Shrinkage, VarianceDecomposition};
use proptest::prelude::*;
use rand::seq::SliceRandom;

use super::{scarcity, textbook};
use crate::support::*;

/// Rows, features, classes and a seed.
type Size = (usize, usize, usize, u64);

fn sizes(classes: std::ops::Range<usize>) -> impl Strategy<Value = Size> {
    (30..70_usize, 1..7_usize, classes, any::<u64>())
}

fn draw((rows, features, classes, seed): Size) -> (DMatrix<f64>, Vec<usize>) {
    clouds(rows, features, classes, seed)
}

fn scatter_of(x: &DMatrix<f64>) -> DMatrix<f64> {
    let mean = x.row_mean();
    let centred = x.map_with_location(|_, at, value| value - mean[at]);
    centred.transpose() * centred
}

fn class_rows(x: &DMatrix<f64>, labels: &[usize], class: usize) -> DMatrix<f64> {
    x.select_rows(&Vec::from_iter((0..labels.len()).filter(|&row| labels[row] == class)))
}

/// Checks Sw, Sb, the axes and the posteriors against their definitions.
fn check_definitions(size: Size, shrinkage: f64) {
    let (x, labels) = draw(size);
    let (rows, _, classes, _) = size;
    let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(shrinkage))
        .unwrap()
        .with_priors(Priors::Proportional)
        .unwrap();
    let groups = Vec::from_iter((0..classes).map(|class| class_rows(&x, &labels, class)));
    let within: DMatrix<f64> = groups.iter().map(scatter_of).sum();
    let between = lda.scatter().between();
    let slack = 1e-11 * rows as f64;
    all_close(&lda.scatter().within(), &within, slack);
    all_close(&(&within + &between), &scatter_of(&x), slack);

    let pooled = within
        .map_with_location(|i, j, entry| if i == j { entry } else { (1.0 - shrinkage) * entry })
        / (rows - classes) as f64;
    let axes = lda.axes();
    let count = lda.eigenvalues().len();
    all_close(&(axes.transpose() * &pooled * axes), &DMatrix::identity(count, count), 1e-9);
    let eigenvalues = DMatrix::from_diagonal(&DVector::from_column_slice(lda.eigenvalues()));
    all_close(&(between * axes / (rows - classes) as f64), &(&pooled * axes * eigenvalues), 1e-8);

    let inverse = pooled.try_inverse().unwrap();
    let queries = x.rows(0, 20);
    // The allowance for the noise in a class's mean.
    let df = (rows - classes) as f64;
    let trace = (&within * &inverse).trace() / (rows - classes) as f64;
    let noise = trace / (1.0 - (1.0 - shrinkage) * trace / df);
    let noise = if shrinkage > 0.0 { scarcity(df, size.1) * noise } else { 0.0 };
    let logs = lda.log_posteriors(&queries).unwrap();
    let predicted = lda.predict(&queries).unwrap();
    for (row, query) in queries.row_iter().enumerate() {
        let score = |class: usize, _| {
            let deviation = query - groups[class].row_mean();
            let count = groups[class].nrows() as f64;
            count.ln()
                - 0.5
                    * lda.calibration()
                    * ((&deviation * &inverse).dot(&deviation) - noise / count)
        };
        let scores = DVector::from_fn(classes, score);
        let shifted = scores.add_scalar(-scores.max());
        all_close(logs.row(row), &shifted.add_scalar(-shifted.map(f64::exp).sum().ln()), 1e-8);
        assert_eq!(predicted[row], scores.imax());
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_model_meets_its_definitions(size in sizes(2..6), shrinkage in prop_oneof![Just(0.0), 0.0..=1.0]) {
        check_definitions(size, shrinkage);
    }

    #[test]
    fn two_class_weights_solve_the_scatter(size in sizes(2..3)) {
        let (x, labels) = draw(size);
        let lda = textbook(&x, &labels);
        let [earlier, later] = [0, 1].map(|class| class_rows(&x, &labels, class).row_mean().transpose());
        let direction = lda.scatter().within().lu().solve(&(&later - &earlier)).unwrap().normalize();
        all_close(lda.weights(), &direction, 1e-10);
        close(lda.cutoff().unwrap(), direction.dot(&(earlier + later)) / 2.0, 1e-10);
    }

    #[test]
    fn an_affine_map_changes_no_class(size in sizes(2..6), shift in -1e3..1e3) {
        let (x, labels) = draw(size);
        let map = clouds(size.1, size.1, 1, !size.3).0;
        prop_assume!(map.singular_values().min() > 0.05);
        let classes = |x: &DMatrix<f64>| textbook(x, &labels).predict(x).unwrap();
        prop_assert_eq!(classes(&(&x * map).add_scalar(shift)), classes(&x));
    }

    /// From more features than rows, through the fade, to the exact fit. One feature is a copy
    /// and one a rounded total.
    #[test]
    fn row_order_column_order_and_units_change_nothing(rows in prop_oneof![8..30_usize, 30..200_usize], classes in 2..4_usize, seed: u64) {
        let (mut x, labels) = clouds(rows + 10, 10, classes, seed);
        x.set_column(8, &(x.column(0) * -3.0));
        x.set_column(9, &(x.column(1) + x.column(2)).map(|total| (total * 1e4).round() / 1e4));
        let mut row_order = Vec::from_iter(0..rows);
let mut columns = Vec::from_iter(0..10);
        let fit = |x: &DMatrix<f64>, rows: &[usize]| {
            let lda = Lda::fit(&x.select_rows(rows), &Vec::from_iter(rows.iter().map(|&row| labels[row]))).unwrap();
            ((lda.rank(), lda.dependent_features().len() + lda.separators().len()), lda.shrinkage(), lda.posteriors(x).unwrap())
        };
        let expected = fit(&x, &row_order);
        row_order.shuffle(&mut random(seed));
        let found = fit(&x.map_with_location(|_, at, value| 7.0 + value * 2.54_f64.powi(at as i32 - 5)), &row_order);
        prop_assert_eq!(found.0, expected.0);
        all_close(&found.2, &expected.2, 1e-6);

        columns.shuffle(&mut random(seed));
        let found = fit(&x.select_columns(&columns), &row_order);
        prop_assert_eq!(found.0, expected.0);
        // An exact fit may drop another member of the total, which matters as much as its rounding.
        all_close(&found.2, &expected.2, if expected.1 > 0.0 { 1e-8 } else { 1e-3 });
    }

    #[test]
    fn automatic_shrinkage_is_oas_whatever_the_units(size in sizes(2..4)) {
        let (x, labels) = draw(size);
        prop_assume!(size.1 > 1);
        let rescaled = x.map_with_location(|_, at, value| value * 100_f64.powi(at as i32 - 3));
        let [lda, other] = [&x, &rescaled].map(|x| Lda::fit_with(x, &labels, Shrinkage::Automatic).unwrap());
        all_close(&other.posteriors(&rescaled).unwrap(), &lda.posteriors(&x).unwrap(), 1e-10);
        let within = lda.scatter().within();
        let squares = within.map_with_location(|i, j, entry| entry * entry / within[(i, i)] / within[(j, j)]).sum();
        let p = size.1 as f64;
let n = (size.0 - size.2) as f64;
        close(lda.shrinkage(), (((1.0 - 2.0 / p) * squares + p * p) / ((n + 1.0 - 2.0 / p) * (squares - p))).min(1.0), 1e-10);
    }

    /// Few classes are compared one by one, and more are screened first. A class that lies far
    /// out costs the screen its digits.
    #[test]
    fn the_prediction_is_the_likeliest_class(size in sizes(3..12), far in prop_oneof![Just(0.0), Just(1e9)]) {
        let (mut x, labels) = draw(size);
        for row in (0..x.nrows()).filter(|&row| labels[row] == 0) { x[(row, 0)] += far; }
        let lda = Lda::fit(&x, &labels).unwrap();
        let logs = lda.log_posteriors(&x).unwrap().transpose();
        prop_assert_eq!(lda.predict(&x).unwrap(), Vec::from_iter(logs.column_iter().map(|row| row.imax())));
    }

    #[test]
    fn the_printed_rule_agrees_with_predict(size in sizes(2..3), prior in 0.05..0.95, offset in prop_oneof![Just(0.0), Just(1e8)]) {
        let (x, labels) = draw(size);
        let x = x.add_scalar(offset);
        let lda = Lda::fit(&x, &labels).unwrap().with_priors(Priors::Given(vec![prior, 1.0 - prior])).unwrap();
        for class in [0, 1] {
            let exact = lda.rule(&class).unwrap();
            for rule in [exact.to_string(), exact.rounded_for(&x).unwrap().to_string()] {
                let rule = rule.replace(" - ", " -");
                let numbers = Vec::<f64>::from_iter(rule.split([' ', '·']).filter_map(|word| word.parse().ok()));
                for (row, predicted) in x.row_iter().zip(lda.predict(&x).unwrap()) {
                    let score: f64 = row.iter().zip(&numbers).map(|(value, weight)| value * weight).sum();
                    prop_assert_eq!(score > numbers[size.1], predicted == class, "{}", rule);
                }
            }
        }
    }

    #[test]
    fn chunks_and_summaries_equal_one_pass(size in sizes(2..6), chunk in 1..30_usize) {
        let (x, labels) = draw(size);
        let [mut even, mut odd, mut summarised] = [(); 3].map(|()| Scatter::new());
        for (number, labels) in labels.chunks(chunk).enumerate() {
            let target = if number % 2 == 0 { &mut even } else { &mut odd };
            target.push(&x.rows(number * chunk, labels.len()), labels).unwrap();
        }
        even.merge(odd).unwrap();
        for class in 0..size.2 {
            let rows = class_rows(&x, &labels, class);
            let count = rows.nrows() as f64;
            summarised.push_summary(class, count, &rows.row_mean(), (scatter_of(&rows) / count).as_slice()).unwrap();
        }
        let expected = Lda::fit(&x, &labels).unwrap();
        for scatter in [even, summarised] {
            let lda = Lda::from_scatter(scatter, Shrinkage::WhenNeeded).unwrap();
            all_close(lda.eigenvalues(), expected.eigenvalues(), 1e-10);
            all_close(&lda.posteriors(&x).unwrap(), &expected.posteriors(&x).unwrap(), 1e-10);
        }
    }

    #[test]
    fn frequencies_are_repeated_rows(size in sizes(2..5)) {
        let (x, labels) = draw(size);
        let counts = Vec::from_iter((0..size.0).map(|row| (row / size.2 % 3) as f64));
        let rows = Vec::from_iter((0..size.0).flat_map(|row| vec![row; counts[row] as usize]));
        let repeated = x.select_rows(&rows);
let repeated_labels = Vec::from_iter(rows.iter().map(|&row| labels[row]));
        let counted = Features::from(&x).frequencies(&counts);
        let ours = Lda::fit(&counted, &labels).unwrap();
let theirs = Lda::fit(&repeated, &repeated_labels).unwrap();
        all_close(&ours.posteriors(&x).unwrap(), &theirs.posteriors(&x).unwrap(), 1e-10);
        prop_assert_eq!(ours.confusion(&counted, &labels), theirs.confusion(&repeated, &repeated_labels));
        prop_assert_eq!(ours.leave_one_out(&counted, &labels), theirs.leave_one_out(&repeated, &repeated_labels));
    }

    #[test]
    fn leave_one_out_equals_refitting(size in sizes(2..5), is_shrunk: bool, has_rare_dummy: bool) {
        // A shrunk model of more rows is held out only nearly so.
        let size = (if is_shrunk { size.0.min(50) } else { size.0 }, size.1, size.2, size.3);
        let (mut x, labels) = draw(size);
        if has_rare_dummy {
            // One row holds all the spread of this feature, so the closed form cannot serve it.
            x = x.insert_column(0, 0.0);
            x[(3, 0)] = 1.0;
        }
        let fit = |x: &DMatrix<f64>, labels: &[usize]| {
            let lda = Lda::fit_with(x, labels, if is_shrunk { Shrinkage::Automatic } else { Shrinkage::Fixed(0.0) }).unwrap();
            let lda = lda.with_priors(Priors::Given((1..=size.2).map(|class| class as f64).collect())).unwrap();
            lda.with_costs([3.0, 1.0]).unwrap_or(lda)
        };
        let mut expected = DMatrix::<u64>::zeros(size.2, size.2);
        for row in 0..size.0 {
            let others = fit(&x.clone().remove_row(row), &[&labels[..row], &labels[row + 1..]].concat());
            expected[(labels[row], others.predict(&x.rows(row, 1)).unwrap()[0])] += 1;
        }
        prop_assert_eq!(fit(&x, &labels).leave_one_out(&x, &labels).unwrap().counts(), expected);
    }

    #[test]
    fn stepwise_lambdas_are_ratios_of_determinants(size in sizes(2..5)) {
        let (x, labels) = draw(size);
        let scatter = Lda::fit(&x, &labels).unwrap().scatter().clone();
        let determinant = |matrix: &DMatrix<f64>, set: &[usize]| matrix.select_rows(set).select_columns(set).determinant();
        let lambda = |set: &[usize]| determinant(&scatter.within(), set) / determinant(&scatter_of(&x), set);
        let mut taken = Vec::new();
        for step in scatter.stepwise_order().unwrap() {
            let options = (0..size.1).filter(|feature| !taken.contains(feature));
            close(step.lambda, options.map(|next| lambda(&[&taken[..], &[next]].concat())).fold(1.0, f64::min), 1e-10);
            taken.push(step.feature);
            close(step.lambda, lambda(&taken), 1e-10);
        }
        prop_assert_eq!(taken.len(), size.1);
    }

    #[test]
    fn one_feature_s_eigenvalue_is_term_over_remainder(size in sizes(2..6)) {
        let (x, labels) = draw((size.0, 1, size.2, size.3));
        let parts = VarianceDecomposition::new(x.as_slice(), &[Character::new("class", &labels).unwrap()]).unwrap();
        let lda = Lda::fit(&x, &labels).unwrap();
        close(lda.eigenvalues()[0], parts.terms()[0].variance() / parts.remainder(), 1e-12);
        close(lda.wilks_test().unwrap().p_value, parts.anova().unwrap().rows[0].test.unwrap().p_value, 1e-10);
    }
}

proptest! {
    #![proptest_config(config(6))]

    /// Several blocks, panels of the factor, and pieces for threads.
    #[test]
    fn large_models_meet_their_definitions(size in prop_oneof![(400..700_usize, 60..150_usize, 2..12_usize, any::<u64>()), (20_000..40_000_usize, 6..20_usize, 2..30_usize, any::<u64>())]) {
        check_definitions(size, 0.0);
    }

    #[test]
    fn layouts_and_threads_give_the_same_bits(size in (33_000..50_000_usize, 1..20_usize, 2..5_usize, any::<u64>())) {
        let (x, labels) = draw(size);
        let singles = x.map(|value| value as f32);
let by_rows = x.map(|value| value as f32).transpose();
        let everything = |features: Features<'_>| {
            let lda = Lda::fit(&features, &labels).unwrap();
            (lda.axes().clone(), lda.posteriors(&features).unwrap(), lda.leave_one_out(&features, &labels).unwrap())
        };
        let expected = on_threads(1, || everything((&singles).into()));
        prop_assert!(on_threads(5, || everything(Features::row_major(by_rows.as_slice(), size.1))) == expected);
    }
}
