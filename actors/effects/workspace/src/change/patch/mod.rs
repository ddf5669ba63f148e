//! Unified diffs as people and models write them.
//!
//! The form is read generously and the content strictly: counts and line numbers are hints, but each
//! context line and removed line must be in the file exactly.

mod apply;
mod envelope;
mod names;
mod parse;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Step, Version};
use crate::Error;
use crate::files::read::{Loaded, load};
use crate::files::root::{Root, Stat};
use crate::files::text::Text;
use crate::git::Mode;
use parse::{Action, FilePatch};

pub(super) fn plan(root: &Root, diff: &str) -> Result<Vec<Step>, Error> {
    let mut draft = Draft { root, files: BTreeMap::new() };
    for patch in envelope::parse(diff).unwrap_or_else(|| parse::parse(diff))? {
        draft.apply(&patch)?;
    }
    let first = draft.files.keys().next().cloned().ok_or(Error::EmptyPatch)?;
    let steps: Vec<_> = (draft.files.into_iter().filter(|(_, file)| file.before != file.now))
        .map(|(path, file)| Step {
            path,
            before: file.before.map(Version::from),
            after: file.now.map(Version::from),
        })
        .collect();
    if steps.is_empty() { Err(Error::NoChange(first)) } else { Ok(steps) }
}

/// The files as the patch has left them so far, since it may come back to one.
struct Draft<'a> {
    root: &'a Root,
    files: BTreeMap<PathBuf, File>,
}

struct File {
    before: Option<Loaded>,
    now: Option<Loaded>,
}

impl Draft<'_> {
    fn apply(&mut self, patch: &FilePatch) -> Result<(), Error> {
        match &patch.action {
            Action::Create(name) => self.create(name, patch),
            Action::Delete(name) => {
                let (path, file) = self.take_away(name)?;
                if patch.hunks.is_empty()
                    || Text::parse(&path, &patched(&path, file, patch)?.bytes)?.body.is_empty()
                {
                    return Ok(());
                }
                Err(Error::PartialDelete(path))
            }
            Action::Rename { from, to } if self.root.resolve(from)? != self.root.resolve(to)? => {
                let (path, file) = self.take_away(from)?;
                self.put(to, patched(&path, file, patch)?)
            }
            Action::Copy { from, to } => {
                let (path, file) = self.find(from)?;
                // Git describes a copy against the source as it was before the whole patch.
                let source = file.before.clone().ok_or_else(|| Error::NotFound(from.into()))?;
                self.put(to, patched(&path, source, patch)?)
            }
            Action::Rename { to: name, .. } => self.update(name, patch),
            Action::Update { old, new } => {
                let only_old_exists = self.find(new)?.1.now.is_none() && self.find(old)?.1.now.is_some();
                self.update(if only_old_exists { old } else { new }, patch)
            }
        }
    }

    fn update(&mut self, name: &str, patch: &FilePatch) -> Result<(), Error> {
        let starts_from_nothing = matches!(&patch.hunks[..], [hunk] if hunk.starts_from_nothing());
        let (path, file) = self.find(name)?;
        match file.now.take() {
            None if starts_from_nothing => self.create(name, patch),
            None => Err(Error::NotFound(name.into())),
            Some(now) if starts_from_nothing && !now.bytes.is_empty() => Err(Error::Occupied(path)),
            Some(now) => {
                file.now = Some(patched(&path, now, patch)?);
                Ok(())
            }
        }
    }

    fn create(&mut self, name: &str, patch: &FilePatch) -> Result<(), Error> {
        let empty = Loaded { bytes: Vec::new(), mode: Mode::File, permissions: None };
        self.put(name, patched(name.as_ref(), empty, patch)?)
    }

    fn put(&mut self, name: &str, new: Loaded) -> Result<(), Error> {
        let (path, file) = self.find(name)?;
        file.now.replace(new).map_or(Ok(()), |_| Err(Error::Occupied(path)))
    }

    /// Following a link here would remove its target and leave the link, which nobody means.
    fn take_away(&mut self, name: &str) -> Result<(PathBuf, Loaded), Error> {
        if let (Some(dir), Some(last)) =
            (Path::new(name).parent().and_then(Path::to_str), Path::new(name).file_name())
        {
            let unfollowed = self.root.resolve(dir)?.join(last);
            if let Some(Stat::Blob { mode: Mode::Link, .. }) = self.root.files().stat(&unfollowed)? {
                return Err(Error::PatchOnLink(unfollowed));
            }
        }
        let (path, file) = self.find(name)?;
        Ok((path, file.now.take().ok_or_else(|| Error::NotFound(name.into()))?))
    }

    fn find(&mut self, name: &str) -> Result<(PathBuf, &mut File), Error> {
        use std::collections::btree_map::Entry;
        let path = self.root.resolve(name)?;
        let file = match self.files.entry(path.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let before = load(self.root, &path)?;
                unknown.insert(File { now: before.clone(), before })
            }
        };
        Ok((path, file))
    }
}

fn patched(path: &Path, mut file: Loaded, patch: &FilePatch) -> Result<Loaded, Error> {
    // A binary file can be moved or made executable, which needs no hunk.
    if !patch.hunks.is_empty() {
        file.bytes = apply::apply(path, Text::parse(path, &file.bytes)?, &patch.hunks)?;
    }
    file.mode = patch.mode.unwrap_or(file.mode);
    Ok(file)
}
