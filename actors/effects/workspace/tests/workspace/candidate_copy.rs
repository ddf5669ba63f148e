use marina_engine::evidence::borrowing::Lending;
use marina_workspace::{Copy, Workspace};

use crate::project::{ABC_SHA256, Project, contents, refusal};

fn lay_out(workspace: &Workspace) -> (Project, Copy) {
    let place = Project::plain(&[]);
    let copy =
        workspace.lay_out_candidate(&workspace.capture().unwrap(), &Lending::default(), &place.root).unwrap();
    (place, copy)
}

#[test]
fn a_copy_holds_the_raw_bytes_that_were_captured() {
    let attributes = "* text eol=crlf\napp/run export-ignore\n";
    let project = Project::committed(&[(".gitattributes", attributes), (".gitignore", "*.log\n")]);
    project.write_all(&[("app/run", "a\nb\r\n"), ("app/large", &"x".repeat(200_000))]);
    project.chmod("app/run", 0o755);
    project.link("app/link", "run");
    let (workspace, expected, place) = (project.open("app"), project.contents(), Project::plain(&[]));
    project.write("x.log", "");
    let capture = workspace.capture().unwrap();
    project.write("app/run", "edited later");
    let copy = workspace.lay_out_candidate(&capture, &Lending::default(), &place.root).unwrap();
    assert_eq!(place.contents(), expected);
    assert_eq!((place.mode("app/run"), place.mode("app/large")), (0o755, 0o644));
    assert_eq!((copy.project_dir(), place.git("write-tree")), (&*place.path("app"), capture.tree.0));
}

#[test]
fn git_works_in_a_copy_and_cannot_alter_the_project() {
    let project = Project::committed(&[("a", "one")]);
    project.git("tag -a v1.0 -m release");
    project.write("a", "two");
    let (place, _) = lay_out(&project.workspace);
    assert_eq!(place.git("describe --dirty"), "v1.0-dirty");
    assert_eq!(place.git("status --short"), "M  a");
    let state = || (project.git("for-each-ref"), project.git("count-objects -v"), project.read(".git/index"));
    let before = state();
    for command in ["commit -m inside", "tag -d v1.0", "branch main", "gc --prune=now"] {
        place.git(command);
    }
    assert_eq!(state(), before);
}

#[test]
fn a_repository_without_commits_is_copied_in_either_hash_format() {
    for format in ["sha1", "sha256"] {
        let project = Project::plain(&[("a", "a\n")]);
        project.git(&format!("init --object-format={format}"));
        let capture = project.workspace.capture().unwrap();
        let candidate = project.workspace.retain_candidate(&capture, "first").unwrap();
        assert_eq!(project.git(&format!("rev-list --count {}", candidate.commit)), "1");
        let (place, _) = lay_out(&project.workspace);
        place.git("diff --cached --check");
        assert_eq!((capture.base, place.git("status --short")), (None, "A  a".into()));
    }
}

#[test]
fn shallow_clones_and_linked_worktrees_keep_their_history() {
    let project = Project::committed(&[("a", "a")]);
    project.commit();
    project.git(&format!("clone --depth 1 file://{} ../shal\nlow", project.root.display()));
    project.git("worktree add ../linked");
    for (dir, commits) in [("../shal\nlow", "1"), ("../linked", "2")] {
        let (place, _) = lay_out(&project.open(dir));
        assert_eq!(
            (place.git("rev-list --count HEAD"), place.contents()),
            (commits.into(), contents(&[("a", "a")]))
        );
    }
}

#[test]
fn submodules_and_lfs_files_are_really_there_and_must_stay_as_they_are() {
    let project = Project::committed(&[("a", "a")]);
    project.add_submodule("vendor");
    project.add_lfs_file();
    let (place, copy) = lay_out(&project.workspace);
    assert_eq!([place.read("vendor/lib.c"), place.read("big.bin")], [b"lib", b"abc"]);
    assert_eq!(copy.successor().unwrap(), None);
    place.write("a", "b");
    let (successor, _) = copy.successor().unwrap().unwrap();
    assert_eq!(project.git(&format!("diff-tree -r --name-only HEAD {}", successor.tree)), "a");
    place.write("big.bin", "abd");
    assert!(refusal(copy.successor()).starts_with("The Git LFS file `big.bin`"));
    place.write_all(&[("big.bin", "abc"), ("vendor/lib.c", "patched")]);
    assert!(refusal(copy.successor()).starts_with("The submodule `vendor`"));
}

#[test]
fn an_lfs_file_edited_after_the_capture_never_reaches_the_copy() {
    let project = Project::committed(&[]);
    project.add_lfs_file();
    let capture = project.workspace.capture().unwrap();
    project.write("big.bin", "abd");
    let lay_out =
        |place: &Project| project.workspace.lay_out_candidate(&capture, &Lending::default(), &place.root);
    assert!(refusal(lay_out(&Project::plain(&[]))).starts_with("The Git LFS file `big.bin`"));
    project.write(format!(".git/lfs/objects/ba/78/{ABC_SHA256}"), "abc");
    let place = Project::plain(&[]);
    lay_out(&place).unwrap();
    assert_eq!(place.read("big.bin"), b"abc");
}

#[test]
fn only_changes_to_captured_files_make_a_successor() {
    let project = Project::committed(&[("a", "a"), ("b", "b"), ("c", "c"), (".gitignore", "*.log\n")]);
    let before = project.contents();
    let (place, copy) = lay_out(&project.workspace);
    place.write_all(&[("run.log", ""), ("Cargo.lock", "new"), ("node_modules/m", "")]);
    assert_eq!(copy.successor().unwrap(), None);
    place.write("a", "formatted");
    place.remove("b");
    place.chmod("c", 0o755);
    place.remove(".git");
    let (successor, paths) = copy.successor().unwrap().unwrap();
    assert_eq!(paths, ["a", "b", "c"]);
    let changes = project.git(&format!("diff-tree -r --name-status HEAD {}", successor.tree));
    assert_eq!(changes, "A\tCargo.lock\nM\ta\nD\tb\nM\tc");
    assert_eq!(project.git(&format!("show {}:a", successor.tree)), "formatted");
    assert_eq!(project.contents(), before);
}
