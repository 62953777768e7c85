//! Reads packed CBOR, in which a field or a variant goes by its position and not by its name.
//!
//! serde_cbor writes that form. ciborium parses it, but hands serde no number as a name.

use ciborium::Value;
use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

pub fn from_packed<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    T::deserialize(Packed(ciborium::from_reader(bytes).unwrap()))
}

struct Packed(Value);

fn entries<'de>(
    entries: Vec<(Value, Value)>,
) -> MapDeserializer<'de, impl Iterator<Item = (Packed, Packed)>, Error> {
    MapDeserializer::new(entries.into_iter().map(|(key, value)| (Packed(key), Packed(value))))
}

impl IntoDeserializer<'_> for Packed {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Packed {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(flag),
            Value::Integer(whole) => visitor.visit_u64(whole.try_into().unwrap()),
            Value::Float(number) => visitor.visit_f64(number),
            Value::Text(text) => visitor.visit_string(text),
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Packed)))
            }
            Value::Map(fields) => visitor.visit_map(entries(fields)),
            other => panic!("no fixture holds {other:?}"),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // A variant that holds nothing stands alone, and any other is a map of one entry.
        let variant = self.0.into_map().unwrap_or_else(|position| vec![(position, Value::Null)]);
        visitor.visit_enum(MapAccessDeserializer::new(entries(variant)))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
