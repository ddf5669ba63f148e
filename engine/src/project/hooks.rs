//! Commands that run around the coder's steps, in Claude Code's format: their settings, and what they answer.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::limits;
use crate::base::text::names;
use crate::project::check::Exit;

/// The exit code with which a hook refuses.
const REFUSES: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
pub enum Occasion {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    pub occasion: Occasion,
    /// A regular expression for a tool's whole name.
    pub matcher: String,
    pub command: String,
    pub time_ms: u64,
    /// The file that has it, as it is shown.
    pub file: String,
    /// It comes with the repository, so it needs the owner's trust.
    pub is_projects: bool,
}

/// What a hook has said.
#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    /// With what the coder is to be told, which may be nothing.
    GoOn(String),
    Refuse(String),
    /// The task ends.
    Halt(String),
    /// It failed by itself, which holds nothing up.
    Broken(String),
}

/// What one settings file says of hooks.
#[derive(Debug, Default)]
pub struct HookFile {
    pub hooks: Vec<Hook>,
    /// Those that Marina cannot run, each with the reason.
    pub left_out: Vec<(String, String)>,
    pub turns_all_off: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings<'a> {
    /// Each is read by itself, so that a malformed one leaves the others at work.
    #[serde(borrow)]
    hooks: BTreeMap<String, &'a RawValue>,
    permissions: Value,
    disable_all_hooks: bool,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// Only a hook of the type `command` has one.
    command: Option<String>,
    timeout: Option<f64>,
}

impl HookFile {
    /// An error starts with its line.
    pub fn read(text: &str, file: &str, is_projects: bool) -> Result<Self, String> {
        let Settings { hooks, permissions, disable_all_hooks } = part_of(text, text)?;
        let (mut read, mut others) =
            (Self { turns_all_off: disable_all_hooks, ..Self::default() }, Vec::new());
        for rules in ["deny", "ask"].into_iter().filter(|rules| !permissions[rules][0].is_null()) {
            let why = "Marina does not apply these rules. A PreToolUse hook can refuse the same calls";
            read.left_out.push((format!("permissions.{rules}"), why.to_owned()));
        }
        for (name, groups) in hooks {
            let groups = match part_of::<Vec<&RawValue>>(text, groups.get()) {
                Ok(groups) => groups.iter().map(|group| part_of(text, group.get())).collect(),
                Err(why) => vec![Err(why)],
            };
            for group in groups {
                let Group { matcher, hooks } = match group {
                    Ok(group) => group,
                    Err(why) => {
                        read.left_out.push((format!("one {name} hook"), why));
                        continue;
                    }
                };
                let matcher =
                    matcher.filter(|own| !["", "*"].contains(&own.as_str())).unwrap_or(".*".to_owned());
                if Regex::new(&matcher).is_err() {
                    let written = Value::from(matcher.as_str()).to_string();
                    let line = text.lines().position(|line| line.contains(&written)).unwrap_or_default() + 1;
                    let why =
                        format!("line {line}: `{matcher}` is no regular expression that Marina can read");
                    read.left_out.push((format!("one {name} hook"), why));
                    continue;
                }
                for Entry { command, timeout } in hooks {
                    let Some((occasion, command)) = name.parse().ok().zip(command) else {
                        others.push(name.clone());
                        continue;
                    };
                    // Marina's own tasks get that verdict anyway.
                    if is_check_hook(&command) {
                        continue;
                    }
                    let time_ms = timeout.map_or(limits::HOOK_TIME_MS, |seconds| (seconds * 1000.0) as u64);
                    let time_ms = time_ms.clamp(1, limits::LONGEST_SHELL_TIME_MS);
                    let (matcher, file) = (matcher.clone(), file.to_owned());
                    read.hooks.push(Hook { occasion, matcher, command, time_ms, file, is_projects });
                }
            }
        }
        others.dedup();
        let why = "Marina has no such event, or they are no commands".to_owned();
        read.left_out.extend((!others.is_empty()).then(|| (format!("hooks for {}", names(others)), why)));
        Ok(read)
    }
}

/// Whether a command is the one that `marina check --install` gives to another agent, and nothing besides.
pub fn is_check_hook(command: &str) -> bool {
    let words = shell_words::split(command).unwrap_or_default();
    // Quoted again, any operator of the shell's would read differently.
    shell_words::join(&words) == command.trim()
        && words.get(1..3).is_some_and(|verb| verb == ["check", "--hook"])
}

/// Reads `part`, which is a slice of `text`. An error starts with its line in `text`.
fn part_of<'a, T: Deserialize<'a>>(text: &str, part: &'a str) -> Result<T, String> {
    serde_json::from_str(part).map_err(|fault| {
        let before = text.get(..part.as_ptr().addr() - text.as_ptr().addr()).unwrap_or_default();
        let line = before.matches('\n').count() + fault.line();
        format!("line {line}: {}", fault.to_string().split(" at line ").next().unwrap_or_default())
    })
}

impl Hook {
    /// Each part of its command that might be a path: the shell's words, and the pieces of those.
    pub fn words(&self) -> Vec<String> {
        let spaced = self.command.replace([';', '|', '&', '<', '>', '(', ')'], " ");
        let pieces = spaced.split_whitespace().map(|piece| piece.replace(['"', '\''], ""));
        pieces.chain(shell_words::split(&spaced).unwrap_or_default()).collect()
    }

