//! Short rules of whole columns.

use condmean::nalgebra::DMatrix;
use condmean::{Features, Lda, Partition, Priors};
use proptest::prelude::*;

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
        let (lda, mut taken) = (fit(&COLUMNS.map(String::from)), Vec::new());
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
    let (table, labels) = (applicants.table(0..600), &applicants.labels);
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
    let (mut random, labels) = (random(0), Vec::from_iter((0..400).map(|row| row / 5 % 2)));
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
