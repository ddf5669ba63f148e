//! The user's Ed25519 key, in the PEM forms that OpenSSL reads.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{SigningKey, VerifyingKey};
use tempfile::NamedTempFile;

use super::{Fault, read_text};
use crate::process::error::Error;
use crate::process::home;

const FILE: &str = "attestation.key";

/// Made on first use. A damaged one is never replaced, since others may trust its public half.
pub(super) fn signing(home: &Path) -> Result<SigningKey, Error> {
    let path = home.join(FILE);
    if !path.exists() {
        create(home).map_err(Error::home(home))?;
    }
    let mode = fs::metadata(&path).map_err(|cause| unusable(&path, cause))?.permissions().mode();
    if mode & 0o077 != 0 {
        return Err(unusable(&path, "others have access to it; `chmod 600` makes it private"));
    }
    SigningKey::from_pkcs8_pem(&read_text(&path)?)
        .map_err(|_| unusable(&path, "it is no Ed25519 private key in PEM; move it away to get a new one"))
}

pub(super) fn public_pem(home: &Path) -> Result<String, Error> {
    let pem = signing(home)?.verifying_key().to_public_key_pem(LineEnding::LF);
    pem.map_err(|cause| unusable(&home.join(FILE), cause))
}

pub(super) fn public(path: &Path) -> Result<VerifyingKey, Error> {
    VerifyingKey::from_public_key_pem(&read_text(path)?)
        .map_err(|_| unusable(path, "it is no Ed25519 public key in PEM, as `marina attest key` prints"))
}

/// The file appears whole and with mode 0600. Of two first uses at once, both end up with the same key.
fn create(home: &Path) -> io::Result<()> {
    // With the public half inside it would be PKCS#8 version 2, which many tools cannot read.
    let mut key = KeypairBytes { secret_key: [0; 32], public_key: None };
    getrandom::fill(&mut key.secret_key).map_err(io::Error::other)?;
    home::create_private(home)?;
    let mut draft = NamedTempFile::new_in(home)?;
    draft.write_all(key.to_pkcs8_pem(LineEnding::LF).map_err(io::Error::other)?.as_bytes())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(home.join(FILE)) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => File::open(home)?.sync_all(),
    }
}

fn unusable(path: &Path, why: impl Display) -> Error {
    Fault::Key { path: path.to_owned(), why: why.to_string() }.into()
}
