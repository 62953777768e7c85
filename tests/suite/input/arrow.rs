//! Arrow's types and encodings.

use std::sync::Arc;

use arrow_array::types::{Int8Type, Int16Type, Int32Type, IntervalDayTime, IntervalMonthDayNano};
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit, UnionFields};
use condmean::{Bins, CellTable, Character, ClassTable, Error, Lda, Table};
use proptest::prelude::*;
use rand::RngExt;

use super::columns::same_as_plain;
use crate::support::*;

fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("key", array.slice(0, array.len()))]).unwrap()
}

#[test]
fn a_slice_of_complete_floats_is_shared_and_still_checked() {
    let floats = Float64Array::from(vec![f64::NAN, 1.0, 2.0, f64::INFINITY]);
    let read = |length| Table::from_arrow(&batch(floats.slice(1, length)), &["key"], &[]);
    let table = read(2).unwrap();
    assert!(std::ptr::eq(table.numbers("key").unwrap(), &floats.values()[1..3]));
    refused(read(3), &["`key`", "row index 2"]);
}

fn cast(array: impl Array, to: DataType) -> ArrayRef {
    arrow_cast::cast(&array, &to).unwrap()
}

fn key(array: impl Array + 'static) -> Result<Vec<Character>, Error> {
    Table::from_arrow(&batch(array), &[], &["key"])?.characters(["key"])
}

fn labels(array: impl Array + 'static) -> String {
    Vec::from_iter(key(array).unwrap()[0].labels().map(|label| label.unwrap_or("-"))).join(" ")
}

fn numbers(array: impl Array + 'static) -> Result<Vec<Option<f64>>, Error> {
    Table::from_arrow(&batch(array), &["key"], &[])?.numbers_with_gaps("key")
}

#[test]
fn arrow_columns_of_every_kind() {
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

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn every_encoding_in_any_batches_gives_the_plain_classes(levels in prop_oneof![1..9_i32, 200..700_i32], step in prop::sample::select(&[1, -3, 1_000_003][..]), missing_rate in prop::sample::select(&[0.0, 0.2][..]), size in 100..3000_usize, seed: u64) {
        use DataType::*;
        let mut random = random(seed);
        let values = Vec::from_iter((0..2500).map(|_| (!random.random_bool(missing_rate)).then(|| random.random_range(0..levels) * step)));
        let digits = Vec::from_iter(values.iter().map(|value| value.map(|value| value.to_string())));
        // Lengths on both sides of those that fit an integer, with empty and zero bytes.
        let word = |value: i32| "\0".repeat(value.unsigned_abs() as usize % 19) + &value.to_string()[usize::from(value == 0)..];
        let words = Vec::from_iter(values.iter().map(|value| value.map(word)));
        let dictionary = |values| Dictionary(Box::new(Int16), Box::new(values));
        let sources: [(ArrayRef, _, _); 2] = [
            (Arc::new(Int32Array::from(values)), digits, vec![Int32, Int64, Float64, Decimal128(20, 2), dictionary(Int32)]),
            (Arc::new(StringArray::from(words.clone())), words, vec![Utf8, LargeUtf8, Utf8View, Binary, dictionary(Utf8)]),
        ];
        for (source, expected, types) in sources {
            let cut = |array: &ArrayRef| Vec::from_iter((0..2500).step_by(size).map(|start| array.slice(start, size.min(2500 - start))));
            for to in types {
                // Slices of one array share its dictionary; arrays cast one by one each have their
                // own.
                let apart = cut(&source).into_iter().map(|slice| cast(slice, to.clone())).collect();
                for arrays in [cut(&cast(source.clone(), to)), apart] {
                    let batches = Vec::from_iter(arrays.into_iter().map(batch));
                    let table = Table::from_arrow_batches(&batches, &[], &["key"]).unwrap();
                    same_as_plain(&table.characters(["key"]).unwrap()[0], &expected);
                }
            }
        }
    }
}

#[test]
fn batches_share_one_type_and_one_count_of_rows() {
    let floats = |values: &[f64]| batch(Float64Array::from(values.to_vec()));
    let batches = [floats(&[1.0, 2.0]), floats(&[]), floats(&[3.0, f64::NAN])];
    refused(Table::from_arrow_batches(&batches, &["key"], &[]), &["`key`", "row index 3"]);
    refused(Table::from_arrow_batches(&batches, &[], &["key"]), &["`key`", "NaN", "row index 3"]);
    refused(Table::from_arrow_batches(&[], &[], &["key"]), &["0 rows"]);
    let batches = [floats(&[1.0]), batch(Int8Array::from(vec![1]))];
    refused(Table::from_arrow_batches(&batches, &[], &["key"]), &["Float64", "Int8 in batch 1"]);
}

