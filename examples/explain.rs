//! Finds the columns and cuts of a CSV file that explain a number.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use condmean::{Effect, Explainer, Explanation, Link, Table};
use regex::{Captures, Regex};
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
    /// Controls: columns that are always in, and whose effects get 95% intervals.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    start_with: Vec<String>,
    /// Use at most this many columns, the controls included.
    #[arg(long, value_name = "N")]
    max_columns: Option<usize>,
    /// How the effects combine [default: as fits best].
    #[arg(long)]
    link: Option<LinkName>,
    #[command(flatten)]
    weighting: Weighting,
    #[command(flatten)]
    reading: Reading,
    /// The seed of the folds.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the whole model here, as CSV.
    ///
    /// A cell's term is its `value` (under a `(link)`, the logarithm of its `factor`) plus `slope` × (x − `centre`).
    /// A `(cut)` opens a bin. The slopes `(below)` and `(above)` the range start at its ends, and stop at the
    /// `(reach)`. In an interaction, x is the product of the distances from each `(origin)`. Dates count in seconds
    /// since 1970. A missing value matches `(missing)`, and an unlisted label `(other)`. An apostrophe guards text
    /// that a spreadsheet would run or convert, such as `=A1` or `007`.
    #[arg(long, value_name = "FILE")]
    tables: Option<PathBuf>,
    /// Print the prediction for each row of this file, and the contributions that add up to it.
    ///
    /// The file needs only the chosen columns, and keeps the first file's kinds, units and spellings. Rows with a
    /// missing value, a new label or a number out of range are predicted, and counted.
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,
    /// Write those predictions here, as CSV, instead of printing them.
    #[arg(long, value_name = "FILE", requires = "predict")]
    guesses: Option<PathBuf>,
    /// Write the picture of the effects here, as SVG.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LinkName {
    /// They add to the mean.
    Identity,
    /// They multiply the mean.
    Log,
    /// They multiply the odds.
    Logit,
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

    let explainer = Explainer::new()
        .seed(options.seed)
        .start_with(&controls)
        .max_columns(options.max_columns.unwrap_or(usize::MAX))
        .on_progress(support::progress_bar("fitting"));
    let explainer = match options.link {
        None => explainer,
        Some(LinkName::Identity) => explainer.link(Link::Identity),
        Some(LinkName::Log) => explainer.link(Link::Log),
        Some(LinkName::Logit) => explainer.link(Link::Logit),
    };
    let with_lines = |text: String| with_lines(&text, &sheet, &rows.table);
    let found = explainer
        .explain(rows.response(rows.table.numbers(response)?)?, &rows.table, &names)
        .map_err(|error| with_lines(error.to_string()))?;
    let report = with_lines(found.to_string());
    say!("what explains {response} in {} rows\n\n{report}", rows.table.row_count());

    if let Some(path) = &options.tables {
        write_csv(path, tables(&found))?;
        say!("wrote {}", path.display());
    }
    if let Some(path) = &options.predict {
        let rows = predictions(&found, &columns, path)?;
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

/// The library counts the rows of `table` from 0. This adds the line of the file to each such index.
fn with_lines(text: &str, sheet: &Sheet, table: &Table) -> String {
    let add_line = |found: &Captures| {
        let index: usize = found[1].parse().ok()?;
        let line = sheet.lines().nth(*table.numbers(ROW).ok()?.get(index)? as usize - 1)?;
        Some(format!("{} (line {line} of the file)", &found[0]))
    };
    let index = Regex::new(r"[Rr]ow index (\d+)").expect("a valid pattern");
    index.replace(text, |found: &Captures| add_line(found).unwrap_or(found[0].into())).into()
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

const HEADER: [&str; 10] = [
    "effect", "label 1", "label 2", "label 3", "rows", "value", "factor", "centre", "slope",
    "clear",
];

/// A row of the tables, which is blank but for the `fields` under these headings.
fn table_row(fields: impl IntoIterator<Item = (&'static str, Field)>) -> Vec<Field> {
    let mut row = Vec::from(HEADER.map(|_| Field::from("")));
    for (heading, field) in fields {
        row[HEADER.iter().position(|name| *name == heading).expect("a heading")] = field;
    }
    row
}

/// The whole model: the figures that all effects share, and then each effect's rows.
fn tables(found: &Explanation) -> Vec<Vec<Field>> {
    let link = format!("{:?}", found.link()).to_lowercase();
    let mut rows = vec![Vec::from(HEADER.map(Field::from))];
    rows.push(table_row([("effect", "(link)".into()), ("value", link.into())]));
    let (lowest, highest) = found.limits();
    for (name, value) in [
        ("(mean)", Some(found.mean())),
        ("(lowest guess)", (lowest > f64::MIN).then_some(lowest)),
        ("(highest guess)", (highest < f64::MAX).then_some(highest)),
        ("(highest fitted guess)", found.highest_fitted_guess()),
    ] {
        rows.extend(
            value.map(|value| table_row([("effect", name.into()), ("value", value.into())])),
        );
    }
    rows.extend(found.effects().iter().flat_map(effect_rows));
    rows
}

/// A row for each cell, with a label in each of the effect's columns, of which there are up to three.
/// Then come the cuts and origins of its numbers, and the ends of its range with the slopes beyond them
/// and their reach.
fn effect_rows(effect: &Effect) -> Vec<Vec<Field>> {
    let title = effect.columns().join(" × ");
    let mut rows = Vec::new();
    for cell in effect.cells() {
        let mut fields = vec![
            ("effect", title.as_str().into()),
            ("rows", (cell.row_count as f64).into()),
            ("value", cell.shift.into()),
            ("clear", if effect.is_clear() { "yes" } else { "no" }.into()),
        ];
        let labels = cell.labels.iter().map(|label| label.as_deref().unwrap_or("(missing)").into());
        fields.extend(["label 1", "label 2", "label 3"].into_iter().zip(labels));
        fields.extend(cell.factor.map(|factor| ("factor", factor.into())));
        if let Some(centre) = cell.centre {
            fields.extend([("centre", centre.into()), ("slope", cell.slope.into())]);
        }
        rows.push(table_row(fields));
    }
    let about = |name: &str, value: f64, last: (&'static str, Field)| {
        let title = ("label 1", title.as_str().into());
        table_row([("effect", name.into()), title, ("value", value.into()), last])
    };
    for column in effect.columns() {
        let edges = effect.bins(column).map_or(&[][..], |bins| bins.edges());
        rows.extend(
            edges.iter().map(|&edge| about("(cut)", edge, ("label 2", column.as_str().into()))),
        );
        rows.extend(
            effect
                .origin(column)
                .map(|origin| about("(origin)", origin, ("label 2", column.as_str().into()))),
        );
    }
    if let Some([low, high]) = effect.range() {
        let [below, above] = effect.slopes_beyond();
        rows.push(about("(below)", low, ("slope", below.into())));
        rows.push(about("(above)", high, ("slope", above.into())));
    }
    for (end, side) in effect.reach().into_iter().flatten().zip(["lowest", "highest"]) {
        rows.push(about("(reach)", end, ("label 2", side.into())));
    }
    rows
}

/// For each row of the file at `path`: its line, its prediction, and the contributions that add up to that.
fn predictions(found: &Explanation, columns: &[Column], path: &Path) -> Outcome<Vec<Vec<Field>>> {
    let chosen = columns.iter().filter(|column| !found.left_out().contains(&column.name));
    let (sheet, columns) = Sheet::open_like(path, chosen)?;
    for column in &columns {
        if let missing @ [row, ..] = &column.missing_rows()[..] {
            note(&format!(
                "{} rows to predict have a missing value, first on {}",
                missing.len(),
                sheet.locate(*row, &column.name)
            ));
        }
    }
    let lines = Vec::from_iter(sheet.lines().map(|line| line as f64));
    // The lines give the table its length even if no column was chosen.
    let table = table_of(&columns)?.with_numbers(ROW, &lines)?;
    let predictions = found.predict(&table)?;
    let contributions = found.contributions(&table)?;
    let beyond = lines.iter().zip(found.beyond_range(&table)?).filter(|&(_, is_beyond)| is_beyond);
    if let beyond @ [(line, _), ..] = &Vec::from_iter(beyond)[..] {
        let count = beyond.len();
        note(&format!("{count} rows to predict are beyond the fitted range, first on line {line}"));
    }

    let effects = found.effects().iter().map(|effect| effect.columns().join(" × ").into());
    let header = ["line", "guess", "(mean)"].map(Field::from).into_iter().chain(effects);
    let mut rows = vec![Vec::from_iter(header)];
    for ((line, prediction), terms) in
        lines.into_iter().zip(predictions).zip(contributions.row_iter())
    {
        let row = [line, prediction.mean, found.mean()].into_iter().chain(terms.iter().copied());
        rows.push(row.map(Field::from).collect());
    }
    Ok(rows)
}
