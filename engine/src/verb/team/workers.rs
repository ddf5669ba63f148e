//! Workers, their worktrees and races. A native agent runs unconfined with the operator's own environment, so all
//! these verbs are the operator's.

use schemars::JsonSchema;
use serde::Serialize;

use crate::agents::ledger::Money;
use crate::agents::native::Runtime;
use crate::base::aggregate::Timestamp;
use crate::base::ids::{AttemptId, Name, SessionId};
use crate::base::limits;
use crate::base::text::names;
use crate::session::{Contract, Mode};
use crate::verb::code::TaskTerms;
use crate::verb::fields::{Fault, FromText, Given, Group, Param, from_text, line, option, text, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{OPERATE, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, older, plain, replies, seconds, spoken, time};
use crate::verb::world::{AgentState, Presence};

verbs! { WorkerVerb;
    /// List the workers, and who else is here
    List -> Workers = code("agents", OPERATE, Reads).immediate();
    /// Replay what a worker was told, said and did
    Show { worker: String = word("worker") } -> WorkerLog = code("agents show", OPERATE, Reads).immediate();
    /// Give your tasks to a worker, starting it if a runtime is named; marina goes back
    Use { agent: String = line("worker or runtime"), model: Option<String> = option("<model>") } -> Worker | Home
        = code("agents use", OPERATE, Acts).free_text();
    /// Start a worker in a new worktree of HEAD
    Spawn {
        runtime: Runtime = word("claude|codex|pi|opencode|marina|acp:…"),
        name: Option<String> = word("name"),
        model: Option<String> = option("<model>")
    } -> Worker = code("agents spawn", OPERATE, Acts).free_text();
    /// Start a stopped worker on its old conversation; no task is sent
    Resume { stopped: String = word("worker or id") } -> Worker = code("agents resume", OPERATE, Acts).free_text();
    /// End a worker's task; its changes and its process stay
    Stop { worker: String = word("worker") } -> Stopped = code("agents stop", OPERATE, Records).immediate().free_text();
    /// End a worker's process, and remove its worktree if all there is merged
    End { worker: String = word("worker") } -> Worker = code("agents end", OPERATE, Acts).free_text();
    /// Bring a worktree's work into the project folder, whole or not at all
    Merge { worker: String = word("worker") } -> Changed = code("merge", OPERATE, Acts);
    /// Have several coders do one task in worktrees, and verify each result
    Race { race: Race } -> Racing = code("race", OPERATE, Acts).free_text();
}

replies! { WorkerReply;
    Worker { worker: Box<WorkerView>, notes: Vec<String> },
    Workers { workers: Vec<WorkerView>, omitted: usize, others: Vec<Presence> },
    WorkerLog { worker: Box<WorkerView>, entries: Vec<Logged> },
    Home { session: SessionId },
    Racing { workers: Vec<Name>, notes: Vec<String> },
    Race { racers: Vec<Racer> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    pub text: String,
    pub runtimes: Vec<Runtime>,
    pub contract: Contract,
}

from_text! { text:
    Runtime => text.parse().map_err(Fault::Form);
}

impl Group for Race {
    fn params() -> Vec<Param> {
        vec![
            option("checks|candidate").optional("verification"),
            option("<time>").optional("budget"),
            text("task with marina,claude,…").of::<String>("text"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let TaskTerms { text, contract, .. } = Group::read(given)?;
        let (task, list) = text
            .rsplit_once(" with ")
            .ok_or_else(|| Fault::Form("End it with `with` and the runtimes.".to_owned()))?;
        let runtimes =
            list.split(',').map(|word| Runtime::from_text(word.trim())).collect::<Result<Vec<_>, _>>()?;
        if runtimes.len() > limits::RACERS {
            return Err(Fault::Form(format!("A race has at most {} runtimes.", limits::RACERS)));
        }
        if contract.verification == Some(Mode::Delivery) {
            return Err(Fault::Form("A race is verified by checks or candidate.".to_owned()));
        }
        let contract = Contract {
            verification: contract.verification.or(Some(Mode::Checks)),
            unattended: true,
            ..contract
        };
        Ok(Self { text: task.trim().to_owned(), runtimes, contract })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerView {
    pub name: Name,
    pub runtime: String,
    pub model: Option<String>,
    pub state: AgentState,
    pub session: SessionId,
    /// The agent's own id for it.
    pub conversation: Option<String>,
    pub directory: String,
    pub is_in_worktree: bool,
    pub is_removed: bool,
    pub is_selected: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Logged {
    /// A model's conversation keeps no times.
    pub at: Option<Timestamp>,
    /// `told`, `said`, `did`, `got`, `failed`, `allowed`, `denied` or `exited`.
    pub kind: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Racer {
    pub name: Name,
    pub attempt: Option<AttemptId>,
    pub is_verified: bool,
    pub verdict: String,
    /// Why it is not verified.
    pub reason: Option<String>,
    pub proof: Option<String>,
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    pub duration_ms: u64,
    #[serde(rename = "costUsd", serialize_with = "dollars")]
    #[schemars(with = "Option<f64>")]
    pub cost: Option<Money>,
}

fn dollars<S: serde::Serializer>(cost: &Option<Money>, serializer: S) -> Result<S::Ok, S::Error> {
    cost.map(Money::dollars).serialize(serializer)
}

impl Answer for WorkerReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Race { racers } => racers.iter().any(|racer| racer.is_verified),
            Self::Worker { .. } | Self::Workers { .. } | Self::WorkerLog { .. } => true,
            Self::Home { .. } | Self::Racing { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Worker { worker, notes } => plain(row(worker)).and(Tone::Quiet, notes.join("\n")),
            Self::Workers { workers, omitted, others } => older(*omitted).then(list(workers, others)),
            Self::WorkerLog { worker, entries } => log(worker, entries),
            Self::Home { session } => plain(format!("Tasks go to Marina's coder, in {session}.")),
            Self::Racing { workers, notes } => {
                plain(format!("Racing: {}, each in a worktree of its own.", names(workers)))
                    .and(Tone::Warning, notes.join("\n"))
            }
            Self::Race { racers } => race(racers),
        }
    }
}

fn list(workers: &[WorkerView], others: &[Presence]) -> Document {
    let row = |worker: &WorkerView| format!("{} {}", if worker.is_selected { '*' } else { ' ' }, row(worker));
    let others = names(others.iter().map(|other| format!("{} ({})", other.name, other.kind)));
    Document::rows(
        workers.iter().map(row),
        "No workers yet. `/use claude` starts one; so do codex, pi and opencode.",
    )
    .and(Tone::Quiet, if others.is_empty() { others } else { format!("Also here: {others}") })
}

fn log(worker: &WorkerView, entries: &[Logged]) -> Document {
    Document::of(Tone::Heading, row(worker))
        .maybe(Tone::Quiet, worker.conversation.as_ref().map(|id| format!("Conversation: {id}")))
        .then(Document::rows(
            entries.iter().map(logged),
            "Nothing is recorded. Marina's own coder has `code history`.",
        ))
}

pub(in crate::verb) fn logged(Logged { at, kind, text }: &Logged) -> String {
    spoken(at.map_or((*kind).to_owned(), |at| format!("{}  {kind}", time(at))), text)
}

fn race(racers: &[Racer]) -> Document {
    let cells = |racer: &Racer| {
        let size = format!("{} · +{} −{}", racer.files, racer.added, racer.removed);
        let cost = racer.cost.map_or("unknown".to_owned(), |cost| cost.to_string());
        [
            racer.name.to_string(),
            racer.verdict.clone(),
            racer.proof.clone().unwrap_or("none".to_owned()),
            size,
            seconds(racer.duration_ms),
            cost,
        ]
    };
    let heading = ["Worker", "Verdict", "Proof", "Files", "Time", "Cost"].map(str::to_owned);
    let rows: Vec<[String; 6]> = [heading].into_iter().chain(racers.iter().map(cells)).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let tones = racers.iter().map(|racer| if racer.is_verified { Tone::Good } else { Tone::Warning });
    let mut document = Document::default();
    for (row, tone) in rows.iter().zip([Tone::Heading].into_iter().chain(tones)) {
        let padded = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}  ", widest(column)));
        document.push(tone, padded.collect::<String>().trim_end());
    }
    let reasons = racers.iter().filter_map(|racer| Some(spoken(&racer.name, racer.reason.as_ref()?)));
    document
        .then(Document::rows(reasons, ""))
        .and(Tone::Quiet, "`/use <worker>` and `/diff` show a result, and `code merge <worker>` takes it.")
}

fn row(worker: &WorkerView) -> String {
    let place = match (worker.is_removed, worker.is_in_worktree) {
        (true, _) => "no worktree any more".to_owned(),
        (false, true) => format!("in the worktree {}", worker.directory),
        (false, false) => "in the project folder".to_owned(),
    };
    let model = worker.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    format!("{}  {}  {}{model}  {place}", worker.name, worker.state, worker.runtime)
}
