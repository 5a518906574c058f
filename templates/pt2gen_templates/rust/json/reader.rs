//! The deserializer of `loads`.

use std::borrow::Cow;

use serde::de::value::{BorrowedStrDeserializer, CowStrDeserializer};
use serde::de::{self, DeserializeSeed, Error as _, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{forward_to_deserialize_any, Deserialize};

use super::choice::{self, Choices};
use super::error::{quoted, Error, Kind};
use super::scanner::{Members, Scalar, Scanner};
use super::{floats, FLOAT, MAX_DEPTH, TAGGED, UNKNOWN, UNTAGGED};
use crate::impls::EARLIER_KEYS;

pub fn read<'de, T: Deserialize<'de>>(data: &'de [u8], skips_unknown: bool) -> Result<T, Error> {
    let start = |looks_ahead| {
        Scanner::new(data).map(|scanner| Reader {
            scanner,
            skips_unknown,
            looks_ahead,
            depth: 0,
            unknown_parts: 0,
            hidden_tag: None,
            choices: Choices::new(),
        })
    };
    let mut reader = start(false)?;
    if let Ok(value) = T::deserialize(&mut reader) {
        return reader.scanner.end().map(|()| value);
    }
    // Broken JSON is the first thing to tell, and a repeated key may undo the fault.
    let mut reader = start(true)?;
    reader.scanner.skip(0)?;
    reader.scanner.end()?;
    reader.scanner.offset = 0;
    T::deserialize(&mut reader)
}

pub struct Reader<'de> {
    pub scanner: Scanner<'de>,
    pub skips_unknown: bool,
    /// Whether to list an object's keys before reading it, so that only the last value of
    /// a repeated key is read.
    pub looks_ahead: bool,
    pub depth: usize,
    /// How much has been skipped. An untagged union prefers the variant that skips least.
    pub unknown_parts: usize,
    /// A key of the next object that its tagged union has read already.
    pub hidden_tag: Option<&'static str>,
    pub choices: Choices,
}

impl<'de> Reader<'de> {
    /// The error for the value at hand, if it is not of the expected type.
    #[cold]
    pub fn mismatch(&mut self, expected: &dyn de::Expected) -> Error {
        struct Refusal(String);

        impl Visitor<'_> for Refusal {
            type Value = std::convert::Infallible;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }

        match de::Deserializer::deserialize_any(self, Refusal(expected.to_string())) {
            Ok(never) => match never {},
            Err(error) => error,
        }
    }

    fn enter(&mut self) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        Ok(())
    }

    fn array<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        self.enter()?;
        let mut items = Items {
            reader: self,
            count: 0,
            is_done: false,
        };
        let value = visitor.visit_seq(&mut items)?;
        if items.advance()? {
            return Err(Error::custom("expected fewer items"));
        }
        self.depth -= 1;
        Ok(value)
    }

    fn object<V: Visitor<'de>>(&mut self, owner: Owner, visitor: V) -> Result<V::Value, Error> {
        self.enter()?;
        let mut listed = None;
        if self.looks_ahead || self.hidden_tag.is_some() {
            let mut members = self.scanner.members()?;
            if let Some(tag) = self.hidden_tag.take() {
                members.shift_remove(tag);
            }
            listed = Some((members.into_iter(), self.scanner.offset));
        }
        let mut entries = Entries {
            reader: self,
            owner,
            listed,
            key: None,
            is_done: false,
        };
        let value = visitor.visit_map(&mut entries)?;
        if entries.advance()? {
            return Err(Error::custom("expected fewer keys"));
        }
        self.depth -= 1;
        Ok(value)
    }

    fn count_unknown(&mut self) -> Result<(), Error> {
        if !self.skips_unknown {
            return Err(Error::new(Kind::Unknown, "a known part", "an unknown one"));
        }
        self.unknown_parts += 1;
        Ok(())
    }

    /// Passes over an unknown field's value, in which only the depth can be wrong.
    fn pass_over(&mut self) -> Result<(), Error> {
        struct Anything;

        impl<'de> Visitor<'de> for Anything {
            type Value = ();

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an array or object")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
                while items.next_element::<de::IgnoredAny>()?.is_some() {}
                Ok(())
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
                while let Some((de::IgnoredAny, de::IgnoredAny)) = entries.next_entry()? {}
                Ok(())
            }
        }

        let unknown_parts = self.unknown_parts;
        match self.scanner.peek() {
            b'[' => self.array(Anything)?,
            b'{' => self.object(None, Anything)?,
            _ => self.scanner.skip(0)?,
        }
        self.unknown_parts = unknown_parts;
        Ok(())
    }
}

fn float(text: &str) -> Result<f64, Error> {
    text.parse().map_err(Error::custom)
}

