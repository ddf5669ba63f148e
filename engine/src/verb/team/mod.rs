//! The `code` verbs for working with others: crews, approvals, skills and workers.

mod approvals;
mod rules;
mod setup;
mod teamwork;
mod workers;

pub use self::approvals::*;
pub use self::rules::*;
pub use self::setup::*;
pub use self::teamwork::*;
pub use self::workers::*;
