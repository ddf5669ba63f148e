//! Running commands and checks, and choosing which checks count.

use crate::base::gate::Gate;
use crate::base::ids::ArtifactId;
use crate::base::refusal::Refusal;
use crate::base::text::headline;
use crate::evidence::order::Target;
use crate::evidence::verdict::State;
use crate::project::check::{Argv, Step};
use crate::project::options::Choices;
use crate::project::recipe::Recipe;
use crate::project::{allowlist, recipe};
use crate::session::Body;
use crate::verb::Reply;
use crate::verb::fields::{
    Fault, Form, FromText, Given, Group, Param, from_text, not, option, rest, unspelt, word,
};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, When, code, verbs};
use crate::verb::wording::checks::Detail;
use crate::verb::wording::{Answer, Document, Opened, artifacts, plain, quiet, replies, view};

verbs! { CheckVerb;
    /// Run test, lint, typecheck, build or any program, with no shell
    Run { command: Runnable = rest("command") } -> Checked
        = code("run", EXEC, Acts).also(&[(Gate::Unrestricted, When::ExecModeAsks)]).tool(&["command"]).targetable();
    /// Run the project's tests
    Test { command: Option<Selectors> = rest("selectors") } -> Checked = code("test", EXEC, Acts).targetable();
    /// Run the project's linter
    Lint -> Checked = code("lint", EXEC, Acts).targetable();
    /// Run the project's type checker
    Typecheck -> Checked = code("typecheck", EXEC, Acts).targetable();
    /// Build the project
    Build -> Checked = code("build", EXEC, Acts).targetable();
    /// Run the package script of that name
    DashboardBuild -> Checked = code("dashboard:build", EXEC, Acts).targetable();
    /// Run the project's checks and record the verdict
    Verify { target: Target, choices: Choices } -> Checked | Admitted
        = code("verify", EXEC, Acts).aliases(&["verify live"]).tool(&[]).targetable()
            .own_tool("verify", "Run the project's checks and record the verdict. Nothing else verifies a change.");
    /// Do the same in the background
    VerifyStart { choices: Choices } -> Checked | Admitted = code("verify start", EXEC, Acts).targetable();
    /// Capture the source as a Git tree and check that, in the background
    VerifyCandidate { choices: Choices } -> Checked | Admitted = code("verify candidate", EXEC, Acts).targetable();
    /// Check a manifest's files alone in a clean directory, in the background
    VerifyDelivery { path: String = Param::new(Form::Keyed("manifest"), "<path>"), choices: Installing } -> Checked | Admitted
        = code("verify delivery", EXEC, Acts).targetable();
    /// List the saved recipes
    Recipes -> Recipes = code("recipe", OPEN, Reads).aliases(&["recipe list", "recipes"]).targetable();
    /// Save a chain of checks; `verify` runs the one named default
    SaveRecipe { title: RecipeName = word("name"), command: Chain = rest("step then step…") } -> RecipeSaved
        = code("recipe save", EXEC, Records).also(&[(Gate::Unrestricted, When::RecipeNeedsTrust)]).tool(&[]).targetable();
    /// Run a saved recipe, or the one named detected
    RunRecipe { title: String = word("name"), choices: Choices } -> Checked = code("recipe run", EXEC, Acts).targetable();
    /// Forget a recipe
    DeleteRecipe { title: String = word("name") } -> RecipeDeleted = code("recipe delete", EXEC, Records).targetable();
    /// List the tests that failed before the last task too, and those whose failure you have accepted
    Baseline -> Baseline = code("baseline", OPEN, Reads).targetable();
    /// Let the tests that failed before the last task go on failing, without withholding a verdict
    AcceptFailures -> Baseline = code("baseline accept", EXEC, Records).targetable();
    /// Take those acceptances back, and forget what the checks showed at earlier starts
    ClearBaseline -> Baseline = code("baseline clear", EXEC, Records).targetable();
}

replies! { CheckReply;
    /// A command's output, a server's answer, an export or a verification, just made.
    Checked(Box<Opened>),
    /// A verification was admitted to the background. That says nothing yet about the checks.
    Admitted { id: ArtifactId },
    Recipes { recipes: Vec<RecipeView> },
    RecipeSaved(RecipeView),
    RecipeDeleted { name: String },
    /// `known_failures` failed before the latest task too.
    Baseline { known_failures: Vec<String>, accepted: Vec<String> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Runnable {
    Listed(Step),
    /// A command outside the allowlist, with the reason for that.
    Unlisted(Argv, Refusal),
    /// In a sandbox any command may run, so the allowlist has no say.
    InSandbox(Argv),
}

/// The project's tests, narrowed by these arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Selectors(pub Step);

/// A recipe, typed as steps with `then` between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain(pub Recipe);

#[derive(Clone, Debug, PartialEq)]
pub struct RecipeName(pub String);

/// The one choice that a delivery has: how its dependencies are installed.
#[derive(Clone, Debug, PartialEq)]
pub struct Installing(pub Choices);

view! {
    RecipeView((name, recipe) => (&String, &Recipe)) {
        name: String = name.clone(),
        steps: String = recipe.to_string(),
    }
}

from_text! { text:
    Selectors => Ok(Self(Step::from_words(&recipe::split(&format!("test {text}"))?)?));
    Chain => Ok(Self(Recipe::parse(text)?));
}

impl FromText for Runnable {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let words = recipe::words(text)?;
        match Step::from_words(&words) {
            Ok(step) => Ok(Self::Listed(step)),
            Err(why) if allowlist::could_run_unlisted(&words) => Ok(Self::Unlisted(Argv(words), why)),
            Err(why) => Err(why.into()),
        }
    }
}

impl FromText for RecipeName {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let name = text.to_lowercase();
        let is_plain = name.len() <= 40 && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
        if !is_plain || name == recipe::DETECTED {
            return Err(Fault::Form(
                "A recipe's name is up to 40 letters, digits or dashes, and not `detected`.".to_owned(),
            ));
        }
        Ok(Self(name))
    }
}

