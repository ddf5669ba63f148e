//! The object databases: a vault for snapshots, and the project's repository for its commits and candidates.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use marina_engine::project::source::TreeId;
use parking_lot::Mutex;

use super::vault::create_private_dir;
use super::{Format, Git, Id, Item, Kind, Mode, Pack, Repository, Vault, build_trees, copy_objects, reader};
use crate::Error;
use crate::limits::CHUNK_BYTES;

/// More objects than this are kept as one pack, since each loose one costs a write to the disk. Fewer,
/// as after most edits, go loose, since many small packs slow Git down.
const MAX_LOOSE_OBJECTS: usize = 12;

/// Up to this many objects, as for an edit, are written without starting Git. It syncs a larger number faster.
const MAX_OWN_WRITES: usize = 3;

/// Only `git gc --prune=now` removes objects this new, and it can do so just after any snapshot too.
const TRUSTED_AS_STORED: Duration = Duration::from_secs(1);

/// The Git directory and tree that were last found whole, and when.
static LAST_STORED: Mutex<Option<((PathBuf, Id), Instant)>> = Mutex::new(None);

#[derive(Clone, Debug)]
pub(crate) struct Stores {
    project: Option<Repository>,
    vault: Vault,
    /// The vault that the folder had before `git init`.
    earlier_vault: Vault,
    state_dir: PathBuf,
}

/// One object database.
#[derive(Clone, Copy)]
pub(crate) struct Store<'a> {
    place: Place<'a>,
    state_dir: &'a Path,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Project(&'a Repository),
    /// A vault, with the repository of its project.
    Vault(&'a Vault, Option<&'a Repository>),
}

/// A stored tree, flattened.
pub(crate) struct Tree<'a> {
    pub(crate) store: Store<'a>,
    pub(crate) items: BTreeMap<PathBuf, Item>,
}

/// A stored file's bytes, set aside on disk so that any number of them can be held.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    spool: Arc<File>,
    offset: u64,
    pub(crate) size: u64,
}

impl Stores {
    pub(crate) fn new(root: &Path, project: Option<Repository>, vaults: &Path, state_dir: &Path) -> Self {
        let earlier_vault = Vault::of(vaults, root, Format::Sha1);
        let of_project =
            project.as_ref().map(|repository| Vault::of(vaults, repository.home(), repository.format));
        let vault = of_project.unwrap_or(earlier_vault.clone());
        Self { vault, earlier_vault, project, state_dir: state_dir.into() }
    }

    pub(crate) fn repository(&self) -> Option<&Repository> {
        self.project.as_ref()
    }

    /// The objects of another repository, such as a submodule.
    pub(crate) fn of(&self, repository: Repository) -> Self {
        Self { project: Some(repository), ..self.clone() }
    }

    /// The store that snapshots go to.
    pub(crate) fn private(&self) -> Store<'_> {
        self.store(Place::Vault(&self.vault, self.project.as_ref()))
    }

    /// The project's repository. What goes there, `git push --mirror` may publish.
    pub(crate) fn public(&self) -> Result<Store<'_>, Error> {
        Ok(self.store(Place::Project(self.project.as_ref().ok_or(Error::NoRepository)?)))
    }

    /// The project's vault, and the one that the folder has without a repository.
    pub(crate) fn vaults(&self) -> [&Vault; 2] {
        [&self.vault, &self.earlier_vault]
    }

    fn store<'a>(&'a self, place: Place<'a>) -> Store<'a> {
        Store { place, state_dir: &self.state_dir }
    }

    pub(crate) fn tree(&self, tree: &TreeId) -> Result<Tree<'_>, Error> {
        self.with_holder(tree, |store, id| Ok(Tree { store, items: store.flatten(id)? }))
    }

    /// Does `action` in the store that has `tree`. Trying first and asking why afterwards spares the usual case a question.
    pub(crate) fn with_holder<'a, T>(
        &'a self,
        tree: &TreeId,
        action: impl Fn(Store<'a>, Id) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let unknown = || Error::UnknownTree(tree.0.clone());
        let id = Id::parse(tree.0.as_bytes()).ok_or_else(unknown)?;
        let earlier = Some(&self.earlier_vault).filter(|earlier| **earlier != self.vault);
        let vaults = [&self.vault].into_iter().chain(earlier).filter(|vault| vault.exists());
        let places =
            vaults.map(|vault| Place::Vault(vault, None)).chain(self.project.iter().map(Place::Project));
        for store in places.map(|place| self.store(place)).filter(|store| store.format() == id.format()) {
            let result = action(store, id);
            if result.is_ok() || store.missing([id])?.is_empty() {
                return result;
            }
        }
        Err(unknown())
    }
}

