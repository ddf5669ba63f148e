//! `code commit` commits an attempt's own changes, and nothing of the user's.

use marina_scripted_model::Step;

use crate::support::project::*;

fn with_author(project: Project) -> Project {
    project.git(&["config", "user.name", "Owner"]);
    project.git(&["config", "user.email", "owner@localhost"]);
    project
}

#[test]
fn a_commit_that_has_the_verified_tree_says_so() {
    let mut project = with_author(Project::discount());
    assert_has(&project.not_ok("code commit"), "No attempt");
    let _model = project.script(vec![fix(), summary()]);
    project.task(&[]);
    project.ok("code commit");
    let tree = project.git(&["rev-parse", "HEAD^{tree}"]);
    assert_eq!(
        project.git(&["log", "-1", "--format=%an: %B"]),
        format!("Owner: {TASK}\n\nMarina-Verified-Tree: {tree}")
    );
    assert_eq!(project.git(&["status", "--short"]), "");
    assert_has(&project.not_ok("code commit"), "nothing to commit");
}

#[test]
fn the_users_staged_and_unstaged_work_stays_as_it_is_even_in_the_same_file() {
    let lines = |words: &str| words.replace(' ', "\r\n\r\n\r\n") + "\r\n";
    let mut project = with_author(Project::committed(&[
        (".gitattributes", "a.txt text eol=crlf\n"),
        (".gitignore", "local\n"),
        ("a.txt", &lines("one two three")),
    ]));
    project.write("a.txt", lines("STAGED two three"));
    project.write("staged.txt", "");
    project.git(&["add", "-A"]);
    project.write("a.txt", lines("STAGED two UNSTAGED"));
    let _model = project.script(vec![
        edit("a.txt", "two", "2"),
        write("new.txt", ""),
        write("local", ""),
        Step::text("Done."),
    ]);
    project.ok("code do Use digits");
    assert_has(&project.ok("code commit Use digits\n\nThey are shorter."), "does not say \"verified\"");
    let words = |place: &str| project.git(&["show", &format!("{place}:a.txt")]).replace("\n\n\n", " ");
    assert_eq!(
        [words("HEAD"), words(""), project.read("a.txt")],
        ["one 2 three".to_owned(), "STAGED 2 three".to_owned(), lines("STAGED 2 UNSTAGED")]
    );
    assert_eq!(
        project.git(&["show", "--name-only", "--format=%B"]),
        "Use digits\n\nThey are shorter.\n\n\na.txt\nnew.txt"
    );
    assert_eq!(project.git(&["status", "--short"]), "MM a.txt\nA  staged.txt");
}

#[test]
fn a_commit_names_the_tasks_that_it_leaves_out_and_the_next_one_takes_them() {
    let mut project = with_author(Project::committed(&[("a.txt", "")]));
    for name in ["one.txt", "two.txt"] {
        let _model = project.script(vec![write(name, "text"), Step::text("Done.")]);
        project.ok(&format!("code do Write {name}"));
    }
    assert_has(&project.ok("code commit"), "It leaves out the changes of task 1.");
    assert!(!project.ok("code commit").contains("leaves out"));
    assert_eq!(project.git(&["status", "--short"]), "");
}

#[test]
fn changes_that_rest_on_uncommitted_ones_are_refused_whole() {
    let mut project = with_author(Project::committed(&[("a.txt", "one\n")]));
    project.write("a.txt", "mine\n");
    let _model = project.script(vec![edit("a.txt", "mine", "ours"), write("b.txt", ""), Step::text("Done.")]);
    project.ok("code do Share it");
    assert_has(&project.not_ok("code commit"), "not committed, in: a.txt");
    assert_eq!(
        (project.git(&["rev-list", "--count", "HEAD"]), project.git(&["diff", "--cached"])),
        ("1".to_owned(), String::new())
    );
}

#[test]
fn a_file_saved_during_a_command_is_named_and_can_be_spared_and_the_attempts_own_staging_is_no_obstacle() {
    if !has_whole_fence() {
        return;
    }
    let mut project = with_author(Project::committed(&[("a.txt", "one\n")]));
    let stage = Step::tool("shell", serde_json::json!({"command": "git add a.txt", "outside": true}));
    let steps =
        vec![sh("echo two > a.txt; touch ideas.md"), stage, sh("echo three > a.txt"), Step::text("Done.")];
    let _model = project.script(steps);
    project.task(&["--allow", "git add"]);
    assert_has(&project.not_ok("code commit spare:other.md"), "nothing to spare");
    assert_has(&project.ok("code commit spare:ideas.md"), "while its commands ran: a.txt.");
    assert_eq!(
        [project.git(&["show", "HEAD:a.txt"]), project.git(&["status", "--short"])],
        ["three", "?? ideas.md"]
    );
}
