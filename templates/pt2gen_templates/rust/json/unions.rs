//! serde's traits for unions, which a derive cannot give a variant for unknown data.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Map, UnknownVariant, Value, TAGGED, UNKNOWN};

/// Where JSON names the variant.
pub enum Form {
    /// In the only key of an object.
    Keyed,
    /// Under a tag, beside the variant's fields.
    Tagged,
    Untagged,
}

pub trait Union: DeserializeOwned {
    const NAME: &'static str;
    const FORM: Form;
    const KEYS: &'static [&'static str];
    /// The name that tells the reader of `loads` how to choose the variant.
    const REQUEST: &'static str;

    /// The current spelling of a variant's key.
    fn known(key: &str) -> Option<&'static str>;
    fn read<'de, D: Deserializer<'de>>(key: &str, from: D) -> Result<Self, D::Error>;
    fn unknown(variant: UnknownVariant) -> Self;
}

/// Implements `Serialize` and `Deserialize` from a table of keys and variants.
macro_rules! union {
    (@request $name:ident $(, $variant:ident)*; Untagged) => {
        concat!("$untagged ", stringify!($name) $(, " ", stringify!($variant))*)
    };
    (@request $name:ident $(, $variant:ident)*; Tagged $tag:literal) => { concat!("$tagged ", $tag) };
    (@request $name:ident $(, $variant:ident)*; Keyed) => { stringify!($name) };
    (@read $from:ident) => { serde::Deserialize::deserialize($from) };
    (@read $from:ident floats) => { $crate::json::floats::deserialize($from) };
    (@write Keyed $key:expr, $value:expr, $to:ident) => {
        $crate::json::unions::write_keyed::<Self, _, _>($key, $value, $to)
    };
    (@write Tagged $key:expr, $value:expr, $to:ident) => {
        $crate::json::unions::write_tagged::<Self, _, _>($key, $value, $to)
    };
    (@write Untagged $key:expr, $value:expr, $to:ident) => { serde::Serialize::serialize($value, $to) };
    (@written $value:ident) => { $value };
    (@written $value:ident floats) => { &$crate::json::floats::Written($value) };
    (
        $name:ident: $form:ident $(($tag:literal))? {
            $($key:literal $(| $earlier:literal)* => $variant:ident $(with $with:ident)?,)*
            _ => $unknown:ident,
        }
    ) => {
        impl $crate::json::unions::Union for $crate::$name {
            const NAME: &'static str = stringify!($name);
            const FORM: $crate::json::unions::Form = $crate::json::unions::Form::$form;
            const KEYS: &'static [&'static str] = &[$($key),*];
            const REQUEST: &'static str = union!(@request $name $(, $variant)*; $form $($tag)?);

            fn known(key: &str) -> Option<&'static str> {
                match key {
                    $($key $(| $earlier)* => Some($key),)*
                    _ => None,
                }
            }

            fn read<'de, D: serde::Deserializer<'de>>(key: &str, from: D) -> Result<Self, D::Error> {
                match key {
                    $($key => union!(@read from $($with)?).map(Self::$variant),)*
                    _ => Err(serde::de::Error::unknown_variant(key, Self::KEYS)),
                }
            }

            fn unknown(variant: $crate::json::UnknownVariant) -> Self {
                Self::$unknown(Box::new(variant))
            }
        }

        impl<'de> serde::Deserialize<'de> for $crate::$name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::json::unions::read(from)
            }
        }

        impl serde::Serialize for $crate::$name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(x) => union!(@write $form $key, union!(@written x $($with)?), to),)*
                    Self::$unknown(x) => union!(@write $form &x.name, &x.value, to),
                }
            }
        }
    };
}

pub(crate) use union;

pub fn write_keyed<U: Union, T: Serialize, S: Serializer>(
    key: &str,
    value: &T,
    to: S,
) -> Result<S::Ok, S::Error> {
    match U::known(key) {
        Some(key) => {
            let mut object = to.serialize_struct(U::NAME, 1)?;
            object.serialize_field(key, value)?;
            object.end()
        }
        None => to.collect_map([(key, value)]),
    }
}

