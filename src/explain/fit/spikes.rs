//! The shape of an effect in which a few cells stand out from a baseline.
//!
//! One cell is expected to, by the heavy-tailed quasi-Cauchy prior of Johnstone and Silverman (2004).
//! That needs no size, and with t = z²/2 its Bayes factor is (eᵗ − 1) / 2t.

use super::estimate::{Estimate, add_times, less_one, optional};
use super::totals::{Totals, centre, dot, squares};

/// The baseline is fitted this many times at most, each time without more of the cells.
const ROUNDS: i32 = 4;

/// The estimate, and the cells that stand out. `totals` are centred.
///
/// `variances` are those of the cells' sums, or 0 for a cell of one row, which is only an outlier.
/// `baseline` fits some totals, and gives the evidence that it pays for its freedom. `first` is its
/// fit to all of them.
pub(super) fn few_stand_out(
    totals: &Totals,
    variances: &[f64],
    noise: f64,
    first: (Estimate, f64),
    baseline: &dyn Fn(&Totals) -> (Estimate, f64),
) -> (Estimate, Vec<usize>) {
    let cells = Vec::from_iter((0..totals.sums.len()).filter(|&cell| variances[cell] > 0.0));
    if cells.len() < 3 {
        return (Estimate::impossible(totals.sums.len()), vec![]);
    }
    let against = cells.len() as f64 - 1.0;
    let ((mut found, mut penalty), mut left) = (first, totals.clone());
    left.add(&found.shifts, -1.0);
    let t =
        |left: &Totals, cell: usize| (left.sums[cell].powi(2) / variances[cell] / 2.0).max(1e-4);
    // A cell that stands out pulls the baseline with it, and so makes all the others seem to.
    for round in 1..=ROUNDS {
        let largest = cells.iter().map(|&cell| t(&left, cell)).fold(0.0, f64::max);
        let likely = (2.0 * largest * against).ln().max(1.0);
        if largest < likely {
            break;
        }
        let (bar, mut others) = (likely.max(largest / 4_f64.powi(round)), totals.clone());
        for &cell in cells.iter().filter(|&&cell| t(&left, cell) >= bar) {
            others.sums[cell] -= left.sums[cell];
        }
        (found, penalty) = baseline(&others);
        left = totals.clone();
        left.add(&found.shifts, -1.0);
    }

    // The logarithm of the product of all the cells' 1 + odds, with a factor that waits for its own.
    let (mut logarithm, mut product, mut spikes) = (0.0, 1.0, Vec::new());
    let mut evidence = gain(&found.shifts, totals, noise) - penalty;
    for &cell in &cells {
        let (t, weight, sum) = (t(&left, cell), totals.weights[cell], left.sums[cell]);
        let (chance, kept) = if t < 30.0 {
            let growth = t.exp() - 1.0;
            let odds = growth / (2.0 * t * against);
            product *= 1.0 + odds;
            (odds / (1.0 + odds), 1.0 + 1.0 / growth - 1.0 / t)
        } else {
            let (evidence, chance) = optional(0.5, t - (2.0 * t * against).ln());
            logarithm += evidence + std::f64::consts::LN_2;
            (chance, 1.0 - 1.0 / t)
        };
        if product > 1e200 {
            (logarithm, product) = (logarithm + product.ln(), 1.0);
        }
        if chance > 0.5 {
            // Its own rows have borne it out. Other shapes are judged by the noise, and so is this.
            evidence += sum * sum / weight / noise / 2.0 - t;
            spikes.push(cell);
        }
        found.leverages[cell] += chance * kept * (1.0 / weight - found.leverages[cell]);
        found.shifts[cell] += chance * kept * sum / weight;
    }
    // The case that no cell stands out is another shape, and is taken out of prior and posterior.
    let prior = (against + 1.0) * against.recip().ln_1p();
    found.evidence = evidence + less_one(logarithm + product.ln()) - less_one(prior);
    centre(&mut found.shifts, &totals.weights);
    (found, spikes)
}

/// The baseline of labels: their mean.
pub(super) fn level(totals: &Totals) -> (Estimate, f64) {
    let mut found = Estimate::impossible(totals.sums.len());
    found.shifts.fill(totals.sums.iter().sum::<f64>() / totals.weight());
    (found, 0.0)
}

/// A baseline that is as likely to have some `curve` as not. `totals` are what it was fitted to.
pub(super) fn perhaps(curve: &Estimate, totals: &Totals, noise: f64) -> (Estimate, f64) {
    let (mut found, (evidence, chance)) =
        (Estimate::impossible(totals.sums.len()), optional(0.5, curve.evidence));
    add_times(&mut found.shifts, chance, &curve.shifts);
    add_times(&mut found.leverages, chance, &curve.leverages);
    let penalty = gain(&found.shifts, totals, noise) - evidence;
    (found, penalty)
}

/// The rise in the logarithm of the likelihood that some `shifts` bring.
fn gain(shifts: &[f64], totals: &Totals, noise: f64) -> f64 {
    (dot(shifts, &totals.sums) - squares(shifts, &totals.weights) / 2.0) / noise
}
