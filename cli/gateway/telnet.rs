//! The line conversation over plain TCP, for `telnet` and `nc`. Nothing is encrypted, so it listens on loopback only.

use std::io;

use futures_util::StreamExt;
use marina_actors::{OWNER, Preferences};
use marina_engine::base::limits;
use marina_engine::base::text::{sanitize, without_bom};
use marina_engine::verb::Surface;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, Framed};

use super::account::Ends;
use super::connection::{Connection, STALL_TIME};
use super::login::{Claim, Peer};
use super::{Access, ConnectionSlot, DashboardAddress, Shared};
use crate::process::entries::Entries;
use crate::wire::{Asked, Frame, Greeting, Principal, TerminalOptions};

const WELCOME: &str = "This is Marina. Give a new name, your token, or the folder's secret URL.";

/// The byte that starts a command of Telnet's own. No UTF-8 text has it.
const COMMAND: u8 = 255;
/// The commands that open and close an option's parameters.
const PARAMETERS: u8 = 250;
const END_OF_PARAMETERS: u8 = 240;

type Lines = Framed<TcpStream, AnyDelimiterCodec>;

pub(super) async fn serve(stream: TcpStream, ends: Ends, slot: ConnectionSlot, dashboard: DashboardAddress) {
    let peer = Peer { address: Some(ends.client.ip()), direct: Some(ends), is_owners_path: false, dashboard };
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), limits::COMMAND_BYTES);
    let mut lines = Framed::new(stream, codec);
    if let Err(why) = converse(&mut lines, peer, &slot.0).await {
        drop(say(&mut lines, &format!("The connection ends: {why}")).await);
    }
}

async fn converse(lines: &mut Lines, peer: Peer, shared: &Shared) -> io::Result<()> {
    say(lines, WELCOME).await?;
    let Some(given) = timeout(shared.settings.limits.idle_time, next(lines)).await?? else { return Ok(()) };
    let (mut connection, frames) = log_in(without_bom(&given).trim(), peer, shared).await;
    show(lines, &frames).await?;
    // One try only. A web page can send a request to this port, and its later lines must not become commands.
    if connection.conversation.is_none() {
        return Ok(());
    }
    if let Some(token) = frames.iter().find_map(|frame| frame.data.token.as_ref()) {
        say(
            lines,
            &format!("Your token, for next time: {token}\n`help` lists the commands, and `quit` leaves."),
        )
        .await?;
    }
    let (mut entries, mut is_leaving) = (Entries::default(), false);
    while let Some(own) = connection.conversation.as_mut().filter(|own| !is_leaving || own.unanswered() > 0) {
        let line = tokio::select! {
            biased;
            frames = own.next() => {
                show(lines, &frames.map_err(|ended| io::Error::other(ended.reason()))?).await?;
                own.confirm_letters(own.letters_shown());
                continue;
            }
            () = shared.closing.cancelled() => return Err(io::Error::other("the server is shutting down.")),
            line = next(lines), if !is_leaving => line?,
        };
        // Half a patch is not sent when its connection breaks.
        match line.map_or(Ok(Some("quit".to_owned())), |line| entries.push(&line))? {
            Some(entry) if entry.trim().trim_start_matches('/').eq_ignore_ascii_case("quit") => {
                is_leaving = true
            }
            Some(entry) if !entry.trim().is_empty() => {
                own.confirm_token().await;
                show(lines, &connection.run(Asked::Line(entry), None, None)).await?;
            }
            _ => {}
        }
    }
    Ok(())
}

async fn log_in<'a>(given: &str, peer: Peer, shared: &'a Shared) -> (Connection<'a>, Vec<Frame>) {
    let is_owners_path = matches!(&shared.settings.access,
        Access::Network { owner_path: Some(path), .. } if given.trim_end_matches('/').ends_with(path));
    let claim = match given {
        _ if is_owners_path => Claim::Name(OWNER.to_owned()),
        token if token.contains('.') => Claim::Token(token.to_owned()),
        name => Claim::Name(name.to_owned()),
    };
    let typed =
        Preferences { surface: Surface::Terminal, model: None, effort: None, profile: None, listens: true };
    let terminal = Some(TerminalOptions::of(&typed));
    let greeting = Greeting { principal: Some(Principal::Person), terminal, ..Greeting::default() };
    let mut connection = Connection::new(shared, Peer { is_owners_path, ..peer });
    let frames = connection.log_in(claim, greeting).await;
    (connection, frames)
}

async fn next(lines: &mut Lines) -> io::Result<Option<String>> {
    let unreadable = |why: String| io::Error::other(format!("a line cannot be read ({why})."));
    let Some(line) = lines.next().await else { return Ok(None) };
    let line = line.map_err(|why| unreadable(why.to_string()))?;
    let text = without_commands(line.strip_suffix(b"\r").unwrap_or(&line));
    String::from_utf8(text).map(Some).map_err(|why| unreadable(why.to_string()))
}

/// A client sends commands to offer options, and for Ctrl+C.
fn without_commands(mut line: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    loop {
        line = match line {
            [] => return text,
            [COMMAND, PARAMETERS, rest @ ..] => {
                rest.splitn(2, |byte| *byte == END_OF_PARAMETERS).nth(1).unwrap_or_default()
            }
            // These four name an option in one more byte.
            [COMMAND, 251..=254, _, rest @ ..] | [COMMAND, _, rest @ ..] => rest,
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
}

async fn show(lines: &mut Lines, frames: &[Frame]) -> io::Result<()> {
    for text in frames.iter().filter_map(|frame| frame.data.text.as_ref()) {
        say(lines, text).await?;
    }
    Ok(())
}

async fn say(lines: &mut Lines, text: &str) -> io::Result<()> {
    let text: String = sanitize(text).lines().flat_map(|line| [line, "\r\n"]).collect();
    timeout(STALL_TIME, lines.get_mut().write_all(text.as_bytes())).await?
}

#[cfg(test)]
mod tests {
    #[test]
    fn telnets_own_commands_are_no_part_of_a_line() {
        let line = b"\xff\xfd\x03wh\xff\xf4\xff\xfa\x1f\x00\x50\xff\xf0o \xc3\xa9";
        assert_eq!(super::without_commands(line), "who é".as_bytes());
    }
}
