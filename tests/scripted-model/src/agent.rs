//! Other makers' real programs, pointed at a scripted model.
//!
//! Run them with nothing but PATH and the variables of [`Agent::set_up`], so that no login is ever found.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::step::{Call, Turn};
use crate::{KEY, ScriptedModel, Step};

/// Their base URL, by which the server tells their requests from Marina's own.
pub(crate) const PREFIX: &str = "/agent";
const WORLD_TOOL: &str = "marina_world";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Pi,
    Opencode,
}

impl Agent {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::Opencode => "opencode",
        }
    }

    /// What to launch it with, if its configuration does not say.
    pub fn model(self) -> Option<&'static str> {
        (self == Self::Pi).then_some("scripted/model")
    }

    /// Writes its configuration under `home`, and returns its variables, HOME among them.
    pub fn set_up(self, model: &ScriptedModel, home: &Path) -> Vec<(String, String)> {
        let base = format!("http://{}{PREFIX}", model.address);
        let url = format!("{base}/v1");
        let write = |folder: &str, name: &str, text: String| {
            fs::create_dir_all(home.join(folder)).expect("a writable home");
            fs::write(home.join(folder).join(name), text).expect("a writable home");
        };
        let mut variables = match self {
            Self::Claude => vec![
                ("ANTHROPIC_BASE_URL", base.as_str()),
                ("ANTHROPIC_API_KEY", KEY),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("DISABLE_TELEMETRY", "1"),
                ("DISABLE_AUTOUPDATER", "1"),
            ],
            Self::Codex => {
                // Which tools Codex offers depends on the model's name.
                let config = format!(
                    r#"model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}", wire_api = "responses", env_key = "SCRIPTED_KEY" }}
"#
                );
                write(".codex", "config.toml", config);
                vec![("SCRIPTED_KEY", KEY)]
            }
            Self::Pi => {
                let provider = json!({"baseUrl": url, "api": "openai-completions", "apiKey": KEY, "models": [{"id": "model"}]});
                write(".pi/agent", "models.json", json!({"providers": {"scripted": provider}}).to_string());
                vec![("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0")]
            }
            Self::Opencode => {
                let config = json!({
                    "model": "scripted/model", "share": "disabled", "autoupdate": false,
                    "enabled_providers": ["scripted"],
                    "provider": {"scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": url, "apiKey": KEY},
                        "models": {"model": {}, "gpt-5.5": {}},
                    }},
                });
                write(".config/opencode", "opencode.json", config.to_string());
                vec![
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    ("OPENCODE_PURE", "1"),
                    // It would otherwise install its plugin kit from the registry.
                    ("npm_config_offline", "true"),
                ]
            }
        };
        let home = home.to_string_lossy();
        variables.push(("HOME", &home));
        variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// Claude edits only what it has read.
    pub fn read(self, path: &Path) -> Step {
        match self {
            Self::Claude => Step::tool("Read", json!({"file_path": path})),
            Self::Codex => Step::tool("exec_command", json!({"cmd": format!("cat '{}'", path.display())})),
            Self::Pi => Step::tool("read", json!({"path": path})),
            Self::Opencode => Step::tool("read", json!({"filePath": path})),
        }
    }

    /// `old` is a whole line, without its line break.
    pub fn edit(self, path: &Path, old: &str, new: &str) -> Step {
        match self {
            Self::Claude => {
                Step::tool("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
            }
            Self::Codex => {
                let marked =
                    |mark, text: &str| text.lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
                let hunk = marked('-', old) + &marked('+', new);
                let arguments = format!(
                    "*** Begin Patch\n*** Update File: {}\n@@\n{hunk}*** End Patch\n",
                    path.display()
                );
                Step::calling(Call { tool: "apply_patch".into(), arguments, is_freeform: true })
            }
            Self::Pi => {
                Step::tool("edit", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
            }
            Self::Opencode => {
                Step::tool("edit", json!({"filePath": path, "oldString": old, "newString": new}))
            }
        }
    }

    /// Codex asks only for a command that is to run outside its sandbox, so this one is.
    pub fn run(self, command: &str) -> Step {
        match self {
            Self::Claude => Step::tool("Bash", json!({"command": command})),
            Self::Codex => Step::tool(
                "exec_command",
                json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes."}),
            ),
            Self::Pi => Step::tool("bash", json!({"command": command})),
            Self::Opencode => Step::tool("bash", json!({"command": command, "description": "A command"})),
        }
    }

    pub fn world(self, command: &str) -> Step {
        Step::tool(WORLD_TOOL, json!({"command": command}))
    }
}

pub(crate) fn offered_tools(body: &str) -> Vec<String> {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let tools = body["tools"].as_array().into_iter().flatten();
    tools.filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().map(Into::into)).collect()
}

/// Each agent puts a prefix of its own before the tools of an MCP server.
pub(crate) fn qualify(turn: &mut Turn, offered: &[String]) {
    if let Some(name) = offered.iter().find(|name| name.ends_with(WORLD_TOOL)) {
        turn.calls
            .iter_mut()
            .filter(|call| call.tool == WORLD_TOOL)
            .for_each(|call| call.tool.clone_from(name));
    }
}
