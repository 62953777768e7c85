//! The examples, run as a user runs them.

#[cfg(all(feature = "audit", feature = "explain"))]
mod explain;
#[cfg(all(feature = "audit", feature = "explain"))]
mod exports;
#[cfg(feature = "audit")]
mod rank;
#[cfg(feature = "audit")]
mod reader;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// The path of an example's program. It has the features of this build, so that `cargo test` has
/// compiled it already.
fn build(example: &str) -> String {
    let features = [
        ("default", cfg!(feature = "default")),
        ("audit", cfg!(feature = "audit")),
        ("explain", cfg!(feature = "explain")),
        ("parallel", cfg!(feature = "parallel")),
        ("serde", cfg!(feature = "serde")),
        ("arrow", cfg!(feature = "arrow")),
        ("plot", cfg!(feature = "plot")),
    ];
    let features = features.iter().filter(|feature| feature.1).map(|feature| feature.0);
    let output = Command::new(env!("CARGO"))
        .args(["build", "--message-format=json-render-diagnostics", "--example", example])
        .args(["--no-default-features", "--features", &Vec::from_iter(features).join(",")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let path = |message: serde_json::Value| message["executable"].as_str().map(String::from);
    messages.map(Result::unwrap).find_map(path).unwrap()
}

/// Cargo takes longer to start than most examples take to run, so it is asked once for each.
fn command(example: &str, arguments: &[&str]) -> Command {
    static PROGRAMS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut programs = PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut command =
        Command::new(programs.entry(example.into()).or_insert_with(|| build(example)));
    command.args(arguments);
    command
}

/// The example's output, or else its error message.
pub fn run(example: &str, arguments: &[&str]) -> Result<String, String> {
    let output = command(example, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn write(name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = format!("{}/{name}.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    path
}

pub fn run_on(
    name: &str,
    contents: impl AsRef<[u8]>,
    example: &str,
    arguments: &str,
) -> Result<String, String> {
    let path = write(name, contents);
    run(example, &Vec::from_iter([&*path].into_iter().chain(arguments.split(' '))))
}

/// As [`run_on`], with the notes on standard error before the output.
fn said(name: &str, contents: &str, example: &str, arguments: &str) -> Result<String, String> {
    let output = command(example, &[&write(name, contents)]).args(arguments.split(' ')).output();
    let output = output.unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    if output.status.success() { Ok(text) } else { Err(text) }
}

/// A header, and `row(0)` to `row(39)` on lines 2 to 41.
fn file(header: &str, row: impl Fn(usize) -> String) -> String {
    (0..40).fold(format!("{header}\n"), |text, at| text + &row(at) + "\n")
}

/// The cells `y,g` of a row: the class explains nearly all.
fn pair(at: usize) -> String {
    format!("{}.{},{}", 10 * (at % 2), at % 7, ["a", "b"][at % 2])
}

#[track_caller]
pub fn shows(output: Result<String, String>, parts: &[&str]) {
    let output = Vec::from_iter(output.unwrap().split_whitespace()).join(" ");
    assert!(parts.iter().all(|part| output.contains(part)), "{output}");
}

const PENGUINS: &str = include_str!("../../../data/penguins.csv");

#[cfg(feature = "audit")]
#[test]
fn the_defaults_analyse_the_penguins() {
    shows(run("rank", &[]), &["dropped 2 of 344", "kept 9 rows with no sex", "1 species 3"]);
    shows(
        run("rank", &["--missing", "drop", "--audit", "--repeats", "99"]),
        &["dropped 11", "2 sex 6 116417", "0.0100", "on new rows", "best length"],
    );
    shows(run("discriminate", &[]), &["cutoff 28.2747", "→ male", "(302 of 333)", "(300 of 333)"]);
}

#[cfg(feature = "audit")]
#[test]
fn the_stories_run() {
    shows(run("moonshine", &[]), &["·beard + ", "→ Elect", "of 1000)"]);
    shows(
        run("paper", &["--runs", "20"]),
        &["c_k: ", "300 random sets", "without gender", "N = 5000: "],
    );
    shows(run("stream", &["--rows", "50000"]), &["50000 simulated rows", "1 27 levels"]);
}

#[cfg(all(feature = "audit", feature = "explain"))]
#[test]
fn a_closed_pipe_ends_an_example_quietly() {
    let examples = [("rank", ""), ("explain", ""), ("paper", "--runs 1"), ("stream", "--rows 10")];
    for (example, arguments) in examples {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command(example, &Vec::from_iter(arguments.split_whitespace()));
        let output = command.stdout(writer).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
