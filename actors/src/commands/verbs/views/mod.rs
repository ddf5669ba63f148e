//! Handlers of the verbs behind the dashboard and the panels.

pub(super) mod dashboards;
pub(super) mod desks;
pub(super) mod journal;
pub(super) mod streams;
mod watching;
