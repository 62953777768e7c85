//! Stored forms and their versions.
//!
//! A stored form is a struct whose first field is `#[serde(skip_deserializing)] version: u32`.
//! Its type implements [`Stored`], and `Deserialize` by calling [`load`], which reads the version
//! and hands over the other fields. An older form is a struct of just those other fields.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_value::{Value, ValueDeserializer};

/// Formats without field names, such as postcard, take from this list only how many fields
/// may be read. Which ones are read depends on the version.
const FIELDS: &[&str] = &["version"; 32];

/// A type that loads every version of its stored form.
pub(crate) trait Stored<'de>: Sized {
    /// The name of the struct that is written.
    const NAME: &'static str;
    /// The version that is written.
    const VERSION: u32;

    /// Reads the fields that follow `version`, which is from 1 to [`VERSION`](Self::VERSION).
    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error>;
}

/// Loads any known version, and refuses another before it interprets any other field.
pub(crate) fn load<'de, T: Stored<'de>, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    source.deserialize_struct(T::NAME, FIELDS, Loader(PhantomData))
}

struct Loader<T>(PhantomData<T>);

impl<'de, T: Stored<'de>> Loader<T> {
    fn known<E: Error>(version: Option<u32>) -> Result<u32, E> {
        match version.ok_or_else(|| E::missing_field("version"))? {
            version if (1..=T::VERSION).contains(&version) => Ok(version),
            version => Err(E::custom(format!(
                "the data has format version {version}, but this release of condmean \
                 reads versions up to {}",
                T::VERSION
            ))),
        }
    }
}

impl<'de, T: Stored<'de>> Visitor<'de> for Loader<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a stored {}", T::NAME)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        T::from_fields(Self::known(fields.next_element()?)?, SeqAccessDeserializer::new(fields))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        // Where keys were sorted, the fields before the version wait until it is known.
        let (mut version, mut waiting) = (None, BTreeMap::new());
        while let Some(FieldName::Name(key)) = fields.next_key()? {
            if key != "version" {
                waiting.insert(Value::String(key), fields.next_value()?);
                continue;
            }
            let known = Self::known(Some(fields.next_value()?))?;
            if waiting.is_empty() {
                return T::from_fields(known, MapAccessDeserializer::new(fields));
            }
            version = Some(known);
        }
        T::from_fields(Self::known(version)?, ValueDeserializer::new(Value::Map(waiting)))
    }
}

/// A field's name, which some formats write otherwise than a string.
#[derive(Deserialize)]
#[serde(field_identifier)]
enum FieldName {
    Name(String),
}
