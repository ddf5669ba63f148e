//! An editor uses the coder.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use super::Peer;
use crate::support::project::*;
use crate::support::wire::Daemon;
use crate::world::gates::next_request;

struct Editor(Peer);

/// The updates up to an answer or a permission request, and that.
#[derive(Debug)]
struct Seen {
    updates: Vec<Value>,
    last: Value,
}

impl Editor {
    fn start(project: &Project, flags: &[&str]) -> Option<Self> {
        let arguments = [&["acp"], flags].concat();
        let editor =
            Self(Peer::client(project, include_str!("acp.mjs"), "@agentclientprotocol/sdk", &arguments)?);
        let hello = editor.request("initialize", json!({"protocolVersion": 1})).last;
        assert_eq!(hello["result"]["agentCapabilities"]["loadSession"], true);
        Some(editor)
    }

    fn new_session(&self, project: &Project) -> Value {
        let opened = self.request("session/new", json!({"cwd": project.root, "mcpServers": []}));
        assert!(opened.last["result"]["sessionId"].is_string(), "{opened:?}");
        opened.last["result"]["sessionId"].clone()
    }

    fn load(&self, project: &Project, session: &Value) -> Seen {
        self.request("session/load", json!({"sessionId": session, "cwd": project.root, "mcpServers": []}))
    }

    fn prompt(&self, session: &Value, text: &str) -> Seen {
        self.begin(session, text);
        self.watch()
    }

    fn begin(&self, session: &Value, text: &str) {
        let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
        self.0.send(json!({"method": "session/prompt", "params": params}));
    }

    fn cancel(&self, session: &Value) {
        self.0.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    }

    fn request(&self, method: &str, params: Value) -> Seen {
        self.0.send(json!({"method": method, "params": params}));
        self.watch()
    }

    fn answer(&self, outcome: Value) -> Seen {
        self.0.send(json!({"outcome": outcome}));
        self.watch()
    }

    fn watch(&self) -> Seen {
        let mut updates = Vec::new();
        loop {
            match self.0.next() {
                mut update if update["update"].is_object() => updates.push(update["update"].take()),
                last => return Seen { updates, last },
            }
        }
    }
}

impl Seen {
    fn all(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.updates.iter().filter(move |update| update["sessionUpdate"] == kind)
    }

