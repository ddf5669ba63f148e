//! When a task is turned back, when it ends, and who may say what its checks are.

use marina_scripted_model::Step;
use serde_json::json;

use super::shop::*;
use crate::support::project::*;
use crate::support::wire::Daemon;
use crate::world::gates::next_request;

/// A program with no tests of any kind that Marina knows.
fn greeter() -> Project {
    Project::committed(&[("greet", "echo helo\n"), ("try.sh", "test \"$(sh greet)\" = hello\n")])
}

#[test]
fn a_task_that_changes_nothing_is_turned_back_once_and_runs_no_checks() {
    let Some(mut project) = shop() else { return };
    let model = project.script(vec![summary()]);
    let result = project.task(&[]);
    assert_eq!(
        fields(&result, &["exitCode", "verification", "summary"]),
        json!([3, "not_applicable", "Done. All tests pass."])
    );
    assert_eq!((model.requests().len(), project.runs_of("test_tax")), (2, 0));

    project.ok("code do Look around");
    assert_eq!(project.task(&["--check", "test -f shop.py"])["exitCode"], 0);
}

#[test]
fn checks_in_which_nothing_ran_are_repeated_only_after_something_has_happened() {
    let verifications = |between: Vec<Step>| {
        let mut project = greeter();
        let result = project.after([vec![edit("greet", "helo", "hello"), summary()], between].concat(), &[]);
        assert_eq!(fields(&result, &["exitCode", "verification"]), json!([3, "not_run"]));
        project.marina(&["journal", "log", "--type", "VerificationRequested"]).stdout.lines().count()
    };
    assert_eq!(verifications(vec![]), 1);
    assert_eq!(verifications(vec![Step::call(json!({"action": "shell", "command": "true"}))]), 2);
}

#[test]
fn a_question_gets_its_answer_alone_and_can_write_nothing() {
    let Some(mut project) = shop() else { return };
    let _model = project.script(vec![note("A"), Step::text("A fifth.")]);
    let exited = project.marina(&["-p", "How much is the tax?", "--ask"]);
    assert_eq!((exited.code, exited.stdout.as_str(), project.has("A")), (0, "A fifth.\n", false));
    assert_eq!(fields(&project.task(&["--ask"]), &["status", "summary"]), json!(["answered", "A fifth."]));
}

#[test]
fn an_attended_task_is_turned_back_three_times_and_then_waits_for_its_owner() {
    let Some(mut project) = shop() else { return };
    let model = project.script(vec![edit(SOURCE, "6 // 5", "5 // 4"), summary()]);
    project.not_ok("code do verification:checks -- Tidy it");
    assert_eq!(model.requests().len(), 1 + 4);
    assert_eq!(project.reply("code status")["data"]["attempt"]["status"], "submitted");
    project.not_ok("code review approve");
    project.ok("code review reject");
}

#[test]
fn a_blocked_attempt_can_be_rejected_and_shows_its_last_result() {
    let Some(mut project) = shop() else { return };
    let run = Step::call(json!({"action": "run", "command": "test"}));
    let stop = Step::call(json!({"action": "blocked", "kind": "impossible", "text": "No."}));
    let result = project.after(vec![note("A"), run, stop], &[]);
    assert_has(result["verificationReason"].as_str().unwrap(), "the last result was passed");
    project.ok("code review reject");
}

#[test]
fn a_named_check_that_names_no_tests_counts_as_one_and_its_script_is_configuration() {
    let check = ["--check", "sh try.sh"];
    let result = greeter().after(vec![edit("greet", "helo", "hello")], &check);
    assert_eq!(fate(&result), json!([0, "untouched"]));
    assert_has(result["verificationReason"].as_str().unwrap(), "no tests were named");
    assert_eq!(fate(&greeter().after(vec![edit("try.sh", "hello", "helo")], &check)), json!([3, "weakened"]));
}

#[test]
fn checks_that_the_task_itself_declared_wait_for_the_owner() {
    let mut project = greeter();
    let result = project.after(vec![write("marina.toml", "[[check]]\ncommand = \"true\"\n")], &[]);
    assert_eq!(result["exitCode"], 3);
    assert_has(result["verificationReason"].as_str().unwrap(), "the task itself set up the only checks");
}

#[test]
fn a_recipe_that_the_coder_proposes_counts_only_once_the_owner_has_approved_it() {
    let steps = || {
        let propose =
            Step::call(json!({"action": "recipe save", "title": "default", "command": "sh try.sh"}));
        vec![edit("greet", "helo", "hello"), propose, summary()]
    };
    assert_eq!(fields(&greeter().after(steps(), &[]), &["exitCode", "verification"]), json!([3, "not_run"]));

    let mut project = greeter();
    let _model = project.script(steps());
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do verification:checks -- Fix it");
    let id = next_request(&mut owner);
    assert_has(&owner.ok(&format!("code approval show {id}")), "sh try.sh");
    owner.ok(&format!("code approve {id}"));
    assert_eq!(owner.run_result()["verification"], "passed");
    assert_has(&owner.ok("code recipe"), "No recipes");
}

#[test]
fn an_unknown_file_that_appears_during_the_checks_makes_them_stale() {
    let project = greeter();
    project.ok("code recipe save default touch out.log");
    project.ok("code verify");
    project.ok("code recipe save default touch New.vue");
    assert_has(&project.not_ok("code verify"), "New.vue changed while the checks ran");
}
