//! The credentials that the proxy adds to requests, by service. They are in one file that only its owner can read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use marina_engine::base::text::without_bom;
use marina_engine::isolation::kit::service;

use crate::Error;
use crate::files::{lock, read_text, replace};

const FILE_BYTES: u64 = 4 << 20;

pub struct Secrets {
    home: PathBuf,
    path: PathBuf,
}

impl Secrets {
    pub const MAX_BYTES: usize = 16 << 10;

    pub fn of(marina_home: &Path) -> Self {
        Self { home: marina_home.to_owned(), path: marina_home.join("secrets.json") }
    }

    pub fn services(&self) -> Result<Vec<String>, Error> {
        Ok(self.read()?.into_keys().collect())
    }

    /// Stores all of them or none. Each is a service and its secret.
    pub fn set(&self, secrets: &[(String, String)]) -> Result<(), Error> {
        self.change(|stored| {
            secrets.iter().try_for_each(|(name, text)| {
                let secret = without_bom(text).trim();
                if text.len() > Self::MAX_BYTES || !fits_a_header(secret) {
                    return Err(Error::BadSecret);
                }
                stored.insert(service(name)?, secret.to_owned());
                Ok(())
            })
        })
    }

    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let name = service(name)?;
        self.change(|stored| stored.remove(&name).map(drop).ok_or(Error::UnknownSecret(name)))
    }

    /// The parser's own complaint might quote a secret, so only its line is kept.
    pub(crate) fn read(&self) -> Result<BTreeMap<String, String>, Error> {
        let malformed = |line| Error::Secrets { path: self.path.clone(), line };
        let text = read_text(&self.path, FILE_BYTES)?;
        let mut stored: BTreeMap<String, String> = match without_bom(&text).trim_end() {
            "" => BTreeMap::new(),
            text => serde_json::from_str(text).map_err(|fault| malformed(fault.line()))?,
        };
        stored.retain(|_, secret| !secret.is_empty());
        Ok(stored)
    }

    fn change(
        &self,
        edit: impl FnOnce(&mut BTreeMap<String, String>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let _lock = lock(&self.home)?;
        let mut stored = self.read()?;
        edit(&mut stored)?;
        replace(&self.path, &format!("{:#}\n", serde_json::Value::from_iter(stored)))
    }
}

fn fits_a_header(secret: &str) -> bool {
    !secret.is_empty() && secret.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
}
