//! `marina -c`: run commands, report each, exit.

use marina_actors::Client;
use marina_engine::refusal::Refusal;
use marina_engine::reply::Reply;

use crate::error::Error;
use crate::screen::Screen;
use crate::signals::Signals;
use crate::{EXIT_FAILED, json};

pub(crate) async fn run(client: &mut Client, lines: &[String], as_json: bool) -> Result<u8, Error> {
    let (mut out, mut progress, mut signals) = (Screen::stdout(), Screen::stderr(), Signals::listen()?);
    let mut all_ok = true;
    for line in lines {
        let result = tokio::select! {
            result = complete(client, &mut progress, line) => result,
            () = signals.next() => return Err(Error::Interrupted),
        };
        all_ok &= result.as_ref().is_ok_and(Reply::is_ok);
        match &result {
            _ if as_json => out.json(&json::result(&result)),
            Ok(_) => out.result(&result),
            Err(_) => progress.result(&result),
        }
    }
    Ok(if all_ok { 0 } else { EXIT_FAILED })
}

/// A command's reply, or the result of the background work that it starts.
pub(crate) async fn complete(
    client: &mut Client,
    progress: &mut Screen,
    line: &str,
) -> Result<Reply, Refusal> {
    let sent = client.send(line);
    let mut result = progress.follow(client, sent).await;
    for work in client.take_background() {
        result = progress.follow(client, work).await;
    }
    result
}