#[inline]
fn visit<'de, V: Visitor<'de>>(scalar: Scalar<'de>, visitor: V) -> Result<V::Value, Error> {
    match scalar {
        Scalar::Null => visitor.visit_unit(),
        Scalar::Bool(value) => visitor.visit_bool(value),
        Scalar::Integer(text) => match text.parse() {
            Ok(number) => visitor.visit_i64(number),
            Err(_) => Err(Error::invalid_type(
                Unexpected::Other("an integer of more than 64 bits"),
                &visitor,
            )),
        },
        Scalar::Float(text) => visitor.visit_f64(float(text)?),
        Scalar::Text(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
        Scalar::Text(Cow::Owned(text)) => visitor.visit_string(text),
    }
}

/// Methods for scalars alone, which keeps the code for arrays and objects out of them.
macro_rules! scalars {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.scanner.peek() {
                b'[' | b'{' => Err(self.mismatch(&visitor)),
                _ => visit(self.scanner.scalar()?, visitor),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    forward_to_deserialize_any! {
        i8 i16 i32 i128 u8 u16 u32 u64 u128 char bytes byte_buf unit unit_struct identifier
    }

    scalars! { deserialize_bool deserialize_i64 deserialize_str deserialize_string }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.scanner.peek() {
            b'[' => self.array(visitor),
            b'{' => self.object(None, visitor),
            _ => visit(self.scanner.scalar()?, visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if let b'[' | b'{' = self.scanner.peek() {
            return Err(self.mismatch(&visitor));
        }
        match self.scanner.scalar()? {
            Scalar::Integer("-0") => visitor.visit_f64(0.0),
            Scalar::Integer(text) if float(text)?.is_finite() => visitor.visit_f64(float(text)?),
            Scalar::Text(text) if floats::named(&text).is_some() => {
                visitor.visit_f64(float(&text)?)
            }
            other => visit(other, visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.scanner.scalar()?;
        visitor.visit_none()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.scanner.peek() {
            b'[' => self.array(visitor),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        if self.looks_ahead && self.scanner.peek() == b'[' {
            let found = self.scanner.length()?;
            if found != len {
                return Err(Error::new(Kind::Other, format!("{len} items"), found));
            }
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.scanner.peek() {
            b'{' => self.object(None, visitor),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.scanner.peek() {
            b'{' => self.object(Some(name), visitor),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.scanner.peek() != b'"' {
            return Err(self.mismatch(&visitor));
        }
        visitor.visit_enum(CowStrDeserializer::new(self.scanner.string()?))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if let Some(tag) = name.strip_prefix(TAGGED) {
            return choice::tagged(self, tag, visitor);
        }
        if let Some(union) = name.strip_prefix(UNTAGGED) {
            return choice::untagged(self, union, visitor);
        }
        if name == FLOAT {
            return self.deserialize_f64(visitor);
        }
        if name == UNKNOWN {
            self.count_unknown()?;
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.count_unknown()?;
        self.pass_over()?;
        visitor.visit_unit()
    }
}

struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    count: usize,
    is_done: bool,
}

impl Items<'_, '_> {
    #[inline]
    fn advance(&mut self) -> Result<bool, Error> {
        self.is_done = self.is_done || !self.reader.scanner.has_item(self.count == 0, b']')?;
        self.count += 1;
        Ok(!self.is_done)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Error>
    where
        T: DeserializeSeed<'de>,
    {
        if !self.advance()? {
            return Ok(None);
        }
        let item = seed.deserialize(&mut *self.reader);
        item.map(Some).map_err(|e| e.at_index(self.count - 1))
    }
}

/// The name of the struct or union that an object is, or none for a map.
type Owner = Option<&'static str>;

struct Entries<'a, 'de> {
    reader: &'a mut Reader<'de>,
    owner: Owner,
    /// The keys to come and the object's end, if the reader has looked ahead.
    listed: Option<(<Members<'de> as IntoIterator>::IntoIter, usize)>,
    key: Option<Cow<'de, str>>,
    is_done: bool,
}

impl Entries<'_, '_> {
    #[inline]
    fn advance(&mut self) -> Result<bool, Error> {
        let scanner = &mut self.reader.scanner;
        if let Some((members, end)) = &mut self.listed {
            let member = members.next();
            scanner.offset = member.as_ref().map_or(*end, |member| member.1);
            self.key = member.map(|member| member.0);
            return Ok(self.key.is_some());
        }
        self.is_done = self.is_done || !scanner.has_item(self.key.is_none(), b'}')?;
        if !self.is_done {
            self.key = Some(scanner.key()?);
        }
        Ok(!self.is_done)
    }

    #[cold]
    fn located(&self, error: Error) -> Error {
        let key = self.key.as_deref().unwrap_or_default();
        match self.owner {
            None => error.at_key(key),
            Some(owner) if error.kind() == Kind::Unknown => {
                let found = format!("unknown key {}", quoted(key));
                Error::new(Kind::Other, format!("a field or variant of {owner}"), found)
            }
            Some(owner) => {
                let renamed = EARLIER_KEYS.iter().find(|x| (x.0, x.1) == (owner, key));
                error.at_field(renamed.map_or(key, |x| x.2))
            }
        }
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<K>(&mut self, seed: K) -> Result<Option<K::Value>, Error>
    where
        K: DeserializeSeed<'de>,
    {
        if !self.advance()? {
            return Ok(None);
        }
        match &self.key {
            Some(Cow::Borrowed(key)) => seed.deserialize(BorrowedStrDeserializer::new(key)),
            key => seed.deserialize(CowStrDeserializer::new(key.clone().unwrap_or_default())),
        }
        .map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let value = seed.deserialize(&mut *self.reader);
        value.map_err(|error| self.located(error))
    }
}
