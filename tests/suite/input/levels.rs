//! New labels meet the known ones, fall back if unseen, and are refused if they cannot match.

use condmean::{Bins, CellTable, Character, ClassTable, Error, Lda, Table};

use crate::support::*;

fn column<L: std::hash::Hash + Eq + std::fmt::Display>(labels: &[L]) -> [Character; 1] {
    [Character::new("key", labels).unwrap()]
}

fn depths(table: &ClassTable, characters: &[Character]) -> Vec<usize> {
    table.predict(characters).unwrap().iter().map(|answer| answer.depth).collect()
}

#[test]
fn numbers_meet_by_value_and_text_by_its_spelling() {
    let numbers = ClassTable::new(&[1.0, 3.0], &column(&[1, 20])).unwrap();
    assert_eq!(depths(&numbers, &column(&["1.0", "2e1", "3", "other"])), [1, 1, 0, 0]);
    assert_eq!(numbers.predict_row(&[Some("20.0")]).unwrap().mean, 3.0);
    refused(numbers.predict(&column(&["north"])), &["`key`", "numbers", "text"]);

    let text = ClassTable::new(&[1.0, 3.0], &column(&["1.1", "07"])).unwrap();
    assert_eq!(depths(&text, &column(&["1.10", "7", "other"])), [0, 0, 0]);
    assert_eq!(depths(&text, &column(&[7, 8])), [1, 0]);
}

#[test]
fn a_cell_table_keeps_apart_what_one_pass_would() {
    let mut text = CellTable::new();
    text.push(&[1.0], &column(&["1.1"])).unwrap();
    text.push(&[2.0], &column(&["1.10"])).unwrap();
    assert_eq!(text.cell_count(), 2);

    let mut numbers = CellTable::new();
    numbers.push(&[1.0, 2.0], &column(&[1, 2])).unwrap();
    numbers.push(&[1.0, 2.0, 3.0], &column(&["01", "1", "2.0"])).unwrap();
    refused(numbers.push(&[1.0], &column(&["north"])), &["`key`"]);
    assert_eq!(
        Vec::from_iter(numbers.characters().unwrap()[0].levels().flatten()),
        ["1", "2", "01"]
    );
}

#[test]
fn other_bins_are_refused_and_an_unseen_bin_falls_back() {
    let cut = |edges: &[f64], values: &[f64]| {
        [Bins::from_edges(edges).unwrap().character("key", values).unwrap()]
    };
    let fitted = cut(&[10.0, 20.0], &[5.0, 25.0]);
    let table = ClassTable::new(&[1.0, 3.0], &fitted).unwrap();
    let mut cells = CellTable::new();
    cells.push(&[1.0, 3.0], &fitted).unwrap();
    assert_eq!(depths(&table, &cut(&[10.0, 20.0], &[15.0, 30.0])), [0, 1]);
    assert_eq!(
        depths(&table, &cut(&[10_f64.next_down(), 20_f64.next_up()], &[0.0, 15.0, 30.0])),
        [1, 0, 1]
    );
    for other in [
        cut(&[9.0], &[5.0]),
        cut(&[10.0, 21.0], &[15.0]),
        cut(&[], &[5.0]),
        column(&[5]),
        column(&["low"]),
    ] {
        refused(table.predict(&other), &["`key`", "bins"]);
        refused(table.predict_row(&[other[0].levels().next().unwrap()]), &["`key`", "bins"]);
        refused(cells.push(&[1.0], &other), &["`key`", "bins"]);
    }
    assert_eq!(cells.row_count(), 2);
    refused(ClassTable::new(&[1.0], &column(&[5])).unwrap().predict(&fitted), &["`key`", "bins"]);
}

#[test]
fn swapped_labels_are_refused_and_shared_ones_are_not() {
    let fit = |columns: [(&str, [&str; 2]); 2]| {
        ClassTable::new(
            &[1.0, 3.0],
            &columns.map(|(name, labels)| Character::new(name, labels).unwrap()),
        )
        .unwrap()
    };
    let table = fit([("region", ["north", "south"]), ("sex", ["f", "m"])]);
    for labels in [
        &[Some("f"), Some("north")][..],
        &[Some("f"), Some("west")],
        &[None, Some("north")],
        &[Some("f")],
    ] {
        refused(table.predict_row(labels), &["`region`", "`sex`"]);
    }
    assert_eq!(table.predict_row(&[Some("west"), Some("f")]).unwrap().depth, 0);

    let flights = fit([("origin", ["JFK", "EWR"]), ("destination", ["LAX", "JFK"])]);
    refused(flights.predict_row(&[Some("LAX"), Some("EWR")]), &["`origin`"]);
    for destination in ["JFK", "SFO"] {
        assert_eq!(flights.predict_row(&[Some("LAX"), Some(destination)]).unwrap().depth, 0);
    }
    assert_eq!(flights.predict_row(&[Some("JFK"), Some("EWR")]).unwrap().depth, 1);
}

#[test]
fn levels_are_listed_in_reading_order() {
    let sorted =
        ["-9007199254740993", "-9007199254740992", "2", "5 years", "10", "NaN", "apple"].map(Some);
    let labels = Vec::from_iter(sorted.into_iter().chain([None]).rev());
    let table =
        ClassTable::new(&[0.0; 8], &[Character::with_missing("key", &labels).unwrap()]).unwrap();
    assert!(
        table.classes(1).unwrap().iter().map(|class| class.labels[0]).eq(labels.into_iter().rev())
    );
}