impl Store<'_> {
    pub(crate) fn format(&self) -> Format {
        match self.place {
            Place::Project(repository) => repository.format,
            Place::Vault(vault, _) => vault.format,
        }
    }

    pub(crate) fn git_dir(&self) -> &Path {
        match self.place {
            Place::Project(repository) => &repository.common_dir,
            Place::Vault(vault, _) => &vault.dir,
        }
    }

    pub(crate) fn vault(&self) -> Option<&Vault> {
        if let Place::Vault(vault, _) = self.place { Some(vault) } else { None }
    }

    pub(crate) fn create(&self) -> Result<(), Error> {
        self.vault().map_or(Ok(()), Vault::create)
    }

    /// Runs `store`, unless it has just succeeded for the same tree. A submission hashes the same files several times.
    pub(crate) fn once(&self, tree: Id, store: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        let wanted = (self.git_dir().to_owned(), tree);
        if !LAST_STORED
            .lock()
            .as_ref()
            .is_some_and(|(stored, at)| *stored == wanted && at.elapsed() < TRUSTED_AS_STORED)
        {
            store()?;
            *LAST_STORED.lock() = Some((wanted, Instant::now()));
        }
        Ok(())
    }

    /// Takes many of the project's objects straight from its repository, which is far quicker than storing them anew.
    /// Says whether it did.
    pub(crate) fn copy_from_project(&self, ids: &[Id]) -> bool {
        matches!(self.place, Place::Vault(vault, Some(project))
            if ids.len() > MAX_LOOSE_OBJECTS && copy_objects(&project.common_dir, &vault.dir, ids.iter().copied()).is_ok())
    }

    pub(crate) fn missing(&self, ids: impl IntoIterator<Item = Id>) -> Result<HashSet<Id>, Error> {
        let ids: Vec<Id> = ids.into_iter().collect();
        let found = reader::has(self.git_dir(), &ids)?;
        Ok(ids.into_iter().zip(found).filter(|(_, is_there)| !is_there).map(|(id, _)| id).collect())
    }

    pub(crate) fn new_pack(&self, objects: usize) -> Result<Pack, Error> {
        Pack::new(self.format(), objects, self.spool_dir()?).map_err(Error::io("write in", self.state_dir))
    }

    pub(crate) fn store(&self, pack: Pack) -> Result<(), Error> {
        let git = match pack.objects {
            ..=MAX_LOOSE_OBJECTS => self.git("unpack-objects").args(["-q"]),
            _ => self.git("index-pack").args(["--stdin"]),
        };
        git.stream(pack.finish().map_err(Error::io("write in", self.state_dir))?, io::sink())
    }

    /// Stores those of `objects` that are missing, in their order.
    pub(crate) fn put(&self, objects: &[(Kind, Id, &[u8])]) -> Result<(), Error> {
        let mut missing = self.missing(objects.iter().map(|&(_, id, _)| id))?;
        let objects: Vec<_> = objects.iter().filter(|(_, id, _)| missing.remove(id)).collect();
        if objects.is_empty() {
            return Ok(());
        } else if let Some(vault) = self.vault().filter(|_| objects.len() <= MAX_OWN_WRITES) {
            return objects.into_iter().try_for_each(|&(kind, id, bytes)| vault.put_object(kind, id, bytes));
        }
        let pack = self.new_pack(objects.len())?;
        let mut writer = pack.writer();
        for &(kind, _, bytes) in objects {
            writer.add(kind, bytes.len() as u64, bytes).map_err(Error::io("write in", self.state_dir))?;
        }
        self.store(pack)
    }

    /// Stores `items` as a tree, after the new `blobs` that they name.
    pub(crate) fn put_tree(
        &self,
        items: &BTreeMap<PathBuf, Item>,
        blobs: &[(Id, Vec<u8>)],
    ) -> Result<TreeId, Error> {
        let mut sorted: Vec<_> = items.iter().map(|(path, &item)| (path, item)).collect();
        sorted.sort_by_key(|(path, _)| path.as_os_str());
        let (tree, trees) = build_trees(self.format(), &sorted);
        let blobs = blobs.iter().map(|(id, bytes)| (Kind::Blob, *id, &bytes[..]));
        let trees = trees.iter().map(|(id, bytes)| (Kind::Tree, *id, &bytes[..]));
        self.put(&blobs.chain(trees).collect::<Vec<_>>()).map(|()| TreeId(tree.to_string()))
    }

    /// Every one of `ids`, or an error.
    pub(crate) fn blobs(&self, ids: impl IntoIterator<Item = Id>) -> Result<HashMap<Id, Blob>, Error> {
        let ids = Vec::from_iter(ids.into_iter().collect::<HashSet<_>>());
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let failed = Error::io("write in", self.state_dir);
        let spool = Arc::new(tempfile::tempfile_in(self.spool_dir()?).map_err(failed)?);
        let (mut writer, mut end) = (BufWriter::with_capacity(CHUNK_BYTES, &*spool), 0);
        let blobs = reader::read(self.git_dir(), &ids, |content| {
            let (offset, size) = (end, io::copy(content, &mut writer)?);
            end += size;
            Ok(Blob { spool: Arc::clone(&spool), offset, size })
        })?;
        writer.flush().map_err(failed)?;
        let absent =
            |id| Error::Git { command: "cat-file", reason: format!("{id} is missing. Run `git fsck`.") };
        ids.into_iter().zip(blobs).map(|(id, blob)| Ok((id, blob.ok_or_else(|| absent(id))?))).collect()
    }

    pub(crate) fn git(&self, name: &'static str) -> Git {
        match self.place {
            Place::Project(repository) => repository.git(name),
            Place::Vault(vault, _) => vault.git(name),
        }
    }

    fn spool_dir(&self) -> Result<&Path, Error> {
        create_private_dir(self.state_dir).map_err(Error::io("create", self.state_dir))?;
        Ok(self.state_dir)
    }
}

