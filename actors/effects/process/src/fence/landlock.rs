//! The part of a fence that Landlock holds: where a child may write, and what it may read.

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};

use super::{DEVICES, Fence, all_but, real};

pub(super) fn is_supported() -> bool {
    std::thread::spawn(|| restrict_this_thread(&Fence::default()))
        .join()
        .is_ok_and(|done| done.unwrap_or(false))
}

/// Landlock binds a thread and what it starts, for good. So a thread is spent on each child.
pub(super) fn spawn(fence: &Fence, command: &mut Command) -> io::Result<Child> {
    let spawned = std::thread::scope(|scope| {
        scope.spawn(|| restrict_this_thread(fence).and_then(|_| command.spawn())).join()
    });
    spawned.map_err(|_| io::Error::other("confining it panicked"))?
}

/// Landlock only allows, so a path is left out by allowing everything beside it.
fn restrict_this_thread(fence: &Fence) -> io::Result<bool> {
    let hidden = real(&fence.hidden);
    let read_only = real(&fence.read_only);
    let mut readable = all_but("/".into(), &hidden);
    let is_shown_again =
        |path: &&PathBuf| !hidden.contains(path) && hidden.iter().any(|outer| path.starts_with(outer));
    readable.extend(read_only.iter().filter(is_shown_again).cloned());
    let devices = DEVICES.into_iter().chain(["/dev/ptmx", "/dev/pts"]).map(PathBuf::from);
    let writable =
        real(&fence.writable).into_iter().flat_map(|path| all_but(path, &read_only)).chain(devices);
    let everything = AccessFs::from_all(ABI::V9);
    let restrict = || {
        Ruleset::default()
            .handle_access(everything)?
            .scope(Scope::from_all(ABI::V9))?
            .create()?
            // Tools list the folders above a project as they look for their settings.
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(ABI::V9) | AccessFs::ResolveUnix))?
            .add_rules(path_beneath_rules(writable, everything))?
            .restrict_self()
    };
    restrict().map(|status| status.ruleset != RulesetStatus::NotEnforced).map_err(io::Error::other)
}
