//! Changes to files, worked out in full before any is written.

mod edit;
mod hint;
mod patch;
mod restore;
mod transaction;
mod undo;
mod write;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use marina_engine::project::diff::Diff;
use marina_engine::project::ownership::Rewrite;
use marina_engine::project::source::{Change, ContentHash, FileWrite};

pub(crate) use self::undo::carry_over;
use crate::diff::{Renderer, Side};
use crate::files::read::{Loaded, hash_bytes, hash_file};
use crate::files::root::{Root, Stat};
use crate::git::{Blob, Item, Kind, Mode, Store};
use crate::limits::{MAX_DIFF_BYTES, MAX_TEXT_BYTES};
use crate::paths::{parents, shown};
use crate::{Error, Workspace};

/// A change that has been checked and not yet made. Dropping it leaves no trace.
#[derive(Debug)]
pub struct Prepared {
    root: Root,
    steps: Vec<Step>,
    /// One write for each step.
    writes: Vec<FileWrite>,
    diff: Diff,
    /// The permissions of the folders that were private, for any that has to be made again.
    private: BTreeMap<String, u32>,
}

/// What happens to one path. `None` means that no file is there.
#[derive(Debug)]
struct Step {
    path: PathBuf,
    before: Option<Version>,
    after: Option<Version>,
}

#[derive(Debug)]
struct Version {
    mode: Mode,
    /// The permissions to keep, but for the executable bits, which follow `mode`. `None` leaves them to the umask.
    permissions: Option<u32>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Bytes(Vec<u8>),
    Stored(Blob),
}

impl Workspace {
    /// Checks all of `change` and works out its result, without changing any file of the workspace.
    pub fn prepare(&self, change: &Change) -> Result<Prepared, Error> {
        let root = self.open()?;
        let mut steps = match change {
            Change::Edit { path, old, new, all } => vec![edit::plan(&root, path, old, new, *all)?],
            Change::Write { path, content, replace } => vec![write::plan(&root, path, content, replace)?],
            Change::Patch { diff } => patch::plan(&root, diff)?,
            Change::Undo { before, after, written, by_products, entangled, spared } => undo::plan(
                &root,
                &self.stores()?,
                [before, after],
                [written, by_products, entangled, spared],
            )?,
            Change::Merge { base, theirs } => undo::merge(&root, &self.stores()?, base, theirs)?,
            Change::Restore { target, current } if target == current => Vec::new(),
            Change::Restore { target, current } => {
                restore::plan(&root, &self.stores()?, target, current, |_| true, |_| false)?
            }
        };
        let goes_back = matches!(change, Change::Undo { .. } | Change::Restore { .. });
        let private = if goes_back { self.private_files() } else { BTreeMap::new() };
        for step in steps.iter_mut().filter(|step| goes_back && step.before.is_none()) {
            step.after
                .iter_mut()
                .for_each(|file| file.permissions = private.get(&shown(&step.path)).copied());
        }
        Prepared::new(root, steps, private)
    }
}

impl Prepared {
    /// Every file that will be written or deleted, sorted by path.
    pub fn writes(&self) -> &[FileWrite] {
        &self.writes
    }

    pub fn diff(&self) -> &Diff {
        &self.diff
    }

    /// The secrets that the change puts into credential files.
    pub fn secrets(&self) -> Vec<String> {
        let shaped = self.steps.iter().filter(|step| crate::credentials::is_shaped(&step.path));
        let contents = shaped.filter_map(|step| step.after.as_ref()?.bytes(&step.path).ok());
        contents.flat_map(|bytes| crate::credentials::secrets_in(&String::from_utf8_lossy(&bytes))).collect()
    }

    /// Stores each file as it is and as it will be, so that this change can be told from others to the same file.
    pub(crate) fn keep(&self, store: Store) -> Result<Vec<Rewrite>, Error> {
        let mut blobs = Vec::new();
        let mut keep = |path, version: &Option<Version>| {
            let Some(version) = version else { return Ok(None) };
            let bytes = version.bytes(path)?.into_owned();
            let item = Item { mode: version.mode, id: store.format().id(Kind::Blob, &bytes) };
            blobs.push((item.id, bytes));
            Ok::<_, Error>(Some(item.version()))
        };
        let mut rewrites = Vec::new();
        for Step { path, before, after } in &self.steps {
            let (before, after) = (keep(path, before)?, keep(path, after)?);
            rewrites.push(Rewrite { path: shown(path), before, after });
        }
        store.create()?;
        store.put(&blobs.iter().map(|(id, bytes)| (Kind::Blob, *id, &bytes[..])).collect::<Vec<_>>())?;
        Ok(rewrites)
    }

