//! The order's stability under the bootstrap.

use std::fmt;

use rand::RngExt;

use super::Audit;
use crate::base::moments::Moments;
use crate::base::text::{Grid, percent};
use crate::engine::classes::Classes;
use crate::engine::held_out::HoldOut;
use crate::engine::rows::{Row, Rows, Unit, Weighted};
use crate::error::Result;
use crate::soo::Objective;

/// How often each character takes each rank, from [`Audit::stability`].
///
/// `Display` prints, for each step of the ranking, how often resamples agree with it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stability {
    /// The characters' names, in input order.
    pub names: Vec<String>,
    /// The ranked characters of the data itself.
    pub order: Vec<usize>,
    /// `rank_shares[character][rank]` is the fraction of resamples that put the character
    /// at that rank, counted from 0. A character's shares add up to less than 1 if it is
    /// sometimes left out or not ranked.
    pub rank_shares: Vec<Vec<f64>>,
}

impl Audit<'_> {
    /// Ranks bootstrap resamples: as many rows as there are, drawn with replacement.
    ///
    /// Rows keep their sampling weights; strata and clusters are not modelled. Holding out
    /// removes all copies of a drawn row, so that no row guesses itself.
    ///
    /// # Errors
    /// Summarised rows, or frequencies that add up to more than 2·10⁸.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// let x: Vec<f64> = (0..60).map(|row| f64::from(10 * (row % 2) + row % 3)).collect();
    /// let by = |name, levels: i32| Character::new(name, (0..60).map(|row| row % levels));
    /// let stability = Audit::new(&x, &[by("weak", 3)?, by("strong", 2)?])?.stability()?;
    /// assert_eq!(stability.rank_shares, [[0.0, 1.0], [1.0, 0.0]]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn stability(&self) -> Result<Stability> {
        let progress = self.start(1)?;
        let (individuals, packs) = self.individuals("the bootstrap")?;
        let order = self.observe()?.ranked().to_vec();

        let is_held_out = self.ranker.objective == Objective::HeldOut;
        let hold_out = if is_held_out { HoldOut::WholeRow } else { HoldOut::Nothing };
        let orders = self.repeat(0, &progress, |random| {
            let mut draws = vec![0_u32; individuals.len()];
            for _ in 0..individuals.len() {
                draws[random.random_range(0..individuals.len())] += 1;
            }
            let weigh = |(row, draws): (&Row<f64>, u32)| {
                // A frequency has become that many individuals, each of weight 1.
                let weight =
                    self.observations.get(row.index as usize).weight.min(1.0) * f64::from(draws);
                Row {
                    unit: Weighted::new(Moments::point(row.unit, weight)),
                    index: row.index,
                    tag: row.tag,
                }
            };
            let rows = individuals.iter().zip(draws).filter(|&(_, draws)| draws > 0).map(weigh);
            let root = Classes::new(Rows::Weighted(rows.collect()), hold_out);
            Ok(self
                .ranker
                .select(root, &packs, self.characters, &self.everyone())?
                .ranked()
                .to_vec())
        })?;

        let ranks = orders.iter().map(Vec::len).fold(order.len(), usize::max);
        let mut rank_shares = vec![vec![0.0; ranks]; self.characters.len()];
        for (rank, &character) in orders.iter().flat_map(|order| order.iter().enumerate()) {
            rank_shares[character][rank] += 1.0;
        }
        rank_shares.iter_mut().flatten().for_each(|count| *count /= self.repeats as f64);
        let names = (0..self.characters.len()).map(|character| self.name(character)).collect();
        Ok(Stability { names, order, rank_shares })
    }
}

impl fmt::Display for Stability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid =
            Grid::new(["step", "<character", "at this step", "by this step", "ever taken"]);
        for (rank, &character) in self.order.iter().enumerate() {
            let shares = &self.rank_shares[character];
            let [at, by, ever] = [&shares[rank..=rank], &shares[..=rank], shares]
                .map(|shares| percent(Some(shares.iter().sum())));
            grid.row([(rank + 1).to_string(), self.names[character].clone(), at, by, ever]);
        }
        grid.fmt(out)
    }
}
