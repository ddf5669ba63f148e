//! Installs a copy's locked dependencies in its container, which keeps the installer from the host.

use std::time::Instant;

use marina_engine::check::{Argv, Exit, Installation, NotReady};
use marina_engine::options::Dependencies;
use marina_process::{Cancel, Command};
use sha2::{Digest, Sha256};

use super::MAX_LOCKFILE_BYTES;
use crate::container::{self, SITE_PACKAGES, UV_ENVIRONMENT};
use crate::project::package::Package;
use crate::scratch::Scratch;
use crate::unstarted::{Unstarted, unwritable};
use crate::{Runner, elapsed_ms, files, language, output};

const POLICY: &str = "locked packages only, in the container; no install scripts";
const UV_POLICY: &str = "locked packages only, in the container, where those with no wheel are built";

pub(super) fn run(
    runner: &Runner,
    dependencies: Dependencies,
    cancel: &Cancel,
) -> Result<Option<Installation>, NotReady> {
    let Some(manager) = manager(runner, dependencies)? else { return Ok(None) };
    let frozen = |manager| vec![manager, "install", "--frozen-lockfile", "--ignore-scripts"];
    let (argv, lockfile) = match manager.as_str() {
        "npm" => (
            vec!["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--include=dev"],
            "package-lock.json",
        ),
        "pnpm" => (frozen("pnpm"), "pnpm-lock.yaml"),
        "yarn" => (frozen("yarn"), "yarn.lock"),
        "bun" => (frozen("bun"), "bun.lock"),
        "uv" => (vec!["uv", "sync", "--frozen"], "uv.lock"),
        "pip" => {
            let flags = [
                "--require-hashes",
                "--only-binary=:all:",
                "--target",
                SITE_PACKAGES,
                "-r",
                "requirements.txt",
            ];
            ([&["python", "-m", "pip", "install"][..], &flags].concat(), "requirements.txt")
        }
        _ => {
            return Err(NotReady(format!(
                "Marina cannot install with {manager}. Put the dependencies in the image."
            )));
        }
    };
    let obstacle = match runner.mounted() {
        None => Some("sync:patch starts every command from its image, which must hold the dependencies"),
        Some(container) if !container.has_network => Some("an install needs a container with network:on"),
        Some(_) if runner.purpose().is_none() => {
            Some("nothing is installed into the live folder; use `code verify candidate`")
        }
        Some(_) => None,
    };
    if let Some(obstacle) = obstacle {
        return Err(NotReady(format!("The dependencies were not installed: {obstacle}.")));
    }
    let (bytes, started) = (files::read_bytes(&runner.root, lockfile, MAX_LOCKFILE_BYTES)?, Instant::now());
    let command = Command::new(argv[0]).args(&argv[1..]).env("CI", "1").env("NO_COLOR", "1").cancel(cancel);
    let command = command.env("UV_PROJECT_ENVIRONMENT", UV_ENVIRONMENT);
    let scratch = Scratch::new(&runner.cache_dir).map_err(unwritable(&runner.cache_dir));
    let (exit, output) = match scratch
        .and_then(|scratch| container::run(runner, command, runner.time_limit, &scratch, |_| {}))
    {
        Ok(finished) => (output::exit_of(finished.ending), finished.output),
        Err(Unstarted::Rejected { ending, output }) => (output::exit_of(ending), output),
        Err(Unstarted::Because(exit)) => (exit, String::new()),
    };
    if exit == Exit::Code(0) && !["pip", "uv"].contains(&manager.as_str()) {
        // With only optional packages for other systems, nothing is made that would show the install.
        drop(std::fs::create_dir(runner.root.join("node_modules")));
    }
    Ok(Some(Installation {
        argv: Argv::of(&argv),
        policy: if manager == "uv" { UV_POLICY } else { POLICY }.to_owned(),
        lockfile: lockfile.to_owned(),
        lockfile_sha256: hex::encode(Sha256::digest(&bytes)),
        exit,
        duration_ms: elapsed_ms(started),
        output: output::without_colour(&output).into_owned(),
    }))
}

/// `None` if there is nothing to install.
fn manager(runner: &Runner, dependencies: Dependencies) -> Result<Option<String>, NotReady> {
    let root = &runner.root;
    Ok(match dependencies {
        Dependencies::Check | Dependencies::None => None,
        Dependencies::Auto if runner.needs_changes() || !language::installs_javascript(root) => None,
        Dependencies::Auto => {
            let package = Package::read(root)?;
            let is_ready = package.needs_nothing() || root.join("node_modules").is_dir();
            (!is_ready).then(|| package.manager(root).to_owned())
        }
        named => Some(named.to_string()),
    })
}
