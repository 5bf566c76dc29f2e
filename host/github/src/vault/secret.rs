//! A vault's secret, read as ARC stores one: a JSON object with the keys of the Secret that it stands for.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Error, Fault};
use crate::json::{self, Object};

/// Deliberately not `Debug`.
pub struct Secret {
    /// As the vault names it.
    pub version: String,
    /// Keys are in lower case, as ARC matches them in any.
    pub data: BTreeMap<String, Vec<u8>>,
}

impl Secret {
    pub(super) fn decode(reply: &Value) -> Result<Self, Error> {
        let found = Object::new(reply).and_then(|reply| Some((reply.text("id")?, reply.get("value")?.as_str()?)));
        let (id, value) = found.ok_or_else(|| {
            Error::new(Fault::Unavailable, "the reply is not what Key Vault sends; check the vault's url")
        })?;
        let version = id.rsplit('/').next().unwrap_or_default();
        let version = version.chars().filter(char::is_ascii_alphanumeric).take(64).collect();

        let Some(Value::Object(fields)) = json::parse(value.as_bytes()) else {
            let message = "its value is not a JSON object; store one with the keys that a Secret would have, \
                           and write a private key's line breaks as \\n";
            return Err(Error::new(Fault::Malformed, message));
        };
        let data = fields.into_iter().filter_map(|(key, value)| match value {
            Value::String(text) => Some((key.to_ascii_lowercase(), text.into_bytes())),
            Value::Number(number) => Some((key.to_ascii_lowercase(), number.to_string().into_bytes())),
            _ => None,
        });
        Ok(Self { version, data: data.collect() })
    }
}
