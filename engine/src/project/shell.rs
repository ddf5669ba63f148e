//! Commands that check nothing: any shell line, or any program with its arguments.

use std::fmt;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Parser};

use crate::project::check::{Argv, Check, CheckKind, Declared, Origin};
use crate::project::hooks::Occasion;
use crate::project::source::TreeId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shell {
    /// The command, its folder and its time limit.
    pub check: Check,
    pub access: Access,
    /// It goes on after its caller has been answered.
    pub is_job: bool,
    pub hook: Option<Occasion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Fenced,
    /// Inside the fence, where the project cannot be written either.
    ReadOnly,
    /// With all that Marina's own user may do.
    Outside,
}

/// What must be known of a folder before a command runs in it. Paths are relative to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// Files and folders that no undo could bring back, so the command may not change them.
    pub unsaved: Vec<String>,
    pub credential_files: Vec<String>,
    pub secrets: Vec<String>,
    /// The user's skills and hooks, by absolute paths. They lie in folders that the fence hides.
    pub readable: Vec<String>,
    /// For a hook, the JSON on its stdin.
    pub hook_input: Option<String>,
}

/// A folder as a command finds or leaves it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// Unlike a snapshot, it holds ignored files too.
    pub tree: TreeId,
    pub surroundings: Surroundings,
}

/// A line of nothing but commands with fixed words, joined by `&&`, `;` or line ends.
#[derive(Debug, PartialEq, Eq)]
pub struct PlainLine {
    pub commands: Vec<Argv>,
    /// The same line with each word quoted, so that no shell can read more into it than the parser did.
    pub quoted: String,
}

impl Shell {
    pub fn of_line(line: String) -> Self {
        Self::of(Check::declared(Declared { line, ..Declared::default() }))
    }

    pub fn of_program(argv: Argv) -> Self {
        Self::of(Check::new(CheckKind::Other, argv))
    }

    fn of(check: Check) -> Self {
        Self {
            check: Check { kind: CheckKind::Other, ..check },
            access: Access::Fenced,
            is_job: false,
            hook: None,
        }
    }

    /// `None` for a program with its arguments.
    pub fn line(&self) -> Option<&str> {
        self.check.argv.0.last().filter(|_| self.check.origin != Origin::Listed).map(String::as_str)
    }

    pub fn plain(&self) -> Option<PlainLine> {
        let Check { argv, .. } = &self.check;
        let program = || Some(PlainLine { commands: vec![argv.clone()], quoted: argv.to_string() });
        self.line().map_or_else(program, PlainLine::of)
    }

    /// The same command with its line quoted, if that is plain.
    #[must_use]
    pub fn quoted(mut self) -> Self {
        if let Some((plain, line)) = self.line().and_then(PlainLine::of).zip(self.check.argv.0.last_mut()) {
            *line = plain.quoted;
        }
        self
    }
}

impl fmt::Display for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.access == Access::Outside { " outside the fence" } else { "" };
        let hook = self.hook.map(|occasion| format!("the {occasion} hook ")).unwrap_or_default();
        write!(f, "{hook}`{}`{place}{}", self.check, if self.is_job { " in the background" } else { "" })
    }
}

impl PlainLine {
    pub fn of(line: &str) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let tree = parser.parse(line, None).filter(|tree| !tree.root_node().has_error())?;
        let (mut plain, mut joint) = (Self { commands: Vec::new(), quoted: String::new() }, "");
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            match node.kind() {
                "program" | "list" | "redirected_statement" => {
                    pending.extend(children(node).into_iter().rev())
                }
                "&&" => joint = " && ",
                ";" | "comment" => {}
                // The two streams are one anyway.
                "file_redirect" if line.get(node.byte_range()) == Some("2>&1") => {}
                "command" if is_fixed(node, line) => {
                    let argv = Argv(shell_words::split(line.get(node.byte_range())?).ok()?);
                    let words: Vec<_> = argv.0.iter().map(|word| quote(word)).collect();
                    plain.quoted += &(std::mem::replace(&mut joint, "; ").to_owned() + &words.join(" "));
                    plain.commands.push(argv);
                }
                _ => return None,
            }
        }
        Some(plain).filter(|plain| !plain.commands.is_empty())
    }
}

/// Bash gives a meaning to more signs than POSIX does, such as braces.
fn quote(word: &str) -> String {
    let is_bare =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@+,".contains(c));
    if is_bare { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn is_fixed(command: Node<'_>, line: &str) -> bool {
    const FIXED: [&str; 8] =
        ["command_name", "word", "number", "raw_string", "string", "string_content", "concatenation", "\""];
    let mut pending = children(command);
    while let Some(node) = pending.pop() {
        let expands = |word: &str| word.starts_with('~') || word.contains(['*', '?', '[', '{', '$']);
        if !FIXED.contains(&node.kind())
            || node.kind() == "word" && line.get(node.byte_range()).is_none_or(expands)
        {
            return false;
        }
        pending.extend(children(node));
    }
    true
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_with_fixed_words_make_a_plain_line() {
        for (line, quoted) in [
            ("git commit -m \"it's done\"", Some(r"git commit -m 'it'\''s done'")),
            (
                "git add '*.py' && git commit -m 'a; b' # why\ngit push",
                Some("git add '*.py' && git commit -m 'a; b'; git push"),
            ),
            ("git add a; touch b", Some("git add a; touch b")),
            ("git commit -m \"$(touch b)\"", None),
            ("git commit -m `touch b`", None),
            ("git commit -m $HOME", None),
            ("git log > ~/.bashrc", None),
            ("git add a && git push 2>&1", Some("git add a && git push")),
            ("git log 2>&1 >a", None),
            ("git log | sh", None),
            ("git add *.py", None),
            ("git add a || touch b", None),
            ("git add a & touch b", None),
            ("git apply <(touch b)", None),
            ("GIT_EDITOR=evil git commit", None),
            ("git commit -m 'open", None),
            ("", None),
        ] {
            assert_eq!(PlainLine::of(line).map(|plain| plain.quoted).as_deref(), quoted, "{line}");
        }
    }
}
