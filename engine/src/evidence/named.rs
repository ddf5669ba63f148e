//! A list of tests that may be too long to keep whole.

use serde::{Deserialize, Serialize};

use crate::text::some_of;

/// Tests that are named; the rest are only counted.
const NAMED_TESTS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub tests: Vec<String>,
    pub total: usize,
}

impl Named {
    pub fn new(tests: impl IntoIterator<Item = String>) -> Self {
        let mut tests: Vec<String> = tests.into_iter().collect();
        let total = tests.len();
        tests.truncate(NAMED_TESTS);
        Self { tests, total }
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&some_of(&self.tests))?;
        if self.total > self.tests.len() {
            write!(f, " ({} in all)", self.total)?;
        }
        Ok(())
    }
}
