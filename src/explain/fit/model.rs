//! All the effects while they are being fitted, and the backfitting that settles them.

use super::Problem;
use super::component::{Component, Smoother};
use super::confounding::patterns;
use super::estimate::add_times;
use super::lines::Lines;
use super::prior::{Prior, Standing};
use super::products::Term;
use super::residuals::Residuals;
use super::slope::Slope;
use crate::base::error::Result;
use crate::base::sorting::sorted_by;
use crate::explain::calendar::Part;
use crate::explain::columns::{Column, Content};
use crate::explain::constants::BEYOND_CHANCE;
use crate::explain::link::Link;

/// This many lines, the strongest, are solved together, and any others one by one. So time stays
/// linear in the columns.
const MOST_LINES_TOGETHER: usize = 128;
/// The sweeps for the first fit of all the columns, and for each smaller change to it.
const MOST_SWEEPS: usize = 30;
pub(super) const FURTHER_SWEEPS: usize = 4;
/// As multiples of the least variance worth listing: the change at which one part has settled, and
/// that at which the guesses stand still.
const SETTLED: f64 = 0.1;
const STILL: f64 = 2.0;
/// A part that has settled is refitted once the others have moved by this part of the noise.
const WAKING: f64 = 0.01;
/// One with less than this chance also waits until they could have moved its z by [`BEYOND_CHANCE`].
const RULED_OUT: f64 = 0.001;

pub(super) struct Model<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) residuals: Residuals<'a>,
    /// Its first beliefs are those in the `offers`, in their order.
    pub(super) prior: Prior,
    /// The columns that vary among these rows.
    pub(super) offers: Vec<usize>,
    pub(super) lines: Vec<(Lines<'a>, Pace)>,
    pub(super) components: Vec<(Component<'a>, Pace)>,
    /// The products of pairs, each with the position of its belief.
    pub(super) terms: Vec<(usize, Term)>,
    /// The sum of the variances of all the changes so far.
    pub(super) moved: f64,
}

/// When a part must be refitted: while it still moves, or once the others have moved a good deal.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// How far all had moved when it settled.
    settled_at: Option<f64>,
}

impl<'a> Model<'a> {
    /// A model of some `columns` with no effect yet. Those that are no controls have this `standing`.
    pub(super) fn new(
        problem: &'a Problem<'a>,
        link: Link,
        weights: &[f64],
        columns: &[usize],
        standing: Standing,
    ) -> Self {
        let residuals = Residuals::new(&problem.sample, link, weights);
        let (mut prior, mut offers) = (Prior::new(), Vec::new());
        let (mut slopes, mut components) = (Vec::new(), Vec::new());
        for &index in columns {
            let (column, effect) = (&problem.columns[index], offers.len());
            let (codes, lines) = (&column.codes, column.lines(link, &problem.sample.weights));
            let before = slopes.len() + components.len();
            for line in lines {
                let mut slope = Slope::new(effect, line.clone(), &column.grouping);
                slopes.extend(
                    slope.explained_alone(&residuals).map(|squares| (squares as f32, slope)),
                );
            }
            let smoother = match (&column.content, lines) {
                (Content::Labels(_), []) if codes.levels > 1 => Some(Smoother::Labels),
                (Content::Numbers(grid), [line, ..]) if grid.order.points > 2 => {
                    Some(Smoother::Bend(grid, &line.of_codes, None))
                }
                _ => None,
            };
            let component = |smoother| {
                Component::new(effect, smoother, codes.clone(), &column.grouping, &residuals)
            };
            components.extend(smoother.map(component).filter(Component::has_several_cells));
            if slopes.len() + components.len() > before {
                prior.add(vec![index], if column.is_control { Standing::Forced } else { standing });
                offers.push(index);
            }
        }
        prior.open(offers.len());

        // Rounding must not decide between equal columns: the earlier one counts as the stronger.
        slopes.reverse();
        let slopes = sorted_by(slopes, |left, right| left.0.total_cmp(&right.0));
        let mut slopes = Vec::from_iter(slopes.into_iter().map(|(_, slope)| slope));
        let mut together = slopes.split_off(slopes.len().saturating_sub(MOST_LINES_TOGETHER));
        if slopes.is_empty() {
            together
                .splice(0..0, patterns(&components, &together, &residuals, MOST_LINES_TOGETHER));
        }
        let alone = slopes.into_iter().rev().map(|slope| vec![slope]);
        let lines = std::iter::once(together).filter(|all| !all.is_empty()).chain(alone);
        let lines = lines.map(|slopes| (Lines::new(slopes, &residuals), Pace::default())).collect();
        let components = components.into_iter().map(|one| (one, Pace::default())).collect();
        Self { problem, residuals, prior, offers, lines, components, terms: vec![], moved: 0.0 }
    }

    /// Fits the effects of single columns: the lines first, and then everything.
    pub(super) fn fit_single_columns(&mut self) -> Result<()> {
        self.start_from_lines();
        let components = std::mem::take(&mut self.components);
        self.backfit(FURTHER_SWEEPS)?;

        // Of columns that overlap, the first takes what they share. So the one with the most
        // evidence for each degree of freedom goes first, and a trend only after the cycles.
        let mut ranked = Vec::new();
        for (mut component, pace) in components {
            self.problem.progress.check()?;
            // Only a link has changed the weights since the component was made.
            if self.residuals.link != Link::Identity {
                component.weigh(&self.residuals);
            }
            let strength = component.strength(&self.residuals, &self.prior);
            let column = self.column_of(component.effect);
            ranked.push((
                (column.is_control, column.part != Part::Trend),
                strength as f32,
                (component, pace),
            ));
        }
        let ranked =
            sorted_by(ranked, |left, right| right.0.cmp(&left.0).then(right.1.total_cmp(&left.1)));
        self.components = ranked.into_iter().map(|(.., component)| component).collect();
        self.backfit(MOST_SWEEPS)
    }

