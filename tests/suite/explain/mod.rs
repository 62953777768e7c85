//! The mean plus a few lookup tables.

mod case_files;
mod cases;
mod clusters;
mod controls;
mod dates;
mod generator;
mod model;
mod must_find;
mod products;
mod public_data;
mod random_truths;
mod report;
mod sound_fits;
#[cfg(feature = "serde")]
mod stored;
#[cfg(feature = "serde")]
mod stored_answers;
mod truth;
mod uneven_noise;

use condmean::{Character, Explainer, Explanation, Partition, Reason, Response, Table};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;

use crate::support::*;

pub const NAMES: [&str; 6] = ["id", "noise", "town", "dose", "shift", "age"];

/// A simulated table. The response rises by 3 from the age of 40, and by 2 more on the night
/// shift if so. It rises with the dose, and by 2 where the dose is missing.
pub struct Study {
    pub x: Vec<f64>,
    pub table: Table,
}

impl Study {
    pub fn draw(rows: usize, seed: u64) -> Self {
        let mut random = random(seed);
        let mut uniform =
            |top: f64| Vec::from_iter((0..rows).map(|_| random.random_range(0.0..top)));
        let [noise, town, dose, shift, age] = [1.0, 30.0, 2.2, 3.0, 80.0].map(&mut uniform);
        let age = Vec::from_iter(age.into_iter().map(f64::floor));
        let dose = Vec::from_iter(dose.into_iter().map(|dose| (dose < 2.0).then_some(dose)));
        let shift = Vec::from_iter(shift.iter().map(|&at| ["day", "late", "night"][at as usize]));
        let value = |row: usize| {
            let of_age =
                f64::from(age[row] >= 40.0) * (3.0 + 2.0 * f64::from(shift[row] == "night"));
            of_age + dose[row].unwrap_or(3.0) + random.sample::<f64, _>(StandardNormal)
        };
        let x = (0..rows).map(value).collect();
        let table = || {
            Table::new()
                .with_character(Character::new("id", 0..rows)?)?
                .with_numbers("noise", &noise)?
                .with_character(Character::new("town", town.iter().map(|&at| at as u32))?)?
                .with_numbers("dose", &dose)?
                .with_character(Character::new("shift", &shift)?)?
                .with_numbers("age", &age)
        };
        Self { x, table: table().unwrap() }
    }

    pub fn explain<'a>(&self, response: impl Into<Response<'a>>) -> Explanation {
        Explainer::new().explain(response, &self.table, NAMES).unwrap()
    }
}

pub fn guesses(found: &Explanation, table: &Table) -> Vec<f64> {
    found.predict(table).unwrap().iter().map(|guess| guess.mean).collect()
}

pub fn chosen(found: &Explanation) -> Vec<&str> {
    found.decomposition().terms().iter().map(|term| term.name()).collect()
}

/// The share of the variance of `x` that `guesses` explain.
pub fn share(x: &[f64], guesses: &[f64]) -> f64 {
    let errors: f64 = x.iter().zip(guesses).map(|(x, guess)| (x - guess).powi(2)).sum();
    1.0 - errors / (mean_and_sd(x).1.powi(2) * (x.len() - 1) as f64)
}

/// Each effect's columns, joined by `*`, in alphabetical order.
pub fn tables(found: &Explanation) -> Vec<String> {
    let mut all = Vec::from_iter(found.effects().iter().map(|effect| effect.columns().join("*")));
    all.sort();
    all
}

/// The same for the clear effects.
pub fn clear_tables(found: &Explanation) -> Vec<String> {
    let clear = found.effects().iter().filter(|effect| effect.is_clear());
    let mut all = Vec::from_iter(clear.map(|effect| effect.columns().join("*")));
    all.sort();
    all
}

/// Simulated columns of a fixed number of rows.
pub struct Draws {
    random: Xoshiro256PlusPlus,
    rows: usize,
}

impl Draws {
    pub fn new(rows: usize, seed: u64) -> Self {
        Self { random: random(seed), rows }
    }

    pub fn normal(&mut self) -> Vec<f64> {
        (0..self.rows).map(|_| self.random.sample(StandardNormal)).collect()
    }

    pub fn uniform(&mut self, top: f64) -> Vec<f64> {
        (0..self.rows).map(|_| self.random.random_range(0.0..top)).collect()
    }

    /// Whole numbers below `count`.
    pub fn levels(&mut self, count: u32) -> Vec<f64> {
        (0..self.rows).map(|_| self.random.random_range(0..count).into()).collect()
    }

    /// `signal(row)` plus normal noise.
    pub fn around(&mut self, deviation: f64, signal: impl Fn(usize) -> f64) -> Vec<f64> {
        self.normal().iter().enumerate().map(|(row, z)| signal(row) + deviation * z).collect()
    }
}

/// A table, all of whose columns are on offer.
#[derive(Clone, Default)]
pub struct Offer {
    pub table: Table,
    pub names: Vec<String>,
}

impl Offer {
    pub fn numbers(mut self, name: &str, values: &[f64]) -> Self {
        self.names.push(name.into());
        Self { table: self.table.with_numbers(name, values).unwrap(), ..self }
    }

    pub fn labels(mut self, name: &str, values: &[f64]) -> Self {
        self.names.push(name.into());
        let character = Character::new(name, values.iter().map(|&value| value as i64)).unwrap();
        Self { table: self.table.with_character(character).unwrap(), ..self }
    }

    pub fn explain<'a>(&self, response: impl Into<Response<'a>>) -> Explanation {
        Explainer::new().explain(response, &self.table, &self.names).unwrap()
    }

    /// The effects alone. Summaries of one row each give the same ones as the rows, and no folds,
    /// which makes a simulation many times quicker.
    pub fn fit(&self, x: &[f64]) -> Explanation {
        self.explain(Response::summarised(&vec![1.0; x.len()], x, &vec![0.0; x.len()]))
    }
}

/// The mean of a `figure` over the seeds from 0 to `runs`.
pub fn mean_of(runs: u64, figure: impl Fn(u64) -> f64) -> f64 {
    (0..runs).map(figure).sum::<f64>() / runs as f64
}

/// In how many of the seeds from 0 to `runs` something `holds`.
pub fn count(runs: u64, holds: impl Fn(u64) -> bool) -> usize {
    (0..runs).filter(|&seed| holds(seed)).count()
}

/// The weighted squared error of the predictions for some rows, over that of the fitted mean.
pub fn error_over_the_mean(found: &Explanation, table: &Table, x: &[f64], weights: &[f64]) -> f64 {
    let error = |predictions: Vec<f64>| {
        (0..x.len()).map(|row| weights[row] * (x[row] - predictions[row]).powi(2)).sum::<f64>()
    };
    error(guesses(found, table)) / error(vec![found.mean(); x.len()])
}
