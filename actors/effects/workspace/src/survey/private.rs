//! Remembers which saved files and folders not everyone could read. Git's trees do not, and an undo must not publish one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::stamps::{Listed, Stamp};
use crate::paths::shown;
use crate::{Error, Workspace};

const FILE: &str = "private-files.json";

impl Workspace {
    /// Their permissions by path, as last seen.
    pub(crate) fn private_files(&self) -> BTreeMap<String, u32> {
        let bytes = std::fs::read(self.places.state_dir.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(super) fn remember_private_files(
        &self,
        saved: &[(PathBuf, Stamp)],
        dirs: &[Listed],
    ) -> Result<(), Error> {
        let (known, state_dir) = (self.private_files(), &self.places.state_dir);
        let mut private = known.clone();
        let files = saved.iter().map(|(path, stamp)| (path, stamp));
        for (path, stamp) in files.chain(dirs.iter().map(|dir| (&dir.path, &dir.own))) {
            let open = if stamp.is_dir() { 0o005 } else { 0o004 };
            match stamp.permissions() {
                permissions if permissions & open != open => private.insert(shown(path), permissions),
                _ if known.is_empty() => None,
                _ => private.remove(&shown(path)),
            };
        }
        let (file, draft) = (state_dir.join(FILE), state_dir.join(FILE).with_extension("new"));
        let write = || {
            std::fs::create_dir_all(state_dir)?;
            std::fs::write(&draft, serde_json::to_vec(&private)?)?;
            std::fs::rename(&draft, &file)
        };
        if private == known { Ok(()) } else { write().map_err(Error::io("write", &file)) }
    }
}
