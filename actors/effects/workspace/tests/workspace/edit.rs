use marina_engine::project::source::{Change, FileWrite, Replace};
use marina_workspace::Error;

use crate::project::{Project, contents, refusal};

fn edit(path: &str, old: &str, new: &str) -> Change {
    Change::Edit { path: path.into(), old: old.into(), new: new.into(), all: false }
}

fn write(path: &str, content: &str, replace: Replace) -> Change {
    Change::Write { path: path.into(), content: content.into(), replace }
}

#[track_caller]
fn check(before: &[u8], change: Change, after: &[u8]) {
    let project = Project::plain(&[]);
    project.write("f", before);
    project.apply(change).unwrap();
    assert_eq!(project.read("f").escape_ascii().to_string(), after.escape_ascii().to_string());
    assert_eq!(project.contents().len(), 1);
}

#[test]
fn text_matches_whatever_its_endings_and_new_lines_copy_their_neighbours() {
    check(b"a\r\nb\r\n", edit("f", "a\nb", "a\nx\nb"), b"a\r\nx\r\nb\r\n");
    check(b"a\nb\n", edit("f", "a\r\nb", "x\r\ny"), b"x\ny\n");
    check(b"a\r\nb", edit("f", "b", "b\nc"), b"a\r\nb\r\nc");
    check(b"a\r\nb\r\n", edit("f", "\nb", ""), b"a\r\n");
}

#[test]
fn mixed_endings_stay_as_they_are() {
    check(b"a\nb\r\nc\nd\r\n", edit("f", "a\nb\nc\nd", "A\nb\nc\nD\nE"), b"A\nb\r\nc\nD\r\nE\r\n");
}

#[test]
fn a_bom_is_kept() {
    check(b"\xEF\xBB\xBFa\n", edit("f", "a", "b"), b"\xEF\xBB\xBFb\n");
}

#[test]
fn latin1_bytes_survive_an_edit() {
    check(b"caf\xE9\nx = 1\n", edit("f", "1", "2"), b"caf\xE9\nx = 2\n");
}

#[test]
fn the_final_newline_stays_as_found() {
    check(b"a", edit("f", "a", "b"), b"b");
    check(b"a", edit("f", "a\n", "b\n"), b"b");
    check(b"a\n\n\n", edit("f", "a", "b"), b"b\n\n\n");
}

#[test]
fn dollars_are_literal() {
    check(b"a", edit("f", "a", "$$ $0 ${1}"), b"$$ $0 ${1}");
}

#[test]
fn replacing_all_is_explicit() {
    let all = Change::Edit { path: "f".into(), old: "a".into(), new: "b\nc".into(), all: true };
    check(b"a\r\na\n", all, b"b\r\nc\r\nb\nc\n");
}

#[test]
fn an_ambiguous_match_is_refused_with_its_lines() {
    let project = Project::plain(&[("f", "x\nyyy\nx\n")]);
    assert_eq!(
        refusal(project.apply(edit("f", "x", "z"))),
        "The text to replace occurs 2 times in `f`, at lines 1, 3. Quote more around it, or replace all."
    );
    assert!(matches!(project.apply(edit("f", "yy", "z")), Err(Error::AmbiguousMatch { .. })));
}

#[test]
fn a_miss_shows_the_nearest_text_with_its_whitespace() {
    let project = Project::plain(&[("f", "fn f() {\n\treturn total;\n}\n")]);
    let intro =
        "The text to replace is not in `f`. Copy it exactly. The nearest text is (→ is a tab, · a space):";
    let miss = |old| refusal(project.apply(edit("f", old, "x")));
    assert_eq!(miss("    return total;\n}"), format!("{intro}\n2|→return·total;\n3|}}"));
    assert_eq!(miss("return totals;"), format!("{intro}\n2|→return·total;"));
    assert_eq!(
        miss("zebra"),
        "The text to replace is not in `f`. Nothing there is close. See it with `code read f`."
    );
}

