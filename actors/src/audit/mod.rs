//! Questions about a world, answered from its journal alone. No actor starts and no effect runs.
//!
//! Each but the timeline reads the mirror from its start, a record at a time, so it works beside a running world.
//! Events and states become JSON through their serde forms, so a new field shows without a change here.

mod blame;
mod error;
mod events;
mod export;
mod filter;
mod redact;
mod snapshots;
mod submission;
mod summary;
mod timeline;
mod trail;
mod uncertain;
mod verify;

pub use marina_journal::{Audit, BlobHash, Comparison, Record, RecordHash, Repair, repair};

pub use self::blame::{Blame, Change, blame};
pub use self::error::Error;
pub use self::events::{describe, parse_time, record, state, time};
pub use self::export::{export, import};
pub use self::filter::Filter;
pub use self::redact::{Redacted, Target, redact};
pub use self::snapshots::SnapshotCounts;
pub use self::submission::{Submission, Unattestable, submission};
pub use self::summary::{Stats, Stream, stats, streams};
pub(crate) use self::timeline::Timeline;
pub use self::uncertain::{Action, Deed, Doubt, uncertain};
pub use self::verify::{Verified, verify, verify_export};
