//! Extreme magnitudes, engines' rounding, and limits.

use std::cell::Cell;

use condmean::nalgebra::DMatrix;
use condmean::{Error, Features, Lda, Priors, Scatter, Shrinkage};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::support::*;

/// Values of any size, many of them near each other or equal.
fn columns(rows: usize) -> impl Strategy<Value = Vec<f64>> {
    let power = || prop_oneof![3 => Just(0), 2 => -20..20, 2 => -170..170, 1 => -323..308];
    let column = (power(), power(), 0..4_u8, prop::collection::vec((-3..4_i8, power()), rows));
    column.prop_map(|(unit, offset, kind, cells)| {
        let value = |(row, (digit, own)): (usize, (i8, i32))| {
            let [unit, offset, own] = [unit, offset, own].map(|power| 10_f64.powi(power));
            let digit = f64::from(digit) / 4.0;
            match kind {
                0 => digit * own,
                1 => digit * unit + offset,
                2 => digit * unit + offset * (row % 2) as f64,
                _ => digit * unit,
            }
        };
        cells.into_iter().enumerate().map(value).collect()
    })
}

/// Rows, labels and frequencies.
fn tables() -> impl Strategy<Value = (DMatrix<f64>, Vec<usize>, Vec<f64>)> {
    (3..10_usize, prop_oneof![3 => 1..4_usize, 1 => 4..12_usize], 2..4_usize).prop_flat_map(
        |(rows, features, classes)| {
            let count =
                prop_oneof![20 => Just(1.0), 1 => Just(0.0), 1 => Just(1e9), 1 => Just(1e14)];
            (prop::collection::vec(columns(rows), features), prop::collection::vec(count, rows))
                .prop_map(move |(columns, counts)| {
                    let labels = (0..rows).map(|row| row % classes).collect();
                    (DMatrix::from_vec(rows, features, columns.concat()), labels, counts)
                })
        },
    )
}

#[track_caller]
fn assert_finite<'a>(figures: impl IntoIterator<Item = &'a f64>) {
    for figure in figures.into_iter() {
        assert!(figure.is_finite(), "{figure}");
    }
}

#[cfg(feature = "serde")]
#[track_caller]
fn assert_reloads<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) {
    let bytes = postcard::to_stdvec(value).unwrap();
    let loaded: T = serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap();
    assert_eq!(postcard::to_stdvec(&loaded).unwrap(), bytes);
    assert!(postcard::from_bytes::<T>(&bytes).is_ok());
}

/// The value, or `None` for one of the errors that extreme rows may cause.
#[track_caller]
fn unless_extreme<T>(result: Result<T, Error>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(
            Error::Overflow { .. }
            | Error::Underflow { .. }
            | Error::NoDiscriminant { .. }
            | Error::ZeroWeights { .. },
        ) => None,
        Err(Error::Unsupported { what: "leave-one-out", .. }) => None,
        Err(Error::Invalid { what: "rows for leave-one-out", reason })
            if reason.contains("flows") =>
        {
            None
        }
        Err(other) => panic!("{other}"),
    }
}

/// Checks that every call gives finite figures or such an error, and says whether none was refused.
fn exercise(lda: &Lda<usize>, features: &Features<'_>, labels: &[usize]) -> bool {
    assert_finite(
        lda.weights().iter().chain(lda.axes()).chain(&lda.centres()).chain(&lda.cutoff()),
    );
    assert_finite(&[lda.eigenvalue_shares(), lda.canonical_correlations()].concat());
    assert_finite(&lda.standardized_coefficients());
    assert_finite(lda.structure_coefficients().iter().flatten());
    assert_finite(lda.axis_tests().iter().flat_map(|axis| [&axis.lambda, &axis.test.p_value]));
    let mut figures: Vec<Result<Vec<f64>, Error>> = vec![
        lda.scatter().stepwise_order().map(|steps| steps.iter().map(|step| step.lambda).collect()),
        lda.stepwise(2).map(|short| short.weights().as_slice().to_vec()),
        lda.posteriors(features).map(|all| all.as_slice().to_vec()),
        lda.transform(features, 1).map(|all| all.as_slice().to_vec()),
        lda.predict(features).map(|_| Vec::new()),
        lda.leave_one_out_rows(features, labels).map(|rows| rows.posteriors().as_slice().to_vec()),
    ];
    let mut text = lda.to_string();
    if let &[first, _] = lda.classes() {
        figures.push(lda.roc(features, labels, &first).map(|roc| vec![roc.area()]));
        let rule = unless_extreme(lda.rule(&first).unwrap().rounded_for(features));
        text.extend(rule.map(|rule| format!("{rule} {}", rule.points())));
    }
    assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
    let figures = Vec::from_iter(figures.into_iter().map(unless_extreme));
    assert_finite(figures.iter().flatten().flatten());
    #[cfg(feature = "serde")]
    assert_reloads(lda);
    #[cfg(feature = "plot")]
    for picture in [condmean::plot::scores, condmean::plot::axes, condmean::plot::boundary] {
        assert!(!picture(lda, features, labels).unwrap_or_default().contains("NaN"));
    }
    figures.iter().all(Option::is_some)
}

