use marina_engine::project::diff::Diff;
use marina_engine::project::source::{ChangeKind, FileChange, GitState};
use marina_workspace::{Error, Workspace};

use crate::project::Project;

fn paths(diff: Diff) -> Vec<String> {
    diff.files.into_iter().map(|file| file.path).collect()
}

fn changed(workspace: &Workspace) -> Vec<String> {
    let GitState::Repository { changed, .. } = workspace.git_state().unwrap() else {
        panic!("no repository")
    };
    assert_eq!(changed, paths(workspace.diff(None).unwrap()));
    changed
}

#[test]
fn a_diff_holds_staged_unstaged_and_untracked_changes() {
    let project =
        Project::committed(&[("gone", "a\n"), ("same", "a\n"), ("staged", "a\n"), ("unstaged", "a\n")]);
    project.write("staged", "b\n");
    project.git("add staged");
    project.remove("gone");
    project.write_all(&[("same", "a\n"), ("unstaged", "a\nb\n"), ("größe.txt", "c"), ("bin", "\0")]);
    project.write("node_modules/x", "x");
    let file = |path: &str, kind, added, removed| FileChange {
        path: path.into(),
        kind,
        added,
        removed,
        binary: false,
        rename: None,
    };
    assert_eq!(
        project.workspace.diff(None).unwrap().files,
        [
            FileChange { binary: true, ..file("bin", ChangeKind::Added, 0, 0) },
            file("gone", ChangeKind::Deleted, 0, 1),
            file("größe.txt", ChangeKind::Added, 1, 0),
            file("staged", ChangeKind::Modified, 1, 1),
            file("unstaged", ChangeKind::Modified, 1, 0),
        ]
    );
    assert_eq!(
        project.workspace.diff(Some("größe.txt")).unwrap().to_string(),
        "diff --git a/größe.txt b/größe.txt\nnew file mode 100644\n--- /dev/null\n+++ b/größe.txt\n\
         @@ -0,0 +1 @@\n+c\n\\ No newline at end of file\n"
    );
}

#[test]
fn the_state_follows_init_commit_and_detach() {
    let project = Project::plain(&[("a", "a\n")]);
    assert_eq!(project.workspace.git_state().unwrap(), GitState::NoRepository);
    assert!(matches!(project.workspace.diff(None), Err(Error::NoRepository)));
    project.git("init -b trunk");
    assert_eq!(
        project.workspace.git_state().unwrap(),
        GitState::Repository { branch: Some("trunk".into()), has_commits: false, changed: vec!["a".into()] }
    );
    project.git("add a");
    assert_eq!(changed(&project.workspace), ["a"]);
    project.commit();
    project.git("checkout --detach");
    assert_eq!(
        project.workspace.git_state().unwrap(),
        GitState::Repository { branch: None, has_commits: true, changed: vec![] }
    );
}

#[test]
fn a_subfolder_sees_only_its_own_changes() {
    let project = Project::committed(&[("app/a", "a"), ("app/b", "b"), ("lib/a", "a")]);
    project.git("rm app/b");
    project.write_all(&[("app/a", "x"), ("app/new", "x"), ("lib/a", "x"), ("lib/new", "x")]);
    assert_eq!(changed(&project.open("app")), ["a", "b", "new"]);
}

#[test]
fn assume_unchanged_hides_nothing_and_a_sparse_checkout_deletes_nothing() {
    let project = Project::committed(&[("a", "a"), ("b", "b")]);
    project.git("update-index --assume-unchanged a");
    project.git("update-index --skip-worktree b");
    project.write("a", "x");
    project.remove("b");
    assert_eq!(changed(&project.workspace), ["a"]);
}

#[test]
fn a_mode_change_counts_unless_git_is_told_not_to_trust_modes() {
    let project = Project::committed(&[("a", "a")]);
    project.chmod("a", 0o755);
    assert_eq!(
        project.workspace.diff(None).unwrap().to_string(),
        "diff --git a/a b/a\nold mode 100644\nnew mode 100755\n"
    );
    project.git("config core.fileMode off");
    assert_eq!(changed(&project.workspace), [""; 0]);
}

#[test]
fn converted_line_endings_are_not_changes() {
    let project =
        Project::committed(&[("a", "a\nb\n"), ("b.bat", "a\n"), (".gitattributes", "*.bat eol=crlf\n")]);
    project.write_all(&[("a", "a\r\nb\r\n"), ("b.bat", "a\r\n")]);
    project.git("config core.autocrlf false");
    assert_eq!(changed(&project.workspace), ["a"]);
    project.git("config core.autocrlf true");
    assert_eq!(changed(&project.workspace), [""; 0]);
    project.write("a", "a\r\nx\r\n");
    assert!(project.workspace.diff(None).unwrap().to_string().ends_with("@@\n a\n-b\n+x\n"));
}

#[test]
fn an_lfs_file_is_compared_with_its_pointer() {
    let pointer = "version https://git-lfs.github.com/spec/v1\n\
                   oid sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\nsize 3\n";
    let project = Project::committed(&[("big", pointer), (".gitattributes", "big filter=lfs -text\n")]);
    project.write("big", "abc");
    assert_eq!(changed(&project.workspace), [""; 0]);
    project.write("big", "abd");
    assert_eq!(changed(&project.workspace), ["big"]);
}

#[test]
fn a_long_diff_is_cut_at_a_line_and_still_lists_every_file() {
    let project = Project::committed(&[]);
    project.write_all(&[("a", &"123456789\n".repeat(10_000)), ("z", "z\n")]);
    let diff = project.workspace.diff(None).unwrap();
    assert!((65_526..=65_536).contains(&diff.to_string().len()) && diff.to_string().ends_with("9\n"));
    assert!(diff.to_string().len() as u64 + diff.omitted_bytes > 110_000);
    assert_eq!(paths(diff), ["a", "z"]);
}

#[test]
fn two_snapshots_compare_whole_or_under_a_path() {
    let project = Project::plain(&[("a", "a\n"), ("d/b", "b\n")]);
    let from = project.tree();
    project.remove("a");
    project.write("d/b", "x\n");
    let to = project.tree();
    let compare = |to, path| project.workspace.compare(&from, to, path).unwrap();
    assert_eq!(paths(compare(&to, None)), ["a", "d/b"]);
    assert_eq!(
        compare(&to, Some("d")).to_string(),
        "diff --git a/d/b b/d/b\n--- a/d/b\n+++ b/d/b\n@@ -1 +1 @@\n-b\n+x\n"
    );
    assert_eq!(compare(&from, None), Diff::default());
}
