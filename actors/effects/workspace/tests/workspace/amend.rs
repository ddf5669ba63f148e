use marina_engine::project::source::TreeId;
use marina_workspace::Amendment::{Bytes, Take};

use crate::project::{Project, refusal};

#[test]
fn an_amended_tree_is_the_one_that_the_same_edits_would_give() {
    for init_between in [false, true] {
        let project =
            Project::plain(&[("test", "old"), ("was-file", "old"), ("was-dir/a", "old"), ("src", "old")]);
        project.chmod("test", 0o755);
        let old = project.tree();
        ["test", "was-file", "was-dir"].iter().for_each(|path| project.remove(path));
        project.write_all(&[
            ("test", "new"),
            ("was-file/a", ""),
            ("was-dir", ""),
            ("added", ""),
            ("src", "new"),
        ]);
        project.chmod("src", 0o755);
        if init_between {
            project.git("init");
        }
        let taken = ["test", "was-file", "was-dir/a", "added"].map(|path| (path.into(), Take));
        let changes = [&taken[..], &[("src".into(), Bytes(b"mixed".into()))]].concat();
        let amended = project.workspace.amend(&project.tree(), &old, &changes).unwrap();
        let files = project.workspace.file_at(&amended, &["test".into(), "src".into()]).unwrap();
        assert_eq!(files, [Some(b"old".into()), Some(b"mixed".into())]);

        let expected =
            Project::plain(&[("test", "old"), ("was-file", "old"), ("was-dir/a", "old"), ("src", "mixed")]);
        ["test", "src"].iter().for_each(|path| expected.chmod(path, 0o755));
        assert_eq!(amended, expected.tree());
    }
}

#[test]
fn files_are_read_from_a_tree_in_the_order_asked() {
    let project = Project::committed(&[("app/d/a b", "text\n"), ("app/two\nlines", ""), ("outside", "")]);
    project.add_submodule("app/vendor");
    project.link("app/link", "d/a b");
    let workspace = project.open("app");
    let tree = workspace.snapshot().unwrap().tree;
    let paths = ["outside", "./d/a b", "d", "link", "vendor", "no\nne", "two\nlines"].map(String::from);
    assert_eq!(
        workspace.file_at(&tree, &paths).unwrap(),
        [None, Some(b"text\n".into()), None, Some(b"d/a b".into()), None, None, Some(vec![])]
    );
    assert!(refusal(workspace.file_at(&TreeId("1".repeat(40)), &paths)).contains("is not stored here"));
}
