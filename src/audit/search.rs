//! Exact searches over the subsets of the characters.

use super::Audit;
use crate::base::parallel;
use crate::base::progress::Progress;
use crate::engine::classes::Classes;
use crate::engine::held_out::HoldOut;
use crate::engine::packs::Packs;
use crate::error::{Result, check_limit};
use crate::input::codes::Codes;
use crate::soo::scoring::Scorer;
use crate::soo::{Objective, TIE};

/// The limit on subsets × rows: some minutes of two cores.
const MOST_WORK: f64 = 2e11;
/// A subset's fixed cost, in rows.
const FEWEST_ROWS: usize = 500;
/// The search holds a copy of the rows for each character of a subset.
const LARGEST_SUBSET: f64 = 64.0;

/// The best set of characters of a given size, from [`Audit::best_subset`].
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
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn best_subset(&self, size: usize) -> Result<Subset> {
        self.check_size(size)?;
        let count = self.characters.len();
        let subsets = binomial(count, size);
        let mut root = self.search_root(subsets, binomial(count + 1, size) / subsets)?;
        check_limit("characters in a subset", size as f64, LARGEST_SUBSET)?;

        let search =
            Best::new(&self.population.packs.columns, size, self.callback.start(subsets as u64));
        root.retag(&search.packs);
        let (squares, mut characters) = search.best(&root, 0, size)?;
        characters.reverse();
        let names = characters.iter().map(|&character| self.name(character)).collect();
        Ok(Subset { characters, names, share: (1.0 - squares / root.whole.squares).max(0.0) })
    }

    /// Each character's in-sample share, averaged over all orders:
    ///
    /// φⱼ = Σ |S|!·(p − |S| − 1)! / p! · (share(S ∪ {j}) − share(S)), over sets S without j.
    ///
    /// The shares come in input order, and add up to that of all the characters together.
    /// The ranker plays no part.
    ///
    /// # Errors
    /// 2ᵖ subsets × rows exceeds 2·10¹¹, counting at least 500 rows.
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// // Twins split what a ranking would give to the first.
    /// let twins = [Character::new("a", [0, 0, 1, 1])?, Character::new("b", [5, 5, 9, 9])?];
    /// let shares = Audit::new(&[1.0, 3.0, 5.0, 7.0], &twins)?.shapley_shares()?;
    /// assert!(shares.iter().all(|share| (share - 0.4).abs() < 1e-12));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn shapley_shares(&self) -> Result<Vec<f64>> {
        let count = self.characters.len();
        let subsets = (count as f64).exp2();
        let root = self.search_root(subsets, 1.0)?;
        let chance = |size: usize| 1.0 / (count as f64 * binomial(count - 1, size));
        let search = Shapley {
            packs: &self.population.packs,
            chances: (0..count).map(chance).collect(),
            progress: self.callback.start(subsets as u64),
        };
        // No character can lower a share, so a negative sum is rounding.
        Ok(search.sum(&root, 0)?.into_iter().map(|share| share.max(0.0)).collect())
    }

    /// Checks the work of `subsets`, each of which takes `visits` passes over the rows.
    fn search_root(&self, subsets: f64, visits: f64) -> Result<Classes> {
        let rows = self.population.root.rows.len().max(FEWEST_ROWS);
        check_limit("subsets", subsets, (MOST_WORK / rows as f64 / visits.max(1.0)).floor())?;
        let mut root = self.population.root.clone();
        root.hold_out = HoldOut::Nothing;
        Ok(root)
    }
}

fn binomial(count: usize, size: usize) -> f64 {
    let factors = 1..=size.min(count - size);
    factors.fold(1.0, |product, k| product * (count + 1 - k) as f64 / k as f64)
}

/// Threads pay only for a large branch of the search.
fn grain(subsets: f64, classes: &Classes) -> usize {
    if subsets * classes.rows.len() as f64 > 1e6 { 1 } else { usize::MAX }
}

/// The search for the best subset. It splits by all but the last characters of a subset,
/// and scores every possible ending at once, as a ranking scores its candidates.
struct Best<'a> {
    count: usize,
    /// The characters and, if endings are pairs, one more column for each pair.
    packs: Packs,
    /// The characters of each of the last columns, in dictionary order.
    endings: Vec<Vec<usize>>,
    progress: Progress<'a>,
}

