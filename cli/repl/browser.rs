//! Handing a dashboard's link to the user's browser.

use std::io;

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
    open::that_detached(path).map_err(|_| io::Error::other("this machine has no default one"))
}
