//! Running a script on the dashboard in headless Chromium.

use serde_json::Value;

use crate::support::node;
use crate::support::project::{Project, available};
use crate::support::wire::Wire;

/// What it printed, or `None` where there is no browser. It gets `given`, and fails by throwing.
#[track_caller]
pub(crate) fn drive(project: &Project, script: &str, given: Value) -> Option<String> {
    let modules = [("script.mjs", script), ("browser.mjs", include_str!("browser.mjs"))];
    let (mut node, _folder) = node::script(project, &modules, "playwright-core")
        .filter(|_| available(&["chromium", "--version"]))?;
    let screenshots = std::env::var_os("MARINA_SCREENSHOTS").map(|folder| ("SCREENSHOTS", folder));
    let output = node.arg(given.to_string()).envs(screenshots).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

pub(crate) fn link(wire: &mut Wire) -> Value {
    wire.details("dashboard")["dashboardUrl"].take()
}
