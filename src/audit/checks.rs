//! The paper's two checks on an order: ranking again without each character, and comparing the
//! first k characters with random sets of k.

use std::fmt;

use rand::seq::SliceRandom;

use super::{Audit, quantile};
use crate::base::error::{Error, Result};
use crate::base::text::{percent, printable};
use crate::engine::is_clearly_less;
use crate::resample::jobs::run_jobs;

/// The ranking without one character, from [`Audit::drop_one`]. `Display` prints it in one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Omission {
    /// The character left out.
    pub character: usize,
    /// Its name.
    pub name: String,
    /// The others as they are then ranked, by their original positions.
    pub order: Vec<usize>,
    /// Their names, in that order.
    pub names: Vec<String>,
    /// Whether this is their original order, as far as both rankings go.
    pub keeps_order: bool,
}

/// A ranking's first characters beside random sets, from [`Audit::random_subsets`].
/// `Display` prints a summary.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RandomSubsets {
    /// The ranking that was checked, in words, with the number of clusters if there are any.
    pub ranking: String,
    /// The number of characters in each set.
    pub size: usize,
    /// The share of the variance that the ranking's first `size` characters leave.
    pub ranked_remainder: f64,
    /// The share that each random set leaves, in increasing order.
    pub remainders: Vec<f64>,
    /// The median of `remainders`.
    pub median: f64,
    /// How many random sets leave less than the ranking does.
    pub better: usize,
}

impl Audit<'_> {
    /// Leaves out each ranked character in turn, and ranks the others again. Leaving out a
    /// character that was never taken changes nothing, so it has no entry.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// let x: Vec<f64> = (0..8).map(f64::from).collect();
    /// let bit = |name, bit: u32| Character::new(name, (0..8).map(|row| row >> bit & 1));
    /// let omissions = Audit::new(&x, &[bit("ones", 0)?, bit("twos", 1)?, bit("fours", 2)?])?.drop_one()?;
    /// assert!(omissions[0].name == "fours" && omissions[0].names == ["twos", "ones"]);
    /// assert!(omissions.iter().all(|omission| omission.keeps_order));
    /// assert_eq!(omissions[0].to_string(), "without fours, the order holds: twos, ones");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn drop_one(&self) -> Result<Vec<Omission>> {
        let observed = self.observe()?;
        let ranked = observed.ranked();
        let progress = self.callback.start(ranked.len() as u64);
        run_jobs(ranked.len(), self.root.record_count(), &progress, |step| {
            let character = ranked[step];
            let mut available = self.all_characters();
            available[character] = false;
            let ranking =
                self.ranker.rank_classes(self.root.clone(), self.characters, &available)?;
            let order = ranking.ranked().to_vec();
            let others = ranked.iter().filter(|&&other| other != character);
            let keeps_order = others.zip(&order).all(|(before, after)| before == after);
            let names = order.iter().map(|&other| self.name(other)).collect();
            Ok(Omission { character, name: self.name(character), order, names, keeps_order })
        })
    }

    /// Compares the remainder of the ranking's first `size` characters with that of random
    /// sets of `size`, one for each repeat. Forced characters are in every set.
    ///
    /// # Errors
    /// `size` is 0, or more than the ranking's steps.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// let x: Vec<f64> = (0..8).map(f64::from).collect();
    /// let bit = |name, bit: u32| Character::new(name, (0..8).map(|row| row >> bit & 1));
    /// let bits = [bit("ones", 0)?, bit("twos", 1)?, bit("fours", 2)?];
    /// let subsets = Audit::new(&x, &bits)?.random_subsets(2)?;
    /// assert_eq!((subsets.ranked_remainder, subsets.median, subsets.better), (1.0 / 21.0, 4.0 / 21.0, 0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn random_subsets(&self, size: usize) -> Result<RandomSubsets> {
        self.check_size(size)?;
        let progress = self.start(1)?;
        let observed = self.observe()?;
        let Some(first) = observed.order().get(..size) else {
            let reason =
                format!("{size} is more than the ranking's {} steps", observed.order().len());
            return Err(Error::invalid("subset size", reason));
        };
        let root = self.root.clone().without_held_out();
        let remainder = |subset: &mut dyn Iterator<Item = &usize>| {
            root.refined(subset.copied()).totals().squares / root.whole().squares
        };
        let forced = &first[..self.ranker.forced.len().min(size)];
        let pool: Vec<usize> = (0..self.characters.len()).filter(|c| !forced.contains(c)).collect();
        let mut remainders = self.repeat(0, root.record_count(), &progress, |random| {
            let mut pool = pool.clone();
            let (drawn, _) = pool.partial_shuffle(random, size - forced.len());
            Ok(remainder(&mut forced.iter().chain(&*drawn)))
        })?;
        remainders.sort_by(f64::total_cmp);
        let ranked_remainder = remainder(&mut first.iter());
        let better = remainders.partition_point(|&left| is_clearly_less(left, ranked_remainder));
        let median = quantile(&remainders, 0.5);
        let ranking = self.description();
        Ok(RandomSubsets { ranking, size, ranked_remainder, remainders, median, better })
    }
}

impl fmt::Display for Omission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        if self.names.is_empty() {
            return write!(out, "without {name}, nothing is ranked");
        }
        let outcome = if self.keeps_order { "holds" } else { "changes" };
        write!(out, "without {name}, the order {outcome}: {}", printable(&self.names.join(", ")))
    }
}

impl fmt::Display for RandomSubsets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranked = percent(Some(self.ranked_remainder));
        let median = percent(Some(self.median));
        let Self { ranking, size, better, remainders, .. } = self;
        write!(
            out,
            "checked: {ranking}\nthe first {size} leave {ranked}; {} random sets leave a median of {median}, and {better} of them leave less",
            remainders.len()
        )
    }
}
