//! The conversation when input or output is redirected: each line is answered before the next is read.

use std::io::{self, BufRead, Read};

use marina_engine::base::limits;
use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;
use tokio::sync::mpsc;

use super::Options;
use super::panels::{Panels, Step};
use super::slash::{self, Input};
use super::view::View;
use crate::link::Link;
use crate::link::replies::{Custom, Customs};
use crate::process::entries::{Entries, too_long};
use crate::process::error::Error;
use crate::process::signals::Signals;
use crate::screen::Screen;
use crate::wire::{Asked, call};

pub(super) async fn run(link: &mut Link, mut signals: Signals, options: &Options) -> Result<u8, Error> {
    tokio::select! {
        ended = converse(link, options) => ended.map(|()| 0),
        () = signals.next() => Err(Error::Interrupted),
    }
}

async fn converse(link: &mut Link, options: &Options) -> Result<(), Error> {
    let (mut screen, mut panels) = (Screen::stdout(), Panels::default());
    let (sender, mut entries) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| read_entry(&mut input).transpose())
            .try_for_each(|entry| sender.blocking_send(entry))
    });
    loop {
        let entry = tokio::select! {
            biased;
            event = link.next() => {
                screen.event(&event?);
                continue;
            }
            entry = entries.recv() => entry.transpose().map_err(Error::io("read the input"))?,
        };
        let Some(entry) = entry else { break };
        let view = if link.state().code_mode { View::Coding } else { View::World };
        let customs = if view == View::Coding && entry.trim_start().starts_with('/') {
            customs(link, &mut screen).await?
        } else {
            Vec::new()
        };
        match slash::interpret(&entry, view, &customs) {
            _ if entry.trim().is_empty() => {}
            Ok(Input::Quit) => return Ok(()),
            Ok(Input::Command(line) | Input::Coding(line)) => {
                send(link, &mut screen, Asked::Line(line)).await?
            }
            Ok(Input::Commands(lines)) => {
                for line in lines {
                    send(link, &mut screen, Asked::Line(line)).await?;
                }
            }
            Ok(Input::Harness(action)) => {
                let done = action.carry_out(options.store.as_ref(), link.state());
                let (document, calls) =
                    done.unwrap_or_else(|fault| (Document::of(Tone::Bad, fault.to_string()), Vec::new()));
                screen.show(&document);
                for call in calls {
                    send(link, &mut screen, call.into()).await?;
                }
            }
            Ok(Input::Panel(order)) => {
                let Step { shown, sent } = panels.carry_out(order, link.state());
                screen.show(&shown);
                if let Some((call, answer_use)) = sent {
                    let sent = link.send_to(call.into(), answer_use.target());
                    let answer = screen.attend(link, sent).await?;
                    screen.show(&panels.answered(answer_use, &answer));
                }
            }
            Ok(Input::Help(help)) => screen.show(&help.unwrap_or_else(|| super::help::screen(&customs))),
            Ok(Input::Focus(_) | Input::FocusPanel | Input::Page(_) | Input::Layout(_)) => {
                screen.say(Tone::Warning, "Views need a terminal. Redirected output is one stream.");
            }
            Err(problem) => screen.say(Tone::Bad, problem),
        }
    }
    // The end of input is no reason to abandon the task that it gave.
    if !link.is_remote() {
        let waiting = link.wait_for_work();
        screen.attend(link, waiting).await?;
    }
    Ok(())
}

async fn customs(link: &mut Link, screen: &mut Screen) -> Result<Vec<Custom>, Error> {
    let sent = link.send(call("code skills", json!({})));
    Ok(screen.attend(link, sent).await?.read().map(|Customs { commands }| commands).unwrap_or_default())
}

async fn send(link: &mut Link, screen: &mut Screen, asked: Asked) -> Result<(), Error> {
    let sent = link.send(asked);
    let answer = screen.attend(link, sent).await?;
    screen.display(&answer.display());
    Ok(())
}

fn read_entry(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut entries = Entries::default();
    while let Some(line) = read_line(input)? {
        if let Some(entry) = entries.push(&line)? {
            return Ok(Some(entry));
        }
    }
    Ok(entries.finish())
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if input.take(limits::COMMAND_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? > limits::COMMAND_BYTES {
        return Err(too_long());
    }
    let line = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8"))?;
    Ok(line.lines().next().map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_span_lines_only_when_asked_to() {
        let mut input =
            &b"read a\r\nfix this \\\nand that\ncode write b\none\\\n\n. \nwrite tests\ncode patch p\n-x"[..];
        let entries: Vec<String> = std::iter::from_fn(|| read_entry(&mut input).unwrap()).collect();
        assert_eq!(
            entries,
            ["read a", "fix this \nand that", "code write b\none\\\n\n", "write tests", "code patch p\n-x\n"]
        );
    }
}
