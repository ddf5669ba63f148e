//! The marks that continue an entry on the next line, or end its body.

use marina_engine::verb::wants_body;

pub(super) fn has_body(entry: &str) -> bool {
    entry.lines().next().is_some_and(wants_body)
}

/// Takes out the marks that ended or continued lines. Backslashes count as such only if every line but the
/// last has one; in a paste or a body they are text.
pub(super) fn without_marks(entry: String) -> String {
    if has_body(&entry) {
        let body = entry.trim_end_matches([' ', '\t']).strip_suffix("\n.");
        return body.map_or(entry.clone(), |body| format!("{body}\n"));
    }
    let is_continued = entry.matches('\n').count() == entry.matches("\\\n").count();
    if is_continued { entry.replace("\\\n", "\n") } else { entry }
}
