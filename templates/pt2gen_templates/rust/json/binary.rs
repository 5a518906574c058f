use serde::de::{self, Deserialize, Deserializer, Unexpected};
use serde::{Serialize, Serializer};

/// Bytes, which JSON holds in standard base64 with padding.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Base64(pub Vec<u8>);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&base64::encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        // Python asks for the padding, and does not look at the last letter's spare bits.
        let config = base64::STANDARD.decode_allow_trailing_bits(true);
        match base64::decode_config(&text, config) {
            Ok(bytes) if text.len() & 3 == 0 => Ok(Self(bytes)),
            _ => Err(de::Error::invalid_type(Unexpected::Str(&text), &"base64")),
        }
    }
}
