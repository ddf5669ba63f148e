//! Every bound on what a workspace reads, returns or stores.

use std::time::Duration;

pub(crate) const KIB: usize = 1024;
pub(crate) const MIB: u64 = 1024 * 1024;

/// The bounds that an operator can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The paths in one snapshot or capture.
    pub paths: u64,
    /// A larger file is left out.
    pub file_bytes: u64,
    pub total_bytes: u64,
    pub delivery_file_bytes: u64,
    pub delivery_total_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            paths: 200_000,
            file_bytes: 100 * MIB,
            total_bytes: 4096 * MIB,
            delivery_file_bytes: 1024 * MIB,
            delivery_total_bytes: 4096 * MIB,
        }
    }
}

/// How much of a file is in memory while it is streamed.
pub(crate) const CHUNK_BYTES: usize = 64 * KIB;

pub(crate) const MAX_LISTED_PATHS: usize = 200;
/// Files that one listing or search may consider.
pub(crate) const MAX_BROWSED_PATHS: usize = 1_000_000;

/// The largest file that is read, edited or diffed as text, and the longest line that is searched.
pub(crate) const MAX_TEXT_BYTES: u64 = 16 * MIB;
pub(crate) const MAX_READ_LINES: usize = 2000;
pub(crate) const MAX_READ_BYTES: usize = 48 * KIB;
pub(crate) const MAX_READ_LINE_BYTES: usize = marina_engine::base::limits::READ_LINE_BYTES;

pub(crate) const MAX_HITS: usize = 100;
pub(crate) const MAX_HIT_BYTES: usize = 300;

pub(crate) const MAX_DIFF_BYTES: usize = 64 * KIB;
/// The text of a diff that is read in pages.
pub(crate) const MAX_PAGED_DIFF_BYTES: usize = 16 * KIB * KIB;
/// Past this time, one file's diff is still correct but no longer the shortest.
pub(crate) const FILE_DIFF_TIME: Duration = Duration::from_secs(1);

/// How much of a file a refusal quotes, and how many places it lists.
pub(crate) const MAX_QUOTED_LINES: usize = 12;
pub(crate) const MAX_QUOTED_LINE_BYTES: usize = 200;
pub(crate) const MAX_LISTED_PLACES: usize = 10;

/// How often a snapshot is tried while files keep changing under it.
pub(crate) const SNAPSHOT_TRIES: usize = 3;
/// The time for finding a workspace's files, and again for hashing them.
pub(crate) const SCAN_TIME: Duration = Duration::from_secs(30);

/// Entries that are looked at for credential files, and the largest such file whose secrets are masked.
pub(crate) const MAX_CREDENTIAL_SEARCH_PATHS: usize = 20_000;
pub(crate) const MAX_CREDENTIAL_FILE_BYTES: u64 = MIB;

/// The ignored files that a copy takes from the live workspace.
pub(crate) const MAX_BORROWED_FILES: usize = 5000;
pub(crate) const MAX_BORROWED_BYTES: u64 = 256 * MIB;

/// The ignored files that are saved before a command. Any more are read-only to it.
pub(crate) const MAX_SAVED_IGNORED_FILES: usize = 20_000;
pub(crate) const MAX_SAVED_IGNORED_BYTES: u64 = 256 * MIB;
pub(crate) const MAX_SAVED_IGNORED_FILE_BYTES: u64 = 32 * MIB;
/// A larger folder that is named like build output is taken for that.
pub(crate) const MAX_SAVED_OUTPUT_FILES: usize = 2000;
/// At this age, `marina gc` frees a checkpoint that nobody asked for.
pub(crate) const CHECKPOINT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
pub(crate) const GC_TIME: Duration = Duration::from_secs(3600);

pub(crate) const GIT_TIME: Duration = Duration::from_secs(120);
pub(crate) const MAX_GIT_OUTPUT_BYTES: usize = 256 * MIB as usize;

/// Symbolic links followed in one path, as on Linux.
pub(crate) const MAX_LINK_HOPS: usize = 40;
