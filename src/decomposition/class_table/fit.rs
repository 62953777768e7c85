//! Each class's figures, from the rows.

use super::{ClassTable, Figures, Layer, Node, sort_nodes};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::base::real::Real;
use crate::engine::chain::Depth;
use crate::input::character::Character;
use crate::input::levels::Levels;
use crate::input::observations::Observations;
use crate::input::partition::Partition;
use crate::input::response::Response;

impl ClassTable {
    /// Fits the classes of `characters`, in the order given. To follow a ranking, pass
    /// [`Ranking::select`](crate::Ranking::select).
    ///
    /// # Errors
    /// An invalid [`Response`], or a character of another length.
    pub fn new<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &[Character],
    ) -> Result<Self> {
        Self::fit(&response.into().validate(characters)?, characters)
    }

    /// From a response that has been validated with these characters.
    pub(crate) fn fit(observations: &Observations<'_>, characters: &[Character]) -> Result<Self> {
        let mut depth = Depth::root(observations)?;
        let measurer = Measurer::new(observations, depth.classes[0])?;
        let whole = measurer.figures(&depth)?[0].ok_or_else(|| observations.explain_overflow())?;
        let (mut layers, mut positions) = (Vec::new(), vec![0]);
        for character in characters {
            depth = depth.refined(observations, character.partition())?;
            let ranks = character.level_ranks();
            let keys =
                depth.parents.iter().zip(depth.partition.first_rows()).map(|(&parent, row)| {
                    (positions[parent], ranks[character.partition().codes.get(row)])
                });
            let node = |(figures, key): (Option<Figures>, _)| Some(Node { key, figures: figures? });
            let classes;
            (classes, positions) =
                sort_nodes(measurer.figures(&depth)?.into_iter().zip(keys).map(node).collect());
            layers.push(Layer::new(Levels::of(character), classes));
        }
        Ok(Self { whole, layers })
    }
}

/// Gives the figures of the classes at any depth.
struct Measurer<'a> {
    observations: &'a Observations<'a>,
    whole: Moments,
    /// The cluster and position of each row that has weight, in order of cluster. `None` for
    /// independent rows without sampling weights, whose moments give the standard error.
    by_cluster: Option<Vec<(u32, u32)>>,
}

/// One class's sums over its clusters, for the linearised (sandwich) standard error of its mean.
#[derive(Clone, Copy, Default)]
struct ClusterSums {
    rows: f64,
    clusters: u32,
    /// The cluster being summed, and its Σ w·(x − mean) / W so far.
    current: (Option<u32>, f64),
    /// The sum of the squares of that, over the earlier clusters.
    squares: f64,
}

impl<'a> Measurer<'a> {
    fn new(observations: &'a Observations<'a>, whole: Moments) -> Result<Self> {
        if !(whole.weight * observations.weight_unit()).is_finite() {
            return Err(Error::Overflow { what: "the sum of the weights".into() });
        }
        observations.check_underflow(&whole)?;
        Ok(Self { observations, whole, by_cluster: observations.rows_by_group() })
    }

    /// The figures of each class, or `None` for one of no weight.
    fn figures(&self, Depth { partition, classes, .. }: &Depth) -> Result<Vec<Option<Figures>>> {
        let sums = self.by_cluster.as_ref().map(|rows| self.cluster_sums(rows, partition, classes));
        let figures = |(class, moments): (usize, &Moments)| {
            let deviation = moments.squares.sqrt() / moments.weight.sqrt();
            let (rows, error) = match &sums {
                None => (
                    moments.weight,
                    (moments.weight > 1.0).then(|| deviation / (moments.weight - 1.0).sqrt()),
                ),
                Some(sums) => (sums[class].rows, sums[class].standard_error()),
            };
            (moments.weight > 0.0).then(|| Figures {
                size: moments.weight * self.observations.weight_unit(),
                mean: moments.mean(),
                gap: moments.gap(&self.whole),
                rows: Some(rows as u64),
                deviation: Some(deviation),
                error,
            })
        };
        let figures: Vec<_> = classes.iter().enumerate().map(figures).collect();
        let total = self.whole.weight * self.observations.weight_unit();
        if figures.iter().flatten().all(|class| class.is_sound(total)) {
            Ok(figures)
        } else {
            Err(self.observations.explain_overflow())
        }
    }

    fn cluster_sums(
        &self,
        rows: &[(u32, u32)],
        partition: &Partition,
        classes: &[Moments],
    ) -> Vec<ClusterSums> {
        let mut sums = vec![ClusterSums::default(); classes.len()];
        for &(cluster, row) in rows {
            let (class, row) =
                (partition.codes.get(row as usize), self.observations.get(row as usize));
            let (sums, class) = (&mut sums[class], &classes[class]);
            if sums.current.0 != Some(cluster) {
                sums.clusters += 1;
                sums.squares += sums.current.1 * sums.current.1;
                sums.current = (Some(cluster), 0.0);
            }
            sums.current.1 += row.weight / class.weight * row.gap(class);
            sums.rows += if self.observations.is_sampled() { 1.0 } else { row.weight };
        }
        sums
    }
}

impl ClusterSums {
    fn standard_error(&self) -> Option<f64> {
        let (count, squares) =
            (f64::from(self.clusters), self.squares + self.current.1 * self.current.1);
        (count > 1.0).then(|| (count / (count - 1.0) * squares).sqrt())
    }
}
