//! A slope that differs from label to label, or that changes with another number.
//!
//! A joint table would need many bins for either, and so many rows. Here they are a few more lines,
//! which are solved with all the others: the product of two numbers, or a number times each contrast
//! of some labels. The pair's table then holds only what those leave.

use super::cells::Cells;
use super::division::Division;
use super::estimate::add_times;
use super::lines::Lines;
use super::model::Model;
use super::pairs::Leader;
use super::prior::Standing;
use super::slope::Slope;
use super::table::{Cutting, FittedTable, reach};
use super::totals::{Totals, centre, dot, squares, sum_of, tabulate};
use crate::base::sorting::order_by;
use crate::explain::columns::Column;
use crate::explain::constants::FEWEST_IN_A_BIN;
use crate::explain::grouping::Grouping;
use crate::explain::line::Line;
use crate::explain::product::{Factor, Product};
use crate::input::codes::{Codes, with_codes};

/// Each label with a slope of its own costs a line. Only so many get one.
const MOST_LABELS: usize = 8;

/// The product of a pair of columns. Its slopes are among a model's lines.
pub(super) struct Term {
    columns: Vec<usize>,
    /// One for each column, or `None` for labels.
    factors: Vec<Option<Factor>>,
    /// The bins that it is shown in, unless the pair gets a table too.
    halves: Vec<Division>,
}

/// A term that has been tried, and that nothing allows for yet.
pub(super) struct Trial<'a> {
    /// Its evidence, before the doubt about it and after.
    pub(super) face_value: f64,
    pub(super) evidence: f64,
    term: Term,
    slopes: Vec<Slope<'a>>,
    /// The position of each of its columns' components, and the multiple of that which it would leave.
    components: Vec<(usize, f64)>,
}

