//! Reading one field of a descriptor, with a fault that names it.

use std::collections::BTreeSet;

use regex::{Captures, Regex};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Fault, quoted};
use crate::base::text::headline;

const PROBLEM_CHARS: usize = 400;

/// A fault names the field, under `place`.
pub(super) fn decode<T: DeserializeOwned>(place: &str, value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|fault| {
        let path = format!("{place}.{}", fault.path());
        match path.trim_matches('.') {
            "" => malformed(fault.inner()),
            path => malformed(format!("at {path}: {}", fault.inner())),
        }
    })
}

/// Reads a number or a truth value. Where an argument stands for it, it comes as text.
pub(super) fn typed<'de, D: Deserializer<'de>, T: DeserializeOwned>(field: D) -> Result<T, D::Error> {
    let value = Value::deserialize(field)?;
    let meant = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    serde_json::from_value(meant.unwrap_or(value)).map_err(de::Error::custom)
}

/// Replaces each `${{ kit.<scope>.NAME }}` in a value's texts. It returns the names that `find` does not know.
pub(super) fn expand(
    value: &mut Value,
    scope: &str,
    find: &dyn Fn(&str) -> Option<String>,
) -> Result<BTreeSet<String>, Fault> {
    let reference = Regex::new(&format!(r"\$\{{\{{\s*kit\.{scope}\.(\w+)\s*\}}\}}")).map_err(malformed)?;
    let (mut unvisited, mut unknown) = (vec![value], BTreeSet::new());
    while let Some(value) = unvisited.pop() {
        match value {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(fields) => unvisited.extend(fields.values_mut()),
            Value::String(text) => {
                let replacement = |found: &Captures| {
                    find(&found[1]).unwrap_or_else(|| {
                        unknown.insert(found[1].to_owned());
                        found[0].to_owned()
                    })
                };
                *text = reference.replace_all(text, replacement).into();
            }
            _ => {}
        }
    }
    Ok(unknown)
}

/// Replaces each `${{ kit.env.NAME }}`. Only a job's container knows these values.
pub fn with_environment<T: Serialize + DeserializeOwned>(
    part: &T,
    find: &dyn Fn(&str) -> Option<String>,
) -> Result<T, Fault> {
    let mut value = serde_json::to_value(part).map_err(malformed)?;
    let unset = expand(&mut value, "env", find)?.into_iter();
    Fault::unless_none(
        unset.map(|name| malformed(format!("it refers to env.{name}, which is not set"))).collect(),
    )?;
    decode("", value)
}

pub(super) fn variable(name: String) -> Result<String, Fault> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain && name.starts_with(|c: char| !c.is_ascii_digit()) {
        Ok(name)
    } else {
        Err(malformed(format!("`{}` cannot name a variable", quoted(&name))))
    }
}

pub(super) fn malformed(problem: impl ToString) -> Fault {
    Fault::Malformed(headline(&problem.to_string(), PROBLEM_CHARS))
}
