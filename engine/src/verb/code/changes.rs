//! Changing files, and taking changes back.

use crate::base::gate::Gate;
use crate::base::ids::ArtifactId;
use crate::base::text::some_of;
use crate::project::diff::Diff;
use crate::project::source::Committed;
use crate::session::{Cause, Reference};
use crate::verb::fields::{Fault, Given, Group, Param, Title, body, flag, line, option, text, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, diffs, plain, replies};

verbs! { ChangeVerb;
    /// Replace exact text that occurs once, or everywhere with `all`
    Edit { path: String = word("path").about("The file"), edit: Replacement } -> Changed = code("edit", EXEC, Acts).tool(&["path"]).targetable()
            .own_tool("edit", "Replace exact text in a file.");
    /// Create a file or replace it whole
    Write { path: String = word("path").about("The file"), content: String = body("content").about("All of its text").or_empty() } -> Changed
        = code("write", EXEC, Acts).tool(&["path"]).targetable()
            .own_tool("write", "Create a file, or replace one that you have read whole.");
    /// Apply a unified diff at once, whole or not at all
    Patch { diff: String = body("diff").about("A unified diff, as from git diff. Line numbers are only hints") } -> Changed
        = code("apply-patch", EXEC, Acts).tool(&[]).targetable()
            .own_tool("patch", "Change, add, move and delete files in one step, whole or not at all.");
    /// Propose a unified diff, without applying it
    Propose { title: Option<Title> = line("title"), diff: String = body("diff") } -> Proposed
        = code("patch", OPEN, Records).aliases(&["propose"]).tool(&["title"]).targetable();
    /// List proposed patches
    Patches -> Artifacts = code("patches", OPEN, Reads).targetable();
    /// Apply a proposed patch, whole or not at all
    Apply { artifact_id: Option<Reference> = line("id|title|last patch") } -> Changed = code("apply", EXEC, Acts).tool(&[]).targetable();
    /// Turn a proposed patch down
    Reject { artifact_id: Option<Reference> = line("id|title|last patch") } -> Rejected = code("reject", OPEN, Records).targetable();
    /// Save the state of the files
    Checkpoint { title: Option<Title> = line("title") } -> Checkpointed = code("checkpoint", EXEC, Records).targetable();
    /// Restore a checkpoint, after taking one of the present state
    Revert { artifact_id: Reference = line("id|title|last") } -> Changed = code("revert", EXEC, Acts).targetable();
    /// Take back the last attempt's own changes, and keep everyone else's
    Undo { attempt: Option<String> = option("<id>"), spare: Option<String> = option("<path,…>") } -> Changed = code("undo", EXEC, Acts).targetable();
    /// Commit the last attempt's own changes, and leave what you have staged as it is
    Commit { attempt: Option<String> = option("<id>"), spare: Option<String> = option("<path,…>"), text: Option<String> = text("message") } -> Committed
        = code("commit", Some(Gate::Unrestricted), Acts).free_text().targetable();
}

