//! `code help`, from the verb table.

use super::{Document, Tone};
use crate::allowlist;
use crate::verb::{VERBS, Verb};

pub(super) fn help(verb: Option<&str>) -> Document {
    let Some(asked) = verb.and_then(Verb::named) else {
        let rows = VERBS.iter().map(|verb| format!("  {:<17} {}", verb.name, verb.help));
        return Document::of(Tone::Heading, "code <verb>")
            .then(Document::rows(rows, ""))
            .and(Tone::Quiet, "`code help <verb>` shows its arguments. In Code Mode, leave out `code`, or just describe a task.");
    };
    let family = VERBS
        .iter()
        .filter(|verb| verb.name == asked.name || verb.name.split(' ').next() == Some(asked.name));
    let mut document = family.map(explain).fold(Document::default(), Document::then);
    if asked.name == "run" {
        document.push(Tone::Plain, "Quotes group words, and `--argv [\"a\", \"b\"]` gives them exactly. Beside test, lint, typecheck and build, these can run:");
        document = document.then(Document::rows(allowlist::describe().map(|start| format!("  {start}")), ""));
    }
    document
}

fn explain(verb: &Verb) -> Document {
    let aliases =
        if verb.aliases.is_empty() { String::new() } else { format!(" Also: {}.", verb.aliases.join(", ")) };
    let gate = verb.gate.map(|gate| format!(" Needs {gate}.")).unwrap_or_default();
    Document::of(Tone::Heading, format!("code {}", verb.syntax()))
        .and(Tone::Plain, format!("  {}.{aliases}{gate}", verb.help))
}
