//! What a numeric column's effect has beyond its line.
//!
//! The slopes of all the columns are solved together, in `lines`. So every shape here is orthogonal
//! to the column's own line, and is fitted to the totals that the best line leaves.

use super::estimate::{BySize, Estimate, Resolution, add_times};
use super::levels::all_differ;
use super::spikes::{few_stand_out, perhaps};
use super::spline::Spline;
use super::steps::steps;
use super::totals::{Totals, centre, dot, squares};
use super::walk::walk;
use crate::explain::grid::Grid;

/// A smooth curve, a walk, a few steps, independent levels, and a few points that stand out.
pub(super) const SHAPES: usize = 5;

pub(super) struct Bend<'a> {
    grid: &'a Grid,
    /// The line at each point, centred.
    line: Vec<f64>,
    spline: Spline,
    /// The points below which the effect jumps, in the likeliest shape of the last estimate.
    pub(super) jumps: Vec<usize>,
}

impl<'a> Bend<'a> {
    /// `None` unless three points have weight.
    pub(super) fn new(grid: &'a Grid, line: &[f64], weights: &[f64]) -> Option<Self> {
        let weights = &weights[..grid.order.points];
        let mut line = line[..weights.len()].to_vec();
        centre(&mut line, weights);
        let is_possible = weights.iter().filter(|&&weight| weight > 0.0).count() > 2
            && squares(&line, weights) > 0.0;
        is_possible.then(|| Self {
            grid,
            spline: Spline::new(grid, &line, weights),
            line,
            jumps: vec![],
        })
    }

    /// The estimate, and the chance of each shape. `variances` are those of the cells' sums. A last
    /// cell for gaps gets 0.
    pub(super) fn estimate(
        &mut self,
        totals: &Totals,
        variances: &[f64],
        resolution: &Resolution,
        (shapes, sizes): ([f64; SHAPES], BySize),
    ) -> (Estimate, [f64; SHAPES]) {
        let points = self.line.len();
        let mut left = Totals {
            weights: totals.weights[..points].to_vec(),
            sums: totals.sums[..points].to_vec(),
        };
        self.take_line(&mut left);

        let smooth = self.spline.estimate(&left, resolution, sizes);
        let (stepped, cuts) = steps(&self.line, &left, resolution, sizes);
        let (levels, (spiked, spikes)) = match self.grid.may_be_codes {
            true => (
                self.off_the_line(all_differ(&left, resolution, sizes), &left),
                self.spiked(&smooth, &left, &variances[..points], resolution, sizes),
            ),
            false => (Estimate::impossible(points), (Estimate::impossible(points), vec![])),
        };
        let walk = walk(self.grid, &self.line, &left, resolution, sizes);
        let (mut found, chances) =
            Estimate::average([smooth, walk, stepped, levels, spiked], shapes);

        let [_, _, of_steps, of_levels, of_spikes] = chances;
        self.jumps = match () {
            () if of_steps > 0.5 => cuts,
            () if of_levels > 0.5 => (1..points).collect(),
            () if of_spikes > 0.5 => spikes.iter().flat_map(|&point| [point, point + 1]).collect(),
            () => vec![],
        };
        found.shifts.resize(totals.sums.len(), 0.0);
        found.leverages.resize(totals.sums.len(), 0.0);
        (found, chances)
    }

    /// A few points that stand out from the line, or from a `smooth` curve, and which they are.
    fn spiked(
        &self,
        smooth: &Estimate,
        totals: &Totals,
        variances: &[f64],
        resolution: &Resolution,
        sizes: BySize,
    ) -> (Estimate, Vec<usize>) {
        let baseline = |others: &Totals| {
            let mut left = others.clone();
            let line = self.take_line(&mut left);
            let curve = self.spline.estimate(&left, resolution, sizes);
            let (mut found, penalty) = perhaps(&curve, &left, resolution.noise);
            add_times(&mut found.shifts, 1.0, &line);
            (found, penalty)
        };
        let first = perhaps(smooth, totals, resolution.noise);
        let (found, spikes) = few_stand_out(totals, variances, resolution.noise, first, &baseline);
        (self.off_the_line(found, totals), spikes)
    }

    /// The `shifts` without what a line could hold, under the present `weights`.
    pub(super) fn beyond_line(&self, shifts: &[f64], weights: &[f64]) -> Vec<f64> {
        let (mut shifts, points) = (shifts.to_vec(), self.line.len());
        let line = self.take_line(&mut Totals::of_values(&shifts[..points], &weights[..points]));
        add_times(&mut shifts, -1.0, &line);
        shifts
    }

    /// Takes the best line from some `totals`, and returns it.
    fn take_line(&self, totals: &mut Totals) -> Vec<f64> {
        let mean = totals.centre();
        let slope = dot(&self.line, &totals.sums) / squares(&self.line, &totals.weights);
        totals.add(&self.line, -slope);
        self.line.iter().map(|x| mean + slope * x).collect()
    }

    fn off_the_line(&self, mut found: Estimate, totals: &Totals) -> Estimate {
        let of_line = Totals::of_values(&self.line, &totals.weights).sums;
        let slope = dot(&of_line, &found.shifts) / dot(&of_line, &self.line);
        add_times(&mut found.shifts, -slope, &self.line);
        found
    }
}
