//! Which effects stay, and which of those are clear.
//!
//! Both are decided one effect at a time, the least likely first, and each decision is final before
//! the next is made. Twins each look needless beside the other, but only one of them is.

use super::model::{FURTHER_SWEEPS, Model};
use super::prior::{Prior, Standing};
use crate::base::error::Result;
use crate::base::sorting::sorted_by;
use crate::explain::constants::CLEAR_ODDS;

/// Where the parts of one effect are in a model.
#[derive(Clone, Default)]
struct Places {
    /// The position of a group of lines, and the slope's position in that.
    slopes: Vec<(usize, usize)>,
    component: Option<usize>,
}

impl Prior {
    /// Whether an effect's own evidence pays for its rivals.
    pub(super) fn is_clear(&self, effect: usize) -> bool {
        let belief = &self.beliefs[effect];
        let order = belief.columns.len();
        belief.evidence > (CLEAR_ODDS * (order * order * (self.rivals[order - 1] + 2)) as f64).ln()
    }
}

impl Model<'_> {
    /// Drops the effects that are not likelier than not, or that hardly change the guesses, and then
    /// all of them if none is clear. Returns which are clear.
    pub(super) fn select(&mut self) -> Result<Vec<bool>> {
        while let Some(effect) = self.disguised_effect() {
            self.drop_effect(effect, &self.places()[effect]);
            self.wake();
            self.forget_dropped()?;
        }
        while self.drop_needless() {
            self.forget_dropped()?;
        }
        let is_clear = self.clear_effects();
        let free =
            Vec::from_iter(self.by_evidence().into_iter().filter(|&effect| self.is_free(effect)));
        if !free.is_empty() && !free.iter().any(|&effect| is_clear[effect]) {
            let places = self.places();
            free.into_iter().for_each(|effect| self.drop_effect(effect, &places[effect]));
            self.forget_dropped()?;
        }
        Ok(is_clear)
    }

    pub(super) fn is_free(&self, effect: usize) -> bool {
        self.prior.beliefs[effect].standing == Standing::Free
    }

    /// Returns whether it dropped any.
    fn drop_needless(&mut self) -> bool {
        let (places, mut any) = (self.places(), false);
        for effect in self.by_evidence() {
            let (mut at_stake, mut least) = (0.0, 0.0);
            for &(group, at) in &places[effect].slopes {
                let lines = &mut self.lines[group].0;
                lines.revise(at, &self.residuals, &mut self.prior);
                at_stake += lines.variance_at_stake(at, self.residuals.weight);
                least = self.residuals.resolution(lines.slopes[at].grouping).least_variance;
            }
            if let Some((component, _)) = places[effect].component.map(|at| &self.components[at]) {
                at_stake += component.variance_of(&component.shifts);
                least = self.residuals.resolution(component.grouping).least_variance;
            }
            if self.is_free(effect) && (self.prior.chance(effect) <= 0.5 || at_stake < least) {
                self.drop_effect(effect, &places[effect]);
                any = true;
            }
        }
        any
    }

    fn drop_effect(&mut self, effect: usize, places: &Places) {
        self.prior.beliefs[effect].standing = Standing::Dropped;
        places.slopes.iter().for_each(|&(group, at)| self.lines[group].0.silence(at));
        if let Some(at) = places.component {
            let component = &mut self.components[at].0;
            self.moved += component.variance_of(&component.shifts);
            component.remove(&mut self.residuals);
        }
    }

    fn forget_dropped(&mut self) -> Result<()> {
        let beliefs = &self.prior.beliefs;
        let is_in = |effect: usize| beliefs[effect].standing != Standing::Dropped;
        for (lines, _) in &mut self.lines {
            self.moved += lines.apply(&mut self.residuals);
            lines.retain(|slope| is_in(slope.effect));
        }
        self.lines.retain(|(lines, _)| !lines.slopes.is_empty());
        self.components.retain(|(component, _)| is_in(component.effect));
        self.refit_noise();
        self.backfit(FURTHER_SWEEPS)
    }

    /// A slope is judged as if the unclear ones before it were out, as in backward elimination.
    fn clear_effects(&self) -> Vec<bool> {
        let (mut prior, mut lines, places) =
            (self.prior.clone(), self.lines.clone(), self.places());
        let mut is_clear = vec![false; places.len()];
        for effect in self.by_evidence() {
            let slopes = &places[effect].slopes;
            slopes
                .iter()
                .for_each(|&(group, at)| lines[group].0.revise(at, &self.residuals, &mut prior));
            is_clear[effect] = prior.is_clear(effect);
            if !is_clear[effect] && self.is_free(effect) {
                slopes.iter().for_each(|&(group, at)| lines[group].0.silence(at));
            }
        }
        is_clear
    }

    /// The effects that are in, from the least evidence to the most. Of equals, the later comes first.
    fn by_evidence(&self) -> Vec<usize> {
        let beliefs = &self.prior.beliefs;
        let is_in = |&effect: &usize| beliefs[effect].standing != Standing::Dropped;
        let effects = Vec::from_iter((0..beliefs.len()).rev().filter(is_in));
        let evidence = |effect: &usize| beliefs[*effect].evidence as f32;
        sorted_by(effects, |left, right| evidence(left).total_cmp(&evidence(right)))
    }

    fn places(&self) -> Vec<Places> {
        let mut places = vec![Places::default(); self.prior.beliefs.len()];
        for (group, (lines, _)) in self.lines.iter().enumerate() {
            for (at, slope) in lines.slopes.iter().enumerate() {
                places[slope.effect].slopes.push((group, at));
            }
        }
        for (at, (component, _)) in self.components.iter().enumerate() {
            places[component.effect].component = Some(at);
        }
        places
    }

    /// Lets in the waiting column with the most evidence, again and again, until `most` of the
    /// table's columns are in (forward selection). Returns the columns that are.
    pub(super) fn choose_columns(mut self, most: usize) -> Result<Vec<usize>> {
        loop {
            let (waiting, chosen): (Vec<usize>, Vec<usize>) = self
                .by_evidence()
                .into_iter()
                .partition(|&effect| self.prior.beliefs[effect].standing == Standing::Waiting);
            let chosen = Vec::from_iter(chosen.into_iter().map(|effect| self.offers[effect]));
            let chosen = sorted_by(chosen, Ord::cmp);
            if waiting.is_empty() || self.problem.source_count(&chosen) >= most {
                return Ok(chosen);
            }
            // One sweep fits the newest column, and the next weighs the others against it.
            for _ in 0..2 {
                self.wake();
                self.backfit(1)?;
            }
            let best = self.by_evidence().into_iter().rfind(|effect| waiting.contains(effect));
            let source = self.column_of(best.expect("some are waiting")).source;
            for effect in waiting {
                if self.column_of(effect).source == source {
                    self.prior.beliefs[effect].standing = Standing::Free;
                }
            }
        }
    }
}