#[test]
fn every_call_gives_finite_figures_or_names_an_extreme() {
    let fixed = prop::sample::select(&[0.0, 1e-300, 1e-9, 1.0][..]).prop_map(Shrinkage::Fixed);
    let shrinkage =
        prop_oneof![4 => Just(Shrinkage::WhenNeeded), 1 => Just(Shrinkage::Automatic), 2 => fixed];
    let cases = (tables(), shrinkage, prop_oneof![Just(1.0), Just(1e-300)]);
    let answered = Cell::new(0);
    let outcome =
        TestRunner::new(config(400)).run(&cases, |((x, labels, counts), shrinkage, prior)| {
            let features = Features::from(&x).frequencies(&counts);
            if let Some(lda) = unless_extreme(Lda::fit_with(&features, &labels, shrinkage)) {
                let mut priors = vec![1.0; lda.classes().len()];
                priors[0] = prior;
                let lda = lda.with_priors(Priors::Given(priors)).unwrap();
                answered.set(answered.get() + u32::from(exercise(&lda, &features, &labels)));
            }
            Ok(())
        });
    outcome.unwrap();
    assert!(answered.get() >= 200, "only {} of 400 tables got every answer", answered.get());
}

#[test]
fn a_refused_chunk_changes_nothing() {
    let taken = Cell::new(0);
    let refused = Cell::new(0);
    let cases = (tables(), 1..4_usize, any::<bool>());
    let outcome =
        TestRunner::new(config(600)).run(&cases, |((x, labels, counts), chunk, is_summarised)| {
            let mut scatter = Scatter::new();
            for first in (0..labels.len()).step_by(chunk) {
                let before = scatter.clone();
                let rows = first..labels.len().min(first + chunk);
                let part = x.rows_range(rows.clone());
                let row = x.rows(first, 1);
                let outcome = if is_summarised && first % 2 == 1 {
                    scatter.push_summary(
                        labels[first],
                        counts[first],
                        &row,
                        (row.transpose() * row).as_slice(),
                    )
                } else {
                    scatter.push(
                        Features::from(&part).frequencies(&counts[rows.clone()]),
                        &labels[rows],
                    )
                };
                // These covariances may be infinite, or belong to a single row.
                let is_impossible =
                    matches!(outcome, Err(Error::Invalid { what: "covariances", .. }));
                let is_taken = !is_impossible && unless_extreme(outcome).is_some();
                let count = if is_taken { &taken } else { &refused };
                count.set(count.get() + 1);
                prop_assert!(is_taken || scatter == before);
                assert_finite(
                    scatter.within().iter().chain(&scatter.between()).chain(&scatter.class_means()),
                );
                #[cfg(feature = "serde")]
                assert_reloads(&scatter);
            }
            Ok(())
        });
    outcome.unwrap();
    assert!(
        taken.get() >= 1200 && refused.get() >= 100,
        "{taken:?} chunks taken, {refused:?} refused"
    );
}

#[test]
fn opposite_huge_chunks_are_refused() {
    for (second_label, columns) in [(0, 1), (1, 1), (0, 3)] {
        let mut scatter = Scatter::new();
        scatter.push(Features::row_major(&vec![1e200; columns], columns), &[0]).unwrap();
        let before = scatter.clone();
        let outcome =
            scatter.push(Features::row_major(&vec![-1e200; columns], columns), &[second_label]);
        refused(outcome, &["x0", "overflows"]);
        assert_eq!(scatter, before);
    }
}

#[test]
fn a_spread_that_underflows_leaves_a_usable_model() {
    let tiny = [1e-200, 3e-200, 2e-200, 1.0, 1.0, 1.0];
    let ordinary = [1.0, 5.0, 2.0, 4.0, 3.0, 7.0];
    let features = Features::from_columns([&tiny[..], &ordinary]);
    let labels = [0, 0, 0, 1, 1, 1];
    assert!(exercise(&Lda::fit(&features, &labels).unwrap(), &features, &labels));
}

#[test]
fn a_separator_near_rounding_is_used_or_refused() {
    let first = [0.0, 7.0, 3.0, 9.0, 2.0, 0.0];
    let labels = [0, 0, 1, 1, 1, 1];
    for power in 1..18 {
        let mark = |row: usize| 0.1_f64.powi(power) * labels[row] as f64;
        let second = Vec::from_iter((0..6).map(|row| first[row] + mark(row)));
        let features = Features::from_columns([&first[..], &second]);
        match Lda::fit(&features, &labels) {
            Ok(lda) => {
                assert_eq!(lda.predict(&features).unwrap(), labels);
                assert!(exercise(&lda, &features, &labels));
            }
            Err(error) => assert!(power > 4 && matches!(error, Error::NoDiscriminant { .. })),
        }
    }
}

