//! The operator's view of the journal while the world runs.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::base::aggregate::Timestamp;
use crate::base::ids::AttemptId;
use crate::base::text::{count, in_words};
use crate::verb::fields::{Fault, Given, Group, Param, flag, option, word};
use crate::verb::row::Reach::Reads;
use crate::verb::row::{OPERATE, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, older, replies, time};

verbs! { JournalVerb;
    /// List the journal's records, a page at a time
    Timeline { selection: Selection } -> Timeline = world("journal timeline", OPERATE, Reads).aliases(&["journal"]).for_screens();
    /// Show a record, and the state of its stream just after it
    Event { id: u64 = word("record") } -> Event = world("journal event", OPERATE, Reads).for_screens();
    /// Read the hash chain again from its start
    Chain -> Chain = world("journal chain", OPERATE, Reads).for_screens();
}

replies! { JournalReply;
    /// `older` and `newer` count the matches beyond this page.
    Timeline { rows: Vec<TimelineRow>, older: usize, newer: usize, types: Vec<String>, uncertain: usize, chain: ChainStatus },
    /// `state` is that of the record's stream just after it, with long lists and texts cut.
    Event { row: Box<TimelineRow>, data: Value, state: Value },
    Chain { chain: ChainStatus },
}

/// Which records a timeline shows. A record must meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The start of an attempt's id.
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

impl Group for Selection {
    fn params() -> Vec<Param> {
        vec![
            option("<id>").optional("attempt"),
            option("<event>").optional("type"),
            option("<name>").optional("actor"),
            option("<name or kind>").optional("stream"),
            option("<record>").optional("before"),
            option("<record>").optional("after"),
            flag("uncertain").of::<bool>("uncertain"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let [attempt, kind, actor, stream] =
            ["attempt", "type", "actor", "stream"].map(|field| given.text(field));
        let (before, after): (Option<u64>, Option<u64>) = (given.get("before")?, given.get("after")?);
        if before.is_some() && after.is_some() {
            return Err(Fault::Form("Give `before:` or `after:`, and not both.".to_owned()));
        }
        Ok(Self { attempt, kind, actor, stream, only_uncertain: given.get("uncertain")?, before, after })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ChainStatus {
    pub records: usize,
    pub head: Option<String>,
    /// Why the next record could not be read.
    pub fault: Option<String>,
}

impl Answer for JournalReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Chain { chain } => chain.fault.is_none(),
            Self::Timeline { .. } | Self::Event { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Timeline { rows, older: omitted, newer, .. } => {
                let rows = Document::rows(rows.iter().map(timeline_row), "No record matches.");
                let more = (*newer > 0).then(|| format!("… {newer} newer ones are not listed."));
                older(*omitted).then(rows).maybe(Tone::Quiet, more)
            }
            Self::Event { row, data, state } => Document::of(Tone::Heading, timeline_row(row))
                .and(Tone::Plain, format!("{data:#}"))
                .and(Tone::Heading, format!("{} after it", row.stream))
                .and(Tone::Plain, format!("{state:#}")),
            Self::Chain { chain: ChainStatus { records, fault: Some(fault), .. } } => Document::of(
                Tone::Bad,
                format!("The chain holds for {}, and then: {fault}", count(*records, "record")),
            ),
            Self::Chain { chain } => {
                Document::of(Tone::Good, format!("The chain is intact: {}.", count(chain.records, "record")))
                    .then(Document::rows(chain.head.iter().map(|head| format!("Head {head}")), ""))
            }
        }
    }
}

fn timeline_row(TimelineRow { seq, at, stream, actor, kind, preview, doubt, .. }: &TimelineRow) -> String {
    let doubt = doubt.map(|doubt| format!("  [{}]", in_words(doubt))).unwrap_or_default();
    format!("{seq}  {}  {stream}  {actor}  {kind}{doubt}  {preview}", time(*at))
}
