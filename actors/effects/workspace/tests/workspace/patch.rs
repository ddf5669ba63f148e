use marina_engine::project::source::Change;

use crate::project::{Project, contents, refusal};

type Files = &'static [(&'static str, &'static str)];

const ABC: Files = &[("f", "a\nb\nc\n")];
const AXC: Files = &[("f", "a\nx\nc\n")];
const TWO: Files = &[("f", "a\n"), ("g", "b\n")];
const TWICE: Files = &[("f", "a\nb\na\n")];

/// The name of the case, the files before, the patch, the files after.
#[rustfmt::skip]
const APPLIED: &[(&str, Files, &str, Files)] = &[
    ("git headers", ABC, "diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@ fn\n a\n-b\n+x\n c\n", AXC),
    ("OpenAI's form", ABC, "*** Begin Patch\n*** Update File: f\n@@ a\n-b\n+x\n c\n*** End of File\n*** End Patch\n", AXC),
    ("OpenAI's form, with whole files", TWO, "*** Begin Patch\n*** Delete File: f\n*** Update File: g\n*** Move to: h\n-b\n+c\n*** Add File: i\n+d\n*** End Patch", &[("h", "c\n"), ("i", "d\n")]),
    ("git header alone", ABC, "diff --git a/f b/f\n@@ -2 +2 @@\n-b\n+x\n", AXC),
    ("plain, with times", ABC, "--- f.orig\t2020-01-01\n+++ f\t2020-01-02\n@@ -2 +2 @@\n-b\n+x\n", AXC),
    ("other prefixes", ABC, "--- old/f\n+++ new/f\n@@\n-b\n+x\n", AXC),
    ("counts too low", ABC, "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n a\n-b\n+x\n c\n", AXC),
    ("counts too low in a new file", &[], "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n+b\n+c\n", ABC),
    ("wild numbers", ABC, "--- a/f\n+++ b/f\n@@ -18446744073709551615,90 +7,99 @@\n-b\n+x\n", AXC),
    ("BOM, CRLF and no last newline", ABC, "\u{feff}--- a/f\r\n+++ b/f\r\n@@\r\n-b\r\n+x", AXC),
    ("fence and prose", ABC, "Try:\n```diff\n--- a/f\n+++ b/f\n@@\n-b\n+x\n```\n- it renames b\n", AXC),
    ("a fence for each file", TWO, "```\n--- f\n+++ f\n@@\n-a\n+x\n```\n- and\n```\n--- g\n+++ g\n@@\n-b\n+y\n```", &[("f", "x\n"), ("g", "y\n")]),
    ("mail", ABC, "Subject: x\n---\n f | 2 +-\n\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -2 +2 @@\n-b\n+x\n-- \n2.47.0\n\n", AXC),
    ("blank context without its space", &[("f", "a\n\nb\n")], "--- f\n+++ f\n@@\n a\n\n-b\n+x\n\n\n", &[("f", "a\n\nx\n")]),
    ("line number picks", TWICE, "--- f\n+++ f\n@@ -3 +3 @@\n-a\n+x\n", &[("f", "a\nb\nx\n")]),
    ("order picks", TWICE, "--- f\n+++ f\n@@\n-b\n+y\n@@\n-a\n+x\n", &[("f", "a\ny\nx\n")]),
    ("hunks out of order that share context", ABC, "--- f\n+++ f\n@@\n b\n-c\n+z\n@@\n-a\n+x\n b\n", &[("f", "x\nb\nz\n")]),
    ("insertion without context", ABC, "--- f\n+++ f\n@@ -1,0 +2 @@\n+x\n", &[("f", "a\nx\nb\nc\n")]),
    ("lines that look like headers", &[("f", "-- a\nb\n")], "--- f\n+++ f\n@@ -1 +1 @@\n--- a\n+++ x\n@@ -2 +2 @@\n-b\n+y\n", &[("f", "++ x\ny\n")]),
    ("CRLF file", &[("f", "a\r\nb\r\nc\n")], "--- f\n+++ f\n@@\n a\n-b\n+x\n+y\n c\n+z\n", &[("f", "a\r\nx\r\ny\r\nc\nz\n")]),
    ("CRLF quoted and kept", &[("f", "a\r\nb\r\n")], "--- f\n+++ f\n@@\n a\r\n-b\r\n+x\r\n", &[("f", "a\r\nx\r\n")]),
    ("CRLF quoted and removed", &[("f", "a\r\nb\r\n")], "--- f\n+++ f\n@@\n-a\r\n-b\r\n+a\n+b\n+c\n", ABC),
    ("CRLF quoted, no last newline", &[("f", "a\r\nb\r\n")], "--- f\n+++ f\n@@\n-b\r\n+x", &[("f", "a\r\nx\r\n")]),
    ("CRLF quoted, and forgotten on a new line", &[("f", "a\r\nb\r\n")], "--- f\n+++ f\n@@\n a\r\n-b\r\n+x\n", &[("f", "a\r\nx\r\n")]),
    ("BOM quoted as context", &[("f", "\u{feff}a\nb\n")], "--- f\n+++ f\n@@\n+x\n \u{feff}a\n-b\n", &[("f", "\u{feff}x\na\n")]),
    ("a stray LF mended", &[("f", "a\r\nb\nc\r\n")], "--- f\n+++ f\n@@\n a\r\n-b\n+b\r\n c\r\n", &[("f", "a\r\nb\r\nc\r\n")]),
    ("one CR removed", &[("f", "a\r\nb\r\n")], "--- f\n+++ f\n@@\n a\r\n-b\r\n+b\n", &[("f", "a\r\nb\n")]),
    ("CRLF added", &[("f", "a\n")], "--- f\n+++ f\n@@\n-a\n+a\r\n", &[("f", "a\r\n")]),
    ("CRLF misquoted", ABC, "--- f\n+++ f\n@@\n-b\r\n+x\r\n", AXC),
    ("BOM quoted and removed", &[("f", "\u{feff}a\nb\nc\n")], "--- f\n+++ f\n@@\n-\u{feff}a\n-b\n+a\n+x\n", AXC),
    ("mail without trailing spaces", ABC, "--- a/f\n+++ b/f\n@@ -2 +2 @@\n-b\n+x\n--\n2.47.0\n", AXC),
    ("new CRLF file", &[], "--- /dev/null\n+++ f\n@@\n+a\r\n", &[("f", "a\r\n")]),
    ("BOM unseen", &[("f", "\u{feff}a\n")], "--- f\n+++ f\n@@\n-a\n+x\n", &[("f", "\u{feff}x\n")]),
    ("BOM quoted", &[("f", "\u{feff}a\n")], "--- f\n+++ f\n@@\n-\u{feff}a\n+\u{feff}x\n", &[("f", "\u{feff}x\n")]),
    ("no final newline, unmarked", &[("f", "a")], "--- f\n+++ f\n@@\n a\n+b\n", &[("f", "a\nb")]),
    ("final newline added", &[("f", "a")], "--- f\n+++ f\n@@\n-a\n\\ No newline at end of file\n+a\n", &[("f", "a\n")]),
    ("final newline removed", &[("f", "a\n")], "--- f\n+++ f\n@@\n-a\n+a\n\\ No newline at end of file\n", &[("f", "a")]),
    ("new empty file", &[], "diff --git a/d/f b/d/f\nnew file mode 100644\n", &[("d/f", "")]),
    ("deletion", &[("d/f", "a\n")], "--- a/d/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", &[]),
    ("deletion by header", ABC, "diff --git a/f b/f\ndeleted file mode 100644\n", &[]),
    ("rename with an edit", ABC, "diff --git a/f b/d/g h\nrename from f\nrename to d/g h\n@@\n-b\n+x\n", &[("d/g h", "a\nx\nc\n")]),
    ("rename onto itself", ABC, "diff --git a/f b/f\nrename from f\nrename to ./f\n@@\n-b\n+x\n", AXC),
    ("copy", ABC, "diff --git a/f b/g\ncopy from f\ncopy to g\n@@\n-b\n-c\n", &[("f", "a\nb\nc\n"), ("g", "a\n")]),
    ("one file twice", ABC, "--- a/f\n+++ b/f\n@@\n-b\n+y\n--- a/f\n+++ b/f\n@@\n-y\n+x\n", AXC),
    ("spaces", &[("a b/c d", "a\n")], "diff --git a/a b/c d b/a b/c d\n@@\n-a\n+x\n", &[("a b/c d", "x\n")]),
    ("quoted name", &[("日", "a\n")], "diff --git \"a/\\346\\227\\245\" \"b/\\346\\227\\245\"\n@@\n-a\n+x\n", &[("日", "x\n")]),
];

