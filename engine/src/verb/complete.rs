//! What may follow the words of a command that is being typed.

use super::arguments::{Form, Param, first_word};
use super::{Family, VERBS, Verb};
use crate::agents::native::Runtime;
use crate::world::dialect::Dialect;

#[derive(Debug, Default, PartialEq)]
pub struct Sequels {
    /// The fixed words that may come next, each with what it is for.
    pub words: Vec<(String, &'static str)>,
    /// What the next word may name.
    pub subject: Option<Subject>,
    /// The arguments of the verb that the words so far make.
    pub syntax: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Path,
    Artifact,
    Attempt,
    Session,
    Request,
    Model,
    Worker,
    StoppedWorker,
}

/// `typed` holds whole words only, and no `code`.
pub fn sequels(family: Family, typed: &str) -> Sequels {
    let mut sequels = Sequels::default();
    let before: Vec<&str> = typed.split_whitespace().collect();
    for verb in VERBS.of(family) {
        let next = match (first_word(verb.name), before.as_slice()) {
            ((first, _), []) => first,
            ((first, second), [only]) if first.eq_ignore_ascii_case(only) => second.trim(),
            _ => "",
        };
        if !next.is_empty() && !sequels.words.iter().any(|(word, _)| word == next) {
            sequels.words.push((next.to_owned(), verb.help));
        }
    }
    let Ok((verb, arguments)) = Verb::starting(family, typed, &Dialect::default()) else { return sequels };
    let is_option = |param: &&Param| matches!(param.form, Form::Option(_));
    let is_placed = |param: &&Param| !is_option(param) && !matches!(param.form, Form::Field | Form::Body);
    let place = arguments.split_whitespace().filter(|word| !word.contains(':')).count();
    if let Some(param) = verb.params.iter().filter(is_placed).nth(place) {
        sequels.subject = subject(verb, param);
        sequels.words.extend(choices(param).map(|word| (word.to_owned(), "")));
    }
    if verb.name == "agents use" && place == 0 {
        sequels.words.extend(Runtime::NAMED.map(|(word, _)| (word.to_owned(), "")));
    }
    let has_text = place > 0 && verb.params.iter().any(|param| param.form == Form::Text);
    for param in verb.params.iter().filter(|_| !has_text) {
        let Form::Option(key) = param.form else { continue };
        if !arguments.contains(&format!("{key}:")) {
            let values = param.label.split('|').map(|value| if value.starts_with('<') { "" } else { value });
            sequels.words.extend(values.map(|value| (format!("{key}:{value}"), "")));
        }
    }
    Sequels { syntax: Some(verb.syntax()), ..sequels }
}

fn choices(param: &Param) -> impl Iterator<Item = &'static str> {
    let is_choice = param.form == Form::Flag || param.form == Form::Word && param.label.contains('|');
    param.label.split('|').filter(move |word| is_choice && !word.contains('/'))
}

fn subject(verb: &Verb, param: &Param) -> Option<Subject> {
    Some(match (verb.family, param.field) {
        (Family::World, _) => return None,
        (_, "path" | "source") => Subject::Path,
        (_, "artifactId") => Subject::Artifact,
        (_, "attempt") => Subject::Attempt,
        (_, "session") => Subject::Session,
        (_, "id") => Subject::Request,
        (_, "model") => Subject::Model,
        (_, "worker" | "agent") => Subject::Worker,
        (_, "stopped") => Subject::StoppedWorker,
        _ => return None,
    })
}
