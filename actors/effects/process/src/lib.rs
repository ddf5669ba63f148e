//! Child processes that end with their parent.
//!
//! Every child of Marina starts here. It runs in a session of its own, with no terminal, no
//! credentials in its environment, a time limit and bounded output. Its whole process group ends
//! when it exits, times out or is cancelled, and a watchdog ends the group if Marina dies first.
//! A descendant that starts a session of its own has left the group: unless the command has a [`Fence`] or is
//! [`Command::ending_descendants`], it is neither ended nor waited for. A [`Scratch`] directory goes once the groups
//! have. Every call blocks, except those of a `Peer`.

mod cancel;
mod command;
mod environment;
mod error;
mod fence;
mod group;
mod head_and_tail;
#[cfg(feature = "peer")]
mod peer;
mod pipes;
mod retention;
mod scratch;
mod subreaper;
mod trusted;
mod watchdog;

pub use cancel::Cancel;
pub use command::{Captured, Command, Finished, Streamed};
pub use environment::{SHORTEST_SECRET_BYTES, names_credential, withheld_variables};
pub use error::Error;
pub use fence::{Fence, Guarded, Hosts, Strength, Watch};
pub use group::Ending;
pub use head_and_tail::HeadAndTail;
#[cfg(feature = "peer")]
pub use peer::Peer;
pub use retention::make_room;
pub use scratch::Scratch;
pub use trusted::{distrust, trusted_first, trusted_folders, trusted_path, trusted_program};
