//! Where the things of a folder are kept that lie outside its world's own state.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Names one world's use of one folder.
pub(crate) fn identity(state_dir: &Path, root: &str) -> String {
    let digest = Sha256::new().chain_update(state_dir.as_os_str().as_bytes()).chain_update(root).finalize();
    hex::encode(&digest[..8])
}

pub(crate) fn user_cache() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("marina"))
}

/// The checks' caches, with a folder for each [`identity`]. Checks write there, so it cannot be in Marina's home.
pub(crate) fn caches() -> Option<PathBuf> {
    Some(user_cache()?.join("checks"))
}

pub(crate) fn vaults(marina_home: &Path) -> PathBuf {
    marina_home.join("checkpoints")
}

/// What one world keeps for one of its folders.
pub(crate) fn folder_state(state_dir: &Path, root: &str) -> PathBuf {
    state_dir.join("folders").join(crate::runtime::registry::workspace_key(root))
}
