//! `marina kit …` and `marina secret …`. Neither starts a world.

mod packaged;
mod record;
mod secret;
mod settings;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use marina_engine::base::text::{in_words, names};
use marina_engine::isolation::container::UNENFORCED_LIMITS;
use marina_engine::isolation::kit::{Grants, KitName, SessionRequest, Source};
use marina_engine::verb::wording::Tone;
use marina_kit::{Caller, EXIT_REFUSED, Invocation, Kits, Listed, Origin, Project, Report};
use serde_json::json;

use crate::config::place::Place;
use crate::process::error::Error;
use crate::process::home;
use crate::screen::Screen;
use crate::{EXIT_FAILED, config};

const ALL: &str = "all";

#[derive(clap::Subcommand)]
pub(crate) enum Program {
    /// Install and run Kits: commands and agents that run in containers
    #[command(subcommand)]
    Kit(Action),
    /// Store the keys that Kits use and never see
    #[command(subcommand)]
    Secret(secret::Action),
}

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Pull or build a Kit, check its descriptor and give it a name
    Install {
        name: String,
        /// REPOSITORY@sha256:DIGEST, or a source directory
        #[arg(long, value_name = "SOURCE")]
        from: String,
    },
    /// List the Kits, and what each may reach
    List {
        /// Print JSON, one Kit a line
        #[arg(long)]
        json: bool,
    },
    /// Pull or build the images that are not here
    Load {
        /// Kits, or "all"
        #[arg(value_name = "NAME", required = true, value_delimiter = ',')]
        names: Vec<String>,
    },
    /// Forget an installed Kit
    Remove { name: String },
    /// Run a Kit in a fresh container, with this folder and the guest home mounted
    Run {
        name: String,
        /// Give it a private copy of the folder, and save its changes as a patch
        #[arg(long)]
        split: bool,
        /// The project folder [default: the current one]
        #[arg(long, value_name = "FOLDER")]
        dir: Option<PathBuf>,
        #[command(flatten)]
        session: SessionFlags,
        /// For the Kit's program
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
    },
    /// Remove the containers that dead jobs left
    Reset {
        /// A Kit, or "all"
        #[arg(default_value = ALL)]
        name: String,
        /// Also empty the guest home, which all Kits share
        #[arg(long)]
        home: bool,
    },
}

/// For a Kit whose descriptor has `agent-sessions`.
#[derive(clap::Args)]
pub(crate) struct SessionFlags {
    /// Give the Kit's agent this task
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Resume this session of the Kit's agent
    #[arg(long, value_name = "ID", conflicts_with = "continues")]
    resume: Option<String>,
    /// Resume the latest session of the Kit's agent
    #[arg(long = "continue")]
    continues: bool,
    /// List the sessions of the Kit's agent
    #[arg(long, conflicts_with_all = ["prompt", "resume", "continues"])]
    sessions: bool,
}

pub(crate) fn run(program: &Program) -> Result<u8, Error> {
    let action = match program {
        Program::Kit(action) => action,
        Program::Secret(action) => return secret::run(action).map(|()| 0),
    };
    match action {
        Action::Install { name, from } => install(&kits()?, &kit_name(name)?, from)?,
        Action::List { json } => list(&kits()?, *json)?,
        Action::Load { names } => return load(&kits()?, names),
        Action::Remove { name } => {
            kits()?.remove(&kit_name(name)?)?;
            say(Tone::Good, format!("Removed `{name}`. Its image stays with the container engine."));
        }
        Action::Run {
            name,
            split,
            dir,
            session: SessionFlags { prompt, resume, continues, sessions },
            arguments,
        } => {
            let session = SessionRequest {
                prompt: prompt.clone(),
                resume: resume.clone(),
                continues: *continues,
                lists: *sessions,
            };
            let invocation = &Invocation { session, arguments: arguments.clone() };
            // Any other status could be the program's own.
            let refused = |error: Error| Report { status: EXIT_REFUSED, notices: vec![error.to_string()] };
            let report = call(name, invocation, dir.as_deref(), *split).unwrap_or_else(refused);
            report.notices.iter().for_each(|notice| remark(Tone::Warning, &format!("marina: {notice}")));
            return Ok(report.status);
        }
        Action::Reset { name, home } => return reset(&kits()?, name, *home),
    }
    Ok(0)
}

fn install(kits: &Kits, name: &KitName, from: &str) -> Result<(), Error> {
    let source = match home::project_root(Path::new(from)) {
        Ok(directory) if !from.contains("@sha256:") => Source::Directory(directory),
        Err(_) if from.starts_with('.') => {
            let why = "there is no such folder".to_owned();
            return Err(marina_kit::Error::Source { path: from.into(), why }.into());
        }
        _ => Source::parse(from).map_err(marina_kit::Error::from)?,
    };
    let project = PathBuf::from(Place::of(Path::new("."))?.root);
    let grants = kits.install(name, source, &project, &mut |line| remark(Tone::Quiet, line))?;
    say(Tone::Good, format!("Installed `{name}`. Run it with `marina kit run {name} -- ARGS`."));
    say(Tone::Plain, described(&grants));
    warn_of_limits(kits);
    Ok(())
}

