//! Looking at the session, and at whether its workspace is ready.

use marina_engine::base::refusal::Refusal;
use marina_engine::project::recipe;
use marina_engine::project::source::{GitState, Landing};
use marina_engine::session::{Artifact, Body, Intent, PatchState};
use marina_engine::verb::{Readiness, Reply, Status, StatusReply, StatusVerb, Uncertain};

use crate::approvals;
use crate::context::Scope;
use crate::runtime::seams::Folder;

pub(crate) async fn handle(scope: &Scope, verb: StatusVerb) -> Result<Reply, Refusal> {
    match verb {
        StatusVerb::Status => status(scope).await,
        StatusVerb::History => {
            let history = scope.read(|session| session.history().iter().cloned().collect());
            Ok(StatusReply::History { history }.into())
        }
        StatusVerb::Doctor => Ok(StatusReply::Doctor(readiness(scope).await?).into()),
        StatusVerb::Onboard => Ok(StatusReply::Onboard(readiness(scope).await?).into()),
    }
}

async fn status(scope: &Scope) -> Result<Reply, Refusal> {
    let (attempt, is_later) = scope.read(|session| {
        let attempt = session.attempts().last();
        let latest = session.receipt(None).map(|(id, _)| id);
        let other = latest.filter(|id| session.receipt(attempt).is_none_or(|(own, _)| own != *id));
        let receipt = other.and_then(|id| session.artifact(id));
        let is_later = receipt.zip(attempt).is_some_and(|(receipt, own)| receipt.stamp.at >= own.started);
        (attempt.map(|attempt| attempt.id().clone()), is_later)
    });
    let observed = scope.observe(attempt.as_ref()).await;
    let observed_later = if is_later { Some(scope.observe(None).await) } else { None };
    let uncertain = uncertain(scope).await?;
    let mentions = scope.shared().threads().await?.read(|threads| threads.jobs().len());
    let pause = approvals::pause(scope.shared(), &scope.shared().approvals().await?, &scope.id);
    Ok(StatusReply::Status(Box::new(scope.read(|session| {
        let attempt = attempt.and_then(|id| session.attempt(&id));
        let is_pending = |it: &&Artifact| matches!(it.body, Body::Patch { state: PatchState::Pending, .. });
        Status {
            session: scope.shared().config.placed(session),
            placement: scope.placement.clone(),
            data_roots: scope.shared().effects.data_roots(),
            attempt: attempt.cloned(),
            evidence: session.evidence(attempt, &observed),
            later_evidence: observed_later.map(|observed| session.evidence(None, &observed)),
            running: session.pending().values().cloned().collect(),
            pause,
            mentions,
            uncertain,
            team: session.team().cloned(),
            writer: session.writer().cloned(),
            pending_patches: session.artifacts().iter().filter(is_pending).count(),
        }
    })))
    .into())
}

async fn uncertain(scope: &Scope) -> Result<Vec<Uncertain>, Refusal> {
    let mut found = Vec::new();
    for effect in scope.read(|session| session.uncertain().to_vec()) {
        let Intent::Write { files, .. } = effect.intent.clone() else {
            found.push(Uncertain { effect, files: Vec::new(), leftovers: Vec::new() });
            continue;
        };
        let on_disk = scope.in_folder(move |folder| {
            let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
            let landings = files.iter().map(|file| {
                folder.files().hash(&file.path).map_or(Landing::Neither, |now| file.landing(now.as_ref()))
            });
            let leftovers = folder.files().leftovers(&paths);
            Ok(Uncertain { effect, leftovers, files: paths.into_iter().zip(landings).collect() })
        });
        found.push(on_disk.await?);
    }
    Ok(found)
}

async fn readiness(scope: &Scope) -> Result<Box<Readiness>, Refusal> {
    let recipe = scope.workspace.read(|workspace| workspace.recipes().get(recipe::DEFAULT).cloned());
    let steps = recipe.clone().map(|recipe| recipe.0).unwrap_or_default();
    let (root, model) = (scope.root(), scope.caller.choose_model());
    let runner = super::tools::runner_view(scope, scope.placement.clone()).await?;
    let look = move |folder: &dyn Folder| {
        let (files, git) = (folder.files(), folder.files().git_state()?);
        let changed = if let GitState::Repository { changed, .. } = &git { changed.as_slice() } else { &[] };
        let (project, obstacle) = (files.detect(changed), files.obstacle(&steps, changed));
        let (confined, instructions) = (files.confinement(), files.instructions("."));
        Ok(Readiness { root, git, project, recipe, obstacle, model, runner, confined, instructions })
    };
    scope.in_folder(look).await.map(Box::new)
}