#[test]
fn coded_levels_keep_their_order_when_rows_are_dropped() {
    let grade = Character::from_codes("grade", &[2, -1, 0, 1, 3], &["low", "fair", "high", "top"]);
    let table = Table::new().with_character(grade.unwrap()).unwrap();
    let table =
        table.with_numbers("x", &[Some(1.0), Some(2.0), Some(3.0), None, Some(5.0)]).unwrap();
    let table = table.complete_rows(["x"]).unwrap();
    let classes =
        ClassTable::new(table.numbers("x").unwrap(), &table.characters(["grade"]).unwrap());
    let labels = [Some("low"), Some("high"), Some("top"), None];
    assert!(classes.unwrap().classes(1).unwrap().iter().map(|class| class.labels[0]).eq(labels));
}

#[test]
fn callers_can_match_a_level_that_is_unseen_or_cannot_be_compared() {
    let table_of =
        |labels: &[&str]| Table::new().with_character(column(labels)[0].clone()).unwrap();
    let soils = table_of(&["clay", "clay", "loam", "clay", "loam", "loam"]);
    let lda = Lda::fit(soils.features(["key"]).unwrap(), &[0, 0, 0, 1, 1, 1]).unwrap();
    let numbers = ClassTable::new(&[1.0, 3.0], &column(&[1, 20])).unwrap();
    let binned = Bins::from_edges(&[2.0]).unwrap().character("key", &[1.0, 3.0]).unwrap();
    let binned = ClassTable::new(&[1.0, 3.0], &[binned]).unwrap();
    for error in [
        lda.scatter().clone().push(&table_of(&["clay", "sand"]), &[0, 1]).unwrap_err(),
        numbers.predict(&column(&["sand"])).unwrap_err(),
        binned.predict_row(&[Some("sand")]).unwrap_err(),
    ] {
        let Error::UnknownLevel { column, label, .. } = error else { panic!("{error}") };
        assert_eq!([column, label], ["key", "sand"]);
    }
}

#[test]
fn any_numeric_label_type_meets_an_equal_value() {
    use std::fmt::{Display, Formatter, Result};
    use std::num::{NonZeroU32, Wrapping};

    #[derive(Hash, PartialEq, Eq)]
    struct Id(i16);
    impl Display for Id {
        fn fmt(&self, out: &mut Formatter<'_>) -> Result {
            write!(out, "{}", self.0)
        }
    }
    let table = ClassTable::new(&[1.0, 3.0], &column(&["1.0", "2.0"])).unwrap();
    let two = NonZeroU32::new(2).unwrap();
    for given in [
        column(&[2_u32]),
        column(&[two]),
        column(&[Wrapping(2_u8)]),
        column(&[Box::new(2_u64)]),
        column(&[2_u128]),
        column(&[2_isize]),
        column(&[Id(2), Id(-1)]),
        [Character::with_missing("key", [Some(two), None]).unwrap()],
        [Character::from_codes("key", &[0], &[2.0]).unwrap()],
    ] {
        assert_eq!(table.predict(&given).unwrap()[0].mean, 3.0);
    }
    assert_eq!(depths(&table, &column(&[true])), [1]);
    for text in [column(&["2"]), column(&['2']), column(&["255"])] {
        assert_eq!(depths(&table, &text), [0]);
    }

    // An enum's variants are words, even if some print as their own discriminants.
    #[derive(Hash, PartialEq, Eq, Clone, Copy)]
    enum Children {
        None,
        One,
        More,
    }
    impl Display for Children {
        fn fmt(&self, out: &mut Formatter<'_>) -> Result {
            out.pad(["0", "1", "2+"][*self as usize])
        }
    }
    let table = ClassTable::new(&[1.0, 3.0], &column(&[Children::None, Children::One])).unwrap();
    assert_eq!(depths(&table, &column(&[Children::More])), [0]);
}

#[test]
fn a_table_is_predicted_as_its_characters_are_and_its_numbers_are_cut() {
    let bins = Bins::from_edges(&[4.1, 10.0, 20.0, 30.0]).unwrap();
    let sex = |labels: &[&str]| Character::new("sex", labels).unwrap();
    let ages = bins.character("age", &[Some(1.0), Some(5.0), Some(40.0), None]).unwrap();
    let fitted =
        ClassTable::new(&[1.0, 2.0, 4.0, 8.0], &[ages, sex(&["f", "m", "f", "f"])]).unwrap();

    let age = [Some(4.1_f32), Some(15.0), Some(25.0), Some(30.0), None];
    let characters = [sex(&["m", "m", "f", "m", "f"]), bins.character("age", &age).unwrap()];
    let expected = fitted.predict(&characters).unwrap();
    assert_eq!(Vec::from_iter(expected.iter().map(|answer| answer.depth)), [2, 0, 0, 1, 2]);
    let sexes = Table::new().with_character(characters[0].clone()).unwrap();
    refused(fitted.predict_table(&sexes), &["`age`"]);
    let raw = sexes.clone().with_numbers("age", &age).unwrap();
    assert_eq!(fitted.predict_table(&raw).unwrap(), expected);
    // Where a name is both, it means the character.
    let both = sexes.with_numbers("age", &[0.0; 5]).unwrap().with_character(characters[1].clone());
    assert_eq!(fitted.predict_table(&both.unwrap()).unwrap(), expected);

    assert_eq!(ClassTable::new(&[1.0], &[]).unwrap().predict_table(&raw).unwrap().len(), 5);
    let unbinned = ClassTable::new(&[1.0], &[Character::new("age", [30]).unwrap()]).unwrap();
    refused(unbinned.predict_table(&raw), &["`age`", "only a numeric column"]);
}
