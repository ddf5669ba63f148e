//! `marina serve`: the protocol as a well-behaved client meets it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use marina_engine::verb::Verb;
use marina_scripted_model::Step;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const UNATTENDED: &str = "/code do verification:checks owner:unattended budget:600s -- Fix the discount.";

fn notes() -> Project {
    Project::committed(&[("notes.txt", "one\n")])
}

fn coding_events(wire: &Wire, event: &str) -> Vec<Value> {
    wire.seen
        .iter()
        .filter(|frame| frame["data"]["code"]["event"] == event)
        .map(|frame| frame["data"].clone())
        .collect()
}

#[test]
fn a_program_follows_a_run_from_dispatch_to_review() {
    let mut project = Project::discount();
    let _model = project.script(vec![read("missing.rs"), Step::text("Found it.").and(fix()), summary()]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let entered = owner.command("code").output["data"]["code"].take();
    assert_eq!(entered["event"], "code_mode_entered");
    owner.ok(UNATTENDED);
    let result = owner.run_result();
    assert_eq!(
        fields(&result, &["phase", "outcome", "verification", "summary", "taskId", "agent"]),
        json!(["completed", "submitted", "passed", "Done. All tests pass.", 1, "coder1"])
    );

    let lifecycle = coding_events(&owner, "code_lifecycle");
    let row = |data: &Value| {
        json!([data["code"]["phase"], data["code"]["metadata"]["runId"], data["code"]["sessionId"]])
    };
    let expected = ["received", "inspecting", "patching", "verifying", "completed"]
        .map(|phase| json!([phase, result["runId"], entered["sessionId"]]));
    assert_eq!(lifecycle.iter().map(row).collect::<Vec<_>>(), expected);
    let output = coding_events(&owner, "agent_output");
    let kinds = |data: &Value| {
        json!([data["code"]["metadata"]["kind"], data["code"]["metadata"]["activity"]["kind"]])
    };
    assert_eq!(
        output.iter().map(kinds).collect::<Value>(),
        json!([["tool_error", "read"], ["prose", null], ["tool", "edit"], ["tool", "summary"]])
    );
    assert_eq!(output[1]["text"], "Found it.");
    let edit = &output[2]["code"]["metadata"]["activity"];
    assert_eq!(fields(edit, &["label", "path"]), json!(["edit src/lib.rs", "src/lib.rs"]));
    assert!(edit["diff"].as_array().unwrap().contains(&json!(format!("+    Some({CURE})"))), "{edit}");

    let diff = owner.command("/code diff").output["data"]["code"].take();
    assert_eq!(fields(&diff, &["type", "paths"]), json!(["diff", ["src/lib.rs"]]));
    assert_has(diff["content"].as_str().unwrap(), CURE);
    owner.ok(&format!("/code review approve {}", result["runId"].as_str().unwrap()));

    owner.ok("/code verify start");
    let checked = owner.wait(|frame| frame["data"]["code"]["event"] == "verification_finished");
    assert_eq!(
        (&checked["data"]["code"]["status"], checked.get("command_request_id")),
        (&json!("passed"), None)
    );
}

#[test]
fn the_first_frames_name_the_protocol_and_pages_that_exist() {
    let project = notes();
    let daemon = Daemon::shared(&project, &[]);
    let mut ada =
        Wire::open(&daemon.url, &[]).unwrap().entered(json!({"type": "login", "name": "Ada", "model": "m"}));
    assert_eq!(
        fields(
            &ada.session,
            &["text", "name", "commandProtocol", "worldCommandProtocol", "codingTargetProtocol"]
        ),
        json!(["Logged in as Ada.", "Ada", "correlated-v1", "slash-v1", "session-run-v1"])
    );
    let onboarding = ada.wait(|frame| frame["tag"] == "onboarding")["data"]["onboarding"].take();
    assert_eq!(onboarding["entity"], json!({"id": ada.session["entityId"], "name": "Ada"}));
    let actions = onboarding["actions"].as_array().unwrap();
    assert_eq!(
        actions.iter().map(|action| ada.command(action["command"].as_str().unwrap()).ok).collect::<Vec<_>>(),
        [true; 4]
    );

    let welcome = &ada.seen[0]["data"];
    let page = |path: &Value| match daemon.get(path.as_str().unwrap()) {
        (200, body) => body,
        other => panic!("{path}: {other:?}"),
    };
    let parsed = |path: &Value| serde_json::from_str::<Value>(&page(path)).unwrap();
    assert_eq!(parsed(&json!("/health"))["status"], "ok");
    assert_eq!(
        fields(&parsed(&welcome["connect"]), &["protocol", "newResidents"]),
        json!([welcome["protocol"], "login"])
    );
    assert_has(&page(&welcome["skill"]), "- `code verify");
    let schema = parsed(&welcome["schema"]);
    let types = schema["$defs"]["ClientFrame"]["oneOf"].as_array().unwrap().iter();
    assert_eq!(
        types.map(|frame| frame["properties"]["type"]["const"].clone()).collect::<Value>(),
        json!(["login", "auth", "command", "call", "capabilities", "wait", "context_preview", "ping"])
    );
    for field in ada.seen.iter().flat_map(|frame| frame["data"].as_object().unwrap().keys()) {
        assert!(schema["$defs"]["Data"]["properties"].get(field).is_some(), "{field} is not in the schema");
    }
    assert_eq!([daemon.get("/ws").0, daemon.get("/other").0], [426, 404]);
}

#[test]
fn capabilities_hold_every_verb_and_are_sent_once() {
    let project = notes();
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let mut ask = |key: &Value| {
        owner.send(json!({"type": "capabilities", "request_id": "c", "capability_key": key}));
        owner.next(|frame| frame["tag"] == "capabilities")["data"]["capabilities"].take()
    };
    let first = ask(&json!("stale"));
    let commands = first["commands"].as_array().unwrap();
    let forms: Vec<&Value> =
        commands.iter().flat_map(|command| command["forms"].as_array().unwrap()).collect();
    assert_eq!(forms.len(), Verb::all().count());
    let form =
        |start: &str| forms.iter().find(|form| form["syntax"].as_str().unwrap().starts_with(start)).unwrap();
    assert_eq!(form("code run ")["gate"], "code.exec");
    assert_eq!(form("tell <")["inputSchema"]["type"], "object");
    assert_eq!(fields(&ask(&first["key"]), &["request_id", "unchanged", "commands"]), json!(["c", true, []]));
}

#[test]
fn commands_are_answered_in_order_each_with_one_result_and_quit_waits_for_them() {
    let project = notes();
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.wait(|frame| frame["tag"] == "onboarding");
    owner.seen.clear();
    owner.start("code write a.txt\nfirst\n", json!({"cause": "tell:1", "trace_links": []}));
    owner.send(json!({"type": "ping"}));
    owner.start("code read absent.txt", json!({}));
    owner.send(json!({"type": "command", "command": "code read a.txt"}));
    owner.send(json!({"type": "command", "command": "quit"}));
    assert_eq!(owner.until_closed(), Some(1000));
    let row = |frame: &Value| {
        let result = &frame["data"]["command_result"];
        json!([frame["kind"], frame["command_request_id"], result["request_id"], result["ok"]])
    };
    assert_eq!(
        owner.seen.iter().map(row).collect::<Value>(),
        json!([
            ["message", "1", null, null],
            ["system", null, "1", true],
            ["error", "2", null, null],
            ["system", null, "2", false],
            ["message", null, null, null]
        ])
    );
    assert_eq!(owner.seen[3]["data"]["command_result"]["error"], owner.seen[2]["data"]["text"]);
    assert_eq!(owner.seen[4]["data"]["text"], "1|first");
}

#[test]
fn tells_and_chat_arrive_as_data() {
    let project = notes();
    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, mut ben) = (daemon.login("Ada"), daemon.login("Ben"));
    let text = "the \"build\" is \u{1b}[32mgreen";
    ada.ok(&format!("/tell Ben {text}"));
    let tell = ben.wait(|frame| frame["data"]["messageRef"].is_string())["data"].take();
    assert_eq!(
        fields(&tell, &["senderName", "senderKind", "message", "messageRef"]),
        json!(["Ada", "person", text, "tell:1"])
    );
    ada.ok("/channel create ops");
    ben.ok("/channel join ops");
    ada.ok("/channel send ops ready");
    let chat = ben.wait(|frame| frame["tag"] == "channel")["data"].take();
    assert_eq!(fields(&chat, &["senderName", "channel", "message"]), json!(["Ada", "ops", "ready"]));
}

