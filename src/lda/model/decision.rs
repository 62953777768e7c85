//! The Bayes decision: the class of least expected cost, given the priors and the costs of errors.
//!
//! With two classes, the log-likelihood ratio is linear in the score, so that decision is one cutoff.

use std::fmt::Debug;

use super::{Lda, find_class};
use crate::base::error::{Error, Result};
use crate::input::AsLabel;
use crate::lda::scatter::class_mean::ClassMean;

/// The error for an operation that needs a single cutoff, on a model of more than two classes.
pub(super) const NEEDS_TWO_CLASSES: Error = Error::Unsupported {
    what: "a rule with one cutoff",
    reason: "it can only separate two classes",
};

/// How likely each class is before its features are seen.
/// See [`Lda::with_priors`](crate::Lda::with_priors).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Priors {
    /// The same for every class, which puts the cutoff midway between two.
    #[default]
    Equal,
    /// The classes' shares of the training rows, as in R and scikit-learn.
    Proportional,
    /// One positive number for each class, sorted by label. Only the ratios matter.
    Given(Vec<f64>),
}

impl<L> Lda<L> {
    /// The same two-class fit, with its sign chosen so that `class` lies above the cutoff.
    ///
    /// The weights, axis, scores and cutoff then have the sign of that class's [rule](Self::rule) and
    /// [ROC curve](Self::roc). By default the positive class is the label that sorts last. The classes
    /// keep their order, and no prediction changes, except that a row exactly on a computed cutoff is
    /// never positive.
    ///
    /// # Errors
    /// More than two classes, or `class` is neither.
    ///
    /// ```
    /// use condmean::Lda;
    ///
    /// let lda = Lda::fit(&[[0.0], [1.0], [4.0], [5.0]], &["Denied", "Denied", "Accepted", "Accepted"])?;
    /// assert_eq!((lda.weights()[0], lda.cutoff()), (-1.0, Some(-2.5)));
    /// let lda = lda.with_positive("Accepted")?;
    /// assert_eq!((lda.weights()[0], lda.cutoff()), (1.0, Some(2.5)));
    /// assert_eq!(lda.positive_class(), Some(&"Accepted"));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use = "this returns a changed copy of the model"]
    pub fn with_positive<Q: Ord + Debug + ?Sized>(&self, class: &Q) -> Result<Self>
    where
        L: Clone + AsLabel<Q>,
    {
        if self.classes.len() != 2 {
            return Err(NEEDS_TWO_CLASSES);
        }
        let mut turned = self.clone();
        if find_class(&self.classes, class)? != self.positive() {
            turned.turn();
        }
        Ok(turned)
    }

    /// Makes the other of two classes the positive one.
    pub(super) fn turn(&mut self) {
        self.weights.neg_mut();
        self.solution.axes.neg_mut();
        self.solution.centres.neg_mut();
        self.set_cutoff = self.set_cutoff.map(opposite_cutoff);
    }

    /// The same fit under other priors. Cutoff and posteriors move; the axes do not.
    ///
    /// # Errors
    /// Given priors that are not one positive number for each class.
    ///
    /// ```
    /// use condmean::{Features, Lda, Priors};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &[0, 0, 1, 1])?;
    /// let wary = lda.with_priors(Priors::Given(vec![0.9, 0.1]))?;
    /// assert!((wary.cutoff().unwrap() - (2.5 + 9.0_f64.ln() / 8.0)).abs() < 1e-12);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use = "this returns a changed copy of the model"]
    pub fn with_priors(&self, priors: Priors) -> Result<Self>
    where
        L: Clone,
    {
        let mut priors = match priors {
            Priors::Equal => vec![1.0; self.classes.len()],
            Priors::Proportional => self.scatter.counts(),
            Priors::Given(priors) => priors,
        };
        check_positive("priors", &priors, self.classes.len())?;
        let total: f64 = priors.iter().sum();
        for prior in priors.iter_mut() {
            *prior /= total;
        }
        check_positive("priors", &priors, self.classes.len())?;
        Ok(Self { priors, set_cutoff: None, ..self.clone() })
    }

    /// The same two-class fit, where `costs[k]` is the cost of misclassifying a member of
    /// class k. Predictions then minimise the expected cost; posteriors do not change.
    ///
    /// # Errors
    /// More than two classes, or a cost that is not positive.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let lda = Lda::fit(Features::row_major(&[0.0, 1.0, 4.0, 5.0], 1), &["fine", "fine", "ill", "ill"])?;
    /// assert_eq!(lda.predict_row(&[2.3])?, "fine");
    /// assert_eq!(lda.with_costs([1.0, 10.0])?.predict_row(&[2.3])?, "ill");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use = "this returns a changed copy of the model"]
    pub fn with_costs(&self, costs: [f64; 2]) -> Result<Self>
    where
        L: Clone,
    {
        check_positive("costs", &costs, self.classes.len())?;
        Ok(Self { costs: Some(costs), set_cutoff: None, ..self.clone() })
    }

