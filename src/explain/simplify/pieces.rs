//! A number's effect as a linear spline of few knots, whose pieces meet except where the effect jumps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::explain::grid::Grid;
use crate::explain::totals::{prefix_sums, quantile};

/// A point that has weight, or a knot at one. `x` is on the grid's scale.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// Its position in the grid.
    pub(crate) index: usize,
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) weight: f64,
    /// A bound on the variance of its rows' x: the product of its distances to the lowest and the highest.
    pub(crate) spread: f64,
    /// Which of the stretches between the jumps it is in.
    pub(crate) stretch: usize,
}

/// The line y + slope·(u − x), for u on the grid's scale.
pub(super) struct Piece {
    x: f64,
    y: f64,
    pub(super) slope: f64,
}

impl Piece {
    pub(super) fn at(&self, x: f64) -> f64 {
        self.y + self.slope * (x - self.x)
    }
}

pub(super) struct Pieces {
    /// The numbers at which one piece ends and the next begins.
    pub(super) edges: Vec<f64>,
    pub(super) pieces: Vec<Piece>,
    /// The lowest and the highest number that has weight.
    pub(super) range: [f64; 2],
    /// The slope between the first and the last decile.
    pub(super) overall_slope: f64,
}

impl Pieces {
    /// The fewest pieces that miss the `values` at the grid's points by a sum of squares of at most
    /// `slack`. They are flat if that misses by at most `slack_if_flat`. `jumps` is sorted, and holds
    /// the first point above each jump. Some point must have weight.
    pub(super) fn new(
        grid: &Grid,
        values: &[f64],
        weights: &[f64],
        jumps: &[usize],
        slack: f64,
        slack_if_flat: f64,
    ) -> Self {
        let point = |index: usize| Point {
            index,
            x: grid.values[index],
            y: values[index],
            weight: weights[index],
            spread: (grid.ranges[index]
                .map(|end| grid.scaled(end) - grid.values[index])
                .iter()
                .product::<f64>())
            .abs(),
            stretch: jumps.partition_point(|&jump| jump <= index),
        };
        let points = Vec::from_iter((0..grid.points).filter(|&at| weights[at] > 0.0).map(point));
        let stretches = || points.chunk_by(|left, right| left.stretch == right.stretch);
        let mut levels = Vec::from_iter(stretches().map(|stretch| stretch[0]));
        let knots = if least_squares(&mut levels, &points) <= slack_if_flat {
            levels.into_iter().map(|level| (level, None)).collect()
        } else {
            fewest_knots(grid, &points, slack)
        };

        let mut edges = Vec::new();
        let mut pieces = Vec::new();
        let mut below = None;
        for (knots, stretch) in
            knots.chunk_by(|left, right| left.0.stretch == right.0.stretch).zip(stretches())
        {
            edges.extend(below.map(|below| grid.edge_between(below, stretch[0].index)));
            below = stretch.last().map(|point| point.index);
            if let [(Point { x, y, .. }, _)] = *knots {
                pieces.push(Piece { x, y, slope: 0.0 });
            }
            for pair in knots.windows(2) {
                let (from, number) = pair[0];
                let (to, _) = pair[1];
                edges.extend(number);
                let slope = if to.x > from.x { (to.y - from.y) / (to.x - from.x) } else { 0.0 };
                pieces.push(Piece { x: from.x, y: from.y, slope });
            }
        }
        let range =
            [grid.ranges[points[0].index][0], grid.ranges[points[points.len() - 1].index][1]];
        Self { edges, pieces, range, overall_slope: overall_slope(&points) }
    }
}

fn overall_slope(points: &[Point]) -> f64 {
    let weights = Vec::from_iter(points.iter().map(|point| point.weight));
    let [low, high] = [0.1, 0.9].map(|fraction| points[quantile(&weights, fraction)]);
    if high.x > low.x { (high.y - low.y) / (high.x - low.x) } else { 0.0 }
}

/// The knots of the pieces, each with its number if it is an inner one.
fn fewest_knots(grid: &Grid, points: &[Point], slack: f64) -> Vec<(Point, Option<f64>)> {
    let is_end = |at: usize| {
        let differs =
            |other: Option<&Point>| other.is_none_or(|other| other.stretch != points[at].stretch);
        differs(points.get(at.wrapping_sub(1))) || differs(points.get(at + 1))
    };
    let ends = Vec::from_iter((0..points.len()).filter(|&at| is_end(at)));
    let mut chosen = ends.clone();
    let mut inner = None;
    let mut count = 0;
    while least_squares(&mut Vec::from_iter(chosen.iter().map(|&at| points[at])), points) > slack
        && chosen.len() < points.len()
    {
        let inner: &Vec<usize> = inner.get_or_insert_with(|| by_need(points, &is_end));
        count = (count + 1 + count / 6).min(inner.len());
        chosen = [&ends, &inner[..count]].concat();
        chosen.sort_unstable();
    }
    // An inner knot moves to a round number, unless its piece would then lose its only point.
    let placed = |(position, &at): (usize, &usize)| {
        let point = points[at];
        if is_end(at) {
            return (point, None);
        }
        let is_alone = chosen.get(position + 1) == Some(&(at + 1));
        let number =
            if is_alone { grid.ranges[point.index][0] } else { grid.number_near(point.index) };
        (Point { x: grid.scaled(number), ..point }, Some(number))
    };
    let (mut knots, numbers): (Vec<Point>, Vec<Option<f64>>) =
        chosen.iter().enumerate().map(placed).unzip();
    least_squares(&mut knots, points);
    knots.into_iter().zip(numbers).collect()
}

