//! The `MARINA_CODE_*` variables. An empty one counts as unset, and a malformed one stops the start.

use std::time::Duration;

use marina_actors::real::Limits;
use marina_engine::options::Choices;
use marina_engine::session::Mode;

use crate::error::Error;

const TASK_TIMEOUT_MS: u32 = 600_000;
const CHECK_TIMEOUT_MS: u32 = 600_000;

pub(crate) fn task_timeout() -> Result<Duration, Error> {
    milliseconds("TASK_TIMEOUT_MS", TASK_TIMEOUT_MS)
}

pub(crate) fn check_time_limit() -> Result<Duration, Error> {
    milliseconds("CHECK_TIMEOUT_MS", CHECK_TIMEOUT_MS)
}

pub(crate) fn fresh() -> Result<bool, Error> {
    read("FRESH", false, |value| match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("1 or 0".to_owned()),
    })
}

pub(crate) fn verification() -> Result<Mode, Error> {
    read("VERIFICATION", Mode::Checks, verification_mode)
}

pub(crate) fn verification_mode(value: &str) -> Result<Mode, String> {
    value.parse().map_err(|_| "one of: checks, candidate, delivery".to_owned())
}

pub(crate) fn verify_defaults() -> Result<Choices, Error> {
    let suffix = |option: &str| format!("VERIFY_{}", option.to_uppercase());
    Choices::parse(|option| variable(&suffix(option)))
        .map_err(|(option, expected)| malformed(&suffix(option), expected))
}

pub(crate) fn limits() -> Result<Limits, Error> {
    let positive = |suffix, default| {
        read(suffix, default, |value| {
            value.parse().ok().filter(|&number| number > 0).ok_or("a whole number above 0".to_owned())
        })
    };
    let usual = Limits::default();
    Ok(Limits {
        paths: positive("CAPTURE_MAX_PATHS", usual.paths)?,
        file_bytes: positive("CAPTURE_MAX_FILE_BYTES", usual.file_bytes)?,
        total_bytes: positive("CAPTURE_MAX_TOTAL_BYTES", usual.total_bytes)?,
        delivery_file_bytes: positive("DELIVERY_MAX_FILE_BYTES", usual.delivery_file_bytes)?,
        delivery_total_bytes: positive("DELIVERY_MAX_TOTAL_BYTES", usual.delivery_total_bytes)?,
    })
}

fn milliseconds(suffix: &str, default: u32) -> Result<Duration, Error> {
    let expected = || format!("a number of milliseconds from 1 to {}", u32::MAX);
    let ms = read(suffix, default, |value| value.parse().ok().filter(|&ms| ms > 0).ok_or_else(expected))?;
    Ok(Duration::from_millis(ms.into()))
}

/// `parse` says what it expected.
fn read<T>(suffix: &str, default: T, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, Error> {
    variable(suffix)
        .map_or(Ok(default), |value| parse(&value).map_err(|expected| malformed(suffix, expected)))
}

fn variable(suffix: &str) -> Option<String> {
    let value = std::env::var_os(name(suffix))?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn malformed(suffix: &str, expected: String) -> Error {
    Error::Setting { name: name(suffix), value: variable(suffix).unwrap_or_default(), expected }
}

fn name(suffix: &str) -> String {
    format!("MARINA_CODE_{suffix}")
}
