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
    "automations.js",
    "canvas.js",
    "chat.js",
    "comments.js",
    "confirm.js",
    "desk.js",
    "desks.js",
    "diff.js",
    "dom.js",
    "journal.js",
    "main.js",
    "parts.js",
    "queries.js",
    "requests.js",
    "review.js",
    "shell.js",
    "sign-in.js",
    "spend.js",
    "store.js",
    "streams.js",
    "wire.js",
    "work.js"
];

/// It is also the chat, by its address.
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
