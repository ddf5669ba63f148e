//! The filters that make libtest run the wanted tests. Each matches any name that contains it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::narrowing::Narrowing;
use crate::project::files;

const MAX_FILTERS: usize = 2_000;

pub(super) struct Filters {
    pub(super) texts: BTreeSet<String>,
    pub(super) has_examples: bool,
}

/// `None` if the wanted tests cannot be told from the others.
pub(super) fn of(root: &Path, narrowing: &Narrowing) -> Option<Filters> {
    let selection = narrowing.placed(&["rs"]);
    let names = selection.tests.iter().map(|(_, rest)| rest.trim_start_matches("::").to_owned());
    let mut filters = Filters { texts: names.collect(), has_examples: false };
    for id in &narrowing.unplaced {
        let (_, example) = id.split_once(" (doc)::")?;
        filters.add_examples(example.split(" -").next()?);
    }
    for path in &selection.files {
        filters.add_file(path, &files::read(root, path).ok()?)?;
    }
    // Rustdoc splits its arguments at spaces.
    let is_usable =
        filters.texts.len() <= MAX_FILTERS && !filters.texts.iter().any(|text| text.contains(' '));
    is_usable.then_some(filters)
}

impl Filters {
    fn add_examples(&mut self, path: &str) {
        self.texts.insert(files::name_of(path).to_owned());
        self.has_examples = true;
    }

    fn add_file(&mut self, path: &str, text: &str) -> Option<()> {
        if text.contains("```") || text.contains("~~~") {
            self.add_examples(path);
        }
        let marked = pattern!(r"\]\s*(?://.*\s*)*(?:pub(?:\(\w+\))? +)?(?:async +)?fn +(?:r#)?(\w+)");
        self.texts.extend(marked.captures_iter(text).map(|found| found[1].to_owned()));
        // A macro may define tests under any name, and an included file may hold examples.
        let mut macros =
            pattern!(r"(?m)^ {0,4}(?:\w+::)*(\w+)!").captures_iter(text).map(|found| found[1].to_owned());
        let is_plain = pattern!(
            "^((debug_)?assert.*|e?print(ln)?|write(ln)?|panic|vec|format|todo|unreachable|unimplemented|matches)$"
        );
        if pattern!(r"doc *= *include_str!").is_match(text) {
            return None;
        }
        if macros.any(|name| !is_plain.is_match(&name)) {
            let is_root =
                pattern!(r"(^|/)((lib|main)\.rs|(tests|examples|benches|bin)/[^/]+)$").is_match(path);
            let module = files::stem_of(path.strip_suffix("/mod.rs").unwrap_or(path));
            self.texts.insert((!is_root).then(|| format!("{module}::"))?);
        }
        Some(())
    }
}
