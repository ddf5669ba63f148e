//! The checks that a repository declares in its `marina.toml`.

use std::path::Path;

use marina_engine::project::check::{Declared, NotReady};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::project::files;

pub(crate) const FILE_NAMES: [&str; 4] = ["marina.toml", "Marina.toml", "MARINA.toml", "MARINA.TOML"];
const MAX_CHECKS: usize = 32;

/// Empty if there is no such file, or no check in it.
pub(crate) fn read(root: &Path) -> Result<Vec<Declared>, NotReady> {
    files::first_present(root, &FILE_NAMES)
        .map_or(Ok(Vec::new()), |name| parse(name, &files::read_manifest(root, name)?))
}

pub(crate) fn parse(name: &str, text: &str) -> Result<Vec<Declared>, NotReady> {
    let document = DeTable::parse(text).map_err(|error| files::malformed_toml(name, text, &error))?;
    checks(document.get_ref()).map_err(|(offset, problem)| files::malformed_at(name, text, offset, problem))
}

/// Where in the text, and what is wrong there.
type Fault = (usize, String);

fn checks(document: &DeTable<'_>) -> Result<Vec<Declared>, Fault> {
    let mut entries = Vec::new();
    for (key, value) in document {
        if !key.get_ref().eq_ignore_ascii_case("check") {
            return Err((
                key.span().start,
                format!("it holds only `[[check]]` tables, and has `{}`", key.get_ref()),
            ));
        }
        entries.extend(value.get_ref().as_array().map_or(vec![value], |list| list.iter().collect()));
    }
    entries.sort_by_key(|entry| entry.span().start);
    match entries.get(MAX_CHECKS) {
        Some(entry) => Err((entry.span().start, format!("it may have {MAX_CHECKS} checks, and has another"))),
        None => entries.into_iter().map(check).collect(),
    }
}

fn check(entry: &Spanned<DeValue<'_>>) -> Result<Declared, Fault> {
    let no_command =
        || (entry.span().start, "a `[[check]]` table needs a `command`, which is missing".to_owned());
    let mut declared = Declared::default();
    for (key, value) in entry.get_ref().as_table().ok_or_else(no_command)? {
        let (name, at) = (key.get_ref().to_lowercase(), key.span().start);
        let text =
            || value.get_ref().as_str().map(str::trim).ok_or((at, format!("`{name}` must be a string")));
        let path = || text().map(|path| path.replace('\\', "/"));
        match name.as_str() {
            "command" => declared.line = text()?.replace("\r\n", "\n"),
            "folder" => {
                declared.folder = files::join("", &path()?)
                    .ok_or((at, "`folder` leads outside the workspace".to_owned()))?
            }
            "report" => declared.report = Some(path()?).filter(|path| !path.is_empty()),
            _ => return Err((at, format!("a check has `command`, `folder` and `report`, and no `{name}`"))),
        }
    }
    if declared.report.as_ref().is_some_and(|report| files::join(&declared.folder, report).is_none()) {
        return Err((entry.span().start, "`report` leads outside the workspace in the check".to_owned()));
    }
    if declared.line.is_empty() { Err(no_command()) } else { Ok(declared) }
}
