//! The dashboard's files. They are the same for everyone and hold no data: that comes over the wire, after a login.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../dashboard/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "icon.svg",
    "style.css",
    "confirm.js",
    "dom.js",
    "main.js",
    "markdown.js",
    "outcomes.js",
    "parts.js",
    "queries.js",
    "shell.js",
    "store.js",
    "wire.js",
    "pages/automations.js",
    "pages/canvas.js",
    "pages/chat.js",
    "pages/comments.js",
    "pages/desk.js",
    "pages/desks.js",
    "pages/diff.js",
    "pages/evidence.js",
    "pages/journal.js",
    "pages/requests.js",
    "pages/review.js",
    "pages/sign-in.js",
    "pages/spend.js",
    "pages/streams.js",
    "pages/work.js",
];

/// The one page. At `/chat` it shows only the chat.
pub(super) fn index() -> Response {
    respond("text/html", include_str!("../dashboard/index.html"))
}

pub(super) async fn asset(Path(wanted): Path<String>) -> Response {
    let Some((name, content)) = ASSETS.iter().find(|(name, _)| *name == wanted) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    respond(kind, content)
}

fn respond(kind: &str, content: &'static str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, &*format!("{kind}; charset=utf-8")),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        // The next Marina on this port may be another version.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, content).into_response()
}
