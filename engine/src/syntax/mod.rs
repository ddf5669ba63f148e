//! Source code as a parser sees it: its lines of code, its functions, and the small faults that can be put into it.

pub mod colours;
mod conditions;
pub mod doctests;
mod functions;
mod lines;
mod mutants;
mod tampering;

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Parser, Tree};

pub use self::conditions::Condition;
pub(crate) use self::functions::Function;
pub(crate) use self::lines::{Changed, CodeLine, changed, plain_lines};
pub use self::mutants::Mutant;
use crate::base::text::without_bom;

/// A larger file is not parsed.
pub(crate) const MAX_SOURCE_BYTES: usize = 512 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grammar {
    Python,
    /// TSX, which reads JavaScript too.
    JavaScript,
    TypeScript,
    Go,
    Rust,
    Java,
    Ruby,
    Php,
    C,
}

/// A place in a file. Lines count from 1, and columns are bytes from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Point {
    pub line: u32,
    pub column: u32,
}

pub(crate) struct Source<'a> {
    pub(crate) grammar: Grammar,
    text: &'a str,
    tree: Tree,
    /// By the ids of their nodes. Looking back from each node for its attributes would take far longer.
    inline_tests: HashSet<usize>,
}

impl Grammar {
    pub(crate) fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" => Self::Python,
            "js" | "cjs" | "mjs" | "jsx" | "tsx" => Self::JavaScript,
            "ts" | "cts" | "mts" => Self::TypeScript,
            "go" => Self::Go,
            "rs" => Self::Rust,
            "java" => Self::Java,
            "rb" => Self::Ruby,
            "php" => Self::Php,
            "c" | "h" => Self::C,
            _ => return None,
        })
    }

    fn language(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::C => tree_sitter_c::LANGUAGE,
        }
        .into()
    }
}

impl Point {
    fn of(node: Node<'_>) -> Self {
        let start = node.start_position();
        Self { line: start.row as u32 + 1, column: start.column as u32 }
    }
}

impl<'a> Source<'a> {
    pub(crate) fn parse(grammar: Grammar, text: &'a str) -> Option<Self> {
        let (mut parser, text) = (Parser::new(), without_bom(text));
        parser.set_language(&grammar.language()).ok().filter(|()| text.len() <= MAX_SOURCE_BYTES)?;
        let mut source =
            Self { grammar, text, tree: parser.parse(text, None)?, inline_tests: HashSet::new() };
        if grammar == Grammar::Rust && text.contains("test") {
            source.inline_tests = source.find_inline_tests();
        }
        Some(source)
    }

