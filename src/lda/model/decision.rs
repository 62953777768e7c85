//! Priors, costs and the cutoff: what a decision weighs besides the features.

use super::cutoff::Cutoff;
use super::{Lda, needs_two_classes};
use crate::base::error::{Error, Result};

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
        priors.iter_mut().for_each(|prior| *prior /= total);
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
    pub fn with_costs(&self, costs: [f64; 2]) -> Result<Self>
    where
        L: Clone,
    {
        check_positive("costs", &costs, self.classes.len())?;
        Ok(Self { costs: Some(costs), set_cutoff: None, ..self.clone() })
    }

    /// The same two-class fit, which predicts the later label where `weights`·x > `cutoff`.
    /// The [`Cutoff`] of either class's rule or curve is turned to that sign.
    /// Posteriors do not change. Setting priors or costs afterwards computes the cutoff anew.
    /// [`roc`](Self::roc) finds the cutoff for a sensitivity, and has an example.
    ///
    /// # Errors
    /// More than two classes, or a cutoff that is not finite.
    pub fn with_cutoff(&self, cutoff: impl Into<Cutoff>) -> Result<Self>
    where
        L: Clone,
    {
        if self.classes.len() != 2 {
            return Err(needs_two_classes("a cutoff"));
        }
        let cutoff = cutoff.into().checked(false)?.value();
        Ok(Self { set_cutoff: Some(cutoff), costs: None, ..self.clone() })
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

    /// With two classes, the number that `weights`·x must exceed for the later label.
    /// Unless it was [set](Self::with_cutoff), it is the midpoint of the class means, moved by
    /// the priors and costs, and by any allowance for a [small class](Self::calibration). With
    /// more classes there is none.
    #[must_use]
    pub fn cutoff(&self) -> Option<f64> {
        if self.set_cutoff.is_some() {
            return self.set_cutoff;
        }
        let (&[earlier, later], 2) = (self.solution.centres.as_slice(), self.classes.len()) else {
            return None;
        };
        let means = self.scatter.class_means();
        let midpoint = means.column_iter().map(|mean| mean[0].midpoint(mean[1]));
        let midpoint: f64 = midpoint.zip(&self.weights).map(|(mean, weight)| mean * weight).sum();
        // The log-likelihood ratio of the later class rises with the score at this rate.
        let slope = self.calibration() * (later - earlier) * self.length;
        let (shift, weights) = (
            self.allowances().reduce(|earlier, later| earlier - later)?,
            self.log_decision_weights(),
        );
        Some(midpoint + (weights[0] - weights[1] + shift) / slope)
    }

    /// What each class has added to its log-likelihood for the noise in its mean.
    pub(super) fn allowances(&self) -> impl Iterator<Item = f64> {
        self.scatter.classes.values().map(|class| self.solution.allowance / class.count)
    }

    /// What each class adds to its log-likelihood in a decision: ln(prior × cost).
    pub(crate) fn log_decision_weights(&self) -> Vec<f64> {
        let log_cost = |class: usize| self.costs.map_or(0.0, |costs| costs[class].ln());
        self.priors.iter().enumerate().map(|(class, prior)| prior.ln() + log_cost(class)).collect()
    }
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
