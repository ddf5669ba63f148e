//! Tells the commands that install or build from those that could edit the same files by hand.

use std::path::PathBuf;

use marina_engine::project::shell::Shell;

use crate::project::files::name_of;
use crate::project::shell::{Simple, commands};
use crate::{Runner, languages};

const TOOLS: &str = "pip pip3 uv poetry pdm pipenv hatch conda mamba micromamba virtualenv venv ensurepip tox nox \
    setup.py maturin npm npx pnpm pnpx yarn bun bunx corepack cargo go bundle gem composer mvn mvnw gradle gradlew \
    make gmake cmake ctest meson ninja configure autoreconf autogen.sh cc c++ gcc g++ clang clang++ tsc";
/// With no redirection, these write no file.
const READERS: &str = "cd pwd echo printf true ls cat head tail grep wc which set export source .";

/// How much of a line is the work of package managers and build tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tooling {
    None,
    Part,
    All,
}

impl Tooling {
    pub fn of(shell: &Shell) -> Self {
        let commands = commands(&shell.line().map_or_else(|| shell.check.argv.to_string(), str::to_owned));
        let is_harmless = |command: &Simple| {
            let is_reader = command.words.first().is_some_and(|program| is_among(program, READERS));
            let runs_anything = matches!(&command.words[..], [tool, verb, ..] if verb == "run" && is_among(tool, "uv poetry pdm pipenv hatch conda"));
            let has_code = command.words.iter().any(|word| {
                word == "--call"
                    || word == "-c" && command.words.iter().any(|tool| is_among(tool, "npx pnpx npm pnpm"))
            });
            (is_reader || is_tool(command) && !runs_anything && !has_code)
                && command.outputs.iter().all(|file| file == "/dev/null")
        };
        match commands.iter().any(is_tool) {
            false => Self::None,
            true if commands.iter().all(is_harmless) => Self::All,
            true => Self::Part,
        }
    }
}

impl Runner {
    /// The folders outside the project that hold packages which its checks use.
    pub fn packages(&self) -> Vec<PathBuf> {
        languages::packages(&self.root)
    }
}

/// It may be started through another program, as in `timeout 60 python -m pip`.
fn is_tool(command: &Simple) -> bool {
    let is_starter = |word: &&String| {
        pattern!(r"^((.*/)?(python[\d.]*|sh|bash|env|timeout|nice)|-.*|\d+\w?|\w+=.*)$").is_match(word)
    };
    command.words.iter().find(|word| !is_starter(word)).is_some_and(|program| is_among(program, TOOLS))
}

fn is_among(program: &str, names: &str) -> bool {
    names.split_whitespace().any(|name| name == name_of(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_all_tooling_only_if_nothing_else_in_it_can_write() {
        for (line, tooling) in [
            ("cd web && npm install left-pad 2>&1 | tail -3", Tooling::All),
            ("timeout 60 .venv/bin/python -m pip install six", Tooling::All),
            ("pip install six && python -c 'import six'", Tooling::Part),
            ("npm ci && echo x > node_modules/a/index.js", Tooling::Part),
            ("uv run python edit.py", Tooling::Part),
            ("npx -c 'sed -i s/a/b/ node_modules/a/index.js'", Tooling::Part),
            ("npm ci && git apply edit.patch", Tooling::Part),
            ("sed -i s/a/b/ node_modules/npm/index.js", Tooling::None),
        ] {
            assert_eq!(Tooling::of(&Shell::of_line(line.to_owned())), tooling, "{line}");
        }
    }
}
