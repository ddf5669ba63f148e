//! The agents that Marina runs: their conversations, their cost, and the native ones as workers.

pub mod agent;
pub mod conversation;
pub mod ledger;
pub mod native;
pub mod transcript;
pub mod worker;
