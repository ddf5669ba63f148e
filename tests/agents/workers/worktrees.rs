//! Worktrees, merges and races.

use std::path::PathBuf;

use serde_json::json;

use super::*;

/// A worker for Marina's own coder needs no other program.
fn spawn(project: &Project, name: &str) -> PathBuf {
    project.reply(&format!("code agents spawn marina {name}"))["data"]["worker"]["directory"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_merge_is_three_way_and_a_conflict_changes_nothing() {
    let mut project = Project::committed(&[("a.txt", "1\n2\n3\n4\n5\n6\n7\n"), ("gone.txt", "x\n")]);
    let _model = project.script(vec![summary()]);
    project.write("a.txt", "mine\n2\n3\n4\n5\n6\n7\n");
    assert_has(&project.ok("code agents spawn marina rival"), "without your uncommitted changes to 1 file");
    let (index, worktree) =
        (std::fs::read(project.root.join(".git/index")).unwrap(), spawn(&project, "helper"));
    assert_has(&project.not_ok("code merge helper"), "holds nothing that was not merged");

    std::fs::write(worktree.join("a.txt"), "theirs\n2\n3\n4\n5\n6\n7\n").unwrap();
    std::fs::write(worktree.join("new é.txt"), "new\n").unwrap();
    std::fs::remove_file(worktree.join("gone.txt")).unwrap();
    assert_has(&project.not_ok("code merge helper"), "other changes at the same places in: a.txt");
    assert_eq!((project.has("new é.txt"), project.has("gone.txt")), (false, true));
    assert_has(
        &project.ok("code agents end helper"),
        "has work that the project lacks; `code merge helper` takes it",
    );

    std::fs::write(worktree.join("a.txt"), "1\n2\n3\n4\n5\n6\ntheirs\n").unwrap();
    assert_has(&project.ok("code merge helper"), "3 files · +2 −2");
    assert_eq!(
        (project.read("a.txt").as_str(), project.has("new é.txt"), project.has("gone.txt")),
        ("mine\n2\n3\n4\n5\n6\ntheirs\n", true, false)
    );
    assert_eq!(std::fs::read(project.root.join(".git/index")).unwrap(), index);
    assert_has(&project.ok("code agents end helper"), "no worktree any more");
    assert!(!worktree.exists());
}

#[test]
fn a_merge_that_was_taken_back_can_be_made_again_and_keeps_its_worktree() {
    let mut project = Project::committed(&[("a.txt", "old\n")]);
    let _model = project.script(vec![summary()]);
    let worktree = spawn(&project, "helper");
    for text in ["first\n", "second\n"] {
        let before = project.read("a.txt");
        std::fs::write(worktree.join("a.txt"), text).unwrap();
        project.ok("code merge helper");
        assert_has(&project.not_ok("code merge helper"), "holds nothing that was not merged");
        project.write("a.txt", before);
        assert_has(&project.ok("code agents end helper"), "has work that the project lacks");
        let shown = project.marina(&[
            "-c",
            "code agents use helper",
            "-c",
            "code merge helper",
            "-c",
            "code write here\n1",
        ]);
        assert_eq!(
            (project.read("a.txt").as_str(), worktree.join("here").exists()),
            (text, false),
            "{shown:?}"
        );
        std::fs::remove_file(project.root.join("here")).unwrap();
    }
    std::fs::remove_dir_all(&worktree).unwrap();
    assert_has(&project.ok("code agents end helper"), "no worktree any more");
}

#[test]
fn ignored_files_are_neither_removed_nor_passed_over_in_silence() {
    let mut project = Project::committed(&[(".gitignore", "*.out\nnode_modules\n")]);
    let _model = project.script(vec![summary()]);
    let worktree = spawn(&project, "helper");
    std::fs::create_dir(worktree.join("node_modules")).unwrap();
    for name in ["result.out", "node_modules/package.js", "plain.txt"] {
        std::fs::write(worktree.join(name), "theirs\n").unwrap();
    }
    let merged = project.marina(&["-c", "code merge helper"]);
    assert_has(&(merged.stdout + &merged.stderr), "Ignored files are not merged: result.out.");
    assert_has(&project.ok("code agents end helper"), "which no merge covers: result.out. It stays");

    project.write("result.out", "mine\n");
    std::fs::write(worktree.join(".gitignore"), "node_modules\n").unwrap();
    assert_has(&project.not_ok("code merge helper"), "at the same places in: result.out");
    assert_eq!(project.read("result.out"), "mine\n");
}

#[test]
fn a_worktree_with_a_commit_or_with_changes_beside_the_workspace_stays() {
    let mut project = Project::committed(&[("app/a.txt", "a\n"), ("lib/b.txt", "b\n")]);
    let _model = project.script(vec![summary()]);
    project.root.push("app");
    let (beside, committed) = (spawn(&project, "beside"), spawn(&project, "committed"));
    assert!(beside.join("a.txt").exists());
    std::fs::write(beside.join("../lib/b.txt"), "work\n").unwrap();
    project.git(&["-C", committed.to_str().unwrap(), "commit", "-q", "--allow-empty", "-m", "work"]);
    assert_has(&project.ok("code agents end beside"), "files that no merge covers");
    assert_has(&project.ok("code agents end committed"), "commits of its own");
    assert!(beside.exists() && committed.exists());
}

#[test]
fn without_a_commit_there_is_no_worktree() {
    let mut project = Project::loose(&[("a.txt", "a\n")]);
    let _model = project.script(vec![summary()]);
    project.git(&["init", "-q"]);
    assert_has(
        &project.not_ok("code agents spawn marina"),
        "A worktree needs a Git repository with a commit",
    );
    assert_eq!(project.reply("code agents")["data"]["workers"], json!([]));
}

#[test]
fn the_first_agent_has_the_folder_and_the_next_a_worktree_and_they_hear_each_other() {
    for_each(&[Agent::Claude], |claude, mut project| {
        let steps = vec![claude.world("tell reviewer please look"), Step::text("Asked.")];
        let model = ScriptedModel::cast(vec![
            ("ask the reviewer", steps),
            ("please look", vec![Step::text("Looks fine.")]),
        ]);
        project.env.extend(claude.set_up(&model, project.home()));
        let mut child = project.start(&["--agent", "claude"]);
        let mut input = child.stdin.take().unwrap();
        std::io::Write::write_all(&mut input, b"/spawn claude reviewer\nask the reviewer\n").unwrap();
        wait_until("it has the folder", || model.heard().contains("ask the reviewer"));
        wait_until("the reviewer answers", || {
            project.marina(&["route", "reviewer"]).stdout.contains("said: Looks fine.")
        });
        let workers = project.reply("code agents")["data"]["workers"].take();
        assert_eq!(
            [0, 1].map(|at| fields(&workers[at], &["name", "isInWorktree"])),
            [json!(["claude1", false]), json!(["reviewer", true])]
        );
        drop(input);
        assert_has(&Exited::of(child).stdout, "reviewer: Looks fine.");
    });
}

#[test]
fn a_race_verifies_each_result_and_the_owner_merges_one() {
    if !available(&["sh", "-c", "command -v codex"]) {
        return;
    }
    for_each(&[Agent::Claude], |claude, mut project| {
        let ((bug, cure), path) = (lines(), std::path::Path::new("src/lib.rs"));
        let _coder = project.script(vec![fix(), summary()]);
        let meddling = vec![claude.world("tell codex1 undo it"), Step::text("It looks right to me.")];
        let meddler = script(&mut project, claude, meddling);
        let _codex = script(
            &mut project,
            Agent::Codex,
            vec![Agent::Codex.edit(path, &bug, &cure), Step::text("Mended.")],
        );
        let race = project.reply("code race Fix the discount with care with marina,claude,codex");
        let racers = race["data"]["racers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|racer| fields(racer, &["name", "verdict", "files"]));
        assert_eq!(
            racers.collect::<Vec<_>>(),
            [
                json!(["marina1", "verified", 1]),
                json!(["claude1", "unverified", 0]),
                json!(["codex1", "verified", 1])
            ],
            "{race}"
        );
        assert_has(race["text"].as_str().unwrap(), "Worker   Verdict     Proof");
        assert_eq!(project.read("src/lib.rs"), BROKEN);
        assert_has(&meddler.heard(), "In a race each works alone");
        assert_has(&project.marina(&["-c", "code agents use codex1", "-c", "code diff"]).stdout, &cure);
        project.ok("code merge codex1");
        assert_eq!(project.read("src/lib.rs"), BROKEN.replace(BUG, CURE));
    });
}

#[test]
fn a_race_is_refused_whole_or_stopped_whole() {
    let mut project = Project::discount();
    let model = project.script(vec![Step::silent()]);
    assert_has(&project.not_ok("code race Fix it with marina,acp:absent"), "`absent` is not on PATH");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    let shown = project.piped(&[], "/race Fix it with marina,marina\n/stop\n").stdout;
    assert_has(&shown, "Stopped what was running.");
    assert_eq!(shown.matches(" cancelled ").count(), 2, "{shown}{}", model.heard());
}

#[test]
fn a_worktree_borrows_what_is_installed_and_its_checks_run_its_own_source() {
    if !available(&["node", "--version"]) || !available(&["python3", "-m", "venv", "--help"]) {
        return;
    }
    let python = "import unittest, helper, shop\nclass T(unittest.TestCase):\n    def test_a(self): self.assertEqual(shop.N, helper.N)\n";
    let node =
        "require('node:test')('a', () => require('node:assert').equal(require('./shop'), require('helper')))";
    let venv = r#"python3 -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages)
        echo N = 2 >$site/helper.py; echo "$PWD/src" >$site/editable.pth"#;
    let modules = "mkdir -p node_modules/helper; echo module.exports = 2 >node_modules/helper/index.js";
    for (manifest, test, source, install) in [
        (("pyproject.toml", ""), ("tests/test_a.py", python), ("src/shop.py", "N = 1\n"), venv),
        (
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ("a.test.js", node),
            ("shop.js", "module.exports = 1"),
            modules,
        ),
    ] {
        let mut project =
            Project::committed(&[manifest, test, source, (".gitignore", ".venv/\nnode_modules/\n")]);
        assert!(project.program("sh").args(["-ec", install]).status().unwrap().success());
        let _model = project.script(vec![summary()]);
        let worktree = spawn(&project, "helper");
        std::fs::write(worktree.join(source.0), source.1.replace('1', "2")).unwrap();
        for line in ["code verify", "code verify candidate"] {
            let exited = project.marina(&["-c", "code agents use helper", "-c", line]);
            assert_eq!(exited.code, 0, "{exited:?}");
            assert_has(&exited.stdout, "1 passed");
        }
        assert!(!project.ok("code merge helper").contains("Ignored files"));
        assert_has(&project.ok("code agents end helper"), "no worktree any more");
        assert_eq!(project.reply("code verify")["data"]["status"], "passed");
    }
}
