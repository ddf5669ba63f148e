//! Completions and argument hints, from the verb table and from what has been listed. They ask nothing of the
//! world or the disk.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::text::sanitize;
use marina_engine::verb::{self, Family, Sequels, Subject};
use serde_json::Value;

use super::slash::{Means, SLASHES, Slash};
use super::view::View;

/// Of each kind.
const KNOWN_NAMES: usize = 2000;
/// A longer draft is no command.
const COMMAND_BYTES: usize = 500;

/// The names in the replies so far, newest first.
#[derive(Default)]
pub(super) struct Known(BTreeMap<Subject, Vec<String>>);

#[derive(Debug, Default, PartialEq)]
pub(super) struct Suggestions {
    /// Where the word that they would replace starts.
    pub(super) start: usize,
    /// Each with what it is for.
    pub(super) words: Vec<(String, &'static str)>,
    /// The arguments of the command so far.
    pub(super) hint: Option<String>,
}

impl Known {
    /// `details` is a reply's JSON.
    pub(super) fn learn(&mut self, details: &Value) {
        let rows = |list: &str, field: &str| -> Vec<&Value> {
            details[list].as_array().into_iter().flatten().map(|row| row.get(field).unwrap_or(row)).collect()
        };
        // Artifacts and tasks are listed oldest first.
        let newest = |list, field| rows(list, field).into_iter().rev();
        self.add(Subject::Path, rows("paths", "path").into_iter().chain(rows("files", "path")));
        self.add(Subject::Artifact, newest("artifacts", "id").chain([&details["receipt"]]));
        self.add(Subject::Artifact, details.get("kind").map(|_| &details["id"]));
        self.add(Subject::Attempt, newest("tasks", "attempt").chain([&details["attempt"]["id"]]));
        self.add(Subject::Session, rows("sessions", "id"));
        let workers = details["workers"].as_array().into_iter().flatten().rev().chain(details.get("worker"));
        let is_resumable =
            |worker: &&Value| worker["state"] == "stopped" && worker["conversation"].is_string();
        self.add(Subject::StoppedWorker, workers.clone().filter(is_resumable).map(|worker| &worker["name"]));
        self.add(Subject::Worker, workers.map(|worker| worker.get("name").unwrap_or(worker)));
        self.add(Subject::Model, rows("models", "model"));
    }

    pub(super) fn set_requests(&mut self, ids: Vec<String>) {
        self.0.insert(Subject::Request, ids);
    }

    pub(super) fn leave_session(&mut self) {
        self.0.retain(|subject, _| !matches!(subject, Subject::Path | Subject::Artifact | Subject::Attempt));
    }

    fn add<'a>(&mut self, subject: Subject, values: impl IntoIterator<Item = &'a Value>) {
        let is_typable = |name: &&str| !name.contains(['\n', '\t']) && sanitize(name) == *name;
        let names = values.into_iter().filter_map(Value::as_str).filter(is_typable);
        let mut names: Vec<String> = names.take(KNOWN_NAMES).map(str::to_owned).collect();
        if names.is_empty() {
            return;
        }
        let known = self.0.entry(subject).or_default();
        known.retain(|name| !names.contains(name));
        names.append(known);
        names.truncate(KNOWN_NAMES);
        *known = names;
    }

    /// `before` is the draft up to the cursor.
    pub(super) fn suggest(&self, before: &str, view: View) -> Suggestions {
        if view == View::Requests || before.len() > COMMAND_BYTES || before.contains('\n') {
            return Suggestions::default();
        }
        let (whole, partial) = before.split_at(before.rfind(' ').map_or(0, |space| space + 1));
        let Sequels { mut words, subject, syntax } = sequels(whole, partial, view);
        let names = subject.and_then(|subject| self.0.get(&subject)).into_iter().flatten();
        let begun = partial.trim_start_matches('"').to_lowercase();
        words.extend(names.map(|name| (name.clone(), "")));
        let mut offered = BTreeSet::new();
        words.retain(|(word, _)| word.to_lowercase().starts_with(&begun) && offered.insert(word.clone()));
        for (word, _) in words.iter_mut().filter(|(word, _)| word.contains(' ')) {
            *word = format!("\"{word}\"");
        }
        Suggestions { start: whole.len(), words, hint: syntax }
    }
}

