//! Ranks the columns of a CSV file by what they explain of a number.

mod support;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Parser, ValueEnum};
use condmean::{Audit, Baseline, Bins, Character, CrossValidation, Error, Objective};
use condmean::{RandomSubsets, Ranking, SooRanker};
use support::column::{Column, MOST_LEVELS, Values, table_of};
use support::dates::{SECONDS_PER_DAY, calendar};
use support::selection::Reading;
use support::weighting::{Rows, Weighting};
use support::{Outcome, say};

/// The name of the score in the table, which no column of a file is likely to have.
const SCORE: &str = "--score";

/// Ranks columns by what they explain of a number. With no file: the penguins' body mass.
#[derive(Parser)]
#[command(name = "rank", group = ArgGroup::new("target").args(["response", "score"]))]
struct Options {
    /// A CSV file with a header.
    #[arg(requires = "target")]
    file: Option<PathBuf>,
    /// The numeric column to explain.
    #[arg(long, value_name = "COLUMN")]
    response: Option<String>,
    /// Explain the sum of the characters, as in an exam. A blank scores 0.
    ///
    /// Unless --characters lists the items, it leaves out a column that is the sum of the others,
    /// and one whose largest value is over three times that of a typical column, or whose smallest
    /// is above it. A line says what was summed.
    #[arg(long)]
    score: bool,
    /// The columns to rank [default: all the others, but for identifiers].
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    characters: Vec<String>,
    /// Stop after this many steps.
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// Choose each step by the held-out share (leave-one-out R²), and stop when it no longer rises.
    #[arg(long)]
    held_out: bool,
    #[command(flatten)]
    weighting: Weighting,
    /// What a missing label does.
    #[arg(long, value_enum, default_value = "level")]
    missing: Missing,
    /// The quantile bins for a column with more than 20 different numbers or dates.
    ///
    /// A date also gives its month, weekday and hour, where those come round twice.
    #[arg(long, default_value_t = 5, value_name = "K")]
    bins: usize,
    #[command(flatten)]
    reading: Reading,
    /// Cross-validate the steps, and test them against chance, the bootstrap and random subsets.
    #[arg(long)]
    audit: bool,
    /// The shuffles and resamples of the audit.
    #[arg(long, default_value_t = 999, value_name = "N")]
    repeats: usize,
    /// The seed of the audit.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the ranking's picture here, and the others beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Missing {
    /// It is a level of its own.
    Level,
    /// Its row is dropped.
    Drop,
}

fn main() -> ExitCode {
    support::exit(run(Options::parse()))
}

fn run(mut options: Options) -> Outcome {
    if options.response.is_none() && !options.score {
        options.response = Some("body_mass_g".into());
        if options.characters.is_empty() {
            options.characters = ["species", "island", "sex", "year"].map(String::from).into();
        }
    }
    let (rows, characters) = load(&options)?;
    let column = options.response.as_deref().unwrap_or(SCORE);
    let name = if options.score { "score" } else { column };
    let response = rows.response(rows.table.numbers(column)?)?;

    let objective = if options.held_out { Objective::HeldOut } else { Objective::InSample };
    let ranker =
        SooRanker::new().objective(objective).max_steps(options.steps.unwrap_or(characters.len()));
    let ranking = ranker.rank(response, &characters)?;
    say!("what explains {name} in {} rows\n\n{ranking}", rows.table.row_count());

    let mut _findings = None;
    if options.audit {
        let audit = Audit::new(response, &characters)?.ranker(ranker);
        let audit = audit.repeats(options.repeats).seed(options.seed);
        _findings = Some(check(&audit, &ranking, characters.len(), &options)?);
    }
    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        use condmean::plot;
        let steps = match &_findings {
            Some((folds, chance, _)) => {
                plot::cross_validated_ranking(&ranking, folds, chance.as_ref())?
            }
            None => plot::ranking(&ranking, None)?,
        };
        support::save(path, "", &steps)?;
        support::save(path, "-histogram", &plot::histogram(response, name)?)?;
        if let Some((_, _, Some(subsets))) = &_findings {
            support::save(path, "-subsets", &plot::random_subsets(subsets)?)?;
        }
    }
    Ok(())
}

