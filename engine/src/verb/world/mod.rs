//! The world's verbs, which need no session.

mod agents;
mod automations;
mod comments;
mod crews;
mod memories;
mod residents;
mod talk;
mod tasks;

pub use self::agents::*;
pub use self::automations::*;
pub use self::comments::*;
pub use self::crews::*;
pub use self::memories::*;
pub use self::residents::*;
pub use self::talk::*;
pub use self::tasks::*;
