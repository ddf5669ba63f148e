//! Where the coder is: the folder, the system, the state of Git, and what its commands may do.

use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::some_of;
use marina_engine::isolation::container::Placement;
use marina_engine::project::check::Confined;
use marina_engine::project::source::GitState;
use marina_engine::session::Assignment;
use marina_engine::world::approval::ExecMode;

use crate::approvals;
use crate::context::Scope;

pub(crate) async fn orientation(scope: &Scope, assignment: &Assignment) -> Result<String, Refusal> {
    let today = chrono::DateTime::from_timestamp_millis(scope.shared().clock.now().0)
        .unwrap_or_default()
        .date_naive();
    let git = match scope.in_folder(|folder| folder.files().git_state()).await {
        Ok(GitState::Repository { branch, changed, .. }) => {
            let place = branch.map_or("a detached HEAD".to_owned(), |branch| format!("branch {branch}"));
            let changed = if changed.is_empty() { "nothing".to_owned() } else { some_of(&changed) };
            format!("Git: on {place}. Uncommitted before this task: {changed}.")
        }
        _ => "It is no Git repository.".to_owned(),
    };
    let (root, system, commands) = (scope.root(), std::env::consts::OS, commands(scope, assignment).await?);
    Ok(format!("\n\nFolder: {root}, on {system}. Today is {today}. {git}\n{commands}"))
}

async fn commands(scope: &Scope, assignment: &Assignment) -> Result<String, Refusal> {
    let (mode, is_whole) =
        (approvals::exec_mode(scope), approvals::confinement(scope).await? == Confined::Wholly);
    let fence = match &scope.placement {
        Placement::Sandbox => return Ok(String::new()),
        _ if mode == ExecMode::Off => return Ok("The shell is off. `run` takes the project's checks and read-only Git.".to_owned()),
        _ if assignment.contract.is_plan => "The shell runs read-only.".to_owned(),
        Placement::Host => "The shell runs in a fence. It writes only to the project (not .git), temporary folders and caches, \
             sees no credentials, and reaches only loopback and package registries."
            .to_owned(),
        elsewhere => format!("The shell runs {elsewhere}."),
    };
    let is_asked = mode == ExecMode::Ask || mode == ExecMode::Fenced && !is_whole;
    let asked = if is_asked { " Each of its commands needs the owner's approval." } else { "" };
    let rules = if scope.rules.is_empty() {
        String::new()
    } else {
        format!(" Rules: {}.", some_of(&scope.rules.iter().map(ToString::to_string).collect::<Vec<_>>()))
    };
    Ok(format!("{fence}{asked}{rules}"))
}
