//! The named functions of a file, apart from those inside another.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::{Point, Source, descend};

const DEFINITIONS: [&str; 9] = [
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_item",
    "method",
    "singleton_method",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
];
/// These take their name from what they are assigned to.
const VALUES: [&str; 2] = ["arrow_function", "function_expression"];
const OWNERS: [&str; 6] =
    ["class", "class_definition", "class_declaration", "abstract_class_declaration", "impl_item", "module"];

#[derive(Debug, PartialEq)]
pub(crate) struct Function {
    /// After those of its classes, as in `Cart.total`.
    pub(crate) name: String,
    pub(crate) line: u32,
    /// The first thing that it does.
    pub(crate) entry: Point,
    /// The tokens of its body, with its names numbered. By these it is known after a rename or a move.
    pub(crate) body: String,
    /// All that it does is to say that it is not implemented.
    pub(crate) is_stub: bool,
}

impl Function {
    /// Its own name, if it is in a class.
    pub(crate) fn method(&self) -> Option<&str> {
        self.name.rsplit_once('.').map(|(_, name)| name)
    }
}

impl Source<'_> {
    /// One that only declares a signature for others to fill in is left out.
    pub(crate) fn functions(&self) -> Vec<Function> {
        let enters = |node| self.name_of(node).is_none() && !self.is_inline_test(node);
        let nodes =
            descend(self.tree.root_node(), enters).into_iter().filter(|node| !self.is_inline_test(*node));
        nodes.filter_map(|node| self.function(node)).collect()
    }

    fn function(&self, node: Node<'_>) -> Option<Function> {
        let name = self.qualified(node, self.name_of(node)?);
        let tokens: Vec<Node<'_>> = self.tokens(node.child_by_field_name("body")?).collect();
        let first = tokens.iter().find(|token| !["{", "}", "..."].contains(&self.text_of(**token)))?;
        let decorators = node.parent().filter(|parent| parent.kind() == "decorated_definition");
        let head = decorators.map_or("", |parent| self.slice(parent.start_byte()..node.start_byte()));
        let mut marks =
            head.lines().filter_map(|line| line.trim().split(['(', ' ']).next()?.rsplit(['@', '.']).next());
        let words: Vec<&str> = tokens.iter().map(|token| self.text_of(*token)).collect();
        if marks.any(|mark| mark.starts_with("abstract") || mark == "overload")
            || words == ["pass"] && name.contains('.')
        {
            return None;
        }
        let mut numbers = BTreeMap::new();
        let numbered = |(token, word): (&Node<'_>, &&str)| {
            let next = numbers.len();
            if token.kind() == "identifier" {
                format!("#{}", numbers.entry(word.to_string()).or_insert(next))
            } else {
                word.to_string()
            }
        };
        let (body, is_stub) = (
            tokens.iter().zip(&words).map(numbered).collect(),
            words.starts_with(&["raise", "NotImplementedError"]),
        );
        Some(Function { name, line: Point::of(node).line, entry: Point::of(*first), body, is_stub })
    }

    /// `None` unless the node is a function with a name.
    fn name_of(&self, node: Node<'_>) -> Option<&str> {
        let name = match node.kind() {
            // C wraps the name in its declarators.
            kind if DEFINITIONS.contains(&kind) => node.child_by_field_name("name").or_else(|| {
                std::iter::successors(Some(node), |outer| outer.child_by_field_name("declarator"))
                    .skip(1)
                    .last()
            }),
            kind if VALUES.contains(&kind) => {
                ["name", "left", "key"].iter().find_map(|field| node.parent()?.child_by_field_name(field))
            }
            _ => None,
        };
        name.map(|name| self.text_of(name))
    }

    pub(super) fn qualified(&self, node: Node<'_>, name: &str) -> String {
        let owners =
            std::iter::successors(node.parent(), Node::parent).filter(|it| OWNERS.contains(&it.kind()));
        let receiver = node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
        let named = receiver
            .into_iter()
            .chain(owners)
            .filter_map(|owner| ["type", "name"].iter().find_map(|field| owner.child_by_field_name(field)));
        named.fold(name.to_owned(), |name, owner| {
            format!("{}.{name}", self.text_of(owner).trim_start_matches('*'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Grammar;

    #[test]
    fn functions_are_named_with_their_owners_and_entered_at_their_first_step() {
        let python = "class A:\n    def b(self):\n        'Doc.'\n        def inner(): pass\n    def c(self): ...\n    @abstractmethod\n    def d(self): pass\n";
        for (path, text, expected) in [
            ("a.py", python, "A.b 4:8"),
            (
                "a.js",
                "exports.a = (n) => n;\nclass B { c() { d(); } e() {} }\nf(() => 1);",
                "exports.a 1:19, B.c 2:16",
            ),
            ("a.go", "package a\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n", "Cart.Total 3:1"),
            ("a.rs", "impl A {\n    fn b() { c() }\n}\n#[test]\nfn d() { e() }\n", "A.b 2:13"),
            ("a.c", "static int *a(void) { return 0; }\n", "a 1:22"),
        ] {
            let found = Source::parse(Grammar::of(path).unwrap(), text).unwrap().functions();
            let shown =
                found.iter().map(|own| format!("{} {}:{}", own.name, own.entry.line, own.entry.column));
            assert_eq!(shown.collect::<Vec<_>>().join(", "), expected);
        }
    }
}
