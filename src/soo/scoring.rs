//! What each candidate would gain by splitting the current classes.
//!
//! A class's rows are adjacent, so its tables are small and stay in cache. A large class
//! fills one joint table a pack and marginalises it; a small one is summed directly.

use std::ops::Range;

use super::Objective;
use crate::base::parallel::{self, GRAIN};
use crate::kernel::packs::{CELLS, LANES, Member, Pack, Packs};

use crate::base::prefetch::prefetch;
use crate::kernel::classes::{Class, Classes, halfway};
use crate::kernel::held_out::{Company, HoldOut, Parent, inflation};
use crate::kernel::rows::{Centre, Row, Unit, add, sums, with_rows};

/// Rows that pass through all the tables before the next ones are fetched.
const BLOCK: usize = 128;

/// For every character that is `wanted`, the fall in the objective's sum of squares; 0 for
/// the others.
pub(crate) fn gains(
    classes: &Classes,
    packs: &Packs,
    wanted: &[bool],
    objective: Objective,
) -> Vec<f64> {
    let plan = Plan::new(packs, wanted);
    let open = &classes.open;
    with_rows!(&classes.rows, rows => match (objective, classes.hold_out) {
        (Objective::InSample, _) => plan.sum(open, &|part| plan.tabulated::<_, 2>(rows, part)),
        (Objective::HeldOut, HoldOut::OneCount) => plan.sum(open, &|part| plan.tabulated::<_, 3>(rows, part)),
        (Objective::HeldOut, _) => plan.sum(open, &|part| plan.row_by_row(rows, part)),
    })
}

/// The gain of splitting one class, from the [`sums`] of each level: in sample for `N` = 2,
/// held out for `N` = 3.
#[inline]
fn gain<const N: usize>(levels: impl Iterator<Item = [f64; N]>) -> f64 {
    let (mut occupied, mut weight, mut between) = (0, 0.0, 0.0);
    let (mut parent_squares, mut child_error) = (0.0, 0.0);
    for level in levels {
        occupied += usize::from(level[0] > 0.0);
        weight += level[0];
        // An empty level has sum 0, so the floor only spares a branch.
        let explained = level[1] * (level[1] / (level[0] + f64::MIN_POSITIVE));
        between += explained;
        // A row alone keeps its parent's error, and so gains nothing.
        if N == 3 && level[0] > 1.0 {
            parent_squares += level[N - 1];
            child_error += (level[N - 1] - explained) * inflation(level[0]);
        }
    }
    let gain = if N == 3 { parent_squares * inflation(weight) - child_error } else { between };
    if occupied > 1 { gain } else { 0.0 }
}

/// A class of equal values can gain nothing.
fn varies<U: Unit>(rows: &[Row<U>], centre: Centre) -> bool {
    rows.iter().any(|row| row.unit.deviation(centre) != 0.0 || row.unit.squares() != 0.0)
}

type Tables<const N: usize> = [[[f64; N]; CELLS]; LANES];

/// Where the wanted characters' codes are.
struct Plan<'a> {
    packs: &'a Packs,
    wanted: &'a [bool],
    /// The words that hold a wanted character.
    words: Vec<Word>,
    /// Each wanted packed character, with its pack's position.
    packed: Vec<(usize, &'a Member)>,
    unpacked: Vec<usize>,
    most_levels: usize,
    /// The class size from which joint tables repay their marginalising.
    table_rows: usize,
    grain: usize,
}

impl<'a> Plan<'a> {
    fn new(packs: &'a Packs, wanted: &'a [bool]) -> Self {
        let (mut packed, mut cells) = (Vec::new(), 0);
        let word = |position| Word { position, wanted: [false; LANES] };
        let mut words: Vec<Word> = (0..packs.words_per_row).map(word).collect();
        for (position, pack) in packs.packs.iter().enumerate() {
            let members = pack.members.iter().filter(|member| wanted[member.character]);
            packed.extend(members.map(|member| (position, member)));
            if packed.last().is_some_and(|&(last, _)| last == position) {
                words[position / LANES].wanted[position % LANES] = true;
                cells += pack.size;
            }
        }
        words.retain(|word| word.wanted.contains(&true));
        let levels = |character: usize| packs.columns[character].levels;
        let unpacked: Vec<usize> =
            (0..wanted.len()).filter(|&c| wanted[c] && levels(c) > CELLS).collect();
        let most_levels = unpacked.iter().map(|&c| levels(c)).fold(CELLS, usize::max);
        let table_rows = cells.checked_div(packed.len() - words.len()).unwrap_or(cells).max(4);
        // A piece of work must be long enough to pay for a table of its own.
        let grain = GRAIN.max(most_levels);
        Self { packs, wanted, words, packed, unpacked, most_levels, table_rows, grain }
    }