replies! { ChangeReply;
    Proposed { id: ArtifactId, #[serde(flatten)] diff: Diff },
    Rejected { id: ArtifactId },
    /// For an undo, `by_commands` changed while one of the attempt's commands ran, and `left` were not written.
    Changed {
        id: ArtifactId,
        #[serde(flatten)] diff: Diff,
        #[serde(skip)] cause: Cause,
        #[serde(skip)] by_commands: Vec<String>,
        #[serde(skip)] left: Vec<String>,
        #[serde(skip)] is_dry: bool,
    },
    /// `left_out` are nested repositories, and files that are too large.
    Checkpointed { id: ArtifactId, title: String, left_out: Vec<String>, #[serde(skip)] is_dry: bool },
    Committed(Committed),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

impl Group for Replacement {
    fn params() -> Vec<Param> {
        vec![
            word("\"old\"").about("The text to replace. It must occur once").or_empty().optional("oldText"),
            word("\"new\"").about("What takes its place").or_empty().optional("newText"),
            flag("all").about("Replace it everywhere").of::<bool>("all"),
            body("<<<<<<< OLD … ======= … >>>>>>> NEW").optional("block"),
        ]
    }

    /// In a line, texts of several lines come between markers; `all` then takes the place of the first text.
    fn read(given: &Given) -> Result<Self, Fault> {
        let problem =
            match (given.get::<Option<String>>("block")?, given.get("oldText")?, given.get("newText")?) {
                (None, Some(old), Some(new)) => return Ok(Self { old, new, all: given.get("all")? }),
                (Some(block), all, None) if all.as_ref().is_none_or(|word: &String| word == "all") => {
                    match split_block(&block) {
                        Some((old, new)) => {
                            return Ok(Self { old, new, all: all.is_some() || given.get("all")? });
                        }
                        None => {
                            "The block needs the lines `<<<<<<< OLD`, `=======` and `>>>>>>> NEW`, once each."
                        }
                    }
                }
                _ => "It needs the old text and the new text.",
            };
        Err(Fault::Form(problem.to_owned()))
    }
}

fn split_block(block: &str) -> Option<(String, String)> {
    let lines: Vec<&str> = block.trim().lines().collect();
    let [first, inner @ .., last] = lines.as_slice() else { return None };
    match inner.split(|line| line.trim_end() == "=======").collect::<Vec<_>>().as_slice() {
        [old, new] if first.starts_with("<<<<<<<") && last.starts_with(">>>>>>>") => {
            Some((old.join("\n"), new.join("\n")))
        }
        _ => None,
    }
}

impl Answer for ChangeReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Proposed { id, diff } => {
                let first = diff.patches.iter().take(1).flat_map(|patch| {
                    [patch.header()].into_iter().chain(patch.hunks.first().map(ToString::to_string))
                });
                plain(format!("Patch proposed: {id}"))
                    .then(diffs::stat(&diff.files))
                    .then(diffs::preview(&first.collect::<String>()))
                    .and(Tone::Quiet, format!("Next: code apply last patch | code show {id}"))
            }
            Self::Committed(Committed { commit, paths, by_commands, verified_tree, other_tasks }) => {
                let mut done = plain(format!("Committed {commit:.12}: {}", some_of(paths)));
                if !by_commands.is_empty() {
                    let advice =
                        "If one is yours, `git reset HEAD~`, and then use `code commit spare:<path>`.";
                    done.push(
                        Tone::Warning,
                        format!("These changed while its commands ran: {}. {advice}", some_of(by_commands)),
                    );
                }
                if !other_tasks.is_empty() {
                    let advice =
                        "Unless you have committed them yourself, `code commit` again takes the next.";
                    done.push(
                        Tone::Warning,
                        format!("It leaves out the changes of task {}. {advice}", some_of(other_tasks)),
                    );
                }
                match verified_tree {
                    Some(tree) => done.and(Tone::Good, format!("It has the tree that was verified: {tree}")),
                    None => done
                        .and(Tone::Quiet, "Its message does not say \"verified\", since the checks did not pass on exactly these files."),
                }
            }
            Self::Rejected { id } => plain(format!("Patch rejected: {id}")),
            Self::Changed { is_dry: true, diff, .. } => {
                plain("This is a dry run, so no file was changed.").then(diffs::stat(&diff.files))
            }
            Self::Checkpointed { is_dry: true, .. } => {
                plain("This is a dry run, so no checkpoint was saved.")
            }
            Self::Changed { cause, diff, by_commands, left, .. } => changed(cause, diff, by_commands, left),
            Self::Checkpointed { id, title, left_out, .. } => {
                let warning =
                    format!("Nested repositories and very large files are not in it: {}", some_of(left_out));
                plain(format!("Checkpoint saved: {id} ({title})"))
                    .maybe(Tone::Warning, (!left_out.is_empty()).then_some(warning))
            }
        }
    }
}

fn changed(cause: &Cause, diff: &Diff, by_commands: &[String], left: &[String]) -> Document {
    match cause {
        Cause::Edit => plain("Edited.").then(diffs::stat(&diff.files)),
        Cause::Write => plain("Written.").then(diffs::stat(&diff.files)),
        Cause::Patch => plain("Patched.").then(diffs::stat(&diff.files)),
        Cause::Apply { patch } => plain(format!("Patch applied: {patch}")).then(diffs::stat(&diff.files)),
        Cause::Merge { worker, undo } => {
            plain(format!("Merged the work of {worker}.")).then(diffs::stat(&diff.files)).and(
                Tone::Quiet,
                format!("No check has run on the result: code verify. To take this back: code revert {undo}"),
            )
        }
        Cause::Undo { attempt, redo } => {
            let (indirect, written): (Vec<_>, Vec<_>) =
                diff.files.iter().cloned().partition(|file| by_commands.contains(&file.path));
            let mut document = plain(format!("Undid {attempt}"));
            if !written.is_empty() || indirect.is_empty() {
                document = document.then(diffs::stat(&written));
            }
            if !indirect.is_empty() {
                document = document
                    .and(Tone::Warning, "These changed while its commands ran. If one is yours, take this back, and then use `code undo spare:<path>`.")
                    .then(diffs::stat(&indirect));
            }
            if !left.is_empty() {
                let why = "Left as they are (spared, already as before, changed again since, or never saved)";
                document.push(Tone::Warning, format!("{why}: {}", some_of(left)));
            }
            document.and(Tone::Quiet, format!("To take this back: code revert {redo}"))
        }
        Cause::Revert { checkpoint, undo } => plain(format!("Reverted to {checkpoint}"))
            .then(diffs::stat(&diff.files))
            .and(Tone::Quiet, format!("To take this back: code revert {undo}")),
    }
}
