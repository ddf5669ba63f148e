//! Waits until a file or a folder would survive a power cut.

use std::fs::File;
use std::io::{self, ErrorKind};

pub(crate) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // Some shared and network file systems cannot sync a folder.
        Err(error)
            if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
                && file.metadata()?.is_dir() =>
        {
            Ok(())
        }
        result => result,
    }
}
