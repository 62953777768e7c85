//! Fits Fisher's discriminant to the columns of a CSV file.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use condmean::nalgebra::DMatrix;
use condmean::{Character, Error, Label, Lda, Priors, Roc, RocPoint, Shrinkage, Table};
use support::sheet::Sheet;
use support::{Outcome, say};

/// Text with more values than this is used only if it is named: it is seldom a category.
const MOST_LEVELS: usize = 30;
/// The table's own column of row numbers, which outlives the dropping of rows.
const ROW: &str = "--row";

/// Finds the direction that separates labelled rows. With no file: the penguins' sex.
#[derive(Parser)]
#[command(name = "discriminate")]
struct Options {
    /// A CSV file with a header.
    #[arg(requires = "label")]
    file: Option<PathBuf>,
    /// The column of classes.
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The columns to use; text gives a feature for each level [default: all but identifiers].
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    features: Vec<String>,
    /// Take the classes' shares of the rows as priors, as R and scikit-learn do.
    #[arg(long)]
    proportional: bool,
    /// Shrink the covariance by the automatic amount, however many the rows.
    #[arg(long, conflicts_with = "exact")]
    shrink: bool,
    /// Do not shrink it, however few the rows.
    #[arg(long)]
    exact: bool,
    /// Of two classes, the one to screen for [default: the later one].
    #[arg(long, value_name = "CLASS")]
    positive: Option<String>,
    /// Choose the cutoff that finds this share of that class, from 0 to 1.
    #[arg(long, value_name = "SHARE", conflicts_with = "cutoff")]
    sensitivity: Option<f64>,
    /// Set the cutoff: the later class is that of the scores above it.
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    cutoff: Option<f64>,
    /// List each row's class and posteriors when it is left out.
    #[arg(long)]
    rows: bool,
    /// Classify the rows of another file, which has the features' columns.
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,
    /// Write the picture of the scores here, and the others beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

/// A column of the file that the model reads.
struct Source {
    name: String,
    is_numeric: bool,
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let label = options.label.as_deref().unwrap_or("sex");
    let (sheet, sources) = open(options, label)?;
    let table = complete_rows(&sheet, &sources, Some(label))?;
    let features = table.features(sources.iter().map(|source| &source.name))?;
    let labels = table.labels(label)?;
    let shrinkage = match (options.shrink, options.exact) {
        (true, _) => Shrinkage::Automatic,
        (_, true) => Shrinkage::Fixed(0.0),
        _ => Shrinkage::WhenNeeded,
    };
    let priors = if options.proportional { Priors::Proportional } else { Priors::Equal };
    let mut lda = Lda::fit_with(&features, &labels, shrinkage)?.with_priors(priors)?;

    let mut held_out = lda.leave_one_out_rows(&table, &labels);
    let positive = options.positive.as_deref().unwrap_or(&lda.classes()[1]).to_owned();
    let is_screening =
        lda.classes().len() == 2 || options.positive.is_some() || options.sensitivity.is_some();
    let training_roc = is_screening.then(|| lda.roc(&table, &labels, &*positive)).transpose()?;
    let held_out_roc = held_out.as_ref().ok().and_then(|rows| rows.roc(&*positive).ok());
    let roc = held_out_roc.as_ref().or(training_roc.as_ref());
    let chosen = roc.zip(options.sensitivity).map(|(roc, share)| roc.at_sensitivity(share));
    let chosen = chosen.transpose()?;
    if let Some(cutoff) = chosen.map(|point| point.cutoff).or(options.cutoff) {
        lda = lda.with_cutoff(cutoff)?;
        held_out = lda.leave_one_out_rows(&table, &labels);
    }

    say!("what separates {label}: {lda}\n");
    if lda.cutoff().is_some() {
        say!("{}\n", lda.rule(&*positive)?.rounded_for(&table)?);
    }
    say!("on the training rows\n{}\n", lda.confusion(&table, &labels)?);
    match &held_out {
        Ok(rows) => say!("leaving each row out\n{}\n", rows.confusion()),
        Err(
            refusal @ (Error::TooLarge { .. } | Error::Invalid { .. } | Error::Unsupported { .. }),
        ) => say!("no leave-one-out: {refusal}\n"),
        Err(error) => return Err(error.clone().into()),
    }
    if let Some(training) = &training_roc {
        show_screening(&positive, training, held_out_roc.as_ref(), chosen);
    }
    show_steps(&lda)?;
    if let (Ok(rows), true) = (&held_out, options.rows) {
        say!("\neach row, left out");
        show_rows(&lda, &table, rows.predicted(), rows.posteriors())?;
    }
    if let Some(path) = &options.predict {
        classify(&lda, &sources, path)?;
    }

    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        use condmean::plot;
        support::save(path, "", &plot::scores(&lda, &table, &labels)?)?;
        if let Some(roc) = roc {
            support::save(path, "-roc", &plot::roc(roc, chosen)?)?;
        }
        if lda.eigenvalues().len() > 1 {
            support::save(path, "-axes", &plot::axes(&lda, &table, &labels)?)?;
        } else if lda.cutoff().is_some() && lda.weights().len() == 2 {
            support::save(path, "-boundary", &plot::boundary(&lda, &table, &labels)?)?;
        }
    }
    Ok(())
}

