//! Commits one attempt's changes, and nothing of what else is changed or staged.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::base::text::some_of;
use marina_engine::project::ownership::Share;
use marina_engine::project::source::{Committed, TreeId};
use marina_process::Fence;

use super::amend::make_room;
use super::filters::Filters;
use crate::change::carry_over;
use crate::diff::Settings;
use crate::files::inventory;
use crate::git::{Git, Id, Item, Mode, Repository, Store, Tree};
use crate::paths::shown;
use crate::{Error, Workspace, credentials};

const TRAILER: &str = "Marina-Verified-Tree";
const UNFINISHED: [&str; 5] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
const IDENTITY: [&str; 6] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_DATE",
];

/// The repository, from the root of its working tree.
struct Committer<'a> {
    repository: Repository,
    store: Store<'a>,
    settings: Settings,
}

impl Workspace {
    /// No hook runs, since a hook would run the attempt's code outside the fence. `verified` is the tree, of the
    /// workspace or of its repository, on which the attempt's checks passed.
    pub fn commit(
        &self,
        share: &Share,
        message: &str,
        verified: Option<&TreeId>,
        filter_fence: Option<Fence>,
    ) -> Result<Committed, Error> {
        let (stores, own) = (self.stores()?, self.repository()?.ok_or(Error::NoRepository)?);
        let (root, whole) = self.whole(&own)?;
        let git =
            Committer { repository: own.whole(), store: whole.public()?, settings: Settings::load(&own)? };
        git.require_nothing_unfinished()?;
        let parent = git.repository.resolve("HEAD")?;
        let head = parent.map(|id| git.repository.resolve(&format!("{id}^{{tree}}"))).transpose()?.flatten();
        let mut items = head.map(|id| git.store.flatten(id)).transpose()?.unwrap_or_default();
        let index = inventory::indexed(&root, &git.repository)?;

        let (before, after) = (stores.tree(&share.before)?, stores.tree(&share.after)?);
        let mut changed = before.differences(&after);
        changed.retain(|path| share.is_work(&shown(path)));
        let in_repository: Vec<_> = changed.iter().map(|path| own.subfolder().join(path)).collect();
        let filters = Filters::of(&git.repository, &in_repository, filter_fence)?;
        let (mut staged, mut paths, mut conflicts) = (Vec::new(), Vec::new(), share.entangled.clone());
        for (own_path, path) in changed.into_iter().zip(in_repository) {
            let added = |tree| git.added(&filters, tree, own_path, &path);
            let (old, new) = (added(&before)?, added(&after)?);
            let committed = items.get(&path).copied();
            if committed.is_none() && new.is_some() && credentials::is_shaped(&path) {
                return Err(Error::Credential(path));
            }
            let is_whole = !before.leaves_out(own_path) && !after.leaves_out(own_path);
            let Some(wanted) = git.carry(&path, [committed, old, new])?.filter(|_| is_whole) else {
                conflicts.push(shown(own_path));
                continue;
            };
            // What the user has staged in this file stays staged, on top of the commit. If they have staged the
            // attempt's change too, it is there already.
            let in_index = index.get(&path).copied();
            // The attempt may have staged an earlier version itself, and then a survey has stored that.
            let was_surveyed = |item: Item| {
                stores.private().blobs([item.id]).is_ok_and(|found| found[&item.id].load(&path).is_ok())
            };
            let carried =
                git.carry(&path, [in_index, committed, wanted])?.or((in_index == new).then_some(new));
            match carried
                .or_else(|| (old == committed && in_index.is_some_and(was_surveyed)).then_some(wanted))
            {
                _ if wanted == committed => continue,
                Some(item) => staged.push((path.clone(), item)),
                None => conflicts.push(shown(own_path)),
            }
            paths.push(shown(own_path));
            items.remove(&path);
            if let Some(item) = wanted {
                make_room(&mut items, &path);
                items.insert(path, item);
            }
        }
        if !conflicts.is_empty() {
            return Err(Error::CommitConflict(some_of(&conflicts)));
        } else if paths.is_empty() {
            return Err(Error::AlreadyCommitted);
        }

        let tree = git.store.put_tree(&items, &[])?;
        let part = git
            .repository
            .resolve(&format!("{tree}:{}", own.subfolder().display()))?
            .map(|id| id.to_string());
        let verified_tree = verified
            .filter(|checked| **checked == tree || Some(&checked.0) == part.as_ref())
            .map(TreeId::to_string);
        let trailer = verified_tree.as_ref().map(|tree| format!("\n{TRAILER}: {tree}\n")).unwrap_or_default();
        let commit = git.commit(&tree, parent, format!("{}\n{trailer}", message.trim()))?;
        // The index goes first: if the branch then cannot be moved, the changes are merely staged.
        git.stage(&staged)?;
        let subject = format!("commit: {}", message.trim().lines().next().unwrap_or_default());
        let was = parent.map(|id| id.to_string()).unwrap_or_default();
        git.repository.git("update-ref").args(["-m", &subject, "HEAD", &commit, &was]).output()?;
        let by_commands =
            paths.iter().filter(|path| share.by_commands.contains(path) && !share.written.contains(path));
        Ok(Committed {
            commit,
            by_commands: by_commands.cloned().collect(),
            paths,
            verified_tree,
            other_tasks: Vec::new(),
        })
    }
}

