//! HTTP to a provider: its client, its key and headers, and the events of an answer.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use marina_engine::base::text::decode;
use marina_process::Command;
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Client, Proxy, Response};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::time::timeout;

use crate::failure::Fault;
use crate::provider::Wire;
use crate::settings::Route;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
const KEY_COMMAND_LIMIT: Duration = Duration::from_secs(60);
/// An answer's events, at some hundreds of bytes a token.
const MAX_STREAM_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_KEY_BYTES: usize = 16 << 10;

pub fn validate_proxy(url: &str) -> Result<(), &'static str> {
    let is_http = url::Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
    if is_http { Ok(()) } else { Err("must be an http:// or https:// URL") }
}

pub fn validate_certificates(pem: &[u8]) -> Result<(), &'static str> {
    let is_usable = Certificate::from_pem_bundle(pem).is_ok_and(|found| !found.is_empty());
    if is_usable { Ok(()) } else { Err("names a file that holds no certificate in PEM") }
}

/// What is kept of each provider between requests, by its name.
#[derive(Default)]
pub(crate) struct Links {
    clients: Mutex<BTreeMap<String, Client>>,
    /// What key commands have printed.
    keys: Mutex<BTreeMap<String, String>>,
}

impl Links {
    pub(crate) fn keys(&self) -> Vec<String> {
        self.keys.lock().values().cloned().collect()
    }

    /// A POST, or with no `body` a GET. A token from a command may have expired, so a refused one is fetched anew.
    pub(crate) async fn send(
        &self,
        route: &Route,
        wire: Wire,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response, Fault> {
        let known = self.keys.lock().get(&route.name).cloned();
        if let Some(key) = known {
            match self.send_with(route, wire, path, body, Some(&key)).await {
                Err(Fault::Reported { status: Some(401 | 403), .. }) => {}
                answer => return answer,
            }
        }
        self.send_with(route, wire, path, body, self.fresh_key(route).await?.as_deref()).await
    }

    /// Runs the key's command if it has not run yet, so that the key can be masked before anything is read.
    pub(crate) async fn learn_key(&self, route: &Route) {
        if !self.keys.lock().contains_key(&route.name) {
            // The first request says what is wrong with it.
            drop(self.fresh_key(route).await);
        }
    }

    async fn fresh_key(&self, route: &Route) -> Result<Option<String>, Fault> {
        let (None, Some(line)) = (&route.table.key, route.table.key_command.clone()) else {
            return Ok(route.table.key.as_ref().map(|key| key.value.clone()));
        };
        let key = tokio::task::spawn_blocking(move || run_key_command(&line)).await;
        let key = key.map_err(|error| Fault::unsendable(&error))??;
        self.keys.lock().insert(route.name.clone(), key.clone());
        Ok(Some(key))
    }

    async fn send_with(
        &self,
        route: &Route,
        wire: Wire,
        path: &str,
        body: Option<&Value>,
        key: Option<&str>,
    ) -> Result<Response, Fault> {
        let (client, url) = (self.client(route)?, route.endpoint(path));
        let request = match body {
            Some(body) => {
                let json = serde_json::to_vec(body).map_err(|error| Fault::unsendable(&error))?;
                client.post(url).header(CONTENT_TYPE, "application/json").body(json)
            }
            None => client.get(url),
        };
        let sent = request.headers(headers(route, wire, key)?).send();
        let mut response = timeout(route.idle_limit(), sent).await.map_err(|_| Fault::Stalled)??;
        if response.status().is_success() {
            return Ok(response);
        }
        let mut body = Vec::new();
        while let (..MAX_ERROR_BYTES, Ok(Ok(Some(chunk)))) =
            (body.len(), timeout(CONNECT_LIMIT, response.chunk()).await)
        {
            body.extend(chunk);
        }
        Err(Fault::reported(response.status().as_u16(), response.headers(), decode(&body)))
    }

    fn client(&self, route: &Route) -> reqwest::Result<Client> {
        if let Some(known) = self.clients.lock().get(&route.name) {
            return Ok(known.clone());
        }
        let mut builder = marina_http::for_api(&route.base_url).connect_timeout(CONNECT_LIMIT);
        if let Some(proxy) = &route.table.proxy {
            builder = builder.proxy(Proxy::all(proxy)?);
        }
        if let Some(pem) = &route.table.certificates {
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(pem)?);
        }
        builder.build().inspect(|client| drop(self.clients.lock().insert(route.name.clone(), client.clone())))
    }
}

