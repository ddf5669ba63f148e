//! What is particular to one language's runner.

pub(crate) mod compiled;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod javascript;
pub(crate) mod python;
pub(crate) mod rust;
