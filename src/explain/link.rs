//! How a sum of effects becomes a guess.

/// The scale on which the effects of an [`Explanation`](crate::Explanation) add up.
///
/// With s for the sum of a row's parts, the guess is g⁻¹(g(mean) + s) for the link g.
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
}

/// Turns the sum of a row's parts into its guess. A sum of 0 gives the mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InverseLink {
    pub(crate) link: Link,
    pub(crate) mean: f64,
    pub(crate) limits: (f64, f64),
    /// Under a log link, the highest sum of any fitted row. So that no guess can explode, only numbers
    /// beyond their range can raise a sum above it, and the exponential there gives way to its tangent.
    pub(crate) highest_sum: Option<f64>,
}

impl InverseLink {
    /// The sum that counts, for a row whose numbers' being `beyond` their ranges adds this to it.
    pub(super) fn capped(&self, sum: f64, beyond: f64) -> f64 {
        self.highest_sum.map_or(sum, |highest| sum.min(highest + beyond.max(0.0)))
    }

    /// The guess less the mean, without the digits that a large mean would cost.
    #[inline]
    pub(super) fn gap(&self, sum: f64) -> f64 {
        let gap = match self.link {
            Link::Identity => sum,
            _ => self.guess(sum) - self.mean,
        };
        gap.max(self.limits.0 - self.mean).min(self.limits.1 - self.mean)
    }

    #[inline]
    pub(super) fn guess(&self, sum: f64) -> f64 {
        let guess = match self.link {
            Link::Identity => self.mean + sum,
            Link::Log => {
                let within = sum.min(self.highest_sum.unwrap_or(sum));
                self.mean * within.exp() * (1.0 + (sum - within))
            }
            Link::Logit => self.mean / (self.mean + (1.0 - self.mean) * (-sum).exp()),
        };
        guess.max(self.limits.0).min(self.limits.1)
    }

    /// What a row's parts are multiplied by to become contributions, which add up to its
    /// [`gap`](Self::gap). It is the slope of a chord of the inverse link, or of its tangent at 0.
    #[inline]
    pub(super) fn chord(&self, sum: f64) -> f64 {
        match self.link {
            Link::Identity if sum == 0.0 => 1.0,
            Link::Log if sum.abs() < 1e-9 => self.mean,
            Link::Logit if sum.abs() < 1e-9 => self.mean * (1.0 - self.mean),
            _ => self.gap(sum) / sum,
        }
    }
}
