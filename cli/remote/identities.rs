//! The credentials that this user holds, a private file for each resident of each server.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Fault, Server};
use crate::process::error::Error;
use crate::process::home;

/// One name at whatever address, so that a daemon that moves leaves no identity behind.
const OPERATOR_FILE: &str = "operator.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) url: Server,
    pub(super) name: String,
    pub(super) token: String,
}

pub(super) struct Identities {
    dir: PathBuf,
}

impl Identities {
    pub(super) fn of_user() -> Result<Self, Error> {
        Ok(Self { dir: home::dir()?.join("sessions") })
    }

    /// In the order of their servers and names.
    pub(super) fn all(&self) -> Result<Vec<(PathBuf, Identity)>, Error> {
        let entries = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::file(&self.dir))?,
        };
        let files = entries.flatten().map(|entry| entry.path());
        let files = files.filter(|path| path.extension() == Some("json".as_ref()));
        let mut all = files.map(read).collect::<Result<Vec<_>, _>>()?;
        all.sort_by_key(|(_, identity)| (identity.url.clone(), identity.name.to_lowercase()));
        Ok(all)
    }

    pub(super) fn find(&self, server: &Server, name: &str) -> Result<Option<(PathBuf, Identity)>, Error> {
        Ok(self.all()?.into_iter().find(|(_, own)| own.url == *server && own.name.eq_ignore_ascii_case(name)))
    }

    /// A token works once, so it is held from reading one until its successor is saved. Taking it also shows,
    /// before a token is spent, that this folder can be written.
    pub(super) fn lock(&self) -> Result<File, Error> {
        let lock = || {
            home::create_private(&self.dir)?;
            tempfile::tempfile_in(&self.dir)?;
            let dir = File::open(&self.dir)?;
            dir.lock().map(|()| dir)
        };
        lock().map_err(Error::home(&self.dir))
    }

    pub(super) fn save(&self, identity: &Identity) -> Result<(), Error> {
        let known = self.find(&identity.url, &identity.name)?.map(|(path, _)| path);
        // The server chose the name, so it is no part of a path.
        let hash = Sha256::digest(format!("{} {}", identity.url, identity.name));
        self.write(&known.unwrap_or(self.dir.join(format!("{}.json", hex::encode(&hash[..8])))), identity)
    }

    pub(super) fn save_operator(&self, identity: &Identity) -> Result<(), Error> {
        let (_lock, path) = (self.lock()?, self.dir.join(OPERATOR_FILE));
        self.write(&path, identity)?;
        // An older one for the same resident is void now. A damaged neighbour is no reason not to serve.
        let all = self.all().unwrap_or_default();
        let is_same = |other: &Identity| (&other.url, &other.name) == (&identity.url, &identity.name);
        for (older, _) in all.iter().filter(|(other_path, other)| *other_path != path && is_same(other)) {
            fs::remove_file(older).map_err(Error::home(&self.dir))?;
        }
        Ok(())
    }

    /// Whole or not at all, with mode 0600.
    fn write(&self, path: &Path, identity: &Identity) -> Result<(), Error> {
        let write = || {
            home::replace_file(path, &(serde_json::to_string_pretty(identity)? + "\n"))?;
            File::open(&self.dir)?.sync_all()
        };
        write().map_err(Error::home(&self.dir))
    }
}

fn read(path: PathBuf) -> Result<(PathBuf, Identity), Error> {
    let bytes = fs::read(&path).map_err(Error::file(&path))?;
    match serde_json::from_slice(&bytes) {
        Ok(identity) => Ok((path, identity)),
        Err(_) => Err(Fault::DamagedIdentity(path).into()),
    }
}