fn sequels(whole: &str, partial: &str, view: View) -> Sequels {
    match Slash::starting(whole, view) {
        Some((Slash { name: "world", .. }, rest)) => in_world(rest),
        Some((slash, rest)) => {
            let sequels = match slash.means {
                Means::Verb(verb) => verb::sequels(Family::Code, &format!("{verb} {rest}")),
                Means::Own(_, words) if rest.is_empty() => Sequels {
                    words: words.iter().map(|word| ((*word).to_owned(), "")).collect(),
                    ..Sequels::default()
                },
                Means::Own(..) if slash.name == "verify" => {
                    verb::sequels(Family::Code, &format!("verify {rest}"))
                }
                Means::Own(..) => Sequels::default(),
            };
            let words = if slash.arguments.is_empty() { Vec::new() } else { sequels.words };
            Sequels { words, syntax: Some(format!("{}  {}", slash.usage(), slash.help)), ..sequels }
        }
        None if whole.trim().is_empty() && partial.starts_with('/') => {
            let words = SLASHES.iter().map(|slash| (format!("/{}", slash.name), slash.help)).collect();
            Sequels { words, ..Sequels::default() }
        }
        None if view == View::World || whole.starts_with('/') || whole.starts_with("code ") => {
            in_world(whole.trim_start_matches('/'))
        }
        // It may as well be a sentence, for which a hint would be noise.
        None => Sequels { syntax: None, ..verb::sequels(Family::Code, whole) },
    }
}

fn in_world(whole: &str) -> Sequels {
    if let Some(rest) = whole.strip_prefix("code ") {
        return verb::sequels(Family::Code, rest);
    }
    let mut sequels = verb::sequels(Family::World, whole);
    if whole.trim().is_empty() {
        sequels.words.push(("code".to_owned(), "A coding verb"));
    } else if sequels == Sequels::default() {
        return verb::sequels(Family::Code, whole);
    }
    sequels
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(known: &Known, before: &str, view: View) -> Vec<String> {
        known.suggest(before, view).words.into_iter().map(|(word, _)| word).collect()
    }

    #[test]
    fn commands_and_their_words_come_from_the_tables() {
        let words = |before| words(&Known::default(), before, View::Coding);
        assert_eq!(words("/co"), ["/compact", "/cost", "/continue"]);
        assert_eq!(words("/review "), ["diff", "approve", "reject", "accept-unverified"]);
        assert_eq!(words("/verify l"), ["live"]);
        assert_eq!(
            words("/verify candidate dependencies:"),
            ["dependencies:check", "dependencies:none", "dependencies:auto"]
        );
        assert_eq!(words("/world channel s"), ["send"]);
        assert_eq!(words("code exec-mode a"), ["ask", "auto"]);
        assert_eq!(words("fix the\u{3000}pa"), [""; 0]);
    }

    #[test]
    fn a_hint_follows_a_command_and_not_a_sentence() {
        let hint = |before| Known::default().suggest(before, View::Coding).hint;
        assert_eq!(hint("/world tell ").as_deref(), Some("tell <resident> <text>"));
        assert_eq!(hint("/plan a").as_deref(), Some("/plan <request>  Research and propose; write nothing"));
        assert_eq!(hint("test that "), None);
    }

    #[test]
    fn listed_names_are_offered_until_the_session_changes() {
        let mut known = Known::default();
        known.learn(&json!({"paths": ["src/a.rs", "src/my b.rs", "src/\x1b[2J", "top"]}));
        known.learn(&json!({"artifacts": [{"id": "verification_1"}, {"id": "verification_2"}]}));
        known.learn(&json!({"tasks": [{"attempt": "run_1"}, {"attempt": null}]}));
        assert_eq!(words(&known, "/world code read src", View::Coding), ["src/a.rs", "\"src/my b.rs\""]);
        assert_eq!(words(&known, "code read t", View::World), ["top"]);
        assert_eq!(words(&known, "/show v", View::Coding), ["verification_2", "verification_1"]);
        assert_eq!(words(&known, "/review approve ", View::Coding), ["run_1"]);
        assert_eq!(words(&known, "/", View::Requests), [""; 0]);
        known.leave_session();
        assert_eq!(words(&known, "/review r", View::Coding), ["reject"]);
        assert_eq!(words(&known, "code read t", View::World), [""; 0]);
    }
}
