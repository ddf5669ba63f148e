//! What every other part of the engine uses: ids, limits, text, gates, refusals, and the shape of an aggregate.

pub mod address;
pub mod aggregate;
pub mod gate;
pub mod ids;
pub mod limits;
pub mod refusal;
pub(crate) mod relevance;
pub mod revision;
pub mod text;
