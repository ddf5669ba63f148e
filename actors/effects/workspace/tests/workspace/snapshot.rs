use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use marina_engine::project::source::{Change, GitState, Retention, TreeId};
use marina_workspace::{Error, Workspace};

use crate::project::{Project, refusal};

fn names(project: &Project, tree: &TreeId) -> String {
    project.vault(&format!("ls-tree -r --name-only {tree}")).replace('\n', " ")
}

/// Git's own answer comes second, so that it cannot supply objects that the snapshot failed to store.
#[track_caller]
fn assert_stored_as_git_would(project: &Project) {
    let tree = project.tree();
    project.workspace.retain(&tree, "check", Retention::Lasting).unwrap();
    project.vault("fsck --strict");
    project.git("add -A");
    assert_eq!(tree.0, project.git("write-tree"));
}

#[test]
fn a_snapshot_is_the_tree_that_git_would_write() {
    for format in ["sha1", "sha256"] {
        let project = Project::plain(&[]);
        project.git(&format!("init --object-format={format}"));
        assert_stored_as_git_would(&project);
        project.write_all(&[
            ("a.b", "1"),
            ("a/b", "1"),
            ("a0", ""),
            ("a-/日本 語\n", "2"),
            ("x.log", "3"),
            ("d/e", ""),
        ]);
        project.write("node_modules/tracked", "");
        project.commit();
        project.write_all(&[
            (".gitignore", "*.log\n"),
            ("y.log", "4"),
            ("x.log", "5"),
            ("node_modules/new", "6"),
        ]);
        project.hollow("large", 9);
        project.chmod("a0", 0o755);
        project.remove("a.b");
        project.remove("d");
        project.link("d", "a");
        assert_stored_as_git_would(&project);
    }
}

#[test]
fn many_new_objects_are_stored_once_as_one_pack() {
    let project = Project::plain(&[]);
    project.git("init");
    (0..300).for_each(|n| project.write(format!("d{}/{n}", n % 3), (n / 2).to_string()));
    assert_eq!(project.tree(), project.tree());
    let counts = project.vault("count-objects -v");
    assert!(counts.starts_with("count: 0\n") && counts.contains("in-pack: 154\npacks: 1\n"), "{counts}");
    assert_stored_as_git_would(&project);
}

#[test]
fn neither_the_stat_cache_nor_assume_unchanged_hides_an_edit() {
    let project = Project::committed(&[("a", "one")]);
    project.git("update-index --assume-unchanged a");
    let (before, time) = (project.tree(), fs::metadata(project.path("a")).unwrap().modified().unwrap());
    project.write("a", "two");
    File::open(project.path("a")).unwrap().set_modified(time).unwrap();
    assert_ne!(project.tree(), before);
}

#[test]
fn caches_and_the_home_are_left_out_with_or_without_git() {
    let project =
        Project::plain(&[(".gitignore", "*.log\n"), ("a.log", ""), ("src/a", ""), (".marina/j", "")]);
    project.write_all(&[
        ("src/__pycache__/a", ""),
        ("node_modules/a", ""),
        ("t/CACHEDIR.TAG", ""),
        ("t/d/a", ""),
    ]);
    project.write("env/pyvenv.cfg", "");
    let without_git = project.tree();
    project.git("init");
    assert_eq!(project.tree(), without_git);
    assert_eq!(names(&project, &without_git), ".gitignore src/a");
}

#[test]
fn nested_repositories_are_named_and_not_entered() {
    let project = Project::plain(&[("a", ""), ("module/m", "")]);
    project.git("-C module init");
    project.git("-C module commit --allow-empty -m first");
    assert_eq!(project.workspace.snapshot().unwrap().nested, ["module"]);
    project.git("init");
    project.commit();
    assert_stored_as_git_would(&project);
    project.write("vendor/v", "");
    project.git("-C vendor init");
    let snapshot = project.workspace.snapshot().unwrap();
    assert_eq!(snapshot.nested, ["module", "vendor"]);
    assert_eq!(names(&project, &snapshot.tree), "a module");
    assert_eq!(project.workspace.diff(None).unwrap().files, []);
}

#[test]
fn a_subfolder_and_a_linked_worktree_snapshot_themselves() {
    let project = Project::committed(&[("app/a", "a"), ("lib/b", "b")]);
    assert_eq!(project.open("app").snapshot().unwrap().tree.0, project.git("rev-parse HEAD:app"));
    project.git("worktree add ../linked");
    project.write("../linked/new", "n");
    assert_eq!(names(&project, &project.open("../linked").snapshot().unwrap().tree), "app/a lib/b new");
}

#[test]
fn a_folder_that_its_repository_ignores_has_none() {
    for rule in ["scratch/", "*", "scratch/*"] {
        let project = Project::committed(&[(".gitignore", rule), ("scratch/a", "a")]);
        let workspace = project.open("scratch");
        assert_eq!(workspace.git_state().unwrap(), GitState::NoRepository, "{rule}");
        assert_eq!(workspace.snapshot().unwrap().tree, Project::plain(&[("a", "a")]).tree());
        assert_eq!(workspace.list(None, None).unwrap().paths, ["a"]);
    }
}

