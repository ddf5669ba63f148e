//! What a verb asks for, once its arguments are understood.

use super::{
    Agents, Automate, Comments, Consent, Crews, Dashboards, Desks, Journal, Memories, Projects, Residents,
    Sandboxes, Services, Setup, Streams, Talk, Tasks, Teamwork, Workers,
};
use crate::base::refusal::Refusal;
use crate::evidence::order::Target;
use crate::isolation::container::Runner;
use crate::project::check::{Argv, Step};
use crate::project::mcp::Exchange;
use crate::project::options::Choices;
use crate::project::recipe::Recipe;
use crate::project::source::LineRange;
use crate::session::{Blocker, Contract, Driver, Kind, NoteKind, Reference};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Enter,
    Exit,
    Start {
        title: String,
    },
    Resume {
        session: String,
    },
    List,
    Done {
        summary: String,
    },
    /// With no title, lists the tasks.
    Task {
        title: String,
    },
    Status,
    History,
    Doctor,
    Onboard,
    Help {
        verb: Option<&'static str>,
    },

    Files {
        path: Option<String>,
    },
    Read {
        path: String,
        range: Option<LineRange>,
    },
    Search {
        query: String,
        path: Option<String>,
    },
    Diff {
        path: Option<String>,
    },

    Edit {
        path: String,
        old: String,
        new: String,
        all: bool,
    },
    Write {
        path: String,
        content: String,
    },
    Propose {
        title: String,
        diff: String,
    },
    Apply(Reference),
    Reject(Reference),
    Checkpoint {
        title: String,
    },
    Revert(Reference),
    Undo {
        /// One path, or several with commas between them.
        spare: Option<String>,
    },
    Assume(String),
    /// The worker's reason for changing or removing tests.
    Declare(String),
    Baseline,
    AcceptFailures,
    ClearBaseline,
    Compact,
    Cost,
    /// With no choice, lists the models.
    Model(Option<ModelChoice>),
    See {
        path: String,
        question: String,
    },
    Run(Step),
    /// A command outside the allowlist, with the reason for that.
    RunUnlisted(Argv, Refusal),
    /// With no choice, says where commands run.
    Runner(Option<Runner>),
    McpServers,
    Mcp(Exchange),
    /// With no `recipe`, the one that counts as evidence. A worker always waits for the verdict.
    Verify {
        target: Target,
        recipe: Option<String>,
        choices: Choices,
        background: bool,
    },
    Recipes,
    SaveRecipe {
        name: String,
        recipe: Recipe,
    },
    DeleteRecipe {
        name: String,
    },

    Artifacts {
        kind: Option<Kind>,
    },
    Show(Reference, Option<LineRange>),
    Thread,
    Note {
        kind: NoteKind,
        text: String,
    },
    Summary {
        text: String,
        for_crew: bool,
    },

    Do {
        text: String,
        contract: Contract,
        /// In place of the session's.
        driver: Option<Driver>,
        agent: Option<String>,
        /// In place of the folder's.
        checks: Option<Recipe>,
    },
    Steer {
        text: String,
    },
    Stop,
    Blocked {
        kind: Blocker,
        reason: String,
    },

    /// With no `attempt`, these mean the latest.
    Review {
        attempt: Option<String>,
    },
    ReviewDiff {
        attempt: Option<String>,
        page: usize,
    },
    Approve {
        attempt: Option<String>,
    },
    RejectAttempt {
        attempt: Option<String>,
    },
    AcceptUnverified {
        attempt: String,
        reason: String,
    },
    Teamwork(Teamwork),
    Consent(Consent),
    Setup(Setup),
    Talk(Talk),
    Tasks(Tasks),
    Crews(Crews),
    Agents(Agents),
    Workers(Workers),
    Automate(Automate),
    Sandboxes(Sandboxes),
    Projects(Projects),
    Services(Services),
    Memories(Memories),
    Residents(Residents),
    Comments(Comments),
    Shot(crate::project::shot::Batch),
    Dashboards(Dashboards),
    Desks(Desks),
    Streams(Streams),
    Journal(Journal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    Named(String),
    Cheapest,
    Default,
}

/// Something that must exist for a line without `code` to be taken as a verb.
#[derive(Debug, PartialEq, Eq)]
pub enum Mention<'a> {
    Path(&'a str),
    Artifact(&'a Reference, Option<Kind>),
    Session(&'a str),
    Attempt(&'a str),
    Worker(&'a str),
}

macro_rules! from_groups {
    ($($group:ident),*) => {$(
        impl From<$group> for Request {
            fn from(request: $group) -> Self {
                Self::$group(request)
            }
        }
    )*};
}

from_groups!(
    Teamwork, Comments, Consent, Setup, Talk, Tasks, Crews, Agents, Workers, Automate, Sandboxes, Projects,
    Services, Dashboards, Desks, Streams, Journal, Memories, Residents
);

impl Request {
    /// In a sandbox, any command may run, so the allowlist has no say.
    #[must_use]
    pub fn in_sandbox(self) -> Self {
        match self {
            Self::Run(Step::Command(argv)) | Self::RunUnlisted(argv, _) => Sandboxes::Run(argv).into(),
            other => other,
        }
    }

    pub fn mentions(&self) -> Vec<Mention<'_>> {
        match self {
            Self::Files { path } | Self::Diff { path } | Self::Search { path, .. } => {
                path.iter().map(|path| Mention::Path(path)).collect()
            }
            Self::Read { path, .. } | Self::Edit { path, .. } | Self::See { path, .. } => {
                vec![Mention::Path(path)]
            }
            // A new file cannot exist yet, so looking like a path has to do.
            Self::Write { path, .. } if !path.contains(['.', '/']) => vec![Mention::Path(path)],
            Self::Run(Step::Test { arguments }) => {
                let selectors = arguments.iter().take_while(|word| !word.starts_with('-'));
                selectors.map(|word| Mention::Path(word.split("::").next().unwrap_or(word))).collect()
            }
            Self::Apply(named @ Reference::Named(_)) | Self::Reject(named @ Reference::Named(_)) => {
                vec![Mention::Artifact(named, Some(Kind::Patch))]
            }
            Self::Revert(named @ Reference::Named(_)) => {
                vec![Mention::Artifact(named, Some(Kind::Checkpoint))]
            }
            Self::Show(named @ Reference::Named(_), _) => vec![Mention::Artifact(named, None)],
            Self::Workers(Workers::Merge(name)) => vec![Mention::Worker(name)],
            Self::Resume { session } => vec![Mention::Session(session)],
            Self::Review { attempt }
            | Self::ReviewDiff { attempt, .. }
            | Self::Approve { attempt }
            | Self::RejectAttempt { attempt } => {
                attempt.iter().map(|attempt| Mention::Attempt(attempt)).collect()
            }
            _ => Vec::new(),
        }
    }
}
