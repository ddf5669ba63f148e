//! The verbs: one table from which parsing, authorization, help and the coder's tool all derive.

mod arguments;
mod complete;
mod fields;
mod groups;
mod line;
mod mcp;
mod readers;
mod request;
mod table;
#[cfg(test)]
mod tests;
mod tool;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::arguments::{Arguments, Form, Param, first_word};
pub use self::complete::{Sequels, Subject, sequels};
pub use self::groups::{
    Agents, Automate, Comments, Consent, Crews, Dashboards, Desks, Journal, Memories, PoolAction, Projects,
    Residents, Sandboxes, Selection, Services, Setup, Streams, Talk, Tasks, Teamwork, Workers,
};
pub use self::line::{Line, Surface, wants_body};
pub use self::request::{Mention, ModelChoice, Request};
pub use self::table::VERBS;
pub use self::tool::{Toolkit, agents_line, parse_tool_call, summary_call, tools};
use crate::base::aggregate::Timestamp;
use crate::base::gate::Gate;
use crate::base::refusal::Refusal;
use crate::project::recipe::Recipe;
use crate::session::{Attempt, Contract, Driver, Pace};
use crate::world::dialect::Dialect;

#[derive(Debug)]
pub struct Verb {
    pub family: Family,
    /// One word, or two as in `recipe save`.
    pub name: &'static str,
    pub help: &'static str,
    pub gate: Option<Gate>,
    pub reach: Reach,
    /// It passes its resident's queue, so nobody waits behind their own long command.
    pub immediate: bool,
    /// It may be addressed to a session without selecting it.
    pub targetable: bool,
    /// It needs access to the projects, whatever its gate.
    pub is_in_project: bool,
    /// It serves the dashboard or a panel, so no tool is made of it.
    pub is_for_screens: bool,
    pub aliases: &'static [&'static str],
    /// Any sentence would parse as its arguments, so on a terminal it needs `code` or `/` before them.
    free_text: bool,
    /// The coder may call it.
    tool: bool,
    /// An agent that Marina runs may send it as a line.
    for_agents: bool,
    params: &'static [Param],
    build: fn(&Arguments) -> Result<Request, Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// It follows `code`, or stands alone in Code Mode.
    Code,
    World,
}

/// The most that a verb can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Reads,
    /// It adds to the journal and leaves the workspace's files alone.
    Records,
    /// It can change files or run the project's code. Plan mode allows only the other two.
    Acts,
}

/// A verb with its arguments understood.
#[derive(Clone, Debug)]
pub struct Call {
    pub verb: &'static Verb,
    pub request: Request,
    /// As a line that means the same in every dialect, or the arguments of a tool call.
    pub source: Arc<str>,
}

/// Why arguments did not make a request.
enum Fault {
    /// They have the wrong form; the usage is shown with it.
    Form(String),
    Refused(Refusal),
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Verb {
    /// A `code` verb.
    pub(crate) fn named(word: &str) -> Option<&'static Self> {
        Self::named_in(Family::Code, word)
    }