    fn sum(&self, classes: &[Class], score: &(impl Fn(&[Class]) -> Vec<f64> + Sync)) -> Vec<f64> {
        let Some(middle) = halfway(classes, self.grain) else { return score(classes) };
        let (left, right) = classes.split_at(middle);
        let (left, right) = parallel::join(|| self.sum(left, score), || self.sum(right, score));
        left.iter().zip(right).map(|(left, right)| left + right).collect()
    }

    #[inline]
    fn level<U>(&self, row: &Row<U>, pack: usize, member: &Member) -> usize {
        let Packs { words, words_per_row, .. } = self.packs;
        let word = if self.packs.are_carried() {
            &row.tag
        } else {
            &words[row.index as usize * words_per_row + pack / LANES]
        };
        member.level_of[usize::from(word[pack % LANES])].into()
    }

    /// Gains that follow from each level's sums.
    fn tabulated<U: Unit, const N: usize>(&self, rows: &[Row<U>], classes: &[Class]) -> Vec<f64> {
        let mut gains = vec![0.0; self.wanted.len()];
        let mut levels = vec![[0.0; N]; self.most_levels];
        let mut tables = Vec::new();
        for class in classes {
            let (rows, centre) = (&rows[class.range()], class.centre);
            if !varies(rows, centre) {
                continue;
            }
            if rows.len() < self.table_rows {
                for &(pack, member) in &self.packed {
                    let levels = &mut levels[..member.levels];
                    gains[member.character] +=
                        direct(rows, centre, levels, |row| self.level(row, pack, member));
                }
            } else {
                if rows.len() > GRAIN {
                    tables = self.fill_in_parallel(rows, centre);
                } else {
                    self.fill(rows, centre, &mut tables);
                }
                for (word, tables) in self.words.iter().zip(&mut tables) {
                    for (pack, table) in
                        self.packs.packs[word.position * LANES..].iter().zip(tables)
                    {
                        self.marginalise(pack, table, &mut levels, &mut gains);
                    }
                }
            }
            self.add_each(&self.unpacked, rows.len(), &mut levels, &mut gains, |at, levels| {
                let column = &self.packs.columns[self.unpacked[at]];
                direct(rows, centre, &mut levels[..column.levels], |row| {
                    column.get(row.index as usize)
                })
            });
        }
        gains
    }

    /// Adds `gain(at)` for the character at each position: in parallel if the class is large.
    fn add_each<E: Copy + Send + Sync>(
        &self,
        characters: &[usize],
        rows: usize,
        levels: &mut [E],
        gains: &mut [f64],
        gain: impl Fn(usize, &mut [E]) -> f64 + Sync,
    ) {
        if rows > self.grain && characters.len() > 1 {
            let found = parallel::map(characters.len(), 1, |at| gain(at, &mut levels.to_vec()));
            characters.iter().zip(found).for_each(|(&character, gain)| gains[character] += gain);
        } else {
            characters
                .iter()
                .enumerate()
                .for_each(|(at, &character)| gains[character] += gain(at, levels));
        }
    }

    fn fill_in_parallel<U: Unit, const N: usize>(
        &self,
        rows: &[Row<U>],
        centre: Centre,
    ) -> Vec<Tables<N>> {
        let piece = |range: Range<usize>| {
            let mut tables = Vec::new();
            self.fill(&rows[range], centre, &mut tables);
            tables
        };
        parallel::reduce(0..rows.len(), GRAIN, &piece, &|mut left, right| {
            let cells = left.as_flattened_mut().as_flattened_mut().iter_mut();
            cells.zip(right.as_flattened().as_flattened()).for_each(|(sum, &term)| add(sum, term));
            left
        })
    }

    /// Adds every row to the joint table of each pack.
    fn fill<U: Unit, const N: usize>(
        &self,
        rows: &[Row<U>],
        centre: Centre,
        tables: &mut Vec<Tables<N>>,
    ) {
        if tables.is_empty() {
            *tables = vec![[[[0.0; N]; CELLS]; LANES]; self.words.len()];
        }
        if self.packs.are_carried() {
            let entries = rows.iter().map(|row| (sums(row.unit, centre), row.tag));
            return self
                .words
                .iter()
                .zip(tables)
                .for_each(|(word, tables)| word.tabulate(tables, entries.clone()));
        }
        let Packs { words, words_per_row: stride, .. } = self.packs;
        let mut entries = Vec::with_capacity(rows.len().min(BLOCK));
        for (block, next) in rows.chunks(BLOCK).zip((BLOCK..).step_by(BLOCK)) {
            entries.clear();
            entries.extend(
                block.iter().map(|row| (sums(row.unit, centre), row.index as usize * stride)),
            );
            // The next block's codes lie all over memory: fetch a few between each two words.
            let mut upcoming = rows.iter().skip(next).take(BLOCK);
            for (word, tables) in self.words.iter().zip(tables.iter_mut()) {
                for row in upcoming.by_ref().take(BLOCK.div_ceil(self.words.len())) {
                    let first = row.index as usize * stride;
                    prefetch(words, first..first + stride);
                }
                let words = &words[word.position..];
                word.tabulate(tables, entries.iter().map(|&(entry, first)| (entry, words[first])));
            }
        }
    }

