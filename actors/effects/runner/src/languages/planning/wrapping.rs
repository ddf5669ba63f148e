//! What the commands of a Make target or a package script add to the bare test runner that they start.

use crate::project::files;
use crate::project::invocation::Command;

/// Whether it installs, rewrites source, or hands the tests to a tool that a checkout does not bring. Marina runs the
/// bare runner instead of a target with such a command.
pub(crate) fn is_unfit(command: &Command) -> bool {
    let line = command.words.iter().map(|word| files::name_of(word)).collect::<Vec<_>>().join(" ");
    let needs_tools = pattern!(
        r"(?x)(^|\ )(
            install | (uv|pdm|pipenv)\ sync | npm\ ci | go\ (get|mod) | -m\ venv | virtualenv | setup\.py\ (test|develop)
            | tox | nox | hatch | (docker|podman)(-compose)? | nosetests | nextest | gotestsum
        )(\ |$)"
    );
    let formats = pattern!(r"^(\S+ )*?(fmt|black|isort|ruff format|-w|--write|--fix)( |$)");
    needs_tools.is_match(&line) || formats.is_match(&line) && !line.contains("--check")
}

/// Whether a command that starts no test runner can neither fail a change nor steer the tests.
pub(crate) fn is_incidental(command: &Command) -> bool {
    let incidental = pattern!(
        r"(?x)^((uv|poetry|pipenv|pdm)\ run\ )?(python3?\ -m\ )?(
            echo | printf | rm | mkdir | cd | set | true | fi | done | find | (\.|source)\ \S+/activate
            | coverage | go\ (tool\ cover|clean) | export$
            | (make|rake|npm|pnpm|yarn|bun)(\ [^=]*)?$
        )(\ |$)"
    );
    let line = command.words.join(" ");
    incidental.is_match(&line)
        && !line.contains("fail-under")
        && !line.contains(" -- ")
        && !sets_variables(command)
}

/// Whether a command that starts a test runner gives the verdict that `own`, Marina's commands for it, give.
pub(crate) fn is_bare(command: &Command, own: &[Command]) -> bool {
    let cosmetic_flags = pattern!(
        r"(?x)\ (
            -[vqsxl]+ | -r[a-zA-Z] | --(verbose|quiet|locked|all|workspace|nocapture|branch|cov-branch|coverage|ci)?
            | -cover | -failfast
            | (--(cov|cov-report|cov-config|source|tb|colou?r|durations|maxfail|junit-?xml|verbosity) | -n
                | -(count|timeout|cover(profile|mode|pkg)))([=\ ][^-\s]\S*)?
        )(\ |$)"
    );
    let launches = pattern!(
        r"(?x)^(
            (.*/)?(python[\d.]*|pytest|coverage) | uv | poetry | pipenv | pdm | bundle | npx | run | exec | -m
            | unittest | discover | (\./)?(tests?|spec)/? | \.
        )$"
    );
    let mut line = command.words.join(" ");
    while cosmetic_flags.is_match(&line) {
        line = cosmetic_flags.replace(&line, " ").into_owned();
    }
    let is_own = |word: &str| {
        let mut known = own.iter().flat_map(|own| own.words.iter().chain([&own.folder]));
        known.any(|known| files::join("", known) == files::join("", word))
            || own.iter().any(|own| own.words.first().is_some_and(|program| program == files::name_of(word)))
    };
    !sets_variables(command) && line.split_whitespace().all(|word| launches.is_match(word) || is_own(word))
}

/// Other than those that Marina sets to the same effect.
fn sets_variables(command: &Command) -> bool {
    let is_usual =
        pattern!(r"^(CI=|PYTHON(DONTWRITEBYTECODE|UNBUFFERED)=|PYTHONPATH=([.:/]|src|\$PWD|\$PYTHONPATH)*$)");
    !command.variables.iter().all(|variable| is_usual.is_match(variable))
}
