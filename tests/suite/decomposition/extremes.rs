//! At any magnitude, a decomposition, an audit or a search gives finite figures, or an error that
//! its rows call for.

#[cfg(feature = "audit")]
use condmean::Audit;
#[cfg(feature = "explain")]
use condmean::Explainer;
use condmean::{
    ConditionalMean, Objective, Partition, Response, SooRanker, Table, VarianceDecomposition,
};

use crate::input::extremes::{Rows, Tally, check_loads};
use crate::support::*;

fn check_calls(tally: &mut Tally, rows: &Rows, response: Response<'_>) {
    let characters = &rows.characters();
    tally.check(
        "residuals",
        rows,
        ConditionalMean::new(characters[0].partition()).residuals(response),
    );
    tally.check("components", rows, VarianceDecomposition::components(response, characters));
    if let Some(parts) =
        tally.check("terms", rows, VarianceDecomposition::new(response, characters))
    {
        tally.check("anova", rows, parts.anova());
        tally.check("variance components", rows, parts.variance_components());
    }
    for objective in [Objective::InSample, Objective::HeldOut] {
        let ranker = SooRanker::new().objective(objective);
        tally.check("ranking", rows, ranker.rank(response, characters));
        #[cfg(feature = "audit")]
        if let Some(audit) = tally.check("audit", rows, Audit::new(response, characters)) {
            let audit = audit.ranker(ranker).repeats(3);
            tally.check("folds", rows, audit.cross_validate());
            tally.check("baseline", rows, audit.shuffle_baseline());
            tally.check("stability", rows, audit.stability());
            tally.check("shapley", rows, audit.shapley(objective));
            tally.check("best subset", rows, audit.best_subset(2));
        }
    }
}

#[test]
fn decompositions_rankings_and_audits() {
    let mut tally = Tally::default();
    for rows in Rows::draw(1000, |_| 1) {
        let plain = Response::new(&rows.x);
        let pairs = rows.pairs();
        let counted = plain.frequencies(&rows.counts);
        let weighted = plain.sampling_weights(&rows.weights);
        let variance = |(&count, &weight)| if count > 1.0 { weight } else { 0.0 };
        let variances = Vec::from_iter(rows.counts.iter().zip(&rows.weights).map(variance));
        let summarised = Response::summarised(&rows.counts, &rows.x, &variances);
        for response in [plain, counted, weighted, counted.clusters(&pairs), summarised] {
            check_calls(&mut tally, &rows, response);
        }
    }
    // An audit needs a response that varies, and components need rows at every level.
    tally.require(|call| match call {
        "audit" => 0.15,
        "variance components" => 0.04,
        _ => 0.35,
    });
}

#[cfg(feature = "explain")]
#[test]
fn explanations() {
    let mut tally = Tally::default();
    for rows in Rows::draw(600, |number| if number % 4 == 0 { 8 } else { 1 }) {
        let table = Table::new().with_character(rows.characters().remove(0)).unwrap();
        let table = table.with_numbers("x", &rows.x).unwrap();
        let plain = Response::new(&rows.x);
        let weighted = plain.sampling_weights(&rows.weights);
        for response in [plain, plain.frequencies(&rows.counts), weighted] {
            let found = Explainer::new().explain(response, &table, ["c0", "x"]);
            let Some(found) = tally.check("explanation", &rows, found) else { continue };
            tally.check("predictions", &rows, Ok(found.predict(&table).unwrap()));
            check_loads(&found);
        }
    }
    tally.require(|_| 0.35);
}

#[test]
fn a_huge_value_beside_a_huge_frequency_is_decomposed_or_refused() {
    let parts = |huge: f64| {
        let x = [0.0, huge, 0.0];
        let classes = characters(&[vec![0, 1, 1]]);
        VarianceDecomposition::new(Response::new(&x).frequencies(&[1.0, 1.0, 1e9]), &classes)
    };
    close(parts(1e140).unwrap().total() / 1e271, 1.0, 1e-8);
    refused(parts(1e150), &["overflows"]);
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

#[cfg(feature = "audit")]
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
