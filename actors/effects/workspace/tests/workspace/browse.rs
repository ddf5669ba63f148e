use marina_engine::project::source::{Excerpt, LineRange};
use marina_workspace::{Error, Workspace};

use crate::project::{Project, refusal};

fn hits(workspace: &Workspace, query: &str, path: Option<&str>) -> Vec<String> {
    let found = workspace.search(&crate::project::sought(query, path)).unwrap().hits;
    found.into_iter().map(|hit| format!("{}:{}:{}", hit.path, hit.line, hit.text)).collect()
}

#[test]
fn ignored_files_and_caches_are_left_out_with_or_without_git() {
    let project = Project::plain(&[
        (".gitignore", "*.log\n/src/gen\n"),
        (".marina/journal", "x"),
        ("env/pyvenv.cfg", "x"),
        ("node_modules/a/index.js", "x"),
        ("src/__pycache__/a.pyc", "x"),
        ("src/a.log", "x"),
        ("src/a.py", "x"),
        ("src/gen/b.py", "x"),
        ("target/CACHEDIR.TAG", "x"),
    ]);
    let check = || {
        assert_eq!(project.workspace.list(None, None).unwrap().paths, [".gitignore", "src/", "src/a.py"]);
        assert_eq!(project.workspace.list(Some("src"), None).unwrap().paths, ["src/a.py"]);
        assert_eq!(project.workspace.list(Some("src/gen"), None).unwrap().paths, ["src/gen/b.py"]);
        assert_eq!(hits(&project.workspace, "x", None), ["src/a.py:1:x"]);
        assert_eq!(hits(&project.workspace, "x", Some("node_modules")), ["node_modules/a/index.js:1:x"]);
    };
    check();
    project.git("init");
    check();
    assert_eq!(project.open("src").list(None, None).unwrap().paths, ["a.py"]);
}

#[test]
fn a_tracked_node_modules_is_part_of_the_project() {
    let project = Project::committed(&[("node_modules/a.js", "x")]);
    assert_eq!(project.workspace.list(None, None).unwrap().paths, ["node_modules/", "node_modules/a.js"]);
}

#[test]
fn a_long_listing_keeps_the_shallow_paths() {
    let project = Project::plain(&[("z.txt", "")]);
    (0..300).for_each(|n| project.write(format!("a/{n:03}"), ""));
    let listing = project.workspace.list(None, None).unwrap();
    assert_eq!((listing.paths.len(), listing.omitted), (200, 102));
    assert_eq!(listing.paths[198..], ["a/197", "z.txt"]);
}

#[test]
fn a_read_gives_a_range_without_bom_or_endings_under_the_real_path() {
    let project = Project::plain(&[("src/a b.txt", "\u{feff}one\r\ntwo\nthree")]);
    project.link("alias", "src/a b.txt");
    let hash = project.workspace.hash("src/a b.txt").unwrap().unwrap();
    assert_eq!(
        project.workspace.read("./alias", Some(LineRange { first: 1, last: Some(2) })).unwrap(),
        Excerpt {
            path: "src/a b.txt".into(),
            first_line: 1,
            lines: vec!["one".into(), "two".into()],
            total_lines: 3,
            hash
        }
    );
    assert_eq!(
        project.workspace.read("alias", Some(LineRange { first: 3, last: Some(9) })).unwrap().lines,
        ["three"]
    );
}

#[test]
fn a_hash_is_the_sha256_of_the_bytes_or_none() {
    let project = Project::plain(&[("a", "abc")]);
    let expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(project.workspace.hash("a").unwrap().unwrap().0, expected);
    assert_eq!(project.workspace.hash("a/b").unwrap(), None);
}