fn show_screening(
    positive: &str,
    training: &Roc,
    held_out: Option<&Roc>,
    chosen: Option<RocPoint>,
) {
    say!("screening for {positive}\nROC area {:.6} on the training rows", training.area());
    if let Some(roc) = held_out {
        say!("ROC area {:.6} leaving each row out", roc.area());
    }
    if let Some(point) = chosen {
        let [sensitivity, specificity] = [point.sensitivity, point.specificity].map(|x| 100.0 * x);
        say!(
            "the chosen cutoff has sensitivity {sensitivity:.1}% and specificity {specificity:.1}%"
        );
    }
    say!("");
}

fn show_steps(lda: &Lda<Label>) -> Outcome {
    say!("stepwise, with Wilks' lambda and the F-to-enter");
    for step in lda.scatter().stepwise_order()? {
        let test = step.test.map_or("separates the classes".into(), |test| test.to_string());
        say!("{:.6}  {}: {test}", step.lambda, step.name);
    }
    Ok(())
}

fn show_rows(
    lda: &Lda<Label>,
    table: &Table,
    classes: &[Label],
    posteriors: &DMatrix<f64>,
) -> Outcome {
    let headings: Vec<String> = lda.classes().iter().map(|class| format!("P({class})")).collect();
    say!("row  {}  class", headings.join("  "));
    for ((row, class), chances) in
        table.numbers(ROW)?.iter().zip(classes).zip(posteriors.row_iter())
    {
        let chances: Vec<String> = chances.iter().map(|chance| format!("{chance:.4}")).collect();
        say!("{row}  {}  {class}", chances.join("  "));
    }
    Ok(())
}

fn classify(lda: &Lda<Label>, sources: &[Source], path: &Path) -> Outcome {
    say!("\nthe rows of {}", path.display());
    let names: Vec<&str> = sources.iter().map(|source| &*source.name).collect();
    let table = complete_rows(&Sheet::open(Some(path), &names)?, sources, None)?;
    show_rows(lda, &table, &lda.predict(&table)?, &lda.posteriors(&table)?)
}

/// The file and the columns to use. It says what it leaves out.
fn open(options: &Options, label: &str) -> Outcome<(Sheet, Vec<Source>)> {
    let mut names = options.features.clone();
    if options.file.is_none() && names.is_empty() {
        names = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
            .map(String::from)
            .into();
    }
    let asked: Vec<&str> = [label].into_iter().chain(names.iter().map(String::as_str)).collect();
    let sheet = Sheet::open(options.file.as_deref(), &asked)?;
    let is_named = !names.is_empty();
    let mut sources = Vec::new();
    for name in if is_named { sheet.rejoin(&names)? } else { sheet.other_columns(&[label]) } {
        if sheet.is_same_column(&name, label) {
            return Err(format!("`{name}` holds the classes, so it cannot be a feature").into());
        }
        let is_numeric = sheet.distinct_numbers(&name)? > 0;
        if !is_named && !is_numeric {
            let levels =
                Character::with_missing(&name, &sheet.labels(&name)?)?.levels().flatten().count();
            if !(2..=MOST_LEVELS).contains(&levels) {
                say!("left out {name}, which is text with {levels} different values");
                continue;
            }
        }
        sources.push(Source { name, is_numeric });
    }
    Ok((sheet, sources))
}

/// The rows without a gap in the `sources` or the `label`. It says what it drops.
fn complete_rows(sheet: &Sheet, sources: &[Source], label: Option<&str>) -> Outcome<Table> {
    let with_labels = |table: Table, name: &str| -> Outcome<Table> {
        Ok(table.with_character(Character::with_missing(name, &sheet.labels(name)?)?)?)
    };
    let mut table = label.into_iter().try_fold(Table::new(), with_labels)?;
    for Source { name, is_numeric } in sources {
        table = if *is_numeric {
            table.with_numbers(name, &sheet.numbers(name)?)?
        } else {
            with_labels(table, name)?
        };
    }
    let rows: Vec<f64> = (1..=table.row_count()).map(|row| row as f64).collect();
    let required: Vec<&str> = sources.iter().map(|source| &*source.name).chain(label).collect();
    let table = table.with_numbers(ROW, &rows)?.complete_rows(&required)?;
    sheet.report_dropped(table.dropped(), &required)?;
    Ok(table)
}
