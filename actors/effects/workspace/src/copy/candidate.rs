//! Lays out a capture from stored objects, so that later edits to the workspace cannot reach it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use marina_engine::evidence::borrowing::Lending;
use marina_engine::project::source::{Capture, TreeId};
use rayon::prelude::*;

use super::git_dir::GitDir;
use super::ignored::Ignored;
use super::successor::{Laid, Original};
use super::{Copy, Destination, dependencies};
use crate::files::ignore_rules::IgnoreRules;
use crate::files::lfs;
use crate::files::root::{Root, Stat};
use crate::git::{Blob, Item, Mode, Repository, Stores, Tree};
use crate::paths::{is_at_or_under, located, parents, relative};
use crate::{Error, Workspace};

impl Workspace {
    /// Makes `dir`, which may hold an earlier copy, hold exactly what was captured, and what it is lent.
    pub fn lay_out_candidate(&self, capture: &Capture, lending: &Lending, dir: &Path) -> Result<Copy, Error> {
        let (root, stores) = self.whole(&self.candidate_repository()?)?;
        let root = &root;
        let repository = stores.repository().ok_or(Error::NothingToCapture)?;
        let tree = stores.tree(&capture.tree)?;
        let index: Vec<_> = tree.items.iter().map(|(path, &item)| (path.as_path(), item)).collect();
        let mut destination = Destination::new(dir, index.iter().copied(), &self.cancel)?;
        let copy = root.at(destination.path())?;
        let git_dir = GitDir { repository, head: capture.base.clone(), more_objects: None, index };
        let checkout = Checkout { live: root, copy: &copy, stores: &stores, place: Path::new("") };
        let (laid, created) =
            rayon::join(|| checkout.write(&tree, &mut destination), || git_dir.create_in(copy.path()));
        let (laid, items) = (laid?, tree.items);
        created?;
        // An empty subfolder is in no tree.
        let subfolder = Path::new(&capture.subfolder);
        destination.make_dir(subfolder)?;

        let (rules, withheld) = (destination.ignore_rules(root)?, located(subfolder, &lending.withheld));
        let ignored = chosen(root, &rules, &located(subfolder, &lending.files), &withheld, &destination);
        let installed = match lending.dependencies {
            true => dependencies::lend(root, &rules, &withheld, &mut destination)?,
            false => Vec::new(),
        };
        let lent = ignored.paths().chain(&installed).cloned().collect();
        ignored.lend(root, &mut destination)?;
        Ok(Copy {
            project_dir: destination.place_of(subfolder),
            dependencies: installed.iter().map(|path| relative(subfolder, path)).collect(),
            original: Some(Original { copy, stores, capture: capture.clone(), items, laid, lent }),
        })
    }

    /// The ignored files and empty directories that a copy of `capture` could be lent, sorted.
    pub fn lendable(&self, capture: &Capture) -> Result<Vec<String>, Error> {
        let (root, stores) = self.whole(&self.candidate_repository()?)?;
        let tree = stores.tree(&capture.tree)?;
        let source = tree.items.keys().map(PathBuf::as_path).collect();
        let ignored = Ignored::find(&root, &IgnoreRules::of(&tree)?, &source, |_| true);
        let mut paths: Vec<_> =
            ignored.paths().map(|path| relative(capture.subfolder.as_ref(), path)).collect();
        paths.sort_unstable();
        Ok(paths)
    }
}

/// The ignored files at or under `wanted`. No other directory is read.
fn chosen(
    root: &Root,
    rules: &IgnoreRules,
    wanted: &HashSet<PathBuf>,
    withheld: &HashSet<PathBuf>,
    destination: &Destination,
) -> Ignored {
    if wanted.is_empty() {
        return Ignored::default();
    }
    let on_the_way: HashSet<_> = wanted.iter().flat_map(|path| parents(path)).collect();
    Ignored::find(root, rules, &destination.files().collect(), |path| {
        (on_the_way.contains(path) || is_at_or_under(path, wanted)) && !withheld.contains(path)
    })
}

