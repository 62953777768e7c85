//! The sums of each level of the wanted packed columns, in one class.
//!
//! Each row is added to one joint table for each pack, and each table is then summed to the
//! margins of its columns. One class is done at a time, so the tables stay in the cache.

use std::ops::Range;

use crate::base::hints::prefetch;
use crate::base::parallel::{self, GRAIN};
use crate::engine::packs::{BYTE_VALUES, LANES, Member, Pack, Packs, Word};
use crate::engine::rows::Row;
use crate::engine::sums::LevelSums;

/// Rows that pass through all the tables while the next ones' codes are fetched.
const BLOCK: usize = 64;

/// The joint tables of one word's packs.
pub(super) type Tables<S> = [[S; BYTE_VALUES]; LANES];

/// Which columns are to be scored, and where their codes are.
pub(super) struct ScoringPlan<'a> {
    pub(super) packs: &'a Packs,
    pub(super) wanted: &'a [bool],
    /// The wanted columns that are packed, each with its pack's position.
    pub(super) packed: Vec<(usize, &'a Member)>,
    /// The wanted columns with too many levels to pack.
    pub(super) unpacked: Vec<usize>,
    /// The class size from which joint tables save more than summing their margins costs.
    pub(super) table_rows: usize,
    /// The words that hold a wanted column.
    words: Vec<WantedWord>,
}

/// A word of packs, and which of them hold a wanted column.
struct WantedWord {
    position: usize,
    wanted: [bool; LANES],
}

impl<'a> ScoringPlan<'a> {
    pub(super) fn new(packs: &'a Packs, wanted: &'a [bool]) -> Self {
        debug_assert_eq!(wanted.len(), packs.columns.len());
        let mut packed = Vec::new();
        let mut cells = 0;
        let word = |position| WantedWord { position, wanted: [false; LANES] };
        let mut words: Vec<WantedWord> = (0..packs.words_per_row).map(word).collect();
        for (position, pack) in packs.packs.iter().enumerate() {
            let members = pack.members.iter().filter(|member| wanted[member.column]);
            packed.extend(members.map(|member| (position, member)));
            if packed.last().is_some_and(|&(last, _)| last == position) {
                words[position / LANES].wanted[position % LANES] = true;
                cells += pack.size;
            }
        }
        words.retain(|word| word.wanted.contains(&true));
        let unpacked = (0..wanted.len())
            .filter(|&c| wanted[c] && packs.columns[c].levels > BYTE_VALUES)
            .collect();
        let table_rows = (cells / (packed.len() - words.len()).max(1)).max(4);
        Self { packs, wanted, packed, unpacked, table_rows, words }
    }

    #[inline]
    pub(super) fn level<R>(&self, row: &Row<R>, pack: usize, member: &Member) -> usize {
        member.level_of[usize::from(row.bytes(self.packs)[pack])].into()
    }

