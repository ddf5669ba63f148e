//! Other makers' agents at work: their processes, their turns and their requests for permission.

mod attempt;
mod listener;
mod permission;

pub(crate) use self::attempt::{brief, work};
pub(crate) use self::listener::start;
