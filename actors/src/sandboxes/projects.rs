//! A sandbox's projects. Work that was not exported is never left or deleted unasked.

use marina_engine::base::ids::Label;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::{Change, Fault, Operation, Project};
use marina_engine::reply::{ProjectView, Reply, SandboxReply};
use marina_engine::session::{Body, Export, Kind, Reference};
use marina_engine::verb::Projects;
use marina_sandbox::{Guest, Standing};

use super::{Visit, reply};
use crate::context::Scope;

pub(crate) async fn handle(scope: &Scope, request: Projects) -> Result<Reply, Refusal> {
    let visit = &Visit::begin(scope).await?;
    match request {
        Projects::List => {}
        Projects::Init(name) => {
            add(visit, name, "started empty".to_owned(), |guest, name| guest.init_project(name)).await?
        }
        Projects::Clone(name, url) => {
            add(visit, name, format!("cloned from {url}"), move |guest, name| guest.clone_project(name, &url))
                .await?
        }
        Projects::Import(name, source) => {
            let archive = read_archive(scope, source.clone()).await?;
            add(visit, name, format!("imported from {source}"), move |guest, name| {
                guest.import_project(name, &archive)
            })
            .await?
        }
        Projects::Switch(name) => {
            visit.holding().project(&name)?;
            if let Some(active) = visit.holding().active.filter(|active| *active != name) {
                require_exported(visit, &active, String::new()).await?;
            }
            visit.berth.record(Change::ProjectChosen(name)).await?
        }
        Projects::Status => {
            let (name, project) = active(visit)?;
            let (standing, changes) = survey(visit, &name).await?;
            let view =
                ProjectView::all(&visit.holding()).find(|view| view.is_active).ok_or(Fault::NoProject)?;
            return reply(SandboxReply::Project {
                project: view,
                changes,
                is_exported: standing.whole == project.saved,
            });
        }
        Projects::Diff => {
            let (name, project) = active(visit)?;
            let diff = visit.in_guest(Operation::DiffProject(name.clone()), move |guest| {
                guest.diff_project(&name, &project.base)
            });
            return reply(SandboxReply::Diff { diff: diff.await? });
        }
        Projects::Export { is_archive } => return export(visit, is_archive).await,
        Projects::Delete { name, is_confirmed, discards } => {
            visit.holding().project(&name)?;
            if !is_confirmed {
                return Err(Fault::Unconfirmed(
                    format!("the project {name}"),
                    format!("code project delete {name} confirm"),
                )
                .into());
            } else if !discards {
                require_exported(
                    visit,
                    &name,
                    format!(", and `code project delete {name} discard confirm` throws it away"),
                )
                .await?;
            }
            let doomed = name.clone();
            visit
                .in_guest(Operation::DeleteProject(name.clone()), move |guest| guest.delete_project(&doomed))
                .await?;
            return forget(visit, vec![name]).await;
        }
        Projects::Reconcile => {
            let stale = ProjectView::all(&visit.holding())
                .filter(|view| view.is_stale)
                .map(|view| view.name)
                .collect();
            return forget(visit, stale).await;
        }
    }
    reply(SandboxReply::Projects { projects: ProjectView::all(&visit.holding()).collect() })
}

/// The new project becomes the active one, so it is refused if that would leave unexported work behind.
async fn add(
    visit: &Visit<'_>,
    name: Label,
    origin: String,
    make: impl FnOnce(Guest<'_>, &Label) -> Result<Standing, Refusal> + Send + 'static,
) -> Result<(), Refusal> {
    let holding = visit.holding();
    let project = Project { sandbox: holding.running()?.id.clone(), origin, ..Project::default() };
    visit.berth.check(Change::ProjectAdded(name.clone(), project.clone()))?;
    if let Some(active) = &holding.active {
        require_exported(visit, active, String::new()).await?;
    }
    let made = name.clone();
    let Standing { tracked, whole } =
        visit.in_guest(Operation::MakeProject(name.clone()), move |guest| make(guest, &made)).await?;
    visit
        .berth
        .record(Change::ProjectAdded(name.clone(), Project { base: tracked, saved: whole, ..project }))
        .await?;
    visit.berth.record(Change::ProjectChosen(name)).await
}

/// The trees are taken first, so that what changes meanwhile stays unexported.
async fn export(visit: &Visit<'_>, is_archive: bool) -> Result<Reply, Refusal> {
    let (name, Project { base, .. }) = active(visit)?;
    let (Standing { tracked, whole }, _) = survey(visit, &name).await?;
    let (exported, now) = (name.clone(), tracked.clone());
    let (reply, saved) = if is_archive {
        (
            visit
                .export(Export::Archive, format!("an archive of {name}"), move |guest| {
                    guest.export_archive(&exported)
                })
                .await?,
            whole,
        )
    } else if tracked == base {
        return Err(Refusal::Outside(
            "No tracked file has changed. `code project export archive` keeps untracked ones too.".to_owned(),
        ));
    } else {
        let title = format!(
            "a patch of {name}{}",
            if tracked == whole { "" } else { ", without what is untracked, stashed or on other branches" }
        );
        (
            visit
                .export(Export::Patch, title, move |guest| guest.export_patch(&exported, &base, &now))
                .await?,
            tracked,
        )
    };
    visit.berth.record(Change::ProjectSaved(name, saved)).await.map(|()| reply)
}

async fn forget(visit: &Visit<'_>, forgotten: Vec<Label>) -> Result<Reply, Refusal> {
    for name in &forgotten {
        visit.berth.record(Change::ProjectForgotten(name.clone())).await?;
    }
    reply(SandboxReply::Forgotten { forgotten })
}

fn active(visit: &Visit<'_>) -> Result<(Label, Project), Fault> {
    let holding = visit.holding();
    let name = holding.running().and(holding.active.clone().ok_or(Fault::NoProject))?;
    Ok((name.clone(), holding.project(&name)?.clone()))
}

async fn survey(visit: &Visit<'_>, name: &Label) -> Result<(Standing, String), Refusal> {
    let name = name.clone();
    visit.in_guest(Operation::SurveyProject(name.clone()), move |guest| guest.survey_project(&name)).await
}

/// A project whose folder a command has removed has nothing left to lose.
async fn require_exported(visit: &Visit<'_>, name: &Label, other_way: String) -> Result<(), Refusal> {
    let (looked_at, saved) = (name.clone(), visit.holding().project(name)?.saved.clone());
    let is_exported = visit.in_guest(Operation::SurveyProject(name.clone()), move |guest| {
        Ok(!guest.has_project(&looked_at)? || guest.survey_project(&looked_at)?.0.whole == saved)
    });
    if is_exported.await? { Ok(()) } else { Err(Fault::Unexported(name.clone(), other_way).into()) }
}

/// The store checks a blob against its digest as it reads it.
async fn read_archive(scope: &Scope, source: String) -> Result<Vec<u8>, Refusal> {
    let reference = if source == "last" { Reference::Last(None) } else { Reference::Named(source.clone()) };
    let found = scope.session.read(|session| {
        session.find(&reference, Some(Kind::ProjectArchive)).map(|artifact| artifact.body.clone())
    });
    match found {
        Ok(Body::Export { blob, .. }) => {
            let store = scope.shared().seams.store.clone();
            scope.shared().ground.blocking(move || store.blob(&blob)).await?
        }
        Err(unknown) if !source.contains(['.', '/']) => Err(unknown),
        _ => scope.in_folder(move |folder| Ok(folder.read_bytes(&source, limits::ARCHIVE_BYTES)?.0)).await,
    }
}
