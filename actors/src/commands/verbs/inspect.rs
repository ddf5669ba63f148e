//! Looking at the workspace and the session. These record nothing, so they wait for no sync.

use marina_engine::agents::conversation::Sight;
use marina_engine::base::refusal::Refusal;
use marina_engine::project::recipe;
use marina_engine::project::source::{GitState, Landing, LineRange};
use marina_engine::reply::{Readiness, Reply, Status, Uncertain};
use marina_engine::session::{Body, Intent, PatchState};

use crate::approvals;
use crate::context::Scope;
use crate::evidence::changes::{remember, sight};

pub(super) async fn status(scope: &Scope) -> Result<Reply, Refusal> {
    let (attempt, is_later) = scope.session.read(|session| {
        let attempt = session.attempts().last();
        let latest = session
            .receipt(None)
            .map(|(id, _)| id)
            .filter(|id| session.receipt(attempt).is_none_or(|(own, _)| own != *id));
        let is_later = latest
            .and_then(|id| session.artifact(id))
            .zip(attempt)
            .is_some_and(|(receipt, attempt)| receipt.stamp.at >= attempt.started);
        (attempt.map(|attempt| attempt.id().clone()), is_later)
    });
    let observed = scope.observe(attempt.as_ref()).await;
    let observed_later = if is_later { Some(scope.observe(None).await) } else { None };
    let uncertain = uncertain(scope).await?;
    let mentions = scope.shared().threads().await?.read(|threads| threads.jobs().len());
    let pause = approvals::pause(scope.shared(), &scope.shared().approvals().await?, &scope.id);
    Ok(Reply::Status(Box::new(scope.session.read(|session| {
        let attempt = attempt.and_then(|id| session.attempt(&id));
        let bodies = session.artifacts().iter().map(|artifact| &artifact.body);
        Status {
            session: scope.shared().config.placed(session),
            placement: scope.placement.clone(),
            data_roots: scope.shared().seams.effects.data_roots(),
            attempt: attempt.cloned(),
            evidence: session.evidence(attempt, &observed),
            later_evidence: observed_later.map(|observed| session.evidence(None, &observed)),
            running: session.pending().values().cloned().collect(),
            pause,
            mentions,
            uncertain,
            team: session.team().cloned(),
            writer: session.writer().cloned(),
            pending_patches: bodies
                .filter(|body| matches!(body, Body::Patch { state: PatchState::Pending, .. }))
                .count(),
        }
    }))))
}

async fn uncertain(scope: &Scope) -> Result<Vec<Uncertain>, Refusal> {
    let mut found = Vec::new();
    for effect in scope.session.read(|session| session.uncertain().to_vec()) {
        let Intent::Write { files, .. } = effect.intent.clone() else {
            found.push(Uncertain { effect, files: Vec::new(), leftovers: Vec::new() });
            continue;
        };
        let on_disk = scope.in_folder(move |folder| {
            let paths: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
            let landings = files.iter().map(|file| {
                folder.hash(&file.path).map_or(Landing::Neither, |now| file.landing(now.as_ref()))
            });
            Ok(Uncertain {
                effect,
                leftovers: folder.leftovers(&paths),
                files: paths.into_iter().zip(landings).collect(),
            })
        });
        found.push(on_disk.await?);
    }
    Ok(found)
}

pub(super) async fn readiness(scope: &Scope) -> Result<Box<Readiness>, Refusal> {
    let recipe = scope.workspace.read(|workspace| workspace.recipes().get(recipe::DEFAULT).cloned());
    let steps = recipe.clone().map(|recipe| recipe.0).unwrap_or_default();
    let (git, project, obstacle, confined, instructions) = scope
        .in_folder(move |folder| {
            let git = folder.git_state()?;
            let changed =
                if let GitState::Repository { changed, .. } = &git { changed.as_slice() } else { &[] };
            let (project, obstacle) = (folder.detect(changed), folder.obstacle(&steps, changed));
            Ok((git, project, obstacle, folder.confinement(), folder.instructions(".")))
        })
        .await?;
    Ok(Box::new(Readiness {
        root: scope.root(),
        git,
        project,
        recipe,
        obstacle,
        model: scope.caller.choose_model(),
        runner: super::runner::view(scope, scope.placement.clone()).await?,
        confined,
        instructions,
    }))
}

pub(super) async fn read(scope: &Scope, path: String, range: Option<LineRange>) -> Result<Reply, Refusal> {
    let mut excerpt = scope.in_folder(move |folder| folder.read(&path, range)).await?;
    // Rewriting a file from part of it, or from a copy with its key masked, would lose the rest.
    let is_whole = excerpt.is_whole()
        && !excerpt.lines.iter().any(|line| scope.shared().ground.codec.holds_secret(line));
    let was_whole =
        sight(scope, &excerpt.path).is_some_and(|sight| sight.is_whole && sight.hash == excerpt.hash);
    remember(
        scope,
        [(excerpt.path.clone(), Sight { hash: excerpt.hash.clone(), is_whole: is_whole || was_whole })],
    );
    scope.screen(&mut excerpt.lines);
    Ok(Reply::Excerpt(excerpt))
}

pub(super) async fn search(scope: &Scope, query: String, path: Option<String>) -> Result<Reply, Refusal> {
    let mut matches = scope.in_folder(move |folder| folder.search(&query, path.as_deref())).await?;
    scope.screen(matches.hits.iter_mut().map(|hit| &mut hit.text));
    Ok(Reply::Matches(matches))
}

/// Without Git, the session's first checkpoint stands in for HEAD.
pub(super) async fn diff(scope: &Scope, path: Option<String>) -> Result<Reply, Refusal> {
    let first = scope.session.read(|session| {
        session.artifacts().iter().find_map(|artifact| match &artifact.body {
            Body::Checkpoint { tree, .. } => Some((artifact.id.clone(), tree.clone())),
            _ => None,
        })
    });
    let mut reply = scope
        .in_folder(move |folder| match (folder.diff(path.as_deref()), first) {
            (Err(Refusal::NoBaseline), Some((id, tree))) => Ok(Reply::Diff {
                diff: folder.compare(&tree, &folder.snapshot()?.tree, path.as_deref())?,
                since: Some(id),
            }),
            (Ok(diff), _)
                if let Some(path) =
                    path.as_ref().filter(|path| diff.files.is_empty() && !folder.exists(path)) =>
            {
                Err(Refusal::Outside(format!("`{path}` does not exist. `code files` lists what does.")))
            }
            (diff, _) => Ok(Reply::Diff { diff: diff?, since: None }),
        })
        .await?;
    if let Reply::Diff { diff, .. } = &mut reply {
        scope.screen([&mut diff.text]);
    }
    Ok(reply)
}
