//! Go's cover profile, for the packages with watched files.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::text::decode;
use marina_engine::project::coverage::{Coverage, FileCoverage};
use marina_engine::syntax::Point;

use super::watched;
use crate::Runner;
use crate::launch::Launch;
use crate::project::files;
use crate::scratch::Scratch;

const PROFILE: &str = "go-profile";
const MAX_PROFILE_BYTES: u64 = 256 << 20;

/// Says whether the command will write a profile. A second `go test` would overwrite the first one's.
pub(super) fn attach(launch: &mut Launch<'_>) -> bool {
    let (runner, commands) = (launch.runner, &launch.invocation.commands);
    let names = watched(runner, &["go"]).filter_map(|(path, _)| import_path(runner, path));
    let packages: BTreeSet<String> = names.map(|name| files::folder_of(&name).to_owned()).collect();
    let runs = commands.iter().filter(|command| command.names("go") && command.names("test")).count();
    let has_own = commands.iter().flat_map(|command| &command.words).any(|word| word.contains("-cover"));
    if packages.is_empty() || runs != 1 || has_own {
        return false;
    }
    let flags = [
        format!("-coverprofile={}", launch.shared(PROFILE)),
        format!("-coverpkg={}", Vec::from_iter(packages).join(",")),
    ];
    if launch.words.starts_with(&["go".to_owned(), "test".to_owned()]) {
        launch.words.splice(2..2, flags);
    } else {
        // Older versions of Go take no quotes here.
        let quoted = flags.map(|flag| if flag.contains(' ') { format!("'{flag}'") } else { flag });
        launch.add_options("GOFLAGS", &quoted.join(" "));
    }
    true
}

pub(super) fn read(runner: &Runner, scratch: &Scratch) -> Coverage {
    let profile = decode(&files::read_bytes(scratch.path(), PROFILE, MAX_PROFILE_BYTES).unwrap_or_default());
    let mut blocks = BTreeMap::<&str, Vec<_>>::new();
    for found in pattern!(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$").captures_iter(&profile) {
        let (_, [name, numbers @ ..]) = found.extract::<6>();
        let [line, column, last_line, last_column, count] =
            numbers.map(|number| number.parse().unwrap_or(u32::MAX));
        let at = |line, column: u32| Point { line, column: column.saturating_sub(1) };
        blocks.entry(name).or_default().push((at(line, column)..at(last_line, last_column), count > 0));
    }
    let answer = |(path, points): (&String, &Vec<Point>)| {
        let blocks = blocks.get(import_path(runner, path)?.as_str())?;
        // Tests may build a program and start it, which no profile sees.
        let is_partial = pattern!(r"(?m)^package main\b")
            .is_match(&files::read(&runner.workspace, path).ok()?)
            && files::list(&runner.root, "", files::MAX_GLANCE_ENTRIES)
                .iter()
                .any(|test| test.ends_with("_test.go") && files::mentions(&runner.root, test, "os/exec"));
        let mut file = FileCoverage { is_loaded: true, is_partial, ..FileCoverage::default() };
        for point in points {
            for (_, has_run) in blocks.iter().filter(|(range, _)| range.contains(point)) {
                if *has_run { file.record(*point, "") } else { file.miss(*point) }
            }
        }
        Some((path.clone(), file))
    };
    watched(runner, &["go"]).filter_map(answer).collect()
}

/// A file's name in a profile: its module's path, and its own from there.
fn import_path(runner: &Runner, path: &str) -> Option<String> {
    let file = runner.workspace.join(path);
    let top = file.ancestors().find(|folder| folder.join("go.mod").is_file())?;
    let manifest = files::read(top, "go.mod").ok()?;
    let module = pattern!(r#"(?m)^\s*module\s+"?([^\s"]+)"#).captures(&manifest)?;
    Some(format!("{}/{}", &module[1], file.strip_prefix(top).ok()?.display()))
}
