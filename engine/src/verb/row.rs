//! A verb's row: its name, its gates, what it may do, and the macro that declares it with its arguments.

use serde_json::{Map, Value, json};

use crate::base::gate::Gate;
use crate::base::refusal::Refusal;
use crate::verb::Request;
use crate::verb::fields::{Fault, Form, Given, Param};

pub(super) const OPEN: Option<Gate> = None;
pub(super) const EXEC: Option<Gate> = Some(Gate::Exec);
pub(super) const OPERATE: Option<Gate> = Some(Gate::Operate);

/// Declares a family's verbs: an enum with each verb's arguments, and a row for each.
///
/// ```text
/// /// The help text
/// Variant { field: Type = how_it_is_typed("label"), group: Group } -> KindOfReply | Another
///     = code("name", GATE, Reach);
/// ```
macro_rules! verbs {
    ($family:ident; $(
        #[doc = $help:literal]
        $variant:ident $({ $($field:ident: $type:ty $(= $param:expr)?),* })? -> $($reply:ident)|+ = $row:expr;
    )*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum $family { $(#[doc = $help] $variant $({ $($field: $type),* })?,)* }

        impl $family {
            pub(in crate::verb) fn rows() -> Vec<crate::verb::Verb> {
                vec![$(crate::verb::Verb {
                    help: $help.trim_start(),
                    params: [$($(verbs!(@params $field $type $(, $param)?),)*)? vec![]].concat(),
                    replies: &[$(stringify!($reply)),+],
                    read: |_given| Ok(Self::$variant $({ $($field: verbs!(@read _given $field $type $(, $param)?)),* })?.into()),
                    ..$row
                }),*]
            }
        }
    };
    (@params $field:ident $type:ty, $param:expr) => { vec![$param.of::<$type>(stringify!($field))] };
    (@params $field:ident $type:ty) => { <$type as crate::verb::fields::Group>::params() };
    (@read $given:ident $field:ident $type:ty, $param:expr) => { $given.get(stringify!($field))? };
    (@read $given:ident $field:ident $type:ty) => { crate::verb::fields::Group::read($given)? };
}

pub(super) use verbs;

#[derive(Debug)]
pub struct Verb {
    pub namespace: Namespace,
    /// One word, or two as in `recipe save`.
    pub name: &'static str,
    pub help: &'static str,
    pub gate: Option<Gate>,
    /// The further gates that some calls need, each with its condition.
    pub extra_gates: &'static [(Gate, When)],
    pub reach: Reach,
    /// The kinds of reply that it can give, apart from `Held`.
    pub replies: &'static [&'static str],
    /// The verb passes its resident's queue, so nobody waits behind their own long command.
    pub immediate: bool,
    /// The verb may be addressed to a session without selecting that.
    pub targetable: bool,
    /// The verb needs access to the projects, whatever its gate.
    pub is_in_project: bool,
    /// The verb serves the dashboard or a panel, so no MCP tool is made of it.
    pub is_for_screens: bool,
    pub aliases: &'static [&'static str],
    /// Any sentence would parse as the arguments, so on a terminal the verb needs `code` or `/` before it.
    pub(super) free_text: bool,
    /// For an action of the coder's tool: the fields that say what a step is about.
    pub(super) tool: Option<&'static [&'static str]>,
    /// For an action that also has a tool of its own: that tool's name and description.
    pub(super) own_tool: Option<(&'static str, &'static str)>,
    /// An agent that Marina runs may send the verb as a line.
    pub(super) for_agents: bool,
    pub(super) params: Vec<Param>,
    pub(super) read: fn(&Given) -> Result<Request, Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// The name follows `code`, or stands alone in Code Mode.
    Code,
    World,
}

/// The most that a verb can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Reads,
    /// The verb adds to the journal and leaves the workspace's files alone.
    Records,
    /// The verb can change files or run the project's code. Plan mode allows only the other two.
    Acts,
}

