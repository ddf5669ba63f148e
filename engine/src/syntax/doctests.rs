//! The examples in Python's docstrings, which are tests that live inside source.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::{Grammar, Source, descend};

/// The lines of a text's examples: each `>>>` with what follows it up to a blank line.
pub fn examples(text: &str) -> Vec<&str> {
    let mut is_inside = false;
    let is_example = |line: &&str| {
        is_inside = line.starts_with(">>>") || is_inside && !["", "\"\"\"", "\'\'\'", "```"].contains(line);
        is_inside
    };
    text.lines().map(str::trim).filter(is_example).collect()
}

/// The Python source `base`, with the docstring of `donor` wherever the examples differ. `None` if none does.
pub fn exchange(base: &str, donor: &str) -> Option<String> {
    let (base, donor) = (Source::parse(Grammar::Python, base)?, Source::parse(Grammar::Python, donor)?);
    let given = donor.docstrings();
    let mut swaps: Vec<_> = (base.docstrings().into_iter())
        .map(|(owner, own)| (own, given.get(&owner).map(|given| donor.text_of(*given))))
        .filter(|(own, given)| given.is_some_and(|given| examples(given) != examples(base.text_of(*own))))
        .collect();
    swaps.sort_by_key(|(own, _)| std::cmp::Reverse(own.start_byte()));
    let mut text = base.text.to_owned();
    swaps.iter().for_each(|(own, given)| text.replace_range(own.byte_range(), given.unwrap_or_default()));
    (!swaps.is_empty()).then_some(text)
}

impl Source<'_> {
    /// By the name of what each describes.
    fn docstrings(&self) -> BTreeMap<String, Node<'_>> {
        let of_owner = |owner| {
            let body = Node::child_by_field_name(&owner, "body").unwrap_or(owner);
            let first = body.named_children(&mut body.walk()).find(|node| !node.is_extra())?;
            let name = owner.child_by_field_name("name").map_or("", |name| self.text_of(name));
            self.is_remark(first).then(|| (self.qualified(owner, name), first))
        };
        let is_owner =
            |node: &Node<'_>| ["module", "class_definition", "function_definition"].contains(&node.kind());
        descend(self.tree.root_node(), |_| true).into_iter().filter(is_owner).filter_map(of_owner).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_are_exchanged_and_prose_is_not() {
        let file = |prose, result, code| {
            format!(
                "def f():\n    \"\"\"{prose}\n\n    >>> f()\n    {result}\n    \"\"\"\n    return {code}\n"
            )
        };
        assert_eq!(exchange(&file("A.", 2, 2), &file("A.", 1, 1)), Some(file("A.", 1, 2)));
        assert_eq!(exchange(&file("B.", 1, 2), &file("A.", 1, 1)), None);
    }
}
