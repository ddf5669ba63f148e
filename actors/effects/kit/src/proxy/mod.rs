//! A job's only way out: an HTTP proxy on the host, listening on a port inside the job's container.
//!
//! A tunnel to an allowed host is passed through unread, unless that host gets a credential. Then the proxy ends the
//! job's TLS itself, sets the header, and makes its own verified connection. Plain HTTP never gets a credential.

mod forward;
mod mask;
mod tls;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::body::Incoming;
use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use marina_engine::base::text::headline;
use marina_engine::isolation::kit::{Credential, Injection, Network, Pattern, Presentation};
use marina_process::SHORTEST_SECRET_BYTES;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use self::forward::{Body, Refused, forward, splice};
use self::tls::Tls;

/// Further connections wait.
const CONNECTIONS: usize = 256;
const CONNECT_TIME: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const KEPT_BLOCKED: usize = 32;
const HOST_CHARS: usize = 260;

pub(crate) struct Proxy {
    network: Network,
    headers: Vec<(Pattern, HeaderName, HeaderValue)>,
    /// The secrets, in each form in which they are sent.
    secrets: Vec<Vec<u8>>,
    /// Only a job that has a credential needs its TLS intercepted.
    tls: Option<Tls>,
    blocked: Mutex<Vec<String>>,
}

/// Every connection ends when this is dropped.
pub(crate) struct Serving {
    proxy: Arc<Proxy>,
    _stop: oneshot::Sender<()>,
}

#[derive(Clone)]
struct Target {
    host: String,
    port: u16,
}

/// One connection from the job. It keeps its place for as long as a tunnel of its own lasts.
#[derive(Clone)]
struct Client {
    proxy: Arc<Proxy>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Proxy {
    pub(crate) fn new(network: Network, credentials: &[(Credential, String)]) -> io::Result<Self> {
        let (mut headers, mut secrets) = (Vec::new(), Vec::new());
        for (credential, secret) in credentials {
            secrets.push(secret.clone().into_bytes());
            for Injection { host, header, presentation } in &credential.injections {
                let value = match presentation {
                    Presentation::Format(format) => format.replace("%s", secret),
                    Presentation::Basic(user) => {
                        let encoded = BASE64_STANDARD.encode(format!("{user}:{secret}"));
                        secrets.push(encoded.clone().into_bytes());
                        format!("Basic {encoded}")
                    }
                };
                let mut value = HeaderValue::try_from(value).map_err(io::Error::other)?;
                value.set_sensitive(true);
                headers.push((host.clone(), header.parse().map_err(io::Error::other)?, value));
            }
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET_BYTES);
        let tls = (!headers.is_empty()).then(Tls::new).transpose()?;
        Ok(Self { network, headers, secrets, tls, blocked: Mutex::default() })
    }

    /// The certificates that the job must accept, in PEM.
    pub(crate) fn trust(&self) -> Option<&str> {
        self.tls.as_ref().map(|tls| tls.trust.as_str())
    }

    pub(crate) fn serve(self, listener: std::net::TcpListener) -> io::Result<Serving> {
        let (proxy, (stop, stopped)) = (Arc::new(self), oneshot::channel());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        runtime.spawn(proxy.clone().accept(listener));
        std::thread::Builder::new().name("marina-proxy".into()).spawn(move || {
            drop(runtime.block_on(stopped));
            runtime.shutdown_background();
        })?;
        Ok(Serving { proxy, _stop: stop })
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let places = Arc::new(Semaphore::new(CONNECTIONS));
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            drop(stream.set_nodelay(true));
            let client = Client { proxy: self.clone(), _place: Arc::new(place) };
            tokio::spawn(converse(stream, move |request| client.clone().answer(request)));
        }
    }

