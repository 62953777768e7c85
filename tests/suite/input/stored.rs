//! What is stored loads again, and what is damaged is refused.
//!
//! The files in `fixtures/stored` are what each version wrote: version 1, unless the name says
//! otherwise. They must never be regenerated.

use condmean::{
    Bins, CellTable, Character, ClassTable, Features, Lda, SooRanker, VarianceDecomposition,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::packed::from_packed;
use crate::support::*;

/// Every copy of `value` with one part replaced or removed.
fn damaged(value: &Value) -> Vec<Value> {
    let mut copies = vec![
        json!(null),
        json!(-1),
        json!(0),
        json!(0.5),
        json!(1e308),
        json!(4_000_000_000_u32),
        json!([]),
    ];
    let keys: Vec<String> = match value {
        Value::Array(items) => (0..items.len().min(4)).map(|at| at.to_string()).collect(),
        Value::Object(fields) => fields.keys().cloned().collect(),
        _ => vec![],
    };
    for pointer in keys.iter().map(|key| format!("/{key}")) {
        for part in damaged(value.pointer(&pointer).unwrap()) {
            copies.push(value.clone());
            *copies.last_mut().unwrap().pointer_mut(&pointer).unwrap() = part;
        }
    }
    if let Some([first, rest @ ..]) = value.as_array().map(Vec::as_slice) {
        copies.extend([json!(rest), json!([&[first.clone(), first.clone()], rest].concat())]);
    }
    copies
}

pub fn fixture(file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A user's record, with a stored value among its own fields.
#[derive(Serialize, Deserialize)]
struct Flattened<T> {
    author: String,
    #[serde(flatten)]
    inner: T,
    #[serde(flatten)]
    others: std::collections::BTreeMap<String, Value>,
}

/// The stored JSON `text` with further `fields`: with its keys sorted, and as they were written.
fn among(fields: &str, text: &[u8]) -> [String; 2] {
    let written = str::from_utf8(text).unwrap().replacen('{', &format!("{{{fields}"), 1);
    [serde_json::from_str::<Value>(&written).unwrap().to_string(), written]
}

/// Checks that the stored JSON `text` loads when flattened, and can be written and read so again.
fn check_flattened<T: Serialize + DeserializeOwned>(text: &[u8]) {
    let plain: T = serde_json::from_slice(text).unwrap();
    for text in among(r#""author":"a","note":1,"#, text) {
        let loaded: Flattened<T> = serde_json::from_str(&text).unwrap();
        let Flattened::<T> { inner, others, .. } =
            serde_json::from_str(&serde_json::to_string(&loaded).unwrap()).unwrap();
        assert_eq!((json!(inner), json!(others)), (json!(plain), json!({ "note": 1 })));
    }
}

/// `answers` uses a value, and must give the same for the fresh one and the one in `name.json`.
pub fn check<T: Serialize + DeserializeOwned>(
    name: &str,
    fresh: &T,
    answers: impl Fn(&T) -> Result<Vec<f64>, condmean::Error>,
) {
    let text = serde_json::to_string(fresh).unwrap();
    let mut bytes = postcard::to_stdvec(fresh).unwrap();
    assert_eq!(answers(&serde_json::from_str(&text).unwrap()), answers(fresh));
    assert_eq!(answers(&serde_json::from_str(&json!(fresh).to_string()).unwrap()), answers(fresh));
    assert_eq!(answers(&postcard::from_bytes(&bytes).unwrap()), answers(fresh));
    bytes[0] = 99;
    assert!(postcard::from_bytes::<T>(&bytes).is_err());
    // A `Value` sorts its keys, which puts the version after fields that make no sense here.
    let mut newer = json!(fresh);
    for field in newer.as_object_mut().unwrap().values_mut() {
        *field = json!(99);
    }
    refused(serde_json::from_str::<T>(&newer.to_string()), &["version 99"]);
    refused(serde_json::from_str::<T>(r#"{"version":99,"new":0}"#), &["version 99"]);

    let text = fixture(&format!("{name}.json"));
    check_flattened::<T>(&text);
    let stored: Value = serde_json::from_slice(&text).unwrap();
    for loaded in [serde_json::from_slice(&text), serde_json::from_value(stored.clone())] {
        all_close(&answers(&loaded.unwrap()).unwrap(), &answers(fresh).unwrap(), 1e-9);
    }
    refused(serde_json::from_slice::<T>(&text[..text.len() / 2]), &["EOF"]);
    let copies = damaged(&stored);
    let loaded = Vec::from_iter(
        copies.iter().filter_map(|copy| serde_json::from_value::<T>(copy.clone()).ok()),
    );
    // Some changes give another valid value. That too must answer with numbers or an error.
    assert!(2 * loaded.len() < copies.len(), "{} of {} loaded", loaded.len(), copies.len());
    assert!(loaded.iter().flat_map(answers).flatten().all(f64::is_finite));
}

/// What `name.json` holds, which `name.postcard` must hold too.
fn in_both_formats<T: Serialize + DeserializeOwned>(name: &str) -> T {
    let from_text: T = serde_json::from_slice(&fixture(&format!("{name}.json"))).unwrap();
    let from_bytes: T = postcard::from_bytes(&fixture(&format!("{name}.postcard"))).unwrap();
    assert_eq!(json!(from_text), json!(from_bytes));
    from_text
}

#[test]
fn a_binary_format_loads_every_version() {
    for version in ["", "_v2"] {
        assert_eq!(in_both_formats::<Bins>(&format!("bins{version}")).edges(), [15.6, 17.4, 18.7]);
        let table: ClassTable = in_both_formats(&format!("class_table{version}"));
        assert_eq!(table.classes(2).unwrap().len(), 8);
        assert_eq!(in_both_formats::<CellTable>(&format!("cell_table{version}")).row_count(), 342);
    }
}

/// `.ci/run` also runs this with serde_json's `arbitrary_precision`, which changes how numbers
/// reach a loader.
#[test]
fn sorted_keys_keep_every_number() {
    let rows = Features::row_major(&[0.1, 1.3, 4.7, 5.9], 1);
    // Only `arbitrary_precision` lets a JSON value hold more than 64 bits.
    let largest = if serde_json::to_value(u128::MAX).is_ok() { u128::MAX } else { u64::MAX.into() };
    let lda = Lda::fit(&rows, &[7, 7, largest, largest]).unwrap();
    assert_eq!(serde_json::from_value::<Lda<u128>>(json!(lda)).unwrap(), lda);
    assert_eq!(serde_json::from_str::<Lda<u128>>(&json!(lda).to_string()).unwrap(), lda);

    let text = fixture("lda.json");
    let sorted = serde_json::from_slice::<Value>(&text).unwrap().to_string();
    let expected: Lda<String> = serde_json::from_slice(&text).unwrap();
    assert_eq!(serde_json::from_str::<Lda<String>>(&sorted).unwrap(), expected);
}

/// All types share one loader, and a model is the one with another stored type inside it.
#[test]
fn tagged_and_untagged_enums_load() {
    #[derive(Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Model(Lda<String>),
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Cuts(Bins),
        Model(Box<Lda<String>>),
    }
    for text in ["lda.json", "lda_2/shrunk.json"].map(fixture) {
        let plain: Lda<String> = serde_json::from_slice(&text).unwrap();
        for text in among(r#""type":"Model","#, &text) {
            let Tagged::Model(lda) = serde_json::from_str(&text).unwrap();
            assert_eq!(lda, plain);
            assert!(
                matches!(serde_json::from_str(&text), Ok(Untagged::Model(lda)) if *lda == plain)
            );
        }
    }
    for text in ["bins.json", "bins_v2.json"].map(fixture) {
        let loaded = serde_json::from_slice(&text);
        assert!(matches!(loaded, Ok(Untagged::Cuts(bins)) if bins.edges() == [15.6, 17.4, 18.7]));
    }
}

#[test]
fn packed_cbor_loads() {
    // {0: version, 1: [4.5]}
    let bins = |version: u8| [0xa2, 0x00, version, 0x01, 0x81, 0xf9, 0x44, 0x80];
    assert_eq!(from_packed::<Bins>(&bins(1)).unwrap().edges(), [4.5]);
    refused(from_packed::<Bins>(&bins(23)), &["version 23"]);

    let lda: Lda<String> = serde_json::from_slice(&fixture("lda_2/shrunk.json")).unwrap();
    let packed: Lda<String> = from_packed(&fixture("lda_3/shrunk.cbor")).unwrap();
    assert_eq!(packed.classes(), lda.classes());
    all_close(packed.weights(), lda.weights(), 1e-12);
    all_close(&packed.cutoff(), &lda.cutoff(), 1e-12);
}

#[test]
fn cbor_loads() {
    let lda: Lda<String> = serde_json::from_slice(&fixture("lda_2/shrunk.json")).unwrap();
    let mut bytes = Vec::new();
    ciborium::into_writer(&lda, &mut bytes).unwrap();
    assert_eq!(ciborium::from_reader::<Lda<String>, _>(&bytes[..]).unwrap(), lda);
}

#[test]
fn a_missing_or_repeated_version_is_refused() {
    refused(serde_json::from_str::<Bins>(r#"{"edges":[]}"#), &["missing", "version"]);
    let twice = r#"{"version":1,"edges":[],"version":2}"#;
    refused(serde_json::from_str::<Bins>(twice), &["duplicate", "version"]);
}

#[test]
fn bins() {
    let bins = Bins::from_edges(&[15.6, 17.4, 18.7]).unwrap();
    for name in ["bins", "bins_v2"] {
        check(name, &bins, |bins| {
            bins.character("x", &[15.0, 20.0]).map(|_| bins.edges().to_vec())
        });
    }
}

/// Without its `float_roundtrip` feature, serde_json reads this edge one bit off.
#[test]
fn a_long_edge_is_stored_as_text_and_an_older_one_still_meets_its_table() {
    let bins: Bins = in_both_formats("bins_long_edge");
    assert_eq!(json!(bins)["edges"][3], "47.862519122199316");
    let (table, mut cells): (ClassTable, CellTable) =
        (in_both_formats("class_table_binned"), in_both_formats("cell_table_binned"));
    let edge = bins.edges()[3];
    for edge in [edge, edge.next_up(), edge.next_down()] {
        let age = [Bins::from_edges(&[-5.0, 5.0, 20.0, edge])
            .unwrap()
            .character("age", &[30.0, 50.0, 7.0])
            .unwrap()];
        assert_eq!(
            Vec::from_iter(table.predict(&age).unwrap().iter().map(|answer| answer.mean)),
            [4.0, 20.0, 10.5]
        );
        cells.push(&[0.0; 3], &age).unwrap();
        assert_eq!(cells.cell_count(), 6);
    }
    let other = [Bins::from_edges(&[40.0]).unwrap().character("age", &[50.0]).unwrap()];
    refused(table.predict(&other), &["`age`", "other bins"]);
    refused(cells.push(&[0.0], &other), &["`age`", "other bins"]);
    refused(table.predict_row(&[Some("50")]), &["`age`", "not a bin"]);
}

#[test]
fn a_version_1_class_table_lacks_only_the_spreads() {
    let table: ClassTable = in_both_formats("class_table_binned");
    let classes = table.classes(1).unwrap();
    assert_eq!(Vec::from_iter(classes.iter().map(|class| class.mean)), [1.0, 2.0, 4.0, 20.0, 16.0]);
    assert!(
        classes.iter().all(|class| class.standard_deviation.or(class.standard_error).is_none())
    );
    close(classes[3].contribution, 9.5 * 9.5 / 3.0, 1e-12);
    assert!(table.to_string().contains("age ≥ 47.862519122199316: size 2, mean 20"));
    assert!(table.to_string().contains("-5 ≤ age < 5: size 1, mean 2"));
    assert_eq!(parsed::<ClassTable>(&json!(table)), table);
}

#[cfg(feature = "arrow")]
#[test]
fn version_1_labels_from_arrow_meet_their_values() {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampSecondArray};

    let (table, mut cells): (ClassTable, CellTable) =
        (in_both_formats("class_table_arrow"), in_both_formats("cell_table_arrow"));
    let time: ArrayRef =
        Arc::new(TimestampSecondArray::from(vec![0, 3600, 7200]).with_timezone("UTC"));
    let keys: [ArrayRef; 2] = [
        Arc::new(Int64Array::from(vec![2, 0, 10_i64.pow(18)])),
        Arc::new(Float64Array::from(vec![2.0, -0.0, 1e18])),
    ];
    for key in keys {
        let batch = RecordBatch::try_from_iter([("key", key), ("time", time.clone())]).unwrap();
        let characters = condmean::Table::from_arrow(&batch, &[], &["key", "time"])
            .unwrap()
            .characters(["key", "time"])
            .unwrap();
        let answers = table.predict(&characters).unwrap();
        assert_eq!(
            Vec::from_iter(answers.iter().map(|answer| (answer.mean, answer.depth))),
            [(2.0, 2), (8.0, 2), (32.0, 2)]
        );
        cells.push(&[0.0; 3], &characters).unwrap();
        assert_eq!(cells.cell_count(), 6);
    }
    assert_eq!(table.predict_row(&[Some("10")]), table.predict_row(&[Some("10.0")]));
}

#[test]
fn tables() {
    let mut csv = Csv::with_gaps("penguins.csv");
    csv.rows.retain(|row| &row[5] != "NA");
    let mass = csv.numbers("body_mass_g");
    let characters = csv.characters(&["species", "sex"]);
    for name in ["class_table", "class_table_v2"] {
        check(name, &ClassTable::new(&mass, &characters).unwrap(), |table| {
            assert!(table.to_string().contains("mean"));
            Ok(table
                .predict(&characters)?
                .iter()
                .flat_map(|answer| [answer.mean, answer.size])
                .collect())
        });
    }
    let mut cells = CellTable::new();
    cells.push(&mass, &characters).unwrap();
    for name in ["cell_table", "cell_table_v2"] {
        check(name, &cells, |cells| {
            let mut cells = cells.clone();
            cells.push(&mass, &characters)?;
            let parts = VarianceDecomposition::new(cells.response(), &cells.characters()?)?;
            Ok(parts
                .terms()
                .iter()
                .flat_map(|term| [term.share(), term.held_out_share()])
                .flatten()
                .collect())
        });
    }
}

#[test]
fn a_class_table_keeps_its_cluster_counts() {
    let fresh = crate::decomposition::class_table::clustered_table();
    assert_eq!(in_both_formats::<ClassTable>("class_table_v3"), fresh);
    check("class_table_v3", &fresh, |table| {
        assert!(table.to_string().contains("mean"));
        let classes = table.classes(table.names().len())?;
        let counts = classes.iter().filter_map(|class| class.cluster_count);
        let errors = classes.iter().filter_map(|class| class.standard_error);
        Ok(counts.map(|count| count as f64).chain(errors).collect())
    });
}

#[test]
fn results_serialise() {
    let ranking =
        SooRanker::new().rank(&[1.0, 3.0, 5.0, 7.0], &characters(&[vec![0, 0, 1, 1]])).unwrap();
    let value = json!(ranking);
    assert_eq!(
        (&value["order"], &value["decomposition"]["terms"][0]["share"]),
        (&json!([0]), &json!(0.8))
    );
}

/// This runs with the `arrow` feature and without.
#[test]
fn stored_times_meet_other_spellings_in_every_build() {
    let days = Character::new("day", ["2024-02-29", "2024-03-01"]).unwrap();
    let mut stored = serde_json::to_value(ClassTable::new(&[1.0, 3.0], &[days]).unwrap()).unwrap();
    // This is all that sets Arrow's dates apart from text.
    stored["layers"][0]["character"]["kind"] = "Values".into();
    let table: ClassTable = serde_json::from_value(stored).unwrap();
    let mean = |time| table.predict_row(&[Some(time)]).unwrap().mean;
    let times = ["2024-02-29T00:00:00", "2024-03-01 00:00:00.000", "2024-02-30", "2024-03-02"];
    assert_eq!(times.map(mean), [1.0, 3.0, 2.0, 2.0]);
    refused(table.predict(&[Character::new("day", ["Monday"]).unwrap()]), &["`day`", "dates"]);
}
