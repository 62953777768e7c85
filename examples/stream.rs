//! Ranks more simulated rows than fit in memory, one chunk at a time.

mod support;

use std::process::ExitCode;

use clap::Parser;
use condmean::{CellTable, Character, SooRanker};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use support::{Outcome, say};

const CHUNK: usize = 1_000_000;
const LEVELS: [u8; 7] = [27, 4, 7, 5, 15, 3, 2];

/// Streams simulated rows with seven characters through a table of cells.
#[derive(Parser)]
#[command(name = "stream")]
struct Options {
    /// The rows to generate.
    #[arg(long, default_value_t = 100_000_000)]
    rows: usize,
}

fn main() -> ExitCode {
    support::exit(run(Options::parse().rows))
}

fn run(rows: usize) -> Outcome {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut cells = CellTable::new();
    for start in (0..rows).step_by(CHUNK) {
        let mut values: Vec<f64> =
            (start..rows.min(start + CHUNK)).map(|_| random.sample(StandardNormal)).collect();
        let mut characters = Vec::new();
        for count in LEVELS {
            let labels: Vec<u8> = values.iter().map(|_| random.random_range(0..count)).collect();
            for (value, &label) in values.iter_mut().zip(&labels) {
                *value += 0.1 * f64::from(label);
            }
            characters.push(Character::new(format!("{count} levels"), labels)?);
        }
        cells.push(&values, &characters)?;
    }
    let ranking = SooRanker::new().rank(cells.response(), &cells.characters()?)?;
    say!("{} simulated rows in {} cells\n\n{ranking}", cells.row_count(), cells.cell_count());
    Ok(())
}
