//! The world's verbs behind the dashboard and the terminal's panels.

mod actions;
mod dashboards;
mod desks;
mod journal;
mod streams;

pub use self::actions::*;
pub use self::dashboards::*;
pub use self::desks::*;
pub use self::journal::*;
pub use self::streams::*;
