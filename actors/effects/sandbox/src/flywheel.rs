//! Flywheel's API: the Connect protocol with JSON.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::isolation::sandbox::{self, Address, PROJECTS, State};
use marina_process::{Cancel, Ending};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Guest, Provider, broken};

const SCOPES: [&str; 6] =
    ["sandbox:create", "sandbox:exec", "sandbox:read", "sandbox:stop", "sandbox:hibernate", "publish"];
const CAPABILITY_LIFE: Duration = Duration::from_secs(600);
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
const CALL_TIME: Duration = Duration::from_secs(120);
const LOOK_INTERVAL: Duration = Duration::from_millis(20);
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const FRAME_HEADER_BYTES: usize = 5;
const END_OF_STREAM: u8 = 0x02;
/// A process there has no stdin, so a file goes in arguments. Linux takes 128 KiB in one.
const UPLOAD_PIECE_BYTES: usize = 72 << 10;

#[derive(Clone)]
pub struct FlywheelSettings {
    /// The operator's. It only opens sessions and mints their capabilities.
    pub token: String,
    pub url: String,
    pub image: String,
}

pub(crate) struct Flywheel {
    settings: FlywheelSettings,
    time_limit: Duration,
    /// The capabilities by session, with when each was asked for.
    capabilities: Mutex<HashMap<String, (String, Instant)>>,
}

impl Flywheel {
    pub(crate) fn new(settings: FlywheelSettings, time_limit: Duration) -> Self {
        Self { settings, time_limit, capabilities: Mutex::default() }
    }

    /// Calls a method with the session's capability, and the ids that name the sandbox.
    fn call(&self, method: &str, address: &Address, more: Value) -> Result<Value, Refusal> {
        self.unary(method, &self.capability(address)?, &addressed(address, more))
    }

    fn capability(&self, Address { reservation: session, .. }: &Address) -> Result<String, Refusal> {
        let known = self.capabilities.lock().get(session).cloned();
        if let Some((token, _)) =
            known.filter(|(_, minted)| minted.elapsed() + RENEWAL_MARGIN < CAPABILITY_LIFE)
        {
            return Ok(token);
        }
        let request =
            json!({"sessionId": session, "scopes": SCOPES, "ttlSeconds": CAPABILITY_LIFE.as_secs()});
        let asked = Instant::now();
        let token = field(&self.unary("MintCapability", &self.settings.token, &request)?, "token")?;
        self.capabilities.lock().insert(session.clone(), (token.clone(), asked));
        Ok(token)
    }

    fn unary(&self, method: &str, token: &str, request: &Value) -> Result<Value, Refusal> {
        let exchange = async {
            read_json(self.post(method, token, "application/json", request.to_string().into()).await?).await
        };
        block_on(async {
            tokio::time::timeout(CALL_TIME, exchange)
                .await
                .map_err(|_| failed(method, "it did not answer"))?
        })
    }

