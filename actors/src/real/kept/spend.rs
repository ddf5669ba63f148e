//! What every world under Marina's home has spent: a file for each day, with a line for each request.
//!
//! A short append is atomic, so several Marinas need no lock.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use marina_engine::agents::ledger::Money;
use marina_engine::base::refusal::Refusal;

pub(crate) fn total(marina_home: &Path, day: i64) -> Result<Money, Refusal> {
    let path = file(marina_home, day);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Money(text.lines().filter_map(|line| line.parse().ok()).fold(0, u64::saturating_add))),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Money(0)),
        Err(cause) => Err(fault(&path, &cause)),
    }
}

pub(crate) fn add(marina_home: &Path, day: i64, cost: Money) -> Result<(), Refusal> {
    let path = file(marina_home, day);
    let append = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        OpenOptions::new()
            .append(true)
            .create(true)
            .open(&path)?
            .write_all(format!("{}\n", cost.0).as_bytes())
    };
    append().map_err(|cause| fault(&path, &cause))
}

fn file(marina_home: &Path, day: i64) -> PathBuf {
    marina_home.join("spend").join(day.to_string())
}

fn fault(path: &Path, cause: &io::Error) -> Refusal {
    Refusal::Broken(format!(
        "The daily cap cannot be kept, since {} cannot be used: {cause}.",
        path.display()
    ))
}
