//! What may leave the fence without being asked about.

use crate::base::gate::Gate;
use crate::project::rules::Rule;
use crate::verb::fields::{from_text, line, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, replies, view};

const UNRESTRICTED: Option<Gate> = Some(Gate::Unrestricted);

verbs! { RuleVerb;
    /// List what may leave the fence in this folder, and which hosts may be reached
    List -> Rules = code("rules", OPEN, Reads).immediate();
    /// Let commands that start with these words leave the fence unasked
    Allow { prefix: Prefix = line("prefix") } -> Rules = code("allow", UNRESTRICTED, Records).immediate();
    /// Let commands and checks reach a host
    AllowHost { host: HostRule = word("host[:port]") } -> Rules = code("allow host", UNRESTRICTED, Records).immediate();
    /// Forget a rule
    Remove { rule: usize = word("number") } -> Rules = code("rules remove", UNRESTRICTED, Records).immediate();
}

replies! { RuleReply;
    Rules { rules: Vec<RuleView> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prefix(pub Rule);

#[derive(Clone, Debug, PartialEq)]
pub struct HostRule(pub Rule);

from_text! { text:
    Prefix => Ok(Self(Rule::outside(text)?));
    HostRule => Ok(Self(Rule::host(text)?));
}

view! {
    RuleView(rule => &Rule, number => Option<usize>) {
        /// Null for a rule from the command line, which ends with Marina.
        number: Option<usize> = number,
        kind: &'static str = match rule {
            Rule::Outside(_) => "outside",
            Rule::Inside(_) => "inside",
            Rule::Host(_) => "host",
            Rule::RefusedHost(_) => "refused_host",
        },
        text: String = rule.to_string(),
    }
}

impl Answer for RuleReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        let Self::Rules { rules } = self;
        let row = |RuleView { number, text, .. }: &RuleView| match number {
            Some(number) => format!("{number}  {text}"),
            None => format!("-  {text}, for this run"),
        };
        Document::rows(
            rules.iter().map(row),
            "There are no rules, so whatever would leave the fence is asked about.",
        )
    }
}
