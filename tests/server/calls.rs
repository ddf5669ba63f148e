//! The `call` frame: a verb and its fields, of which nothing is parsed.

use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Answer, Daemon, Wire};

/// No line can say this edit, since its text holds the marker between an edit's two texts.
const UNDERLINED: &str = "A \"title\" 'here'\r\n=======\r\n-- all";

fn call(wire: &mut Wire, verb: &str, fields: Value) -> Answer {
    let id = format!("call {}", wire.seen.len());
    wire.send(json!({"type": "call", "verb": verb, "fields": fields, "request_id": id}));
    wire.finish(&id)
}

fn text(answer: &Answer) -> &str {
    answer.output["data"]["text"].as_str().unwrap()
}

#[test]
fn a_held_call_is_shown_whole_and_runs_unchanged_after_a_restart() {
    let project = Project::committed(&[("notes.rst", "Title\r\n")]);
    let mut daemon = Daemon::folder(&project, &[]);
    let mut guest = daemon.login("bo");
    daemon.owner().ok("resident admit bo");
    let held = call(
        &mut guest,
        "code edit",
        json!({"path": "notes.rst", "oldText": "Title", "newText": UNDERLINED}),
    );
    let id = held.output["data"]["details"]["request"]["id"].as_str().unwrap();
    assert!(!held.ok);
    daemon.stop();

    let shown = project.reply(&format!("code approval show {id}"));
    assert_eq!(shown["data"]["text"], format!("code edit notes.rst Title {}", json!(UNDERLINED)));
    project.ok(&format!("code approve {id}"));
    assert_eq!(project.read("notes.rst"), format!("{UNDERLINED}\r\n"));
}

#[test]
fn a_call_is_refused_by_name_and_a_guest_cannot_name_checks() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let _model = project.script(vec![summary()]);
    let daemon = Daemon::folder(&project, &[]);
    let (mut owner, mut guest) = (daemon.owner(), daemon.login("bo"));
    assert_eq!(
        text(&call(&mut owner, "code reed", json!({}))),
        "There is no verb `code reed`. Nothing was done."
    );
    assert!(call(&mut owner, "who", Value::Null).ok);
    assert_has(text(&call(&mut owner, "code read", json!({"file": "a.txt"}))), "It takes: path, lines.");

    owner.ok("resident admit bo");
    owner.ok("resident grant bo code.exec");
    owner.ok("resident grant bo agent.spawn");
    let held = call(&mut guest, "code do", json!({"text": "Go", "checks": ["touch ran"]}));
    let request = &held.output["data"]["details"]["request"];
    assert_eq!(
        fields(request, &["gates", "headline"]),
        json!([["code.exec.unrestricted"], "code do checks:[\"touch ran\"] -- Go"])
    );
}

#[test]
fn each_verb_names_its_fields_and_replies_that_the_schema_has() {
    let project = Project::committed(&[]);
    let daemon = Daemon::shared(&project, &[]);
    let schema: Value = serde_json::from_str(&daemon.get("/api/protocol").1).unwrap();
    let mut wire = daemon.connect();
    wire.send(json!({"type": "capabilities", "request_id": "1"}));
    let listed = wire.wait(|frame| frame["tag"] == "capabilities");
    let commands = listed["data"]["capabilities"]["commands"].as_array().unwrap();
    let mut forms = commands.iter().flat_map(|command| command["forms"].as_array().unwrap());
    let read = forms.find(|form| form["verb"] == "code read").unwrap();
    assert_eq!((&read["inputSchema"]["required"], &read["replies"]), (&json!(["path"]), &json!(["Excerpt"])));
    assert_eq!(schema["replies"]["Excerpt"]["$ref"], "#/$defs/Excerpt");
    assert_eq!(schema["$defs"]["Excerpt"]["required"], json!(["path", "firstLine", "lines", "totalLines"]));
}
