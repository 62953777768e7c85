//! The search for the chain of refinements with the least held-out error.
//!
//! A greedy search takes whatever gains most now. That is often a column of many levels, which
//! leaves the classes too small for anything else. Here chains compete only with those of about
//! as many classes. The bands are visited from few classes to many, and a band's best chain is
//! extended if it beats every coarser one.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::columns::{Columns, Refinement};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::progress::Progress;
use crate::engine::{Classes, Gain, Objective, is_clearly_less};

/// Chains whose class counts are within this ratio compete for one place.
const BAND: f64 = 1.5;
const MOST_STEPS: usize = 40;
/// The least that a step pays, as a fraction of the error. A large table has endless real gains
/// that are too small to be worth reading.
const LEAST_PRICE: f64 = 2e-4;
/// Choosing anything at all must beat this many times its rivals, so that noise seldom does.
const ODDS_AGAINST_ANYTHING: f64 = 20.0;

/// What the best of `rivals` divisions into two gains on noise, in units of what one gains.
pub(super) fn best_by_luck(rivals: f64) -> f64 {
    2.0 * rivals.ln()
}

#[derive(Clone)]
struct Chain {
    classes: Classes,
    steps: Vec<Refinement>,
    /// What its steps have paid, as a fraction of its error.
    price: f64,
    /// The ready-made refinements that it has not used.
    unused: Vec<bool>,
}

#[derive(Clone, Copy)]
enum Action {
    ReadyMade(usize),
    Cut { ordered: usize, place: u8 },
}

/// A chain that has been scored, but whose rows are not yet divided.
struct Offer {
    parent: Rc<Chain>,
    action: Action,
    price: f64,
    score: f64,
}

/// The steps of the best chain from `root`.
///
/// `luck` holds, for each column, the fraction of the squares that a division of it into two
/// explains on noise.
pub(super) fn search(
    columns: &Columns<'_>,
    root: Classes,
    luck: &[f64],
    progress: &Progress<'_>,
) -> Result<Vec<Refinement>> {
    let root_error = root.totals().held_out;
    let unused = vec![true; columns.ready_made.len()];
    let mut next = Some(Chain { classes: root, steps: vec![], price: 0.0, unused });
    let (mut offers, mut best_steps, mut best_score) =
        (BTreeMap::<u32, Offer>::new(), vec![], root_error);
    while let Some(chain) = next.take() {
        progress.check()?;
        let totals = chain.classes.totals();
        (best_steps, best_score) = (chain.steps.clone(), totals.held_out * (1.0 + chain.price));
        let options =
            if chain.steps.len() < MOST_STEPS { chain.options(columns, luck) } else { vec![] };
        let parent = Rc::new(chain);
        for (action, gain, price) in options {
            let price = parent.price + price;
            let score = (totals.held_out - gain.squares).max(0.0) * (1.0 + price);
            let band = (((totals.class_count + gain.added_classes) as f64).log(BAND) + 1e-9) as u32;
            let rival = offers.get(&band).map_or(f64::INFINITY, |offer| offer.score);
            if is_clearly_less(score, rival) {
                offers.insert(band, Offer { parent: parent.clone(), action, price, score });
            }
        }
        drop(parent);
        offers.retain(|_, offer| is_clearly_less(offer.score, best_score));
        next = offers.pop_first().map(|(_, offer)| offer.accept(columns));
    }
    let entry = best_steps
        .first()
        .map_or(0.0, |step| luck[step.column] * best_by_luck(ODDS_AGAINST_ANYTHING));
    Ok(if best_score * (1.0 + entry) < root_error { best_steps } else { vec![] })
}

impl Chain {
    /// Each step that could follow, with its gain and its price.
    fn options(&self, columns: &Columns<'_>, luck: &[f64]) -> Vec<(Action, Gain, f64)> {
        let price = |column: usize, ways: usize| {
            (luck[column] * best_by_luck((columns.all.len() * ways) as f64)).max(LEAST_PRICE)
        };
        let gains = self.classes.gains(Objective::HeldOut, &self.unused);
        let siblings = columns.ready_made.chunk_by(|left, right| left.column == right.column);
        let prices = siblings.flat_map(|all| all.iter().map(|one| price(one.column, all.len())));
        let ready_made = (0..).map(Action::ReadyMade).zip(gains).zip(prices);
        let mut options: Vec<_> =
            ready_made.map(|((action, gain), price)| (action, gain, price)).collect();

        let classes = &self.classes;
        let grain = parallel::GRAIN.div_ceil(classes.record_count());
        let cuts = parallel::map(columns.ordered.len(), grain, |ordered| {
            let (column, (place, gain)) = (columns.ordered[ordered], classes.best_cut(ordered)?);
            let places = columns.all[column].as_ordered()?.place_count();
            Some((Action::Cut { ordered, place }, gain, price(column, places - 1)))
        });
        options.extend(cuts.into_iter().flatten());
        options.retain(|(_, gain, _)| gain.squares > classes.tolerance());
        options
    }
}

impl Offer {
    fn accept(self, columns: &Columns<'_>) -> Chain {
        let mut chain = Chain { price: self.price, ..Rc::unwrap_or_clone(self.parent) };
        match self.action {
            Action::ReadyMade(at) => {
                chain.classes.split(at);
                chain.unused[at] = false;
                chain.steps.push(columns.ready_made[at].clone());
            }
            Action::Cut { ordered, place } => {
                chain.classes.cut(ordered, place);
                chain
                    .steps
                    .push(Refinement { column: columns.ordered[ordered], cuts: vec![place] });
            }
        }
        chain
    }
}
