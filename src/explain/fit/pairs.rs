//! The candidates for joint effects: pairs of the leading columns, and a third column for each pair.

use super::component::{Component, Smoother};
use super::joint::{Halvings, Joint, MOST_LAYERS};
use super::model::{FURTHER_SWEEPS, Model, Pace};
use super::prior::Standing;
use super::products::Trial;
use super::proposal::Proposal;
use super::totals::{Totals, centre, squares, tabulate};
use crate::base::error::Result;
use crate::base::sorting::sorted_by;
use crate::explain::constants::{EVIDENCE_OF_NOTHING, HOPEFUL_TABLE};

/// Joint tables are sought among this many columns, so that time stays linear in their number.
const MOST_LEADERS: usize = 20;
/// This many pairs are fitted at most, and as many triples.
const MOST_ADMITTED: usize = 40;
/// Candidates are screened with this many layers: up to eight bins of each number.
const SCREENING_LAYERS: usize = 3;
/// A table's bins hold at least this part of a product's variance, even of long-tailed numbers.
const BINNED_PART: f64 = 0.25;

/// A column that may be in joint tables.
pub(super) struct Leader {
    /// The position of its offer.
    pub(super) offer: usize,
    pub(super) own_effect: Totals,
    pub(super) halvings: Halvings,
}

/// The candidates with the most evidence, each a list of positions among the leaders.
struct Hopefuls<T>(Vec<(f32, Vec<usize>, T)>);

impl<T> Hopefuls<T> {
    /// Rounding must not decide between equals: the earlier stays ahead.
    fn offer(&mut self, evidence: f64, candidate: &[usize], fitted: T) {
        let at = self.0.partition_point(|other| other.0 >= evidence as f32);
        self.0.insert(at, (evidence as f32, candidate.to_vec(), fitted));
        self.0.truncate(MOST_ADMITTED);
    }
}

fn all_pairs(count: usize) -> Vec<Vec<usize>> {
    (0..count).flat_map(|last| (0..last).map(move |first| vec![first, last])).collect()
}

impl<'a> Model<'a> {
    /// Adds the products of pairs, but no tables. Returns whether any had a chance.
    pub(super) fn fit_products(&mut self) -> Result<bool> {
        let leaders = self.leaders();
        let (_, Hopefuls(products)) = self.screen(&leaders, all_pairs(leaders.len()))?;
        if products.is_empty() {
            return Ok(false);
        }
        self.add_products(products.into_iter().map(|(.., trial)| trial).collect());
        self.backfit(FURTHER_SWEEPS).map(|()| true)
    }

    /// Adds pairs, and then triples. Each stage sees only what the simpler ones leave.
    pub(super) fn fit_joint_tables(&mut self) -> Result<()> {
        let leaders = self.leaders();
        let pairs = self.admit(&leaders, all_pairs(leaders.len()))?;
        let mut triples = Vec::new();
        for pair in pairs {
            for third in (0..leaders.len()).filter(|third| !pair.contains(third)) {
                let mut triple = pair.clone();
                triple.insert(pair.partition_point(|&member| member < third), third);
                triples.push(triple);
            }
        }
        let mut triples = sorted_by(triples, Ord::cmp);
        triples.dedup();
        self.admit(&leaders, triples).map(drop)
    }

    /// The columns with the largest effects, and after them those with the most evidence.
    fn leaders(&self) -> Vec<Leader> {
        let (residuals, mut ranked) = (&self.residuals, Vec::new());
        for (offer, mut shifts) in self.own_effects().into_iter().enumerate() {
            let codes = &self.column_of(offer).codes;
            let weights = tabulate(codes, &residuals.weights, &residuals.weights).weights;
            centre(&mut shifts, &weights);
            let size =
                if self.prior.chance(offer) > 0.5 { squares(&shifts, &weights) } else { 0.0 };
            ranked.push((
                [size, self.prior.beliefs[offer].evidence].map(|key| key as f32),
                offer,
                shifts,
                weights,
            ));
        }
        let ranked = sorted_by(ranked, |left, right| {
            right.0[0].total_cmp(&left.0[0]).then(right.0[1].total_cmp(&left.0[1]))
        });
        let leader = |(_, offer, shifts, weights): (_, usize, Vec<f64>, Vec<f64>)| {
            let halvings =
                Halvings::new(&shifts, &weights, self.column_of(offer).grid(), residuals.row_count);
            Leader { offer, own_effect: Totals::of_values(&shifts, &weights), halvings }
        };
        ranked.into_iter().take(MOST_LEADERS).map(leader).collect()
    }

    fn is_hopeful(&self, columns: usize, evidence: f64) -> bool {
        self.prior.chance_of_new(columns, evidence) > HOPEFUL_TABLE
    }

