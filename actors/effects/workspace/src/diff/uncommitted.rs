//! The working files against HEAD.
//!
//! `git diff` and `git status` would run filters, and the first rewrites the index. So Git only names
//! the paths that may differ, and the comparison happens here.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;

use marina_engine::project::diff::Diff;
use marina_engine::project::source::GitState;

use super::conversion::{Endings, Settings};
use super::{Renderer, Side};
use crate::files::inventory::{self, Tracking};
use crate::files::lfs;
use crate::files::read::hash_file;
use crate::files::root::{Files, Root, Stat};
use crate::git::{Blob, Git, Id, Item, Kind, Mode, Repository, Stores, probe, records};
use crate::limits::{MAX_DIFF_BYTES, MAX_TEXT_BYTES};
use crate::paths::{path_from, shown};
use crate::snapshot::blob_id;
use crate::{Error, Workspace};

impl Workspace {
    /// The working files against HEAD, whether staged, unstaged or untracked.
    pub fn diff(&self, path: Option<&str>) -> Result<Diff, Error> {
        let (root, stores) = (&self.open()?, &self.stores()?);
        let scope = &root.resolve(path.unwrap_or("."))?;
        let repository = stores.repository().ok_or(Error::NoRepository)?;
        let settings = Settings::load(repository)?;
        let suspects =
            suspects(root, repository, &settings, head_tree(repository)?, scope, StatCache::Trusted)?;
        let comparison = Comparison::new(stores, repository, &settings, suspects.iter())?;
        let mut files = root.files();
        let mut renderer = Renderer::up_to(MAX_DIFF_BYTES);
        for suspect in &suspects {
            let (old, new) = comparison.sides(&mut files, suspect)?;
            renderer.add(suspect.path(), old, new);
        }
        Ok(root.screen(renderer.finish()))
    }

    pub fn git_state(&self) -> Result<GitState, Error> {
        let root = &self.open()?;
        // Outside a repository Git is not run, so only a probe shows whether it is missing.
        let stores = &match self.stores() {
            Ok(stores) if stores.repository().is_some() => stores,
            found => {
                return Ok(match found.and_then(|_| probe(root.path())) {
                    Ok(()) => GitState::NoRepository,
                    Err(error) => GitState::Unavailable { reason: error.to_string() },
                });
            }
        };
        let repository = stores.repository().ok_or(Error::NoRepository)?;
        let (found, settings) = rayon::join(|| head_and_branch(repository), || Settings::load(repository));
        let (head, branch) = found?;
        let changed = changed_with(root, stores, &settings?, head, StatCache::Trusted)?;
        Ok(GitState::Repository { branch, has_commits: head.is_some(), changed })
    }
}

/// Whether a file whose size and times match the index is taken to be unchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatCache {
    Trusted,
    Distrusted,
}

/// The files that differ from `head`. Nested repositories are not looked at.
pub(crate) fn changed_paths(
    root: &Root,
    stores: &Stores,
    head: Option<Id>,
    cache: StatCache,
) -> Result<Vec<String>, Error> {
    changed_with(root, stores, &Settings::load(stores.repository().ok_or(Error::NoRepository)?)?, head, cache)
}

fn changed_with(
    root: &Root,
    stores: &Stores,
    settings: &Settings,
    head: Option<Id>,
    cache: StatCache,
) -> Result<Vec<String>, Error> {
    let repository = stores.repository().ok_or(Error::NoRepository)?;
    let suspects = suspects(root, repository, settings, head, Path::new(""), cache)?;
    let mut files = root.files();
    let (mut changed, mut doubtful) = (Vec::new(), Vec::new());
    for suspect in &suspects {
        if suspect.may_be_clean(&mut files)? { &mut doubtful } else { &mut changed }.push(suspect);
    }
    // Usually there is none, and Git is asked nothing more.
    if !doubtful.is_empty() {
        let comparison = Comparison::new(stores, repository, settings, doubtful.iter().copied())?;
        for suspect in doubtful {
            let is_clean = matches!(comparison.sides(&mut files, suspect)?,
                (Some(old), Some(new)) if old.bytes.is_some() && old.bytes == new.bytes);
            changed.extend((!is_clean).then_some(suspect));
        }
    }
    changed.sort_by_key(|suspect| &suspect.path);
    Ok(changed.into_iter().map(|suspect| shown(suspect.path())).collect())
}

/// A path whose raw bytes or mode differ from HEAD's.
struct Suspect {
    path: OsString,
    committed: Option<Item>,
    /// The working file's mode and size.
    working: Option<(Mode, u64)>,
}

impl Suspect {
    fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// Whether a conversion could account for the difference: of its line ends, or into an LFS pointer.
    fn may_be_clean(&self, files: &mut Files) -> Result<bool, Error> {
        let (Some(item), Some((mode, size))) = (self.committed, self.working) else { return Ok(false) };
        if item.mode != mode || !mode.is_regular() {
            return Ok(false);
        }
        // For a large file it is cheaper to ask Git what was committed.
        Ok(size > MAX_TEXT_BYTES
            || files.read(self.path(), mode, MAX_TEXT_BYTES)?.contains(&b'\r')
            || lfs::points_to(item.id, files, self.path(), size)?)
    }
}

fn head_tree(repository: &Repository) -> Result<Option<Id>, Error> {
    repository.resolve("HEAD^{tree}")
}

