//! The permissions that commands need.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

/// A permission that some commands need.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[strum(ascii_case_insensitive)]
pub enum Gate {
    /// Changing files, running commands as the exec mode lets them, and giving tasks to a coder.
    #[strum(to_string = "code.exec")]
    Exec,
    /// Running any command, and letting one leave the fence.
    #[strum(to_string = "code.exec.unrestricted")]
    Unrestricted,
    /// Any access to the projects.
    #[strum(to_string = "code.read")]
    Read,
    #[strum(to_string = "agent.spawn")]
    Spawn,
    /// Managing residents. It opens every other gate.
    #[strum(to_string = "world.operate")]
    Operate,
    /// Starting a job with a tag. The job runs as the owner's.
    #[strum(to_string = "code.mention")]
    Mention,
}
