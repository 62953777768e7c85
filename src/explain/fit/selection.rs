//! Which effects stay, and which of those are clear.
//!
//! An effect stays if its inclusion probability is over a half (the median probability model). Both questions
//! are decided by backward elimination: one effect at a time, the least likely first. Twins each look
//! needless beside the other, but only one of them is.

use super::model::{FURTHER_SWEEPS, Model, rounded};
use super::prior::Status;
use crate::base::error::Result;

/// Where the terms of one effect are in a model.
#[derive(Clone, Default)]
struct Places {
    /// The position of a ridge regression, and the term's position in that.
    linear: Vec<(usize, usize)>,
    smooth: Option<usize>,
}

impl Model<'_> {
    /// Drops the effects that are not likelier than not, or that hardly change the predictions, and then
    /// all of them if none is clear. Returns which are clear.
    pub(crate) fn select(&mut self) -> Result<Vec<bool>> {
        while let Some(effect) = self.disguised_effect() {
            self.drop_effect(effect, &self.places()[effect]);
            self.wake();
            self.forget_dropped()?;
        }
        while self.drop_needless() {
            self.forget_dropped()?;
        }
        let is_clear = self.clear_effects();
        let mut free = self.weakest_first();
        free.retain(|&effect| self.is_free(effect));
        if !free.is_empty() && !free.iter().any(|&effect| is_clear[effect]) {
            let places = self.places();
            for effect in free {
                self.drop_effect(effect, &places[effect]);
            }
            self.forget_dropped()?;
        }
        Ok(is_clear)
    }

    pub(crate) fn is_free(&self, effect: usize) -> bool {
        self.prior.status(effect) == Status::Free
    }

    /// Returns whether it dropped any.
    fn drop_needless(&mut self) -> bool {
        let places = self.places();
        let mut has_dropped = false;
        for effect in self.weakest_first() {
            let mut at_stake = 0.0;
            let mut least = 0.0;
            for &(ridge, at) in &places[effect].linear {
                let ridge = &mut self.ridges[ridge];
                ridge.revise(at, &self.residuals, &mut self.prior);
                at_stake += ridge.squares_at_stake(at) / self.residuals.weight;
                least = self.residuals.resolution(ridge.terms[at].grouping).least_variance;
            }
            if let Some(term) = places[effect].smooth.map(|at| &self.smooth_terms[at]) {
                at_stake += term.variance_of(&term.shifts);
                least = self.residuals.resolution(term.grouping).least_variance;
            }
            if self.is_free(effect) && (self.prior.probability(effect) <= 0.5 || at_stake < least) {
                self.drop_effect(effect, &places[effect]);
                has_dropped = true;
            }
        }
        has_dropped
    }

    fn drop_effect(&mut self, effect: usize, places: &Places) {
        self.prior.effects[effect].status = Status::Dropped;
        for &(ridge, at) in &places.linear {
            self.ridges[ridge].silence(at);
        }
        if let Some(term) = places.smooth.map(|at| &mut self.smooth_terms[at]) {
            self.moved += term.variance_of(&term.shifts);
            term.remove(&mut self.residuals);
        }
    }

    fn forget_dropped(&mut self) -> Result<()> {
        let is_in = |effect: usize| self.prior.status(effect) != Status::Dropped;
        for ridge in &mut self.ridges {
            self.moved += ridge.apply(&mut self.residuals);
            ridge.retain(&|term| is_in(term.effect));
        }
        self.ridges.retain(|ridge| !ridge.terms.is_empty());
        self.smooth_terms.retain(|term| is_in(term.effect));
        self.products.retain(|product| is_in(product.effect));
        self.refit_noise();
        self.backfit(FURTHER_SWEEPS)
    }

    /// A linear term is judged as if the unclear ones before it were out.
    fn clear_effects(&self) -> Vec<bool> {
        let mut prior = self.prior.clone();
        let mut ridges = self.ridges.clone();
        let places = self.places();
        let mut is_clear = vec![false; places.len()];
        for effect in self.weakest_first() {
            for &(ridge, at) in &places[effect].linear {
                ridges[ridge].revise(at, &self.residuals, &mut prior);
            }
            is_clear[effect] = prior.is_clear(effect);
            if !is_clear[effect] && self.is_free(effect) {
                for &(ridge, at) in &places[effect].linear {
                    ridges[ridge].silence(at);
                }
            }
        }
        is_clear
    }

    /// The effects that are in, by rising Bayes factor. Of equals, the later comes first.
    fn weakest_first(&self) -> Vec<usize> {
        let mut effects = Vec::from_iter((0..self.prior.effects.len()).rev());
        effects.retain(|&effect| self.prior.status(effect) != Status::Dropped);
        effects.sort_by_key(|&effect| rounded(self.prior.effects[effect].log_bayes_factor));
        effects
    }

    fn places(&self) -> Vec<Places> {
        let mut places = vec![Places::default(); self.prior.effects.len()];
        for (position, ridge) in self.ridges.iter().enumerate() {
            for (at, term) in ridge.terms.iter().enumerate() {
                places[term.effect].linear.push((position, at));
            }
        }
        for (at, term) in self.smooth_terms.iter().enumerate() {
            places[term.effect].smooth = Some(at);
        }
        places
    }

    /// Forward selection: lets in the waiting column with the highest Bayes factor, again and again, until
    /// `most` of the table's columns are in. Returns the columns that are.
    pub(crate) fn choose_columns(mut self, most: usize) -> Result<Vec<usize>> {
        loop {
            let (waiting, chosen): (Vec<usize>, Vec<usize>) = (0..self.columns.len())
                .partition(|&effect| self.prior.status(effect) == Status::Waiting);
            let chosen = Vec::from_iter(chosen.into_iter().map(|effect| self.columns[effect]));
            if waiting.is_empty() || self.problem.source_count(&chosen) >= most {
                return Ok(chosen);
            }
            // One sweep fits the newest column, and the next weighs the others against it.
            for _ in 0..2 {
                self.wake();
                self.backfit(1)?;
            }
            let best = self.weakest_first().into_iter().rfind(|effect| waiting.contains(effect));
            let source = self.column_of(best.expect("some are waiting")).source;
            for effect in waiting {
                if self.column_of(effect).source == source {
                    self.prior.effects[effect].status = Status::Free;
                }
            }
        }
    }
}
