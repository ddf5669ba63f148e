use std::io;
use std::path::{Path, PathBuf};

use marina_engine::isolation::kit::{Fault, JOB_DEPTH, JOBS_AT_ONCE, KitName};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}.")]
    Rule(#[from] Fault),
    #[error("{} is malformed: {fault}. Correct it, or delete it to keep only the packaged Kits.", .path.display())]
    Commands { path: PathBuf, fault: Fault },
    #[error("The descriptor of {kit} is refused: {fault}.")]
    Descriptor { kit: String, fault: Fault },
    #[error("{} cannot be a Kit's source: {why}.", .path.display())]
    Source { path: PathBuf, why: String },
    #[error("There is no Kit `{0}`. `marina kit list` shows those that exist.")]
    Unknown(KitName),
    #[error("The Kit `{name}` exists. Choose another name, or replace it in {}.", .commands.display())]
    Exists { name: KitName, commands: PathBuf },
    #[error("The Kit `{0}` is packaged with Marina, so it cannot be removed.")]
    Packaged(KitName),
    #[error("The image of `{0}` is not here, and runs never pull or build. `marina kit load {0}` gets it.")]
    NotLoaded(KitName),
    #[error(
        "The image of `{0}` has no entrypoint or command. Give a program: `marina kit run {0} -- PROGRAM`."
    )]
    NothingToRun(KitName),
    #[error("The Kit `{kit}` needs the secret `{service}`. Store it with `marina secret set {service}`.")]
    NeedsSecret { kit: KitName, service: String },
    #[error(
        "The Kit `{kit}` declares no `{verb}` among its agent-sessions. Give its own arguments after `--`."
    )]
    NoSessionVerb { kit: KitName, verb: &'static str },
    #[error("There is no secret `{0}`. `marina secret list` shows those that exist.")]
    UnknownSecret(String),
    #[error("That is not a secret: give it alone, on one line, in at most 16 KiB.")]
    BadSecret,
    #[error("{} is malformed, at line {line}. Correct it, or delete it and store the secrets again.", .path.display())]
    Secrets { path: PathBuf, line: usize },
    #[error("{} cannot be mounted in a job: {why}.", .path.display())]
    Unmountable { path: PathBuf, why: &'static str },
    #[error("{JOBS_AT_ONCE} jobs are running, which is the limit. Try again when one has ended.")]
    Full,
    #[error("Jobs are nested {JOB_DEPTH} deep, which is the limit.")]
    TooDeep,
    #[error("A job is running, and has the guest home mounted. Try again when it has ended.")]
    HomeInUse,
    #[error("The project cannot be split: {0}.")]
    Split(String),
    #[error("The job cannot be recorded, so it was not started. {0}")]
    Journal(String),
    /// A failure in the words of the container engine's crate.
    #[error("{0}")]
    Engine(String),
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("Cannot {action} {}: {cause}.", .path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("Cannot {action}: {cause}.")]
    System { action: &'static str, cause: io::Error },
}

impl Error {
    pub(crate) fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(io::Error) -> Self + 'a {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(crate) fn system(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}
