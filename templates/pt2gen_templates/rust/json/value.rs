//! The schema's types that Rust has no plain counterpart for.

use std::fmt;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Unexpected};
use serde::{Deserialize, Serialize, Serializer};

use super::BARE;

/// An object whose keys keep their order.
pub type Map<T> = indexmap::IndexMap<String, T>;

/// The empty tuple, which is `[]` in JSON and in Rust.
pub type Unit = [(); 0];

/// Any JSON value. Unlike serde_json's, it keeps the order of keys, and floats that are
/// not finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Value>),
    Object(Map<Value>),
}

/// A number, kept as it was read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

/// A whole number, which JSON may also write as `1.0` or `1e3`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Integer(pub i64);

/// A variant that the schema lacks. `dumps` writes it back as it was.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownVariant {
    /// Its key or tag. In an untagged union, it is empty.
    pub name: String,
    pub value: Value,
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Int(value) => to.serialize_i64(*value),
            Self::Float(value) => to.serialize_newtype_struct(BARE, value),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NumberVisitor)
    }
}

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let range = i64::MIN as f64..-(i64::MIN as f64);
        match Number::deserialize(from)? {
            Number::Int(value) => Ok(Self(value)),
            Number::Float(x) if x.fract() == 0.0 && range.contains(&x) => Ok(Self(x as i64)),
            Number::Float(x) => Err(de::Error::invalid_type(
                Unexpected::Float(x),
                &"a whole number of 64 bits",
            )),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ValueVisitor)
    }
}

struct NumberVisitor;

impl de::Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_i64<E>(self, value: i64) -> Result<Number, E> {
        Ok(Number::Int(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Number, E> {
        value.try_into().map(Number::Int).map_err(E::custom)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number::Float(value))
    }
}

struct ValueVisitor;

impl<'de> de::Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        NumberVisitor.visit_i64(value).map(Value::Number)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        NumberVisitor.visit_u64(value).map(Value::Number)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        NumberVisitor.visit_f64(value).map(Value::Number)
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::String(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Value, A::Error> {
        Map::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Value::Object)
    }
}
