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

/// What the orientation has to ask of Git and of the system, which can be done while the checkpoint is taken.
pub(crate) struct Bearings {
    git: Result<GitState, Refusal>,
    confinement: Result<Confined, Refusal>,
}

impl Bearings {
    pub(crate) async fn take(scope: &Scope) -> Self {
        let (git, confinement) = tokio::join!(biased; scope.in_folder(|folder| folder.files().git_state()), approvals::confinement(scope));
        Self { git, confinement }
    }
}

pub(crate) fn orientation(
    scope: &Scope,
    assignment: &Assignment,
    bearings: Bearings,
) -> Result<String, Refusal> {
    let today = chrono::DateTime::from_timestamp_millis(scope.shared().clock.now().0)
        .unwrap_or_default()
        .date_naive();
    let git = match bearings.git {
        Ok(GitState::Repository { branch, changed, .. }) => {
            let place = branch.map_or("a detached HEAD".to_owned(), |branch| format!("branch {branch}"));
            let changed = if changed.is_empty() { "nothing".to_owned() } else { some_of(&changed) };
            format!("Git: on {place}. Uncommitted before this task: {changed}.")
        }
        _ => "It is no Git repository.".to_owned(),
    };
    let (root, system, commands) =
        (scope.root(), std::env::consts::OS, commands(scope, assignment, bearings.confinement?));
    Ok(format!("\n\nFolder: {root}, on {system}. Today is {today}. {git}\n{commands}"))
}

fn commands(scope: &Scope, assignment: &Assignment, confinement: Confined) -> String {
    let (mode, is_whole) = (approvals::exec_mode(scope), confinement == Confined::Wholly);
    let fence = match &scope.placement {
        Placement::Sandbox => return String::new(),
        _ if mode == ExecMode::Off => return "The shell is off. `run` takes the project's checks and read-only Git.".to_owned(),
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
    format!("{fence}{asked}{rules}")
}
