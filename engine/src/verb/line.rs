//! Reading a typed line: a verb, or in Code Mode perhaps a sentence for the coder.

use super::arguments::{Form, bounded, first_word};
use super::table::code::ENTER;
use super::{Call, Consent, Family, Request, Teamwork, Verb};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::session::Contract;
use crate::world::dialect::{Dialect, Profile};

/// After `search`, these begin a wish and not a query.
const SENTENCE_OPENERS: [&str; 6] = ["for", "the", "through", "all", "my", "our"];
const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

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
        if text.len() > limits::COMMAND_BYTES {
            return Err(Refusal::TooLong {
                what: "The command",
                limit: format!("{} MiB", limits::COMMAND_BYTES >> 20),
            });
        }
        let text = text.trim_start_matches('\u{feff}').trim_start();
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
        let (prefixed, rest) = strip_prefix(text);
        let unslashed = text.strip_prefix('/').unwrap_or(text);
        if (prefixed || !code_mode)
            && !first_word(unslashed).0.eq_ignore_ascii_case("code")
            && !rest.trim().is_empty()
        {
            let started = match Verb::starting(Family::World, rest, dialect) {
                Err(unknown @ Refusal::UnknownCommand { .. }) => Verb::starting(Family::Code, rest, dialect)
                    .map_err(|why| if matches!(why, Refusal::UnknownVerb { .. }) { unknown } else { why }),
                known => known,
            };
            return started.and_then(|(verb, arguments)| verb.parse(arguments)).map(Self::Call);
        }
        if prefixed && rest.trim().is_empty() {
            return Ok(Self::Call(Call { verb: &ENTER, request: Request::Enter, source: "code".into() }));
        }
        let started = Verb::starting(Family::Code, rest, dialect);
        // "Code is broken in a.py" starts with no prefix.
        let is_about_code = code_mode
            && !text.trim_start().starts_with('/')
            && matches!(started, Err(Refusal::UnknownVerb { nearest: None, .. }))
            && rest.split_whitespace().count() > 2;
        let rest = if prefixed && is_about_code { text } else { rest };
        if prefixed && !is_about_code || !code_mode {
            return started.and_then(|(verb, arguments)| verb.parse(arguments)).map(Self::Call);
        }
        let verb = started.and_then(|(verb, arguments)| {
            let call = verb.parse(arguments)?;
            let words = arguments.split_whitespace().count();
            let is_prose = match &call.request {
                // "do not touch the tests" would lose its first word.
                Request::Do { text, agent: None, .. } => text == arguments.trim(),
                // "edit README.md to clarify" would replace "to".
                Request::Edit { old, .. } => {
                    !arguments.contains('\n')
                        && !['"', '\'']
                            .iter()
                            .any(|quote| arguments.contains(&format!("{quote}{old}{quote}")))
                }
                Request::RunUnlisted(_, why) => return Err(why.clone()),
                // "approve it" names no request.
                Request::Consent(Consent::Approve { id, .. } | Consent::Deny { id, .. }) => !id.contains('_'),
                // "see src/a.rs for the bug"
                Request::See { path, .. } => {
                    !IMAGE_ENDINGS.iter().any(|ending| path.to_lowercase().ends_with(ending))
                }
                _ if surface == Surface::Program => false,
                Request::Teamwork(Teamwork::Wait) => true,
                Request::Search { query, .. } => {
                    query == arguments.trim() && words > 1 && SENTENCE_OPENERS.contains(&first_word(query).0)
                }
                Request::Checkpoint { .. } => words > 1,
                _ => verb.free_text && words > 0,
            };
            let usage = verb.usage();
            if is_prose {
                Err(Refusal::Usage { problem: "Put `code` before it.".to_owned(), usage })
            } else {
                Ok(call)
            }
        });
        let sentence = bounded(rest.trim()).and_then(|text| {
            let verb = Verb::named("do").ok_or(Refusal::Internal("the verb table lacks `do`"))?;
            let source = format!("code do -- {text}").into();
            Ok(Call {
                verb,
                request: Request::Do {
                    text,
                    contract: Contract::default(),
                    driver: None,
                    agent: None,
                    checks: None,
                },
                source,
            })
        });
        Ok(Self::Bare { verb, sentence })
    }
}

/// Whether `line` is a prefixed verb, such as `code patch <title>`, that is incomplete without more lines.
pub fn wants_body(line: &str) -> bool {
    let (prefixed, rest) = strip_prefix(line);
    // Of the profiles, only pi's has another name for such a verb.
    prefixed
        && !line.contains('\n')
        && Verb::starting(Family::Code, rest, &Dialect { profile: Profile::Pi, ..Dialect::default() })
            .is_ok_and(|(verb, arguments)| {
                verb.params.iter().any(|param| param.form == Form::Body)
                    && verb.parse(arguments).is_err()
                    && verb.parse(&format!("{arguments}\n<<<<<<<\n=======\n>>>>>>>")).is_ok()
            })
}

/// Takes off `/`, `code` or both. A slash that starts a path, as in "/usr/bin/env fails", is no prefix.
fn strip_prefix(text: &str) -> (bool, &str) {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let slashed = text.strip_prefix('/').filter(|rest| !first_word(rest).0.contains('/'));
    let rest = slashed.unwrap_or(text);
    match first_word(rest) {
        (word, after) if word.eq_ignore_ascii_case("code") => (true, after.trim_start()),
        _ => (slashed.is_some(), rest),
    }
}
