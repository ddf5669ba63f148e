//! The world's crews. A session's crew answers to these verbs too.

use crate::base::ids::{Label, Name};
use crate::base::limits;
use crate::base::text::{headline, names};
use crate::verb::fields::{Fault, FromText, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, plain, replies, spoken};
use crate::world::crew::Crew;

verbs! { CrewVerb;
    /// Form a crew and give it a goal
    Form { name: Label = word("name"), text: NewCrew = message("a,b -- goal") } -> Crew = world("crew create", OPEN, Records);
    /// Send a message to every member
    Dispatch { name: Label = word("name"), text: String = message("text") } -> SentToCrew = world("crew dispatch", OPEN, Records);
    /// Ask someone to join your crew; a free agent joins at once
    Invite { name: Label = word("name"), resident: String = word("resident") } -> Crew = world("crew invite", OPEN, Records);
    /// Accept an invitation
    Join { name: Label = word("name") } -> Crew = world("crew join", OPEN, Records);
    /// Leave a crew, or remove a member from yours
    Leave { name: Label = word("name"), resident: Option<String> = word("member") } -> Crew = world("crew leave", OPEN, Records);
    /// End a crew that has reached its goal
    Complete { name: Label = word("name"), text: String = message("-- summary") } -> Crew = world("crew complete", OPEN, Records);
    /// End your crew
    Dissolve { name: Label = word("name") } -> Crew = world("crew dissolve", OPEN, Records).immediate();
    /// Show a crew
    Info { name: Label = word("name") } -> Crew = world("crew info", OPEN, Reads);
    /// List your active crews
    List -> Crews = world("crew list", OPEN, Reads).aliases(&["crew"]);
}

replies! { CrewReply;
    Crew { crew: Box<Crew> },
    Crews { crews: Vec<Crew> },
    SentToCrew { crew: Label, members: Vec<Name> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewCrew {
    pub members: Vec<String>,
    pub goal: String,
}

impl FromText for NewCrew {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let (members, goal) = text
            .split_once("--")
            .filter(|(_, goal)| !goal.trim().is_empty())
            .ok_or_else(|| Fault::Form("Put the goal after `--`.".to_owned()))?;
        let members = members.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Ok(Self { members, goal: goal.trim().to_owned() })
    }
}

impl Answer for CrewReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Crew { crew: one } => crew(one),
            Self::Crews { crews } => Document::rows(crews.iter().map(crew_row), "You are in no active crew."),
            Self::SentToCrew { crew, members } => {
                plain(format!("Sent to the crew {crew}: {}.", names(members)))
            }
        }
    }
}

fn crew_row(Crew { name, members, goal, .. }: &Crew) -> String {
    format!("{name}  {}  {}", names(members.keys()), headline(goal, limits::TITLE_CHARS))
}

fn crew(crew: &Crew) -> Document {
    let members = crew.members.iter().map(|(name, role)| format!("  {name} ({role})"));
    let invited = crew.invited.iter().map(|name| format!("  {name} (invited)"));
    Document::of(Tone::Heading, format!("Crew {} of {}: {}", crew.name, crew.owner, crew.status))
        .and(Tone::Plain, spoken("Goal", &crew.goal))
        .then(Document::rows(members.chain(invited), ""))
        .maybe(Tone::Quiet, crew.session.as_ref().map(|id| format!("Session: {id}")))
        .maybe(Tone::Plain, crew.summary.as_ref().map(|summary| spoken("Summary", summary)))
}
