//! The examples, run as a user runs them.

use std::process::Command;

use crate::support::*;

/// The example's output, or else its error message.
pub fn run(example: &str, arguments: &[&str]) -> Result<String, String> {
    // The features of this build, so that nothing is compiled again.
    let features = [
        ("default", cfg!(feature = "default")),
        ("parallel", cfg!(feature = "parallel")),
        ("serde", cfg!(feature = "serde")),
        ("arrow", cfg!(feature = "arrow")),
        ("plot", cfg!(feature = "plot")),
    ];
    let features =
        Vec::from_iter(features.iter().filter(|feature| feature.1).map(|feature| feature.0))
            .join(",");
    let output = Command::new(env!("CARGO"))
        .args([
            "run",
            "--quiet",
            "--no-default-features",
            "--features",
            &features,
            "--example",
            example,
            "--",
        ])
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub fn run_on(
    name: &str,
    contents: impl AsRef<[u8]>,
    example: &str,
    arguments: &str,
) -> Result<String, String> {
    let path = format!("{}/{name}.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    run(example, &Vec::from_iter([&*path].into_iter().chain(arguments.split(' '))))
}

#[track_caller]
pub fn shows(output: Result<String, String>, parts: &[&str]) {
    let output = Vec::from_iter(output.unwrap().split_whitespace()).join(" ");
    assert!(parts.iter().all(|part| output.contains(part)), "{output}");
}

const PENGUINS: &str = include_str!("../../data/penguins.csv");

#[test]
fn the_defaults_analyse_the_penguins() {
    shows(run("rank", &[]), &["dropped 2 of 344", "kept 9 rows with no sex", "1 species 3"]);
    shows(
        run("rank", &["--missing", "drop", "--audit", "--repeats", "99"]),
        &["dropped 11", "2 sex 6 116417", "0.0100"],
    );
    shows(run("discriminate", &[]), &["cutoff 28.2747", "→ male", "(302 of 333)", "(300 of 333)"]);
}

#[test]
fn the_stories_run() {
    shows(run("moonshine", &[]), &["·beard + ", "→ Elect", "of 1000)"]);
    shows(
        run("paper", &["--runs", "20"]),
        &["c_k: ", "300 random sets", "without gender", "N = 5000: "],
    );
    shows(run("stream", &["--rows", "50000"]), &["50000 simulated rows", "1 27 levels"]);
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let semicolons = PENGUINS.replace(',', ";").replace('.', ",");
    let untidy = [
        format!("\u{feff}{}", PENGUINS.replace('\n', "\r\n")),
        PENGUINS.replace(',', "\t"),
        format!("Palmer penguins;;;;;;;\nweighed 2007, 2008 and 2009\n\n{semicolons};;;;;;;\n"),
        PENGUINS.replace("NA", "").replace(',', " , ").replace("\nGentoo", "\n\nGentoo"),
    ];
    for (example, arguments) in
        [("rank", "--response bill_depth_mm"), ("discriminate", "--label species")]
    {
        let clean = run_on("clean", PENGUINS, example, arguments);
        for (number, file) in untidy.iter().enumerate() {
            assert_eq!(
                run_on("untidy", file, example, arguments).unwrap(),
                *clean.as_ref().unwrap(),
                "variant {number}"
            );
        }
    }
    shows(
        run_on("titled", "An exam,\n\na,b\n1,\n0,1\n1,1.0\n", "rank", "--score"),
        &["score in 3 rows", "kept 1 rows with no b"],
    );
}

#[test]
fn ambiguous_files_name_the_cause_and_the_place() {
    let rank = |file: &[u8]| run_on("ambiguous", file, "rank", "--response body_mass_g");
    let changed = |from, to| rank(PENGUINS.replace('\n', "\r\n").replacen(from, to, 1).as_bytes());
    refused(changed("female", "Male"), &["line 3", "`sex`", "`Male`", "line 2", "case"]);
    refused(changed("3800", "heavy"), &["line 3", "body_mass_g", "`heavy`"]);
    refused(changed("39.5", "broken"), &["line 3", "bill_length_mm", "`broken`"]);
    refused(changed("3800", "\"3,800\""), &["line 3", "thousands"]);
    refused(changed("body_mass_g", "mass"), &["`body_mass_g`", "mass"]);
    refused(changed(",female,2007", ""), &["line 3", "6 cells"]);
    refused(rank(b"body_mass_g,island\n1,a\n2,Bisc\xf6e\n"), &["line 3", "UTF-8"]);
    refused(
        run_on("noted", "a,b\n1,0\n0,1,late\n1,1\n", "rank", "--score"),
        &["line 3", "3 cells"],
    );
    refused(
        run_on("weights", "x,a,w\n1,a,1\n\n2,b,-1\n", "rank", "--response x --weights w"),
        &["line 4", "`w`", "negative"],
    );
}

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
#[ignore = "needs ../shared"]
fn rank_shortens_the_exam() {
    let output =
        run("rank", &[data_path("ecpe.csv").to_str().unwrap(), "--score", "--steps", "10"]);
    let items =
        output.as_ref().unwrap().split_whitespace().filter_map(|word| word.strip_prefix("Item"));
    assert_eq!(Vec::from_iter(items), ["12", "07", "20", "22", "21", "24", "27", "04", "16", "25"]);
    shows(output, &["85.9% 73.0% held-out peak"]);
}
