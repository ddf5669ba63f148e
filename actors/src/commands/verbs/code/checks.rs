//! The verbs that run commands, verifications and recipes.

use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::order::{CheckOrder, Target};
use marina_engine::project::check::Step;
use marina_engine::project::options::{Choices, Options, Scope as Tests};
use marina_engine::project::recipe::{DEFAULT, Recipe};
use marina_engine::project::shell::Shell;
use marina_engine::project::{allowlist, workspace};
use marina_engine::session::{Attempt, Body, Command, Intent};
use marina_engine::verb::{CheckReply, CheckVerb, RecipeView, Reply, Runnable, Selectors};

use super::{baseline, shell};
use crate::context::{Attendance, Scope};
use crate::evidence::checking::{self, CheckRunner, Delivery};
use crate::evidence::ownership;
use crate::sandboxes;

pub(crate) async fn handle(scope: &Scope, verb: CheckVerb) -> Result<Reply, Refusal> {
    match verb {
        CheckVerb::Run { command: Runnable::Listed(step) }
        | CheckVerb::Test { command: Some(Selectors(step)) } => run(scope, step).await,
        CheckVerb::Run { command: Runnable::Unlisted(argv, _) } => {
            shell::run(scope, Shell::of_program(argv)).await
        }
        CheckVerb::Run { command: Runnable::InSandbox(argv) } => Box::pin(sandboxes::run(scope, argv)).await,
        CheckVerb::Test { command: None } => run(scope, Step::Test { arguments: Vec::new() }).await,
        CheckVerb::Lint => run(scope, Step::Lint).await,
        CheckVerb::Typecheck => run(scope, Step::Typecheck).await,
        CheckVerb::Build => run(scope, Step::Build).await,
        CheckVerb::DashboardBuild => run(scope, Step::DashboardBuild).await,
        CheckVerb::Verify { target: Target::Live, choices } => {
            verify(scope, Target::Live, None, choices, false).await
        }
        CheckVerb::Verify { target, choices } => verify(scope, target, None, choices, true).await,
        CheckVerb::VerifyStart { choices } => verify(scope, Target::Live, None, choices, true).await,
        CheckVerb::VerifyCandidate { choices } => verify(scope, Target::Candidate, None, choices, true).await,
        CheckVerb::VerifyDelivery { path, choices } => {
            verify(scope, Target::Delivery { manifest: path }, None, choices.0, true).await
        }
        CheckVerb::RunRecipe { title, choices } => {
            verify(scope, Target::Live, Some(&title.to_lowercase()), choices, false).await
        }
        CheckVerb::Recipes => {
            let recipes =
                scope.workspace.read(|workspace| workspace.recipes().iter().map(RecipeView::of).collect());
            Ok(CheckReply::Recipes { recipes }.into())
        }
        CheckVerb::SaveRecipe { title, command } => save_recipe(scope, title.0, command.0).await,
        CheckVerb::DeleteRecipe { title } => delete_recipe(scope, title.to_lowercase()).await,
        CheckVerb::Baseline => baseline::show(scope).await,
        CheckVerb::AcceptFailures => baseline::accept(scope).await,
        CheckVerb::ClearBaseline => baseline::clear(scope).await,
    }
}

async fn run(scope: &Scope, step: Step) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let steps = [step.clone()];
    let ran = scope.perform(Intent::Run(step), |permit| async move {
        let runner = CheckRunner { permit: &permit, site: scope.folder.sites().live() };
        let changed = checking::changed_paths(scope, None).await?;
        let options = Options { scope: Tests::Full, ..Options::default() };
        let plan = runner.plan(&steps, &changed, options).await??;
        let check = plan.checks.into_iter().next().ok_or(Refusal::Internal("a step named no command"))?;
        allowlist::admit(&check)?;
        let result = ownership::as_check(scope, runner.run(check)).await?;
        Ok(scope.produce(Body::Output(Box::new(result))))
    });
    scope.open_artifact(&ran.await?).await.map(Reply::from)
}

/// An assignee and its crew start from what their attempt pinned, and wait for the verdict.
async fn verify(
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
        scope.read(|session| session.require_lock(&scope.caller.name))?;
    }
    let attendance = if is_awaited { Attendance::Awaited } else { Attendance::Background };
    checking::verify(scope, CheckOrder { target, recipe, options }, delivery, attendance).await
}

fn own_attempt(scope: &Scope) -> Option<Attempt> {
    let name = &scope.caller.name;
    scope.read(|session| session.require_assignee(name).or(session.require_roster(name)).ok().cloned())
}

/// An assignee's recipe is for its own attempt, and never outlasts it.
async fn save_recipe(scope: &Scope, name: String, recipe: Recipe) -> Result<Reply, Refusal> {
    scope.learn_secrets().await?;
    scope.shared().services.codec.require_no_secret(&recipe.to_string())?;
    if scope.read(|session| session.header().creator != scope.caller.name) {
        scope.execute(Command::ChooseRecipe(recipe.clone())).await?;
        return Ok(CheckReply::RecipeSaved(RecipeView::of((&DEFAULT.to_owned(), &recipe))).into());
    }
    let save = workspace::Command::SaveRecipe { name: name.clone(), recipe: recipe.clone() };
    scope.workspace.execute(&scope.caller.name, save).await?;
    Ok(CheckReply::RecipeSaved(RecipeView::of((&name, &recipe))).into())
}

async fn delete_recipe(scope: &Scope, name: String) -> Result<Reply, Refusal> {
    scope.require_owner()?;
    scope.workspace.execute(&scope.caller.name, workspace::Command::DeleteRecipe(name.clone())).await?;
    Ok(CheckReply::RecipeDeleted { name }.into())
}