/// Writes the files of one repository: the project's, or a submodule's.
#[derive(Clone, Copy)]
struct Checkout<'a> {
    live: &'a Root,
    copy: &'a Root,
    stores: &'a Stores,
    /// Where this repository lies in both.
    place: &'a Path,
}

impl Checkout<'_> {
    fn write(&self, tree: &Tree, destination: &mut Destination) -> Result<Vec<Laid>, Error> {
        let (mut files, mut laid) = (Vec::new(), Vec::new());
        for (path, &item) in tree.items.iter().filter(|(path, _)| self.copy.admits(path)) {
            let path = self.place.join(path);
            let is_file = destination.prepare(self.live, &path, item)?;
            if is_file && destination.has_already(&path) {
                laid.push(Laid { path, item, is_lfs: false });
            } else if is_file {
                files.push((path, item));
            } else if item.mode == Mode::Submodule && !item.is_left_out() {
                laid.extend(self.write_submodule(&path, item, destination)?);
            }
        }
        let blobs = tree.store.blobs(files.iter().map(|(_, item)| item.id))?;
        let write = |(path, item): (PathBuf, Item)| {
            let is_lfs = self.write_file(&path, item, &blobs[&item.id], destination)?;
            Ok(Laid { path, item, is_lfs })
        };
        laid.extend(files.into_par_iter().map(write).collect::<Result<Vec<_>, Error>>()?);
        Ok(laid)
    }

    /// A submodule that was never checked out is an empty directory here too.
    fn write_submodule(
        &self,
        place: &Path,
        item: Item,
        destination: &mut Destination,
    ) -> Result<Vec<Laid>, Error> {
        let Some(repository) = Repository::rooted_at(&self.live.path().join(place))? else {
            return Ok(Vec::new());
        };
        let stores = self.stores.of(repository);
        let tree = stores.tree(&TreeId(item.id.to_string())).map_err(|error| match error {
            Error::UnknownTree(_) => Error::ChangedSubmodule(place.into()),
            other => other,
        })?;
        Checkout { stores: &stores, place, ..*self }.write(&tree, destination)
    }

    /// Returns whether the blob was an LFS pointer, and the real file took its place.
    fn write_file(
        &self,
        path: &Path,
        item: Item,
        blob: &Blob,
        destination: &Destination,
    ) -> Result<bool, Error> {
        if !item.mode.is_regular() || blob.size > lfs::MAX_POINTER_BYTES {
            return destination.write(path, item.mode, blob.clone()).map(|()| false);
        }
        let bytes = blob.load(path)?;
        let is_live = || self.live.files().read(path, item.mode, blob.size).is_ok_and(|live| live == bytes);
        if !lfs::is_pointer(&bytes) || is_live() {
            return destination.write(path, item.mode, &bytes[..]).map(|()| false);
        }
        let working = self.live.files().open(path, item.mode).ok();
        // The working file may have changed since the capture, but LFS may have kept the old one.
        let common_dir = self.stores.repository().map(|repository| &repository.common_dir);
        let stored = common_dir
            .zip(lfs::object_path(&bytes))
            .and_then(|(dir, object)| File::open(dir.join(object)).ok());
        for content in working.into_iter().chain(stored.map(|file| Box::new(file) as _)) {
            destination.write(path, item.mode, content)?;
            if self.keep_if_pointed_to(path, item)? {
                return Ok(true);
            }
        }
        Err(Error::ChangedLfsFile(path.into()))
    }

    /// The copy is hashed and not its source, since its source can change at any moment.
    fn keep_if_pointed_to(&self, path: &Path, pointer: Item) -> Result<bool, Error> {
        let mut files = self.copy.files();
        if let Some(Stat::Blob { size, .. }) = files.stat(path)?
            && lfs::points_to(pointer.id, &mut files, path, size)?
        {
            return Ok(true);
        }
        fs::remove_file(self.copy.path().join(path)).map(|()| false).map_err(Error::io("copy", path))
    }
}
