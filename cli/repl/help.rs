//! The screen that lists every command and key.

use marina_engine::base::text::headline;
use marina_engine::verb::wording::{Document, Tone};
use marina_engine::verb::{Namespace, Verb};

use super::slash::SLASHES;
use crate::link::replies::Custom;

const KEYS: [(&str, &str); 18] = [
    ("!<command>", "Run your own command; the coder sees its output"),
    ("@<letters>, Tab", "Attach a file; an image's path attaches it too"),
    ("Tab", "Complete a command or a listed name"),
    ("\\ then Enter", "Add a line; so does Alt+Enter"),
    ("Escape", "Stop the coder"),
    ("Ctrl+C", "Stop the coder; again, leave"),
    ("Ctrl+D", "Leave, from an empty draft"),
    ("Ctrl+V", "Attach the image in the clipboard"),
    ("Ctrl+X Ctrl+E", "Write the draft in $EDITOR"),
    ("Up, Down", "Recall earlier lines; Ctrl+R searches, outside --tui"),
    ("Ctrl+Z, Ctrl+G", "Undo and redo in the draft"),
    ("F1", "Show this"),
    ("F2", "In --tui, cycle the layouts"),
    ("F6", "Switch between Coding and World"),
    ("F7", "Open the pending requests"),
    ("F8", "Show the panel; in --tui, as a form"),
    ("PageUp, PageDown", "In --tui, scroll the focused pane"),
    ("Alt+Up, Alt+Down", "Show an older or a newer page"),
];

/// The most useful part comes last, where it stays on the screen.
pub(super) fn screen(customs: &[Custom]) -> Document {
    let row = |name: &str, help: &str| format!("  {name:<32} {help}\n");
    let verbs = |namespace| {
        let all = Verb::all().filter(|verb| verb.namespace == namespace && !verb.is_for_screens);
        let mut names: Vec<_> = all.filter_map(|verb| verb.name.split(' ').next()).collect();
        names.sort_unstable();
        names.dedup();
        format!("  {}", names.join(" "))
    };
    let slashes = |is_essential| {
        SLASHES
            .iter()
            .filter(|slash| slash.is_essential == is_essential)
            .map(|slash| row(&slash.usage(), slash.help))
            .collect::<String>()
    };
    let own: String =
        customs.iter().map(|own| row(&format!("/{}", own.name), &headline(&own.description, 70))).collect();
    Document::of(Tone::Heading, "The world's commands, after /; `/help <command>` explains one")
        .and(Tone::Quiet, verbs(Namespace::World))
        .and(Tone::Heading, "Coding verbs, after `code`; `code help <verb>` explains one")
        .and(Tone::Quiet, verbs(Namespace::Code))
        .and(Tone::Heading, "More commands")
        .and(Tone::Plain, slashes(false) + &own)
        .and(Tone::Heading, "Keys")
        .and(Tone::Plain, KEYS.map(|(key, help)| row(key, help)).concat())
        .and(Tone::Heading, "Describe a task in your own words, or:")
        .and(Tone::Plain, slashes(true))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_help_screen() {
        insta::assert_snapshot!(super::screen(&[super::Custom {
            name: "init".into(),
            description: "Draft one".into()
        }]));
    }
}
