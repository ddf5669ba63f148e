//! Reports of coverage that a check writes itself, in lcov's or Cobertura's format.

use std::path::Path;
use std::time::{Duration, SystemTime};

use marina_engine::base::text::decode;
use roxmltree::{Document, ParsingOptions};

use super::Lines;
use crate::Runner;
use crate::project::files::{self, MAX_WALK_ENTRIES};

const MAX_REPORT_BYTES: u64 = 256 << 20;
/// A file's times come from a clock that lags by up to this.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub(super) fn written_since(runner: &Runner, start: SystemTime) -> Lines {
    let is_named_so =
        pattern!(r"(?i)\.lcov$|(^|/)(lcov|coverage)[^/]*\.(info|dat)$|(cobertura|coverage)[^/]*\.xml$");
    let mut lines = Lines::new();
    for entry in files::walk(&runner.root, usize::MAX).take(MAX_WALK_ENTRIES) {
        let Some(name) = entry
            .path()
            .strip_prefix(&runner.root)
            .ok()
            .and_then(Path::to_str)
            .filter(|name| is_named_so.is_match(name))
        else {
            continue;
        };
        if entry
            .metadata()
            .ok()
            .and_then(|own| own.modified().ok())
            .is_some_and(|time| time + CLOCK_TICK >= start)
        {
            let text = decode(&files::read_bytes(&runner.root, name, MAX_REPORT_BYTES).unwrap_or_default());
            let read = if text.trim_start().starts_with('<') {
                cobertura(runner, &text)
            } else {
                lcov(runner, &text)
            };
            for (path, own) in read {
                own.into_iter().for_each(|(line, has_run)| add(&mut lines, &path, line, has_run));
            }
        }
    }
    lines
}

pub(super) fn lcov(runner: &Runner, text: &str) -> Lines {
    let (mut lines, mut path) = (Lines::new(), None);
    for record in text.lines() {
        if let Some(name) = record.strip_prefix("SF:") {
            path = watched_path(runner, &[], name.trim());
        } else if let Some(path) = &path
            && let Some(found) = pattern!(r"^DA:(\d+),(\d+)").captures(record)
            && let Ok(line) = found[1].parse()
        {
            add(&mut lines, path, line, &found[2] != "0");
        }
    }
    lines
}

fn cobertura(runner: &Runner, text: &str) -> Lines {
    let mut lines = Lines::new();
    let Ok(document) =
        Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
    else {
        return lines;
    };
    let all = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let sources: Vec<&str> = all("source").filter_map(|node| node.text()).map(str::trim).collect();
    for class in all("class") {
        let Some(path) = class.attribute("filename").and_then(|name| watched_path(runner, &sources, name))
        else {
            continue;
        };
        for line in class.descendants().filter(|node| node.has_tag_name("line")) {
            if let Some((number, hits)) =
                line.attribute("number").and_then(|own| own.parse().ok()).zip(line.attribute("hits"))
            {
                add(&mut lines, &path, number, hits != "0");
            }
        }
    }
    lines
}

fn add(lines: &mut Lines, path: &str, line: u32, has_run: bool) {
    *lines.entry(path.to_owned()).or_default().entry(line).or_default() |= has_run;
}

/// The watched file that a report names, from one of `sources` or from the check's folder.
fn watched_path(runner: &Runner, sources: &[&str], name: &str) -> Option<String> {
    let (root, top) = (runner.seen(&runner.root), runner.seen(&runner.workspace));
    sources.iter().chain([&""]).find_map(|source| {
        let path = root.join(source).join(name.replace('\\', "/"));
        files::join("", path.strip_prefix(&top).ok()?.to_str()?)
            .filter(|path| runner.watched.files.contains_key(path))
    })
}
