//! `help` and `code help`, from the verb table.

use super::{Document, Tone};
use crate::project::allowlist;
use crate::verb::{Family, VERBS, Verb};

pub(super) fn help(verb: Option<&str>) -> Document {
    let Some(asked) = verb.and_then(Verb::named) else {
        return Document::of(Tone::Heading, "code <verb>")
            .then(overview(Family::Code))
            .and(Tone::Quiet, "`code help <verb>` shows its arguments. In Code Mode, leave out `code`, or just describe a task. `/help` lists the world's commands.");
    };
    let family = VERBS
        .of(Family::Code)
        .filter(|verb| verb.name == asked.name || verb.name.split(' ').next() == Some(asked.name));
    let mut document = family.map(explain).fold(Document::default(), Document::then);
    if asked.name == "run" {
        document.push(Tone::Plain, "Quotes group words, and `--argv [\"a\", \"b\"]` gives them exactly. Beside test, lint, typecheck and build, these can run:");
        document = document.then(Document::rows(allowlist::describe().map(|start| format!("  {start}")), ""));
    }
    document
}

pub(super) fn world(command: Option<&str>) -> Document {
    match command {
        Some(word) => Verb::family_of(Family::World, word).map(explain).fold(Document::default(), Document::then),
        None => Document::of(Tone::Heading, "World commands").then(overview(Family::World)).and(
            Tone::Quiet,
            "`help <command>` shows its arguments, and `code help` lists the coding verbs. In Code Mode, put / before these.",
        ),
    }
}

fn overview(family: Family) -> Document {
    Document::rows(VERBS.of(family).map(|verb| format!("  {:<18} {}", verb.name, verb.help)), "")
}

fn explain(verb: &Verb) -> Document {
    let aliases =
        if verb.aliases.is_empty() { String::new() } else { format!(" Also: {}.", verb.aliases.join(", ")) };
    let gate = verb.gate.map(|gate| format!(" Needs {gate}.")).unwrap_or_default();
    Document::of(Tone::Heading, verb.usage()).and(Tone::Plain, format!("  {}.{aliases}{gate}", verb.help))
}
