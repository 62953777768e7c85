//! What chance reaches: rankings of shuffled data.

use std::fmt;

use rand::seq::SliceRandom;

use super::{Audit, Random, quantile};
use crate::base::real::{Floats, ratio};
use crate::base::text::{Grid, UNDEFINED, percent};
use crate::decomposition::term::Term;
use crate::engine::classes::Classes;
use crate::engine::held_out::HoldOut;
use crate::engine::packs::Packs;
use crate::engine::rows::{Rows, with_rows};
use crate::error::{Error, Result};
use crate::input::character::Character;
use crate::input::codes::Codes;
use crate::input::response::Values;
use crate::soo::ranking::Choice;
use crate::soo::scoring::Scorer;
use crate::soo::{Objective, TIE};

/// A ranking beside what chance reaches, from [`Audit::shuffle_baseline`] or
/// [`Audit::item_baseline`]. `Display` prints the table.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Baseline {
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
    /// The share that the ranking has reached.
    pub share: f64,
    /// The mean share that rankings of wholly shuffled data reach in as many steps.
    pub chance_mean: f64,
    /// Its standard deviation; `None` with one repeat.
    pub chance_sd: Option<f64>,
    /// Its 5th and 95th percentiles.
    pub chance_band: (f64, f64),
    /// (1 + shuffles whose best candidate gains as much as this step) / (1 + repeats),
    /// shuffling within the classes of the earlier steps. `None` if the step is not ranked.
    pub p_value: Option<f64>,
}

