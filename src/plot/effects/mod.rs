//! The picture of an explanation's effects: a panel for each, all on one scale.

mod panel;
mod ruler;

use self::panel::{Panel, ShiftScale};
use super::canvas::{GREY, Marker, Shape, WIDTH, render, span};
use crate::base::error::Result;
use crate::explain::{Digits, Effect, Entry, Explanation, FEWEST_TO_QUOTE};

const MOST_PANELS: usize = 6;
/// The bars of a panel, and the labels along a side of a grid: enough for the months.
const MOST_LABELS: usize = 12;

/// A panel for each of the six leading [effects](Explanation::effects), with its importance. All
/// show shifts from the mean on one scale, in the response's units.
///
/// | effect | panel |
/// | --- | --- |
/// | a numeric column or a date | steps, with a missing level apart; a sharp jump has its tick |
/// | labels, or three columns or more | bars for up to twelve cells: the rises and the falls with the largest rows × shift² |
/// | two columns | a coloured grid with its key, and up to twelve labels a side |
///
/// Four steps or more stand on the column's own axis, unless a long tail would crowd most rows into
/// a corner. Then the bins get equal widths, and the panel says so. The first and the last bin have
/// no outer end, so their width only reflects their rows.
///
/// Fewer than ten rows never set the scale. Steps of so few that stand out from all the others are
/// grey, and stop at its edge. Such a bar is grey too and comes last, or is only counted. Such a
/// cell of a grid is blank.
///
/// # Errors
/// A shift is beyond ±10³⁰⁰.
///
/// ```
/// use condmean::{Explainer, Table, plot};
///
/// let grams: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new().with_numbers("grams", &grams)?;
/// let svg = plot::effects(&Explainer::new().explain(&postage, &table, ["grams"])?)?;
/// assert!(svg.contains("from the mean, 2.6") && svg.contains("grams: 100.0%"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn effects(found: &Explanation) -> Result<String> {
    let (all, digits) = (found.effects(), Digits::of(found));
    let (drawn, mean) = (&all[..all.len().min(MOST_PANELS)], digits.plain(found.mean()));
    if drawn.is_empty() {
        let title = format!("No column is chosen, so every guess is the mean, {mean}");
        return render(&title, &[], 10, |_, _| Ok(()));
    }
    let mut title = format!("Each effect's importance, and its shifts from the mean, {mean}");
    if drawn.len() < all.len() {
        title += &format!(" ({} of {} effects)", drawn.len(), all.len());
    }
    let scale = ShiftScale { range: span(drawn.iter().flat_map(reach).chain([0.0]))?, digits };
    let panels = Vec::from_iter(drawn.iter().map(|effect| Panel::new(effect, &scale)));
    let grey = format!("fewer than {FEWEST_TO_QUOTE} rows; stops at the edge of the scale");
    let grey = (Marker(Shape::Bar, GREY), grey);
    let legend = Vec::from_iter(panels.iter().any(Panel::has_grey_marks).then_some(grey));

    // Each panel goes into the shorter of two columns.
    let (mut heights, mut corners) = ([0, 0], Vec::new());
    for panel in &panels {
        let column = usize::from(heights[1] < heights[0]);
        corners.push((column as u32 * WIDTH / 2, heights[column]));
        heights[column] += panel.height();
    }
    render(&title, &legend, heights[0].max(heights[1]) as u32, |_, body| {
        let mut placed = panels.iter().zip(corners);
        placed.try_for_each(|(panel, (left, top))| panel.draw(&body.margin(top, 0, left, 0)))
    })
}

fn has_enough_rows(cell: &&Entry) -> bool {
    cell.rows >= FEWEST_TO_QUOTE
}

/// The sum of squares that a cell accounts for, by which the most telling ones are chosen.
fn squares(cell: &Entry) -> f64 {
    cell.rows as f64 * cell.shift * cell.shift
}

/// The root mean square of the shifts over the rows.
fn typical_shift(effect: &Effect) -> f64 {
    let rows: f64 = effect.entries.iter().map(|cell| cell.rows as f64).sum();
    (effect.entries.iter().map(squares).sum::<f64>() / rows.max(1.0)).sqrt()
}

/// The shifts that the scale must hold. Without two cells of enough rows, no single cell is
/// trusted with that, and twice the typical shift stands for them all.
///
/// The narrow steps of a smooth curve bear each other out, so the scale also holds all of a curve
/// but its few highest and lowest rows.
fn reach(effect: &Effect) -> Vec<f64> {
    let large = effect.entries.iter().filter(has_enough_rows);
    let mut shifts = Vec::from_iter(large.map(|cell| cell.shift));
    if shifts.len() < 2 {
        shifts.extend([-2.0, 2.0].map(|times| times * typical_shift(effect)));
    }
    if is_curve(effect) {
        let mut rising = Vec::from_iter(&effect.entries);
        rising.sort_by(|left, right| left.shift.total_cmp(&right.shift));
        shifts.extend(shift_after_few_rows(rising.iter().copied()));
        shifts.extend(shift_after_few_rows(rising.iter().copied().rev()));
    }
    shifts
}

fn shift_after_few_rows<'a>(mut cells: impl Iterator<Item = &'a Entry>) -> Option<f64> {
    let mut rows = 0_u64;
    let cell = cells.find(|cell| {
        rows = rows.saturating_add(cell.rows);
        rows >= FEWEST_TO_QUOTE
    });
    cell.map(|cell| cell.shift)
}

fn is_curve(effect: &Effect) -> bool {
    matches!(&effect.axes[..], [axis] if axis.bins().is_some())
}
