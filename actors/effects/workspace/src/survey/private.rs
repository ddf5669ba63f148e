//! Remembers which saved files not everyone could read. Git's trees do not, and an undo must not publish one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::stamps::Stamp;
use crate::paths::shown;
use crate::{Error, Workspace};

const FILE: &str = "private-files.json";

impl Workspace {
    /// Their permissions by path, as last seen.
    pub(crate) fn private_files(&self) -> BTreeMap<String, u32> {
        let bytes = std::fs::read(self.places.state_dir.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(super) fn remember_private_files(&self, saved: &[(PathBuf, Stamp)]) -> Result<(), Error> {
        let (known, state_dir) = (self.private_files(), &self.places.state_dir);
        let mut private = known.clone();
        for (path, stamp) in saved {
            match stamp.permissions() {
                permissions if permissions & 0o004 == 0 => private.insert(shown(path), permissions),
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