impl Audit<'_> {
    /// Repeats the whole selection on a shuffled response. This is the check that pays for
    /// choosing the order.
    ///
    /// Each step's p-value shuffles the response only within the classes already chosen, so
    /// a late step cannot borrow significance from earlier ones. A forced step is compared
    /// with its own character alone. The cost is a few rankings for each repeat.
    ///
    /// # Errors
    /// Sampling weights, under which rows are not exchangeable; summarised rows; or
    /// frequencies that add up to more than 2·10⁸.
    ///
    /// See [`Audit`] for an example.
    pub fn shuffle_baseline(&self) -> Result<Baseline> {
        let (root, packs) = self.shuffled_root()?;
        self.baseline(root, &packs, |classes, _, random, measure| {
            let mut shuffled = classes.clone();
            shuffled.shuffle(random);
            measure(shuffled, &packs)
        })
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
    /// A label that is not a number, a row whose response is not the sum, or as for
    /// [`shuffle_baseline`](Self::shuffle_baseline).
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
        let (root, packs) = self.shuffled_root()?;
        let points = self.characters.iter().map(points).collect::<Result<Vec<_>>>()?;
        self.check_sums(&packs.columns, &points)?;
        self.baseline(root, &packs, |classes, chosen, random, measure| {
            let indexes: Vec<usize> =
                with_rows!(&classes.rows, rows => rows.iter().map(|row| row.index as usize).collect());
            let (mut scores, mut items) = (vec![0.0; indexes.len()], Vec::new());
            for (column, points) in packs.columns.iter().zip(&points) {
                let mut codes: Vec<u32> = indexes.iter().map(|&at| column.get(at) as u32).collect();
                classes.open.iter().for_each(|class| codes[class.range()].shuffle(random));
                scores.iter_mut().zip(&codes).for_each(|(score, &code)| *score += points[code as usize]);
                items.push(Codes::new(codes.into_iter(), column.levels));
            }
            let items = Packs::new(items);
            let rows = Rows::new(&Values::Plain(Floats::Double(&scores)).into(), &items);
            measure(Classes::new(rows, HoldOut::OneCount).refined(&items, chosen.iter().copied()), &items)
        })
    }

    fn shuffled_root(&self) -> Result<(Classes, Packs)> {
        let what = "a shuffle baseline";
        if self.observations.is_sampled() {
            let reason = "rows with sampling weights are not exchangeable; try `Audit::stability`";
            return Err(Error::Unsupported { what, reason });
        }
        let (rows, packs) = self.individuals(what)?;
        Ok((Classes::new(Rows::Plain(rows), HoldOut::OneCount), packs))
    }

    fn check_sums(&self, columns: &[Codes], points: &[Vec<f64>]) -> Result<()> {
        for row in 0..self.observations.len() {
            let terms = columns.iter().zip(points).map(|(column, points)| points[column.get(row)]);
            let (sum, size) =
                terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
            let given = self.observations.get(row);
            // The allowance covers a score added up in `f32`.
            if given.weight > 0.0 && (given.anchor - sum).abs() > 1e-5 * size {
                let reason =
                    format!("row index {row} is {}, but its items add up to {sum}", given.anchor);
                return Err(Error::invalid("score", reason));
            }
        }
        Ok(())
    }

    /// `null(classes, chosen, random, measure)` draws data that keeps `classes`, which the
    /// `chosen` characters form, and measures it.
    fn baseline(
        &self,
        mut classes: Classes,
        packs: &Packs,
        null: impl Fn(&Classes, &[usize], &mut Random, &Measure<'_>) -> Result<Vec<f64>> + Sync,
    ) -> Result<Baseline> {
        let objective = self.ranker.objective;
        let observed = self.observe()?;
        let (order, tested) = (observed.order(), observed.ranked().len());
        let progress = self.start(1 + tested)?;
        let share = |term: &Term| match objective {
            Objective::InSample => term.cumulative_share(),
            Objective::HeldOut => term.held_out_share(),
        };

        let ranker = self.ranker.clone().max_steps(order.len());
        let curve = |root: Classes, packs: &Packs| {
            let mut reached = objective.share(&root).unwrap_or(0.0);
            let ranking = ranker.select(root, packs, self.characters, &self.everyone())?;
            // A ranking that stops early keeps the share that it had.
            let at = |step: usize| {
                reached =
                    ranking.decomposition().terms().get(step).and_then(share).unwrap_or(reached);
                reached
            };
            Ok((0..order.len()).map(at).collect())
        };
        let curves = self.repeat(0, &progress, |random| null(&classes, &[], random, &curve))?;

        let mut steps = Vec::new();
        for (index, (step, term)) in
            observed.steps().iter().zip(observed.decomposition().terms()).enumerate()
        {
            let mut p_value = None;
            if let Some(taken) = step.candidates.iter().find(|c| c.character == step.character) {
                let mut rivals = vec![false; self.characters.len()];
                step.candidates
                    .iter()
                    .for_each(|c| rivals[c.character] = step.choice == Choice::Best);
                rivals[step.character] = true;
                let rival_gains = |classes: Classes, packs: &Packs| {
                    Ok(Scorer::new(packs, objective).gains(&classes, &rivals))
                };
                let bar = taken.gain * classes.whole.weight - TIE * classes.totals.squares;
                let as_good = self.repeat(1 + index, &progress, |random| {
                    let gains = null(&classes, &order[..index], random, &rival_gains)?;
                    Ok(gains.iter().zip(&rivals).any(|(&gain, &is_rival)| is_rival && gain >= bar))
                })?;
                let count = as_good.into_iter().filter(|&is_as_good| is_as_good).count();
                p_value = Some((1 + count) as f64 / (1 + self.repeats) as f64);
                classes.split(packs, step.character);
            }
            let mut chance: Vec<f64> = curves.iter().map(|curve| curve[index]).collect();
            chance.sort_unstable_by(f64::total_cmp);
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
        Ok(Baseline { objective, steps })
    }
}

type Measure<'a> = dyn Fn(Classes, &Packs) -> Result<Vec<f64>> + Sync + 'a;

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
        let mut grid = Grid::new(["step", "<character", share, "by chance", "5%", "95%", "p"]);
        for (number, step) in (1..).zip(&self.steps) {
            let shares = [step.share, step.chance_mean, step.chance_band.0, step.chance_band.1];
            let p_value = step.p_value.map_or(UNDEFINED.into(), |p| format!("{:.4}", p.max(1e-4)));
            let cells = [format!("{number}"), step.name.clone()].into_iter();
            grid.row(cells.chain(shares.map(|share| percent(Some(share)))).chain([p_value]));
        }
        grid.fmt(out)
    }
}
