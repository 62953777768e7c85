//! Held-out rows, ROC curves, characters as features, and the tests of axes and steps.

use condmean::nalgebra::DMatrix;
use condmean::{Bins, Character, Features, Label, Lda, Priors, Roc, Scatter, Shrinkage, Table};
use proptest::prelude::*;

use super::{labelled, noise};
use crate::support::*;

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn held_out_posteriors_are_those_of_refits(
        (rows, features, classes, seed) in (20..40_usize, prop_oneof![1..5_usize, 15..50_usize], 2..4_usize, any::<u64>()),
    ) {
        let (x, labels) = clouds(rows, features, classes, seed);
        let priors = || Priors::Given((1..=classes).map(|class| class as f64).collect());
        let lda = Lda::fit(&x, &labels).unwrap().with_priors(priors()).unwrap();
        let shrinkage = if lda.is_regularised() { Shrinkage::WhenNeeded } else { Shrinkage::Fixed(0.0) };
        let fit = |x: &DMatrix<f64>, labels: &[usize]| Lda::fit_with(x, labels, shrinkage).unwrap().with_priors(priors()).unwrap();
        let held_out = lda.leave_one_out_rows(&x, &labels).unwrap();
        for row in 0..rows {
            let others = fit(&x.clone().remove_row(row), &[&labels[..row], &labels[row + 1..]].concat());
            all_close(held_out.posteriors().row(row), &others.posteriors(&x.rows(row, 1)).unwrap(), 1e-9);
            prop_assert_eq!(held_out.predicted()[row], others.predict(&x.rows(row, 1)).unwrap()[0]);
        }
        prop_assert_eq!(held_out.confusion(), &lda.leave_one_out(&x, &labels).unwrap());
    }

    #[test]
    fn the_area_counts_pairs(rows in prop::collection::vec((0..8_u8, any::<bool>(), 0..3_u8), 0..40)) {
        let rows = [&rows[..], &[(3, true, 1), (4, false, 1)]].concat();
        let scores = Vec::from_iter(rows.iter().map(|row| f64::from(row.0)));
        let (labels, counts): (Vec<bool>, Vec<f64>) = rows.iter().map(|row| (row.1, f64::from(row.2))).unzip();
        let roc = Roc::with_frequencies(&scores, &labels, &true, &counts).unwrap();
        let mut won = 0.0;
let mut pairs = 0.0;
        for (a, b) in rows.iter().filter(|a| a.1).flat_map(|a| rows.iter().filter(|b| !b.1).map(move |b| (a, b))) {
            pairs += f64::from(a.2 * b.2);
            won += f64::from(a.2 * b.2) * (f64::from(a.0 > b.0) + f64::from(a.0 >= b.0)) / 2.0;
        }
        close(roc.area(), won / pairs, 1e-12);
    }

    #[test]
    fn a_cutoff_from_the_curve_gives_its_rates(seed: u64, positive in 0..2_usize, target in 0.0..=1.0, rows in 12..60_usize) {
        let (x, labels) = clouds(rows, 7, 2, seed);
        let lda = Lda::fit(&x, &labels).unwrap().with_priors(Priors::Given(vec![1.0, 3.0])).unwrap();
        let roc = lda.roc(&x, &labels, &positive).unwrap();
        close(roc.area(), Roc::new(&lda.scores(&x).unwrap(), &labels, &1).unwrap().area(), 1e-12);
        for point in roc.points() {
            let recalls = lda.with_cutoff(&positive, point.cutoff).unwrap().confusion(&x, &labels).unwrap().recalls();
            prop_assert_eq!([recalls[positive], recalls[1 - positive]], [Some(point.sensitivity), Some(point.specificity)]);
        }

        let held_out = lda.leave_one_out_rows(&x, &labels).unwrap().roc(&positive).unwrap();
        let point = held_out.at_sensitivity(target).unwrap();
        prop_assert!(held_out.points().iter().all(|other| other.sensitivity < target || other.specificity <= point.specificity));
        let recalls = lda.with_cutoff(&positive, point.cutoff).unwrap().leave_one_out(&x, &labels).unwrap().recalls();
        prop_assert_eq!([recalls[positive], recalls[1 - positive]], [Some(point.sensitivity), Some(point.specificity)]);
    }
}

