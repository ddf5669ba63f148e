//! What a project's sessions leave for the next, and what a new attempt is told of it.

use std::fmt::Write;

use marina_engine::base::gate::Gate;
use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::head_and_tail;
use marina_engine::world::pool::{self, Command, Kind, Memory, Pool, USUAL_IMPORTANCE};

use crate::context::{Scope, Shared};
use crate::runtime::registry::{Handle, workspace_key};

/// So that one long memory leaves room for others.
const BYTES_OF_ONE: usize = limits::BRIEFED_MEMORY_BYTES / 2;

pub(crate) async fn of_project(shared: &Shared, root: &str) -> Result<Handle<Pool>, Refusal> {
    shared.actors.get(&format!("project:{}", workspace_key(&shared.config.filed(root)))).await
}

pub(crate) async fn of_resident(shared: &Shared, name: &Name) -> Result<Handle<Pool>, Refusal> {
    shared.actors.get(&format!("resident:{name}")).await
}

pub(crate) async fn recall(
    shared: &Shared,
    memories: Vec<Memory>,
    query: String,
) -> Result<Vec<Memory>, Refusal> {
    if memories.is_empty() {
        return Ok(memories);
    }
    let now = shared.clock.now();
    shared.services.blocking(move || pool::recall(memories, &query, now)).await
}

/// Why only with `code.exec`: other residents' coders read the pool, and act on what they read.
pub(crate) async fn deposit(scope: &Scope, summary: &str) -> Result<(), Refusal> {
    if summary.is_empty() || !scope.authority().holds(Gate::Exec) {
        return Ok(());
    }
    let text = head_and_tail(summary, limits::MESSAGE_BYTES).into_owned();
    let remember = Command::Remember { kind: Kind::Summary, text, importance: USUAL_IMPORTANCE };
    match of_project(scope.shared(), &scope.root()).await?.execute(&scope.caller.name, remember).await {
        Ok(_) | Err(Refusal::Full { .. }) => Ok(()),
        Err(why) => Err(why),
    }
}

/// The project's memories and the caller's own notes that bear on `task`, but for those `withheld`.
pub(crate) async fn briefing(scope: &Scope, task: &str, withheld: &[&str]) -> Result<String, Refusal> {
    let (shared, mut memories) = (scope.shared(), Vec::new());
    for pool in [of_project(shared, &scope.root()).await?, of_resident(shared, &scope.caller.name).await?] {
        memories.extend(pool.read(|pool| pool.memories().to_vec()));
    }
    memories.retain(|memory| !withheld.contains(&memory.text.as_str()));
    let mut briefing = String::new();
    for memory in recall(shared, memories, head_and_tail(task, limits::MESSAGE_BYTES).into_owned()).await? {
        let label = match memory.kind {
            Kind::Note => "Note".to_owned(),
            Kind::Summary => "Earlier work".to_owned(),
            Kind::Skill(name) => format!("Skill {name}"),
        };
        let line = format!("- {label}: {}", head_and_tail(&memory.text, BYTES_OF_ONE));
        if briefing.len() + line.len() < limits::BRIEFED_MEMORY_BYTES {
            let _ = write!(briefing, "\n{line}");
        }
    }
    if !briefing.is_empty() {
        briefing.insert_str(0, "\n\nFrom the project's memory, which may be out of date:");
    }
    Ok(briefing)
}
