//! Which checks a project gets, and how their results are read.