/// The name of the case, the files, the patch, part of the refusal.
#[rustfmt::skip]
const REFUSED: &[(&str, Files, &str, &str)] = &[
    ("prose", ABC, "hello", "changes no file"),
    ("no file", ABC, "@@\n-a\n", "Line 1 of the patch starts a hunk for no file"),
    ("no hunk", ABC, "--- a/f\n+++ b/f\n", "no hunk follows"),
    ("no change", ABC, "--- f\n+++ f\n@@\n-a\n+a\n", "leave `f` as it is"),
    ("absent file", &[], "--- f\n+++ f\n@@\n-a\n", "`f` does not exist"),
    ("second file fails", TWO, "--- f\n+++ f\n@@\n-a\n+x\n--- g\n+++ g\n@@\n-z\n+y\n", "Hunk 1 does not match `g`"),
    ("spaces for a tab", &[("f", "\tgo\n")], "--- f\n+++ f\n@@\n-  go\n", "1|→go"),
    ("ambiguous", TWICE, "--- f\n+++ f\n@@ -2 +2 @@\n-a\n+x\n", "fits `f` at lines 1, 3"),
    ("overlap", ABC, "--- f\n+++ f\n@@\n-b\n+x\n@@\n-b\n+y\n", "same part"),
    ("no context", ABC, "--- f\n+++ f\n@@ -9,0 +9 @@\n+x\n", "no context"),
    ("unmarked line", ABC, "--- f\n+++ f\n@@\n-a\nb\n-c\n", "Line 5 of the patch is inside a hunk"),
    ("unmarked fence", &[("f", "a\n```\nc\n")], "```\n--- f\n+++ f\n@@\n-a\n```\n-c\n```\n", "Line 6 of the patch"),
    ("creating what exists", ABC, "--- /dev/null\n+++ b/f\n@@\n+x\n", "already exists"),
    ("creating by numbers", ABC, "--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+x\n", "already exists"),
    ("renaming onto another", TWO, "diff --git a/f b/g\nrename from f\nrename to g\n", "already exists"),
    ("file and directory at once", &[], "--- /dev/null\n+++ d\n@@\n+x\n--- /dev/null\n+++ d/f\n@@\n+x\n", "in the way"),
    ("deleting unlisted lines", ABC, "--- a/f\n+++ /dev/null\n@@\n-a\n", "does not list"),
    ("binary", ABC, "diff --git a/f b/f\nindex 1..2\nBinary files a/f and b/f differ\n", "binary file"),
    ("new link", &[], "diff --git a/l b/l\nnew file mode 120000\n@@\n+..\n", "not a regular file's"),
];

