//! One request, on a connection of its own, with its answer streamed back.

use std::error::Error;
use std::fmt::Display;
use std::io;

use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, CONTENT_LENGTH, HOST, HeaderName, HeaderValue, PROXY_AUTHORIZATION, TRANSFER_ENCODING,
};
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};

use super::mask::Mask;
use super::{Client, Target};

pub(super) type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// The proxy's own answer.
pub(super) struct Refused(pub(super) StatusCode, pub(super) String);

/// `secrets` are masked in the answer, since a server may quote the key that it was sent.
pub(super) async fn forward(
    mut request: Request<Incoming>,
    target: &Target,
    upstream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    credentials: impl IntoIterator<Item = (HeaderName, HeaderValue)>,
    secrets: Vec<Vec<u8>>,
    client: Client,
) -> Result<Response<Body>, Refused> {
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    *request.uri_mut() = path.parse().map_err(|_| Refused::bad("That is no path."))?;
    let (upgrade, headers) = (hyper::upgrade::on(&mut request), request.headers_mut());
    // Whatever the job wrote: another name would reach another site at the same address.
    let host = match target {
        Target { host, port: 80 | 443 } => host.clone(),
        Target { host, port } => format!("{host}:{port}"),
    };
    headers.insert(HOST, host.parse().map_err(|_| Refused::bad("That is no host."))?);
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    for (name, value) in credentials {
        headers.insert(name, value);
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }

    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(upstream)).await;
    let (mut sender, connection) = handshake.map_err(Refused::upstream)?;
    tokio::spawn(connection.with_upgrades());
    let mut response = sender.send_request(request).await.map_err(Refused::upstream)?;
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let upstream = hyper::upgrade::on(&mut response).await.map_err(Refused::upstream)?;
        tokio::spawn(splice(upgrade, TokioIo::new(upstream), client));
    }
    let mask = Mask::new(secrets);
    for value in response.headers_mut().values_mut() {
        *value = HeaderValue::from_bytes(&mask.whole(value.as_bytes())).map_err(Refused::upstream)?;
    }
    let ends_by_closing =
        ![CONTENT_LENGTH, TRANSFER_ENCODING].iter().any(|name| response.headers().contains_key(name));
    Ok(response.map(|body| masked(body, mask, ends_by_closing)))
}

pub(super) async fn splice(
    job: OnUpgrade,
    mut upstream: impl AsyncRead + AsyncWrite + Unpin,
    _client: Client,
) {
    if let Ok(job) = job.await {
        drop(copy_bidirectional(&mut TokioIo::new(job), &mut upstream).await);
    }
}

/// Many servers close without TLS's farewell. A client takes that as the end of an answer that has no stated length.
fn masked(body: Incoming, mask: Mask, ends_by_closing: bool) -> Body {
    let is_end = move |error: &hyper::Error| {
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        ends_by_closing && cause.is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
    };
    let frames = stream::unfold(Some((body, mask)), move |state| async move {
        let (mut body, mut mask) = state?;
        let data = |bytes: Vec<u8>| Frame::data(Bytes::from(bytes));
        Some(match body.frame().await.filter(|frame| !frame.as_ref().is_err_and(is_end)) {
            Some(frame) => {
                let shown = frame.map(|frame| data(mask.next(&frame.into_data().unwrap_or_default())));
                (shown, Some((body, mask)))
            }
            None => (Ok(data(mask.rest())), None),
        })
    });
    StreamBody::new(frames).boxed_unsync()
}

impl Refused {
    pub(super) fn bad(why: &str) -> Self {
        Self(StatusCode::BAD_REQUEST, why.to_owned())
    }

    pub(super) fn upstream(cause: impl Display) -> Self {
        Self(StatusCode::BAD_GATEWAY, format!("Marina's proxy cannot reach that host: {cause}."))
    }

    pub(super) fn into_response(self) -> Response<Body> {
        let mut response =
            Response::new(Full::from(self.1 + "\n").map_err(|never| match never {}).boxed_unsync());
        *response.status_mut() = self.0;
        response
    }
}