#[test]
fn equal_values_meet_whatever_their_type() {
    use DataType::*;
    let seconds = || TimestampSecondArray::from(vec![0, 86_400]);
    let families: [Vec<ArrayRef>; 5] = [
        [Int64, UInt8, Float64, Float16, Decimal128(9, 2), Boolean]
            .map(|to| cast(Int64Array::from(vec![0, 1]), to))
            .into(),
        [Int64, Float64, Float32]
            .map(|to| cast(Int64Array::from(vec![1 << 30, 1 << 60]), to))
            .into(),
        [Float32, Float64, Decimal128(12, 7)]
            .map(|to| cast(Float32Array::from(vec![0.1, 1e-6]), to))
            .into(),
        ["UTC", "Europe/Rome", "+05:30"]
            .map(|zone| Arc::new(seconds().with_timezone(zone)) as _)
            .into(),
        [Date32, Date64, Timestamp(TimeUnit::Nanosecond, None)]
            .map(|to| cast(seconds(), to))
            .into(),
    ];
    for family in &families {
        let mut cells = CellTable::new();
        for fitted in family {
            cells.push(&[1.0, 3.0], &key(fitted.clone()).unwrap()).unwrap();
            let table = ClassTable::new(&[1.0, 3.0], &key(fitted.clone()).unwrap()).unwrap();
            for given in family {
                let answers = table.predict(&key(given.clone()).unwrap()).unwrap();
                assert_eq!([answers[0].mean, answers[1].mean], [1.0, 3.0], "{fitted:?} {given:?}");
            }
        }
        assert_eq!(cells.cell_count(), 2);
    }
    let table = ClassTable::new(&[1.0, 3.0], &key(seconds()).unwrap()).unwrap();
    refused(table.predict(&key(seconds().with_timezone("UTC")).unwrap()), &["`key`", "zone"]);
}

#[test]
fn awkward_types_have_readable_labels() {
    assert_eq!(key(Float64Array::from(vec![0.0, -0.0, 1.0])).unwrap()[0].levels().len(), 2);
    assert_eq!(labels(Float32Array::from(vec![-0.0, 17.0, 4.1])), "0 17 4.1");
    assert_eq!(
        labels(TimestampSecondArray::from(vec![60]).with_timezone("Europe/Rome")),
        "1970-01-01T00:01:00Z"
    );
    let bytes = FixedSizeBinaryArray::try_from_iter([*b"US", [0xff, 0], *b"\\x"].into_iter());
    assert_eq!(labels(bytes.unwrap()), r"US \xff00 \x5c78");
    assert_eq!(labels(NullArray::new(2)), "- -");
    let zoned = Arc::new(TimestampSecondArray::from(vec![60]).with_timezone("UTC"));
    assert_eq!(
        labels(DictionaryArray::<Int16Type>::new(vec![0].into(), zoned)),
        "1970-01-01T00:01:00Z"
    );
    assert_eq!(
        labels(DictionaryArray::<Int16Type>::new(
            vec![None].into(),
            Arc::new(StringArray::new_null(0))
        )),
        "-"
    );

    let values = Float64Array::from(vec![Some(1.5), None, Some(2.0)]);
    let runs = RunArray::<Int32Type>::try_new(&vec![2, 3, 6].into(), &values).unwrap().slice(1, 4);
    assert_eq!(numbers(runs.clone()).unwrap(), [Some(1.5), None, Some(2.0), Some(2.0)]);
    assert_eq!(labels(runs), "1.5 - 2 2");
}

#[test]
fn numbers_keep_their_digits_or_are_refused() {
    let large = || Int64Array::from(vec![1 << 60, (1 << 60) + 1, (1 << 60) + 100]);
    refused(numbers(large()), &["`key`", "1152921504606846977", "row index 1"]);
    refused(numbers(cast(large(), DataType::Decimal128(30, 2))), &["row index 1"]);
    refused(numbers(UInt64Array::from(vec![u64::MAX])), &["row index 0"]);
    refused(numbers(Int64Array::from(vec![-(1 << 53) - 1])), &["row index 0"]);
    let decimal = cast(StringArray::from(vec!["4.1", "0.3"]), DataType::Decimal128(38, 30));
    assert_eq!(numbers(decimal).unwrap(), [Some(4.1), Some(0.3)]);

    let halves = numbers(cast(Float64Array::from(vec![0.1, 0.0999]), DataType::Float16)).unwrap();
    let binned = Bins::from_edges(&[0.1]).unwrap().character("x", &halves).unwrap();
    assert_eq!(Vec::from_iter(binned.labels().flatten()), ["≥ 0.1", "< 0.1"]);
}

