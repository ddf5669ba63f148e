//! What a shell command may do, beside what a check may.

use std::path::PathBuf;

use marina_engine::project::shell::Access;

/// How the fence around such a command differs from a check's. Paths are absolute.
#[derive(Clone, Debug)]
pub(crate) struct ShellTerms {
    pub(crate) access: Access,
    pub(crate) is_job: bool,
    pub(crate) unsaved: Vec<PathBuf>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) hook_input: Option<String>,
    /// Credential files, each with what the command finds in it.
    pub(crate) stand_ins: Vec<(PathBuf, Vec<u8>)>,
}

impl ShellTerms {
    pub(crate) fn only_reads(&self) -> bool {
        self.access == Access::ReadOnly
    }
}
