//! `marina --agent X -p`.

use serde_json::json;

use super::*;
use crate::repository::manual;

#[test]
fn a_finished_turn_is_unverified_and_with_nobody_there_an_edit_is_denied() {
    for_each(&[Agent::Claude, Agent::Codex, Agent::Pi, Agent::Opencode], |agent, mut project| {
        let (bug, cure) = lines();
        let steps = [replace(&project, agent, &bug, &cure), vec![Step::text("All tests pass.")]].concat();
        let _model = script(&mut project, agent, steps);
        let exited = project.marina(&[&flags(agent)[..], &["-p", TASK]].concat());
        assert_eq!((exited.code, project.read("src/lib.rs").as_str()), (3, BROKEN), "{exited:?}");
        assert_has(
            &exited.stderr,
            "denied, with nobody there to ask: edit src/lib.rs. --allow-edits allows edits.",
        );
        assert_has(&exited.stderr, "Native turn finished; Marina did not verify it.");
        assert_has(&project.ok(&format!("code agents show {}", agent.program())), "denied: edit src/lib.rs");
    });
}

#[test]
fn with_a_verification_a_turn_goes_back_until_the_checks_hold() {
    for_each(&AGENTS, |agent, mut project| {
        let (bug, cure) = lines();
        let steps = [
            vec![Step::text("Nothing to do.")],
            replace(&project, agent, &bug, &cure),
            vec![Step::text("Mended.")],
        ];
        let model = script(&mut project, agent, steps.concat());
        let result =
            project.task(&[&flags(agent)[..], &["--verification", "checks", "--allow-edits"]].concat());
        assert_eq!(
            fields(&result, &["status", "exitCode", "files"]),
            json!(["verified", 0, [{"path": "src/lib.rs", "added": 1, "removed": 1}]]),
            "{result}"
        );
        assert_eq!(result["proof"]["existingTests"], "untouched");
        assert_has(&model.heard(), "Verification: not_applicable — the task changed nothing");
        assert_eq!(project.marina(&["journal", "verify"]).code, 0);
    });
}

#[test]
fn three_failures_go_back_and_weakened_tests_are_no_pass() {
    for_each(&[Agent::Pi], |agent, mut project| {
        let gutted = Step::tool(
            "write",
            json!({"path": "tests/discount.rs", "content": "#[test]\nfn nothing() {}\n"}),
        );
        let model = script(&mut project, agent, vec![gutted, Step::text("Green now.")]);
        let result =
            project.task(&[&flags(agent)[..], &["--verification", "checks", "--allow-edits"]].concat());
        assert_eq!(
            fields(&result, &["status", "exitCode", "verification"]),
            json!(["unverified", 3, "failed"])
        );
        assert_eq!(
            (result["proof"]["existingTests"].as_str(), model.requests().len()),
            (Some("weakened"), 5)
        );
    });
}

#[test]
fn allowed_edits_stop_at_the_workspace_its_settings_and_the_shell() {
    for_each(&[Agent::Pi], |agent, mut project| {
        std::os::unix::fs::symlink(project.home(), project.root.join("out")).unwrap();
        let paths = ["../escaped", "out/escaped", ".git/hooks/pre-commit", ".pi/extensions/a.js", "kept.txt"];
        let writes = paths.map(|path| Step::tool("write", json!({"path": path, "content": "x"})));
        let _model = script(
            &mut project,
            agent,
            [&writes[..], &[agent.run("touch ran"), Step::text("Done.")]].concat(),
        );
        let result = project.task(&[&flags(agent)[..], &["--allow-edits", "--allow-unverified"]].concat());
        assert_eq!(fields(&result, &["status", "exitCode"]), json!(["unverified", 0]));
        assert_eq!(
            (paths.map(|path| project.has(path)), project.has("ran")),
            ([false, false, false, false, true], false)
        );
    });
}

#[test]
fn a_failed_turn_exits_1_whatever_the_program_exits_with() {
    for_each(&AGENTS, |agent, mut project| {
        let _model = script(
            &mut project,
            agent,
            vec![Step::status(400, json!({"error": {"message": "no such model here"}}))],
        );
        let result = project.task(&flags(agent));
        assert_eq!(result["exitCode"], 1);
        assert_has(result["reason"].as_str().unwrap(), "no such model here");
    });
}

#[test]
fn a_bad_program_is_reported_in_its_own_words_and_nothing_takes_its_place() {
    for (program, words) in [
        ("echo 'Please log in first' >&2; exit 4", "Please log in first"),
        ("echo '<html>gateway</html>'; exec sleep 600", "<html>gateway</html>"),
    ] {
        let mut project = Project::discount();
        let model = project.script(vec![summary()]);
        install(&mut project, "claude", program);
        project.set("MARINA_AGENT_SILENCE_MS", "2000");
        let result = project.task(&["--agent", "claude"]);
        assert_eq!((result["exitCode"].as_u64(), model.heard().as_str()), (Some(1), ""));
        assert_has(result["reason"].as_str().unwrap(), words);
    }
    let project = Project::discount();
    assert_has(
        project.task(&["--agent", "acp:no-such-agent --acp"])["reason"].as_str().unwrap(),
        "`no-such-agent` is not on PATH.",
    );
    assert_eq!(project.reply("code agents")["data"]["workers"], json!([]));
    assert_has(&project.marina(&["--agent", "claud"]).stderr, "`claud` is no runtime.");
}

#[test]
fn an_agent_sends_world_messages_and_no_coding_verb() {
    for_each(&[Agent::Claude, Agent::Codex, Agent::Pi, Agent::Opencode], |agent, mut project| {
        let steps = vec![
            agent.world("tell owner the parser is mine"),
            agent.world("code write made.txt\nx"),
            Step::text("Told."),
        ];
        let model = script(&mut project, agent, steps);
        project.task(&flags(agent));
        assert_has(&project.ok("tell inbox"), &format!("{}1: the parser is mine", agent.program()));
        assert_has(&model.heard(), "A native agent sends only world commands");
        assert!(!project.has("made.txt"));
    });
}

#[test]
fn the_readmes_example_opens_a_conversation_with_claude() {
    for_each(&[Agent::Claude], |agent, mut project| {
        let _model = script(&mut project, agent, vec![Step::text("The discount is wrong.")]);
        let example = format!("echo 'What is wrong?' | {}", manual::readme_example("marina --agent"));
        let output = manual::as_in_the_readme(&mut project, &example);
        assert_eq!(output.status.code(), Some(0), "{output:?}");
        assert_has(&String::from_utf8_lossy(&output.stdout), "The discount is wrong.");
    });
}