#[test]
fn a_target_reaches_ones_own_session_without_selecting_it() {
    let project = notes();
    let daemon = Daemon::shared(&project, &[]);
    let (mut ada, mut ben) = (daemon.login("Ada"), daemon.login("Ben"));
    let [first, second] =
        ["/code start first", "/code start second"].map(|line| ada.details(line)["session"]["id"].take());
    let aim = |target: Value| json!({"coding_target": target});
    assert!(ada.command_with("/code observe aimed", aim(json!({"sessionId": first}))).ok);
    assert_eq!(ada.details("/code status")["session"]["id"], second);
    assert!(!ada.ok("/code history").contains("aimed"));
    let history = ada.command_with("/code history", aim(json!({"sessionId": first})));
    assert_has(history.output["data"]["text"].as_str().unwrap(), "aimed");

    assert!(!ben.command_with("/code history", aim(json!({"sessionId": first}))).ok);
    for target in [
        json!({"sessionId": first, "runId": "run_0"}),
        json!({"sessionId": first, "runID": "r"}),
        json!({"sessionId": "../x"}),
    ] {
        assert!(!ada.command_with("/code observe astray", aim(target.clone())).ok, "{target}");
    }
}

#[test]
fn a_command_outside_the_allowlist_asks_through_a_frame() {
    let mut project = notes();
    let _model =
        project.script(vec![Step::call(json!({"action": "run", "command": "touch made.txt"})), summary()]);
    let daemon = Daemon::folder(&project, &["--allow-exec"]);
    let mut owner = daemon.owner();
    owner.ok("/code do -- Make the file.");
    let asked = owner.wait(|frame| frame["data"]["execApproval"].is_object())["data"]["execApproval"].take();
    assert_eq!(
        fields(&asked, &["argv", "cwd", "rendered"]),
        json!([["touch", "made.txt"], project.root, "touch made.txt"])
    );
    assert!(!project.has("made.txt"));
    owner.ok(&format!("/code exec-approve {}", asked["token"].as_str().unwrap()));
    wait_until("the command has run", || project.has("made.txt"));
}

