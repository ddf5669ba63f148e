//! Makes Cargo build the source as it is now, in the live folder or in a copy.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::project::check::Exit;
use marina_process::Cancel;
use serde::Deserialize;

use super::filters::{self, Filters};
use crate::languages::programs;
use crate::launch::{Builds, Launch, Stamps, ask};
use crate::project::files;
use crate::replica::Replica;
use crate::unstarted::{Unstarted, broken, unwritable};
use crate::{Purpose, Runner};

const LOCKFILE: &str = "Cargo.lock";
const VALUED_FLAGS: [&str; 9] =
    ["-p", "--package", "--features", "-F", "--test", "--bin", "--exclude", "--profile", "--manifest-path"];
const TARGET_FLAGS: [&str; 9] =
    ["--lib", "--bins", "--bin", "--tests", "--test", "--doc", "--all-targets", "--examples", "--benches"];

pub(super) fn direct(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let runner = launch.runner;
    if launch.words.get(1).is_none_or(|verb| verb == "fmt") {
        return Ok(());
    }
    if launch.invocation.is_test && launch.words[1] == "test" {
        rewrite_test(launch)?;
    }
    if runner.is_contained() {
        // The folder's own builds are the host's, and an image's may be trusted as they are.
        if runner.mounted().is_some() {
            launch.set("CARGO_TARGET_DIR", launch.shared("target"));
        }
        return Ok(());
    }
    let from_flag = launch.words.iter().skip_while(|word| *word != "--manifest-path");
    let manifest: Vec<_> = from_flag.take(2).cloned().collect();
    match &runner.replica {
        Some(replica) => share_builds(launch, replica, &manifest),
        None => expose_changes(runner, launch.cancel, &manifest),
    }
}

/// A script may expect its programs in `target`, so a copy builds there, and in no folder that the live one shares.
pub(super) fn reached(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let (runner, commands) = (launch.runner, &launch.invocation.commands);
    if runner.replica.is_some() {
        launch.set("CARGO_TARGET_DIR", "target");
    } else if !runner.is_contained() {
        let folders: BTreeSet<&str> =
            commands.iter().filter(|it| it.names("cargo")).map(|it| it.folder.as_str()).collect();
        for runner in folders.into_iter().filter_map(|folder| runner.entering(folder).ok()) {
            // If Cargo cannot run there, the command itself will say so.
            if let Err(fault @ Unstarted::Because(Exit::Broken { .. })) =
                expose_changes(&runner, launch.cancel, &[])
            {
                return Err(fault);
            }
        }
    }
    Ok(())
}

fn rewrite_test(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    // Cargo names its tests only when it is not quiet.
    let is_quiet = |word: &String| ["-q", "--quiet"].contains(&word.as_str());
    if launch.words.iter().any(is_quiet) {
        launch.words.retain(|word| !is_quiet(word));
        launch.noise =
            Some(pattern!(r"(?m)^(test .* \.\.\. ok| +(Compiling|Finished|Running|Doc-tests) .*)\n"));
    }
    if !launch.has_flag("--no-fail-fast") {
        launch.words.insert(2, "--no-fail-fast".to_owned());
    }
    // More filters would add to what the command's own select.
    let is_filter = |pair: &[String]| !pair[1].starts_with('-') && !VALUED_FLAGS.contains(&pair[0].as_str());
    let may_filter = !launch.words[1..].windows(2).any(is_filter) && !launch.has_flag("--exact");
    let narrowing = launch.narrowing.filter(|_| may_filter);
    let Some(Filters { texts, has_examples }) = narrowing.and_then(|it| filters::of(&launch.runner.root, it))
    else {
        return Ok(());
    };
    if texts.is_empty() {
        return Err(Unstarted::NO_TESTS);
    }
    if !has_examples && !TARGET_FLAGS.iter().any(|flag| launch.has_flag(flag)) {
        launch.words.insert(2, "--tests".to_owned());
    }
    launch.add_words((!launch.has_flag("--")).then_some("--"));
    launch.add_words(texts);
    Ok(())
}

