//! A Monte Carlo p-value for each step of a ranking, and the R² that rankings reach by chance.
//!
//! `null` draws the data. The chance figures rank each draw from the start, while a step's p-value
//! needs only the candidates' gains in the observed classes before that step.

use std::fmt;

use super::null::{Null, Sampler};
use super::{Audit, quantile};
use crate::base::error::{Error, Result};
use crate::base::real::ratio;
use crate::base::text::{TextTable, UNDEFINED, percent};
use crate::decomposition::term::Term;
use crate::engine::{Classes, Objective};
use crate::input::character::Character;
use crate::soo::ranking::{Choice, Step};

/// A ranking beside what chance reaches, from [`Audit::shuffle_baseline`] or
/// [`Audit::item_baseline`]. `Display` prints the table.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Baseline {
    /// The ranking that was checked, in words, with the number of clusters if there are any.
    pub ranking: String,
    /// Whether the shares are cumulative or held out.
    pub objective: Objective,
    /// One entry for each step of the ranking.
    pub steps: Vec<BaselineStep>,
}

/// One step of a [`Baseline`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BaselineStep {
    /// The character that the step took.
    pub name: String,
    /// The R² that the ranking has reached: in sample or leave-one-out, as its objective is.
    pub share: f64,
    /// The mean R² that rankings reach in as many steps when no character matters.
    pub chance_mean: f64,
    /// Its standard deviation; `None` with one repeat.
    pub chance_sd: Option<f64>,
    /// Its 5th and 95th percentiles.
    pub chance_band: (f64, f64),
    /// (1 + draws whose best candidate gains as much as this step) / (1 + repeats), drawing within
    /// the classes of the earlier steps. `None` if the step is not ranked.
    pub p_value: Option<f64>,
}