impl Group for Choices {
    fn params() -> Vec<Param> {
        vec![
            option("auto|changed|full|changed+full").optional("scope"),
            option("<time>").optional("budget"),
            option("off").optional("typecheck"),
            option("check|none|auto").optional("dependencies"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let fault = |(name, expected): (&str, String)| {
            let value = headline(&given.text(name).unwrap_or_default(), 40);
            Fault::Form(format!("`{name}:{value}` is not {expected}."))
        };
        Self::parse(|name| given.text(name)).map_err(fault)
    }
}

impl Group for Installing {
    fn params() -> Vec<Param> {
        Choices::params().into_iter().filter(|param| param.field == "dependencies").collect()
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        Choices::read(given).map(Self)
    }
}

/// A call names the target in a field, where a line has another verb for it.
impl Group for Target {
    fn params() -> Vec<Param> {
        vec![
            unspelt("live|candidate|delivery")
                .about("Only if the task names one: candidate or delivery")
                .optional("verificationMode"),
            unspelt("manifest").about("The manifest of a delivery").optional("path"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let mode = given.text("verificationMode").unwrap_or_default();
        match (mode.to_lowercase().as_str(), given.get("path")?) {
            ("" | "live" | "checks" | "start", _) => Ok(Self::Live),
            ("candidate", _) => Ok(Self::Candidate),
            ("delivery", Some(manifest)) => Ok(Self::Delivery { manifest }),
            ("delivery", None) => Err(Fault::Form("The manifest's path is missing.".to_owned())),
            _ => Err(not(&mode, "one of: live, candidate, delivery")),
        }
    }
}

impl Runnable {
    /// Sends a named program to the session's sandbox.
    pub fn move_to_sandbox(&mut self) {
        if let Self::Listed(Step::Command(argv)) | Self::Unlisted(argv, _) = self {
            *self = Self::InSandbox(argv.clone());
        }
    }
}

impl From<Box<Opened>> for Reply {
    fn from(made: Box<Opened>) -> Self {
        CheckReply::Checked(made).into()
    }
}

impl Answer for CheckReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Checked(opened) => has_passed(&opened.artifact.body),
            Self::Admitted { .. } | Self::Baseline { .. } => true,
            Self::Recipes { .. } | Self::RecipeSaved(_) | Self::RecipeDeleted { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Checked(opened) => artifacts::contents(opened, Detail::Failures),
            Self::Admitted { id } => quiet(format!("Checking in the background. Receipt: {id}")),
            Self::Recipes { recipes } => Document::rows(
                recipes.iter().map(|RecipeView { name, steps }| format!("{name}: {steps}")),
                "No recipes are saved, so `code verify` runs the detected checks. \
                 Try: code recipe save default lint then test",
            ),
            Self::RecipeSaved(RecipeView { name, steps }) => plain(format!("Recipe saved: {name}: {steps}")),
            Self::RecipeDeleted { name } => plain(format!("Recipe deleted: {name}")),
            Self::Baseline { known_failures, accepted } => baseline(known_failures, accepted),
        }
    }
}

fn has_passed(made: &Body) -> bool {
    match made {
        Body::Output(result) => result.verdict().state == State::Passed,
        Body::Verification(report) => {
            report.verdict.state == State::Passed && report.subject.movement().is_none()
        }
        Body::Mcp { is_error, .. } => !is_error,
        Body::Mutants(mutants) => mutants.survivors.is_empty(),
        Body::Export { .. } | Body::Text { .. } => true,
        // A request is a verification that has no verdict. No command that checks makes the others.
        Body::Request { .. } | Body::Proof { .. } | Body::Visual { .. } | Body::Archive { .. } => false,
        Body::Note { .. } | Body::Patch { .. } | Body::Change { .. } | Body::Checkpoint { .. } => false,
    }
}

fn baseline(known: &[String], accepted: &[String]) -> Document {
    let waiting = known.iter().filter(|id| !accepted.contains(id));
    let waiting = waiting.map(|id| format!("failing before the last task: {id}"));
    let rows = accepted.iter().map(|id| format!("accepted: {id}")).chain(waiting);
    Document::rows(rows, "No test is known to have failed before the last task, and none is accepted.")
}

impl Reply {
    /// The artifact that a command or a verification has just made, if this reply is that.
    pub fn checked(&self) -> Option<&Opened> {
        if let Self::Check(CheckReply::Checked(opened)) = self { Some(opened) } else { None }
    }
}
