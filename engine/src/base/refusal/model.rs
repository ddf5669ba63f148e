//! Why a request to a model failed.

use serde::{Deserialize, Serialize};

/// A request that brought no complete answer. `message` is short and holds no key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelFailure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The key was refused.
    Unauthorized,
    /// The account has no money or quota left.
    Quota,
    /// The conversation does not fit the model's window.
    Overflow,
    /// Worth waiting out: a rate limit, an overloaded server, a stalled stream.
    Transient { retry_after_ms: Option<u64> },
    /// Asking again would not help: an unknown model, a rejected request.
    Rejected,
    /// No connection could be made. The server may be down, or its address wrong.
    Unreachable,
    /// The answer broke off or was malformed. Another may be whole, but each may cost money.
    Garbled,
}
