//! Fits Fisher's discriminant to the columns of a CSV file.

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use condmean::nalgebra::DMatrix;
use condmean::{Character, Error, Label, Lda, Priors, Roc, RocPoint, Shrinkage, Table};
use support::column::{Column, Values};
use support::dates::SECONDS_PER_DAY;
use support::selection::{Reading, Selection};
use support::sheet::{ROW, Sheet};
use support::{Outcome, say};

/// Text with more values than this is used only if it is named, or has [`ROWS_A_LEVEL`] rows for each
/// of them. Otherwise it is seldom a category.
const MOST_LEVELS: usize = 30;
const ROWS_A_LEVEL: usize = 10;
/// A rule of more numbers than this is easier to read as a table.
const LONGEST_FORMULA: usize = 6;
/// A label is taken for a slip if it has under this many rows, and the commonest has over
/// [`MUCH_COMMONER`] times as many. As a class, it would get as large a prior as any other.
const SMALLEST_CLASS: usize = 5;
const MUCH_COMMONER: usize = 10;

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
    /// The columns to use [default: all but identifiers].
    ///
    /// Text gives a feature for each level but the commonest, and a date the number of days since 1970.
    /// Unless it is named, text is left out if it has one value, or over 30 of under ten rows each.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    features: Vec<String>,
    /// Choose at most this many of those columns. Leaving out repeats the choice.
    #[arg(long, value_name = "COUNT")]
    max_columns: Option<usize>,
    /// The column that says which rows belong together, such as a patient's. They are left out together.
    #[arg(long, value_name = "COLUMN")]
    clusters: Option<String>,
    #[command(flatten)]
    reading: Reading,
    /// Make a class of every label, even of one so rare that it looks mistyped.
    #[arg(long)]
    rare_classes: bool,
    /// Take the classes' shares of the rows as priors, as R and scikit-learn do.
    #[arg(long)]
    proportional: bool,
    /// Shrink the covariance by the automatic amount, however many the rows.
    #[arg(long, conflicts_with = "exact")]
    shrink: bool,
    /// Fit the textbook's discriminant, however few the rows.
    #[arg(long)]
    exact: bool,
    /// Of two classes, the one to screen for [default: the later one].
    #[arg(long, value_name = "CLASS")]
    positive: Option<String>,
    /// Choose the cutoff that finds this share of that class, from 0 to 1.
    #[arg(long, value_name = "SHARE", group = "choice")]
    sensitivity: Option<f64>,
    /// Choose the cutoff that clears this share of the other class, from 0 to 1.
    #[arg(long, value_name = "SHARE", group = "choice")]
    specificity: Option<f64>,
    /// Choose the cutoff with the highest sum of sensitivity and specificity.
    #[arg(long, group = "choice")]
    youden: bool,
    /// Set the cutoff: the class to screen for is that of the scores above it.
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, group = "choice")]
    cutoff: Option<f64>,
    /// List each row's class and posteriors when it is left out.
    #[arg(long)]
    rows: bool,
    /// Classify the rows of another file, which needs only the model's columns.
    #[arg(long, value_name = "FILE")]
    predict: Option<PathBuf>,
    /// Write the picture of the scores here, and the others beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

impl Options {
    fn chooses_cutoff(&self) -> bool {
        self.sensitivity.is_some() || self.specificity.is_some() || self.youden
    }

    /// The point of `roc` that the options ask for, if any.
    fn choose(&self, roc: &Roc) -> Result<Option<RocPoint>, Error> {
        match (self.sensitivity, self.specificity) {
            (Some(share), _) => roc.at_sensitivity(share).map(Some),
            (_, Some(share)) => roc.at_specificity(share).map(Some),
            _ => Ok(self.youden.then(|| roc.youden())),
        }
    }
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let label = options.label.as_deref().unwrap_or("sex");
    let (sheet, sources) = open(options, label)?;
    let clusters = options.clusters.as_deref().map(|name| sheet.labels(name)).transpose()?;
    let classes = sheet.labels(label)?;
    let required = || [&classes].into_iter().chain(&clusters);
    let table = sheet.complete_rows(table_of(sources.iter().chain(required()))?, required())?;
    let table = without_stray_labels(table, &sheet, label, options)?;
    let clusters = table.characters(&options.clusters)?.pop();
    let clusters = clusters.as_ref().map(Character::partition);
    let mut features = table.features(sources.iter().map(|source| &source.name))?;
    if let Some(clusters) = clusters {
        features = features.clusters(clusters);
    }
    let labels = table.labels(label)?;
    let shrinkage = if options.shrink {
        Shrinkage::Automatic
    } else if options.exact {
        Shrinkage::Fixed(0.0)
    } else {
        Shrinkage::WhenNeeded
    };
    let priors = if options.proportional { Priors::Proportional } else { Priors::Equal };
    let mut lda = Lda::fit_with(&features, &labels, shrinkage)?.with_priors(priors)?;
    if let Some(class) = &options.positive {
        lda = lda.with_positive(class.as_str())?;
    }
    if let Some(most) = options.max_columns {
        lda = lda.stepwise(most)?;
    }
    count_unusual_rows(&lda, &table)?;

