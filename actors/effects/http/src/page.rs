//! A web page as text.

use std::time::Duration;

use marina_engine::base::text::decode;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use crate::{for_api, root_cause};

const MAX_BYTES: usize = 5 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const COLUMNS: usize = 160;

pub enum Page {
    Text(String),
    /// The caller decides whether that host may be asked too.
    Moved(Url),
}

/// The error says what went wrong, to follow "Cannot fetch <url>:".
pub async fn get(url: &Url) -> Result<Page, String> {
    let failed = |error: reqwest::Error| root_cause(&error);
    let client = for_api(url).timeout(TIME_LIMIT).build().map_err(failed)?;
    let request = client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
    let mut response = request.send().await.map_err(failed)?;
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    if let Some(location) = header(LOCATION).filter(|_| response.status().is_redirection()) {
        return url.join(location).map(Page::Moved).map_err(|why| format!("it leads to no URL ({why})"));
    } else if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    let (is_html, mut bytes) = (header(CONTENT_TYPE).is_some_and(|kind| kind.contains("html")), Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_BYTES {
            return Err(format!("it is over {} MiB", MAX_BYTES >> 20));
        }
    }
    if bytes.contains(&0) {
        Err("it is not text".to_owned())
    } else if is_html {
        let reader = html2text::config::plain().allow_width_overflow().no_table_borders();
        reader.string_from_read(&bytes[..], COLUMNS).map(Page::Text).map_err(|why| why.to_string())
    } else {
        Ok(Page::Text(decode(&bytes)))
    }
}
