//! What each level of each column adds, whatever the other columns are.
//!
//! A main effect is shared by all the rows of a level, so it can be had long after the classes
//! have become too small to divide. The effects are fitted in turn, each to what the others leave.

use super::columns::{Column, Columns, Refinement};
use super::residuals::{ClassSums, Residuals, Tally};
use super::search::best_by_luck;
use crate::base::error::Result;
use crate::base::f_test::FTest;
use crate::base::progress::Progress;
use crate::engine::{GAP, is_clearly_less};
use crate::input::codes::{Codes, Width};

/// Whether each round through the columns may add columns and cuts. The rounds between let the
/// effects settle, so that what is added is not just another column's unfinished work.
const ROUNDS: [bool; 7] = [false, false, true, false, true, false, false];
/// An addition makes the classes smaller, and so the result harder to read. A cut must explain
/// this share of the variance.
const LEAST_SHARE_PER_CUT: f64 = 5e-4;
/// A character must explain this share for each time that it could double the classes.
const LEAST_SHARE_PER_DOUBLING: f64 = 1.5e-3;
/// The chance that any character joins on noise.
const FALSE_ALARMS: f64 = 0.05;

/// One chosen column, with all its cuts.
pub(super) struct Effect {
    pub(super) refinement: Refinement,
    pub(super) levels: Codes,
    /// What each level adds.
    pub(super) shifts: Vec<f64>,
    /// Their squares over the rows.
    pub(super) squares: f64,
}

/// Takes from `residuals` the effects of the columns in `steps`, and of any others that pay.
///
/// Each column's `luck` is measured again, in what the other columns leave.
pub(super) fn fit(
    columns: &Columns<'_>,
    steps: &[Refinement],
    luck: &mut [f64],
    residuals: &mut Residuals,
    progress: &Progress<'_>,
) -> Result<Vec<Effect>> {
    let mut order: Vec<usize> = steps.iter().map(|step| step.column).chain(0..luck.len()).collect();
    let mut seen = vec![false; luck.len()];
    order.retain(|&column| !std::mem::replace(&mut seen[column], true));
    let searched = |column: usize| {
        let own = || steps.iter().filter(|step| step.column == column);
        let mut cuts: Vec<u8> = own().flat_map(|step| step.cuts.iter().copied()).collect();
        cuts.sort_unstable();
        cuts.dedup();
        own().next().map(|_| Refinement { column, cuts })
    };

    let total = residuals.squares();
    let mut effects: Vec<Option<Effect>> = order.iter().map(|_| None).collect();
    for (round, may_add) in ROUNDS.into_iter().enumerate() {
        for (&column, effect) in order.iter().zip(&mut effects) {
            progress.check()?;
            let unexplained = if may_add { residuals.squares() } else { 0.0 };
            let mut known = effect.take().map(|Effect { refinement, levels, shifts, .. }| {
                residuals.shift(&levels, &shifts, 1.0);
                (levels, refinement)
            });
            if round == 0 || may_add {
                let mut refinement = searched(column);
                if may_add {
                    luck[column] = residuals.luck_of(columns, column);
                    let by_luck = luck[column] * unexplained;
                    let addition = Addition { columns, residuals, by_luck, total };
                    refinement = addition.extend(column, refinement);
                }
                known = refinement.map(|refinement| (columns.codes(&refinement), refinement));
            }
            *effect = known.map(|(levels, refinement)| {
                let tally = residuals.tally(&levels);
                let contrast = tally.contrast(1, |_| 0);
                let shift = |level| contrast.as_ref().map_or(0.0, |all| all.real_part(level, 0.0));
                let shifts: Vec<f64> = tally.classes.iter().map(shift).collect();
                residuals.shift(&levels, &shifts, -1.0);
                Effect { refinement, levels, squares: tally.squares_of(&shifts), shifts }
            });
        }
    }
    Ok(effects.into_iter().flatten().collect())
}

