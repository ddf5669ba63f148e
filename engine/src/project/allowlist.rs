//! The commands that count as checks and run in any exec mode, each in a fixed shape: a known start, a few inert flags, and selectors
//! that stay inside the workspace. No shape takes a script or an interpreter's code.

use crate::base::limits;
use crate::base::refusal::{CommandFault, Refusal};
use crate::base::text::headline;
use crate::project::check::{Argv, Check, CheckKind, Origin};

struct Shape {
    /// The first words. `a|b` allows either.
    start: &'static str,
    kind: CheckKind,
    /// A flag that ends in `=` takes a value, joined to it or as the next word.
    flags: &'static str,
    selectors: Selectors,
}

#[derive(PartialEq)]
enum Selectors {
    None,
    /// Paths, test names and filters.
    Relative,
    /// Go packages, which would name a download unless they start with a dot.
    Local,
    /// Revisions and paths. A colon would reach files outside a workspace that is a subfolder.
    Revisions,
}

const fn shape(start: &'static str, kind: CheckKind, flags: &'static str, selectors: Selectors) -> Shape {
    Shape { start, kind, flags, selectors }
}

const OPERATORS: [&str; 6] = ["|", "||", "&&", "&", ";", "<"];
const PYTEST: &str = "-q -x -v -vv -s -k= --tb= --maxfail= --no-header";
const CARGO: &str = "-q --quiet --workspace --all --all-targets --all-features --no-default-features --features= \
    -p= --package= --lib --bins --tests --test= --doc --release --locked --offline --no-fail-fast \
    -- --nocapture --exact";
const GIT_CHANGES: &str = "--stat --name-only --name-status --cached --staged --check --oneline -p -n= --";

const SHAPES: &[Shape] = {
    use CheckKind::{Build, Lint, Other, Test, Typecheck};
    use Selectors::{Local, None, Relative, Revisions};
    &[
        shape("python|python3 -m pytest", Test, PYTEST, Relative),
        shape("pytest", Test, PYTEST, Relative),
        shape("python|python3 -m unittest", Test, "-q -v -f -b -k= -s= -t= -p=", Relative),
        shape("python|python3 manage.py test", Test, "--noinput --failfast -v=", Relative),
        shape("python|python3 tests/runtests.py|runtests.py", Test, "--noinput --failfast -v=", Relative),
        shape(
            "python|python3 tests/run_tests.py|tests/run_all.py|tests/run.py|test/run_tests.py|test/run_all.py",
            Test,
            "",
            None,
        ),
        shape("python|python3 -m mypy|pyright", Typecheck, "", Relative),
        shape("mypy|pyright", Typecheck, "", Relative),
        shape("python|python3 -m ruff check", Lint, "", Relative),
        shape("ruff check", Lint, "", Relative),
        shape("cargo test", Test, CARGO, Relative),
        shape("cargo check", Typecheck, CARGO, None),
        shape("cargo clippy", Lint, CARGO, None),
        shape("cargo fmt --check", Lint, "--all", None),
        shape("cargo build", Build, CARGO, None),
        shape("go test", Test, "-v -short -race -failfast -count= -run=", Local),
        shape("go vet", Lint, "", Local),
        shape("go build", Build, "", Local),
        shape("mvn|./mvnw -B -q test", Test, "-Dtest=", None),
        shape("gradle|./gradlew test", Test, "-q --tests=", None),
        shape("npm|pnpm|yarn|bun run test", Test, "--", Relative),
        shape("npm|pnpm|yarn|bun test", Test, "--", Relative),
        shape("node --test", Test, "", Relative),
        shape("npm|pnpm|yarn|bun run typecheck", Typecheck, "", None),
        shape("tsc --noEmit", Typecheck, "", None),
        shape("npm|pnpm|yarn|bun run lint", Lint, "", None),
        shape("npm|pnpm|yarn|bun run build|dashboard:build", Build, "", None),
        shape("git status", Other, "-s --short --porcelain -b --branch --", Revisions),
        shape("git diff|log|show", Other, GIT_CHANGES, Revisions),
        shape("git ls-files|blame", Other, "--", Revisions),
    ]
};

