//! A session's crew, its driver and its write lock.

use crate::agents::agent::Role;
use crate::base::gate::Gate;
use crate::base::ids::Name;
use crate::base::limits;
use crate::session::Driver;
use crate::verb::fields::{Fault, FromText, line, option, text, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, When, code, verbs};
use crate::verb::wording::{Answer, Document, plain, replies};

verbs! { TeamVerb;
    /// List the roles that agents can have
    Roles -> Roles = code("roles", OPEN, Reads).anywhere();
    /// Assemble a crew in this session and give it a goal
    Crew { text: Goal = text("goal [with a,b]") } -> Crew
        = code("crew", EXEC, Acts).also(&[(Gate::Spawn, When::AgentsAreMissing)]).free_text();
    /// Show or choose who takes the session's tasks
    Driver { driver: Option<Driver> = word("single|crew") } -> Driver = code("driver", OPEN, Records);
    /// Show who holds the write lock, or pass it on
    Writer { name: Option<String> = word("participant") } -> Writer = code("writer", OPEN, Records).immediate().free_text().for_agents();
    /// Leave notes for whoever goes on, and with `to:` the write lock
    Handoff { text: String = line("notes").up_to(limits::MESSAGE_BYTES), to: Option<String> = option("<participant>") } -> HandedOff
        = code("handoff", OPEN, Records).free_text().for_agents();
    /// Wait until the crew's agents have nothing left to do
    Wait -> Waited = code("wait", OPEN, Reads).for_agents();
}

replies! { TeamReply;
    Roles { roles: &'static [Role] },
    Driver { driver: Driver },
    Writer { writer: Option<Name> },
    HandedOff { writer: Option<Name>, is_passed: bool },
    Waited { is_crew_idle: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    pub text: String,
    /// The goal and the members, if the text ends in "with" and what could be a list of names.
    pub named: Option<(String, Vec<String>)>,
}

impl FromText for Goal {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let named = text.rsplit_once(" with ").and_then(|(goal, list)| {
            let names: Vec<String> = list.split(',').map(|name| name.trim().to_owned()).collect();
            let is_name = |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
            names.iter().all(is_name).then(|| (goal.trim().to_owned(), names))
        });
        Ok(Self { text: text.to_owned(), named })
    }
}

impl Answer for TeamReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Roles { roles } => {
                Document::rows(roles.iter().map(|role| format!("{:<12} {}", role.name, role.duty)), "")
            }
            Self::Driver { driver } => plain(format!("Driver: {driver}")),
            Self::Writer { writer: Some(name) } => plain(format!("{name} holds the write lock.")),
            Self::Writer { writer: None } => plain("Nobody holds the write lock."),
            Self::HandedOff { writer: Some(name), is_passed: true } => {
                plain(format!("Handoff recorded. {name} holds the write lock."))
            }
            Self::HandedOff { .. } => plain("Handoff recorded. The write lock was left alone."),
            Self::Waited { is_crew_idle: true } => plain("No agent of the crew is at work."),
            Self::Waited { is_crew_idle: false } => plain("The crew is still at work."),
        }
    }
}
