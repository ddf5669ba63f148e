use marina_engine::project::source::{Capture, TreeId};
use marina_process::Cancel;
use marina_workspace::{Limits, Parcel};

use crate::project::{Project, refusal};

fn as_git_would(project: &Project) -> TreeId {
    project.git("add -A");
    TreeId(project.git("write-tree"))
}

#[test]
fn a_subfolder_captures_its_repository_as_git_would_and_touches_nothing() {
    let project = Project::committed(&[("app/a", "a"), ("gone", ""), (".gitignore", "*.log\n")]);
    project.write("staged", "first");
    project.git("add staged");
    project.write_all(&[("staged", "second"), ("x.log", ""), ("app/日本 語", "\0"), ("node_modules/m", "")]);
    project.remove("gone");
    project.chmod("app/a", 0o755);
    project.link("app/up", "../staged");
    let (index, head) = (project.read(".git/index"), project.git("rev-parse HEAD"));
    let capture = project.open("app").capture().unwrap();
    assert_eq!((project.read(".git/index"), project.git("rev-parse HEAD")), (index, head.clone()));
    project.git(&format!("archive {}", capture.tree));
    let repository = project.root.display().to_string();
    assert_eq!(
        capture,
        Capture { tree: as_git_would(&project), base: Some(head), repository, subfolder: "app".into() }
    );
}

#[test]
fn no_index_flag_hides_an_edit() {
    let project = Project::committed(&[("a", "one"), ("b", "one")]);
    project.git("update-index --assume-unchanged a");
    project.git("update-index --skip-worktree b");
    project.write_all(&[("a", "two"), ("b", "two")]);
    let tree = project.workspace.capture().unwrap().tree;
    assert_eq!(project.git(&format!("show {tree}:a {tree}:b")), "twotwo");
}

