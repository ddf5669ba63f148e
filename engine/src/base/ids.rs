//! Names for the things in a world.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(
    /// A resident's name. It never changes, and no two differ only in letter case.
    Name(String)
);
id!(SessionId(String));
id!(AttemptId(String));
id!(ApprovalId(String));
id!(
    /// The name of a channel, a crew, a pool or a skill, in lower case.
    Label(String)
);
id!(
    /// A verification request shares this id with the artifact that reports it.
    ArtifactId(String)
);
id!(
    /// The SHA-256 of a stored text, in lowercase hex.
    BlobId(String)
);
id!(
    #[derive(Copy)]
    TaskId(u64)
);
id!(
    #[derive(Copy)]
    ThreadId(u64)
);
id!(
    /// Of the work that a tag starts.
    #[derive(Copy)]
    JobId(u64)
);
id!(
    /// Counts from 1 within a session.
    #[derive(Copy)]
    IntentId(u64)
);

impl Name {
    /// Stands for Marina itself, as in recovery. No resident can take it.
    pub fn system() -> Self {
        Self("marina".to_owned())
    }
}
