//! Pictures of web pages: what may be asked for, and what comes back.

use std::fmt;

use serde::Deserialize;
use url::{Host, Url};

use crate::base::limits;
use crate::base::text::{headline, without_bom};

/// In a job's worktree, for as long as its agent runs.
pub const INBOX: &str = ".marina-shots";
const USUAL_SCALE: u8 = 2;

/// Pages for one browser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub pages: Vec<Page>,
    pub scale: u8,
    pub theme: Theme,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Page {
    File(String),
    /// On loopback.
    Url(Url),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Theme {
    #[default]
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub png: Vec<u8>,
    /// Where a copy of it lies.
    pub path: String,
    /// Why it may not show all that was meant.
    pub notes: Vec<String>,
}

/// A page with its picture, or with why it has none.
pub type Taken = (String, Result<Picture, String>);

impl Batch {
    pub fn parse<'a>(
        pages: impl IntoIterator<Item = &'a str>,
        scale: Option<&str>,
        theme: Option<&str>,
    ) -> Result<Self, String> {
        let pages = pages.into_iter().map(Page::parse).collect::<Result<Vec<_>, _>>()?;
        if !(1..=limits::PAGES_PER_SHOT).contains(&pages.len()) {
            return Err(format!("Name from 1 to {} files or loopback URLs.", limits::PAGES_PER_SHOT));
        }
        let scale = scale.map_or(Some(USUAL_SCALE), |scale| scale.parse().ok());
        Ok(Self {
            pages,
            scale: scale.filter(|scale| (1..=4).contains(scale)).ok_or("The scale is 1, 2, 3 or 4.")?,
            theme: theme.map_or(Ok(Theme::Light), str::parse).map_err(|_| "The theme is light or dark.")?,
        })
    }

    /// From a request file.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct ShotFields {
            pages: Vec<String>,
            scale: Option<u64>,
            theme: Option<String>,
        }
        let ShotFields { pages, scale, theme } = serde_json::from_str(without_bom(text))
            .map_err(|cause| format!("The request cannot be read: {cause}."))?;
        let scale = scale.map(|scale| scale.to_string());
        Self::parse(pages.iter().map(String::as_str), scale.as_deref(), theme.as_deref())
    }
}

impl Page {
    fn parse(text: &str) -> Result<Self, String> {
        if text.starts_with("localhost:") || text.starts_with("127.0.0.1:") {
            return Self::parse(&format!("http://{text}"));
        }
        if !text.contains("://") {
            return Ok(Self::File(text.to_owned()));
        }
        Url::parse(text).ok().filter(is_on_loopback).map(Self::Url).ok_or_else(|| {
            format!(
                "`{}` is no http address on localhost, 127.0.0.1 or [::1]. Name a file by its path.",
                headline(text, 80)
            )
        })
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => f.write_str(path),
            Self::Url(url) => url.fmt(f),
        }
    }
}

pub fn is_on_loopback(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme())
        && match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.octets() == [127, 0, 0, 1],
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

/// For an agent that has no shell.
pub(crate) fn instructions() -> String {
    format!(
        "If you change a web page, look at it before you answer. Write {INBOX}/1.request.json with \
         {{\"pages\": [\"<file or loopback URL>\"], \"theme\": \"light\"}}. A few seconds later, {INBOX}/1.result.json \
         names a PNG to read, or an error. Number each request anew."
    )
}

#[test]
fn only_files_and_loopback_are_pages() {
    let is_page = |text| Batch::parse([text], None, None).is_ok();
    let pages = ["a b.html", "http://localhost:3000/x", "HTTP://127.0.0.1", "https://[::1]:1/"];
    let others =
        ["http://example.org", "http://localhost@example.org", "http://localhost.example.org", "file:///a"];
    assert_eq!((pages.map(is_page), others.map(is_page)), ([true; 4], [false; 4]));
}
