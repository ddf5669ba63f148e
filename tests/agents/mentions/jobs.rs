//! Jobs done by Marina's coder.

use super::*;

const TAG: &str = "comment new src/lib.rs --on saturating_sub -- @marina this is off";

#[test]
fn a_job_starts_from_the_working_state_and_its_verified_change_is_merged() {
    let mut project = Project::discount();
    project.write("src/lib.rs", format!("{BROKEN}// Not committed.\n"));
    project.write("untracked.txt", "mine\n");
    let model = project.script(vec![read("untracked.txt"), read("src/lib.rs"), fix(), summary()]);

    let reply = project.reply(TAG);

    let change = &last_message(&reply["data"]["thread"])["change"];
    assert_eq!(
        (&reply["ok"], fields(change, &["files", "verification", "fate", "isExact"])),
        (&json!(true), json!([["src/lib.rs"], "passed", "merged", true])),
        "{reply}"
    );
    assert_has(change["diff"].as_str().unwrap(), CURE);
    assert_has(&model.heard(), "mine");
    assert_eq!(project.read("src/lib.rs"), format!("{}// Not committed.\n", BROKEN.replace(BUG, CURE)));
    assert_eq!((worktrees(&project), &reply["data"]["thread"]["resolved"]), (1, &json!(false)));

    assert_eq!(project.reply("desk list")["data"]["sessions"].as_array().unwrap().len(), 1);

    project.write("untracked.txt", "later\n");
    project.ok("comment undo 1");
    assert_eq!(
        [project.read("src/lib.rs"), project.read("untracked.txt")],
        [format!("{BROKEN}// Not committed.\n"), "later\n".into()]
    );
    assert_has(&project.not_ok("comment undo 1"), "No job of thread 1 has a merged change");
}

#[test]
fn a_job_is_held_to_the_projects_recipe_and_weakened_tests_are_not_merged() {
    let mut project = Project::discount();
    project.write("examples/strict.rs", "fn main() {}\n#[test]\nfn fails() { panic!() }\n");
    project.ok("code recipe save default cargo test --all-targets");
    let _model = project.script(vec![read("src/lib.rs"), fix(), summary()]);
    assert_eq!(
        fields(&answer(&project, TAG)["change"], &["verification", "fate"]),
        json!(["failed", "kept"])
    );
    assert_eq!(project.read("src/lib.rs"), BROKEN);

    let mut project = Project::discount();
    let _model = project.script(vec![
        read("tests/discount.rs"),
        write("tests/discount.rs", "#[test]\nfn nothing() {}\n"),
        summary(),
    ]);
    assert_eq!(
        (answer(&project, TAG)["change"]["fate"].take(), project.read("tests/discount.rs")),
        (json!("kept"), TESTS.into())
    );
}

