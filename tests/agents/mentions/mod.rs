//! Comment threads, and the jobs that a tag starts.

mod agents;
mod jobs;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::Daemon;

fn threads(project: &Project, line: &str) -> Vec<Value> {
    project.reply(line)["data"]["threads"].as_array().unwrap().clone()
}

fn last_message(thread: &Value) -> Value {
    thread["messages"].as_array().unwrap().last().unwrap().clone()
}

/// The message that a tag's job ends with.
fn answer(project: &Project, line: &str) -> Value {
    last_message(&project.reply(line)["data"]["thread"])
}

/// The project itself is one.
fn worktrees(project: &Project) -> usize {
    project.git(&["worktree", "list"]).lines().count()
}

#[test]
fn a_thread_is_pinned_moved_answered_and_resolved() {
    let project = Project::committed(&[("a b.txt", "\u{feff}one\r\ntwo\r\ntwo\r\n"), ("c.txt", "c")]);
    let places = |line| {
        threads(&project, line).iter().map(|thread| fields(thread, &["on", "state"])).collect::<Value>()
    };
    project.ok("comment new \"a b.txt\" --on two --nth 2 --ask -- Is this meant?");
    project.ok("comment new ./c.txt:1 \u{1b}[2J plain");
    let note = project.reply("code observe it is slow")["data"]["id"].as_str().unwrap().to_owned();
    project.ok(&format!("comment new {note} --fyi -- Since Monday."));
    assert_eq!(places("comment list"), json!([["a b.txt:3", "asking"], ["c.txt:1", "open"], [note, "open"]]));
    assert!(!project.marina(&["-c", "comment show 2"]).stdout.contains('\u{1b}'));

    project.ok("comment reply 1 -- Yes.");
    project.ok("comment move #1 \"a b.txt\" --on one");
    assert_eq!(places("marks"), json!([["a b.txt:1", "answered"]]));
    for id in 1..=3 {
        project.ok(&format!("comment resolve {id}"));
    }
    project.ok("comment reply 2 once more");
    assert_eq!((places("marks"), places("comment list --open")), (json!([]), json!([["c.txt:1", "open"]])));

    for (line, why) in [
        ("comment new \"a b.txt\" --on two -- x", "stands 2 times in a b.txt, on the lines 2, 3"),
        ("comment new c.txt:2 -- x", "there is no line 2"),
        ("comment new d.txt -- x", "neither a file of the project nor an artifact"),
        ("comment new ../home -- x", "neither a file"),
        ("comment new c.txt --at c -- x", "Unknown option `--at`"),
        ("comment new c.txt --on -- x", "`--on` needs a value"),
        ("comment new c.txt --", "The text is missing"),
        ("comment reply 9 -- x", "There is no thread 9"),
    ] {
        assert_has(&project.not_ok(line), why);
    }
    assert_eq!(threads(&project, "comment list").len(), 3);
}

#[test]
fn only_the_plain_tag_of_a_person_with_the_gate_starts_a_job() {
    let mut project = Project::committed(&[("a.txt", "a\n")]);
    let model =
        project.script(vec![Step::call(json!({"action": "summary", "text": "It says a. @marina go on"}))]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    let mut bot = daemon.auth(&owner.details("resident invite Bot agent")["token"]);
    owner.ok("resident grant Bot code.mention");

    owner.ok("comment new a.txt -- what is this?");
    owner.ok("comment reply 1 -- > @marina said\n```\n@marina\n```");
    assert_has(&owner.ok("comment reply 1 --fyi -- @marina"), "The tag starts nothing");
    assert_has(&bot.ok("comment reply 1 -- @marina go"), "only a person's plain comment");
    assert_has(&bot.not_ok("comment resolve 1"), "Only a person resolves");
    assert_has(&ada.ok("comment reply 1 -- @marina go"), "resident grant Ada code.mention");
    assert_eq!(
        (model.requests().len(), &owner.details("comment show 1")["thread"]["state"]),
        (0, &json!("open"))
    );

    owner.ok("resident grant Ada code.mention");
    assert_has(&ada.ok("comment reply 1 -- @marina explain"), "queued for Marina's coder, openai/scripted");
    let posted = ada.wait(|frame| frame["data"]["details"]["thread"]["messages"][6].is_object());
    assert_eq!(
        fields(&last_message(&posted["data"]["details"]["thread"]), &["kind", "provenance", "change"]),
        json!(["answer", {"user": "Ada", "harness": "marina", "model": "openai/scripted"}, null])
    );
    assert_eq!(
        (model.requests().len(), &owner.details("comment show 1")["thread"]["state"]),
        (1, &json!("open"))
    );
}

#[test]
fn the_agent_is_never_swapped_and_a_broken_setting_only_switches_mentions_off() {
    for (name, value, why) in [
        ("MARINA_MENTIONS_AGENT", "off", "(MARINA_MENTIONS_AGENT) says so"),
        ("MARINA_MENTIONS_AGENT", "Cursor", "`cursor-agent` is not on PATH"),
        ("MARINA_MENTIONS_AGENT", "clade", "auto, off, marina or one of: claude, codex, cursor"),
        ("MARINA_MENTIONS_CONCURRENCY", "17", "from 1 to 16"),
        ("MARINA_MENTIONS_SUBAGENTS", "some", "MARINA_MENTIONS_SUBAGENTS"),
    ] {
        let mut project = Project::committed(&[("a.txt", "a\n")]);
        let model = project.script(vec![summary()]);
        project.set(name, value);
        assert_has(&project.ok("comment new a.txt -- @marina go"), why);
        assert_has(&project.ok("comment list"), "Mentions: off; ");
        assert!(model.requests().is_empty());
    }
}
