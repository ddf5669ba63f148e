//! A test program that counts for itself, and prints "3 passed, 0 failed" or "Tests failed: 0".

use marina_engine::project::check::TestCounts;

use super::listener::Listener;
use super::{Format, Reported, Runs, tally};

pub(super) fn listener() -> Listener {
    Listener { formats: vec![Box::<Summary>::default()], ..Listener::default() }
}

#[derive(Default)]
struct Summary {
    total: Option<TestCounts>,
}

impl Format for Summary {
    fn read(&mut self, line: &str) {
        let sentence = pattern!(
            r"^(?:[A-Za-z ]+: |Ran [0-9]+ tests?[,:] )?(?:[0-9]+ (?:tests? )?(?:passed|failed|skipped|errors?)[,;.]? ?)+$"
        );
        // The second form is Automake's.
        let labelled =
            pattern!(r"(?i-u)^(?:(?:tests? )?(passed|failed|skipped)|# (pass|fail|skip|error)): +([0-9]+)$");
        if sentence.is_match(line) && (line.contains("passed") || line.contains("failed")) {
            Runs::One.record(&mut self.total, tally(line));
        } else if let Some(found) = labelled.captures(line) {
            let label = found.get(1).or(found.get(2)).map_or("", |label| label.as_str()).to_lowercase();
            Runs::Many.record(&mut self.total, tally(&format!("{} {label}", &found[3])));
        }
    }

    /// "0 failed" alone does not say how many passed.
    fn finish(&mut self) -> Reported {
        self.total.filter(|total| total.passed > 0 || total.failed > 0 || total.skipped > 0).into()
    }
}
