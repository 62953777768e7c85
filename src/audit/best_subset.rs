//! Best-subset selection, by a depth-first search in which sets share the splits of their common
//! first characters. The last character of a set needs only its gain, and no split.

use std::fmt;

use super::Audit;
use crate::base::error::{Result, check_limit};
use crate::base::parallel;
use crate::base::progress::Progress;
use crate::base::text::{percent, printable};
use crate::engine::{Classes, Objective, is_clearly_less};

/// The limit on subsets × rows: some minutes of two cores.
const MOST_WORK: f64 = 2e11;
/// A subset costs at least as much time as this many rows do.
const FEWEST_ROWS: usize = 500;
/// The search recurses once for each character of a subset, so this limits its stack.
const LARGEST_SUBSET: f64 = 64.0;
/// Above this many rows a split is parallel itself, so branches run in turn, which saves memory.
const MANY_ROWS: usize = 500_000;

/// The best set of characters of a given size, from [`Audit::best_subset`]. `Display` prints it
/// in one line.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Subset {
    /// The characters' positions, in increasing order.
    pub characters: Vec<usize>,
    /// Their names.
    pub names: Vec<String>,
    /// The share of the variance that they explain together, in sample.
    pub share: f64,
}

impl Audit<'_> {
    /// The `size` characters that together explain the most in sample, by trying every
    /// subset. Of tied subsets, the first in dictionary order wins. The ranker plays no part.
    ///
    /// # Errors
    /// `size` is 0, above 64 or above the number p of characters. The search visits up to
    /// C(p + 1, `size`) subsets, and refuses at once if subsets × rows exceeds 2·10¹¹,
    /// counting at least 500 rows.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// // x is the exclusive or of a and b. A greedy first step takes the decoy.
    /// let x = [0.0, 1.0, 1.0, 0.0];
    /// let characters = [
    ///     Character::new("decoy", [0, 1, 0, 0])?,
    ///     Character::new("a", [0, 0, 1, 1])?,
    ///     Character::new("b", [0, 1, 0, 1])?,
    /// ];
    /// let best = Audit::new(&x, &characters)?.best_subset(2)?;
    /// assert!(best.names == ["a", "b"] && best.share == 1.0);
    /// assert_eq!(best.to_string(), "the best set of 2 explains 100.0% in sample: a, b");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn best_subset(&self, size: usize) -> Result<Subset> {
        self.check_size(size)?;
        let count = self.characters.len();
        let subsets = binomial(count, size);
        self.check_search(subsets, binomial(count + 1, size) / subsets)?;
        check_limit("characters in a subset", size as f64, LARGEST_SUBSET)?;

        let search = Search { count, progress: self.callback.start(subsets as u64) };
        let (squares, characters) = search.best(self.root.clone().without_held_out(), 0, size)?;
        let names = characters.iter().map(|&character| self.name(character)).collect();
        Ok(Subset {
            characters,
            names,
            share: (1.0 - squares / self.root.whole().squares).max(0.0),
        })
    }

    /// Checks the work of `subsets`, each of which takes `visits` passes over the rows.
    pub(super) fn check_search(&self, subsets: f64, visits: f64) -> Result<()> {
        let rows = self.root.record_count().max(FEWEST_ROWS);
        check_limit("subsets", subsets, (MOST_WORK / rows as f64 / visits.max(1.0)).floor())
    }
}

impl fmt::Display for Subset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.names.len();
        let share = percent(Some(self.share));
        let names = printable(&self.names.join(", "));
        write!(out, "the best set of {size} explains {share} in sample: {names}")
    }
}

pub(super) fn binomial(count: usize, size: usize) -> f64 {
    let factors = 1..=size.min(count - size);
    factors.fold(1.0, |product, k| product * (count + 1 - k) as f64 / k as f64)
}

/// Whether the branches that hold `subsets` between them should run in parallel.
pub(super) fn is_worth_threads(subsets: f64, classes: &Classes) -> bool {
    let rows = classes.record_count();
    subsets * rows as f64 > 1e6 && rows <= MANY_ROWS
}

/// The residual sum of squares that some characters leave, and those characters.
type Found = (f64, Vec<usize>);

struct Search<'a> {
    count: usize,
    progress: Progress<'a>,
}

impl Search<'_> {
    /// The best `needed` more characters from `first` on.
    fn best(&self, classes: Classes, first: usize, needed: usize) -> Result<Found> {
        self.progress.check()?;
        let subsets = binomial(self.count - first, needed);
        if needed == 1 {
            // Below this, squares found by subtraction have lost too many digits, and are recomputed.
            let floor = 1e-3 * classes.totals().squares;
            let wanted: Vec<bool> = (0..self.count).map(|character| character >= first).collect();
            let gains = classes.gains(Objective::InSample, &wanted);
            let left = |character: usize| match classes.totals().squares - gains[character] {
                left if left < floor => classes.refined([character]).totals().squares,
                left => left,
            };
            let found =
                least((first..self.count).map(|character| (left(character), vec![character])));
            return self.progress.advance(subsets as u64).map(|()| found);
        }

        let branch = |mut classes: Classes, character: usize| {
            classes.split(character);
            let (squares, later) = self.best(classes, character + 1, needed - 1)?;
            Ok((squares, [vec![character], later].concat()))
        };
        let count = self.count + 1 - first - needed;
        let branches: Result<Vec<Found>> = if is_worth_threads(subsets, &classes) {
            parallel::map(count, 1, |at| branch(classes.clone(), first + at)).into_iter().collect()
        } else {
            // The deepest branch goes last and needs no copy of the rows, which bounds the memory.
            let later: Vec<_> = (1..count).map(|at| branch(classes.clone(), first + at)).collect();
            [branch(classes, first)].into_iter().chain(later).collect()
        };
        Ok(least(branches?))
    }
}

/// The option that leaves the least squares, or the first of those that tie.
fn least(options: impl IntoIterator<Item = Found>) -> Found {
    let keep = |best: Found, next: Found| if is_clearly_less(next.0, best.0) { next } else { best };
    options.into_iter().fold((f64::INFINITY, vec![]), keep)
}
