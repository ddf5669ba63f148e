//! One module for each protocol that an agent speaks.

pub(crate) mod acp;
pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod pi;
