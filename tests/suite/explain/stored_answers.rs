//! Explanations in formats 2 and 3 give the answers that the release which wrote them gave.
//!
//! Each was fitted to a small simulated table. `answers.json` has its figures, some new rows, and
//! its guesses and contributions for those.

use condmean::{Character, Explanation, Reason, Table};
use serde_json::{Value, json};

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

fn answers(format: u32) -> Value {
    serde_json::from_slice(&fixture(&format!("explanation_{format}/answers.json"))).unwrap()
}

/// Loads it from JSON and from postcard, and once more after storing it as today's release does.
fn loaded(format: u32, name: &str) -> [Explanation; 3] {
    let file = |extension: &str| fixture(&format!("explanation_{format}/{name}.{extension}"));
    let from_text: Explanation = serde_json::from_slice(&file("json")).unwrap();
    let from_bytes = postcard::from_bytes(&file("postcard")).unwrap();
    let stored_again = postcard::from_bytes(&postcard::to_stdvec(&from_text).unwrap()).unwrap();
    [from_text, from_bytes, stored_again]
}

fn check(name: &str) {
    for found in loaded(2, name) {
        check_answers(&found, &answers(2)[name]);
    }
}

#[test]
fn format_3_has_every_link_calendar_field_reason_and_remark() {
    let all = answers(3);
    assert_eq!(all.as_object().unwrap().len(), 8);
    for (name, expected) in all.as_object().unwrap() {
        for found in loaded(3, name) {
            check_answers(&found, expected);
            let figures = json!({
                "link": found.link(),
                "area": found.cross_validated_area(),
                "copied_rows": found.copied_rows(),
                "row_set_aside": found.row_set_aside(),
                "highest_fitted_guess": found.highest_fitted_guess(),
                "beyond_range": found.beyond_range(&table_of(&expected["rows"])).unwrap(),
                "importances": found.importances(),
            });
            for (key, figure) in figures.as_object().unwrap() {
                assert_eq!(figure, &expected[key], "{name}: {key}");
            }
            for (effect, expected) in
                found.effects().iter().zip(expected["effects"].as_array().unwrap())
            {
                for (key, field) in expected["serialized"].as_object().unwrap() {
                    assert_eq!(field, &json!(effect)[key], "{name}: {key}");
                }
            }
        }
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
fn missing_values_pooled_labels_and_single_precision() {
    check("gaps");
    check_answers(&from_packed(&fixture("explanation_2/gaps.cbor")).unwrap(), &answers(2)["gaps"]);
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
