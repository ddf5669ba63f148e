//! Variables that are named like credentials: those that a check does not get, and those that its owner passes.

use marina_process::SHORTEST_SECRET_BYTES;

use crate::project::files::{self, MAX_GLANCE_ENTRIES};
use crate::{Runner, languages};

pub(super) fn withheld(runner: &Runner) -> Vec<String> {
    let is_withheld = |name: &String| !runner.is_contained() && !runner.passed_variables.contains(name);
    marina_process::withheld_variables().into_iter().filter(is_withheld).collect()
}

/// A withheld variable that the project's source names. A failure that it causes need not name it.
pub(super) fn read_by_project(runner: &Runner) -> Option<String> {
    let names = Some(withheld(runner)).filter(|names| !names.is_empty())?;
    let sources = files::own(&runner.root, &[]).filter(|path| languages::is_source(path));
    sources.take(MAX_GLANCE_ENTRIES).find_map(|path| {
        let text = files::read(&runner.root, &path).ok()?;
        names.iter().find(|name| files::has_word(&text, name)).cloned()
    })
}

/// Gives a function that puts `$NAME` in place of each passed variable's value.
pub(super) fn masking(runner: &Runner) -> impl Fn(&str) -> String {
    let secret = |name: &String| {
        let value = runner.inherited(name)?.into_string().ok()?;
        (value.len() >= SHORTEST_SECRET_BYTES).then(|| (value, format!("${name}")))
    };
    let secrets: Vec<(String, String)> = runner.passed_variables.iter().filter_map(secret).collect();
    move |text| secrets.iter().fold(text.to_owned(), |text, (value, mark)| text.replace(value, mark))
}
