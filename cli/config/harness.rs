//! Harnesses: a runtime, a model and a profile, saved under a name or in a file. A file is read only when it
//! is named, never because a repository holds it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use marina_engine::agents::native::Runtime;
use marina_engine::base::text::{headline, is_plain_name, names, without_bom};
use marina_engine::project::options::choice;
use marina_engine::verb::RawCall;
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::world::dialect::Profile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::process::error::OwnFault;
use crate::process::home;
use crate::wire::State;

const VERSION: u64 = 1;
const FILE_MEBIBYTES: u64 = 1;
const NAME_CHARS: usize = 40;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Harness {
    pub(crate) runtime: Runtime,
    pub(crate) model: Option<String>,
    pub(crate) profile: Option<Profile>,
}

/// What `/harness` is asked to do.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Save(String),
    List,
    Export(Option<String>),
    Use(String),
}

/// A folder's saved harnesses.
#[derive(Clone)]
pub(crate) struct HarnessStore(pub(crate) PathBuf);

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    version: u64,
    agent: String,
    model: Option<String>,
    profile: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u64,
    default: Option<String>,
    harnesses: BTreeMap<String, Definition>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("Cannot use {}: {cause}.", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} is no harness file: {problem}", .path.display())]
    Malformed { path: PathBuf, problem: String },
    #[error("{} has version {found}, and this Marina reads only version {VERSION}.", .path.display())]
    Version { path: PathBuf, found: String },
    #[error("No harness is saved as `{name}` for this folder{}. For a file, give a path such as ./{name}.json.",
        if .known.is_empty() { String::new() } else { format!(" (there is: {})", .known) })]
    Unknown { name: String, known: String },
    #[error("A harness's name is up to {NAME_CHARS} letters, digits or dashes.")]
    BadName,
    #[error(
        "Harnesses are saved with a folder. A server's session keeps its own model and profile, and a dry run saves nothing."
    )]
    NoFolder,
}

impl OwnFault for Fault {}

impl Action {
    /// What to show, and the commands to send. A server's session has no `store`.
    pub(crate) fn carry_out(
        self,
        store: Option<&HarnessStore>,
        state: &State,
    ) -> Result<(Document, Vec<RawCall>), Fault> {
        store.ok_or(Fault::NoFolder)?.carry_out(self, state)
    }
}

impl Harness {
    fn of(state: &State) -> Self {
        let profile = state.profile.parse().ok().filter(|profile| *profile != Profile::default());
        match &state.worker {
            Some(worker) => Self {
                runtime: worker.runtime.parse().unwrap_or_default(),
                model: worker.model.clone(),
                profile,
            },
            None => Self { runtime: Runtime::Marina, model: state.model.clone(), profile },
        }
    }

    /// The command that selects its runtime and model.
    pub(crate) fn selection(&self) -> RawCall {
        RawCall::new("code agents use", json!({"agent": self.runtime.to_string(), "model": self.model}))
    }

    fn definition(&self) -> Definition {
        let profile = self.profile.map(|profile| profile.to_string());
        Definition { version: VERSION, agent: self.runtime.to_string(), model: self.model.clone(), profile }
    }
}

impl Definition {
    fn harness(&self, path: &Path) -> Result<Harness, Fault> {
        let malformed = |problem| Fault::Malformed { path: path.to_owned(), problem };
        let profile = self.profile.as_deref().map(choice).transpose();
        Ok(Harness {
            runtime: self.agent.parse().map_err(malformed)?,
            model: self.model.as_deref().map(model).transpose().map_err(malformed)?,
            profile: profile.map_err(|expected| malformed(format!("its profile must be {expected}.")))?,
        })
    }
}

/// A model's name goes into a command line, and from there to another program's arguments.
pub(crate) fn model(name: &str) -> Result<String, String> {
    let own = name.trim();
    if own.is_empty() || own.starts_with('-') || own.contains(|c: char| c == '"' || c.is_control()) {
        return Err(format!("`{}` is no model's name.", headline(name, 60)));
    }
    Ok(own.to_owned())
}