    fn text(&self, kind: &'static str) -> String {
        self.all(kind).map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn stop_reason(&self) -> &str {
        self.last["result"]["stopReason"].as_str().unwrap_or_else(|| panic!("{self:?}"))
    }

    #[track_caller]
    fn error(&self) -> &str {
        self.last["error"].as_str().unwrap_or_else(|| panic!("{self:?}"))
    }

    #[track_caller]
    fn option(&self, kind: &str) -> Value {
        let options = self.last["permission"]["options"].as_array().unwrap_or_else(|| panic!("{self:?}"));
        let option = options.iter().find(|option| option["kind"] == kind).unwrap();
        json!({"outcome": "selected", "optionId": option["optionId"]})
    }
}

fn touch(name: &str) -> Step {
    Step::call(json!({"action": "run", "command": format!("touch {name}")}))
}

#[test]
fn a_task_shows_its_steps_its_diff_and_its_verdict_and_is_there_after_a_restart() {
    let mut project = Project::discount();
    let _model = project.script(vec![Step::text("I will look.").and(read("src/lib.rs")), fix(), summary()]);
    let Some(mut editor) = Editor::start(&project, &[]) else { return };
    let session = editor.new_session(&project);
    let turn = editor.prompt(&session, &format!("/task {TASK}"));
    assert_eq!(turn.stop_reason(), "end_turn");
    assert_eq!(turn.last["result"]["_meta"]["marina"]["data"]["verification"], "passed");
    assert_has(&turn.text("agent_message_chunk"), "I will look.\n\n");
    let offered = &turn.all("available_commands_update").next().unwrap()["availableCommands"];
    assert_eq!(fields(&offered[0], &["name", "input"]), json!(["task", {"hint": "<request>"}]));

    let calls: Vec<&Value> = turn.all("tool_call").collect();
    let file = project.root.join("src/lib.rs");
    assert_eq!(
        fields(calls[0], &["kind", "status", "locations"]),
        json!(["read", "completed", [{"path": file}]])
    );
    let diff = &calls[1]["content"][0];
    assert_eq!(json!([calls[1]["kind"], diff["type"], diff["path"]]), json!(["edit", "diff", file]));
    let [old, new] = ["oldText", "newText"].map(|side| diff[side].as_str().unwrap());
    assert_eq!(BROKEN.replace(old, new), BROKEN.replace(BUG, CURE));
    assert_eq!(
        fields(calls.last().unwrap(), &["title", "status"]),
        json!(["Verdict: verified", "completed"])
    );
    assert_eq!(editor.0.finish(), Some(0));

    let editor = Editor::start(&project, &[]).unwrap();
    assert_has(editor.load(&project, &json!("last")).error(), "no session `last`");
    let loaded = editor.load(&project, &session);
    assert_eq!(loaded.text("user_message_chunk"), TASK, "{loaded:?}");
    assert_has(&loaded.text("agent_message_chunk"), "Done. All tests pass.");
    assert_eq!(editor.prompt(&session, "/undo").stop_reason(), "end_turn");
    assert_eq!(project.read("src/lib.rs"), BROKEN);
}

#[test]
fn only_the_option_to_allow_lets_a_command_run() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let names = ["allowed", "denied", "dismissed", "garbled"];
    let _model = project.script([names.map(touch).to_vec(), vec![Step::text("Done.")]].concat());
    let Some(editor) = Editor::start(&project, &["--allow-exec"]) else { return };
    let first = editor.prompt(&editor.new_session(&project), "Make the files");
    assert_eq!(first.last["permission"]["toolCall"]["title"], "touch allowed", "{first:?}");
    assert!(!project.has("allowed"));
    let second = editor.answer(first.option("allow_once"));
    editor.answer(second.option("reject_once"));
    editor.answer(json!({"outcome": "cancelled"}));
    assert_eq!(editor.answer(json!({"outcome": "selected", "optionId": "yes"})).stop_reason(), "end_turn");
    assert_eq!(names.map(|name| project.has(name)), [true, false, false, false]);
}

#[test]
fn a_cancel_stops_the_coder_wherever_it_is() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let model = project.script(vec![Step::silent(), touch("late"), Step::silent(), Step::silent()]);
    let Some(editor) = Editor::start(&project, &["--allow-exec"]) else { return };
    let session = editor.new_session(&project);
    editor.begin(&session, "Think");
    wait_until("the model is asked", || model.requests().len() == 1);
    assert_has(editor.prompt(&session, "And more").error(), "A turn is under way.");
    editor.cancel(&session);
    assert_eq!(editor.watch().stop_reason(), "cancelled");

    let asked = editor.prompt(&session, "Make a file");
    editor.cancel(&session);
    assert_eq!(editor.answer(asked.option("allow_once")).stop_reason(), "cancelled");
    assert!(!project.has("late"));

    editor.begin(&session, "Never mind");
    editor.cancel(&session);
    assert_eq!(editor.watch().stop_reason(), "cancelled");
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "cancelled");
}

#[test]
fn sessions_in_one_folder_work_side_by_side_and_stop_when_the_editor_leaves() {
    let mut project = Project::committed(&[("a b.txt", "a\n")]);
    let model = project.script(vec![Step::silent(), Step::text("It says a.")]);
    let Some(mut editor) = Editor::start(&project, &["--allow-exec"]) else { return };
    let [first, second] = [(); 2].map(|()| editor.new_session(&project));
    editor.begin(&first, "Think");
    wait_until("the model is asked", || model.requests().len() == 1);
    let prompt = json!([
        {"type": "text", "text": "mode:plan undo"},
        {"type": "resource_link", "name": "a", "uri": url::Url::from_file_path(project.root.join("a b.txt")).unwrap().as_str()},
        {"type": "resource", "resource": {"uri": "untitled:1", "text": "unsaved"}},
    ]);
    let turn = editor.request("session/prompt", json!({"sessionId": second, "prompt": prompt}));
    assert_eq!(turn.stop_reason(), "end_turn");
    assert_eq!(turn.text("agent_message_chunk").matches("It says a.").count(), 1);
    assert_has(&model.heard(), "mode:plan undo a b.txt untitled:1");
    assert_has(&model.heard(), "unsaved");
    let commands = editor.prompt(&second, "/world code done");
    assert_eq!(commands.stop_reason(), "end_turn");
    let status = editor.prompt(&second, "/status");
    assert_eq!(status.last["result"]["_meta"]["marina"]["data"]["session"]["id"], second);
    assert_eq!(editor.0.finish(), Some(0));
    project.ok(&format!("code resume {}", first.as_str().unwrap()));
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "cancelled");
}

