//! A sandbox's projects. Work that was not exported is never left or deleted unasked.

use marina_engine::base::ids::Label;
use marina_engine::base::limits;
use marina_engine::base::refusal::{Refusal, SandboxFault};
use marina_engine::base::text::names;
use marina_engine::isolation::sandbox::{Change, Operation, Project};
use marina_engine::session::{Body, Export, Kind, Reference};
use marina_engine::verb::{Origin, ProjectReply, ProjectVerb, ProjectView, Reply};
use marina_sandbox::{Guest, ProjectTrees};

use super::{SandboxTurn, reply};
use crate::context::Scope;

pub(crate) async fn handle(scope: &Scope, verb: ProjectVerb) -> Result<Reply, Refusal> {
    let turn = &SandboxTurn::begin(scope).await?;
    match verb {
        ProjectVerb::List => {}
        ProjectVerb::Init { name } => {
            add(turn, name, "started empty".to_owned(), |guest, name| guest.init_project(name)).await?
        }
        ProjectVerb::Clone { origin: Origin { name, url } } => {
            let origin = format!("cloned from {url}");
            add(turn, name, origin, move |guest, name| guest.clone_project(name, &url)).await?
        }
        ProjectVerb::Import { name, source } => {
            let archive = read_archive(scope, source.clone()).await?;
            let origin = format!("imported from {source}");
            add(turn, name, origin, move |guest, name| guest.import_project(name, &archive)).await?
        }
        ProjectVerb::Switch { name } => {
            turn.holding().project(&name)?;
            if let Some(active) = turn.holding().active.filter(|active| *active != name) {
                require_exported(turn, &active, String::new()).await?;
            }
            turn.sandbox.record(Change::ProjectChosen(name)).await?
        }
        ProjectVerb::Status => {
            let (name, project) = active(turn)?;
            let (trees, changes) = survey(turn, &name).await?;
            let view = ProjectView::all(&turn.holding()).find(|view| view.is_active);
            let (is_exported, project) = (trees.whole == project.saved, view.ok_or(SandboxFault::NoProject)?);
            return reply(ProjectReply::Project { project, changes, is_exported });
        }
        ProjectVerb::Diff => {
            let (name, project) = active(turn)?;
            let diff = turn.in_guest(Operation::DiffProject(name.clone()), move |guest| {
                guest.diff_project(&name, &project.base)
            });
            return reply(ProjectReply::ProjectDiff { diff: diff.await? });
        }
        ProjectVerb::Export { archive: is_archive } => return export(turn, is_archive).await,
        ProjectVerb::Delete { name, confirm: is_confirmed, discard: discards } => {
            turn.holding().project(&name)?;
            if !is_confirmed {
                let command = format!("code project delete {name} confirm");
                return Err(SandboxFault::Unconfirmed(format!("the project {name}"), command).into());
            } else if !discards {
                let other_way = format!(", and `code project delete {name} discard confirm` throws it away");
                require_exported(turn, &name, other_way).await?;
            }
            let doomed = name.clone();
            turn.in_guest(Operation::DeleteProject(name.clone()), move |guest| guest.delete_project(&doomed))
                .await?;
            return forget(turn, vec![name]).await;
        }
        ProjectVerb::Reconcile => {
            let holding = turn.holding();
            let stale = ProjectView::all(&holding).filter(|view| view.is_stale);
            return forget(turn, stale.map(|view| view.name).collect()).await;
        }
    }
    reply(ProjectReply::Projects { projects: ProjectView::all(&turn.holding()).collect() })
}

