//! Partitions, bins, gaps and other libraries' arrays.

use condmean::{
    Bins, Character, Features, Lda, Partition, SooRanker, Table, VarianceDecomposition,
};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn indexes_and_labels_give_one_partition(indexes in prop::collection::vec(prop_oneof![0..9_usize, 0..600_usize], 1..400)) {
        let partition = Partition::from_indexes(&indexes).unwrap();
        prop_assert_eq!(&partition, &Partition::from_labels(indexes.iter().map(|index| index.to_string())).unwrap());
        let mut seen = Vec::new();
        for (index, class) in indexes.iter().zip(partition.class_indexes()) {
            seen.extend((!seen.contains(index)).then_some(*index));
            prop_assert_eq!(seen[class], *index);
        }
        let sizes = seen.iter().map(|level| indexes.iter().filter(|&index| index == level).count());
        prop_assert_eq!(partition.class_sizes(), Vec::from_iter(sizes));
    }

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
}

#[test]
fn codes_widen_without_losing_a_class() {
    for classes in [256, 257, 65_536, 65_537] {
        let partition = Partition::from_labels((0..classes).chain([classes - 1])).unwrap();
        assert_eq!(partition.class_indexes().last(), Some(classes - 1));
        let x = Vec::from_iter(partition.class_indexes().map(|class| class as f64));
        let character = Character::new("id", partition.class_indexes()).unwrap();
        let ranking = SooRanker::new().rank(&x, &[character]).unwrap();
        close(ranking.steps()[0].candidates[0].gain / ranking.decomposition().total(), 1.0, 1e-12);
        assert_eq!(ranking.decomposition().terms()[0].class_count(), classes);
    }
}

#[test]
fn bins_cope_with_ties_single_precision_and_bad_input() {
    let mostly_zero = [vec![0.0; 90], vec![2.5; 10]].concat();
    assert_eq!(Bins::quantiles(&mostly_zero, 4).unwrap().edges(), [2.5]);
    let with_tail = Vec::from_iter((0..100).map(|row| f64::from(row - 73).max(0.0)));
    assert_eq!(Bins::quantiles(&with_tail, 4).unwrap().edges(), [1.0]);
    assert!(Bins::equal_widths(&[3.0; 5], 4).unwrap().edges().is_empty());
    assert_eq!(Bins::equal_widths(&[-f64::MAX, f64::MAX], 2).unwrap().edges(), [0.0]);
    assert_eq!(Bins::equal_widths(&[0.0, 0.3, 0.4], 4).unwrap().edges(), [0.1, 0.2, 0.3]);
    let bins = Bins::quantiles(&[3.2_f32, 4.1], 2).unwrap();
    assert_eq!(Vec::from_iter(bins.character("x", &[4.1_f32]).unwrap().labels()), [Some("≥ 4.1")]);
    refused(Bins::quantiles(&[1.0, f64::NAN], 2), &["row index 1"]);
    refused(bins.character("depth", &[f64::INFINITY]), &["depth", "row index 0"]);
    refused(Bins::quantiles(&[1.0], 0), &["bins"]);
    refused(Bins::quantiles(&[None::<f64>], 2), &["0 rows"]);
    refused(Bins::from_edges(&[1.0, 1.0]), &["edge 1"]);
}

#[test]
fn labels_that_print_alike_are_refused() {
    #[derive(Hash, PartialEq, Eq)]
    struct Anonymous(u8);
    impl std::fmt::Display for Anonymous {
        fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("someone")
        }
    }
    refused(Character::new("who", [Anonymous(1), Anonymous(2)]), &["who", "someone"]);
}

#[test]
fn the_penguins_gaps_are_a_level_or_dropped_together() {
    let (csv, names) = (Csv::with_gaps("penguins.csv"), ["species", "island", "sex", "year"]);
    let mass =
        Vec::<Option<f64>>::from_iter(csv.text("body_mass_g").iter().map(|cell| cell.parse().ok()));
    let table =
        csv.characters(&names).into_iter().try_fold(Table::new(), Table::with_character).unwrap();
    let table = table.with_numbers("mass", &mass).unwrap();
    refused(table.numbers("mass"), &["mass", "row index 3"]);
    refused(table.features(["mass"]), &["mass", "row index 3"]);
    refused(table.labels("sex"), &["sex", "row index 3"]);
    refused(table.complete_rows(["Sex"]), &["`Sex`", "sex"]);
    refused(table.clone().with_numbers("mass", &mass), &["already"]);
    refused(table.clone().with_numbers("short", &[1.0]), &["short", "344"]);

    let kept = table.complete_rows(["mass"]).unwrap();
    assert_eq!((kept.dropped(), kept.characters(["sex"]).unwrap()[0].levels().len()), (2, 3));
    let dropped = kept.complete_rows(names).unwrap();
    assert_eq!((dropped.dropped(), dropped.row_count()), (11, 333));
    let clean = Csv::open("penguins.csv");
    assert_eq!(
        VarianceDecomposition::new(
            dropped.numbers("mass").unwrap(),
            &dropped.characters(names).unwrap()
        ),
        VarianceDecomposition::new(&clean.numbers("body_mass_g"), &clean.characters(&names))
    );
}

#[test]
#[ignore = "needs ../shared"]
fn blank_answers_are_dropped_over_all_items_at_once() {
    let mut csv = Csv::open("ability.csv");
    let table = csv
        .characters(&csv.header)
        .into_iter()
        .try_fold(Table::new(), Table::with_character)
        .unwrap();
    let table = table
        .with_numbers("score", &csv.score(&csv.header))
        .unwrap()
        .complete_rows(&csv.header)
        .unwrap();
    csv.rows.retain(|row| row.iter().all(|cell| !cell.is_empty()));
    assert_eq!((table.row_count(), table.dropped()), (1248, 277));
    assert_eq!(
        SooRanker::new()
            .rank(table.numbers("score").unwrap(), &table.characters(&csv.header).unwrap()),
        SooRanker::new().rank(&csv.score(&csv.header), &csv.characters(&csv.header))
    );
}

