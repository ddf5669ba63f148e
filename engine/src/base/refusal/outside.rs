//! Why work cannot run apart from the host.

use crate::base::ids::Label;

/// Why a container cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContainerFault {
    #[error("The operator requires a container, so commands cannot run on this host or a worker's.")]
    Required,
    #[error("The operator has chosen the container. A session may change only cpus:, memory: and timeout:.")]
    Fixed,
    #[error("No container image is chosen. Use `code workspace runner container image:<ref>`.")]
    NoImage,
}

/// Why a command about a remote verification was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RemoteFault {
    #[error("This Marina was built without remote verification. Build it with `--features temporal`.")]
    NotBuilt,
    #[error(
        "Remote verification needs MARINA_TEMPORAL_TREES: a Git remote that this machine can push to and the workers can fetch from."
    )]
    NoTrees,
    #[error("The worker {0} was lost while it checked. The outcome is unknown, and nothing was run again.")]
    Lost(String),
    #[error("Temporal has no record of this request. The outcome is unknown, and nothing was sent again.")]
    Unknown,
    #[error("Marina is closing. The checks go on, and its next start collects the result.")]
    Left,
}

/// Why a command about a sandbox was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SandboxFault {
    #[error("A sandbox needs an image. Set MARINA_SANDBOX_IMAGE, or FLYWHEEL_TOKEN for Flywheel.")]
    NoImage,
    #[error("This sandbox is on Flywheel, and FLYWHEEL_TOKEN is not set.")]
    NoToken,
    #[error(
        "There is no sandbox. `code sandbox start` makes one, and `code sandbox local` runs commands without."
    )]
    None,
    #[error("You have a sandbox already. `code sandbox status` shows it.")]
    Exists,
    #[error("The sandbox is hibernated. `code sandbox resume` wakes it.")]
    Hibernated,
    #[error("The sandbox never finished starting. `code sandbox start` begins again.")]
    Unfinished,
    #[error("This session's commands run in the sandbox. Leave it first: `code sandbox local`.")]
    InUse,
    #[error(
        "this session's commands run in the sandbox, whose files are not the workspace's. Name a command with `code run`, or leave with `code sandbox local`"
    )]
    NoChecks,
    #[error("That deletes {0}. To go ahead: `{1}`.")]
    Unconfirmed(String, String),
    #[error("The sandbox has no project `{0}`. `code project list` shows those that it has.")]
    UnknownProject(Label),
    #[error("The sandbox has a project `{0}` already. Choose another name.")]
    ProjectExists(Label),
    #[error("No project is active. Use `code project init <name>`, `clone <url>` or `switch <name>`.")]
    NoProject,
    #[error("The project {0} has unexported work. `code project export archive` keeps it all{1}.")]
    Unexported(Label, String),
    #[error(
        "A project is cloned from a public https:// address, with no user, password, query or fragment in it."
    )]
    BadUrl,
    #[error("There is no service `{0}`. `code service list` shows them.")]
    UnknownService(Label),
    #[error("The service {0} is running. `code service stop {0}` ends it.")]
    ServiceRuns(Label),
    #[error(
        "The service {0} is not running. `code service logs {0}` may say why, and `code service restart {0}` starts it."
    )]
    ServiceStopped(Label),
    #[error("The service {0} has no port. Start it with `--port <number>`.")]
    NoPort(Label),
    #[error(
        "Publishing needs an approval that has not been used. Ask with `code approval request network publish:{0}`, and have that approved."
    )]
    Unapproved(String),
    #[error("An argument looks like a credential, and commands are recorded. Nothing was run.")]
    Credential,
    #[error(
        "No credential can be bound to a sandbox: neither provider has a broker that would keep it from the guest."
    )]
    NoBroker,
}

/// Why a command may not run, or may not leave the fence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FenceFault {
    #[error(
        "The exec mode is off, so only the project's checks and read-only Git can run, with `run`. The session's \
         owner can change that with `code exec-mode`."
    )]
    Off,
    #[error(
        "That needs an approval, and nobody is there to give one. Go on without it, and say so in your summary. \
         The owner can allow it beforehand, with {0}."
    )]
    NobodyToAsk(String),
    #[error("The owner has refused the host {0}. `code allow host {0}` takes that back.")]
    HostRefused(String),
    #[error("Commands only read here, so none can leave the fence or run in the background.")]
    OnlyReading,
    #[error("Nothing can keep a command from writing on this system, so none runs where all must only read.")]
    NoReadOnly,
    #[error("Commands run {0}, and none can leave that for the host.")]
    NotOnHost(String),
    #[error("`{0}` is not the start of one command. Give plain words, such as `git commit`.")]
    BadPrefix(String),
    #[error(
        "`{0}` is not a host. Give one name or IPv4 address, such as `example.com` or `db.example.com:5432`."
    )]
    BadHost(String),
    #[error("There is no rule {0}. `code rules` lists them.")]
    UnknownRule(usize),
    #[error("This session has no background job {0}. `code background` lists them.")]
    UnknownJob(u64),
    #[error(
        "{0} can make Git or an agent run code outside the fence, so it is read-only inside. To change it, ask with \
         the shell's `outside` (`code shell --outside`)."
    )]
    Guarded(String),
}
