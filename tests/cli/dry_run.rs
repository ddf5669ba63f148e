//! `--dry-run`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use crate::support::project::*;
use crate::support::wire::Daemon;

/// Of the project with its repository, the home and the temporary folder.
fn all_bytes(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    files_under(project.scratch.path())
        .into_iter()
        .map(|path| (path.clone(), std::fs::read(path).unwrap()))
        .collect()
}

fn dry(project: &Project, lines: &[&str]) -> Exited {
    let commands = lines.iter().flat_map(|line| ["-c", line]);
    project.marina(&["--dry-run"].into_iter().chain(commands).collect::<Vec<_>>())
}

#[test]
fn all_is_printed_and_no_byte_changes_anywhere() {
    let mut project = Project::discount();
    let model = project.script(vec![fix(), summary()]);
    project.write("untracked.txt", "not in Git's store");
    let before = all_bytes(&project);

    let exited = dry(
        &project,
        &[
            "code write new.txt\ntext",
            "code doctor",
            "code checkpoint here",
            "code run test",
            "code verify",
            "code verify candidate",
            "code revert here",
            "code do verification:candidate -- Mend the discount",
            "comment new src/lib.rs -- @marina and this",
            "code race anything with marina",
        ],
    );
    let one_shot = project.task(&["--dry-run"]);
    let typed = project.piped(&["--dry-run"], "code write new.txt\ntext\n.\nMend it\n");

    let said = exited.stdout + &exited.stderr;
    for part in [
        "dry run: would write new.txt",
        "dry run: would run cargo test",
        "dry run: would restore",
        "dry run: would make the worktree",
        "dry run: would ask openai/scripted",
        "Mend the discount",
    ] {
        assert_has(&said, part);
    }
    for untrue in ["passed", "internal fault", "Written.", "Checkpoint saved", "Reverted"] {
        assert!(!said.contains(untrue), "{said}");
    }
    assert_eq!(fields(&one_shot, &["status", "verification"]), json!(["unverified", "not_run"]));
    assert_has(&typed.stdout, "dry run: would write new.txt");
    assert!(model.requests().is_empty());
    assert_eq!(std::fs::read_dir(project.home()).unwrap().count(), 0);
    assert!(
        all_bytes(&project) == before,
        "{:?}",
        all_bytes(&project).keys().filter(|path| !before.contains_key(*path)).collect::<Vec<_>>()
    );
}

#[test]
fn it_starts_from_the_journal_and_adds_nothing_to_it_even_beside_a_server() {
    let mut project = Project::discount();
    let _model = project.script(vec![read("src/lib.rs"), fix(), summary()]);
    assert_eq!(project.task(&[])["status"], "verified");
    project.ok("code observe it was real");
    let daemon = Daemon::folder(&project, &[]);

    let exited = dry(&project, &["code observe only pretended", "code thread", "code review approve"]);

    assert_has(&exited.stdout, "it was real");
    assert_has(&exited.stderr, "Approval is withheld");
    assert!(!daemon.owner().ok("code thread").contains("only pretended"));
}

#[test]
fn whatever_would_not_honour_the_flag_refuses_it() {
    let project = Project::loose(&[]);
    for words in
        [&["serve"][..], &["init"], &["journal", "repair"], &["kit", "list"], &["--url", "ws://127.0.0.1:1"]]
    {
        assert_has(&project.marina(&[&["--dry-run"], words].concat()).stderr, "--dry-run goes with");
    }
}

#[test]
fn a_stored_automation_runs_dry_and_leaves_no_run_parked() {
    let project = Project::discount();
    let steps = r#"["code write made.txt\nx", { ask = "Go on?" }]"#;
    project.write("auto.toml", format!("[[automation]]\nname = 'once'\nsteps = {steps}\n"));
    project.ok("auto add auto.toml");
    let before = all_bytes(&project);

    let exited = dry(&project, &["auto run once"]);

    assert_has(&exited.stderr, "dry run: would write made.txt");
    assert_has(&exited.stdout, "Go on?");
    assert!(all_bytes(&project) == before);
    assert_eq!(project.reply("auto runs once")["data"]["runs"], json!([]));
}
