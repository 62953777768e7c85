//! Stored forms and their versions.
//!
//! A stored form is a struct whose first field is `#[serde(skip_deserializing)] version: u32`.
//! Its type implements [`Stored`], and `Deserialize` by calling [`load`], which reads the version
//! and hands over the other fields. An older form is a struct of just those other fields.
//!
//! To add a version, raise [`Stored::VERSION`], add any new names to [`Stored::FIELDS`], and give
//! [`Stored::from_fields`] an arm for it.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A type that loads every version of its stored form.
pub(crate) trait Stored<'de>: Sized {
    /// The name of the struct that is written.
    const NAME: &'static str;
    /// The version that is written.
    const VERSION: u32;
    /// `"version"`, then the name of every field that any version has. Under `#[serde(flatten)]`,
    /// serde hands over only the fields named here.
    const FIELDS: &'static [&'static str];

    /// Reads the fields that follow `version`, which is from 1 to [`VERSION`](Self::VERSION).
    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error>;
}

/// Loads any known version, and refuses another before it interprets any other field.
pub(crate) fn load<'de, T: Stored<'de>, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    source.deserialize_struct(T::NAME, T::FIELDS, Loader(PhantomData))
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

    fn visit_map<A: MapAccess<'de>>(self, mut unread: A) -> Result<T, A::Error> {
        let mut buffered = Vec::new();
        let version = loop {
            match unread.next_key()? {
                None => break None,
                Some(Key::Version) => break Some(unread.next_value()?),
                Some(key) => buffered.push((key, unread.next_value()?)),
            }
        };
        let fields = OtherFields { buffered, next_value: None, unread };
        T::from_fields(Self::known(version)?, MapAccessDeserializer::new(fields))
    }
}

/// A map's fields but for the version.
///
/// The version is written first, but a tool that sorts keys moves it. The fields before it cannot
/// be interpreted until it is known, so they are buffered. The buffer is serde_json's own value,
/// since no other type reads that crate's numbers under its `arbitrary_precision` feature.
struct OtherFields<A> {
    buffered: Vec<(Key, Value)>,
    /// The value of the buffered key that was just handed over.
    next_value: Option<Value>,
    unread: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OtherFields<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let key;
        (key, self.next_value) = self.buffered.pop().unzip();
        match if key.is_some() { key } else { self.unread.next_key()? } {
            None => Ok(None),
            Some(Key::Version) => Err(A::Error::duplicate_field("version")),
            Some(Key::Name(name)) => seed.deserialize(name.into_deserializer()).map(Some),
            Some(Key::Position(at)) => seed.deserialize(at.into_deserializer()).map(Some),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        match self.next_value.take() {
            Some(value) => seed.deserialize(value).map_err(A::Error::custom),
            None => self.unread.next_value_seed(seed),
        }
    }
}

/// What identifies a field: its name, or in formats such as packed CBOR its position.
enum Key {
    Version,
    Name(String),
    /// Counted from the first field after the version.
    Position(u64),
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_identifier(KeyVisitor)
    }
}

struct KeyVisitor;

impl Visitor<'_> for KeyVisitor {
    type Value = Key;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a field's name or position")
    }

    fn visit_u64<E: Error>(self, position: u64) -> Result<Key, E> {
        Ok(position.checked_sub(1).map_or(Key::Version, Key::Position))
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Key, E> {
        Ok(if name == "version" { Key::Version } else { Key::Name(name.into()) })
    }

    fn visit_bytes<E: Error>(self, name: &[u8]) -> Result<Key, E> {
        self.visit_str(&String::from_utf8_lossy(name))
    }
}
