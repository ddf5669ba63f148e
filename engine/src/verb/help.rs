//! The text of `help` and `code help`, from the rows.

use crate::project::allowlist;
use crate::verb::row::{Namespace, Verb};
use crate::verb::wording::{Document, Tone};

pub(in crate::verb) fn of_code(verb: Option<&str>) -> Document {
    let Some(asked) = verb.and_then(Verb::named) else {
        return Document::of(Tone::Heading, "code <verb>")
            .then(overview(Namespace::Code))
            .and(Tone::Quiet, "`code help <verb>` shows its arguments. In Code Mode, leave out `code`, or just describe a task. `/help` lists the world's commands.");
    };
    let family = Verb::of(Namespace::Code)
        .filter(|verb| verb.name == asked.name || verb.name.split(' ').next() == Some(asked.name));
    let mut document = family.map(explain).collect::<Document>();
    if asked.name == "run" {
        document.push(Tone::Plain, "Quotes group words, and `--argv [\"a\", \"b\"]` gives them exactly. Beside test, lint, typecheck and build, these count as checks, and run in any exec mode:");
        document = document.then(Document::rows(allowlist::describe().map(|start| format!("  {start}")), ""));
    }
    document
}

pub(in crate::verb) fn of_world(command: Option<&str>) -> Document {
    match command {
        Some(word) => Verb::starting_with(Namespace::World, word).map(explain).collect::<Document>(),
        None => Document::of(Tone::Heading, "World commands").then(overview(Namespace::World)).and(
            Tone::Quiet,
            "`help <command>` shows its arguments, and `code help` lists the coding verbs. In Code Mode, put / before these.",
        ),
    }
}

fn overview(namespace: Namespace) -> Document {
    Document::rows(Verb::of(namespace).map(|verb| format!("  {:<18} {}", verb.name, verb.help)), "")
}

fn explain(verb: &Verb) -> Document {
    let aliases =
        if verb.aliases.is_empty() { String::new() } else { format!(" Also: {}.", verb.aliases.join(", ")) };
    let gate = verb.gate.map(|gate| format!(" Needs {gate}.")).unwrap_or_default();
    Document::of(Tone::Heading, verb.usage()).and(Tone::Plain, format!("  {}.{aliases}{gate}", verb.help))
}