impl<'a> Best<'a> {
    fn new(characters: &[Codes], size: usize, progress: Progress<'a>) -> Self {
        let (count, mut columns) = (characters.len(), characters.to_vec());
        let mut endings: Vec<Vec<usize>> = (0..count).map(|character| vec![character]).collect();
        // Ending with pairs saves most of the splits, if their codes are few and small.
        let pair_codes = binomial(count + 1, 2) * characters[0].len() as f64;
        if size > 2 && pair_codes <= 1e7 && characters.iter().all(|column| column.levels <= 4) {
            endings = (0..count).flat_map(|a| (a + 1..count).map(move |b| vec![a, b])).collect();
            columns.extend(endings.iter().map(|pair| {
                let [a, b] = [&characters[pair[0]], &characters[pair[1]]];
                Codes::new(
                    (0..a.len()).map(|row| (a.get(row) * b.levels + b.get(row)) as u32),
                    a.levels * b.levels,
                )
            }));
        }
        Self { count, packs: Packs::new(columns), endings, progress }
    }

    /// The least squares that `needed` more characters from `first` on can leave, and those
    /// characters in reverse order.
    fn best(&self, classes: &Classes, first: usize, needed: usize) -> Result<(f64, Vec<usize>)> {
        self.progress.check()?;
        if needed == self.endings[0].len() {
            return self.best_ending(classes, first);
        }
        let branch = |offset: usize| {
            let character = first + offset;
            let (squares, mut subset) =
                self.best(&classes.refined(&self.packs, [character]), character + 1, needed - 1)?;
            subset.push(character);
            Ok((squares, subset))
        };
        let grain = grain(binomial(self.count - first, needed), classes);
        let branches = parallel::map(self.count + 1 - first - needed, grain, branch);
        Ok(least(branches.into_iter().collect::<Result<Vec<_>>>()?))
    }

    fn best_ending(&self, classes: &Classes, first: usize) -> Result<(f64, Vec<usize>)> {
        let end = self.packs.columns.len();
        let base = end - self.endings.len();
        let columns = base + self.endings.partition_point(|ending| ending[0] < first)..end;
        let wanted: Vec<bool> = (0..end).map(|column| columns.contains(&column)).collect();
        let gains = Scorer::new(&self.packs, Objective::InSample).gains(classes, &wanted);
        self.progress.advance(columns.len() as u64)?;
        let before = classes.totals.squares;
        let (squares, column) = least(columns.map(|column| match before - gains[column] {
            // The subtraction has cancelled too many digits to compare.
            left if left < 1e-3 * before => {
                (classes.refined(&self.packs, [column]).totals.squares, column)
            }
            left => (left, column),
        }));
        Ok((squares, self.endings[column - base].iter().rev().copied().collect()))
    }
}

fn least<T: Default>(options: impl IntoIterator<Item = (f64, T)>) -> (f64, T) {
    let keep =
        |best: (f64, T), next: (f64, T)| if next.0 < best.0 * (1.0 - TIE) { next } else { best };
    options.into_iter().fold((f64::INFINITY, T::default()), keep)
}

struct Shapley<'a> {
    packs: &'a Packs,
    /// The chance that a given set of each size is what precedes a character.
    chances: Vec<f64>,
    progress: Progress<'a>,
}

impl Shapley<'_> {
    /// What the set `members` (one bit a character), and every set that adds later
    /// characters to it, gives to each share. Summing on the way needs no table of 2ᵖ.
    fn sum(&self, classes: &Classes, members: u64) -> Result<Vec<f64>> {
        self.progress.advance(1)?;
        let share = 1.0 - classes.totals.squares / classes.whole.squares;
        let size = members.count_ones() as usize;
        let part = |character: usize| match members >> character & 1 {
            1 => share * self.chances[size - 1],
            _ => -share * self.chances[size],
        };
        let mut shares: Vec<f64> = (0..self.chances.len()).map(part).collect();

        let first = (u64::BITS - members.leading_zeros()) as usize;
        let later = first..self.chances.len();
        let branch = |at: usize| {
            self.sum(&classes.refined(self.packs, [first + at]), members | 1 << (first + at))
        };
        for branch in
            parallel::map(later.len(), grain((later.len() as f64).exp2(), classes), branch)
        {
            shares.iter_mut().zip(branch?).for_each(|(share, part)| *share += part);
        }
        Ok(shares)
    }
}