/// The rows to use and their characters. It says what it leaves out, drops and bins.
fn load(options: &Options) -> Outcome<(Rows, Vec<Character>)> {
    let response = options.response.as_deref();
    let selection = options.weighting.selection(response, &options.characters);
    let (sheet, mut columns) = options.reading.open(options.file.as_deref(), &selection)?;
    let response = response.map(|name| sheet.numbers(name)).transpose()?;
    let mut table = table_of(&response)?;
    if options.score {
        let are_listed = !options.characters.is_empty();
        for column in std::mem::take(&mut columns) {
            let item = match column.values {
                Values::Numbers(_) => Ok(column),
                _ => sheet.read(&column.name, |column| column.read_numbers()),
            };
            match item {
                Ok(item) => columns.push(item),
                Err(error) if are_listed => return Err(error),
                Err(error) => say!("left out {error}"),
            }
        }
        if !are_listed {
            keep_items(&mut columns);
        }
        let names = Vec::from_iter(columns.iter().map(|column| &*column.name));
        names.first().ok_or("no column holds scores")?;
        say!("the score is the sum of {} columns: {}", names.len(), names.join(", "));
        table = table.with_numbers(SCORE, sum_rows(&columns))?;
    }
    for column in &columns {
        table = column.add_to(table)?;
    }
    let dropping = columns.iter().filter(|_| options.missing == Missing::Drop);
    let required = Vec::from_iter(response.iter().chain(dropping));
    let rows = options.weighting.load(&sheet, table, &required)?;

    let weights = rows.weights();
    let mut characters = Vec::new();
    for Column { name, values, .. } in &columns {
        let numbers = || rows.table.numbers_with_gaps(name);
        match values {
            Values::Labels(_) => characters.extend(rows.table.characters([name])?),
            Values::Numbers(_) if options.score => characters.push(by_value(name, &numbers()?)?),
            Values::Numbers(_) => {
                let (character, bins) = bin(name, &numbers()?, &weights, options.bins)?;
                if let Some(bins) = bins {
                    say!("binned {name} at the quantiles {:?}", bins.edges());
                }
                characters.push(character);
            }
            Values::Times(_) => {
                characters.extend(dated(name, &numbers()?, &weights, options.bins)?)
            }
        }
    }
    for character in &characters {
        let missing = character.labels().filter(Option::is_none).count();
        if missing > 0 {
            say!("kept {missing} rows with no {} as a level of their own", character.name());
        }
    }
    Ok((rows, characters))
}

/// Leaves out the columns of a mark sheet that are not items, such as a total or an age.
fn keep_items(columns: &mut Vec<Column>) {
    // A total shows that all the other columns are items, whatever their scales.
    if columns.is_empty() || remove_total(columns) {
        return;
    }
    let top =
        |column: &Column| points(column).iter().flatten().fold(0.0, |top, x| x.abs().max(top));
    let mut tops = Vec::from_iter(columns.iter().map(top));
    tops.sort_by(f64::total_cmp);
    let usual = tops[tops.len() / 2].max(1.0);
    columns.retain(|column| {
        let Range { start, end } = extent(points(column));
        let is_item = start <= usual && top(column) <= 3.0 * usual;
        if !is_item {
            let cause = format!("it runs from {start} to {end}, and a typical item to {usual}");
            say!("left out {}: {cause}; --characters names the items to add up", column.name);
        }
        is_item
    });
    remove_total(columns);
}

/// Removes the column that is the sum of two or more others, and says whether there was one.
fn remove_total(columns: &mut Vec<Column>) -> bool {
    let sums = sum_rows(columns);
    let is_total = |column: &Column| {
        let mut pairs = points(column).iter().zip(&sums);
        pairs.all(|(own, sum)| (2.0 * own.unwrap_or(0.0) - sum).abs() < 1e-6)
    };
    let total = columns.iter().rposition(is_total).filter(|_| columns.len() > 2);
    if let Some(total) = total {
        say!("left out {}: it is the sum of the others", columns.remove(total).name);
    }
    total.is_some()
}

fn points(column: &Column) -> &[Option<f64>] {
    if let Values::Numbers(points) = &column.values { points } else { &[] }
}

/// From the least of the values to the greatest.
fn extent(values: &[Option<f64>]) -> Range<f64> {
    let present = || values.iter().flatten().copied();
    present().fold(f64::MAX, f64::min)..present().fold(f64::MIN, f64::max)
}