pub fn write_tagged<U: Union, T: Serialize, S: Serializer>(
    key: &str,
    fields: &T,
    to: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Beside<A, B> {
        #[serde(flatten)]
        tag: A,
        #[serde(flatten)]
        fields: B,
    }

    let tag = U::REQUEST.strip_prefix(TAGGED).unwrap_or_default();
    let tag = Map::from([(tag.to_owned(), key)]);
    Beside { tag, fields }.serialize(to)
}

pub fn read<'de, U: Union, D: Deserializer<'de>>(from: D) -> Result<U, D::Error> {
    match U::FORM {
        Form::Keyed => from.deserialize_struct(U::NAME, U::KEYS, Keyed(PhantomData)),
        _ => from.deserialize_newtype_struct(U::REQUEST, Chosen(PhantomData)),
    }
}

/// A variant's name, and then the seed that reads its value.
enum Variant<U> {
    Known(&'static str, PhantomData<U>),
    Unknown(String),
}

impl<'de, U: Union> Deserialize<'de> for Variant<U> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(Name(PhantomData))
    }
}

impl<'de, U: Union> DeserializeSeed<'de> for Variant<U> {
    type Value = U;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<U, D::Error> {
        match self {
            Self::Known(key, _) => U::read(key, from),
            Self::Unknown(name) => {
                let value = from.deserialize_newtype_struct(UNKNOWN, Kept)?;
                Ok(U::unknown(UnknownVariant { name, value }))
            }
        }
    }
}

/// Reads a key, a tag, or the index of the variant to try.
struct Name<U>(PhantomData<U>);

impl<U: Union> Visitor<'_> for Name<U> {
    type Value = Variant<U>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the name of a variant of {}", U::NAME)
    }

    fn visit_str<E>(self, key: &str) -> Result<Variant<U>, E> {
        Ok(match U::known(key) {
            Some(key) => Variant::Known(key, PhantomData),
            None => Variant::Unknown(key.to_owned()),
        })
    }

    fn visit_u64<E>(self, index: u64) -> Result<Variant<U>, E> {
        Ok(match U::KEYS.get(index as usize) {
            Some(key) => Variant::Known(key, PhantomData),
            None => Variant::Unknown(String::new()),
        })
    }
}

struct Kept;

impl<'de> Visitor<'de> for Kept {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an unknown variant")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        Value::deserialize(from)
    }
}

struct Keyed<U>(PhantomData<U>);

impl<'de, U: Union> Visitor<'de> for Keyed<U> {
    type Value = U;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exactly one variant of {}", U::NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<U, A::Error> {
        let found = |count| de::Error::invalid_value(de::Unexpected::Other(count), &self);
        let variant: Variant<U> = entries.next_key()?.ok_or_else(|| found("no key"))?;
        let value = entries.next_value_seed(variant)?;
        match entries.next_key::<de::IgnoredAny>()? {
            Some(_) => Err(found("several keys")),
            None => Ok(value),
        }
    }
}

/// Reads the variants that `choice` proposes. The last one counts.
struct Chosen<U>(PhantomData<U>);

impl<'de, U: Union> Visitor<'de> for Chosen<U> {
    type Value = U;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "union {}", U::NAME)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut proposals: A) -> Result<U, A::Error> {
        let mut outcome = Ok(None);
        while let Some(variant) = proposals.next_element::<Variant<U>>()? {
            outcome = proposals.next_element_seed(variant);
            if let Form::Tagged = U::FORM {
                break;
            }
        }
        outcome?.ok_or_else(|| de::Error::invalid_length(0, &self))
    }

    /// Other deserializers cannot go back, so their value is handed to ours.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<U, D::Error> {
        let json = super::dumps(&Value::deserialize(from)?);
        json.and_then(|json| super::loads_skipping_unknown(&json))
            .map_err(de::Error::custom)
    }
}
