use std::fs::File;
use std::time::{Duration, SystemTime};

use marina_engine::project::source::TreeId;

use crate::project::{Project, contents};

fn lay_out(project: &Project, dir: &str, tree: &TreeId, withheld: &[&str]) -> Project {
    let place = Project::plain(&[]);
    let withheld: Vec<_> = withheld.iter().map(|&path| path.into()).collect();
    let copy = project.open(dir).lay_out_tree(tree, &withheld, &place.root).unwrap();
    assert_eq!((copy.project_dir(), copy.successor().unwrap()), (&*place.path(dir), None));
    place
}

#[test]
fn only_files_that_the_starting_rules_ignore_are_borrowed_with_or_without_git() {
    for has_git in [false, true] {
        let start =
            [(".gitignore", "gen/\n*.so\nenv/\ntarget/\n__pycache__/\n"), ("a", "old"), ("held", "old")];
        let project = if has_git { Project::committed(&start) } else { Project::plain(&start) };
        let tree = project.tree();
        project.write_all(&[
            (".gitignore", "gen/\n*.so\nenv/\ntarget/\n__pycache__/\nsmuggled\nheld\n"),
            ("a", "new"),
            ("held", "new"),
            ("added", ""),
            ("smuggled", ""),
            ("gen/version.py", "1.0"),
            ("gen/withheld", ""),
            ("fast.so", "built"),
            ("env/pyvenv.cfg", ""),
            ("target/CACHEDIR.TAG", ""),
            ("gen/__pycache__/version.pyc", ""),
        ]);
        project.link("gen/out", project.path("../state"));
        let place = lay_out(&project, ".", &tree, &["gen/withheld"]);
        let borrowed = [("gen/version.py", "1.0"), ("fast.so", "built")];
        assert_eq!(place.contents(), contents(&[&start[..], &borrowed].concat()));
        assert_eq!(place.path(".git").exists(), has_git);
        place.write("fast.so", "rebuilt");
        assert_eq!(project.read("fast.so"), b"built");
    }
}

#[test]
fn a_subfolder_lies_amid_the_repository_as_it_is_now() {
    let project = Project::committed(&[(".gitignore", "*.so\n"), ("app/a", "old"), ("lib/b", "old")]);
    project.add_submodule("app/vendor");
    project.git("init app/inner");
    project.write_all(&[("app/inner/c", "nested"), ("app/.env", "made up"), ("app/a", "start")]);
    let tree = project.open("app").snapshot().unwrap().tree;
    project.write_all(&[
        ("app/a", "new"),
        ("lib/b", "new"),
        ("app/x.so", "built"),
        ("app/vendor/lib.o", "object"),
    ]);
    let place = lay_out(&project, "app", &tree, &[]);
    let mut expected = project.contents();
    expected.insert("app/a".into(), "start".into());
    // It would lead Git back to the live repository.
    expected.remove("app/vendor/.git");
    assert_eq!(place.contents(), expected);
    assert_eq!(place.git("diff --cached --name-only"), "app/.env\napp/a");
}

#[test]
fn node_modules_is_linked_and_its_workspace_packages_lead_into_the_copy() {
    let project = Project::committed(&[(".gitignore", "node_modules/\n"), ("lib/index.js", "old")]);
    let tree = project.tree();
    project.write_all(&[
        ("lib/index.js", "new"),
        ("lib/node_modules/inner/index.js", ""),
        ("node_modules/@acme/other/index.js", "other"),
        ("node_modules/.bin/plain", ""),
        ("node_modules/left-pad/index.js", "pad"),
        ("node_modules/left-pad/withheld.js", ""),
    ]);
    project.link("node_modules/@acme/lib", "../../lib");
    project.link("node_modules/.bin/lib", "../@acme/lib/index.js");
    let place = lay_out(&project, ".", &tree, &["node_modules/left-pad/withheld.js"]);
    let inner = "lib/node_modules/inner";
    assert_eq!(place.path(inner).read_link().unwrap(), project.path(inner));
    let read = |path| String::from_utf8(place.read(format!("node_modules/{path}"))).unwrap();
    let paths = ["@acme/lib/index.js", ".bin/lib", "@acme/other/index.js", "left-pad/index.js"];
    assert_eq!(paths.map(read), ["old", "old", "other", "pad"]);
    assert!(!place.path("node_modules/left-pad/withheld.js").exists());
}