fn share_builds(launch: &mut Launch<'_>, replica: &Replica, manifest: &[String]) -> Result<(), Unstarted> {
    let runner = launch.runner;
    let cargo = programs::command(runner, "cargo", launch.cancel)?;
    let answer =
        ask(runner, cargo.args(["locate-project", "--workspace", "--message-format=plain"]).args(manifest))?;
    let lockfile = Path::new(OsStr::from_bytes(answer.trim_ascii_end())).with_file_name(LOCKFILE);
    let Some(live_lockfile) = replica.in_live(&lockfile) else {
        let reason = "The copy lacks the Cargo.toml of its workspace. Include it.".to_owned();
        return Err(Unstarted::Because(Exit::Missing { reason }));
    };
    let folder = runner.cache_dir.join("cargo");
    // Cargo follows edits to Rust files. A macro or a build script may read anything else unannounced.
    let is_rust = |path: &Path| path.extension().is_some_and(|it| it == "rs");
    let builds = Builds::claim(&folder, &replica.top, is_rust, launch.cancel)?;
    if !launch.has_flag("--locked") && !lockfile.is_symlink() && !lockfile.exists() {
        // Cargo corrects a lockfile that does not fit, and needs the network only for that.
        let live = Some(live_lockfile).filter(|_| replica.purpose != Purpose::Delivery);
        if let Some(known) = live.into_iter().chain([folder.join(LOCKFILE)]).find(|path| path.is_file()) {
            fs::copy(known, &lockfile).map_err(unwritable(&lockfile))?;
        }
        launch.hold(LentLockfile { lent: lockfile, kept: folder.join(LOCKFILE) });
    }
    launch.hold(builds);
    launch.set("CARGO_TARGET_DIR", folder.join("target"));
    launch.set("CARGO_BUILD_BUILD_DIR", folder.join("target"));
    Ok(())
}

/// A lockfile that the copy came without, and must be left without.
struct LentLockfile {
    lent: PathBuf,
    kept: PathBuf,
}

impl Drop for LentLockfile {
    fn drop(&mut self) {
        let _ = fs::copy(&self.lent, &self.kept);
        let _ = fs::remove_file(&self.lent);
    }
}

fn expose_changes(runner: &Runner, cancel: &Cancel, manifest: &[String]) -> Result<(), Unstarted> {
    let cargo = programs::command(runner, "cargo", cancel)?;
    let answer =
        ask(runner, cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).args(manifest))?;
    let layout: Layout = serde_json::from_slice(&answer)
        .map_err(|error| broken(format!("Cannot read the output of `cargo metadata`: {error}.")))?;
    let entries = layout.source_folders().into_iter().flat_map(|folder| files::walk(folder, usize::MAX));
    let is_source = |path: &PathBuf| {
        !path.starts_with(&layout.target_directory) && !path.starts_with(layout.build_folder())
    };
    // With no record nothing built can be trusted, but dependencies from a registry never change.
    let distrusted = layout.crate_roots().filter(|_| layout.build_folder().exists());
    Stamps::take(entries.map(|entry| entry.into_path()).filter(is_source)).expose(runner, "cargo", distrusted)
}

/// The part of `cargo metadata` that says where source and builds are.
#[derive(Deserialize)]
struct Layout {
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Target {
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Dependency {
    path: Option<PathBuf>,
}

impl Layout {
    fn build_folder(&self) -> &Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    fn path_dependencies(&self) -> impl Iterator<Item = &Path> {
        self.packages.iter().flat_map(|package| &package.dependencies).filter_map(|it| it.path.as_deref())
    }

    fn source_folders(&self) -> BTreeSet<&Path> {
        let members = self.packages.iter().filter_map(|package| package.manifest_path.parent());
        let outside =
            members.chain(self.path_dependencies()).filter(|it| !it.starts_with(&self.workspace_root));
        outside.chain([self.workspace_root.as_path()]).collect()
    }

    fn crate_roots(&self) -> impl Iterator<Item = PathBuf> {
        let members = self.packages.iter().flat_map(|package| &package.targets).map(|it| it.src_path.clone());
        members.chain(self.path_dependencies().flat_map(|it| [it.join("src/lib.rs"), it.join("build.rs")]))
    }
}
