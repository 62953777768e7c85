//! The size of a control's effect, with its interval.

/// One coefficient of a [control](crate::Explainer::start_with): a number's slope, or a level's difference
/// from the first level, with the other chosen columns held fixed.
///
/// Under the log or the logit [link](crate::Link) it is a ratio, of means or of odds, and no effect is 1.
///
/// The interval is estimate ± t·√v on the scale of the link. Here v is the sandwich variance of the joint
/// regression (HC3), summed by [clusters](crate::Response::clusters) if there are any, or else by blocks of
/// time if there is a date. So it holds where the noise is uneven. A confounder that is not a control may be
/// shrunk or left out, and can then bias the estimate.
///
/// ```
/// use condmean::{Character, Explainer, Table};
///
/// // Simulated scores, which a course raises by 2.
/// let arm = Character::new("arm", (0..200).map(|row| ["control", "course"][row % 2]))?;
/// let scores: Vec<f64> = (0..200).map(|row| f64::from(2 * (row % 2) + row / 2 % 10)).collect();
/// let table = Table::new().with_character(arm)?;
/// let found = Explainer::new().start_with(["arm"]).explain(&scores, &table, ["arm"])?;
///
/// let course = &found.effects()[0].coefficients()[0];
/// assert_eq!(course.level.as_deref(), Some("course"));
/// assert!((course.estimate - 2.0).abs() < 1e-6);
/// assert_eq!(format!("{:.1?}", course.interval), "[1.2, 2.8]");
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Coefficient {
    /// The level that is compared, or `None` for a slope. The missing level reads `(missing)`.
    pub level: Option<String>,
    /// The level that it is compared with, or `None` for a slope.
    pub baseline: Option<String>,
    /// The difference or the ratio between the two levels, or for each unit of a number. Dates count in
    /// seconds. Where a number's effect is curved, this is the slope of the line that fits the curve best.
    pub estimate: f64,
    /// The ends of its 95% confidence interval.
    pub interval: [f64; 2],
}

impl Coefficient {
    /// The same on another scale, which a rising function gives.
    pub(super) fn map(&self, rescaled: &dyn Fn(f64) -> f64) -> Self {
        let finite = |figure: f64| rescaled(figure).clamp(f64::MIN, f64::MAX);
        Self {
            estimate: finite(self.estimate),
            interval: self.interval.map(finite),
            ..self.clone()
        }
    }
}
