//! Finishes the work that a database has begun with the SQL of `docs/large-data.md`.

mod support;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use condmean::VarianceDecomposition;
use condmean::{Features, Lda, Response, Scatter, Shrinkage, SooRanker, Table};
use serde_json::{Value, json};
use support::sheet::Sheet;
use support::{Outcome, say};

/// Reads the result of a GROUP BY from a CSV file, and prints the analysis as JSON.
#[derive(Parser)]
#[command(name = "summaries")]
enum Options {
    /// Decompose and rank, from the columns n, mean and variance.
    Variance {
        file: PathBuf,
        /// The columns that were grouped by.
        #[arg(long, value_delimiter = ',', required = true)]
        characters: Vec<String>,
        /// Read this column of ordinary rows instead, to compare.
        #[arg(long)]
        response: Option<String>,
    },
    /// Discriminate, from the columns n, avg_I and cov_I_J, with features numbered from 0.
    Lda {
        file: PathBuf,
        /// The column that was grouped by.
        #[arg(long)]
        label: String,
        /// The features' names.
        #[arg(long, value_delimiter = ',', required = true)]
        features: Vec<String>,
        /// Read ordinary rows instead, to compare.
        #[arg(long)]
        rows: bool,
    },
}

fn main() -> ExitCode {
    let answer = match Options::parse() {
        Options::Variance { file, characters, response } => variance(&file, &characters, response),
        Options::Lda { file, label, features, rows } => discriminant(&file, label, &features, rows),
    };
    support::exit(answer.map(|answer| say!("{answer:#}")))
}

fn read(file: &Path, numbers: &[String], characters: &[String]) -> Outcome<Table> {
    let mut sheet = Sheet::open(
        Some(file),
        &Vec::from_iter(numbers.iter().chain(characters).map(String::as_str)),
    )?;
    let mut table = Table::new();
    for name in numbers {
        let column = sheet.read(name, |column| column.read_numbers())?;
        if let Some(&row) = column.missing_rows().first() {
            return Err(format!("{}: the number is missing", sheet.locate(row, name)).into());
        }
        table = column.add_to(table)?;
    }
    for name in characters {
        sheet.as_written.insert(sheet.position(name)?);
        table = sheet.labels(name)?.add_to(table)?;
    }
    Ok(table)
}

fn variance(file: &Path, names: &[String], column: Option<String>) -> Outcome<Value> {
    let numbers = column
        .clone()
        .map_or(["n", "mean", "variance"].map(String::from).into(), |name| vec![name]);
    let table = read(file, &numbers, names)?;
    let response = match &column {
        Some(column) => Response::new(table.numbers(column)?),
        None => Response::summarised(
            table.numbers("n")?,
            table.numbers("mean")?,
            table.numbers("variance")?,
        ),
    };
    let characters = table.characters(names)?;
    let parts = VarianceDecomposition::new(response, &characters)?;
    let ranking = SooRanker::new().rank(response, &characters)?;
    Ok(json!({ "anova": parts.anova()?, "decomposition": parts, "ranking": ranking }))
}

fn discriminant(file: &Path, label: String, names: &[String], has_rows: bool) -> Outcome<Value> {
    let mut scatter = Scatter::new();
    let label = [label];
    if has_rows {
        let table = read(file, names, &label)?;
        scatter.push(table.features(names)?, &table.labels(&label[0])?)?;
    } else {
        let size = names.len();
        let averages: Vec<String> = (0..size).map(|at| format!("avg_{at}")).collect();
        let pair = |a: usize, b: usize| format!("cov_{}_{}", a.min(b), a.max(b));
        let pairs: Vec<String> = (0..size * size).map(|at| pair(at / size, at % size)).collect();
        let distinct = BTreeSet::from_iter(pairs.clone()).into_iter();
        let table = read(
            file,
            &Vec::from_iter(distinct.chain(averages.clone()).chain(["n".into()])),
            &label,
        )?;
        for (row, class) in table.labels(&label[0])?.into_iter().enumerate() {
            let cells = |columns: &[String]| -> Outcome<Vec<f64>> {
                columns.iter().map(|name| Ok(table.numbers(name)?[row])).collect()
            };
            let means = cells(&averages)?;
            let means = Features::row_major(&means, size).names(names);
            scatter.push_summary(class, table.numbers("n")?[row], means, &cells(&pairs)?)?;
        }
    }
    let lda = Lda::from_scatter(scatter, Shrinkage::WhenNeeded)?;
    Ok(json!({
        "classes": lda.classes(),
        "weights": lda.weights().as_slice(),
        "cutoff": lda.cutoff(),
        "eigenvalues": lda.eigenvalues(),
        "centres": lda.centres().as_slice(),
        "wilks_lambda": lda.wilks_lambda(),
        "stepwise": lda.scatter().stepwise_order()?,
    }))
}