/// The new project becomes the active one, so it is refused if that would leave unexported work behind.
async fn add(
    turn: &SandboxTurn<'_>,
    name: Label,
    origin: String,
    make: impl FnOnce(Guest<'_>, &Label) -> Result<ProjectTrees, Refusal> + Send + 'static,
) -> Result<(), Refusal> {
    let holding = turn.holding();
    let project = Project { sandbox: holding.running()?.id.clone(), origin, ..Project::default() };
    turn.sandbox.check(Change::ProjectAdded(name.clone(), project.clone()))?;
    if let Some(active) = &holding.active {
        require_exported(turn, active, String::new()).await?;
    }
    let made = name.clone();
    let ProjectTrees { tracked, whole } =
        turn.in_guest(Operation::MakeProject(name.clone()), move |guest| make(guest, &made)).await?;
    let project = Project { base: tracked, saved: whole, ..project };
    turn.sandbox.record(Change::ProjectAdded(name.clone(), project)).await?;
    turn.sandbox.record(Change::ProjectChosen(name)).await
}

/// The trees are taken first, so that what changes meanwhile stays unexported.
async fn export(turn: &SandboxTurn<'_>, is_archive: bool) -> Result<Reply, Refusal> {
    let (name, Project { base, .. }) = active(turn)?;
    let (ProjectTrees { tracked, whole }, _) = survey(turn, &name).await?;
    let (exported, now) = (name.clone(), tracked.clone());
    let (reply, saved) = if is_archive {
        let title = format!("an archive of {name}");
        (turn.export(Export::Archive, title, move |guest| guest.export_archive(&exported)).await?, whole)
    } else if tracked == base {
        return Err(Refusal::Declined(
            "No tracked file has changed. `code project export archive` keeps untracked ones too.".to_owned(),
        ));
    } else {
        let rest =
            if tracked == whole { "" } else { ", without what is untracked, stashed or on other branches" };
        let export = move |guest: Guest<'_>| guest.export_patch(&exported, &base, &now);
        (turn.export(Export::Patch, format!("a patch of {name}{rest}"), export).await?, tracked)
    };
    turn.sandbox.record(Change::ProjectSaved(name, saved)).await.map(|()| reply)
}

async fn forget(turn: &SandboxTurn<'_>, forgotten: Vec<Label>) -> Result<Reply, Refusal> {
    for name in &forgotten {
        turn.sandbox.record(Change::ProjectForgotten(name.clone())).await?;
    }
    reply(ProjectReply::ProjectsRemoved { forgotten })
}

fn active(turn: &SandboxTurn<'_>) -> Result<(Label, Project), SandboxFault> {
    let holding = turn.holding();
    let name = holding.running().and(holding.active.clone().ok_or(SandboxFault::NoProject))?;
    Ok((name.clone(), holding.project(&name)?.clone()))
}

async fn survey(turn: &SandboxTurn<'_>, name: &Label) -> Result<(ProjectTrees, String), Refusal> {
    let name = name.clone();
    turn.in_guest(Operation::SurveyProject(name.clone()), move |guest| guest.survey_project(&name)).await
}

async fn require_exported(turn: &SandboxTurn<'_>, name: &Label, other_way: String) -> Result<(), Refusal> {
    if is_exported(turn, name).await? {
        Ok(())
    } else {
        Err(SandboxFault::Unexported(name.clone(), other_way).into())
    }
}

/// A project whose folder a command has removed has nothing left to lose.
async fn is_exported(turn: &SandboxTurn<'_>, name: &Label) -> Result<bool, Refusal> {
    let (looked_at, saved) = (name.clone(), turn.holding().project(name)?.saved.clone());
    let is_exported = turn.in_guest(Operation::SurveyProject(name.clone()), move |guest| {
        Ok(!guest.has_project(&looked_at)? || guest.survey_project(&looked_at)?.0.whole == saved)
    });
    is_exported.await
}

/// What would go with the sandbox, as words that follow "every file in it". A sleeping one cannot be looked into.
pub(super) async fn at_risk(turn: &SandboxTurn<'_>) -> String {
    let (holding, mut unexported, mut unknown) = (turn.holding(), Vec::new(), Vec::new());
    for (name, _) in holding.projects.iter().filter(|(_, project)| holding.holds(project)) {
        match is_exported(turn, name).await {
            Ok(true) => {}
            Ok(false) => unexported.push(name),
            Err(_) => unknown.push(name),
        }
    }
    let parts =
        [("the", unexported), ("any", unknown)].into_iter().filter(|(_, projects)| !projects.is_empty());
    parts.map(|(which, projects)| format!(", with {which} unexported work of {}", names(projects))).collect()
}

/// The store checks a blob against its digest as it reads it.
async fn read_archive(scope: &Scope, source: String) -> Result<Vec<u8>, Refusal> {
    let reference = if source == "last" { Reference::Last(None) } else { Reference::Named(source.clone()) };
    match scope.find_artifact(&reference, Some(Kind::ProjectArchive)).map(|artifact| artifact.body) {
        Ok(Body::Export { blob, .. }) => {
            let store = scope.shared().store.clone();
            scope.shared().services.blocking(move || store.blob(&blob)).await?
        }
        Err(unknown) if !source.contains(['.', '/']) => Err(unknown),
        _ => Ok(scope.in_folder(move |own| own.files().read_bytes(&source, limits::ARCHIVE_BYTES)).await?.0),
    }
}
