//! Native agents through the real binary: the real programs, with a cleared environment, a temporary home and only
//! a loopback model.

mod harnesses;
mod one_shot;
mod terminal;
mod worktrees;

use marina_scripted_model::{Agent, ScriptedModel, Step};

use crate::support::project::*;

const AGENTS: [Agent; 3] = [Agent::Claude, Agent::Codex, Agent::Pi];

/// The line that holds the bug, and the same line mended.
fn lines() -> (String, String) {
    (format!("    Some({BUG})"), format!("    Some({CURE})"))
}

/// Runs `test` for each agent that is installed. The agent is never run with the developer's own home.
fn for_each(agents: &[Agent], test: impl Fn(Agent, Project)) {
    for &agent in
        agents.iter().filter(|agent| available(&["sh", "-c", &format!("command -v {}", agent.program())]))
    {
        test(agent, Project::discount());
    }
}

fn script(project: &mut Project, agent: Agent, steps: Vec<Step>) -> ScriptedModel {
    let model = ScriptedModel::start(steps);
    project.env.extend(agent.set_up(&model, project.home()));
    model
}

fn flags(agent: Agent) -> Vec<&'static str> {
    ["--agent", agent.program()]
        .into_iter()
        .chain(agent.model().into_iter().flat_map(|model| ["--model", model]))
        .collect()
}

/// It reads the source, which Claude must, and replaces a line.
fn replace(project: &Project, agent: Agent, old: &str, new: &str) -> Vec<Step> {
    let path = project.root.join("src/lib.rs");
    vec![agent.read(&path), agent.edit(&path, old, new)]
}

/// A program on the project's PATH, before any other of that name.
fn install(project: &mut Project, name: &str, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    let folder = project.scratch.path().join("bin");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    project.set("PATH", &format!("{}:{}", folder.display(), project.env["PATH"]));
}