    async fn post(
        &self,
        method: &str,
        token: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<reqwest::Response, Refusal> {
        let url = format!("{}/flywheel.v1.APIService/{method}", self.settings.url);
        let url = reqwest::Url::parse(&url).map_err(broken)?;
        let client = marina_http::for_api(&url);
        // A proxy would read a token that is sent without TLS.
        let client = if url.scheme() == "http" { client.no_proxy() } else { client };
        let request = client.build().map_err(broken)?.post(url).bearer_auth(token).body(body);
        let request = request.header("content-type", content_type).header("connect-protocol-version", "1");
        let response = request
            .send()
            .await
            .map_err(|_| failed(method, &format!("{} cannot be reached", self.settings.url)))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status();
        let why = read_json(response).await.map_or(format!("HTTP {status}"), |error| described(&error));
        Err(failed(method, &why))
    }

    /// Dropping this closes the stream, which cancels the process.
    async fn exec(&self, token: &str, request: &Value, output: &mut dyn FnMut(&[u8])) -> Result<(), Refusal> {
        let message = request.to_string().into_bytes();
        let length = u32::try_from(message.len()).map_err(broken)?.to_be_bytes();
        let mut response = self
            .post("Exec", token, "application/connect+json", [&[0][..], &length, &message].concat())
            .await?;
        let mut unread = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await {
            unread.extend_from_slice(&chunk);
            while let Some((flags, message)) = take_frame(&mut unread)? {
                if flags & END_OF_STREAM != 0 {
                    let error = &message["error"];
                    return if error.is_null() { Ok(()) } else { Err(failed("Exec", &described(error))) };
                }
                let event = message.get("process").unwrap_or(&message["body"]["value"]);
                if event["kind"].as_str().is_some_and(|kind| kind.ends_with("STDOUT")) {
                    let data = STANDARD.decode(event["data"].as_str().unwrap_or_default());
                    output(&data.map_err(|why| failed("Exec", &why.to_string()))?);
                } else if let Some(error) = event["error"].as_str().filter(|error| !error.is_empty()) {
                    return Err(failed("Exec", error));
                }
            }
        }
        Err(failed("Exec", "the stream broke off, so the outcome is unknown"))
    }

    fn listed(&self, address: &Address) -> Result<Vec<Value>, Refusal> {
        let request = json!({"sessionId": address.reservation, "limit": 100, "offset": 0});
        let mut answer = self.unary("ListSandboxes", &self.capability(address)?, &request)?;
        Ok(serde_json::from_value(answer["sandboxes"].take()).unwrap_or_default())
    }
}

impl Provider for Flywheel {
    fn kind(&self) -> sandbox::Provider {
        sandbox::Provider::Flywheel
    }

    fn image(&self) -> Result<String, Refusal> {
        Ok(self.settings.image.clone())
    }

    fn reserve(&self, _: &str) -> Result<Address, Refusal> {
        let reservation =
            field(&self.unary("CreateSession", &self.settings.token, &json!({}))?, "sessionId")?;
        Ok(Address { provider: self.kind(), reservation, machine: String::new() })
    }

