//! One page, from its opening to its picture.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use marina_engine::base::text::headline;
use marina_engine::project::shot::{Batch, Page, is_on_loopback};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use crate::pipe::Pipe;
use crate::{Files, Rendered};

const WIDTH: u64 = 1280;
const HEIGHT: u64 = 800;
/// Chromium draws nothing taller.
const MAX_PIXELS: u64 = 16_384;
const PAGE_TIME: Duration = Duration::from_secs(60);
const SETTLE_TIME: Duration = Duration::from_secs(5);
const MAX_NOTES: usize = 10;
/// A file's page is served from here, and not by `file:`, which would show it every file on the machine.
const PROJECT: &str = "http://project.localhost/";
const INSPECTION: &str = "({
    status: performance.getEntriesByType('navigation')[0]?.responseStatus,
    height: document.documentElement?.scrollHeight,
})";

pub(crate) struct Tab<'a> {
    pipe: &'a mut Pipe,
    files: Files<'a>,
    serves_files: bool,
    session: Value,
    target: Value,
    deadline: Instant,
    /// Each stage of loading that was reached, with its document's loader.
    stages: Vec<(Value, Value)>,
    /// The main frame's latest, which a script may have gone on to.
    loader: Value,
    notes: BTreeSet<String>,
}

impl<'a> Tab<'a> {
    pub(crate) fn open(pipe: &'a mut Pipe, files: Files<'a>) -> Result<Self, String> {
        let mut tab = Self {
            pipe,
            files,
            serves_files: false,
            session: Value::Null,
            target: Value::Null,
            deadline: Instant::now() + PAGE_TIME,
            stages: Vec::new(),
            loader: Value::Null,
            notes: BTreeSet::new(),
        };
        tab.target =
            tab.call("Target.createTarget", json!({"url": "about:blank", "newWindow": true}))?["targetId"]
                .take();
        let attach = json!({"targetId": tab.target, "flatten": true});
        tab.session = tab.call("Target.attachToTarget", attach)?["sessionId"].take();
        Ok(tab)
    }

    pub(crate) fn take(mut self, page: &Page, batch: &Batch) -> Result<Rendered, String> {
        let png = self.load(page, batch).and_then(|height| self.capture(height, batch.scale.into()));
        drop(self.pipe.send(&Value::Null, "Target.closeTarget", json!({"targetId": self.target})));
        let notes: Vec<String> = self.notes.into_iter().collect();
        match png {
            Ok(png) => Ok(Rendered { png, notes }),
            Err(why) => Err([vec![why], notes].concat().join(" ")),
        }
    }

