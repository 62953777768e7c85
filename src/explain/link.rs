//! How a sum of effects becomes a prediction.

/// The scale on which the effects of an [`Explanation`](crate::Explanation) add up.
///
/// With s for the sum of a row's terms, the prediction is g⁻¹(g(mean) + s) for the link g.
///
/// ```
/// use condmean::{Character, Explainer, Link, Table};
///
/// // A large store sells three times as much, and a promotion doubles that.
/// let bit = |name, bit: u32| Character::new(name, (0..40).map(|row| row >> bit & 1));
/// let table = Table::new().with_character(bit("large", 0)?)?.with_character(bit("promotion", 1)?)?;
/// let sales = [10.0, 30.0, 20.0, 60.0].repeat(10);
/// let found = Explainer::new().explain(&sales, &table, ["large", "promotion"])?;
/// assert_eq!((found.link(), found.effects().len()), (Link::Log, 2));
/// let sizes = found.effects()[0].cells();
/// assert_eq!(format!("{:.2}", sizes[1].factor.unwrap() / sizes[0].factor.unwrap()), "3.00");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Link {
    /// Effects add to the mean.
    Identity,
    /// Effects multiply the mean. The response must have no negative value.
    Log,
    /// Effects multiply the odds, mean / (1 − mean). The response must lie from 0 to 1.
    Logit,
}

impl Link {
    pub(super) fn of(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
        }
    }

    #[inline]
    pub(super) fn inverse(self, sum: f64) -> f64 {
        match self {
            Self::Identity => sum,
            Self::Log => sum.exp(),
            Self::Logit => 1.0 / (1.0 + (-sum).exp()),
        }
    }

    /// The slope of the inverse link where it gives this `mean`. Each link is the canonical one of its
    /// family, so this is the variance function too.
    #[inline]
    pub(super) fn slope_at(self, mean: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Log => mean,
            Self::Logit => mean * (1.0 - mean),
        }
    }

    /// The cumulant function of the family, whose derivative is the inverse link.
    #[inline]
    pub(super) fn cumulant(self, sum: f64) -> f64 {
        match self {
            Self::Identity => sum * sum / 2.0,
            Self::Log => sum.exp(),
            Self::Logit => sum.max(0.0) + (1.0 + (-sum.abs()).exp()).ln(),
        }
    }
}

/// Turns the sum of a row's terms into its prediction. A sum of 0 gives the mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InverseLink {
    pub(crate) link: Link,
    pub(crate) mean: f64,
    pub(crate) limits: (f64, f64),
    /// Under a log link, the highest sum of any fitted row, apart from the trends of dates.
    pub(crate) highest_sum: Option<f64>,
}

impl InverseLink {
    /// Keeps the `sums` under a log link from exploding.
    ///
    /// Only time may raise a prediction exponentially above those that were fitted. So the sum without its
    /// `trends`, and without what the other slopes add `beyond` their ranges, is held at the highest fitted one. The
    /// rise beyond then goes on along the exponential's tangent.
    pub(super) fn cap(
        &self,
        sums: &mut [f64],
        trends: &[f64],
        beyond: &[f64],
        as_in_format_3: bool,
    ) {
        let Some(highest) = self.highest_sum else { return };
        for ((sum, trend), beyond) in sums.iter_mut().zip(trends).zip(beyond) {
            let mut rise = beyond.max(0.0);
            if as_in_format_3 {
                rise = rise.min(*sum - highest).max(0.0);
            }
            *sum = (*sum - rise).min(trend + highest) + rise.ln_1p();
        }
    }

    /// The prediction less the mean, without the digits that a large mean would cost.
    #[inline]
    pub(super) fn deviation(&self, sum: f64) -> f64 {
        let deviation = match self.link {
            Link::Identity => sum,
            _ => self.prediction(sum) - self.mean,
        };
        deviation.max(self.limits.0 - self.mean).min(self.limits.1 - self.mean)
    }

    #[inline]
    pub(super) fn prediction(&self, sum: f64) -> f64 {
        let prediction = match self.link {
            Link::Identity => self.mean + sum,
            Link::Log => self.mean * sum.exp(),
            Link::Logit => self.mean / (self.mean + (1.0 - self.mean) * (-sum).exp()),
        };
        prediction.max(self.limits.0).min(self.limits.1)
    }

    /// What a row's terms are multiplied by to become contributions, which add up to its
    /// [`deviation`](Self::deviation). It is the slope of a chord of the inverse link, or of its tangent at 0.
    #[inline]
    pub(super) fn chord(&self, sum: f64) -> f64 {
        let shortest = if self.link == Link::Identity { 0.0 } else { 1e-9 };
        if sum.abs() <= shortest {
            self.link.slope_at(self.mean)
        } else {
            self.deviation(sum) / sum
        }
    }
}
