//! The `rank` example.

use super::{file, run, run_on, shows};
use crate::support::*;

#[test]
fn rank_takes_weights_and_bins() {
    shows(
        run_on("counts", "x,a,n\n1,a,3\n5,b,1\n", "rank", "--response x --frequencies n"),
        &["total 3.00000"],
    );
    shows(
        run("rank", &["--characters", "flipper_length_mm", "--bins", "2"]),
        &["binned flipper_length_mm", "1 flipper_length_mm 2"],
    );
}

#[test]
fn frequencies_give_the_table_of_the_rows_written_out() {
    for rare in [2, 0] {
        let mut counted = "id,y,age,n\n".to_string();
        let mut written = "y,age\n".to_string();
        for age in 18..78 {
            let count = if age < 28 { 200 } else { rare };
            let row = format!("{},{age}", age.min(28));
            counted += &format!("{age},{row},{count}\n");
            written += &format!("{row}\n").repeat(count);
        }
        let table = |output: Result<String, String>| {
            output.unwrap().split_once("\n\n").unwrap().1.to_string()
        };
        assert_eq!(
            table(run_on("counted", counted, "rank", "--response y --frequencies n")),
            table(run_on("written", written, "rank", "--response y"))
        );
    }
}

#[test]
fn rank_holds_out_whole_clusters() {
    // A ward is predicted perfectly from its own rows, and not at all from the others.
    let file = "y,ward\n1,a\n1,a\n2,b\n2,b\n6,c\n6,c\n4,\n";
    let rank = |options: &str| run_on("clusters", file, "rank", &format!("--response y {options}"));
    shows(rank("--characters ward --missing drop"), &["100.0% 100.0% 100.0%"]);
    shows(
        rank("--characters ward --clusters ward"),
        &["dropped 1 of 7 rows for missing values in ward (1)", "100.0% 100.0% -125.0%"],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn rank_shortens_the_exam() {
    let output =
        run("rank", &[data_path("ecpe.csv").to_str().unwrap(), "--score", "--steps", "10"]);
    let table = output.as_ref().unwrap().split_once("\n\n").unwrap().1;
    let items = table.split_whitespace().filter_map(|word| word.strip_prefix("Item"));
    assert_eq!(Vec::from_iter(items), ["12", "07", "20", "22", "21", "24", "27", "04", "16", "25"]);
    shows(output, &["85.9% 73.0% held-out peak"]);
}

/// A simulated mark sheet: `items` columns of 0 or 1, then `extra(score, row)`.
fn marks(items: usize, headings: &str, extra: impl Fn(u32, usize) -> String) -> String {
    let names = Vec::from_iter((1..=items).map(|item| format!("Q{item}"))).join(",");
    file(&format!("{names}{headings}"), |row| {
        let answers = Vec::from_iter((0..items).map(|item| ((row * 37) >> item & 1) as u32));
        let cells = Vec::from_iter(answers.iter().map(u32::to_string)).join(",");
        cells + &extra(answers.iter().sum(), row)
    })
}

#[test]
fn a_total_or_an_age_is_not_added_into_the_score() {
    let score = |file: &str, options: &str| {
        run_on("marks_sheet", file, "rank", &format!("--score{options}"))
    };
    for items in [3, 8] {
        let clean = score(&marks(items, "", |_, _| String::new()), "").unwrap();
        shows(
            Ok(clean.clone()),
            &[&format!("the score is the sum of {items} columns: Q1, Q2, Q3")],
        );
        let age = |row: usize| 18 + row % 7;
        let total = "left out Total: it is the sum of the others";
        let scale = "left out Age: it runs from 18 to 24";
        for (file, lines) in [
            (marks(items, ",Total", |sum, _| format!(",{sum}")), &[total][..]),
            (marks(items, ",Age", |_, row| format!(",{}", age(row))), &[scale, "--characters"]),
            (
                marks(items, ",Total,Age", |sum, row| format!(",{sum},{}", age(row))),
                &["left out Total", scale],
            ),
        ] {
            let output = score(&file, "").unwrap();
            assert!(output.ends_with(&clean), "{output}");
            shows(Ok(output), lines);
        }
    }
    // Partial credit is no other scale. An essay's marks are, unless a total or the user says so.
    let with_essay = |top: usize| marks(4, ",Essay", |_, row| format!(",{}", row % (top + 1)));
    shows(score(&with_essay(3), ""), &["sum of 5 columns"]);
    shows(score(&with_essay(10), ""), &["left out Essay", "sum of 4 columns"]);
    shows(score(&with_essay(10), " --characters Q1,Essay"), &["sum of 2 columns: Q1, Essay"]);
    let totalled =
        marks(4, ",Essay,Total", |sum, row| format!(",{},{}", row % 11, sum as usize + row % 11));
    shows(score(&totalled, ""), &["left out Total", "sum of 5 columns"]);
    let absent = marks(4, ",Q5", |_, row| {
        format!(",{}", ["0", "1", "abs"][row % 2 + usize::from(row == 7)])
    });
    shows(
        score(&absent, ""),
        &["left out column `Q5`: `abs` on line 9", "Unreadable cells: 1; correct"],
    );
    refused(score(&absent, " --characters Q1,Q5"), &["`abs` on line 9"]);
    refused(score("a,b\nx,y\nx,z\n", ""), &["no column holds scores"]);
}

#[test]
fn the_long_help_says_how_files_are_read() {
    for example in ["rank", "discriminate"] {
        shows(run(example, &["--help"]), &["--as-labels", "How cells are read", "UTF-8"]);
    }
}

#[test]
fn a_column_of_weights_may_be_ranked_too() {
    let arguments = "--response x --weights w --characters w";
    shows(run_on("ranked_weights", "x,w\n1,1\n2,1\n5,3\n", "rank", arguments), &["1 w 2 "]);
}