#[test]
fn a_merge_waits_for_the_owners_attempt_and_a_waiting_job_is_not_others_to_redirect() {
    let mut project = Project::committed(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let model = project
        .cast(vec![("asks of you", vec![write("job.txt", "j\n"), summary()]), ("", vec![Step::silent()])]);
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("code do Think");
    ada.ok("comment new a.txt -- Ada's");
    owner.ok("comment new a.txt -- @marina first");
    owner.ok("comment reply 1 -- @marina second");
    for (line, why) in [
        ("move 2 b.txt", "Only owner"),
        ("resolve 2", "Only owner"),
        ("move 1 b.txt", "has a job"),
        ("resolve 1", "has a job"),
    ] {
        assert_has(&ada.not_ok(&format!("comment {line}")), why);
    }
    wait_until("the job has submitted", || {
        owner.details("code agents")["workers"][0]["state"] == "idle" && model.requests().len() == 4
    });
    assert_has(&owner.ok("code status"), "Jobs from tags: 2");
    assert!(!project.has("job.txt"));

    owner.ok("code stop");
    wait_until("it is merged", || project.has("job.txt"));
    assert_eq!(owner.details("code review")["files"], json!([]));
}

#[test]
fn edits_made_meanwhile_are_kept_and_a_conflict_is_reported() {
    for (own, fate, trees) in
        [(format!("// Mine.\n{BROKEN}"), "merged", 1), (BROKEN.replace(BUG, "cents"), "conflict", 2)]
    {
        let mut project = Project::discount();
        let (path, text) = (project.root.join("src/lib.rs"), own.clone());
        let _model = project.script(vec![
            read("src/lib.rs"),
            fix(),
            summary().before(move || std::fs::write(&path, &text).unwrap()),
        ]);

        let reply = project.reply(TAG);

        let change = &last_message(&reply["data"]["thread"])["change"];
        assert_eq!(
            (fields(change, &["fate", "isExact"]), &reply["ok"]),
            (json!([fate, false]), &json!(fate == "merged"))
        );
        assert_eq!((project.read("src/lib.rs"), worktrees(&project)), (own.replace(BUG, CURE), trees));
        assert_has(
            reply["text"].as_str().unwrap(),
            if trees == 1 { "with which it was not checked" } else { "Tag again" },
        );
    }
}

#[test]
fn a_job_is_tried_again_once_and_only_if_it_changed_nothing() {
    let refusal = || Step::status(400, json!({"error": {"message": "no such model"}}));
    for (steps, requests, fate) in
        [(vec![refusal()], 2, json!(null)), (vec![read("src/lib.rs"), fix(), refusal()], 3, json!("kept"))]
    {
        let mut project = Project::discount();
        let model = project.script(steps);
        let message = answer(&project, TAG);
        assert_eq!(
            (&message["kind"], &message["change"]["fate"], model.requests().len()),
            (&json!("failure"), &fate, requests)
        );
        assert_has(message["text"].as_str().unwrap(), "no such model");
        assert_eq!(project.read("src/lib.rs"), BROKEN);
    }
}

#[test]
fn a_question_needs_no_passing_checks() {
    let mut project = Project::discount();
    let model =
        project.script(vec![Step::call(json!({"action": "summary", "text": "Question: round up or down?"}))]);
    assert_eq!((answer(&project, TAG)["kind"].take(), model.requests().len()), (json!("question"), 1));
    project.ok("comment reply 1 -- down");
    assert_eq!((threads(&project, "marks").len(), model.requests().len()), (1, 1));
}

#[test]
fn after_a_kill_a_running_job_is_not_repeated_and_a_waiting_one_goes_on_but_not_in_a_copy() {
    let mut project = Project::committed(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let model = project.cast(vec![("laterwards", vec![summary()]), ("", vec![Step::silent()])]);
    let states = |threads: &Value| {
        threads.as_array().unwrap().iter().map(|thread| thread["state"].clone()).collect::<Value>()
    };
    let mut daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    for line in ["a.txt -- @marina one", "a.txt:1 -- @marina laterwards", "b.txt -- @marina two"] {
        owner.ok(&format!("comment new {line}"));
    }
    wait_until("two jobs have asked", || model.requests().len() == 2);
    assert_eq!(states(&owner.details("comment list")["threads"]), json!(["working", "queued", "working"]));
    daemon.child.kill().unwrap();
    daemon.child.wait().unwrap();

    let export = project.marina(&["journal", "export"]).stdout;
    let mut copy = Project::committed(&[("a.txt", "a\n")]);
    copy.env.extend(model.env("openai"));
    copy.write("export.jsonl", export);
    assert_eq!(copy.marina(&["journal", "import", "export.jsonl"]).code, 0);
    assert_has(&copy.ok("comment show 2"), "a journal from elsewhere");

    assert_has(&project.ok("comment show 1"), "did not start it again");
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    wait_until("the waiting job is done", || {
        states(&owner.details("comment list")["threads"]) == json!(["open", "open", "open"])
    });
    assert_eq!(
        (last_message(&owner.details("comment show 2")["thread"])["kind"].take(), model.requests().len()),
        (json!("answer"), 3)
    );
}

#[test]
fn without_a_commit_the_thread_says_what_is_missing() {
    let mut project = Project::loose(&[("a.txt", "a\n")]);
    let _model = project.script(vec![summary()]);
    assert_has(&project.not_ok("comment new a.txt -- @marina go"), "commit");
}