    /// The product of a `pair`, if it has a chance and fits better than their `table` and its `proposal`.
    /// A worse one would only take a part of that table's steps.
    fn better_product(
        &mut self,
        pair: [&Leader; 2],
        table: &Component<'a>,
        proposal: Option<&Proposal>,
    ) -> Option<Trial<'a>> {
        // A trial takes many passes over the rows, which a table that shows next to nothing spares.
        let shows_little = |Proposal { estimate, least_variance, .. }: &Proposal| {
            estimate.evidence <= EVIDENCE_OF_NOTHING
                || table.variance_of(&estimate.shifts) <= BINNED_PART * least_variance
        };
        if proposal.is_some_and(shows_little) {
            return None;
        }
        let to_beat = proposal.map_or(0.0, |proposal| proposal.estimate.evidence);
        let trial = self.try_product(pair, table.grouping, to_beat)?;
        let is_better = self.is_hopeful(pair.len(), trial.evidence)
            && Some(trial.face_value) > table.face_value(&self.residuals);
        is_better.then_some(trial)
    }

    /// Opens the contest of some `candidates`, and gives the tables and products that have a chance.
    fn screen(
        &mut self,
        leaders: &[Leader],
        candidates: Vec<Vec<usize>>,
    ) -> Result<(Hopefuls<Component<'a>>, Hopefuls<Trial<'a>>)> {
        self.prior.open(candidates.len());
        let (mut tables, mut products) = (Hopefuls(vec![]), Hopefuls(vec![]));
        for candidate in candidates {
            self.problem.progress.check()?;
            let Some(mut component) = self.joint(leaders, &candidate, SCREENING_LAYERS) else {
                continue;
            };
            let proposal = component.propose(&self.residuals, &self.prior, false);
            if let [first, second] = candidate[..]
                && let Some(trial) = self.better_product(
                    [&leaders[first], &leaders[second]],
                    &component,
                    proposal.as_ref(),
                )
            {
                products.offer(trial.evidence, &candidate, trial);
            }
            if let Some(Proposal { estimate, least_variance, .. }) = proposal
                && self.is_hopeful(candidate.len(), estimate.evidence)
                && component.variance_of(&estimate.shifts) > least_variance
            {
                tables.offer(estimate.evidence, &candidate, component);
            }
        }
        Ok((tables, products))
    }

    /// Fits those of the `candidates` that have a chance, each a list of positions among the
    /// `leaders`. Returns the ones that are likelier than not.
    fn admit(
        &mut self,
        leaders: &[Leader],
        candidates: Vec<Vec<usize>>,
    ) -> Result<Vec<Vec<usize>>> {
        if candidates.is_empty() {
            return Ok(vec![]);
        }
        let (Hopefuls(tables), Hopefuls(products)) = self.screen(leaders, candidates)?;
        let mut admitted = Vec::new();
        if !products.is_empty() {
            let (pairs, trials): (Vec<_>, _) =
                products.into_iter().map(|(_, pair, trial)| (pair, trial)).unzip();
            admitted.extend(self.add_products(trials).into_iter().zip(pairs));
            // Until they have settled, a table would take what is left of them.
            self.backfit(FURTHER_SWEEPS)?;
        }
        for (_, candidate, mut component) in tables {
            self.problem.progress.check()?;
            if candidate.iter().any(|&at| leaders[at].halvings.len() > SCREENING_LAYERS) {
                component = self.joint(leaders, &candidate, MOST_LAYERS).expect("it was screened");
            }
            let columns = candidate.iter().map(|&at| self.offers[leaders[at].offer]).collect();
            component.effect = self.prior.add(columns, Standing::Free);
            // Effects that hide in each other's noise show only once all are in, so each starts in full.
            let [variance, least] = component.refit(&mut self.residuals, &mut self.prior, true);
            // The stronger ones may have taken what it showed.
            if self.prior.chance(component.effect) > HOPEFUL_TABLE && variance > least {
                self.moved += variance;
                admitted.push((component.effect, candidate));
                self.components.push((component, Pace::default()));
            } else {
                component.remove(&mut self.residuals);
                self.prior.beliefs[component.effect].standing = Standing::Dropped;
            }
        }
        if !admitted.is_empty() {
            self.refit_noise();
            self.backfit(FURTHER_SWEEPS)?;
        }
        admitted.retain(|&(effect, _)| self.prior.chance(effect) > 0.5);
        Ok(admitted.into_iter().map(|(_, candidate)| candidate).collect())
    }

    /// A joint table that has no belief yet, unless it would be too large.
    fn joint(
        &self,
        leaders: &[Leader],
        candidate: &[usize],
        most_layers: usize,
    ) -> Option<Component<'a>> {
        let members = || candidate.iter().map(|&at| &leaders[at]);
        let halvings = Vec::from_iter(members().map(|leader| &leader.halvings));
        let codes = Vec::from_iter(members().map(|leader| &self.column_of(leader.offer).codes));
        let (joint, cells) = Joint::new(&halvings, &codes, self.residuals.row_count, most_layers)?;
        // It varies within the clusters if any of its columns does.
        let groupings = members().map(|leader| &self.column_of(leader.offer).grouping);
        let grouping = groupings.min_by(|left, right| left.sharing.total_cmp(&right.sharing))?;
        Some(Component::new(usize::MAX, Smoother::Joint(joint), cells, grouping, &self.residuals))
    }
}
