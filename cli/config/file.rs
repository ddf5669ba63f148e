//! Reading the file.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use marina_model::{Override, Tables};

use super::names::{self, Shape};
use super::source::{Entry, Fault, Source};
use super::{Given, mcp, models, providers};
use crate::process::error::Error;
use crate::process::home;

const MAX_MEBIBYTES: u64 = 1;

#[derive(Default)]
pub(super) struct File {
    /// By variable, each with its key as the user wrote it.
    settings: BTreeMap<&'static str, (Vec<String>, Given)>,
    pub(super) models: BTreeMap<String, Override>,
    pub(super) providers: Tables,
    pub(super) mcp: BTreeMap<String, marina_mcp::Server>,
}

impl File {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self::read(&Source { name: &path.to_string_lossy(), text: &text_of(path)? })?)
    }

    pub(super) fn read(source: &Source) -> Result<Self, Fault> {
        let (document, mut file) = (source.parse()?, Self::default());
        let mut entries = source.entries(document.as_table(), &[]);
        // The other settings may name these.
        entries.sort_by_key(|entry| entry.word() != "providers");
        for entry in entries {
            match entry.word().as_str() {
                "providers" => entry.children()?.iter().try_for_each(|one| file.add_provider(one))?,
                "models" => models::read(&mut file.models, entry.children()?, &file.providers)?,
                "mcp" => mcp::read(&mut file.mcp, entry.children()?)?,
                _ => file.add(&entry)?,
            }
        }
        Ok(file)
    }

    pub(super) fn given(&self, variable: &str) -> Option<Given> {
        self.settings.get(variable).map(|(_, given)| given.clone()).filter(|given| !given.value.is_empty())
    }

    pub(super) fn key_of(&self, variable: &str) -> Option<Vec<String>> {
        self.settings.get(variable).map(|(key, _)| key.clone())
    }

    fn add_provider(&mut self, entry: &Entry) -> Result<(), Fault> {
        let (table, variables) = providers::read(entry)?;
        if self.providers.insert(entry.name().to_lowercase(), table).is_some() {
            return Err(entry.fault("is given twice"));
        }
        variables.iter().try_for_each(|(variable, field)| self.set(variable, field.text()?, field))
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Fault> {
        if let Ok(children) = entry.children() {
            return children.iter().try_for_each(|child| self.add(child));
        }
        let (variable, shape) = names::variable(&entry.path).map_err(|problem| entry.fault(problem))?;
        let value = match shape {
            Shape::Single => entry.text()?,
            Shape::Folders => entry.folders()?.join(","),
        };
        self.set(variable, value, entry)
    }

    fn set(&mut self, variable: &'static str, value: String, entry: &Entry) -> Result<(), Fault> {
        let checked = match variable {
            _ if value.is_empty() => Ok(()),
            "MARINA_DEFAULT_MODEL" => marina_model::model_name(&value, &self.providers).map(drop),
            _ => marina_model::validate(variable, &value),
        };
        checked.map_err(|why| entry.fault(format!("is wrong: {why}")))?;
        match self.settings.insert(variable, (entry.path.clone(), Given { value, place: entry.place() })) {
            Some((_, first)) => Err(entry.fault(format!("repeats {}", first.place))),
            None => Ok(()),
        }
    }
}

/// Empty if there is no such file.
pub(super) fn text_of(path: &Path) -> Result<String, Error> {
    match home::read_small(path, MAX_MEBIBYTES) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(String::new())
        }
        text => text.map_err(Error::file(path)),
    }
}
