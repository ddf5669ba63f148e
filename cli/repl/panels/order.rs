//! What follows `/panel`.

use crate::repl::first_word;

pub(in crate::repl) const ORDERS: &[&str] =
    &["list", "desk", "views", "publish", "open", "use", "close", "field", "act", "confirm", "cancel"];

#[derive(Debug, PartialEq)]
pub(in crate::repl) enum Order {
    /// The current view, as it is now.
    Show,
    List,
    Desk(Option<String>),
    Views,
    /// With the arguments of `canvas publish`.
    Publish(String),
    /// With those of `canvas open`.
    Open(String),
    Use(usize),
    Close,
    Field(String, String),
    Act(String),
    Confirm,
    Cancel,
}

impl Order {
    pub(in crate::repl) fn parse(text: &str) -> Result<Self, String> {
        let (word, rest) = first_word(text.trim());
        let words = || rest.split_whitespace().collect::<Vec<_>>().join(" ");
        let needs = |what| Err(format!("{word} needs {what}."));
        Ok(match (word.to_lowercase().as_str(), rest) {
            ("", _) => Self::Show,
            ("list", "") => Self::List,
            ("views", "") => Self::Views,
            ("close", "") => Self::Close,
            ("confirm", "") => Self::Confirm,
            ("cancel", "") => Self::Cancel,
            ("desk", session) => Self::Desk((!session.is_empty()).then(words)),
            ("publish", "") => return needs("a canvas, which /panel list shows"),
            ("publish", _) => Self::Publish(words()),
            ("open", "") => return needs("a canvas and a desk's number, which /panel list shows"),
            ("open", _) => Self::Open(words().to_lowercase()),
            ("use", number) => return number.parse().map(Self::Use).or(needs("the number of a view")),
            ("field", "") => return needs("a field's name and its value"),
            ("field", _) => {
                let (name, value) = first_word(rest);
                Self::Field(name.to_lowercase(), value.to_owned())
            }
            ("act", "") => return needs("an action's name"),
            ("act", name) => Self::Act(name.to_lowercase()),
            _ => return Err(format!("Choose one of: {}.", ORDERS.join(", "))),
        })
    }
}
