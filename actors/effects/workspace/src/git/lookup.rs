//! Reads a few files of a tree without listing the rest.

use std::path::PathBuf;

use super::{Id, Store};
use crate::Error;
use crate::paths::shown;

impl Store<'_> {
    /// The bytes at each of `paths`, which hold no `.` or `..`.
    pub(crate) fn look_up(&self, tree: Id, paths: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        // The tree comes first, or its absence would look like that of every file.
        let in_tree = paths.iter().map(|path| format!("{tree}:{}", shown(path)));
        let queries: Vec<_> = [tree.to_string()].into_iter().chain(in_tree).collect();
        // `-z` needs Git 2.38, so it is used only where it must be.
        let needs_nul = queries.iter().any(|query| query.contains(['\n', '\r']));
        let end = if needs_nul { "\0" } else { "\n" };
        let git = (self.git("cat-file").args(["--batch=%(objecttype) %(objectsize)", "--buffer"]))
            .args(needs_nul.then_some("-z"))
            .stdin(queries.join(end) + end);
        let output = git.output()?;
        if !output.starts_with(b"tree ") {
            return Err(Error::UnknownTree(tree.to_string()));
        }
        let mut rest = &output[..];
        let answers: Option<Vec<_>> = queries.iter().map(|query| next_answer(&mut rest, query)).collect();
        Ok(answers.ok_or_else(|| git.unreadable())?.split_off(1))
    }
}

/// The outer `None` is for output that is not understood.
fn next_answer(rest: &mut &[u8], query: &str) -> Option<Option<Vec<u8>>> {
    if let Some(after) = rest.strip_prefix(format!("{query} missing\n").as_bytes()) {
        *rest = after;
        return Some(None);
    }
    let header = rest.split_off(..=memchr::memchr(b'\n', rest)?)?;
    match str::from_utf8(header).ok()?.trim_end().split_once(' ')? {
        (_, "submodule") => Some(None),
        (kind, size) => {
            let size: usize = size.parse().ok()?;
            let bytes = rest.split_off(..=size)?;
            Some((kind == "blob").then(|| bytes[..size].to_vec()))
        }
    }
}
