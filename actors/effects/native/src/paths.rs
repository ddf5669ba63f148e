//! Where a path that an agent names really leads.

use std::path::{Component, Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Every file that `path` may mean, the likelier first. `None` if that cannot be told.
///
/// Node drops `link/..` as text while the system follows the link first, so there can be two.
pub(crate) fn meanings(directory: &Path, path: &str) -> Option<Vec<PathBuf>> {
    // Agents expand, trim or rewrite these, each in its own way.
    let is_rewritten = ["~", "@", "file:"].iter().any(|start| path.starts_with(start))
        || path.trim() != path
        || path.contains(|c: char| c != ' ' && (c.is_whitespace() || c.is_control() || c == '\u{feff}'));
    if path.is_empty() || is_rewritten {
        return None;
    }
    let path = directory.join(path);
    let mut meanings = vec![follow(&without_dots(&path), &mut 0)?, follow(&path, &mut 0)?];
    meanings.dedup();
    Some(meanings)
}

/// Relative if it is in the directory.
pub(crate) fn shown(directory: &Path, path: &Path) -> String {
    let path = without_dots(&directory.join(path));
    match path.strip_prefix(directory).unwrap_or(&path).to_string_lossy() {
        text if text.is_empty() => ".".into(),
        text => text.into(),
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

/// Unlike `canonicalize`, it also follows a link to something that does not exist yet.
fn follow(path: &Path, links: &mut usize) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
        } else if let Ok(target) = real.join(part).read_link() {
            *links += 1;
            if *links > MAX_LINKS {
                return None;
            }
            real = follow(&real.join(target), links)?;
        } else {
            real.push(part);
        }
    }
    Some(real)
}
