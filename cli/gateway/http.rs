//! One HTTP connection, up to the moment when it becomes a WebSocket.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Request, State, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use marina_engine::base::limits;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::account::Ends;
use super::login::Peer;
use super::{Access, ConnectionSlot, DashboardAddress, Shared, Stream, catalog, connection, pages};
use crate::wire::PROTOCOL;

/// Room for the longest command with its escapes.
const FRAME_BYTES: usize = 2 * limits::COMMAND_BYTES;
/// Each connection keeps one. The library's 128 KiB would be most of a busy server's memory.
const READ_BUFFER_BYTES: usize = 4 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(30);
const TURN_AWAY_TIME: Duration = Duration::from_secs(1);
const FORWARDING_HEADERS: [&str; 4] = ["forwarded", "via", "x-forwarded-", "x-real-ip"];
pub(crate) const UNWELL: &str = "The journal cannot be written. The server's log says why.";

#[derive(Clone)]
struct Arrival {
    address: Option<IpAddr>,
    /// `None` if the connection may be a proxy's.
    direct: Option<Ends>,
    slot: Arc<ConnectionSlot>,
}

pub(super) async fn serve(stream: Stream, ends: Option<Ends>, slot: ConnectionSlot, routes: Router) {
    let (closing, address) = (slot.0.closing.clone(), ends.map(|ends| ends.client.ip().to_canonical()));
    let (arrival, routes) =
        (Arrival { address, direct: ends, slot: Arc::new(slot) }, TowerToHyperService::new(routes));
    let service = service_fn(move |mut request: Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(arrival.clone());
        routes.call(request)
    });
    // `axum::serve` would let a client that never finishes its request keep its slot.
    let served = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIME)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    if let Some(Err(error)) = closing.run_until_cancelled(served).await {
        tracing::debug!(?address, %error, "a request failed");
    }
}

pub(super) async fn turn_away(mut stream: Stream, why: &str) {
    let refuse = async {
        // Closing with the request unread would reset the connection before the answer arrives.
        let _ = stream.read(&mut [0; READ_BUFFER_BYTES]).await?;
        let head = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: application/json";
        let answer = format!("{head}\r\n\r\n{}\n", unavailable(why));
        stream.write_all(answer.as_bytes()).await
    };
    drop(tokio::time::timeout(TURN_AWAY_TIME, refuse).await);
}

fn unavailable(why: &str) -> Value {
    json!({"status": "unavailable", "reason": why})
}

pub(super) fn routes(shared: &Arc<Shared>) -> Router {
    let routes = match &shared.settings.access {
        Access::Private(_) => routes_under("", true).merge(super::jobs::routes(shared.marina.clone())),
        Access::Network { owner_path: None, .. } => routes_under("", false),
        Access::Network { owner_path: Some(path), .. } => {
            routes_under("", false).merge(routes_under(path, true))
        }
    };
    routes.layer(middleware::from_fn_with_state(shared.clone(), guard)).with_state(shared.clone())
}

fn routes_under(base: &str, is_owners_path: bool) -> Router<Arc<Shared>> {
    let socket = get(async move |Extension(arrival), headers, upgrade| {
        open(arrival, is_owners_path, &headers, upgrade)
    });
    let front = get(async move |Extension(arrival), headers, upgrade: Result<_, _>| match upgrade {
        Ok(_) => open(arrival, is_owners_path, &headers, upgrade),
        Err(_) => pages::index(),
    });
    let health = async |State(shared): State<Arc<Shared>>| match shared.marina.outage() {
        Some(_) => (StatusCode::SERVICE_UNAVAILABLE, Json(unavailable(UNWELL))),
        None => (
            StatusCode::OK,
            Json(json!({"status": "ok", "protocol": PROTOCOL, "version": env!("CARGO_PKG_VERSION")})),
        ),
    };
    let skill = async || ([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], catalog::skill());
    let connect = async |State(shared): State<Arc<Shared>>| Json(catalog::server(&shared.settings));
    let routes = Router::new()
        .route(&format!("{base}/"), front)
        .route(&format!("{base}/chat"), get(async || pages::index()))
        .route(&format!("{base}/assets/{{*name}}"), get(pages::asset))
        .route(&format!("{base}/ws"), socket.clone())
        .route(&format!("{base}/health"), get(health))
        .route(&format!("{base}/api/setup-status"), get(async || Json(json!({"pid": std::process::id()}))))
        .route(&format!("{base}{}", catalog::SCHEMA_PATH), get(async || Json(catalog::schema())))
        .route(&format!("{base}{}", catalog::SKILL_PATH), get(skill))
        .route(&format!("{base}{}", catalog::CONNECT_PATH), get(connect));
    if base.is_empty() { routes } else { routes.route(base, socket) }
}

async fn guard(
    State(shared): State<Arc<Shared>>,
    Extension(arrival): Extension<Arrival>,
    mut request: Request,
    next: Next,
) -> Response {
    if let (Access::Network { hosts, .. }, Some(peer)) = (&shared.settings.access, arrival.address) {
        let headers = request.headers();
        let (host, origin) = (last(headers, "host").unwrap_or_default(), last(headers, "origin"));
        if let Err(header) = hosts.admit(host, origin) {
            tracing::warn!(%peer, ?host, ?origin, "refused a foreign {header}");
            let why =
                format!("This {header} is not the server's. `marina serve --public-host <name>` adds one.\n");
            return (StatusCode::FORBIDDEN, why).into_response();
        }
        let address = Some(hosts.client_address(peer, last(headers, "x-forwarded-for")));
        let is_forwarded = headers
            .keys()
            .any(|name| FORWARDING_HEADERS.iter().any(|known| name.as_str().starts_with(known)));
        let direct = arrival.direct.filter(|_| hosts.public.is_empty() && !is_forwarded);
        request.extensions_mut().insert(Arrival { address, direct, ..arrival });
    }
    next.run(request).await
}

/// A value that is not text counts as empty, not as absent.
fn last<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get_all(name).iter().next_back().map(|value| value.to_str().unwrap_or_default())
}

fn open(
    Arrival { address, direct, slot }: Arrival,
    is_owners_path: bool,
    headers: &HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let Ok(upgrade) = upgrade else {
        let hint = format!("This is a WebSocket that speaks {PROTOCOL}. See {}.\n", catalog::CONNECT_PATH);
        return (StatusCode::UPGRADE_REQUIRED, [(header::UPGRADE, "websocket")], hint).into_response();
    };
    let upgrade =
        upgrade.read_buffer_size(READ_BUFFER_BYTES).max_frame_size(FRAME_BYTES).max_message_size(FRAME_BYTES);
    let dashboard = match &slot.0.settings.access {
        Access::Private(dashboard) => dashboard.clone(),
        Access::Network { .. } => {
            let scheme = if last(headers, "x-forwarded-proto") == Some("https") { "https" } else { "http" };
            DashboardAddress::At(format!("{scheme}://{}", last(headers, "host").unwrap_or_default()))
        }
    };
    upgrade.on_upgrade(async move |socket| {
        connection::run(socket, &slot.0, Peer { address, direct, is_owners_path, dashboard }).await
    })
}
