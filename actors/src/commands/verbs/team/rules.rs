//! Listing, adding and removing a folder's rules.

use marina_engine::base::refusal::Refusal;
use marina_engine::project::workspace::Command;
use marina_engine::verb::{HostRule, Prefix, Reply, RuleReply, RuleVerb, RuleView};

use crate::context::Scope;

pub(crate) async fn handle(scope: &Scope, verb: RuleVerb) -> Result<Reply, Refusal> {
    let (shared, name) = (scope.shared(), &scope.caller.name);
    let book = shared.rulebook(&scope.root()).await?;
    match verb {
        RuleVerb::List => {}
        RuleVerb::Allow { prefix: Prefix(rule) } | RuleVerb::AllowHost { host: HostRule(rule) } => {
            scope.learn_secrets().await?;
            shared.services.codec.require_no_secret(&rule.to_string())?;
            book.record(name, Command::AddRule(rule)).await?;
        }
        RuleVerb::Remove { rule } => book.record(name, Command::RemoveRule(rule)).await?,
    }
    let stored = book.read(|book| book.rules().to_vec());
    let stored = stored.iter().zip(1..).map(|(rule, number)| RuleView::of(rule, Some(number)));
    let rules = stored.chain(shared.config.rules.iter().map(|rule| RuleView::of(rule, None))).collect();
    Ok(RuleReply::Rules { rules }.into())
}
