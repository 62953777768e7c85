//! A numeric column's values, which clones share.

use std::ops::Deref;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) enum SharedValues {
    Own(Arc<Vec<f64>>),
    /// An array without nulls, which needs no copy.
    #[cfg(feature = "arrow")]
    Arrow(arrow_array::Float64Array),
}

impl From<Vec<f64>> for SharedValues {
    fn from(values: Vec<f64>) -> Self {
        Self::Own(Arc::new(values))
    }
}

impl Deref for SharedValues {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Own(values) => values,
            #[cfg(feature = "arrow")]
            Self::Arrow(array) => array.values(),
        }
    }
}
