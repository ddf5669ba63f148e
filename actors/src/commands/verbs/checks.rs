//! The verbs that run commands, verifications and recipes.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::order::{Order, Target};
use marina_engine::project::check::{Argv, Check, CheckKind, Step};
use marina_engine::project::options::{Choices, Options, Scope as Tests};
use marina_engine::project::recipe::{DEFAULT, Recipe};
use marina_engine::project::{allowlist, workspace};
use marina_engine::reply::Reply;
use marina_engine::session::{Attempt, Body, Command, Intent, Kind};

use crate::context::{Attendance, Scope, produced};
use crate::evidence::checking::{self, Bench, Delivery};
use crate::evidence::ownership;

pub(super) async fn run(scope: &Scope, step: Step) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let steps = [step.clone()];
    let ran = scope.perform(Intent::Run(step), |permit| async move {
        let bench = Bench { permit: &permit, site: scope.folder.live() };
        let (changed, options) = (
            checking::changed_paths(scope, None).await?,
            Options { scope: Tests::Full, ..Options::default() },
        );
        let plan = bench.plan(&steps, &changed, options).await??;
        let check = plan.checks.into_iter().next().ok_or(Refusal::Internal("a step named no command"))?;
        allowlist::admit(&check)?;
        let result = ownership::as_check(scope, bench.run(check)).await?;
        Ok(produced(scope.shared().new_artifact_id(Kind::Output), Body::Output(result)))
    });
    scope.open_artifact(&ran.await?).await.map(Reply::Checked)
}

/// Its gate or its approval has been seen to. Whatever it does, it is never a check.
pub(super) async fn run_unlisted(scope: &Scope, argv: Argv) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let ran = scope.perform(Intent::Run(Step::Command(argv.clone())), |permit| async move {
        let bench = Bench { permit: &permit, site: scope.folder.live() };
        let result = ownership::as_command(scope, bench.run(Check::new(CheckKind::Other, argv))).await?;
        Ok(produced(scope.shared().new_artifact_id(Kind::Output), Body::Output(result)))
    });
    scope.open_artifact(&ran.await?).await.map(Reply::Checked)
}

/// A worker and its crew start from what their attempt pinned, and wait for the verdict.
pub(super) async fn verify(
    scope: &Scope,
    target: Target,
    name: Option<&str>,
    choices: Choices,
    background: bool,
) -> Result<Reply, Refusal> {
    let attempt = own_attempt(scope);
    let delivery = match &target {
        Target::Delivery { manifest } => Some(Delivery::read(scope, manifest.clone()).await?),
        Target::Live | Target::Candidate => None,
    };
    let recipe = match (&delivery, &attempt) {
        (Some(delivery), _) => delivery.manifest.checks.clone(),
        (None, Some(attempt)) if name.is_none() => attempt.recipe(),
        (None, _) => scope.workspace.read(|workspace| workspace.recipe(name.unwrap_or(DEFAULT)))?,
    };
    let usual = match &attempt {
        Some(attempt) => {
            attempt.last_order.as_ref().map_or(attempt.assignment.options, |order| order.options)
        }
        None => Options::default().with(scope.shared().config.verify_defaults),
    };
    let mut options = usual.with(choices);
    if delivery.is_some() {
        options = Options { dependencies: options.dependencies, ..Options::default() };
    }
    let is_awaited = !background || attempt.is_some() || scope.caller.is_hosted();
    if !is_awaited {
        scope.session.read(|session| session.require_lock(&scope.caller.name))?;
    }
    let attendance = if is_awaited { Attendance::Awaited } else { Attendance::Background };
    checking::verify(scope, Order { target, recipe, options }, delivery, attendance).await
}

fn own_attempt(scope: &Scope) -> Option<Attempt> {
    let name = &scope.caller.name;
    scope
        .session
        .read(|session| session.require_worker(name).or_else(|_| session.require_roster(name)).ok().cloned())
}

pub(super) fn recipes(scope: &Scope) -> Reply {
    Reply::Recipes(scope.workspace.read(|workspace| workspace.recipes().clone().into_iter().collect()))
}

/// A worker's recipe is for its own attempt, and never outlasts it.
pub(super) async fn save_recipe(scope: &Scope, name: String, recipe: Recipe) -> Result<Reply, Refusal> {
    if scope.session.read(|session| session.header().creator != scope.caller.name) {
        scope.execute(Command::ChooseRecipe(recipe.clone())).await?;
        return Ok(Reply::RecipeSaved { name: DEFAULT.to_owned(), recipe });
    }
    let save = workspace::Command::SaveRecipe { name: name.clone(), recipe: recipe.clone() };
    scope.workspace.execute(&scope.caller.name, save).await?;
    Ok(Reply::RecipeSaved { name, recipe })
}

pub(super) async fn delete_recipe(scope: &Scope, name: String) -> Result<Reply, Refusal> {
    scope.session.read(|session| session.require_owner(&scope.caller.name))?;
    scope.workspace.execute(&scope.caller.name, workspace::Command::DeleteRecipe(name.clone())).await?;
    Ok(Reply::RecipeDeleted { name })
}