    /// The line of the first thing that does not parse.
    pub(crate) fn first_error(&self) -> Option<u32> {
        let is_wrong = |node: &Node<'_>| {
            node.is_error()
                || node.is_missing()
                || self.grammar == Grammar::Python && (is_misindented(*node) || is_old_print(*node))
        };
        descend(self.tree.root_node(), |_| true).into_iter().find(is_wrong).map(|node| Point::of(node).line)
    }

    /// The modules that JavaScript or TypeScript names in an `import`, an `export … from` or a `require`.
    pub(crate) fn imports(&self) -> impl Iterator<Item = &'a str> {
        let named = |node: Node<'_>| {
            let is_load = |called: Node<'_>| ["require", "import"].contains(&self.text_of(called));
            let name = match node.child_by_field_name("function") {
                Some(called) if is_load(called) => node.child_by_field_name("arguments")?.named_child(0)?,
                _ => node.child_by_field_name("source")?,
            };
            Some(self.text_of(name).trim_matches(['\'', '"']))
        };
        self.code(self.tree.root_node()).into_iter().filter_map(named)
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        self.slice(node.byte_range())
    }

    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    /// The nodes under `top`, without comments and without the tests that a source file may hold.
    fn code<'t>(&self, top: Node<'t>) -> Vec<Node<'t>> {
        let is_code = |node: Node<'_>| !self.is_remark(node) && !self.is_inline_test(node);
        descend(top, |node| is_code(node) && !is_string(node))
            .into_iter()
            .filter(|node| is_code(*node))
            .collect()
    }

    /// The smallest pieces of code under `top`, in order. A string is one piece.
    fn tokens<'t>(&self, top: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let is_token = |node: &Node<'_>| node.child_count() == 0 || is_string(*node);
        self.code(top).into_iter().filter(is_token).filter(|node| !self.text_of(*node).trim().is_empty())
    }

    /// A comment or a docstring.
    fn is_remark(&self, node: Node<'_>) -> bool {
        let is_docstring = || {
            node.kind() == "expression_statement"
                && node.child_count() == 1
                && node.child(0).is_some_and(is_string)
        };
        node.kind().contains("comment") || self.grammar == Grammar::Python && is_docstring()
    }

    fn is_inline_test(&self, node: Node<'_>) -> bool {
        self.inline_tests.contains(&node.id())
    }

    /// Rust's items under `#[test]` or `#[cfg(test)]`, with those attributes.
    fn find_inline_tests(&self) -> HashSet<usize> {
        let (mut found, mut marked_until) = (HashSet::new(), None);
        let is_mark = |node: Node<'_>| node.kind() == "attribute_item";
        for node in descend(self.tree.root_node(), |node| !is_mark(node)) {
            let marks_test =
                is_mark(node) && ["test]", "cfg(test)"].iter().any(|end| self.text_of(node).contains(end));
            let follows_mark =
                marked_until.take().is_some_and(|end| self.slice(end..node.start_byte()).trim().is_empty());
            if node.kind().ends_with("_item") && (marks_test || follows_mark) {
                found.insert(node.id());
                marked_until = is_mark(node).then(|| node.end_byte());
            }
        }
        found
    }
}

/// `top` and what is under it, in the order of the text. It goes into a node only if `enters` says so.
fn descend<'t>(top: Node<'t>, enters: impl Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
    let (mut found, mut cursor) = (Vec::new(), top.walk());
    loop {
        found.push(cursor.node());
        if enters(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}

fn is_string(node: Node<'_>) -> bool {
    node.is_named() && (node.kind().contains("string") || node.kind().contains("heredoc"))
}

fn is_old_print(node: Node<'_>) -> bool {
    node.kind() == "print_statement" && node.named_child(0).is_some_and(|first| first.kind() != "chevron")
}

/// Python's grammar here forgives a block with no statement, and statements that do not line up. Python does not.
fn is_misindented(node: Node<'_>) -> bool {
    if !matches!(node.kind(), "block" | "module") {
        return false;
    }
    let statements: Vec<Node<'_>> =
        node.named_children(&mut node.walk()).filter(|own| !own.is_extra()).collect();
    let strays = |pair: &[Node<'_>]| {
        let start = pair[1].start_position();
        start.row > pair[0].end_position().row && start.column != statements[0].start_position().column
    };
    statements.is_empty() && node.kind() == "block" || statements.windows(2).any(strays)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_found_with_its_line() {
        for (path, text, line) in [
            ("a.py", "import shop\n\nprint(shop.total(1)\n", Some(3)),
            ("a.py", "def f():\nreturn 1\n", Some(1)),
            ("a.py", "a = 1\n  b = 2\n", Some(1)),
            ("a.py", "\u{feff}a = 1; b = 2\r\nif a:  # why\r\n    pass\r\n# end\r\nc = 3\r\n", None),
            ("a.py", "print(1)\nprint 'a'\n", Some(2)),
            ("a.jsx", "const a = <b>{c?.d}</b>;\n", None),
            ("a.ts", "const a = <string>b;\nconst = 1;\n", Some(2)),
            ("a.go", "package a\n\nfunc F() int { return 1 }\n", None),
        ] {
            assert_eq!(
                Source::parse(Grammar::of(path).unwrap(), text).unwrap().first_error(),
                line,
                "{text}"
            );
        }
    }
}
