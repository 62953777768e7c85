//! What the examples share.

// Each example uses a part of it.
#![allow(dead_code)]

pub mod sheet;

use std::path::Path;
use std::process::ExitCode;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prints an error as its message, not as `Debug`.
pub fn exit(outcome: Outcome) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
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
    println!("wrote {}", path.display());
    Ok(())
}
