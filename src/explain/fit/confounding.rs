//! Labels that go with a number, as departments do with their staff's ages.
//!
//! Backfitting would take very long to part the two, and a curve would take the labels' steps in the
//! meantime. So the number's mean in each label becomes a line of the labels' effect (Mundlak, 1978).
//! It is solved together with the number's own line, which is thus judged within the labels. What is
//! left for their table is then all but orthogonal to the number.

use super::component::{Component, Smoother};
use super::residuals::Residuals;
use super::slope::Slope;
use super::totals::{dot, squares, tabulate};
use crate::base::sorting::sorted_by;
use crate::explain::constants::CLOSING;
use crate::explain::line::Line;

/// A label gets this many lines at most.
const MOST_FOR_A_LABEL: usize = 3;

/// At most `most` lines for the `components` of labels, from the `slopes` that they go with best.
pub(super) fn patterns<'a>(
    components: &[Component<'a>],
    slopes: &[Slope<'a>],
    residuals: &Residuals<'_>,
    most: usize,
) -> Vec<Slope<'a>> {
    let labels =
        Vec::from_iter(components.iter().filter(|one| matches!(one.smoother, Smoother::Labels)));
    let counts = Vec::from_iter(
        labels.iter().map(|label| label.weights.iter().filter(|&&weight| weight > 0.0).count()),
    );
    let mut candidates = Vec::new();
    for slope in slopes.iter().take_while(|_| !labels.is_empty()) {
        let line = slope.centred();
        let total = squares(&line, &residuals.weights) / (residuals.row_count - 1.0);
        for (at, label) in labels.iter().enumerate() {
            let totals = tabulate(&label.cell_of_row, &residuals.weights, &line);
            let means = totals.means();
            let within = total * (residuals.row_count - 1.0) - dot(&means, &totals.sums);
            let closing = within / (residuals.row_count - counts[at] as f64) / total;
            candidates.extend(CLOSING.contains(&closing).then_some((closing as f32, at, means)));
        }
    }
    // The means of k labels have only k − 1 directions.
    let mut room = Vec::from_iter(counts.iter().map(|count| (count - 1).min(MOST_FOR_A_LABEL)));
    let mut patterns = Vec::new();
    for (_, at, means) in sorted_by(candidates, |left, right| left.0.total_cmp(&right.0)) {
        if room[at] > 0 && slopes.len() + patterns.len() < most {
            room[at] -= 1;
            let line = Line::of_codes(
                &labels[at].cell_of_row,
                means.into_iter().map(|mean| mean as f32).collect(),
            );
            let mut slope = Slope::new(labels[at].effect, line.into(), labels[at].grouping);
            patterns.extend(slope.explained_alone(residuals).map(|_| slope));
        }
    }
    patterns
}
