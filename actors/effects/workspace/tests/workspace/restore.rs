use marina_engine::project::source::{Change, TreeId};
use marina_workspace::Error;

use crate::project::{Project, contents};

fn restore(project: &Project, target: &TreeId) -> Result<(), Error> {
    project.apply(Change::Restore { target: target.clone(), current: project.tree() })
}

#[test]
fn edits_swaps_and_modes_are_undone_and_redone() {
    let project =
        Project::committed(&[("日本語", "a"), ("gone", "b"), ("file", "c"), ("dir/d/e", "d"), ("run", "e")]);
    project.write("real/inner", "f");
    project.link("link", "/absent");
    project.chmod("run", 0o750);
    let (first, first_contents) = (project.tree(), project.contents());
    ["gone", "file", "dir", "link", "real"].into_iter().for_each(|path| project.remove(path));
    project.write_all(&[
        ("日本語", "x"),
        ("file/inner", "x"),
        ("dir", "x"),
        ("link", "x"),
        ("new/deep/n", "x"),
    ]);
    project.link("real", "file");
    project.chmod("run", 0o640);
    let (second, second_contents) = (project.tree(), project.contents());

    restore(&project, &first).unwrap();
    assert_eq!((project.contents(), project.mode("run")), (first_contents, 0o750));
    restore(&project, &second).unwrap();
    assert_eq!((project.contents(), project.mode("run")), (second_contents, 0o640));
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_survives() {
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xE9");
    let project = Project::committed(&[]);
    project.write(name, "a");
    let target = project.tree();
    project.remove(name);
    restore(&project, &target).unwrap();
    assert_eq!(project.read(name), b"a");
}

#[test]
fn a_file_that_was_ignored_then_is_kept() {
    let then = [
        (".gitignore", ".env\ndata/\n"),
        (".env", "a"),
        ("data/d/x", "b"),
        ("s/.gitignore", "/o\n"),
        ("s/o", "c"),
    ];
    let project = Project::committed(&then);
    let target = project.tree();
    project.write_all(&[(".gitignore", ""), ("s/.gitignore", ""), ("o", "new")]);
    restore(&project, &target).unwrap();
    assert_eq!(project.contents(), contents(&then));
}

#[test]
fn a_cache_that_has_since_been_tracked_is_kept() {
    let project = Project::plain(&[("node_modules/a", "a")]);
    let target = project.tree();
    project.git("init");
    project.commit();
    restore(&project, &target).unwrap();
    assert_eq!(project.contents(), contents(&[("node_modules/a", "a")]));
}

#[test]
fn a_file_that_is_ignored_now_is_neither_deleted_nor_overwritten() {
    let project = Project::plain(&[("local", "old")]);
    let target = project.tree();
    project.write_all(&[(".gitignore", "local\nbuilt\n"), ("local", "new"), ("built", "x")]);
    restore(&project, &target).unwrap();
    assert_eq!(project.contents(), contents(&[("local", "new"), ("built", "x")]));
}

#[test]
fn an_ignored_file_in_the_way_refuses_the_whole_restore() {
    let project = Project::committed(&[(".gitignore", "*.log\n"), ("a", "a"), ("out", "file")]);
    let target = project.tree();
    project.remove("out");
    project.write_all(&[("a", "x"), ("out/run.log", "kept")]);
    let before = project.contents();
    assert!(matches!(restore(&project, &target), Err(Error::Obstructed { .. })));
    assert_eq!(project.contents(), before);
}

#[test]
fn a_nested_repository_is_left_alone() {
    let project = Project::plain(&[("vendor/a", "a"), ("vendor/b", "b")]);
    let target = project.tree();
    project.git("-C vendor init");
    project.remove("vendor/a");
    project.write("vendor/b", "x");
    restore(&project, &target).unwrap();
    assert_eq!(project.contents(), contents(&[("vendor/b", "x")]));
}

#[test]
fn a_subfolder_restores_only_itself() {
    let project = Project::committed(&[("app/a", "a"), ("lib/a", "a")]);
    let app = project.open("app");
    let target = app.snapshot().unwrap().tree;
    project.write_all(&[("app/a", "x"), ("lib/a", "x")]);
    app.prepare(&Change::Restore { target, current: app.snapshot().unwrap().tree })
        .unwrap()
        .commit()
        .unwrap();
    assert_eq!(project.contents(), contents(&[("app/a", "a"), ("lib/a", "x")]));
}

#[test]
fn a_checkpoint_from_before_git_init_still_restores() {
    for format in ["sha1", "sha256"] {
        let project = Project::plain(&[("a", "a"), ("same", "s")]);
        let target = project.tree();
        project.git(&format!("init --object-format={format}"));
        project
            .workspace
            .retain(&target, "early", marina_engine::project::source::Retention::Lasting)
            .unwrap();
        project.write("a", "x");
        let prepared =
            project.workspace.prepare(&Change::Restore { target, current: project.tree() }).unwrap();
        assert_eq!(prepared.writes().len(), 1);
        prepared.commit().unwrap();
        assert_eq!(project.contents(), contents(&[("a", "a"), ("same", "s")]));
    }
}

#[test]
fn an_edit_that_no_snapshot_holds_is_never_overwritten() {
    let project = Project::plain(&[("a", "one")]);
    let target = project.tree();
    project.write("a", "two");
    let current = project.tree();
    project.write("a", "three");
    assert!(matches!(project.apply(Change::Restore { target, current }), Err(Error::Changed(_))));
}

#[test]
fn equal_trees_need_no_write() {
    let project = Project::plain(&[("a", "a")]);
    let prepared = project
        .workspace
        .prepare(&Change::Restore { target: project.tree(), current: project.tree() })
        .unwrap();
    assert_eq!(prepared.writes(), []);
    prepared.commit().unwrap();
}

#[test]
fn the_diff_of_a_restore_withholds_the_lines_of_credentials() {
    let project = Project::committed(&[(".env", "KEY=old\n"), ("a", "old\n")]);
    let target = project.tree();
    project.write_all(&[(".env", "KEY=new\n"), ("a", "new\n")]);
    let change = Change::Restore { target, current: project.tree() };
    let prepared = project.workspace.withholding_credentials().prepare(&change).unwrap();
    assert_eq!(
        prepared.diff().to_string(),
        "diff --git a/.env b/.env\ndiff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-new\n+old\n"
    );
    prepared.commit().unwrap();
    assert_eq!(project.read(".env"), b"KEY=old\n");
}
