//! Small faults that tests should notice: a negated condition, a swapped operator, another constant or result.

use std::ops::Range;

use tree_sitter::Node;

use super::{Grammar, Point, Source};
use crate::base::text::{headline, without_bom};

const QUOTED_CHARS: usize = 60;
const OPERATIONS: [&str; 8] = [
    "binary",
    "binary_expression",
    "binary_operator",
    "boolean_operator",
    "comparison_operator",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
];
/// Each becomes the other. No bound is moved by one, since honest tests seldom pin every bound.
const SWAPS: [(&str, &str); 13] = [
    ("+", "-"),
    ("*", "/"),
    ("*", "//"),
    ("*", "%"),
    ("+=", "-="),
    ("*=", "/="),
    ("==", "!="),
    ("===", "!=="),
    ("<", ">="),
    (">", "<="),
    ("&&", "||"),
    ("and", "or"),
    ("in", "not in"),
];
const TRUTHS: [(&str, &str); 2] = [("true", "false"), ("True", "False")];

#[derive(Clone, Debug, PartialEq)]
pub struct Mutant {
    pub line: u32,
    range: Range<usize>,
    original: String,
    replacement: String,
}

impl Mutant {
    /// `text` must be the one that it was found in.
    pub fn apply(&self, text: &str) -> String {
        let mut text = without_bom(text).to_owned();
        text.replace_range(self.range.clone(), &self.replacement);
        text
    }
}

impl std::fmt::Display for Mutant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [original, replacement] =
            [&self.original, &self.replacement].map(|text| headline(text, QUOTED_CHARS));
        write!(f, "`{replacement}` in place of `{original}`")
    }
}

impl Source<'_> {
    /// Those in the lines for which `is_wanted` holds.
    pub(crate) fn mutants(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<Mutant> {
        let faults = self.code(self.tree.root_node()).into_iter().filter_map(|node| self.fault_in(node));
        let mutant = |(node, replacement): (Node<'_>, String)| Mutant {
            line: Point::of(node).line,
            range: node.byte_range(),
            original: self.text_of(node).to_owned(),
            replacement,
        };
        faults
            .map(mutant)
            .filter(|mutant| is_wanted(mutant.line) && mutant.original != mutant.replacement)
            .collect()
    }

    /// The node to replace, which is `node` or a part of it, and what to put there.
    fn fault_in<'t>(&self, node: Node<'t>) -> Option<(Node<'t>, String)> {
        let text = self.text_of(node);
        let other = |pairs: &[(&str, &str)]| {
            let swap = |(a, b): &(&str, &str)| {
                [(a, b), (b, a)].into_iter().find(|(from, _)| **from == text).map(|(_, to)| (*to).to_owned())
            };
            pairs.iter().find_map(swap).map(|other| (node, other))
        };
        if let Some(condition) = super::conditions::condition_of(node) {
            let text = self.text_of(condition);
            let negated = if self.grammar == Grammar::Python {
                format!("not ({text})")
            } else {
                format!("(!({text}))")
            };
            return (!condition.kind().starts_with("let_")).then_some((condition, negated));
        }
        match node.kind() {
            "return_statement" | "return" if node.is_named() => {
                Some((node.named_child(0)?, self.nothing()?.to_owned()))
            }
            // A function that does nothing has nothing else to get wrong.
            "pass_statement" if is_whole_function(node.parent()?) => Some((node, "return 0".to_owned())),
            "statement_block"
                if self.tokens(node).count() == 2
                    && node.parent()?.child_by_field_name("parameters").is_some() =>
            {
                Some((node, "{ return 0; }".to_owned()))
            }
            _ if !node.is_named() && OPERATIONS.contains(&node.parent()?.kind()) => other(&SWAPS),
            _ if node.child_count() > 0 || super::is_string(node) => None,
            _ => {
                other(&TRUTHS).or_else(|| Some((node, text.parse::<u32>().ok()?.checked_add(1)?.to_string())))
            }
        }
    }

    /// A value that any function can return, where types allow one.
    fn nothing(&self) -> Option<&'static str> {
        match self.grammar {
            Grammar::Python => Some("None"),
            Grammar::JavaScript | Grammar::TypeScript | Grammar::Php => Some("null"),
            Grammar::Ruby => Some("nil"),
            Grammar::Go | Grammar::Rust | Grammar::Java | Grammar::C => None,
        }
    }
}

fn is_whole_function(block: Node<'_>) -> bool {
    block.parent().is_some_and(|owner| owner.kind() == "function_definition")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_fault_is_made_in_the_wanted_lines_and_never_in_a_string_or_a_comment() {
        for (path, text, expected) in [
            (
                "a.py",
                "a = 1\nif b < c: d('1 + 2')  # 3\n",
                vec!["if not (b < c): d('1 + 2')  # 3", "if b >= c: d('1 + 2')  # 3"],
            ),
            ("a.py", "def f():\n    return a * 2\n", vec!["return None", "return a / 2", "return a * 3"]),
            ("a.py", "def f():\n    pass\n", vec!["return 0"]),
            ("a.js", "\nif (a) b = true;", vec!["if (!((a))) b = true;", "if (a) b = false;"]),
            (
                "a.go",
                "package a\nfunc F(n int) int { return n - m }",
                vec!["func F(n int) int { return n + m }"],
            ),
        ] {
            let mutants = Source::parse(Grammar::of(path).unwrap(), text).unwrap().mutants(|line| line == 2);
            let lines = mutants.iter().map(|own| own.apply(text).lines().nth(1).unwrap().trim().to_owned());
            assert_eq!(lines.collect::<Vec<_>>(), expected);
        }
    }
}
