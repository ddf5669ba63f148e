//! What the coder is told.

use std::fmt::Write;

use marina_engine::check::Project;
use marina_engine::recipe::Recipe;
use marina_engine::session::{Assignment, Attempt, Ending};
use marina_engine::text::head_and_tail;

pub(super) const SYSTEM: &str = "\
You are the coder in Marina, working in one project through the marina_code tool. Paths are relative to the project.
Read before you edit, and make the smallest change that does the task in the project's own style. \
The `N|` before each line that you read is not part of the file.
Never skip, weaken or delete a test to make checks pass.
When the work is done, call verify, then summary, saying what changed and what was checked. \
Marina reports the recorded checks, whatever a summary claims.
If you cannot do the task honestly, call blocked with the reason: that is a good outcome.";

pub(super) const NUDGE: &str = "Your answer was empty. Call a tool, or finish with summary or blocked.";

/// How much of the previous task, and of its summary, a follow-up is told.
const RECALLED_BYTES: usize = 2000;

/// The first message of an attempt.
pub(crate) fn brief(
    assignment: &Assignment,
    project: Option<&Project>,
    previous: Option<&Attempt>,
) -> String {
    let mut brief = String::new();
    if let Some(previous) = previous {
        let result = match previous.ending() {
            Some(Ending::Submitted { summary, .. }) => summary.clone(),
            other => other.and_then(Ending::reason).unwrap_or_default(),
        };
        let (task, result) = (
            head_and_tail(&previous.assignment.request, RECALLED_BYTES),
            head_and_tail(&result, RECALLED_BYTES),
        );
        let _ = write!(
            brief,
            "For context, the previous task was: {task}\nIt ended: {result}\n\nThe task now:\n"
        );
    }
    brief.push_str(&assignment.request);
    brief.push('\n');
    if assignment.recipe != Recipe::detected() {
        let _ = write!(brief, "\nverify runs: {}.", assignment.recipe);
    } else if let Some(project) = project {
        let _ = write!(brief, "\nThis is a {} project.", project.language);
    }
    if assignment.contract.verification.is_some() {
        brief.push_str("\nThe project's checks must pass before your summary is accepted.");
    }
    if assignment.contract.unattended {
        brief.push_str(
            "\nNobody can answer questions: choose the most defensible reading, and say so in the summary.",
        );
    }
    brief.trim_end().to_owned()
}
