//! Files that are wholly tests or wholly check configuration, by their names.

use crate::files;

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

pub(super) fn is_test(path: &str) -> bool {
    let by_name = pattern!(
        r"(?x)^(
            test_.*\.py | .*_tests?\.py | tests?\.py | .*_test\.go | tests?\.rs | .*_tests?\.rs | .*\.snap
            | .*\.(test|spec|test-d)\.[^.]+ | (tests?|test-.*|.*[_-](test|spec))\.[cm]?[jt]sx?
            | .*(Test|Tests|TestCase)\.(java|kt|groovy|scala)
        )$"
    );
    let mut folders = path.split('/').rev().skip(1);
    // Outside a test folder, these two are as likely to be the names of source modules.
    let is_source_module = |folder: &str| {
        ["snapshots", "spec"].contains(&folder) && files::has_extension(path, &["rs", "go", "py", "java"])
    };
    by_name.is_match(files::name_of(path))
        || folders.any(|folder| TEST_FOLDERS.contains(&folder) && !is_source_module(folder))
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