impl Committer<'_> {
    fn require_nothing_unfinished(&self) -> Result<(), Error> {
        let git_dir = self.repository.git("rev-parse").args(["--absolute-git-dir"]).output()?;
        let git_dir = crate::paths::path_from(git_dir.trim_ascii_end());
        if UNFINISHED.iter().any(|name| git_dir.join(name).exists()) {
            Err(Error::MidOperation)
        } else {
            Ok(())
        }
    }

    /// A file of `tree`, as `git add` would store it at `path`: with its line ends converted and its filters run.
    fn added(
        &self,
        filters: &Filters,
        tree: &Tree,
        own_path: &Path,
        path: &Path,
    ) -> Result<Option<Item>, Error> {
        let Some((mode, blob)) = tree.blobs(&[own_path])?.remove(own_path) else { return Ok(None) };
        let (bytes, converted_as) = match (blob.load(path)?, mode.is_regular()) {
            (bytes, true) if filters.apply_to(path) => (filters.clean(path, bytes)?, None),
            (bytes, is_regular) => (bytes, is_regular.then_some(path)),
        };
        self.store_file(mode, bytes, converted_as).map(Some)
    }

    fn store_file(&self, mode: Mode, bytes: Vec<u8>, converted_as: Option<&Path>) -> Result<Item, Error> {
        let git = Git::with_options(&self.repository.dir, self.settings.without_filters(), "hash-object");
        let path = converted_as.into_iter().flat_map(|path| ["--path".as_ref(), path]);
        let git = git.args(["-w", "--stdin"]).args(path).stdin(bytes);
        Ok(Item { mode, id: Id::parse(git.output()?.trim_ascii_end()).ok_or_else(|| git.unreadable())? })
    }

    /// The first version, with the change from the second to the third made in it. The outer `None` is a conflict.
    fn carry(&self, path: &Path, versions: [Option<Item>; 3]) -> Result<Option<Option<Item>>, Error> {
        let [Some(now), Some(from), Some(to)] = versions else {
            let [now, from, to] = versions.map(|version| version.map(|item| item.id));
            return Ok((now == from).then_some(versions[2]).or((now == to).then_some(versions[0])));
        };
        let mode = if from.mode == to.mode { now.mode } else { to.mode };
        if now.id == from.id || now.id == to.id {
            return Ok(Some(Some(Item { mode, id: to.id })));
        }
        let blobs = self.store.blobs([now.id, from.id, to.id])?;
        let file = |item: Item| blobs[&item.id].load(path).map(|bytes| (item.mode, bytes));
        let merged = carry_over(&file(now)?, &file(from)?, &file(to)?);
        merged.map(|(_, bytes)| self.store_file(mode, bytes, None).map(Some)).transpose()
    }

    fn commit(&self, tree: &TreeId, parent: Option<Id>, message: String) -> Result<String, Error> {
        let signs = self.repository.git("config").args(["--type=bool", "commit.gpgSign"]).answer()?;
        let git = Git::watched(&self.repository.dir, [], "commit-tree").args([&tree.0]);
        let git = git.args(parent.into_iter().flat_map(|id| ["-p".to_owned(), id.to_string()]));
        let git = git.args(signs.filter(|answer| answer.starts_with(b"true")).map(|_| "-S")).stdin(message);
        let identity = IDENTITY.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
        let id = identity.fold(git, |git, (name, value)| git.env(name, &value)).output()?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    fn stage(&self, files: &[(PathBuf, Option<Item>)]) -> Result<(), Error> {
        let absent = format!("0 {}", Item::unsaved(self.store.format()).id);
        let record = |(path, item): &(PathBuf, Option<Item>)| {
            let version = item.map_or(absent.clone(), |item| item.version().0);
            [version.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let git = self.repository.git("update-index").args(["--replace", "-z", "--index-info"]);
        git.stdin(files.iter().flat_map(record).collect::<Vec<u8>>()).output().map(drop)
    }
}
