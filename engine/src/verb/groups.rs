//! The requests that are about others, in the groups that are handled together.

use crate::agents::native::Runtime;
use crate::base::gate::Gate;
use crate::base::ids::{Label, TaskId, ThreadId};
use crate::comment::{Pin, Voice};
use crate::project::check::Argv;
use crate::session::{Contract, Driver};
use crate::world::approval::{ExecMode, Topic};
use crate::world::dialect::Profile;
use crate::world::{board, channel};

macro_rules! groups {
    ($($(#[$doc:meta])* $group:ident $variants:tt)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $group $variants
    )*};
}

groups! {
    Teamwork {
        Roles,
        /// `named` is the goal and the members, if the text ends in what could be a list of them.
        Crew { text: String, named: Option<(String, Vec<String>)> },
        Driver(Option<Driver>),
        Writer(Option<String>),
        Handoff { text: String, to: Option<String> },
        Wait,
    }
    Comments {
        New(Pin, Voice, String),
        Reply(ThreadId, Voice, String),
        Move(ThreadId, Pin),
        Resolve(ThreadId),
        Undo(ThreadId),
        Show(ThreadId),
        List { only_open: bool },
        Marks,
    }
    Consent {
        List,
        Show(String),
        Request { topic: Topic, text: String },
        Approve { id: String, for_session: bool },
        Deny { id: String, reason: String },
        ExecMode(Option<ExecMode>),
    }
    /// What outlasts a session.
    Setup {
        Skills,
        AddSkill { name: Label, text: String },
        DeleteSkill(Label),
        Workspaces,
        Discover,
        UseWorkspace(String),
        Profile(Option<Profile>),
        UseProfile(Profile),
        Alias { word: String, verb: Option<String> },
    }
    Talk {
        Look,
        Who,
        Help(Option<&'static str>),
        Say(String),
        Tell { to: String, text: String },
        Inbox { before: Option<u64> },
        Channel(Label, channel::Action),
        History(Label, usize),
        Channels,
    }
    Tasks {
        Post { title: String, description: String },
        Act(TaskId, board::Action),
        Info(TaskId),
        List { only_mine: bool, status: Option<board::Status> },
    }
    Crews {
        Form { name: Label, members: Vec<String>, goal: String },
        Dispatch(Label, String),
        Invite(Label, String),
        Join(Label),
        Leave(Label, Option<String>),
        Complete(Label, String),
        Dissolve(Label),
        Info(Label),
        List,
    }
    Agents {
        Spawn { name: String, model: Option<String>, role: Option<String>, goal: Option<String> },
        Stop(String),
        Status(String),
        List,
    }
    Workers {
        List,
        Show(String),
        /// A worker's name, or a runtime.
        Use { given: String, model: Option<String> },
        Spawn { runtime: Runtime, name: Option<String>, model: Option<String> },
        Resume(String),
        Stop(String),
        End(String),
        Merge(String),
        Race { text: String, runtimes: Vec<Runtime>, contract: Contract },
    }

    Automate {
        Add(String),
        List,
        Run(Label),
        /// With a number, only that run.
        Runs(Label, Option<u64>),
        Answer { name: Label, ticket: Option<u64>, is_yes: bool, note: String },
        Cancel(Label),
        SetPaused(Label, bool),
        Remove(Label),
    }
    Sandboxes {
        Start,
        Status,
        /// Whether the session's commands run there.
        Use(bool),
        Hibernate,
        Resume,
        Stop { is_confirmed: bool },
        Network,
        Credentials { binds: bool },
        Inventory,
        Reclaim { is_confirmed: bool },
        Run(Argv),
    }
    Projects {
        Init(Label),
        Clone(Label, String),
        /// From an artifact, or else a file of the workspace.
        Import(Label, String),
        List,
        Status,
        Diff,
        Switch(Label),
        Export { is_archive: bool },
        Delete { name: Label, is_confirmed: bool, discards: bool },
        Reconcile,
    }
    Services {
        Start { name: Label, port: Option<u16>, argv: Argv },
        Restart(Label),
        Stop(Label),
        List,
        Logs(Label),
        Probe(Label, String),
        Probes(Label),
        Screenshot(Label, String),
        Publish(Label),
        Revoke(Label),
    }
    Dashboards {
        Open,
        Close { all: bool },
        Layouts,
        /// With `None`, forgets it.
        Save(Label, Option<String>),
    }

    Desks {
        List,
        /// With `None`, the selected session's.
        Open(Option<String>),
        Canvases,
        CreateCanvas(Label),
        Publish { canvas: Label, session: Option<String>, task: Option<TaskId>, participant: Option<String> },
        OpenPublished(Label, u64),
        Remove(Label, Option<u64>),
    }

    Streams {
        List,
        Show(String),
        Stop(String),
    }

    Journal {
        Timeline(Selection),
        Event(u64),
        Chain,
    }

    Memories {
        Own(PoolAction),
        Shared(Label, PoolAction),
        Create(Label),
        Pools,
    }
    Residents {
        Standing(Option<String>),
        List,
        Invite { name: String, is_person: bool },
        Reset(String),
        Grant(String, Gate),
        Revoke(String, Gate),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PoolAction {
    Add { text: String, importance: u8 },
    Recall(String),
    List,
    Forget(u64),
}

/// Which records a timeline shows. A record must meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The start of its id.
    pub attempt: Option<String>,
    pub kind: Option<String>,
    pub actor: Option<String>,
    /// A stream's name, or its kind.
    pub stream: Option<String>,
    pub only_uncertain: bool,
    /// The page ends just before this record. With neither this nor `after`, it is the latest.
    pub before: Option<u64>,
    pub after: Option<u64>,
}
