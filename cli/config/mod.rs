//! Where a setting's value comes from: the environment, else `MARINA_HOME/config.toml`.
//!
//! A new setting needs a row in [`names`], and is then found by [`lookup`]. A table whose keys the user
//! chooses, as `[models]`, gets a module and an arm in [`File::read`].

mod file;
pub(crate) mod folder_lock;
pub(crate) mod harness;
mod mcp;
mod models;
pub(crate) mod moves;
mod names;
pub(crate) mod place;
mod providers;
pub(crate) mod settings;
mod source;
mod store;

use std::path::PathBuf;
use std::sync::OnceLock;

use marina_model::{Key, Models, PROVIDERS, Tables};

use self::file::File;
pub(crate) use self::store::store;
use crate::process::error::Error;

static FILE: OnceLock<File> = OnceLock::new();

/// A value that is not blank.
#[derive(Clone)]
pub(crate) struct Given {
    pub(crate) value: String,
    /// For messages: the variable, or the file, line and key.
    pub(crate) place: String,
}

/// Until this is called, only the environment counts.
pub(crate) fn load() -> Result<(), Error> {
    let file = File::open(&path()?)?;
    FILE.get_or_init(|| file);
    Ok(())
}

pub(crate) fn lookup(variable: &str) -> Option<Given> {
    debug_assert!(names::is_known(variable), "{variable} has no row in config/names.rs");
    from_environment(variable).or_else(|| FILE.get()?.given(variable))
}

pub(crate) fn value(variable: &str) -> Option<String> {
    lookup(variable).map(|given| given.value)
}

pub(crate) fn from_environment(variable: &str) -> Option<Given> {
    let value = std::env::var_os(variable)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then(|| Given { value, place: variable.to_owned() })
}

pub(crate) fn models() -> Result<Models, Error> {
    let (mut overrides, providers) =
        (FILE.get().map(|file| file.models.clone()).unwrap_or_default(), providers());
    if let Some(Given { value, place }) = from_environment(names::MODELS) {
        models::overlay(&mut overrides, &value, &place, &providers)?;
    }
    let variable = |name: &str| {
        if name.starts_with("MARINA_") {
            value(name)
        } else {
            from_environment(name).map(|given| given.value)
        }
    };
    Ok(Models::new(variable, providers).with_overrides(overrides))
}

/// All that the file says of providers.
pub(crate) fn providers() -> Tables {
    let Some(file) = FILE.get() else { return Tables::new() };
    let mut tables = file.providers.clone();
    for provider in &PROVIDERS {
        let [key, url] = [provider.key_variable, provider.url_variable].map(|variable| file.given(variable));
        if key.is_some() || url.is_some() {
            let table = tables.entry(provider.name.to_owned()).or_default();
            table.key = key.map(|Given { value, place }| Key { value, place });
            table.base_url = url.map(|url| url.value);
        }
    }
    tables
}

pub(crate) fn mcp_servers() -> marina_mcp::Servers {
    marina_mcp::Servers::new(FILE.get().map(|file| file.mcp.clone()).unwrap_or_default())
}

fn path() -> Result<PathBuf, Error> {
    crate::process::home::file("config.toml")
}
