//! Each class's mean and standard error, at every depth.
//!
//! With clusters or sampling weights, the standard error is the linearised (sandwich) one.

use super::{ClassLayer, ClassTable, Figures, Node, sort_nodes};
use crate::base::error::{Error, Result};
use crate::base::moments::Moments;
use crate::base::real::Real;
use crate::decomposition::in_cells;
use crate::engine::chain::Depth;
use crate::input::character::Character;
use crate::input::levels::Levels;
use crate::input::observations::{Observations, Values};
use crate::input::partition::Partition;
use crate::input::response::Response;
use crate::resample::units::FEWEST_CLUSTERS;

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
        // Each depth takes a pass of its own, which is far shorter over cells than over rows.
        let (cells, partitions) = in_cells(observations, characters);
        let records = cells.as_deref().map_or(*observations, |cells| Values::Cells(cells).into());
        let overflow = |_| observations.explain_overflow();
        let mut depth = Depth::root(&records).map_err(overflow)?;
        let overall = depth.classes[0];
        if !(overall.weight * observations.weight_unit()).is_finite() {
            return Err(Error::Overflow { what: "the sum of the weights".into() });
        }
        observations.check_underflow(&overall)?;
        let whole = figures_at(&depth, observations, &overall)?[0]
            .ok_or_else(|| observations.explain_overflow())?;
        let mut layers = Vec::new();
        let mut positions = vec![0];
        for (character, partition) in characters.iter().zip(&partitions) {
            depth = depth.refined(&records, partition).map_err(overflow)?;
            let ranks = character.level_ranks();
            let keys = depth
                .parents
                .iter()
                .zip(depth.partition.first_rows())
                .map(|(&parent, row)| (positions[parent], ranks[partition.codes.get(row)]));
            let node = |(figures, key): (Option<Figures>, _)| Some(Node { key, figures: figures? });
            let classes;
            (classes, positions) = sort_nodes(
                figures_at(&depth, observations, &overall)?
                    .into_iter()
                    .zip(keys)
                    .map(node)
                    .collect(),
            );
            layers.push(ClassLayer::new(Levels::of(character), classes));
        }
        Ok(Self { whole, layers })
    }
}

/// One class's sums over its units, for the linearised (sandwich) standard error of its mean.
#[derive(Clone, Copy, Default)]
struct UnitSums {
    rows: f64,
    units: u64,
    /// The sum over the units of (Σ w·(x − mean) / W)², where W is the class's weight.
    squares: f64,
}

/// The figures of each class, or `None` for one of no weight.
fn figures_at(
    Depth { partition, classes, .. }: &Depth,
    observations: &Observations<'_>,
    overall: &Moments,
) -> Result<Vec<Option<Figures>>> {
    // Without clusters or sampling weights, the moments alone give the standard error.
    let sums = observations.has_units().then(|| unit_sums(observations, partition, classes));
    let figures = |(class, moments): (usize, &Moments)| {
        let deviation = moments.squares.sqrt() / moments.weight.sqrt();
        let (rows, error) = match &sums {
            None => (
                moments.weight,
                (moments.weight > 1.0).then(|| deviation / (moments.weight - 1.0).sqrt()),
            ),
            Some(sums) => (sums[class].rows, sums[class].standard_error()),
        };
        let clusters = observations.clusters.and(sums.as_ref()).map(|all| all[class].units);
        (moments.weight > 0.0).then(|| Figures {
            size: moments.weight * observations.weight_unit(),
            mean: moments.mean(),
            centred_mean: moments.mean_difference(overall),
            rows: Some(rows as u64),
            deviation: Some(deviation),
            error: error.filter(|_| clusters.is_none_or(|count| count >= FEWEST_CLUSTERS as u64)),
            clusters,
        })
    };
    let figures: Vec<_> = classes.iter().enumerate().map(figures).collect();
    let total = overall.weight * observations.weight_unit();
    if figures.iter().flatten().all(|class| class.is_sound(total)) {
        Ok(figures)
    } else {
        Err(observations.explain_overflow())
    }
}

fn unit_sums(
    observations: &Observations<'_>,
    partition: &Partition,
    classes: &[Moments],
) -> Vec<UnitSums> {
    // A fragment is the rows that one unit has in one class. Without clusters it is one row.
    let fragments = observations.clusters.map(|clusters| partition.refined_by(&clusters.codes));
    let fragment_of =
        |row: usize| fragments.as_ref().map_or(row, |fragments| fragments.codes.get(row));
    let fragment_count = fragments.as_ref().map_or(observations.len(), Partition::class_count);
    let mut deviations: Vec<Option<(usize, f64)>> = vec![None; fragment_count];
    let mut sums = vec![UnitSums::default(); classes.len()];
    for (row, class) in partition.class_indexes().enumerate() {
        let own = observations.get(row);
        if own.weight > 0.0 {
            let (_, deviation) = deviations[fragment_of(row)].get_or_insert((class, 0.0));
            *deviation += own.weight / classes[class].weight * own.mean_difference(&classes[class]);
            sums[class].rows += if observations.is_sampled() { 1.0 } else { own.weight };
        }
    }
    for (class, deviation) in deviations.into_iter().flatten() {
        sums[class].units += 1;
        sums[class].squares += deviation * deviation;
    }
    sums
}

impl UnitSums {
    fn standard_error(&self) -> Option<f64> {
        let units = self.units as f64;
        (units > 1.0).then(|| (units / (units - 1.0) * self.squares).sqrt())
    }
}
