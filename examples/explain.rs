//! Finds the columns and cuts of a CSV file that explain a number.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use condmean::Explainer;
use support::column::table_of;
use support::selection::Reading;
use support::weighting::Weighting;
use support::{Outcome, say};

/// Finds what explains a number, and how much holds on new rows. With no file: the penguins'
/// body mass.
#[derive(Parser)]
#[command(name = "explain")]
struct Options {
    /// A CSV file with a header.
    #[arg(requires = "response")]
    file: Option<PathBuf>,
    /// The numeric column to explain.
    #[arg(long, value_name = "COLUMN")]
    response: Option<String>,
    /// The columns to choose from [default: all the others, but for identifiers].
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Vec<String>,
    #[command(flatten)]
    weighting: Weighting,
    #[command(flatten)]
    reading: Reading,
    /// The seed of the folds.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the picture of the terms here, and that of the leading classes beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let Options { file, weighting, reading, .. } = options;
    let response = options.response.as_deref().unwrap_or("body_mass_g");
    let selection = weighting.selection(Some(response), &options.columns);
    let (sheet, columns) = reading.open(file.as_deref(), &selection)?;
    let names: Vec<&str> = columns.iter().map(|column| &*column.name).collect();
    if names.iter().any(|name| sheet.is_same_column(name, response)) {
        return Err(format!("`{response}` is the response, and cannot explain itself").into());
    }
    let values = sheet.numbers(response)?;
    let rows = weighting.load(&sheet, table_of(columns.iter().chain([&values]))?, &[&values])?;

    let found = Explainer::new()
        .seed(options.seed)
        .on_progress(support::progress_bar("searching"))
        .explain(rows.response(rows.table.numbers(response)?)?, &rows.table, &names)?;
    say!("what explains {response} in {} rows\n\n{found}", rows.table.row_count());

    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        use condmean::plot;
        support::save(path, "", &plot::explanation(&found)?)?;
        let classes = plot::classes(found.class_table(), found.leading_depth())?;
        support::save(path, "-classes", &classes)?;
    }
    Ok(())
}
