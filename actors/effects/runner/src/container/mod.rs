//! Runs a command in a container that is removed after it. Whatever goes wrong, nothing runs on the host.

mod overlay;
mod script;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_container::MAY_USE_MOUNTS;
use marina_engine::base::refusal::ContainerFault;
use marina_engine::isolation::container::{Container, Placement, Sync, data_mounts};
use marina_engine::project::check::Exit;
use marina_process::{Command, Ending, Finished};

use self::overlay::Overlay;
use self::script::Script;
pub(crate) use self::script::{SITE_PACKAGES, UV_ENVIRONMENT};
use crate::git::tracked;
use crate::scratch::Scratch;
use crate::terms::ShellTerms;
use crate::unstarted::{Unstarted, broken, unwritable};
use crate::{Purpose, Runner};

/// Where a command finds the folder that Marina shares with it.
const SCRATCH: &str = "/tmp/marina-scratch";
const MAX_PROCESSES: u32 = 1024;
/// What a shell reports for a child that got SIGKILL.
const KILLED: i32 = 137;

impl Runner {
    pub(crate) fn is_contained(&self) -> bool {
        self.placement != Placement::Host
    }

    /// The container, if commands there see the folder itself. A delivery has no commit to be a change from.
    pub(crate) fn mounted(&self) -> Option<&Container> {
        let Placement::Container(container) = &self.placement else { return None };
        (container.sync == Sync::Mount || self.purpose() == Some(Purpose::Delivery)).then_some(container)
    }

    /// Whether [`Self::with_changes`] must come before a run.
    pub fn needs_changes(&self) -> bool {
        self.is_contained() && self.mounted().is_none()
    }

    /// `changes` are the paths that differ from HEAD.
    #[must_use]
    pub fn with_changes(&self, changes: Vec<String>) -> Self {
        Self { changes, ..self.clone() }
    }

    /// A path of the project as commands see it.
    pub(crate) fn seen(&self, path: &Path) -> PathBuf {
        match (&self.placement, path.strip_prefix(&self.workspace)) {
            (Placement::Container(container), Ok(inside)) => {
                Path::new(&container.workdir).join(inside).components().collect()
            }
            _ => path.to_owned(),
        }
    }

    pub(crate) fn seen_scratch(&self, scratch: &Scratch) -> PathBuf {
        if self.is_contained() { SCRATCH.into() } else { scratch.path().to_owned() }
    }

    /// A variable of Marina's own. A container gets none.
    pub(crate) fn inherited(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty() && !self.is_contained())
    }
}

/// The output is the command's alone, without the engine's and the preamble's.
pub(crate) fn run(
    runner: &Runner,
    command: Command,
    time_limit: Duration,
    scratch: &Scratch,
    on_output: impl FnMut(&[u8]),
) -> Result<Finished, Unstarted> {
    let Placement::Container(container) = &runner.placement else {
        return Err(broken(ContainerFault::NoImage.to_string()));
    };
    let (containers, engine) = (&runner.containers, runner.containers.find().map_err(broken)?);
    // Refusals come before the claim, which asks the engine for a removal when it is dropped.
    let (access, overlay) = match runner.mounted() {
        Some(_) => ([engine.as_user(), mounts(runner, container, scratch)?].concat(), None),
        None if containers.data_roots != Default::default() => {
            return Err(broken(
                "sync:patch mounts nothing, so it cannot have input or output roots. Use sync:mount."
                    .to_owned(),
            ));
        }
        None => (vec!["--interactive".to_owned()], Some(Overlay::of(runner, container, scratch)?)),
    };
    let (command, words, variables) = command.time_limit(time_limit).delegate(engine.program());
    let claim = engine.claim(&runner.cache_dir).map_err(unwritable(&runner.cache_dir))?;
    let script = Script::new(runner, container, &claim.name, &variables, overlay.as_ref());
    let command = engine
        .configure(command)
        .args(engine.run_arguments(&claim, time_limit))
        .args(isolation(container))
        .args(access);
    let command = command.arg(format!("--entrypoint={}", container.shell)).args([
        &container.image,
        "-c",
        &script.text,
        "marina",
    ]);
    let command = overlay.into_iter().fold(command, |command, overlay| command.stdin(overlay.input));
    let mut finished = command.args(words).run(on_output).map_err(|error| broken(error.to_string()))?;
    claim.release(matches!(finished.ending, Ending::Code(_)));
    match script.split(&finished.output) {
        Some(Ok(own)) => finished.output = own.to_owned(),
        Some(Err(program)) => {
            let reason = format!("`{program}` is not in the image {}", container.image);
            return Err(Unstarted::Because(Exit::Missing { reason }));
        }
        None if finished.ending == Ending::Cancelled => {}
        None => return Err(broken(engine.explain(container, &finished))),
    }
    if finished.ending == Ending::Code(KILLED) {
        finished.output += &format!(
            "\nIt was killed, as happens past the container's {} MB of memory. `memory:` raises that.\n",
            container.memory_mb
        );
    }
    Ok(finished)
}

