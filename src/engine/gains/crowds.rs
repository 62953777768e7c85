//! Held-out gains by groups, where every level is crowded.
//!
//! A level is *crowded* if it clearly outweighs the heaviest group of its class. Then no part of a
//! group is lone in it, and a part's guess is safely the level's sums less its own. So the level
//! sums can come from the joint tables, for all columns at once. What is left is one division for
//! each part, with no branch, and those go eight at a time.

use fearless_simd::{Level, dispatch};

use super::tables::{Plan, Tables};
use super::{Gain, Scorer};
use crate::base::moments::Centre;
use crate::base::parallel::{self, GRAIN};
use crate::engine::class::added;
use crate::engine::held_out::{CROWDED, group_sums, same_group, saved_by_others};
use crate::engine::packs::{BYTE_VALUES, LANES, Member};
use crate::engine::rows::{Record, Row, Weighted};
use crate::engine::sums::Linear;

/// With fewer rows than this to a level, some level is likely not to be crowded.
const FEWEST_ROWS_PER_LEVEL: usize = 8;
/// Groups of one row are scored in blocks, which stay in the first-level cache.
const BLOCK: usize = 256;
const WIDTH: usize = 8;

/// Sums over some groups of a class. Each group counts as often as it was drawn.
struct Savings {
    /// What the present guesses save on the squares about the class's mean.
    before: f64,
    heaviest: f64,
    /// The same after a split. A column's saving is the sum over its levels.
    saved: Vec<f64>,
}

/// One class, and the columns that are worth trying in it.
struct Crowd<'a> {
    scorer: &'a Scorer<'a>,
    centre: Centre,
    members: Vec<(usize, &'a Member)>,
    /// The sums of the class.
    all: Linear,
    /// The sums of every packed level.
    levels: Vec<Linear>,
}

impl Scorer<'_> {
    /// The gain in one class of each packed column of the plan, where its levels are crowded.
    pub(super) fn in_crowds(
        &self,
        rows: &[Row<Weighted>],
        centre: Centre,
        tables: &mut Vec<Tables<Linear>>,
    ) -> Vec<Option<Gain>> {
        let plan = &self.plan;
        let is_tried = |member: &Member| {
            rows.len() >= plan.table_rows.max(FEWEST_ROWS_PER_LEVEL * member.levels.len())
        };
        let members = Vec::from_iter(plan.packed.iter().copied().filter(|(_, m)| is_tried(m)));
        if members.is_empty() {
            return vec![];
        }
        // The padding lets any column read its levels as a table of every byte.
        let mut levels = vec![Linear::default(); plan.packs.level_count + BYTE_VALUES];
        let sums = |row: &Row<Weighted>| row.record.sums(centre).linear();
        plan.level_sums(rows, sums, tables, &mut levels[..plan.packs.level_count]);
        let of_one_column = levels[members[0].1.levels.clone()].iter();
        let all = of_one_column.fold(Linear::default(), |all, &level| all + level);
        let crowd = Crowd { scorer: self, centre, members, all, levels };
        let Savings { before, heaviest, saved } = crowd.tally(rows, tables);

        let gain = |member: &Member| {
            let weights = crowd.levels[member.levels.clone()].iter().map(|level| level.weight);
            let mut occupied = weights.filter(|&weight| weight > 0.0);
            let saved: f64 = saved[member.levels.clone()].iter().sum();
            let gain = Gain::of_split(occupied.clone().count(), saved - before);
            occupied.all(|weight| weight > CROWDED * heaviest).then_some(gain)
        };
        plan.packed.iter().map(|(_, member)| is_tried(member).then(|| gain(member))?).collect()
    }
}

