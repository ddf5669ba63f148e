//! A list of tests that may be too long to keep whole.

use serde::{Deserialize, Serialize};

use crate::base::text::some_of;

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
        let stem = |id: &String| id.split('[').next().map(str::to_owned);
        let folded = self.tests.chunk_by(|a, b| stem(a) == stem(b)).map(|cases| match cases {
            [first, _, ..] => format!("{} ({} cases)", stem(first).unwrap_or_default(), cases.len()),
            one => one.concat(),
        });
        f.write_str(&some_of(&folded.collect::<Vec<_>>()))?;
        if self.total > self.tests.len() {
            write!(f, " ({} in all)", self.total)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cases_of_one_test_are_named_together() {
        assert_eq!(
            Named::new(["a[1]", "a[2]", "b[1]", "c"].map(str::to_owned)).to_string(),
            "a (2 cases), b[1], c"
        );
    }
}
