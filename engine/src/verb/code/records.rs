//! What a session keeps: its artifacts, its notes and its tasks.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::ids::{ArtifactId, AttemptId, TaskId};
use crate::project::source::LineRange;
use crate::session::{Artifact, Attempt, Body, Kind, Reference, Task};
use crate::verb::fields::{Title, flag, line, message, option, text, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::checks::RunsJson;
use crate::verb::wording::{Answer, Document, Opened, Tone, older, plain, quiet, replies, view};
use crate::world::board;

verbs! { RecordVerb;
    /// List what the session has recorded
    Artifacts { flag: bool = flag("kind"), kind: Option<Kind> = word("name") } -> Artifacts = code("artifacts", OPEN, Reads).targetable();
    /// Show an artifact in full, or some of its lines
    Show { artifact_id: Reference = line("id|title|last [kind]"), lines: Option<LineRange> = option("<first-last>") } -> Shown | ShownLines
        = code("show", OPEN, Reads).tool(&[]).targetable();
    /// Read the session's notes, steering and summaries in order
    Thread -> Notes = code("thread", OPEN, Reads).targetable();
    /// Record a plan
    Plan { text: String = text("text") } -> Recorded = code("plan", OPEN, Records).free_text().tool(&["text"]).targetable();
    /// Show the user a checklist of the task's steps
    Todo { text: String = message("checklist").about("The whole list, a step a line, after [ ], [>] (under way) or [x] (done)") } -> Todo
        = code("todo", OPEN, Records).free_text().tool(&[]).targetable()
            .own_tool("todo", "Show the user your checklist, for a task of several steps.");
    /// Record a decision
    Decision { text: String = text("text") } -> Recorded = code("decision", OPEN, Records).free_text().tool(&["text"]).targetable();
    /// Record an observation
    Observe { text: String = text("text") } -> Recorded = code("observe", OPEN, Records).free_text().tool(&["text"]).targetable();
    /// Note a task for later, or list the session's tasks
    Task { title: Option<Title> = line("title") } -> TaskAdded | SessionTasks = code("task", OPEN, Records).free_text();
}

replies! { RecordReply;
    /// Oldest first, after `omitted` older ones, as are the notes.
    Artifacts { artifacts: Vec<ListedArtifact>, omitted: usize, #[serde(skip)] kind: Option<Kind> },
    Notes { artifacts: Vec<ListedArtifact>, omitted: usize },
    /// A verification comes with its `runs`.
    Shown { #[serde(flatten)] opened: Box<Opened>, #[serde(flatten)] runs: Option<Box<RunsJson>> },
    ShownLines { id: ArtifactId, first_line: u64, lines: Vec<String>, total_lines: u64 },
    Recorded { id: ArtifactId, #[serde(skip)] kind: Kind },
    Todo { id: ArtifactId, steps: Vec<TodoStep> },
    SessionTasks { tasks: Vec<TaskRow> },
    TaskAdded { id: TaskId, title: String },
}

view! {
    ListedArtifact(artifact => &Artifact) {
        id: ArtifactId = artifact.id.clone(),
        kind: String = artifact.body.kind().to_string(),
        #[serde(skip)]
        artifact: Artifact = artifact.clone(),
    }
}

view! {
    /// A task with its latest attempt.
    TaskRow(task => &Task, attempt => Option<&Attempt>) {
        id: TaskId = task.id,
        title: String = task.title.clone(),
        attempt: Option<AttemptId> = attempt.map(|attempt| attempt.id().clone()),
        status: String = attempt.map_or(board::Status::Open, Attempt::task_status).to_string(),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TodoStep {
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

impl TodoStep {
    /// A line with no box is a step that has not begun.
    pub fn list(text: &str) -> Vec<Self> {
        let step = |line: &str| {
            let line = line.trim_start_matches(['-', '*', ' ', '\t']);
            let boxed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            let (mark, text) = boxed.filter(|(mark, _)| mark.chars().count() <= 1).unwrap_or(("", line));
            let status = match mark.trim() {
                "" => TodoStatus::Pending,
                "x" | "X" => TodoStatus::Completed,
                _ => TodoStatus::InProgress,
            };
            Self { text: text.trim().to_owned(), status }
        };
        text.lines().map(step).filter(|step| !step.text.is_empty()).collect()
    }

    fn row(&self) -> Document {
        match self.status {
            TodoStatus::Pending => plain(format!("  [ ] {}", self.text)),
            TodoStatus::InProgress => Document::of(Tone::Heading, format!("  [>] {}", self.text)),
            TodoStatus::Completed => quiet(format!("  [x] {}", self.text)),
        }
    }
}

impl RecordReply {
    pub fn shown(opened: Box<Opened>) -> Self {
        let runs = match &opened.artifact.body {
            Body::Verification(report) => Some(Box::new(RunsJson::of(report, &opened.texts))),
            _ => None,
        };
        Self::Shown { opened, runs }
    }
}

impl Answer for RecordReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Artifacts { artifacts, omitted, kind } => {
                let row = |ListedArtifact { id, artifact, .. }: &ListedArtifact| {
                    format!("{id}  {}  {}", artifact.stamp.by, artifact.body.headline())
                };
                let noun = kind.map_or("artifact".to_owned(), |kind| kind.to_string());
                let none = format!("This session has no {noun} yet.");
                older(*omitted).then(Document::rows(artifacts.iter().map(row), &none))
            }
            Self::Notes { artifacts, .. } if artifacts.is_empty() => {
                quiet("No notes yet. Add one with `code observe`, `code plan` or `code decision`.")
            }
            Self::Notes { artifacts: notes, omitted } => {
                let opened = |artifact| Opened { artifact, texts: Vec::new(), proof: None };
                older(*omitted).then(notes.iter().map(|note| opened(note.artifact.clone()).text()).collect())
            }
            Self::Shown { opened, .. } => opened.text(),
            Self::ShownLines { id, first_line, lines, total_lines } => {
                let last = first_line + lines.len() as u64 - 1;
                plain(lines.join("\n"))
                    .and(Tone::Quiet, format!("Lines {first_line}-{last} of {total_lines} in {id}."))
            }
            Self::Recorded { id, kind } => plain(format!("Recorded the {kind}: {id}")),
            Self::Todo { steps, .. } => steps.iter().map(TodoStep::row).collect(),
            Self::SessionTasks { tasks } => {
                let row = |TaskRow { id, title, attempt, status }: &TaskRow| match attempt {
                    Some(attempt) => format!("{id}  {status} ({attempt})  {title}"),
                    None => format!("{id}  {status}  {title}"),
                };
                Document::rows(
                    tasks.iter().map(row),
                    "No tasks yet. `code do <task>` gives one to the coder.",
                )
            }
            Self::TaskAdded { id, title } => plain(format!("Task {id} noted: {title}")),
        }
    }
}
