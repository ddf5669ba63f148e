//! The command line.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use marina_actors::Preferences;
use marina_engine::approval::ExecMode;
use marina_engine::native::Runtime;
use marina_engine::session::Driver;
use marina_engine::verb::{Profile, Surface};
use marina_engine::{limits, session};

use crate::attest;
use crate::error::Error;
use crate::harness::{self, Harness};
use crate::init;
use crate::journal;
use crate::kit;
use crate::launch::{Keeping, Launch, Place};
use crate::manual;
use crate::one_shot::Task;
use crate::remote::{Destination, Purpose};
use crate::remote_worker;
use crate::repl;
use crate::serve;
use crate::settings::{self, choice};
use crate::shot;
use crate::talk::Talk;

/// A coding agent whose "verified" is a recorded fact about exact bytes.
///
/// With no -p or -c, opens a conversation about the folder: describe a task, or type /help.
#[derive(clap::Parser)]
#[command(
    name = "marina",
    version,
    override_usage = "marina [OPTIONS] [FOLDER]\n       marina -p [TASK] [FOLDER]\n       marina -c <COMMAND>... [FOLDER]\n       marina init\n       marina serve [FOLDER]\n       marina worker\n       marina connect [NAME]\n       marina attach [URL]\n       marina journal <COMMAND>\n       marina attest <COMMAND>\n       marina kit <COMMAND>\n       marina secret <COMMAND>\n       marina route [NAME] [MESSAGE]\n       marina shot <FILE|URL>...\n       marina mcp [FOLDER]\n       marina acp\n       marina demo\n       marina completions <SHELL>\n       marina man",
    after_help = "Exit codes of -p: 0 verified, 3 finished but not verified, 1 failed, 2 timed out."
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    program: Option<Program>,

    /// The project folder [default: the current one]
    #[arg(value_name = "FOLDER", num_args = 0..=2)]
    words: Vec<PathBuf>,

    /// Do one task, check it, print the change and exit; without TASK, read it from stdin
    #[arg(short, long, value_name = "TASK", conflicts_with = "commands")]
    print: Option<Option<String>>,

    /// Run a command such as "code verify" and exit; may be repeated
    #[arg(short, long = "command", value_name = "COMMAND")]
    commands: Vec<String>,

    /// With -p or -c, print results as JSON lines and everything else on stderr
    #[arg(long)]
    json: bool,

    /// With -p, exit 0 for a finished task that was not verified
    #[arg(long, requires = "print")]
    allow_unverified: bool,

    /// With -p, what must pass: checks, candidate or delivery [default: MARINA_CODE_VERIFICATION, or checks]
    #[arg(long, value_name = "MODE", requires = "print", value_parser = choice::<session::Mode>)]
    verification: Option<session::Mode>,

    /// With -p, accept a change that weakens or removes failing tests; the proof still says so
    #[arg(long, requires = "print")]
    allow_test_changes: bool,

    /// The coder's model [default: MARINA_DEFAULT_MODEL, or by the provider key that is set]
    #[arg(long, value_name = "PROVIDER/ID", global = true)]
    model: Option<String>,

    /// Who does the tasks: marina, claude, codex, pi, opencode or "acp:<command>"
    #[arg(long, value_name = "RUNTIME")]
    agent: Option<Runtime>,

    /// Start with a saved harness, or with one in a JSON file
    #[arg(long, value_name = "NAME|FILE")]
    harness: Option<String>,

    /// Let native agents edit the project's own files without asking
    #[arg(long)]
    allow_edits: bool,

    /// Open the fullscreen workspace
    #[arg(long, global = true)]
    tui: bool,

    /// Also show where the folder, its journal and its server are
    #[arg(long, global = true)]
    verbose: bool,

    /// Use a throwaway journal, deleted at exit [env: MARINA_CODE_FRESH=1]
    #[arg(long)]
    fresh: bool,
    /// Show what would be run, written and asked of a model, and do none of it
    #[arg(long, conflicts_with = "fresh")]
    dry_run: bool,

    /// Whose names for the verbs to understand too: marina, claude, codex or pi
    #[arg(long, value_name = "PROFILE", global = true, value_parser = choice::<Profile>)]
    profile: Option<Profile>,

    /// Who works on a task: single (one coder) or crew
    #[arg(long, value_name = "DRIVER", global = true, value_parser = choice::<Driver>)]
    driver: Option<Driver>,

    /// Let commands outside the allowlist run: ask (each needs your approval) or auto
    #[arg(long, value_name = "MODE", global = true, value_parser = choice::<ExecMode>)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "ask")]
    allow_exec: Option<ExecMode>,

    /// Attach to a session on this server; `marina attach` finds what these three name [env: MARINA_URL]
    #[arg(long)]
    url: Option<String>,

    /// As this resident
    #[arg(long)]
    name: Option<String>,

    /// To this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(clap::Subcommand)]
