//! How each agent is started so that it reads and edits, and has no shell or only one in its own sandbox.

use marina_engine::native::Harness;
use marina_process::Command;
use serde_json::{Map, Value};

const CLAUDE_TOOLS: &str = "Read,Edit,Write,Glob,Grep,WebSearch,WebFetch";
const DROID_WITHHELD: &str = "Execute,Task,ProposeMission,StartMissionRun,GenerateDroid,slack_post_message,slack_post_file,ConnectorSearch";
const OPENCODE_TOOLS: [&str; 7] = ["read", "edit", "glob", "grep", "list", "webfetch", "websearch"];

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
        Harness::Opencode => {
            let allowed =
                OPENCODE_TOOLS.into_iter().chain(subagents.then_some("task")).map(|tool| (tool, "allow"));
            // The last rule that matches wins, and `*` sorts first.
            let rules: Map<String, Value> = [("*", "deny")]
                .into_iter()
                .chain(allowed)
                .map(|(tool, rule)| (tool.into(), rule.into()))
                .collect();
            (
                with("run --pure --format json --title marina")
                    .env("OPENCODE_PERMISSION", Value::Object(rules).to_string()),
                prompt,
            )
        }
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