    /// A name that is not allowed is not even looked up, and only an address that was checked is connected to.
    async fn connect(&self, target: &Target) -> Result<TcpStream, Refused> {
        let Target { host, port } = target;
        let reach = self.network.reach(host, *port).ok_or_else(|| self.block(target))?;
        let attempt = async {
            let found = lookup_host((target.name(), *port)).await.map_err(Refused::upstream)?;
            let admitted: Vec<SocketAddr> =
                found.filter(|one| self.network.admits(reach, one.ip(), *port)).collect();
            if admitted.is_empty() {
                return Err(self.block(target));
            }
            let stream = TcpStream::connect(&admitted[..]).await.map_err(Refused::upstream)?;
            drop(stream.set_nodelay(true));
            Ok(stream)
        };
        tokio::time::timeout(CONNECT_TIME, attempt).await.map_err(Refused::upstream)?
    }

    fn block(&self, Target { host, port }: &Target) -> Refused {
        let (name, mut blocked) = (format!("{}:{port}", headline(host, HOST_CHARS)), self.blocked.lock());
        if blocked.len() < KEPT_BLOCKED && !blocked.contains(&name) {
            blocked.push(name.clone());
        }
        Refused(StatusCode::FORBIDDEN, format!("The Kit's network policy does not allow {name}."))
    }

    fn headers_for(&self, target: &Target) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
        let own = self.headers.iter().filter(|(host, ..)| host.matches(&target.host, target.port));
        own.map(|(_, name, value)| (name, value))
    }
}

impl Serving {
    pub(crate) fn blocked(&self) -> Vec<String> {
        self.proxy.blocked.lock().clone()
    }
}

impl Target {
    /// The host, without the brackets of an IPv6 address.
    fn name(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }
}

impl Client {
    async fn answer(self, request: Request<Incoming>) -> Result<Response<Body>, Refused> {
        let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
        let port = match uri.scheme_str() {
            _ if is_tunnel => uri.port_u16(),
            Some("http") => uri.port_u16().or(Some(80)),
            _ => None,
        };
        let target = uri.host().zip(port).map(|(host, port)| Target { host: host.to_owned(), port });
        let target =
            target.ok_or(Refused::bad("This is a proxy. Send an http:// URL, or CONNECT host:port."))?;
        let has_credential = self.proxy.headers_for(&target).next().is_some();
        if is_tunnel && has_credential {
            self.proxy.network.reach(&target.host, target.port).ok_or_else(|| self.proxy.block(&target))?;
            tokio::spawn(self.intercept(request, target));
            return Ok(Response::default());
        }
        let upstream = self.proxy.connect(&target).await?;
        if !is_tunnel {
            return forward(request, &target, upstream, [], Vec::new(), self).await;
        }
        tokio::spawn(async move { splice(hyper::upgrade::on(request), upstream, self).await });
        Ok(Response::default())
    }

    async fn intercept(self, tunnel: Request<Incoming>, target: Target) -> Option<()> {
        let stream = TokioIo::new(hyper::upgrade::on(tunnel).await.ok()?);
        let stream = self.proxy.tls.as_ref()?.accept(target.name(), stream).await.ok()?;
        converse(stream, move |request| self.clone().authorize(request, target.clone())).await;
        Some(())
    }

    async fn authorize(self, request: Request<Incoming>, target: Target) -> Result<Response<Body>, Refused> {
        let proxy = self.proxy.clone();
        let tls = proxy.tls.as_ref().filter(|_| ![Method::TRACE, Method::CONNECT].contains(request.method()));
        let tls = tls.ok_or(Refused::bad("That method cannot carry a credential."))?;
        let upstream = tls.connect(target.name(), proxy.connect(&target).await?);
        let upstream = tokio::time::timeout(CONNECT_TIME, upstream).await.map_err(Refused::upstream)?;
        let headers: Vec<_> =
            proxy.headers_for(&target).map(|(name, value)| (name.clone(), value.clone())).collect();
        forward(request, &target, upstream.map_err(Refused::upstream)?, headers, proxy.secrets.clone(), self)
            .await
    }
}

async fn converse<Answer: Future<Output = Result<Response<Body>, Refused>>>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> Answer,
) {
    let service = service_fn(move |request| {
        let answer = answer(request);
        async { Ok::<_, Infallible>(answer.await.unwrap_or_else(Refused::into_response)) }
    });
    // The job learns of a broken connection by itself.
    let connection = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(stream), service);
    drop(connection.with_upgrades().await);
}
