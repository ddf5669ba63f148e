//! Gives a copy the ignored files that its checks may need, such as a generated version file.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::destination::LiveFile;
use super::{Destination, packages};
use crate::Error;
use crate::git::Mode;
use crate::ignore_rules::{IGNORE_FILE, IgnoreRules};
use crate::limits::{MAX_BORROWED_BYTES, MAX_BORROWED_FILES, MAX_BROWSED_PATHS, MAX_TEXT_BYTES, SCAN_TIME};
use crate::paths::parents;
use crate::root::{Root, Stat};
use crate::walk::is_cache;

/// A Conda environment has this instead of a `pyvenv.cfg`.
const CONDA_MARKER: &str = "conda-meta";

pub(super) struct Lender<'a> {
    pub(super) root: &'a Root,
    /// What is not ignored in the live folder.
    pub(super) included: &'a HashSet<&'a Path>,
    pub(super) withheld: &'a [PathBuf],
}

impl Lender<'_> {
    pub(super) fn lend(&self, destination: &mut Destination) -> Result<(), Error> {
        let (package_dirs, mut files) = self.find(destination)?;
        for dir in package_dirs {
            packages::link(self.root, &dir, self.withheld, destination)?;
        }
        files.sort_by(|a, b| (a.size, &a.path).cmp(&(b.size, &b.path)));
        let mut total_bytes = 0;
        let affordable = files.into_iter().take(MAX_BORROWED_FILES).take_while(|file| {
            total_bytes += file.size;
            total_bytes <= MAX_BORROWED_BYTES
        });
        let (links, files): (Vec<_>, _) = affordable.partition(|file| file.mode == Mode::Link);
        destination.copy_live(self.root, files)?;
        // A link is aimed at the copy's own file. One that leads elsewhere could be written through.
        for LiveFile { path, .. } in links {
            if let Some(target) = path.to_str().and_then(|path| self.root.resolve(path).ok()) {
                destination.link(&path, &destination.place_of(&target))?;
            }
        }
        Ok(())
    }

    /// The `node_modules` directories and the other files. Where there are too many to look at, the
    /// deepest go unseen.
    fn find(&self, destination: &Destination) -> Result<(Vec<PathBuf>, Vec<LiveFile>), Error> {
        let rules = self.rules_in(destination)?;
        let source_dirs: HashSet<_> = self.included.iter().flat_map(|path| parents(path)).collect();
        let (mut package_dirs, mut found) = (Vec::new(), Vec::new());
        let mut files = self.root.files();
        let mut pending = VecDeque::from([PathBuf::new()]);
        let (started, mut seen) = (Instant::now(), 0);
        while let Some(dir) =
            pending.pop_front().filter(|_| seen < MAX_BROWSED_PATHS && started.elapsed() < SCAN_TIME)
        {
            // Like Git, pass over what cannot be read.
            for (path, is_dir) in self.root.children(&dir).unwrap_or_default() {
                seen += 1;
                if !is_dir && self.included.contains(path.as_path()) || !self.may_lend(&path) {
                    continue;
                }
                let live = self.root.path().join(&path);
                if destination.holds(&path) || source_dirs.contains(path.as_path()) {
                    pending.extend(is_dir.then_some(path));
                } else if path.ends_with(packages::DIR_NAME) && live.is_dir() {
                    // No snapshot holds one, so it counts as ignored even where no rule says so.
                    package_dirs.push(path);
                } else if is_dir {
                    pending.extend((!is_cache(&live) && !live.join(CONDA_MARKER).is_dir()).then_some(path));
                } else if rules.ignore(&path)
                    && let Ok(Some(Stat::Blob { mode, size, .. })) = files.stat(&path)
                {
                    found.push(LiveFile { path, mode, size });
                }
            }
        }
        Ok((package_dirs, found))
    }

    fn may_lend(&self, path: &Path) -> bool {
        self.root.admits(path) && !self.withheld.iter().any(|withheld| withheld == path)
    }

    /// The copy's rules decide, or ignoring a new file would be a way to slip it into the old tree.
    fn rules_in(&self, destination: &Destination) -> Result<IgnoreRules, Error> {
        let copy = self.root.at(destination.path())?;
        let mut rules = IgnoreRules::default();
        for path in destination.files().filter(|path| path.ends_with(IGNORE_FILE)) {
            // Git reads no rules through a link either.
            if let Ok(bytes) = copy.files().read(path, Mode::File, MAX_TEXT_BYTES) {
                rules.add(path, &bytes)?;
            }
        }
        Ok(rules)
    }
}
