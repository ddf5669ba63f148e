//! A numbered choice, for a person at a terminal.

use std::io::{self, IsTerminal};

use marina_engine::verb::wording::{Document, Tone};

use crate::process::error::Error;
use crate::screen::Screen;

pub(super) fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// The index of the option that was chosen.
pub(super) async fn among(question: &str, options: &[String]) -> Result<usize, Error> {
    let rows: String = (1..).zip(options).map(|(number, option)| format!("  {number}. {option}\n")).collect();
    Screen::stdout().show(&Document::of(Tone::Heading, question).and(Tone::Plain, rows));
    loop {
        let answer = ask(&format!("Type a number from 1 to {}:", options.len())).await?;
        if let Some(number) = answer.parse().ok().filter(|number| (1..=options.len()).contains(number)) {
            return Ok(number - 1);
        }
    }
}

pub(super) async fn ask(question: &str) -> Result<String, Error> {
    Screen::stdout().say(Tone::Plain, question);
    // Off this thread, so that an open connection is kept alive meanwhile.
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await.ok().flatten();
    let line = line.unwrap_or(Err(io::Error::other("the input ended")));
    Ok(line.map_err(Error::io("read an answer"))?.trim().to_owned())
}
