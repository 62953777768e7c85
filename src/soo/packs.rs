//! Small characters packed into bytes, so that one table update scores several.

use crate::base::parallel::{self, GRAIN};
use crate::input::codes::{Codes, Width};

/// The values of a byte.
pub(crate) const CELLS: usize = 256;
/// Packs that are read and tabulated together.
pub(crate) const LANES: usize = 4;
/// Rows packed together, to stay in the first-level cache.
const BLOCK: usize = 1024;

/// Characters whose combined level, in mixed radix, fits one byte.
pub(crate) struct Pack {
    /// The most significant first.
    pub(crate) members: Vec<Member>,
    /// The product of the members' level counts.
    pub(crate) size: usize,
}

pub(crate) struct Member {
    pub(crate) character: usize,
    pub(crate) levels: usize,
    /// The member's level for each value of the byte.
    pub(crate) level_of: [u8; CELLS],
}

/// The characters' codes, laid out for scoring.
pub(crate) struct Packs {
    pub(crate) columns: Vec<Codes>,
    pub(crate) packs: Vec<Pack>,
    /// Each row's packs, row after row, so that a row's codes share cache lines.
    pub(crate) words: Vec<[u8; LANES]>,
    pub(crate) words_per_row: usize,
}

impl Packs {
    pub(crate) fn new(columns: Vec<Codes>) -> Self {
        let packs = arrange(&columns);
        let rows = columns.first().map_or(0, Codes::len);
        let words_per_row = packs.len().div_ceil(LANES);
        let mut words = vec![[0; LANES]; rows * words_per_row];
        parallel::for_chunks(&mut words, GRAIN * words_per_row.max(1), |start, chunk| {
            let blocks = chunk.chunks_mut(BLOCK * words_per_row);
            for (block, first_row) in blocks.zip((start / words_per_row..).step_by(BLOCK)) {
                for (word, group) in packs.chunks(LANES).enumerate() {
                    let mut lanes = [[0; BLOCK]; LANES];
                    for (pack, bytes) in group.iter().zip(&mut lanes) {
                        pack.encode(&columns, first_row, bytes);
                    }
                    for (row, at) in block.chunks_exact_mut(words_per_row).zip(0..BLOCK) {
                        row[word] = std::array::from_fn(|lane| lanes[lane][at]);
                    }
                }
            }
        });
        Self { columns, packs, words, words_per_row }
    }
}

impl Pack {
    fn encode(&self, columns: &[Codes], first_row: usize, bytes: &mut [u8]) {
        for member in &self.members {
            if let Width::Byte(codes) = &columns[member.character].width {
                // 256 levels wrap to 0, but such a member is alone in its pack.
                let radix = member.levels as u8;
                for (byte, &code) in bytes.iter_mut().zip(&codes[first_row..]) {
                    *byte = *byte * radix + code;
                }
            }
        }
    }
}

/// Fills packs in input order. A character of one level can gain nothing, and one of more
/// than 256 is scored from its own column.
fn arrange(columns: &[Codes]) -> Vec<Pack> {
    let mut packs: Vec<Pack> = Vec::new();
    for (character, &Codes { levels, .. }) in columns.iter().enumerate() {
        if !(2..=CELLS).contains(&levels) {
            continue;
        }
        let member = Member { character, levels, level_of: [0; CELLS] };
        match packs.iter_mut().rev().take(LANES).find(|pack| pack.size * levels <= CELLS) {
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
            stride /= member.levels;
            for (level, bytes) in (0..member.levels).cycle().zip(member.level_of.chunks_mut(stride))
            {
                bytes.fill(level as u8);
            }
        }
    }
    packs
}
