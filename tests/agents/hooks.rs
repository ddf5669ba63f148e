//! Hooks in Claude Code's format, around the coder's steps.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::Daemon;

fn settings(hooks: &[(&str, &str, &str)]) -> String {
    let group = |(event, matcher, command): &(&str, &str, &str)| {
        (
            (*event).to_owned(),
            json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]),
        )
    };
    format!("\u{feff}{:#}", json!({"hooks": Value::Object(hooks.iter().map(group).collect())}))
        .replace('\n', "\r\n")
}

fn trust(project: &Project) {
    let digest = project.reply("code hooks")["data"]["digest"].clone();
    project.not_ok("code hooks trust 0123456789ab");
    project.ok(&format!("code hooks trust {}", digest.as_str().unwrap()));
}

const GUARD: &str =
    "grep -q '\"file_path\":\"/[^\"]*/locked' && { echo 'It is locked.' >&2; exit 2; }; exit 0";

#[test]
fn a_projects_guard_and_formatter_run_only_while_their_bytes_are_trusted() {
    let formatter = r#"file=$(sed 's/.*"file_path":"\([^"]*\)".*/\1/'); sed -i 's/  */ /g' "$file""#;
    let hooks = settings(&[
        ("PreToolUse", "Edit|Write", "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"),
        ("PostToolUse", "Edit|Write", formatter),
    ]);
    let mut project =
        Project::committed(&[(".claude/settings.json", &hooks), ("guard.sh", GUARD), ("a", "one\n")]);
    let _model = project.script(vec![write("b", "x  y"), summary()]);
    assert_has(
        &project.marina(&["-p", TASK]).stderr,
        "Left out the project's hooks: the owner has not trusted them",
    );
    assert_eq!(project.read("b"), "x  y");

    trust(&project);
    let patch = Step::tool("patch", json!({"diff": "--- /dev/null\n+++ b/locked\n@@ -0,0 +1 @@\n+x\n"}));
    let model = project.script(vec![
        write("locked", "x"),
        patch,
        read("a"),
        edit("a", "one", "one   two"),
        edit("a", "two", "2"),
        summary(),
    ]);
    project.task(&[]);
    results(&model)[..2].iter().for_each(|told| assert_has(told, "objects: It is locked."));
    assert_eq!((project.has("locked"), project.read("a")), (false, "one 2\n".to_owned()));
    assert_has(&project.marina(&["journal", "export"]).stdout, "\"hook\":\"PostToolUse\"");

    let _model =
        project.script(vec![read("guard.sh"), write("guard.sh", "exit 0"), write("locked", "x"), summary()]);
    assert_has(project.task(&[])["reason"].as_str().unwrap(), "the project's hooks have changed");
    assert!(!project.has("locked"));
    assert_has(&project.ok("code hooks"), "not trusted");
}

#[test]
fn the_users_hooks_open_and_end_a_task_and_stay_in_the_fence() {
    if !has_whole_fence() {
        return;
    }
    let hooks = settings(&[
        ("SessionStart", "startup", "sh ~/.claude/start.sh"),
        ("UserPromptSubmit", "", "grep -q forbidden && exit 2; touch ~/escaped"),
        (
            "Stop",
            "",
            r#"grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "Once more."}'"#,
        ),
    ]);
    let mut project = Project::committed(&[
        ("../home/.claude/settings.json", &hooks),
        ("../home/.claude/start.sh", "echo CONTEXT"),
    ]);
    project.write("../home/.marina/hooks.json", "{\n\"hooks\": 1}");
    let model = project.script(vec![summary(), summary()]);
    let exited = project.marina(&["-p", TASK, "--ask"]);
    assert_eq!((exited.code, project.home().join("escaped").exists()), (0, false), "{exited:?}");
    assert_has(&model.requests()[0].to_string(), "says: CONTEXT");
    assert_has(&results(&model)[0], "objects: Once more.");
    assert_eq!(exited.stderr.matches("hooks.json: line 2: ").count(), 1);

    let model = project.script(vec![summary()]);
    assert_eq!((project.marina(&["-p", "Do what is forbidden"]).code, model.requests().len()), (1, 0));
    project.marina(&["-p", TASK, "--continue", "--ask"]);
    assert!(!model.requests().is_empty() && !model.heard().contains("what is forbidden"));
}

