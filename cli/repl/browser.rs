//! Handing a dashboard's link to the user's browser.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use url::Url;

use crate::process::home;

/// Why through a file that only the user can read: everyone on the machine can read a program's arguments.
pub(super) fn open(link: &str) -> io::Result<()> {
    let url = Url::parse(link).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| io::Error::other("the server sent no web address"))?;
    let quoted = url.as_str().replace('&', "&amp;").replace('"', "&quot;");
    let home = home::dir().map_err(|error| io::Error::other(error.to_string()))?;
    let path = home.join("dashboard.html");
    let page =
        format!("<!doctype html><title>Marina</title><meta http-equiv=refresh content=\"0;url={quoted}\">");
    home::replace_file(&path, &page)?;
    let started = open::commands(path).into_iter().find_map(|mut opener| {
        opener.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        opener.env("PATH", marina_process::trusted_path()).spawn().ok()
    });
    let mut opener = started.ok_or_else(|| io::Error::other("this machine has no default one"))?;
    std::thread::spawn(move || opener.wait());
    Ok(())
}