/// Each row's sum, in which a blank scores 0.
fn sum_rows(columns: &[Column]) -> Vec<f64> {
    let sum = |row| columns.iter().filter_map(|column| points(column)[row]).sum();
    (0..points(&columns[0]).len()).map(sum).collect()
}

/// A character with a level for each number.
fn by_value(name: &str, values: &[Option<f64>]) -> Outcome<Character> {
    let labels = values.iter().map(|value| value.map(|value| value.to_string()));
    Ok(Character::with_missing(name, labels)?)
}

/// Bins a numeric column, unless the rows that count hold few enough values for each to be a level.
fn bin(
    name: &str,
    values: &[Option<f64>],
    weights: &[f64],
    count: usize,
) -> Outcome<(Character, Option<Bins>)> {
    let counted = values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let distinct: HashSet<_> = counted.filter_map(|(value, _)| value.map(f64::to_bits)).collect();
    if distinct.len() <= MOST_LEVELS {
        return Ok((by_value(name, values)?, None));
    }
    let bins = Bins::weighted_quantiles(values, weights, count)?;
    Ok((bins.character(name, values)?, Some(bins)))
}

/// The characters of a column of times: its periods, and each cycle that it goes through twice.
/// Within one turn of a cycle, the month or weekday would only be a finer period.
fn dated(
    name: &str,
    seconds: &[Option<f64>],
    weights: &[f64],
    count: usize,
) -> Outcome<Vec<Character>> {
    let (periods, bins) = bin(name, seconds, weights, count)?;
    let mut uses = vec![format!("{} periods", periods.levels().flatten().count())];
    let mut characters = vec![periods];
    let Range { start, end } = extent(seconds);
    let days = BTreeSet::from_iter(
        seconds.iter().flatten().map(|&time| (time as i64).div_euclid(SECONDS_PER_DAY)),
    );
    // Dates that are a month apart fall on some weekday too, but say nothing of a week's course.
    let shows_weeks = days.iter().zip(days.iter().skip(1)).any(|(day, next)| next - day < 7);
    let month: fn(i64) -> i8 = |time| calendar(time).month();
    let weekday = |time| calendar(time).weekday().to_monday_one_offset();
    let hour = |time| calendar(time).hour();
    // The spans fall short of two turns, since 24 monthly dates span only 23 months.
    for (cycle, fewest_days, phase) in
        [("month", 699.0, month), ("weekday", 13.0, weekday), ("hour", 1.5, hour)]
    {
        let phases = seconds.iter().map(|time| time.map(|time| phase(time as i64)));
        let character = Character::with_missing(format!("{name} ({cycle})"), phases)?;
        let is_repeated = bins.is_some() && end - start >= fewest_days * SECONDS_PER_DAY as f64;
        if is_repeated
            && (shows_weeks || cycle != "weekday")
            && character.levels().flatten().count() > 1
        {
            uses.push(format!("its {cycle}"));
            characters.push(character);
        }
    }
    say!("took {name} as {}", uses.join(", and "));
    Ok(characters)
}

/// Prints the audit, and returns the parts that have pictures.
fn check(
    audit: &Audit<'_>,
    ranking: &Ranking,
    character_count: usize,
    options: &Options,
) -> Outcome<(CrossValidation, Option<Baseline>, Option<RandomSubsets>)> {
    let with_bar = |task| audit.clone().on_progress(support::progress_bar(task));
    let folds = with_bar("folding").cross_validate()?;
    say!("\nwith the whole selection repeated in each fold\n\n{folds}");
    let (null, baseline) = if options.score {
        ("each item shuffled and the score added up again", with_bar("shuffling").item_baseline())
    } else {
        (
            "the response shuffled and the residuals' signs flipped",
            with_bar("shuffling").shuffle_baseline(),
        )
    };
    match &baseline {
        Ok(baseline) => say!("\nagainst chance, with {null}\n\n{baseline}"),
        Err(refusal @ Error::Unsupported { .. }) => say!("\n{refusal}"),
        Err(error) => return Err(error.clone().into()),
    }
    let stability = with_bar("resampling").stability()?;
    say!("\nin bootstrap resamples\n\n{stability}\n");

    for omission in with_bar("dropping").drop_one()? {
        say!("{omission}");
    }
    let size = ranking.held_out_peak();
    let mut subsets = None;
    if 0 < size && size < character_count {
        say!("{}", subsets.insert(with_bar("drawing").random_subsets(size)?));
    }
    Ok((folds, baseline.ok(), subsets))
}
