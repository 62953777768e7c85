//! The search for interactions: pairs of the leading columns, and then a third column for each pair that got in.

use std::cmp::Reverse;

use super::interaction::{Halvings, Interaction, MOST_LAYERS};
use super::model::{FURTHER_SWEEPS, Model, rounded};
use super::prior::Status;
use super::products::Trial;
use super::smooth::{Proposal, SmoothTerm, Smoother};
use crate::base::error::Result;
use crate::explain::constants::{LEAST_FOR_INTERACTION, NULL_LOG_BAYES_FACTOR};
use crate::explain::totals::{Totals, cell_sums, centre, squares};

/// Interactions are sought among this many columns, so that time stays linear in their number.
const MOST_PARENTS: usize = 20;
/// This many pairs are fitted at most, and as many triples.
const MOST_ADMITTED: usize = 40;
/// Candidates are screened with this many layers: up to eight bins of each number.
const SCREENING_LAYERS: usize = 3;
/// A table's bins hold at least this fraction of a product's variance, even of long-tailed numbers.
const BINNED_FRACTION: f64 = 0.25;

/// A column that may be in interactions.
pub(super) struct Parent {
    /// The position of its main effect.
    pub(super) effect: usize,
    pub(super) main_effect: Totals,
    pub(super) halvings: Halvings,
}

/// The positions of an interaction's columns among the parents, in rising order.
type Candidate = Vec<usize>;

/// The candidates with the highest Bayes factors, from the highest down.
struct Shortlist<T>(Vec<(i32, Candidate, T)>);

impl<T> Shortlist<T> {
    /// Of equals, the earlier stays ahead.
    fn insert(&mut self, log_bayes_factor: f64, candidate: &Candidate, fitted: T) {
        let key = rounded(log_bayes_factor);
        self.0.insert(
            self.0.partition_point(|other| other.0 >= key),
            (key, candidate.clone(), fitted),
        );
        self.0.truncate(MOST_ADMITTED);
    }
}

impl<'a> Model<'a> {
    /// Adds pairs, and then triples. Each stage sees only what the simpler ones leave.
    pub(crate) fn fit_interactions(&mut self) -> Result<()> {
        let parents = self.parents();
        let pairs =
            (0..parents.len()).flat_map(|last| (0..last).map(move |first| vec![first, last]));
        let mut triples = Vec::new();
        for pair in self.admit(&parents, pairs.collect())? {
            for third in (0..parents.len()).filter(|third| !pair.contains(third)) {
                let mut triple = pair.clone();
                triple.insert(pair.partition_point(|&member| member < third), third);
                triples.push(triple);
            }
        }
        triples.sort();
        triples.dedup();
        self.admit(&parents, triples).map(drop)
    }

    /// The columns with the largest main effects, and after them those with the highest Bayes factors.
    fn parents(&self) -> Vec<Parent> {
        let mut columns = Vec::new();
        for (effect, mut shifts) in self.main_effects().into_iter().enumerate() {
            let weights = cell_sums(&self.column_of(effect).codes, &self.residuals.weights);
            centre(&mut shifts, &weights);
            columns.push((effect, shifts, weights));
        }
        columns.sort_by_cached_key(|(effect, shifts, weights)| {
            let size =
                if self.prior.probability(*effect) > 0.5 { squares(shifts, weights) } else { 0.0 };
            Reverse([size, self.prior.effects[*effect].log_bayes_factor].map(rounded))
        });
        let parent = |(effect, shifts, weights): (usize, Vec<f64>, Vec<f64>)| Parent {
            effect,
            halvings: Halvings::new(
                &shifts,
                &weights,
                self.column_of(effect).grid(),
                self.residuals.row_count,
            ),
            main_effect: Totals::of_values(&shifts, &weights),
        };
        columns.into_iter().take(MOST_PARENTS).map(parent).collect()
    }

    fn is_worth_fitting(&self, candidate: &Candidate, log_bayes_factor: f64) -> bool {
        self.prior.probability_of_new(candidate.len(), log_bayes_factor) > LEAST_FOR_INTERACTION
    }

