//! What the commands behind the dashboard and the terminal's panels answer. Serialized, each is its JSON `data`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::{Action, Desk, DiffPage, Logged, SessionRow};
use crate::base::aggregate::Timestamp;
use crate::base::ids::{AttemptId, Label, Name, SessionId};
use crate::world::board::Posting;
use crate::world::canvas::{Canvas, Node};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ViewReply {
    /// Only the edge knows the address, so it fills that in.
    Link {
        pass: String,
        dashboard_url: Option<String>,
    },
    Disconnected {
        views: usize,
    },
    Layouts {
        layouts: BTreeMap<Label, String>,
    },
    /// Newest first.
    Sessions {
        sessions: Vec<SessionRow>,
    },
    Desk {
        desk: Desk,
    },
    Canvases {
        canvases: BTreeMap<Label, Canvas>,
    },
    Published {
        canvas: Label,
        node: Node,
    },
    /// Each part is there only if the reader may see it anyway.
    Panel {
        canvas: Label,
        node: Node,
        desk: Option<Box<Desk>>,
        task: Option<Posting>,
        participant: Option<Participant>,
    },
    Diff {
        diff: DiffPage,
    },
    Participants {
        participants: Vec<Participant>,
    },
    Stream {
        stream: Stream,
    },
    /// `older` and `newer` count the matches beyond this page.
    Timeline {
        rows: Vec<TimelineRow>,
        older: usize,
        newer: usize,
        types: Vec<String>,
        uncertain: usize,
        chain: ChainStatus,
    },
    /// `state` is that of its stream just after it, with long lists and texts cut.
    Event {
        row: TimelineRow,
        data: Value,
        state: Value,
    },
    Chain {
        chain: ChainStatus,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Participant {
    /// What `stream show` takes.
    pub id: String,
    pub name: Name,
    pub kind: ParticipantKind,
    pub about: String,
    pub state: String,
    pub session: Option<SessionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ParticipantKind {
    Coder,
    Worker,
    Agent,
    /// A person, or an agent that runs elsewhere.
    Resident,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stream {
    pub participant: Participant,
    /// Oldest first, after `omitted` older ones.
    pub entries: Vec<Logged>,
    pub omitted: usize,
    pub deliveries: Vec<Delivered>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivered {
    pub from: Name,
    pub to: Name,
    pub at: Timestamp,
    pub text: String,
    /// Otherwise it still waits in the inbox.
    pub is_delivered: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimelineRow {
    pub seq: u64,
    pub at: Timestamp,
    pub stream: String,
    pub actor: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub attempt: Option<AttemptId>,
    pub preview: String,
    /// `interrupted` or `in_flight`, for an action whose outcome is unknown.
    pub doubt: Option<&'static str>,
}

/// Of the records that have been read, each of which was checked against its hash and the one before.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ChainStatus {
    pub records: usize,
    pub head: Option<String>,
    /// Why the next record could not be read.
    pub fault: Option<String>,
}