#[test]
fn a_session_joins_an_open_folder_and_takes_back_a_request_decided_there() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.script(vec![touch("made"), Step::text("Done.")]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let Some(editor) = Editor::start(&project, &["--allow-exec"]) else { return };
    let session = editor.new_session(&project);
    editor.prompt(&session, "Make a file").option("allow_once");
    let request = next_request(&mut owner);
    owner.ok(&format!("code deny {request}"));
    let turn = editor.watch();
    assert_eq!(turn.stop_reason(), "end_turn");
    let taken_back = turn.all("tool_call_update").next().unwrap();
    assert_eq!(fields(taken_back, &["toolCallId", "status"]), json!([request, "failed"]));
    assert!(!project.has("made"));
}

#[test]
fn a_request_that_cannot_be_served_says_why() {
    let project = Project::loose(&[]);
    let Some(editor) = Editor::start(&project, &[]) else { return };
    let open = |cwd: Value| editor.request("session/new", json!({"cwd": cwd, "mcpServers": []}));
    assert_has(open(json!("here")).error(), "cwd must be an absolute path");
    assert_has(open(json!(project.root.join("absent"))).error(), "Cannot open the folder");
    assert_has(editor.prompt(&json!("code_1"), TASK).error(), "is not open");
    let session = editor.new_session(&project);
    assert_has(editor.prompt(&session, TASK).error(), "API_KEY");
    assert_has(editor.prompt(&session, "/task").error(), "Usage: /task <request>");
    assert_has(
        editor.request("session/set_mode", json!({"sessionId": session, "modeId": "x"})).error(),
        "not found",
    );
    assert_eq!(editor.prompt(&session, "/status").stop_reason(), "end_turn");
}

#[test]
fn it_outlives_garbage_and_ends_with_its_input() {
    let project = Project::loose(&[]);
    let mut agent = Peer::bare(&project, &["acp"]);
    for garbage in [b"not JSON".to_vec(), b"\"\xff\"".to_vec(), vec![b'['; 17 << 20]] {
        agent.send_line(&garbage);
        assert_eq!(agent.next()["error"]["code"], -32700);
    }
    agent.send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}));
    assert_eq!(agent.next()["result"]["protocolVersion"], 1);
    agent.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": 1}}));
    agent.send(json!({"jsonrpc": "2.0", "id": 2, "method": "session/new", "params": {"cwd": 1}}));
    assert_eq!(agent.next()["error"]["code"], -32602);
    assert_eq!(agent.finish(), Some(0));
}

#[test]
fn the_coder_uses_the_editors_own_mcp_server() {
    let mut project = Project::committed(&[]);
    let call =
        json!({"action": "call", "server": "My-server", "tool": "say", "arguments": {"text": "forty-two"}});
    let model = project.script(vec![Step::tool("marina_mcp", call), Step::text("Done.")]);
    let Some(editor) = Editor::start(&project, &["--allow-exec=auto"]) else { return };
    let (script, log) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/mcp/unruly.py"), project.home().join("calls"));
    let server = json!({"name": "My server", "command": "python3", "args": [script, log], "env": []});
    // The first session opens the folder, so the second has to bring its server to a world that is running.
    editor.new_session(&project);
    let opened = editor.request("session/new", json!({"cwd": project.root, "mcpServers": [server]}));
    editor.prompt(&opened.last["result"]["sessionId"], "Ask it");
    assert_has(&results(&model)[0], "forty-two");
    assert_has(&std::fs::read_to_string(log).unwrap(), " say");
}