/// Two classes with an ordinary feature, then one with these means, variance and covariance.
fn summarised(
    count: f64,
    means: [f64; 2],
    [variance, covariance]: [f64; 2],
) -> Result<Lda<u8>, Error> {
    let mut scatter = Scatter::new();
    for class in [0, 1] {
        let row = [f64::from(class), means[usize::from(class)]];
        let row = Features::row_major(&row, 2).names(["size", "rate"]);
        scatter.push_summary(class, count, row, &[1.0, covariance, covariance, variance])?;
    }
    Lda::from_scatter(scatter, Shrinkage::WhenNeeded)
}

#[test]
fn an_engine_s_rounding_leaves_a_constant_constant() {
    for count in [5.0, 150.0, 1e6] {
        for (means, moments) in [
            ([0.099_999_999_999_998_6, 0.100_000_000_000_000_88], [2.4e-30, 1e-17]),
            ([0.1, 0.1], [2.4e-30, 4e-15]),
            ([100.1, 100.100_000_000_000_1], [-8.7e-12, 3e-14]),
        ] {
            let lda = summarised(count, means, moments).unwrap();
            assert_eq!((lda.constant_features(), lda.weights()[1]), (&[1][..], 0.0));
        }
        assert_eq!(summarised(count, [0.1, 0.2], [2.4e-30, 1e-17]).unwrap().separators(), [1]);
        refused(summarised(count, [100.0; 2], [-0.01, 0.0]), &["-0.01", "variance of `rate`"]);
    }
}

#[test]
fn leave_one_out_knows_other_rows_at_any_offset() {
    let labels = [0, 0, 0, 1, 1, 1];
    let shifted = |values: [f64; 6]| DMatrix::from_row_slice(6, 1, &values).add_scalar(1.7e9);
    let x = shifted([0.0, 1.0, 2.0, 4.0, 5.0, 6.0]);
    let lda = Lda::fit(&x, &labels).unwrap();
    assert_eq!(lda.leave_one_out(&x, &labels).unwrap().accuracy(), Some(1.0));
    // Other means, then the same means with another spread.
    for other in [[9.0, 8.0, 7.0, 1.0, 2.0, 3.0], [-4.0, 1.0, 6.0, 4.0, 5.0, 6.0]] {
        refused(lda.leave_one_out(&shifted(other), &labels), &["other rows"]);
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn leave_one_out_breaks_ties_as_refitting_does(
        values in prop_oneof![1 => Just(vec![2, 5, 4, 5, 4]), 20 => prop::collection::vec(0..6_u8, 5..9)],
    ) {
        let x = DMatrix::from_fn(values.len(), 1, |row, _| f64::from(values[row]));
        let labels = Vec::from_iter((0..values.len()).map(|row| row % 2));
        let refit = |row: usize| {
            let others = [&labels[..row], &labels[row + 1..]].concat();
            Lda::fit(&x.clone().remove_row(row), &others)?.predict_row(&[x[row]])
        };
        let expected: Result<Vec<usize>, Error> = (0..values.len()).map(refit).collect();
        let (Ok(lda), Ok(expected)) = (Lda::fit(&x, &labels), expected) else { return Err(TestCaseError::reject("no discriminant")) };
        prop_assert!(values != [2, 5, 4, 5, 4] || expected == labels);
        prop_assert_eq!(lda.leave_one_out_rows(&x, &labels).unwrap().predicted().to_vec(), expected);
    }
}

#[test]
fn work_beyond_the_limits_is_refused() {
    let labels = Vec::from_iter((0..47_000).map(|row| row % 20_000));
    let x = super::noise(47_000, 3, &mut random(0));
    let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(0.1)).unwrap();
    refused(lda.posteriors(&x), &["posteriors", "limit"]);
    let column = &x.as_slice()[..47_000];
    refused(Lda::fit(Features::from_columns(vec![column; 20_001]), &labels), &["scatter", "limit"]);
}

#[test]
fn a_fractional_frequency_is_offered_no_sampling_weights() {
    let row = Features::row_major(&[1.0], 1);
    for outcome in [
        Scatter::new().push(row.clone().frequencies(&[0.5]), &[0]),
        Scatter::new().push_summary(0, 0.5, &row, &[0.0]),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains("0.5") && !message.contains("sampling"), "{message}");
    }
}

#[test]
fn many_classes_are_screened_without_losing_the_best() {
    let (x, labels) = clouds(2100, 6, 700, 0);
    let priors = Priors::Given((0..700).map(|class| 1.0 + f64::from(class % 7)).collect());
    for shrinkage in [0.0, 0.5] {
        let lda = Lda::fit_with(&x, &labels, Shrinkage::Fixed(shrinkage)).unwrap();
        let lda = lda.with_priors(priors.clone()).unwrap();
        let queries = x.rows(0, 300);
        let logs = lda.log_posteriors(&queries).unwrap().transpose();
        let likeliest = Vec::from_iter(logs.column_iter().map(|row| row.imax()));
        assert_eq!(lda.predict(&queries).unwrap(), likeliest);
    }
}
