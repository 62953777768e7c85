//! Each row classified by the model of all the other rows.

use super::Lda;
use super::confusion::Confusion;
use super::features::Features;
use super::options::Shrinkage;
use super::predict::{map_blocks, project};
use super::scatter::Scatter;
use super::solve::whitening_matrix;
use crate::base::parallel;
use crate::error::{Error, Result, check_limit};

/// The limit on refits × (rows + p) × p², counting at least 30 features: about a minute.
const MOST_REFIT_WORK: f64 = 2e12;
/// Where a row holds all but this share of the spread in some direction, the closed form
/// has too few digits left.
const LEAST_SPREAD_LEFT: f64 = 1e-6;

impl<L: Ord + Clone + Sync> Lda<L> {
    /// The confusion table when each row is classified by a fit to all the others, with
    /// this model's shrinkage, priors and costs. Pass the training rows.
    ///
    /// A row with a frequency loses one count. The only row of a class is always wrong.
    /// A well-posed fit takes about two passes, by the Sherman–Morrison formula; a
    /// regularised one is refitted for every row.
    ///
    /// # Errors
    /// As for [`confusion`](Self::confusion); rows other than the training rows; an
    /// unregularised model of rank N − K; a row without which no discriminant exists; or
    /// refits × (rows + p) × p² above 2·10¹², counting at least 30 features.
    ///
    /// ```
    /// use condmean::{Features, Lda};
    ///
    /// let features = Features::row_major(&[0.0, 0.2, 2.4, 4.0, 4.2, 4.4], 1);
    /// let labels = [0, 0, 0, 1, 1, 1];
    /// let lda = Lda::fit(&features, &labels)?;
    /// assert_eq!(lda.confusion(&features, &labels)?.count(&0, &1), 0);
    /// assert_eq!(lda.leave_one_out(&features, &labels)?.count(&0, &1), 1);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn leave_one_out<'a>(
        &self,
        features: impl Into<Features<'a>>,
        labels: &[L],
    ) -> Result<Confusion<L>> {
        let features = features.into();
        let actual = self.class_indexes(&features, labels)?;
        let full = self.fit_indexes(&features, &actual, None)?;
        if !self.scatter.has_classes_of(&full.scatter) {
            return Err(Error::invalid(
                "rows for leave-one-out",
                "the model was fitted on other rows",
            ));
        }
        if !full.is_regularised() && full.rank() as f64 == full.scatter.degrees_of_freedom() {
            let reason =
                "no row is spare, so each refit would be shrunk and would flatter this model";
            return Err(Error::Unsupported { what: "leave-one-out", reason });
        }
        // Automatic shrinkage depends on the rows, even where it comes out as 0.
        let answers = if full.is_regularised() || self.shrinkage == Shrinkage::Automatic {
            vec![None; actual.len()]
        } else {
            full.closed_form(&features, &actual)?
        };

        let needs_refit = |row: usize| answers[row].is_none() && features.frequency(row) > 0.0;
        let (rows, size) = (actual.len() as f64, features.column_count().max(30) as f64);
        let refits = (0..actual.len()).filter(|&row| needs_refit(row)).count() as f64;
        check_limit(
            "leave-one-out refits",
            refits,
            (MOST_REFIT_WORK / ((rows + size) * size * size)).floor(),
        )?;
        let answer = |row: usize| {
            if needs_refit(row) {
                full.refit_without(&features, &actual, row)
            } else {
                Ok(answers[row].unwrap_or(0))
            }
        };
        let grain = if refits * rows > 1e5 { 1 } else { usize::MAX };
        let predicted = parallel::map(actual.len(), grain, answer);
        Ok(self.tally(&features, &actual, &predicted.into_iter().collect::<Result<Vec<_>>>()?))
    }
}

