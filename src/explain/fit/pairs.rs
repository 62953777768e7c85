//! The candidates for joint tables: pairs of the leading columns, and a third column for each pair.

use super::component::{Component, Smoother};
use super::joint::{Halvings, Joint, MOST_LAYERS};
use super::model::{FURTHER_SWEEPS, Model, Pace};
use super::prior::Standing;
use super::totals::{centre, squares, tabulate};
use crate::base::error::Result;
use crate::base::sorting::sorted_by;
use crate::explain::constants::HOPEFUL_TABLE;

/// Joint tables are sought among this many columns, so that time stays linear in their number.
const MOST_LEADERS: usize = 20;
/// This many pairs are fitted at most, and as many triples.
const MOST_ADMITTED: usize = 40;
/// Candidates are screened with this many layers: up to eight bins of each number.
const SCREENING_LAYERS: usize = 3;

/// A column that may be in joint tables.
struct Leader {
    /// The position of its offer.
    offer: usize,
    halvings: Halvings,
}

impl<'a> Model<'a> {
    /// Adds pairs, and then triples. Each stage sees only what the simpler ones leave.
    pub(super) fn fit_joint_tables(&mut self) -> Result<()> {
        let leaders = self.leaders();
        let pairs_with = |last: usize| (0..last).map(move |first| vec![first, last]);
        let pairs =
            self.admit(&leaders, Vec::from_iter((0..leaders.len()).flat_map(pairs_with)))?;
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
            Leader { offer, halvings }
        };
        ranked.into_iter().take(MOST_LEADERS).map(leader).collect()
    }

    /// Fits those of the `candidates` that have a chance, each a list of positions among the
    /// `leaders`. Returns the ones that are likelier than not.
    fn admit(
        &mut self,
        leaders: &[Leader],
        candidates: Vec<Vec<usize>>,
    ) -> Result<Vec<Vec<usize>>> {
        let Some(order) = candidates.first().map(Vec::len) else { return Ok(vec![]) };
        self.prior.open(candidates.len());
        let mut hopeful = Vec::new();
        for candidate in candidates {
            self.problem.progress.check()?;
            let Some(mut component) = self.joint(leaders, &candidate, SCREENING_LAYERS) else {
                continue;
            };
            let Some(proposal) = component.propose(&self.residuals, &self.prior, false) else {
                continue;
            };
            let evidence = proposal.estimate.evidence;
            if self.prior.chance_of_new(order, evidence) > HOPEFUL_TABLE
                && component.variance_of(&proposal.estimate.shifts) > proposal.least_variance
            {
                hopeful.push((evidence as f32, candidate, component));
                hopeful = sorted_by(hopeful, |left, right| right.0.total_cmp(&left.0));
                hopeful.truncate(MOST_ADMITTED);
            }
        }

        let mut admitted = Vec::new();
        for (_, candidate, mut component) in hopeful {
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
