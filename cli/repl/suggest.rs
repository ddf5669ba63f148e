//! Completions and argument hints, from the verb table and from what has been listed. They ask nothing of the
//! world or the disk.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::text::sanitize;
use marina_engine::verb::{self, AgentState, Completions, Namespace, Subject};
use serde::Deserialize;
use serde_json::Value;

use super::paths::Paths;
use super::slash::{Means, SLASHES, Slash};
use super::view::View;
use crate::link::Answer;
use crate::link::replies::{Custom, Customs, Identified, Names, ProjectPaths};

/// Of each kind.
const KNOWN_NAMES: usize = 2000;
/// A longer draft is no command.
const COMMAND_BYTES: usize = 500;

/// The names in the replies so far, newest first, and the project's paths and custom commands.
#[derive(Default)]
pub(super) struct Known {
    names: BTreeMap<Subject, Vec<String>>,
    paths: Paths,
    pub(super) customs: Vec<Custom>,
}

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
        let names = Names::deserialize(details).unwrap_or_default();
        let id = |own: Identified| own.id;
        self.add(Subject::Path, names.paths.into_iter().chain(names.files.into_iter().map(|file| file.path)));
        // Artifacts, tasks and workers are listed oldest first.
        self.add(Subject::Artifact, names.artifacts.into_iter().rev().map(id).chain(names.receipt));
        self.add(Subject::Artifact, names.kind.and(names.id));
        let attempts = names.tasks.into_iter().rev().filter_map(|task| task.attempt);
        self.add(Subject::Attempt, attempts.chain(names.attempt.map(id)));
        self.add(Subject::Session, names.sessions.into_iter().map(id));
        let workers = names.workers.iter().rev().chain(&names.worker);
        let stopped =
            workers.clone().filter(|own| own.state == AgentState::Stopped && own.conversation.is_some());
        self.add(Subject::StoppedWorker, stopped.map(|worker| worker.name.clone()));
        self.add(Subject::Worker, workers.map(|worker| worker.name.clone()));
        self.add(Subject::Model, names.models.into_iter().map(|own| own.model));
    }

    pub(super) fn set_project(&mut self, answer: &Answer) {
        if let Some((ProjectPaths { mut project_paths }, Customs { mut commands })) =
            answer.read().zip(answer.read())
        {
            project_paths.retain(|path| is_typable(path));
            commands.retain(|own| is_typable(&own.name));
            (self.paths, self.customs) = (Paths::new(project_paths), commands);
        }
    }

    pub(super) fn set_requests(&mut self, ids: Vec<String>) {
        self.names.insert(Subject::Request, ids);
    }

    pub(super) fn leave_session(&mut self) {
        self.names
            .retain(|subject, _| !matches!(subject, Subject::Path | Subject::Artifact | Subject::Attempt));
    }

    fn add(&mut self, subject: Subject, names: impl IntoIterator<Item = String>) {
        let mut names: Vec<String> =
            names.into_iter().filter(|name| is_typable(name)).take(KNOWN_NAMES).collect();
        if names.is_empty() {
            return;
        }
        let known = self.names.entry(subject).or_default();
        known.retain(|name| !names.contains(name));
        names.append(known);
        names.truncate(KNOWN_NAMES);
        *known = names;
    }

    /// `before` is the draft up to the cursor.
    pub(super) fn suggest(&self, before: &str, view: View) -> Suggestions {
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        if let Some(letters) =
            word.strip_prefix('@').filter(|_| view == View::Coding && word.len() < COMMAND_BYTES)
        {
            let paths = self.paths.matching(letters);
            let hint = (!paths.is_empty()).then(|| format!("Tab: {}", paths.join("  ")));
            return Suggestions {
                start: before.len() - word.len(),
                words: paths.into_iter().map(|path| (path, "")).collect(),
                hint,
            };
        }
        if view == View::Requests || before.len() > COMMAND_BYTES || before.contains('\n') {
            return Suggestions::default();
        }
        let (whole, partial) = before.split_at(before.rfind(' ').map_or(0, |space| space + 1));
        let Completions { mut words, subject, syntax } = completions(whole, partial, view);
        let names = subject.and_then(|subject| self.names.get(&subject)).into_iter().flatten();
        let begun = partial.trim_start_matches('"').to_lowercase();
        words.extend(names.map(|name| (name.clone(), "")));
        let customs = self
            .customs
            .iter()
            .filter(|_| view == View::Coding && whole.is_empty() && partial.starts_with('/'));
        words.extend(customs.map(|own| (format!("/{}", own.name), "A custom command or a skill")));
        let mut offered = BTreeSet::new();
        words.retain(|(word, _)| word.to_lowercase().starts_with(&begun) && offered.insert(word.clone()));
        for (word, _) in words.iter_mut().filter(|(word, _)| word.contains(' ')) {
            *word = format!("\"{word}\"");
        }
        Suggestions { start: whole.len(), words, hint: syntax }
    }
}

