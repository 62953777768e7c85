//! Finds the columns and cuts of a CSV file that explain a number.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use condmean::{Explainer, Explanation};
use support::column::{Column, table_of};
use support::selection::{Reading, named};
use support::sheet::{ROW, Sheet};
use support::spreadsheet::{Field, csv_text, write_csv};
use support::weighting::Weighting;
use support::{Outcome, note, say};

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
    /// Controls: columns that are always in, so that the others must add to them.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    start_with: Vec<String>,
    /// Use at most this many columns, the controls included.
    #[arg(long, value_name = "N")]
    max_columns: Option<usize>,
    #[command(flatten)]
    weighting: Weighting,
    #[command(flatten)]
    reading: Reading,
    /// The seed of the folds.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the mean, the limits and every effect's table here, as CSV.
    #[arg(long, value_name = "FILE")]
    tables: Option<PathBuf>,
    /// Print the guess and its parts for each row of this file, which has the chosen columns.
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,
    /// Write those guesses here, as CSV, instead of printing them.
    #[arg(long, value_name = "FILE", requires = "predict")]
    guesses: Option<PathBuf>,
    /// Write the picture of the effects here, as SVG.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    check_outputs(options)?;
    let Options { file, weighting, reading, .. } = options;
    let response = options.response.as_deref().unwrap_or("body_mass_g");
    let mut selection = weighting.selection(Some(response), &options.columns);
    let sheet = reading.sheet(file.as_deref(), &selection)?;
    let controls = sheet.rejoin(&options.start_with)?;
    selection.taken.extend(controls.iter().map(String::as_str));
    let mut columns = selection.columns(&sheet)?;
    columns.retain(|column| !controls.iter().any(|name| sheet.is_same_column(name, &column.name)));
    for name in &controls {
        columns.push(named(&sheet, name)?);
    }
    let names: Vec<&str> = columns.iter().map(|column| &*column.name).collect();
    if names.iter().any(|name| sheet.is_same_column(name, response)) {
        return Err(format!("`{response}` is the response, and cannot explain itself").into());
    }
    let values = sheet.numbers(response)?;
    let rows = weighting.load(&sheet, table_of(columns.iter().chain([&values]))?, &[&values])?;

    let found = Explainer::new()
        .seed(options.seed)
        .start_with(&controls)
        .max_columns(options.max_columns.unwrap_or(usize::MAX))
        .on_progress(support::progress_bar("fitting"))
        .explain(rows.response(rows.table.numbers(response)?)?, &rows.table, &names)?;
    say!("what explains {response} in {} rows\n\n{found}", rows.table.row_count());

    if let Some(path) = &options.tables {
        write_csv(path, tables(&found))?;
        say!("wrote {}", path.display());
    }
    if let Some(path) = &options.predict {
        let rows = guesses(&found, &columns, path)?;
        if let Some(output) = &options.guesses {
            write_csv(output, rows)?;
            say!("wrote {}", output.display());
        } else {
            say!("\nthe rows of {}\n{}", path.display(), csv_text(rows).trim_end());
        }
    }
    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        support::save(path, "", &condmean::plot::effects(&found)?)?;
    }
    Ok(())
}

/// Refuses to write over a file that is to be read.
fn check_outputs(options: &Options) -> Outcome {
    let real = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
    let inputs = [&options.file, &options.predict].map(real);
    for output in [&options.tables, &options.guesses, &options.plot].into_iter().filter_map(real) {
        if inputs.iter().flatten().any(|input| *input == output) {
            return Err(format!("{} is an input; write to another file", output.display()).into());
        }
    }
    Ok(())
}

/// A row for the mean, for each limit and for each cell. A cell has a label in each of its
/// effect's columns, of which there are up to three.
fn tables(found: &Explanation) -> Vec<Vec<Field>> {
    let header = ["effect", "label 1", "label 2", "label 3", "rows", "value"];
    let mut rows = vec![Vec::from(header.map(Field::from))];
    let (lowest, highest) = found.limits();
    for (name, value) in
        [("(mean)", found.mean()), ("(lowest guess)", lowest), ("(highest guess)", highest)]
    {
        rows.push(
            [name, "", "", "", ""].map(Field::from).into_iter().chain([value.into()]).collect(),
        );
    }
    for effect in found.effects() {
        for cell in effect.cells() {
            let mut row = vec![effect.columns().join(" × ").into()];
            row.extend(
                cell.labels.iter().map(|label| label.as_deref().unwrap_or("(missing)").into()),
            );
            row.resize_with(4, || "".into());
            row.extend([cell.row_count as f64, cell.shift].map(Field::from));
            rows.push(row);
        }
    }
    rows
}

/// For each row of the file at `path`: its line, its guess, and the parts that add up to that.
fn guesses(found: &Explanation, columns: &[Column], path: &Path) -> Outcome<Vec<Vec<Field>>> {
    let chosen = columns.iter().filter(|column| !found.left_out().contains(&column.name));
    let (sheet, columns) = Sheet::open_like(path, chosen)?;
    for column in &columns {
        if let gaps @ [row, ..] = &column.gaps()[..] {
            note(&format!(
                "{} rows to predict have a gap, first on {}",
                gaps.len(),
                sheet.locate(*row, &column.name)
            ));
        }
    }
    let lines = Vec::from_iter(sheet.lines().map(|line| line as f64));
    // The lines give the table its length even if no column was chosen.
    let table = table_of(&columns)?.with_numbers(ROW, &lines)?;
    let (guesses, parts) = (found.predict(&table)?, found.contributions(&table)?);

    let effects = found.effects().iter().map(|effect| effect.columns().join(" × ").into());
    let header = ["line", "guess", "(mean)"].map(Field::from).into_iter().chain(effects);
    let mut rows = vec![Vec::from_iter(header.chain(["(limit)".into()]))];
    for ((line, guess), parts) in lines.into_iter().zip(guesses).zip(parts.row_iter()) {
        let to_limit = guess.mean - (found.mean() + parts.iter().sum::<f64>());
        let row = [line, guess.mean, found.mean()].into_iter().chain(parts.iter().copied());
        rows.push(row.chain([to_limit]).map(Field::from).collect());
    }
    Ok(rows)
}