/// When a call needs one of its verb's extra gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// A submission lacks checks, which Marina would then run.
    ChecksAreMissing,
    /// No free agent can take the work, so a new one would be started.
    AgentsAreMissing,
    /// The task names shell lines as its checks.
    ChecksAreNamed,
    /// The recipe has shell lines, or a coder proposes it.
    RecipeNeedsTrust,
    /// The container is to have a network, or an image of the caller's choice.
    ContainerIsUnrestricted,
    /// The command is outside the allowlist or is an MCP call, and neither the session's exec mode nor a rule lets
    /// it through.
    ExecModeAsks,
}

/// The gate is an argument, so that no verb exists without stating it.
pub(super) fn code(name: &'static str, gate: Option<Gate>, reach: Reach) -> Verb {
    Verb {
        namespace: Namespace::Code,
        name,
        help: "",
        gate,
        extra_gates: &[],
        reach,
        replies: &[],
        immediate: false,
        targetable: false,
        is_in_project: true,
        is_for_screens: false,
        aliases: &[],
        free_text: false,
        tool: None,
        own_tool: None,
        for_agents: false,
        params: Vec::new(),
        read: |_| Err(Refusal::Internal("a row was made outside `verbs!`").into()),
    }
}

pub(super) fn world(name: &'static str, gate: Option<Gate>, reach: Reach) -> Verb {
    Verb { namespace: Namespace::World, ..code(name, gate, reach) }.anywhere().for_agents()
}

impl Verb {
    /// Such as `code search` or `tell`.
    pub fn command(&self) -> String {
        match self.namespace {
            Namespace::Code => format!("code {}", self.name).trim_end().to_owned(),
            Namespace::World => self.name.to_owned(),
        }
    }

    /// Such as `search <query> [path:<path>]`.
    pub fn syntax(&self) -> String {
        self.name.to_owned() + &self.parameters()
    }

    pub fn usage(&self) -> String {
        self.command() + &self.parameters()
    }

    fn parameters(&self) -> String {
        let is_dashed = self.params.iter().any(Param::is_dashed);
        let mark = |param: &Param| if is_dashed && param.form == Form::Text { " --" } else { "" };
        self.params.iter().map(|param| mark(param).to_owned() + &param.syntax()).collect()
    }

    /// The JSON Schema of a call's fields.
    pub fn fields_schema(&self) -> Map<String, Value> {
        let property = |param: &Param| (param.field.clone(), param.schema());
        let required = self.fields().filter(|param| param.required || param.may_be_empty);
        Map::from_iter([
            ("type".to_owned(), json!("object")),
            ("properties".to_owned(), Value::Object(self.fields().map(property).collect())),
            ("required".to_owned(), required.map(|param| param.field.clone()).collect()),
            ("additionalProperties".to_owned(), json!(false)),
        ])
    }

    /// The parameters that a program is offered. An optional body is only a way to type other fields.
    pub(super) fn fields(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.required || param.form != Form::Body)
    }

    pub(super) fn also(self, extra_gates: &'static [(Gate, When)]) -> Self {
        Self { extra_gates, ..self }
    }

    pub(super) fn tool(self, topic: &'static [&'static str]) -> Self {
        Self { tool: Some(topic), for_agents: true, ..self }
    }

    /// The tool offers the fields that have an [`Param::about`].
    pub(super) fn own_tool(self, name: &'static str, description: &'static str) -> Self {
        Self { own_tool: Some((name, description)), ..self }
    }

    pub(super) fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(super) fn immediate(self) -> Self {
        Self { immediate: true, ..self }
    }

    pub(super) fn targetable(self) -> Self {
        Self { targetable: true, ..self }
    }

    pub(super) fn free_text(self) -> Self {
        Self { free_text: true, ..self }
    }

    pub(super) fn for_agents(self) -> Self {
        Self { for_agents: true, ..self }
    }

    pub(super) fn not_for_agents(self) -> Self {
        Self { for_agents: false, ..self }
    }

    pub(super) fn for_screens(self) -> Self {
        Self { is_for_screens: true, for_agents: false, ..self }
    }

    pub(super) fn anywhere(self) -> Self {
        Self { is_in_project: false, ..self }
    }
}