#[test]
fn utf16_and_lossy_text_are_never_saved() {
    let project = Project::plain(&[]);
    project.write("wide", b"\xFF\xFEa\0");
    project.write("latin", b"caf\xE9 1");
    assert!(matches!(project.apply(edit("wide", "a", "b")), Err(Error::Utf16(_))));
    assert!(matches!(project.apply(write("wide", "b", Replace::Anything)), Err(Error::Utf16(_))));
    assert!(matches!(
        project.apply(write("latin", "caf\u{fffd} 2", Replace::Anything)),
        Err(Error::UnknownEncoding { character: '\u{fffd}', .. })
    ));
}

#[test]
fn the_mode_is_kept_and_a_link_is_written_through() {
    let project = Project::plain(&[("bin/日本 語.sh", "a")]);
    project.chmod("bin/日本 語.sh", 0o775);
    project.link("run", "bin/日本 語.sh");
    project.apply(edit("run", "a", "b")).unwrap();
    project.apply(write("run", "c", Replace::Anything)).unwrap();
    assert_eq!(project.contents(), contents(&[("bin/日本 語.sh", "c"), ("run", "-> bin/日本 語.sh")]));
    assert_eq!(project.mode("bin/日本 語.sh"), 0o775);
}

#[test]
fn a_write_keeps_the_bom_and_the_ending_style() {
    check(b"\xEF\xBB\xBFa\r\n", write("f", "b\nc\n", Replace::Anything), b"\xEF\xBB\xBFb\r\nc\r\n");
}

#[test]
fn a_write_replaces_only_what_its_writer_has_seen() {
    let project = Project::plain(&[]);
    project.apply(write("a/b/f", "one", Replace::Nothing)).unwrap();
    let seen = Replace::Seen(project.workspace.hash("a/b/f").unwrap().unwrap());
    assert_eq!(
        refusal(project.apply(write("a/b/f", "two", Replace::Nothing))),
        "`a/b/f` already exists, and only a file that was read whole can be replaced. Read it first with `code read a/b/f`, or use `code edit`."
    );
    project.apply(write("a/b/f", "two", seen.clone())).unwrap();
    assert!(matches!(project.apply(write("a/b/f", "three", seen)), Err(Error::Changed(_))));
    assert!(matches!(project.apply(write("a/b/f/g", "x", Replace::Nothing)), Err(Error::Obstructed { .. })));
    assert_eq!(project.contents(), contents(&[("a/b/f", "two")]));
}

#[test]
fn a_change_that_changes_nothing_is_refused() {
    let project = Project::plain(&[("f", "a\r\n")]);
    assert!(matches!(project.apply(edit("f", "a", "a")), Err(Error::NoChange(_))));
    assert!(matches!(project.apply(write("f", "a\n", Replace::Anything)), Err(Error::NoChange(_))));
    assert!(matches!(project.apply(edit("f", "", "a")), Err(Error::NothingToFind(_))));
}

#[test]
fn preparing_describes_the_change_and_makes_none() {
    let project = Project::plain(&[("f", "a\n")]);
    let before = project.workspace.hash("f").unwrap();
    let prepared = project.workspace.prepare(&edit("f", "a", "b")).unwrap();
    assert_eq!(prepared.diff().to_string(), "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n");
    assert_eq!(project.contents(), contents(&[("f", "a\n")]));
    let writes = prepared.writes().to_vec();
    std::thread::spawn(move || prepared.commit()).join().unwrap().unwrap();
    assert_eq!(writes, [FileWrite { path: "f".into(), before, after: project.workspace.hash("f").unwrap() }]);
}

#[test]
fn of_two_edits_prepared_together_the_second_is_refused() {
    let project = Project::plain(&[("f", "a b")]);
    let [first, second] = ["a", "b"].map(|old| project.workspace.prepare(&edit("f", old, "x")).unwrap());
    first.commit().unwrap();
    assert!(matches!(second.commit(), Err(Error::Changed(_))));
    assert_eq!(project.contents(), contents(&[("f", "x b")]));
}