    /// Sums a joint table down to each member's levels, and leaves it zeroed.
    fn marginalise<const N: usize>(
        &self,
        pack: &Pack,
        table: &mut [[f64; N]; CELLS],
        levels: &mut [[f64; N]],
        gains: &mut [f64],
    ) {
        let mut size = pack.size;
        let Some(last) = pack.members.iter().rposition(|member| self.wanted[member.character])
        else {
            return;
        };
        for member in &pack.members[..=last] {
            let stride = size / member.levels;
            if self.wanted[member.character] {
                for (level, cells) in levels.iter_mut().zip(table[..size].chunks_exact(stride)) {
                    cells.iter().for_each(|&cell| add(level, cell));
                }
                gains[member.character] += gain(levels[..member.levels].iter_mut().map(take));
            }
            // Summing this member out leaves the joint table of the later ones.
            let (kept, rest) = table[..size].split_at_mut(stride);
            for cells in rest.chunks_exact(stride) {
                kept.iter_mut().zip(cells).for_each(|(sum, &cell)| add(sum, cell));
            }
            size = stride;
        }
        table[..pack.size].fill([0.0; N]);
    }

    /// Held-out gains under sampling weights, where each row's error depends on its weight.
    fn row_by_row<U: Unit>(&self, rows: &[Row<U>], classes: &[Class]) -> Vec<f64> {
        let mut gains = vec![0.0; self.wanted.len()];
        let mut levels = vec![Company::default(); self.most_levels];
        let packed: Vec<usize> = self.packed.iter().map(|(_, member)| member.character).collect();
        for class in classes {
            let (rows, centre) = (&rows[class.range()], class.centre);
            let parent = Parent::new(rows, centre);
            self.add_each(&packed, rows.len(), &mut levels, &mut gains, |at, levels| {
                let (pack, member) = self.packed[at];
                parent.gain(&mut levels[..member.levels], |row| self.level(row, pack, member))
            });
            self.add_each(&self.unpacked, rows.len(), &mut levels, &mut gains, |at, levels| {
                let column = &self.packs.columns[self.unpacked[at]];
                parent.gain(&mut levels[..column.levels], |row| column.get(row.index as usize))
            });
        }
        gains
    }
}

/// A word of packs, and which of them hold a wanted character.
struct Word {
    position: usize,
    wanted: [bool; LANES],
}

impl Word {
    /// The hot loop.
    #[inline]
    fn tabulate<const N: usize>(
        &self,
        tables: &mut Tables<N>,
        rows: impl Iterator<Item = ([f64; N], [u8; LANES])>,
    ) {
        if self.wanted == [true; LANES] {
            for (entry, word) in rows {
                (0..LANES).for_each(|lane| add(&mut tables[lane][usize::from(word[lane])], entry));
            }
        } else {
            // A spent pack is constant in a class, so each of its additions would wait for the last.
            for (entry, word) in rows {
                let lanes = (0..LANES).filter(|&lane| self.wanted[lane]);
                lanes.for_each(|lane| add(&mut tables[lane][usize::from(word[lane])], entry));
            }
        }
    }
}

#[inline]
fn take<const N: usize>(sums: &mut [f64; N]) -> [f64; N] {
    std::mem::replace(sums, [0.0; N])
}

/// One character's gain on one class. `levels` is zeroed before and after.
#[inline]
fn direct<U: Unit, const N: usize>(
    rows: &[Row<U>],
    centre: Centre,
    levels: &mut [[f64; N]],
    level: impl Fn(&Row<U>) -> usize,
) -> f64 {
    rows.iter().for_each(|row| add(&mut levels[level(row)], sums(row.unit, centre)));
    if levels.len() <= rows.len() {
        gain(levels.iter_mut().map(take))
    } else {
        gain(rows.iter().map(|row| take(&mut levels[level(row)])))
    }
}
