//! Sandboxes, their projects and their services.

use super::{Document, Tone, time};
use crate::base::text::names;
use crate::reply::{ProjectView, SandboxReply, SandboxView, ServiceView};

pub(super) fn reply(reply: &SandboxReply) -> Document {
    let plain = |text: String| Document::of(Tone::Plain, text);
    match reply {
        SandboxReply::Status { sandbox, is_in_use } => {
            let next = match (sandbox, is_in_use) {
                (None, true) => {
                    "This session's commands are refused until there is one, or until `code sandbox local`."
                }
                (None, false) => "",
                (Some(_), true) => "This session's commands run there. Its files are not the workspace's.",
                (Some(_), false) => "`code sandbox use` runs this session's commands there.",
            };
            Document::rows(
                sandbox.iter().map(sandbox_row),
                "There is no sandbox. `code sandbox start` makes one.",
            )
            .and(Tone::Quiet, next)
        }
        SandboxReply::Network { mode: None } => {
            plain("Network: provider-owned. Marina has verified nothing about it.".to_owned())
        }
        SandboxReply::Network { mode: Some(mode) } if mode == "none" => plain(
            "Network: none, verified with the engine. MARINA_SANDBOX_NETWORK=on gives a new sandbox one."
                .to_owned(),
        ),
        SandboxReply::Network { mode: Some(mode) } => {
            plain(format!("Network: {mode}, verified with the engine. Nothing limits what it reaches."))
        }
        SandboxReply::Credentials { bindings } => {
            Document::rows(bindings.clone(), "No credential is bound to the sandbox.")
        }
        SandboxReply::Inventory { sandboxes } => {
            Document::rows(sandboxes.iter().map(sandbox_row), "Nobody has a sandbox.")
        }
        SandboxReply::Reclaimed { reclaimed, is_confirmed } => {
            let is_pending = !is_confirmed && !reclaimed.is_empty();
            Document::rows(reclaimed.iter().map(sandbox_row), "No sandbox is due to hibernate.").and(
                Tone::Quiet,
                if is_pending { "`code sandbox ops reclaim confirm` hibernates these." } else { "" },
            )
        }
        SandboxReply::Projects { projects } => Document::rows(
            projects.iter().map(project_row),
            "No projects yet. `code project init <name>` starts one.",
        ),
        SandboxReply::Project { project, changes, is_exported } => {
            let (tone, state) = if *is_exported {
                (Tone::Quiet, "No unexported work.")
            } else {
                (Tone::Warning, "It has unexported work.")
            };
            plain(project_row(project)).and(Tone::Plain, changes).and(tone, state)
        }
        SandboxReply::Diff { diff } if diff.is_empty() => {
            Document::of(Tone::Quiet, "No tracked file has changed.")
        }
        SandboxReply::Diff { diff } => Document::of(Tone::Diff, diff),
        SandboxReply::Forgotten { forgotten } if forgotten.is_empty() => {
            Document::of(Tone::Quiet, "No project is stale.")
        }
        SandboxReply::Forgotten { forgotten } => plain(format!("Removed: {}", names(forgotten))),
        SandboxReply::Services { services } => Document::rows(
            services.iter().map(service_row),
            "No services yet. `code service start <name> -- <command>` starts one.",
        ),
        SandboxReply::Started { service, logs } => plain(service_row(service))
            .and(Tone::Bad, if service.is_running { "" } else { "It ended at once." })
            .and(Tone::Plain, logs),
        SandboxReply::Logs { logs } if logs.is_empty() => {
            Document::of(Tone::Quiet, "It has printed nothing.")
        }
        SandboxReply::Logs { logs } => plain(logs.clone()),
        SandboxReply::Probe { probe } => {
            Document::of(if probe.is_healthy() { Tone::Good } else { Tone::Bad }, probe.headline())
                .and(Tone::Plain, &probe.body)
        }
        SandboxReply::Probes { probes } => Document::rows(
            probes.iter().map(|probe| format!("{}  {}", time(probe.at), probe.headline())),
            "It has no recent probe.",
        ),
    }
}

fn sandbox_row(
    SandboxView { id, owner, provider, image, state, directory, used_at }: &SandboxView,
) -> String {
    format!("{id}  {state}  {owner}'s, {provider} {image}, in {directory}, last used {}", time(*used_at))
}

fn project_row(project: &ProjectView) -> String {
    let state = match (project.is_stale, project.is_active) {
        (true, _) => "  stale: `code project reconcile` forgets it",
        (false, true) => "  active",
        (false, false) => "",
    };
    format!("{}  {}{state}", project.name, project.origin)
}

fn service_row(service: &ServiceView) -> String {
    let ServiceView { id, name, command, .. } = service;
    let state = if service.is_running { "running" } else { "stopped" };
    let port = service.port.map(|port| format!(", port {port}")).unwrap_or_default();
    let published =
        |(url, end)| format!("\n  Published at {url} until {}, or until this Marina ends.", time(end));
    format!(
        "{name}  {id}  {state}{port}  {command}{}",
        service.url.as_ref().zip(service.expires_at).map(published).unwrap_or_default()
    )
}
