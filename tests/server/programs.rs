//! What programs that were written for the TypeScript Marina's SDKs rely on.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

#[test]
fn under_the_folders_secret_a_program_comes_back_by_its_name_and_a_person_does_not() {
    let project = Project::discount();
    let daemon = Daemon::folder(&project, &[]);
    let enter = |mut wire: Wire, name: &str, principal: &str| {
        wire.enter(json!({"type": "login", "name": name, "principal": principal}))["kind"] == "system"
    };
    let secret = || Wire::open(daemon.announced["url"].as_str().unwrap(), &[]).unwrap();
    assert!(
        enter(secret(), "bot", "agent")
            && enter(secret(), "BOT", "agent")
            && enter(secret(), "Ada", "person")
    );
    assert!(!enter(secret(), "Ada", "agent") && !enter(daemon.connect(), "bot", "agent"));
}

#[test]
fn a_tell_is_echoed_with_a_time_before_its_delivery() {
    let project = Project::discount();
    let daemon = Daemon::folder(&project, &[]);
    let (mut owner, mut bo) = (daemon.owner(), daemon.login("bo"));
    owner.ok("tell BO ping");
    let [echo, letter] = [&mut owner, &mut bo].map(|wire| wire.wait(|frame| frame["tag"] == "tell"));
    assert_eq!(fields(&echo["data"], &["text", "senderName"]), json!(["You tell bo: ping", null]));
    assert!(echo["timestamp"].as_i64() <= letter["timestamp"].as_i64());
}

#[test]
fn a_filled_form_is_a_command_and_the_small_questions_are_answered() {
    let mut project = Project::discount();
    let _model = project.script(vec![summary()]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.send(json!({"type": "capabilities", "request_id": "c"}));
    let all = owner.wait(|frame| frame["tag"] == "capabilities")["data"]["capabilities"]["commands"].take();
    let forms: Vec<_> =
        all.as_array().unwrap().iter().flat_map(|own| own["forms"].as_array().unwrap()).collect();
    let line = |label: &str, values: Value| {
        join(&forms.iter().find(|form| form["label"] == label).unwrap()["parts"], &values)
    };
    let task = line("code do", json!({"mode": "mode:plan", "text": "budget:1m is a word here"}));
    assert_eq!(task, "code do mode:plan -- budget:1m is a word here");
    owner.ok(&line("note", json!({"text": "deploys run from main"})));
    owner.ok(&task);
    assert_eq!(owner.run_result()["outcome"], "submitted");

    assert_eq!(owner.details("note list")["memories"].as_array().unwrap().len(), 1);
    owner.send(json!({"type": "context_preview", "request_id": "p", "options": {"query": "deploys"}}));
    let preview = owner.wait(|frame| frame["tag"] == "context_preview")["data"]["context_preview"].take();
    assert_eq!(preview["context"]["memories"][0]["text"], "deploys run from main", "{preview}");
    assert_eq!(owner.ok("look OWNER"), "owner is a person, and is here.");
    let shapes = ["code read src/lib.rs", "code files", "code status"];
    let shapes = shapes.map(|line| owner.command(&format!("/{line}")).output["data"]["code"]["type"].take());
    assert_eq!(shapes, ["file", "list", "status"]);
    assert!(serde_json::from_str::<Value>(&daemon.get("/api/setup-status").1).unwrap()["pid"].is_u64());
}

/// Leaves out each group that lacks a value.
fn join(parts: &Value, values: &Value) -> String {
    let word = |part: &Value| match (part["literal"].as_str(), part["field"].as_str(), part["group"].as_str())
    {
        (Some(literal), ..) => Some(literal.to_owned()),
        (_, Some(field), _) => Some(values[field].as_str().unwrap().to_owned()),
        (.., group) => values.get(group?).map(|_| join(&part["children"], values)),
    };
    parts.as_array().unwrap().iter().filter_map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_unattended_run_reports_its_phases_and_asks_the_program_that_owns_it() {
    let mut project = Project::discount();
    let outside = Step::tool("shell", json!({"command": "git tag v1", "outside": true}));
    let _model = project.script(vec![read("src/lib.rs"), fix(), outside, summary()]);
    let daemon = Daemon::folder(&project, &["--allow-exec"]);
    let mut owner = daemon.owner();
    owner.ok("code do verification:checks owner:unattended -- Mend it");
    let asked = owner.wait(|frame| frame["data"]["execApproval"].is_object())["data"]["execApproval"].take();
    assert_eq!(asked["rendered"], "git tag v1");
    owner.ok(&format!("code exec-approve {}", asked["token"].as_str().unwrap()));
    assert_eq!(
        (owner.run_result()["verification"].take(), project.git(&["tag"])),
        (json!("passed"), "v1".to_owned())
    );
    let phases: Vec<_> =
        owner.seen.iter().filter_map(|frame| frame["data"]["code"]["phase"].as_str()).collect();
    assert_eq!(
        phases,
        ["received", "inspecting", "patching", "awaiting_approval", "patching", "verifying", "completed"]
    );
}
