//! A link that leaves the tree would let checks read, or write, what the candidate does not hold.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::files::root::Root;
use crate::git::{Id, Kind, Mode};
use crate::limits::{MAX_LINK_HOPS, MAX_TEXT_BYTES};
use crate::paths::{is_git, path_from};
use crate::snapshot::Source;

pub(super) fn require_internal(root: &Root, hashed: &[(Source, Id)]) -> Result<(), Error> {
    let mut files = root.files();
    let mut targets = HashMap::new();
    for (source, id) in hashed.iter().filter(|(source, _)| source.mode == Mode::Link) {
        let path = source.entry.path.as_path();
        let target = files.read(path, Mode::Link, MAX_TEXT_BYTES)?;
        if id.format().id(Kind::Blob, &target) != *id {
            return Err(Error::Unsettled(path.into()));
        }
        targets.insert(path, path_from(&target));
    }
    let escaping = targets.keys().filter(|link| escapes(link, &targets)).min();
    escaping.map_or(Ok(()), |link| Err(Error::EscapingLink(link.into())))
}

/// Follows only the captured links, since no others will be in a copy. A loop leads nowhere.
fn escapes(link: &Path, targets: &HashMap<&Path, PathBuf>) -> bool {
    let mut real = PathBuf::new();
    let mut pending: Vec<_> = link.iter().rev().collect();
    let mut hops = 0;
    while let Some(name) = pending.pop().filter(|_| hops <= MAX_LINK_HOPS) {
        if name == "/" || is_git(name) || name == ".." && !real.pop() {
            return true;
        } else if name != "." && name != ".." {
            real.push(name);
            if let Some(target) = targets.get(real.as_path()) {
                hops += 1;
                real.pop();
                pending.extend(target.iter().rev());
            }
        }
    }
    false
}
