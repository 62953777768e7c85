//! The level and the power of `shuffle_baseline` on independent rows in lopsided groups, beside
//! those of a plain permutation test. The data are simulated.

use condmean::{Audit, Character, Objective, SooRanker};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::SliceRandom;
use rand_distr::{Exp1, StandardNormal};

use super::runs;
use crate::support::*;

const REPEATS: usize = 99;

/// Groups of the given sizes and standard deviations. Only the first has a mean other than 0.
#[derive(Clone, Debug)]
struct Design {
    sizes: Vec<usize>,
    deviations: Vec<f64>,
    shift: f64,
    is_skewed: bool,
}

/// How often each test gives p ≤ 0.05.
#[derive(Debug, Default)]
struct Rates {
    in_sample: f64,
    held_out: f64,
    permutation: f64,
}

impl Design {
    fn new(sizes: &[usize], deviations: &[f64]) -> Self {
        Self { sizes: sizes.into(), deviations: deviations.into(), shift: 0.0, is_skewed: false }
    }

    fn draw(&self, random: &mut Random) -> (Vec<f64>, Vec<usize>) {
        let groups = self.sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]);
        let groups = Vec::from_iter(groups);
        let value = |&group: &usize| {
            let noise: f64 = if self.is_skewed {
                random.sample::<f64, _>(Exp1) - 1.0
            } else {
                random.sample(StandardNormal)
            };
            self.deviations[group] * noise + self.shift * f64::from(group == 0)
        };
        (groups.iter().map(value).collect(), groups)
    }

    /// Σ (group total)² / size, which a permutation changes just as it does the between variance.
    fn statistic(&self, mut x: &[f64]) -> f64 {
        let term =
            |&size: &usize| x.split_off(..size).unwrap().iter().sum::<f64>().powi(2) / size as f64;
        self.sizes.iter().map(term).sum()
    }

    fn permutation_p_value(&self, mut x: Vec<f64>, random: &mut Random) -> f64 {
        let observed = self.statistic(&x);
        let mut reached = 1;
        for _ in 0..REPEATS {
            x.shuffle(random);
            reached += u32::from(self.statistic(&x) >= observed);
        }
        f64::from(reached) / (1 + REPEATS) as f64
    }

    fn rejection_rates(&self, runs: u64) -> Rates {
        let mut rates = Rates::default();
        let weight = |p_value: f64| f64::from(p_value <= 0.05) / runs as f64;
        for seed in 0..runs {
            let mut random = random(!seed);
            let (x, groups) = self.draw(&mut random);
            let characters = [Character::new("group", groups).unwrap()];
            let p_value = |objective| {
                let audit = Audit::new(&x, &characters).unwrap().repeats(REPEATS).seed(seed);
                let audit = audit.ranker(SooRanker::new().objective(objective));
                let steps = audit.shuffle_baseline().unwrap().steps;
                steps.first().map_or(1.0, |step| step.p_value.unwrap())
            };
            rates.in_sample += weight(p_value(Objective::InSample));
            rates.held_out += weight(p_value(Objective::HeldOut));
            rates.permutation += weight(self.permutation_p_value(x, &mut random));
        }
        println!("{self:?}\n    {rates:.3?}");
        rates
    }
}

#[test]
fn a_small_noisy_group_is_significant_in_at_most_ten_percent() {
    let three_groups = Design::new(&[8, 20, 60], &[3.0, 1.5, 1.0]);
    for design in [
        three_groups.clone(),
        Design { is_skewed: true, ..three_groups },
        Design::new(&[5, 200], &[4.0, 1.0]),
        Design::new(&[20, 200], &[3.0, 1.0]),
        Design::new(&[4, 4, 4, 4, 40, 40], &[3.0, 3.0, 2.0, 2.0, 1.0, 1.0]),
    ] {
        let rates = design.rejection_rates(runs());
        assert!(rates.permutation > 0.2 && rates.in_sample.max(rates.held_out) <= 0.1);
    }
}

#[test]
fn designs_that_suit_a_permutation_test_keep_their_level() {
    let most = 0.05 + 2.0 * (0.05 * 0.95 / runs() as f64).sqrt();
    for design in [
        Design::new(&[30, 30, 30], &[1.0; 3]),
        Design::new(&[8, 20, 60], &[1.0; 3]),
        Design::new(&[8, 20, 60], &[1.0, 1.5, 3.0]),
        Design { is_skewed: true, ..Design::new(&[8, 20, 60], &[1.0; 3]) },
    ] {
        let rates = design.rejection_rates(runs());
        assert!(rates.in_sample.max(rates.held_out) <= most);
    }
}

/// With equal variances the permutation test is exact, so the difference is what caution costs.
#[test]
fn little_power_is_lost_where_each_group_has_eight_rows() {
    let loss = |sizes: &[usize], shift| {
        let design = Design { shift, ..Design::new(sizes, &[1.0; 3]) };
        let rates = design.rejection_rates(runs());
        rates.permutation - rates.in_sample
    };
    assert!(loss(&[30, 30, 30], 0.7) < 0.06);
    assert!(loss(&[10, 10], 1.3) < 0.06);
    assert!(loss(&[20, 200], 0.65) < 0.15);
    assert!(loss(&[8, 20, 60], 1.2) < 0.15);
}

/// No test can tell whether so few rows are shifted or only noisy, as the manual says.
#[test]
fn a_group_of_under_five_rows_has_a_higher_level_and_less_power() {
    let noisy = Design::new(&[3, 20], &[3.0, 1.0]).rejection_rates(runs());
    assert!(0.1 < noisy.in_sample && noisy.in_sample < noisy.permutation);
    let shifted = Design { shift: 1.5, ..Design::new(&[4, 80], &[1.0; 2]) }.rejection_rates(runs());
    assert!(0.05 < shifted.in_sample && shifted.in_sample < shifted.permutation - 0.15);
}