    /// `subject` is a tool's name, or how a session has started. Other occasions have none.
    pub fn matches(&self, occasion: Occasion, subject: Option<&str>) -> bool {
        let is_named =
            |name| Regex::new(&format!("^(?:{})$", self.matcher)).is_ok_and(|own| own.is_match(name));
        self.occasion == occasion && subject.is_none_or(is_named)
    }

    /// `output` holds both of its streams.
    pub fn ruling(&self, exit: &Exit, output: &str) -> Ruling {
        let output = output.trim();
        match exit {
            Exit::Code(0) => {}
            Exit::Code(REFUSES) if self.occasion != Occasion::SessionStart => {
                return Ruling::Refuse(output.to_owned());
            }
            _ => return Ruling::Broken(format!("{exit}\n{output}")),
        }
        let Some(said) = first_object(output) else {
            let is_context = matches!(self.occasion, Occasion::SessionStart | Occasion::UserPromptSubmit);
            return Ruling::GoOn(if is_context { output.to_owned() } else { String::new() });
        };
        let (specific, text) =
            (&said["hookSpecificOutput"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
        if said["continue"] == false {
            Ruling::Halt(text(&said["stopReason"]))
        } else if said["decision"] == "block" {
            Ruling::Refuse(text(&said["reason"]))
        } else if specific["permissionDecision"] == "deny" || specific["permissionDecision"] == "ask" {
            Ruling::Refuse(text(&specific["permissionDecisionReason"]))
        } else {
            Ruling::GoOn(text(&specific["additionalContext"]))
        }
    }
}

/// The first JSON object that starts a line.
fn first_object(output: &str) -> Option<Value> {
    let starts = [0].into_iter().chain(output.match_indices("\n{").map(|(at, _)| at));
    starts
        .filter_map(|at| serde_json::Deserializer::from_str(output.get(at..)?).into_iter().next()?.ok())
        .find(Value::is_object)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTINGS: &str = r#"{"model": "m", "hooks": {
        "PreToolUse": [{"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "guard", "timeout": 2}]}],
        "Notification": [{"hooks": [{"type": "command", "command": "ring"}]}]}}"#;

    #[test]
    fn settings_give_hooks_and_a_fault_has_its_line() {
        let HookFile { hooks, left_out, .. } = HookFile::read(SETTINGS, "f", true).unwrap();
        assert_eq!((hooks[0].time_ms, left_out[0].0.as_str()), (2000, "hooks for Notification"));
        assert_eq!(
            ["Write", "TodoWrite"].map(|tool| hooks[0].matches(Occasion::PreToolUse, Some(tool))),
            [true, false]
        );
        let broken = SETTINGS.replace("Edit|", "(").replace("Notification", "Stop");
        let HookFile { hooks, left_out, .. } = HookFile::read(&broken, "f", true).unwrap();
        let why = "line 2: `(Write` is no regular expression that Marina can read";
        assert_eq!((hooks[0].command.as_str(), left_out[0].1.as_str()), ("ring", why));
        let broken = SETTINGS
            .replace(r#"[{"hooks": [{"type": "command", "command": "ring"}]}]"#, r#"[{"command": "ring"}]"#);
        let HookFile { hooks, left_out, .. } = HookFile::read(&broken, "f", true).unwrap();
        assert_eq!(
            (hooks[0].command.as_str(), left_out[0].1.as_str()),
            ("guard", "line 3: missing field `hooks`")
        );
        let own = SETTINGS.replace("guard", "/bin/marina check --hook claude");
        assert!(HookFile::read(&own, "f", true).unwrap().hooks.is_empty());
        for command in ["guard && marina check --hook claude", "marina check --hook claude; guard"] {
            let hooks = HookFile::read(&SETTINGS.replace("guard", command), "f", true).unwrap().hooks;
            assert_eq!(hooks[0].command, command);
        }
        let rules = r#"{"permissions": {"allow": ["Read"], "deny": ["Bash(rm:*)"], "ask": []}}"#;
        let left_out = HookFile::read(rules, "f", true).unwrap().left_out;
        assert_eq!(Vec::from_iter(left_out.iter().map(|(what, _)| what)), ["permissions.deny"]);
    }

    #[test]
    fn exit_codes_and_json_mean_what_they_do_in_claude_code() {
        let (hook, no) = (HookFile::read(SETTINGS, "f", true).unwrap().hooks.remove(0), || "No.".to_owned());
        let denial =
            r#"{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "No."}}"#;
        for (code, output, ruling) in [
            (0, "chatter", Ruling::GoOn(String::new())),
            (2, "No.\n", Ruling::Refuse(no())),
            (0, &format!("a warning\n{denial}\nbye"), Ruling::Refuse(no())),
            (0, r#"{"continue": false, "stopReason": "No."}"#, Ruling::Halt(no())),
            (1, "No.", Ruling::Broken("exit 1\nNo.".to_owned())),
        ] {
            assert_eq!(hook.ruling(&Exit::Code(code), output), ruling);
        }
    }
}