#[test]
fn curves_and_cutoffs_refuse_what_has_no_meaning() {
    refused(Roc::new(&[1.0, f64::NAN], &[0, 1], &1), &["scores", "row index 1"]);
    refused(Roc::new(&[1.0, 2.0], &[0, 1], &2), &["no row is 2", "[0, 1]"]);
    refused(Roc::new(&[1.0, 2.0], &[1, 1], &1), &["every row"]);
    refused(Roc::new(&[1.0, 2.0], &[1], &1), &["labels"]);
    let neighbours = Roc::new(&[1.0_f64.next_down(), 1.0], &[0, 1], &1).unwrap();
    assert!(neighbours.at_sensitivity(1.0).unwrap().cutoff < 1.0);
    refused(neighbours.at_sensitivity(90.0), &["sensitivity", "90"]);

    let (x, labels) = clouds(30, 2, 3, 0);
    let three = Lda::fit(&x, &labels).unwrap();
    refused(three.roc(&x, &labels, &0), &["two classes", "`posteriors`", "`Roc::new`"]);
    refused(three.with_cutoff(&0, 0.0), &["two classes"]);
    let lone = Vec::from_iter((0..30).map(|row| row == 0));
    let two = Lda::fit(&x, &lone).unwrap();
    refused(two.with_cutoff(&true, f64::NAN), &["cutoff"]);
    let held_out = two.leave_one_out_rows(&x, &lone).unwrap();
    assert_eq!(held_out.posteriors()[(0, 0)], 1.0);
    refused(held_out.roc(&true), &["only row"]);
    let reset = two.with_cutoff(&true, 1.0).unwrap().with_priors(Priors::Equal).unwrap();
    assert_eq!(reset.cutoff(), two.cutoff());
}

#[cfg(feature = "plot")]
#[test]
fn the_picture_of_a_long_curve_stays_small() {
    let (x, labels) = clouds(100_000, 1, 2, 0);
    let roc = Roc::new(x.as_slice(), &labels, &1).unwrap();
    let svg = condmean::plot::roc(&roc, Some(roc.at_sensitivity(0.5).unwrap())).unwrap();
    assert!(svg.len() < 50_000 && svg.contains("sensitivity 50.0%"));
}

fn table_of(csv: &Csv, numbers: &[&str], characters: &[&str]) -> Table {
    let with_numbers = |table: Table, name: &&str| table.with_numbers(*name, &csv.numbers(name));
    let table = numbers.iter().try_fold(Table::new(), with_numbers).unwrap();
    csv.characters(characters).into_iter().try_fold(table, Table::with_character).unwrap()
}

#[test]
fn characters_are_indicators_found_by_name() {
    let mut csv = Csv::open("penguins.csv");
    let table = table_of(&csv, &SIZES, &["species", "sex"]);
    let species = csv.text("species");
    let labels = table.labels("sex").unwrap();
    let features = table.features(["species", SIZES[3]]).unwrap();
    let lda = Lda::fit(&features, &labels).unwrap();
    assert_eq!(lda.feature_names()[..2], ["species=Chinstrap", "species=Gentoo"]);
    let by_hand = csv.matrix(&[SIZES[3]; 3]).map_with_location(|row, at, mass| {
        [f64::from(species[row] == "Chinstrap"), f64::from(species[row] == "Gentoo"), mass][at]
    });
    let expected = Lda::fit(&by_hand, &labels).unwrap();
    let posteriors = expected.posteriors(&by_hand).unwrap();
    all_close(&lda.posteriors(&features).unwrap(), &posteriors, 1e-10);
    assert_eq!(lda.leave_one_out(&table, &labels), expected.leave_one_out(&by_hand, &labels));

    // Fewer levels, in another order of rows and of columns.
    let rows = Vec::from_iter((0..labels.len()).rev().filter(|&row| species[row] != "Gentoo"));
    csv.rows = rows.iter().map(|&row| csv.rows[row].clone()).collect();
    let new = table_of(&csv, &SIZES, &["sex", "species"]);
    let reordered = new.features([SIZES[3], "species"]).unwrap();
    for found in [lda.posteriors(&new), lda.posteriors(&reordered)] {
        all_close(&found.unwrap(), &posteriors.select_rows(&rows), 1e-10);
    }
    assert!(lda.rule("male").unwrap().rounded_for(&new).unwrap().to_string().contains("=Gentoo"));
    let mut scatter = lda.scatter().clone();
    scatter.push(&reordered, &new.labels("sex").unwrap()).unwrap();
    assert_eq!(scatter.row_count() as usize, labels.len() + rows.len());

    let narrow = Lda::fit(&reordered, &new.labels("sex").unwrap()).unwrap();
    assert_eq!(narrow.rows_with_new_labels(&table).unwrap()[0], 146);
    refused(
        narrow.scatter().clone().push(&table, &labels),
        &["`species`", "`Gentoo`", "first chunk"],
    );
    refused(lda.predict(&table_of(&csv, &SIZES, &[])), &["`species`"]);
    refused(lda.predict(new.features([SIZES[3]]).unwrap()), &["1 feature columns"]);
    refused(Lda::fit(&table, &labels), &["Table::features"]);
}

