//! Installs a copy's locked dependencies in its container, which keeps the installer from the host.

use marina_engine::project::check::{Exit, Installation, NotReady};
use marina_engine::project::options::Dependencies;
use marina_process::{Cancel, Command};

use super::{MAX_LOCKFILE_BYTES, recorded};
use crate::container::{self, SITE_PACKAGES, UV_ENVIRONMENT};
use crate::project::files;
use crate::project::package::Package;
use crate::unstarted::Unstarted;
use crate::{Runner, languages, output};

const POLICY: &str = "locked packages only, in the container; no install scripts";
const UV_POLICY: &str = "locked packages only, in the container, where those with no wheel are built";

pub(super) fn run(
    runner: &Runner,
    dependencies: Dependencies,
    cancel: &Cancel,
) -> Result<Option<Installation>, NotReady> {
    let manager = manager(runner, dependencies)?;
    let (line, lockfile) = match manager {
        Dependencies::Npm => {
            ("npm ci --ignore-scripts --no-audit --no-fund --include=dev", "package-lock.json")
        }
        Dependencies::Pnpm => ("pnpm install --frozen-lockfile --ignore-scripts", "pnpm-lock.yaml"),
        Dependencies::Yarn => ("yarn install --frozen-lockfile --ignore-scripts", "yarn.lock"),
        Dependencies::Bun => ("bun install --frozen-lockfile --ignore-scripts", "bun.lock"),
        Dependencies::Uv => ("uv sync --frozen", "uv.lock"),
        Dependencies::Pip => {
            ("python -m pip install --require-hashes --only-binary=:all:", "requirements.txt")
        }
        Dependencies::Check | Dependencies::None | Dependencies::Auto => return Ok(None),
    };
    let mut argv: Vec<&str> = line.split(' ').collect();
    if manager == Dependencies::Pip {
        argv.extend(["--target", SITE_PACKAGES, "-r", lockfile]);
    }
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
    let bytes = files::read_bytes(&runner.root, lockfile, MAX_LOCKFILE_BYTES)?;
    let command = Command::new(argv[0]).args(&argv[1..]).env("CI", "1").env("NO_COLOR", "1").cancel(cancel);
    let command = command.env("UV_PROJECT_ENVIRONMENT", UV_ENVIRONMENT);
    let policy = if manager == Dependencies::Uv { UV_POLICY } else { POLICY };
    let installation = recorded(&argv, policy, (lockfile, &bytes), || {
        match runner
            .scratch()
            .and_then(|scratch| container::run(runner, command, runner.time_limit, &scratch, |_| {}))
        {
            Ok(finished) => (output::exit_of(finished.ending), finished.output),
            Err(Unstarted::Rejected { ending, output }) => (output::exit_of(ending), output),
            Err(Unstarted::Because(exit)) => (exit, String::new()),
        }
    });
    if installation.exit == Exit::Code(0) && !matches!(manager, Dependencies::Pip | Dependencies::Uv) {
        // With only optional packages for other systems, nothing is made that would show the install.
        drop(std::fs::create_dir(runner.root.join("node_modules")));
    }
    Ok(Some(installation))
}

/// `Auto` becomes the project's own manager, or `None` if there is nothing to install.
fn manager(runner: &Runner, dependencies: Dependencies) -> Result<Dependencies, NotReady> {
    let root = &runner.root;
    Ok(match dependencies {
        Dependencies::Auto if runner.needs_changes() || !languages::installs_javascript(root) => {
            Dependencies::None
        }
        Dependencies::Auto => {
            let package = Package::read(root)?;
            let is_ready = package.needs_nothing() || root.join("node_modules").is_dir();
            if is_ready { Dependencies::None } else { package.manager(root) }
        }
        named => named,
    })
}
