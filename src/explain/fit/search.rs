//! Forward selection of the effects, with backfitting.

use super::Problem;
use super::agreement::agreement;
use super::component::{Component, Smoother};
use super::joint::{Halvings, Joint};
use super::residuals::{Residuals, Stratum};
use super::table::FittedTable;
use crate::base::error::Result;
use crate::explain::columns::{Column, Kind};
use crate::explain::reason::Reason;
use crate::input::codes::Codes;

/// Joint tables are sought among this many columns, so that time stays linear in their number.
const MOST_LEADERS: usize = 20;
/// An effect needs this much evidence for each of its columns, beyond the penalty for its rivals.
/// It is what Akaike's criterion asks for a parameter, and about one useless column in twenty that
/// has no rivals reaches it.
const MARGIN: f64 = 2.0;
/// The squared agreement that this many equal outliers reach by themselves.
const FEW_OUTLIERS: f64 = 3.0;
/// Columns that go closely together can pass their overlap back and forth for many sweeps, which
/// changes the guesses very little.
const MOST_SWEEPS: usize = 20;
/// An effect has settled once a step changes it by this part of the least variance worth listing.
const SETTLED: f64 = 0.03;

/// The effects that are chosen so far, and what they leave.
pub(super) struct Search<'a> {
    problem: &'a Problem<'a>,
    /// Each column's codes, with the levels pooled that are rare among this fit's rows.
    codes: &'a [Codes],
    pub(super) residuals: Residuals<'a>,
    pub(super) components: Vec<Component<'a>>,
    /// The columns that may be in joint tables, the strongest first.
    leaders: Vec<(usize, Halvings)>,
    /// The number of candidates of one, two and three columns.
    rivals: [usize; 3],
}

