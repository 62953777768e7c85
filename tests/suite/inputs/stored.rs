//! What is stored loads again, and what is damaged is refused.
//!
//! The files in `fixtures/stored` are what version 1 wrote. They must never be regenerated.

use condmean::{Bins, CellTable, ClassTable, SooRanker, VarianceDecomposition};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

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

fn fixture(file: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// `answers` uses a value, and must give the same for the fresh one and the one in `name.json`.
pub fn check<T: Serialize + DeserializeOwned>(
    name: &str,
    fresh: &T,
    answers: impl Fn(&T) -> Result<Vec<f64>, condmean::Error>,
) {
    let (text, mut bytes) =
        (serde_json::to_string(fresh).unwrap(), postcard::to_stdvec(fresh).unwrap());
    assert_eq!(answers(&serde_json::from_str(&text).unwrap()), answers(fresh));
    assert_eq!(answers(&serde_json::from_str(&json!(fresh).to_string()).unwrap()), answers(fresh));
    assert_eq!(answers(&postcard::from_bytes(&bytes).unwrap()), answers(fresh));
    bytes[0] = 99;
    assert!(postcard::from_bytes::<T>(&bytes).is_err());
    refused(serde_json::from_str::<T>(r#"{"version":99,"new":0}"#), &["version 99"]);

    let text = fixture(&format!("{name}.json"));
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
fn a_binary_format_loads_older_versions() {
    assert_eq!(in_both_formats::<Bins>("bins").edges(), [15.6, 17.4, 18.7]);
    assert_eq!(in_both_formats::<ClassTable>("class_table").classes(2).unwrap().len(), 8);
    assert_eq!(in_both_formats::<CellTable>("cell_table").row_count(), 342);
}

#[test]
fn a_newer_version_is_named_even_when_it_comes_last() {
    refused(serde_json::from_str::<Bins>(r#"{"edges":{},"version":99}"#), &["version 99"]);
}

#[test]
fn bins() {
    let bins = Bins::quantiles(&Csv::open("penguins.csv").numbers("bill_depth_mm"), 4).unwrap();
    check("bins", &bins, |bins| bins.character("x", &[15.0, 20.0]).map(|_| bins.edges().to_vec()));
}

#[test]
fn tables() {
    let mut csv = Csv::with_gaps("penguins.csv");
    csv.rows.retain(|row| &row[5] != "NA");
    let (mass, characters) = (csv.numbers("body_mass_g"), csv.characters(&["species", "sex"]));
    check("class_table", &ClassTable::new(&mass, &characters).unwrap(), |table| {
        assert!(table.to_string().contains("mean"));
        Ok(table
            .predict(&characters)?
            .iter()
            .flat_map(|answer| [answer.mean, answer.size])
            .collect())
    });
    let mut cells = CellTable::new();
    cells.push(&mass, &characters).unwrap();
    check("cell_table", &cells, |cells| {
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
