//! `go test -v`, which names a package after its tests. A subtest is a parameter of its test, as in
//! `calc/sum_test.go::TestSum[zero]`.

use std::mem::take;

use marina_engine::project::check::CaseOutcome;

use super::modules::Modules;
use crate::output::{Names, TestIds};

pub(super) struct Go {
    modules: Modules,
    tests: Vec<(String, CaseOutcome)>,
    /// The test binary printed its own last word, which it does not after a panic.
    reached_end: bool,
}

impl Go {
    pub(super) fn new(modules: Modules) -> Self {
        Self { modules, tests: Vec::new(), reached_end: false }
    }
}

impl Names for Go {
    fn read(&mut self, line: &str, ids: &mut TestIds) {
        if let Some((name, outcome)) = super::read::result(line) {
            if ids.has_room(self.tests.len()) {
                self.tests.push((name.to_owned(), outcome));
            }
        } else if line == "PASS" || line == "FAIL" {
            self.reached_end = true;
        } else if line.starts_with("=== RUN") {
            self.reached_end = false;
        } else if let Some(found) = pattern!(r"^(ok  |FAIL)\t(\S+)( \[[a-z]+ failed\])?").captures(line) {
            let (package, files) = (&found[2], self.modules.test_files(&found[2]));
            if !take(&mut self.reached_end) || found.get(3).is_some() {
                // A `TestMain` that returns early passes without having run anything.
                let outcome =
                    if &found[1] == "FAIL" { CaseOutcome::Unloadable } else { CaseOutcome::Skipped };
                let paths = files.iter().map(|(path, _)| path.as_str());
                paths.chain(files.is_empty().then_some(package)).for_each(|id| ids.merge(id, outcome));
            }
            for (name, outcome) in take(&mut self.tests) {
                let (test, subtest) = name
                    .split_once('/')
                    .map_or((&*name, String::new()), |(test, rest)| (test, format!("[{rest}]")));
                let file = files.iter().find(|(_, tests)| tests.iter().any(|own| own == test));
                ids.merge(&format!("{}::{test}{subtest}", file.map_or(package, |(path, _)| path)), outcome);
            }
        }
    }
}
