//! Chunks and summaries give what the rows give.

use std::collections::BTreeMap;

#[cfg(feature = "audit")]
use condmean::Audit;
use condmean::{CellTable, ConditionalMean, Objective, Response, SooRanker, VarianceDecomposition};
use proptest::prelude::*;

use crate::support::*;

fn check_against_rows(response: Response<'_>, cells: &[condmean::Character], survey: &Survey) {
    let characters = survey.characters();
    same_parts(&VarianceDecomposition::new(response, cells).unwrap(), &survey.parts(), 1e-11);
    for ranker in [Objective::InSample, Objective::HeldOut]
        .map(|objective| SooRanker::new().objective(objective))
    {
        let [ours, theirs] = [
            ranker.rank(response, cells).unwrap(),
            ranker.rank(survey.response(), &characters).unwrap(),
        ];
        assert_eq!(ours.order(), theirs.order());
        same_parts(ours.decomposition(), theirs.decomposition(), 1e-11);
    }
    #[cfg(feature = "audit")]
    if let Ok(audit) = Audit::new(survey.response(), &characters) {
        all_close(
            &Audit::new(response, cells).unwrap().shapley(Objective::HeldOut).unwrap().shares,
            &audit.shapley(Objective::HeldOut).unwrap().shares,
            1e-11,
        );
    }
}

fn counted_shapes() -> impl Strategy<Value = Shape> {
    shapes(1..400, prop::collection::vec(1..5_u32, 0..5))
        .prop_filter("counts only", |shape| shape.weights != Weights::Sampling)
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn merged_chunks_equal_the_rows(shape in counted_shapes(), size in 1..150_usize, offset in prop::sample::select(&[0.0, 2e9][..])) {
        let mut survey = shape.draw();
        for x in survey.x.iter_mut() {
*x += offset;
}
        let mut tables = [CellTable::new(), CellTable::new()];
        for (number, rows) in Vec::from_iter(0..shape.rows).chunks(size).enumerate() {
            let chunk = survey.take(rows);
            let mut characters = chunk.characters();
            if number > 0 {
                characters.reverse();
            }
            tables[number % 2].push(chunk.response(), &characters).unwrap();
        }
        let [mut table, other] = tables;
        table.merge(&other).unwrap();
        prop_assert_eq!(table.row_count() as f64, survey.weights.iter().sum::<f64>());
        check_against_rows(table.response(), &table.characters().unwrap(), &survey);
    }

    #[test]
    fn a_group_by_equals_the_rows(shape in counted_shapes()) {
        let survey = Shape { is_lumpy: true, ..shape }.draw().expanded();
        let mut groups: BTreeMap<Vec<u32>, Vec<f64>> = BTreeMap::new();
        for (row, &x) in survey.x.iter().enumerate() {
            groups.entry(survey.columns.iter().map(|column| column[row]).collect()).or_default().push(x);
        }
        let column = |figure: fn(&condmean::nalgebra::DVector<f64>) -> f64| {
            Vec::from_iter(groups.values().map(|values| figure(&values.clone().into())))
        };
        let counts = column(|x| x.len() as f64);
        let means = column(|x| x.mean());
        let variances = column(|x| x.variance());
        let levels = Vec::from_iter((0..survey.columns.len()).map(|at| groups.keys().map(|key| key[at]).collect()));
        check_against_rows(Response::summarised(&counts, &means, &variances), &characters(&levels), &survey);
    }
}

#[test]
fn what_needs_the_rows_is_refused() {
    let response = Response::summarised(&[2.0, 3.0], &[1.0, 5.0], &[1.0, 2.0]);
    let columns = characters(&[vec![0, 1]]);
    #[cfg(feature = "audit")]
    {
        let audit = Audit::new(response, &columns).unwrap();
        refused(audit.shuffle_baseline(), &["needs the rows"]);
        refused(audit.item_baseline(), &["needs the rows"]);
        refused(audit.stability(), &["needs the rows"]);
    }
    refused(VarianceDecomposition::components(response, &columns), &["needs the rows"]);
    refused(ConditionalMean::new(columns[0].partition()).residuals(response), &["needs the rows"]);
    for variances in [[1.0, 0.0], [0.0, -1.0], [0.0, f64::NAN]] {
        refused(
            VarianceDecomposition::new(
                Response::summarised(&[1.0, 3.0], &[1.0, 5.0], &variances),
                &[],
            ),
            &["row index"],
        );
    }
}

#[test]
fn a_refused_chunk_leaves_the_table_alone() {
    let mut table = CellTable::new();
    let columns = characters(&[vec![0, 1], vec![2, 3]]);
    refused(table.characters(), &["0 rows"]);
    table.push(&[1.0, 2.0], &columns[..1]).unwrap();
    refused(table.push(&[1.0, f64::NAN], &columns[..1]), &["row index 1"]);
    refused(table.push(&[1.0, 2.0], &columns), &["`c1`"]);
    refused(table.push(&[1.0, 2.0], &[]), &["`c0`"]);
    refused(
        table.push(Response::new(&[1.0, 2.0]).sampling_weights(&[1.0, 2.0]), &columns[..1]),
        &["sampling weights"],
    );
    let clustered = Response::new(&[1.0, 2.0]).clusters(columns[1].partition());
    refused(table.push(clustered, &columns[..1]), &["clusters"]);
    assert_eq!((table.row_count(), table.cell_count()), (2, 2));
}
