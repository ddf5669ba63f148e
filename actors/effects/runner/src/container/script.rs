//! The shell text that readies a container for a command. The command's own words are only its arguments.

use std::ffi::OsString;
use std::fmt::Write;

use marina_engine::isolation::container::Container;
use shell_words::quote;

use super::Overlay;
use crate::Runner;

/// Where `dependencies:pip` installs, in a copy.
pub(crate) const SITE_PACKAGES: &str = ".venv/marina-site-packages";
/// Where `dependencies:uv` installs, in a copy.
pub(crate) const UV_ENVIRONMENT: &str = ".venv/marina-uv";

pub(super) struct Script {
    pub(super) text: String,
    /// Printed just before the command starts. An exit code alone cannot tell a failed check from a failed engine.
    mark: String,
}

impl Script {
    pub(super) fn new(
        runner: &Runner,
        container: &Container,
        mark: &str,
        variables: &[(OsString, Option<OsString>)],
        overlay: Option<&Overlay>,
    ) -> Self {
        let mut text = String::new();
        if let Some(init) = &runner.containers.init {
            text += &format!("{{\n{init}\n}} </dev/null || exit\ncd {} || exit\n", quote(&container.workdir));
        }
        if let Some(overlay) = overlay {
            text += &format!("{} || exit\n", overlay.script());
        } else if runner.replica.is_some() && runner.workspace.join(SITE_PACKAGES).is_dir() {
            text += &export("PYTHONPATH", &format!("{}/{SITE_PACKAGES}", container.workdir));
        } else if runner.replica.is_some() && runner.workspace.join(UV_ENVIRONMENT).is_dir() {
            text += &format!(
                "export PATH={}:\"$PATH\"\n",
                quote(&format!("{}/{UV_ENVIRONMENT}/bin", container.workdir))
            );
        }
        if !runner.folder.is_empty() {
            text += &format!("cd {} || exit\n", quote(&runner.seen(&runner.root).to_string_lossy()));
        }
        for (name, value) in variables {
            let name = name.to_string_lossy();
            text += &value
                .as_ref()
                .map_or_else(|| format!("unset {name}\n"), |value| export(&name, &value.to_string_lossy()));
        }
        // The shell stays, since a first process neither dies of its own signals nor reaps orphans.
        let _ = write!(
            text,
            r#"if [ "$1" = python ] && ! command -v python >/dev/null; then shift; set -- python3 "$@"; fi
command -v -- "$1" >/dev/null || {{ printf '\n%s lacks %s\n' {mark} "$1"; exit 1; }}
printf '\n%s starts\n' {mark}
( exec "$@" </dev/null )
exit"#
        );
        Self { text, mark: mark.to_owned() }
    }

    /// What the command printed, or the program that the image lacks. `None` if it never got so far.
    pub(super) fn split<'a>(&self, output: &'a str) -> Option<Result<&'a str, &'a str>> {
        let (_, rest) = output.split_once(&format!("\n{} ", self.mark))?;
        let (word, after) = rest.split_once('\n')?;
        Some(word.strip_prefix("lacks ").map_or(Ok(after), Err))
    }
}

/// The image's own search paths and options stay, after ours.
fn export(name: &str, value: &str) -> String {
    let kept = match name {
        "PATH" | "PYTHONPATH" | "RUBYLIB" => format!("${{{name}:+:\"${name}\"}}"),
        "NODE_OPTIONS" | "PYTEST_ADDOPTS" | "RUBYOPT" | "GOFLAGS" => format!("${{{name}:+\" ${name}\"}}"),
        _ => String::new(),
    };
    format!("{name}={}{kept}; export {name}\n", quote(value))
}
