//! Runs the explainer on a folder of regression tasks, and prints its errors as CSV.
//!
//! A task is a CSV file with the response first. Every fourth row, from the first on, is a test row,
//! and the others are fitted. A blank cell is missing. `.ci/corpus` writes the tasks and judges the result.

use std::error::Error;
use std::path::{Path, PathBuf};

use condmean::{Character, Explainer, Explanation, Table};
use csv::StringRecord;
use rayon::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Task {
    header: StringRecord,
    records: Vec<StringRecord>,
}

struct Rows {
    response: Vec<f64>,
    table: Table,
}

impl Task {
    fn open(path: &Path) -> Outcome<Self> {
        let mut reader = csv::Reader::from_path(path)?;
        let header = reader.headers()?.clone();
        Ok(Self { header, records: reader.records().collect::<Result<_, _>>()? })
    }

    /// A column is numeric if all its cells are numbers or blank, in the rows not taken too.
    fn rows(&self, is_taken: fn(usize) -> bool) -> Outcome<Rows> {
        let taken = Vec::from_iter((0..self.records.len()).filter(|&row| is_taken(row)));
        let mut table = Table::new();
        for (column, name) in self.header.iter().enumerate().skip(1) {
            let cell =
                |row: usize| Some(&self.records[row][column]).filter(|cell| !cell.is_empty());
            let cells = taken.iter().map(|&row| cell(row));
            let mut present = (0..self.records.len()).filter_map(cell);
            table = if present.all(|cell| cell.parse::<f64>().is_ok()) {
                let numbers = cells.map(|cell| cell?.parse::<f64>().ok());
                table.with_numbers(name, &Vec::from_iter(numbers))?
            } else {
                table.with_character(Character::with_missing(name, cells)?)?
            };
        }
        let response = taken.iter().map(|&row| self.records[row][0].parse());
        Ok(Rows { response: response.collect::<Result<_, _>>()?, table })
    }
}

impl Rows {
    /// The squared error of the predictions, over that of the fitted rows' mean.
    fn error(&self, found: &Explanation) -> Outcome<f64> {
        let predictions = found.predict(&self.table)?;
        let rows = self.response.iter().zip(predictions);
        let squares: f64 = rows.map(|(value, predicted)| (value - predicted.mean).powi(2)).sum();
        Ok(squares / self.response.iter().map(|value| (value - found.mean()).powi(2)).sum::<f64>())
    }

    /// The sum of the effects' variances over the response's. It is large where effects cancel.
    fn gross_variance(&self, found: &Explanation) -> Outcome<f64> {
        let contributions = found.contributions(&self.table)?;
        let of_effects: f64 = contributions.column_iter().map(|column| column.variance()).sum();
        Ok(of_effects / condmean::nalgebra::DVector::from_column_slice(&self.response).variance())
    }
}

fn figures(path: &Path) -> Outcome<String> {
    let task = Task::open(path)?;
    let fitted = task.rows(|row| row % 4 != 0)?;
    let names = task.header.iter().skip(1);
    let found = Explainer::new().explain(&fitted.response, &fitted.table, names)?;
    let error = task.rows(|row| row % 4 == 0)?.error(&found)?;
    let own = fitted.error(&found)?;
    let claimed = found.cross_validated_share().unwrap_or(f64::NAN);
    let gross = task.rows(|_| true)?.gross_variance(&found)?;
    Ok(format!("{error},{own},{claimed},{gross}"))
}

fn main() -> Outcome<()> {
    let folder = std::env::args().nth(1).ok_or("name the folder of the tasks")?;
    let entries = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<PathBuf> = entries.collect::<Outcome<_>>()?;
    paths.sort();
    let line = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let figures = figures(path).unwrap_or_else(|error| {
            eprintln!("{name}: {error}");
            ",,,".into()
        });
        format!("{name},{figures}\n")
    };
    print!("task,error,own,claimed,gross\n{}", paths.par_iter().map(line).collect::<String>());
    Ok(())
}
