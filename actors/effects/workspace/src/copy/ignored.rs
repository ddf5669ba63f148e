//! The ignored files that a copy's checks may need, such as a generated version file.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::destination::LiveFile;
use super::{Destination, dependencies};
use crate::Error;
use crate::files::ignore_rules::IgnoreRules;
use crate::files::root::{Root, Stat};
use crate::files::walk::is_cache;
use crate::git::Mode;
use crate::limits::{MAX_BORROWED_BYTES, MAX_BORROWED_FILES, MAX_BROWSED_PATHS, SCAN_TIME};
use crate::paths::parents;

/// A Conda environment and a CMake build hold one of these. Each works only at the path where it was made.
const IMMOVABLE_MARKERS: [&str; 2] = ["conda-meta", "CMakeCache.txt"];

/// What the live folder has and no tree does, apart from installed dependencies and caches.
#[derive(Default)]
pub(super) struct Ignored {
    /// Smallest first.
    files: Vec<LiveFile>,
    empty_dirs: Vec<PathBuf>,
}

impl Ignored {
    /// Looks among the paths that `is_wanted`, and passes over the files of `source`. The `rules` must be the copy's,
    /// or ignoring a new file would be a way to slip it into an old tree. Of too many paths, the deepest go unseen.
    pub(super) fn find(
        root: &Root,
        rules: &IgnoreRules,
        source: &HashSet<&Path>,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Self {
        let source_dirs: HashSet<_> = source.iter().flat_map(|path| parents(path)).collect();
        let (mut found, mut files) = (Self::default(), root.files());
        let mut pending = VecDeque::from([PathBuf::new()]);
        let (started, mut seen) = (Instant::now(), 0);
        while let Some(dir) =
            pending.pop_front().filter(|_| seen < MAX_BROWSED_PATHS && started.elapsed() < SCAN_TIME)
        {
            // Like Git, pass over what cannot be read.
            let Ok(children) = root.children(&dir) else { continue };
            if children.is_empty() && !source.contains(dir.as_path()) && dir.file_name().is_some() {
                found.empty_dirs.push(dir);
            }
            for (path, is_dir) in children {
                seen += 1;
                if !is_dir && source.contains(path.as_path()) || !root.admits(&path) || !is_wanted(&path) {
                    continue;
                }
                if !source_dirs.contains(path.as_path()) && stays_behind(&root.path().join(&path), is_dir) {
                    continue;
                } else if is_dir {
                    pending.push_back(path);
                } else if rules.ignore(&path)
                    && let Ok(Some(Stat::Blob { mode, size, .. })) = files.stat(&path)
                {
                    found.files.push(LiveFile { path, mode, size });
                }
            }
        }
        found.within_limits()
    }

    fn within_limits(mut self) -> Self {
        self.files.sort_by(|a, b| (a.size, &a.path).cmp(&(b.size, &b.path)));
        self.files.truncate(MAX_BORROWED_FILES);
        let mut total_bytes = 0;
        self.files.retain(|file| {
            total_bytes += file.size;
            total_bytes <= MAX_BORROWED_BYTES
        });
        self.empty_dirs.truncate(MAX_BORROWED_FILES);
        self
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path).chain(&self.empty_dirs)
    }

    pub(super) fn lend(self, root: &Root, destination: &mut Destination) -> Result<(), Error> {
        let (links, files): (Vec<_>, _) = self.files.into_iter().partition(|file| file.mode == Mode::Link);
        let mut dated: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        dated.retain(|path| !destination.holds(path));
        destination.copy_live(root, files)?;
        // A build product that looked newer than the copy's source would not be built again from it.
        dated.iter().for_each(|path| destination.date_like_live(root, path));
        // A link is aimed at the copy's own file. One that leads elsewhere could be written through.
        for LiveFile { path, .. } in links {
            if let Some(target) = path.to_str().and_then(|path| root.resolve(path).ok()) {
                destination.link(&path, &destination.place_of(&target))?;
            }
        }
        self.empty_dirs.iter().try_for_each(|dir| destination.make_dir(dir).map(drop))
    }
}

fn stays_behind(live: &Path, is_dir: bool) -> bool {
    dependencies::is_installed(live)
        || is_dir && (is_cache(live) || IMMOVABLE_MARKERS.iter().any(|marker| live.join(marker).exists()))
}
