//! One watcher for each folder, however many globs are watched in it.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak, mpsc};

use marina_engine::automation::FileGlob;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Error;
use crate::index::Index;

/// The folders that are being watched.
pub struct Trees {
    excluded: PathBuf,
    by_root: Mutex<HashMap<String, Weak<Tree>>>,
}

/// The folder is watched until its last one is dropped.
pub struct Watch {
    tree: Arc<Tree>,
    reader: Arc<Reader>,
}

struct Tree {
    index: Mutex<Index>,
    readers: Mutex<Vec<Weak<Reader>>>,
    /// Why changes may be missed, until a look at everything succeeds.
    trouble: Mutex<Option<String>>,
}

struct Reader {
    glob: FileGlob,
    changed: Mutex<BTreeSet<String>>,
    wake: Notify,
}

impl Trees {
    /// Nothing under `excluded` is ever watched.
    pub fn new(excluded: PathBuf) -> Self {
        Self { excluded, by_root: Mutex::default() }
    }

    /// Every change after this returns is seen. It blocks while a new folder is read.
    pub fn watch(&self, root: &str, glob: FileGlob) -> Result<Watch, Error> {
        let mut by_root = self.by_root.lock();
        let tree = match by_root.get(root).and_then(Weak::upgrade) {
            Some(tree) => tree,
            None => Tree::open(root.into(), self.excluded.clone())?,
        };
        by_root.insert(root.to_owned(), Arc::downgrade(&tree));
        let reader = Arc::new(Reader { glob, changed: Mutex::default(), wake: Notify::new() });
        tree.readers.lock().push(Arc::downgrade(&reader));
        Ok(Watch { tree, reader })
    }
}

impl Watch {
    /// Resolves if a file has changed since it last resolved.
    pub async fn changed(&self) {
        self.reader.wake.notified().await;
    }

    /// The files that have changed since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.reader.changed.lock()).into_iter().collect()
    }

    /// Blocks until every change so far can be taken, even one whose event has yet to arrive.
    pub fn catch_up(&self) {
        self.tree.refresh(|_| Index::everything());
    }

    pub fn trouble(&self) -> Option<String> {
        self.tree.trouble.lock().clone()
    }
}

impl Tree {
    fn open(root: PathBuf, excluded: PathBuf) -> Result<Arc<Self>, Error> {
        let (sender, events) = mpsc::channel();
        let watcher =
            RecommendedWatcher::new(sender, Config::default().with_event_kinds(EventKindMask::CORE))?;
        let mut index = Index::new(root, excluded, watcher);
        index.refresh(Index::everything())?;
        let tree =
            Arc::new(Self { index: index.into(), readers: Mutex::default(), trouble: Mutex::default() });
        let followed = Arc::downgrade(&tree);
        // The watcher's own thread cannot add a watch.
        let thread = std::thread::Builder::new().name("monitor".to_owned());
        thread.spawn(move || follow(&followed, &events)).map_err(notify::Error::io)?;
        Ok(tree)
    }

    /// The index stays locked until the readers are told, which [`Watch::catch_up`] relies on.
    fn refresh(&self, scopes: impl FnOnce(&Index) -> BTreeSet<PathBuf>) {
        let mut index = self.index.lock();
        let scopes = scopes(&index);
        if scopes.is_empty() {
            return;
        }
        let is_whole = scopes == Index::everything();
        match index.refresh(scopes) {
            Ok(changed) => {
                self.trouble.lock().take_if(|_| is_whole);
                self.readers.lock().retain(|reader| reader.upgrade().map(|own| own.tell(&changed)).is_some());
            }
            Err(why) => *self.trouble.lock() = Some(why.to_string()),
        }
    }
}

impl Reader {
    fn tell(&self, changed: &[PathBuf]) {
        let paths = changed.iter().map(|path| path.to_string_lossy());
        let own: Vec<String> = paths.filter(|path| self.glob.matches(path)).map(Into::into).collect();
        if !own.is_empty() {
            self.changed.lock().extend(own);
            self.wake.notify_one();
        }
    }
}

/// Events that pile up during one look are all served by the next.
fn follow(tree: &Weak<Tree>, events: &mpsc::Receiver<notify::Result<Event>>) {
    while let Ok(first) = events.recv()
        && let Some(tree) = tree.upgrade()
    {
        let batch: Vec<_> = [first].into_iter().chain(events.try_iter()).collect();
        tree.refresh(|index| batch.into_iter().flat_map(|event| index.touched_by(event)).collect());
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_matching_files_that_git_would_see_count_as_changed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        };
        write(".gitignore", "out/\n");
        ["same.py", "old/a.py", "old-b.py"].iter().for_each(|path| write(path, "before"));
        let trees = Trees::new(root.join("home"));
        let watch = |glob| trees.watch(root.to_str().unwrap(), FileGlob::parse(glob).unwrap()).unwrap();
        let [deep, top, new] = ["**/*.py", "*.py", "./new/"].map(watch);

        for path in ["old-b.py", "out/a.py", "home/a.py", "node_modules/a.py", ".git/a.py", "a.txt"] {
            write(path, "after");
        }
        fs::rename(root.join("old"), root.join("new")).unwrap();
        write("new/.marina-1-0.tmp", "half");
        deep.catch_up();
        assert_eq!(
            [deep.take(), top.take(), new.take()],
            [vec!["new/a.py", "old-b.py", "old/a.py"], vec!["old-b.py"], vec!["new/a.py"]]
        );
        deep.catch_up();
        assert_eq!(deep.take(), [""; 0]);
        assert!(Arc::ptr_eq(&deep.tree, &top.tree), "each glob has a watcher of its own");
    }
}
