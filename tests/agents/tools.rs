//! The coder's own tools, and what it is told at the start.

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

#[test]
fn the_first_request_orients_describes_every_field_and_is_small() {
    let mut project = Project::discount();
    project.write("draft.txt", "");
    let model = project.script(vec![Step::text("Nothing to do.")]);
    project.ok("code do Look");
    let request = model.requests().remove(0);
    let tools: Vec<_> = request["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]).collect();
    let mut names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(
        names.join(" "),
        "delegate edit fetch files marina_code patch read search shell summary todo verify write"
    );
    for tool in tools.iter().filter(|tool| tool["name"] != "marina_code") {
        assert!(
            tool["parameters"]["properties"]
                .as_object()
                .unwrap()
                .values()
                .all(|field| field["description"].is_string()),
            "{tool}"
        );
    }
    for part in [
        "my projéct, on ",
        "Today is 2",
        "on branch main",
        "before this task: draft.txt",
        "From Cargo.toml",
        "`cargo test",
        "fence",
    ] {
        assert_has(&request["messages"].to_string(), part);
    }
    assert!(request.to_string().len() < 10_000, "{}", request.to_string().len());
}

#[test]
fn files_are_found_by_glob_searched_with_context_and_patched_in_one_step() {
    let mut project = Project::committed(&[
        ("src/a.py", "one\nTwo\nthree\n"),
        ("src/b.js", "two\n"),
        ("old.txt", "x\n"),
        ("gone.txt", "y\n"),
    ]);
    let diff = "diff --git a/old.txt b/new.txt\nrename from old.txt\nrename to new.txt\n\
        diff --git a/gone.txt b/gone.txt\n--- a/gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-y\n--- /dev/null\n+++ b/made.txt\n@@ -0,0 +1 @@\n+z\n";
    let model = project.script(vec![
        Step::tool("files", json!({"glob": "*.{py,js}"}))
            .and(Step::tool("search", json!({"query": "two", "glob": "*.py", "context": 1})))
            .and(Step::tool("search", json!({"query": "two", "case": "sensitive"})))
            .and(Step::tool("patch", json!({"diff": diff})))
            .and(Step::tool("read", json!({"path": "made.txt"}))),
        Step::text("Done."),
    ]);
    project.ok("code do Tidy up");
    let told = results(&model);
    assert_eq!(
        told[..3],
        ["src/a.py\nsrc/b.js", "src/a.py-1-one\nsrc/a.py:2:Two\nsrc/a.py-3-three", "src/b.js:1:two"]
    );
    assert_eq!(
        (told[4].as_str(), project.read("new.txt"), project.has("gone.txt")),
        ("1|z", "x\n".to_owned(), false)
    );
}

#[test]
fn the_user_sees_the_checklist_and_the_result_says_what_was_not_done() {
    let mut project = Project::discount();
    let _model = project.script(vec![
        Step::tool("todo", json!({"text": "- [x] Find it\n- [>] Fix it\nWrite the manual"})),
        fix(),
        Step::tool("summary", json!({"text": "Fixed.", "notDone": ["The manual, since there is none"]})),
    ]);
    let exited = project.marina(&["-p", TASK, "--json"]);
    assert_has(&exited.stderr, "  [x] Find it\n  [>] Fix it\n  [ ] Write the manual\n");
    assert_eq!(
        fields(&exited.json(), &["status", "notDone"]),
        json!(["verified", ["The manual, since there is none"]])
    );
    assert_has(&project.ok("code review"), "Not done: The manual");
}

#[test]
fn helpers_read_side_by_side_in_contexts_of_their_own_at_the_attempts_cost() {
    let mut project = Project::committed(&[("a.txt", "only the helper reads this\n")]);
    // Neither helper is answered until both have asked.
    let both = std::sync::Arc::new(std::sync::Barrier::new(2));
    let meeting = |step: Step| {
        let both = both.clone();
        step.before(move || {
            both.wait();
        })
    };
    let delegate = |text| Step::tool("delegate", json!({"text": text}));
    let model = project.cast(vec![
        (
            "You are the coder",
            vec![delegate("First?").and(delegate("Second?")), write("a.txt", "unread"), Step::text("Done.")],
        ),
        ("First?", vec![meeting(read("a.txt").and(write("b.txt", ""))), Step::text("It has one line.")]),
        ("Second?", vec![meeting(Step::text("Nothing."))]),
    ]);
    project.ok("code do Look into it");
    let told = results(&model);
    assert_eq!(told[..2], ["First?\nIt has one line.", "Second?\nNothing."]);
    assert_has(&told[2], "Read it first");
    assert!(
        !project.has("b.txt")
            && !model.requests().pop().unwrap().to_string().contains("only the helper reads")
    );
    assert_eq!(project.reply("code cost")["data"]["attempt"]["calls"], 6);
}

#[test]
fn read_looks_at_an_image() {
    let mut project = Project::committed(&[]);
    project.write("shot.PNG", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    let look = Step::tool("read", json!({"path": "shot.PNG", "question": "Which colour?"}));
    let model = project.script(vec![look, Step::text("Blue."), Step::text("Done.")]);
    project.ok("code do Look");
    assert_has(&model.requests()[1].to_string(), "data:image/png");
    assert_has(&results(&model)[0], "Which colour?\nBlue.");
}
