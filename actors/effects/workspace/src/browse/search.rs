use std::cell::RefCell;
use std::io;
use std::path::Path;

use grep_matcher::Matcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use marina_engine::project::source::{Hit, Matches, Search};
use rayon::prelude::*;
use thread_local::ThreadLocal;

use crate::browse::query::Query;
use crate::files::root::{Files, Stat};
use crate::files::text;
use crate::files::walk::{self, Kind};
use crate::git::Mode;
use crate::limits::{MAX_HIT_BYTES, MAX_HITS, MAX_TEXT_BYTES};
use crate::paths::shown;
use crate::{Error, Workspace};

/// Files are searched in sorted batches, so stopping early still gives the same first hits every time.
const BATCH_FILES: usize = 512;

impl Workspace {
    /// Lines that hold the query literally or match it as a regex.
    pub fn search(&self, search: &Search) -> Result<Matches, Error> {
        let (root, repository) = (&self.open()?, self.repository_for_browsing());
        let matcher = Query::new(&search.query, search.ignores_case)?;
        let (scope, stat) = root.resolve_existing(search.path.as_deref().unwrap_or("."))?;
        let mut paths = match stat {
            Stat::Special => return Err(Error::NotRegular(scope)),
            Stat::Blob { .. } => vec![scope.clone()],
            Stat::Directory => (walk::browse(root, repository.as_ref(), &scope)?.into_iter())
                .filter_map(|entry| (entry.kind == Kind::File).then_some(entry.path))
                .collect(),
        };
        let matches = super::glob::matcher(search.glob.as_deref(), &scope)?;
        paths.retain(|path| !root.withholds(path) && matches(path));
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        let mut builder = SearcherBuilder::new();
        builder.before_context(search.context).after_context(search.context);
        builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_TEXT_BYTES as usize));
        // A regex keeps its scratch space behind a lock, so each thread has a copy of its own.
        let (mut hits, tools) = (Vec::new(), ThreadLocal::new());
        for batch in paths.chunks(BATCH_FILES) {
            let found = batch.par_iter().map_init(
                || root.files(),
                |files, path| {
                    let (searcher, matcher) =
                        tools.get_or(|| (RefCell::new(builder.build()), matcher.clone()));
                    search_file(files, &mut searcher.borrow_mut(), matcher, path)
                },
            );
            hits.par_extend(found.flatten_iter());
            let matching = hits.iter().enumerate().filter(|(_, hit): &(_, &Hit)| !hit.is_context);
            if let Some(surplus) = matching.map(|(at, _)| at).nth(MAX_HITS) {
                hits.truncate(surplus);
                return Ok(Matches { hits, cut: true });
            }
        }
        Ok(Matches { hits, cut: false })
    }
}

fn search_file(files: &mut Files<'_>, searcher: &mut Searcher, matcher: &Query, path: &Path) -> Vec<Hit> {
    let mut found = Found { path, matcher, hits: Vec::new(), matches: 0 };
    // One file that cannot be read must not cost the hits in all the others.
    let _ = files.open(path, Mode::File).and_then(|file| searcher.search_reader(matcher, file, &mut found));
    found.hits
}

/// The hits in one file.
struct Found<'a> {
    path: &'a Path,
    matcher: &'a Query,
    hits: Vec<Hit>,
    matches: usize,
}

impl Found<'_> {
    fn add(&mut self, line: Option<u64>, bytes: &[u8], is_context: bool) -> io::Result<bool> {
        let bytes = text::lines(bytes).next().map_or(bytes, |line| line.text);
        let start = self.matcher.find(bytes).ok().flatten().map_or(0, |found| found.start());
        self.hits.push(Hit {
            path: shown(self.path),
            line: line.unwrap_or(0),
            text: around(bytes, start),
            is_context,
        });
        self.matches += usize::from(!is_context);
        Ok(self.matches <= MAX_HITS)
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.add(found.line_number(), found.bytes(), false)
    }

    fn context(&mut self, _: &Searcher, found: &SinkContext<'_>) -> io::Result<bool> {
        self.add(found.line_number(), found.bytes(), true)
    }
}

/// The part of a line around byte `start`, with `…` where it was cut.
fn around(line: &[u8], start: usize) -> String {
    let text = String::from_utf8_lossy(line);
    if text.len() <= MAX_HIT_BYTES {
        return text.into_owned();
    }
    let room = MAX_HIT_BYTES - 2 * '…'.len_utf8();
    let start = String::from_utf8_lossy(&line[..start]).len();
    let from = start.saturating_sub(room / 3).min(text.len() - room);
    let (before, rest) = text.split_at(text.ceil_char_boundary(from));
    let (kept, after) = rest.split_at(rest.floor_char_boundary(room));
    let mark = |cut: &str| if cut.is_empty() { "" } else { "…" };
    format!("{}{kept}{}", mark(before), mark(after))
}
