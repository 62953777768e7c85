//! The picture of a ROC curve.

use super::canvas::{BLUE, ChartAxis, GREY, Marker, Shape, VERMILION, chart, line, render};
use crate::base::error::Result;
use crate::base::text::{percent, significant};
use crate::lda::{Roc, RocPoint};

/// The curve is drawn to within one part in this many, which is finer than a pixel.
const RESOLUTION: f64 = 1000.0;

/// A [`Roc`] curve above the diagonal of chance, with a `chosen` point marked.
///
/// # Errors
/// Only if the drawing itself fails.
///
/// ```
/// use condmean::{Roc, plot};
///
/// let roc = Roc::new(&[1.0, 2.0, 3.0, 4.0], &[0, 1, 0, 1], &1)?;
/// let svg = plot::roc(&roc, Some(roc.at_sensitivity(0.9)?))?;
/// assert!(svg.contains("AUC 0.750") && svg.contains("cutoff 1.5"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn roc(roc: &Roc, chosen: Option<RocPoint>) -> Result<String> {
    let coordinates = |point: &RocPoint| (1.0 - point.specificity, point.sensitivity);
    let mut curve: Vec<(f64, f64)> = roc.points().iter().map(coordinates).collect();
    curve.dedup_by_key(|&mut (x, y)| [x, y].map(|share| (share * RESOLUTION) as u32));

    let dot = Marker(Shape::Circle, VERMILION);
    let mut legend = vec![
        (Marker(Shape::Line, BLUE), roc.to_string()),
        (Marker(Shape::Line, GREY), "chance".into()),
    ];
    legend.extend(chosen.map(|RocPoint { cutoff, sensitivity, specificity }| {
        let [sensitivity, specificity] =
            [sensitivity, specificity].map(|share| percent(Some(share)));
        let cutoff = significant(cutoff, 4);
        (dot, format!("cutoff {cutoff}: sensitivity {sensitivity}, specificity {specificity}"))
    }));
    let [x, y] = ["false positive rate (1 − specificity)", "sensitivity"]
        .map(|title| ChartAxis { is_share: true, ..ChartAxis::new(title, -0.01..1.01) });
    render("ROC curve", &legend, 640, |page, body| {
        // The margins make the chart about square.
        let body = body.margin(0, 0, 90, 90);
        let mut chart = chart(&body, &x, &y)?;
        line(&mut chart, [(0.0, 0.0), (1.0, 1.0)], GREY)?;
        line(&mut chart, curve, BLUE)?;
        chosen.map_or(Ok(()), |point| {
            dot.draw(page, chart.backend_coord(&coordinates(&point)), 6, 1.0)
        })
    })
}
