//! Where snapshots are kept: the project's repository, or without one a private repository.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use marina_engine::source::TreeId;

use super::{Format, Git, Id, Item, Kind, Mode, Pack, Repository, records};
use crate::Error;
use crate::paths::path_from;

/// More objects than this are kept as one pack, since each loose one costs a write to the disk. Fewer,
/// as after most edits, go loose, since many small packs slow Git down.
const MAX_LOOSE_OBJECTS: usize = 12;

#[derive(Debug)]
pub(crate) struct Stores {
    project: Option<Repository>,
    state_dir: PathBuf,
}

/// One object database.
#[derive(Clone, Copy)]
pub(crate) struct Store<'a> {
    /// `None` for the private one.
    project: Option<&'a Repository>,
    state_dir: &'a Path,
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
    pub(crate) fn new(project: Option<Repository>, state_dir: &Path) -> Self {
        Self { project, state_dir: state_dir.into() }
    }

    pub(crate) fn repository(&self) -> Option<&Repository> {
        self.project.as_ref()
    }

    /// The objects of another repository, such as a submodule.
    pub(crate) fn of(&self, repository: Repository) -> Self {
        Self::new(Some(repository), &self.state_dir)
    }

    /// The store that new objects go to.
    pub(crate) fn current(&self) -> Store<'_> {
        Store { project: self.project.as_ref(), state_dir: &self.state_dir }
    }

    pub(crate) fn tree(&self, tree: &TreeId) -> Result<Tree<'_>, Error> {
        self.with_holder(tree, |store, id| Ok(Tree { store, items: store.flatten(id)? }))
    }

    /// The reference names the tree itself. A commit would need an author, and show in `git log --all`.
    pub(crate) fn retain(&self, tree: &TreeId, name: &str) -> Result<(), Error> {
        let reference = format!("refs/marina/checkpoints/{name}");
        self.with_holder(tree, |store, id| {
            store.git("update-ref").args([&reference, &id.to_string()]).output().map(drop)
        })
    }

    /// A tree from before `git init` is still in the private store. Trying first and asking why
    /// afterwards keeps the usual case to one process.
    pub(crate) fn with_holder<'a, T>(
        &'a self,
        tree: &TreeId,
        action: impl Fn(Store<'a>, Id) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let unknown = || Error::UnknownTree(tree.0.clone());
        let id = Id::parse(tree.0.as_bytes()).ok_or_else(unknown)?;
        let project = self.project.as_ref().map(|_| self.current());
        let private = Some(Store { project: None, state_dir: &self.state_dir }).filter(Store::has_private);
        for store in project.into_iter().chain(private).filter(|store| store.format() == id.format()) {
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
        self.project.map_or(Format::Sha1, |repository| repository.format)
    }

    /// Creates the private repository if it is this store and is not there yet.
    pub(crate) fn create(&self) -> Result<(), Error> {
        if self.project.is_some() || self.has_private() {
            return Ok(());
        }
        // These three are all that makes a bare repository, and cost far less than `git init`.
        let dir = self.private_dir();
        let create = || {
            create_private_dir(&dir.join("objects"))?;
            create_private_dir(&dir.join("refs"))?;
            let mut head = tempfile::NamedTempFile::new_in(&dir)?;
            head.write_all(b"ref: refs/heads/main\n")?;
            head.as_file().sync_all()?;
            head.persist(dir.join("HEAD"))?;
            File::open(&dir)?.sync_all()
        };
        create().map_err(Error::io("create", &dir))
    }

    pub(crate) fn once(&self, tree: Id, store: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        match self.project {
            Some(repository) => repository.store_once(tree, store),
            None => store(),
        }
    }

    pub(crate) fn missing(&self, ids: impl IntoIterator<Item = Id>) -> Result<HashSet<Id>, Error> {
        let git = self.git("cat-file").args(["--batch-check=%(objectname)", "--buffer"]);
        let output = git.stdin(one_a_line(ids)).output()?;
        let lines = output.split(|&byte| byte == b'\n');
        Ok(lines.filter_map(|line| Id::parse(line.strip_suffix(b" missing")?)).collect())
    }

    pub(crate) fn new_pack(&self, objects: usize) -> Result<Pack, Error> {
        Pack::new(self.format(), objects, self.spool_dir()?).map_err(Error::io("write in", self.state_dir))
    }

    pub(crate) fn store(&self, pack: Pack) -> Result<(), Error> {
        let git = match pack.objects() {
            ..=MAX_LOOSE_OBJECTS => self.git("unpack-objects").args(["-q"]),
            _ => self.git("index-pack").args(["--stdin"]),
        };
        git.stream(pack.finish().map_err(Error::io("write in", self.state_dir))?, io::sink())
    }

    /// Stores those of `objects` that are missing, in their order.
    pub(crate) fn put(&self, objects: &[(Kind, Id, &[u8])]) -> Result<(), Error> {
        let mut missing = self.missing(objects.iter().map(|&(_, id, _)| id))?;
        if missing.is_empty() {
            return Ok(());
        }
        let pack = self.new_pack(missing.len())?;
        let mut writer = pack.writer();
        for &(kind, _, bytes) in objects.iter().filter(|(_, id, _)| missing.remove(id)) {
            writer.add(kind, bytes.len() as u64, bytes).map_err(Error::io("write in", self.state_dir))?;
        }
        self.store(pack)
    }

    /// The folder of the objects, if this is the private store.
    pub(crate) fn private_objects(&self) -> Option<PathBuf> {
        self.project.is_none().then(|| self.private_dir().join("objects"))
    }

    /// Every one of `ids`, or an error.
    pub(crate) fn blobs(&self, ids: impl IntoIterator<Item = Id>) -> Result<HashMap<Id, Blob>, Error> {
        let ids: HashSet<_> = ids.into_iter().collect();
        let mut blobs = HashMap::new();
        if ids.is_empty() {
            return Ok(blobs);
        }
        let failed = Error::io("write in", self.state_dir);
        let spool = Arc::new(tempfile::tempfile_in(self.spool_dir()?).map_err(failed)?);
        let git = self.git("cat-file").args(["--batch=%(objectsize)", "--buffer"]);
        git.stream(one_a_line(ids.iter().copied()).as_bytes(), &*spool)?;
        let mut reader = BufReader::new(&*spool);
        reader.rewind().map_err(failed)?;
        let mut offset = 0;
        for &id in &ids {
            let mut header = String::new();
            offset += reader.read_line(&mut header).map_err(failed)? as u64;
            let absent =
                |_| Error::Git { command: "cat-file", reason: format!("{id} is missing. Run `git fsck`.") };
            let size: u64 = header.trim_end().parse().map_err(absent)?;
            blobs.insert(id, Blob { spool: Arc::clone(&spool), offset, size });
            offset += size + 1;
            reader.seek_relative(size as i64 + 1).map_err(failed)?;
        }
        Ok(blobs)
    }

    fn flatten(&self, tree: Id) -> Result<BTreeMap<PathBuf, Item>, Error> {
        let git = self.git("ls-tree").args(["-r", "-z", "--full-tree", &tree.to_string()]);
        let parse = |record: &[u8]| {
            let mut fields = record.splitn(4, |byte| b" \t".contains(byte));
            let item = Item { mode: Mode::parse(fields.next()?)?, id: Id::parse(fields.nth(1)?)? };
            Some((path_from(fields.next()?), item))
        };
        records(&git.output()?).map(|record| parse(record).ok_or_else(|| git.unreadable())).collect()
    }

    pub(super) fn git(&self, name: &'static str) -> Git {
        match self.project {
            Some(repository) => repository.git(name),
            None => Git::with_options(&self.private_dir(), ["--bare".into()], name),
        }
    }

    fn private_dir(&self) -> PathBuf {
        self.state_dir.join("checkpoints.git")
    }

    fn has_private(&self) -> bool {
        self.private_dir().join("HEAD").exists()
    }

    fn spool_dir(&self) -> Result<&Path, Error> {
        create_private_dir(self.state_dir).map_err(Error::io("create", self.state_dir))?;
        Ok(self.state_dir)
    }
}

impl Tree<'_> {
    /// What is at `path`, unless it is a submodule, whose files a snapshot does not hold.
    pub(crate) fn file(&self, path: &Path) -> Option<Item> {
        self.items.get(path).copied().filter(|item| item.mode != Mode::Submodule)
    }

    /// The paths at which the two trees hold different files, sorted by their bytes.
    pub(crate) fn differences<'t>(&'t self, other: &'t Self) -> Vec<&'t Path> {
        let paths =
            self.items.keys().chain(other.items.keys().filter(|path| !self.items.contains_key(*path)));
        let mut paths: Vec<_> =
            paths.map(PathBuf::as_path).filter(|p| self.file(p) != other.file(p)).collect();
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

fn one_a_line(ids: impl IntoIterator<Item = Id>) -> String {
    ids.into_iter().map(|id| id.to_string() + "\n").collect()
}

fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
