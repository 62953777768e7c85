//! Shapley values: the R² that each character adds, averaged over all orders.
//!
//! A depth-first search finds the R² of all 2ᵖ sets, with one split for each. A set is known by a
//! number with one bit for each of its characters.

use std::fmt;

use super::Audit;
use super::best_subset::{binomial, is_worth_threads};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::progress::Progress;
use crate::base::text::{TextTable, percent};
use crate::engine::{Classes, Objective};

/// Each character's Shapley share, from [`Audit::shapley`]. `Display` prints the largest first.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Shapley {
    /// Whether the shares are in sample or held out.
    pub objective: Objective,
    /// The characters' names, in input order.
    pub names: Vec<String>,
    /// Their shares of the variance, in the same order.
    pub shares: Vec<f64>,
    /// The number of clusters that have weight, if the response has clusters.
    pub cluster_count: Option<usize>,
}

impl Audit<'_> {
    /// What each character is worth, averaged over all orders:
    ///
    /// φⱼ = Σ |S|!·(p − |S| − 1)! / p! · (v(S ∪ {j}) − v(S)), over the sets S without j.
    ///
    /// Under [`Objective::HeldOut`], the worth v of a set is the best
    /// [held-out share](crate::Term::held_out_share) of any of its subsets, or 0 if that is more.
    /// So a character that only makes classes smaller is worth nothing, and takes nothing from the
    /// others. Here a row alone in its class is predicted by the mean of all the other rows, or clusters, so that
    /// order plays no part. The shares add up to the best held-out share of any set.
    ///
    /// Under [`Objective::InSample`], a set is worth its share in sample. The shares add up to that
    /// of all the characters together, and reward many levels: an identifier takes the most.
    ///
    /// The ranker plays no part.
    ///
    /// # Errors
    /// 2ᵖ subsets × rows exceeds 2·10¹¹, counting at least 500 rows. A subset takes 8 bytes.
    ///
    /// ```
    /// use condmean::{Audit, Character, Objective};
    ///
    /// let x = [1.0, 3.0, 5.0, 7.0];
    /// let characters = [Character::new("id", 0..4)?, Character::new("group", [0, 0, 1, 1])?];
    /// let found = Audit::new(&x, &characters)?.shapley(Objective::HeldOut)?;
    /// assert_eq!(found.names, ["id", "group"]);
    /// assert!(found.shares[0] == 0.0 && (found.shares[1] - 0.2).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[doc(alias = "relative importance")]
    pub fn shapley(&self, objective: Objective) -> Result<Shapley> {
        let count = self.characters.len();
        let subsets = (count as f64).exp2();
        self.check_search(subsets, 1.0)?;
        let root = match objective {
            Objective::InSample => self.root.clone().without_held_out(),
            Objective::HeldOut => self.root.clone().falling_back_on_whole(),
        };
        let mut worths = vec![0.0; 1 << count];
        fill(root, &mut worths, objective, &self.callback.start(subsets as u64))?;
        // Each set takes the largest share of any of its subsets, one character at a time.
        for character in 0..count {
            for pair in worths.chunks_exact_mut(2 << character) {
                let (without, with) = pair.split_at_mut(1 << character);
                for (with, without) in with.iter_mut().zip(without) {
                    *with = without.max(*with);
                }
            }
        }
        // For each size, the probability that a random order puts a given set before a character.
        let probabilities: Vec<f64> =
            (0..count).map(|size| 1.0 / (count as f64 * binomial(count - 1, size))).collect();
        let share = |character: usize| {
            let sets = (0..worths.len()).filter(|set| set >> character & 1 == 0);
            let gain = |set: usize| worths[set | 1 << character] - worths[set];
            sets.map(|set| probabilities[set.count_ones() as usize] * gain(set)).sum()
        };
        let shares = parallel::map(count, if count > 12 { 1 } else { count }, share);
        let names = (0..count).map(|character| self.name(character)).collect();
        Ok(Shapley { objective, names, shares, cluster_count: self.root.cluster_count() })
    }
}

impl fmt::Display for Shapley {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = if self.objective == Objective::HeldOut { "held out" } else { "in sample" };
        let mut lines = Vec::from_iter(self.names.iter().zip(&self.shares));
        lines.sort_by(|a, b| b.1.total_cmp(a.1));
        let mut grid = TextTable::new(["<character", share]);
        for (name, &share) in lines {
            grid.row([name, &percent(Some(share))]);
        }
        let clusters = self.cluster_count.map(|count| format!(", on {count} clusters"));
        write!(out, "Shapley shares{}\n{grid}", clusters.unwrap_or_default())
    }
}

/// Writes the share of `classes` split by each set of the first k characters, for 2ᵏ `shares`.
fn fill(
    mut classes: Classes,
    shares: &mut [f64],
    objective: Objective,
    progress: &Progress<'_>,
) -> Result<()> {
    if let [share] = shares {
        *share = classes.share(objective).map_or(0.0, |share| share.max(0.0));
        return progress.advance(1);
    }
    let uses_threads = is_worth_threads(shares.len() as f64, &classes);
    let (without, with) = shares.split_at_mut(shares.len() / 2);
    let coarser = classes.clone();
    let skip = move || fill(coarser, without, objective, progress);
    let take = move || {
        progress.check()?;
        classes.split(with.len().ilog2() as usize);
        fill(classes, with, objective, progress)
    };
    if uses_threads {
        let (skipped, taken) = parallel::join(skip, take);
        return skipped.and(taken);
    }
    skip().and_then(|()| take())
}