#[test]
fn a_read_is_bounded_in_lines_bytes_and_line_length() {
    let wide = ("x".repeat(1023) + "\n").repeat(100);
    let project =
        Project::plain(&[("long", &"x\n".repeat(3000)), ("wide", &wide), ("min", &"語".repeat(1000))]);
    let lines = |path| project.workspace.read(path, None).unwrap().lines;
    assert_eq!((lines("long").len(), lines("wide").len()), (2000, 48));
    assert_eq!(lines("min"), ["語".repeat(666) + "[… 1002 bytes cut]"]);
}

#[test]
fn what_cannot_be_read_says_why() {
    let project = Project::plain(&[("dir/a", "one\n"), ("bin", "a\0b")]);
    project.write("wide", b"\xFF\xFEa\0");
    project.hollow("huge", 17);
    assert!(std::process::Command::new("mkfifo").arg(project.path("fifo")).status().unwrap().success());
    let read = |path| project.workspace.read(path, None);
    let range = |first, last| project.workspace.read("dir/a", Some(LineRange { first, last }));
    assert_eq!(refusal(read("dir")), "`dir` is a directory. List it with `code files dir`.");
    assert_eq!(
        refusal(range(2, None)),
        "`dir/a` has 1 lines, so line 2 is past its end. Ask for an earlier line."
    );
    assert!(matches!(read("gone"), Err(Error::NotFound(_))));
    assert!(matches!(read("bin"), Err(Error::Binary(_))));
    assert!(matches!(read("wide"), Err(Error::Utf16(_))));
    assert!(matches!(read("huge"), Err(Error::TooLarge(_))));
    assert!(matches!(read("fifo"), Err(Error::NotRegular(_))));
    assert!(matches!(range(0, None), Err(Error::EmptyRange)));
    assert!(matches!(
        project.workspace.search(&crate::project::sought("a", Some("fifo"))),
        Err(Error::NotRegular(_))
    ));
}

#[test]
fn a_query_counts_as_text_and_as_a_regex_with_smart_case() {
    let project = Project::plain(&[("a", "f(x)\r\nfx\r\nFX\na || b\nv[0\n"), ("bin", "fx\0")]);
    let hits = |query| hits(&project.workspace, query, None);
    assert_eq!(hits("f(x)"), ["a:1:f(x)", "a:2:fx", "a:3:FX"]);
    assert_eq!(hits("FX"), ["a:3:FX"]);
    assert_eq!(hits("^fx$"), ["a:2:fx", "a:3:FX"]);
    assert_eq!(hits("v[0"), ["a:5:v[0"]);
    assert_eq!(hits("a || b"), ["a:4:a || b"]);
    assert_eq!(hits("x)|(v"), [""; 0]);
    assert!(matches!(project.workspace.search(&crate::project::sought("", None)), Err(Error::BadQuery(_))));
}

#[test]
fn hits_of_the_literal_and_of_the_regex_come_in_line_order() {
    let project = Project::plain(&[]);
    project.write("both", "a+b\naab\nother\nA+B\nab\n");
    project.write("regex", "other\nab");
    let expected = ["both:1:a+b", "both:2:aab", "both:4:A+B", "both:5:ab", "regex:2:ab"];
    assert_eq!(hits(&project.workspace, "a+b", None), expected);
}

#[test]
fn a_search_keeps_the_first_hits_in_path_order() {
    let project = Project::plain(&[]);
    (0..60).for_each(|n| project.write(format!("{n:02}"), "x\nx\n"));
    let expected: Vec<_> = (0..100).map(|n| format!("{:02}:{}:x", n / 2, n % 2 + 1)).collect();
    assert_eq!(hits(&project.workspace, "x", None), expected);
    assert!(project.workspace.search(&crate::project::sought("x", None)).unwrap().cut);
}

#[test]
fn a_hit_in_a_huge_line_shows_only_its_surroundings() {
    let project = Project::plain(&[("min.js", &format!("{0}needle{0}", "語".repeat(100_000)))]);
    let expected = format!("min.js:1:…{}needle{}…", "語".repeat(32), "語".repeat(64));
    assert_eq!(hits(&project.workspace, "needle", None), [expected]);
}