#[test]
fn a_sum_of_half_precision_features_is_dependent() {
    let (x, labels) = clouds(200, 2, 2, 0);
    let half = |values: Vec<f64>| cast(Float64Array::from(values), DataType::Float16);
    let columns = [x.column(0).into_owned(), x.column(1).into_owned(), x.column_sum()];
    let names = ["a", "b", "sum"];
    let batch = RecordBatch::try_from_iter(
        names.into_iter().zip(columns.map(|column| half(column.data.into()))),
    );
    let table = Table::from_arrow(&batch.unwrap(), &names, &[]).unwrap();
    assert_eq!(Lda::fit(table.features(names).unwrap(), &labels).unwrap().rank(), 2);
}

#[test]
fn a_batch_of_type_null_is_all_missing() {
    let words = || StringArray::from(vec!["a", "b"]);
    let runs = RunArray::<Int16Type>::try_new(&vec![1, 2].into(), &words()).unwrap();
    let coded = DictionaryArray::<Int8Type>::from_iter(["a", "b"]);
    let nulls = || batch(NullArray::new(1));
    for typed in [batch(words()), batch(runs), batch(coded)] {
        let table = Table::from_arrow_batches(&[nulls(), typed, nulls()], &[], &["key"]).unwrap();
        assert!(table.character("key").unwrap().labels().eq([None, Some("a"), Some("b"), None]));
    }
    let floats = || batch(Float32Array::from(vec![4.1]));
    let table = Table::from_arrow_batches(&[nulls(), floats()], &["key"], &["key"]).unwrap();
    assert_eq!(table.numbers_with_gaps("key").unwrap(), [None, Some(4.1)]);
    assert!(table.character("key").unwrap().labels().eq([None, Some("4.1")]));
    assert_eq!(numbers(NullArray::new(1)).unwrap(), [None]);
    let mixed = Table::from_arrow_batches(&[nulls(), floats(), batch(words())], &[], &["key"]);
    refused(mixed, &["Float32 in batch 1", "Utf8 in batch 2"]);
}

#[test]
fn different_values_never_share_a_level() {
    let mut lists = builder::ListBuilder::new(builder::StringBuilder::new());
    lists.extend([Some(vec![Some("a, b")]), Some(vec![Some("a"), Some("b")])]);
    let lists = lists.finish();
    refused(key(lists.clone()), &["`key`", "List"]);
    refused(key(DictionaryArray::<Int8Type>::new(vec![0, 1].into(), Arc::new(lists))), &["List"]);
    let fields = [(0, DataType::Int32), (1, DataType::Utf8)]
        .map(|(id, of)| (id, Arc::new(Field::new("x", of, false))));
    let children: Vec<ArrayRef> =
        vec![Arc::new(Int32Array::from(vec![1, 1])), Arc::new(StringArray::from(vec!["1", "1"]))];
    let union =
        UnionArray::try_new(UnionFields::from_iter(fields), vec![0, 1].into(), None, children);
    refused(key(union.unwrap()), &["`key`", "Union"]);

    let huge = || vec![0, 0, i64::MAX - 1, i64::MAX, i64::MIN];
    refused(key(DurationSecondArray::from(huge())), &["`key`", "row index 2"]);
    refused(key(DurationMillisecondArray::from(huge())), &["`key`", "row index 4"]);
    let parts = [i32::MIN, -1001, -1, 0, 1, 1001, i32::MAX];
    let pairs = || parts.into_iter().flat_map(|first| parts.map(|second| (first, second)));
    let arrays: [(ArrayRef, usize); 4] = [
        (Arc::new(DurationNanosecondArray::from(huge())), 4),
        (Arc::new(IntervalYearMonthArray::from(parts.to_vec())), 7),
        (
            Arc::new(IntervalDayTimeArray::from_iter_values(
                pairs().map(|(days, milliseconds)| IntervalDayTime::new(days, milliseconds)),
            )),
            49,
        ),
        (
            Arc::new(IntervalMonthDayNanoArray::from_iter_values(pairs().map(|(months, high)| {
                IntervalMonthDayNano::new(months, 0, i64::from(high) << 32)
            }))),
            49,
        ),
    ];
    for (array, count) in arrays {
        assert_eq!(key(array).unwrap()[0].levels().len(), count);
    }
}

