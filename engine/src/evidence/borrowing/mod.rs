//! What a candidate borrows from the live folder.
//!
//! Suppose a candidate fails, since it imports an ignored `_version.py`. A copy with every ignored file passes, so a
//! [`Search`] finds the ones that make the difference. The base is then run with and without each of them, and its
//! [`Results`] decide: a file that the base needs too is lent, and any other is the change's own fault.

mod results;
mod search;

pub use self::results::{Gains, Results};
pub use self::search::Search;
use super::subject::Loan;
use super::verdict::{State, Verdict};
use crate::base::text::some_of;
use crate::project::source::TreeId;

/// More files than this are named by their directory, if it has no other ignored file.
const NAMED_ONE_BY_ONE: usize = 5;

/// What a candidate's copy is given beside its own files. Paths are from the workspace's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lending {
    pub dependencies: bool,
    /// Ignored files. A directory stands for the ignored files in it.
    pub files: Vec<String>,
    /// Files that are left out even of such a directory.
    pub withheld: Vec<String>,
}

impl Loan {
    /// Where a candidate starts: with the files that `earlier` showed the same base to need.
    pub fn renewed(earlier: &Self, base: Option<TreeId>) -> Self {
        let files = if earlier.base == base { earlier.files.clone() } else { Vec::new() };
        Self { base, files, ..Self::default() }
    }

    pub fn lends(&self, path: &str) -> bool {
        covers(&self.files, path)
    }

    pub fn refuses(&self, path: &str) -> bool {
        covers(&self.refused, path)
    }

    /// Adds to the loan. `lendable` is every ignored file that there is.
    pub fn settle(&mut self, granted: &[String], refused: &[String], lendable: &[String]) {
        self.files.extend(names(granted, lendable));
        self.files.sort();
        self.refused = names(refused, lendable);
    }

    pub fn borrowed(&self) -> Vec<&str> {
        self.dependencies.iter().chain(&self.files).map(String::as_str).collect()
    }

    /// The checks' verdict, with what is known about the files that they ran without.
    pub(super) fn qualify(&self, verdict: Verdict) -> Verdict {
        let skips =
            || format!("the candidate skips tests that run in the live folder: {}", some_of(&self.skipped));
        let verdict = match verdict.state {
            State::Passed | State::NotRun if !self.skipped.is_empty() => Verdict::new(State::Failed, skips()),
            State::Failed if !self.skipped.is_empty() => {
                Verdict::new(State::Failed, format!("{}; {}", verdict.reason, skips()))
            }
            _ => verdict,
        };
        if verdict.state == State::Passed || self.refused.is_empty() {
            return verdict;
        }
        let (Verdict { state, reason }, files) = (verdict, some_of(&self.refused));
        Verdict::new(
            state,
            format!("{reason}; the change depends on {files}, which Git ignores and its base does not need"),
        )
    }
}

fn covers(names: &[String], path: &str) -> bool {
    names.iter().any(|name| name == path || name.ends_with('/') && path.starts_with(name))
}

/// `files` in few words: many that are all of a directory's `lendable` ones are named by that directory.
fn names(files: &[String], lendable: &[String]) -> Vec<String> {
    let mut files = files.to_vec();
    files.sort();
    if files.len() <= NAMED_ONE_BY_ONE {
        return files;
    }
    let dir = search::common_directory(&files);
    let in_dir = lendable.iter().filter(|path| path.starts_with(dir)).count();
    if !dir.is_empty() && in_dir == files.len() {
        return vec![dir.to_owned()];
    }
    search::entries(&files).flat_map(|entry| names(entry, lendable)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn a_directory_names_its_files_only_when_all_of_many_are_lent() {
        let many = "ui/dist/a ui/dist/b ui/dist/c ui/dist/d ui/dist/e ui/dist/f/g";
        for (granted, others, named) in [
            ("src/_version.py", "", "src/_version.py"),
            (many, "ui/log ui/distant", "ui/dist/"),
            (&format!("{many} fast.so"), "log", "fast.so ui/dist/"),
            (many, "ui/dist/local", many),
        ] {
            let (mut loan, lendable) = (Loan::default(), [paths(granted), paths(others)].concat());
            loan.settle(&paths(granted), &[], &lendable);
            assert_eq!(loan.files, paths(named));
            let lent: Vec<_> = lendable.into_iter().filter(|path| loan.lends(path)).collect();
            assert_eq!(lent, paths(granted));
        }
    }

    #[test]
    fn a_loan_is_renewed_only_for_the_same_base() {
        let base = |name: &str| Some(TreeId(name.to_owned()));
        let kept = Loan { base: base("a"), files: paths("x"), ..Loan::default() };
        let earlier = Loan { refused: paths("y"), skipped: paths("test"), ..kept.clone() };
        assert_eq!(Loan::renewed(&earlier, base("a")), kept);
        assert_eq!(Loan::renewed(&earlier, base("b")), Loan { base: base("b"), ..Loan::default() });
    }

    #[test]
    fn a_skip_fails_a_candidate_and_a_refused_file_explains_a_failure() {
        use State::{Failed, NotRun, Passed};
        let skips = "the candidate skips tests that run in the live folder: test";
        let depends = "why; the change depends on x, which Git ignores and its base does not need";
        for (state, skipped, refused, expected) in [
            (Passed, "", "", (Passed, "why")),
            (Passed, "", "x", (Passed, "why")),
            (Passed, "test", "", (Failed, skips)),
            (NotRun, "test", "", (Failed, skips)),
            (Failed, "", "", (Failed, "why")),
            (Failed, "test", "", (Failed, &format!("why; {skips}"))),
            (Failed, "", "x", (Failed, depends)),
        ] {
            let loan = Loan { skipped: paths(skipped), refused: paths(refused), ..Loan::default() };
            assert_eq!(loan.qualify(Verdict::new(state, "why")), Verdict::new(expected.0, expected.1));
        }
    }
}
