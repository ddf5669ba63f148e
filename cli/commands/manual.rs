//! Shell completions and the man page, from the same definition as `--help`.

use std::io::{self, Write};

use clap_complete::Shell;

use crate::process::error::Error;

#[derive(Clone, Copy, clap::Subcommand)]
pub(crate) enum Page {
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Print the man page, in roff
    Man,
}

pub(crate) fn print(page: Page, mut command: clap::Command) -> Result<(), Error> {
    let mut text = Vec::new();
    match page {
        Page::Completions { shell } => clap_complete::generate(shell, &mut command, "marina", &mut text),
        Page::Man => man_page(command, &mut text).map_err(Error::io("make the man page"))?,
    }
    match io::stdout().write_all(&text) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("print it")(cause)),
        _ => Ok(()),
    }
}

/// One page with every subcommand in it, where clap_mangen would point to a page for each.
fn man_page(mut command: clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    command = command.disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    page.render_options_section(out)?;
    page.render_extra_section(out)?;
    command.get_subcommands().try_for_each(|subcommand| section(subcommand, out))
}

fn section(command: &clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    let mut text = Vec::new();
    let page = clap_mangen::Man::new(command.clone());
    page.render_description_section(&mut text)?;
    page.render_options_section(&mut text)?;
    writeln!(out, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
    for line in String::from_utf8_lossy(&text).lines().filter(|line| !line.starts_with(".SH")) {
        writeln!(out, "{line}")?;
    }
    command.get_subcommands().try_for_each(|subcommand| section(subcommand, out))
}