    let mut held_out = lda.leave_one_out_rows(&features, &labels);
    let positive = lda.positive_class().unwrap_or(&lda.classes()[0]).clone();
    let is_screening = lda.classes().len() == 2 || options.chooses_cutoff();
    let training_roc = is_screening.then(|| lda.roc(&features, &labels, &positive)).transpose()?;
    let held_out_roc = held_out.as_ref().ok().and_then(|rows| rows.roc(&positive).ok());
    let roc = held_out_roc.as_ref().or(training_roc.as_ref());
    let chosen = roc.map_or(Ok(None), |roc| options.choose(roc))?;
    if let Some(cutoff) = chosen.map(|point| point.cutoff).or(options.cutoff) {
        lda = lda.with_cutoff(&positive, cutoff)?;
        held_out = lda.leave_one_out_rows(&features, &labels);
    }

    say!("what separates {label}: {lda}\n");
    if lda.cutoff().is_some() {
        let rule = lda.rule(&positive)?.rounded_for(&table)?;
        let is_short =
            lda.weights().len() <= LONGEST_FORMULA && lda.feature_names() == lda.column_names();
        say!("{}\n", if is_short { rule.to_string() } else { rule.points() });
    }
    say!("on the training rows\n{}\n", lda.confusion(&features, &labels)?);
    let method = match held_out.as_ref().ok().and_then(|rows| rows.confusion().fold_count()) {
        Some(count) => format!("leaving each of {count} folds out"),
        None if clusters.is_some() => "leaving each cluster out".into(),
        None => "leaving each row out".into(),
    };
    match &held_out {
        Ok(rows) => say!("{method}\n{}\n", rows.confusion()),
        Err(
            refusal @ (Error::TooLarge { .. } | Error::Invalid { .. } | Error::Unsupported { .. }),
        ) => say!("no leave-one-out: {refusal}\n"),
        Err(error) => return Err(error.clone().into()),
    }
    if let Some(training) = &training_roc {
        say!("screening for {positive}\nAUC {:.4} on the training rows", training.area());
        if let (Some(roc), Some(cutoff)) = (&held_out_roc, lda.cutoff()) {
            say!("cross-validated in stratified folds: {roc}");
            say!(
                "at the cutoff in use, {method}: {}",
                rates(roc, roc.at_cutoff(&positive, cutoff)?)
            );
            if chosen.is_some() {
                let choose =
                    |others: &Roc| Ok(options.choose(others)?.unwrap_or_else(|| others.youden()));
                say!("to expect on new rows, since it was chosen: {}", chosen_rates(roc, choose));
            }
            let youden = lda.with_cutoff(&positive, roc.youden().cutoff)?;
            let youden = youden.rule(&positive)?.rounded_for(&table)?.cutoff();
            let expected = chosen_rates(roc, |others| Ok(others.youden()));
            say!("to expect on new rows at Youden's cutoff {youden}: {expected}");
            say!(
                "95% intervals in brackets; a chosen cutoff is judged on rows that did not choose it"
            );
        } else if let Some(cutoff) = lda.cutoff() {
            let rates = rates(training, training.at_cutoff(&positive, cutoff)?);
            say!("at the cutoff in use, on the training rows, which is optimistic: {rates}");
        }
        say!("");
    }
    show_steps(&lda)?;
    if options.rows
        && let Ok(rows) = &held_out
    {
        say!("\neach row, {method}");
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

/// The rows whose label in the column `name` is not a stray one. It names each row that it leaves out.
fn without_stray_labels(
    table: Table,
    sheet: &Sheet,
    name: &str,
    options: &Options,
) -> Outcome<Table> {
    let labels = table.labels(name)?;
    let mut sizes = BTreeMap::<&Label, usize>::new();
    for label in &labels {
        *sizes.entry(label).or_default() += 1;
    }
    let largest = sizes.values().copied().max().unwrap_or(0);
    sizes.retain(|_, size| *size >= SMALLEST_CLASS || *size * MUCH_COMMONER >= largest);
    // The rarer of two classes is what the analysis is about.
    if options.rare_classes || sizes.len() < 2 {
        return Ok(table);
    }
    let mut kept = Vec::new();
    for (label, &row) in labels.iter().zip(table.numbers(ROW)?) {
        let is_class = sizes.contains_key(label);
        if !is_class {
            let place = sheet.locate(row as usize - 1, name);
            let label = label.escape_debug();
            say!(
                "left out {place}: `{label}` is too rare for a class; correct it, or pass --rare-classes"
            );
        }
        kept.push(is_class.then_some(row));
    }
    Ok(table.with_numbers("--kept", &kept)?.complete_rows(["--kept"])?)
}

fn count_unusual_rows(lda: &Lda<Label>, table: &Table) -> Outcome {
    let kinds = [
        ("a missing value", lda.rows_with_gaps(table)?),
        ("a new label", lda.rows_with_new_labels(table)?),
    ];
    for (what, rows) in kinds.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        say!("{} of {} rows have {what}, and are scored too", rows.len(), table.row_count());
    }
    Ok(())
}

/// The rates of a cutoff that was fixed in advance.
fn rates(roc: &Roc, point: RocPoint) -> String {
    let sensitivity = rate(point.sensitivity, roc.sensitivity_interval(point));
    let specificity = rate(point.specificity, roc.specificity_interval(point));
    format!("sensitivity {sensitivity}, specificity {specificity}")
}

/// The rates to expect on new rows from a cutoff that `choose` picks.
fn chosen_rates(roc: &Roc, choose: impl Fn(&Roc) -> Result<RocPoint, Error>) -> String {
    match roc.cross_validate(choose) {
        Ok(rates) => format!(
            "sensitivity {}, specificity {}",
            rate(rates.sensitivity, rates.sensitivity_interval),
            rate(rates.specificity, rates.specificity_interval)
        ),
        Err(refusal) => refusal.to_string(),
    }
}

fn rate(share: f64, interval: Option<(f64, f64)>) -> String {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    match interval {
        Some((low, high)) => format!("{} ({} to {})", percent(share), percent(low), percent(high)),
        None => format!("{} (too few clusters for an interval)", percent(share)),
    }
}

fn show_steps(lda: &Lda<Label>) -> Outcome {
    let steps = lda.scatter().stepwise_order()?;
    let tests =
        if steps.iter().any(|step| step.test.is_some()) { " and the F-to-enter" } else { "" };
    say!("stepwise, with Wilks' lambda{tests}");
    for step in steps {
        let remark = match step.test {
            Some(test) => format!(": {test}"),
            None if step.lambda == 0.0 => ": separates the classes".into(),
            None => String::new(),
        };
        say!("{:.6}  {}{remark}", step.lambda, step.name);
    }
    Ok(())
}

fn show_rows(
    lda: &Lda<Label>,
    table: &Table,
    classes: &[Label],
    posteriors: &DMatrix<f64>,
) -> Outcome {
    let priors = lda.classes().iter().zip(lda.priors());
    let priors = Vec::from_iter(priors.map(|(class, prior)| format!("{class} {prior:.4}")));
    say!("posteriors under the priors {}", priors.join(", "));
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

fn classify(lda: &Lda<Label>, sources: &[Column], path: &Path) -> Outcome {
    say!("\nthe rows of {}", path.display());
    let needed = BTreeSet::from_iter(lda.column_names());
    let (sheet, columns) =
        Sheet::open_like(path, sources.iter().filter(|own| needed.contains(&own.name)))?;
    let table = sheet.complete_rows(table_of(&columns)?, [])?;
    count_unusual_rows(lda, &table)?;
    show_rows(lda, &table, &lda.predict(&table)?, &lda.posteriors(&table)?)
}

/// The file and the columns to use. It says what it leaves out.
fn open(options: &Options, label: &str) -> Outcome<(Sheet, Vec<Column>)> {
    let mut listed = options.features.clone();
    if options.file.is_none() && listed.is_empty() {
        listed = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
            .map(String::from)
            .into();
    }
    let objection = |column: &Column| {
        let Values::Labels(character) = &column.values else { return None };
        let levels = character.levels().len();
        let most = MOST_LEVELS.max(character.partition().row_count() / ROWS_A_LEVEL);
        (!(2..=most).contains(&levels))
            .then(|| format!("it is text, and its number of levels is {levels}"))
    };
    let taken = [label].into_iter().chain(options.clusters.as_deref()).collect();
    let selection = Selection { taken, listed: &listed, has_frequencies: false, objection };
    let (sheet, sources) = options.reading.open(options.file.as_deref(), &selection)?;
    let holds_clusters = |name| options.clusters.iter().any(|own| sheet.is_same_column(name, own));
    if holds_clusters(label) {
        return Err(format!("`{label}` holds the classes, so it cannot hold the clusters").into());
    }
    for Column { name, values, .. } in &sources {
        if sheet.is_same_column(name, label) {
            return Err(format!("`{name}` holds the classes, so it cannot be a feature").into());
        } else if holds_clusters(name) {
            return Err(format!("`{name}` holds the clusters, so it cannot be a feature").into());
        } else if let Values::Times(_) = values {
            say!("took {name} as a trend: the number of days since 1970-01-01");
        }
    }
    Ok((sheet, sources))
}

/// The table of these columns, with dates as days.
fn table_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Outcome<Table> {
    let add = |table: Table, column: &Column| match &column.values {
        Values::Times(times) => {
            let days = |time: &Option<i64>| time.map(|time| time as f64 / SECONDS_PER_DAY as f64);
            Ok(table.with_numbers(&column.name, &Vec::from_iter(times.iter().map(days)))?)
        }
        _ => column.add_to(table),
    };
    columns.into_iter().try_fold(Table::new(), add)
}
