//! Other makers' coding agents, in the terms that all their protocols share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agents::ledger::Money;
use crate::agents::transcript::Usage;
use crate::base::text::headline;
use crate::project::check::Argv;
use crate::project::shot::{Batch, Taken};

pub const WORLD_TOOL: &str = "marina_world";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Runtime {
    /// Marina's own coder, which needs no process.
    #[default]
    Marina,
    Claude,
    Codex,
    Pi,
    Opencode,
    /// Any command that speaks the Agent Client Protocol.
    Acp(Argv),
    /// For a tag's job: a process for each turn, which asks nothing and has no open shell.
    Headless(Harness),
}

/// The agents that can be run headless, in the order that they are looked for.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Harness {
    Claude,
    Codex,
    Cursor,
    Droid,
    Opencode,
    Grok,
    Pi,
}

/// What a native agent's process starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub runtime: Runtime,
    /// A real path.
    pub directory: String,
    /// In the runtime's own spelling.
    pub model: Option<String>,
    /// The id of the conversation to go on with. No other may take its place.
    pub resume: Option<String>,
    /// The agent's name in the world.
    pub name: String,
}

/// What Marina tells a native agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentInput {
    /// Starts a turn, as soon as the agent is ready. Each gets exactly one `TurnEnded`, unless `Exited` comes first.
    Prompt(String),
    /// With the reason, it denies.
    Answer {
        id: u64,
        decision: Result<(), String>,
    },
    /// The result of a `Calls`.
    Reply {
        id: u64,
        text: String,
        is_error: bool,
    },
    Interrupt,
    /// The result of a `Shoots`.
    Pictures {
        id: u64,
        taken: Result<Vec<Taken>, String>,
    },
}

/// What a native agent does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The agent has started, and takes prompts.
    Ready,
    /// The id of its conversation, once it has confirmed that.
    Opened(String),
    /// A piece of its prose.
    Text(String),
    TextEnded,
    /// A tool call that has ended.
    Step(Step),
    Asks {
        id: u64,
        permission: Permission,
    },
    /// The agent no longer waits for that answer.
    Withdraws {
        id: u64,
    },
    /// The agent sends a world command, and waits for the `Reply`.
    Calls {
        id: u64,
        command: String,
    },
    /// The agent asks for pictures of pages, and waits for the `Pictures`.
    Shoots {
        id: u64,
        batch: Batch,
    },
    /// The model that it says it uses.
    Model(String),
    /// The agent's provider failed, and it will try again.
    Retrying(String),
    TurnEnded {
        end: TurnEnd,
        usage: Usage,
        cost: Option<Money>,
    },
    /// Always the last. Unless Marina ended it, with why, and its own last words.
    Exited(Option<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// One line, such as `edit src/a.rs`.
    pub title: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    /// One line, such as `edit src/a.rs` or `run make`.
    pub title: String,
    /// The tool's whole input, as JSON.
    pub input: String,
    pub edit: Option<Edit>,
}

/// What a request to change files would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Unified, against the files as they are now, with a `diff --git` line for each.
    pub diff: String,
    /// Why the diff shows just the requested replacement for some file, if it does.
    pub caveat: Option<String>,
    /// Every file that it writes, moves or deletes, with links resolved: relative if in the directory, else absolute.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    Finished,
    Interrupted,
    Failed(String),
}

impl Edit {
    /// Whether the edit stays among the project's own files. Installed packages and hidden settings, such as Git's data,
    /// hooks and the agents' own, decide what gets run, so writing there would allow more than an edit.
    pub fn is_plain(&self) -> bool {
        let is_plain = |path: &String| {
            let is_setting =
                |part: &str| part.starts_with('.') || ["opencode.json", "opencode.jsonc"].contains(&part);
            let is_setting = path.to_lowercase().split('/').any(is_setting);
            !path.starts_with('/') && !is_setting && !crate::project::source::is_installed(path)
        };
        !self.paths.is_empty() && self.paths.iter().all(is_plain)
    }
}

impl Runtime {
    pub(crate) const NAMED: [(&str, Self); 5] = [
        ("marina", Self::Marina),
        ("claude", Self::Claude),
        ("codex", Self::Codex),
        ("pi", Self::Pi),
        ("opencode", Self::Opencode),
    ];

    /// One word, of which a worker's name can be made.
    pub fn word(&self) -> &'static str {
        if let Self::Headless(harness) = self {
            return harness.into();
        }
        Self::NAMED.iter().find(|(_, runtime)| runtime == self).map_or("acp", |(word, _)| word)
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Acp(argv) => write!(f, "acp:{argv}"),
            named => f.write_str(named.word()),
        }
    }
}

impl FromStr for Runtime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Self::NAMED.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim()));
        let command =
            || shell_words::split(text.strip_prefix("acp:")?).ok().filter(|words| !words.is_empty());
        let found = named.map(|(_, runtime)| runtime).or_else(|| Some(Self::Acp(Argv(command()?))));
        let known = "marina, claude, codex, pi, opencode or \"acp:<command>\"";
        found.ok_or_else(|| format!("`{}` is no runtime. Use {known}.", headline(text, 40)))
    }
}

/// As an MCP server would list it.
pub fn world_tool(resident: &str) -> Value {
    json!({
        "name": WORLD_TOOL,
        "description": format!(
            "You are {resident} in Marina, a world shared with people and other agents. Send it one command, \
             such as `who`, `tell <name> <text>`, `task list` or `help`, and read its answer."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {"command": {"type": "string", "description": "One world command."}},
            "required": ["command"],
        },
    })
}

#[test]
fn hidden_settings_are_no_plain_edit() {
    let is_plain =
        |path: &str| Edit { paths: vec![path.to_owned()], diff: String::new(), caveat: None }.is_plain();
    let refused =
        [".husky/pre-commit", "app/.envrc", ".git/config", "../x", "/x", "OpenCode.json", "node_modules/a"];
    assert_eq!((refused.map(is_plain), is_plain("src/a.b.rs")), ([false; 7], true));
}
