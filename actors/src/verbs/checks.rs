//! Running commands, verifications and recipes.

use std::collections::BTreeSet;

use marina_engine::check::{Check, NotReady, Plan, Step};
use marina_engine::ids::ArtifactId;
use marina_engine::recipe::Recipe;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Notice, Reply};
use marina_engine::session::{Body, Draft, Intent, Kind, Observed};
use marina_engine::source::{ChangeKind, FileChange, GitState, TreeId};
use marina_engine::verdict::{CheckResult, State, Subject, Verdict};
use marina_engine::verification::{Command, Event, Verification};
use marina_engine::{allowlist, workspace};

use crate::registry::Handle;
use crate::scope::{Permit, Scope};

pub(super) async fn run(scope: &Scope, step: Step) -> Result<Reply, Refusal> {
    let _turn = scope.workspace.turn().await;
    let effect = |permit: std::sync::Arc<Permit>| {
        let steps = vec![step.clone()];
        async move {
            let changed = uncommitted(scope).await?;
            let plan = plan(scope, &permit, steps, changed).await?.map_err(|why| Refusal::Outside(why.0))?;
            let check = plan.checks.into_iter().next().ok_or(Refusal::Internal("a step named no command"))?;
            allowlist::classify(&check.argv)?;
            let body = Body::Output(run_check(scope, &permit, check).await?);
            Ok(Draft { id: scope.shared().new_artifact_id(Kind::Output), body })
        }
    };
    let id = scope.produce(Intent::Run(step.clone()), effect).await?;
    scope.open_artifact(&id).await.map(Reply::Checked)
}

/// A worker always runs the recipe that its attempt started with.
pub(super) async fn verify(scope: &Scope, name: Option<&str>) -> Result<Reply, Refusal> {
    let pinned = scope.session.read(|session| {
        session.require_worker(&scope.caller.name).map(|attempt| attempt.assignment.recipe.clone())
    });
    let recipe = match (name, pinned) {
        (Some(name), _) => scope.workspace.read(|workspace| workspace.recipe(name))?,
        (None, Ok(pinned)) => pinned,
        (None, Err(_)) => scope.workspace.read(workspace::Workspace::default_recipe),
    };
    let (id, by) = (scope.shared().new_artifact_id(Kind::Verification), &scope.caller.name);
    while let Err(refusal) = scope.workspace.execute(by, workspace::Command::Admit(id.clone())).await {
        let Refusal::VerificationRunning(running) = refusal else { return Err(refusal) };
        scope.workspace.until(|workspace| workspace.verifying() != Some(&running)).await;
    }
    let intent = Intent::Verify { id: id.clone(), recipe: recipe.clone() };
    let produced =
        scope.produce(intent, |permit| async move { request(scope, &permit, id, recipe).await }).await;
    scope.workspace.execute(by, workspace::Command::Release).await?;
    scope.open_artifact(&produced?).await.map(Reply::Checked)
}

/// Takes one verification request from its first event to its verdict.
async fn request(scope: &Scope, permit: &Permit, id: ArtifactId, recipe: Recipe) -> Result<Draft, Refusal> {
    let (request, by) = (scope.shared().verifications.get(&id.0).await?, &scope.caller.name);
    request.execute(by, Command::Request { session: scope.id.clone(), recipe: recipe.clone() }).await?;
    let last = check_live(scope, permit, &request, recipe).await;
    request
        .execute(by, last.unwrap_or_else(|why| Command::GiveUp(Verdict::new(State::Error, why.to_string()))))
        .await?;
    let report =
        request.read(Verification::report).ok_or(Refusal::Internal("a verification has no verdict"))?;
    Ok(Draft { id, body: Body::Verification(report) })
}

/// Runs the checks between two hashes of the source, and returns the command that ends the request.
async fn check_live(
    scope: &Scope,
    permit: &Permit,
    request: &Handle<Verification>,
    recipe: Recipe,
) -> Result<Command, Refusal> {
    let by = &scope.caller.name;
    let before = scope.observe().await;
    let since_start = attempt_changes(scope, &before).await?;
    let changed = match &since_start {
        Some(files) => files.iter().map(|file| file.path.clone()).collect(),
        None => uncommitted(scope).await?,
    };
    match plan(scope, permit, recipe.0, changed).await? {
        Ok(plan) => request.execute(by, Command::Adopt(plan)).await?,
        Err(_) if permit.cancel.is_cancelled() => {
            return Ok(Command::GiveUp(Verdict::new(State::Error, "stopped")));
        }
        Err(NotReady(reason)) => return Ok(Command::GiveUp(Verdict::new(State::NotRun, reason))),
    };
    loop {
        let _turn = scope.workspace.turn().await;
        let Some(Event::CheckStarted(check)) = request.execute(by, Command::StartNextCheck).await?.pop()
        else {
            break;
        };
        request.execute(by, Command::FinishCheck(run_check(scope, permit, check).await?)).await?;
    }
    Ok(Command::Conclude(match before {
        Ok(before) => bind(scope, before, &since_start.unwrap_or_default()).await?,
        Err(reason) => Subject::Unknown { reason },
    }))
}

