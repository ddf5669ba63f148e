//! What the arguments ask for, and which of them do not go together.

use std::io;
use std::path::Path;

use marina_actors::Preferences;
use marina_engine::agents::native::Runtime;
use marina_engine::base::text::is_name_char;
use marina_engine::session::{self, Contract};
use marina_engine::verb::{Rigour, Surface};
use serde_json::json;

use super::task::read_task;
use super::{Arguments, Program};
use crate::commands::bridge::mcp::Listing;
use crate::commands::one_shot::{Format, Task};
use crate::commands::talk::Talk;
use crate::commands::{attest, check, init, journal, kit, manual, remote_checker, serve};
use crate::config::harness::{self, Harness};
use crate::config::place::Place;
use crate::config::settings;
use crate::launch::{Keeping, Launch};
use crate::process::error::Error;
use crate::remote::{Destination, Purpose};
use crate::repl;
use crate::wire::{Asked, call};

pub(crate) enum Mode {
    /// With the commands that come first.
    Folder(Talk, Vec<Asked>),
    Remote(Destination, Talk, Vec<Asked>),
    OneShot(Task),
    Check(Box<check::Options>),
    Serve(serve::Options),
    RemoteChecker(remote_checker::Options),
    Mcp {
        is_for_worker: bool,
        listing: Listing,
    },
    Acp,
    Demo,
}

impl Arguments {
    fn is_one_shot(&self) -> bool {
        self.print.is_some()
    }

    /// Whether its JSON is a task's result, and not a command's reply.
    pub(crate) fn ends_with_result(&self) -> bool {
        self.is_one_shot() || matches!(self.program, Some(Program::Check(_)))
    }

    pub(crate) fn wants_json(&self) -> bool {
        match &self.program {
            Some(Program::Journal(audit)) => self.json || audit.as_json,
            Some(Program::Connect { json, .. } | Program::Route { json, .. } | Program::Gc { json }) => *json,
            Some(Program::Shot(options)) => options.json,
            Some(Program::Check(options)) => options.wants_json(),
            _ => self.format() != Format::Text,
        }
    }

    pub(crate) fn format(&self) -> Format {
        self.output_format.unwrap_or(if self.json { Format::Json } else { Format::Text })
    }

    /// Comes before all else, since whatever ignored the flag would really act.
    pub(crate) fn require_sound_dry_run(&self) -> Result<(), Error> {
        if self.dry_run && self.names_session() {
            return Err(Error::usage("--dry-run goes with a folder's conversation, -c or -p."));
        }
        Ok(())
    }

    pub(crate) fn manual(&self) -> Option<manual::Page> {
        if let Some(Program::Manual(page)) = self.program { Some(page) } else { None }
    }

    /// An audit opens no world, so there is nothing to [`Self::interpret`]. Nor is there for the next four.
    pub(crate) fn journal(&self) -> Option<&journal::Arguments> {
        if let Some(Program::Journal(audit)) = &self.program { Some(audit) } else { None }
    }

    pub(crate) fn is_gc(&self) -> bool {
        matches!(self.program, Some(Program::Gc { .. }))
    }

    pub(crate) fn attest(&self) -> Option<&attest::Action> {
        if let Some(Program::Attest(action)) = &self.program { Some(action) } else { None }
    }

    pub(crate) fn kit(&self) -> Option<&kit::Program> {
        if let Some(Program::Kit(program)) = &self.program { Some(program) } else { None }
    }

    /// With the model, if one was named.
    pub(crate) fn init(&self) -> Option<(&init::Options, Option<&str>)> {
        let Some(Program::Init(options)) = &self.program else { return None };
        Some((options, self.model.as_deref()))
    }

