//! `[mcp.<name>]`: how to start or reach an MCP server. No fault quotes a value, which may be a secret.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use marina_engine::base::text::is_plain_name;
use marina_mcp::{Server, Transport};

use super::names;
use super::source::{Entry, Fault};
use crate::process::home;

const MAX_SERVERS: usize = 64;
const MAX_TIME_LIMIT_MS: u64 = 86_400_000;
const STDIO_KEYS: [&str; 4] = ["command", "args", "env", "cwd"];
const HTTP_KEYS: [&str; 2] = ["url", "headers"];
const TIMEOUT: &str = "timeout_ms";

type Fields<'a> = BTreeMap<String, Entry<'a>>;

pub(super) fn read(known: &mut BTreeMap<String, Server>, servers: Vec<Entry>) -> Result<(), Fault> {
    for entry in servers {
        let name = entry.name();
        if !is_plain_name(name, 40) {
            return Err(entry.fault("cannot be a server's name: use up to 40 letters, digits, - or _"));
        }
        if known.len() == MAX_SERVERS {
            return Err(entry.fault(format!("is past the limit of {MAX_SERVERS} servers")));
        }
        if known.insert(name.to_owned(), server(&entry)?).is_some() {
            return Err(entry.fault(format!("repeats {name}")));
        }
    }
    Ok(())
}

fn server(entry: &Entry) -> Result<Server, Fault> {
    let keys = || STDIO_KEYS.into_iter().chain(HTTP_KEYS).chain([TIMEOUT]);
    let mut fields = Fields::new();
    for field in entry.children()? {
        let word = field.word();
        if !keys().any(|key| key == word) {
            return Err(field.fault(names::unknown(&word, keys().map(str::to_owned))));
        }
        if let Some(first) = fields.insert(word, field) {
            return Err(first.fault("is given twice"));
        }
    }
    let (transport, kind, strangers) = match (fields.get("command"), fields.get("url")) {
        (Some(command), _) => (stdio(command, &fields)?, "command", HTTP_KEYS.as_slice()),
        (None, Some(url)) => (http(url, &fields)?, "url", STDIO_KEYS.as_slice()),
        (None, None) => return Err(entry.fault("needs a `command` or a `url`")),
    };
    if let Some(stranger) = strangers.iter().find_map(|key| fields.get(*key)) {
        return Err(stranger.fault(format!("does not go with `{kind}`")));
    }
    let time_limit = match fields.get(TIMEOUT) {
        None => Server::USUAL_TIME_LIMIT,
        Some(field) => {
            let ms = field.text()?.parse().ok().filter(|ms| (1..=MAX_TIME_LIMIT_MS).contains(ms));
            ms.map(Duration::from_millis)
                .ok_or_else(|| field.fault(format!("must be a whole number from 1 to {MAX_TIME_LIMIT_MS}")))?
        }
    };
    Ok(Server { transport, time_limit })
}

/// A server starts in the user's home: in a project, `npx` or `python -m` would prefer the repository's own code.
fn stdio(program: &Entry, fields: &Fields) -> Result<Transport, Fault> {
    let command = in_home(&program.text()?);
    if command.as_os_str().is_empty() || command.is_relative() && command.components().count() > 1 {
        return Err(program.fault("must be a program on PATH, or start with / or ~/"));
    }
    let cwd = match fields.get("cwd") {
        None => std::env::home_dir().unwrap_or_else(|| "/".into()),
        Some(field) => Some(in_home(&field.text()?))
            .filter(|path| path.is_absolute())
            .ok_or_else(|| field.fault("must start with / or ~/"))?,
    };
    let args = fields.get("args").map(Entry::texts).transpose()?.unwrap_or_default();
    let env = pairs(fields.get("env"), |name, value| {
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0');
        if is_valid { Ok(()) } else { Err("cannot be an environment variable".to_owned()) }
    })?;
    Ok(Transport::Stdio { command: command.to_string_lossy().into_owned(), args, env, cwd })
}

fn http(url: &Entry, fields: &Fields) -> Result<Transport, Fault> {
    Ok(Transport::Http {
        url: marina_mcp::validate_url(&url.text()?).map_err(|why| url.fault(why))?,
        headers: pairs(fields.get("headers"), marina_mcp::validate_header)?,
    })
}

pub(super) fn pairs(
    table: Option<&Entry>,
    validate: fn(&str, &str) -> Result<(), String>,
) -> Result<Vec<(String, String)>, Fault> {
    let pair = |entry: &Entry| {
        let value = entry.text()?;
        validate(entry.name(), &value).map_err(|why| entry.fault(why))?;
        Ok((entry.name().to_owned(), value))
    };
    table.map(Entry::children).transpose()?.iter().flatten().map(pair).collect()
}

fn in_home(text: &str) -> PathBuf {
    home::expanded(Path::new(text)).unwrap_or(text.into())
}
