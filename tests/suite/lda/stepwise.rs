//! Short rules of whole columns.

use condmean::nalgebra::DMatrix;
use condmean::{Features, Lda, Partition, Priors};
use proptest::prelude::*;
use rand::RngExt;

use super::tables::{Applicants, COLUMNS};
use super::{mean, noise};
use crate::support::*;

proptest! {
    #![proptest_config(config(10))]

    /// The widest town has more features than the factor settles at once.
    #[test]
    fn each_step_has_the_lambda_of_its_columns(towns in prop_oneof![2..20_usize, Just(70)], classes in 2..4_usize, seed: u64) {
        let applicants = Applicants::draw(1500, towns, classes, seed);
        let table = applicants.table(0..1500);
        let fit = |columns: &[String]| Lda::fit(table.features(columns).unwrap(), &applicants.labels).unwrap();
        let lda = fit(&COLUMNS.map(String::from));
let mut taken = Vec::new();
        for step in lda.scatter().stepwise_order().unwrap() {
            taken.push(step.name);
            close(step.lambda, fit(&taken).wilks_lambda().unwrap(), 1e-9);
            if taken.len() == 1 {
                close(step.test.unwrap().f / fit(&taken).wilks_test().unwrap().f, 1.0, 1e-9);
            }
        }
        prop_assert_eq!(taken.len(), 3);
        let short = lda.stepwise(2).unwrap();
        prop_assert!(short.column_names().iter().all(|name| taken[..2].contains(name)));
        all_close(&short.posteriors(&table).unwrap(), &fit(&short.column_names()).posteriors(&table).unwrap(), 1e-9);
    }

    #[test]
    fn holding_out_repeats_the_choice(features in prop_oneof![3..8_usize, 30..40_usize], seed: u64) {
        let (x, labels) = clouds(24, features, 2, seed);
        let fit = |x: &DMatrix<f64>, labels: &[usize]| {
            Lda::fit(x, labels).unwrap().with_priors(Priors::Given(vec![1.0, 2.0])).unwrap().stepwise(3).unwrap()
        };
        let by_rows = x.transpose();
        let held_out = fit(&x, &labels).leave_one_out_rows(Features::row_major(by_rows.as_slice(), features), &labels).unwrap();
        for row in 0..24 {
            let others = fit(&x.clone().remove_row(row), &[&labels[..row], &labels[row + 1..]].concat());
            all_close(held_out.posteriors().row(row), &others.posteriors(&x.rows(row, 1)).unwrap(), 1e-9);
        }
    }
}

#[test]
fn a_short_model_needs_only_its_columns_and_has_no_tests() {
    let applicants = Applicants::draw(600, 30, 2, 0);
    let table = applicants.table(0..600);
    let labels = &applicants.labels;
    let lda = Lda::fit(table.features(COLUMNS).unwrap(), labels).unwrap();
    let short = lda.stepwise(1).unwrap();
    assert_eq!(short.feature_names(), ["income", "income=(gap)"]);
    assert_eq!(lda.stepwise(3).unwrap().stepwise(1).unwrap().column_names(), ["income"]);
    let alone = condmean::Table::new().with_numbers("income", &applicants.incomes).unwrap();
    assert_eq!(
        short.predict(&alone).unwrap(),
        short.predict(table.features(COLUMNS).unwrap()).unwrap()
    );
    refused(short.leave_one_out(&alone, labels), &["`town`"]);
    assert!(
        short.wilks_test().is_none()
            && short.axis_tests().is_empty()
            && !short.to_string().contains("p =")
    );
    assert!(short.scatter().stepwise_order().unwrap()[0].test.is_none());
    refused(lda.stepwise(0), &["at least 1"]);
}

/// Two real columns among 18 of noise, which in clusters is the same for five rows.
#[test]
fn the_choice_ends_where_chance_begins() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..400).map(|row| row / 5 % 2));
    let clusters = Partition::from_labels((0..400).map(|row| row / 5)).unwrap();
    for size in [1, 5] {
        let mistakes = mean(100, |_| {
            let own = noise(400 / size, 20, &mut random);
            let x = DMatrix::from_fn(400, 20, |row, at| {
                own[(row / size, at)] + 2.0 * (labels[row] * usize::from(at < 2)) as f64
            });
            let x =
                if size > 1 { Features::from(&x).clusters(&clusters) } else { Features::from(&x) };
            let names = Lda::fit(&x, &labels).unwrap().stepwise(10).unwrap().column_names();
            f64::from(names != ["x0", "x1"])
        });
        // Noise may enter in 5%. This allows three standard errors.
        assert!(mistakes <= 0.115, "{mistakes}");
    }
}

