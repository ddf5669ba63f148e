//! Handlers of the verbs behind the dashboard and the panels.

pub(crate) mod dashboards;
pub(crate) mod desks;
pub(crate) mod journal;
pub(crate) mod streams;
pub(crate) mod watching;
