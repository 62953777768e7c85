//! Claims and guesses on random truths. `CONDMEAN_RUNS=2000` draws that many, of up to 20,000 rows.

use rayon::prelude::*;

use super::generator::Truth;
use super::*;

#[derive(Default)]
struct Outcome {
    /// The claimed share less that on fresh rows, and whether that is beyond its allowance.
    excess: f64,
    overclaims: bool,
    /// The logarithm of the squared error on fresh rows over the oracle's.
    regret: f64,
    /// Of the single columns that the oracle sees at z > 6: how many, and how many are in no effect.
    plain: [usize; 2],
    /// The same for the products of two columns.
    products: [usize; 2],
    /// Of the columns that have no effect and go with no other: how many, and how many are clear.
    useless: [usize; 2],
}

/// A date's cycles count as that column.
fn has_column(effect: &condmean::Effect, name: &str) -> bool {
    effect.columns().iter().any(|column| column.split(' ').next() == Some(name))
}

fn outcome(seed: u64, most_rows: f64) -> Outcome {
    let truth = Truth::draw(seed, most_rows);
    let [rows, fresh] = truth.sample();
    let found = truth.explain(&rows);
    let on_own_rows = error_over_the_mean(&found, &rows.offer.table, &rows.values, &rows.weights);
    assert!(on_own_rows <= 1.01, "{on_own_rows} times the error of the mean\n{truth:?}\n{found}");
    let Some(claim) = found.cross_validated_share() else { return Outcome::default() };
    let (of_oracle, z) = truth.oracle(&rows, &fresh);
    let ours = guesses(&found, &fresh.offer.table);
    // The part of what a term adds to the oracle's guesses that ours lack.
    let lost = |term: usize| {
        let (without, _) = truth.oracle(&rows.without(term), &fresh.without(term));
        let added = |row: usize| of_oracle[row] - without[row];
        let along = |all: &[f64]| {
            (0..all.len()).map(|row| added(row) * (of_oracle[row] - all[row])).sum::<f64>()
        };
        along(&ours) / along(&without)
    };
    let [reached, of_oracle] = [&ours, &of_oracle].map(|all| share(&fresh.values, all));
    let regret = ((1.0 - reached) / (1.0 - of_oracle)).ln();

    let is_in = |names: &[String]| {
        found.effects().iter().any(|effect| names.iter().all(|name| has_column(effect, name)))
    };
    let plain = Vec::from_iter(
        truth.term_columns().into_iter().enumerate().filter(|&(term, _)| z[term] > 6.0),
    );
    // A twin that stands in for a term is no miss, if the guesses lose less than half of the term.
    let is_missed = |(term, names): &&(usize, Vec<String>)| {
        !is_in(names) && (!truth.has_twin(*term) || lost(*term) > 0.5)
    };
    let is_clear = |name: &&String| {
        found.effects().iter().any(|effect| effect.is_clear() && has_column(effect, name))
    };
    let tally = |columns: usize| {
        let terms = plain.iter().filter(|(_, names)| names.len() == columns);
        [terms.clone().count(), terms.filter(is_missed).count()]
    };
    let useless = truth.useless_columns();
    let outcome = Outcome {
        excess: claim - reached,
        overclaims: claim - reached > 2.0 * found.standard_error().unwrap() + 0.015,
        regret,
        plain: tally(1),
        products: tally(2),
        useless: [useless.len(), useless.iter().filter(is_clear).count()],
    };
    if outcome.overclaims || outcome.plain[1] + outcome.products[1] > 0 || regret > 0.4 {
        println!(
            "\nclaimed {claim:.3}, reached {reached:.3}, oracle {of_oracle:.3}, {} missed, z {z:.1?}\n{truth:?}\n{found}",
            outcome.plain[1] + outcome.products[1]
        );
    }
    outcome
}

#[test]
fn claims_hold_and_plain_effects_are_found() {
    let (runs, most_rows) = std::env::var("CONDMEAN_RUNS")
        .map_or((400, 2000.0), |runs| (runs.parse().unwrap(), 20_000.0));
    let all: Vec<Outcome> =
        (0..runs).into_par_iter().map(|seed| outcome(seed, most_rows)).collect();
    let mean = |figure: fn(&Outcome) -> f64| all.iter().map(figure).sum::<f64>() / runs as f64;
    let overclaiming = mean(|one| f64::from(one.overclaims));
    let singles = mean(|one| one.plain[1] as f64) / mean(|one| one.plain[0] as f64);
    let products = mean(|one| one.products[1] as f64) / mean(|one| one.products[0] as f64);
    let missed = mean(|one| (one.plain[1] + one.products[1]) as f64)
        / mean(|one| (one.plain[0] + one.products[0]) as f64);
    let called_clear = mean(|one| one.useless[1] as f64) / mean(|one| one.useless[0] as f64);
    let (excess, error) = (mean(|one| one.excess.clamp(-1.0, 1.0)), mean(|one| one.regret).exp());
    println!(
        "\noverclaiming {overclaiming:.4}, missed {missed:.4} (single columns {singles:.4}, products {products:.4}), \
         useless but clear {called_clear:.4}, claim less truth {excess:.4}, error over the oracle's {error:.4}"
    );
    assert!(overclaiming <= 0.05 && missed <= 0.02 && called_clear <= 0.05);
    assert!(excess < 0.015 && error < 1.10 && products <= 0.1);
}