/// Each row's product of the `factors` of some `columns`, with NaN for a gap.
pub(super) fn products(
    factors: &[Option<Factor>],
    columns: &[usize],
    all: &[Column<'_>],
) -> Vec<f64> {
    let mut products = vec![1.0; all[0].codes.len()];
    for (factor, &column) in factors.iter().zip(columns) {
        if let Some((factor, grid)) = factor.zip(all[column].grid()) {
            factor.multiply(&mut products, &grid.numbers);
        }
    }
    products
}

/// Takes from `products` their mean in each of some `groups`, and returns those means. Gaps and rows
/// of no weight get 0.
fn centre_within(groups: &Codes, products: &mut [f64], weights: &[f64]) -> Vec<f64> {
    let mut weights = weights.to_vec();
    for (x, weight) in products.iter_mut().zip(&mut weights) {
        (*x, *weight) = if x.is_finite() { (*x, *weight) } else { (0.0, 0.0) };
    }
    let means = tabulate(groups, &weights, products).means();
    with_codes!(groups, groups => for ((x, weight), &group) in products.iter_mut().zip(weights).zip(groups) {
        *x = if weight > 0.0 { *x - means[group as usize] } else { 0.0 };
    });
    means
}

/// Contrasts of some labels, orthogonal under the `information` that each has about its slope.
///
/// The first follows their own `shifts`, since lines that start together differ in both alike (Tukey,
/// 1949). Each other frees one more label, of those that have the `least` information or more.
fn contrasts(shifts: Vec<f64>, information: &[f64], least: f64) -> Vec<Vec<f64>> {
    let order = order_by(shifts.len(), &|left, right| {
        (information[right] as f32).total_cmp(&(information[left] as f32))
    });
    let freed = order.into_iter().take(MOST_LABELS).filter(|&label| information[label] > least);
    let indicator =
        |label: usize| Vec::from_iter((0..information.len()).map(|at| f64::from(at == label)));
    let mut basis = vec![vec![1.0; information.len()]];
    for mut contrast in std::iter::once(shifts).chain(freed.map(indicator)) {
        let before = squares(&contrast, information);
        for earlier in &basis {
            let weighted = Totals::of_values(earlier, information).sums;
            let multiple = dot(&contrast, &weighted) / dot(earlier, &weighted);
            add_times(&mut contrast, -multiple, earlier);
        }
        // What only labels below the least information keep apart is no contrast either.
        let largest = contrast.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
        let left = squares(&contrast, information);
        if left > 1e-9 * before && left > least * largest * largest / 2.0 {
            basis.push(contrast.iter().map(|value| value / largest).collect());
        }
    }
    basis.split_off(1)
}

impl<'a> Model<'a> {
    /// The product of a `pair`, unless one is constant, or its table could hold as much.
    fn term(&self, pair: [&Leader; 2]) -> Option<Term> {
        let columns = pair.map(|leader| self.column_of(leader.offer));
        let points = |column: &Column<'_>| column.order().map(|order| order.points);
        let can_be_factor = |column: &Column<'_>| points(column).is_none_or(|points| points > 1);
        let factor = |leader: &Leader| {
            let grid = self.column_of(leader.offer).grid()?;
            let weights = &leader.own_effect.weights[..grid.order.points];
            let mean = dot(&grid.values, weights) / sum_of(weights).max(f64::MIN_POSITIVE);
            Some(Factor { origin: grid.unscaled(mean.min(1.0)), half_width: grid.half_width() })
        };
        let has_slope = columns.into_iter().any(|column| points(column) > Some(2));
        (has_slope && columns.into_iter().all(can_be_factor)).then(|| Term {
            columns: pair.map(|leader| self.offers[leader.offer]).into(),
            factors: pair.map(factor).into(),
            halves: pair.map(|leader| leader.halvings.in_layer(0).clone()).into(),
        })
    }

    /// The lines of a `term`, of which one column may hold `labels`. Each is the product, centred
    /// within each label, times a multiple for that label.
    ///
    /// Labels take many lines, so they get none if their slopes could not come near the evidence `to_beat`.
    fn lines_of(&self, term: &Term, labels: Option<&Leader>, to_beat: f64) -> Vec<Line> {
        let residuals = &self.residuals;
        let mut products = products(&term.factors, &term.columns, &self.problem.columns);
        let groups = match labels {
            Some(leader) => self.column_of(leader.offer).codes.clone(),
            None => Codes::cycling(1, 1, products.len()),
        };
        centre_within(&groups, &mut products, &residuals.weights);
        let multiples = labels.map_or(vec![vec![1.0]], |leader| {
            let weighted = Totals::of_values(&products, &residuals.weights).sums;
            let totals = Totals {
                weights: tabulate(&groups, &weighted, &products).sums,
                sums: tabulate(&groups, &residuals.scores, &products).sums,
            };
            // This is twice their gain in likelihood, which leaves room for what the bends have taken.
            if dot(&totals.means(), &totals.sums) / residuals.noise < to_beat {
                return vec![];
            }
            let information = totals.weights;
            // The slope of a few close numbers would send their label's new rows far astray.
            let least = FEWEST_IN_A_BIN * sum_of(&information) / residuals.row_count;
            contrasts(leader.own_effect.means(), &information, least)
        });
        let line = |of_codes: Vec<f64>| Line {
            of_rows: with_codes!(groups, groups => {
                products.iter().zip(groups).map(|(x, &group)| (x * of_codes[group as usize]) as f32).collect()
            }),
            of_codes,
        };
        multiples.into_iter().map(line).collect()
    }

    /// Tries the product of a `pair`, if it has one that might show more evidence than that `to_beat`.
    ///
    /// Where two columns go together, their own effects have already taken much of their product. So
    /// it is judged with the parts of those effects free to grow or shrink.
    pub(super) fn try_product(
        &mut self,
        pair: [&Leader; 2],
        grouping: &'a Grouping,
        to_beat: f64,
    ) -> Option<Trial<'a>> {
        let term = self.term(pair)?;
        let labels = term.factors.iter().position(Option::is_none).map(|at| pair[at]);
        let slope = |line: Line| Slope::new(usize::MAX, line.into(), grouping);
        let mut slopes =
            Vec::from_iter(self.lines_of(&term, labels, to_beat).into_iter().map(slope));
        slopes.retain_mut(|slope| slope.explained_alone(&self.residuals).is_some());
        slopes.first()?;

        let is_own = |effect: usize| pair.iter().any(|leader| leader.offer == effect);
        let (mut components, mut others) = (Vec::new(), Vec::new());
        for (at, (component, _)) in self.components.iter().enumerate() {
            if is_own(component.effect) && component.chance > 0.5 {
                let shifts = component.shifts.iter().map(|&shift| shift as f32).collect();
                others.push(slope(Line::of_codes(&component.cell_of_row, shifts)));
                components.push(at);
            }
        }
        let lines = self.slopes().filter(|slope| is_own(slope.effect)).cloned().collect();
        let (mut evidence, changes) =
            Lines::trial(&mut slopes, [others, lines], &mut self.residuals, &self.prior);
        // Labels that only follow their shifts need no more lines than the first.
        if evidence[1..].iter().map(|[_, discounted]| discounted).sum::<f64>() < 0.0 {
            slopes.truncate(1);
            evidence.truncate(1);
        }
        let [face_value, evidence] = [0, 1].map(|at| evidence.iter().map(|both| both[at]).sum());
        let left = changes.into_iter().map(|change| 1.0 + change);
        Some(Trial {
            face_value,
            evidence,
            term,
            slopes,
            components: components.into_iter().zip(left).collect(),
        })
    }

    /// Lets the `trials` in at their full size, and returns their effects. The strongest comes first.
    pub(super) fn add_products(&mut self, trials: Vec<Trial<'a>>) -> Vec<usize> {
        let (mut all, mut effects) = (Vec::new(), Vec::new());
        for Trial { term, mut slopes, components, .. } in trials {
            let effect = self.prior.add(term.columns.clone(), Standing::Free);
            for (at, left) in components {
                let component = &mut self.components[at].0;
                component.replace(
                    component.shifts.iter().map(|shift| left * shift).collect(),
                    &mut self.residuals,
                );
            }
            slopes.iter_mut().for_each(|slope| slope.effect = effect);
            all.extend(slopes);
            self.terms.push((effect, term));
            effects.push(effect);
        }
        all.reverse();
        self.lines[0].0.add(all, &mut self.residuals);
        self.refit_noise();
        self.wake();
        effects
    }

    /// Gives each product that stays to the table of its pair, or else to a new one.
    pub(super) fn finish_products(
        &self,
        tables: &mut Vec<(usize, FittedTable)>,
        is_clear: &[bool],
    ) {
        let stays = |(effect, _): &&(usize, Term)| {
            self.prior.beliefs[*effect].standing != Standing::Dropped
        };
        for (effect, term) in self.terms.iter().filter(stays) {
            let known = tables.iter().position(|(_, table)| table.columns == term.columns);
            if known.is_none() {
                let codes =
                    Vec::from_iter(term.columns.iter().map(|&at| &self.problem.columns[at].codes));
                let (cells, cell_of_row) = Cells::of_rows(&codes, &term.halves);
                let axes = term.halves.iter().cloned().map(Cutting::Codes).collect();
                let parts = vec![0.0; cells.len()];
                tables.insert(0, (*effect, self.table(*effect, axes, cells, cell_of_row, parts)));
            }
            let table = &mut tables[known.unwrap_or(0)].1;
            table.is_clear |= is_clear[*effect];
            self.add_slopes(*effect, term, table);
        }
    }

    fn add_slopes(&self, effect: usize, term: &Term, table: &mut FittedTable) {
        let weights = &self.residuals.row_weights;
        let labels = term.factors.iter().position(Option::is_none).map(|axis| &table.cells.0[axis]);
        let (mut parts, mut slopes) = (vec![0.0; weights.len()], vec![0.0; table.cells.len()]);
        for slope in self.slopes().filter(|slope| slope.effect == effect) {
            let multiples = labels
                .map_or(vec![1.0; slopes.len()], |labels| labels.spread(&slope.line.of_codes));
            add_times(&mut slopes, slope.applied, &multiples);
            add_times(&mut parts, slope.applied, &slope.centred());
        }
        let has_steps = table.parts.iter().any(|part| part.abs() > 1e-12);
        let mut means = tabulate(&table.cell_of_row, weights, &parts).means();
        centre(&mut means, &table.weights);
        add_times(&mut table.parts, 1.0, &means);

        let mut products = products(&term.factors, &term.columns, &self.problem.columns);
        let seen = products.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
        let range = seen.fold([0.0, 0.0], |[low, high], (x, _)| [x.min(low), x.max(high)]);
        let z = (squares(&parts, &self.residuals.weights) / self.residuals.noise).sqrt();
        let centres = centre_within(&table.cell_of_row, &mut products, weights);
        table.product = Some(Product {
            factors: term.factors.clone(),
            reach: reach(range, z),
            of_cells: centres.into_iter().zip(slopes).collect(),
            has_steps,
        });
        table.rescale(1.0, 0.0);
    }
}
