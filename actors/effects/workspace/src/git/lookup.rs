//! Reads a stored tree: all of its paths, or a few files without listing the rest.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Format, Id, Item, Mode, Store, reader};
use crate::Error;

/// The bits of an entry's mode that say what it is.
const TYPE_BITS: u32 = 0o170_000;

impl Store<'_> {
    /// `tree` may also be a commit.
    pub(crate) fn flatten(&self, tree: Id) -> Result<BTreeMap<PathBuf, Item>, Error> {
        self.walk(tree, |_| true)
    }

    /// The bytes at each of `paths`, which hold no `.` or `..`.
    pub(crate) fn look_up(&self, tree: Id, paths: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let wanted: HashSet<&Path> = paths.iter().flat_map(|path| path.ancestors()).collect();
        let items = self.walk(tree, |path| wanted.contains(path))?;
        let id_at = |path| items.get(path).filter(|item| item.mode != Mode::Submodule).map(|item| item.id);
        let ids: Vec<Id> = paths.iter().filter_map(id_at).collect();
        let mut contents = reader::load(self.git_dir(), &ids)?.into_iter();
        Ok(paths.iter().map(|path| id_at(path).and_then(|_| contents.next()?)).collect())
    }

    /// The items at the paths that `is_wanted`, found with one question to Git for each level of folders.
    fn walk(&self, tree: Id, is_wanted: impl Fn(&Path) -> bool) -> Result<BTreeMap<PathBuf, Item>, Error> {
        let (mut items, mut level) = (Vec::new(), vec![(PathBuf::new(), format!("{tree}^{{tree}}"))]);
        while !level.is_empty() {
            let (dirs, names): (Vec<_>, Vec<_>) = level.drain(..).unzip();
            for (dir, bytes) in dirs.iter().zip(reader::load(self.git_dir(), &names)?) {
                let entries = bytes.as_deref().and_then(|bytes| entries(self.format(), bytes));
                for (name, mode, id) in entries.ok_or_else(|| Error::UnknownTree(tree.to_string()))? {
                    match (dir.join(name), mode) {
                        (path, _) if !is_wanted(&path) => {}
                        (path, Some(mode)) => items.push((path, Item { mode, id })),
                        (path, None) => level.push((path, id.to_string())),
                    }
                }
            }
        }
        Ok(items.into_iter().collect())
    }
}

/// A tree object is a row of `<mode> <name>\0<id>`. A folder has no [`Mode`].
fn entries(format: Format, mut bytes: &[u8]) -> Option<Vec<(&OsStr, Option<Mode>, Id)>> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let octal = bytes.split_off(..=memchr::memchr(b' ', bytes)?)?.trim_ascii_end();
        let name = bytes.split_off(..=memchr::memchr(0, bytes)?)?.strip_suffix(b"\0")?;
        let id = match format {
            Format::Sha1 => Id::Sha1(bytes.split_off(..20)?.try_into().ok()?),
            Format::Sha256 => Id::Sha256(bytes.split_off(..32)?.try_into().ok()?),
        };
        // Old commits spell some modes in other ways, such as 100664.
        let bits = u32::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?;
        let mode = match bits & TYPE_BITS {
            0o040_000 => None,
            0o120_000 => Some(Mode::Link),
            0o160_000 => Some(Mode::Submodule),
            _ if bits & 0o100 != 0 => Some(Mode::Executable),
            _ => Some(Mode::File),
        };
        entries.push((OsStr::from_bytes(name), mode, id));
    }
    Some(entries)
}
