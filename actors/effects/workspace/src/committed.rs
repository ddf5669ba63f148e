//! What a capture becomes in a commit.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use marina_engine::project::ownership::FileVersion;
use marina_engine::project::source::{Capture, TreeId};

use crate::copy::Destination;
use crate::diff::Settings;
use crate::files::inventory;
use crate::git::{Git, Item, records};
use crate::paths::path_from;
use crate::{Error, Workspace};

impl Workspace {
    /// The tree that `git add -A` makes of the captured files. It differs from the capture's own where Git converts
    /// line endings or ignores the executable bit. A capture refuses every other conversion.
    ///
    /// Git itself adds the files, to an index of their own, from a folder that has the captured attributes.
    pub fn as_committed(&self, capture: &Capture) -> Result<TreeId, Error> {
        let (root, stores) = self.whole(&self.candidate_repository()?)?;
        let repository = stores.repository().ok_or(Error::NothingToCapture)?;
        let (tree, settings) = (stores.tree(&capture.tree)?, Settings::load(repository)?);
        let indexed = inventory::indexed(&root, repository)?;
        // Git converts only the files that it does not know to be as the index has them.
        let touched = Git::with_options(&repository.dir, settings.without_filters(), "diff-files");
        let touched = touched.args(["-z", "--name-only", "--ignore-submodules=all"]).output()?;
        let touched: HashSet<PathBuf> = records(&touched).map(path_from).collect();
        let files = tree.items.iter().filter(|(_, item)| item.mode.is_regular());
        let is_added =
            |(path, item): &(&PathBuf, &Item)| touched.contains(*path) || indexed.get(*path) != Some(item);
        let added: Vec<&Path> = files.clone().filter(is_added).map(|(path, _)| path.as_path()).collect();
        let attributes =
            files.map(|(path, _)| path.as_path()).filter(|path| path.ends_with(".gitattributes"));

        let failed = Error::io("write in", Path::new("a temporary folder"));
        let (folder, index) = (tempfile::tempdir().map_err(failed)?, tempfile::tempdir().map_err(failed)?);
        let mut destination = Destination::new(folder.path(), [], &self.cancel)?;
        for (path, (mode, mut blob)) in
            tree.blobs(&Vec::from_iter(attributes.chain(added.iter().copied())))?
        {
            if destination.claim(path)? {
                io::copy(&mut blob, &mut destination.create(path, mode)?).map_err(failed)?;
            }
        }
        let git = |name| {
            let own =
                ["--work-tree=.", "-c", "core.safecrlf=false", "-c", "core.splitIndex=false", "--git-dir"];
            let options = own.map(OsString::from).into_iter().chain([repository.common_dir.clone().into()]);
            Git::with_options(folder.path(), options.chain(settings.without_filters()), name)
                .env("GIT_INDEX_FILE", index.path().join("index"))
        };
        let record =
            |start: String, path: &Path| [start.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat();
        let entry = |path: &&Path| Some(record(format!("{}\t", indexed.get(*path)?.version().0), path));
        let before: Vec<u8> = added.iter().filter_map(entry).flatten().collect();
        git("update-index").args(["-z", "--index-info"]).stdin(before).output()?;
        let names: Vec<u8> = added.iter().flat_map(|path| record(String::new(), path)).collect();
        git("update-index").args(["--add", "-z", "--stdin"]).stdin(names).output()?;

        let (listing, mut items) = (git("ls-files").args(["-z", "--stage"]), tree.items.clone());
        for record in records(&listing.output()?) {
            // A capture's paths are UTF-8.
            let (version, path) = str::from_utf8(record).ok().and_then(|it| it.split_once(" 0\t")).unzip();
            let item = version.and_then(|version| Item::of_version(&FileVersion(version.to_owned())));
            items.extend([path.map(PathBuf::from).zip(item).ok_or_else(|| listing.unreadable())?]);
        }
        stores.public()?.put_tree(&items, &[])
    }
}
