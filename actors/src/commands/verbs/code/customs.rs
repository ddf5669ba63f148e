//! Skills, custom commands and hooks.

use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::headline;
use marina_engine::project::customs::{Templates, Unused};
use marina_engine::project::workspace::Command;
use marina_engine::verb::{CustomReply, CustomVerb, TemplateView};

use crate::context::Scope;

pub(crate) async fn handle(scope: &Scope, verb: CustomVerb) -> Result<CustomReply, Refusal> {
    let templates = || scope.in_folder(|folder| Ok(folder.files().templates()));
    let views = |found: &Templates| found.all.iter().map(TemplateView::of).collect();
    Ok(match verb {
        CustomVerb::Skills => {
            let found = templates().await?;
            CustomReply::Skills {
                commands: views(&found),
                faults: found.faults.iter().map(Unused::to_string).collect(),
            }
        }
        CustomVerb::Skill { name } => {
            let found = templates().await?;
            let skill = found.find(&name).transpose().map_err(Refusal::Declined)?;
            let skill = skill.filter(|own| own.is_offered || !scope.caller.is_hosted());
            let skill = skill
                .ok_or_else(|| Refusal::Declined(format!("There is no skill `{}`.", headline(&name, 60))))?;
            let mut text = skill.body.clone() + &skill.whereabouts();
            scope.screen([&mut text]);
            CustomReply::Skill { name: skill.name.clone(), text }
        }
        CustomVerb::Hooks => hooks(scope, None).await?,
        CustomVerb::Trust { digest } => hooks(scope, Some(digest)).await?,
        CustomVerb::Completions => {
            let project_paths = scope.in_folder(|folder| folder.files().paths()).await?;
            CustomReply::Completions { commands: views(&templates().await?), project_paths }
        }
    })
}

/// Lists the hooks, after trusting those with the `given` digest.
async fn hooks(scope: &Scope, given: Option<String>) -> Result<CustomReply, Refusal> {
    let mut hooks = scope.in_folder(|folder| Ok(folder.files().hooks())).await?;
    let book = scope.shared().rulebook(&scope.root()).await?;
    if let Some(given) = given {
        let digest = match given.to_lowercase().as_str() {
            "none" => String::new(),
            short if short == hooks.short_digest() => hooks.digest.clone(),
            _ => {
                return Err(Refusal::Declined(
                    "The project's hooks have another digest. `code hooks` shows them as they are now."
                        .to_owned(),
                ));
            }
        };
        book.record(&scope.caller.name, Command::TrustHooks(digest)).await?;
    }
    scope.screen(hooks.all.iter_mut().map(|hook| &mut hook.command));
    Ok(book.read(|book| CustomReply::hooks(&hooks, book.trusted_hooks())))
}
