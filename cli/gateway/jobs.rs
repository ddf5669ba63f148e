//! The route by which a Kit's job sends its records to the process that holds the journal.

use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use marina_actors::Marina;
use marina_engine::isolation::kit::job::Command;

pub(crate) const PATH: &str = "/jobs";

/// This route belongs only on the private socket, which nobody but the owner reaches.
pub(super) fn routes<S: Clone + Send + Sync + 'static>(marina: Marina) -> Router<S> {
    let record = async move |Json((id, command)): Json<(String, Command)>| {
        // As a task, since a client that leaves must not drop a command halfway.
        let recorded = tokio::spawn(async move { marina.record_job(&id, command).await }).await;
        let failure =
            recorded.map_or_else(|fault| Err(fault.to_string()), |done| done.map_err(|why| why.to_string()));
        failure.map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why))
    };
    Router::new().route(PATH, post(record))
}
