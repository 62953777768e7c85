//! Explanations in format 2 give the answers that the release which wrote them gave.
//!
//! Each was fitted to a small simulated table. `answers.json` has its figures, some new rows, and
//! its guesses and contributions for those.

use condmean::{Character, Explanation, Reason, Table};
use serde_json::Value;

use crate::input::packed::from_packed;
use crate::input::stored::fixture;
use crate::support::*;

/// A table of columns that are each given as `[name, kind, cells]`.
fn table_of(columns: &Value) -> Table {
    let add = |table: Table, column: &Value| {
        let (name, kind, cells): (String, String, Value) = parsed(column);
        match &*kind {
            "f64" => table.with_numbers(name, &parsed::<Vec<Option<f64>>>(&cells)),
            "f32" => table.with_numbers(name, &parsed::<Vec<Option<f32>>>(&cells)),
            "days" => table.with_dates(name, parsed::<Vec<Option<i32>>>(&cells)),
            "seconds" => table.with_times(name, parsed::<Vec<Option<i64>>>(&cells)),
            "labels" => table.with_character(Character::with_missing(
                name,
                parsed::<Vec<Option<String>>>(&cells),
            )?),
            "integers" => table
                .with_character(Character::with_missing(name, parsed::<Vec<Option<u32>>>(&cells))?),
            // Only Arrow brings fractions of a second. This is its table's only column.
            #[cfg(feature = "arrow")]
            "microseconds" => {
                use arrow_array::{RecordBatch, TimestampMicrosecondArray};
                let times = TimestampMicrosecondArray::from(parsed::<Vec<Option<i64>>>(&cells));
                let batch = RecordBatch::try_from_iter([(&name, std::sync::Arc::new(times) as _)]);
                Table::from_arrow(&batch.unwrap(), &[&name], &[])
            }
            _ => panic!("no column holds {kind}"),
        }
    };
    columns.as_array().unwrap().iter().try_fold(Table::new(), add).unwrap()
}

#[track_caller]
fn near(found: impl IntoIterator<Item = f64>, expected: &Value) {
    all_close(&Vec::from_iter(found), &parsed::<Vec<f64>>(expected), 1e-12);
}

fn check_answers(found: &Explanation, expected: &Value) {
    assert_eq!(found.mean(), parsed::<f64>(&expected["mean"]));
    assert_eq!(found.limits(), parsed(&expected["limits"]));
    assert_eq!(found.cross_validated_share(), parsed(&expected["share"]));
    assert_eq!(found.standard_error(), parsed(&expected["standard_error"]));
    assert_eq!(found.latest_share(), parsed(&expected["latest_share"]));
    assert_eq!(found.decomposition().cluster_count(), parsed(&expected["cluster_count"]));
    let left_out = found.left_out().iter().map(|name| (name.clone(), found.reason(name)));
    assert_eq!(
        Vec::from_iter(left_out),
        parsed::<Vec<(String, Option<Reason>)>>(&expected["left_out"])
    );

    let table = table_of(&expected["rows"]);
    let guesses = found.predict(&table).unwrap();
    near(guesses.iter().map(|guess| guess.mean), &expected["guesses"]);
    let depths = Vec::from_iter(guesses.iter().map(|guess| guess.depth));
    assert_eq!(depths, parsed::<Vec<usize>>(&expected["depths"]));

    let (low, high) = found.limits();
    let contributions = found.contributions(&table).unwrap();
    let effects = expected["effects"].as_array().unwrap();
    assert_eq!(found.effects().len(), effects.len());
    for (at, (effect, expected)) in found.effects().iter().zip(effects).enumerate() {
        assert_eq!(effect.columns(), parsed::<Vec<String>>(&expected["columns"]));
        assert_eq!(effect.importance(), parsed::<f64>(&expected["importance"]));
        let cells =
            effect.cells().into_iter().map(|cell| (cell.labels, cell.row_count, cell.shift));
        assert_eq!(Vec::from_iter(cells), parsed::<Vec<_>>(&expected["cells"]));
        // At a limit, a row's contributions are now scaled to add up to its guess.
        let stored = parsed::<Vec<f64>>(&expected["contributions"]);
        for row in
            (0..stored.len()).filter(|&row| low < guesses[row].mean && guesses[row].mean < high)
        {
            close(contributions[(row, at)], stored[row], 1e-12);
        }
    }
    near(contributions.row_iter().map(|row| found.mean() + row.sum()), &expected["guesses"]);
}

fn answers(name: &str) -> Value {
    serde_json::from_slice::<Value>(&fixture("explanation_2/answers.json")).unwrap()[name].take()
}

/// Loads it from JSON and from postcard, and once more after storing it as today's release does.
fn check(name: &str) {
    let file = |extension: &str| fixture(&format!("explanation_2/{name}.{extension}"));
    let from_text: Explanation = serde_json::from_slice(&file("json")).unwrap();
    let from_bytes = postcard::from_bytes(&file("postcard")).unwrap();
    let stored_again = postcard::from_bytes(&postcard::to_stdvec(&from_text).unwrap()).unwrap();
    for found in [from_text, from_bytes, stored_again] {
        check_answers(&found, &answers(name));
    }
}

#[test]
fn a_trend_before_1970_the_weekday_and_a_leap_day() {
    check("dates");
}

#[test]
fn hours_about_the_start_of_1970() {
    check("hours");
}

#[cfg(feature = "arrow")]
#[test]
fn cuts_at_fractions_of_a_second() {
    check("fractions");
}

#[test]
fn joint_tables_of_two_and_three_columns() {
    check("joint");
}

#[test]
fn gaps_pooled_labels_and_single_precision() {
    check("gaps");
    check_answers(&from_packed(&fixture("explanation_2/gaps.cbor")).unwrap(), &answers("gaps"));
}

#[test]
fn a_rate_that_is_kept_within_its_limits() {
    check("rate");
}

#[test]
fn clusters_with_sampling_weights() {
    check("clusters");
}

#[test]
fn nothing_chosen() {
    check("nothing");
}
