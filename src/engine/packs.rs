//! Small columns packed into bytes, so that one table update scores several.
//!
//! To score a column, each row is added to the sums of its level, and those updates are most of
//! a ranking's time. Eight two-level columns have 256 joint levels, which fit a byte. Adding a
//! row once, to the sums of that byte, does the work of eight updates: each column's own sums
//! follow from the 256 joint ones, at a cost that does not grow with the rows.

use std::ops::Range;

use crate::base::hints::on_huge_pages;
use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, Width};

pub(super) const BYTE_VALUES: usize = 256;
/// Packs that are read and tabulated together.
pub(super) const LANES: usize = 4;
/// A row's byte in each of four packs.
pub(super) type Word = [u8; LANES];
/// Rows that are packed at a time: one memory page of each column.
const BLOCK: usize = 4096;

/// Columns whose combined level, in mixed radix, fits one byte.
#[derive(Clone, Debug)]
pub(super) struct Pack {
    /// The columns, from the most significant digit down.
    pub(super) members: Vec<Member>,
    /// The product of the members' level counts.
    pub(super) size: usize,
}

/// One column of a pack.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub(super) column: usize,
    /// The positions of its levels in a list of the levels of all the packed columns.
    pub(super) levels: Range<usize>,
    /// The member's level for each value of the byte.
    pub(super) level_of: [u8; BYTE_VALUES],
    /// The mask of the bit that holds its level, if a single bit does.
    pub(super) bit: Option<u8>,
}

/// The columns' codes, laid out for scoring.
#[derive(Clone, Debug)]
pub(super) struct Packs {
    pub(super) columns: Vec<Codes>,
    pub(super) packs: Vec<Pack>,
    /// Each row's packs, row after row, so that a row's codes share cache lines.
    pub(super) words: Vec<Word>,
    pub(super) words_per_row: usize,
    /// The number of levels of all the packed columns together.
    pub(super) level_count: usize,
}

impl Packs {
    pub(super) fn new(columns: Vec<Codes>) -> Self {
        let packs = arrange(&columns);
        let rows = columns.first().map_or(0, Codes::len);
        let words_per_row = packs.len().div_ceil(LANES);
        let mut words = on_huge_pages(vec![[0; LANES]; rows * words_per_row]);
        parallel::for_chunks(&mut words, GRAIN * words_per_row.max(1), |start, chunk| {
            let blocks = chunk.chunks_mut(BLOCK * words_per_row);
            for (block, first_row) in blocks.zip((start / words_per_row..).step_by(BLOCK)) {
                for (word, of_word) in packs.chunks(LANES).enumerate() {
                    let mut lanes = [[0; BLOCK]; LANES];
                    for (pack, bytes) in of_word.iter().zip(&mut lanes) {
                        pack.encode(&columns, first_row, bytes);
                    }
                    let joined: [Word; BLOCK] =
                        std::array::from_fn(|at| std::array::from_fn(|lane| lanes[lane][at]));
                    for (row, &packs) in block.chunks_exact_mut(words_per_row).zip(&joined) {
                        row[word] = packs;
                    }
                }
            }
        });
        let level_count =
            packs.iter().flat_map(|pack| &pack.members).map(|member| member.levels.len()).sum();
        Self { columns, packs, words, words_per_row, level_count }
    }

    /// Whether all the packs fit one word. Each row then carries that word with it when it is
    /// sorted, so the codes are read sequentially.
    #[inline]
    pub(super) fn are_carried(&self) -> bool {
        self.words_per_row == 1
    }

    /// The word for the row of this `index` to carry, or zeros if rows carry none.
    #[inline]
    pub(super) fn carried(&self, index: usize) -> Word {
        if self.are_carried() { self.words[index] } else { [0; LANES] }
    }

    /// The lane of the carried word that holds `column`, if one does.
    pub(super) fn carrier(&self, column: usize) -> Option<(usize, &Member)> {
        let packs = self.packs.iter().enumerate().filter(|_| self.are_carried());
        let mut members =
            packs.flat_map(|(lane, pack)| pack.members.iter().map(move |m| (lane, m)));
        members.find(|(_, member)| member.column == column)
    }
}

impl Pack {
    /// Writes this pack's byte for each row of the block that begins at `first_row`.
    fn encode(&self, columns: &[Codes], first_row: usize, bytes: &mut [u8]) {
        for member in &self.members {
            if let Width::Byte(codes) = &columns[member.column].width {
                // A member of 256 levels is alone in its pack, so its radix may wrap to 0.
                let radix = member.levels.len() as u8;
                for (byte, &code) in bytes.iter_mut().zip(&codes[first_row..]) {
                    *byte = *byte * radix + code;
                }
            }
        }
    }
}

/// Assigns the columns to packs in input order: each goes to one of the latest packs with room.
fn arrange(columns: &[Codes]) -> Vec<Pack> {
    let mut packs = Vec::<Pack>::new();
    let mut start = 0;
    // A column of one level can gain nothing, and one of over 256 is scored from its own codes.
    let packable =
        columns.iter().enumerate().filter(|(_, codes)| (2..=BYTE_VALUES).contains(&codes.levels));
    for (column, &Codes { levels, .. }) in packable {
        let member =
            Member { column, levels: start..start + levels, level_of: [0; BYTE_VALUES], bit: None };
        start += levels;
        match packs.iter_mut().rev().take(LANES).find(|pack| pack.size * levels <= BYTE_VALUES) {
            Some(pack) => {
                pack.members.push(member);
                pack.size *= levels;
            }
            None => packs.push(Pack { members: vec![member], size: levels }),
        }
    }
    for pack in &mut packs {
        let mut stride = pack.size;
        for member in &mut pack.members {
            stride /= member.levels.len();
            member.bit =
                (member.levels.len() == 2 && stride.is_power_of_two()).then_some(stride as u8);
            for (level, bytes) in
                (0..member.levels.len()).cycle().zip(member.level_of.chunks_mut(stride))
            {
                bytes.fill(level as u8);
            }
        }
    }
    packs
}