fn patch(diff: &str) -> Change {
    Change::Patch { diff: diff.into() }
}

#[test]
fn patches_in_every_accepted_form_apply() {
    for (name, before, diff, after) in APPLIED {
        let project = Project::plain(before);
        project.apply(patch(diff)).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(project.contents(), contents(after), "{name}");
    }
}

#[test]
fn a_refused_patch_says_why_and_changes_nothing() {
    for (name, files, diff, reason) in REFUSED {
        let project = Project::plain(files);
        let message = refusal(project.apply(patch(diff)));
        assert!(message.contains(reason), "{name}: {message}");
        assert_eq!(project.contents(), contents(files), "{name}");
    }
}

#[test]
fn a_damaged_patch_is_prepared_or_refused_without_a_panic() {
    for (name, files, diff, _) in APPLIED {
        let project = Project::plain(files);
        for (at, character) in diff.char_indices() {
            let (head, tail) = diff.split_at(at);
            let rest = tail.strip_prefix(character).unwrap();
            for damaged in [head.into(), tail.into(), format!("{head}{rest}"), format!("{head}語\n{rest}")] {
                if let Ok(prepared) = project.workspace.prepare(&patch(&damaged)) {
                    assert_ne!(prepared.writes(), [], "{name}: {damaged}");
                }
            }
        }
        assert_eq!(project.contents(), contents(files), "{name}");
    }
}

#[test]
fn modes_change_when_asked_and_travel_with_a_rename() {
    let project = Project::plain(TWO);
    project.chmod("f", 0o640);
    project.chmod("g", 0o700);
    let diff = "diff --git a/f b/f\nold mode 100644\nnew mode 100755\ndiff --git a/g b/h\nrename from g\nrename to h\n";
    project.apply(patch(diff)).unwrap();
    assert_eq!((project.mode("f"), project.mode("h")), (0o750, 0o700));
}

#[test]
fn latin1_bytes_survive_a_patch() {
    let project = Project::plain(&[]);
    project.write("f", b"caf\xE9\na\n");
    project.apply(patch("--- f\n+++ f\n@@\n-a\n+b\n")).unwrap();
    assert_eq!(project.read("f"), b"caf\xE9\nb\n");
}

#[test]
fn deleting_a_link_never_deletes_its_target() {
    let project = Project::plain(ABC);
    project.link("l", "f");
    assert!(refusal(project.apply(patch("--- a/l\n+++ /dev/null\n"))).contains("symbolic link"));
}

#[test]
fn diffs_pass_both_ways_between_git_and_the_workspace() {
    let mut seed = 1_u64;
    let mut text = || -> String {
        let mut next = |bound| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % bound
        };
        let lines: String =
            (0..next(40)).map(|n| if next(8) == 0 { "\n".into() } else { format!("{}\n", n % 5) }).collect();
        lines + ["", "end"][next(2) as usize]
    };
    let names: Vec<_> = (0..150).map(|n| format!("größe {n}")).collect();
    let project = Project::committed(&[]);
    names.iter().for_each(|name| project.write(name, text()));
    project.commit();
    names.iter().for_each(|name| project.write(name, text()));
    let changed = project.contents();
    project.git("diff --output=../theirs");
    project.write("../ours", project.workspace.diff(None).unwrap().to_string());

    project.git("checkout .");
    project.git("apply ../ours");
    assert_eq!(project.contents(), changed);
    for diff in ["../theirs", "../ours"] {
        project.git("checkout .");
        project.apply(patch(str::from_utf8(&project.read(diff)).unwrap())).unwrap();
        assert_eq!(project.contents(), changed, "{diff}");
    }
}