/// What kind of check an allowed command is.
pub fn classify(argv: &Argv) -> Result<CheckKind, Refusal> {
    let words: Vec<&str> = argv.0.iter().map(String::as_str).collect();
    let refused = |why| refuse(&argv.to_string(), why);
    require_plain(&words).map_err(refused)?;
    let (shape, rest) = SHAPES
        .iter()
        .find_map(|shape| Some((shape, shape.after_start(&words)?)))
        .ok_or_else(|| refused("only a project's checks and read-only Git can run".to_owned()))?;
    shape.allows(rest).map_err(refused)?;
    Ok(shape.kind)
}

/// Whether a command starts as one of the shapes does, whatever follows.
pub fn has_shape(argv: &Argv) -> bool {
    let words: Vec<&str> = argv.0.iter().map(String::as_str).collect();
    SHAPES.iter().any(|shape| shape.after_start(&words).is_some())
}

/// Refuses a check that claims one of the shapes and has none. The others come from the project or its owner.
pub fn admit(check: &Check) -> Result<(), Refusal> {
    if check.origin == Origin::Listed { classify(&check.argv).map(drop) } else { Ok(()) }
}

/// Arguments for `code test` must suit some runner. The project's own judges them once it is known.
pub(crate) fn require_test_arguments(arguments: &[&str]) -> Result<(), Refusal> {
    let refused = |why| refuse(&format!("test {}", shell_words::join(arguments)), why);
    require_plain(&[&["test"], arguments].concat()).map_err(refused)?;
    if SHAPES.iter().any(|shape| shape.kind == CheckKind::Test && shape.allows(arguments).is_ok()) {
        return Ok(());
    }
    Err(refused("it takes selectors inside the workspace and a few inert flags".to_owned()))
}

/// Whether a command would mean what it seems to with no shell. Inside a word, `>` may be part of a script.
pub(crate) fn could_run_unlisted(words: &[String]) -> bool {
    let is_redirection = |word: &str| word.trim_start_matches(['1', '2', '&']).starts_with('>');
    let is_shell_syntax = |word: &String| OPERATORS.contains(&word.as_str()) || is_redirection(word);
    (1..=limits::WORDS_PER_COMMAND).contains(&words.len())
        && words[0] != "test"
        && !words.iter().any(is_shell_syntax)
}

/// One line for each shape.
pub(crate) fn describe() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|shape| shape.start)
}

pub(crate) fn refuse(command: &str, why: String) -> Refusal {
    CommandFault::NotAllowed { command: headline(command, 80), why }.into()
}

fn require_plain(words: &[&str]) -> Result<(), String> {
    let is_operator = |word: &&&str| OPERATORS.contains(word) || word.contains('>');
    match words.iter().find(is_operator) {
        _ if words.is_empty() => Err("it is empty".to_owned()),
        _ if words.len() > limits::WORDS_PER_COMMAND => {
            Err(format!("it has over {} words", limits::WORDS_PER_COMMAND))
        }
        Some(operator) => Err(format!("there is no shell, so `{operator}` means nothing")),
        None => Ok(()),
    }
}