    pub(crate) fn interpret(&self, stdin: io::Stdin) -> Result<(Mode, Launch), Error> {
        let (task, folder) = self.task_and_folder()?;
        let keeping = match self.fresh || settings::fresh()? {
            _ if self.dry_run => Keeping::DryRun,
            true => Keeping::Fresh,
            false => Keeping::Journal,
        };
        let (folder, guest) = match &self.program {
            Some(Program::Mcp { folder, name, .. }) => (folder.as_deref(), Some(name.clone())),
            Some(Program::Check(options)) => (options.folder.as_deref(), None),
            Some(Program::Route { dir, .. }) => (dir.as_deref(), None),
            _ => (folder, None),
        };
        let place = folder.unwrap_or(Path::new("."));
        let harness = self.harness(place)?;
        let native =
            Some(&harness).filter(|harness| harness.runtime != Runtime::Marina).map(Harness::selection);
        let is_typed = repl::is_on_terminal();
        let mode = match &self.program {
            Some(Program::Demo) => Mode::Demo,
            Some(Program::Serve(options)) => Mode::Serve(options.clone()),
            Some(Program::Worker(options)) => Mode::RemoteChecker(options.clone()),
            Some(Program::Mcp { tools, worker, .. }) => Mode::Mcp { is_for_worker: *worker, listing: *tools },
            Some(Program::Acp) => Mode::Acp,
            Some(Program::Check(options)) => Mode::Check(options.clone()),
            Some(Program::Shot(options)) => Mode::Folder(options.talk(), Vec::new()),
            Some(Program::Route { name, message, json, .. }) => {
                let asked = match (name, message) {
                    (Some(name), _) if !name.chars().all(is_name_char) => {
                        return Err(Error::usage(
                            "Name one participant, and put a message in quotes after it.",
                        ));
                    }
                    (Some(name), Some(message)) => call("tell", json!({"resident": name, "text": message})),
                    (Some(name), None) => call("code agents show", json!({"worker": name})),
                    (None, _) => call("code agents", json!({})),
                };
                Mode::Folder(Talk::Commands { commands: vec![asked], json: *json }, Vec::new())
            }
            Some(Program::Connect { name, url, commands, json }) => {
                let talk = Talk::commands(commands, *json).unwrap_or(Talk::World(self.conversation()));
                self.remote(url.as_ref(), name.as_ref(), Purpose::Connect, talk)?
            }
            Some(Program::Attach { url, name, session }) => {
                let purpose = Purpose::Attach { session: session.clone() };
                self.remote(url.as_ref(), name.as_ref(), purpose, Talk::Code(self.conversation()))?
            }
            _ if self.json && !self.is_one_shot() && self.commands.is_empty() => {
                return Err(Error::usage("--json goes with -p or -c."));
            }
            _ if self.names_session() => self.explicit_attachment()?,
            _ if self.is_one_shot() => Mode::OneShot(Task {
                takes_stdin: task.as_ref().is_some_and(|task| task != "-"),
                text: read_task(task, stdin)?,
                format: self.format(),
                is_throwaway: keeping != Keeping::Journal,
                allow_unverified: self.allow_unverified,
                contract: self.contract(native.is_some())?,
                checks: self.checks.clone(),
                native,
                driver: self.driver,
                timeout: settings::task_timeout()?,
            }),
            _ => {
                let store = Some(Place::of(place)?.store()).filter(|_| !self.dry_run);
                let talk = Talk::commands(&self.commands, self.json)
                    .unwrap_or(Talk::Code(repl::Options { store, ..self.conversation() }));
                Mode::Folder(talk, native.map(Asked::Call).into_iter().chain(self.driver_command()).collect())
            }
        };
        let is_conversation = matches!(&mode, Mode::Folder(talk, _) | Mode::Remote(_, talk, _) if !matches!(talk, Talk::Commands { .. }));
        if self.tui && !(is_conversation && is_typed) {
            return Err(Error::usage("--tui is for a conversation whose input and output are a terminal."));
        }
        let launch = Launch {
            guest,
            editor_servers: Default::default(),
            folder: place.to_owned(),
            allows_edits: self.allow_edits,
            keeping,
            exec_mode: self.allow_exec,
            rules: [&self.allow[..], &self.allow_host].concat(),
            preferences: Preferences {
                surface: if is_typed && is_conversation { Surface::Terminal } else { Surface::Program },
                model: harness.model.filter(|_| harness.runtime == Runtime::Marina),
                effort: self.effort,
                profile: harness.profile,
                listens: is_conversation,
            },
        };
        Ok((mode, launch))
    }

