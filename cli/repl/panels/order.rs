//! What follows `/panel`.

use marina_engine::verb::{Line, RawCall};
use marina_engine::world::dialect::Dialect;

use crate::repl::first_word;

pub(in crate::repl) const ORDERS: &[&str] =
    &["list", "desk", "views", "publish", "open", "use", "close", "field", "act", "confirm", "cancel"];

#[derive(Debug, PartialEq)]
pub(in crate::repl) enum PanelCommand {
    /// The current view, as it is now.
    Show,
    List,
    Desk(Option<String>),
    Views,
    Publish(RawCall),
    Open(RawCall),
    Use(usize),
    Close,
    Field(String, String),
    Act(String),
    Confirm,
    Cancel,
}

impl PanelCommand {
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
            ("publish", _) => Self::Publish(typed("canvas publish", words())?),
            ("open", "") => return needs("a canvas and a desk's number, which /panel list shows"),
            ("open", _) => Self::Open(typed("canvas open", words().to_lowercase())?),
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

/// The call of `verb` with the arguments that the person typed.
fn typed(verb: &str, arguments: String) -> Result<RawCall, String> {
    Line::call(&format!("{verb} {arguments}"), &Dialect::default())
        .map(|call| call.raw())
        .map_err(|why| why.to_string())
}
