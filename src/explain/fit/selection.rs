//! Which effects stay, and which of those are clear.
//!
//! An effect stays if its inclusion probability is over a half (the median probability model). Both questions
//! are decided by backward elimination: one effect at a time, the least likely first. Twins each look
//! needless beside the other, but only one of them is.

use super::model::{FURTHER_SWEEPS, Model, rounded};
use super::prior::{Prior, Status};
use super::residuals::Design;
use crate::base::error::Result;

impl Model<'_> {
    /// Drops the effects that are not likelier than not, or that hardly change the predictions, and then
    /// all of them if none is clear. Returns which are clear.
    pub(crate) fn select(&mut self) -> Result<Vec<bool>> {
        while let Some(disguised) = self.disguised_effect() {
            self.eliminate(&|_, effect, _| effect != disguised);
            self.wake();
            self.forget_dropped()?;
        }
        while self.eliminate(&|prior, effect, size| prior.probability(effect) > 0.5 && size >= 1.0)
        {
            self.forget_dropped()?;
        }
        // A linear term is judged as if the unclear ones before it were out. Those stay in, though.
        let ridges = self.ridges.clone();
        let prior = self.prior.clone();
        self.eliminate(&|prior, effect, _| prior.is_clear(effect));
        let count = prior.effects.len();
        let is_clear = (0..count).map(|effect| self.prior.is_clear(effect)).collect();
        if (0..count).any(|effect| self.is_free(effect)) {
            self.ridges = ridges;
            self.prior = prior;
        } else {
            self.forget_dropped()?;
        }
        Ok(is_clear)
    }

    pub(crate) fn is_free(&self, effect: usize) -> bool {
        self.prior.status(effect) == Status::Free
    }

    /// Revises each effect, from the weakest up, and drops it unless it is a control or `stays`. That is also given the
    /// squares at stake without it, over the least that is worth listing. Returns whether any was dropped.
    ///
    /// The residuals still allow for the dropped effects until they are [forgotten](Self::forget_dropped).
    fn eliminate(&mut self, stays: &dyn Fn(&Prior, usize, f64) -> bool) -> bool {
        let order = self.weakest_first();
        let Self { residuals, prior, ridges, .. } = self;
        let size_of = |squares, grouping| squares / residuals.resolution(grouping).least_listed;
        let mut sizes = vec![0.0; prior.effects.len()];
        for term in &self.smooth_terms {
            sizes[term.effect] = size_of(term.squares(&term.shifts), term.grouping);
        }
        // Each effect's linear terms, as the position of a ridge regression and that of the term in it.
        let mut places = vec![vec![]; sizes.len()];
        for (position, ridge) in ridges.iter().enumerate() {
            for (at, term) in ridge.terms.iter().enumerate() {
                places[term.effect].push((position, at));
            }
        }
        let mut has_dropped = false;
        for effect in order {
            for &(position, at) in &places[effect] {
                let ridge = &mut ridges[position];
                ridge.revise(at, residuals, prior);
                let at_stake = ridge.squares_at_stake(at);
                sizes[effect] += size_of(at_stake, ridge.terms[at].grouping);
            }
            if prior.status(effect) == Status::Free && !stays(prior, effect, sizes[effect]) {
                has_dropped = true;
                prior.effects[effect].status = Status::Dropped;
                for &(position, at) in &places[effect] {
                    ridges[position].leave_out(at);
                }
            }
        }
        has_dropped
    }

    fn forget_dropped(&mut self) -> Result<()> {
        let is_in = |effect: usize| self.prior.status(effect) != Status::Dropped;
        for mut term in self.smooth_terms.extract_if(.., |term| !is_in(term.effect)) {
            self.moved += term.squares(&term.shifts);
            term.multiply(0.0, &mut self.residuals);
        }
        for ridge in &mut self.ridges {
            self.moved += ridge.apply(&mut self.residuals);
            ridge.retain(&|term| is_in(term.effect));
        }
        self.ridges.retain(|ridge| !ridge.terms.is_empty());
        self.refit_noise();
        self.backfit(FURTHER_SWEEPS)
    }

    /// The effects that are in, by rising Bayes factor. Of equals, the later comes first.
    fn weakest_first(&self) -> Vec<usize> {
        let mut effects = Vec::from_iter((0..self.prior.effects.len()).rev());
        effects.retain(|&effect| self.prior.status(effect) != Status::Dropped);
        effects.sort_by_key(|&effect| rounded(self.prior.effects[effect].log_bayes_factor));
        effects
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
            let source = &self.column_of(best.expect("some are waiting")).source;
            for effect in waiting {
                if self.column_of(effect).source == *source {
                    self.prior.effects[effect].status = Status::Free;
                }
            }
        }
    }
}
