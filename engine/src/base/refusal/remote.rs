//! Why a command about a remote verification was refused.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("This Marina was built without remote verification. Build it with `--features temporal`.")]
    NotBuilt,
    #[error(
        "Remote verification needs MARINA_TEMPORAL_TREES: a Git remote that this machine can push to and the workers can fetch from."
    )]
    NoTrees,
    #[error("The worker {0} was lost while it checked. The outcome is unknown, and nothing was run again.")]
    Lost(String),
    #[error("Temporal has no record of this request. The outcome is unknown, and nothing was sent again.")]
    Unknown,
    #[error("Marina is closing. The checks go on, and its next start collects the result.")]
    Left,
}