impl Audit<'_> {
    /// Tests each step against chance, and shows what R² chance alone reaches.
    ///
    /// A step's null hypothesis is that no character matters within the classes of the earlier
    /// steps, so a late step cannot borrow their significance. The statistic is the best candidate's
    /// gain as a fraction of the remainder. A forced step has only its own character as a candidate.
    ///
    /// The p-value is the larger of those of two tests, since each fails where the other holds:
    ///
    /// | test | draws | allows for |
    /// | --- | --- | --- |
    /// | wild bootstrap | a random sign for each row's or cluster's leave-one-out residuals | unequal variances, weights and clusters |
    /// | permutation | the response shuffled within each class | a skewed response, such as a rare event |
    ///
    /// Neither can tell whether a level of under five rows is shifted or only noisy. There the test
    /// has less power than a permutation test, and a noisy level still gets too small a p-value.
    ///
    /// The chance columns repeat the whole selection on a shuffled response. A shuffle would part the
    /// values from their clusters or sampling weights, so with those they use the wild bootstrap.
    /// The cost is a few rankings for each repeat.
    ///
    /// # Errors
    /// Summarised rows, or frequencies that add up to more than 2·10⁷.
    ///
    /// The [module](super) has an example.
    #[doc(alias = "permutation test", alias = "p-value")]
    pub fn shuffle_baseline(&self) -> Result<Baseline> {
        let (root, _) = self.rows_to_resample("a shuffle baseline")?;
        if !self.observations.is_sampled() {
            self.check_resampled_rows(root.whole().weight)?;
        }
        let clusters = self.observations.cluster_codes();
        let flip = Null::Flip(clusters.as_ref());
        // Flips keep each residual's size, which the characters may predict, so they reach more.
        let chance = if root.has_units() { flip } else { Null::Shuffle };
        self.baseline(root.into_individuals(), &[Null::Shuffle, flip], chance)
    }

    /// The baseline for a response that is the sum of its characters, such as an exam's
    /// score. Items explain their own sum even when unrelated, so this null shuffles each
    /// item separately and adds them up again. For a p-value, it shuffles within the
    /// classes already chosen.
    ///
    /// An item's labels are its points: numbers, or `true` and `false`. The missing level
    /// scores 0.
    ///
    /// # Errors
    /// A label that is not a number, a row whose response is not the sum, sampling weights,
    /// clusters, or as for [`shuffle_baseline`](Self::shuffle_baseline).
    ///
    /// ```
    /// use condmean::{Audit, Character};
    ///
    /// // Two unrelated items: one of them explains half of the score by chance alone.
    /// let item = |name, bit: u32| Character::new(name, (0..400_u32).map(|row| row >> bit & 1));
    /// let items = [item("first", 0)?, item("second", 1)?];
    /// let score: Vec<f64> = (0..400_u32).map(|row| (row & 3).count_ones().into()).collect();
    /// let step = &Audit::new(&score, &items)?.repeats(99).item_baseline()?.steps[0];
    /// assert!((step.chance_mean - 0.5).abs() < 0.02 && step.p_value > Some(0.05));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn item_baseline(&self) -> Result<Baseline> {
        let what = "an item baseline";
        if self.root.has_units() {
            let reason = "rows with sampling weights or clusters cannot exchange their answers";
            return Err(Error::Unsupported { what, reason });
        }
        let (root, _) = self.rows_to_resample(what)?;
        let points = self.characters.iter().map(points).collect::<Result<Vec<_>>>()?;
        self.check_sums(&points)?;
        let null = Null::Items(&points);
        self.baseline(root.into_individuals(), &[null], null)
    }

    /// Refuses a response that is not the sum of the items' `points`.
    fn check_sums(&self, points: &[Vec<f64>]) -> Result<()> {
        for row in 0..self.observations.len() {
            let mut sum = 0.0;
            let mut size = 0.0;
            for (item, points) in self.characters.iter().zip(points) {
                let term = points[item.partition().codes.get(row)];
                sum += term;
                size += term.abs();
            }
            let given = self.observations.get(row);
            // The tolerance covers the rounding of a score that was added up in `f32`.
            if given.weight > 0.0 && (given.anchor - sum).abs() > 1e-5 * size {
                let reason =
                    format!("row index {row} is {}, but its items add up to {sum}", given.anchor);
                return Err(Error::invalid("score", reason));
            }
        }
        Ok(())
    }

    /// Each p-value is the largest under any of the `nulls`. `chance` draws for the chance columns.
    fn baseline(
        &self,
        mut classes: Classes,
        nulls: &[Null<'_>],
        chance: Null<'_>,
    ) -> Result<Baseline> {
        let objective = self.ranker.objective;
        let observed = self.observe()?;
        let length = observed.order().len();
        let rows = classes.record_count();
        let progress = self.start(1 + nulls.len() * observed.ranked().len())?;
        let share = |term: &Term| match objective {
            Objective::InSample => term.cumulative_share(),
            Objective::HeldOut => term.held_out_share(),
        };

        let sampler = Sampler::new(chance, &classes, objective);
        let ranker = self.ranker.clone().max_steps(length);
        let curves = self.repeat(0, rows, &progress, |random| {
            let root = sampler.draw(random);
            let mut reached = root.share(objective).unwrap_or(0.0);
            let ranking = ranker.rank_classes(root, self.characters, &self.all_characters())?;
            let terms = ranking.decomposition().terms();
            // A ranking that stops early keeps the share that it had.
            let mut curve = Vec::new();
            for step in 0..length {
                reached = terms.get(step).and_then(share).unwrap_or(reached);
                curve.push(reached);
            }
            Ok(curve)
        })?;
        drop(sampler);

        let mut steps = Vec::new();
        let taken = observed.steps().iter().zip(observed.decomposition().terms());
        for (index, (step, term)) in taken.enumerate() {
            let mut p_value = None;
            if step.choice != Choice::NotRanked {
                let (gain, rivals) = self.gain_and_rivals(step, classes.whole().weight);
                let mut most = 0;
                for (&null, round) in nulls.iter().zip((1 + index..).step_by(length)) {
                    let sampler = Sampler::new(null, &classes, objective);
                    let outcomes = self.repeat(round, rows, &progress, |random| {
                        Ok(usize::from(sampler.reaches(gain, &rivals, random)))
                    })?;
                    most = most.max(outcomes.into_iter().sum());
                }
                p_value = Some((1 + most) as f64 / (1 + self.repeats) as f64);
                classes.split(step.character);
            }
            let mut chance: Vec<f64> = curves.iter().map(|curve| curve[index]).collect();
            chance.sort_by(f64::total_cmp);
            let chance_mean = chance.iter().sum::<f64>() / chance.len() as f64;
            let squares = chance.iter().map(|share| (share - chance_mean).powi(2)).sum();
            steps.push(BaselineStep {
                name: term.name().into(),
                share: share(term).unwrap_or(0.0),
                chance_mean,
                chance_sd: ratio(squares, (chance.len() - 1) as f64).map(f64::sqrt),
                chance_band: (quantile(&chance, 0.05), quantile(&chance, 0.95)),
                p_value,
            });
        }
        Ok(Baseline { ranking: self.description(), objective, steps })
    }

    /// The gain of `step` as a sum of squares over the total `weight`, and which characters could
    /// have been taken there. A forced character competes with no other.
    fn gain_and_rivals(&self, step: &Step, weight: f64) -> (f64, Vec<bool>) {
        let mut gain = 0.0;
        let mut rivals = vec![false; self.characters.len()];
        for candidate in &step.candidates {
            let is_taken = candidate.character == step.character;
            rivals[candidate.character] = is_taken || step.choice == Choice::Best;
            if is_taken {
                gain = candidate.gain * weight;
            }
        }
        (gain, rivals)
    }
}

/// The points that each level of an item scores.
fn points(item: &Character) -> Result<Vec<f64>> {
    let read = |label: Option<&str>| match label {
        None | Some("false") => Ok(0.0),
        Some("true") => Ok(1.0),
        Some(text) => {
            text.parse().ok().filter(|points: &f64| points.is_finite()).ok_or_else(|| {
                Error::invalid(
                    "item",
                    format!("the label `{text}` of `{}` is not a number", item.name()),
                )
            })
        }
    };
    item.levels().map(read).collect()
}

impl fmt::Display for Baseline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = if self.objective == Objective::HeldOut { "held out" } else { "cumulative" };
        let mut grid = TextTable::new(["step", "<character", share, "by chance", "5%", "95%", "p"]);
        for (number, step) in (1..).zip(&self.steps) {
            let shares = [step.share, step.chance_mean, step.chance_band.0, step.chance_band.1];
            let p_value = step.p_value.map_or(UNDEFINED.into(), |p| format!("{:.4}", p.max(1e-4)));
            let cells = [format!("{number}"), step.name.clone()].into_iter();
            grid.row(cells.chain(shares.map(|share| percent(Some(share)))).chain([p_value]));
        }
        write!(out, "checked: {}\n{grid}", self.ranking)
    }
}
