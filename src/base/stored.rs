//! The format version that every loadable type writes first.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

const CURRENT: u32 = 1;

/// Writes the current version and refuses any other, before the fields after it are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(CURRENT)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            CURRENT => Ok(Self),
            found => Err(D::Error::custom(format!(
                "the data has format version {found}, but this release of condmean \
                 reads version {CURRENT}"
            ))),
        }
    }
}
