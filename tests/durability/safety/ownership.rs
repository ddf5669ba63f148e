//! An attempt owns what its own writes and commands changed, and nothing else.

use super::*;
use crate::support::wire::Daemon;

const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n";

fn shares(project: &Project) -> Value {
    let review = project.reply("code review")["data"].take();
    let files: Value = review["files"].as_array().unwrap().iter().map(|file| file["path"].clone()).collect();
    json!([files, review["changedByCommands"], review["changedByOthers"]])
}

#[test]
fn a_file_saved_during_a_task_is_named_in_the_review_and_kept_by_undo() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    project.work(vec![project.saving("ideas.md", "mine", edit("a.txt", "one", "ONE"))]);
    assert_eq!(shares(&project), json!([["a.txt"], [], ["ideas.md"]]));
    assert_has(&project.ok("code review"), "someone else, and kept by an undo: ideas.md");
    project.ok("code undo");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? ideas.md");
}

#[test]
fn a_line_saved_in_the_coders_file_survives_undo() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    let saved = "ONE\ntwo\nthree\nfour\nfive\nsix\nseven\nmine\n";
    project.work(vec![edit("a.txt", "one", "ONE"), project.saving("a.txt", saved, read("a.txt"))]);
    project.ok("code undo");
    assert_eq!(project.read("a.txt"), LINES.replace("eight", "mine"));
}

#[test]
fn a_branch_checked_out_meanwhile_keeps_its_files() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    project.git(&["switch", "-qc", "other"]);
    project.write("theirs.txt", "theirs");
    project.commit();
    project.git(&["switch", "-q", "main"]);
    let root = project.root.clone();
    let switch = move || {
        assert!(
            std::process::Command::new("git")
                .args(["switch", "-q", "other"])
                .current_dir(&root)
                .status()
                .unwrap()
                .success()
        );
    };
    project.work(vec![edit("a.txt", "one", "ONE").before(switch)]);
    project.ok("code undo");
    assert_eq!(
        (project.git(&["status", "--porcelain"]).as_str(), project.read("theirs.txt").as_str()),
        ("", "theirs")
    );
}

#[test]
fn what_changed_during_a_command_is_listed_apart_and_can_be_spared() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    project.work(vec![edit("a.txt", "one", "ONE"), run("sh -c 'echo x > made.txt; echo y > mine.txt'")]);
    assert_eq!(shares(&project), json!([["a.txt", "made.txt", "mine.txt"], ["made.txt", "mine.txt"], []]));
    assert_has(&project.not_ok("code undo spare:other.txt"), "did not change `other.txt`");
    assert_has(&project.ok("code undo spare:mine.txt"), "or never saved): mine.txt");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? mine.txt");
}

#[test]
fn undo_after_a_crash_takes_back_only_the_attempts_work() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    let model = project.script(vec![edit("a.txt", "one", "ONE"), Step::silent()]);
    let mut child = project.start(&["-p", TASK]);
    wait_until("the edit is made", || model.requests().len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    project.write("later.txt", "mine");
    project.ok("code undo");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? later.txt");
}

#[test]
fn a_fresh_run_and_a_kept_one_never_share_a_folder() {
    let project = Project::committed(&[("a.txt", LINES)]);
    for (holder, other) in [(&[][..], &["--fresh"][..]), (&["--fresh"], &[])] {
        let _daemon = Daemon::folder(&project, holder);
        let refused = project.marina(&[other, &["-p", TASK]].concat());
        assert_eq!(refused.code, 1);
        assert_has(&refused.stderr, "already open in this folder");
    }
}

#[test]
fn a_fresh_run_in_a_subfolder_gives_way_to_the_world_of_its_repository() {
    let project = Project::committed(&[("part/a.txt", LINES)]);
    let daemon = Daemon::folder(&project, &[]);
    assert_has(&project.marina(&["--fresh", "-p", TASK, "part"]).stderr, "already open in this folder");
    drop(daemon);
    assert_eq!(project.marina(&["--fresh", "-c", "code files", "part"]).stdout, "a.txt\n");
}

#[test]
fn a_command_that_a_crash_cut_short_owns_nothing_that_changed_afterwards() {
    let mut project = Project::committed(&[("a.txt", LINES)]);
    let _model = project.script(vec![run("sh -c 'echo x > made.txt; sleep 600'")]);
    let mut child = project.start(&["--allow-exec=auto", "-p", TASK]);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    wait_until("Marina has outlived the write", || {
        let Some(made) = modified(&project.root.join("made.txt")) else { return false };
        let state = files_under(&project.journal().with_file_name("folders"));
        state.iter().any(|file| {
            file.ends_with("heartbeat") && modified(file) > Some(made + std::time::Duration::from_millis(100))
        })
    });
    child.kill().unwrap();
    child.wait().unwrap();
    let killed = std::time::SystemTime::now();
    wait_until("the file system's clock has moved on", || {
        project.write("later.txt", "mine");
        modified(&project.root.join("later.txt")) > Some(killed)
    });
    project.ok("code undo");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? later.txt");
}
