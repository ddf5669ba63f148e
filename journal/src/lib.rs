//! Marina's append-only journal.
