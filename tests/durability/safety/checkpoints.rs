//! Checkpoints are Marina's, and none of the repository's business.

use super::*;

fn vault(project: &Project, arguments: &[&str]) -> String {
    let vault = std::fs::read_dir(project.home().join(".marina/checkpoints"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    project.git(&[&["--git-dir", vault.to_str().unwrap()], arguments].concat())
}

#[test]
fn a_checkpoint_puts_nothing_in_the_repository_and_outlives_its_objects() {
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    project.write("untracked.db", "rows");
    let before = [project.git(&["count-objects"]), project.git(&["for-each-ref"])];
    project.work(vec![edit("a.txt", "one", "two")]);
    assert_eq!([project.git(&["count-objects"]), project.git(&["for-each-ref"])], before);

    project.git(&["commit", "-qa", "--amend", "-m", "rewritten"]);
    project.git(&["reflog", "expire", "--expire=now", "--all"]);
    project.git(&["gc", "-q", "--prune=now"]);
    project.ok("code undo");
    assert_eq!(project.read("a.txt"), "one\n");
}

#[test]
fn checkpoints_in_the_repository_move_home_at_the_first_opening() {
    let project = Project::committed(&[("a.txt", "one\n")]);
    project.git(&["update-ref", "refs/marina/checkpoints/checkpoint_1", "HEAD^{tree}"]);
    project.ok("who");
    assert_eq!(project.git(&["for-each-ref", "refs/marina"]), "");
    let moved = vault(&project, &["for-each-ref", "--format=%(refname)"]);
    assert_eq!(vault(&project, &["show", &format!("{moved}:a.txt")]), "one");
    assert_eq!(project.marina(&["gc", "--json"]).json()["checkpoints"]["expired"], 0);
}

#[test]
fn gc_frees_old_checkpoints_and_the_caches_of_vanished_folders_and_no_named_one_or_journal() {
    let mut project = Project::discount();
    let named = project.reply("code checkpoint before the rewrite")["data"]["id"].take();
    let _model = project.script(vec![fix(), summary()]);
    assert_eq!(project.task(&["--verification", "candidate"])["status"], "verified");
    let expiring = vault(&project, &["for-each-ref", "--format=%(refname)", "refs/expiring"]);
    for (reference, number) in expiring.lines().zip(0..) {
        vault(&project, &["update-ref", &format!("refs/expiring/1-old{number}"), reference]);
        vault(&project, &["update-ref", "-d", reference]);
    }
    let freed = project.marina(&["gc", "--json"]).json();
    assert_eq!(
        (&freed["checkpoints"]["expired"], &freed["caches"]),
        (&json!(expiring.lines().count()), &json!([]))
    );
    project.ok(&format!("code revert {}", named.as_str().unwrap()));
    assert_eq!(project.read("src/lib.rs"), BROKEN);

    let (root, home) = (project.root.clone(), project.home().to_owned());
    std::fs::remove_dir_all(std::mem::replace(&mut project.root, home)).unwrap();
    assert_has(
        &project.marina(&["gc"]).stdout,
        &format!("Freed the caches of {}, which is gone", root.display()),
    );
    assert!(project.journal().join("mirror").exists());
}
