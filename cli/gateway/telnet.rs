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
use tokio_util::codec::{Framed, LinesCodec};

use super::account::Ends;
use super::connection::{Connection, STALL_TIME};
use super::login::{Claim, Peer};
use super::{Access, ConnectionSlot, DashboardAddress, Shared};
use crate::process::entries::Entries;
use crate::wire::{Asked, Frame, Greeting, Principal, TerminalOptions};

const WELCOME: &str = "This is Marina. Give a new name, your token, or the folder's secret URL.";

type Lines = Framed<TcpStream, LinesCodec>;

pub(super) async fn serve(stream: TcpStream, ends: Ends, slot: ConnectionSlot, dashboard: DashboardAddress) {
    let peer = Peer { address: Some(ends.client.ip()), direct: Some(ends), is_owners_path: false, dashboard };
    let mut lines = Framed::new(stream, LinesCodec::new_with_max_length(limits::COMMAND_BYTES));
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
    lines.next().await.transpose().map_err(|why| io::Error::other(format!("a line cannot be read ({why}).")))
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
