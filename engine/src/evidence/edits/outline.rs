//! Finds where a test is written in a file, from its id.
//!
//! It knows no language's grammar. A definition is a line that names a function or gives a title, with
//! the decorators above it and all that is indented below it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::without_bom;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?mx) ^ [\t\x20]* (?:
          (?: [a-z]+ (?:\([a-z]+\))? \x20+ )* (?: def|fn|func|function|void|fun|class|mod|sub ) \x20+
              (?: \([^)\n]*\) \x20* )? (?<name> \w+ )
        | TEST\w* \( \s* \w+ \s* , \s* (?<second> \w+ )
        | (?: (?: await \x20+ )? [\w.@]*? (?i: it|test|test_case|describe|context|suite|specify|run|should|scenario )
                (?: \.\w+ )* (?: \(.*\) )?
            | [\]`)]+ )
          (?: \( \s* | \x20+ ) (?: "(?<double> (?:[^"\\\n]|\\.)* )" | '(?<single> (?:[^'\\\n]|\\.)* )' | `(?<back> [^`\n]* )` )
          (?<joined> \x20* \+ )?
    )"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

/// The parts of a title that a runner fills in, as in `adds %i` or `parses ${name}`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[a-z#]|[$#]\{[^}]*\}|\$[\w.]+").expect("the pattern is a constant"));

#[derive(Debug, Default)]
pub(super) struct Outline {
    pub(super) lines: Vec<String>,
    pub(super) definitions: Vec<Definition>,
    by_name: BTreeMap<String, Vec<usize>>,
    /// The definitions whose titles are filled in, each with the fixed parts of its title.
    templates: Vec<(usize, Vec<String>)>,
}

#[derive(Debug)]
pub(super) struct Definition {
    /// The names of those that enclose it, and then its own.
    pub(super) path: Vec<String>,
    pub(super) lines: Range<usize>,
}

/// Where a test is written.
pub(super) struct Found<'a> {
    pub(super) definition: &'a Definition,
    /// What sets this case apart from the others of its definition, such as `[3-3]`.
    pub(super) case: String,
}

impl Outline {
    pub(super) fn of(text: &str) -> Self {
        let text = without_bom(text);
        let mut outline =
            Self { lines: text.lines().map(|it| it.trim_end().to_owned()).collect(), ..Self::default() };
        let (mut line, mut counted, mut open) = (0, 0, Vec::<usize>::new());
        for found in DEFINITION.captures_iter(text) {
            let start = found.get_match().start();
            line += text.as_bytes()[counted..start].iter().filter(|&&byte| byte == b'\n').count();
            counted = start;
            let names = ["name", "second", "double", "single", "back"].map(|group| found.name(group));
            let Some(name) = names.into_iter().flatten().next() else { continue };
            let (name, place) = (name.as_str().replace('\\', ""), outline.definitions.len());
            if PLACEHOLDER.is_match(&name) || found.name("joined").is_some() {
                outline.templates.push((place, PLACEHOLDER.split(&name).map(str::to_owned).collect()));
            }
            open.retain(|&outer| outline.definitions[outer].lines.contains(&line));
            let mut path =
                open.last().map(|&outer| outline.definitions[outer].path.clone()).unwrap_or_default();
            path.push(name.clone());
            outline.by_name.entry(name).or_default().push(place);
            outline
                .definitions
                .push(Definition { path, lines: outline.start_of(line)..outline.end_of(line) });
            open.push(place);
        }
        outline
    }

    /// The innermost definition that the id names. Of several with one name, it is the one whose
    /// enclosing names the id has too.
    pub(super) fn find(&self, id: &str) -> Option<Found<'_>> {
        let parts: Vec<&str> = id.split(" > ").flat_map(|part| part.split("::")).collect();
        let titles = id.rsplit(" > ").next().into_iter();
        let fit =
            |place: &&usize| self.definitions[**place].path.iter().filter(|name| id.contains(*name)).count();
        let best =
            |places: &[usize]| places.iter().rev().max_by_key(fit).map(|&place| &self.definitions[place]);
        titles.chain(parts.iter().rev().copied()).find_map(|part| {
            let after = id.rsplit_once(part).map_or("", |(_, after)| after);
            let named = readings(part).find_map(|name| {
                let case = part.rsplit_once(name).map_or("", |(_, case)| case);
                Some(Found { definition: best(self.by_name.get(name)?)?, case: format!("{case}{after}") })
            });
            named.or_else(|| {
                let fits = self.templates.iter().filter(|(_, fixed)| is_filled_in(fixed, part));
                let definition = best(&fits.map(|(place, _)| *place).collect::<Vec<_>>())?;
                Some(Found { definition, case: format!("{part}{after}") })
            })
        })
    }

    pub(super) fn defines(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn text(&self, definition: &Definition) -> &[String] {
        &self.lines[definition.lines.clone()]
    }

    /// A name may be defined twice, and then the later one may hide the earlier.
    pub(super) fn texts_at(&self, path: &[String]) -> Vec<&[String]> {
        let places = path.last().and_then(|name| self.by_name.get(name)).into_iter().flatten();
        let same = places.map(|&place| &self.definitions[place]).filter(|it| it.path == path);
        same.map(|definition| self.text(definition)).collect()
    }

    /// Takes in the decorators above the line, and the table of `test.each([…])('title')`.
    fn start_of(&self, line: usize) -> usize {
        let indent = indentation(&self.lines[line]);
        let opener_before = |end: usize| {
            let above = (0..end).rev().take_while(|&above| !self.lines[above].is_empty());
            above
                .into_iter()
                .find(|&above| indentation(&self.lines[above]) <= indent && !is_closing(&self.lines[above]))
        };
        let mut start =
            if is_closing(&self.lines[line]) { opener_before(line).unwrap_or(line) } else { line };
        while let Some(above) = opener_before(start)
            && ["@", "#["].iter().any(|mark| self.lines[above].trim_start().starts_with(mark))
            && !DEFINITION.is_match(&self.lines[above])
        {
            start = above;
        }
        start
    }

    fn end_of(&self, line: usize) -> usize {
        let indent = indentation(&self.lines[line]);
        let belongs = |text: &String| {
            text.is_empty() || indentation(text) > indent || indentation(text) == indent && is_closing(text)
        };
        let inside = self.lines.iter().enumerate().skip(line + 1).take_while(|(_, text)| belongs(text));
        inside.filter(|(_, text)| !text.is_empty()).last().map_or(line, |(last, _)| last) + 1
    }
}

/// The names that a part of an id may stand for, longest first.
fn readings(part: &str) -> impl Iterator<Item = &str> {
    let unnumbered = part.rsplit_once(" #").map_or(part, |(title, _)| title);
    let function = part.split(['[', '(', '/']).next().unwrap_or(part).trim_end();
    let word = function.split(" with data set").next().unwrap_or(function);
    [part, unnumbered, function, word, word.rsplit(['.', '#']).next().unwrap_or(word)].into_iter()
}

fn is_filled_in(fixed: &[String], title: &str) -> bool {
    let rest = fixed.iter().try_fold(title, |rest, part| Some(rest.split_once(part.as_str())?.1));
    rest.is_some() && fixed.concat().trim().len() >= 3
}

pub(super) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether the line ends, or goes on with, a statement that an earlier line began.
fn is_closing(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with([')', ']', '}', '{', '`']) || line == "end"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_found_by_its_id_in_each_language() {
        let python = "class A:\n    def test_x(self):\n        one\n\nclass B:\n    @cases(\n        1,\n    )\n    def test_x(self):\n        two\n";
        let script = "describe('sum', () => {\n  it.each([\n    [1],\n  ])('adds %i', () => {\n    a();\n  });\n  it(\"isn't\", b);\n});\n";
        let go = "func TestHalf(t *testing.T) {\n\tcheck()\n}\n\nfunc helper() {}\n";
        for (text, id, lines, case) in [
            (python, "t.py::A::test_x", 1..3, ""),
            (python, "t.py::B::test_x[1]", 5..10, "[1]"),
            (script, "t.js > sum > adds 1", 1..6, "adds 1"),
            (script, "t.js > sum > isn't #2", 6..7, " #2"),
            (script, "t.js > sum > made up", 0..8, " > made up"),
            (go, "shop::TestHalf/odd", 0..3, "/odd"),
            ("mod tests {\n    #[test]\n    pub fn sum() { a }\n}\n", "lib::tests::sum", 1..3, ""),
            ("@test \"a\" {\n  x\n}\n@test \"b\" {\n  y\n}\n", "t.bats > b", 3..6, ""),
            ("it 'adds' do\r\n  x\r\nend\r\n", "spec.rb > adds", 0..3, ""),
            ("@Test\npublic void adds()\n{\n  x;\n}\n", "a.SumTest::adds()[2]", 0..5, "()[2]"),
        ] {
            let outline = Outline::of(text);
            let found = outline.find(id).map(|found| (found.definition.lines.clone(), found.case));
            assert_eq!(found, Some((lines, case.to_owned())), "{id}");
        }
        assert!(Outline::of(python).find("t.py::test_y").is_none());
    }
}
