use marina_engine::project::source::{ContentHash, FileDigest};
use marina_workspace::Limits;

use crate::project::{ABC_SHA256, Project, contents, refusal};

fn abc(path: &str) -> FileDigest {
    FileDigest { path: path.into(), bytes: 3, sha256: ContentHash(ABC_SHA256.into()) }
}

#[test]
fn only_the_named_files_are_delivered_with_their_digests() {
    let (project, place) =
        (Project::plain(&[("bin/run", "abc"), ("a", "abc"), ("b", "")]), Project::plain(&[]));
    project.chmod("bin/run", 0o755);
    let paths = ["bin/run", "a", "./a"].map(String::from);
    let digests = project.workspace.lay_out_files(&paths, &place.root).unwrap();
    assert_eq!(digests, [abc("bin/run"), abc("a"), abc("./a")]);
    assert_eq!(place.contents(), contents(&[("bin/run", "abc"), ("a", "abc")]));
    assert_eq!((place.mode("bin/run"), place.workspace.digests(&paths).unwrap()), (0o755, digests));
}

#[test]
fn anything_but_a_plainly_named_regular_file_is_refused() {
    let project = Project::committed(&[("d/a", "abc")]);
    project.link("link", "d");
    for (path, expected) in [
        ("d", "`d` is a directory."),
        ("absent", "`absent` does not exist."),
        ("link", "`link` is, or lies behind, the symbolic link `link`."),
        ("link/a", "`link/a` is, or lies behind, the symbolic link `link`."),
        ("d/../d/a", "`d/../d/a` is not a plain relative path."),
        ("/d/a", "`/d/a` is not a plain relative path."),
        (".git/HEAD", "`.git/HEAD` leads into `.git`"),
    ] {
        let message = refusal(project.workspace.digests(&[path.into()]));
        assert!(message.starts_with(expected), "{message}");
        assert_eq!(refusal(project.workspace.read_whole(path, 100)), message);
    }
}

#[test]
fn too_much_is_refused_before_anything_is_copied() {
    let (project, place) = (Project::plain(&[("a", "a"), ("b", "abc")]), Project::plain(&[]));
    let default = Limits::default();
    for (limits, variable) in [
        (Limits { delivery_file_bytes: 2, ..default }, "MARINA_CODE_DELIVERY_MAX_FILE_BYTES."),
        (Limits { delivery_total_bytes: 3, ..default }, "MARINA_CODE_DELIVERY_MAX_TOTAL_BYTES."),
    ] {
        let workspace = project.workspace.clone().with_limits(limits);
        assert!(refusal(workspace.lay_out_files(&["a".into(), "b".into()], &place.root)).ends_with(variable));
    }
    assert_eq!(place.contents(), contents(&[]));
}

#[test]
fn a_manifest_is_read_whole_or_not_at_all() {
    let project = Project::plain(&[("m", "abc")]);
    project.write("latin", b"{\n\xe9");
    assert_eq!(project.workspace.read_whole("m", 3).unwrap(), ("abc".into(), abc("m")));
    assert_eq!(refusal(project.workspace.read_whole("m", 2)), "`m` is over 2 bytes. Shorten it.");
    assert_eq!(
        refusal(project.workspace.read_whole("latin", 9)),
        "`latin` is not UTF-8 at line 2. Save it as UTF-8."
    );
}
