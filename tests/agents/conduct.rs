//! The coder left alone: loops, questions, time, money, plans and images.

use marina_scripted_model::Step;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::project::*;

fn say(action: &str, text: &str) -> Step {
    Step::call(json!({"action": action, "text": text}))
}

fn no_money() -> Step {
    Step::status(
        429,
        json!({"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}}),
    )
}

#[test]
fn the_same_call_with_the_same_result_is_warned_of_and_the_eighth_fails_the_attempt() {
    for step in [
        read("src/lib.rs"),
        Step::call(json!({"action": "run", "command": "test"})),
        say("plan", "think"),
        Step::raw_call("{"),
    ] {
        let mut project = Project::discount();
        let model = project.script(vec![step]);
        let result = project.task(&[]);
        assert_eq!((&result["status"], model.requests().len()), (&json!("failed"), 8));
        assert_has(result["reason"].as_str().unwrap(), "8 times in a row");
        assert_eq!([2, 3].map(|turn| model.requests()[turn].to_string().contains("Warning")), [false, true]);
    }
}

#[test]
fn the_same_call_with_a_new_result_is_no_loop() {
    let mut project = Project::committed(&[("log", "")]);
    let grow = |length: usize| {
        let file = project.root.join("log");
        read("log").before(move || std::fs::write(&file, "x".repeat(length)).unwrap())
    };
    let model = project.script((1..=10).map(grow).chain([Step::text("Done.")]).collect());
    project.ok("code do Watch the log");
    assert!(!model.heard().contains("Warning"));
}

#[test]
fn an_edit_is_refused_when_the_file_changed_since_it_was_read_even_in_an_earlier_task() {
    let mut project = Project::committed(&[("a.txt", "one\ntwo\n")]);
    let change = || edit("./a.txt", "one", "1");
    let model = project.script(vec![
        read("a.txt"),
        Step::text("Read."),
        change(),
        read("a.txt"),
        change(),
        edit("a.txt", "two", "2"),
        Step::text("Done."),
    ]);
    project.ok("code do Read it");
    project.write("a.txt", "one\ntwo\nmine\n");
    project.ok("code do Edit it");
    assert_eq!(
        model
            .requests()
            .pop()
            .unwrap()
            .to_string()
            .matches("a.txt has changed since you last read it")
            .count(),
        1
    );
    assert_eq!(project.read("a.txt"), "1\n2\nmine\n");
}

#[test]
fn two_unattended_questions_become_assumptions_and_the_third_ends_the_attempt() {
    let mut project = Project::discount();
    let _model = project.script(vec![
        say("blocked", "round up?"),
        say("assume", "round down"),
        say("assume", "round down"),
        say("blocked", "cap it?"),
        fix(),
        summary(),
    ]);
    let result = project.task(&[]);
    let made = [("round up?", "block"), ("round down", "worker"), ("cap it?", "block")]
        .map(|(text, source)| json!({"text": text, "source": source}));
    assert_eq!(fields(&result, &["status", "assumptions"]), json!(["verified", made]));
    assert_has(&project.ok("code review"), "Assumed: round down");

    let model = project.script(vec![say("blocked", "which?")]);
    assert_eq!(project.task(&[])["reason"], "Blocked: which? (after 2 automatic answers)");
    assert_has(&project.not_ok("code do Attended"), "Blocked: which?");
    assert_eq!(model.requests().len(), 4);
    let _model = project
        .script(vec![Step::call(json!({"action": "blocked", "kind": "impossible", "text": "no data"}))]);
    assert_eq!(fields(&project.task(&[]), &["reason", "assumptions"]), json!(["Blocked: no data", []]));
}

#[test]
fn out_of_money_the_work_is_submitted_with_the_checks_that_it_had() {
    for (steps, status, verification) in [
        (vec![fix(), verify()], "verified", "passed"),
        (vec![fix()], "unverified", "missing"),
        (vec![read("src/lib.rs")], "failed", "missing"),
    ] {
        let mut project = Project::discount();
        let asked = steps.len() + 1;
        let model = project.script([steps, vec![no_money()]].concat());
        let result = project.task(&[]);
        assert_eq!(
            fields(&result, &["status", "verification", "budgetForced"]),
            json!([status, verification, {"reason": "spend", "used": null, "cap": null}])
        );
        assert_eq!(model.requests().len(), asked);
    }
}

#[test]
fn a_cap_stops_the_next_request_and_a_daily_one_the_next_task_too() {
    for (cap, next_task_asks) in [("MARINA_TASK_SPEND_CAP_USD", true), ("MARINA_DAILY_SPEND_CAP_USD", false)]
    {
        let mut project = Project::discount();
        // Each scripted answer uses 1,000 tokens of input and 50 of output.
        project.set("MARINA_MODELS", "'openai/scripted' = { input = 100, output = 1000 }");
        project.set(cap, "0.25");
        let model = project.script(vec![read("src/lib.rs"), fix(), write("NOTES", "a note"), summary()]);
        let result = project.task(&[]);
        assert_eq!(
            fields(&result, &["status", "budgetForced"]),
            json!(["unverified", {"reason": "spend", "used": 0.3, "cap": 0.25}])
        );
        assert_eq!(
            (project.reply("code cost")["data"]["today"]["usd"].take(), model.requests().len()),
            (json!(0.3), 2)
        );
        let next = project.task(&[]);
        assert_eq!(
            (model.requests().len() > 2, next["status"] == "verified"),
            (next_task_asks, next_task_asks)
        );
    }
}

#[test]
fn an_unknown_price_is_never_shown_as_zero() {
    let mut project = Project::discount();
    project.set("MARINA_DAILY_SPEND_CAP_USD", "$1");
    let _model = project.script(vec![fix(), summary()]);
    assert_eq!(fields(&project.task(&[])["cost"], &["usd", "calls", "inputTokens"]), json!([null, 2, 2000]));
    let text = project.ok("code cost");
    assert_has(&text, "cap $1.00): price unknown · 2 calls");
    assert_has(&text, "count toward no cap");
    project.set("MARINA_TASK_SPEND_CAP_USD", "-1");
    assert_has(&project.not_ok("code cost"), "MARINA_TASK_SPEND_CAP_USD is `-1`");
}

#[test]
fn a_task_says_once_when_its_cap_cannot_count_it() {
    let (cap, price) = (
        ("MARINA_TASK_SPEND_CAP_USD", "1"),
        ("MARINA_MODELS", "'openai/scripted' = { input = 1, output = 1 }"),
    );
    for (settings, warnings) in [(vec![], 0), (vec![cap], 1), (vec![cap, price], 0)] {
        let mut project = Project::committed(&[("a.txt", "")]);
        for (name, value) in settings {
            project.set(name, value);
        }
        let _model = project.script(vec![read("a.txt"), Step::text("Done.")]);
        let shown = project.marina(&["-c", "code do Look"]).stderr;
        assert_eq!(shown.matches("spend cap will not stop this task").count(), warnings, "{shown}");
    }
}

#[test]
fn a_session_keeps_the_model_that_was_chosen_for_it() {
    let mut project = Project::committed(&[("a.txt", "")]);
    let model = project.script(vec![Step::text("Done.")]);
    assert_has(&project.not_ok("code model anthropic/any"), "ANTHROPIC_API_KEY");
    project.ok("code model openai/chosen");
    project.ok("code do One");
    assert_eq!(project.marina(&["--model", "openai/flag", "-c", "code do Two"]).code, 0);
    project.ok("code model default");
    project.ok("code do Three");
    assert_eq!(
        model.requests().iter().map(|request| request["model"].clone()).collect::<Vec<_>>(),
        ["chosen", "flag", "scripted"]
    );
}

#[test]
fn a_plan_reads_and_proposes_and_nothing_more() {
    let mut project = Project::discount();
    let patch =
        Step::call(json!({"action": "patch", "diff": "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+new\n"}));
    let call = |action| Step::call(json!({"action": action, "command": "test"}));
    let acts = fix()
        .and(write("b.txt", "b"))
        .and(call("apply"))
        .and(call("run"))
        .and(verify())
        .and(line("agent spawn helper"));
    let model = project.script(vec![
        read("src/lib.rs").and(patch),
        acts,
        Step::text("PLAN: use percent."),
        fix(),
        Step::text("Done."),
    ]);
    assert_has(&project.not_ok("code do mode:plan verification:checks -- How?"), "takes no `verification:`");
    assert_has(&project.ok("code do mode:plan -- How?"), "PLAN: use percent.");
    assert_eq!(model.requests()[2].to_string().matches("only plans").count(), 6);
    assert_eq!((project.git(&["status", "--porcelain"]).as_str(), project.has("target")), ("", false));
    project.ok("code do Carry it out");
    assert_has(&project.read("src/lib.rs"), CURE);
}

#[test]
fn an_image_is_asked_about_once_and_the_answer_is_kept_with_its_digest() {
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    let mut project = Project::committed(&[("fake.png", "text")]);
    project.write("shots/a b.PNG", png);
    let model = project.script(vec![Step::text("A login form.")]);
    let seen = project.reply("code see 'workspace:shots/a b.PNG' What is it?")["data"].take();
    let expected = json!([
        "visual_evidence",
        "shots/a b.PNG",
        hex::encode(Sha256::digest(png)),
        "What is it?",
        "A login form."
    ]);
    assert_eq!(fields(&seen, &["kind", "path", "sha256", "question", "observation"]), expected);
    assert_has(&project.ok("code artifacts kind visual_evidence"), "What is it?");
    assert_has(&project.ok("code show last visual_evidence"), "A login form.");
    assert_has(&project.not_ok("code see fake.png"), "not a PNG");
    assert_has(&model.heard(), "data:image/png;base64,iVBORw0KGgo");
    project.write("../outside.png", png);
    project.not_ok("code see ../outside.png");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_question_about_an_image_outlasts_a_rate_limit() {
    let mut project = Project::committed(&[("a.txt", "")]);
    project.write("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    let model = project.script(vec![Step::status(429, json!({})).retry_after(0), Step::text("A form.")]);
    assert_has(&project.ok("code see a.png"), "A form.");
    assert_eq!(model.requests().len(), 2);
}