impl Shape {
    fn after_start<'a>(&self, words: &'a [&'a str]) -> Option<&'a [&'a str]> {
        self.start.split(' ').try_fold(words, |words, choices| {
            let (first, rest) = words.split_first()?;
            choices.split('|').any(|choice| choice == *first).then_some(rest)
        })
    }

    fn allows(&self, words: &[&str]) -> Result<(), String> {
        let known = |flag: &str| self.flags.split_whitespace().any(|allowed| allowed == flag);
        let mut words = words.iter();
        while let Some(&word) = words.next() {
            if !word.starts_with('-') {
                self.allows_selector(word)?;
                continue;
            }
            let (flag, joined) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            if known(&format!("{flag}=")) {
                let value = joined.or_else(|| words.next().copied());
                require_inside(value.ok_or_else(|| format!("`{flag}` needs a value"))?)?;
            } else if !(known(word) || self.selectors == Selectors::Revisions && is_count(word)) {
                return Err(format!("the flag `{}` is not among the inert ones", headline(word, 40)));
            }
        }
        Ok(())
    }

    fn allows_selector(&self, word: &str) -> Result<(), String> {
        require_inside(word)?;
        match self.selectors {
            Selectors::None => Err("it takes no selectors".to_owned()),
            Selectors::Local if word != "." && !word.starts_with("./") => {
                Err("packages start with `./`".to_owned())
            }
            Selectors::Revisions if word.contains(':') => Err("revisions and paths hold no colon".to_owned()),
            _ => Ok(()),
        }
    }
}

/// As in `git log -5`.
fn is_count(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|digits| digits.parse::<u32>().is_ok())
}

/// Some runners read more arguments from a file named after `@`, and Cargo takes a toolchain after `+`.
fn require_inside(word: &str) -> Result<(), String> {
    let escapes = word.split(['/', '\\', ':']).any(|part| part == ".." || part.eq_ignore_ascii_case(".git"));
    if escapes
        || word.is_empty()
        || word.starts_with(['/', '~', '@', '+', '-'])
        || word.contains(char::is_control)
    {
        return Err(format!("`{}` is not a selector inside the workspace", headline(word, 40)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(line: &str) -> Result<CheckKind, String> {
        classify(&Argv(shell_words::split(line).unwrap())).map_err(|refusal| match refusal {
            Refusal::Command(CommandFault::NotAllowed { why, .. }) => why,
            other => panic!("{other}"),
        })
    }

    #[test]
    fn checks_run_in_their_fixed_shapes() {
        for line in [
            "python -m pytest -q 'tests/a b.py::T::test_x' -k 'one or two' --tb=short",
            "python3 -m unittest discover -s tests",
            "cargo test -p engine parser -- --nocapture",
            "go test ./... -count=1 -run TestA",
            "npm run test -- src/a.test.js",
            "mvn -B -q test -Dtest=A,B",
        ] {
            assert_eq!(kind(line), Ok(CheckKind::Test), "{line}");
        }
        assert_eq!(kind("bun run typecheck"), Ok(CheckKind::Typecheck));
        assert_eq!(kind("git log -5 --oneline HEAD~3..HEAD"), Ok(CheckKind::Other));
    }

    #[test]
    fn everything_else_is_refused_with_its_cause() {
        for (line, why) in [
            ("touch c", "only a project's checks and read-only Git can run"),
            ("python -c 'print(1)'", "only a project's checks and read-only Git can run"),
            ("git -c core.pager=x log", "only a project's checks and read-only Git can run"),
            ("npm run postinstall", "only a project's checks and read-only Git can run"),
            ("pytest | tee log", "there is no shell, so `|` means nothing"),
            ("cargo test 2>&1", "there is no shell, so `2>&1` means nothing"),
            ("pytest ../other", "`../other` is not a selector inside the workspace"),
            ("pytest @args", "`@args` is not a selector inside the workspace"),
            ("python -m unittest discover -s /etc", "`/etc` is not a selector inside the workspace"),
            ("pytest -k -p", "`-p` is not a selector inside the workspace"),
            ("pytest -p evil", "the flag `-p` is not among the inert ones"),
            ("git diff --output=x", "the flag `--output=x` is not among the inert ones"),
            ("git show HEAD:secret", "revisions and paths hold no colon"),
            ("go test example.com/x", "packages start with `./`"),
            ("cargo build extra", "it takes no selectors"),
            ("", "it is empty"),
        ] {
            assert_eq!(kind(line), Err(why.to_owned()), "{line}");
        }
    }
}
