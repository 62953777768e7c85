//! At any magnitude, a decomposition, an audit or a search gives finite figures or an error.

use std::fmt::Debug;

use condmean::{
    Audit, Character, ConditionalMean, Error, Explainer, Objective, Partition, Response, SooRanker,
    Table, VarianceDecomposition,
};
use proptest::prelude::*;

use crate::input::extremes::{check_loads, rows};
use crate::support::*;

#[track_caller]
fn check_finite<T: Debug>(result: &Result<T, Error>) {
    let text = result.as_ref().map(|found| format!("{found:?}")).unwrap_or_default();
    assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
}

fn check_calls(response: Response<'_>, characters: &[Character]) {
    check_finite(&ConditionalMean::new(characters[0].partition()).residuals(response));
    check_finite(&VarianceDecomposition::components(response, characters));
    let parts = VarianceDecomposition::new(response, characters);
    check_finite(&parts);
    check_finite(&parts.clone().and_then(|parts| parts.anova()));
    check_finite(&parts.and_then(|parts| parts.variance_components()));
    for objective in [Objective::InSample, Objective::HeldOut] {
        let ranker = SooRanker::new().objective(objective);
        check_finite(&ranker.rank(response, characters));
        let Ok(audit) = Audit::new(response, characters) else { continue };
        let audit = audit.ranker(ranker).repeats(3);
        check_finite(&audit.cross_validate());
        check_finite(&audit.shuffle_baseline());
        check_finite(&audit.stability());
        check_finite(&audit.shapley_shares());
        check_finite(&audit.best_subset(2));
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn decompositions_rankings_and_audits(rows in rows()) {
        let (x, weights, counts, classes): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().collect();
        let (plain, clusters) = (Response::new(&x), Partition::from_labels((0..x.len()).map(|row| row / 2)).unwrap());
        let characters = characters(&[classes, (0..x.len() as u32).map(|row| row % 2).collect()]);
        let (counted, weighted) = (plain.frequencies(&counts), plain.sampling_weights(&weights));
        for response in [plain, counted, weighted, counted.clusters(&clusters), Response::summarised(&counts, &x, &weights)] {
            check_calls(response, &characters);
        }
    }

    #[test]
    fn explanations(rows in rows(), copies in prop::sample::select(&[1, 1, 1, 8][..])) {
        let (x, weights, counts, classes): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.repeat(copies).into_iter().collect();
        let table = Table::new().with_character(characters(&[classes]).remove(0)).unwrap().with_numbers("x", &x).unwrap();
        let plain = Response::new(&x);
        for response in [plain, plain.frequencies(&counts), plain.sampling_weights(&weights)] {
            let found = Explainer::new().explain(response, &table, ["c0", "x"]);
            check_finite(&found);
            let Ok(found) = found else { continue };
            check_finite(&Ok(found.predict(&table).unwrap()));
            check_loads(&found);
        }
    }
}

#[test]
fn a_huge_value_beside_a_huge_frequency_gives_no_nan() {
    let response = Response::new(&[0.0, 1e150, 0.0]).frequencies(&[1.0, 1.0, 1e9]);
    check_calls(response, &characters(&[vec![0, 1, 1], vec![0, 0, 0]]));
}

#[test]
fn a_constant_class_among_very_many_has_its_exact_mean() {
    let classes = Partition::from_labels((0..1_040_000).map(|row| row.min(40_000))).unwrap();
    let x =
        Vec::from_iter((0..1_040_000).map(|row| if row < 40_000 { f64::from(row) } else { 0.1 }));
    assert_eq!(ConditionalMean::new(&classes).apply(&x).unwrap(), x);
}

#[test]
fn a_variance_that_is_negative_by_rounding_is_zero() {
    let groups = characters(&[vec![0, 1]]);
    let parts = |variance| {
        VarianceDecomposition::new(
            Response::summarised(&[50.0; 2], &[3.0, 100.1], &[0.0, variance]),
            &groups,
        )
    };
    assert_eq!(parts(-8.7e-12), parts(0.0));
    refused(parts(-0.01), &["row index 1", "-1e-2"]);
}

#[test]
fn work_that_would_exhaust_the_memory_is_refused_or_small() {
    let response = Response::new(&[1.0, 2.0, 4.0, 8.0]).frequencies(&[5e7; 4]);
    let characters = characters(&[vec![0, 0, 1, 1]]);
    let audit = Audit::new(response, &characters).unwrap();
    refused(audit.shuffle_baseline(), &["resampled rows", "limit"]);
    refused(audit.stability(), &["resampled rows", "limit"]);
    close(audit.cross_validate().unwrap().shares[0], 20.25 / 28.75, 1e-6);

    let survey = Shape::plain(2000, &[2; 30]).draw();
    let all = Audit::new(&survey.x, &survey.characters()).unwrap().best_subset(30).unwrap();
    assert_eq!((all.characters.len(), all.share), (30, 1.0));
}
