//! Reading one field of a descriptor, with a fault that names it.

use serde::de::DeserializeOwned;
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