/// The columns chosen in one study. `value(column, label, shared, own)` makes a cell from the noise of
/// its cluster and of its row.
fn chosen(
    (clusters, labels): (&[usize], &[usize]),
    columns: usize,
    value: impl Fn(usize, f64, f64, f64) -> f64,
    random: &mut impl rand::Rng,
) -> Vec<String> {
    let shared = noise(clusters[clusters.len() - 1] + 1, columns, random);
    let x = noise(labels.len(), columns, random).map_with_location(|row, at, own| {
        value(at, labels[row] as f64, shared[(clusters[row], at)], own)
    });
    let clusters = Partition::from_labels(clusters.iter().copied()).unwrap();
    let lda = Lda::fit(Features::from(&x).clusters(&clusters), labels).unwrap();
    lda.stepwise(columns).unwrap().column_names()
}

/// Three real columns vary within the sites as the label does. Five of noise describe the sites.
#[test]
fn a_few_large_sites_keep_every_real_column() {
    let mut random = random(0);
    for (sites, spread, columns) in [(8, 0.0, 3), (2, 0.0, 3), (8, 0.5, 8)] {
        let clusters = Vec::from_iter((0..400).map(|row| row * sites / 400));
        let right = mean(100, |_| {
            let rate = |site: usize| 0.4 + spread * (site as f64 / sites as f64 - 0.5);
            let labels = Vec::from_iter(
                clusters.iter().map(|&site| usize::from(random.random_bool(rate(site)))),
            );
            let value = |at, label, shared, own| if at < 3 { own + 0.8 * label } else { shared };
            f64::from(
                chosen((&clusters, &labels), columns, value, &mut random) == ["x0", "x1", "x2"],
            )
        });
        // Noise, where there is any, may enter in 5%. This allows three standard errors.
        assert!(right >= if columns == 3 { 0.97 } else { 0.885 }, "{right}");
    }
}

/// One real column among ten of noise, in subjects of unequal size who each have one label.
#[test]
fn noise_does_not_enter_however_much_of_it_a_subject_shares() {
    let mut random = random(0);
    for (subjects, classes) in [(8, 2), (30, 2), (30, 3)] {
        let clusters = Vec::from_iter((0..subjects).flat_map(|at| vec![at; 2 + at * 5 % 13]));
        let labels = Vec::from_iter(clusters.iter().map(|subject| subject % classes));
        for share in [0.0_f64, 0.3, 1.0] {
            let value = |at, label, shared, own| {
                share.sqrt() * shared
                    + (1.0 - share).sqrt() * own
                    + if at == 0 { 6.0 * label } else { 0.0 }
            };
            let mistakes = mean(200, |_| {
                f64::from(chosen((&clusters, &labels), 11, value, &mut random) != ["x0"])
            });
            // Noise may enter in 5%. This allows three standard errors.
            assert!(mistakes <= 0.096, "{mistakes}");
        }
    }
}

/// The second column is the first plus an error for each subject. Either may be chosen, but not both.
#[test]
fn a_near_copy_is_judged_by_what_it_adds() {
    let mut random = random(0);
    let labels = Vec::from_iter((0..300).map(|row| row / 10 % 2));
    let subjects = Partition::from_labels((0..300).map(|row| row / 10)).unwrap();
    let both = mean(200, |_| {
        let own = noise(300, 1, &mut random);
        let errors = noise(30, 1, &mut random);
        let x = DMatrix::from_fn(300, 2, |row, at| {
            own[row] + 0.7 * labels[row] as f64 + 0.2 * at as f64 * errors[row / 10]
        });
        let lda = Lda::fit(Features::from(&x).clusters(&subjects), &labels).unwrap();
        f64::from(lda.stepwise(2).unwrap().column_names().len() == 2)
    });
    assert!(both <= 0.096, "{both}");
}

#[test]
fn holding_out_and_storing_keep_the_choice_among_sites() {
    let labels = Vec::from_iter((0..400).map(|row| row % 2));
    let x = noise(400, 3, &mut random(0)).map_with_location(|row, _, own| own + labels[row] as f64);
    let sites = Partition::from_labels((0..400).map(|row| row / 50)).unwrap();
    let features = Features::from(&x).clusters(&sites);
    let lda = Lda::fit(&features, &labels).unwrap();
    let held_out = |lda: &Lda<usize>| lda.leave_one_out_rows(&features, &labels).unwrap();
    all_close(held_out(&lda.stepwise(3).unwrap()).posteriors(), held_out(&lda).posteriors(), 1e-9);
    #[cfg(feature = "serde")]
    {
        let mut stored = serde_json::json!(lda);
        assert_eq!(parsed::<Lda<usize>>(&stored).stepwise(3).unwrap().column_names().len(), 3);
        stored["scatter"]["clustering"]["of_features"] = serde_json::json!([0.5]);
        let error = serde_json::from_value::<Lda<usize>>(stored).unwrap_err();
        assert!(error.to_string().contains("within clusters"));
    }
}
