//! Python's and Node's processes note what they run themselves, through code that is injected into them.
//!
//! They find the root, the mode and then a line for each file in `watched`, and add lines to `reached`.

use std::collections::{BTreeMap, BTreeSet};

use marina_engine::base::text::decode;
use marina_engine::project::coverage::Coverage;
use marina_engine::syntax::Point;

use super::watched;
use crate::Runner;
use crate::launch::Launch;
use crate::project::{files, javascript};
use crate::scratch::Scratch;
use crate::unstarted::Unstarted;

const PYTHON: &[&str] = &["py"];
const MAX_NOTES_BYTES: u64 = 256 << 20;

pub(super) fn attach(launch: &mut Launch<'_>) -> Result<(), Unstarted> {
    let runner = launch.runner;
    let place = |Point { line, column }: &Point| format!("{line}:{column}");
    let row = |(path, points): (&String, &Vec<Point>)| {
        format!("{path}\t{}\n", points.iter().map(place).collect::<Vec<_>>().join(" "))
    };
    let rows = watched(runner, PYTHON)
        .chain(watched(runner, javascript::EXTENSIONS))
        .filter(|(path, _)| !path.contains(['\t', '\n']));
    let (root, mode) =
        (runner.seen(&runner.workspace), if runner.watched.by_test { "by-test" } else { "whole" });
    launch.inject(&[(
        "watched",
        &format!("{}\n{mode}\n{}", root.display(), rows.map(row).collect::<String>()),
    )])?;
    if watched(runner, PYTHON).next().is_some() {
        launch.inject(&[("marina_reach.py", include_str!("injected/marina_reach.py"))])?;
    }
    if watched(runner, javascript::EXTENSIONS).next().is_some() {
        launch.inject(&[("reach.cjs", include_str!("injected/reach.cjs"))])?;
        launch.add_options("NODE_OPTIONS", &format!("--require={:?}", launch.shared("reach.cjs")));
    }
    Ok(())
}

pub(super) fn read(runner: &Runner, scratch: &Scratch) -> Coverage {
    let notes = decode(&files::read_bytes(scratch.path(), "reached", MAX_NOTES_BYTES).unwrap_or_default());
    let (mut coverage, mut loaded, mut partial) = (Coverage::new(), BTreeSet::new(), BTreeSet::new());
    let (mut unknown, mut is_ended) = (Vec::new(), BTreeMap::new());
    let point = |place: &str| {
        let (line, column) = place.split_once(':')?;
        Some(Point { line: line.parse().ok()?, column: column.parse().ok()? })
    };
    for note in notes.lines() {
        match *note.split('\t').collect::<Vec<_>>() {
            ["ran", path, place, test, ..] if let Some(point) = point(place) => {
                coverage.entry(path.to_owned()).or_default().record(point, test)
            }
            ["missed", path, place] if let Some(point) = point(place) => {
                coverage.entry(path.to_owned()).or_default().miss(point)
            }
            ["unknown", path, place] => unknown.extend(point(place).map(|point| (path, point))),
            ["loaded", path] => loaded.extend([path]),
            ["partial", what] => partial.extend([what]),
            [word @ ("begin" | "end"), process] => is_ended.extend([(process, word == "end")]),
            _ => {}
        }
    }
    partial.extend(is_ended.values().any(|is_ended| !is_ended).then_some(".js"));
    for (path, point) in unknown {
        if let Some(file) = coverage.get_mut(path) {
            file.missed.remove(&point);
        }
    }
    for (extensions, all) in [(PYTHON, ".py"), (javascript::EXTENSIONS, ".js")] {
        for (path, points) in watched(runner, extensions) {
            let is_loaded = loaded.contains(path.as_str());
            if is_loaded
                || loaded.iter().any(|other| {
                    is_neighbour(other, path)
                        || runner.watched.new.contains(path) && is_source_like(other, path)
                })
            {
                let file = coverage.entry(path.clone()).or_default();
                (file.is_loaded, file.is_partial) =
                    (is_loaded, partial.contains(all) || partial.contains(path.as_str()));
                points.iter().filter(|_| !is_loaded).for_each(|point| file.miss(*point));
            }
        }
    }
    coverage.retain(|path, _| runner.watched.files.contains_key(path));
    coverage
}

/// Tests may run a built or an installed copy of a file. That they did not run it at all is known only if they loaded
/// others of its kind from its folder, or from one above that is not the root.
fn is_neighbour(loaded: &str, path: &str) -> bool {
    let (folder, own) = (files::folder_of(loaded), files::folder_of(path));
    loaded.rsplit('.').next() == path.rsplit('.').next()
        && (folder == own || !folder.is_empty() && files::within(folder, own).is_some())
}

/// For a new file it is enough that the tests ran any source of its kind where that is written.
fn is_source_like(loaded: &str, path: &str) -> bool {
    let is_other = pattern!(
        r"(^|/)(tests?|__tests__|spec|dist|build|out|\.\w+)/|(^|/)(conftest|test_|tests?\.)|[._-](test|spec|config)\."
    );
    let is_built = path.contains("src/") && !loaded.contains("src/") && loaded.contains('/');
    loaded.rsplit('.').next() == path.rsplit('.').next() && !is_other.is_match(loaded) && !is_built
}
