//! The stored form of bins.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::stored::{Stored, load};
use crate::base::text::exact;

/// Edges are numbers in version 1 and text in version 2: a JSON reader may load a number
/// one bit off, which would move a value that lies on the edge.
#[derive(Serialize, Deserialize)]
struct Bins<Edge> {
    #[serde(skip_deserializing)]
    version: u32,
    edges: Vec<Edge>,
}

impl Serialize for super::Bins {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let edges = self.edges.iter().copied().map(exact).collect();
        Bins { version: Self::VERSION, edges }.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::Bins {
    const NAME: &'static str = "Bins";
    const VERSION: u32 = 2;
    const FIELDS: &'static [&'static str] = &["version", "edges"];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let edges = if version == 1 {
            Bins::<f64>::deserialize(fields)?.edges
        } else {
            let texts = Bins::<String>::deserialize(fields)?.edges;
            texts.iter().map(|text| text.parse().unwrap_or(f64::NAN)).collect()
        };
        Self::from_edges(&edges).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for super::Bins {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}
