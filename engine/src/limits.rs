//! The bounds that the rules enforce.

/// One command, with its diff or file content.
pub const COMMAND_BYTES: usize = 4 << 20;
/// A task, a note, a summary or a piece of steering.
pub const TEXT_BYTES: usize = 256 << 10;
pub const TITLE_CHARS: usize = 200;
/// A longer text is stored as a blob.
pub const INLINE_TEXT_BYTES: usize = 1024;
pub const ARTIFACTS_PER_SESSION: usize = 50_000;
/// Rows in a listing of history, artifacts, tasks or sessions.
pub const LISTED_ROWS: usize = 50;
pub const RECIPES_PER_WORKSPACE: usize = 64;
pub const STEPS_PER_RECIPE: usize = 8;
pub const WORDS_PER_COMMAND: usize = 64;
pub const BY_PRODUCTS_PER_WORKSPACE: usize = 10_000;
/// Steering that the coder has not read yet.
pub const UNREAD_MESSAGES: usize = 64;
pub const MODEL_REQUESTS_PER_ATTEMPT: u32 = 500;
/// After this many refused summaries, an unattended attempt's next one is submitted as unverified.
pub const REFUSED_SUBMISSIONS: u32 = 3;
/// The same when nothing could be checked, which the coder can rarely mend.
pub const REFUSED_SUBMISSIONS_NOT_RUN: u32 = 1;
pub const BACKGROUND_VERIFICATIONS: usize = 4;
/// Beyond these, the oldest candidate that no submission cites is retired.
pub const RETAINED_CANDIDATES: usize = 64;
pub const DELIVERY_FILES: usize = 128;
pub const DELIVERY_REQUIREMENTS: usize = 128;
pub const MANIFEST_BYTES: u64 = 256 << 10;
/// A longer line of a file is cut, and with its mark is still longer than this.
pub const READ_LINE_BYTES: usize = 2000;
