//! Which lines of code a change wrote. Comments, blank lines and line endings play no part.

use std::collections::{BTreeMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};
use tree_sitter::Node;

use super::{Grammar, Point, Source};

/// What only declares types or names, and so never runs.
const DECLARATIONS: [&str; 8] = [
    "interface_declaration",
    "type_alias_declaration",
    "ambient_declaration",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
    "import_statement",
    "export_clause",
];

#[derive(Default)]
pub(crate) struct CodeLine {
    /// Its tokens, with nothing between them.
    pub(crate) text: String,
    /// Where to ask whether it ran. A line of brackets or of declarations has no such place.
    point: Option<Point>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Changed {
    /// The new or altered lines that can run, each with where to ask whether it did.
    pub(crate) lines: BTreeMap<u32, Point>,
    /// Some code was added, altered or removed.
    pub(crate) has_code: bool,
}

impl Source<'_> {
    pub(crate) fn lines(&self) -> BTreeMap<u32, CodeLine> {
        let root = self.tree.root_node();
        let code = self.code(root);
        let statements = code.iter().filter(|node| node.kind().ends_with("_statement"));
        let first_words: HashSet<usize> =
            statements.filter_map(|node| node.child(0)).map(|it| it.id()).collect();
        // A name, a value, or a statement's first word. A bracket or an `else` is none of these.
        let starts_work =
            |token: Node<'_>| token.is_named() || first_words.contains(&token.id()) && token.kind() != "{";
        let declarations = code.iter().filter(|node| DECLARATIONS.contains(&node.kind()));
        let declared: Vec<_> =
            declarations.filter(|_| self.grammar != Grammar::Python).map(|it| it.byte_range()).collect();
        let mut lines = BTreeMap::<u32, CodeLine>::new();
        for token in self.tokens(root) {
            let start = Point::of(token);
            let runs =
                starts_work(token) && !declared.iter().any(|range| range.contains(&token.start_byte()));
            for (text, number) in self.text_of(token).lines().zip(start.line..) {
                let line = lines.entry(number).or_default();
                if self.grammar == Grammar::Python && line.text.is_empty() && number == start.line {
                    line.text = " ".repeat(start.column as usize);
                }
                line.text += text;
                line.point = line.point.or(runs.then_some(start));
            }
        }
        lines
    }
}

/// For a language with no grammar here, every line that is not blank is taken for code.
pub(crate) fn plain_lines(text: &str) -> BTreeMap<u32, CodeLine> {
    let line = |(text, line): (&str, u32)| {
        let point = Point { line, column: (text.len() - text.trim_start().len()) as u32 };
        (line, CodeLine { text: text.trim().to_owned(), point: Some(point) })
    };
    text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()).map(line).collect()
}

pub(crate) fn changed(old: &BTreeMap<u32, CodeLine>, new: &BTreeMap<u32, CodeLine>) -> Changed {
    let [before, after] = [old, new].map(|lines| lines.values().map(|line| &line.text).collect::<Vec<_>>());
    let (numbered, mut changed) = (Vec::from_iter(new), Changed::default());
    for step in capture_diff_slices(Algorithm::Patience, &before, &after) {
        if step.tag() != DiffTag::Equal {
            let written = numbered.get(step.new_range()).unwrap_or_default();
            changed.lines.extend(written.iter().filter_map(|(number, line)| Some((**number, line.point?))));
            changed.has_code = true;
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_of_code_count_as_changed() {
        let python = "def f(a):\n    if a:\n        g()\n    h()\n";
        for (path, old, new, lines, has_code) in [
            (
                "a.py",
                python,
                "def f(a):\r\n    'Doc.'\r\n    if a:  # why\r\n        g()\r\n\r\n    h()\r\n",
                vec![],
                false,
            ),
            ("a.py", python, "def f(a):\n    if a:\n        g()\n        h()\n", vec![4], true),
            (
                "a.py",
                python,
                "def f(a):\n    if a:\n        g()\n    else:\n        return\n    h()\n",
                vec![5],
                true,
            ),
            ("a.py", python, "def f(a):\n    h()\n", vec![], true),
            ("a.ts", "", "interface A {\n  b: string;\n}\nf(\n  1,\n);\n", vec![4, 5], true),
            ("a.rs", "", "#[cfg(test)]\nmod tests {\n    fn a() { b() }\n}\n", vec![], false),
        ] {
            let [old, new] =
                [old, new].map(|text| Source::parse(Grammar::of(path).unwrap(), text).unwrap().lines());
            let found = changed(&old, &new);
            assert_eq!((found.lines.into_keys().collect::<Vec<_>>(), found.has_code), (lines, has_code));
        }
    }
}