    /// The tables and the products of those `candidates` that are worth fitting.
    fn screen(
        &mut self,
        parents: &[Parent],
        candidates: Vec<Candidate>,
    ) -> Result<(Shortlist<SmoothTerm<'a>>, Shortlist<Trial<'a>>)> {
        self.prior.start_order(candidates.len());
        let mut tables = Shortlist(vec![]);
        let mut products = Shortlist(vec![]);
        for candidate in candidates {
            self.problem.progress.check()?;
            let Some(table) = self.interaction(parents, &candidate, SCREENING_LAYERS) else {
                continue;
            };
            let proposal = table.propose(&self.residuals, &self.prior);
            let resolution = self.residuals.resolution(table.grouping);
            // The log Bayes factor of an effect that is just worth listing.
            let of_least_variance =
                resolution.least_variance * self.residuals.weight / resolution.noise / 2.0;
            // A product's trial takes many passes over the rows, which a table that shows next to nothing
            // spares. A product that fits worse than the table would only take some of its steps.
            let to_beat = proposal.as_ref().map_or(f64::MIN, |proposal| proposal.undiscounted);
            if let [first, second] = candidate[..]
                && (proposal.is_none()
                    || to_beat > NULL_LOG_BAYES_FACTOR + BINNED_FRACTION * of_least_variance)
                && let Some(trial) =
                    self.try_product([&parents[first], &parents[second]], table.grouping, to_beat)
                && self.is_worth_fitting(&candidate, trial.log_bayes_factor)
            {
                products.insert(trial.log_bayes_factor, &candidate, trial);
            }
            if let Some(Proposal { estimate, .. }) = proposal
                && table.variance_of(&estimate.shifts) > resolution.least_variance
                && self.is_worth_fitting(&candidate, estimate.log_bayes_factor)
            {
                tables.insert(estimate.log_bayes_factor, &candidate, table);
            }
        }
        Ok((tables, products))
    }

    /// Fits those `candidates` that are worth it, and returns the ones that are likelier than not.
    fn admit(&mut self, parents: &[Parent], candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        if candidates.is_empty() {
            return Ok(vec![]);
        }
        let (Shortlist(tables), Shortlist(products)) = self.screen(parents, candidates)?;
        let mut admitted = Vec::new();
        if !products.is_empty() {
            let (pairs, trials): (Vec<_>, _) =
                products.into_iter().map(|(_, pair, trial)| (pair, trial)).unzip();
            admitted.extend(self.add_products(trials).into_iter().zip(pairs));
            // Until they have settled, a table would take what is left of them.
            self.backfit(FURTHER_SWEEPS)?;
        }
        for (_, candidate, mut table) in tables {
            self.problem.progress.check()?;
            if candidate.iter().any(|&at| parents[at].halvings.len() > SCREENING_LAYERS) {
                table =
                    self.interaction(parents, &candidate, MOST_LAYERS).expect("it was screened");
            }
            let columns = candidate.iter().map(|&at| self.columns[parents[at].effect]).collect();
            table.effect = self.prior.add(columns, Status::Free);
            // Effects that hide in each other's noise show only once all are in, so each starts in full.
            let step = table.refit(&mut self.residuals, &mut self.prior, true);
            // The stronger ones may have taken what it showed.
            if self.prior.probability(table.effect) > LEAST_FOR_INTERACTION
                && step.moved > step.least_variance
            {
                self.moved += step.moved;
                admitted.push((table.effect, candidate));
                self.smooth_terms.push(table);
            } else {
                table.remove(&mut self.residuals);
                self.prior.effects[table.effect].status = Status::Dropped;
            }
        }
        if !admitted.is_empty() {
            self.refit_noise();
            self.backfit(FURTHER_SWEEPS)?;
        }
        admitted.retain(|&(effect, _)| self.prior.probability(effect) > 0.5);
        Ok(admitted.into_iter().map(|(_, candidate)| candidate).collect())
    }

    /// The table of a candidate, unless it would be too large. Its effect would be the next one.
    fn interaction(
        &self,
        parents: &[Parent],
        candidate: &Candidate,
        most_layers: usize,
    ) -> Option<SmoothTerm<'a>> {
        let members = || candidate.iter().map(|&at| &parents[at]);
        let halvings = Vec::from_iter(members().map(|parent| &parent.halvings));
        let codes = Vec::from_iter(members().map(|parent| &self.column_of(parent.effect).codes));
        let (interaction, cells) =
            Interaction::new(&halvings, &codes, self.residuals.row_count, most_layers)?;
        // It varies within the clusters if any of its columns does.
        let groupings = members().map(|parent| &self.column_of(parent.effect).grouping);
        let grouping = groupings.min_by(|left, right| left.sharing.total_cmp(&right.sharing))?;
        let effect = self.prior.effects.len();
        Some(SmoothTerm::new(
            effect,
            Smoother::Interaction(interaction),
            cells,
            grouping,
            &self.residuals,
        ))
    }
}
