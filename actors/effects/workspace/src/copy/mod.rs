//! Copies of the source for checks to run in. Nothing is ever copied back.

mod candidate;
mod dependencies;
mod destination;
mod git_dir;
mod ignored;
mod plug_and_play;
mod reuse;
mod successor;
mod surroundings;

use std::path::{Path, PathBuf};

use marina_engine::project::source::Capture;

pub(crate) use self::dependencies::{is_installed, lend_to_checkout};
pub(crate) use destination::Destination;

use crate::Error;

/// Source that was laid out in a directory, which this does not own.
#[derive(Debug)]
pub struct Copy {
    project_dir: PathBuf,
    dependencies: Vec<String>,
    /// What was laid out, which is kept only for a candidate.
    original: Option<successor::Original>,
}

impl Copy {
    /// The workspace's place in the copy.
    pub fn project_dir(&self) -> &Path {
        &self.project_dir
    }

    /// The installed dependencies that it was lent, such as `node_modules`, by their paths from the workspace.
    pub fn dependencies(&self) -> &[String] {
        &self.dependencies
    }

    /// If a candidate's files were changed or deleted here: a capture of the copy, stored in the
    /// project's repository, and their paths from that repository's root. New files alone do not count.
    ///
    /// A change that no capture could hold, such as one to a submodule's file, is refused as usual.
    pub fn successor(&self) -> Result<Option<(Capture, Vec<String>)>, Error> {
        self.original.as_ref().map_or(Ok(None), successor::Original::successor)
    }
}
