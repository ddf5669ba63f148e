//! The attributes under which Git stores something other than a file's bytes.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::Error;
use crate::files::inventory::Entry;
use crate::git::{Repository, records};
use crate::paths::path_from;
use crate::snapshot::Source;

const CONVERTING: [&[u8]; 3] = [b"filter", b"ident", b"working-tree-encoding"];
const LFS: &str = "filter=lfs";

/// Each path's converting attributes, as `.gitattributes` would spell them.
pub(super) struct Conversions(HashMap<PathBuf, Vec<String>>);

impl Conversions {
    pub(super) fn of(repository: &Repository, entries: &[Entry]) -> Result<Self, Error> {
        let input: Vec<_> =
            entries.iter().flat_map(|entry| [entry.path.as_os_str().as_bytes(), b"\0"]).collect();
        // With `--all`, nothing is printed for the many paths that have no attribute.
        let git = repository.git("check-attr").args(["-z", "--stdin", "--all"]);
        let output = git.stdin(input.concat()).output()?;
        let mut conversions: HashMap<_, Vec<_>> = HashMap::new();
        for &[path, name, value] in records(&output).collect::<Vec<_>>().as_chunks().0 {
            if CONVERTING.contains(&name) && value != b"unset" && !value.is_empty() {
                let spelling = if value == b"set" { name.to_vec() } else { [name, b"=", value].concat() };
                conversions
                    .entry(path_from(path))
                    .or_default()
                    .push(String::from_utf8_lossy(&spelling).into());
            }
        }
        Ok(Self(conversions))
    }

    /// The LFS files, and the files that are stored as they are. Any other is refused.
    pub(super) fn set_lfs_apart<'a>(
        &self,
        sources: Vec<Source<'a>>,
    ) -> Result<(Vec<Source<'a>>, Vec<Source<'a>>), Error> {
        let (converted, plain): (Vec<_>, _) = sources
            .into_iter()
            .partition(|source| source.mode.is_regular() && self.0.contains_key(&source.entry.path));
        for path in converted.iter().map(|source| &source.entry.path) {
            if let Some(attribute) = self.0[path].iter().find(|attribute| *attribute != LFS) {
                return Err(Error::Converted { path: path.clone(), attribute: attribute.clone() });
            }
        }
        Ok((converted, plain))
    }
}