impl HarnessStore {
    /// The one that was saved last.
    pub(crate) fn default_harness(&self) -> Result<Option<Harness>, Fault> {
        self.read()?.default.map(|name| self.find(&name)).transpose()
    }

    /// A word with a slash or a dot is a file.
    pub(crate) fn find(&self, given: &str) -> Result<Harness, Fault> {
        if given.contains(['/', '.']) {
            return read::<Definition>(Path::new(given))?.harness(Path::new(given));
        }
        let saved = self.read()?;
        let unknown =
            || Fault::Unknown { name: headline(given, NAME_CHARS), known: names(saved.harnesses.keys()) };
        saved.harnesses.get(&given.to_lowercase()).ok_or_else(unknown)?.harness(&self.0)
    }

    fn carry_out(&self, action: Action, state: &State) -> Result<(Document, Vec<RawCall>), Fault> {
        let json = |definition: &Definition| serde_json::to_string(definition).unwrap_or_default();
        let text = match action {
            Action::Use(given) => {
                let harness = self.find(&given)?;
                let profile =
                    RawCall::new("code profile use", json!({"profile": harness.profile.unwrap_or_default()}));
                let is_new_profile = harness.profile != Harness::of(state).profile;
                let calls = [harness.selection()].into_iter().chain(is_new_profile.then_some(profile));
                return Ok((Document::default(), calls.collect()));
            }
            Action::Export(None) => json(&Harness::of(state).definition()),
            Action::Export(Some(name)) => json(&self.find(&name)?.definition()),
            Action::Save(name) => {
                self.save(&name.to_lowercase(), &Harness::of(state))?;
                format!("Saved {name}. A plain `marina` in this folder now starts with it.")
            }
            Action::List => {
                let Saved { default, harnesses, .. } = self.read()?;
                let mark = |name: &String| if Some(name) == default.as_ref() { '*' } else { ' ' };
                let row = |(name, own)| format!("{} {name}  {}\n", mark(name), json(own));
                let none = "None is saved. `/harness save <name>` keeps the present one.";
                if harnesses.is_empty() { none.to_owned() } else { harnesses.iter().map(row).collect() }
            }
        };
        Ok((Document::of(Tone::Plain, text), Vec::new()))
    }

    fn read(&self) -> Result<Saved, Fault> {
        match read(&self.0) {
            Err(Fault::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
                Ok(Saved { version: VERSION, default: None, harnesses: BTreeMap::new() })
            }
            other => other,
        }
    }

    fn save(&self, name: &str, harness: &Harness) -> Result<(), Fault> {
        if !is_plain_name(name, NAME_CHARS) {
            return Err(Fault::BadName);
        }
        let mut saved = self.read()?;
        saved.harnesses.insert(name.to_owned(), harness.definition());
        saved.default = Some(name.to_owned());
        let write = || {
            std::fs::create_dir_all(self.0.parent().unwrap_or(&self.0))?;
            home::replace_file(&self.0, &(serde_json::to_string_pretty(&saved)? + "\n"))
        };
        write().map_err(|cause| Fault::File { path: self.0.clone(), cause })
    }
}

/// The version is read first, so that a newer file is refused for that and not for its fields.
fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    let text = home::read_small(path, FILE_MEBIBYTES)
        .map_err(|cause| Fault::File { path: path.to_owned(), cause })?;
    let malformed = |why| Fault::Malformed { path: path.to_owned(), problem: format!("{why}.") };
    let value: Value = serde_json::from_str(without_bom(&text)).map_err(malformed)?;
    if let Some(found) = value.get("version").filter(|found| **found != VERSION) {
        let found = headline(&found.to_string(), NAME_CHARS);
        return Err(Fault::Version { path: path.to_owned(), found });
    }
    serde_json::from_value(value).map_err(malformed)
}
