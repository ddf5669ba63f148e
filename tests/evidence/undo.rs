//! Taking an attempt back.

use std::os::unix::fs::PermissionsExt;

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

const TEXT: &str = "one\r\ntwo\r\nthree\r\nfour\r\nfive\r\nsix\r\n";

/// After an attempt that edited, wrote, and by a command made, deleted and changed the mode of files.
fn worked() -> Project {
    let mut project = Project::committed(&[("a.txt", TEXT), ("gone.txt", "kept"), ("tool.sh", "")]);
    project.write("mine.txt", "from before");
    let command = Step::call(
        json!({"action": "run", "command": "sh -c 'rm gone.txt; echo made > made.txt; chmod +x tool.sh'"}),
    );
    let _model = project.script(vec![
        edit("a.txt", "one", "ONE"),
        write("new/b.txt", "b"),
        command,
        Step::text("Done."),
    ]);
    assert_eq!(project.marina(&["--allow-exec=auto", "-c", "code do Change things"]).code, 0);
    project
}

#[test]
fn undo_takes_back_edits_and_what_commands_did_and_keeps_later_edits() {
    let project = worked();
    project.write("a.txt", project.read("a.txt").replace("six", "SIX"));
    project.write("later.txt", "mine");
    let reply = project.ok("code undo");
    assert_eq!(
        [project.read("a.txt"), project.read("gone.txt")],
        [TEXT.replace("six", "SIX"), "kept".to_owned()]
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "M a.txt\n?? later.txt\n?? mine.txt");
    assert_eq!(project.root.join("tool.sh").metadata().unwrap().permissions().mode() & 0o111, 0);
    assert_has(&project.not_ok("code undo"), "left to undo");

    project.ok(reply.rsplit(": ").next().unwrap());
    assert_eq!((project.read("made.txt").as_str(), project.has("gone.txt")), ("made\n", false));
}

#[test]
fn an_overlapping_later_edit_stops_the_whole_undo() {
    let project = worked();
    project.write("a.txt", TEXT.replace("one", "uno"));
    project.write("new/b.txt", "b and more");
    let before = project.git(&["status", "--porcelain"]);
    assert_has(&project.not_ok("code undo"), "in: a.txt, new/b.txt.");
    assert_eq!((project.git(&["status", "--porcelain"]), project.has("made.txt")), (before, true));
}

#[test]
fn a_new_file_where_the_attempt_deleted_one_is_an_overlap() {
    let project = worked();
    project.write("gone.txt", "written anew");
    assert_has(&project.not_ok("code undo"), "in: gone.txt.");
    project.write("gone.txt", "kept");
    project.ok("code undo");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? mine.txt");
}

#[test]
fn each_undo_goes_one_attempt_back_without_git_too_and_the_coder_is_told() {
    let mut project = Project::loose(&[("a.txt", "0")]);
    let done = || Step::text("Done.");
    let model =
        project.script(vec![edit("a.txt", "0", "1"), done(), done(), edit("a.txt", "1", "2"), done()]);
    ["One", "Nothing", "Two"].iter().for_each(|task| drop(project.ok(&format!("code do {task}"))));
    for text in ["1", "0"] {
        project.ok("code undo");
        assert_eq!(project.read("a.txt"), text);
    }
    project.ok("code do Next");
    assert_has(&model.heard(), "undone, so its changes are gone");
}

#[test]
fn edits_made_while_the_coder_only_planned_are_not_undone() {
    let mut project = Project::committed(&[("a.txt", "old")]);
    let file = project.root.join("a.txt");
    let _model =
        project.script(vec![Step::text("A plan.").before(move || std::fs::write(&file, "mine").unwrap())]);
    project.ok("code do mode:plan -- How?");
    assert_has(&project.not_ok("code undo"), "left to undo");
    assert_eq!(project.read("a.txt"), "mine");
}
