//! Learns which watched places a check executes, by each toolchain's own means or from a report that it writes.

mod go;
mod llvm;
mod probes;
mod reports;

use std::collections::BTreeMap;
use std::time::SystemTime;

use marina_engine::project::coverage::{self, Coverage, FileCoverage};
use marina_engine::syntax::Point;

use crate::Runner;
use crate::launch::Launch;
use crate::project::files;
use crate::scratch::Scratch;
use crate::unstarted::Unstarted;

/// For each file by its path from the workspace's root, whether each line that can run did.
type Lines = BTreeMap<String, BTreeMap<u32, bool>>;

/// What was set up for one command.
pub(crate) struct Meter {
    started: SystemTime,
    has_go: bool,
    llvm: Option<llvm::Tools>,
}

impl Meter {
    /// It comes after the languages have prepared the command. `None` if nothing is watched.
    pub(crate) fn attach(launch: &mut Launch<'_>) -> Result<Option<Self>, Unstarted> {
        if launch.runner.watched.files.is_empty()
            || !launch.invocation.is_test
            || launch.runner.needs_changes()
        {
            return Ok(None);
        }
        probes::attach(launch)?;
        Ok(Some(Self { started: SystemTime::now(), has_go: go::attach(launch), llvm: llvm::attach(launch) }))
    }

    /// Whether the project is built otherwise than it would be, which can fail by itself.
    pub(crate) fn alters_build(&self) -> bool {
        self.has_go || self.llvm.is_some()
    }

    pub(crate) fn read(
        &self,
        runner: &Runner,
        scratch: &Scratch,
        cancel: &marina_process::Cancel,
    ) -> Coverage {
        let mut all = probes::read(runner, scratch);
        if self.has_go {
            coverage::merge(&mut all, go::read(runner, scratch));
        }
        if let Some(lcov) = self.llvm.as_ref().and_then(|tools| tools.export(runner, scratch, cancel)) {
            coverage::merge(&mut all, by_lines(runner, reports::lcov(runner, &lcov)));
        }
        let is_measured =
            |path: &String| all.get(path).is_some_and(|file| file.is_loaded && !file.is_partial);
        if !runner.watched.files.keys().all(is_measured) {
            let mut lines = reports::written_since(runner, self.started);
            lines.retain(|path, _| !is_measured(path));
            all.extend(by_lines(runner, lines));
        }
        all
    }
}

/// The watched files with one of these extensions.
fn watched<'a>(
    runner: &'a Runner,
    extensions: &'a [&str],
) -> impl Iterator<Item = (&'a String, &'a Vec<Point>)> {
    runner.watched.files.iter().filter(|(path, _)| files::has_extension(path, extensions))
}

fn by_lines(runner: &Runner, lines: Lines) -> Coverage {
    let answer = |(path, lines): (String, BTreeMap<u32, bool>)| {
        let mut file =
            FileCoverage { is_loaded: lines.values().any(|has_run| *has_run), ..FileCoverage::default() };
        for point in runner.watched.files.get(&path)? {
            match lines.get(&point.line) {
                Some(true) => file.record(*point, ""),
                Some(false) => file.miss(*point),
                None => {}
            }
        }
        Some((path, file))
    };
    lines.into_iter().filter_map(answer).collect()
}
