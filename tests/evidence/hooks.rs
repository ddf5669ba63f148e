//! `marina check --install`, with real Git and the real agents. Those have a temporary home and a loopback model.

use std::process::Stdio;

use marina_scripted_model::{Agent, ScriptedModel, Step};

use super::reach::REFUND;
use super::shop::*;
use crate::support::project::*;

#[test]
fn the_change_is_shown_first_and_keeps_the_other_settings() {
    let project = Project::committed(&[(".claude/settings.local.json", "\u{feff}{\"model\": \"opus\"}\r\n")]);
    let shown = project.marina(&["check", "--install", "Claude", "--allow-untested"]);
    assert_eq!((shown.code, project.git(&["status", "--porcelain"])), (1, String::new()));
    assert_has(&shown.stdout, "check --hook claude --allow-untested");
    for flags in [&["--allow-untested"][..], &[]] {
        assert_eq!(project.marina(&[&["check", "--install", "claude", "--yes"], flags].concat()).code, 0);
    }
    let settings = project.read(".claude/settings.local.json");
    assert_eq!(["opus", "--hook", "untested"].map(|word| settings.matches(word).count()), [1, 1, 0]);

    project.write(".git/hooks/pre-push", "#!/bin/sh\nmake lint\n");
    assert_has(&project.marina(&["check", "--install", "git", "--yes"]).stderr, "it is a hook of your own");
}

#[test]
fn an_agent_is_sent_back_with_the_reason_three_times_and_then_let_go() {
    for agent in [Agent::Claude, Agent::Codex] {
        let Some(mut project) =
            shop().filter(|_| available(&["sh", "-c", &format!("command -v {}", agent.program())]))
        else {
            return;
        };
        assert_eq!(project.marina(&["check", "--install", agent.program(), "--yes"]).code, 0);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
        let model = ScriptedModel::start(vec![Step::text("Done.")]);
        project.env.extend(agent.set_up(&model, project.home()));
        let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", project.root.display().to_string());
        if agent == Agent::Codex {
            project.write("../home/.codex/config.toml", project.read("../home/.codex/config.toml") + &trust);
        }
        let flags: &[&str] =
            if agent == Agent::Claude { &["-p"] } else { &["exec", "--dangerously-bypass-hook-trust"] };
        let times_sent_back = || {
            let output = project
                .program(agent.program())
                .args(flags)
                .arg("Work")
                .stdin(Stdio::null())
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            model.requests().pop().unwrap().to_string().matches("which no test runs").count()
        };
        assert_eq!(times_sent_back(), 0);
        project.replace(SOURCE, "def with_tax", REFUND);
        let before = model.requests().len();
        assert!(times_sent_back() >= 3);
        assert_eq!(model.requests().len() - before, 4, "{agent:?}");
    }
}

#[test]
fn a_push_is_judged_by_its_commits_and_not_by_the_files() {
    let Some(project) = shop() else { return };
    project.git(&["init", "-q", "--bare", "../remote"]);
    project.git(&["remote", "add", "origin", "../remote"]);
    project.marina(&["check", "--install", "git", "--yes"]);
    assert_has(
        &String::from_utf8_lossy(
            &project.program("git").args(["push", "origin", "main"]).output().unwrap().stderr,
        ),
        "shop.py  +",
    );
    project.git(&["push", "-q", "--no-verify", "origin", "main"]);

    project.replace(SOURCE, "def with_tax", REFUND);
    project.commit();
    project.write(
        "tests/test_refund.py",
        "import shop\n\n\ndef test_refund():\n    assert shop.refund(4) == 2\n",
    );
    let refused = project.program("git").args(["push", "origin", "main:topic"]).output().unwrap();
    assert!(!refused.status.success());
    assert_has(&String::from_utf8_lossy(&refused.stderr), "adds `refund`, which no test runs");

    project.commit();
    project.write(SOURCE, "broken (");
    project.git(&["push", "-q", "origin", "main"]);
}

#[test]
fn an_agent_in_a_worktree_is_judged_there() {
    let Some(project) = shop() else { return };
    project.git(&["worktree", "add", "-q", "../tree"]);
    project.write(&format!("../tree/{SOURCE}"), "broken (");
    let stop = serde_json::json!({"session_id": "s", "cwd": project.root.with_file_name("tree")});
    assert_eq!(project.piped(&["check", "--hook", "claude"], &stop.to_string()).json()["decision"], "block");
}
