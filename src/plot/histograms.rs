//! The paper's two figures: histograms of the response, and of what random sets of characters leave.

use std::ops::Range;

use plotters::prelude::{Color, RGBColor, Rectangle};

use super::canvas::{
    Chart, ChartAxis, Drawn, Marker, SKY, Shape, VERMILION, axis_title, chart, mark, render, span,
};
use crate::audit::RandomSubsets;
use crate::base::error::{Error, Result};
use crate::base::real::Real;
use crate::input::response::Response;

/// Weights summed in equal bins.
pub(super) struct Histogram {
    range: Range<f64>,
    heights: Vec<f64>,
}

impl Histogram {
    pub(super) fn new(
        range: Range<f64>,
        bins: usize,
        values: impl Iterator<Item = (f64, f64)>,
    ) -> Self {
        let mut heights = vec![0.0; bins];
        for (value, weight) in values {
            let position = (value - range.start) / (range.end - range.start) * bins as f64;
            heights[(position as usize).min(bins - 1)] += weight;
        }
        Self { range, heights }
    }

    /// A number of bins that suits `count` values.
    pub(super) fn bins_for(count: usize) -> usize {
        (2 * count.isqrt()).clamp(10, 60)
    }

    pub(super) fn tallest(&self) -> f64 {
        self.heights.iter().copied().fold(0.0, f64::max)
    }

    /// Draws the bars upwards from `floor`, with heights multiplied by `scale`.
    pub(super) fn draw(
        &self,
        chart: &mut Chart<'_, '_>,
        floor: f64,
        scale: f64,
        colour: RGBColor,
    ) -> Drawn {
        let width = (self.range.end - self.range.start) / self.heights.len() as f64;
        let bar = |(bin, height): (usize, &f64)| {
            let left = self.range.start + bin as f64 * width;
            let mut bar = Rectangle::new(
                [(left, floor), (left + width, floor + height * scale)],
                colour.filled(),
            );
            bar.set_margin(0, 0, 1, 0);
            bar
        };
        chart
            .draw_series(
                self.heights.iter().enumerate().filter(|(_, height)| **height > 0.0).map(bar),
            )
            .map(drop)
    }
}

/// The distribution of the response, called `name`, as shares of the total weight. Whole
/// numbers get bins of whole width.
///
/// # Errors
/// An invalid [`Response`], summarised rows, or a value beyond ±10³⁰⁰.
///
/// ```
/// assert!(condmean::plot::histogram(&[3.0, 4.0, 4.0, 7.0], "score")?.contains("Distribution of score"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn histogram<'a, T: Real>(response: impl Into<Response<'a, T>>, name: &str) -> Result<String> {
    let observations = response.into().validate(&[])?;
    observations.require_rows("a histogram")?;
    observations.check_finite()?;
    let rows =
        || (0..observations.len()).map(|row| observations.get(row)).filter(|row| row.weight > 0.0);
    let values = || rows().map(|row| row.anchor);
    let mut range = span(values())?;
    let mut bins = Histogram::bins_for(observations.len());
    if values().all(|value| value.fract() == 0.0 && value.abs() < 1e9) {
        let low = values().fold(f64::MAX, f64::min);
        let high = values().fold(f64::MIN, f64::max);
        let width = ((high - low + 1.0) / bins.max(40) as f64).ceil();
        bins = ((high - low + 1.0) / width).ceil() as usize;
        range = low - 0.5..low - 0.5 + width * bins as f64;
    }
    let total: f64 = rows().map(|row| row.weight).sum();
    let bars =
        Histogram::new(range.clone(), bins, rows().map(|row| (row.anchor, row.weight / total)));
    let x = ChartAxis::new(axis_title(name).unwrap_or("value".into()), range);
    let y = ChartAxis {
        is_share: true,
        ..ChartAxis::new("share of the rows", 0.0..1.05 * bars.tallest())
    };
    render(&format!("Distribution of {name}"), &[], 400, |_, body| {
        bars.draw(&mut chart(body, &x, &y)?, 0.0, 1.0, SKY)
    })
}

/// The remainders of random sets of characters, with the ranking's own marked.
///
/// # Errors
/// There are no remainders.
///
/// ```
/// use condmean::{Audit, Character, plot};
///
/// let characters = [Character::new("a", [0, 0, 1, 1])?, Character::new("b", [0, 1, 0, 1])?];
/// let subsets = Audit::new(&[1.0, 2.0, 11.0, 12.0], &characters)?.random_subsets(1)?;
/// assert!(plot::random_subsets(&subsets)?.contains("999 random sets"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn random_subsets(subsets: &RandomSubsets) -> Result<String> {
    let RandomSubsets { size, ranked_remainder, remainders, .. } = subsets;
    if remainders.is_empty() {
        return Err(Error::NoRows { column: "remainders".into() });
    }
    let range = span(remainders.iter().chain([ranked_remainder]).copied())?;
    // Equal remainders differ by rounding, which is not worth an axis.
    let range = range.start.min(ranked_remainder - 1e-3)..range.end.max(ranked_remainder + 1e-3);
    let counts = remainders.iter().map(|&remainder| (remainder, 1.0));
    let bars = Histogram::new(range.clone(), Histogram::bins_for(remainders.len()), counts);
    let x = ChartAxis { is_share: true, ..ChartAxis::new("variance left unexplained", range) };
    let y = ChartAxis::new("sets", 0.0..1.05 * bars.tallest());
    let legend = [
        (Marker(Shape::Line, VERMILION), format!("the ranking's first {size}")),
        (Marker(Shape::Bar, SKY), format!("{} random sets", remainders.len())),
    ];
    render(&format!("What {size} characters leave"), &legend, 400, |_, body| {
        let mut chart = chart(body, &x, &y)?;
        bars.draw(&mut chart, 0.0, 1.0, SKY)?;
        mark(&mut chart, *ranked_remainder, VERMILION)
    })
}