enum Program {
    /// Choose a model provider, check its key and store it
    Init(init::Options),
    /// Watch Marina fix and check a small broken project; needs no key
    Demo,
    /// Run the shared world, or a folder's, for other terminals and programs
    Serve(serve::Options),
    /// Run the checks that other machines send through Temporal
    Worker(remote_worker::Options),
    /// Enter a running world as a resident
    Connect {
        /// A new name, or one of yours [default: your only one there]
        name: Option<String>,
        /// The server [default: MARINA_URL, or the only one that you have visited, or ws://127.0.0.1:3300]
        #[arg(long)]
        url: Option<String>,
        /// Run a command and exit; may be repeated
        #[arg(short, long = "command", value_name = "COMMAND")]
        commands: Vec<String>,
        /// With -c, print results as JSON lines
        #[arg(long, requires = "commands")]
        json: bool,
    },
    /// Follow and steer one of your coding sessions in a running world
    Attach {
        /// The server [default: MARINA_URL, or the only one that you have visited]
        url: Option<String>,
        /// The resident [default: your only one there]
        #[arg(long)]
        name: Option<String>,
        /// The session [default: your only open one]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// List a folder's workers and other participants, replay one's output, or send one a message
    Route {
        /// The participant
        name: Option<String>,
        /// What to tell them
        message: Option<String>,
        /// The project folder [default: the current one]
        #[arg(long, value_name = "FOLDER")]
        dir: Option<PathBuf>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Take pictures of web pages in a headless Chromium, and keep them as evidence
    Shot(shot::Options),
    /// Serve a folder's commands as MCP tools, over stdio
    Mcp {
        /// The project folder [default: the current one]
        folder: Option<PathBuf>,
        /// The agent that the client is in the folder's world
        #[arg(long, default_value = "mcp")]
        name: String,
        /// Marina passes this for the ACP workers that it starts
        #[arg(long, hide = true)]
        worker: bool,
    },
    /// Be the coding agent of an editor that speaks the Agent Client Protocol, over stdio
    Acp,
    /// Read, check, export or repair a folder's journal
    Journal(Box<journal::Arguments>),
    /// Sign what an attempt's checks showed, or check such a signature
    #[command(subcommand)]
    Attest(attest::Action),
    #[command(flatten)]
    Kit(kit::Program),
    #[command(flatten)]
    Manual(manual::Page),
}

pub(crate) enum Mode {
    /// With the commands that come first.
    Folder(Talk, Vec<String>),
    Remote(Destination, Talk, Vec<String>),
    OneShot(Task),
    Serve(serve::Options),
    Worker(remote_worker::Options),
    Mcp {
        is_for_worker: bool,
    },
    Acp,
    Demo,
}

impl Arguments {
    pub(crate) fn is_one_shot(&self) -> bool {
        self.print.is_some()
    }

    pub(crate) fn wants_json(&self) -> bool {
        match &self.program {
            Some(Program::Journal(audit)) => self.json || audit.as_json,
            Some(Program::Connect { json, .. } | Program::Route { json, .. }) => *json,
            Some(Program::Shot(options)) => options.json,
            _ => self.json,
        }
    }

    /// Comes before all else, since whatever ignored the flag would really act.
    pub(crate) fn require_sound_dry_run(&self) -> Result<(), Error> {
        if self.dry_run && (self.program.is_some() || self.names_session()) {
            return Err(Error::Usage("--dry-run goes with a folder's conversation, -c or -p.".to_owned()));
        }
        Ok(())
    }

    pub(crate) fn manual(&self) -> Option<manual::Page> {
        if let Some(Program::Manual(page)) = self.program { Some(page) } else { None }
    }

    /// The audit that was asked for, if any. It opens no world, so there is nothing to [`Self::interpret`].
    pub(crate) fn journal(&self) -> Result<Option<&journal::Arguments>, Error> {
        let Some(Program::Journal(audit)) = &self.program else { return Ok(None) };
        if self.is_one_shot() || !self.commands.is_empty() || !self.words.is_empty() || self.fresh {
            return Err(Error::Usage(
                "`marina journal` takes its folder as --dir, and no -p, -c or --fresh.".to_owned(),
            ));
        }
        Ok(Some(audit))
    }

    /// Like an audit, it opens no world.
    pub(crate) fn attest(&self) -> Result<Option<&attest::Action>, Error> {
        let Some(Program::Attest(action)) = &self.program else { return Ok(None) };
        if self.is_one_shot()
            || !self.commands.is_empty()
            || !self.words.is_empty()
            || self.fresh
            || self.json
        {
            return Err(Error::Usage(
                "`marina attest` takes its folder as --dir, and no -p, -c, --json or --fresh.".to_owned(),
            ));
        }
        Ok(Some(action))
    }

    /// A job runs beside its folder's world, and opens none.
    pub(crate) fn kit(&self) -> Result<Option<&kit::Program>, Error> {
        let Some(Program::Kit(program)) = &self.program else { return Ok(None) };
        if self.has_folder_options() || !self.commands.is_empty() || self.json || self.names_session() {
            return Err(Error::Usage("Put the options after the subcommand.".to_owned()));
        }
        Ok(Some(program))
    }

    /// With the model, if one was named. It opens no world either.
    pub(crate) fn init(&self) -> Result<Option<(&init::Options, Option<&str>)>, Error> {
        let Some(Program::Init(options)) = &self.program else { return Ok(None) };
        if self.has_folder_options() || !self.commands.is_empty() || self.json || self.names_session() {
            return Err(Error::Usage(
                "`marina init` takes only --provider, --model and --base-url. For a folder named init, write ./init.".to_owned(),
            ));
        }
        Ok(Some((options, self.model.as_deref())))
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
            Some(Program::Route { dir, .. }) => (dir.as_deref(), None),
            _ => (folder, None),
        };
        let place = folder.unwrap_or(Path::new("."));
        let harness = self.harness(place)?;
        let native =
            Some(&harness).filter(|harness| harness.runtime != Runtime::Marina).map(Harness::selection);
        let is_typed = repl::is_on_terminal();
        let mode = match &self.program {
            Some(Program::Demo)
                if self.is_one_shot() || !self.commands.is_empty() || folder.is_some() || self.json =>
            {
                return Err(Error::Usage(
                    "`marina demo` takes only --model. For a folder named demo, write ./demo.".to_owned(),
                ));
            }
            Some(Program::Demo) => Mode::Demo,
            Some(_)
                if self.has_folder_options()
                    || !self.commands.is_empty()
                    || self.json
                    || self.names_session() =>
            {
                return Err(Error::Usage("Put the options after the subcommand.".to_owned()));
            }
            Some(Program::Serve(_)) if self.driver.is_some() => {
                return Err(Error::Usage(
                    "--driver is a session's choice: use `code driver` there.".to_owned(),
                ));
            }
            Some(Program::Serve(options)) => Mode::Serve(options.clone()),
            Some(Program::Worker(options)) => Mode::Worker(options.clone()),
            Some(Program::Mcp { worker, .. }) => Mode::Mcp { is_for_worker: *worker },
            Some(Program::Acp) => Mode::Acp,
            Some(Program::Shot(options)) => Mode::Folder(options.talk()?, Vec::new()),
            Some(Program::Route { name, message, json, .. }) => {
                let line = match (name, message) {
                    (Some(name), _)
                        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
                    {
                        return Err(Error::Usage(
                            "Name one participant, and put a message in quotes after it.".to_owned(),
                        ));
                    }
                    (Some(name), Some(message)) => format!("tell {name} {message}"),
                    (Some(name), None) => format!("code agents show {name}"),
                    (None, _) => "code agents".to_owned(),
                };
                Mode::Folder(Talk::Commands { lines: vec![line], json: *json }, Vec::new())
            }
            Some(Program::Connect { name, url, commands, json }) => {
                let talk = Talk::commands(commands, *json).unwrap_or(Talk::World(self.conversation()));
                self.remote(url.as_ref(), name.as_ref(), Purpose::Connect, talk)?
            }
            Some(Program::Attach { url, name, session }) => self.remote(
                url.as_ref(),
                name.as_ref(),
                Purpose::Attach { session: session.clone() },
                Talk::Code(self.conversation()),
            )?,
            _ if self.json && !self.is_one_shot() && self.commands.is_empty() => {
                return Err(Error::Usage("--json goes with -p or -c.".to_owned()));
            }
            _ if self.names_session() => self.explicit_attachment()?,
            _ if self.is_one_shot() => Mode::OneShot(Task {
                text: read_task(task, stdin)?,
                json: self.json,
                is_throwaway: keeping != Keeping::Journal,
                allow_unverified: self.allow_unverified,
                allow_test_changes: self.allow_test_changes,
                verification: match self.verification {
                    Some(mode) => Some(mode),
                    None if native.is_some() => None,
                    None => Some(settings::verification()?),
                },
                native,
                driver: self.driver,
                timeout: settings::task_timeout()?,
            }),
            _ => {
                let shelf = Some(Place::of(place)?.shelf()).filter(|_| !self.dry_run);
                let talk = Talk::commands(&self.commands, self.json)
                    .unwrap_or(Talk::Code(repl::Options { shelf, ..self.conversation() }));
                Mode::Folder(talk, native.into_iter().chain(self.driver_command()).collect())
            }
        };
        let is_conversation = matches!(&mode, Mode::Folder(talk, _) | Mode::Remote(_, talk, _) if !matches!(talk, Talk::Commands { .. }));
        if self.tui && !(is_conversation && is_typed) {
            return Err(Error::Usage(
                "--tui is for a conversation whose input and output are a terminal.".to_owned(),
            ));
        }
        let launch = Launch {
            guest,
            folder: place.to_owned(),
            allows_edits: self.allow_edits,
            keeping,
            exec_mode: self.allow_exec,
            preferences: Preferences {
                surface: if is_typed && is_conversation { Surface::Terminal } else { Surface::Program },
                model: harness.model.filter(|_| harness.runtime == Runtime::Marina),
                profile: harness.profile,
                listens: is_conversation,
            },
        };
        Ok((mode, launch))
    }

    /// Flags go over a harness, and a named harness over the folder's default, which `-c` does not use.
    fn harness(&self, folder: &Path) -> Result<Harness, Error> {
        let is_local = self.program.is_none() && !self.names_session();
        if !is_local && (self.agent.is_some() || self.harness.is_some() || self.allow_edits) {
            return Err(Error::Usage(
                "--agent, --harness and --allow-edits go with a folder on this machine.".to_owned(),
            ));
        }
        let saved = match &self.harness {
            Some(given) => Some(Place::of(folder)?.shelf().find(given)?),
            None if is_local && self.agent.is_none() && self.commands.is_empty() => {
                Place::of(folder)?.shelf().default_harness()?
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

    fn driver_command(&self) -> Option<String> {
        self.driver.map(|driver| format!("/code driver {driver}"))
    }

    fn talk(&self) -> Talk {
        Talk::commands(&self.commands, self.json).unwrap_or(Talk::Code(self.conversation()))
    }

    fn conversation(&self) -> repl::Options {
        let is_throwaway = self.fresh || self.dry_run || settings::fresh().unwrap_or_default();
        repl::Options { shelf: None, is_fullscreen: self.tui, is_verbose: self.verbose, is_throwaway }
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
            return Err(Error::Usage("A session on a server takes no folder, -p or --fresh.".to_owned()));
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
        self.remote(
            url.as_ref(),
            self.name.as_ref(),
            Purpose::Attach { session: self.session.clone() },
            self.talk(),
        )
    }

    fn remote(
        &self,
        url: Option<&String>,
        name: Option<&String>,
        purpose: Purpose,
        talk: Talk,
    ) -> Result<Mode, Error> {
        if self.allow_exec.is_some() {
            return Err(Error::Usage(
                "--allow-exec is for the server to give: pass it to `marina serve`.".to_owned(),
            ));
        }
        let destination =
            Destination { url: url.cloned().or_else(settings::url), name: name.cloned(), purpose };
        Ok(Mode::Remote(destination, talk, self.driver_command().into_iter().collect()))
    }

    /// Flags may stand between -p and its task, and a piped task leaves only the folder after -p.
    fn task_and_folder(&self) -> Result<(Option<String>, Option<&Path>), Error> {
        let text = |word: &PathBuf| Some(word.to_string_lossy().into_owned());
        Ok(match (&self.print, self.words.as_slice()) {
            (Some(Some(word)), []) if names_folder(Path::new(word)) => (None, Some(Path::new(word))),
            (Some(None), [task]) if !names_folder(task) => (text(task), None),
            (Some(None), [task, folder]) => (text(task), Some(folder)),
            (task, [] | [_]) => (task.clone().flatten(), self.words.first().map(PathBuf::as_path)),
            _ => return Err(Error::Usage("Give one folder, and put a task in quotes after -p.".to_owned())),
        })
    }
}

/// One word with a slash is a mistyped folder, and must not become a task for the current one.
fn names_folder(word: &Path) -> bool {
    let text = word.to_string_lossy();
    word.is_dir() || text.contains('/') && !text.contains(char::is_whitespace)
}

fn read_task(given: Option<String>, stdin: io::Stdin) -> Result<String, Error> {
    let text = match given.filter(|task| task != "-") {
        Some(task) => task,
        None if stdin.is_terminal() => String::new(),
        // A little past the limit, so that the engine can name it.
        None => {
            let mut bytes = Vec::new();
            stdin
                .take(2 * limits::TEXT_BYTES as u64)
                .read_to_end(&mut bytes)
                .map_err(Error::io("read the task from stdin"))?;
            String::from_utf8_lossy(&bytes).into_owned()
        }
    };
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(Error::Usage("-p needs a task, as its argument or on stdin.".to_owned())),
        task => Ok(task.to_owned()),
    }
}
