//! Marina's rules for opencode, which may only tighten the user's own.
//!
//! opencode merges `OPENCODE_PERMISSION` into its configuration, and the last rule that matches wins. So Marina asks
//! for the user's rules, and puts after them a copy in which none is looser than Marina's.

use std::io;
use std::time::Duration;

use globset::Glob;
use marina_process::Command;
use serde_json::{Map, Value, json};

use crate::Settings;

const PERMISSION: &str = "OPENCODE_PERMISSION";
const CONFIGURATION_TIME: Duration = Duration::from_secs(60);
/// opencode's own rules ask about these, and a copy of the user's would come after those.
const CREDENTIAL_FILES: [&str; 2] = ["*.env", "*.env.*"];

/// Left to itself, opencode asks for nothing. A user who has set the variable has decided otherwise.
pub(crate) fn asking(command: Command, settings: &Settings) -> io::Result<Command> {
    if settings.variable(PERMISSION).is_some() {
        return Ok(command);
    }
    let own = users_rules(&command)?;
    let rules: Map<_, _> =
        ["edit", "bash"].into_iter().map(|tool| (alias(tool), copy(&own, tool, "ask").into())).collect();
    Ok(command.env(PERMISSION, Value::Object(rules).to_string()))
}

/// Denies every tool but `tools`, which do as the user's rules say.
pub(crate) fn confined_to<'a>(command: Command, tools: impl Iterator<Item = &'a str>) -> io::Result<Command> {
    let (own, mut rules) = (users_rules(&command)?, Map::from_iter([("**".to_owned(), json!("deny"))]));
    for tool in tools {
        let mut copy = copy(&own, tool, "allow");
        for pattern in CREDENTIAL_FILES.into_iter().filter(|_| tool == "read") {
            put_last(&mut copy, pattern, "deny");
        }
        rules.insert(alias(tool), copy.into());
    }
    Ok(command.env(PERMISSION, Value::Object(rules).to_string()))
}

/// The user's rules come from several files and variables, which only opencode knows how to merge.
fn users_rules(command: &Command) -> io::Result<Value> {
    let asked = command.clone().args(["debug", "config", "--pure"]).time_limit(CONFIGURATION_TIME);
    let shown = asked.capture().map_err(io::Error::other)?;
    let mut configuration: Map<String, Value> = serde_json::from_slice(&shown.stdout).map_err(|_| {
        let said = String::from_utf8_lossy(&shown.stderr);
        io::Error::other(format!("`opencode debug config` does not show your permissions. {}", said.trim()))
    })?;
    Ok(configuration.remove("permission").unwrap_or_default())
}

/// The user's rules for one tool, by pattern and in their order, with `loosest` for whatever they allow.
fn copy(own: &Value, tool: &str, loosest: &str) -> Map<String, Value> {
    let mut copy = Map::from_iter([("*".to_owned(), json!(loosest))]);
    let is_for_tool = |name: &str| Glob::new(name).is_ok_and(|glob| glob.compile_matcher().is_match(tool));
    let rules = entries(own).into_iter().filter(|(name, _)| is_for_tool(name));
    for (pattern, action) in rules.flat_map(|(_, rule)| entries(rule)) {
        let action = action.as_str().unwrap_or("deny");
        put_last(&mut copy, pattern, if action == "allow" { loosest } else { action });
    }
    copy
}

/// An action alone stands for `{"*": action}`.
fn entries(rule: &Value) -> Vec<(&str, &Value)> {
    match rule {
        Value::Object(entries) => entries.iter().map(|(name, value)| (name.as_str(), value)).collect(),
        Value::Null => Vec::new(),
        action => vec![("*", action)],
    }
}

fn put_last(rules: &mut Map<String, Value>, pattern: &str, action: &str) {
    rules.shift_remove(pattern);
    rules.insert(pattern.to_owned(), action.into());
}

/// A pattern for the tool's name. The name itself would be merged into the user's entry, wherever that stands.
fn alias(tool: &str) -> String {
    format!("?{}", tool.chars().skip(1).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_each_denial_in_its_order_and_is_never_looser() {
        let copied = |own: Value| Value::from(copy(&own, "bash", "ask")).to_string();
        assert_eq!(copied(Value::Null), r#"{"*":"ask"}"#);
        assert_eq!(copied(json!("deny")), r#"{"*":"deny"}"#);
        assert_eq!(
            copied(json!({"edit": "deny", "bash": {"*": "allow", "rm *": "deny"}})),
            r#"{"*":"ask","rm *":"deny"}"#
        );
        assert_eq!(
            copied(json!({"bash": {"git *": "allow"}, "b*": "deny"})),
            r#"{"git *":"ask","*":"deny"}"#
        );
    }
}
