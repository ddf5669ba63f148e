//! How each agent is started so that it reads and edits, and has no shell or only one in its own sandbox.

use std::io;

use marina_engine::agents::native::Harness;
use marina_process::Command;

use crate::opencode;

const CLAUDE_TOOLS: &str = "Read,Edit,Write,Glob,Grep,WebSearch,WebFetch";
const DROID_WITHHELD: &str = "Execute,Task,ProposeMission,StartMissionRun,GenerateDroid,slack_post_message,slack_post_file,ConnectorSearch";
const OPENCODE_TOOLS: [&str; 7] = ["read", "edit", "glob", "grep", "list", "webfetch", "websearch"];

/// Adds what is the same in every turn, and takes time to find out.
pub(super) fn prepare(command: Command, harness: Harness, subagents: bool) -> io::Result<Command> {
    match harness {
        Harness::Opencode => {
            opencode::confined_to(command, OPENCODE_TOOLS.into_iter().chain(subagents.then_some("task")))
        }
        _ => Ok(command),
    }
}

/// One turn's command and its stdin. Anyone on the machine can read arguments, so the prompt is one only if it must be.
pub(super) fn complete(
    command: Command,
    harness: Harness,
    subagents: bool,
    prompt: String,
) -> (Command, String) {
    let line = match harness {
        Harness::Claude => &format!(
            "-p --output-format stream-json --verbose --permission-mode acceptEdits --strict-mcp-config \
             --tools {CLAUDE_TOOLS}{} --allowedTools WebSearch,WebFetch --disallowedTools Bash",
            if subagents { ",Task" } else { "" }
        ),
        Harness::Codex if subagents => "exec --json -s workspace-write -",
        Harness::Codex => "exec --json -s workspace-write --disable multi_agent --disable multi_agent_v2 -",
        Harness::Cursor => "-p --output-format stream-json --sandbox enabled --trust",
        Harness::Droid => &format!("exec -o stream-json --auto low --disabled-tools {DROID_WITHHELD}"),
        Harness::Opencode => "run --pure --format json --title marina",
        Harness::Grok => {
            "--output-format streaming-messages-json --permission-mode acceptEdits --no-subagents \
             --tools read_file,search_replace,list_dir,grep,todo_write -p"
        }
        Harness::Pi => "-p --mode json --tools read,edit,write,grep,find,ls --no-extensions --no-skills",
    };
    let command = command.args(line.split(' '));
    match harness {
        // The prefix keeps a prompt from looking like an option.
        Harness::Cursor | Harness::Droid | Harness::Grok => {
            (command.arg(format!("Task: {prompt}")), String::new())
        }
        Harness::Claude | Harness::Codex | Harness::Opencode | Harness::Pi => (command, prompt),
    }
}
