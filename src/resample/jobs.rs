//! Seeded jobs, whose results do not depend on the threads that run them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::base::error::Result;
use crate::base::parallel;
use crate::base::progress::Progress;

/// The limit on the rows that simultaneous jobs hold between them, which bounds their memory.
const ROWS_AT_ONCE: usize = 20_000_000;

pub(crate) type Random = Xoshiro256PlusPlus;

/// The random generator for one `draw` of one `round`. Each pair has a stream of its own.
pub(crate) fn generator(seed: u64, round: u64, draw: u64) -> Random {
    let first = Random::seed_from_u64(seed).next_u64();
    Random::seed_from_u64(first.wrapping_add((round << 32).wrapping_add(draw)))
}

/// Runs `job(0)`, `job(1)` and so on, each of which holds a copy of `rows` rows and advances
/// `progress` by one.
pub(crate) fn run_jobs<T: Send>(
    count: usize,
    rows: usize,
    progress: &Progress<'_>,
    job: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let batch = (ROWS_AT_ONCE / rows.max(1)).max(1);
    let mut results = Vec::with_capacity(count);
    for first in (0..count).step_by(batch) {
        let run = |at: usize| {
            progress.check()?;
            let result = job(first + at)?;
            progress.advance(1).map(|()| result)
        };
        for result in parallel::map(batch.min(count - first), 1, run) {
            results.push(result?);
        }
    }
    Ok(results)
}
