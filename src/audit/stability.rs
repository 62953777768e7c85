//! The order's stability, by a bootstrap of the errors: each resample gives the rows multinomial
//! weights in every gain, but keeps the class means.

use std::fmt;

use rand::RngExt;

use super::Audit;
use crate::base::error::Result;
use crate::base::text::{TextTable, percent};
use crate::engine::Objective;

/// How often each character takes each rank, from [`Audit::stability`].
///
/// `Display` prints, for each step of the ranking, how often resamples agree with it.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stability {
    /// The ranking that was checked, in words, with the number of clusters if there are any.
    pub ranking: String,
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
    /// How often another sample of this size would give each character each rank.
    ///
    /// Each resample draws as many rows, or clusters, as there are, with replacement. The class
    /// means stay those of the original rows, and in every gain each row's error counts as often
    /// as it was drawn. Fitting the means again would count chance twice, and hand the first
    /// step to whichever character has the most levels.
    ///
    /// # Errors
    /// Summarised rows, or frequencies that add up to more than 2·10⁷.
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
    #[doc(alias = "bootstrap")]
    pub fn stability(&self) -> Result<Stability> {
        let progress = self.start(1)?;
        let (mut root, units) = self.rows_to_resample("the bootstrap")?;
        let order = self.observe()?.ranked().to_vec();
        if self.ranker.objective == Objective::InSample {
            root = root.without_held_out();
        }
        let count = units.count as usize;
        let orders = self.repeat(0, count.max(root.record_count()), &progress, |random| {
            let mut draws = vec![0_u32; count];
            for _ in 0..count {
                draws[random.random_range(0..count)] += 1;
            }
            // A row with a frequency is several units, each of which is drawn separately.
            let mean_draws = |row: usize| {
                let own = units.of_row(row);
                let own = &draws[own.start as usize..own.end as usize];
                f64::from(own.iter().sum::<u32>()) / own.len().max(1) as f64
            };
            let resample =
                root.bootstrapped((0..self.observations.len()).map(mean_draws).collect());
            let ranking =
                self.ranker.rank_classes(resample, self.characters, &self.all_characters())?;
            Ok(ranking.ranked().to_vec())
        })?;

        let ranks = orders.iter().map(Vec::len).fold(order.len(), usize::max);
        let mut rank_shares = vec![vec![0.0; ranks]; self.characters.len()];
        for (rank, &character) in orders.iter().flat_map(|order| order.iter().enumerate()) {
            rank_shares[character][rank] += 1.0;
        }
        for count in rank_shares.iter_mut().flatten() {
            *count /= self.repeats as f64;
        }
        let names = (0..self.characters.len()).map(|character| self.name(character)).collect();
        Ok(Stability { ranking: self.description(), names, order, rank_shares })
    }
}

impl fmt::Display for Stability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid =
            TextTable::new(["step", "<character", "at this step", "by this step", "ever taken"]);
        for (rank, &character) in self.order.iter().enumerate() {
            let shares = &self.rank_shares[character];
            let [at, by, ever] = [&shares[rank..=rank], &shares[..=rank], shares]
                .map(|shares| percent(Some(shares.iter().sum())));
            grid.row([(rank + 1).to_string(), self.names[character].clone(), at, by, ever]);
        }
        write!(out, "checked: {}\n{grid}", self.ranking)
    }
}
