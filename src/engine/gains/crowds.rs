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
use crate::engine::held_out::{same_cluster, saved_by_others};
use crate::engine::packs::{BYTE_VALUES, Member};
use crate::engine::rows::{Grouped, Record, Row};
use crate::engine::sums::Linear;

/// Taking a group from a level this much heavier costs at most three digits.
const CROWDED: f64 = 1.001;
/// With fewer rows than this to a level, some level is likely not to be crowded.
const FEWEST_ROWS_PER_LEVEL: usize = 8;
/// Groups of one row are scored in blocks, which stay in the first-level cache.
const BLOCK: usize = 256;
const WIDTH: usize = 8;

/// Sums over some groups of a class. Each group counts as often as it was drawn.
struct Tally {
    /// The groups' present errors, less their squares about the class's mean.
    excess: f64,
    heaviest: f64,
    /// What the guesses save on those squares. A column's saving is the sum over its levels.
    saved: Vec<f64>,
}

/// One class, and the columns that are worth trying in it.
struct Crowd<'a> {
    scorer: &'a Scorer<'a>,
    centre: Centre,
    members: Vec<(usize, &'a Member)>,
    /// The sums of every packed level.
    levels: Vec<Linear>,
}

impl Scorer<'_> {
    /// The gain in one class of each packed column of the plan, where its levels are crowded.
    pub(super) fn in_crowds(
        &self,
        rows: &[Row<Grouped>],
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
        let sums = |row: &Row<Grouped>| row.record.sums(centre).linear();
        plan.level_sums(rows, sums, tables, &mut levels[..plan.packs.level_count]);
        let crowd = Crowd { scorer: self, centre, members, levels };
        let Tally { excess, heaviest, saved } = crowd.tally(rows, tables);

        let gain = |member: &Member| {
            let weights = crowd.levels[member.levels.clone()].iter().map(|level| level.weight);
            let mut occupied = weights.filter(|&weight| weight > 0.0);
            let saved: f64 = saved[member.levels.clone()].iter().sum();
            let gain = Gain::of_split(occupied.clone().count(), excess + saved);
            occupied.all(|weight| weight > CROWDED * heaviest).then_some(gain)
        };
        plan.packed.iter().map(|(_, member)| is_tried(member).then(|| gain(member))?).collect()
    }
}

impl Crowd<'_> {
    fn tally(&self, rows: &[Row<Grouped>], tables: &mut Vec<Tables<Linear>>) -> Tally {
        let clusters = self.scorer.classes.hold_out.clusters();
        let same_group = |a: &Row<_>, b: &Row<_>| clusters.is_some_and(|of| same_cluster(of)(a, b));
        let second_half = (rows.len() / 2..rows.len())
            .take_while(|_| rows.len() > GRAIN)
            .find(|&at| !same_group(&rows[at - 1], &rows[at]));
        let Some((left, right)) = second_half.map(|at| rows.split_at(at)) else {
            return dispatch!(Level::new(), _ => self.tally_groups(rows.chunk_by(same_group), tables));
        };
        let (left, right) =
            parallel::join(|| self.tally(left, tables), || self.tally(right, &mut Vec::new()));
        Tally {
            excess: left.excess + right.excess,
            heaviest: left.heaviest.max(right.heaviest),
            saved: added(left.saved, &right.saved),
        }
    }

    #[inline(always)]
    fn tally_groups<'r>(
        &self,
        groups: impl Iterator<Item = &'r [Row<Grouped>]>,
        tables: &mut Vec<Tables<Linear>>,
    ) -> Tally {
        let Scorer { classes, plan, .. } = self.scorer;
        let level_count = plan.packs.level_count;
        let (mut excess, mut heaviest, mut saved) = (0.0, 0.0_f64, vec![0.0; level_count]);
        let (mut singles, mut parts) = (Singles::new(plan), vec![Linear::default(); level_count]);
        for group in groups {
            let draws = classes.draws.as_ref().map_or(1.0, |all| all[group[0].index as usize]);
            let mut whole = Linear::default();
            for Row { record, .. } in group {
                let sums = record.sums(self.centre);
                whole += sums.linear();
                excess += draws * (record.error() - sums.squares);
            }
            heaviest = heaviest.max(whole.weight);
            match group {
                [row] => singles.push(plan, row, whole, draws),
                _ => self.add_group(group, draws, tables, &mut parts, &mut saved),
            }
            if singles.count == BLOCK {
                singles.flush(self, &mut saved);
            }
        }
        singles.flush(self, &mut saved);
        Tally { excess, heaviest, saved }
    }

    /// Adds what the parts of a group of several rows save. `parts` is zeroed before and after.
    #[inline(always)]
    fn add_group(
        &self,
        group: &[Row<Grouped>],
        draws: f64,
        tables: &mut Vec<Tables<Linear>>,
        parts: &mut [Linear],
        saved: &mut [f64],
    ) {
        let plan = &self.scorer.plan;
        let sums = |row: &Row<Grouped>| row.record.sums(self.centre).linear();
        let places = |row| {
            let bytes = plan.packs.bytes_of(row);
            self.members.iter().map(move |&(pack, member)| {
                member.levels.start + usize::from(member.level_of[usize::from(bytes[pack])])
            })
        };
        if group.len() >= plan.table_rows {
            plan.level_sums(group, sums, tables, parts);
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
        for ((saved, part), &level) in saved.iter_mut().zip(parts).zip(&self.levels) {
            *saved += draws * saved_by_others(level, std::mem::take(part));
        }
    }
}

