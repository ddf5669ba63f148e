//! Skills and custom commands: Markdown files with a YAML head, which people share between agents.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::base::text::headline;

const DESCRIPTION_CHARS: usize = 1024;

const INIT: &str = "Draft an AGENTS.md for this project, to tell a coding agent that is new here what it cannot see at a glance. \
Look at the README, the manifests, the CI configuration, some source and some tests, and at any rules for other agents. \
Give the exact commands that build, lint, format and test (one test too), how the parts fit together, and the conventions \
that differ from the language's usual ones. State only what you found, in under 60 lines. \
If the file exists, keep its rules and improve it. Change no other file.";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template {
    /// A command in a subfolder is `folder:name`.
    pub name: String,
    pub description: String,
    /// Where it was found, as it is shown.
    pub path: String,
    /// The folder of a skill, which may hold more files. A command has none.
    pub folder: Option<String>,
    /// The coder is told of it, and may load it unasked.
    pub is_offered: bool,
    pub body: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Head {
    name: Option<String>,
    description: Option<String>,
    disable_model_invocation: Option<String>,
}

impl Template {
    /// The command that drafts an `AGENTS.md`.
    pub fn init() -> Self {
        let (name, description) = ("init".to_owned(), "Draft an AGENTS.md for this project".to_owned());
        Self { name, description, body: INIT.to_owned(), ..Self::default() }
    }

    /// `name` is the one that its place gives it. An error starts with its line.
    pub fn read(text: &str, name: &str, path: String, folder: Option<String>) -> Result<Self, String> {
        let (head, body) = split(text)?;
        let (is_skill, body) = (folder.is_some(), body.trim());
        let name = head.name.filter(|_| is_skill).unwrap_or(name.to_owned());
        let description = head.description.unwrap_or_else(|| headline(body.trim_start_matches('#'), 200));
        if description.trim().is_empty() {
            return Err("line 1: it has neither a description nor any text".to_owned());
        }
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self {
            name: name.split_whitespace().collect::<Vec<_>>().join("-"),
            description: headline(&description, DESCRIPTION_CHARS),
            path,
            folder,
            is_offered: is_skill
                && !head.disable_model_invocation.is_some_and(|own| own.eq_ignore_ascii_case("true")),
            body: body.to_owned(),
        })
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
            || self.name.rsplit(':').next().is_some_and(|last| last.eq_ignore_ascii_case(name))
    }

    /// Its text with the arguments in their places, or after it if it has no place for them.
    pub fn expand(&self, arguments: &str) -> String {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$ARGUMENTS(?:\[(\d)\])?|\$(\d)\b").expect("the pattern is a constant")
        });
        let words = shell_words::split(arguments)
            .unwrap_or_else(|_| arguments.split_whitespace().map(str::to_owned).collect());
        // Claude Code counts from $0, and Codex from $1.
        let (first, mut is_used) = (usize::from(!self.body.contains("$0")), false);
        let mut text = PLACE
            .replace_all(&self.body, |found: &Captures<'_>| {
                let number = |group| found.get(group).and_then(|digit| digit.as_str().parse::<usize>().ok());
                let value = match number(1).or(number(2).map(|own| own.saturating_sub(first))) {
                    Some(at) => words.get(at).map(String::as_str),
                    None => Some(arguments),
                };
                is_used |= value.is_some();
                value.unwrap_or(&found[0]).to_owned()
            })
            .into_owned();
        if !is_used && !arguments.is_empty() {
            text += &format!("\n\nArguments: {arguments}");
        }
        text + &self.whereabouts()
    }

    /// For a skill, where its other files are.
    pub fn whereabouts(&self) -> String {
        let told =
            |folder| format!("\n\nThe skill's own files are in {folder}, where the shell can read them.");
        self.folder.as_ref().map(told).unwrap_or_default()
    }
}

/// The name and the arguments of a line such as `/rename page`. A path is no name.
pub fn invocation(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.is_empty() && !name.contains('/')).then_some((name, arguments.trim()))
}

fn split(text: &str) -> Result<(Head, &str), String> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)\A(---[ \t]*\n.*?)^---[ \t]*$(.*)").expect("the pattern is a constant")
    });
    let Some((_, [head, body])) = HEAD.captures(text).map(|found| found.extract()) else {
        let is_open = text.lines().next().is_some_and(|first| first.trim_end() == "---");
        return if is_open {
            Err("line 1: no `---` closes the head".to_owned())
        } else {
            Ok((Head::default(), text))
        };
    };
    let read = serde_yaml_ng::from_str::<Option<Head>>(&with_quotes(head)).map_err(|fault| {
        let (line, words) = (fault.location().map_or(1, |place| place.line()), fault.to_string());
        format!("line {line}: {}", words.split(" at line ").next().unwrap_or_default())
    })?;
    Ok((read.unwrap_or_default(), body))
}

/// Other agents take a value of one line as text, as in `description: Use when: asked`. YAML needs quotes for that.
fn with_quotes(head: &str) -> String {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^([\w-]+): +([^"'|>\[{ ].*|\[.*\].*)$"#).expect("the pattern is a constant")
    });
    let next = head.lines().skip(1).chain([""]);
    let quoted = head.lines().zip(next).map(|(line, next)| match PAIR.captures(line) {
        Some(pair) if !next.starts_with(' ') => {
            format!("{}: '{}'\n", &pair[1], pair[2].trim().replace('\'', "''"))
        }
        _ => format!("{line}\n"),
    });
    quoted.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skill(text: &str) -> Result<Template, String> {
        Template::read(text, "folder", String::new(), Some("here".to_owned()))
    }

    #[test]
    fn a_head_is_read_as_people_write_it() {
        for (text, name, description) in [
            (
                "---\nname: a\ndescription: Use when: it's #1\nargument-hint: [x] [y]\n---\nBody",
                "a",
                "Use when: it's #1",
            ),
            ("---\ndescription: >\n  Two\n  lines\nmetadata:\n  k: 1\n---\n", "folder", "Two lines"),
            ("---\n---\n# Title\n", "folder", "Title"),
            ("Plain text", "folder", "Plain text"),
        ] {
            let read = skill(text).unwrap();
            assert_eq!((&*read.name, &*read.description), (name, description));
        }
        assert!(!skill("---\ndisable-model-invocation: true\n---\nBody").unwrap().is_offered);
    }

    #[test]
    fn a_fault_has_its_line() {
        assert_eq!(skill("---\nname: a\nBody").unwrap_err(), "line 1: no `---` closes the head");
        let fault = skill("---\nname: a\ndescription: \"one\" two\n---\n").unwrap_err();
        assert!(fault.starts_with("line 3: "), "{fault}");
    }

    #[test]
    fn arguments_go_to_their_places_and_stay_text() {
        for (body, arguments, expanded) in [
            ("Rename $ARGUMENTS.", "$1 page", "Rename $1 page."),
            ("From $1 to $2, $3", "'a b' c", "From a b to c, $3"),
            ("$0, $1 and $ARGUMENTS[1]", "a b", "a, b and b"),
            ("It costs $10.", "now", "It costs $10.\n\nArguments: now"),
        ] {
            assert_eq!(Template { body: body.to_owned(), ..Template::default() }.expand(arguments), expanded);
        }
    }
}