    /// Lets every column in, unless that would leave under a third of the rows for the noise.
    fn start_from_lines(&mut self) {
        if 1.5 * self.offers.len() as f64 >= self.residuals.freedom {
            return;
        }
        self.prior.presume_present();
        if let Some((together, _)) = self.lines.first_mut() {
            together.start(&mut self.residuals);
            self.refit_noise();
            self.refit_largest();
        }
    }

    /// The column of an effect of one column.
    pub(super) fn column_of(&self, effect: usize) -> &'a Column<'a> {
        &self.problem.columns[self.offers[effect]]
    }

    /// Refits each part to what the others leave, again and again until all have settled.
    pub(super) fn backfit(&mut self, most_sweeps: usize) -> Result<()> {
        let mut is_settled = false;
        for _ in 0..most_sweeps {
            self.problem.progress.check()?;
            if !self.follow_link() && is_settled {
                break;
            }
            let before = self.residuals.scores.clone();
            if !self.sweep() {
                break;
            }
            self.refit_noise();
            self.refit_largest();
            // Close columns can go on passing their overlap around, while the guesses stand still.
            let of_one_row = self.residuals.noise / self.residuals.weight;
            let still = (STILL * self.residuals.too_small()).max(SETTLED * of_one_row);
            is_settled = self.residuals.moved_since(before) < still;
        }
        Ok(())
    }

    fn least_variance(&self) -> f64 {
        self.residuals.resolution(&Default::default()).least_variance
    }

    /// Refits the parts that are due, and returns whether any was.
    fn sweep(&mut self) -> bool {
        let Self { residuals, prior, lines, components, moved, .. } = self;
        let wakes_all = WAKING * residuals.unexplained();
        let wakes_absent = wakes_all + BEYOND_CHANCE.powi(2) * residuals.noise / residuals.weight;
        let mut any_refitted = false;
        let mut step = |pace: &mut Pace, waking: f64, refit: &mut dyn FnMut() -> [f64; 2]| {
            if pace.settled_at.is_none_or(|then| *moved - then > waking) {
                let [change, least_variance] = refit();
                *moved += change;
                pace.settled_at = (change <= SETTLED * least_variance).then_some(*moved);
                any_refitted = true;
            }
        };
        for (lines, pace) in lines.iter_mut() {
            step(pace, wakes_all, &mut || lines.refit(residuals, prior));
        }
        for (component, pace) in components.iter_mut() {
            let waking =
                if prior.chance(component.effect) < RULED_OUT { wakes_absent } else { wakes_all };
            step(pace, waking, &mut || component.refit(residuals, prior, false));
        }
        any_refitted
    }

    /// Makes every part due for a refit.
    pub(super) fn wake(&mut self) {
        let of_lines = self.lines.iter_mut().map(|(_, pace)| pace);
        of_lines
            .chain(self.components.iter_mut().map(|(_, pace)| pace))
            .for_each(|pace| pace.settled_at = None);
    }

    /// Returns whether the link had to be approximated anew.
    fn follow_link(&mut self) -> bool {
        let error = self.residuals.follow_link(STILL * self.least_variance());
        if error > 0.0 {
            self.lines.iter_mut().for_each(|(lines, _)| lines.weigh(&self.residuals));
            self.components.iter_mut().for_each(|(component, _)| component.weigh(&self.residuals));
            self.refit_noise();
            self.components
                .iter_mut()
                .for_each(|(component, _)| component.yield_to_line(&mut self.residuals));
            self.wake();
        }
        error > 0.0
    }

    pub(super) fn refit_noise(&mut self) {
        let slopes = self.slopes().map(|slope| (slope.freedom, slope.grouping));
        let components = self.components.iter().map(|(one, _)| (one.freedom, one.grouping));
        let [mut taken, mut between, mut absorbed] = [0.0; 3];
        for (freedom, grouping) in slopes.chain(components) {
            taken += freedom;
            if grouping.reliability > 0.0 {
                let part = freedom * grouping.between * grouping.reliability;
                between += part;
                absorbed += part * self.residuals.resolution(grouping).noise;
            }
        }
        self.residuals.refit_noise(taken, between, absorbed);
    }

    /// Slopes that all but cancel, as those of revenue and cost do, are larger than the response.
    fn refit_largest(&mut self) {
        if let Some((together, _)) = self.lines.first() {
            self.residuals.largest =
                together.largest_variance(&self.residuals).max(self.residuals.variance);
        }
    }

    pub(super) fn slopes(&self) -> impl Iterator<Item = &Slope<'a>> {
        self.lines.iter().flat_map(|(lines, _)| &lines.slopes)
    }

    /// The shifts at each code of every offer: its lines plus its component.
    pub(super) fn own_effects(&self) -> Vec<Vec<f64>> {
        let mut all = Vec::from_iter(
            self.offers.iter().map(|offer| vec![0.0; self.problem.columns[*offer].codes.levels]),
        );
        for slope in self.slopes().filter(|slope| slope.effect < self.offers.len()) {
            add_times(&mut all[slope.effect], slope.applied, &slope.line.of_codes);
        }
        for (component, _) in
            self.components.iter().filter(|(one, _)| one.effect < self.offers.len())
        {
            add_times(&mut all[component.effect], 1.0, &component.shifts);
        }
        all
    }
}
