//! A sandbox's services: their processes, and evidence of what they serve.

use std::sync::Arc;

use marina_engine::base::ids::Label;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::{Change, Fault, Operation, Service};
use marina_engine::reply::{Reply, SandboxReply, ServiceView};
use marina_engine::session::{Body, Export, Intent, Kind, NoteKind};
use marina_engine::verb::Services;

use super::{Visit, publishing, reply};
use crate::context::{Permit, Scope, produced};

pub(crate) async fn handle(scope: &Scope, request: Services) -> Result<Reply, Refusal> {
    let (visit, shared) = (&Visit::begin(scope).await?, scope.shared());
    match request {
        Services::Start { name, port, argv } => {
            notice_endings(visit).await?;
            let holding = visit.holding();
            holding.running()?;
            let (id, directory) = (shared.new_id("service"), holding.directory());
            let service =
                Service { id, argv, directory, port, process: None, publication: None, probes: Vec::new() };
            visit.berth.record(Change::ServiceDefined(name.clone(), service)).await?;
            return start(visit, name).await;
        }
        Services::Restart(name) => {
            stop(visit, &name).await?;
            return start(visit, name).await;
        }
        Services::Stop(name) => stop(visit, &name).await?,
        Services::List => notice_endings(visit).await?,
        Services::Logs(name) => return reply(SandboxReply::Logs { logs: logs(visit, &name).await? }),
        Services::Probe(name, path) => return probe(visit, name, path).await,
        Services::Probes(name) => {
            let (mut probes, now) =
                (visit.holding().service(&name)?.probes.clone(), shared.seams.clock.now());
            probes.retain(|probe| now.ms_since(probe.at) <= shared.config.sandboxes.retention_ms);
            return reply(SandboxReply::Probes { probes });
        }
        Services::Screenshot(name, path) => {
            let port = serving_port(visit, &name).await?;
            let title = format!("a screenshot of {name} at {path}");
            return visit.export(Export::Screenshot, title, move |guest| guest.screenshot(port, &path)).await;
        }
        Services::Publish(name) => {
            publishing::publish(visit, &name, serving_port(visit, &name).await?).await?
        }
        Services::Revoke(name) => {
            visit.holding().service(&name)?;
            visit.berth.unpublish(&name).await?
        }
    }
    let services =
        visit.holding().services.iter().map(|(name, service)| ServiceView::of(name, service)).collect();
    reply(SandboxReply::Services { services })
}

async fn start(visit: &Visit<'_>, name: Label) -> Result<Reply, Refusal> {
    let service = visit.holding().service(&name)?.clone();
    let process = visit
        .in_guest(Operation::StartService(name.clone()), move |guest| guest.start_service(&service))
        .await?;
    visit.berth.record(Change::ServiceRunning(name.clone(), process)).await?;
    let logs = if process.is_some() { String::new() } else { logs(visit, &name).await? };
    reply(SandboxReply::Started { service: ServiceView::of(&name, visit.holding().service(&name)?), logs })
}

async fn stop(visit: &Visit<'_>, name: &Label) -> Result<(), Refusal> {
    visit.berth.unpublish(name).await?;
    let Some(process) = visit.holding().service(name)?.process else { return Ok(()) };
    visit.in_guest(Operation::StopService(name.clone()), move |guest| guest.stop_service(process)).await?;
    visit.berth.record(Change::ServiceRunning(name.clone(), None)).await
}

async fn logs(visit: &Visit<'_>, name: &Label) -> Result<String, Refusal> {
    let service = visit.holding().service(name)?.clone();
    visit.in_guest(Operation::ReadLog(name.clone()), move |guest| guest.service_logs(&service)).await
}

/// Records the services that have ended by themselves. Their ports may go to anything, so their publications end.
async fn notice_endings(visit: &Visit<'_>) -> Result<(), Refusal> {
    let services = visit.holding().services;
    let processes: Vec<_> = services.values().filter_map(|service| service.process).collect();
    if processes.is_empty() {
        return Ok(());
    }
    let living = visit.in_guest(Operation::SurveyServices, move |guest| guest.living(processes)).await?;
    for (name, _) in services
        .into_iter()
        .filter(|(_, service)| service.process.is_some_and(|process| !living.contains(&process)))
    {
        visit.berth.unpublish(&name).await?;
        visit.berth.record(Change::ServiceRunning(name, None)).await?;
    }
    Ok(())
}

async fn serving_port(visit: &Visit<'_>, name: &Label) -> Result<u16, Refusal> {
    let port = visit.holding().service(name)?.port.ok_or_else(|| Fault::NoPort(name.clone()))?;
    notice_endings(visit).await?;
    Ok(visit
        .holding()
        .service(name)?
        .process
        .map(|_| port)
        .ok_or_else(|| Fault::ServiceStopped(name.clone()))?)
}

async fn probe(visit: &Visit<'_>, name: Label, path: String) -> Result<Reply, Refusal> {
    let (shared, holding) = (visit.scope.shared(), visit.holding());
    let port =
        holding.running().and(holding.service(&name)?.port.ok_or_else(|| Fault::NoPort(name.clone())))?;
    let (intent, now) = (
        Intent::Sandbox(Operation::Probe { service: name.clone(), path: path.clone() }),
        shared.seams.clock.now(),
    );
    let effect = |permit: Arc<Permit>| async move {
        let probe = visit.berth.in_guest(&permit, move |guest| guest.probe(port, &path, now)).await?;
        let note = Body::Note {
            kind: NoteKind::Observation,
            text: format!("Probe of {name}, {}\n{}", probe.headline(), probe.body),
        };
        visit.berth.record(Change::Probed(name, probe.clone())).await?;
        Ok((produced(shared.new_artifact_id(Kind::Observation), note).0, probe))
    };
    reply(SandboxReply::Probe { probe: visit.scope.perform(intent, effect).await? })
}
