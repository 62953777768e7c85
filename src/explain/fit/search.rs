//! The search for interactions: pairs of the leading columns, and then a third column for each pair that got in.

use std::cmp::Reverse;

use super::interaction::Interaction;
use super::model::{FURTHER_SWEEPS, Model, rounded};
use super::parent::{MOST_LAYERS, Parent};
use super::prior::Status;
use super::smooth::{SmoothTerm, Smoother};
use crate::base::error::Result;
use crate::explain::constants::NULL_LOG_BAYES_FACTOR;
use crate::explain::totals::{Totals, cell_sums, squares};

/// Interactions are sought among this many columns, so that time stays linear in their number.
const MOST_PARENTS: usize = 20;
/// This many pairs are fitted at most, and as many triples.
const MOST_ADMITTED: usize = 40;
/// Candidates are screened with this many layers: up to eight bins of each number.
const SCREENING_LAYERS: usize = 3;
/// A table's bins hold at least this fraction of a product's variance, even of long-tailed numbers.
const BINNED_FRACTION: f64 = 0.25;

/// The positions of an interaction's columns among the parents, in rising order.
type Candidate = Vec<usize>;

/// Puts an `entry` into a list of those with the highest Bayes factors, from the highest down. Of equals, the
/// earlier stays ahead.
fn shortlist<T>(list: &mut Vec<(i64, T)>, log_bayes_factor: f64, entry: T) {
    let key = rounded(log_bayes_factor);
    list.insert(list.partition_point(|other| other.0 >= key), (key, entry));
    list.truncate(MOST_ADMITTED);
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
                let mut triple = vec![pair[0], pair[1], third];
                triple.sort_unstable();
                triples.push(triple);
            }
        }
        triples.sort();
        triples.dedup();
        self.admit(&parents, triples).map(drop)
    }

    /// The columns with the largest main effects, and after them those with the highest Bayes factors.
    fn parents(&self) -> Vec<Parent<'a>> {
        let mut columns = Vec::new();
        for (effect, shifts) in self.main_effects().iter().enumerate() {
            let weights = cell_sums(&self.column_of(effect).codes, &self.residuals.weights);
            let mut totals = Totals::of_values(shifts, &weights);
            totals.centre();
            columns.push((effect, totals));
        }
        columns.sort_by_cached_key(|(effect, totals)| {
            let size =
                totals.explained_squares() * f64::from(self.prior.probability(*effect) > 0.5);
            Reverse([size, self.prior.effects[*effect].log_bayes_factor].map(rounded))
        });
        let parent = |(effect, totals)| {
            Parent::new(effect, self.column_of(effect), totals, self.residuals.row_count)
        };
        columns.into_iter().take(MOST_PARENTS).map(parent).collect()
    }

    /// Fits the tables and the products of those `candidates` that are worth it, and returns the candidates
    /// that are likelier than not.
    fn admit(
        &mut self,
        parents: &[Parent<'a>],
        candidates: Vec<Candidate>,
    ) -> Result<Vec<Candidate>> {
        self.prior.add_family(candidates.len());
        let members =
            |candidate: &Candidate| Vec::from_iter(candidate.iter().map(|&at| &parents[at]));
        let least = self.prior.least_worth_fitting();
        let mut tables = Vec::new();
        let mut products = Vec::new();
        for candidate in candidates {
            self.problem.progress.check()?;
            let members = members(&candidate);
            let Some(table) = self.interaction(&members, SCREENING_LAYERS) else { continue };
            let totals = table.partial_residuals(&self.residuals);
            let resolution = self.residuals.resolution(table.grouping);
            let estimate = table.estimate(totals.clone(), &resolution);
            // The log Bayes factor of an effect that is just worth listing.
            let of_least_effect = resolution.least_listed / resolution.noise / 2.0;
            // A product's trial takes many passes over the rows, which a table that shows next to nothing
            // spares. A product that fits worse than the table would only take some of its steps.
            let to_beat = estimate.as_ref().map_or(f64::MIN, |table| table.log_bayes_factor);
            if let [first, second] = members[..]
                && (estimate.is_none()
                    || to_beat
                        > NULL_LOG_BAYES_FACTOR + BINNED_FRACTION * least.max(of_least_effect))
                && let Some(trial) =
                    self.try_product([first, second], table.grouping, to_beat.max(least))
            {
                shortlist(&mut products, trial.log_bayes_factor, (candidate.clone(), trial));
            }
            if let Some(estimate) = estimate
                && squares(&estimate.shifts, &totals.weights) > resolution.least_listed
                && to_beat > least
            {
                shortlist(&mut tables, to_beat, candidate);
            }
        }

        let mut admitted = Vec::new();
        let mut trials = Vec::new();
        for (_, (pair, mut trial)) in products {
            trial.term.effect = self.add_effect(&members(&pair));
            admitted.push((trial.term.effect, pair));
            trials.push(trial);
        }
        if !trials.is_empty() {
            self.add_products(trials)?;
        }
        for (_, candidate) in tables {
            self.problem.progress.check()?;
            let members = members(&candidate);
            let mut table = self.interaction(&members, MOST_LAYERS).expect("it was screened");
            table.effect = self.add_effect(&members);
            // Effects that hide in each other's noise show only once all are in, so each starts in full.
            let step = table.refit(&mut self.residuals, &mut self.prior, true);
            // The stronger ones may have taken what it showed.
            if self.prior.effects[table.effect].log_bayes_factor > self.prior.least_worth_fitting()
                && step > self.residuals.resolution(table.grouping).least_listed
            {
                self.moved += step;
                admitted.push((table.effect, candidate));
                self.smooth_terms.push(table);
            } else {
                table.multiply(0.0, &mut self.residuals);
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

    fn add_effect(&mut self, members: &[&Parent<'_>]) -> usize {
        self.prior
            .add(members.iter().map(|parent| self.columns[parent.effect]).collect(), Status::Free)
    }

    /// The table of some columns, unless it would be too large. It has no effect yet.
    fn interaction(&self, members: &[&Parent<'a>], most_layers: usize) -> Option<SmoothTerm<'a>> {
        let (table, cells) = Interaction::new(members, self.residuals.row_count, most_layers)?;
        // It varies within the clusters if any of its columns does.
        let groupings = members.iter().map(|parent| parent.column.grouping);
        let grouping = groupings.min_by(|left, right| left.sharing.total_cmp(&right.sharing))?;
        Some(SmoothTerm::new(0, Smoother::Interaction(table), cells, grouping))
    }
}
