//! Finds which ignored files make a difference, by leaving some out and running the checks again.

use std::collections::VecDeque;

use crate::base::limits::BORROWING_SEARCH_RUNS;

/// The search halves a group of files that is needed, and tries the checks without each half.
#[derive(Debug)]
pub struct Search<Suspicion> {
    /// At least one file of each group is needed.
    needed: VecDeque<Vec<String>>,
    /// The halves of a needed group that are still to be tried, the next one last.
    doubted: Vec<Vec<String>>,
    suspicion: Suspicion,
    runs_left: usize,
}

impl<Suspicion: Fn(&str) -> u8> Search<Suspicion> {
    /// Some of `files` are known to be needed. Those of the highest `suspicion` are parted from the others first,
    /// which saves runs and decides nothing.
    pub fn new(mut files: Vec<String>, suspicion: Suspicion) -> Self {
        files.sort();
        Self { needed: [files].into(), doubted: Vec::new(), suspicion, runs_left: BORROWING_SEARCH_RUNS }
    }

    /// The files to run the checks with next, or `None` when the search is over.
    pub fn next_trial(&mut self) -> Option<Vec<String>> {
        self.runs_left = self.runs_left.checked_sub(1)?;
        if self.doubted.is_empty() {
            let place = self.needed.iter().position(|group| group.len() > 1)?;
            let group = self.needed.remove(place)?;
            self.doubted = self.halves(group).into();
        }
        Some(self.needed.iter().chain(self.doubted.iter().rev().skip(1)).flatten().cloned().collect())
    }

    /// Whether the checks did as well in that trial as with every file.
    pub fn learn(&mut self, was_enough: bool) {
        let left_out = self.doubted.pop();
        self.needed.extend(if was_enough { self.doubted.pop() } else { left_out });
    }

    /// Single files, or larger groups where the runs were used up.
    pub fn into_needed(self) -> Vec<Vec<String>> {
        self.needed.into_iter().chain(self.doubted).collect()
    }

    /// The more suspect half first. Among equals, a directory stays whole, however many files it has.
    fn halves(&self, group: Vec<String>) -> [Vec<String>; 2] {
        let highest = group.iter().map(|file| (self.suspicion)(file)).max();
        let (suspects, others): (Vec<_>, Vec<_>) =
            group.into_iter().partition(|file| Some((self.suspicion)(file)) == highest);
        if !others.is_empty() {
            return [suspects, others];
        }
        let entries: Vec<_> = entries(&suspects).collect();
        let (first, second) = entries.split_at(entries.len() / 2);
        [first.concat(), second.concat()]
    }
}

/// The deepest directory that holds all of the sorted `files`, with its slash. It is empty for the root.
pub(super) fn common_directory(files: &[String]) -> &str {
    let (Some(first), Some(last)) = (files.first(), files.last()) else { return "" };
    let mut dirs = first.rmatch_indices('/').filter_map(|(slash, _)| first.get(..=slash));
    dirs.find(|dir| last.starts_with(dir)).unwrap_or_default()
}

/// The sorted `files`, parted by the entry of their common directory that each is, or is in.
pub(super) fn entries(files: &[String]) -> impl Iterator<Item = &[String]> {
    fn entry(file: &str, depth_bytes: usize) -> Option<&str> {
        file.get(depth_bytes..)?.split('/').next()
    }
    let depth_bytes = common_directory(files).len();
    files.chunk_by(move |a, b| entry(a, depth_bytes) == entry(b, depth_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The groups that are found, and how many runs that took.
    fn search(files: &[String], needed: &[&str], suspect: &str) -> (Vec<Vec<String>>, usize) {
        let (mut search, mut runs) = (Search::new(files.to_vec(), |file| u8::from(file == suspect)), 0);
        while let Some(trial) = search.next_trial() {
            runs += 1;
            search.learn(needed.iter().all(|file| trial.iter().any(|lent| lent == file)));
        }
        let mut groups = search.into_needed();
        groups.sort();
        (groups, runs)
    }

    fn ignored() -> Vec<String> {
        let reports = (0..300).map(|number| format!("coverage/{number}.html"));
        reports.chain([".env", "local.py", "src/_version.py"].map(str::to_owned)).collect()
    }

    #[test]
    fn it_finds_just_the_needed_files_and_a_right_suspicion_makes_that_one_run() {
        for (needed, suspect, runs) in [
            (&["src/_version.py"][..], "src/_version.py", 1),
            (&["src/_version.py"], "", 4),
            (&["src/_version.py"], ".env", 6),
            (&["local.py", "src/_version.py"], "src/_version.py", 6),
        ] {
            let groups: Vec<_> = needed.iter().map(|&file| vec![file.to_owned()]).collect();
            assert_eq!(search(&ignored(), needed, suspect), (groups, runs), "{needed:?}, {suspect}");
        }
        assert_eq!(search(&["only".to_owned()], &["only"], ""), (vec![vec!["only".to_owned()]], 0));
    }

    #[test]
    fn when_the_runs_are_used_up_no_needed_file_is_lost() {
        let files = ignored();
        let needed: Vec<_> = files.iter().step_by(7).map(String::as_str).collect();
        let (groups, runs) = search(&files, &needed, "");
        assert_eq!(runs, BORROWING_SEARCH_RUNS);
        assert!(needed.iter().all(|file| groups.iter().flatten().any(|found| found == file)));
    }
}
