//! What the owner is shown of an edit, and which paths it is said to touch.

use std::fs;
use std::os::unix::fs::symlink;

use marina_engine::agents::native::{Edit, Runtime};
use serde_json::{Value, json};

use crate::bad_programs::READY;
use crate::protocols::CODEX_READY;
use crate::rig::Rig;

async fn shown(rig: &Rig, messages: &[Value]) -> Option<Edit> {
    fs::write(rig.root.join("messages"), messages.iter().map(|line| format!("{line}\n")).collect::<String>())
        .unwrap();
    let mut running = rig.start().prompt("Edit.");
    let (_, permission) = running.asks().await;
    running.dismiss().await;
    permission.edit
}

fn fake(runtime: Runtime, handshake: &str) -> Rig {
    Rig::fake(runtime, &format!("{handshake}cat ../messages; exec sleep 600"))
}

async fn claude(rig: &Rig, tool: &str, input: Value) -> Option<Edit> {
    let request = json!({"subtype": "can_use_tool", "tool_name": tool, "input": input});
    shown(rig, &[json!({"type": "control_request", "request_id": "r", "request": request})]).await
}

fn edit(diff: &str, caveat: Option<&str>, paths: &[&str]) -> Option<Edit> {
    Some(Edit {
        diff: diff.into(),
        caveat: caveat.map(Into::into),
        paths: paths.iter().map(|&path| path.into()).collect(),
    })
}

#[tokio::test]
async fn several_replacements_make_one_diff() {
    let edits =
        json!([{"old_string": "one", "new_string": "1"}, {"old_string": "1\nt", "new_string": "1\nT"}]);
    let shown =
        claude(&fake(Runtime::Claude, READY), "MultiEdit", json!({"file_path": "a.txt", "edits": edits}))
            .await;
    let diff = "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n-one\n-two\n+1\n+Two\n three\n";
    assert_eq!(shown, edit(diff, None, &["a.txt"]));
}

#[tokio::test]
async fn absent_text_is_shown_as_requested() {
    let input = json!({"file_path": "a.txt", "old_string": "four", "new_string": "4"});
    let diff = "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-four\n+4\n";
    let caveat =
        "a.txt could not be compared: the text to replace is not in it. This is the requested replacement.";
    assert_eq!(
        claude(&fake(Runtime::Claude, READY), "Edit", input).await,
        edit(diff, Some(caveat), &["a.txt"])
    );
}

#[tokio::test]
async fn paths_are_where_the_write_would_land() {
    let rig = fake(Runtime::Claude, READY);
    for (target, link) in [("../home", "out"), ("../home/unborn", "dangling"), ("loop", "loop")] {
        symlink(target, rig.root.join("project").join(link)).unwrap();
    }
    let outside = |path| rig.root.join(path).display().to_string();
    for (path, expected) in [
        ("new/../deep/b.txt", Some(vec!["deep/b.txt".into()])),
        ("../b.txt", Some(vec![outside("b.txt")])),
        ("out/new/b.txt", Some(vec![outside("home/new/b.txt")])),
        ("dangling", Some(vec![outside("home/unborn")])),
        ("out/../b.txt", Some(vec!["b.txt".into(), outside("b.txt")])),
        ("loop", None),
        ("~/b.txt", None),
    ] {
        let shown = claude(&rig, "Write", json!({"file_path": path, "content": "new\n"})).await;
        assert_eq!(shown.map(|edit| edit.paths), expected, "{path}");
    }
}

#[tokio::test]
async fn a_patch_names_both_ends_of_a_move_and_a_wider_grant_is_no_edit() {
    let rig = fake(Runtime::Codex, CODEX_READY);
    let changes = json!([
        {"path": "a.txt", "kind": {"type": "update", "move_path": "b.txt"}, "diff": "@@ -1 +1 @@\n-one\n+1\n\n\nMoved to: b.txt"},
        {"path": "c.txt", "kind": {"type": "add"}, "diff": "new\n"},
    ]);
    let started = json!({"method": "item/started", "params": {"item": {"type": "fileChange", "id": "i", "changes": changes}}});
    let ask = |root| json!({"id": 0, "method": "item/fileChange/requestApproval", "params": {"itemId": "i", "grantRoot": root}});
    let diff = "diff --git a/a.txt b/b.txt\n--- a/a.txt\n+++ b/b.txt\n@@ -1,3 +1,3 @@\n-one\n+1\n two\n three\n\
                diff --git a/c.txt b/c.txt\n--- /dev/null\n+++ b/c.txt\n@@ -0,0 +1 @@\n+new\n";
    assert_eq!(
        shown(&rig, &[started.clone(), ask(None)]).await,
        edit(diff, None, &["a.txt", "b.txt", "c.txt"])
    );
    assert_eq!(shown(&rig, &[started, ask(Some("/"))]).await, None);
}
