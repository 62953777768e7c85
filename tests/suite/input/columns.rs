//! Partitions, characters, missing values and other libraries' arrays.

use std::collections::HashMap;

use condmean::{Character, Features, Lda, Partition, SooRanker, Table, VarianceDecomposition};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::*;

/// Asserts the labels, and the classes that a plain map gives them.
#[track_caller]
pub fn same_as_plain(character: &Character, labels: &[Option<String>]) {
    let mut numbers = HashMap::new();
    let mut sizes = Vec::new();
    for (label, class) in labels.iter().zip(character.partition().class_indexes()) {
        assert_eq!(*numbers.entry(label).or_insert(sizes.len()), class);
        sizes.resize(numbers.len(), 0);
        sizes[class] += 1;
    }
    assert_eq!(character.partition().class_sizes(), sizes);
    assert!(character.labels().eq(labels.iter().map(Option::as_deref)));
}

proptest! {
    #![proptest_config(config(100))]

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

    /// Enough levels to share the slots of the cache, to outgrow them, and to widen the codes.
    #[test]
    fn every_constructor_numbers_as_a_plain_map_does(levels in prop_oneof![1..12_i32, 200..700_i32], rows in 1..5000_usize, seed: u64) {
        let mut random = random(seed);
        let codes = Vec::from_iter((0..rows).map(|_| random.random_range(-1..levels)));
        let names = Vec::from_iter((0..levels).map(|level| format!("level {}", level - level % 7 / 6)));
        let labels = Vec::from_iter(codes.iter().map(|&code| names.get(code as usize).cloned()));
        same_as_plain(&Character::from_codes("c", &codes, &names).unwrap(), &labels);
        same_as_plain(&Character::with_missing("c", &labels).unwrap(), &labels);
        let texts = Vec::from_iter(codes.iter().map(|code| Some(code.to_string())));
        same_as_plain(&Character::new("c", &codes).unwrap(), &texts);

        let x = Vec::from_iter((0..rows).map(|row| (row == 0 || random.random_bool(0.7)).then_some(1.0)));
        let table = Table::new().with_numbers("x", &x).unwrap().with_character(Character::with_missing("c", &labels).unwrap());
        let kept = Vec::from_iter(labels.iter().zip(&x).filter(|(_, x)| x.is_some()).map(|(label, _)| label.clone()));
        same_as_plain(&table.unwrap().complete_rows(["x"]).unwrap().characters(["c"]).unwrap()[0], &kept);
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
fn a_code_without_a_label_is_refused() {
    refused(Character::from_codes("cut", &[0_u8, 2], &["a", "b"]), &["`cut`", "2 at row index 1"]);
    refused(Character::from_codes("cut", &[0, -1, -2], &["a"]), &["-2 at row index 2"]);
    refused(Character::from_codes("cut", &[u64::MAX], &["a"]), &["row index 0"]);
    refused(Character::from_codes("cut", &[0_u8; 0], &["a"]), &["0 rows"]);
}

#[test]
fn control_characters_in_errors_are_shown_as_text() {
    let name = "a\nb\u{1b}[2J\u{202e}";
    let table = Table::new().with_numbers(name, &[None, Some(1.0)]).unwrap();
    let errors = [
        table.numbers(name).map(drop),
        table.numbers("other").map(drop),
        Table::new().numbers(name).map(drop),
        table.clone().with_numbers(name, &[1.0, 2.0]).map(drop),
        table.with_character(Character::new(name, [1]).unwrap()).map(drop),
        Table::new().with_numbers(name, &[f64::NAN]).map(drop),
        Character::new(name, [0; 0]).map(drop),
        Err(condmean::Error::Overflow { what: name.into() }),
        Err(condmean::Error::Underflow { column: name.into() }),
    ];
    for error in errors {
        refused(error, &[r"a\nb\u{1b}[2J\u{202e}"]);
    }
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
fn the_penguins_missing_values_are_a_level_or_dropped_together() {
    let csv = Csv::with_gaps("penguins.csv");
    let names = ["species", "island", "sex", "year"];
    let mass =
        Vec::<Option<f64>>::from_iter(csv.text("body_mass_g").iter().map(|cell| cell.parse().ok()));
    let table =
        csv.characters(&names).into_iter().try_fold(Table::new(), Table::with_character).unwrap();
    let table = table.with_numbers("mass", &mass).unwrap();
    refused(table.numbers("mass"), &["mass", "row index 3"]);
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

    let values = ndarray::array![1.0_f32, 3.0, 5.0, 7.0];
    let groups = ndarray::array![0, 0, 1, 1];
    let parts = VarianceDecomposition::new(
        values.as_slice().unwrap(),
        &[Character::new("group", &groups).unwrap()],
    );
    assert_eq!(parts.unwrap().remainder(), 1.0);
}

/// The public types can be cloned, printed and shared, or this does not compile.
const _: () = {
    use condmean::*;

    const fn check<T: Clone + std::fmt::Debug + Send + Sync>() {}
    check::<(Partition, Character, Bins, Table, Response<'_>, ConditionalMean, Error)>();
    check::<(VarianceDecomposition, Anova, ClassTable, CellTable, SooRanker, Ranking)>();
    #[cfg(feature = "audit")]
    check::<(Audit<'_>, Baseline, Stability, Omission, RandomSubsets, Subset)>();
    check::<(Lda<String>, Scatter<u8>, Features<'_>, Confusion<u8>, Rule<u8>, Priors, WilksStep)>();
};

proptest! {
    #![proptest_config(config(100))]

    /// Integers have a path of their own, and a tuple goes through the hash set.
    #[test]
    fn integers_of_any_size_and_sign_are_numbered_as_other_labels(
        labels in prop::collection::vec(prop_oneof![-3..3_i64, -500..500_i64, any::<i64>(), Just(i64::MIN), Just(i64::MAX)], 1..600),
    ) {
        fn check<L: std::hash::Hash + Eq + std::fmt::Display + Copy>(labels: impl Iterator<Item = L>) {
            let labels = Vec::from_iter(labels);
            let character = Character::new("label", &labels).unwrap();
            assert_eq!(character.partition(), &Partition::from_labels(labels.iter().map(|&l| (l,))).unwrap());
            assert!(character.labels().zip(&labels).all(|(text, label)| text == Some(&label.to_string())));
        }
        check(labels.iter().copied());
        check(labels.iter().map(|&label| label as i8));
        check(labels.iter().map(|&label| label as u16));
        check(labels.iter().map(|&label| label as usize));
        check(labels.iter().map(|&label| i128::from(label) << 64));
        check(labels.iter().map(|&label| label > 0));
    }
}

#[test]
fn a_name_that_is_a_number_and_a_character_means_the_character() {
    let age = [10.0, 20.0, 50.0, 30.0, 60.0, 70.0];
    let binned = condmean::Bins::from_edges(&[40.0]).unwrap().character("age", &age).unwrap();
    let table = Table::new().with_numbers("age", &age).unwrap().with_character(binned.clone());
    let table = table.unwrap();
    let lda = Lda::fit(table.features(["age"]).unwrap(), &[0, 0, 0, 1, 1, 1]).unwrap();
    assert_eq!(lda.feature_names(), ["age=≥ 40"]);
    assert_eq!((table.character("age"), table.numbers("age")), (Ok(&binned), Ok(&age[..])));

    // A model that was fitted on the numbers still takes them.
    let numbers = Table::new().with_numbers("age", &age).unwrap();
    let lda = Lda::fit(numbers.features(["age"]).unwrap(), &[0, 0, 0, 1, 1, 1]).unwrap();
    assert_eq!(lda.posteriors(&table).unwrap(), lda.posteriors(&numbers).unwrap());
}

#[test]
fn dates_and_times_are_seconds_that_may_be_missing() {
    let table = Table::new().with_dates("day", [Some(-1), None, Some(19_523)]).unwrap();
    let table = table.with_times("sent", [Some(-1), Some(0), None]).unwrap();
    let midnights = [Some(-86_400.0), None, Some(1_686_787_200.0)];
    assert_eq!(table.numbers_with_gaps("day").unwrap(), midnights);
    refused(table.numbers("sent"), &["`sent`", "row index 2"]);
    assert_eq!(table.complete_rows(["day", "sent"]).unwrap().numbers("sent").unwrap(), [-1.0]);
    refused(table.clone().with_times("day", [0, 0, 0]), &["already"]);
    refused(table.with_dates("short", [0]), &["`short`", "3"]);

    // The first day of the year 0, and the last of the year 9999.
    let first = -719_528;
    let last = 2_932_896;
    assert_eq!(Table::new().with_dates("day", [first, last]).unwrap().row_count(), 2);
    for day in [first - 1, last + 1, i32::MIN] {
        refused(Table::new().with_dates("day", [0, day]), &["`day`", "row index 1"]);
    }
    refused(Table::new().with_times("sent", [1_700_000_000_000]), &["`sent`", "another unit"]);
}

#[test]
fn a_label_is_named_by_its_text() {
    let labels = ["2", "2", "2", "10", "10", "10"].map(condmean::Label::from);
    let scores = [0.0, 1.0, 0.5, 4.0, 5.0, 4.5];
    let rows = Features::row_major(&scores, 1);
    let lda = Lda::fit(&rows, &labels).unwrap();
    assert_eq!(lda.rule("10").unwrap().to_string(), lda.rule(&labels[3]).unwrap().to_string());
    assert_eq!(lda.roc(&rows, &labels, "10").unwrap().area(), 1.0);
    assert_eq!(lda.leave_one_out_rows(&rows, &labels).unwrap().roc("10").unwrap().area(), 1.0);
    assert_eq!(condmean::Roc::new(&scores, &labels, "2").unwrap().area(), 0.0);
    assert_eq!(lda.leave_one_out(&rows, &labels).unwrap().count("10", "10"), 3);
}

proptest! {
    #![proptest_config(config(8))]

    /// Enough rows for the codes to widen twice, with some labels that are too large to be their
    /// own keys, and from an iterator that does not know its length.
    #[test]
    fn many_integers_are_numbered_as_a_plain_map_does(levels in prop_oneof![300..3000_u32, 100_000..400_000_u32], seed: u64) {
        let mut random = random(seed);
        let labels = Vec::from_iter((0..150_000).map(|row| random.random_range(0..=levels.min(row * row.min(4) / 3)) << (row % 50 / 49 * 12)));
        let character = Character::new("id", &labels).unwrap();
        same_as_plain(&character, &Vec::from_iter(labels.iter().map(|label| Some(label.to_string()))));
        // A tuple is numbered by hashing.
        prop_assert!(character.partition() == &Partition::from_labels(labels.iter().map(|&label| (label,))).unwrap());
        prop_assert!(character.partition() == &Partition::from_labels(labels.iter().filter(|_| true)).unwrap());
    }
}

#[test]
fn labels_that_only_hash_alike_stay_apart() {
    #[derive(PartialEq, Eq)]
    struct Visit(u32, &'static str);
    impl std::hash::Hash for Visit {
        fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
            self.0.hash(state);
        }
    }
    assert_eq!(Partition::from_labels([Visit(1, "am"), Visit(1, "pm")]).unwrap().class_count(), 2);
}

proptest! {
    #![proptest_config(config(8))]

    /// Strings of every length around the keys' limits, which may differ in one byte or by a
    /// closing zero, and enough of them to outgrow the cache.
    #[test]
    fn strings_and_large_integers_are_numbered_as_a_plain_map_does(levels in prop_oneof![1..90_u64, 15_000..30_000_u64], seed: u64) {
        let mut random = random(seed);
        let draws = Vec::from_iter((0..40_000).map(|_| random.random_range(0..levels)));
        let text = |draw: u64| match (draw % 5, draw as usize / 5 % 20) {
            (0, 0) => None,
            (0, length) => Some("\0".repeat(length - 1)),
            (1, length) => Some(format!("{draw:é<length$}")),
            (2, length) => Some(format!("{draw:\0<length$}")),
            (_, length) => Some(format!("{draw:x>length$}")),
        };
        let labels = Vec::from_iter(draws.iter().copied().map(text));
        same_as_plain(&Character::with_missing("c", &labels).unwrap(), &labels);
        let owned = labels.iter().map(|label| label.as_deref().map(Box::<str>::from));
        same_as_plain(&Character::with_missing("c", owned).unwrap(), &labels);

        let integers = draws.iter().map(|&draw| (draw != 3).then_some((draw << (draw % 3 * 24)) as i64));
        let labels = Vec::from_iter(integers.clone().map(|label| label.map(|label| label.to_string())));
        same_as_plain(&Character::with_missing("c", integers).unwrap(), &labels);
    }
}

/// Few small labels are looked up as bytes, which their classes may outgrow.
#[test]
fn small_labels_after_many_large_ones_keep_their_classes() {
    for large in [0, 249, 250, 251, 255, 256, 300] {
        let labels = Vec::from_iter((1000..1000 + large).chain((0..5000).map(|row| row / 1000)));
        let hashed = Partition::from_labels(labels.iter().map(|&label| (label,))).unwrap();
        assert!(Partition::from_indexes(&labels).unwrap() == hashed, "{large}");
    }
}

/// Each width of code, and both sides of what fits a vector. Half of the levels first appear late,
/// and the largest key leaves unused ones.
#[test]
fn long_columns_are_numbered_as_a_plain_loop_does() {
    let mut random = random(1);
    for (levels, step) in [(2, 1), (21, 3), (63, 1), (64, 1), (256, 1), (40, 999), (70_000, 2)] {
        let rows = 200_007;
        let draw = |row| {
            step * random.random_range(if row < rows - 9000 { levels / 2 } else { 0 }..levels)
        };
        let labels = Vec::from_iter((0..rows).map(draw));
        let mut class_of = vec![None; levels * step];
        let mut first_rows = Vec::new();
        let mut sizes = Vec::new();
        for (row, &label) in labels.iter().enumerate() {
            if class_of[label].is_none() {
                class_of[label] = Some(sizes.len());
                first_rows.push(row);
                sizes.push(0);
            }
            sizes[class_of[label].unwrap()] += 1;
        }
        let partition = on_threads(5, || Partition::from_indexes(&labels).unwrap());
        assert!(partition.class_indexes().eq(labels.iter().map(|&label| class_of[label].unwrap())));
        assert!(partition.first_rows().eq(first_rows) && partition.class_sizes() == sizes);
        // Tuples are hashed.
        let hashed =
            on_threads(1, || Partition::from_labels(labels.iter().zip(std::iter::repeat(()))));
        assert!(partition == hashed.unwrap());
    }
}
