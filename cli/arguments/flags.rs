//! Which of the program's own options each subcommand takes. It refuses the others, and its help leaves them out.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};

use super::Arguments;
use crate::process::error::Error;

/// By their ids.
fn taken_by(subcommand: &str) -> &'static [&'static str] {
    match subcommand {
        "init" | "demo" => &["model"],
        "serve" | "mcp" | "acp" => &["model", "effort", "profile", "allow_exec", "allow", "allow_host"],
        "connect" | "attach" => &["model", "effort", "profile", "driver", "tui", "verbose"],
        "check" => &["allow_host"],
        "journal" => &["json"],
        _ => &[],
    }
}

pub(crate) fn command() -> Command {
    let mut command = Arguments::command();
    command.build();
    let globals: Vec<_> =
        command.get_arguments().filter(|own| own.is_global_set()).map(|own| own.get_id().clone()).collect();
    command.mut_subcommands(|subcommand| {
        let taken = taken_by(subcommand.get_name());
        hide(subcommand, &|id| globals.contains(id) && !taken.contains(&id.as_str()))
    })
}

fn hide(command: Command, is_hidden: &dyn Fn(&clap::Id) -> bool) -> Command {
    command
        .mut_args(|option| if is_hidden(option.get_id()) { option.hide(true) } else { option })
        .mut_subcommands(|subcommand| hide(subcommand, is_hidden))
}

/// With the fault in them, if the parser let one pass.
pub(crate) fn parse() -> Result<(Arguments, Result<(), Error>), clap::Error> {
    let mut command = command();
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    Ok((Arguments::from_arg_matches(&matches)?, require_taken(&command, &matches)))
}

fn require_taken(command: &Command, matches: &ArgMatches) -> Result<(), Error> {
    let Some(name) = matches.subcommand_name() else { return Ok(()) };
    let is_given = |id: &str| {
        matches.ids().any(|known| known == id) && matches.value_source(id) == Some(ValueSource::CommandLine)
    };
    let stray = command.get_arguments().find(|option| {
        is_given(option.get_id().as_str()) && !taken_by(name).contains(&option.get_id().as_str())
    });
    let problem = match stray.map(|option| (option.get_long(), option.is_global_set())) {
        None => return Ok(()),
        Some((Some(long @ ("allow-exec" | "allow" | "allow-host")), _))
            if ["connect", "attach"].contains(&name) =>
        {
            format!("--{long} is for the server to give: pass it to `marina serve`.")
        }
        Some((Some(long), true)) => format!("`marina {name}` takes no --{long}."),
        Some((Some("dry-run"), _)) => "--dry-run goes with a folder's conversation, -c or -p.".to_owned(),
        Some((Some(long), false)) => {
            format!("--{long} cannot stand before `{name}`, whose own options go after it.")
        }
        Some((None, _)) => {
            format!("No folder can stand before `{name}`. For a folder of that name, write ./{name}.")
        }
    };
    Err(Error::Usage(problem))
}