fn list(kits: &Kits, as_json: bool) -> Result<(), Error> {
    for Listed { name, origin, grants } in kits.list()? {
        let source = match origin {
            Origin::Packaged(_) => "packaged".to_owned(),
            Origin::Registered(source) => source.to_string(),
        };
        let (status, details) = match &grants {
            Ok(grants) => ("ready", described(grants)),
            Err(marina_kit::Error::NotLoaded(_)) => ("not_loaded", String::new()),
            Err(error) => ("unusable", format!("  {error}")),
        };
        if as_json {
            let problem = grants.as_ref().err().map(ToString::to_string);
            let grants = grants.as_ref().ok();
            let hosts =
                grants.map(|own| own.network.allowed.iter().map(ToString::to_string).collect::<Vec<_>>());
            let services = grants
                .map(|own| own.credentials.iter().map(|credential| &credential.service).collect::<Vec<_>>());
            Screen::stdout().json(&json!({
                "name": name.as_str(), "source": source, "status": status, "problem": problem,
                "hosts": hosts, "services": services, "skipped": grants.map(|own| &own.skipped),
            }));
        } else {
            let row = format!("{name}  {}  {source}\n{details}", in_words(status));
            say(Tone::Plain, row.trim_end().to_owned());
        }
    }
    if !as_json {
        say(Tone::Quiet, format!("Installed Kits are named in {}.", kits.commands_file.display()));
    }
    warn_of_limits(kits);
    Ok(())
}

/// One Kit that fails does not keep the others from loading.
fn load(kits: &Kits, wanted: &[String]) -> Result<u8, Error> {
    let chosen: Vec<(KitName, Origin)> = if wanted.iter().any(|name| name.eq_ignore_ascii_case(ALL)) {
        kits.origins()?.into_iter().collect()
    } else {
        let find = |name: &String| kit_name(name).and_then(|name| Ok((name.clone(), kits.origin(&name)?)));
        wanted.iter().map(find).collect::<Result<_, _>>()?
    };
    let load = |(name, origin): (KitName, Origin)| {
        let grants = kits.load(&name, &origin, &mut |line| remark(Tone::Quiet, line))?;
        Ok(format!("`{name}` is ready.\n{}", described(&grants)))
    };
    let code = show_each(chosen.into_iter().map(load));
    warn_of_limits(kits);
    Ok(code)
}

/// Not at each run, whose stderr is the program's, and for which the question takes too long.
fn warn_of_limits(kits: &Kits) {
    if kits.containers.ignores_limits() {
        remark(Tone::Warning, UNENFORCED_LIMITS);
    }
}

fn call(name: &str, invocation: &Invocation, folder: Option<&Path>, is_split: bool) -> Result<Report, Error> {
    let (kits, name, place) = (kits()?, kit_name(name)?, Place::of(folder.unwrap_or(Path::new(".")))?);
    place.create()?;
    let state_dir = place.state_dir().canonicalize().map_err(Error::io("open the folder's state"))?;
    let project = Project { root: place.root.into(), state_dir };
    Ok(kits.run(&name, invocation, &project, is_split, Caller::this_process()?))
}

fn reset(kits: &Kits, name: &str, empties_home: bool) -> Result<u8, Error> {
    let name = (!name.eq_ignore_ascii_case(ALL)).then(|| kit_name(name)).transpose()?;
    if let Some(name) = &name {
        kits.origin(name)?;
    }
    let mut results = kits.reset(name.as_ref())?;
    if results.is_empty() {
        results.push(Ok("No job has left a container.".to_owned()));
    }
    if empties_home {
        results.push(kits.empty_guest_home().map(|()| "Emptied the guest home.".to_owned()));
    }
    Ok(show_each(results))
}

fn show_each(results: impl IntoIterator<Item = Result<String, marina_kit::Error>>) -> u8 {
    results.into_iter().fold(0, |code, result| match result {
        Ok(done) => {
            say(Tone::Plain, done);
            code
        }
        Err(error) => {
            remark(Tone::Bad, &format!("marina: {error}"));
            EXIT_FAILED
        }
    })
}

/// A descriptor decides where a secret goes, so whoever installs one is shown that.
fn described(grants: &Grants) -> String {
    let mut lines = vec![match (&grants.network.allowed[..], &grants.network.denied[..]) {
        ([], _) => "  No network.".to_owned(),
        (allowed, []) => format!("  May reach {}.", names(allowed)),
        (allowed, denied) => format!("  May reach {}, except {}.", names(allowed), names(denied)),
    }];
    lines.extend(grants.credentials.iter().map(|credential| {
        let hosts = credential.injections.iter().map(|injection| &injection.host);
        format!("  The secret `{}` goes to {}.", credential.service, names(hosts))
    }));
    lines
        .extend(grants.skipped.iter().map(|skipped| format!("  Runs without {skipped}, which is optional.")));
    lines.join("\n")
}

fn kits() -> Result<Kits, Error> {
    Ok(Kits {
        home: created_home()?,
        commands_file: home::file("commands.json")?,
        containers: crate::config::settings::containers()?,
        limits: settings::limits()?,
        packaged: packaged::KITS,
        withheld: config::models()?.secrets(),
        log: record::record,
    })
}

fn created_home() -> Result<PathBuf, Error> {
    let path = home::dir()?;
    let made = home::create_private(&path);
    made.and_then(|()| path.canonicalize()).map_err(|cause| Error::Home { path, cause })
}

fn kit_name(text: &str) -> Result<KitName, Error> {
    Ok(KitName::parse(text).map_err(marina_kit::Error::from)?)
}

fn say(tone: Tone, text: String) {
    Screen::stdout().say(tone, text);
}

fn remark(tone: Tone, text: &str) {
    Screen::stderr().say(tone, text);
}