    /// Gives its height.
    fn load(&mut self, page: &Page, Batch { scale, theme, .. }: &Batch) -> Result<u64, String> {
        let url = self.address(page)?;
        let metrics = json!({"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": scale, "mobile": false});
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": theme.to_string()}]});
        for domain in ["Page.enable", "Runtime.enable", "Fetch.enable"] {
            self.call(domain, json!({}))?;
        }
        self.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}))?;
        self.call("Emulation.setDeviceMetricsOverride", metrics)?;
        self.call("Emulation.setEmulatedMedia", media)?;

        let mut navigated = self.call("Page.navigate", json!({"url": url.as_str()}))?;
        if let Some(why) = navigated["errorText"].as_str() {
            return Err(format!("It did not load: {why}."));
        }
        self.loader = navigated["loaderId"].take();
        if !self.reaches("load", self.deadline)? {
            return Err(format!("It did not load in {} s.", PAGE_TIME.as_secs()));
        }
        if !self.reaches("networkIdle", Instant::now() + SETTLE_TIME)? {
            self.note("It was still loading something.".to_owned());
        }
        let inspected =
            self.call("Runtime.evaluate", json!({"expression": INSPECTION, "returnByValue": true}))?;
        let facts = &inspected["result"]["value"];
        match facts["status"].as_u64() {
            Some(status @ 400..) => Err(format!("It did not load: HTTP {status}.")),
            Some(0) => Err("It went on to a page that did not load.".to_owned()),
            _ => Ok(facts["height"].as_u64().unwrap_or_default().max(HEIGHT)),
        }
    }

    fn address(&mut self, page: &Page) -> Result<Url, String> {
        match page {
            Page::Url(url) => Ok(url.clone()),
            Page::File(path) => {
                let (real, mut url) =
                    ((self.files)(path)?.1, Url::parse(PROJECT).map_err(|why| why.to_string())?);
                url.path_segments_mut().into_iter().for_each(|mut segments| {
                    segments.clear().extend(real.split('/'));
                });
                self.serves_files = true;
                Ok(url)
            }
        }
    }

    fn capture(&mut self, height: u64, scale: u64) -> Result<Vec<u8>, String> {
        let shown = height.min(MAX_PIXELS / scale);
        if shown < height {
            self.notes.insert(format!("Only {shown} of its {height} px fit at this scale."));
        }
        let clip = json!({"x": 0, "y": 0, "width": WIDTH, "height": shown, "scale": 1});
        let taken =
            self.call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}))?;
        let png = BASE64_STANDARD.decode(taken["data"].as_str().unwrap_or_default()).ok();
        match png.and_then(|png| Some((is_blank(&png).ok()?, png))) {
            Some((false, png)) => Ok(png),
            Some((true, _)) => Err("It loaded, but shows nothing.".to_owned()),
            None => Err("The browser gave no picture.".to_owned()),
        }
    }

    fn reaches(&mut self, stage: &str, deadline: Instant) -> Result<bool, String> {
        while !self.stages.iter().any(|(name, loader)| name == stage && *loader == self.loader) {
            let Some(message) = self.pipe.receive(deadline)? else { return Ok(false) };
            self.hear(&message)?;
        }
        Ok(true)
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let id = self.pipe.send(&self.session, method, params)?;
        loop {
            let late = || format!("It did not answer in {} s.", PAGE_TIME.as_secs());
            let mut message = self.pipe.receive(self.deadline)?.ok_or_else(late)?;
            match message["error"]["message"].as_str() {
                _ if message["id"] != id => self.hear(&message)?,
                Some(why) => return Err(format!("The browser refused {method}: {why}.")),
                None => return Ok(message["result"].take()),
            }
        }
    }

    fn hear(&mut self, message: &Value) -> Result<(), String> {
        let params = &message["params"];
        let (method, answer) = match message["method"]
            .as_str()
            .filter(|_| message["sessionId"] == self.session)
        {
            Some("Fetch.requestPaused") => self.fetch(params),
            Some("Page.javascriptDialogOpening") => ("Page.handleJavaScriptDialog", json!({"accept": false})),
            Some("Inspector.targetCrashed") => return Err("It crashed the browser's tab.".to_owned()),
            Some("Page.lifecycleEvent") if params["frameId"] == self.target => {
                if params["name"] == "init" {
                    self.loader = params["loaderId"].clone();
                }
                self.stages.push((params["name"].clone(), params["loaderId"].clone()));
                return Ok(());
            }
            Some("Runtime.exceptionThrown") => {
                let details = &params["exceptionDetails"];
                let text = details["exception"]["description"].as_str().or(details["text"].as_str());
                self.note(format!(
                    "A script failed: {}",
                    text.and_then(|text| text.lines().next()).unwrap_or_default()
                ));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.pipe.send(&self.session, method, answer).map(drop)
    }

    fn fetch(&mut self, paused: &Value) -> (&'static str, Value) {
        let (id, given) = (&paused["requestId"], paused["request"]["url"].as_str().unwrap_or_default());
        let refusal = match Url::parse(given) {
            Ok(url) if is_on_loopback(&url) => return ("Fetch.continueRequest", json!({"requestId": id})),
            Ok(url) if self.serves_files && given.starts_with(PROJECT) => {
                let path = percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
                match (self.files)(&path) {
                    Ok((bytes, _)) => {
                        let kind =
                            format!("{}; charset=utf-8", mime_guess::from_path(&*path).first_or_text_plain());
                        let (headers, body) =
                            (json!([{"name": "Content-Type", "value": kind}]), BASE64_STANDARD.encode(bytes));
                        let response = json!({"requestId": id, "responseCode": 200, "responseHeaders": headers, "body": body});
                        return ("Fetch.fulfillRequest", response);
                    }
                    // The browser asks for it unbidden.
                    Err(_) if path == "favicon.ico" => None,
                    Err(why) => Some(why),
                }
            }
            _ => Some(format!("Not fetched, since it is not on loopback: {given}")),
        };
        refusal.into_iter().for_each(|why| self.note(why));
        ("Fetch.failRequest", json!({"requestId": id, "errorReason": "BlockedByClient"}))
    }

    fn note(&mut self, text: String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.insert(headline(&text, 200));
        }
    }
}

/// Whether it is all of one colour.
fn is_blank(png: &[u8]) -> Result<bool, png::DecodingError> {
    let mut rows = png::Decoder::new(std::io::Cursor::new(png)).read_info()?;
    let (pixel_bytes, mut first) = (rows.info().bytes_per_pixel(), None);
    while let Some(row) = rows.next_row()? {
        let first =
            first.get_or_insert_with(|| row.data().iter().take(pixel_bytes).copied().collect::<Vec<u8>>());
        if row.data().chunks(pixel_bytes).any(|pixel| pixel != first.as_slice()) {
            return Ok(false);
        }
    }
    Ok(true)
}
