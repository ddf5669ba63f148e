//! A sandbox's services: their processes, and evidence of what they serve.

use std::sync::Arc;

use marina_engine::base::ids::Label;
use marina_engine::base::refusal::{Refusal, SandboxFault};
use marina_engine::isolation::sandbox::{Change, Operation, Service};
use marina_engine::session::{Body, Export, Intent, NoteKind};
use marina_engine::verb::{Page, Reply, ServiceCommand, ServiceReply, ServiceVerb, ServiceView};

use super::{SandboxTurn, publishing, reply};
use crate::context::{Permit, Scope};

pub(crate) async fn handle(scope: &Scope, verb: ServiceVerb) -> Result<Reply, Refusal> {
    let (turn, shared) = (&SandboxTurn::begin(scope).await?, scope.shared());
    let path_of = |page: Option<Page>| page.map_or("/".to_owned(), |page| page.0);
    match verb {
        ServiceVerb::Start { name, command: ServiceCommand { port, argv } } => {
            shared.services.codec.require_no_secret(&argv.to_string())?;
            notice_endings(turn).await?;
            let holding = turn.holding();
            holding.running()?;
            let (id, directory) = (shared.new_id("service"), holding.directory());
            let service =
                Service { id, argv, directory, port, process: None, publication: None, probes: Vec::new() };
            turn.sandbox.record(Change::ServiceDefined(name.clone(), service)).await?;
            return start(turn, name).await;
        }
        ServiceVerb::Restart { name } => {
            stop(turn, &name).await?;
            return start(turn, name).await;
        }
        ServiceVerb::Stop { name } => stop(turn, &name).await?,
        ServiceVerb::List => notice_endings(turn).await?,
        ServiceVerb::Logs { name } => return reply(ServiceReply::Logs { logs: logs(turn, &name).await? }),
        ServiceVerb::Probe { name, page } => return probe(turn, name, path_of(page)).await,
        ServiceVerb::Probes { name } => {
            let (mut probes, now) = (turn.holding().service(&name)?.probes.clone(), shared.clock.now());
            probes.retain(|probe| now.ms_since(probe.at) <= shared.config.sandboxes.retention_ms);
            return reply(ServiceReply::Probes { probes });
        }
        ServiceVerb::Screenshot { name, page } => {
            let path = path_of(page);
            let port = serving_port(turn, &name).await?;
            let title = format!("a screenshot of {name} at {path}");
            return turn.export(Export::Screenshot, title, move |guest| guest.screenshot(port, &path)).await;
        }
        ServiceVerb::Publish { name } => {
            publishing::publish(turn, &name, serving_port(turn, &name).await?).await?
        }
        ServiceVerb::Revoke { name } => {
            turn.holding().service(&name)?;
            turn.sandbox.unpublish(&name).await?
        }
    }
    let services =
        turn.holding().services.iter().map(|(name, service)| ServiceView::of(name, service)).collect();
    reply(ServiceReply::Services { services })
}

async fn start(turn: &SandboxTurn<'_>, name: Label) -> Result<Reply, Refusal> {
    let service = turn.holding().service(&name)?.clone();
    let operation = Operation::StartService(name.clone());
    let process = turn.in_guest(operation, move |guest| guest.start_service(&service)).await?;
    turn.sandbox.record(Change::ServiceRunning(name.clone(), process)).await?;
    let logs = if process.is_some() { String::new() } else { logs(turn, &name).await? };
    let service = ServiceView::of(&name, turn.holding().service(&name)?);
    reply(ServiceReply::ServiceStarted { service, logs })
}

async fn stop(turn: &SandboxTurn<'_>, name: &Label) -> Result<(), Refusal> {
    turn.sandbox.unpublish(name).await?;
    let Some(process) = turn.holding().service(name)?.process else { return Ok(()) };
    turn.in_guest(Operation::StopService(name.clone()), move |guest| guest.stop_service(process)).await?;
    turn.sandbox.record(Change::ServiceRunning(name.clone(), None)).await
}

async fn logs(turn: &SandboxTurn<'_>, name: &Label) -> Result<String, Refusal> {
    let service = turn.holding().service(name)?.clone();
    turn.in_guest(Operation::ReadLog(name.clone()), move |guest| guest.service_logs(&service)).await
}

/// Records the services that have ended by themselves. Their ports may go to anything, so their publications end.
async fn notice_endings(turn: &SandboxTurn<'_>) -> Result<(), Refusal> {
    let services = turn.holding().services;
    let processes: Vec<_> = services.values().filter_map(|service| service.process).collect();
    if processes.is_empty() {
        return Ok(());
    }
    let living = turn.in_guest(Operation::SurveyServices, move |guest| guest.living(processes)).await?;
    let has_ended = |service: &Service| service.process.is_some_and(|process| !living.contains(&process));
    for (name, _) in services.into_iter().filter(|(_, service)| has_ended(service)) {
        turn.sandbox.unpublish(&name).await?;
        turn.sandbox.record(Change::ServiceRunning(name, None)).await?;
    }
    Ok(())
}

async fn serving_port(turn: &SandboxTurn<'_>, name: &Label) -> Result<u16, Refusal> {
    let port = turn.holding().service(name)?.port.ok_or_else(|| SandboxFault::NoPort(name.clone()))?;
    notice_endings(turn).await?;
    turn.holding().service(name)?.process.ok_or_else(|| SandboxFault::ServiceStopped(name.clone()))?;
    Ok(port)
}

async fn probe(turn: &SandboxTurn<'_>, name: Label, path: String) -> Result<Reply, Refusal> {
    let (shared, holding) = (turn.scope.shared(), turn.holding());
    let port = holding
        .running()
        .and(holding.service(&name)?.port.ok_or_else(|| SandboxFault::NoPort(name.clone())))?;
    let intent = Intent::Sandbox(Operation::Probe { service: name.clone(), path: path.clone() });
    let now = shared.clock.now();
    let effect = |permit: Arc<Permit>| async move {
        let probe = turn.sandbox.in_guest(&permit, move |guest| guest.probe(port, &path, now)).await?;
        let text = format!("Probe of {name}, {}\n{}", probe.headline(), probe.body);
        turn.sandbox.record(Change::Probed(name, probe.clone())).await?;
        Ok((turn.scope.produce(Body::Note { kind: NoteKind::Observation, text }).0, probe))
    };
    reply(ServiceReply::Probe { probe: turn.scope.perform(intent, effect).await? })
}
