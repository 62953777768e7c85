//! The three studies of "Decomposition of variance in terms of conditional means", on
//! simulated data of the same shape. The paper's own data is not public.

mod regression;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use condmean::{Audit, Character, Partition, SooRanker, Term};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use support::{Outcome, say};

/// Runs the paper's exam, graduates and Bernoulli studies on simulated data.
#[derive(Parser)]
#[command(name = "paper")]
struct Options {
    /// The seed of the simulations.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The Bernoulli experiments at each size.
    #[arg(long, default_value_t = 1000)]
    runs: usize,
    /// Write the exam's ranking here, and the paper's two figures beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let random = &mut Random::seed_from_u64(options.seed);
    let studies = exam(random, options.plot.as_deref()).and_then(|()| graduates(random));
    support::exit(studies.and_then(|()| bernoulli(random, options.runs)))
}

fn normals(random: &mut Random, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}

fn names(order: &[usize], characters: &[Character]) -> String {
    order.iter().map(|&at| characters[at].name()).collect::<Vec<_>>().join(" ")
}

/// A two-parameter logistic item-response model: each of 2,451 students has an ability, and each of
/// 30 questions a difficulty and a slope.
fn exam(random: &mut Random, _plot: Option<&Path>) -> Outcome {
    let abilities = normals(random, 2451);
    let mut scores = vec![0.0; abilities.len()];
    let mut items = Vec::new();
    for (number, difficulty) in (1..).zip(normals(random, 30)) {
        let slope = random.random_range(0.3..1.4);
        let probability =
            |ability: f64| 1.0 / (1.0 + (0.35 + 0.8 * difficulty - slope * ability).exp());
        let answers: Vec<u8> = abilities
            .iter()
            .map(|&ability| random.random_bool(probability(ability)).into())
            .collect();
        for (score, &answer) in scores.iter_mut().zip(&answers) {
            *score += f64::from(answer);
        }
        items.push(Character::new(format!("Q{number}"), answers)?);
    }
    let ranker = SooRanker::new().max_steps(10);
    let ranking = ranker.rank(&scores, &items)?;
    say!("THE EXAM: 2451 simulated students, 30 questions\n\n{ranking}\n");
    let remainders = ranking.decomposition().terms().iter().filter_map(Term::remainder_share);
    say!("c_k: {}", remainders.map(|share| format!("{share:.2}")).collect::<Vec<_>>().join(" "));
    let audit = Audit::new(&scores, &items)?.ranker(ranker).repeats(300);
    let subsets = audit.random_subsets(10)?;
    say!("{subsets}");

    let linear = regression::linear_order(&scores, &items, 10);
    let shared = linear.iter().filter(|item| ranking.order().contains(item)).count();
    let same = linear.iter().zip(ranking.order()).take_while(|(a, b)| a == b).count();
    say!("forward linear regression: {}", names(&linear, &items));
    say!("it shares {shared} of the 10 questions, and the first {same} in the same order\n");

    #[cfg(feature = "plot")]
    if let Some(path) = _plot {
        use condmean::plot;
        support::save(path, "", &plot::ranking(&ranking, Some(&audit.item_baseline()?))?)?;
        support::save(path, "-histogram", &plot::histogram(&scores, "score")?)?;
        support::save(path, "-subsets", &plot::random_subsets(&subsets)?)?;
    }
    Ok(())
}

/// Each character adds an effect of a set size to the delay. Early levels are the commonest.
fn graduates(random: &mut Random) -> Outcome {
    let mut delays: Vec<f64> =
        normals(random, 58_091).iter().map(|noise| 2.0 + 1.8 * noise).collect();
    let mut characters = Vec::new();
    for (name, levels, strength) in [
        ("university", 27, 0.5),
        ("parents", 4, 0.2),
        ("school", 7, 0.3),
        ("grade", 5, 0.6),
        ("major", 15, 0.45),
        ("working", 3, 0.15),
        ("gender", 2, 0.05),
    ] {
        let labels: Vec<u8> = delays
            .iter()
            .map(|_| random.random_range(0..levels).min(random.random_range(0..levels)))
            .collect();
        let slope = strength * 4.0 / f64::from(levels);
        for (delay, &label) in delays.iter_mut().zip(&labels) {
            *delay += slope * (f64::from(label) - f64::from(levels) / 3.0);
        }
        characters.push(Character::new(name, labels)?);
    }
    for delay in &mut delays {
        *delay = delay.clamp(0.0, 10.0);
    }
    let ranking = SooRanker::new().rank(&delays, &characters)?;
    say!("THE GRADUATES: years of delay of 58091 simulated graduates\n\n{ranking}\n");
    for omission in Audit::new(&delays, &characters)?.drop_one()? {
        say!("{omission}");
    }

    let is_late: Vec<f64> = delays.iter().map(|&delay| f64::from(delay >= 1.0)).collect();
    let logistic = regression::logistic_order(&is_late, &characters)?;
    let rank = |character: &usize| logistic.iter().position(|other| other == character);
    let order = ranking.order();
    let swaps: usize = (0..order.len())
        .map(|at| order[at..].iter().filter(|later| rank(later) < rank(&order[at])).count())
        .sum();
    say!("logistic regression of a delay of a year or more: {}", names(&logistic, &characters));
    say!("it inverts {swaps} of the 21 pairs\n");
    Ok(())
}

/// x = 1.0·x₁ + 0.9·x₂ + … + 0.1·x₁₀ + noise, for ten fair coins.
fn bernoulli(random: &mut Random, runs: usize) -> Outcome {
    say!("THE SIMULATION: how often ten coins are ranked exactly by their coefficients\n");
    for rows in [100, 1000, 5000] {
        let mut exact = 0;
        for _ in 0..runs {
            let mut x: Vec<f64> = normals(random, rows).iter().map(|noise| 0.03 * noise).collect();
            let mut coins = Vec::new();
            for tenths in (1..=10).rev() {
                let tosses: Vec<bool> = (0..rows).map(|_| random.random()).collect();
                for (x, &heads) in x.iter_mut().zip(&tosses) {
                    *x += f64::from(heads) * f64::from(tenths) / 10.0;
                }
                coins.push(Partition::from_labels(tosses)?);
            }
            exact += usize::from(SooRanker::new().rank(&x, &coins)?.order().is_sorted());
        }
        say!("N = {rows}: {exact} of {runs} runs");
    }
    say!("the paper reports 18 of 20 at N = 100");
    Ok(())
}