impl Crowd<'_> {
    fn tally(&self, rows: &[Row<Weighted>], tables: &mut Vec<Tables<Linear>>) -> Savings {
        let same_group = same_group(self.scorer.classes.hold_out.clusters());
        let second_half = (rows.len() / 2..rows.len())
            .take_while(|_| rows.len() > GRAIN)
            .find(|&at| !same_group(&rows[at - 1], &rows[at]));
        let Some((left, right)) = second_half.map(|at| rows.split_at(at)) else {
            return dispatch!(Level::new(), _ => self.tally_groups(rows, tables));
        };
        let (left, right) =
            parallel::join(|| self.tally(left, tables), || self.tally(right, &mut Vec::new()));
        Savings {
            before: left.before + right.before,
            heaviest: left.heaviest.max(right.heaviest),
            saved: added(left.saved, &right.saved),
        }
    }

    #[inline(always)]
    fn tally_groups(&self, rows: &[Row<Weighted>], tables: &mut Vec<Tables<Linear>>) -> Savings {
        let Scorer { classes, plan, .. } = self.scorer;
        let level_count = plan.packs.level_count.next_multiple_of(WIDTH);
        let mut tally = Savings { before: 0.0, heaviest: 0.0, saved: vec![0.0; level_count] };
        let (mut singles, mut parts) = (Singles::new(plan), vec![Linear::default(); level_count]);
        let clusters = classes.hold_out.clusters();
        if clusters.is_none() {
            for block in rows.chunks(BLOCK) {
                singles.add(self, block, &mut tally);
            }
            return tally;
        }
        let mut waiting = Vec::with_capacity(BLOCK);
        for group in rows.chunk_by(same_group(clusters)) {
            match group {
                [row] => waiting.push(*row),
                _ => self.add_group(group, tables, &mut parts, &mut tally),
            }
            if waiting.len() == BLOCK {
                singles.add(self, &waiting, &mut tally);
                waiting.clear();
            }
        }
        singles.add(self, &waiting, &mut tally);
        tally
    }

    /// Adds what the parts of a group of several rows save. `parts` is zeroed before and after.
    #[inline(always)]
    fn add_group(
        &self,
        group: &[Row<Weighted>],
        tables: &mut Vec<Tables<Linear>>,
        parts: &mut [Linear],
        Savings { before, heaviest, saved }: &mut Savings,
    ) {
        let (plan, draws) = (&self.scorer.plan, self.scorer.classes.draws_of(&group[0]));
        let own = group_sums(group, self.centre);
        *heaviest = heaviest.max(own.weight);
        *before += draws * saved_by_others(self.all, own);
        let sums = |row: &Row<Weighted>| row.record.sums(self.centre).linear();
        let places = |row| plan.places(&self.members, row);
        if group.len() >= plan.table_rows {
            plan.level_sums(group, sums, tables, &mut parts[..plan.packs.level_count]);
        } else {
            for row in group {
                let sums = sums(row);
                places(row).for_each(|at| parts[at] += sums);
            }
            // Where the levels are many, the rows find the few that they occupy.
            if 4 * group.len() * self.members.len() < parts.len() {
                return group.iter().flat_map(places).for_each(|at| {
                    saved[at] +=
                        draws * saved_by_others(self.levels[at], std::mem::take(&mut parts[at]));
                });
            }
        }
        let eights =
            saved.as_chunks_mut::<WIDTH>().0.iter_mut().zip(parts.as_chunks_mut::<WIDTH>().0);
        for ((saved, parts), levels) in eights.zip(self.levels.as_chunks::<WIDTH>().0) {
            let (parts, mut sums) = (std::mem::take(parts), *saved);
            for lane in 0..WIDTH {
                sums[lane] += draws * saved_by_others(levels[lane], parts[lane]);
            }
            *saved = sums;
        }
    }
}

/// A block of groups of one row, laid out field by field.
struct Singles {
    weights: [f64; BLOCK],
    sums: [f64; BLOCK],
    draws: [f64; BLOCK],
    /// For each pack, each row's byte.
    bytes: Vec<[u8; BLOCK]>,
}

impl Singles {
    fn new(plan: &Plan<'_>) -> Self {
        let [weights, sums, draws] = [[0.0; BLOCK]; 3];
        Self { weights, sums, draws, bytes: vec![[0; BLOCK]; plan.packs.words_per_row * LANES] }
    }

    /// Adds up to a block of `rows`. What they save goes to the first level of each column.
    #[inline(always)]
    fn add(&mut self, crowd: &Crowd<'_>, rows: &[Row<Weighted>], tally: &mut Savings) {
        let (packs, mut heaviest) = (crowd.scorer.plan.packs, 0.0);
        for (row, at) in rows.iter().zip(0..BLOCK) {
            let (Linear { weight, sum }, draws) =
                (row.record.sums(crowd.centre).linear(), crowd.scorer.classes.draws_of(row));
            (self.weights[at], self.sums[at], self.draws[at]) = (weight, sum, draws);
            heaviest = if weight > heaviest { weight } else { heaviest };
        }
        tally.heaviest = tally.heaviest.max(heaviest);
        for (first, lanes) in (0..).step_by(LANES).zip(self.bytes.as_chunks_mut::<LANES>().0) {
            for (row, at) in rows.iter().zip(0..BLOCK) {
                let word = &packs.bytes_of(row)[first..first + LANES];
                (0..LANES).for_each(|lane| lanes[lane][at] = word[lane]);
            }
        }
        // Rows of no weight save nothing, and fill up the last eight.
        let count = rows.len().next_multiple_of(WIDTH);
        self.weights[rows.len()..count].fill(0.0);
        self.sums[rows.len()..count].fill(0.0);

        tally.before += self.saved(&self.bytes[0][..count], |_| crowd.all);
        for &(pack, member) in &crowd.members {
            let bytes = &self.bytes[pack][..count];
            let levels = &crowd.levels[member.levels.start..][..BYTE_VALUES];
            let (first, second) = (levels[0], levels[1]);
            // Choosing by a bit takes one instruction for all eight rows, and a table one for each.
            tally.saved[member.levels.start] += match member.bit {
                Some(bit) => self.saved(bytes, |byte| if byte & bit == 0 { first } else { second }),
                None => self
                    .saved(bytes, |byte| levels[usize::from(member.level_of[usize::from(byte)])]),
            };
        }
    }

    /// What the rows save in one column, given the sums of the `level` of each of their `bytes`.
    #[inline(always)]
    fn saved(&self, bytes: &[u8], level: impl Fn(u8) -> Linear) -> f64 {
        let [weights, sums, draws] =
            [&self.weights, &self.sums, &self.draws].map(|all| all.as_chunks::<WIDTH>().0);
        let rows = weights.iter().zip(sums).zip(draws).zip(bytes.as_chunks::<WIDTH>().0);
        let mut lanes = [0.0; WIDTH];
        for (((weights, sums), draws), bytes) in rows {
            for lane in 0..WIDTH {
                let row = Linear { weight: weights[lane], sum: sums[lane] };
                lanes[lane] += draws[lane] * saved_by_others(level(bytes[lane]), row);
            }
        }
        lanes.iter().sum()
    }
}
