//! What checks and commands can reach, and what is withheld from agents.

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

fn shell(project: &Project, script: &str) -> Value {
    project
        .marina(&[
            "--allow-exec",
            "-c",
            &format!("code run --argv {}", json!(["sh", "-c", script])),
            "--json",
        ])
        .json()
}

/// CI's kernel has Landlock, so there its absence is a failure.
fn has_landlock() -> bool {
    marina_prerequisites::need("Landlock", marina_process::Confinement::is_supported())
}

#[test]
fn a_command_writes_only_where_it_should_and_reads_nothing_of_marinas() {
    if !has_landlock() {
        return;
    }
    let mut project = Project::committed(&[("a.txt", "a")]);
    project.write("../home/.marina/secret", "KEY");
    project.write("../home/notes", "mine");
    project.write("../elsewhere/file", "");
    std::os::unix::fs::symlink(project.home(), project.root.join("../link")).unwrap();
    let allowed = "echo x > b.txt && mv b.txt $TMPDIR/ && echo x > ~/.cache/c && cat ~/notes > /dev/null";
    assert_eq!(shell(&project, allowed)["ok"], true);
    for script in [
        "echo x > ~/notes",
        "rm ~/notes",
        "touch ../elsewhere/new",
        "cat ~/.marina/secret",
        "cat ../link/.marina/secret",
        "ln ~/.marina/secret here",
    ] {
        let reply = shell(&project, script);
        assert_eq!(reply["ok"], false, "{script}");
        assert_has(reply["text"].as_str().unwrap(), "MARINA_CODE_WRITABLE_PATHS");
    }
    assert!(!shell(&project, "exit 1")["text"].as_str().unwrap().contains("confinement"));
    let doctor = project.ok("code doctor");
    assert!(doctor.contains("Not covered: .git") && !doctor.contains("can reach MARINA_HOME"), "{doctor}");

    project.set("MARINA_CODE_WRITABLE_PATHS", "../elsewhere");
    assert_eq!(
        ["touch ../elsewhere/new", "rm ~/notes"].map(|script| shell(&project, script)["ok"].take()),
        [true, false]
    );
    project.set("MARINA_CODE_CONFINE", "off");
    assert_eq!(shell(&project, "rm ~/notes")["ok"], true);
    assert_has(&project.ok("code doctor"), "Confinement: off");
}

#[test]
fn a_projects_tests_are_confined_in_a_candidate_too_where_the_live_folder_is_out_of_reach() {
    if !has_landlock() {
        return;
    }
    let project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    let escape = |path: std::path::PathBuf| {
        project.write(
            "tests/escape.rs",
            format!("#[test]\nfn writes() {{ std::fs::write({path:?}, \"\").unwrap(); }}\n"),
        )
    };
    escape(project.home().join("escaped"));
    assert_has(&project.not_ok("code verify scope:full"), "confinement may have denied this");
    escape(project.root.join("escaped"));
    project.not_ok("code verify candidate scope:full");
    assert!(!project.has("escaped") && !project.home().join("escaped").exists());
}

#[test]
fn a_subfolders_checks_build_at_the_top_of_their_repository() {
    let mut project = Project::committed(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"part\"]\nresolver = \"2\"\n"),
        ("part/Cargo.toml", "[package]\nname = \"part\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        ("part/src/lib.rs", "#[test]\nfn passes() { assert_eq!(1 + 1, 2); }\n"),
    ]);
    project.root.push("part");
    assert_eq!(project.reply("code test")["data"]["tests"]["passed"], 1);
}

#[test]
fn cargo_builds_in_the_target_folder_of_the_users_own_settings() {
    let mut project = Project::discount();
    project.write("src/lib.rs", BROKEN.replace(BUG, CURE));
    project.write("../home/.cargo/config.toml", "[build]\ntarget-dir = \"builds\"\n");
    project.set("CARGO_HOME", &project.home().join(".cargo").display().to_string());
    project.ok("code test");
    assert!(project.home().join("builds/debug").is_dir());
}

#[test]
fn doctor_says_when_the_home_lies_in_temporary_space() {
    if has_landlock() {
        let mut project = Project::discount();
        project.set("MARINA_HOME", &format!("{}/state", project.env["TMPDIR"]));
        assert_has(&project.ok("code doctor"), &format!("because it lies in {}", project.env["TMPDIR"]));
    }
}

#[test]
fn credential_files_are_withheld_from_the_coder_unless_the_owner_shares_them() {
    let mut project =
        Project::committed(&[(".env.example", "TOKEN=example\n"), ("certs/site.KEY", "TOKEN=old\n")]);
    project.write(".env", "TOKEN=SECRET\n");
    project.write("certs/site.KEY", "TOKEN=SECRET\n");
    std::os::unix::fs::symlink(".env", project.root.join("plain.txt")).unwrap();
    let call = |action| {
        Step::call(
            json!({"action": action, "query": "TOKEN", "diff": "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-TOKEN=SECRE\n+x\n"}),
        )
    };
    let looks = read(".env")
        .and(read("plain.txt"))
        .and(edit(".env", "TOKEN=SECRE?", "x"))
        .and(call("search"))
        .and(call("diff"))
        .and(call("patch"));
    let steps = vec![looks, Step::text("Done.")];
    let model = project.script(steps.clone());
    project.ok("code do Look around");
    assert!(!model.heard().contains("SECRET"), "{}", model.heard());
    assert_has(&model.heard(), "TOKEN=example");
    assert_eq!(model.heard().matches("only the operator may read it").count(), 4);
    assert_has(&project.ok("code read .env"), "SECRET");

    let model = project.script(steps);
    project.set("MARINA_CODE_SHARE_CREDENTIALS", "yes");
    project.ok("code do Look again");
    assert_has(&model.heard(), "1|TOKEN=SECRET");
}
