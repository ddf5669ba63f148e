//! Streaming requests to model providers.
