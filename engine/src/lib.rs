//! Marina's rules, free of input and output.

pub mod check;
pub mod source;
pub mod transcript;