#[test]
fn empty_directories_are_there_and_a_cmake_build_is_not() {
    let project = Project::committed(&[(".gitignore", "build/\n")]);
    project.write_all(&[("build/CMakeCache.txt", ""), ("build/tests", ""), ("out/xml/gone", "")]);
    project.remove("out/xml/gone");
    let place = lay_out(&project, ".", &project.tree(), &[]);
    assert_eq!(place.contents(), contents(&[(".gitignore", "build/\n"), ("out/xml/", "")]));
}

#[test]
fn a_borrowed_build_product_is_older_than_the_source_so_that_make_builds_it_again() {
    let project = Project::committed(&[(".gitignore", "*.o\n"), ("a.c", "")]);
    project.write("a.o", "");
    let built = SystemTime::now() - Duration::from_secs(60);
    File::open(project.path("a.o")).unwrap().set_modified(built).unwrap();
    let place = lay_out(&project, ".", &project.tree(), &[]);
    let modified = |path| place.path(path).metadata().unwrap().modified().unwrap();
    assert!(modified("a.o") < modified("a.c"));
}

#[test]
fn the_largest_ignored_files_are_the_ones_left_out() {
    let project = Project::committed(&[(".gitignore", "data/\n")]);
    project.hollow("data/huge", 257);
    project.write("data/small", "small");
    let place = lay_out(&project, ".", &project.tree(), &[]);
    assert_eq!(place.contents(), contents(&[(".gitignore", "data/\n"), ("data/small", "small")]));
}

#[test]
fn nothing_is_borrowed_through_a_link_of_the_tree() {
    let project = Project::committed(&[(".gitignore", "*.so\n"), ("real/a", "")]);
    project.link("gen", project.path("real"));
    let tree = project.tree();
    project.remove("gen");
    project.write("gen/x.so", "");
    let before = project.contents();
    let place = lay_out(&project, ".", &tree, &[]);
    assert_eq!((place.path("gen").read_link().unwrap(), project.contents()), (project.path("real"), before));
}

#[test]
fn a_copy_over_an_earlier_one_keeps_only_the_files_that_are_as_wanted() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let files = ["same", "edited", "spoilt", "linked", "locked", "deep/same"].map(|path| (path, "old"));
    let project = Project::committed(&[&files[..], &[("gone/file", "old")]].concat());
    let (place, outside) = (lay_out(&project, ".", &project.tree(), &[]), Project::plain(&[("file", "old")]));
    // Held open, so that no new file can get its number.
    let same = File::open(place.path("deep/same")).unwrap();
    place.write_all(&[("spoilt", "odd"), ("litter/file", ""), ("deep/litter", ""), (".git/litter", "")]);
    std::fs::set_permissions(place.path("locked"), std::fs::Permissions::from_mode(0o400)).unwrap();
    std::fs::set_permissions(place.path("deep"), std::fs::Permissions::from_mode(0o700)).unwrap();
    std::fs::remove_file(place.path("linked")).unwrap();
    place.link("linked", outside.path("file"));
    project.write("edited", "new");
    std::fs::remove_dir_all(project.path("gone")).unwrap();

    project.workspace.lay_out_tree(&project.tree(), &[], &place.root).unwrap();

    let found = |path| place.path(path).symlink_metadata().unwrap();
    assert_eq!(place.contents(), project.contents());
    assert_eq!(found("deep/same").ino(), same.metadata().unwrap().ino());
    assert_eq!(
        ["locked", "linked", "deep"].map(|path| found(path).mode()),
        [0o100_644, 0o100_644, 0o040_755]
    );
    assert_eq!(["gone", "litter", ".git/litter"].map(|path| place.path(path).exists()), [false; 3]);
}

#[test]
fn a_cancelled_copy_writes_nothing_more() {
    let (project, place) = (Project::committed(&[("a", "")]), Project::plain(&[]));
    let cancel = marina_process::Cancel::default();
    cancel.cancel();
    let copied = project.workspace.cancelled_by(&cancel).lay_out_tree(&project.tree(), &[], &place.root);
    assert_eq!(
        (copied.unwrap_err().to_string().as_str(), place.contents()),
        ("The copy was called off.", contents(&[]))
    );
}