#[test]
fn table_labels_are_in_reading_order() {
    let ages = [10.0, 10.0, 2.0, 2.0];
    let table = Table::new().with_numbers("x", &[4.0, 5.0, 0.0, 1.0]).unwrap();
    let table = table.with_character(Character::new("age", ages.map(|age| age as u8)).unwrap());
    let band = Bins::from_edges(&[5.0]).unwrap().character("band", &ages).unwrap();
    let table = table.unwrap().with_character(band).unwrap();
    let x = table.features(["x"]).unwrap();
    let labels = table.labels("age").unwrap();
    let lda = Lda::fit(&x, &labels).unwrap().with_priors(Priors::Given(vec![0.9, 0.1])).unwrap();
    assert_eq!(lda.classes(), ["2", "10"]);
    close(lda.cutoff().unwrap(), 2.5 + 9.0_f64.ln() / 8.0, 1e-12);
    let confusion = lda.confusion(&x, &labels).unwrap();
    assert_eq!([confusion.count("2", "2"), confusion.count("10", "10")], [2, 2]);
    assert_eq!(Lda::fit(&x, &table.labels("band").unwrap()).unwrap().classes(), ["< 5", "≥ 5"]);
    assert!(["-3", "1.5", "100", "a"].map(Label::from).is_sorted());
}

/// Asserts that p-values are uniform: the Kolmogorov distance is below its 99.9% point.
#[track_caller]
fn assert_uniform(mut p_values: Vec<f64>) {
    p_values.sort_by(f64::total_cmp);
    let count = p_values.len() as f64;
    let distances =
        p_values.iter().zip(0..).map(|(p, at)| (p - (f64::from(at) + 0.5) / count).abs());
    let distance = distances.fold(0.0, f64::max);
    assert!(distance < 1.95 / count.sqrt(), "{distance}");
}

#[test]
fn p_values_are_uniform_where_nothing_is_left_to_find() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..40).map(|row| row % 4));
    let [mut first_axes, mut later_axes, mut later_steps] = [(); 3].map(|()| Vec::new());
    for _ in 0..1500 {
        let mut x = noise(40, 3, &mut random);
        first_axes.push(Lda::fit(&x, &labels).unwrap().axis_tests()[0].test.p_value);
        // One real axis, and one real feature.
        for row in 0..40 {
            x[(row, 0)] += 5.0 * labels[row] as f64;
        }
        later_axes.push(Lda::fit(&x, &labels).unwrap().axis_tests()[1].test.p_value);
        let mut scatter = Scatter::new();
        scatter.push(&x.columns(0, 2), &labels).unwrap();
        later_steps.push(scatter.stepwise_order().unwrap()[1].test.unwrap().p_value);
    }
    [first_axes, later_axes, later_steps].into_iter().for_each(assert_uniform);
}

#[test]
fn the_tests_belong_to_the_scatter_wherever_the_rows_allow() {
    let (x, labels) = clouds(60, 3, 3, 0);
    let exact = Lda::fit(&x, &labels).unwrap();
    let shrunk = Lda::fit_with(&x, &labels, Shrinkage::Fixed(0.5)).unwrap();
    assert_eq!(exact.axis_tests().len(), 2);
    assert_eq!(
        (shrunk.axis_tests(), shrunk.wilks_lambda()),
        (exact.axis_tests(), exact.wilks_lambda())
    );
    let (wide, labels) = clouds(20, 19, 2, 0);
    assert_eq!(Lda::fit(&wide, &labels).unwrap().wilks_lambda(), None);
}

#[test]
#[ignore = "needs ../shared"]
fn both_axes_of_the_jobs_are_real() {
    let (x, labels) = labelled("jobs.csv");
    let tests = Lda::fit(&x, &labels).unwrap().axis_tests();
    all_close(tests.iter().map(|axis| &axis.lambda), &[0.364, 0.757], 5e-4);
    assert_eq!([tests[0].test.df, tests[1].test.df], [(6.0, 478.0), (2.0, 240.0)]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_area_for_credit_defaults() {
    let table =
        table_of(&Csv::open("default.csv"), &["balance", "income"], &["default", "student"]);
    let features: Features<'_> = table.features(["student", "balance", "income"]).unwrap();
    let labels = table.labels("default").unwrap();
    let lda = Lda::fit(&features, &labels).unwrap();
    close(lda.roc(&features, &labels, "Yes").unwrap().area(), 0.949520, 5e-7);
}

#[test]
fn a_held_out_posterior_is_that_of_r() {
    let csv = Csv::open("penguins.csv");
    let x = csv.matrix(&SIZES);
    let species = csv.text("species");
    let lda = Lda::fit(&x, &species).unwrap().with_priors(Priors::Proportional).unwrap();
    let held_out = lda.leave_one_out_rows(&x, &species).unwrap();
    // MASS 7.3: `lda(x, species, CV = TRUE)$posterior[73, ]`.
    let expected = [9.999810478e-1, 1.895207959e-5, 1.312249689e-10];
    for (found, expected) in held_out.posteriors().row(72).iter().zip(expected) {
        close(found / expected, 1.0, 1e-8);
    }
    close(lda.eigenvalues()[0] * 330.0 / 2.0, 2480.0144, 1e-4);
}
