//! The verbs. Each family is one file with its rows, its arguments, its replies and their wording.
//!
//! Parsing, authorization, help, completion, the coder's tool and every schema derive from those rows.

mod action;
mod bare;
mod call;
mod code;
mod fields;
mod form;
mod help;
mod line;
mod notice;
mod row;
mod sandbox;
mod team;
#[cfg(test)]
mod tests;
mod tool;
mod views;
pub mod wording;
mod world;

use std::sync::LazyLock;

use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};
use strum::VariantNames;

pub use self::action::{Action, FieldKind, FormField};
pub use self::bare::Mention;
pub use self::call::{Call, RawCall};
pub use self::code::*;
pub use self::fields::{Fields, Title};
pub use self::form::Fillable;
pub use self::line::{Completions, Line, Subject, Surface, completions, wants_body};
pub use self::notice::{Heard, Notice};
pub use self::row::{Namespace, Reach, Verb, When};
pub use self::sandbox::*;
pub use self::team::*;
pub use self::tool::{Toolkit, agents_line, parse_tool_call, summary_call, tools};
pub use self::views::*;
use self::wording::{Answer, Document};
pub use self::world::*;

macro_rules! families {
    ($($family:ident($verbs:ident, $replies:ident),)*) => {
        /// A verb's arguments, once they are understood.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Request { $($family($verbs),)* }

        /// What a verb answers. Only the edges turn it into text or JSON.
        #[derive(Clone, Debug)]
        pub enum Reply { $($family($replies),)* }

        $(impl From<$verbs> for Request { fn from(verb: $verbs) -> Self { Self::$family(verb) } })*
        $(impl From<$replies> for Reply { fn from(reply: $replies) -> Self { Self::$family(reply) } })*

        static ROWS: LazyLock<Vec<Verb>> = LazyLock::new(|| [$($verbs::rows()),*].into_iter().flatten().collect());

        impl Reply {
            /// False for a held command, for checks that did not pass, and for an attempt that fell short.
            pub fn is_ok(&self) -> bool { match self { $(Self::$family(reply) => reply.is_ok(),)* } }
            pub fn text(&self) -> Document { match self { $(Self::$family(reply) => reply.text(),)* } }
            pub fn data(&self) -> Value { match self { $(Self::$family(reply) => json!(reply),)* } }
            /// The name by which a verb's row lists this kind of reply.
            pub fn kind(&self) -> &'static str { match self { $(Self::$family(reply) => reply.into(),)* } }

            /// The JSON Schema of each kind's data. What they refer to is left in `generator`.
            pub fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Value)> {
                let each = [$(by_kind($replies::VARIANTS, <$replies as schemars::JsonSchema>::json_schema(generator))),*];
                each.concat()
            }
        }
    };
}

families! {
    Attempt(AttemptVerb, AttemptReply),
    Status(StatusVerb, StatusReply),
    Review(ReviewVerb, ReviewReply),
    File(FileVerb, FileReply),
    Change(ChangeVerb, ChangeReply),
    Check(CheckVerb, CheckReply),
    Judge(JudgeVerb, JudgeReply),
    Shell(ShellVerb, ShellReply),
    Tool(ToolVerb, ToolReply),
    Record(RecordVerb, RecordReply),
    Model(ModelVerb, ModelReply),
    Session(SessionVerb, SessionReply),
    Conversation(ConversationVerb, ConversationReply),
    Custom(CustomVerb, CustomReply),
    Team(TeamVerb, TeamReply),
    Approval(ApprovalVerb, ApprovalReply),
    Rule(RuleVerb, RuleReply),
    Setup(SetupVerb, SetupReply),
    Worker(WorkerVerb, WorkerReply),
    Sandbox(SandboxVerb, SandboxReply),
    Project(ProjectVerb, ProjectReply),
    Service(ServiceVerb, ServiceReply),
    Talk(TalkVerb, TalkReply),
    Task(TaskVerb, TaskReply),
    Crew(CrewVerb, CrewReply),
    Agent(AgentVerb, AgentReply),
    Memory(MemoryVerb, MemoryReply),
    Resident(ResidentVerb, ResidentReply),
    Automation(AutomationVerb, AutomationReply),
    Comment(CommentVerb, CommentReply),
    Dashboard(DashboardVerb, DashboardReply),
    Desk(DeskVerb, DeskReply),
    Stream(StreamVerb, StreamReply),
    Journal(JournalVerb, JournalReply),
}

/// schemars lists the variants of an untagged enum in their order.
fn by_kind(kinds: &[&'static str], family: Schema) -> Vec<(&'static str, Value)> {
    let variants = family.get("anyOf").and_then(Value::as_array).cloned().unwrap_or_default();
    kinds.iter().copied().zip(variants).collect()
}

impl Verb {
    /// Every verb that has a name, in the order of the help.
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        ROWS.iter().filter(|verb| !verb.name.is_empty())
    }

    /// The verb whose [`Self::command`] is exactly this.
    pub fn exactly(command: &str) -> Option<&'static Self> {
        ROWS.iter().find(|verb| verb.command() == command)
    }
}
