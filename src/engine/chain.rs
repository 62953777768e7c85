//! The classes along a chain of ever finer partitions, with the rows left in input order.

use super::cells::tabulate;
use crate::base::error::Result;
use crate::base::moments::Moments;
use crate::input::observations::Observations;
use crate::input::partition::Partition;

/// One depth of a chain: each row's class, and each class's moments.
///
/// A class of no weight has the mean of its nearest coarser class. So rows of weight 0, such as
/// a fold's test rows, get the prediction that a fitted table would give them.
#[derive(Clone, Debug)]
pub(crate) struct Depth {
    pub(crate) partition: Partition,
    pub(crate) classes: Vec<Moments>,
    /// Each class's parent at the depth before.
    pub(crate) parents: Vec<usize>,
}

impl Depth {
    /// All the rows in one class.
    pub(crate) fn root(observations: &Observations<'_>) -> Result<Self> {
        let partition = Partition::trivial(observations.len())?;
        Ok(Self { classes: class_moments(observations, &partition)?, partition, parents: vec![] })
    }

    /// The next depth, whose classes agree on `column` too.
    pub(crate) fn refined(
        &self,
        observations: &Observations<'_>,
        column: &Partition,
    ) -> Result<Self> {
        let partition = self.partition.refine(column)?;
        let parents: Vec<usize> =
            partition.first_rows().map(|row| self.partition.codes.get(row)).collect();
        let mut classes = class_moments(observations, &partition)?;
        for (class, &parent) in classes.iter_mut().zip(&parents) {
            if class.weight == 0.0 {
                *class = Moments { weight: 0.0, squares: 0.0, ..self.classes[parent] };
            }
        }
        Ok(Self { partition, classes, parents })
    }

    /// The moments of the class of `row`.
    #[inline]
    pub(crate) fn class_of(&self, row: usize) -> &Moments {
        &self.classes[self.partition.codes.get(row)]
    }
}

fn class_moments(observations: &Observations<'_>, partition: &Partition) -> Result<Vec<Moments>> {
    let classes = tabulate(observations, std::slice::from_ref(&partition.codes));
    if classes.iter().all(Moments::is_finite) {
        Ok(classes)
    } else {
        Err(observations.explain_overflow())
    }
}