impl Tree<'_> {
    /// What is at `path`, unless it is a submodule or left out, so that its bytes are not stored.
    pub(crate) fn file(&self, path: &Path) -> Option<Item> {
        self.items.get(path).copied().filter(|item| item.mode != Mode::Submodule)
    }

    pub(crate) fn leaves_out(&self, path: &Path) -> bool {
        self.items.get(path).is_some_and(|item| item.is_left_out())
    }

    /// The paths at which the two trees have different files, held or left out, sorted by their bytes.
    pub(crate) fn differences<'t>(&'t self, other: &'t Self) -> Vec<&'t Path> {
        // Paths are hashed as bytes, since comparing them part by part takes seconds in a large project.
        let files = |tree: &'t Self| -> HashMap<&'t OsStr, Item> {
            let files =
                tree.items.iter().filter(|(_, item)| item.mode != Mode::Submodule || item.is_left_out());
            files.map(|(path, item)| (path.as_os_str(), *item)).collect()
        };
        let (own, mut others) = (files(self), files(other));
        let mut paths: Vec<&Path> = Vec::new();
        for (path, item) in own {
            paths.extend((others.remove(path) != Some(item)).then(|| Path::new(path)));
        }
        paths.extend(others.into_keys().map(Path::new));
        paths.sort_unstable_by_key(|path| path.as_os_str());
        paths
    }

    /// The files at those of `paths` that this tree holds.
    pub(crate) fn blobs<'p>(&self, paths: &[&'p Path]) -> Result<HashMap<&'p Path, (Mode, Blob)>, Error> {
        let held = || paths.iter().filter_map(|&path| Some((path, self.file(path)?)));
        let blobs = self.store.blobs(held().map(|(_, item)| item.id))?;
        Ok(held().map(|(path, item)| (path, (item.mode, blobs[&item.id].clone()))).collect())
    }
}

/// Reads on from the start of what is left. Clones do not disturb one another.
impl Read for Blob {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.size.min(buffer.len() as u64) as usize;
        if wanted > 0 {
            self.spool.read_exact_at(&mut buffer[..wanted], self.offset)?;
        }
        self.offset += wanted as u64;
        self.size -= wanted as u64;
        Ok(wanted)
    }
}

impl Blob {
    pub(crate) fn load(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.size as usize];
        self.spool
            .read_exact_at(&mut bytes, self.offset)
            .map_err(Error::io("read the stored copy of", path))?;
        Ok(bytes)
    }
}