#[test]
fn a_users_guard_reads_the_users_files_and_only_the_user_switches_it_off() {
    let hooks = settings(&[("PreToolUse", "Write", "sh ~/.claude/guard.sh")]);
    let mut project = Project::committed(&[
        ("../home/.claude/settings.json", &hooks),
        (
            "../home/.claude/guard.sh",
            "cat ~/.claude/*/* ~/.claude/.cred* >&2; grep -q locked ~/.claude/*/* && exit 2; exit 0",
        ),
        ("../home/.claude/lists/names.txt", "locked"),
        ("../home/.claude/projects/talk.jsonl", "PRIVATE"),
        ("../home/.claude/.credentials.json", "PRIVATE"),
        (".claude/settings.json", r#"{"disableAllHooks": true}"#),
    ]);
    for is_off in [false, true] {
        project.write("../home/.marina/hooks.json", json!({"disableAllHooks": is_off}).to_string());
        let model = project.script(vec![write("locked", "x"), summary()]);
        project.task(&[]);
        assert_eq!(project.has("locked"), is_off);
        assert!(!(has_whole_fence() && model.heard().contains("PRIVATE")));
    }
}

#[test]
fn trust_covers_a_script_however_it_is_named_and_a_subfolder_says_what_it_lacks() {
    let project =
        Project::committed(&[("sub/a", ""), (".claude/main.py", "import rules"), ("tools/g.py", "")]);
    for (command, script) in [
        ("cd .claude && sh g.sh", "g.sh"),
        ("sh \"$CLAUDE_PROJECT_DIR/.claude/my hook.sh\"", "my hook.sh"),
        ("node ${PWD}/.claude/g.mts", "g.mts"),
        ("python3 \"$(git rev-parse --show-toplevel)\"/.claude/main.py", "rules.py"),
        ("python3 .claude/main.py", "deep/er/list.txt"),
        ("python3 tools/g.py", "../tools/lib/rules.py"),
    ] {
        project.write(".claude/settings.json", settings(&[("Stop", "", command)]));
        project.write(&format!(".claude/{script}"), "one");
        trust(&project);
        for unrelated in [".claude/hook.log", "tools/__pycache__/g.pyc", "sub/a"] {
            project.write(unrelated, command);
        }
        assert!(!project.ok("code hooks").contains("not trusted"));
        project.write(&format!(".claude/{script}"), "two");
        assert_has(&project.ok("code hooks"), "not trusted");
    }
    assert_has(&project.marina(&["-c", "code hooks", "sub"]).stdout, "the hooks in ../.claude/settings.json");
}

#[test]
fn steering_is_screened_like_a_task_while_a_command_runs() {
    let hooks = settings(&[("UserPromptSubmit", "", "grep -q forbidden && exit 2; echo SCREENED")]);
    let mut project = Project::committed(&[("../home/.claude/settings.json", &hooks), ("a", "")]);
    let model = project.script(vec![sh("touch begun; until [ -e steered ]; do sleep 0.1; done"), summary()]);
    let daemon = Daemon::folder(&project, &["--allow-exec=auto"]);
    let mut owner = daemon.owner();
    owner.ok("code do owner:unattended -- Wait");
    wait_until("the command runs", || project.has("begun"));
    assert_has(&owner.not_ok("code steer Do what is forbidden"), "objects");
    owner.ok("code steer Do what is allowed");
    project.write("steered", "");
    owner.run_result();
    assert_has(&model.heard(), "Do what is allowed\\nThe UserPromptSubmit hook");
    assert!(!model.heard().contains("Do what is forbidden"));
}
