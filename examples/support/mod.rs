//! What the examples share: the reader of files, and the way they print and write.
//!
//! `records` cuts a file into rows, `sheet` finds a column by name, `unread` decides its kind with
//! the help of `numbers`, `dates` and `conventions`, and `selection` chooses the columns to analyse.

// Each example uses a part of it.
#![allow(dead_code, unused_imports, unused_macros)]

mod cells;
pub mod column;
mod conventions;
pub mod dates;
mod numbers;
mod records;
pub mod selection;
pub mod sheet;
pub mod spreadsheet;
mod unread;
pub mod weighting;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// As `println!`, which would panic once the reader of a pipe has left.
macro_rules! say {
    ($($format:tt)*) => { $crate::support::print(&format!($($format)*)) };
}
pub(crate) use say;

pub fn print(text: &str) {
    let lines: Vec<String> = text.split('\n').map(printable).collect();
    match writeln!(io::stdout(), "{}", lines.join("\n")) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            note(&format!("error: {error}"));
            std::process::exit(1)
        }
    }
}

/// Writes one line to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Spells out control characters, so that a file's text cannot steer the terminal.
fn printable(text: &str) -> String {
    let spell = |letter: char| {
        if letter.is_control() { letter.escape_debug().to_string() } else { letter.to_string() }
    };
    text.chars().map(spell).collect()
}

/// Prints an error as its message, not as `Debug`.
pub fn exit(outcome: Outcome) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    note(&format!("error: {error}"));
    ExitCode::FAILURE
}

/// A progress callback that draws a bar, if standard error is a terminal.
pub fn progress_bar(task: &'static str) -> impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {eta}").expect("a valid template");
    let bar = ProgressBar::new(1).with_style(style).with_message(task);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
        ControlFlow::Continue(())
    }
}

/// Parses `--plot`, which only a build with the feature can serve.
pub fn plot_path(path: &str) -> Result<std::path::PathBuf, &'static str> {
    if cfg!(feature = "plot") { Ok(path.into()) } else { Err("run cargo with `--features plot`") }
}

/// Writes a picture to `path`, with `suffix` before the extension.
pub fn save(path: &Path, suffix: &str, svg: &str) -> Outcome {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{suffix}.svg"));
    let path = if suffix.is_empty() { path.to_owned() } else { path.with_file_name(name) };
    std::fs::write(&path, svg).map_err(|error| format!("{}: {error}", path.display()))?;
    say!("wrote {}", path.display());
    Ok(())
}
