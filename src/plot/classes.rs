//! The picture of the classes that contribute most.

use plotters::prelude::{BLACK, Color, Rectangle};
use plotters::style::text_anchor::HPos;

use super::canvas::{BLUE, ChartAxis, LINE, Marker, SKY, Shape};
use super::canvas::{line, render, rows_chart, span, wrapped, write_lines};
use crate::base::error::Result;
use crate::base::real::ratio;
use crate::base::text::percent;
use crate::decomposition::class_table::{ClassTable, FittedClass};

const MOST_CLASSES: usize = 10;
/// The pixels across the chart that a class's words may take.
const WORDS_WIDTH: u32 = 756;

/// The ten largest [contributors](ClassTable::contributors) at `depth`, each in words, with its
/// mean, two standard errors and one standard deviation to each side. Beside it stands its fraction
/// of the variance that all the classes explain. The words count its clusters, if there are any.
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
    let drawn = &all[..all.len().min(MOST_CLASSES)];
    let overall_mean = table.classes(0)?[0].mean;
    let explained: f64 = all.iter().map(|class| class.contribution).sum();
    let shares: Vec<String> =
        drawn.iter().map(|class| percent(ratio(class.contribution, explained))).collect();
    let around = |class: &FittedClass<'_>, reach: f64| [class.mean - reach, class.mean + reach];
    let spread = |class| around(class, class.standard_deviation.unwrap_or(0.0));
    let interval = |class| around(class, 2.0 * class.standard_error.unwrap_or(0.0));
    let ends = drawn.iter().flat_map(|class| [spread(class), interval(class)]).flatten();
    let x = ChartAxis::new("response", span(ends.chain([overall_mean]))?);

    let dot = Marker(Shape::Circle, BLUE);
    let has_errors = drawn.iter().any(|class| class.standard_error.is_some());
    let legend = [
        (dot, if has_errors { "mean ± 2 standard errors" } else { "mean" }.to_string()),
        (Marker(Shape::Bar, SKY), "± standard deviation".into()),
        (Marker(Shape::Line, BLACK), "overall mean".into()),
    ];
    let title =
        format!("{} of {} classes, by their part of what is explained", drawn.len(), all.len());
    let words = drawn.iter().map(|class| wrapped(&table.describe(class), WORDS_WIDTH));
    let words = Vec::from_iter(words);
    let row_height = 33 + LINE as u32 * words.iter().map(Vec::len).max().unwrap_or(1) as u32;
    let pixel = 1.0 / f64::from(row_height);
    render(&title, &legend, 70 + row_height * drawn.len() as u32, |page, body| {
        let mut chart = rows_chart(page, body, &x, &shares)?;
        for (row, (class, lines)) in drawn.iter().zip(&words).enumerate() {
            // The marks go at the foot of the row, and the words just above them.
            let y = 15.0 * pixel - 1.0 - row as f64;
            let [low, high] = spread(class);
            let corners = [(low, y - 6.5 * pixel), (high, y + 6.5 * pixel)];
            chart.draw_series([Rectangle::new(corners, SKY.filled())])?;
            line(&mut chart, [-11.0, 11.0].map(|rise| (overall_mean, y + rise * pixel)), BLACK)?;
            line(&mut chart, interval(class).map(|x| (x, y)), BLUE)?;
            dot.draw(page, chart.backend_coord(&(class.mean, y)), 4, 1.0)?;
            let (left, marks) = chart.backend_coord(&(x.range.start, y));
            write_lines(
                page,
                lines,
                (left + 6, marks - 5 - LINE * lines.len() as i32),
                HPos::Left,
            )?;
        }
        Ok(())
    })
}
