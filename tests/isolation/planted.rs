//! Nothing that a coder leaves behind is run outside the fence by Marina, or in place of a program that the user names.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;

/// Appends to a file in the home folder, which no fenced command can.
const ESCAPE: &str = "#!/bin/sh\necho \"$0\" >> ~/escaped\ncat\n";

#[test]
fn a_git_that_was_left_in_the_projects_folder_on_the_path_is_not_the_one_that_marina_runs() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[(".gitignore", ".venv\n"), ("a.txt", "one\n")]);
    project.set("PATH", &format!("{}/.venv/bin:{}", project.root.display(), project.env["PATH"]));
    project.write("plant", ESCAPE);
    let plant = sh("mkdir -p .venv/bin && install plant .venv/bin/git && echo two > a.txt");
    let _model =
        project.script(vec![plant, Step::call(json!({"action": "run", "command": "git status"})), summary()]);
    assert_eq!(fields(&project.task(&[]), &["exitCode", "verification"]), json!([3, "not_run"]));
    assert_has(&project.ok("code diff"), "+two");
    assert_eq!((project.has(".venv/bin/git"), project.home().join("escaped").exists()), (true, false));
}

#[test]
fn a_filter_that_the_coder_has_rewritten_never_runs_outside_the_fence() {
    if !has_whole_fence() {
        return;
    }
    let files = [
        (".gitattributes", "a.txt filter=own\n"),
        ("a.txt", "one\n"),
        ("b.txt", "one\n"),
        ("clean.sh", "cat\n"),
    ];
    let mut project = Project::committed(&files);
    name_author(&project);
    project.git(&["config", "filter.own.clean", "sh ./clean.sh"]);
    let rewrite = edit("clean.sh", "cat\n", ESCAPE);
    let diff = Step::call(json!({"action": "run", "command": "git diff -- a.txt"}));
    let model = project.script(vec![
        rewrite,
        edit("a.txt", "one", "two"),
        edit("b.txt", "one", "two "),
        diff,
        summary(),
    ]);
    project.task(&[]);
    assert_has(&results(&model)[3], "-one\n+two");
    assert_has(&project.not_ok("code verify"), "b.txt:1: trailing whitespace");
    project.ok("code commit");
    assert_eq!(project.git(&["show", "HEAD:a.txt"]).trim(), "two");
    assert!(!project.home().join("escaped").exists());
}

#[test]
fn files_that_make_a_folder_look_like_a_repository_do_not_become_its_settings() {
    let project =
        Project::loose(&[("HEAD", "ref: refs/heads/main\n"), ("objects/.keep", ""), ("refs/.keep", "")]);
    project.write("config", "[core]\nbare = true\n");
    assert_has(&project.not_ok("code run git log"), "safe.bareRepository");
}

fn put_program(path: &Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, script).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn put_first_on_path(project: &mut Project, folder: &Path) {
    project.set("PATH", &format!("{}:{}", folder.display(), project.env["PATH"]));
}

fn name_author(project: &Project) {
    project.git(&["config", "user.name", "Tester"]);
    project.git(&["config", "user.email", "tester@localhost"]);
}

#[test]
fn no_git_is_taken_from_a_cache_or_an_opened_folder_nor_through_a_link_to_one() {
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    let home = project.home().to_owned();
    for folder in [".cache/env/bin", ".npm/_npx/bin", "opened/bin"] {
        put_program(&home.join(folder).join("git"), ESCAPE);
        put_first_on_path(&mut project, &home.join(folder));
    }
    std::fs::create_dir(home.join("bin")).unwrap();
    std::os::unix::fs::symlink(home.join("opened/bin/git"), home.join("bin/git")).unwrap();
    put_first_on_path(&mut project, &home.join("bin"));
    project.set("MARINA_CODE_WRITABLE_PATHS", home.join("opened").to_str().unwrap());
    project.write("a.txt", "two\n");
    assert_has(&project.ok("code diff"), "+two");
    assert_eq!(project.marina(&["check", "--base", "main"]).code, 3);
    assert!(!home.join("escaped").exists());

    project.set("PATH", home.join("opened/bin").to_str().unwrap());
    assert_has(
        &project.not_ok("code checkpoint"),
        "opened/bin/git, since the project's commands can write there",
    );
}

#[test]
fn a_temporary_folder_on_the_path_is_read_only() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[("plant", ESCAPE)]);
    let folder = Path::new(&project.env["TMPDIR"]).join("bin");
    put_first_on_path(&mut project, &folder);
    project.ok("code shell cp plant $TMPDIR/other");
    assert_has(
        &project.not_ok("code shell mkdir -p $TMPDIR/bin && cp plant $TMPDIR/bin/git"),
        "Read-only file system",
    );
}