#[test]
fn what_a_tree_would_misrepresent_is_refused_before_anything_is_stored() {
    type Arrange = fn(&Project);
    let cases: [(Arrange, &str); 14] = [
        (|p| drop(p.git("sparse-checkout set src")), "A sparse checkout"),
        (|p| drop(p.git("init inner")), "`inner` is an untracked nested repository"),
        (|p| p.write(".gitattributes", "a filter=crypt"), "`a` has the Git attribute `filter=crypt`"),
        (|p| p.write(".git/info/attributes", "a ident"), "`a` has the Git attribute `ident`"),
        (
            |p| p.write(".gitattributes", "a working-tree-encoding=UTF-16"),
            "`a` has the Git attribute `working",
        ),
        (|p| p.write(".gitattributes", "new filter=lfs"), "The Git LFS file `new`"),
        (|p| p.link("l", p.path("a")), "The symbolic link `l`"),
        (|p| p.link("l", "../project/a"), "The symbolic link `l`"),
        (|p| p.link("l", ".git/config"), "The symbolic link `l`"),
        (
            |p| [("here", "."), ("l", "here/..")].iter().for_each(|(l, to)| p.link(l, to)),
            "The symbolic link `l`",
        ),
        (|p| p.write("two\nlines", ""), "The path \"two\\nlines\""),
        (|p| p.write("api/.env.local", "made up"), "`api/.env.local` is named like a credential"),
        (|p| p.write(".npmrc", "changed"), "`.npmrc` is named like a credential"),
        (|p| p.write("id_ed25519", "made up"), "`id_ed25519` is named like a credential"),
    ];
    for (arrange, expected) in cases {
        let project = Project::committed(&[("a", "a"), (".npmrc", "committed")]);
        project.write("new", "new");
        arrange(&project);
        let objects = project.git("count-objects -v");
        let message = refusal(project.workspace.capture());
        assert!(message.starts_with(expected), "{message}");
        assert_eq!(project.git("count-objects -v"), objects);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_unicode_is_refused() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::committed(&[]);
    project.write(std::ffi::OsStr::from_bytes(b"caf\xe9"), "");
    assert!(refusal(project.workspace.capture()).starts_with("The path \"caf\\xE9\""));
}

#[test]
fn a_folder_without_git_is_pointed_to_live_checks() {
    assert!(
        refusal(Project::plain(&[]).workspace.capture()).ends_with("`code verify`, which works without one.")
    );
}

#[test]
fn an_unresolved_merge_is_refused() {
    let project = Project::committed(&[("a", "base")]);
    let [base, ours, theirs] = ["base", "ours", "theirs"].map(|text| {
        project.write("a", text);
        as_git_would(&project)
    });
    project.git(&format!("read-tree {ours}"));
    project.git(&format!("read-tree -i -m {base} {ours} {theirs}"));
    assert!(refusal(project.workspace.capture()).starts_with("`a` has an unresolved merge conflict."));
}

#[test]
fn committed_credentials_examples_and_looping_links_are_captured() {
    let project = Project::committed(&[(".npmrc", "committed"), (".gitignore", ".env\n")]);
    project.write_all(&[(".env.example", ""), (".env", "made up")]);
    project.link("loop", "loop");
    assert_eq!(project.workspace.capture().unwrap().tree, as_git_would(&project));
}

#[test]
fn a_submodule_is_captured_only_while_it_is_clean() {
    let changes: [fn(&Project); 4] = [
        |p| p.write("vendor/new.c", ""),
        |p| p.remove("vendor/lib.c"),
        |p| drop(p.git("-C vendor commit --allow-empty -m moved")),
        |p| {
            p.git("-C vendor update-index --assume-unchanged lib.c");
            p.write("vendor/lib.c", "bil");
        },
    ];
    for change in changes {
        let project = Project::committed(&[]);
        project.add_submodule("vendor");
        project.write("vendor/lib.o", "ignored");
        assert_eq!(project.workspace.capture().unwrap().tree, as_git_would(&project));
        change(&project);
        assert!(refusal(project.workspace.capture()).starts_with("The submodule `vendor` has changes"));
    }
}

#[test]
fn an_lfs_file_is_captured_as_its_pointer_only_while_it_is_unchanged() {
    let project = Project::committed(&[]);
    project.add_lfs_file();
    assert_eq!(project.workspace.capture().unwrap().tree.0, project.git("rev-parse HEAD^{tree}"));
    project.write("big.bin", "abd");
    assert!(refusal(project.workspace.capture()).starts_with("The Git LFS file `big.bin`"));
}

#[test]
fn each_limit_names_the_variable_that_raises_it() {
    let project = Project::committed(&[("a", "123"), ("b", "456")]);
    let default = Limits::default();
    for (limits, variable) in [
        (Limits { paths: 1, ..default }, "MARINA_CODE_CAPTURE_MAX_PATHS."),
        (Limits { total_bytes: 5, ..default }, "MARINA_CODE_CAPTURE_MAX_TOTAL_BYTES."),
    ] {
        let workspace = project.workspace.clone().with_limits(limits);
        assert!(refusal(workspace.capture()).ends_with(variable));
        assert!(refusal(workspace.snapshot()).ends_with(variable));
    }
}

#[test]
fn a_candidate_survives_gc_until_it_is_retired() {
    let project = Project::committed(&[("a", "one")]);
    project.git("config commit.gpgSign true");
    project.write("a", "two");
    let workspace = &project.workspace;
    let candidate = workspace.retain_candidate(&workspace.capture().unwrap(), "c1").unwrap();
    project.git("gc --prune=now");
    assert_eq!(project.git("show refs/marina/candidates/c1:a"), "two");
    assert_eq!(Some(project.git(&format!("rev-parse {}^", candidate.commit))), candidate.capture.base);
    assert!(workspace.is_retained(&candidate).unwrap());
    workspace.retire(&candidate).unwrap();
    workspace.retire(&candidate).unwrap();
    assert_eq!(project.git("for-each-ref refs/marina"), "");
}

#[test]
fn a_ref_that_was_moved_is_neither_retained_nor_retired() {
    let project = Project::committed(&[]);
    let workspace = &project.workspace;
    let candidate = workspace.retain_candidate(&workspace.capture().unwrap(), "c1").unwrap();
    project.git("update-ref refs/marina/candidates/c1 HEAD");
    assert!(!workspace.is_retained(&candidate).unwrap());
    workspace.retire(&candidate).unwrap();
    assert_eq!(project.git("rev-parse refs/marina/candidates/c1"), project.git("rev-parse HEAD"));
}

#[test]
fn what_a_crashed_change_left_behind_is_never_seen() {
    let project = Project::committed(&[("src/a", "a")]);
    let (workspace, tree) = (&project.workspace, project.tree());
    project.write("src/.marina-18c2f-0.tmp", "half");
    assert_eq!([project.tree(), workspace.capture().unwrap().tree], [tree.clone(), tree]);
    assert_eq!(workspace.list(None, None).unwrap().paths, ["src/", "src/a"]);
    assert_eq!(workspace.diff(None).unwrap().files, []);
}

/// In Marina's own session, `ssh` would ask its questions on the user's terminal, and be stopped for it.
#[test]
#[cfg(target_os = "linux")]
fn what_a_push_starts_is_in_another_session() {
    let project = Project::committed(&[("a", "a")]);
    project.write(".git/ssh", "#!/bin/sh\ncat /proc/$$/stat >.git/stat; exit 1");
    project.chmod(".git/ssh", 0o755);
    project.git("config core.sshCommand .git/ssh");
    let parcel = Parcel { remote: "nowhere.invalid:project", name: "one", cancel: &Cancel::default() };
    project.workspace.push_tree(&project.tree(), parcel).unwrap_err();
    let session = |stat: Vec<u8>| {
        String::from_utf8(stat).unwrap().rsplit_once(") ").unwrap().1.split(' ').nth(3).unwrap().to_owned()
    };
    assert_ne!(session(project.read(".git/stat")), session(std::fs::read("/proc/self/stat").unwrap()));
}
