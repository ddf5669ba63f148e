//! The file in Marina's home that holds a folder's uncleared changes.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use marina_engine::base::refusal::Refusal;
use marina_engine::base::revision::Revision;
use marina_engine::evidence::uncleared::Uncleared;

/// A folder's file of uncleared changes, which exists only while there is something in it.
#[derive(Clone)]
pub(crate) struct UnclearedFile {
    folder: PathBuf,
    path: PathBuf,
}

impl UnclearedFile {
    pub(crate) fn new(marina_home: &Path, root: &str) -> Self {
        let folder = marina_home.join("uncleared");
        Self { path: folder.join(crate::runtime::registry::workspace_key(root)), folder }
    }

    pub(crate) fn read(&self) -> Result<Uncleared, Refusal> {
        let damaged = "it is damaged, or from a newer Marina. Deleting it accepts the tests as they are now";
        match fs::read(&self.path) {
            Ok(bytes) => Ok(Revision::decode(&bytes).map_err(|_| self.fault(&damaged))?.0),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Uncleared::default()),
            Err(error) => Err(self.fault(&error)),
        }
    }

    /// Several Marinas may share the folder, so the file is locked from the read to the write.
    pub(crate) fn update(
        &self,
        change: &mut dyn FnMut(&mut Uncleared) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let lock = self.lock().map_err(|error| self.fault(&error))?;
        let before = self.read()?;
        let mut after = before.clone();
        change(&mut after)?;
        let written = match after {
            _ if after == before => return Ok(()),
            _ if after.is_empty() => fs::remove_file(&self.path),
            _ => self.write(&Revision::CURRENT.encode(&after)?),
        };
        written.and_then(|()| lock.sync_all()).map_err(|error| self.fault(&error))
    }

    fn lock(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let folder = File::open(&self.folder)?;
        folder.lock().map(|()| folder)
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(draft, &self.path)
    }

    fn fault(&self, cause: &dyn std::fmt::Display) -> Refusal {
        Refusal::Broken(format!("Cannot use {}: {cause}.", self.path.display()))
    }
}
