//! Edges, and the labels that they give.

use condmean::{Bins, Table};
use proptest::prelude::*;

use crate::support::*;

/// The rows in each of `count` quantile bins of the values 0, 1, … with these `counts`.
fn sizes(counts: &[usize], count: usize) -> Vec<usize> {
    let values = written_out(counts);
    Bins::quantiles(&values, count)
        .unwrap()
        .character("x", &values)
        .unwrap()
        .partition()
        .class_sizes()
}

fn written_out(counts: &[usize]) -> Vec<f64> {
    counts.iter().zip(0..).flat_map(|(&count, value)| vec![f64::from(value); count]).collect()
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn each_label_is_true_of_its_value(steps in prop::collection::vec(-50..50, 1..80), unit in prop::sample::select(&[0.1, 1.0 / 3.0, 1e-9, 7e20][..]), count in 1..9_usize) {
        let values = Vec::from_iter(steps.iter().map(|&step| f64::from(step) * unit));
        for bins in [Bins::quantiles(&values, count).unwrap(), Bins::equal_widths(&values, count).unwrap()] {
            prop_assert!(bins.edges().len() < count && Bins::from_edges(bins.edges()).is_ok());
            for (value, label) in values.iter().zip(bins.character("x", &values).unwrap().labels().flatten()) {
                let edges = Vec::<f64>::from_iter(label.split([' ', '[', ',', ')']).filter_map(|word| word.parse().ok()));
                let holds = match label.chars().next().unwrap() {
                    '[' => edges[0] <= *value && *value < edges[1],
                    '<' => *value < edges[0],
                    '≥' => *value >= edges[0],
                    _ => bins.edges().is_empty(),
                };
                prop_assert!(holds, "{value} in {label}");
            }
        }
    }

    #[test]
    fn distinct_values_fill_the_quantiles_evenly(rows in 10..200_usize, count in 1..10_usize, seed: u64) {
        let values = Shape { seed, ..Shape::plain(rows, &[]) }.draw().x;
        let sizes = Bins::quantiles(&values, count).unwrap().character("x", &values).unwrap().partition().class_sizes();
        prop_assert!(sizes.len() == count && sizes.iter().all(|size| size.abs_diff(rows / count) <= 1));
    }

    #[test]
    fn weights_count_as_rows_at_any_scale(counts in prop::collection::vec(prop_oneof![5 => 0..4_usize, 1 => 0..90_usize], 1..40), count in 1..12_usize) {
        let distinct = counts.iter().filter(|&&count| count > 0).count();
        prop_assume!(distinct > 0);
        prop_assert_eq!(sizes(&counts, count).len(), count.min(distinct));
        let values = written_out(&vec![1; counts.len()]);
        for scale in [1.0, 0.1, 3e-200, 7e300] {
            let weights = Vec::from_iter(counts.iter().map(|&count| count as f64 * scale));
            prop_assert_eq!(Bins::weighted_quantiles(&values, &weights, count), Bins::quantiles(&written_out(&counts), count));
        }
    }
}

#[test]
fn ties_cost_no_bins() {
    assert_eq!(sizes(&[5, 3, 1, 1], 3), [5, 3, 2]);
    assert_eq!(sizes(&[&[800], &[1; 200][..]].concat(), 5), [800, 50, 50, 50, 50]);
    assert_eq!(sizes(&[&[1; 200][..], &[800]].concat(), 5), [50, 50, 50, 50, 800]);
    assert_eq!(sizes(&[&[1; 100][..], &[800], &[1; 100]].concat(), 5), [50, 50, 800, 50, 50]);
}

#[test]
fn single_precision_keeps_its_bin_through_a_table() {
    let bins = Bins::from_edges(&[4.1, 1e11]).unwrap();
    let values = [4.1_f32, 4.1_f32.next_down(), 1e11];
    let direct = bins.character("x", &values).unwrap();
    assert_eq!(
        Vec::from_iter(direct.labels().flatten()),
        ["[4.1, 100000000000)", "< 4.1", "≥ 100000000000"]
    );
    let table = Table::new().with_numbers("x", &values).unwrap();
    assert_eq!(bins.character("x", &table.numbers_with_gaps("x").unwrap()).unwrap(), direct);
    assert_eq!(bins.label(4.099_999_904_632_568).unwrap(), "< 4.1");
}

#[test]
fn bins_cope_with_ties_single_precision_and_bad_input() {
    let mostly_zero = [vec![0.0; 90], vec![2.5; 10]].concat();
    assert_eq!(Bins::quantiles(&mostly_zero, 4).unwrap().edges(), [2.5]);
    assert!(Bins::equal_widths(&[3.0; 5], 4).unwrap().edges().is_empty());
    assert_eq!(Bins::equal_widths(&[-f64::MAX, f64::MAX], 2).unwrap().edges(), [0.0]);
    assert_eq!(Bins::equal_widths(&[0.0, 0.3, 0.4], 4).unwrap().edges(), [0.1, 0.2, 0.3]);
    let bins = Bins::quantiles(&[3.2_f32, 4.1], 2).unwrap();
    assert_eq!(Vec::from_iter(bins.character("x", &[4.1_f32]).unwrap().labels()), [Some("≥ 4.1")]);
    refused(Bins::quantiles(&[1.0, f64::NAN], 2), &["row index 1"]);
    refused(bins.character("depth", &[f64::INFINITY]), &["depth", "row index 0"]);
    refused(Bins::quantiles(&[1.0], 0), &["bins"]);
    refused(Bins::quantiles(&[None::<f64>], 2), &["0 rows"]);
    refused(Bins::weighted_quantiles(&[1.0, 2.0], &[1.0, -1.0], 2), &["row index 1"]);
    refused(Bins::weighted_quantiles(&[1.0, 2.0], &[1.0], 2), &["weights", "2 are expected"]);
    refused(Bins::weighted_quantiles(&[None, Some(2.0)], &[1.0, 0.0], 2), &["positive weight"]);
    refused(Bins::from_edges(&[1.0, 1.0]), &["edge 1"]);
}
