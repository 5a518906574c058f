//! The serializer of `dumps`.
//!
//! serde_json writes the strings and the digits. It cannot write the whole, since it turns
//! an infinite float into `null` before a formatter sees it, and its errors have no path.

use std::collections::HashSet;
use std::io::{self, Write};

use serde::ser::{self, Error as _, Impossible, Serialize};

use super::error::{quoted, Error};
use super::{BARE, MAX_DEPTH};

#[derive(Default)]
pub struct Writer {
    pub out: Vec<u8>,
    depth: usize,
    is_bare: bool,
}

impl Writer {
    fn scalar<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let mut json = serde_json::Serializer::with_formatter(&mut self.out, AsPython);
        value.serialize(&mut json).map_err(Error::custom)
    }

    fn open(&mut self, brackets: &[u8; 2]) -> Result<Compound<'_>, Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::too_deep());
        }
        self.out.push(brackets[0]);
        Ok(Compound {
            writer: self,
            close: brackets[1],
            count: 0,
            key: 0..0,
            keys: None,
        })
    }
}

/// The text that Python's `json.dumps` gives for a string or a finite float.
struct AsPython;

impl serde_json::ser::Formatter for AsPython {
    #[inline]
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().fold(0, u8::max) < 0x7f {
            return to.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match unit {
            0..=0x7e => to.write_all(&[unit as u8]),
            _ => write!(to, "\\u{unit:04x}"),
        })
    }

    fn write_f64<W: Write + ?Sized>(&mut self, to: &mut W, value: f64) -> io::Result<()> {
        // serde_json's digits round as Python's do. Only the layout of exponents differs.
        let text = serde_json::to_string(&value.abs())?;
        let sign = if value.is_sign_negative() { "-" } else { "" };
        if let Some((digits, exponent)) = text.split_once('e') {
            let exponent: i32 = exponent.parse().unwrap_or_default();
            return write!(to, "{sign}{digits}e{exponent:+03}");
        }
        match text.strip_prefix("0.0000").map(|digits| digits.split_at(1)) {
            Some((first, "")) => write!(to, "{sign}{first}e-05"),
            Some((first, rest)) => write!(to, "{sign}{first}.{rest}e-05"),
            None => write!(to, "{sign}{text}"),
        }
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Result<(), Error> {
            self.scalar(&value)
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    scalars! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
    }

    fn serialize_f32(self, value: f32) -> Result<(), Error> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<(), Error> {
        match (
            std::mem::take(&mut self.is_bare),
            super::floats::name(value),
        ) {
            (_, None) => self.scalar(&value),
            (false, Some(name)) => self.scalar(name),
            (true, Some(name)) => self.out.write_all(name.as_bytes()).map_err(Error::custom),
        }
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.scalar(&())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.scalar(&())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Error> {
        self.scalar(&())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<(), Error> {
        self.scalar(variant)
    }

    fn serialize_newtype_struct<T>(self, name: &'static str, value: &T) -> Result<(), Error>
    where
        T: Serialize + ?Sized,
    {
        self.is_bare = name == BARE;
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        let mut object = self.open(b"{}")?;
        ser::SerializeStruct::serialize_field(&mut object, variant, value)?;
        object.close()
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Compound<'a>, Error> {
        self.open(b"[]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Compound<'a>, Error> {
        self.open(b"[]")
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Compound<'a>, Error> {
        self.open(b"[]")
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Compound<'a>, Error> {
        let mut object = self.open(b"{}")?;
        // Only a struct with flattened parts has no length, and those may share a key.
        object.keys = len.is_none().then(HashSet::new);
        Ok(object)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Compound<'a>, Error> {
        self.open(b"{}")
    }

    fn serialize_tuple_variant(
        self,
        name: &'static str,
        _: u32,
        _: &'static str,
        _: usize,
    ) -> Result<Self::SerializeTupleVariant, Error> {
        Err(Error::custom(format!("{name} is no type of the schema")))
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Self::SerializeStructVariant, Error> {
        self.serialize_tuple_variant(name, index, variant, len)
    }
}

/// An array or object that is being written.
pub struct Compound<'a> {
    writer: &'a mut Writer,
    close: u8,
    count: usize,
    /// Where the latest key of a map stands in the output.
    key: std::ops::Range<usize>,
    keys: Option<HashSet<String>>,
}

impl Compound<'_> {
    #[inline]
    fn separate(&mut self) {
        if self.count > 0 {
            self.writer.out.extend_from_slice(b", ");
        }
        self.count += 1;
    }

    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.writer.out.extend_from_slice(b": ");
        value.serialize(&mut *self.writer)
    }

    fn latest_key(&self) -> String {
        serde_json::from_slice(&self.writer.out[self.key.clone()]).unwrap_or_default()
    }

    fn close(self) -> Result<(), Error> {
        self.writer.out.push(self.close);
        self.writer.depth -= 1;
        Ok(())
    }
}

macro_rules! arrays {
    ($($trait:ident::$method:ident)*) => {$(
        impl ser::$trait for Compound<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Error> {
                self.separate();
                let written = item.serialize(&mut *self.writer);
                written.map_err(|error| error.at_index(self.count - 1))
            }

            fn end(self) -> Result<(), Error> {
                self.close()
            }
        }
    )*};
}

arrays! {
    SerializeSeq::serialize_element
    SerializeTuple::serialize_element
    SerializeTupleStruct::serialize_field
}

impl ser::SerializeStruct for Compound<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        key: &str,
        value: &T,
    ) -> Result<(), Error> {
        self.separate();
        self.writer.scalar(key)?;
        self.value(value).map_err(|error| error.at_field(key))
    }

    fn end(self) -> Result<(), Error> {
        self.close()
    }
}

impl ser::SerializeMap for Compound<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.separate();
        let start = self.writer.out.len();
        key.serialize(&mut *self.writer)?;
        self.key = start..self.writer.out.len();
        if self.writer.out[start] != b'"' {
            return Err(Error::custom("expected keys that are strings"));
        }
        if let Some(mut keys) = self.keys.take() {
            if !keys.insert(self.latest_key()) {
                let key = quoted(&self.latest_key());
                return Err(Error::custom(format!("the extra key {key} is taken")));
            }
            self.keys = Some(keys);
        }
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.value(value).map_err(|error| match self.keys {
            Some(_) => error.at_field(&self.latest_key()),
            None => error.at_key(&self.latest_key()),
        })
    }

    fn end(self) -> Result<(), Error> {
        self.close()
    }
}
