//! The slash shortcuts that mean something away from a terminal, such as in an editor.

use super::slash::{self, Input, SLASHES, Slash};
use super::view::View;

/// The shortcuts that arrange or leave the terminal, describe its keys, turn it to another session, or manage its workers.
const TERMINAL_ONLY: [&str; 17] = [
    "clear",
    "permissions",
    "help",
    "quit",
    "exit",
    "view",
    "layout",
    "continue",
    "harness",
    "agents",
    "use",
    "spawn",
    "resume",
    "race",
    "merge",
    "panel",
    "dashboard",
];

/// The name, the arguments and the help of each.
pub(crate) fn all() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let portable = SLASHES.iter().filter(|slash| !TERMINAL_ONLY.contains(&slash.name));
    portable.map(|slash| (slash.name, slash.arguments, slash.help))
}

/// The command that `line` stands for, or what to type instead. `None` if it starts with no shortcut.
pub(crate) fn expand(line: &str) -> Option<Result<String, String>> {
    let (slash, _) = Slash::starting(line, View::Coding)?;
    Some(slash::interpret(line, View::Coding, &[]).and_then(|wish| match wish {
        Input::Command(command) if !TERMINAL_ONLY.contains(&slash.name) => Ok(command),
        _ => Err(format!("That use of /{} needs Marina's terminal.", slash.name)),
    }))
}
