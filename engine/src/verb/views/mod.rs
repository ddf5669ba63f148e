//! The world's verbs behind the dashboard and the terminal's panels.

mod dashboards;
mod desks;
mod journal;
mod markup;
mod streams;

pub use self::dashboards::*;
pub use self::desks::*;
pub use self::journal::*;
pub use self::markup::Markup;
pub use self::streams::*;
