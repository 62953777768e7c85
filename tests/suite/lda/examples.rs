//! The `discriminate` example.

use crate::examples::{run, run_on, shows};
use crate::support::*;

#[test]
fn a_screening_job_shows_its_curve_cutoff_and_rows() {
    shows(
        run("discriminate", &["--positive", "female", "--sensitivity", "0.99", "--rows"]),
        &[
            "→ female",
            "screening for female AUC 0.9",
            "above which the class is female",
            "at the cutoff in use, leaving each row out: sensitivity 99.4%",
            "since it was chosen: sensitivity 9",
            "at Youden's cutoff -2",
            "female 164 1 99.4%",
            "body_mass_g: F(1, 331) = 72.96",
            "posteriors under the priors female 0.5000, male 0.5000 row P(female) P(male) class 1 0.",
        ],
    );
    shows(run("discriminate", &["--label", "species"]), &["lambda from here"]);
    refused(run("discriminate", &["--label", "species", "--cutoff", "-1"]), &["two classes"]);
    refused(run("discriminate", &["--positive", "Female"]), &[r#"["female", "male"]"#]);
}

#[test]
fn clusters_are_left_out_whole_and_counted() {
    let row = |at: usize| format!("{},{},{}.{}\n", at / 3, at / 3 % 2, at / 3 * 7 % 11, at % 7);
    let file = format!("patient,ill,marker\n{}", String::from_iter((0..60).map(row)));
    let run =
        |options: &str| run_on("visits", &file, "discriminate", &format!("--label ill {options}"));
    shows(
        run("--clusters patient --specificity 0.9"),
        &[
            "1 features",
            "no F tests, since the rows come in 20 clusters",
            "in stratified folds: AUC 0.",
            "in 20 clusters, 95% interval",
            "at the cutoff in use, leaving each cluster out: sensitivity",
            "a chosen cutoff is judged on rows that did not choose it",
        ],
    );
    refused(run("--clusters ill"), &["`ill`", "clusters"]);
    refused(run("--clusters patient --features patient"), &["`patient`", "clusters"]);
    refused(run("--youden --cutoff 1"), &["cannot be used with"]);
}

#[test]
fn text_columns_are_features_and_row_numbers_are_not() {
    let row = |at: usize| {
        let soil = ["clay", "loam"][at % 5 / 3];
        let age = [2, 10][at % 2];
        format!("{},{soil},{}.5,{age}\n", at + 1, at * at % 7 + age)
    };
    let file = format!("number,soil,height,age\n{}", String::from_iter((0..30).map(row)));
    let with_new_rows = |soil: &str| {
        let new = format!("{}/new_plots.csv", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&new, format!("height,soil\n,clay\n14.5,{soil}\n")).unwrap();
        run_on("plots", &file, "discriminate", &format!("--label age --predict {new}"))
    };
    shows(
        with_new_rows("loam"),
        &[
            "left out number",
            "soil=loam",
            "1 of 2 rows have a missing value",
            "P(2) P(10) class 1 0.",
            "2 0.0000 1.0000 10",
        ],
    );
    shows(with_new_rows("sand"), &["1 of 2 rows have a new label", "soil clay 0 loam"]);
}

#[test]
fn a_short_rule_has_no_tests() {
    let output = run("discriminate", &["--max-columns", "2"]);
    assert!(!output.as_ref().unwrap().contains("p ="));
    shows(
        output,
        &["2 of 4 columns were chosen", "·body_mass_g >", "leaving each of 10 folds out"],
    );
}

#[test]
fn a_mistyped_label_is_named_and_is_no_class_unless_asked() {
    let row = |at: usize| {
        let group = if at == 41 { "nroth" } else { ["north", "south", "east"][at % 3] };
        format!("{group},{}.5\n", at % 3 * 4 + at % 7)
    };
    let file = format!("group,size\n{}", String::from_iter((0..90).map(row)));
    let run = |options| run_on("stray", &file, "discriminate", options);
    shows(run("--label group"), &["line 43", "`nroth`", "--rare-classes", "89 rows, 3 classes"]);
    shows(run("--label group --rare-classes"), &["90 rows, 4 classes"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_class_that_skipped_a_question_and_one_that_was_copied() {
    let run = |file: &str, label| {
        run("discriminate", &[data_path(file).to_str().unwrap(), "--label", label])
    };
    shows(
        run("../files/lost_class.csv", "group"),
        &["300 rows, 3 classes", "rows have a missing value"],
    );
    shows(run("../files/oversampled.csv", "y"), &["90 rows are copies"]);
}