#[test]
fn a_token_works_once_and_outlasts_a_kill() {
    let project = notes();
    let daemon = Daemon::shared(&project, &[]);
    let first = daemon.login("Ada").session;
    let mut ada = daemon.auth(&first["token"]);
    ada.ok("/code observe acknowledged");
    drop(daemon);

    let daemon = Daemon::shared(&project, &[]);
    for frame in [
        json!({"type": "auth", "token": first["token"]}),
        json!({"type": "login", "name": "ADA"}),
        json!({"type": "login", "name": "owner"}),
    ] {
        assert_eq!(daemon.connect().enter(frame)["kind"], "auth_error");
    }
    let mut again = daemon.auth(&ada.session["token"]);
    assert_eq!(again.session["entityId"], first["entityId"]);
    assert_has(&again.ok("/code history"), "acknowledged");
    assert_has(&project.marina(&["journal", "log", "--world", "--json"]).stdout, "acknowledged");
    assert_eq!(again.enter(json!({"type": "login", "name": "Second"}))["kind"], "auth_error");
    assert!(!daemon.log().contains(again.session["token"].as_str().unwrap()));

    daemon.owner().ok("/resident reset Ada");
    assert_eq!(again.until_closed(), Some(1008));
}

#[test]
fn a_folder_server_announces_itself_and_ends_with_its_input() {
    let project = notes();
    let mut daemon = Daemon::folder(&project, &["--fresh"]);
    let url = daemon.announced["url"].as_str().unwrap();
    let expected = json!({
        "protocol": "marina.local.v1", "url": url, "http": url.replace("ws:", "http:"), "name": "owner",
        "pid": daemon.child.id(), "folder": project.root,
    });
    assert_eq!(daemon.announced, expected);
    assert_eq!(daemon.get(&format!("{}/health", url.strip_prefix(&daemon.url).unwrap())).0, 200);
    assert_eq!(daemon.connect().enter(json!({"type": "login", "name": "owner"}))["kind"], "auth_error");
    assert_eq!(Wire::open(&format!("{}/{}/ws", daemon.url, "0".repeat(32)), &[]).err(), Some(404));
    daemon.owner().ok("/code observe thrown away");

    drop(daemon.child.stdin.take());
    assert_eq!(daemon.child.wait().unwrap().code(), Some(0));
    assert!(!project.ok("code history").contains("thrown away"));
}