    /// Makes the change, durably, unless a file has changed since it was prepared. On an error the
    /// workspace is as it was.
    pub fn commit(&self) -> Result<(), Error> {
        self.check()?;
        transaction::apply(&self.root, &self.steps, &self.private)
    }

    fn new(root: Root, mut steps: Vec<Step>, private: BTreeMap<String, u32>) -> Result<Self, Error> {
        steps.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let mut renderer = Renderer::up_to(MAX_DIFF_BYTES);
        let mut writes = Vec::new();
        for Step { path, before, after } in &steps {
            let (before, old) = before.as_ref().map(|version| version.describe(path)).transpose()?.unzip();
            let (after, new) = after.as_ref().map(|version| version.describe(path)).transpose()?.unzip();
            renderer.add(path, old, new);
            writes.push(FileWrite { path: shown(path), before, after });
        }
        let diff = root.screen(renderer.finish());
        let prepared = Self { root, steps, writes, diff, private };
        prepared.check()?;
        Ok(prepared)
    }

    /// Each file is as expected, and each new one has a place to go.
    fn check(&self) -> Result<(), Error> {
        let paths = |written: bool| -> HashSet<&Path> {
            self.steps.iter().filter(|step| step.after.is_some() == written).map(|step| &*step.path).collect()
        };
        let (written, deleted) = (paths(true), paths(false));
        let mut files = self.root.files();
        for (Step { path, before, .. }, write) in self.steps.iter().zip(&self.writes) {
            let obstacle = match (files.stat(path)?, before) {
                (Some(Stat::Blob { mode, .. }), Some(before))
                    if mode == before.mode && Some(hash_file(&mut files, path, mode)?) == write.before =>
                {
                    None
                }
                (Some(Stat::Directory), None) => self.survivor(path, &deleted)?,
                (None, None) => {
                    let mut is_file =
                        |dir: &Path| matches!(files.stat(dir), Ok(Some(Stat::Blob { .. } | Stat::Special)));
                    let blocks =
                        |dir: &&Path| written.contains(dir) || (!deleted.contains(dir) && is_file(dir));
                    parents(path).find(blocks).map(PathBuf::from)
                }
                _ => return Err(Error::Changed(path.clone())),
            };
            if let Some(obstacle) = obstacle {
                return Err(Error::Obstructed { path: path.clone(), obstacle });
            }
        }
        Ok(())
    }

    /// Something under `dir` that the change does not delete, and that so keeps a file from replacing it.
    fn survivor(&self, dir: &Path, deleted: &HashSet<&Path>) -> Result<Option<PathBuf>, Error> {
        for (path, is_dir) in self.root.children(dir).map_err(Error::io("list", dir))? {
            let survivor = if is_dir {
                self.survivor(&path, deleted)?
            } else {
                Some(path).filter(|p| !deleted.contains(&**p))
            };
            if survivor.is_some() {
                return Ok(survivor);
            }
        }
        Ok(None)
    }
}

impl Step {
    /// Gives `path` new bytes, keeping the mode of the file that is there.
    fn rewrite(path: PathBuf, before: Option<Loaded>, bytes: Vec<u8>) -> Result<Self, Error> {
        let after = match &before {
            Some(before) if before.bytes == bytes => return Err(Error::NoChange(path)),
            Some(before) => Loaded { bytes, ..*before },
            None => Loaded { bytes, mode: Mode::File, permissions: None },
        };
        Ok(Self { path, before: before.map(Version::from), after: Some(after.into()) })
    }
}

impl Version {
    fn bytes(&self, path: &Path) -> Result<Cow<'_, [u8]>, Error> {
        match &self.content {
            Content::Bytes(bytes) => Ok(bytes.into()),
            Content::Stored(blob) => blob.load(path).map(Cow::Owned),
        }
    }

    fn describe(&self, path: &Path) -> Result<(ContentHash, Side<'_>), Error> {
        let bytes = self.bytes(path)?;
        let hash = hash_bytes(&bytes);
        Ok((hash, Side { mode: self.mode, bytes: (bytes.len() as u64 <= MAX_TEXT_BYTES).then_some(bytes) }))
    }
}

impl From<Loaded> for Version {
    fn from(Loaded { bytes, mode, permissions }: Loaded) -> Self {
        Self { mode, permissions, content: Content::Bytes(bytes) }
    }
}