/// It runs in the user's home, where no project's program can stand in for theirs.
fn run_key_command(line: &str) -> Result<String, Fault> {
    let command = Command::new("/bin/sh")
        .trusted()
        .args(["-c", line])
        .cwd(std::env::home_dir().unwrap_or("/".into()))
        .keep_secrets();
    let ran = command.time_limit(KEY_COMMAND_LIMIT).output_limit(MAX_KEY_BYTES).capture();
    let ran = ran.map_err(|error| Fault::NoKey(error.to_string()))?;
    let key = decode(&ran.stdout).trim().to_owned();
    match ran.ending.success() {
        false => Err(Fault::NoKey(format!("it failed: {}", decode(&ran.stderr)))),
        true if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(Fault::NoKey("it must print the key alone".to_owned()))
        }
        true => Ok(key),
    }
}

/// The user's own headers win.
fn headers(route: &Route, wire: Wire, key: Option<&str>) -> Result<HeaderMap, Fault> {
    let is_token = route.table.key.as_ref().is_some_and(|key| key.place.ends_with("_TOKEN"));
    let authority = key.map(|key| match (wire, route.provider.name) {
        // Google's OAuth tokens start so, and its keys do not.
        (Wire::Gemini, _) | (_, "vertex") if !key.starts_with("ya29.") => ("x-goog-api-key", key.to_owned()),
        (Wire::Anthropic, name) if !is_token && !["bedrock", "vertex"].contains(&name) => {
            ("x-api-key", key.to_owned())
        }
        _ => (AUTHORIZATION.as_str(), format!("Bearer {key}")),
    });
    let version = (wire == Wire::Anthropic).then(|| ("anthropic-version", "2023-06-01".to_owned()));
    let own = route.table.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let mut headers = HeaderMap::new();
    for (name, value) in authority.into_iter().chain(version).chain(own) {
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        let (name, mut value) =
            parsed.ok_or_else(|| Fault::Unsendable(format!("the header `{name}` is malformed")))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// The JSON values of an answer, whether it is server-sent events or plain JSON. `[DONE]` comes as a string.
pub(crate) fn events(response: Response, idle_limit: Duration) -> BoxStream<'static, Result<Value, Fault>> {
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .is_some_and(|kind| kind.contains("json"));
    let chunks = stream::try_unfold((response, 0), move |(mut response, before)| async move {
        match timeout(idle_limit, response.chunk()).await.map_err(|_| Fault::Stalled)?? {
            Some(chunk) if before + chunk.len() > MAX_STREAM_BYTES => {
                Err(Fault::TooLong { limit_bytes: MAX_STREAM_BYTES })
            }
            chunk => Ok(chunk
                .map(|chunk| (chunk.len(), chunk))
                .map(|(length, chunk)| (chunk, (response, before + length)))),
        }
    });
    // Some servers leave out the line ends after their last event.
    let chunks = chunks.chain(stream::iter([Ok("\n\n".into())]));
    if is_json {
        let mut pending = Vec::new();
        let values = chunks.map_ok(move |chunk| {
            pending.extend_from_slice(&chunk);
            stream::iter(if chunk.contains(&b'\n') { take_values(&mut pending) } else { Vec::new() })
        });
        return values.try_flatten().boxed();
    }
    let value = |event: Result<sse_stream::Sse, sse_stream::Error>| match event
        .map(|event| event.data.unwrap_or_default())
    {
        Ok(data) if data.trim().is_empty() => None,
        Ok(data) if data.trim() == "[DONE]" => Some(Ok(data.trim().into())),
        Ok(data) => Some(serde_json::from_str(&data).map_err(|_| Fault::malformed())),
        Err(sse_stream::Error::Body(cause)) => Some(Err(cause.downcast().map_or(Fault::Cut, |fault| *fault))),
        Err(_) => Some(Err(Fault::malformed())),
    };
    SseStream::from_bytes_stream(chunks).filter_map(move |event| std::future::ready(value(event))).boxed()
}

/// It leaves in `pending` the start of a value that is still arriving.
fn take_values(pending: &mut Vec<u8>) -> Vec<Result<Value, Fault>> {
    let mut reader = serde_json::Deserializer::from_slice(pending).into_iter::<Value>();
    let whole = reader.by_ref().take_while(|value| !value.as_ref().is_err_and(serde_json::Error::is_eof));
    let values = whole.map(|value| value.map_err(|_| Fault::malformed())).collect();
    let read = reader.byte_offset();
    pending.drain(..read);
    values
}