#[test]
fn ordered_dictionaries_and_durations_are_listed_in_their_order() {
    let listed = |batches: &[RecordBatch]| {
        let table = Table::from_arrow_batches(batches, &[], &["key"]).unwrap();
        let characters = table.characters(["key"]).unwrap();
        let classes = ClassTable::new(&vec![0.0; table.row_count()], &characters).unwrap();
        let classes = classes.classes(1).unwrap();
        Vec::from_iter(classes.iter().map(|class| class.labels[0].unwrap_or("-"))).join(" ")
    };
    let coded = |keys: &[Option<i8>], words: &[&str], is_ordered: bool| {
        let words = Arc::new(StringArray::from(words.to_vec()));
        let array = DictionaryArray::<Int8Type>::new(keys.to_vec().into(), words);
        let field =
            Field::new("key", array.data_type().clone(), true).with_dict_is_ordered(is_ordered);
        RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(array)]).unwrap()
    };
    let keys = [Some(2), None, Some(0), Some(1)];
    let grades = ["low", "medium", "high"];
    assert_eq!(listed(&[coded(&keys, &grades, true)]), "low medium high -");
    assert_eq!(listed(&[coded(&keys, &grades, false)]), "high low medium -");
    let batches =
        [coded(&[Some(1), Some(0)], &["low", "high"], true), coded(&[Some(1)], &grades, true)];
    assert_eq!(listed(&batches), "low medium high");

    let waits = DurationSecondArray::from(vec![Some(120), None, Some(5), Some(-7), Some(30)]);
    assert_eq!(listed(&[batch(waits)]), "-PT7S PT5S PT30S PT120S -");
}

#[test]
fn an_empty_zone_is_none_and_the_end_of_the_calendar_is_refused() {
    let minute = || TimestampSecondArray::from(vec![60]);
    assert_eq!(labels(minute().with_timezone("")), labels(minute()));
    assert_eq!(numbers(minute().with_timezone("")).unwrap(), [Some(60.0)]);
    for (seconds, zone) in
        [(8_210_266_876_799, "+05:00"), (-8_334_601_228_800, "-05:00"), (i64::MIN, "Europe/Rome")]
    {
        let times = || TimestampSecondArray::from(vec![0, 0, seconds]).with_timezone(zone);
        refused(key(times()), &["`key`", "row index 2"]);
        refused(numbers(times()), &["`key`", "row index 2"]);
    }
}

#[test]
fn dates_and_timestamps_among_the_numbers_are_seconds_on_their_own_clock() {
    use DataType::*;
    use TimeUnit::*;
    let days = || Date32Array::from(vec![Some(-1), None, Some(19_523)]);
    let expected = Table::new().with_dates("key", [Some(-1), None, Some(19_523)]).unwrap();
    let coded = Dictionary(Box::new(Int8), Box::new(Date32));
    let timestamps =
        [Second, Millisecond, Microsecond, Nanosecond].map(|unit| Timestamp(unit, None));
    for to in timestamps.into_iter().chain([Date32, Date64, coded]) {
        assert_eq!(numbers(cast(days(), to)), expected.numbers_with_gaps("key"));
    }
    assert_eq!(numbers(TimestampMillisecondArray::from(vec![-1500])).unwrap(), [Some(-1.5)]);

    // Noon in UTC on 15 January and on 15 July 2023, when Rome has summer time.
    let noons = [1_673_784_000, 1_689_422_400];
    let zoned = |zone: &str| TimestampSecondArray::from(noons.to_vec()).with_timezone(zone);
    for (zone, hours) in [("UTC", [0.0; 2]), ("Europe/Rome", [1.0, 2.0]), ("-03:30", [-3.5; 2])] {
        let local = [0, 1].map(|row| Some(noons[row] as f64 + 3600.0 * hours[row]));
        assert_eq!(numbers(zoned(zone)).unwrap(), local);
    }
    refused(numbers(zoned("Europe/Atlantis")), &["`key`", "`Europe/Atlantis`"]);
    refused(numbers(Date32Array::from(vec![0, i32::MAX])), &["`key`", "row index 1"]);
    refused(numbers(DurationSecondArray::from(vec![1])), &["`key`", "not numbers"]);
}
