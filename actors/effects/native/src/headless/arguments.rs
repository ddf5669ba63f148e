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

/// With what goes to its stdin. Anyone on the machine can read arguments, so a prompt is one only where it must be.
pub(super) fn complete(
    command: Command,
    harness: Harness,
    subagents: bool,
    prompt: String,
) -> (Command, String) {
    let with = |words: &str| command.clone().args(words.split(' '));
    // So that a prompt never looks like an option.
    let argument = format!("Task: {prompt}");
    match harness {
        Harness::Claude => {
            let tools = format!("{CLAUDE_TOOLS}{}", if subagents { ",Task" } else { "" });
            let command = with(
                "-p --output-format stream-json --verbose --permission-mode acceptEdits --strict-mcp-config",
            );
            (
                command.args([
                    "--tools",
                    &tools,
                    "--allowedTools",
                    "WebSearch,WebFetch",
                    "--disallowedTools",
                    "Bash",
                ]),
                prompt,
            )
        }
        Harness::Codex if subagents => (with("exec --json -s workspace-write -"), prompt),
        Harness::Codex => {
            (with("exec --json -s workspace-write --disable multi_agent --disable multi_agent_v2 -"), prompt)
        }
        Harness::Cursor => {
            (with("-p --output-format stream-json --sandbox enabled --trust").arg(argument), String::new())
        }
        Harness::Droid => (
            with("exec -o stream-json --auto low --disabled-tools").args([DROID_WITHHELD, &argument]),
            String::new(),
        ),
        Harness::Opencode => (with("run --pure --format json --title marina"), prompt),
        Harness::Grok => {
            let command =
                with("--output-format streaming-messages-json --permission-mode acceptEdits --no-subagents");
            (
                command.args([
                    "--tools",
                    "read_file,search_replace,list_dir,grep,todo_write",
                    "-p",
                    &argument,
                ]),
                String::new(),
            )
        }
        Harness::Pi => {
            (with("-p --mode json --tools read,edit,write,grep,find,ls --no-extensions --no-skills"), prompt)
        }
    }
}
