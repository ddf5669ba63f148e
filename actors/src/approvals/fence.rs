//! Whether a shell command may run where it wants to, and whether a host may be reached.

use std::path::Path;

use marina_engine::base::gate::Gate;
use marina_engine::base::refusal::{FenceFault, Refusal};
use marina_engine::isolation::container::Placement;
use marina_engine::project::check::Confined;
use marina_engine::project::rules::{self, Rule};
use marina_engine::project::shell::{Access, Shell};
use marina_engine::verb::{CheckVerb, HostRule, RawCall, Reply, Request, RuleVerb, Runnable, ShellVerb};
use marina_engine::world::approval::ExecMode;
use serde_json::json;

use crate::context::Scope;

pub(crate) fn exec_mode(scope: &Scope) -> ExecMode {
    let (shared, config) = (scope.shared(), &scope.shared().config);
    let chosen = shared.exec_policies.lock().get(&scope.id).and_then(|policy| policy.mode);
    chosen.or(config.exec_mode).unwrap_or(if config.is_shared { ExecMode::Off } else { ExecMode::Fenced })
}

/// The command outside the allowlist that `request` would run, if it is one.
pub(super) fn shell_of(request: &Request) -> Option<Shell> {
    match request {
        Request::Shell(ShellVerb::Shell { shell }) => Some(shell.clone()),
        Request::Check(CheckVerb::Run { command: Runnable::Unlisted(argv, _) }) => {
            Some(Shell::of_program(argv.clone()))
        }
        _ => None,
    }
}

/// `shell` as it would run for this caller, unless no approval could let it.
pub(crate) async fn admit(scope: &Scope, mut shell: Shell) -> Result<Shell, Refusal> {
    if Path::new(&scope.root()) == Path::new(&shell.check.folder) {
        shell.check.folder.clear();
    }
    let only_reads = may_only_read(scope, &shell);
    let fault = match shell.access {
        _ if exec_mode(scope) == ExecMode::Off => FenceFault::Off,
        Access::Outside if scope.placement != Placement::Host => {
            FenceFault::NotOnHost(scope.placement.to_string())
        }
        _ if !only_reads => return Ok(if has_rule(scope, &shell) { shell.quoted() } else { shell }),
        access if access == Access::Outside || shell.is_job => FenceFault::OnlyReading,
        _ => match confinement(scope).await? {
            Confined::Off | Confined::Partly { has_landlock: false, .. } => FenceFault::NoReadOnly,
            _ => return Ok(Shell { access: Access::ReadOnly, ..shell }),
        },
    };
    Err(fault.into())
}

fn may_only_read(scope: &Scope, shell: &Shell) -> bool {
    let caller = &scope.caller;
    let is_helper = caller.view.lock().is_helper;
    is_helper
        || scope.read(|session| {
            let is_planning =
                session.attempt_of(&caller.name).is_some_and(|own| own.assignment.contract.is_plan);
            is_planning
                || caller.is_hosted() && shell.line().is_some() && session.require_lock(&caller.name).is_err()
        })
}

/// A hook is the owner's word, so nobody is asked. It may run code that the coder wrote, so only a rule lets it out.
pub(crate) async fn admit_hook(scope: &Scope, shell: Shell) -> Result<Shell, Refusal> {
    let outside = Shell { access: Access::Outside, ..shell.clone() };
    Ok(match may_only_read(scope, &shell) {
        true => Shell { access: Access::ReadOnly, ..shell },
        false if has_rule(scope, &outside) && is_safe_by_rule(scope, &outside).await? => outside.quoted(),
        false => shell,
    })
}

/// Whether the exec mode and the rules let `shell` run without an approval. No mode opens the fence.
pub(super) async fn lets_through(scope: &Scope, shell: Shell) -> Result<bool, Refusal> {
    let (shell, creator) = (admit(scope, shell).await?, scope.creator.authority());
    let mode = if shell.access == Access::Outside { ExecMode::Ask } else { exec_mode(scope) };
    let trusts_fence =
        mode == ExecMode::Fenced && (!scope.shared().config.is_shared || creator.holds(Gate::Unrestricted));
    Ok(mode.lets_through(&scope.caller.judge(), &creator)
        || has_rule(scope, &shell) && is_safe_by_rule(scope, &shell).await?
        || trusts_fence && confinement(scope).await? == Confined::Wholly)
}

/// A rule is the word of someone who may run anything, for their own sessions.
fn has_rule(scope: &Scope, shell: &Shell) -> bool {
    !scope.rules.is_empty()
        && scope.creator.authority().holds(Gate::Unrestricted)
        && rules::cover(&scope.rules, shell)
}

/// The coder can make a repository in the project, with settings that have Git run a program.
async fn is_safe_by_rule(scope: &Scope, shell: &Shell) -> Result<bool, Refusal> {
    Ok(shell.access != Access::Outside
        || !scope.in_folder(|folder| folder.files().has_nested_repository()).await?)
}

/// A container keeps a command in as well as a whole fence does.
pub(crate) async fn confinement(scope: &Scope) -> Result<Confined, Refusal> {
    if scope.placement == Placement::Host {
        scope.in_folder(|folder| Ok(folder.files().confinement())).await
    } else {
        Ok(Confined::Wholly)
    }
}

/// The rules that an approval of `request` for always would add.
pub(super) fn offered(request: &Request) -> Vec<Rule> {
    match request {
        Request::Rule(RuleVerb::AllowHost { host: HostRule(rule) }) => vec![rule.clone()],
        _ => shell_of(request).map(|shell| Rule::offered_for(&shell)).unwrap_or_default(),
    }
}

/// For a request about the fence, the flag with which an unattended run could have had it.
pub(super) fn flag_for(scope: &Scope, request: &Request) -> Option<String> {
    let flag = |rule: &Rule| match rule {
        Rule::Outside(prefix) | Rule::Inside(prefix) => format!("--allow \"{prefix}\""),
        Rule::Host(host) | Rule::RefusedHost(host) => format!("--allow-host {host}"),
    };
    let flags: Vec<String> = offered(request).iter().map(flag).collect();
    match shell_of(request).map(|shell| shell.access) {
        Some(Access::Outside) if shell_of(request).is_some_and(|shell| has_rule(scope, &shell)) => {
            Some("the rule that it has, once the project holds no nested repository that Git does not ignore".to_owned())
        }
        Some(Access::Outside) if flags.is_empty() => {
            Some("--allow \"<prefix>\", which covers plain commands in the project's root: no pipe, redirection, glob or substitution".to_owned())
        }
        Some(Access::Outside) | None => Some(flags.join(" ")).filter(|flags| !flags.is_empty()),
        Some(_) => (exec_mode(scope) == ExecMode::Fenced).then(|| "--allow-exec=auto, since the fence is not whole here".to_owned()),
    }
}

/// Asks for a rule. The reply is not ok while that request waits for a caller who does not.
pub(crate) async fn ask_for_host(scope: &Scope, host: &str) -> Result<Reply, Refusal> {
    if scope.rules.contains(&Rule::RefusedHost(host.to_owned())) {
        return Err(FenceFault::HostRefused(host.to_owned()).into());
    }
    scope.caller.execute(RawCall::new("code allow host", json!({"host": host})).read()?).await
}
