//! The picture of the classes that contribute most.

use plotters::prelude::{BLACK, Color, Rectangle};
use plotters::style::text_anchor::HPos;

use super::canvas::{Axis, BLUE, Marker, SKY, Shape};
use super::canvas::{line, render, rows_chart, shortened, span, write};
use crate::base::error::Result;
use crate::base::real::ratio;
use crate::base::text::percent;
use crate::decomposition::class_table::{ClassTable, FittedClass};

const MOST_CLASSES: usize = 10;
/// The letters that fit across the chart.
const LONGEST_LINE: usize = 84;

/// The ten largest [contributors](ClassTable::contributors) at `depth`, each in words, with its
/// mean, two standard errors and one standard deviation to each side. Beside it stands its part
/// of the variance that all the classes explain.
///
/// # Errors
/// `depth` exceeds the number of characters, or a value is beyond 10³⁰⁰.
///
/// ```
/// use condmean::{Character, ClassTable, plot};
///
/// let table = ClassTable::new(&[1.0, 3.0, 8.0], &[Character::new("region", ["n", "n", "s"])?])?;
/// let svg = plot::classes(&table, 1)?;
/// assert!(svg.contains("region s: 1 row, mean 8") && svg.contains("66.7%"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn classes(table: &ClassTable, depth: usize) -> Result<String> {
    let all = table.contributors(depth)?;
    let (drawn, overall_mean) = (&all[..all.len().min(MOST_CLASSES)], table.classes(0)?[0].mean);
    let explained: f64 = all.iter().map(|class| class.contribution).sum();
    let shares: Vec<String> =
        drawn.iter().map(|class| percent(ratio(class.contribution, explained))).collect();
    let around = |class: &FittedClass<'_>, reach: f64| [class.mean - reach, class.mean + reach];
    let spread = |class| around(class, class.standard_deviation.unwrap_or(0.0));
    let doubt = |class| around(class, 2.0 * class.standard_error.unwrap_or(0.0));
    let ends = drawn.iter().flat_map(|class| [spread(class), doubt(class)]).flatten();
    let x = Axis::new("response", span(ends.chain([overall_mean]))?);

    let dot = Marker(Shape::Circle, BLUE);
    let legend = [
        (dot, "mean ± 2 standard errors".to_string()),
        (Marker(Shape::Bar, SKY), "± standard deviation".into()),
        (Marker(Shape::Line, BLACK), "overall mean".into()),
    ];
    let title =
        format!("{} of {} classes, by their part of what is explained", drawn.len(), all.len());
    render(&title, &legend, 70 + 50 * drawn.len() as u32, |page, body| {
        let mut chart = rows_chart(page, body, &x, &shares)?;
        for (row, class) in drawn.iter().enumerate() {
            // The words take the upper half of the row, and the marks the lower.
            let (top, y) = (-(row as f64), -0.7 - row as f64);
            let [low, high] = spread(class);
            chart
                .draw_series([Rectangle::new([(low, y - 0.13), (high, y + 0.13)], SKY.filled())])?;
            line(&mut chart, [(overall_mean, y - 0.22), (overall_mean, y + 0.22)], BLACK)?;
            line(&mut chart, doubt(class).map(|x| (x, y)), BLUE)?;
            dot.draw(page, chart.backend_coord(&(class.mean, y)), 4, 1.0)?;
            let (left, middle) = chart.backend_coord(&(x.range.start, top - 0.27));
            let words = shortened(&table.describe(class), LONGEST_LINE);
            write(page, &words, (left + 6, middle), HPos::Left)?;
        }
        Ok(())
    })
}
