//! Finds a runtime's program.

use std::path::Path;

use marina_engine::native::{Launch, Runtime};
use marina_process::Command;

use crate::{Error, Settings};

/// Its name, and a command that lacks only the protocol's own arguments.
pub(crate) fn command(launch: &Launch, settings: &Settings) -> Result<(String, Command), Error> {
    let (package, words) = match &launch.runtime {
        Runtime::Marina => return Err(Error::NotNative),
        Runtime::Claude => (Some("@anthropic-ai/claude-code"), &[][..]),
        Runtime::Codex => (Some("@openai/codex"), &[][..]),
        Runtime::Pi => (Some("@earendil-works/pi-coding-agent"), &[][..]),
        Runtime::Opencode => (Some("opencode-ai"), &[][..]),
        Runtime::Acp(argv) => (None, &argv.0[..]),
    };
    if !Path::new(&launch.directory).is_dir() {
        return Err(Error::NoDirectory(launch.directory.clone()));
    }
    let program = words.first().map_or(launch.runtime.word(), String::as_str).to_owned();
    let Ok(path) = which::which_in(&program, settings.variable("PATH"), &launch.directory) else {
        let advice = match package {
            Some(package) => format!("Install it with `npm install -g {package}`."),
            None => "Install it, or give its whole path.".into(),
        };
        return Err(Error::NotInstalled { program, advice });
    };
    let command = Command::new(path)
        .args(words.iter().skip(1))
        .cwd(&launch.directory)
        .environment(settings.environment.clone())
        // Some agents trust this over their real directory.
        .env("PWD", &launch.directory);
    Ok((program, command))
}
