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

/// `answers` uses a value, and must give the same for the fresh one and the stored one.
pub fn check<T: Serialize + DeserializeOwned>(
    name: &str,
    fresh: &T,
    answers: impl Fn(&T) -> Result<Vec<f64>, condmean::Error>,
) {
    let reloaded: T = serde_json::from_str(&serde_json::to_string(fresh).unwrap()).unwrap();
    assert_eq!(answers(&reloaded), answers(fresh));
    let path = format!("{}/tests/fixtures/stored/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    all_close(
        &answers(&serde_json::from_str(&text).unwrap()).unwrap(),
        &answers(fresh).unwrap(),
        1e-9,
    );

    refused(
        serde_json::from_str::<T>(&text.replacen("\"version\":1", "\"version\":2,\"new\":0", 1)),
        &["version 2"],
    );
    refused(serde_json::from_str::<T>(&text[..text.len() / 2]), &["EOF"]);
    let copies = damaged(&serde_json::from_str(&text).unwrap());
    let loaded = Vec::from_iter(
        copies.iter().filter_map(|copy| serde_json::from_value::<T>(copy.clone()).ok()),
    );
    // Some changes give another valid value. That too must answer with numbers or an error.
    assert!(2 * loaded.len() < copies.len(), "{} of {} loaded", loaded.len(), copies.len());
    assert!(loaded.iter().flat_map(answers).flatten().all(f64::is_finite));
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