/// The tree at HEAD, and the branch unless HEAD is detached. One question finds both, once there is a commit.
fn head_and_branch(repository: &Repository) -> Result<(Option<Id>, Option<String>), Error> {
    let both =
        repository.git("rev-parse").args(["HEAD^{tree}", "--symbolic-full-name", "HEAD", "--"]).output();
    let both = String::from_utf8_lossy(&both.unwrap_or_default()).into_owned();
    let (head, reference) = match both.lines().collect::<Vec<_>>()[..] {
        [tree, reference, "--"] => {
            (Id::parse(tree.as_bytes()), Some(reference.to_owned()).filter(|own| own != "HEAD"))
        }
        _ => {
            let reference = repository.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
            (
                head_tree(repository)?,
                reference.map(|own| String::from_utf8_lossy(own.trim_ascii_end()).into_owned()),
            )
        }
    };
    Ok((head, reference.map(|own| own.strip_prefix("refs/heads/").unwrap_or(&own).to_owned())))
}

fn suspects(
    root: &Root,
    repository: &Repository,
    settings: &Settings,
    head: Option<Id>,
    scope: &Path,
    cache: StatCache,
) -> Result<Vec<Suspect>, Error> {
    let (committed, entries) =
        rayon::join(|| named_by_git(repository, settings, head), || inventory::take(root, Some(repository)));
    let mut committed = committed?;
    let mut files = root.files();
    let mut suspects = Vec::new();
    for entry in entries? {
        let mut old = match (committed.remove(entry.path.as_os_str()), entry.tracking) {
            _ if !entry.path.starts_with(scope) => continue,
            (Some(old), _) => old,
            (None, Tracking::Untracked) => None,
            // A sparse checkout's absent files are not deletions.
            (None, Tracking::Unwatched(item)) if files.stat(&entry.path)?.is_some() => Some(item),
            (None, Tracking::Tracked(item)) if cache == StatCache::Distrusted => Some(item),
            (None, _) => continue,
        };
        let mut working = match files.stat(&entry.path)? {
            Some(Stat::Blob { mode, size, .. }) => Some((mode, size)),
            _ => None,
        };
        if let (Some(item), Some((mode, size))) = (old, &mut working) {
            if !settings.trusts_executable_bit && mode.is_regular() && item.mode.is_regular() {
                *mode = item.mode;
            }
            if *mode == item.mode
                && blob_id(&mut files, repository.format, &entry.path, *mode, *size)? == item.id
            {
                (old, working) = (None, None);
            }
        }
        suspects.push(Suspect { path: entry.path.into(), committed: old, working });
    }
    let gone = committed.into_iter().map(|(path, committed)| Suspect { path, committed, working: None });
    suspects.extend(gone.filter(|gone| gone.path().starts_with(scope) && root.admits(gone.path())));
    suspects.retain(|suspect| suspect.committed.is_some() || suspect.working.is_some());
    suspects.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(suspects)
}

/// What HEAD holds at each tracked path that is staged, or whose size or time differs from the index's.
fn named_by_git(
    repository: &Repository,
    settings: &Settings,
    head: Option<Id>,
) -> Result<BTreeMap<OsString, Option<Item>>, Error> {
    let base = head.unwrap_or_else(|| repository.format.id(Kind::Tree, &[])).to_string();
    let git = Git::with_options(&repository.dir, settings.without_filters(), "diff-index").args([
        "--raw",
        "-z",
        "--no-renames",
        "--relative",
        "--ignore-submodules=all",
        &base,
        "--",
    ]);
    // `:<old mode> <new mode> <old id> <new id> <status>`, where an absent file's mode is all zeros.
    let old_item = |summary: &[u8]| {
        let mut fields = summary.strip_prefix(b":")?.split(|&byte| byte == b' ');
        let mode = Mode::parse(fields.next()?).filter(|&mode| mode != Mode::Submodule)?;
        Some(Item { mode, id: Id::parse(fields.nth(1)?)? })
    };
    let output = git.output()?;
    let records: Vec<_> = records(&output).collect();
    Ok(records.chunks_exact(2).map(|pair| (path_from(pair[1]).into(), old_item(pair[0]))).collect())
}

struct Comparison<'a> {
    committed: HashMap<Id, Blob>,
    endings: HashMap<&'a Path, Endings>,
}

impl<'a> Comparison<'a> {
    fn new(
        stores: &Stores,
        repository: &Repository,
        settings: &Settings,
        suspects: impl Iterator<Item = &'a Suspect> + Clone,
    ) -> Result<Self, Error> {
        let paths: Vec<_> = suspects.clone().map(Suspect::path).collect();
        let ids: Vec<_> = suspects.filter_map(|suspect| Some(suspect.committed?.id)).collect();
        let (committed, endings) =
            rayon::join(|| stores.public()?.blobs(ids), || settings.endings(repository, &paths));
        Ok(Self { committed: committed?, endings: endings? })
    }

    /// The committed file, and the working one as it would be committed.
    fn sides(
        &self,
        files: &mut Files,
        suspect: &Suspect,
    ) -> Result<(Option<Side<'_>>, Option<Side<'_>>), Error> {
        let path = suspect.path();
        let old = suspect
            .committed
            .map(|item| Side::stored(path, item.mode, &self.committed[&item.id]))
            .transpose()?;
        let Some((mode, size)) = suspect.working else { return Ok((old, None)) };
        let committed = old.as_ref().and_then(|side| side.bytes.as_deref()).unwrap_or_default();
        let raw = (size <= MAX_TEXT_BYTES).then(|| files.read(path, mode, MAX_TEXT_BYTES)).transpose()?;
        let bytes = if mode == Mode::Link {
            raw
        } else if lfs::is_pointer(committed) && !raw.as_deref().is_some_and(lfs::is_pointer) {
            Some(lfs::pointer(&hash_file(files, path, mode)?, size))
        } else {
            raw.map(|raw| self.endings.get(path).unwrap_or(&Endings::Kept).apply(raw, committed))
        };
        Ok((old, Some(Side { mode, bytes: bytes.map(Into::into) })))
    }
}