impl<L> Lda<L> {
    /// A fit with this model's settings, in which the labels are positions in its classes.
    fn fit_indexes(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        left_out: Option<usize>,
    ) -> Result<Lda<usize>> {
        let mut scatter = Scatter::new();
        let count = |row| features.frequency(row) - f64::from(Some(row) == left_out);
        scatter.push_counted(features, actual, count)?;
        let mut fit = Lda::from_scatter(scatter, self.shrinkage)?;
        fit.priors = fit.classes.iter().map(|&class| self.priors[class]).collect();
        fit.costs = self.costs;
        Ok(fit)
    }
}

impl Lda<usize> {
    fn refit_without(
        &self,
        features: &Features<'_>,
        actual: &[usize],
        row: usize,
    ) -> Result<usize> {
        if self.classes.len() == 2 && self.scatter.classes[&actual[row]].count == 1.0 {
            return Ok(1 - actual[row]);
        }
        let values = features.checked_rows(row..row + 1)?;
        let failed = |error| {
            Error::invalid("rows for leave-one-out", format!("without row index {row}, {error}"))
        };
        self.fit_indexes(features, actual, Some(row)).map_err(failed)?.predict_row(&values)
    }

    /// Each row's class without it, or `None` where it takes a refit.
    ///
    /// In whitened units, removing a row at u from the mean of its n rows takes c·u·uᵀ from
    /// Sw, with c = n / (n − 1), and leaves it at c·u from the new mean.
    fn closed_form(&self, features: &Features<'_>, actual: &[usize]) -> Result<Vec<Option<usize>>> {
        let (whitening, axes) =
            (whitening_matrix(&self.scatter)?.transpose(), self.axes().transpose());
        let (centres, freedom) = (&self.solution.centres, self.scatter.degrees_of_freedom());
        let classes: Vec<_> = self.scatter.classes.values().collect();
        let stakes: Vec<f64> = (0..classes.len()).map(|class| self.log_stake(class)).collect();
        map_blocks(features, actual.len(), self.rank(), |first_row, block| {
            for (row, &class) in block.chunks_exact_mut(axes.ncols()).zip(&actual[first_row..]) {
                let parts = classes[class].anchor.iter().zip(&classes[class].offset);
                row.iter_mut()
                    .zip(parts)
                    .for_each(|(value, (anchor, offset))| *value = (*value - anchor) - offset);
            }
            let (whitened, points) = (project(&whitening, block), project(&axes, block));
            let classify = |at: usize| {
                let (own, point) = (actual[first_row + at], points.column(at));
                let (count, length) = (classes[own].count, whitened.column(at).norm_squared());
                let is_alone = count == 1.0;
                let stretch = if is_alone { 0.0 } else { count / (count - 1.0) };
                let spread_left = 1.0 - stretch * length / freedom;
                let scale = if is_alone { 1.0 } else { (freedom - 1.0) / freedom };
                let score = |class: usize| {
                    // |v|² and u·v, for v from the class's new mean to the row.
                    let (mut square, mut along) = (stretch * stretch * length, stretch * length);
                    if class != own {
                        let (mut gap_square, mut gap_along) = (0.0, 0.0);
                        for ((ours, theirs), u) in
                            centres.column(own).iter().zip(&centres.column(class)).zip(&point)
                        {
                            gap_square += (ours - theirs).powi(2);
                            gap_along += (ours - theirs) * u;
                        }
                        (square, along) =
                            (length + 2.0 * gap_along + gap_square, length + gap_along);
                    }
                    let distance =
                        scale * (square + stretch * along * along / (freedom * spread_left));
                    (stakes[class] - 0.5 * distance, class)
                };
                let scores =
                    (0..classes.len()).filter(|&class| !(is_alone && class == own)).map(score);
                let best = scores.reduce(|best, next| if next.0 > best.0 { next } else { best });
                best.filter(|_| spread_left > LEAST_SPREAD_LEFT).map(|(_, class)| class)
            };
            Ok((0..points.ncols()).map(classify).collect())
        })
    }
}