/// A block of groups of one row, laid out field by field.
struct Singles {
    count: usize,
    weights: [f64; BLOCK],
    sums: [f64; BLOCK],
    draws: [f64; BLOCK],
    /// For each pack, each row's byte.
    bytes: Vec<[u8; BLOCK]>,
}

impl Singles {
    fn new(plan: &Plan<'_>) -> Self {
        let [weights, sums, draws] = [[0.0; BLOCK]; 3];
        Self { count: 0, weights, sums, draws, bytes: vec![[0; BLOCK]; plan.packs.packs.len()] }
    }

    #[inline(always)]
    fn push(&mut self, plan: &Plan<'_>, row: &Row<Grouped>, sums: Linear, draws: f64) {
        let at = self.count % BLOCK;
        (self.weights[at], self.sums[at], self.draws[at]) = (sums.weight, sums.sum, draws);
        let bytes = self.bytes.iter_mut().zip(plan.packs.bytes_of(row));
        bytes.for_each(|(pack, &byte)| pack[at] = byte);
        self.count += 1;
    }

    /// Adds what the rows save to the first level of each column, and empties the block.
    #[inline(always)]
    fn flush(&mut self, crowd: &Crowd<'_>, saved: &mut [f64]) {
        // Rows of no weight save nothing, and fill up the last eight.
        let padding = self.count..self.count.next_multiple_of(WIDTH);
        self.weights[padding.clone()].fill(0.0);
        self.sums[padding.clone()].fill(0.0);
        let [weights, sums, draws] =
            [&self.weights, &self.sums, &self.draws].map(|all| all[..padding.end].as_chunks().0);
        for &(pack, member) in &crowd.members {
            let levels = &crowd.levels[member.levels.start..][..BYTE_VALUES];
            let mut lanes = [0.0; WIDTH];
            let rows = weights.iter().zip(sums).zip(draws).zip(self.bytes[pack].as_chunks().0);
            for (((weights, sums), draws), bytes) in rows {
                let [weights, sums, draws]: [&[f64; WIDTH]; 3] = [weights, sums, draws];
                let bytes: &[u8; WIDTH] = bytes;
                for lane in 0..WIDTH {
                    let level = levels[usize::from(member.level_of[usize::from(bytes[lane])])];
                    let row = Linear { weight: weights[lane], sum: sums[lane] };
                    lanes[lane] += draws[lane] * saved_by_others(level, row);
                }
            }
            saved[member.levels.start] += lanes.iter().sum::<f64>();
        }
        self.count = 0;
    }
}
