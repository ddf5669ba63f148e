//! The verbs that reach the user's MCP servers.

use marina_engine::base::refusal::Refusal;
use marina_engine::project::mcp::{Answer, Exchange};
use marina_engine::reply::Reply;
use marina_engine::session::{Body, Intent, Kind};

use crate::context::{Scope, produced};
use crate::evidence::ownership;

/// Its gate or its approval has been seen to. A server may change files, so it takes its turn as a command does.
pub(super) async fn exchange(scope: &Scope, exchange: Exchange) -> Result<Reply, Refusal> {
    let _turn = scope.workspace_turn().await?;
    let shared = scope.shared();
    let kept = scope.perform(Intent::Mcp(exchange.clone()), |permit| async move {
        let stop = Box::pin(permit.called_off());
        let Answer { text, is_error } =
            ownership::as_command(scope, shared.seams.effects.ask_mcp(&exchange, stop)).await?;
        let body = Body::Mcp { exchange, is_error, text: shared.store_text(text).await? };
        Ok(produced(shared.new_artifact_id(Kind::Mcp), body))
    });
    scope.open_artifact(&kept.await?).await.map(Reply::Checked)
}
