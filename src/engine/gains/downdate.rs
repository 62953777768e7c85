//! Held-out gains by units in large classes, by downdating: subtracting a unit's sums from those of
//! its level.
//!
//! If every level of a column clearly outweighs the heaviest unit of the class, no row is lone
//! after the split, and the subtraction is accurate. So the level sums can come from the joint
//! tables, for all columns at once. What is left is one division for each fragment, with no branch,
//! and vector instructions do eight of those at a time.

use fearless_simd::{Level, dispatch};

use super::tables::{ScoringPlan, Tables};
use super::{Scorer, gain_if_split};
use crate::base::moments::Centre;
use crate::base::parallel::{self, GRAIN};
use crate::engine::held_out::{can_downdate, downdated_reduction};
use crate::engine::packs::{BYTE_VALUES, LANES, Member};
use crate::engine::rows::{Record, Row, Weighted};
use crate::engine::sums::Linear;
use crate::engine::units::{Units, fragment_sums};

/// With fewer rows than this for each level, some level is likely to hold a single unit.
const FEWEST_ROWS_PER_LEVEL: usize = 8;
/// Units of one row are scored in blocks, which stay in the first-level cache.
const BLOCK: usize = 256;
/// The numbers in one vector.
const WIDTH: usize = 8;

/// How far the held-out predictions of some units reduce their squares about the class's mean. Each
/// unit counts as often as it was drawn.
struct Reductions {
    /// The reduction before the split.
    before: f64,
    /// The largest weight of a unit.
    heaviest: f64,
    /// The reduction after the split, by packed level. That of a column is the sum over its levels.
    after: Vec<f64>,
}

/// The sums of one class, and the columns for which downdating is tried in it.
struct ClassSums<'a> {
    scorer: &'a Scorer<'a>,
    units: &'a Units,
    centre: Centre,
    members: Vec<(usize, &'a Member)>,
    /// The sums of the class.
    all: Linear,
    /// The sums of every packed level.
    levels: Vec<Linear>,
}

impl Scorer<'_> {
    /// The gain in one class of each packed column of the plan, or `None` for a column whose levels
    /// cannot be downdated. The list is empty if the class is too small for any.
    pub(super) fn by_downdating(
        &self,
        rows: &[Row<Weighted>],
        centre: Centre,
        units: &Units,
        tables: &mut Vec<Tables<Linear>>,
    ) -> Vec<Option<f64>> {
        let plan = &self.plan;
        let is_tried = |member: &Member| {
            rows.len() >= plan.table_rows.max(FEWEST_ROWS_PER_LEVEL * member.levels.len())
        };
        let members = Vec::from_iter(plan.packed.iter().copied().filter(|(_, m)| is_tried(m)));
        if members.is_empty() {
            return vec![];
        }
        // With this padding a byte can index any column's levels without a bounds check.
        let mut levels = vec![Linear::default(); plan.packs.level_count + BYTE_VALUES];
        let sums = |row: &Row<Weighted>| row.record.sums(centre).linear();
        plan.level_sums(rows, sums, tables, &mut levels[..plan.packs.level_count]);
        let of_one_column = levels[members[0].1.levels.clone()].iter();
        let all = of_one_column.fold(Linear::default(), |all, &level| all + level);
        let class = ClassSums { scorer: self, units, centre, members, all, levels };
        let Reductions { before, heaviest, after } = class.tally(rows, tables);

        let gain = |member: &Member| {
            let weights = class.levels[member.levels.clone()].iter().map(|level| level.weight);
            let mut occupied = weights.filter(|&weight| weight > 0.0);
            let after: f64 = after[member.levels.clone()].iter().sum();
            let gain = gain_if_split(occupied.clone().count(), after - before);
            occupied.all(|weight| can_downdate(weight, heaviest)).then_some(gain)
        };
        plan.packed.iter().map(|(_, member)| is_tried(member).then(|| gain(member))?).collect()
    }
}