#[test]
fn ndarray_arrays_go_in_as_borrowed_slices() {
    let (x, labels) = clouds(50, 3, 2, 0);
    let by_rows = ndarray::Array2::from_shape_fn((50, 3), |at| x[at]);
    let by_columns = by_rows.t().as_standard_layout().into_owned();
    let columns = by_columns.rows().into_iter().map(|column| column.to_slice().unwrap());
    let expected = Lda::fit(&x, &labels).unwrap();
    assert_eq!(
        Lda::fit(Features::row_major(by_rows.as_slice().unwrap(), 3), &labels).unwrap().weights(),
        expected.weights()
    );
    assert_eq!(
        Lda::fit(Features::from_columns(columns), &labels).unwrap().weights(),
        expected.weights()
    );

    let (values, groups) = (ndarray::array![1.0_f32, 3.0, 5.0, 7.0], ndarray::array![0, 0, 1, 1]);
    let parts = VarianceDecomposition::new(
        values.as_slice().unwrap(),
        &[Character::new("group", &groups).unwrap()],
    );
    assert_eq!(parts.unwrap().remainder(), 1.0);
}

#[cfg(feature = "arrow")]
#[test]
fn arrow_columns_of_every_kind() {
    use std::sync::Arc;

    use arrow_array::*;

    // The dictionary has an unused value, a null value, a repeated value and a null key.
    let words = StringArray::from(vec![Some("unused"), Some("a"), None, Some("a")]);
    let keys = Int8Array::from(vec![Some(0), Some(1), Some(2), None, Some(3)]);
    let sizes = Float64Array::from(vec![Some(1.5), Some(2.5), None, Some(4.5)]);
    let batch = RecordBatch::try_from_iter([
        ("words", Arc::new(DictionaryArray::new(keys.clone(), Arc::new(words))) as ArrayRef),
        ("sizes", Arc::new(DictionaryArray::new(keys, Arc::new(sizes)))),
        (
            "text",
            Arc::new(StringViewArray::from(vec![None, Some("NA"), None, Some("x"), Some("x")])),
        ),
        (
            "flag",
            Arc::new(BooleanArray::from(vec![None, Some(true), Some(false), None, Some(true)])),
        ),
        ("count", Arc::new(UInt64Array::from(vec![0, 1, 2, 5, u64::MAX]))),
        ("single", Arc::new(Float32Array::from(vec![f32::NAN, 0.1, 0.2, 0.7, 0.9]))),
    ])
    .unwrap();
    refused(Table::from_arrow(&batch, &["single"], &[]), &["single", "NaN", "row index 0"]);
    refused(Table::from_arrow(&batch, &["text"], &[]), &["text", "not numbers"]);
    refused(Table::from_arrow(&batch, &[], &["absent"]), &["absent", "words"]);

    let names = ["words", "text", "flag", "count"];
    let table =
        Table::from_arrow(&batch.slice(1, 4), &["sizes", "flag", "single"], &names).unwrap();
    let labels = |character: &Character| {
        Vec::from_iter(character.labels().map(|label| label.unwrap_or("-"))).join(" ")
    };
    let characters = table.characters(names).unwrap();
    assert_eq!(
        Vec::from_iter(characters.iter().map(labels)),
        ["a - - a", "NA - x x", "true false - true", "1 2 5 18446744073709551615"]
    );
    assert_eq!(characters[0].levels().len(), 2);
    assert_eq!(table.numbers_with_gaps("sizes").unwrap(), [Some(2.5), None, None, Some(4.5)]);
    assert_eq!(table.numbers_with_gaps("flag").unwrap(), [Some(1.0), Some(0.0), None, Some(1.0)]);
    assert_eq!(
        Lda::fit(table.features(["single"]).unwrap(), &[0, 0, 1, 1]).unwrap().predict_row(&[0.8]),
        Ok(1)
    );
}

/// The public types can be cloned, printed and shared, or this does not compile.
const _: () = {
    use condmean::*;

    const fn check<T: Clone + std::fmt::Debug + Send + Sync>() {}
    check::<(Partition, Character, Bins, Table, Response<'_>, ConditionalMean<'_>, Error)>();
    check::<(VarianceDecomposition, Anova, ClassTable, CellTable, SooRanker, Ranking)>();
    check::<(Audit<'_>, Baseline, Stability, Omission, RandomSubsets, Subset)>();
    check::<(Lda<String>, Scatter<u8>, Features<'_>, Confusion<u8>, Rule<u8>, Priors, WilksStep)>();
};

#[test]
fn a_class_table_lists_bins_by_size_and_keeps_close_means_apart() {
    let bins = Bins::from_edges(&[-5.0, 5.0, 20.0]).unwrap();
    let age = bins.character("age", &[None, Some(30.0), Some(7.0), Some(0.0), Some(-9.0)]).unwrap();
    let table =
        condmean::ClassTable::new(&[0.5, 0.4, 0.3, 0.2, 0.1].map(|x| 1e5 + x), &[age]).unwrap();
    let expected = [
        "age        size          mean",
        "< -5          1  100000.10000",
        "[-5, 5)       1  100000.20000",
        "[5, 20)       1  100000.30000",
        "≥ 20          1  100000.40000",
        "(missing)     1  100000.50000",
    ];
    assert_eq!(table.to_string(), expected.join("\n"));
}
