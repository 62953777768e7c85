//! The picture of an explanation's effects: a panel for each, all on one scale.

mod panel;
mod ruler;
mod scale;

use plotters::style::text_anchor::HPos;

use self::panel::Panel;
use self::scale::ValueScale;
use super::canvas::{GREY, LINE, Marker, Shape, WIDTH, render, write};
use crate::base::error::Result;
use crate::base::text::percent;
use crate::explain::{Digits, Effect, Entry, Explanation, FEWEST_TO_QUOTE, GroupedEffects, Link};

const MOST_PANELS: usize = 6;
/// The bars of a panel, and the labels along a side of a grid: enough for the months.
const MOST_LABELS: usize = 12;

/// A panel for each of the six leading [clear](Effect::is_clear) effects and for each control, with its importance. The
/// others are counted, and the title gives the share on new rows. All panels have one scale: of
/// shifts from the mean, or under a [`Link`] of factors, spaced by their logarithms.
///
/// | effect | panel |
/// | --- | --- |
/// | a numeric column or a date | its line or its steps, with a missing level apart; a single number that stands out, or a sharp jump, has its tick |
/// | a factor, or three columns or more | bars for up to twelve cells: the rises and the falls with the largest rows × shift² |
/// | two columns | a coloured grid of up to twelve labels a side, with its figures where they fit, or else a key |
///
/// A line, or four steps or more, stand on the column's own axis, unless a long tail would crowd
/// most rows into a corner. Then the bins get equal widths, as in a grid, and the panel says so.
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
    let all = found.effects();
    let digits = Digits::of(found);
    let mean = digits.mean(found.mean());
    if all.is_empty() {
        let title = format!("No column is chosen, so every prediction is the mean, {mean}");
        return render(&title, &[], 10, |_, _| Ok(()));
    }
    let GroupedEffects { shown: drawn, others, uncertain } = found.grouped_effects(MOST_PANELS);
    let title = match found.cross_validated_share() {
        None => "The effects, whose share on new rows is unknown".into(),
        share => {
            let period = if found.latest_share().is_some() { " of the same period" } else { "" };
            format!("The effects explain {} of the variance on new rows{period}", percent(share))
        }
    };
    let figures = match found.link() {
        Link::Identity => "shifts from",
        Link::Log => "factors on",
        Link::Logit => "factors on the odds of",
    };
    let mut notes = vec![format!("Each effect's importance, and its {figures} the mean, {mean}.")];
    let hidden = [(others.len(), "more clear"), (uncertain.len(), "uncertain")];
    let hidden = hidden.iter().filter(|(count, _)| *count > 0);
    let hidden = Vec::from_iter(hidden.map(|(count, kind)| format!("{count} {kind}")));
    notes.extend(
        (!hidden.is_empty()).then(|| format!("Effects not drawn: {}.", hidden.join(" and "))),
    );

    let scale = ValueScale::new(&drawn, found.link(), digits)?;
    let panels = Vec::from_iter(drawn.iter().map(|effect| Panel::new(effect, &scale)));
    let grey = format!("fewer than {FEWEST_TO_QUOTE} rows; stops at the edge of the scale");
    let grey = (Marker(Shape::Bar, GREY), grey);
    let legend = Vec::from_iter(panels.iter().any(Panel::has_grey_marks).then_some(grey));

    // Each panel goes into the shorter of two columns.
    let mut heights = [LINE * notes.len() as i32 + 8; 2];
    let mut corners = Vec::new();
    for panel in &panels {
        let column = usize::from(heights[1] < heights[0]);
        corners.push((column as u32 * WIDTH / 2, heights[column]));
        heights[column] += panel.height();
    }
    render(&title, &legend, heights[0].max(heights[1]) as u32, |_, body| {
        for (note, at) in notes.iter().zip(0..) {
            write(body, note, (20, 12 + LINE * at), HPos::Left)?;
        }
        let mut placed = panels.iter().zip(corners);
        placed.try_for_each(|(panel, (left, top))| panel.draw(&body.margin(top, 0, left, 0)))
    })
}

fn has_enough_rows(cell: &&Entry) -> bool {
    cell.rows >= FEWEST_TO_QUOTE
}

fn is_curve(effect: &Effect) -> bool {
    matches!(&effect.axes[..], [axis] if axis.bins().is_some())
}
