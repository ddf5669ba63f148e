//! Another agent uses a folder's verbs as MCP tools.

use serde_json::{Value, json};

use super::Peer;
use crate::support::project::*;
use crate::support::wire::Daemon;
use crate::world::gates::next_request;

fn client(project: &Project) -> Option<Peer> {
    client_with(project, &[])
}

fn client_with(project: &Project, flags: &[&str]) -> Option<Peer> {
    let arguments = [&["mcp", project.root.to_str().unwrap(), "--name", "Guest"], flags].concat();
    Peer::client(project, include_str!("mcp.mjs"), "@modelcontextprotocol/sdk", &arguments)
}

fn call(client: &Peer, name: &str, arguments: Value) -> Value {
    client.send(json!({"name": name, "arguments": arguments}));
    client.next()
}

#[track_caller]
fn text(answer: &Value, is_error: bool) -> &str {
    assert_eq!(answer["result"]["isError"], is_error, "{answer}");
    answer["result"]["content"][0]["text"].as_str().unwrap()
}

#[test]
fn the_tools_are_the_verbs_that_an_agent_could_use() {
    let project = Project::loose(&[]);
    let Some(usual) = client(&project) else { return };
    usual.send(json!({}));
    assert_eq!(usual.next()["result"]["tools"].as_array().unwrap().len(), 12);
    let any = |line: &str| call(&usual, "marina_command", json!({"command": line}));
    assert_has(text(&any("code observe a note"), false), "Recorded");
    assert_has(text(&any("resident grant Guest code.exec"), true), "not for a visiting agent");
    assert_has(text(&call(&usual, "code_observe", json!({"text": "unlisted"})), false), "Recorded");

    let Some(client) = client_with(&project, &["--tools", "all"]) else { return };
    client.send(json!({}));
    let listed = client.next();
    let tool =
        |name: &str| listed["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
    let is_read_only = |name| tool(name).map(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(
        ["code_read", "code_verify_candidate", "tell", "code_approve", "code_deny", "resident_grant"]
            .map(is_read_only),
        [Some(true), Some(false), Some(false), None, None, None]
    );
    assert_eq!(tool("code_edit").unwrap()["inputSchema"]["required"], json!(["path", "oldText", "newText"]));
    assert_has(call(&client, "resident_grant", json!({}))["error"].as_str().unwrap(), "There is no tool");
}

#[test]
fn awkward_text_reaches_a_file_exactly() {
    let (path, before) = ("it's a:1", "say \"a\" or 'b' -- path:x\n\tnext\n");
    let project = Project::committed(&[(path, before)]);
    let Some(client) = client(&project) else { return };
    let read = call(&client, "code_read", json!({"path": path, "lines": "2-2"}));
    assert_eq!(read["result"]["structuredContent"]["lines"], json!(["\tnext"]), "{read}");
    let found = call(&client, "code_search", json!({"query": "-- path:x"}));
    assert_eq!(read["result"]["structuredContent"]["replyText"], read["result"]["content"][0]["text"]);
    assert_eq!(found["result"]["structuredContent"]["hits"][0]["path"], path, "{found}");

    let (old, new) = ("\"a\" or 'b' -- path:x\n", "\n\" all\ncode undo\n>>>>>>> NEW\n é ");
    text(&call(&client, "code_edit", json!({"path": path, "oldText": old, "newText": new})), false);
    text(
        &call(&client, "code_edit", json!({"path": path, "oldText": "next", "newText": "\n=======\n"})),
        false,
    );
    assert_eq!(project.read(path), before.replace(old, new).replace("next", "\n=======\n"));
    text(&call(&client, "code_write", json!({"path": "empty", "content": ""})), false);
    assert_eq!(project.read("empty"), "");
    text(&call(&client, "code_write", json!({"path": "new file", "content": "\n=======\r\n "})), false);
    assert_eq!(project.read("new file"), "\n=======\r\n ");
}

#[test]
fn a_candidate_verification_answers_with_its_verdict() {
    let project = Project::discount();
    let Some(client) = client(&project) else { return };
    let verdict = || {
        let result = call(&client, "code_verify_candidate", json!({}))["result"].take();
        json!([result["isError"], result["structuredContent"]["status"]])
    };
    assert_eq!(verdict(), json!([true, "failed"]));
    text(&call(&client, "code_edit", json!({"path": "src/lib.rs", "oldText": BUG, "newText": CURE})), false);
    assert_eq!(verdict(), json!([false, "passed"]));
}

#[test]
fn the_folder_is_free_between_calls_and_shared_while_another_marina_has_it() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    let Some(client) = client(&project) else { return };
    text(&call(&client, "tell", json!({"resident": "owner", "text": "while away"})), false);
    assert_has(&project.ok("tell inbox"), "while away");

    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    text(&call(&client, "tell", json!({"resident": "owner", "text": "\"to:\" you"})), false);
    let told = owner.wait(|frame| frame["data"]["message"] == "\"to:\" you");
    assert_eq!(fields(&told["data"], &["senderName", "senderKind"]), json!(["Guest", "agent"]));
}

#[test]
fn the_caller_has_none_of_the_owners_powers() {
    let project = Project::committed(&[("a.txt", "a\n")]);
    let daemon = Daemon::folder(&project, &["--allow-exec=ask"]);
    let mut owner = daemon.owner();
    let Some(client) = client(&project) else { return };
    assert_has(text(&call(&client, "code_read", json!({"path": "../home"})), true), "outside");
    assert_has(
        text(&call(&client, "code_exec_mode", json!({"mode": "auto"})), true),
        "code.exec.unrestricted",
    );
    let held = call(&client, "code_run", json!({"command": "touch made"}));
    assert_has(text(&held, true), &next_request(&mut owner));
    assert!(!project.has("made"));
}

#[test]
fn calls_that_start_together_all_run_once() {
    let project = Project::loose(&[]);
    // With an option that only the folder's holder may give.
    let Some(client) = client_with(&project, &["--allow-exec"]) else { return };
    for number in 0..8 {
        client
            .send(json!({"name": "tell", "arguments": {"resident": "owner", "text": format!("n{number};")}}));
    }
    for _ in 0..8 {
        text(&client.next(), false);
    }
    let inbox = project.ok("tell inbox");
    assert_eq!(
        (0..8).map(|number| inbox.matches(&format!("n{number};")).count()).collect::<Vec<_>>(),
        [1; 8]
    );
}

#[test]
fn it_outlives_garbage_and_ends_with_its_input() {
    let project = Project::loose(&[]);
    let mut server = Peer::bare(&project, &["mcp"]);
    server.send_line(b"not \xff JSON");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    server.send(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
    assert_eq!(server.next()["result"]["serverInfo"]["name"], "marina");
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server.send_line(b"{");
    server.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "who"}}));
    assert_has(text(&server.next(), false), "mcp");
    assert_eq!(server.finish(), Some(0));
    assert_eq!(project.marina(&["mcp"]).code, 0);
    assert_has(&project.marina(&["mcp", "absent"]).stderr, "Cannot open the folder absent");
}