    /// A native agent's task is checked only on request.
    fn contract(&self, is_native: bool) -> Result<Contract, Error> {
        let verification = match self.verification {
            Some(mode) => Some(mode),
            None if self.ask || is_native && self.checks.is_empty() && self.proof.is_none() => None,
            None => Some(settings::verification()?),
        };
        if verification == Some(session::Mode::Delivery) && !self.checks.is_empty() {
            return Err(Error::usage("A delivery's checks are in its manifest, so it takes no --check."));
        }
        Ok(Contract {
            verification,
            unattended: true,
            tests_may_change: self.allow_test_changes,
            allows_known_failures: self.allow_known_failures,
            is_strict: self.proof == Some(Rigour::Strict),
            allows_untested: self.allow_untested,
            is_plan: self.ask,
            is_question: self.ask,
            starts_conversation: !self.continues,
            ..Contract::default()
        })
    }

    /// Flags go over a harness, and a named harness over the folder's default, which `-c` does not use.
    fn harness(&self, folder: &Path) -> Result<Harness, Error> {
        let is_local = self.program.is_none() && !self.names_session();
        if !is_local && (self.agent.is_some() || self.harness.is_some() || self.allow_edits) {
            return Err(Error::usage(
                "--agent, --harness and --allow-edits go with a folder on this machine.",
            ));
        }
        let saved = match &self.harness {
            Some(given) => Some(Place::of(folder)?.store().find(given)?),
            None if is_local && self.agent.is_none() && self.commands.is_empty() => {
                Place::of(folder)?.store().default_harness()?
            }
            None => None,
        };
        let saved = saved.unwrap_or_default();
        let runtime = self.agent.clone().unwrap_or(saved.runtime.clone());
        let model = self.model.as_deref().map(harness::model).transpose().map_err(Error::Usage)?;
        // One runtime's model means nothing to another.
        let model = model.or(saved.model.filter(|_| runtime == saved.runtime));
        Ok(Harness { runtime, model, profile: self.profile.or(saved.profile) })
    }

    fn driver_command(&self) -> Option<Asked> {
        self.driver.map(|driver| call("code driver", json!({"driver": driver.to_string()})))
    }

    fn talk(&self) -> Talk {
        Talk::commands(&self.commands, self.json).unwrap_or(Talk::Code(self.conversation()))
    }

    fn conversation(&self) -> repl::Options {
        let is_throwaway = self.fresh || self.dry_run || settings::fresh().unwrap_or_default();
        repl::Options { store: None, is_fullscreen: self.tui, is_verbose: self.verbose, is_throwaway }
    }

    fn has_folder_options(&self) -> bool {
        self.is_one_shot() || !self.words.is_empty() || self.fresh
    }

    fn names_session(&self) -> bool {
        self.url.is_some() || self.name.is_some() || self.session.is_some()
    }

    /// `--url --name --session`, which guesses nothing.
    fn explicit_attachment(&self) -> Result<Mode, Error> {
        if self.has_folder_options() {
            return Err(Error::usage("A session on a server takes no folder, -p or --fresh."));
        }
        let url = self.url.clone().or_else(settings::url);
        let pieces = [("--url (or MARINA_URL)", &url), ("--name", &self.name), ("--session", &self.session)];
        let missing: Vec<&str> =
            pieces.iter().filter(|(_, given)| given.is_none()).map(|(flag, _)| *flag).collect();
        if !missing.is_empty() {
            let missing = missing.join(" and ");
            return Err(Error::Usage(format!(
                "Missing {missing}. `marina attach` finds what you leave out."
            )));
        }
        let purpose = Purpose::Attach { session: self.session.clone() };
        self.remote(url.as_ref(), self.name.as_ref(), purpose, self.talk())
    }

    fn remote(
        &self,
        url: Option<&String>,
        name: Option<&String>,
        purpose: Purpose,
        talk: Talk,
    ) -> Result<Mode, Error> {
        if self.allow_exec.is_some() {
            return Err(Error::usage("--allow-exec is for the server to give: pass it to `marina serve`."));
        }
        let destination =
            Destination { url: url.cloned().or_else(settings::url), name: name.cloned(), purpose };
        Ok(Mode::Remote(destination, talk, self.driver_command().into_iter().collect()))
    }
}
