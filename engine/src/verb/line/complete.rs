//! What may follow the words of a command that is being typed.

use crate::agents::native::Runtime;
use crate::verb::fields::{Form, Param, first_word};
use crate::verb::row::{Namespace, Verb};
use crate::world::dialect::Dialect;

#[derive(Debug, Default, PartialEq)]
pub struct Completions {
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
pub fn completions(namespace: Namespace, typed: &str) -> Completions {
    let mut completions = Completions::default();
    let before: Vec<&str> = typed.split_whitespace().collect();
    for verb in Verb::of(namespace) {
        let next = match (first_word(verb.name), before.as_slice()) {
            ((first, _), []) => first,
            ((first, second), [only]) if first.eq_ignore_ascii_case(only) => second.trim(),
            _ => "",
        };
        if !next.is_empty() && !completions.words.iter().any(|(word, _)| word == next) {
            completions.words.push((next.to_owned(), verb.help));
        }
    }
    let Ok((verb, arguments)) = Verb::starting(namespace, typed, &Dialect::default()) else {
        return completions;
    };
    let is_option = |param: &&Param| param.key().is_some();
    let is_placed = |param: &&Param| !is_option(param) && !matches!(param.form, Form::Unspelt | Form::Body);
    let place = arguments.split_whitespace().filter(|word| !word.contains(':')).count();
    if let Some(param) = verb.params.iter().filter(is_placed).nth(place) {
        completions.subject = subject(verb, param);
        completions.words.extend(choices(param).map(|word| (word.to_owned(), "")));
    }
    if verb.name == "agents use" && place == 0 {
        completions.words.extend(Runtime::NAMED.map(|(word, _)| (word.to_owned(), "")));
    }
    let has_text = place > 0 && verb.params.iter().any(|param| param.form == Form::Text);
    for param in verb.params.iter().filter(|_| !has_text) {
        let Some(key) = param.key() else { continue };
        if !arguments.contains(&format!("{key}:")) {
            let values = param.label.split('|').map(|value| if value.starts_with('<') { "" } else { value });
            completions.words.extend(values.map(|value| (format!("{key}:{value}"), "")));
        }
    }
    Completions { syntax: Some(verb.syntax()), ..completions }
}

fn choices(param: &Param) -> impl Iterator<Item = &'static str> {
    let is_choice = param.form == Form::Flag || param.form == Form::Word && param.label.contains('|');
    param.label.split('|').filter(move |word| is_choice && !word.contains('/'))
}

fn subject(verb: &Verb, param: &Param) -> Option<Subject> {
    Some(match (verb.namespace, param.field.as_str()) {
        (Namespace::World, _) => return None,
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