    /// The same two-class fit, which predicts `class` where the score for that class exceeds `cutoff`.
    ///
    /// Pass the cutoff with the sign that it has in that class's [rule](Self::rule) or [ROC
    /// curve](Self::roc). `class` becomes the [positive](Self::with_positive) class. Posteriors do not
    /// change. The cutoff overrides the priors and costs until either is set again.
    ///
    /// # Errors
    /// More than two classes, `class` is neither, or a cutoff that is not finite.
    ///
    /// ```
    /// use condmean::Lda;
    ///
    /// let lda = Lda::fit(&[[0.0], [1.0], [4.0], [5.0]], &["Denied", "Denied", "Accepted", "Accepted"])?;
    /// assert_eq!(format!("{:.1}", lda.rule("Accepted")?), "1.0·x0 > 2.5 → Accepted");
    /// let stricter = lda.with_cutoff("Accepted", 4.4)?;
    /// assert_eq!(stricter.predict(&[[4.0], [5.0]])?, ["Denied", "Accepted"]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use = "this returns a changed copy of the model"]
    pub fn with_cutoff<Q: Ord + Debug + ?Sized>(&self, class: &Q, cutoff: f64) -> Result<Self>
    where
        L: Clone + AsLabel<Q>,
    {
        check_cutoff(cutoff)?;
        Ok(Self { set_cutoff: Some(cutoff), ..self.with_positive(class)? })
    }

    /// With two classes, the one above the [cutoff](Self::cutoff). See [`with_positive`](Self::with_positive).
    #[must_use]
    pub fn positive_class(&self) -> Option<&L> {
        (self.classes.len() == 2).then(|| &self.classes[self.positive()])
    }

    /// The position of the positive one of two classes, which is the higher on the axis.
    pub(crate) fn positive(&self) -> usize {
        usize::from(self.solution.centres[1] >= self.solution.centres[0])
    }

    /// What turns a two-class model's scores into scores for the class at `position`: 1 or −1.
    pub(crate) fn sign_for(&self, position: usize) -> f64 {
        if position == self.positive() { 1.0 } else { -1.0 }
    }

    /// Each class's prior probability.
    #[must_use]
    pub fn priors(&self) -> &[f64] {
        &self.priors
    }

    /// The costs of [`with_costs`](Self::with_costs), if any were set.
    #[must_use]
    pub fn costs(&self) -> Option<[f64; 2]> {
        self.costs
    }

    /// With two classes, the cutoff of least expected cost under the priors and costs.
    pub(crate) fn bayes_cutoff(&self) -> Option<f64> {
        if self.classes.len() != 2 {
            return None;
        }
        self.score_at(self.log_decision_weight(0) - self.log_decision_weight(1))
    }

    /// With two classes, the score at which the log-likelihood ratio of class 1 to class 0 is `log_ratio`.
    pub(crate) fn score_at(&self, log_ratio: f64) -> Option<f64> {
        let (&[earlier, later], 2) = (self.solution.centres.as_slice(), self.classes.len()) else {
            return None;
        };
        let mut means = self.scatter.classes.values().map(ClassMean::values);
        let midpoint =
            means.next()?.zip(means.next()?).map(|(earlier, later)| earlier.midpoint(later));
        let midpoint: f64 =
            midpoint.zip(self.weights.as_slice()).map(|(mean, weight)| mean * weight).sum();
        // The ratio changes with the score at this rate.
        let slope = self.calibration() * (later - earlier) * self.length;
        let shift = self.allowances().reduce(|earlier, later| earlier - later)?;
        Some(midpoint + (log_ratio + shift) / slope)
    }

    /// Each class's bias correction for the noise in its mean, which is added to its log-likelihood.
    pub(super) fn allowances(&self) -> impl Iterator<Item = f64> {
        self.scatter.classes.values().map(|class| self.solution.allowance / class.count)
    }

    /// What a `class` adds to its log-likelihood in a decision: ln(prior × cost).
    pub(crate) fn log_decision_weight(&self, class: usize) -> f64 {
        self.priors[class].ln() + self.costs.map_or(0.0, |costs| costs[class].ln())
    }
}

/// The cutoff that divides negated scores as `cutoff` divides the scores. It is one float below
/// −`cutoff`, so that a row exactly on the cutoff keeps its class.
pub(super) fn opposite_cutoff(cutoff: f64) -> f64 {
    (-cutoff).next_down().max(f64::MIN)
}

pub(crate) fn check_cutoff(cutoff: f64) -> Result<()> {
    if cutoff.is_finite() {
        return Ok(());
    }
    Err(Error::invalid("cutoff", format!("{cutoff} is not finite")))
}

/// Refuses anything but one positive, finite number for each class.
pub(crate) fn check_positive(what: &'static str, values: &[f64], classes: usize) -> Result<()> {
    if values.len() != classes {
        return Err(Error::invalid(what, format!("{} given for {classes} classes", values.len())));
    }
    match values.iter().position(|&value| !(value > 0.0 && value.is_finite())) {
        Some(class) => {
            let reason = format!("class {class} has {}, not a positive number", values[class]);
            Err(Error::invalid(what, reason))
        }
        None => Ok(()),
    }
}
