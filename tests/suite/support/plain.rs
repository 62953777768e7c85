//! The method written as it is defined, with no care for speed.

use std::collections::BTreeMap;

use condmean::Objective;

use crate::support::{Survey, Weights};

/// A partition of the rows of positive weight, with each row's held-out error.
#[derive(Clone)]
pub struct State<'a> {
    survey: &'a Survey,
    pub classes: Vec<Vec<usize>>,
    pub errors: Vec<f64>,
}

impl<'a> State<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let everyone = (0..survey.x.len()).filter(|&row| survey.weights[row] > 0.0).collect();
        Self { survey, classes: vec![everyone], errors: vec![0.0; survey.x.len()] }.with_errors()
    }

    /// The weight of `rows`, and their weighted sum.
    fn sums(&self, rows: &[usize]) -> (f64, f64) {
        let Survey { x, weights, .. } = self.survey;
        rows.iter().fold((0.0, 0.0), |(weight, sum), &row| {
            (weight + weights[row], sum + weights[row] * x[row])
        })
    }

    /// A row with no others to predict it keeps the error that it had.
    fn with_errors(mut self) -> Self {
        let Survey { x, weights, kind, clusters, .. } = self.survey;
        let clusters = clusters.as_ref().map(|clusters| Vec::from_iter(clusters.class_indexes()));
        for class in &self.classes {
            let (weight, sum) = self.sums(class);
            let mut by_cluster: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
            for (clusters, &row) in
                clusters.iter().flat_map(|all| std::iter::repeat(all).zip(class))
            {
                let sums = by_cluster.entry(clusters[row]).or_default();
                *sums = (sums.0 + weights[row], sums.1 + weights[row] * x[row]);
            }
            for &row in class {
                let (out, out_sum) = match &clusters {
                    Some(clusters) => by_cluster[&clusters[row]],
                    None if *kind == Weights::Sampling => (weights[row], weights[row] * x[row]),
                    None => (1.0, x[row]),
                };
                if weight > out {
                    self.errors[row] =
                        weights[row] * (x[row] - (sum - out_sum) / (weight - out)).powi(2);
                }
            }
        }
        self
    }

    /// The split by all of `characters` at once, so that a lone row falls back on these classes.
    pub fn refine_at_once(&self, characters: impl IntoIterator<Item = usize>) -> Self {
        Self { errors: self.errors.clone(), ..self.refine_all(characters) }.with_errors()
    }

    pub fn refine(&self, character: usize) -> Self {
        let mut classes = Vec::new();
        for class in &self.classes {
            let mut children: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
            for &row in class {
                children.entry(self.survey.columns[character][row]).or_default().push(row);
            }
            classes.extend(children.into_values());
        }
        Self { survey: self.survey, classes, errors: self.errors.clone() }.with_errors()
    }

    pub fn refine_all(&self, characters: impl IntoIterator<Item = usize>) -> Self {
        characters.into_iter().fold(self.clone(), |state, character| state.refine(character))
    }

    /// Each row's class mean; NaN for a row of no weight.
    pub fn fitted(&self) -> Vec<f64> {
        let mut fitted = vec![f64::NAN; self.survey.x.len()];
        for class in &self.classes {
            let (weight, sum) = self.sums(class);
            let is_constant =
                class.iter().all(|&row| self.survey.x[row] == self.survey.x[class[0]]);
            for &row in class {
                fitted[row] = if is_constant { self.survey.x[row] } else { sum / weight }
            }
        }
        fitted
    }

    pub fn remainder(&self) -> f64 {
        let residual = |(x, fitted): (&f64, f64)| if fitted.is_nan() { 0.0 } else { x - fitted };
        let residuals: Vec<f64> = self.survey.x.iter().zip(self.fitted()).map(residual).collect();
        self.survey.inner(&residuals, &residuals)
    }

    pub fn held_out_error(&self) -> f64 {
        self.errors.iter().sum::<f64>() / self.survey.weights.iter().sum::<f64>()
    }
}

/// Each step's character, and the gain of every candidate.
pub fn rank(survey: &Survey, objective: Objective, steps: usize) -> Vec<(usize, Vec<f64>)> {
    let is_held_out = objective == Objective::HeldOut;
    let loss =
        |state: &State<'_>| if is_held_out { state.held_out_error() } else { state.remainder() };
    let mut state = State::new(survey);
    let mut order = Vec::new();
    let mut left: Vec<usize> = (0..survey.columns.len()).collect();
    while !left.is_empty() && order.len() < steps {
        let before = loss(&state);
        let gains: Vec<f64> =
            left.iter().map(|&character| before - loss(&state.refine(character))).collect();
        let best = gains.iter().copied().fold(f64::MIN, f64::max);
        let tolerance = 1e-10 * state.remainder();
        if is_held_out && (best <= tolerance || tolerance == 0.0) {
            break;
        }
        let character =
            left.remove(gains.iter().position(|&gain| gain >= best - tolerance).unwrap());
        state = state.refine(character);
        order.push((character, gains));
    }
    order
}
