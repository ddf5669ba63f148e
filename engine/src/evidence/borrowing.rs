//! What a candidate borrows from the live folder.

/// What a candidate's copy is given beside its own files. Paths are from the workspace's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lending {
    pub dependencies: bool,
    /// Ignored files. A directory stands for the ignored files in it.
    pub files: Vec<String>,
    /// These are left out even of such a directory.
    pub withheld: Vec<String>,
}
