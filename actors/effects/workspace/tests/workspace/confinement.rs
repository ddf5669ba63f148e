use marina_engine::project::source::{Change, Replace};
use marina_workspace::Error;

use crate::project::{Project, refusal};

fn write(path: &str) -> Change {
    Change::Write { path: path.into(), content: "new".into(), replace: Replace::Anything }
}

#[test]
fn no_request_leaves_the_workspace_or_enters_git_or_the_home() {
    let project = Project::committed(&[("src/a", "a"), ("../other", "kept")]);
    project.write(".marina/journal", "j");
    project.link("up", "..");
    project.link("dangling", "../absent");
    project.link("absolute", project.path("../other"));
    project.link("meta", ".git");
    project.link("loop", "loop");
    let before = project.contents();
    let beside = project.root.with_file_name("other");
    let cases = [
        ("../other", "outside"),
        ("src/../../other", "outside"),
        (beside.to_str().unwrap(), "outside"),
        ("up/other", "outside"),
        ("dangling", "outside"),
        ("absolute", "outside"),
        (".git/config", "`.git`"),
        ("src/.GIT/config", "`.git`"),
        ("meta/config", "`.git`"),
        (".marina/journal", "own state"),
        ("loop", "a loop"),
    ];
    for (path, cause) in cases {
        let workspace = &project.workspace;
        let diff = format!("--- /dev/null\n+++ {path}\n@@\n+new\n");
        let refusals = [
            refusal(workspace.read(path, None)),
            refusal(workspace.hash(path)),
            refusal(workspace.list(Some(path), None)),
            refusal(workspace.search(&crate::project::sought("a", Some(path)))),
            refusal(workspace.diff(Some(path))),
            refusal(project.apply(write(path))),
            refusal(project.apply(Change::Patch { diff })),
        ];
        assert!(refusals.iter().all(|message| message.contains(cause)), "{path}: {refusals:?}");
        assert!(!workspace.exists(path));
    }
    assert_eq!(project.contents(), before);
    assert_eq!(project.read("../other"), b"kept");
    assert_eq!(project.workspace.search(&crate::project::sought("kept", None)).unwrap().hits, []);
}

#[test]
fn absolute_paths_and_links_that_stay_inside_are_followed() {
    let project = Project::plain(&[("src/a", "a")]);
    project.link("absolute", project.path("src"));
    for path in [project.path("src/a").to_str().unwrap(), "absolute/a", "src/../src/a"] {
        assert_eq!(project.workspace.read(path, None).unwrap().path, "src/a");
    }
}

#[test]
fn a_directory_that_becomes_a_link_after_preparing_is_not_followed() {
    let project = Project::plain(&[("src/a", "a"), ("../elsewhere/a", "a")]);
    let prepared = project.workspace.prepare(&write("src/new")).unwrap();
    project.remove("src");
    project.link("src", "../elsewhere");
    assert!(matches!(prepared.commit(), Err(Error::Obstructed { .. })));
    assert!(!project.path("../elsewhere/new").exists());
}
