//! Files that are wholly tests or wholly check configuration, by their names.

use crate::files;
use crate::project::javascript;

const TEST_FOLDERS: [&str; 10] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "testdata",
    "__snapshots__",
    "__mocks__",
    "__fixtures__",
    "snapshots",
    "testFixtures",
];

/// Their data is for tests, but code in them may be a source module of that name.
const DATA_FOLDERS: [&str; 4] = ["fixtures", "golden", "goldens", "e2e"];

/// How surely a path is that of a test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Unlike,
    /// Only the content can tell.
    Possible,
    Certain,
}

pub(super) fn likeness(path: &str) -> Likeness {
    let certain = pattern!(
        r"(?x)^(
            test_.*\.py | tests?\.py | .*_test\.go | tests?\.rs | .*\.snap
            | .*\.(test|spec|test-d)\.[^.]+ | (tests?|test-.*)\.[cm]?[jt]sx?
        )$"
    );
    let possible = pattern!(
        r"(?x)^(
            test.*\.py | .*_tests?\.(py|rs) | .*[_-](test|spec)\.[cm]?[jt]sx?
            | .*(Test|Tests|TestCase)\.(java|kt|groovy|scala)
        )$"
    );
    let is_module = files::has_extension(path, &["rs", "go", "py", "java"]);
    let is_nested_script = |depth| depth > 0 && files::has_extension(path, javascript::EXTENSIONS);
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    let by_folder = folders.enumerate().map(|(depth, folder)| match folder {
        // Its inline tests are told from its source item by item.
        _ if path.ends_with(".rs")
            && (!TEST_FOLDERS.contains(&folder) || ["snapshots", "spec"].contains(&folder)) =>
        {
            Likeness::Unlike
        }
        // Outside a test folder, these two are as likely to be the names of source modules.
        "snapshots" | "spec" if is_module => Likeness::Possible,
        _ if TEST_FOLDERS.contains(&folder) => Likeness::Certain,
        _ if !DATA_FOLDERS.contains(&folder) => Likeness::Unlike,
        _ if is_module || is_nested_script(depth) => Likeness::Possible,
        _ => Likeness::Certain,
    });
    let by_name = match files::name_of(path) {
        name if certain.is_match(name) => Likeness::Certain,
        name if possible.is_match(name) => Likeness::Possible,
        _ => Likeness::Unlike,
    };
    by_folder.fold(by_name, Likeness::max)
}

/// An assertion counts only at the top level, where it makes the file a test script.
pub(super) fn holds_tests(path: &str, text: &str) -> bool {
    let signs = match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "py" => pattern!(
            r"(?m)^\s*((async +)?def +(test|load_tests)|class +\w+\([^)]*(TestCase|TestBase|BaseTest))|^assert\b"
        ),
        "rs" => pattern!(r"#\[(\w+::)*(test|rstest|test_case)\b"),
        "java" | "kt" | "groovy" | "scala" => {
            pattern!(r"@\w*Test\b|\b(junit|testng|kotest|scalatest|munit|spock)\.")
        }
        extension if javascript::EXTENSIONS.contains(&extension) => pattern!(
            r#"(?mx) (^|[^.\w$]) (Deno\.)? (test|it|describe|suite) (\.\w+)* \( \s* ["'`\[]
            | (from|require\() \s* ["'] (node:test|bun:test|vitest|@jest/globals|@playwright/test|ava|tape?|uvu|chai) ["']
            | ^ (assert|expect) [.(]"#
        ),
        _ => return false,
    };
    signs.is_match(text)
}

pub(super) fn is_configuration(path: &str) -> bool {
    let by_name = pattern!(
        r"(?x)^(
            conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | manage\.py | \.coveragerc
            | (site|user)customize\.py | \.?mypy\.ini | pyrightconfig\.json | \.?ruff\.toml | \.flake8
            | (jest|vitest|vite|ava|eslint|babel|playwright)\.(.+\.)?(config|setup|workspace)\.[a-z]+
            | setupTests\.[jt]sx? | \.(mocharc|eslintrc|babelrc|nycrc|c8rc|taprc)(\.[a-z]+)? | mocha\.opts
            | \.eslintignore | biome\.jsonc? | [jt]sconfig(\..+)?\.json | node\.config\.json
            | bunfig\.toml | \.npmrc | \.yarnrc(\.yml)? | pnpm-workspace\.yaml | turbo\.json
            | \.?clippy\.toml | rust-toolchain(\.toml)? | go\.work | (GNUm|M|m)akefile
            | pom\.xml | (build|settings)\.gradle(\.kts)? | gradle\.properties | mvnw | gradlew
            | junit-platform\.properties
        )$"
    );
    let by_folder = pattern!(r"(^|/)(\.cargo/config[^/]*$|\.mvn/|gradle/wrapper/)");
    // Only where Python looks first. Further down, such a name is part of a package.
    let shadows_runner = pattern!(
        r"^((src|lib|tests?)/)?(pytest|_pytest|pluggy|unittest|doctest|mypy|pyright|ruff|(site|user)customize)(\.pyc?$|/)"
    );
    by_name.is_match(files::name_of(path)) || by_folder.is_match(path) || shadows_runner.is_match(path)
}
