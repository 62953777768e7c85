//! The picture of a ranking's steps.

use plotters::prelude::{BLACK, Color, Polygon, Rectangle};

use super::canvas::{BLUE, ChartAxis, GREY, Marker, SKY, Shape, VERMILION};
use super::canvas::{line, render, row_height, rows_chart};
use crate::audit::{Baseline, CrossValidation};
use crate::base::error::{Error, Result};
use crate::decomposition::term::Term;
use crate::engine::Objective;
use crate::soo::ranking::Ranking;

const MOST_STEPS: usize = 60;
/// A lower share is drawn at this edge.
const LEAST_SHARE: f64 = -0.5;

/// A bar for each term's share, with the cumulative and held-out curves
/// (in-sample and leave-one-out R²) and, given a
/// `baseline`, the band from the 5th to the 95th percentile of what chance reaches.
///
/// At most 60 steps are drawn. A share below −50% sits at that edge.
/// The [module](super) has an example.
///
/// # Errors
/// The baseline is of another ranking, or the response is constant.
pub fn ranking(ranking: &Ranking, baseline: Option<&Baseline>) -> Result<String> {
    StepChart::of_ranking(ranking, baseline)?.render()
}

/// The picture of [`ranking`], with the cross-validated R² and one standard error to each side,
/// if it has one.
///
/// # Errors
/// As for [`ranking`], or the cross-validation is of another ranking.
///
/// ```
/// use condmean::{Audit, Character, SooRanker, plot};
///
/// let x = [1.0, 2.0, 6.0, 7.0];
/// let characters = [Character::new("site", ["a", "a", "b", "b"])?];
/// let ranking = SooRanker::new().rank(&x, &characters)?;
/// let check = Audit::new(&x, &characters)?.cross_validate()?;
/// assert!(plot::cross_validated_ranking(&ranking, &check, None)?.contains("on new rows"));
/// # Ok::<(), condmean::Error>(())
/// ```
pub fn cross_validated_ranking(
    ranking: &Ranking,
    check: &CrossValidation,
    baseline: Option<&Baseline>,
) -> Result<String> {
    let mut steps = StepChart::of_ranking(ranking, baseline)?;
    steps.check_names("cross-validation", &check.names)?;
    let has_errors = !check.standard_errors.is_empty();
    steps.curves.push(Curve {
        marker: Marker(Shape::Square, BLUE),
        name: if has_errors { "on new rows, ± standard error" } else { "on new rows" },
        shares: check.shares.clone(),
        errors: check.standard_errors.clone(),
    });
    steps.render()
}

/// A share after each step.
struct Curve {
    marker: Marker,
    name: &'static str,
    shares: Vec<f64>,
    /// The standard errors, if the shares have any.
    errors: Vec<f64>,
}

/// What a picture of terms shows.
struct StepChart<'a> {
    terms: &'a [Term],
    curves: Vec<Curve>,
    baseline: Option<&'a Baseline>,
}

impl<'a> StepChart<'a> {
    fn of_ranking(ranking: &'a Ranking, baseline: Option<&'a Baseline>) -> Result<Self> {
        let parts = ranking.decomposition();
        if parts.total() == 0.0 {
            let reason = "the response is constant, so no share is defined";
            return Err(Error::Unsupported { what: "a picture of the terms", reason });
        }
        let terms = parts.terms();
        let curve = |marker, name, share: fn(&Term) -> Option<f64>| Curve {
            marker,
            name,
            shares: terms.iter().filter_map(share).collect(),
            errors: vec![],
        };
        let curves = vec![
            curve(Marker(Shape::Circle, BLACK), "cumulative", Term::cumulative_share),
            curve(Marker(Shape::Triangle, VERMILION), "held out", Term::held_out_share),
        ];
        let steps = Self { terms, curves, baseline };
        if let Some(baseline) = baseline {
            steps.check_names("baseline", baseline.steps.iter().map(|step| &step.name))?;
        }
        Ok(steps)
    }

    fn check_names<'n>(
        &self,
        what: &'static str,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<()> {
        let are_ours = names.into_iter().eq(self.terms.iter().map(Term::name));
        if are_ours { Ok(()) } else { Err(Error::invalid(what, "its steps are not the ranking's")) }
    }

    fn legend(&self) -> Vec<(Marker, String)> {
        let mut legend = vec![(Marker(Shape::Bar, SKY), "term".to_string())];
        legend.extend(self.curves.iter().map(|curve| (curve.marker, curve.name.to_string())));
        legend.extend(self.baseline.map(|baseline| {
            let is_held_out = baseline.objective == Objective::HeldOut;
            let share = if is_held_out { "held out" } else { "cumulative" };
            (Marker(Shape::Bar, GREY), format!("{share} by chance (5% to 95%)"))
        }));
        legend
    }

    /// The outline of what chance reaches.
    fn chance_band(&self) -> Vec<(f64, f64)> {
        let chance = self.baseline.map_or(&[][..], |baseline| &baseline.steps);
        // A single step needs some height to make a band.
        let reach = if chance.len() == 1 { 0.35 } else { 0.0 };
        let edge = |share: fn((f64, f64)) -> f64| {
            let points = points(chance.iter().map(|step| share(step.chance_band)));
            points.into_iter().flat_map(move |(x, y)| [(x, y + reach), (x, y - reach)])
        };
        edge(|band| band.0).rev().chain(edge(|band| band.1)).collect()
    }

    fn render(&self) -> Result<String> {
        let band = self.chance_band();
        let curves = self.curves.iter().flat_map(|curve| points(curve.shares.iter().copied()));
        let shown = curves.chain(band.iter().copied());
        let least = shown.map(|point| point.0 - 0.02).fold(0.0, f64::min);
        let most = 1.02;
        let x =
            ChartAxis { is_share: true, ..ChartAxis::new("share of the variance", least..most) };
        let around =
            |share: f64, error: f64| [-error, error].map(|d| (share + d).clamp(least, most));

        let drawn = &self.terms[..self.terms.len().min(MOST_STEPS)];
        let names: Vec<String> = drawn.iter().map(|term| term.name().into()).collect();
        let mut title = "What explains the variance, step by step".to_string();
        if drawn.len() < self.terms.len() {
            title += &format!(" (first {MOST_STEPS} of {})", self.terms.len());
        }
        let height = 70 + (row_height(&names) * drawn.len() as u32).max(144);
        render(&title, &self.legend(), height, |page, body| {
            let mut chart = rows_chart(page, body, &x, &names)?;
            let bar =
                |(share, y)| Rectangle::new([(0.0, y - 0.35), (share, y + 0.35)], SKY.filled());
            chart.draw_series(points(drawn.iter().filter_map(Term::share)).into_iter().map(bar))?;
            chart.draw_series([Polygon::new(band, BLACK.mix(0.2))])?;
            for Curve { marker, shares, errors, .. } in &self.curves {
                let points = points(shares.iter().copied());
                line(&mut chart, points.iter().copied(), marker.1)?;
                for ((&(_, y), &share), &error) in points.iter().zip(shares).zip(errors) {
                    line(&mut chart, around(share, error).map(|x| (x, y)), marker.1)?;
                }
                for point in &points {
                    marker.draw(page, chart.backend_coord(point), 4, 1.0)?;
                }
            }
            Ok(())
        })
    }
}

/// Where each step's share is drawn.
fn points(shares: impl IntoIterator<Item = f64>) -> Vec<(f64, f64)> {
    let point = |(step, share): (usize, f64)| (share.max(LEAST_SHARE), -0.5 - step as f64);
    shares.into_iter().take(MOST_STEPS).enumerate().map(point).collect()
}