    /// For each of `members`, the position of the row's level among all the packed levels.
    #[inline]
    pub(super) fn level_positions<'r, R>(
        &'r self,
        members: &'r [(usize, &Member)],
        row: &'r Row<R>,
    ) -> impl Iterator<Item = usize> {
        let bytes = row.bytes(self.packs);
        members.iter().map(move |&(pack, member)| {
            member.levels.start + usize::from(member.level_of[usize::from(bytes[pack])])
        })
    }

    /// Writes the `sums` of every level of the wanted packed columns to its position in
    /// `levels`. `tables` is a buffer, empty or zeroed before and after.
    pub(super) fn level_sums<R: Sync, S: LevelSums>(
        &self,
        rows: &[Row<R>],
        sums: impl Fn(&Row<R>) -> S + Copy + Sync,
        tables: &mut Vec<Tables<S>>,
        levels: &mut [S],
    ) {
        if rows.len() > GRAIN {
            let piece = |range: Range<usize>| {
                let mut levels = vec![S::default(); self.packs.level_count];
                self.level_sums(&rows[range], sums, &mut Vec::new(), &mut levels);
                levels
            };
            return levels.copy_from_slice(&parallel::reduce(
                0..rows.len(),
                GRAIN,
                &piece,
                &parallel::added,
            ));
        }
        if tables.is_empty() {
            *tables = vec![[[S::default(); BYTE_VALUES]; LANES]; self.words.len()];
        }
        self.fill(rows, sums, tables);
        self.marginalise_all(tables, levels);
    }

    /// It does not depend on the kind of row, and is kept apart so that it is compiled less often.
    #[inline(never)]
    fn marginalise_all<S: LevelSums>(&self, tables: &mut [Tables<S>], levels: &mut [S]) {
        for (word, tables) in self.words.iter().zip(tables) {
            for (pack, table) in self.packs.packs[word.position * LANES..].iter().zip(tables) {
                self.marginalise(pack, table, levels);
            }
        }
    }

    /// Adds every row to the joint table of each pack.
    fn fill<R: Sync, S: LevelSums>(
        &self,
        rows: &[Row<R>],
        sums: impl Fn(&Row<R>) -> S + Copy + Sync,
        tables: &mut [Tables<S>],
    ) {
        if self.packs.are_carried() {
            let entries = rows.iter().map(|row| (sums(row), &row.carried));
            for (word, tables) in self.words.iter().zip(tables) {
                word.tabulate(tables, entries.clone());
            }
            return;
        }
        let Packs { words, words_per_row: stride, .. } = self.packs;
        let words_of = |row: &Row<R>| {
            let start = row.index as usize * stride;
            start..start + stride
        };
        let mut entries = Vec::new();
        let mut upcoming = rows.iter().skip(BLOCK);
        for block in rows.chunks(BLOCK) {
            entries.clear();
            for row in block {
                entries.push((sums(row), &words[words_of(row)]));
                // The codes are in input order, so those of a class are scattered over memory.
                if let Some(row) = upcoming.next() {
                    prefetch(words, words_of(row));
                }
            }
            for (word, tables) in self.words.iter().zip(&mut *tables) {
                word.tabulate(
                    tables,
                    entries.iter().map(|&(sums, words)| (sums, &words[word.position])),
                );
            }
        }
    }

    /// Sums a joint table to the margin of each wanted member, and leaves it zeroed.
    fn marginalise<S: LevelSums>(
        &self,
        pack: &Pack,
        table: &mut [S; BYTE_VALUES],
        levels: &mut [S],
    ) {
        let mut size = pack.size;
        let Some(last) = pack.members.iter().rposition(|member| self.wanted[member.column]) else {
            return;
        };
        for member in &pack.members[..=last] {
            let stride = size / member.levels.len();
            if self.wanted[member.column] {
                for (level, cells) in
                    levels[member.levels.clone()].iter_mut().zip(table.chunks_exact(stride))
                {
                    let mut sum = S::default();
                    for &cell in cells {
                        sum += cell;
                    }
                    *level = sum;
                }
            }
            // Summing this member out leaves the joint table of the later ones.
            let (kept, rest) = table[..size].split_at_mut(stride);
            for cells in rest.chunks_exact(stride) {
                for (sum, &cell) in kept.iter_mut().zip(cells) {
                    *sum += cell;
                }
            }
            size = stride;
        }
        table[..pack.size].fill(S::default());
    }
}

impl WantedWord {
    /// Adds each row's sums to its cell in the table of each wanted pack. Most time is spent here.
    #[inline]
    fn tabulate<'w, S: LevelSums>(
        &self,
        tables: &mut Tables<S>,
        rows: impl Iterator<Item = (S, &'w Word)>,
    ) {
        // A pack whose columns have all been split by has one value in a class. Its additions would
        // all hit one cell and wait for each other, so it is skipped.
        for (entry, word) in rows {
            for lane in 0..LANES {
                if self.wanted[lane] {
                    tables[lane][usize::from(word[lane])] += entry;
                }
            }
        }
    }
}
