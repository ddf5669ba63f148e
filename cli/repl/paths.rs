//! Completing a path after `@`, by the letters that it has in that order.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use parking_lot::Mutex;

const OFFERED: usize = 20;

#[derive(Default)]
pub(super) struct Paths {
    all: Vec<String>,
    /// The last letters with their paths, since one key makes a renderer ask several times.
    last: Mutex<Option<(String, Vec<String>)>>,
}

impl Paths {
    pub(super) fn new(all: Vec<String>) -> Self {
        Self { all, last: Mutex::default() }
    }

    /// The best first, each as it goes into a draft.
    pub(super) fn matching(&self, letters: &str) -> Vec<String> {
        let mut last = self.last.lock();
        last.take_if(|(asked, _)| asked != letters);
        last.get_or_insert_with(|| (letters.to_owned(), self.search(letters))).1.clone()
    }

    fn search(&self, letters: &str) -> Vec<String> {
        let pattern = Pattern::new(letters, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let rank = |path| {
            let score = pattern.score(Utf32Str::new(path, &mut buffer), &mut matcher)?;
            Some((u32::MAX - score, path.len(), path))
        };
        let mut ranked: Vec<_> = self.all.iter().map(String::as_str).filter_map(rank).collect();
        if ranked.len() > OFFERED {
            ranked.select_nth_unstable(OFFERED);
            ranked.truncate(OFFERED);
        }
        ranked.sort_unstable();
        ranked
            .iter()
            .map(|(.., path)| if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") })
            .collect()
    }
}