impl ClassSums<'_> {
    /// The reductions of `rows`. Many rows are halved between two units, and run in parallel.
    fn tally(&self, rows: &[Row<Weighted>], tables: &mut Vec<Tables<Linear>>) -> Reductions {
        let starts_unit = |&at: &usize| !self.units.are_same(&rows[at - 1], &rows[at]);
        let second_half =
            if rows.len() > GRAIN { (rows.len() / 2..rows.len()).find(starts_unit) } else { None };
        let Some((left, right)) = second_half.map(|at| rows.split_at(at)) else {
            return dispatch!(Level::new(), _ => self.tally_units(rows, tables));
        };
        let (left, right) =
            parallel::join(|| self.tally(left, tables), || self.tally(right, &mut Vec::new()));
        Reductions {
            before: left.before + right.before,
            heaviest: left.heaviest.max(right.heaviest),
            after: parallel::added(left.after, right.after),
        }
    }

    #[inline(always)]
    fn tally_units(&self, rows: &[Row<Weighted>], tables: &mut Vec<Tables<Linear>>) -> Reductions {
        let plan = &self.scorer.plan;
        let level_count = plan.packs.level_count.next_multiple_of(WIDTH);
        let mut tally = Reductions { before: 0.0, heaviest: 0.0, after: vec![0.0; level_count] };
        let mut singles = Singles::new(plan);
        let mut fragments = vec![Linear::default(); level_count];
        if self.units.clusters.is_none() {
            for block in rows.chunks(BLOCK) {
                singles.add(self, block, &mut tally);
            }
            return tally;
        }
        let mut waiting = Vec::with_capacity(BLOCK);
        for cluster in self.units.fragments(rows) {
            match cluster {
                [row] => waiting.push(*row),
                _ => self.add_cluster(cluster, tables, &mut fragments, &mut tally),
            }
            if waiting.len() == BLOCK {
                singles.add(self, &waiting, &mut tally);
                waiting.clear();
            }
        }
        singles.add(self, &waiting, &mut tally);
        tally
    }

    /// Adds the reductions of a cluster of several rows. `fragments` is zeroed before and after.
    #[inline(always)]
    fn add_cluster(
        &self,
        cluster: &[Row<Weighted>],
        tables: &mut Vec<Tables<Linear>>,
        fragments: &mut [Linear],
        Reductions { before, heaviest, after }: &mut Reductions,
    ) {
        let plan = &self.scorer.plan;
        let draws = self.scorer.classes.draws_of(&cluster[0]);
        let own = fragment_sums(cluster, self.centre);
        *heaviest = heaviest.max(own.weight);
        *before += draws * downdated_reduction(self.all, own);
        let sums = |row: &Row<Weighted>| row.record.sums(self.centre).linear();
        let positions = |row| plan.level_positions(&self.members, row);
        if cluster.len() >= plan.table_rows {
            plan.level_sums(cluster, sums, tables, &mut fragments[..plan.packs.level_count]);
        } else {
            for row in cluster {
                let sums = sums(row);
                for at in positions(row) {
                    fragments[at] += sums;
                }
            }
            // Where the levels are many, only the few that these rows occupy are read.
            if 4 * cluster.len() * self.members.len() < fragments.len() {
                for row in cluster {
                    for at in positions(row) {
                        let fragment = std::mem::take(&mut fragments[at]);
                        after[at] += draws * downdated_reduction(self.levels[at], fragment);
                    }
                }
                return;
            }
        }
        let eights =
            after.as_chunks_mut::<WIDTH>().0.iter_mut().zip(fragments.as_chunks_mut::<WIDTH>().0);
        for ((after, fragments), levels) in eights.zip(self.levels.as_chunks::<WIDTH>().0) {
            let fragments = std::mem::take(fragments);
            let mut sums = *after;
            for lane in 0..WIDTH {
                sums[lane] += draws * downdated_reduction(levels[lane], fragments[lane]);
            }
            *after = sums;
        }
    }
}

/// A block of units of one row, with an array for each field so that it can be vectorised.
struct Singles {
    weights: [f64; BLOCK],
    sums: [f64; BLOCK],
    draws: [f64; BLOCK],
    /// For each pack, each row's byte.
    bytes: Vec<[u8; BLOCK]>,
}

impl Singles {
    fn new(plan: &ScoringPlan<'_>) -> Self {
        let [weights, sums, draws] = [[0.0; BLOCK]; 3];
        Self { weights, sums, draws, bytes: vec![[0; BLOCK]; plan.packs.words_per_row * LANES] }
    }

    /// Adds at most a block of `rows`. A column's whole reduction is added to its first level.
    #[inline(always)]
    fn add(&mut self, class: &ClassSums<'_>, rows: &[Row<Weighted>], tally: &mut Reductions) {
        let packs = class.scorer.plan.packs;
        let mut heaviest = 0.0;
        for (row, at) in rows.iter().zip(0..BLOCK) {
            let Linear { weight, sum } = row.record.sums(class.centre).linear();
            let draws = class.scorer.classes.draws_of(row);
            self.weights[at] = weight;
            self.sums[at] = sum;
            self.draws[at] = draws;
            heaviest = if weight > heaviest { weight } else { heaviest };
        }
        tally.heaviest = tally.heaviest.max(heaviest);
        for (first, lanes) in (0..).step_by(LANES).zip(self.bytes.as_chunks_mut::<LANES>().0) {
            for (row, at) in rows.iter().zip(0..BLOCK) {
                let word = &row.bytes(packs)[first..first + LANES];
                for (lane, &byte) in lanes.iter_mut().zip(word) {
                    lane[at] = byte;
                }
            }
        }
        // The last vector is padded with rows of no weight, which reduce nothing.
        let count = rows.len().next_multiple_of(WIDTH);
        self.weights[rows.len()..count].fill(0.0);
        self.sums[rows.len()..count].fill(0.0);

        tally.before += self.reduction(&self.bytes[0][..count], |_| class.all);
        for &(pack, member) in &class.members {
            let bytes = &self.bytes[pack][..count];
            let levels = &class.levels[member.levels.start..][..BYTE_VALUES];
            let first = levels[0];
            let second = levels[1];
            // Selecting by a bit takes one instruction for eight rows, and a table lookup eight.
            tally.after[member.levels.start] += match member.bit {
                Some(bit) => {
                    self.reduction(bytes, |byte| if byte & bit == 0 { first } else { second })
                }
                None => self.reduction(bytes, |byte| {
                    levels[usize::from(member.level_of[usize::from(byte)])]
                }),
            };
        }
    }

    /// The rows' reduction for one column, given the sums of the `level` of each of their `bytes`.
    #[inline(always)]
    fn reduction(&self, bytes: &[u8], level: impl Fn(u8) -> Linear) -> f64 {
        let [weights, sums, draws] =
            [&self.weights, &self.sums, &self.draws].map(|all| all.as_chunks::<WIDTH>().0);
        let rows = weights.iter().zip(sums).zip(draws).zip(bytes.as_chunks::<WIDTH>().0);
        let mut lanes = [0.0; WIDTH];
        for (((weights, sums), draws), bytes) in rows {
            for lane in 0..WIDTH {
                let row = Linear { weight: weights[lane], sum: sums[lane] };
                lanes[lane] += draws[lane] * downdated_reduction(level(bytes[lane]), row);
            }
        }
        lanes.iter().sum()
    }
}