impl<'a> Search<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, codes: &'a [Codes], weights: &[f64]) -> Self {
        let residuals = Residuals::new(&problem.sample, weights);
        Self {
            problem,
            codes,
            residuals,
            components: vec![],
            leaders: vec![],
            rivals: [codes.len(), 0, 0],
        }
    }

    /// Chooses single columns, then pairs, then third columns for those pairs. Each stage sees only
    /// what the simpler ones leave.
    pub(super) fn run(&mut self) -> Result<()> {
        if self.residuals.is_constant() {
            return Ok(());
        }
        for column in 0..self.codes.len() {
            if self.column(column).is_control {
                self.admit(self.offer(&[column]).expect("one column always makes a table"));
            }
        }
        self.backfit(MOST_SWEEPS)?;
        let singles = Vec::from_iter((0..self.codes.len()).map(|column| vec![column]));
        let evidence = loop {
            let before = self.components.len();
            let evidence = self.select(&singles)?;
            if self.components.len() <= before {
                break evidence;
            }
        };

        self.choose_leaders(&evidence);
        let leaders = Vec::from_iter(self.leaders.iter().map(|&(column, _)| column));
        let pairs_with =
            |at: usize| Vec::from_iter(leaders[..at].iter().map(|&first| vec![first, leaders[at]]));
        let pairs = Vec::from_iter((0..leaders.len()).flat_map(pairs_with));
        self.rivals[1] = pairs.len();
        self.select(&pairs)?;

        let mut triples = indexmap::IndexSet::<_, foldhash::fast::RandomState>::default();
        for pair in self.components.iter().map(|one| &one.columns).filter(|all| all.len() == 2) {
            for third in leaders.iter().filter(|third| !pair.contains(third)) {
                let is_in = |column: &&usize| pair.contains(column) || *column == third;
                triples.insert(Vec::from_iter(leaders.iter().filter(is_in).copied()));
            }
        }
        self.rivals[2] = triples.len();
        self.select(&Vec::from_iter(triples))?;

        // With less noise left, a column may show that did not before. One that is in a joint
        // table would only pick up the chance imbalance of that table's cells.
        if self.components.iter().any(|component| component.columns.len() > 1) {
            let is_unused = |single: &Vec<usize>| {
                self.components.iter().all(|one| !one.columns.contains(&single[0]))
            };
            self.select(&Vec::from_iter(singles.into_iter().filter(is_unused)))?;
        }
        Ok(())
    }

    /// Admits candidates, which all have the same number of columns, in order of their evidence.
    /// Returns the evidence that each had when it was last fitted.
    ///
    /// A candidate's evidence seldom grows when another is admitted. So all are fitted once, and
    /// after that only the one at the head of the queue (lazy greedy selection).
    fn select(&mut self, candidates: &[Vec<usize>]) -> Result<Vec<f64>> {
        let mut evidence = vec![0.0; candidates.len()];
        for (columns, evidence) in candidates.iter().zip(&mut evidence) {
            self.problem.progress.check()?;
            if self.components.iter().all(|one| one.columns != *columns)
                && self.has_room_for(columns)
            {
                *evidence = self.offer(columns).map_or(0.0, |offer| offer.estimate.evidence);
            }
        }
        // Rounding must not decide between equal evidence: the earlier candidate leads.
        let rounded = |evidence: f64| evidence as f32;
        let mut queue = Vec::from_iter((0..candidates.len()).rev());
        queue.sort_by(|&left, &right| rounded(evidence[left]).total_cmp(&rounded(evidence[right])));

        let before = self.components.len();
        let mut backfitted = before;
        // Evidence does grow a little as the noise falls, so half the penalty earns a second look.
        while let Some(head) = queue
            .pop_if(|&mut head| 2.0 * evidence[head] > self.penalty(candidates[head].len()) + 1e-9)
        {
            self.problem.progress.check()?;
            let columns = &candidates[head];
            let Some(offer) = self.offer(columns).filter(|_| self.has_room_for(columns)) else {
                continue;
            };
            evidence[head] = offer.estimate.evidence;
            let rank =
                queue.partition_point(|&other| rounded(evidence[other]) <= rounded(evidence[head]));
            if rank < queue.len() {
                queue.insert(rank, head);
            } else if self.is_large(&offer) && self.may_enter(&offer) {
                self.admit(offer);
                // Single columns overlap, so the earlier ones must make room. A sweep after each
                // would take time quadratic in their number, so it waits for a quarter more.
                if columns.len() == 1 && 4 * self.components.len() >= 5 * backfitted {
                    self.backfit(1)?;
                    backfitted = self.components.len();
                }
            }
        }
        if self.components.len() > before {
            self.backfit(MOST_SWEEPS)?;
            self.prune();
        }
        Ok(evidence)
    }

    /// Makes each effect a table that at most `sweeps` purify.
    pub(super) fn finish(&mut self, sweeps: usize) -> Vec<FittedTable> {
        let (mut unfinished, mut tables) = (std::mem::take(&mut self.components), Vec::new());
        // What a joint table gives up goes to the tables of fewer columns, so they come later.
        unfinished.sort_by_key(|component| std::cmp::Reverse(component.columns.len()));
        for mut component in unfinished {
            let table = FittedTable::new(
                &mut component,
                &self.problem.columns,
                &mut self.residuals,
                sweeps,
            );
            // An effect that was barely worth a table may have become flat.
            if table.shifts.iter().any(|shift| shift.abs() > 1e-9) || self.is_control(&component) {
                tables.push(table);
                self.components.push(component);
            }
        }
        tables
    }

    fn column(&self, column: usize) -> &'a Column<'a> {
        &self.problem.columns[column]
    }

    /// The effect by `columns` on the present residuals, unless its table would be too large.
    fn offer(&self, columns: &[usize]) -> Option<Component<'a>> {
        let (smoother, cell_of_row) = match (columns, &self.column(columns[0]).kind) {
            (&[column], Kind::Labels(_)) => (Smoother::Levels, self.codes[column].clone()),
            (&[column], Kind::Ordered(grid)) => (Smoother::Curve(grid), self.codes[column].clone()),
            _ => {
                let leaders = self.leaders.iter().filter(|(column, _)| columns.contains(column));
                let (halvings, codes): (Vec<_>, Vec<_>) =
                    leaders.map(|(column, halvings)| (halvings, &self.codes[*column])).unzip();
                let (joint, cell_of_row) =
                    Joint::new(&halvings, &codes, self.residuals.resolution().row_count)?;
                (Smoother::Joint(joint), cell_of_row)
            }
        };
        let stratum = match columns.iter().all(|&column| self.column(column).is_of_clusters) {
            true => Stratum::Between,
            false => Stratum::Within,
        };
        Some(Component::new(columns.to_vec(), smoother, cell_of_row, stratum, &self.residuals))
    }

    /// What an effect by this many columns pays for its rivals: 2·ln(rivals / (chosen + 1)).
    ///
    /// The best of n useless candidates has about 2·ln n more evidence than a single one. The more
    /// are chosen, the likelier the next is real too, so the penalty falls, as the threshold of
    /// Benjamini and Hochberg does.
    fn penalty(&self, columns: usize) -> f64 {
        let chosen = self.components.iter().filter(|one| one.columns.len() == columns).count();
        2.0 * (self.rivals[columns - 1] as f64 / (1 + chosen) as f64).max(1.0).ln()
    }

    /// The evidence that an effect needs to stay.
    fn threshold(&self, component: &Component<'_>) -> f64 {
        self.penalty(component.columns.len()) + MARGIN * component.columns.len() as f64
    }

    /// Whether an offer has enough evidence, and more than a few outliers bear it out. The square
    /// of its [`agreement`] is on the scale of evidence, and faces about the same bar.
    fn may_enter(&self, offer: &Component<'_>) -> bool {
        let is_first = self.components.iter().all(|component| self.is_control(component));
        let (evidence, bar) = if is_first || offer.stratum == Stratum::Between {
            // The first effect faces a Bonferroni threshold of about 2%, so that pure noise seldom
            // yields one. So does an effect of the clusters, whose variance few units estimate.
            (self.threshold(offer) + MARGIN, self.threshold(offer) + MARGIN)
        } else if offer.columns.len() == 1 {
            // A column that overlaps the chosen ones shows its full evidence only once they have
            // made room for it. So it enters on probation, and `prune` applies the threshold.
            (self.penalty(1), FEW_OUTLIERS)
        } else {
            // The rows of one cell guess each other, which widens the spread of their agreement.
            (self.threshold(offer), self.threshold(offer) + MARGIN)
        };
        offer.profiled_evidence(&self.residuals) > evidence
            && agreement(offer, &self.residuals) > bar.sqrt()
    }

    fn is_large(&self, component: &Component<'_>) -> bool {
        component.variance > self.residuals.resolution().least_variance
    }

    fn is_control(&self, component: &Component<'_>) -> bool {
        matches!(component.columns[..], [column] if self.column(column).is_control)
    }

    /// Whether an effect by `columns` would keep the table's columns in use within their limit.
    fn has_room_for(&self, columns: &[usize]) -> bool {
        let Some(most) = self.problem.max_columns else { return true };
        let source = |&column: &usize| self.column(column).source;
        let used = self.components.iter().flat_map(|component| &component.columns);
        let mut sources = foldhash::HashSet::from_iter(used.map(source));
        let before = sources.len();
        sources.extend(columns.iter().map(source));
        sources.len() <= most.max(before)
    }

    fn admit(&mut self, component: Component<'a>) {
        self.residuals.subtract(&component.cell_of_row, &component.estimate.shifts);
        self.components.push(component);
        self.refit_noise();
    }

    /// Drops the effects that are too small or below their threshold, the weakest first.
    fn prune(&mut self) {
        loop {
            let excess = |one: &Component<'_>| match (self.is_control(one), self.is_large(one)) {
                (true, _) => f64::INFINITY,
                (false, true) => one.estimate.evidence - self.threshold(one),
                (false, false) => f64::NEG_INFINITY,
            };
            let excesses = self.components.iter().map(excess).enumerate();
            let weakest = excesses.min_by(|left, right| left.1.total_cmp(&right.1));
            let Some((position, _)) = weakest.filter(|&(_, excess)| excess < 0.0) else { return };
            let dropped = self.components.remove(position);
            let negated = Vec::from_iter(dropped.estimate.shifts.iter().map(|shift| -shift));
            self.residuals.subtract(&dropped.cell_of_row, &negated);
        }
    }

    fn refit_noise(&mut self) {
        self.residuals.refit_noise(self.components.iter().map(|component| component.freedom).sum());
    }

    /// Refits each effect to what the others leave, again and again until it has settled.
    fn backfit(&mut self, most_sweeps: usize) -> Result<()> {
        let tolerance = SETTLED * self.residuals.resolution().least_variance;
        let mut moving = Vec::from_iter(0..self.components.len());
        for _ in 0..most_sweeps {
            self.problem.progress.check()?;
            if moving.is_empty() {
                break;
            }
            moving.retain(|&at| self.components[at].refit(&mut self.residuals) > tolerance);
            self.refit_noise();
        }
        Ok(())
    }

    /// The leaders are the chosen columns by their variance, then the others by their `evidence`.
    fn choose_leaders(&mut self, evidence: &[f64]) {
        let mut own = vec![None; self.codes.len()];
        self.components.iter().for_each(|component| own[component.columns[0]] = Some(component));
        let strength =
            |column: usize| own[column].map_or((0.0, evidence[column]), |own| (own.variance, 0.0));
        let mut columns =
            Vec::from_iter((0..self.codes.len()).filter(|&column| self.codes[column].levels > 1));
        columns.sort_by(|&left, &right| {
            let (left, right) = (strength(left), strength(right));
            right.0.total_cmp(&left.0).then(right.1.total_cmp(&left.1))
        });
        let leader = |column: usize| {
            let weights = self.residuals.totals(&self.codes[column], Stratum::Within).weights;
            let shifts =
                own[column].map_or(vec![0.0; weights.len()], |own| own.estimate.shifts.clone());
            (
                column,
                Halvings::new(
                    &shifts,
                    &weights,
                    self.column(column).order(),
                    self.residuals.resolution(),
                ),
            )
        };
        self.leaders = columns.into_iter().take(MOST_LEADERS).map(leader).collect();
    }

    /// Why `column` is in no effect. `fresh` is a search of the same rows that has chosen nothing.
    pub(super) fn reason(&self, column: usize, fresh: &Self) -> Reason {
        let clear_in = |search: &Self| {
            let offer = search.offer(&[column]).filter(|_| !search.residuals.is_constant());
            offer.filter(|offer| {
                offer.profiled_evidence(&search.residuals) > search.threshold(offer)
                    && search.may_enter(offer)
            })
        };
        match (clear_in(self), clear_in(fresh)) {
            (Some(now), _) if self.is_large(&now) && !self.has_room_for(&[column]) => {
                Reason::OverLimit
            }
            (_, Some(alone)) if self.is_large(&alone) && !self.components.is_empty() => {
                Reason::Covered { share_alone: alone.variance / self.residuals.variance }
            }
            (Some(offer), _) | (_, Some(offer)) if !self.is_large(&offer) => Reason::TooSmall,
            _ if self.column(column).names_clusters(self.residuals.cluster_count()) => {
                Reason::Identifier
            }
            _ => Reason::NoClearEffect,
        }
    }
}
