//! Tells from a command's output what the fence kept it from, and says how that can be allowed.

use marina_engine::base::text::{headline, some_of};
use marina_process::Fence;

use crate::Runner;

const MAX_QUOTED_CHARS: usize = 300;
const LEAVE: &str = "ask to leave the fence, with the shell's `outside` (`code shell --outside`)";

/// The remarks to add to `output`. A check that has not failed gets none.
pub(crate) fn explain(runner: &Runner, fence: &Fence, output: &str) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(line) = output.lines().find(|line| is_denial(line)) {
        let names = |path: &&std::path::PathBuf| {
            path.strip_prefix(&runner.workspace).is_ok_and(|inner| line.contains(&*inner.to_string_lossy()))
        };
        let terms = runner.shell.as_ref();
        remarks.push(if terms.is_some_and(|terms| terms.only_reads()) {
            "commands only read here, so the project cannot be written.".to_owned()
        } else if let Some(path) = terms.iter().flat_map(|terms| &terms.unsaved).find(names) {
            format!(
                "{} is read-only, since no undo could bring it back. To change it, {LEAVE}.",
                path.display()
            )
        } else if let Some(path) = terms.iter().flat_map(|terms| &terms.stand_ins).map(|(path, _)| path).find(names) {
            format!("{} may hold credentials, so the shell can neither read nor change it. To do so, {LEAVE}.", path.display())
        } else if runner.guarded().paths().any(|path| names(&path)) || line.contains(".git") {
            format!("the fence keeps .git, hooks and agents' settings read-only. To change them, {LEAVE}.")
        } else {
            format!(
                "the fence lets commands write only to the project, temporary folders and caches, and not to what is \
                 too large for an undo. MARINA_CODE_WRITABLE_PATHS adds a folder. For one command, {LEAVE}."
            )
        });
    }
    if Fence::is_whole() && pattern!(r"(?i)cross-device link").is_match(output) {
        remarks.push("in the fence, the project and the temporary folder are separate mounts, so no file can be linked or renamed \
            from one to the other. Set TMPDIR to a folder in the project.".to_owned());
    }
    if let Some(store) =
        fence.hidden.iter().find(|store| output.contains(&*store.to_string_lossy()) && store.exists())
        && !runner.workspace.starts_with(store)
        && !runner.cache_dir.starts_with(store)
    {
        remarks.push(format!(
            "the fence hides {}, which may hold credentials. To use it, {LEAVE}.",
            store.display()
        ));
    }
    match fence.hosts.denied().as_slice() {
        [] if Fence::is_whole() && pattern!(r"(?i)network is unreachable|ENETUNREACH").is_match(output) => {
            remarks.push("the fence lets no other address through. The owner can allow one: `code allow host <address>:<port>`.".to_owned())
        }
        [] => {}
        hosts @ [first, ..] => remarks.push(format!(
            "the fence kept it from {}. The owner can allow a host: `code allow host {first}`, or --allow-host {first}.",
            some_of(hosts)
        )),
    }
    remarks
}

/// Why a copy's check counts as not run, if it failed as it tried to write to the live folder. A proof still
/// needs the outcomes of its other tests.
pub(crate) fn denial_of_live_folder(runner: &Runner, output: &str) -> Option<String> {
    let live = format!("{}/", runner.replica.as_ref().filter(|_| !runner.is_proof())?.live_top.display());
    let line = output.lines().find(|line| line.contains(&live) && is_denial(line))?;
    let line = headline(line.trim(), MAX_QUOTED_CHARS);
    Some(format!("It tried to write to the live folder, which is read-only for a copy: {line}"))
}

fn is_denial(line: &str) -> bool {
    let by_mounts = pattern!(r"(?i)read-?only ?file ?system|resource busy");
    let by_landlock = pattern!(r"(?i)permission ?denied|EACCES|invalid cross-device link");
    if Fence::is_whole() { by_mounts } else { by_landlock }.is_match(line)
}
