//! The verbs: one table from which parsing, authorization, help and the coder's tool all derive.

mod arguments;
mod line;
mod request;
mod table;
#[cfg(test)]
mod tests;
mod tool;

use self::arguments::{Arguments, Param};
pub use self::line::{Line, Surface, wants_body};
pub use self::request::{Mention, Request};
pub use self::table::VERBS;
pub use self::tool::{parse_tool_call, summary_call, tool};
use crate::refusal::Refusal;
use crate::resident::Gate;

#[derive(Debug)]
pub struct Verb {
    /// One word, or two for a member of a family such as `recipe save`.
    pub name: &'static str,
    pub help: &'static str,
    pub gate: Option<Gate>,
    pub reach: Reach,
    /// It passes its resident's queue, so nobody waits behind their own long command.
    pub immediate: bool,
    /// It may be addressed to a session without selecting it.
    pub targetable: bool,
    pub(crate) aliases: &'static [&'static str],
    /// Any sentence would parse as its arguments, so on a terminal it needs `code` or `/` before them.
    free_text: bool,
    /// The coder may call it.
    tool: bool,
    params: &'static [Param],
    build: fn(&Arguments) -> Result<Request, Fault>,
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
    pub(crate) fn named(word: &str) -> Option<&'static Self> {
        VERBS.iter().find(|verb| verb.names().any(|name| name.eq_ignore_ascii_case(word)))
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// The verb that `text` starts with, and what follows it.
    fn starting(text: &str) -> Result<(&'static Self, &str), Refusal> {
        let (first, rest) = arguments::first_word(text);
        let (second, after_second) = arguments::first_word(rest);
        if let Some(verb) = Self::named(&format!("{first} {second}")) {
            return Ok((verb, after_second));
        }
        Self::named(first).map(|verb| (verb, rest)).ok_or_else(|| Self::unknown(first))
    }

    fn unknown(word: &str) -> Refusal {
        let word = crate::text::headline(word, 40);
        let nearest = nearest(&word.to_lowercase(), VERBS.iter().flat_map(Self::names));
        Refusal::UnknownVerb { word, nearest }
    }

    /// Such as `search <query> [path:<path>]`.
    pub fn syntax(&self) -> String {
        self.params.iter().fold(self.name.to_owned(), |syntax, param| syntax + &param.syntax())
    }

    fn call(
        &'static self,
        arguments: Result<Arguments, Fault>,
        usage: impl Fn() -> String,
    ) -> Result<Call, Refusal> {
        match arguments.and_then(|arguments| (self.build)(&arguments)) {
            Ok(request) => Ok(Call { verb: self, request }),
            Err(Fault::Form(problem)) => Err(Refusal::Usage { problem, usage: usage() }),
            Err(Fault::Refused(refusal)) => Err(refusal),
        }
    }

    fn parse(&'static self, text: &str) -> Result<Call, Refusal> {
        self.call(Arguments::from_text(self.params, text), || format!("code {}", self.syntax()))
    }
}

/// The name that `word` is most likely a slip for.
fn nearest(word: &str, names: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let distances = names.map(|name| (strsim::damerau_levenshtein(word, name), name));
    distances.filter(|(distance, name)| *distance <= (name.len() + 1) / 4).min().map(|(_, name)| name)
}