/// Decides what one column adds to what the search chose.
struct Addition<'a> {
    columns: &'a Columns<'a>,
    /// Without this column's own effect.
    residuals: &'a Residuals,
    /// The squares that a division into two explains on noise.
    by_luck: f64,
    /// The response's squares.
    total: f64,
}

impl Addition<'_> {
    fn extend(&self, column: usize, searched: Option<Refinement>) -> Option<Refinement> {
        match &self.columns.all[column] {
            Column::Identifier(_) => None,
            Column::Labels(character) => searched.or_else(|| {
                let tally = self.residuals.tally(&character.partition().codes);
                self.is_worth_its_levels(&tally).then(|| Refinement { column, cuts: vec![] })
            }),
            Column::Ordered(ordered) => {
                let codes = Codes {
                    width: Width::Byte(ordered.places.to_vec().into()),
                    levels: 1 + usize::from(GAP),
                };
                let places = &self.residuals.tally(&codes).classes[..ordered.place_count()];
                let columns = if searched.is_some() { 1 } else { self.columns.all.len() };
                // A fitted cut also costs what it gains by luck twice: once now, and once on new rows.
                let price = self.by_luck * (2.0 + best_by_luck((columns * places.len()) as f64));
                let known = searched.as_ref().map_or(&[][..], |searched| &searched.cuts);
                let mut cuts = Vec::new();
                let bounds: Vec<usize> = [0]
                    .into_iter()
                    .chain(known.iter().map(|&cut| cut.into()))
                    .chain([places.len()])
                    .collect();
                for bin in bounds.windows(2) {
                    cuts.extend((bin[0] > 0).then_some(bin[0] as u8));
                    add_cuts(
                        &places[bin[0]..bin[1]],
                        bin[0],
                        price.max(LEAST_SHARE_PER_CUT * self.total),
                        &mut cuts,
                    );
                }
                (searched.is_some() || !cuts.is_empty()).then_some(Refinement { column, cuts })
            }
        }
    }

    fn is_worth_its_levels(&self, tally: &Tally) -> bool {
        let Some(contrast) = tally.contrast(1, |_| 0) else { return false };
        let real = (contrast.between - contrast.by_chance).max(0.0);
        let p_value = FTest::new(contrast.between / contrast.by_chance, contrast.freedom)
            .map_or(0.0, |test| test.p_value);
        let least_gain = LEAST_SHARE_PER_DOUBLING * (1.0 + contrast.freedom.0).log2() * self.total;
        // Of the real squares, shrunk effects recover the fraction that is real.
        real * real > least_gain * contrast.between
            && p_value < FALSE_ALARMS / self.columns.all.len() as f64
    }
}

/// Cuts `places`, which begin at `first`, where that gains most, and then each side, while a cut
/// gains more than `price`.
fn add_cuts(places: &[ClassSums], first: usize, price: f64, cuts: &mut Vec<u8>) {
    let mut above = vec![ClassSums::default(); places.len() + 1];
    (0..places.len()).rev().for_each(|at| above[at] = above[at + 1] + places[at]);
    // A side needs more than one block, or the cut would only set an outlier apart.
    let is_shared = |side: ClassSums| side.weight * side.weight > 1.5 * side.squared_weights;
    let (mut below, mut best, mut best_gain) = (ClassSums::default(), None, price);
    for at in 1..places.len() {
        below += places[at - 1];
        let balance = below.weight * (above[at].weight / above[0].weight);
        let gain = balance * (below.mean() - above[at].mean()).powi(2);
        if is_shared(below) && is_shared(above[at]) && is_clearly_less(best_gain, gain) {
            (best, best_gain) = (Some(at), gain);
        }
    }
    if let Some(at) = best {
        // Where no row lies between several places, the middle one suits new rows best.
        let cut = at + places[at..].iter().take_while(|place| place.weight == 0.0).count() / 2;
        add_cuts(&places[..cut], first, price, cuts);
        cuts.push((first + cut) as u8);
        add_cuts(&places[cut..], first + cut, price, cuts);
    }
}