fn is_typable(name: &str) -> bool {
    !name.contains(['\n', '\t']) && sanitize(name) == name
}

fn completions(whole: &str, partial: &str, view: View) -> Completions {
    match Slash::starting(whole, view) {
        Some((Slash { name: "world", .. }, rest)) => in_world(rest),
        Some((slash, rest)) => {
            let completions = match slash.means {
                Means::Verb(verb) => verb::completions(Namespace::Code, &format!("{verb} {rest}")),
                Means::Own(..) if slash.name == "resume" => {
                    verb::completions(Namespace::Code, &format!("agents resume {rest}"))
                }
                Means::Own(_, words) if rest.is_empty() => Completions {
                    words: words.iter().map(|word| ((*word).to_owned(), "")).collect(),
                    ..Completions::default()
                },
                Means::Own(..) if slash.name == "verify" => {
                    verb::completions(Namespace::Code, &format!("verify {rest}"))
                }
                Means::Own(..) => Completions::default(),
            };
            let words = if slash.arguments.is_empty() { Vec::new() } else { completions.words };
            Completions { words, syntax: Some(format!("{}  {}", slash.usage(), slash.help)), ..completions }
        }
        None if whole.trim().is_empty() && partial.starts_with('/') => {
            let words = SLASHES.iter().map(|slash| (format!("/{}", slash.name), slash.help)).collect();
            Completions { words, ..Completions::default() }
        }
        None if view == View::World || whole.starts_with('/') || whole.starts_with("code ") => {
            in_world(whole.trim_start_matches('/'))
        }
        // It may as well be a sentence, for which a hint would be noise.
        None => Completions { syntax: None, ..verb::completions(Namespace::Code, whole) },
    }
}

fn in_world(whole: &str) -> Completions {
    if let Some(rest) = whole.strip_prefix("code ") {
        return verb::completions(Namespace::Code, rest);
    }
    let mut completions = verb::completions(Namespace::World, whole);
    if whole.trim().is_empty() {
        completions.words.push(("code".to_owned(), "A coding verb"));
    } else if completions == Completions::default() {
        return verb::completions(Namespace::Code, whole);
    }
    completions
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
        assert_eq!(words("/co"), ["/commit", "/context", "/compact", "/cost", "/continue"]);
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
    fn a_path_is_found_by_some_of_its_letters_anywhere_in_a_draft() {
        let paths = ["docs/page notes.md", "src/paging.rs", "src/lib.rs"].map(str::to_owned);
        let known = Known { paths: Paths::new(paths.into()), ..Known::default() };
        assert_eq!(words(&known, "one\nsee @spgrs", View::Coding), ["@src/paging.rs"]);
        assert_eq!(words(&known, "@Notes", View::Coding), ["@\"docs/page notes.md\""]);
        assert_eq!(words(&known, "me@lib", View::Coding), [""; 0]);
    }

    #[test]
    fn a_hint_follows_a_command_and_not_a_sentence() {
        let hint = |before| Known::default().suggest(before, View::Coding).hint;
        assert_eq!(hint("/world tell ").as_deref(), Some("tell <resident> <message>"));
        assert_eq!(hint("/plan a").as_deref(), Some("/plan <request>  Research and propose; write nothing"));
        assert_eq!(hint("test that "), None);
    }

    #[test]
    fn listed_names_are_offered_until_the_session_changes() {
        let mut known = Known::default();
        known.learn(&json!({"paths": ["src/a.rs", "src/my b.rs", "src/\x1b[2J", "top"]}));
        known.learn(&json!({"artifacts": [{"id": "verification_1"}, {"id": "verification_2"}]}));
        known
            .learn(&json!({"tasks": [{"id": 1, "title": "a", "attempt": "run_1"}, {"id": 2, "title": "b"}]}));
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
