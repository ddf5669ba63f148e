//! `marina -c`: run commands, report each, exit.

use marina_engine::verb::wording::Tone;
use serde_json::json;

use crate::EXIT_FAILED;
use crate::link::{Answer, Link};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::Asked;

pub(crate) async fn run(link: &mut Link, commands: Vec<Asked>, as_json: bool) -> Result<u8, Error> {
    let (mut out, mut progress, mut signals) = (Screen::stdout(), Screen::stderr(), Signals::listen()?);
    let mut all_ok = true;
    for asked in commands {
        let answer = tokio::select! {
            answer = complete(link, &mut progress, asked) => answer?,
            () = signals.next() => {
                if link.is_remote() {
                    progress.say(Tone::Warning, "The command goes on in the Marina that took it. `code stop` ends it.");
                }
                return Err(Error::Interrupted);
            }
        };
        all_ok &= answer.is_ok;
        if as_json {
            out.json(&json!({"ok": answer.is_ok, "text": answer.text(), "data": answer.details()}));
        } else if answer.is_refusal() {
            progress.display(&answer.display());
        } else {
            out.display(&answer.display());
        }
    }
    Ok(if all_ok { 0 } else { EXIT_FAILED })
}

/// A command's reply, or the result of the background work that it starts.
pub(crate) async fn complete(link: &mut Link, progress: &mut Screen, asked: Asked) -> Result<Answer, Error> {
    let sent = link.send(asked);
    let reply = progress.follow(link, sent).await?;
    let waiting = link.wait_for_work();
    let result = progress.follow(link, waiting).await?;
    Ok(if result.is_empty() { reply } else { result })
}
