//! Reading a typed line: a verb, or in Code Mode perhaps a sentence for the coder. Nothing else is ever parsed.

mod arguments;
mod complete;
mod lookup;

use serde_json::{Value, json};

use self::arguments::Arguments;
pub use self::complete::{Completions, Subject, completions};
use crate::base::refusal::{CommandFault, Refusal};
use crate::base::text::without_bom;
use crate::verb::call::{Call, RawCall, require_size};
use crate::verb::fields::{Fault, Fields, Form, Param, first_word};
use crate::verb::row::{Namespace, Verb};
use crate::world::dialect::{Dialect, Profile};

/// Where lines come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// A person types them, so they are often sentences.
    Terminal,
    Program,
}

#[derive(Debug)]
pub enum Line {
    Call(Call),
    /// A line in Code Mode with no prefix. It is `verb` if that parsed and all that it mentions
    /// exists, and otherwise `sentence`: a task, or steering while an attempt is active.
    Bare {
        verb: Result<Call, Refusal>,
        sentence: Result<Call, Refusal>,
    },
}

impl Line {
    pub fn parse(text: &str, code_mode: bool, surface: Surface, dialect: &Dialect) -> Result<Self, Refusal> {
        require_size(text.len())?;
        let text = without_bom(text).trim_start();
        let (word, after) = first_word(text);
        if word.eq_ignore_ascii_case("/world") && !after.trim().is_empty() {
            return Self::parse_command(after.trim_start(), false, surface, dialect);
        }
        Self::parse_command(text, code_mode, surface, dialect)
    }

    /// The verb of a line that is sure to be one, as it is outside Code Mode.
    pub fn call(text: &str, dialect: &Dialect) -> Result<Call, Refusal> {
        match Self::parse(text, false, Surface::Program, dialect)? {
            Self::Call(call) => Ok(call),
            Self::Bare { verb, .. } => verb,
        }
    }

    /// After a slash or outside Code Mode, a word is the world's if it has it, and otherwise a `code` verb.
    fn parse_command(
        text: &str,
        code_mode: bool,
        surface: Surface,
        dialect: &Dialect,
    ) -> Result<Self, Refusal> {
        if let Some(line) = text.strip_prefix('!').filter(|_| code_mode) {
            return RawCall::new("code own", json!({"command": line})).read().map(Self::Call);
        }
        let (prefixed, rest) = strip_prefix(text);
        let unslashed = text.strip_prefix('/').unwrap_or(text);
        if (prefixed || !code_mode)
            && !first_word(unslashed).0.eq_ignore_ascii_case("code")
            && !rest.trim().is_empty()
        {
            let started = match Verb::starting(Namespace::World, rest, dialect) {
                Err(unknown @ Refusal::Command(CommandFault::UnknownCommand { .. })) => {
                    Verb::starting(Namespace::Code, rest, dialect).map_err(|why| match why {
                        Refusal::Command(CommandFault::UnknownVerb { .. }) => unknown,
                        why => why,
                    })
                }
                known => known,
            };
            return started.and_then(|(verb, arguments)| verb.parse(arguments)).map(Self::Call);
        }
        if prefixed && rest.trim().is_empty() {
            return RawCall::new("code", Value::Null).read().map(Self::Call);
        }
        let started = Verb::starting(Namespace::Code, rest, dialect);
        // "Code is broken in a.py" starts with no prefix.
        let is_about_code = code_mode
            && !text.trim_start().starts_with('/')
            && matches!(started, Err(Refusal::Command(CommandFault::UnknownVerb { nearest: None, .. })))
            && rest.split_whitespace().count() > 2;
        let rest = if prefixed && is_about_code { text } else { rest };
        if prefixed && !is_about_code || !code_mode {
            return started.and_then(|(verb, arguments)| verb.parse(arguments)).map(Self::Call);
        }
        let verb = started.and_then(|(verb, arguments)| {
            verb.parse(arguments)?.unless_prose(arguments, surface == Surface::Terminal)
        });
        Ok(Self::Bare { verb, sentence: RawCall::new("code do", json!({"text": rest})).read() })
    }
}

impl Verb {
    fn parse(&'static self, text: &str) -> Result<Call, Refusal> {
        let call = Arguments::from_text(&self.params, text)
            .and_then(|given| self.call(&given.0, Some(self.command() + text)));
        call.map_err(|fault| fault.with_usage(self.usage()))
    }
}

/// The fields that `text` gives these parameters, for a verb whose last field is itself a line.
pub(super) fn fields_of(params: &[Param], text: &str) -> Result<Fields, Fault> {
    Arguments::from_text(params, text).map(|arguments| arguments.0)
}

/// Whether `line` is a prefixed verb, such as `code patch <title>`, that is incomplete without more lines.
pub fn wants_body(line: &str) -> bool {
    let (prefixed, rest) = strip_prefix(line);
    // Of the profiles, only pi's has another name for such a verb.
    prefixed
        && !line.contains('\n')
        && Verb::starting(Namespace::Code, rest, &Dialect { profile: Profile::Pi, ..Dialect::default() })
            .is_ok_and(|(verb, arguments)| {
                verb.params.iter().any(|param| param.form == Form::Body)
                    && verb.parse(arguments).is_err()
                    && verb.parse(&format!("{arguments}\n<<<<<<<\n=======\n>>>>>>>")).is_ok()
            })
}

/// Takes off `/`, `code` or both. A slash that starts a path, as in "/usr/bin/env fails", is no prefix.
fn strip_prefix(text: &str) -> (bool, &str) {
    let text = without_bom(text).trim_start();
    let slashed = text.strip_prefix('/').filter(|rest| !first_word(rest).0.contains('/'));
    let rest = slashed.unwrap_or(text);
    match first_word(rest) {
        (word, after) if word.eq_ignore_ascii_case("code") => (true, after.trim_start()),
        _ => (slashed.is_some(), rest),
    }
}
