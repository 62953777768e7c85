//! Ranks the columns of a CSV file by what they explain of a number.

mod support;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Parser, ValueEnum};
use condmean::{Audit, Baseline, Bins, Character, CrossValidation, Error, Objective};
use condmean::{RandomSubsets, Ranking, SooRanker, Table};
use support::weighting::{Rows, Weighting};
use support::{Outcome, as_written_hint, say};

/// A numeric column with more values than this is continuous.
const MOST_NUMERIC_LEVELS: usize = 20;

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
    #[arg(long)]
    score: bool,
    /// The columns to rank [default: all the others, but for identifiers].
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    characters: Vec<String>,
    /// Stop after this many steps.
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// Choose each step by the held-out share, and stop when it no longer rises.
    #[arg(long)]
    held_out: bool,
    #[command(flatten)]
    weighting: Weighting,
    /// What a missing label does.
    #[arg(long, value_enum, default_value = "level")]
    missing: Missing,
    /// The quantile bins for a numeric column with more than 20 values.
    #[arg(long, default_value_t = 5, value_name = "K")]
    bins: usize,
    /// Columns to take as written, such as postcodes: never binned, and never questioned.
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    as_labels: Vec<String>,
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
    let names: Vec<String> = characters.iter().map(|character| character.name().into()).collect();
    let name = options.response.as_deref().unwrap_or("score");
    let values =
        if options.score { sum_items(&characters)? } else { rows.table.numbers(name)?.to_vec() };
    let response = rows.response(&values)?;

    let objective = if options.held_out { Objective::HeldOut } else { Objective::InSample };
    let ranker =
        SooRanker::new().objective(objective).max_steps(options.steps.unwrap_or(names.len()));
    let ranking = ranker.rank(response, &characters)?;
    say!("what explains {name} in {} rows\n\n{ranking}", rows.table.row_count());

    let mut _findings = None;
    if options.audit {
        let audit = Audit::new(response, &characters)?.ranker(ranker);
        let audit = audit.repeats(options.repeats).seed(options.seed);
        _findings = Some(check(&audit, &ranking, &names, &options)?);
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
fn load(options: &Options) -> Outcome<(Rows<'_>, Vec<Character>)> {
    let (response, weighting) = (options.response.as_deref(), &options.weighting);
    let (sheet, names, as_labels) = weighting.open(
        options.file.as_deref(),
        response,
        &options.characters,
        &options.as_labels,
    )?;
    let mut table = Table::new();
    if let Some(name) = response {
        table = table.with_numbers(name, &sheet.numbers(name)?)?;
    }
    let mut continuous = Vec::new();
    for name in &names {
        table = if options.score {
            table.with_character(by_value(name, &sheet.numbers(name)?)?)?
        } else if as_labels.contains(name) {
            table.with_character(Character::with_missing(name, &sheet.cells(name)?)?)?
        } else if sheet.distinct_numbers(name)? <= MOST_NUMERIC_LEVELS {
            table.with_character(Character::with_missing(
                name,
                &sheet.labels(name).map_err(as_written_hint)?,
            )?)?
        } else {
            continuous.push(name);
            table.with_numbers(name, &sheet.numbers(name).map_err(as_written_hint)?)?
        };
    }

    let labels = names.iter().map(String::as_str).filter(|_| options.missing == Missing::Drop);
    let mut rows =
        weighting.load(&sheet, table, &Vec::from_iter(response.into_iter().chain(labels)))?;
    let weights = rows.weights()?;
    for name in continuous {
        let character = bin(name, &rows.table.numbers_with_gaps(name)?, &weights, options.bins)?;
        rows.table = rows.table.with_character(character)?;
    }
    let characters = rows.table.characters(&names)?;
    for character in &characters {
        let gaps = character.labels().filter(Option::is_none).count();
        if gaps > 0 {
            say!("kept {gaps} rows with no {} as a level of their own", character.name());
        }
    }
    Ok((rows, characters))
}

/// A character with a level for each number.
fn by_value(name: &str, values: &[Option<f64>]) -> Outcome<Character> {
    // Adding 0 turns −0 into 0.
    let labels: Vec<_> = values.iter().map(|value| value.map(|v| (v + 0.0).to_string())).collect();
    Ok(Character::with_missing(name, &labels)?)
}

/// Bins a numeric column, unless the rows that count hold few values after all.
fn bin(name: &str, values: &[Option<f64>], weights: &[f64], count: usize) -> Outcome<Character> {
    let counted = values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let distinct: HashSet<u64> = counted.filter_map(|(value, _)| value.map(f64::to_bits)).collect();
    if distinct.len() <= MOST_NUMERIC_LEVELS {
        return by_value(name, values);
    }
    let bins = Bins::weighted_quantiles(values, weights, count)?;
    say!("binned {name} at the quantiles {:?}", bins.edges());
    Ok(bins.character(name, values)?)
}

fn sum_items(items: &[Character]) -> Outcome<Vec<f64>> {
    let mut scores = vec![0.0; items.first().map_or(0, |item| item.partition().row_count())];
    for item in items {
        for (score, label) in scores.iter_mut().zip(item.labels()) {
            *score += label.map_or(Ok(0.0), str::parse::<f64>)?;
        }
    }
    Ok(scores)
}

/// Prints the audit, and returns the parts that have pictures.
fn check(
    audit: &Audit<'_>,
    ranking: &Ranking,
    names: &[String],
    options: &Options,
) -> Outcome<(CrossValidation, Option<Baseline>, Option<RandomSubsets>)> {
    let with_bar = |task| audit.clone().on_progress(support::progress_bar(task));
    let folds = with_bar("folding").cross_validate()?;
    say!("\nwith the whole selection repeated in each fold\n\n{folds}");
    let (null, baseline) = if options.score {
        ("each item shuffled and the score added up again", with_bar("shuffling").item_baseline())
    } else if options.weighting.has_groups() {
        ("the signs of the residuals flipped", with_bar("flipping").shuffle_baseline())
    } else {
        ("the response shuffled", with_bar("shuffling").shuffle_baseline())
    };
    match &baseline {
        Ok(baseline) => say!("\nagainst chance, with {null}\n\n{baseline}"),
        Err(refusal @ Error::Unsupported { .. }) => say!("\n{refusal}"),
        Err(error) => return Err(error.clone().into()),
    }
    let stability = with_bar("resampling").stability()?;
    say!("\nin bootstrap resamples\n\n{stability}\n");

    let omissions = with_bar("dropping").drop_one()?;
    let upsetting: Vec<&str> =
        omissions.iter().filter(|o| !o.keeps_order).map(|o| names[o.character].as_str()).collect();
    say!(
        "the order changes without: {}",
        if upsetting.is_empty() { "none".into() } else { upsetting.join(", ") }
    );
    let size = ranking.held_out_peak();
    let subsets = (0 < size && size < names.len())
        .then(|| with_bar("drawing").random_subsets(size))
        .transpose()?;
    subsets.iter().for_each(|subsets| say!("{subsets}"));
    Ok((folds, baseline.ok(), subsets))
}
