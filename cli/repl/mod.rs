//! The conversation: on a terminal in scrollback or fullscreen, otherwise as plain lines.

mod browser;
mod console;
mod context;
mod draft;
mod fullscreen;
mod help;
mod offers;
mod panels;
mod paths;
mod piped;
mod scrollback;
pub(crate) mod shortcuts;
mod slash;
mod suggest;
mod terminal;
mod view;

use std::io::{self, IsTerminal};

use marina_engine::verb::wording::{Document, Tone};
use marina_model::ChoiceError;
use serde_json::json;

use crate::config::harness::HarnessStore;
use crate::link::{Answer, Link, replies};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::{State, call};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// reedline's name for the list of completions.
const MENU: &str = "suggestions";

pub(crate) struct Options {
    /// `None` on a server.
    pub(crate) store: Option<HarnessStore>,
    pub(crate) is_fullscreen: bool,
    pub(crate) is_verbose: bool,
    /// No history is kept.
    pub(crate) is_throwaway: bool,
}

/// `prepare` runs once there is a session.
pub(crate) async fn in_code_mode(
    link: &mut Link,
    options: &Options,
    prepare: impl AsyncFnOnce(&mut Link) -> Result<(), Error>,
) -> Result<u8, Error> {
    let signals = Signals::listen()?;
    let entered = Screen::stdout().require(link, call("code", json!({}))).await?;
    prepare(link).await?;
    converse(link, signals, &first_screen(link, &entered, options).await, options).await
}

pub(crate) async fn in_world(
    link: &mut Link,
    options: &Options,
    prepare: impl AsyncFnOnce(&mut Link) -> Result<(), Error>,
) -> Result<u8, Error> {
    let signals = Signals::listen()?;
    prepare(link).await?;
    let first_screen =
        Document::of(Tone::Heading, format!("Marina {VERSION} · connected as {}", link.name()))
            .then(whereabouts(link, options))
            .and(Tone::Quiet, "Try look, who or help. `code` enters Code Mode, and Ctrl+D leaves.");
    converse(link, signals, &first_screen, options).await
}

pub(crate) fn is_on_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

async fn converse(
    link: &mut Link,
    signals: Signals,
    first_screen: &Document,
    options: &Options,
) -> Result<u8, Error> {
    if is_on_terminal() {
        return terminal::run(link, signals, first_screen, options).await;
    }
    Screen::stdout().show(first_screen);
    piped::run(link, signals, options).await
}

async fn first_screen(link: &Link, entered: &Answer, options: &Options) -> Document {
    let title = format!("Marina {VERSION} · {}", place(link.name(), link.state()));
    let (opening, leaving) = match &link.state().session {
        Some(session) if link.is_remote() => (
            format!("Attached to {} as {}\nServer workspace: {}", session.id, link.name(), session.workspace),
            "Ctrl+D detaches, and the work goes on.",
        ),
        Some(session) if link.state().worker.is_some() => {
            (format!("New session {}", session.id), "Ctrl+D leaves.")
        }
        Some(session) if entered.read().is_some_and(|entered: replies::Entered| entered.is_new) => {
            (format!("New session {}", session.id), "Ctrl+D leaves.")
        }
        _ => (entered.text().to_owned(), "Ctrl+D leaves."),
    };
    let (coder, hint) = match link.state().coder() {
        Ok(model) => {
            (Document::of(Tone::Plain, format!("Coder: {model}")), "Describe a task, or type /help.")
        }
        Err(why) if why == ChoiceError::NoProvider.to_string() && !link.is_remote() && is_on_terminal() => {
            (offers::offers().await, "The verbs work without one: type /help.")
        }
        Err(why) => (Document::of(Tone::Warning, why), "The verbs work without one: type /help."),
    };
    // After the reply's own text comes the end of the conversation.
    let talk = Document {
        blocks: entered
            .display()
            .document()
            .blocks
            .into_iter()
            .skip_while(|(tone, _)| *tone != Tone::Heading)
            .collect(),
    };
    Document::of(Tone::Heading, title)
        .then(coder)
        .and(Tone::Quiet, opening)
        .then(whereabouts(link, options))
        .and(Tone::Quiet, format!("{hint} {leaving}"))
        .then(if is_on_terminal() { talk } else { Document::default() })
}

fn whereabouts(link: &Link, options: &Options) -> Document {
    Document::of(Tone::Quiet, if options.is_verbose { link.whereabouts() } else { "" })
}

/// The selected session's folder, or without one the resident.
fn place<'a>(resident: &'a str, state: &'a State) -> &'a str {
    let Some(session) = &state.session else { return resident };
    session.workspace.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/")
}

/// Columns and rows.
fn window_size() -> (usize, usize) {
    let size = crossterm::terminal::window_size().ok().filter(|size| size.columns > 0 && size.rows > 0);
    size.map_or((80, 24), |size| (size.columns.into(), size.rows.into()))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