/// Finds out which bytes the checks that just ended were about.
async fn bind(scope: &Scope, before: TreeId, since_start: &[FileChange]) -> Result<Subject, Refusal> {
    let after = match scope.observe().await {
        Ok(tree) => tree,
        Err(reason) => return Ok(Subject::Unknown { reason }),
    };
    let changes = changes(scope, before, after.clone()).await?;
    let added = |files: &[FileChange]| -> Vec<String> {
        files.iter().filter(|file| file.kind == ChangeKind::Added).map(|file| file.path.clone()).collect()
    };
    scope.workspace.execute(&scope.caller.name, workspace::Command::NoteByProducts(added(&changes))).await?;
    let mut by_products: BTreeSet<String> = scope.workspace.read(|workspace| workspace.by_products().clone());
    // What appeared during the attempt without being written through Marina came from its commands.
    by_products.extend(added(since_start));
    scope.session.read(|session| {
        let written = session.active().map(|attempt| session.written_paths(attempt.id())).unwrap_or_default();
        by_products.retain(|path| !written.contains(path.as_str()));
    });
    Ok(Subject::live(after, &changes, &by_products))
}

/// What the active attempt has changed so far.
async fn attempt_changes(scope: &Scope, now: &Observed) -> Result<Option<Vec<FileChange>>, Refusal> {
    match (scope.session.read(|session| session.active().map(|attempt| attempt.assignment.base.clone())), now)
    {
        (Some(base), Ok(now)) => changes(scope, base, now.clone()).await.map(Some),
        _ => Ok(None),
    }
}

async fn changes(scope: &Scope, from: TreeId, to: TreeId) -> Result<Vec<FileChange>, Refusal> {
    scope.in_folder(move |folder| folder.compare(&from, &to, None)).await.map(|diff| diff.files)
}

async fn uncommitted(scope: &Scope) -> Result<Vec<String>, Refusal> {
    Ok(match scope.in_folder(|folder| folder.git_state()).await? {
        GitState::Repository { changed, .. } => changed,
        GitState::NoRepository | GitState::Unavailable { .. } => Vec::new(),
    })
}

async fn plan(
    scope: &Scope,
    permit: &Permit,
    steps: Vec<Step>,
    changed: Vec<String>,
) -> Result<Result<Plan, NotReady>, Refusal> {
    let cancel = permit.cancel.clone();
    scope.in_folder(move |folder| Ok(folder.plan(&steps, &changed, &cancel))).await
}

async fn run_check(scope: &Scope, permit: &Permit, check: Check) -> Result<CheckResult, Refusal> {
    scope.announce(Notice::CheckStarted { by: scope.caller.name.clone(), argv: check.argv.clone() });
    let cancel = permit.cancel.clone();
    let (ran, check) = scope.in_folder(move |folder| Ok((folder.run(&check, &cancel), check))).await?;
    let output = scope.shared().store_text(ran.output).await?;
    Ok(CheckResult { check, exit: ran.exit, duration_ms: ran.duration_ms, tests: ran.tests, output })
}

pub(super) fn recipes(scope: &Scope) -> Reply {
    Reply::Recipes(scope.workspace.read(|workspace| workspace.recipes().clone().into_iter().collect()))
}

pub(super) async fn save_recipe(scope: &Scope, name: String, recipe: Recipe) -> Result<Reply, Refusal> {
    let save = workspace::Command::SaveRecipe { name: name.clone(), recipe: recipe.clone() };
    scope.workspace.execute(&scope.caller.name, save).await?;
    Ok(Reply::RecipeSaved { name, recipe })
}

pub(super) async fn delete_recipe(scope: &Scope, name: String) -> Result<Reply, Refusal> {
    scope.workspace.execute(&scope.caller.name, workspace::Command::DeleteRecipe(name.clone())).await?;
    Ok(Reply::RecipeDeleted { name })
}
