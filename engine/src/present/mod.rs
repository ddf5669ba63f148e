//! Replies as text, worded once for the terminal, for JSON's `text` and for the coder's tool results.

mod artifacts;
mod attempts;
mod automations;
mod checks;
mod comments;
mod document;
mod files;
mod help;
mod models;
mod progress;
mod runner;
mod sandbox;
mod sessions;
mod views;
mod workers;
mod world;

pub use self::attempts::{feedback, way_forward};
pub use self::automations::run_letter;
pub use self::document::{Document, Tone};
pub use self::files::diff_text;
pub use self::progress::{brief_reply, heard};
pub use self::sessions::verification;
pub use self::world::request_row;
use crate::base::aggregate::Timestamp;
use crate::base::text::{count, some_of};
use crate::reply::Reply;

pub fn reply(reply: &Reply) -> Document {
    let plain = |text: String| Document::of(Tone::Plain, text);
    match reply {
        Reply::World(reply) => world::reply(reply),
        Reply::Comment(reply) => comments::reply(reply),
        Reply::Shots(shots) => comments::shots(shots),
        Reply::Automation(reply) => automations::reply(reply),
        Reply::Sandbox(reply) => sandbox::reply(reply),
        Reply::View(reply) => views::reply(reply),
        Reply::Held(approval) => world::held(approval),
        Reply::Started(session) | Reply::Entered { session, is_new: true, .. } => sessions::started(session),
        Reply::Resumed { session, now } | Reply::Entered { session, now, .. } => {
            let (id, age, root) = (&session.id, age(session.started, *now), &session.root);
            plain(format!("Resuming session {id} — started {age}, workspace {root}"))
        }
        Reply::LeftCodeMode => {
            plain("Left Code Mode. `code` enters it again, and /quit ends Marina.".to_owned())
        }
        Reply::Closed(id) => plain(format!("Session closed: {id}")),
        Reply::Sessions { sessions, selected, now } => sessions::list(sessions, selected.as_ref(), *now),
        Reply::Tasks(tasks) => attempts::tasks(tasks),
        Reply::TaskAdded(task) => plain(format!("Task {} noted: {}", task.id, task.title)),
        Reply::Status(status) => sessions::status(status),
        Reply::History(entries) => {
            let row = |(stamp, line): &(crate::base::aggregate::Stamp, String)| {
                format!("{}  {}  {line}", time(stamp.at), stamp.by)
            };
            Document::rows(entries.iter().map(row), "Nothing has happened yet.")
        }
        Reply::Doctor(readiness) => sessions::doctor(readiness),
        Reply::Onboard(readiness) => sessions::onboard(readiness),
        Reply::Help { verb } => help::help(*verb),

        Reply::Files(listing) => files::listing(listing),
        Reply::Excerpt(excerpt) => files::excerpt(excerpt),
        Reply::Matches(matches) => files::matches(matches),
        Reply::Diff { diff, since: None } => files::diff(diff),
        Reply::Diff { diff, since: Some(checkpoint) } => {
            Document::of(Tone::Quiet, format!("Not a Git repository: compared with {checkpoint}."))
                .then(files::diff(diff))
        }

        Reply::Proposed { id, diff } => files::proposed(id, diff),
        Reply::Rejected(id) => plain(format!("Patch rejected: {id}")),
        Reply::Changed { cause, diff, by_commands, left, .. } => files::changed(cause, diff, by_commands, left),
        Reply::Checkpointed { id, title, left_out } => {
            plain(format!("Checkpoint saved: {id} ({title})")).and(Tone::Warning, match left_out.is_empty() {
                true => String::new(),
                false => format!("Nested repositories and very large files are not in it: {}", some_of(left_out)),
            })
        }

        Reply::Checked(opened) => artifacts::contents(opened, checks::Detail::Failures),
        Reply::Admitted(id) => {
            Document::of(Tone::Quiet, format!("Checking in the background. Receipt: {id}"))
        }
        Reply::McpServers(names) => Document::rows(
            names.iter().map(|name| format!("{name}  (code mcp tools {name})")),
            "No MCP server is configured. Add an [mcp.<name>] table to config.toml in Marina's home.",
        ),
        Reply::Recipes(recipes) => Document::rows(
            recipes.iter().map(|(name, recipe)| format!("{name}: {recipe}")),
            "No recipes are saved, so `code verify` runs the detected checks. Try: code recipe save default lint then test",
        ),
        Reply::Baseline { known, accepted } => checks::baseline(known, accepted),
        Reply::Declared => plain("Recorded. The owner will review those changes to the tests.".to_owned()),
        Reply::RecipeSaved { name, recipe } => plain(format!("Recipe saved: {name}: {recipe}")),
        Reply::Runner(view) => runner::view(view),
        Reply::RecipeDeleted { name } => plain(format!("Recipe deleted: {name}")),

        Reply::Artifacts { kind, artifacts, omitted } => artifacts::list(*kind, artifacts, *omitted),
        Reply::Thread { notes, omitted } => artifacts::thread(notes, *omitted),
        Reply::Shown(opened) => artifacts::show(opened),
        Reply::Recorded { id, kind } => plain(format!("Recorded the {kind}: {id}")),

        Reply::Dispatched { attempt, .. } => attempts::dispatched(attempt),
        Reply::Steered => Document::of(Tone::Quiet, "The coder will read that before its next step."),
        Reply::Queued => Document::of(Tone::Quiet, "It will get that when its turn ends. /stop ends the turn, and drops it."),
        Reply::Stopped { attempt: Some(id) } => plain(format!("Stopped {id}. Its changes stay.")),
        Reply::Stopped { attempt: None } => plain("Stopped what was running.".to_owned()),
        Reply::Submitted(evidence) => {
            plain("Submitted.".to_owned()).then(attempts::evidence("Verification", evidence))
        }
        Reply::NotSubmitted { evidence, receipt } => attempts::not_submitted(evidence, receipt.as_deref()),
        Reply::Answered => plain(
            "Nobody can answer. Take the most defensible interpretation, record it with `assume`, and finish the task. \
             This allows nothing that was refused. If it cannot be done at all, report blocked with kind impossible.".to_owned(),
        ),
        Reply::Compacted(None) => plain("The conversation is short, so it was left as it is.".to_owned()),
        Reply::Compacted(Some((id, before, after))) => plain(format!("Compacted from about {before} to {after} tokens. The old messages: code show {id}")),
        Reply::Cost(cost) => models::cost(cost),
        Reply::Models { chosen, reachable } => models::list(chosen, reachable),
        Reply::ShownLines { id, first_line, lines, total_lines } => plain(lines.join("\n"))
            .and(Tone::Quiet, format!("Lines {first_line}-{} of {total_lines} in {id}.", first_line + lines.len() as u64 - 1)),
        Reply::Blocked => plain("The attempt ended as blocked. Its edits stay.".to_owned()),
        Reply::Review { attempt, evidence, report, .. } => attempts::review(attempt, evidence, report.as_deref()),
        Reply::Finished { attempt, evidence, diff, unrevertable, spend } => {
            attempts::finished(attempt, evidence, diff, unrevertable, *spend)
        }
    }
}

fn time(at: Timestamp) -> String {
    chrono::DateTime::from_timestamp_millis(at.0).unwrap_or_default().format("%Y-%m-%d %H:%M:%SZ").to_string()
}

fn age(then: Timestamp, now: Timestamp) -> String {
    let minutes = now.ms_since(then) / 60_000;
    match minutes {
        0 => "just now".to_owned(),
        1..60 => format!("{} ago", count(minutes, "minute")),
        60..1440 => format!("{} ago", count(minutes / 60, "hour")),
        _ => format!("{} ago", count(minutes / 1440, "day")),
    }
}

fn seconds(ms: u64) -> String {
    format!("{}.{}s", ms / 1000, ms % 1000 / 100)
}

/// Later lines are indented, so that a message cannot pass for someone else's.
fn spoken(speaker: impl std::fmt::Display, text: &str) -> String {
    format!("{speaker}: {}", text.replace('\n', "\n    "))
}
