//! The task board.

use crate::base::ids::TaskId;
use crate::base::limits;
use crate::base::text::headline;
use crate::verb::fields::{Fault, FromText, choice, from_text, message, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, verbs, world};
use crate::verb::wording::{Answer, Document, Tone, older, replies, spoken};
use crate::world::board;
use crate::world::board::Posting;

verbs! { TaskVerb;
    /// Post a task for others
    Post { text: NewTask = message("title | description") } -> Task = world("task create", OPEN, Records);
    /// Take a task on
    Claim { id: TaskId = word("id") } -> Task = world("task claim", OPEN, Records);
    /// Hand in your work on a task
    Submit { id: TaskId = word("id"), text: String = message("text") } -> Task = world("task submit", OPEN, Records);
    /// Accept a submission to your task
    Approve { id: TaskId = word("id"), claimant: Option<String> = word("claimant") } -> Task = world("task approve", OPEN, Records);
    /// Turn a submission to your task down
    Reject { id: TaskId = word("id"), claimant: Option<String> = word("claimant") } -> Task = world("task reject", OPEN, Records);
    /// Withdraw your task
    Cancel { id: TaskId = word("id") } -> Task = world("task cancel", OPEN, Records);
    /// Show a task
    Info { id: TaskId = word("id") } -> Task = world("task info", OPEN, Reads);
    /// List tasks, by default those that have not ended
    List { filter: Option<TaskFilter> = word("mine|open|claimed|submitted|completed|cancelled") } -> Tasks
        = world("task list", OPEN, Reads).aliases(&["task"]);
}

replies! { TaskReply;
    Task { task: Posting },
    Tasks { tasks: Vec<Posting>, omitted: usize },
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewTask {
    pub title: String,
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskFilter {
    Mine,
    With(board::Status),
}

from_text! { text:
    TaskFilter => if text.eq_ignore_ascii_case("mine") { Ok(Self::Mine) } else { choice(text).map(Self::With) };
}

impl FromText for NewTask {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let (title, description) = text.split_once('|').unwrap_or((text, ""));
        let short = headline(title, limits::TITLE_CHARS);
        // A title that had to be cut is kept whole in the description.
        let description = if short == title.trim() { description } else { text };
        if short.is_empty() {
            return Err(Fault::Form("The title is missing.".to_owned()));
        }
        Ok(Self { title: short, description: description.trim().to_owned() })
    }
}

impl Answer for TaskReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Task { task } => posting(task),
            Self::Tasks { tasks, omitted } => older(*omitted).then(Document::rows(
                tasks.iter().map(task_row),
                "No such tasks. `task create <title>` posts one.",
            )),
        }
    }
}

fn task_row(task: &Posting) -> String {
    format!("#{}  {}  {}  {}", task.id, task.status, task.creator, task.title)
}

fn posting(task: &Posting) -> Document {
    let claims = task.claims.iter().map(|(name, submission)| match submission {
        Some(text) => spoken(format!("{name} submitted"), text),
        None => format!("{name} has claimed it."),
    });
    Document::of(Tone::Heading, task_row(task))
        .and(Tone::Plain, &task.description)
        .then(Document::rows(claims, ""))
}