    fn create(&self, address: &Address, _: &mut dyn FnMut(&str), cancel: &Cancel) -> Result<String, Refusal> {
        let request = json!({"image": self.settings.image, "keepAlive": true});
        let machine = field(&self.call("CreateSandbox", address, request)?, "sandboxId")?;
        let address = &Address { machine, ..address.clone() };
        Guest { provider: self, address, cancel }
            .text("/", r#"mkdir -p "$1""#, &[PROJECTS])
            .map(|_| address.machine.clone())
    }

    fn state(&self, address: &Address) -> Result<Option<State>, Refusal> {
        Ok(self.listed(address)?.iter().find(|sandbox| sandbox["id"] == *address.machine).and_then(state_of))
    }

    fn hibernate(&self, address: &Address) -> Result<(), Refusal> {
        self.call("Hibernate", address, json!({})).map(drop)
    }

    fn resume(&self, address: &Address) -> Result<(), Refusal> {
        self.call("Resume", address, json!({})).map(drop)
    }

    /// The session is this sandbox's alone, so whatever it lists is what a lost answer left.
    fn remove(&self, address: &Address) -> Result<(), Refusal> {
        for sandbox in self.listed(address)?.iter().filter(|sandbox| state_of(sandbox).is_some()) {
            self.call(
                "StopSandbox",
                &Address { machine: field(sandbox, "id")?, ..address.clone() },
                json!({}),
            )?;
        }
        Ok(())
    }

    fn network(&self, _: &Address) -> Result<Option<String>, Refusal> {
        Ok(None)
    }

    fn shell(
        &self,
        address: &Address,
        arguments: &[&str],
        output: &mut dyn FnMut(&[u8]),
        cancel: &Cancel,
    ) -> Result<Ending, Refusal> {
        let token = self.capability(address)?;
        let request = addressed(address, json!({"command": "/bin/sh", "args": arguments, "cwd": "/"}));
        block_on(async {
            let cancelled = async {
                while !cancel.is_cancelled() {
                    tokio::time::sleep(LOOK_INTERVAL).await;
                }
            };
            tokio::select! {
                ran = self.exec(&token, &request, output) => ran.map(|()| Ending::Code(0)),
                () = tokio::time::sleep(self.time_limit) => Ok(Ending::TimedOut),
                () = cancelled => Ok(Ending::Cancelled),
            }
        })
    }

    fn upload(&self, address: &Address, path: &str, bytes: &[u8], cancel: &Cancel) -> Result<(), Refusal> {
        let guest = Guest { provider: self, address, cancel };
        for piece in bytes.chunks(UPLOAD_PIECE_BYTES) {
            guest.text("/", r#"printf %s "$2" | base64 -d >>"$1""#, &[path, &STANDARD.encode(piece)])?;
        }
        Ok(())
    }

    fn publish(&self, address: &Address, port: u16) -> Result<(String, String), Refusal> {
        let answer = self.call("Publish", address, json!({"port": port}))?;
        Ok((field(&answer, "url")?, field(&answer, "subdomain")?))
    }

    fn unpublish(&self, address: &Address, key: &str) -> Result<(), Refusal> {
        let request = json!({"sessionId": address.reservation, "subdomain": key});
        match self.unary("Unpublish", &self.capability(address)?, &request) {
            Err(why) if !why.to_string().contains("not_found") => Err(why),
            _ => Ok(()),
        }
    }

    /// Flywheel lists no publications, so the port is published again to learn its subdomain.
    fn withdraw(&self, address: &Address, port: u16) -> Result<(), Refusal> {
        match self.publish(address, port) {
            Ok((_, key)) => self.unpublish(address, &key),
            Err(why)
                if ["not_found", "invalid_argument"].iter().any(|code| why.to_string().contains(code)) =>
            {
                Ok(())
            }
            Err(why) => Err(why),
        }
    }
}

fn addressed(address: &Address, mut request: Value) -> Value {
    request["sessionId"] = json!(address.reservation);
    if !address.machine.is_empty() {
        request["sandboxId"] = json!(address.machine);
    }
    request
}

/// Flywheel publishes no list of its statuses, so they are told by their words.
fn state_of(sandbox: &Value) -> Option<State> {
    let status = sandbox["status"].as_str().unwrap_or_default().to_lowercase();
    let is_gone = ["stopped", "terminated", "deleted", "failed"].iter().any(|word| status.contains(word));
    (!is_gone).then_some(if status.contains("hibernat") { State::Hibernated } else { State::Running })
}

fn take_frame(unread: &mut Vec<u8>) -> Result<Option<(u8, Value)>, Refusal> {
    let Some(&[flags, a, b, c, d]) = unread.first_chunk() else { return Ok(None) };
    let end = FRAME_HEADER_BYTES + u32::from_be_bytes([a, b, c, d]) as usize;
    if end > MAX_MESSAGE_BYTES {
        return Err(failed("Exec", "it sent an oversized frame"));
    }
    let Some(message) = unread.get(FRAME_HEADER_BYTES..end) else { return Ok(None) };
    let message = serde_json::from_slice(message).map_err(|why| failed("Exec", &why.to_string()))?;
    unread.drain(..end);
    Ok(Some((flags, message)))
}

async fn read_json(mut response: reqwest::Response) -> Result<Value, Refusal> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(broken)?.filter(|_| body.len() <= MAX_MESSAGE_BYTES)
    {
        body.extend_from_slice(&chunk);
    }
    let object = serde_json::from_slice(&body)
        .map_err(|why| broken(format!("Flywheel's answer cannot be read: {why}.")))?;
    Ok(Value::Object(object))
}

fn field(answer: &Value, name: &str) -> Result<String, Refusal> {
    let text = answer[name].as_str().filter(|text| !text.is_empty());
    text.map(str::to_owned).ok_or_else(|| broken(format!("Flywheel's answer has no {name}.")))
}

fn described(error: &Value) -> String {
    ["code", "message"].map(|name| error[name].as_str().unwrap_or_default()).join(": ")
}

fn failed(method: &str, why: &str) -> Refusal {
    broken(format!("Flywheel's {method} failed: {}. Nothing was run on the host.", headline(why, 300)))
}

fn block_on<T>(work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(broken)?.block_on(work)
}
