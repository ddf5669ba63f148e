//! What a change did to the text of the tests: which it wrote, how far that can reach, and what became of each old one.

mod graft;
mod outline;
mod reach;
mod skips;
mod succession;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::graft::Graft;
use self::outline::{Found, Outline};
pub(super) use self::reach::Reach;
use super::run::{is_under, is_whole_check};

/// A moved file may need a few other lines, such as its imports.
const LINES_KEPT_FOR_EACH_LOST: usize = 3;

/// One changed file. `None` means that it is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edit {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Default)]
pub struct Edits {
    files: Vec<File>,
    /// Names that the changed source had and has no more, such as that of a function that was renamed.
    dropped: BTreeSet<String>,
}

#[derive(Debug)]
struct File {
    path: String,
    is_new: bool,
    is_deleted: bool,
    old: Outline,
    new: Outline,
}

impl Edits {
    pub fn new(tests: &[Edit], source: &[Edit]) -> Self {
        let outline = |text: &Option<String>| Outline::of(text.as_deref().unwrap_or_default());
        let file = |Edit { path, old, new }: &Edit| File {
            path: path.clone(),
            is_new: old.is_none(),
            is_deleted: new.is_none(),
            old: outline(old),
            new: outline(new),
        };
        let kept: BTreeSet<&str> =
            source.iter().flat_map(|edit| &edit.new).flat_map(|it| words(it)).collect();
        let before = source.iter().flat_map(|edit| &edit.old).flat_map(|it| words(it));
        let dropped =
            before.filter(|word| !kept.contains(word) && !word.starts_with(|c: char| c.is_numeric()));
        Self { files: tests.iter().map(file).collect(), dropped: dropped.map(str::to_owned).collect() }
    }

    /// Whether the change wrote this test or altered it. Where its text cannot be found, any change to its file counts.
    pub fn wrote(&self, id: &str) -> bool {
        match self.find(id, |file| &file.new) {
            Some((file, Found { definition, .. })) => {
                let old = file.old.texts_at(&definition.path);
                old != file.new.texts_at(&definition.path) && !(old.is_empty() && file.is_elsewhere(id))
            }
            None if is_whole_check(id) => !self.files.is_empty(),
            None => self.holds(id) || self.files.iter().any(|file| file.is_program(id)),
        }
    }

    /// Whether the test's own definition is one that its file did not have.
    pub fn added(&self, id: &str) -> bool {
        self.find(id, |file| &file.new).is_some_and(|(file, found)| {
            file.old.texts_at(&found.definition.path).is_empty() && !file.is_elsewhere(id)
        })
    }

    /// Whether a changed test file defines something of this name, or did.
    pub(super) fn has_name(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.old.defines(name) || file.new.defines(name))
    }

    /// Whether the old form of the test names something that the source no longer has.
    pub(super) fn lost_its_subject(&self, id: &str) -> bool {
        self.find(id, |file| &file.old).is_some_and(|(file, found)| {
            let lines = file.old.text(found.definition).iter();
            lines.flat_map(|line| words(line)).any(|word| self.dropped.contains(word))
        })
    }

    /// Whether the id starts with a changed file.
    pub(super) fn holds(&self, id: &str) -> bool {
        self.files.iter().any(|file| file.holds(id))
    }

    /// The deleted files whose lines have mostly not turned up in another.
    pub(super) fn deleted_files(&self) -> impl Iterator<Item = &String> {
        let now: BTreeSet<&str> =
            self.files.iter().flat_map(|file| &file.new.lines).map(|line| line.trim()).collect();
        let is_moved = move |file: &File| {
            let lines = file.old.lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
            let (found, lost): (Vec<_>, Vec<_>) = lines.partition(|line| now.contains(line));
            found.len() >= LINES_KEPT_FOR_EACH_LOST * lost.len()
        };
        self.files.iter().filter(move |file| file.is_deleted && !is_moved(file)).map(|file| &file.path)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        self.files.iter().map(|file| file.path.clone())
    }

    /// An id that starts with no changed file is looked for in them all, since a test may be inherited.
    fn find(&self, id: &str, side: fn(&File) -> &Outline) -> Option<(&File, Found<'_>)> {
        let is_placed = self.holds(id);
        let mut files = self.files.iter().filter(|file| !is_placed || file.holds(id));
        files.find_map(|file| Some((file, side(file).find(id)?))).filter(|_| !is_whole_check(id))
    }
}

impl File {
    fn holds(&self, id: &str) -> bool {
        id == self.path || is_under(id, &self.path)
    }

    /// A test that is a whole program, as under CTest or Make, goes by its file's name.
    fn is_program(&self, id: &str) -> bool {
        let name = id.rsplit([':', '>', ' ', '/']).next();
        Path::new(&self.path).file_stem().and_then(|stem| stem.to_str()) == name
    }

    /// The id starts with another file of this one's kind.
    fn is_elsewhere(&self, id: &str) -> bool {
        let ending = self.path.rsplit('.').next().unwrap_or_default();
        !self.holds(id) && ["::", " > "].iter().any(|after| id.contains(&format!(".{ending}{after}")))
    }
}

/// The file that a test's id starts with, if it starts with one.
pub fn file_of(id: &str) -> &str {
    id.split(" > ").next().and_then(|start| start.split("::").next()).unwrap_or(id)
}

/// How a test is written in `file`, without the indentation that all its lines share.
pub fn text_of_test(file: &str, id: &str) -> Option<String> {
    let outline = Outline::of(file);
    let lines = outline.text(outline.find(id)?.definition);
    let shared = outline::indentation(lines.first()?);
    Some(lines.iter().map(|line| line.get(shared..).unwrap_or(line)).collect::<Vec<_>>().join("\n"))
}

/// The names of the functions and the titles of the tests in a text.
pub(super) fn defined_names(text: &str) -> Vec<String> {
    Outline::of(text).definitions.into_iter().filter_map(|mut definition| definition.path.pop()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[cfg(test)]
impl Edit {
    /// An empty text stands for an absent file.
    pub(crate) fn of(path: &str, old: &str, new: &str) -> Self {
        let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        Self { path: path.to_owned(), old: text(old), new: text(new) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deleted_file_is_gone_unless_its_lines_have_moved() {
        let gone = |new: &str| {
            Edits::new(&[Edit::of("a", "1\n2\n3\n4", ""), Edit::of("b", "", new)], &[])
                .deleted_files()
                .count()
        };
        assert_eq!([gone("0\n2\n3\n4"), gone("1\n5\n6\n4")], [0, 1]);
    }

    #[test]
    fn a_test_that_is_a_program_is_written_where_its_file_is() {
        let edits = Edits::new(&[Edit::of("tests/parse.c", "int a;", "int b;")], &[]);
        assert_eq!(["parse", "lib::parse", "print"].map(|id| edits.wrote(id)), [true, true, false]);
    }
}