/// The inner points, from the one that a line through them needs most.
///
/// This is the method of Visvalingam and Whyatt: the point that is nearest to the chord of its
/// neighbours is taken out, again and again. Nearness is weighted by the rows under that chord.
pub(crate) fn by_need(points: &[Point], is_end: &dyn Fn(usize) -> bool) -> Vec<usize> {
    let below = prefix_sums(points.iter().map(|point| point.weight));
    let mut neighbours = Vec::from_iter((0..points.len()).map(|at| [at.wrapping_sub(1), at + 1]));
    let entry = |at: usize, [before, after]: [usize; 2]| {
        let [from, point, to] = [before, at, after].map(|at| points[at]);
        let chord = from.y + (to.y - from.y) * (point.x - from.x) / (to.x - from.x).max(1e-300);
        let cost = (point.y - chord).powi(2) * (below[after] - below[before + 1]);
        // The bits of numbers that are not negative are in their order.
        Reverse((cost.to_bits(), at, [before, after]))
    };
    let inner = (0..points.len()).filter(|&at| !is_end(at));
    let mut heap = BinaryHeap::from_iter(inner.map(|at| entry(at, neighbours[at])));
    let mut order = Vec::new();
    while let Some(Reverse((_, at, [before, after]))) = heap.pop() {
        if neighbours[at] == [before, after] {
            order.push(at);
            neighbours[before][1] = after;
            neighbours[after][0] = before;
            heap.extend(
                [before, after]
                    .into_iter()
                    .filter(|&at| !is_end(at))
                    .map(|at| entry(at, neighbours[at])),
            );
        }
    }
    order.reverse();
    order
}

/// Gives the `knots` the heights whose lines fit the `points` best, and returns the squares missed.
/// Each point depends on two neighbouring knots, so the normal equations are tridiagonal.
fn least_squares(knots: &mut [Point], points: &[Point]) -> f64 {
    // Each point's knot to the left, and the share of the next one.
    let mut left = 0;
    let place = |point: &Point| {
        let is_passed = |next: &Point| (next.stretch, next.x) <= (point.stretch, point.x);
        left += knots[left + 1..].iter().take_while(|next| is_passed(next)).count();
        let next = knots.get(left + 1).filter(|next| next.stretch == point.stretch);
        (left, next.map_or(0.0, |next| (point.x - knots[left].x) / (next.x - knots[left].x)))
    };
    let places = Vec::from_iter(points.iter().map(place));
    // A faint pull towards its own point holds a knot that rounding has left without any.
    let mut diagonal = Vec::from_iter(knots.iter().map(|knot| 1e-12 * knot.weight).chain([1.0]));
    let mut sums =
        Vec::from_iter(knots.iter().map(|knot| 1e-12 * knot.weight * knot.y).chain([0.0]));
    let mut beside = vec![0.0; knots.len()];
    for (point, &(left, share)) in points.iter().zip(&places) {
        for (knot, fraction) in [(left, 1.0 - share), (left + 1, share)] {
            diagonal[knot] += point.weight * fraction * fraction;
            sums[knot] += point.weight * fraction * point.y;
        }
        beside[left] += point.weight * share * (1.0 - share);
        // A steep piece between close knots would also move the rows of a point apart, which the effect did not.
        if share > 0.0 && knots[left + 1].index <= knots[left].index + 2 {
            let stiffness =
                point.weight * point.spread / (knots[left + 1].x - knots[left].x).powi(2);
            diagonal[left] += stiffness;
            diagonal[left + 1] += stiffness;
            beside[left] -= stiffness;
        }
    }
    for at in 1..knots.len() {
        let factor = beside[at - 1] / diagonal[at - 1];
        diagonal[at] = (diagonal[at] - factor * beside[at - 1]).max(1e-12 * knots[at].weight);
        sums[at] -= factor * sums[at - 1];
    }
    for at in (0..knots.len()).rev() {
        sums[at] = (sums[at] - beside[at] * sums[at + 1]) / diagonal[at].max(f64::MIN_POSITIVE);
        knots[at].y = sums[at];
    }
    let missed = |(point, &(left, share)): (&Point, &(usize, f64))| {
        point.weight * (point.y - (1.0 - share) * sums[left] - share * sums[left + 1]).powi(2)
    };
    points.iter().zip(&places).map(missed).sum()
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::seeded(32))]

        #[test]
        fn the_tridiagonal_solve_is_the_plain_regression(
            cells in prop::collection::vec((1.0..9.0, -3.0..3.0, any::<bool>()), 3..40),
        ) {
            let point = |(index, &(weight, y, _)): (usize, &(f64, f64, bool))| {
                Point { index, x: (index * index) as f64, y, weight, spread: 0.0, stretch: 0 }
            };
            let points = Vec::from_iter(cells.iter().enumerate().map(point));
            let is_knot = |point: &Point| cells[point.index].2 || [0, cells.len() - 1].contains(&point.index);
            let mut knots = Vec::from_iter(points.iter().copied().filter(is_knot));
            let missed = least_squares(&mut knots, &points);

            // A constant, and a hinge at each knot but the last.
            let hinges = DMatrix::from_fn(points.len(), knots.len(), |row, at| {
                let hinge = at.checked_sub(1).map_or(1.0, |at| (points[row].x - knots[at].x).max(0.0));
                points[row].weight.sqrt() * hinge
            });
            let values = DVector::from_iterator(points.len(), points.iter().map(|point| point.weight.sqrt() * point.y));
            let basis = hinges.qr().q();
            prop_assert!((missed - (&values - &basis * basis.tr_mul(&values)).norm_squared()).abs() < 1e-6);
        }
    }
}