#[test]
fn a_signal_ends_runs_and_tells_their_clients_before_closing() {
    let mut project = notes();
    let model = project.script(vec![Step::silent()]);
    let mut daemon = Daemon::shared(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("/code do -- think");
    wait_until("the model is asked", || model.requests().len() == 1);
    assert_eq!(daemon.stop(), Some(0));
    assert_eq!(fields(&owner.run_result(), &["phase", "outcome"]), json!(["failed", "cancelled"]));
    assert_eq!(owner.until_closed(), Some(1001));
    assert_has(&daemon.log(), "logged in resident=\"owner\"");
}

#[test]
fn under_nohup_it_outlives_its_terminal_and_its_log() {
    let project = notes();
    let mut command = project.program("nohup");
    command.args([env!("CARGO_BIN_EXE_marina"), "serve", "--listen", "127.0.0.1:0"]);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    drop(child.stderr.take());
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    let exited = project.marina(&["connect", "--url", first.rsplit(' ').next().unwrap(), "-c", "who"]);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!((exited.code, child.wait().unwrap().code()), (0, Some(0)), "{exited:?}");
}

#[test]
fn the_shared_world_opens_sessions_in_its_default_root() {
    let mut project = Project::loose(&[("a/x", ""), ("b/inner/x", "")]);
    project.set("MARINA_CODE_ROOTS", "a, ./b");
    let workspace = |project: &Project| {
        Daemon::shared(project, &[]).owner().details("/code start")["session"]["workspace"].take()
    };
    assert_eq!(workspace(&project), json!(project.root.join("a")));
    project.set("MARINA_CODE_DEFAULT_ROOT", "a/../b/inner");
    assert_eq!(workspace(&project), json!(project.root.join("b/inner")));
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let project = notes();
    let refusal = |settings: &[(&str, &str)], listen: &str| {
        let mut command = project.program(env!("CARGO_BIN_EXE_marina"));
        let output =
            command.envs(settings.iter().copied()).args(["serve", "--listen", listen]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    for (name, value, expected) in [
        ("MARINA_CODE_ROOTS", ".,absent", "folders that exist (absent:"),
        ("MARINA_CODE_DEFAULT_ROOT", "notes.txt", "not a directory"),
        ("MARINA_AUTONOMY", "wild", "one of: guarded, earned, open"),
        ("MARINA_COMMAND_RATE", "0", "above 0, or unlimited"),
    ] {
        let said = refusal(&[(name, value)], "127.0.0.1:0");
        assert_has(&said, name);
        assert_has(&said, expected);
    }
    let outside = [("MARINA_CODE_ROOTS", "."), ("MARINA_CODE_DEFAULT_ROOT", "..")];
    assert_has(&refusal(&outside, "127.0.0.1:0"), "inside one of MARINA_CODE_ROOTS");

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_has(&refusal(&[], &address), &format!("Cannot listen on {address}: Address already in use"));
    let daemon = Daemon::shared(&project, &[]);
    assert_has(
        &refusal(&[], "127.0.0.1:0"),
        &format!("already being served, by process {}", daemon.child.id()),
    );
}
