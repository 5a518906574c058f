//! What a derive needs help with in a struct: absent fields, defaults and extra keys.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Map;

/// For a field that may be absent, where `null` is not the same as that.
pub fn present<'de, T, D>(from: D) -> Result<Option<T>, D::Error>
where
    T: Deserialize<'de>,
    D: Deserializer<'de>,
{
    T::deserialize(from).map(Some)
}

/// A default that has parts, from its JSON in the schema.
pub fn default<T: DeserializeOwned>(json: &str) -> T {
    super::loads(json.as_bytes()).expect("the generator checks each default against its type")
}

/// A struct that keeps further keys. `#[serde(flatten)]` would read them from a buffer,
/// which loses their paths.
pub trait Extensible: Sized {
    type Extra: DeserializeOwned;

    const NAME: &'static str;
    /// The keys of its fields, earlier ones too.
    const KEYS: &'static [&'static str];

    fn read_fields<'de, D: Deserializer<'de>>(from: D) -> Result<Self, D::Error>;
    fn extra(&mut self) -> &mut Map<Self::Extra>;
}

pub fn with_extra<'de, T: Extensible, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    from.deserialize_struct(T::NAME, T::KEYS, ExtensibleVisitor(PhantomData))
}

struct ExtensibleVisitor<T>(PhantomData<T>);

impl<'de, T: Extensible> Visitor<'de> for ExtensibleVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "struct {}", T::NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
        let mut fields = Fields::<A, T> {
            entries,
            extra: Map::new(),
        };
        let mut value = T::read_fields(MapAccessDeserializer::new(&mut fields))?;
        *value.extra() = fields.extra;
        Ok(value)
    }
}

/// Gives an object's fields, and sets its other entries aside.
struct Fields<A, T: Extensible> {
    entries: A,
    extra: Map<T::Extra>,
}

impl<'de, A: MapAccess<'de>, T: Extensible> MapAccess<'de> for Fields<A, T> {
    type Error = A::Error;

    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error>
    where
        K: DeserializeSeed<'de>,
    {
        while let Some(key) = self.entries.next_key::<String>()? {
            if T::KEYS.contains(&key.as_str()) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.extra.insert(key, self.entries.next_value()?);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.entries.next_value_seed(seed)
    }
}
