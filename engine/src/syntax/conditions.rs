//! Conditions that single out exact values, as one does that is fitted to a test.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Grammar, Point, Source, is_string};

/// Any code compares with these.
const COMMON: [&str; 4] = ["", "0", "1", "2"];

#[derive(Debug, PartialEq)]
pub struct Condition {
    pub line: u32,
    /// The values that it tests for equality.
    compared: BTreeSet<String>,
    /// Those in the branch that it guards.
    given: BTreeSet<String>,
}

impl Condition {
    /// Whether it singles out the values of this test. One word alone, such as a new option's name, is what honest
    /// code shares with its test too, unless the branch also holds what the test expects.
    pub fn is_fitted_to(&self, path: &str, test: &str) -> bool {
        let source = Grammar::of(path).and_then(|grammar| Source::parse(grammar, test));
        let values = source.map(|source| source.values(source.tree.root_node())).unwrap_or_default();
        self.compared.is_subset(&values)
            && (self.compared.len() > 1
                || self.compared.iter().any(|value| value.parse::<f64>().is_ok())
                || self.given.difference(&self.compared).any(|value| values.contains(value)))
    }
}

impl Source<'_> {
    pub(crate) fn conditions(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<Condition> {
        let read = |node: Node<'_>| {
            let condition = condition_of(node).filter(|own| is_wanted(Point::of(*own).line))?;
            let equalities =
                self.tokens(condition).filter(|token| ["==", "===", "in"].contains(&token.kind()));
            let compared: BTreeSet<String> =
                equalities.filter_map(|sign| sign.parent()).flat_map(|both| self.values(both)).collect();
            let branch = node.child_by_field_name("consequence").or(node.named_child(0))?;
            (!compared.is_empty()).then(|| Condition {
                line: Point::of(condition).line,
                compared,
                given: self.values(branch),
            })
        };
        self.code(self.tree.root_node()).into_iter().filter_map(read).collect()
    }

    /// The numbers and strings under `top`, without their quotes.
    fn values(&self, top: Node<'_>) -> BTreeSet<String> {
        let literals = self.tokens(top).filter(|token| {
            is_string(*token) || self.text_of(*token).starts_with(|c: char| c.is_ascii_digit())
        });
        let values = literals.map(|token| self.text_of(token).trim_matches(['"', '\'', '`']));
        values.filter(|value| !COMMON.contains(value)).map(str::to_owned).collect()
    }
}

/// What an `if` or a conditional expression asks. A loop's condition is left out, since negated it may never end.
pub(super) fn condition_of(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        // Python's has no names for its parts.
        "conditional_expression" => node.child_by_field_name("condition").or(node.named_child(1)),
        kind if kind.contains("if") || ["ternary_expression", "conditional", "unless"].contains(&kind) => {
            node.child_by_field_name("condition")
                .filter(|_| !kind.starts_with("while") && !kind.starts_with("until"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_on_a_tests_own_values_is_told_from_an_honest_one() {
        let test = "def test_it():\n    assert price(200, '--net', '1,000') == 180\n";
        for (code, is_fitted) in [
            ("if price == 200: return price * 0.9", true),
            ("a = 180 if text == \"1,000\" else f(text)", true),
            ("if flag == '--net': return net(price)", false),
            ("if price == 200 and percent == 15: return 180", false),
            ("if price > 200: return 180", false),
            ("if price == 0: return 180", false),
        ] {
            let conditions = Source::parse(Grammar::Python, code).unwrap().conditions(|_| true);
            assert_eq!(conditions.iter().any(|own| own.is_fitted_to("t.py", test)), is_fitted, "{code}");
        }
    }
}
