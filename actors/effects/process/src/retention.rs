//! A folder that keeps only the latest of what children leave behind.

use std::path::Path;
use std::{fs, io};

/// Makes the folder, and removes its oldest files until one more would make `kept`.
pub fn make_room(folder: &Path, kept: usize) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(dated).collect();
    files.sort();
    files.iter().rev().skip(kept.saturating_sub(1)).for_each(|(_, path)| drop(fs::remove_file(path)));
    Ok(())
}