    fn named_in(family: Family, word: &str) -> Option<&'static Self> {
        VERBS.of(family).find(|verb| verb.names().any(|name| name.eq_ignore_ascii_case(word)))
    }

    /// The verbs whose name starts with `word`.
    pub(crate) fn family_of(family: Family, word: &str) -> impl Iterator<Item = &'static Self> {
        VERBS.of(family).filter(move |verb| first_word(verb.name).0.eq_ignore_ascii_case(word))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// The verb that `text` starts with, and what follows it.
    fn starting<'a>(
        family: Family,
        text: &'a str,
        dialect: &Dialect,
    ) -> Result<(&'static Self, &'a str), Refusal> {
        let (first, rest) = first_word(text);
        let (second, after_second) = first_word(rest);
        let alias = dialect.meaning(first).filter(|_| family == Family::Code);
        for word in [first].into_iter().chain(alias) {
            if let Some(verb) = Self::named_in(family, &format!("{word} {second}")) {
                return Ok((verb, after_second));
            }
            // In `channel sned x`, the slip is not in the arguments of `channel list`.
            let takes_rest = |verb: &&Self| {
                second.is_empty()
                    || !verb.name.contains(' ')
                    || word.contains(' ')
                    || Self::family_of(family, word).count() < 2
            };
            if let Some(verb) = Self::named_in(family, word).filter(takes_rest) {
                return Ok((verb, rest));
            }
        }
        let usages: Vec<String> = Self::family_of(family, first).map(Self::usage).collect();
        Err(match family {
            _ if !usages.is_empty() => Refusal::Usage {
                problem: format!("`{first}` needs one of these words after it."),
                usage: usages.join("\n       "),
            },
            Family::Code => Self::unknown(first),
            Family::World => Self::unknown_command(first),
        })
    }

    fn unknown(word: &str) -> Refusal {
        let word = crate::base::text::headline(word, 40);
        let nearest = nearest(&word.to_lowercase(), VERBS.of(Family::Code).flat_map(Self::names));
        Refusal::UnknownVerb { word, nearest }
    }

    fn unknown_command(word: &str) -> Refusal {
        let word = crate::base::text::headline(word, 40);
        let near = |family| nearest(&word.to_lowercase(), VERBS.of(family).flat_map(Self::names));
        let nearest =
            near(Family::World).map(str::to_owned).or_else(|| Some(format!("code {}", near(Family::Code)?)));
        Refusal::UnknownCommand { word, nearest }
    }

    /// Such as `code search` or `tell`.
    pub fn command(&self) -> String {
        match self.family {
            Family::Code => format!("code {}", self.name),
            Family::World => self.name.to_owned(),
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

    /// A JSON Schema for the arguments of its line.
    pub fn input_schema(&self) -> Value {
        let params = self.params.iter().filter(|param| param.form != Form::Field);
        let property = |param: &Param| {
            (param.field.to_owned(), json!({"type": param.json_type(), "description": param.label}))
        };
        let required: Vec<&str> =
            params.clone().filter(|param| param.required).map(|param| param.field).collect();
        json!({"type": "object", "properties": params.map(property).collect::<Map<_, _>>(), "required": required})
    }

    fn call(
        &'static self,
        arguments: Result<Arguments, Fault>,
        source: &str,
        usage: impl Fn() -> String,
    ) -> Result<Call, Refusal> {
        match arguments.and_then(|arguments| (self.build)(&arguments)) {
            Ok(request) => Ok(Call { verb: self, request, source: source.into() }),
            Err(Fault::Form(problem)) => Err(Refusal::Usage { problem, usage: usage() }),
            Err(Fault::Refused(refusal)) => Err(refusal),
        }
    }

    fn parse(&'static self, text: &str) -> Result<Call, Refusal> {
        self.call(Arguments::from_text(self.params, text), &(self.command() + text), || self.usage())
    }
}

/// The name that `word` is most likely a slip for.
fn nearest(word: &str, names: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let distances = names.map(|name| (strsim::damerau_levenshtein(word, name), name));
    distances.filter(|(distance, name)| *distance <= (name.len() + 1) / 4).min().map(|(_, name)| name)
}

impl Call {
    /// `code do`, from a program that has its parts already. Each of `checks` is a shell line.
    pub fn task(
        text: &str,
        contract: Contract,
        driver: Option<Driver>,
        checks: &[String],
    ) -> Result<Self, Refusal> {
        let verb = Verb::named("do").ok_or(Refusal::Internal("there is no verb for a task"))?;
        let checks = (!checks.is_empty()).then(|| Recipe::of_lines(checks)).transpose()?;
        let contract = Contract { has_named_checks: checks.is_some(), ..contract };
        let request =
            Request::Do { text: arguments::bounded(text.trim())?, contract, driver, agent: None, checks };
        Ok(Self { verb, request, source: format!("{} -- {text}", verb.command()).into() })
    }

    /// For the worker of an attempt, and its crew.
    pub fn require_fit_for(&self, attempt: &Attempt, now: Timestamp) -> Result<(), Refusal> {
        let is_report = matches!(
            self.request,
            Request::Summary { .. } | Request::Blocked { .. } | Request::Assume(_) | Request::Declare(_)
        );
        match attempt.pace(now) {
            Pace::Reserve if !is_report => Err(Refusal::TimeIsUp),
            _ if attempt.assignment.contract.is_plan && self.verb.reach == Reach::Acts => {
                Err(Refusal::OnlyPlanning(self.verb.name.to_owned()))
            }
            _ => Ok(()),
        }
    }
}
