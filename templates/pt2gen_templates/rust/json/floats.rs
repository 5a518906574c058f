//! For `#[serde(with)]`: lets other deserializers and serializers, such as serde_json's,
//! read and write `"Infinity"`, `"-Infinity"` and `"NaN"`.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Unexpected};
use serde::{Serialize, Serializer};

use super::{Map, FLOAT};

/// The name of a float that is not finite.
pub fn name(value: f64) -> Option<&'static str> {
    match value {
        _ if value.is_finite() => None,
        _ if value.is_nan() => Some("NaN"),
        _ if value > 0.0 => Some("Infinity"),
        _ => Some("-Infinity"),
    }
}

pub fn serialize<T: Floats, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.write(to)
}

pub fn deserialize<'de, T: Floats, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Read::deserialize(from).map(T::from_read)
}

/// A float, or any nesting of options, vectors and maps around floats.
pub trait Floats {
    type Read: de::DeserializeOwned;

    fn from_read(read: Self::Read) -> Self;
    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error>;
}

pub struct Written<'a, T>(pub &'a T);

impl<T: Floats> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.write(to)
    }
}

impl Floats for f64 {
    type Read = Float;

    fn from_read(read: Float) -> Self {
        read.0
    }

    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match name(*self) {
            Some(name) => to.serialize_str(name),
            None => to.serialize_f64(*self),
        }
    }
}

impl<T: Floats> Floats for Option<T> {
    type Read = Option<T::Read>;

    fn from_read(read: Self::Read) -> Self {
        read.map(T::from_read)
    }

    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(Written).serialize(to)
    }
}

impl<T: Floats> Floats for Vec<T> {
    type Read = Vec<T::Read>;

    fn from_read(read: Self::Read) -> Self {
        read.into_iter().map(T::from_read).collect()
    }

    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter().map(Written))
    }
}

impl<T: Floats> Floats for Map<T> {
    type Read = Map<T::Read>;

    fn from_read(read: Self::Read) -> Self {
        let entries = read.into_iter();
        entries.map(|(key, x)| (key, T::from_read(x))).collect()
    }

    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter().map(|(key, x)| (key, Written(x))))
    }
}

pub struct Float(f64);

impl<'de> Deserialize<'de> for Float {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(FLOAT, FloatVisitor)
            .map(Self)
    }
}

struct FloatVisitor;

impl<'de> de::Visitor<'de> for FloatVisitor {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("f64")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<f64, D::Error> {
        from.deserialize_any(self)
    }

    fn visit_f64<E>(self, value: f64) -> Result<f64, E> {
        Ok(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_u64<E>(self, value: u64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
        named(text).ok_or_else(|| E::invalid_type(Unexpected::Str(text), &self))
    }
}

/// The float that has this name.
pub fn named(text: &str) -> Option<f64> {
    text.parse().ok().filter(|&value| name(value) == Some(text))
}
