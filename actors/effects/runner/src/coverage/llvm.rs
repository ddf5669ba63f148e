//! LLVM's coverage of a Cargo workspace's own crates, where the toolchain has the programs that read it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use marina_engine::base::text::decode;
use marina_process::{Cancel, Command};
use serde::Deserialize;

use super::watched;
use crate::Runner;
use crate::languages;
use crate::launch::{Launch, ask};
use crate::project::files;
use crate::scratch::Scratch;

/// Cargo keeps what it builds through this apart from the user's own builds, and shares the dependencies.
const WRAPPER: &str = "#!/bin/sh\nexec \"$@\" -C instrument-coverage\n";
const ARTIFACTS: &str = "cargo-artifacts";
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// The folder of `llvm-cov` and `llvm-profdata`, as `rustup component add llvm-tools` installs them.
pub(super) struct Tools(PathBuf);

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    executable: Option<String>,
    filenames: Vec<String>,
}

pub(super) fn attach(launch: &mut Launch<'_>) -> Option<Tools> {
    let runner = launch.runner;
    let is_plain =
        launch.words.starts_with(&["cargo".to_owned(), "test".to_owned()]) && !launch.has_flag("--doc");
    watched(runner, &["rs"]).next().filter(|_| is_plain && !runner.is_contained())?;
    let rustc = languages::command(runner, "rustc", launch.cancel).ok()?;
    let libraries = decode(&ask(runner, rustc.args(["--print", "target-libdir"])).ok()?);
    let tools = Some(PathBuf::from(libraries.trim()).with_file_name("bin"))
        .filter(|it| it.join("llvm-cov").exists())?;
    let wrapper = runner.cache_dir.join("instrument-coverage");
    if !fs::read(&wrapper).is_ok_and(|own| own == WRAPPER.as_bytes()) {
        fs::write(&wrapper, WRAPPER)
            .and_then(|()| fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o755)))
            .ok()?;
    }
    launch.set("RUSTC_WORKSPACE_WRAPPER", wrapper);
    launch.set("LLVM_PROFILE_FILE", launch.shared("%m.profraw"));
    // The first takes the place of the flags in Cargo's settings, and the second is added to them.
    let for_doc_tests =
        if runner.inherited("RUSTDOCFLAGS").is_some() { "RUSTDOCFLAGS" } else { "CARGO_BUILD_RUSTDOCFLAGS" };
    launch.add_options(for_doc_tests, "-Cinstrument-coverage");
    let build = shell_words::join(launch.words.iter().take_while(|word| *word != "--"));
    let list = shell_words::quote(&launch.shared(ARTIFACTS)).into_owned();
    launch.build_first(format!("{build} --quiet --no-run --message-format=json-render-diagnostics > {list}"));
    Some(Tools(tools))
}

impl Tools {
    /// The watched files' lines, in lcov's format.
    pub(super) fn export(&self, runner: &Runner, scratch: &Scratch, cancel: &Cancel) -> Option<String> {
        // The project can choose its toolchain, and so these programs.
        let fence = languages::fence(runner, |_| false).ok()?;
        let run = |command: Command| {
            let command = command
                .fenced(fence.clone())
                .cwd(scratch.path())
                .cancel(cancel)
                .time_limit(runner.time_limit);
            command.output_limit(MAX_OUTPUT_BYTES).capture().ok().filter(|ran| ran.ending.success())
        };
        let written = |ending: &'static str| {
            let all = files::list(scratch.path(), "", files::MAX_WALK_ENTRIES);
            all.into_iter().filter(move |name| name.ends_with(ending))
        };
        run(Command::new(self.0.join("llvm-profdata"))
            .args(["merge", "-sparse", "-o", "merged"])
            .args(written(".profraw")))?;
        let built = decode(&fs::read(scratch.path().join(ARTIFACTS)).ok()?);
        let own = built
            .lines()
            .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
            .filter(|it| it.package_id.contains("path+"));
        let mut objects = Vec::new();
        for artifact in own {
            objects.extend(artifact.executable);
            // A doc-test's program is gone by now, but the library that it ran is not.
            for library in artifact.filenames.iter().filter(|name| name.ends_with(".rlib")) {
                run(Command::new(self.0.join("llvm-ar")).args(["x", library]))?;
            }
        }
        objects.extend(written(".o"));
        let export = Command::new(self.0.join("llvm-cov")).args([
            "export",
            "-format=lcov",
            "-skip-functions",
            "-instr-profile=merged",
        ]);
        let sources = watched(runner, &["rs"]).map(|(path, _)| runner.workspace.join(path));
        run(export.args(objects.iter().map(|path| format!("-object={path}"))).arg("-sources").args(sources))
            .map(|ran| decode(&ran.stdout))
    }
}
