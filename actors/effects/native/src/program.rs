//! Finds a runtime's program.

use std::path::{Path, PathBuf};

use marina_engine::agents::native::{Harness, Launch, Runtime};
use marina_process::Command;
use strum::VariantArray;

use crate::{Error, Settings};

/// The program's name, and a command that lacks only the protocol's own arguments.
pub(crate) fn command(launch: &Launch, settings: &Settings) -> Result<(String, Command), Error> {
    if !Path::new(&launch.directory).is_dir() {
        return Err(Error::NoDirectory(launch.directory.clone()));
    }
    let (program, path) = find(&launch.runtime, settings)?;
    let arguments = if let Runtime::Acp(argv) = &launch.runtime { &argv.0[..] } else { &[] };
    let command = Command::new(path)
        .args(arguments.iter().skip(1))
        .cwd(&launch.directory)
        .ending_descendants()
        .environment(settings.environment.clone())
        // Some agents trust this over their real directory.
        .env("PWD", &launch.directory);
    Ok((program, command))
}

/// The name and the path of a runtime's program. A relative one is as the user sees it, and not in a worktree.
pub fn find(runtime: &Runtime, settings: &Settings) -> Result<(String, PathBuf), Error> {
    let (package, named) = match runtime {
        Runtime::Marina => return Err(Error::NotNative),
        Runtime::Claude | Runtime::Headless(Harness::Claude) => (Some("@anthropic-ai/claude-code"), None),
        Runtime::Codex | Runtime::Headless(Harness::Codex) => (Some("@openai/codex"), None),
        Runtime::Pi | Runtime::Headless(Harness::Pi) => (Some("@earendil-works/pi-coding-agent"), None),
        Runtime::Opencode | Runtime::Headless(Harness::Opencode) => (Some("opencode-ai"), None),
        // Its other name, `agent`, is grok's too.
        Runtime::Headless(Harness::Cursor) => (None, Some("cursor-agent")),
        Runtime::Headless(Harness::Droid | Harness::Grok) => (None, None),
        Runtime::Acp(argv) => (None, argv.0.first().map(String::as_str)),
    };
    let program = named.unwrap_or(runtime.word()).to_owned();
    let folders = settings.variable("PATH").map(marina_process::trusted_first);
    let Ok(path) = which::which_in(&program, folders, std::env::current_dir().unwrap_or_default()) else {
        let advice = match package {
            Some(package) => format!("Install it with `npm install -g {package}`."),
            None if matches!(runtime, Runtime::Headless(_)) => "Install it.".into(),
            None => "Install it, or give its whole path.".into(),
        };
        return Err(Error::NotInstalled { program, advice });
    };
    Ok((program, path))
}

/// The agent that started Marina, going by the variable that it sets, or else the first that is installed.
pub fn detect(settings: &Settings) -> Option<Harness> {
    let marks = [
        ("CLAUDECODE", Harness::Claude),
        ("CODEX_SANDBOX", Harness::Codex),
        ("CURSOR_AGENT", Harness::Cursor),
        ("OPENCODE", Harness::Opencode),
        ("PI_CODING_AGENT", Harness::Pi),
    ];
    let parents = marks.into_iter().filter_map(|(name, harness)| settings.variable(name).and(Some(harness)));
    parents
        .chain(Harness::VARIANTS.to_vec())
        .find(|harness| find(&Runtime::Headless(*harness), settings).is_ok())
}