fn isolation(container: &Container) -> Vec<String> {
    let mut arguments =
        marina_container::restrictions(container.cpus(), container.memory_mb, MAX_PROCESSES).to_vec();
    arguments.push(format!("--workdir={}", container.workdir));
    arguments.extend((!container.has_network).then(|| "--network=none".to_owned()));
    arguments
}

/// Git on the host reads `.git`, so a container must be able neither to change it nor to make one.
fn mounts(runner: &Runner, container: &Container, scratch: &Scratch) -> Result<Vec<String>, Unstarted> {
    let (root, git) = (&runner.workspace, runner.workspace.join(".git"));
    let only_reads = runner.shell.as_ref().is_some_and(ShellTerms::only_reads);
    let mut mounts = vec![
        (root.as_path(), container.workdir.clone(), !only_reads),
        (scratch.path(), SCRATCH.to_owned(), true),
    ];
    let mut guarded = Vec::new();
    if runner.purpose() != Some(Purpose::Delivery) {
        if git.is_symlink() || !git.exists() {
            return Err(broken("sync:mount needs the workspace to be the root of a Git repository. Open that, or run `git init`.".to_owned()));
        }
        // Git enters submodules too, and would follow a `.git` that it found there.
        let submodules = tracked(root)?
            .into_iter()
            .filter_map(|(path, is_submodule)| is_submodule.then(|| root.join(path)));
        guarded.extend(
            submodules.filter(|path| path.canonicalize().is_ok_and(|real| real == *path)).chain([git]),
        );
    }
    let unsaved = runner.shell.iter().flat_map(|terms| &terms.unsaved);
    let is_mountable =
        |path: &&PathBuf| path.starts_with(root) && path.canonicalize().is_ok_and(|real| real == **path);
    guarded.extend(runner.guarded().paths().chain(unsaved).filter(is_mountable).cloned());
    guarded.sort();
    guarded.dedup_by(|inner, outer| inner.starts_with(outer));
    let mut stand_ins = Vec::new();
    for (number, (path, bytes)) in runner.shell.iter().flat_map(|terms| &terms.stand_ins).enumerate() {
        let file = scratch.path().join(format!("credentials-{number}"));
        std::fs::write(&file, bytes).map_err(unwritable(&file))?;
        stand_ins.push((file, runner.seen(path).display().to_string()));
    }
    mounts.extend(stand_ins.iter().map(|(file, place)| (file.as_path(), place.clone(), false)));
    mounts
        .extend(guarded.iter().map(|path| (path.as_path(), runner.seen(path).display().to_string(), false)));
    // A copy has links to them.
    let lender = runner.replica.as_ref().filter(|replica| replica.purpose != Purpose::Delivery);
    let borrowed = runner.folders_upward().filter_map(|folder| lender?.in_live(&folder.join("node_modules")));
    let of_worktree = runner.as_borrower().into_iter().flat_map(|lender| {
        runner.live_root.ancestors().filter_map(move |folder| lender.in_live(&folder.join("node_modules")))
    });
    let borrowed: Vec<PathBuf> =
        borrowed.chain(of_worktree).filter(|modules| modules.is_dir() && !modules.is_symlink()).collect();
    mounts.extend(borrowed.iter().map(|modules| (modules.as_path(), modules.display().to_string(), false)));
    mounts.extend(
        data_mounts(&runner.containers.data_roots)
            .map(|(host, guest, is_writable)| (Path::new(host), guest, is_writable)),
    );
    let volume = |(host, guest, is_writable): (&Path, String, bool)| match host
        .to_str()
        .filter(|host| !host.contains(':'))
    {
        Some(host) => Ok(format!("--volume={host}:{guest}:{}", if is_writable { "rw" } else { "ro" })),
        None => Err(broken(format!("{} cannot be mounted, since its name has a colon.", host.display()))),
    };
    let fixed = ["--read-only", "--tmpfs=/tmp:rw,exec,mode=1777", "--env=HOME=/tmp", MAY_USE_MOUNTS];
    fixed.into_iter().map(|argument| Ok(argument.to_owned())).chain(mounts.into_iter().map(volume)).collect()
}
