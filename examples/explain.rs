//! Finds the columns and cuts of a CSV file that explain a number.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use condmean::{Character, Explainer, Table};
use support::weighting::Weighting;
use support::{Outcome, as_written_hint, say};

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
    /// Columns to take as written, such as postcodes: never cut, and never questioned.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    as_labels: Vec<String>,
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
    let Options { file, columns, weighting, as_labels, .. } = options;
    let response = options.response.as_deref().unwrap_or("body_mass_g");
    let (sheet, names, as_labels) =
        weighting.open(file.as_deref(), Some(response), columns, as_labels)?;
    if names.iter().any(|name| sheet.is_same_column(name, response)) {
        return Err(format!("`{response}` is the response, and cannot explain itself").into());
    }

    let mut table = Table::new().with_numbers(response, &sheet.numbers(response)?)?;
    for name in &names {
        table = if as_labels.contains(name) {
            table.with_character(Character::with_missing(name, &sheet.cells(name)?)?)?
        } else if sheet.distinct_numbers(name)? > 0 {
            table.with_numbers(name, &sheet.numbers(name).map_err(as_written_hint)?)?
        } else {
            let labels = sheet.labels(name).map_err(as_written_hint)?;
            table.with_character(Character::with_missing(name, &labels)?)?
        };
    }
    let rows = weighting.load(&sheet, table, &[response])?;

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
