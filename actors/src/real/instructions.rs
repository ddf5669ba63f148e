//! Finding a project's instruction files along a path.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use marina_engine::base::limits;
use marina_engine::base::text::decode;
use marina_engine::project::instructions::{Excerpt, FILE_NAMES, Instruction};
use marina_engine::project::source::ContentHash;
use sha2::{Digest, Sha256};

/// Nothing for a path outside `root`, which is a real path.
pub(super) fn along(root: &Path, path: &str) -> Vec<Instruction> {
    let Ok(real) = root.join(path).canonicalize() else { return Vec::new() };
    let mut folders: Vec<&Path> = real.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    let (mut found, mut room) = (Vec::<Instruction>::new(), limits::INSTRUCTION_BYTES);
    folders.reverse();
    for folder in folders.into_iter().take(limits::INSTRUCTION_LEVELS) {
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let rank = |name: &OsStr| FILE_NAMES.iter().position(|known| name.eq_ignore_ascii_case(known));
        let mut named: Vec<_> = names.filter_map(|name| Some((rank(&name)?, name))).collect();
        named.sort();
        let in_this_folder = found.len();
        for (_, name) in named {
            let file = folder.join(name);
            let excerpt =
                load(&file, room.min(limits::INSTRUCTION_FILE_BYTES)).map_err(|cause| cause.to_string());
            let is_copy =
                excerpt.is_ok() && found[in_this_folder..].iter().any(|other| other.excerpt == excerpt);
            if !is_copy {
                room -= excerpt.as_ref().map_or(0, |excerpt| excerpt.loaded_bytes as usize);
                let path = file.strip_prefix(root).unwrap_or(&file).to_string_lossy().into_owned();
                found.push(Instruction { path, excerpt });
            }
        }
    }
    found
}

fn load(file: &Path, limit_bytes: usize) -> io::Result<Excerpt> {
    let metadata = fs::symlink_metadata(file)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is a link or not a regular file"));
    }
    if limit_bytes == 0 {
        return Err(io::Error::other("those above it fill the limit, so read it yourself"));
    }
    let mut bytes = Vec::new();
    File::open(file)?.take(limit_bytes as u64).read_to_end(&mut bytes)?;
    // The limit may cut a character in two, which is no fault of the file's.
    if str::from_utf8(&bytes).is_err_and(|fault| fault.error_len().is_some()) {
        return Err(io::Error::other("it is not UTF-8 text"));
    }
    Ok(Excerpt {
        text: decode(&bytes).replace("\r\n", "\n"),
        sha256: ContentHash(hex::encode(Sha256::digest(&bytes))),
        loaded_bytes: bytes.len() as u64,
        omitted_bytes: metadata.len().saturating_sub(bytes.len() as u64),
    })
}
