//! The conversation about a folder: on a terminal through a line editor, otherwise as plain lines.

mod editor;
mod piped;
mod terminal;

use std::io::{self, IsTerminal};

use marina_actors::Client;
use marina_engine::present::{self, Document, Tone};
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;
use marina_engine::session::Header;

use crate::error::Error;
use crate::screen::Screen;
use crate::signals::Signals;

pub(crate) async fn run(client: &mut Client) -> Result<u8, Error> {
    let signals = Signals::listen()?;
    let entered = client.send("code").await?;
    let Reply::Entered { session, .. } = &entered else {
        return Err(Refusal::Internal("Code Mode has no session").into());
    };
    Screen::stdout().show(&first_screen(session, &entered, &client.model()));
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        terminal::run(client, folder_name(session), signals).await
    } else {
        piped::run(client, signals).await
    }
}

fn first_screen(session: &Header, entered: &Reply, model: &Result<String, Refusal>) -> Document {
    let title = format!("Marina {} · {}", env!("CARGO_PKG_VERSION"), folder_name(session));
    let opening = match entered {
        Reply::Entered { is_new: false, .. } => present::reply(entered).to_string(),
        _ => format!("New session {}", session.id),
    };
    let (coder, hint) = match model {
        Ok(model) => (Document::of(Tone::Plain, format!("Coder: {model}")), "Describe a task, or type help."),
        Err(why) => (Document::of(Tone::Warning, why.to_string()), "The verbs work without one: type help."),
    };
    Document::of(Tone::Heading, title)
        .and(Tone::Quiet, opening)
        .then(coder)
        .and(Tone::Quiet, format!("{hint} Ctrl+D leaves."))
}

fn folder_name(session: &Header) -> &str {
    session.root.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/")
}

/// In Code Mode, `exit` only leaves the mode.
fn is_quit(line: &str, client: &Client) -> bool {
    let word = line.trim().to_lowercase();
    matches!(word.as_str(), "/quit" | "/exit" | "quit") || word == "exit" && !client.in_code_mode()
}