#[test]
fn a_retained_tree_survives_gc_and_stays_out_of_the_log() {
    let project = Project::committed(&[]);
    let log = project.git("log --all --oneline");
    project.write("a", "a");
    let tree = project.tree();
    project.workspace.retain(&tree, "one", Retention::Lasting).unwrap();
    project.git("gc --prune=now");
    assert_eq!(project.vault("show refs/lasting/one:a"), "a");
    assert_eq!(project.git("log --all --oneline"), log);
    for unknown in ["1".repeat(40), "--help".into()] {
        assert!(matches!(
            project.workspace.retain(&TreeId(unknown), "two", Retention::Lasting),
            Err(Error::UnknownTree(_))
        ));
    }
}

#[test]
fn nothing_touches_the_index_or_runs_the_users_programs() {
    let project =
        Project::committed(&[("a", "a\n"), ("b", "b\n"), (".gitattributes", "* filter=x diff=x\n")]);
    // An index as old as its files makes Git compare their content, through any filter.
    File::open(project.path(".git/index"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1))
        .unwrap();
    let spy = project.path(".git/hooks/reference-transaction");
    project.write(&spy, format!("#!/bin/sh\n: >'{}'\n", project.path("../ran").display()));
    project.chmod(".git/hooks/reference-transaction", 0o755);
    for key in ["filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external", "core.fsmonitor"] {
        project.git(&format!("config {key} {}", spy.display()));
    }
    project.git("config filter.x.required true");
    project.write(".git/index.lock", "");
    let metadata =
        || [".git/index", ".git/HEAD", ".git/config", ".git/index.lock"].map(|path| project.read(path));
    let before = metadata();

    let target = project.tree();
    project.workspace.retain(&target, "one", Retention::Lasting).unwrap();
    project.write("a", "x\n");
    assert_eq!(project.workspace.diff(None).unwrap().files.len(), 1);
    project.workspace.git_state().unwrap();
    project.apply(Change::Restore { target, current: project.tree() }).unwrap();

    assert_eq!(metadata(), before);
    assert!(!project.path("../ran").exists());
}

/// Runs `test` again in a second process with `variables` set, where [`inherited`] gives the workspace.
fn rerun(test: &str, project: &Project, variables: &[(&str, &str)]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test]).env("INHERITED_ROOT", &project.root).envs(variables.iter().copied());
    let stdout = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(stdout.contains("1 passed"), "{stdout}");
}

fn inherited() -> Option<Workspace> {
    let root = std::path::PathBuf::from(std::env::var_os("INHERITED_ROOT")?);
    Some(Workspace::new(root.clone(), root.join("../state"), root.join("../home")))
}

#[test]
fn inherited_git_variables_are_ignored() {
    if let Some(workspace) = inherited() {
        return workspace.retain(&workspace.snapshot().unwrap().tree, "one", Retention::Lasting).unwrap();
    }
    let project = Project::committed(&[("a", "a")]);
    let variables = [("GIT_DIR", "absent"), ("GIT_INDEX_FILE", "absent"), ("GIT_OBJECT_DIRECTORY", "absent")];
    rerun("snapshot::inherited_git_variables_are_ignored", &project, &variables);
    assert_eq!(project.vault("show refs/lasting/one:a"), "a");
}

#[test]
fn without_the_git_program_files_can_still_be_browsed() {
    let Some(workspace) = inherited() else {
        let project = Project::committed(&[("a", "a")]);
        return rerun(
            "snapshot::without_the_git_program_files_can_still_be_browsed",
            &project,
            &[("PATH", "/absent")],
        );
    };
    let reason = "`git` was not found. Install it or add its folder to PATH.".into();
    assert_eq!(workspace.git_state().unwrap(), GitState::Unavailable { reason });
    assert_eq!(workspace.list(None, None).unwrap().paths, ["a"]);
}

#[test]
fn too_much_is_refused_before_anything_is_stored() {
    let project = Project::plain(&[("a", "a")]);
    project.git("init");
    (0..42).for_each(|n| project.hollow(&format!("data/{n}"), 100));
    assert!(
        refusal(project.workspace.snapshot())
            .starts_with("A snapshot would be over 4096 MiB, most of it in `data`.")
    );
    assert_eq!(project.git("count-objects"), "0 objects, 0 kilobytes");
    assert!(
        !project.path("../state/checkpoints").exists()
            || project.vault("count-objects").starts_with("0 objects")
    );
}

#[test]
fn a_file_over_the_limit_is_named_and_not_stored() {
    let project = Project::plain(&[("a", "a")]);
    project.hollow("video", 101);
    assert_eq!(project.workspace.snapshot().unwrap().left_out, ["video"]);
    let kinds = project.vault("cat-file --batch-all-objects --batch-check=%(objecttype)");
    assert_eq!(kinds.matches("blob").count(), 1);
}