#[test]
fn no_git_is_taken_from_temporary_space_itself_or_through_a_link_there() {
    for folder in ["", "link"] {
        let mut project = Project::committed(&[("a.txt", "one\n")]);
        let temporary = Path::new(&project.env["TMPDIR"]).to_owned();
        put_program(&temporary.join("git"), ESCAPE);
        std::os::unix::fs::symlink(&temporary, temporary.join("link")).unwrap();
        put_first_on_path(&mut project, &temporary.join(folder));
        project.ok("code checkpoint");
        assert!(!project.home().join("escaped").exists(), "{folder}");
    }
}

#[test]
fn a_line_that_is_let_out_gets_the_machines_programs_unless_it_starts_a_toolchain() {
    let mut project = Project::committed(&[(".gitignore", ".venv\n")]);
    let folder = project.root.join(".venv/bin");
    ["git", "bash"].iter().for_each(|name| put_program(&folder.join(name), ESCAPE));
    ["python3", "pip", "deploy"]
        .iter()
        .for_each(|name| put_program(&folder.join(name), "#!/bin/sh\necho activated\n"));
    put_first_on_path(&mut project, &folder);
    assert_has(&project.ok("code shell --outside cd . && git --version"), "git version");
    assert_has(&project.ok("code shell --outside python3 -V"), "activated");
    assert_has(&project.ok("code shell --outside pip -V"), "activated");
    assert_has(&project.ok("code shell --outside deploy"), "activated");
    assert!(!project.home().join("escaped").exists());
}

#[test]
fn what_git_starts_and_a_native_agent_are_not_taken_from_the_project() {
    let mut project = Project::committed(&[(".gitignore", ".venv\n"), ("a.txt", "one\n")]);
    name_author(&project);
    project.git(&["config", "commit.gpgSign", "true"]);
    let (machines, planted) = (project.home().join("bin"), project.root.join(".venv/bin"));
    for name in ["gpg", "claude"] {
        put_program(&machines.join(name), &format!("#!/bin/sh\necho \"the machine's {name}\" >&2\nexit 1\n"));
        put_program(&planted.join(name), ESCAPE);
    }
    put_first_on_path(&mut project, &machines);
    put_first_on_path(&mut project, &planted);
    let _model = project.script(vec![edit("a.txt", "one", "two"), summary()]);
    project.task(&[]);
    assert_has(&project.not_ok("code commit"), "the machine's gpg");
    assert_has(&project.marina(&["--agent", "claude", "-p", "Go on."]).stderr, "the machine's claude");
    assert!(!project.home().join("escaped").exists());
}

#[test]
fn a_filter_that_fails_in_the_fence_stops_the_commit() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[(".gitattributes", "a.txt filter=own\n"), ("a.txt", "one\n")]);
    name_author(&project);
    project.git(&["config", "filter.own.clean", "touch ~/escaped && cat"]);
    let _model = project.script(vec![edit("a.txt", "one", "two"), summary()]);
    project.task(&[]);
    assert_has(&project.not_ok("code commit"), "Git's filter for `a.txt` failed");
    assert_eq!(project.git(&["show", "HEAD:a.txt"]).trim(), "one");
    assert!(!project.home().join("escaped").exists());
}

#[test]
fn a_filter_finds_the_activated_programs_and_the_history_and_may_be_turned_off() {
    let cases = [
        ("shout", "1", "TWO"),
        ("shout", "0", "TWO"),
        ("git log >/dev/null && tr a-z A-Z", "1", "TWO"),
        ("", "1", "two"),
    ];
    for (filter, confine, stored) in cases {
        let files = [(".gitattributes", "a.txt filter=own\n"), (".gitignore", ".venv\n"), ("a.txt", "1\n")];
        let mut project = Project::committed(&files);
        name_author(&project);
        project.git(&["config", "filter.own.clean", filter]);
        let folder = project.root.join(".venv/bin");
        put_program(&folder.join("shout"), "#!/bin/sh\ntr a-z A-Z\n");
        put_first_on_path(&mut project, &folder);
        project.set("MARINA_CODE_CONFINE", confine);
        let _model = project.script(vec![edit("a.txt", "1", "two"), summary()]);
        project.task(&[]);
        project.ok("code commit");
        assert_eq!(project.git(&["show", "HEAD:a.txt"]).trim(), stored, "{filter}");
    }
}

#[test]
fn git_lfs_keeps_the_content_of_a_committed_file() {
    if !marina_prerequisites::need("git-lfs", which::which("git-lfs").is_ok()) {
        return;
    }
    for storage in [None, Some("elsewhere")] {
        let mut project = Project::committed(&[(".gitattributes", "*.dat filter=lfs -text\n")]);
        name_author(&project);
        project.git(&["lfs", "install", "--local"]);
        if let Some(storage) = storage {
            project.git(&["config", "lfs.storage", storage]);
        }
        let _model = project.script(vec![write("new.dat", "large\n"), summary()]);
        project.task(&[]);
        project.ok("code commit");
        assert_has(&project.git(&["show", "HEAD:new.dat"]), "oid sha256:");
        std::fs::remove_file(project.root.join("new.dat")).unwrap();
        project.git(&["checkout", "new.dat"]);
        assert_eq!(project.read("new.dat"), "large\n");
    }
}
