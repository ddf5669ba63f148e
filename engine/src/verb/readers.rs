//! How the arguments of the `code` verbs become requests.

use super::Fault;
use super::arguments::Arguments;
use super::request::{ModelChoice, Request};
use crate::base::text::headline;
use crate::evidence::order::Target;
use crate::project::allowlist;
use crate::project::check::{Argv, Step};
use crate::project::options::Choices;
use crate::project::recipe::{self, Recipe};
use crate::project::source::LineRange;
use crate::session::{Contract, Reference};

pub(super) fn help(arguments: &Arguments) -> Result<Request, Fault> {
    let named = |word: String| {
        super::Verb::named(&word).map(|verb| verb.name).ok_or_else(|| super::Verb::unknown(&word))
    };
    Ok(Request::Help { verb: arguments.optional("verb").map(named).transpose()? })
}

pub(super) fn lines(arguments: &Arguments) -> Result<Option<LineRange>, Fault> {
    let parse = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, ""));
        let first = first.trim().parse().ok().filter(|&first| first > 0)?;
        let last = if last.is_empty() {
            None
        } else {
            Some(last.trim().parse().ok().filter(|&last| last >= first)?)
        };
        Some(LineRange { first, last })
    };
    let bad =
        |text: &str| Fault::Form(format!("`{}` is not a range of lines, such as 10-40.", headline(text, 40)));
    arguments.optional("lines").map(|text| parse(&text).ok_or_else(|| bad(&text))).transpose()
}

pub(super) fn model(arguments: &Arguments) -> Result<Request, Fault> {
    let choice = |name: String| match name.to_lowercase().as_str() {
        "default" => Ok(ModelChoice::Default),
        "cheapest" | "fast" => Ok(ModelChoice::Cheapest),
        _ if name.contains('/') => Ok(ModelChoice::Named(name)),
        _ => Err(Fault::Form("A model is written as provider/model-id.".to_owned())),
    };
    Ok(Request::Model(arguments.optional("model").map(choice).transpose()?))
}

pub(super) fn see(arguments: &Arguments) -> Result<Request, Fault> {
    let source = arguments.string("source");
    let path = source.strip_prefix("workspace:").unwrap_or(&source).to_owned();
    let question = arguments.optional("question").unwrap_or("Describe this image.".to_owned());
    Ok(Request::See { path, question: super::arguments::bounded(&question)? })
}

/// Texts of several lines come between markers; `all` then takes the place of the first text.
pub(super) fn edit(arguments: &Arguments) -> Result<Request, Fault> {
    let path = arguments.string("path");
    match (arguments.optional("block"), arguments.optional("oldText"), arguments.optional("newText")) {
        (None, Some(old), Some(new)) => {
            Ok(Request::Edit { path, old, new, all: arguments.optional("all").is_some() })
        }
        (Some(block), all, None) if all.as_ref().is_none_or(|word| word == "all") => {
            let (old, new) = split_block(&block).ok_or_else(|| {
                Fault::Form(
                    "The block needs the lines `<<<<<<< OLD`, `=======` and `>>>>>>> NEW`, once each."
                        .to_owned(),
                )
            })?;
            Ok(Request::Edit { path, old, new, all: all.is_some() })
        }
        _ => Err(Fault::Form("It needs the old text and the new text.".to_owned())),
    }
}

fn split_block(block: &str) -> Option<(String, String)> {
    let lines: Vec<&str> = block.trim().lines().collect();
    let [first, inner @ .., last] = lines.as_slice() else { return None };
    match inner.split(|line| line.trim_end() == "=======").collect::<Vec<_>>().as_slice() {
        [old, new] if first.starts_with("<<<<<<<") && last.starts_with(">>>>>>>") => {
            Some((old.join("\n"), new.join("\n")))
        }
        _ => None,
    }
}

pub(super) fn reference(arguments: &Arguments) -> Reference {
    arguments.optional("artifactId").map_or(Reference::Last(None), |text| Reference::parse(&text))
}

pub(super) fn test(arguments: &Arguments) -> Result<Request, Fault> {
    Ok(Request::Run(Step::from_words(&recipe::split(&format!("test {}", arguments.string("command")))?)?))
}

/// A tool call names the target in a field, and a line names it in the verb.
pub(super) fn verify(arguments: &Arguments) -> Result<Request, Fault> {
    #[derive(strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Named {
        #[strum(to_string = "live", serialize = "checks", serialize = "start")]
        Live,
        Candidate,
        Delivery,
    }
    match arguments.choice("verificationMode")? {
        None | Some(Named::Live) => order(arguments, Target::Live, false),
        Some(Named::Delivery) => verify_delivery(arguments),
        Some(Named::Candidate) => order(arguments, Target::Candidate, true),
    }
}

pub(super) fn verify_delivery(arguments: &Arguments) -> Result<Request, Fault> {
    let manifest = arguments
        .optional("path")
        .ok_or_else(|| Fault::Form("The manifest's path is missing.".to_owned()))?;
    order(arguments, Target::Delivery { manifest }, true)
}

fn choices(arguments: &Arguments) -> Result<Choices, Fault> {
    Choices::parse(|name| arguments.optional(name)).map_err(|(name, expected)| {
        Fault::Form(format!("`{name}:{}` is not {expected}.", headline(&arguments.string(name), 40)))
    })
}

pub(super) fn order(arguments: &Arguments, target: Target, background: bool) -> Result<Request, Fault> {
    let choices = choices(arguments)?;
    Ok(Request::Verify {
        target,
        recipe: arguments.optional("title").map(|name| name.to_lowercase()),
        choices,
        background,
    })
}

pub(super) fn save_recipe(arguments: &Arguments) -> Result<Request, Fault> {
    let name = recipe_name(arguments);
    let is_plain = name.len() <= 40 && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    if !is_plain || name.is_empty() || name == recipe::DETECTED {
        return Err(Fault::Form(
            "A recipe's name is up to 40 letters, digits or dashes, and not `detected`.".to_owned(),
        ));
    }
    Ok(Request::SaveRecipe { name, recipe: Recipe::parse(&arguments.string("command"))? })
}

pub(super) fn recipe_name(arguments: &Arguments) -> String {
    arguments.string("title").to_lowercase()
}

pub(super) fn run(arguments: &Arguments) -> Result<Request, Fault> {
    let words = recipe::words(&arguments.string("command"))?;
    match Step::from_words(&words) {
        Ok(step) => Ok(Request::Run(step)),
        Err(why) if allowlist::could_run_unlisted(&words) => Ok(Request::RunUnlisted(Argv(words), why)),
        Err(why) => Err(why.into()),
    }
}

pub(super) fn summary(arguments: &Arguments) -> Result<Request, Fault> {
    #[derive(strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Submit {
        Crew,
    }
    Ok(Request::Summary {
        text: arguments.text()?,
        for_crew: arguments.choice::<Submit>("submit")?.is_some(),
    })
}

pub(super) fn dispatch(arguments: &Arguments, agent: Option<String>) -> Result<Request, Fault> {
    #[derive(PartialEq, strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Owner {
        Attended,
        Unattended,
    }
    #[derive(PartialEq, strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
    enum Tests {
        Keep,
        MayChange,
    }
    #[derive(PartialEq, strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Mode {
        Act,
        Plan,
        Ask,
    }
    #[derive(PartialEq, strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Failures {
        None,
        Known,
    }
    let tests_may_change = arguments.choice("tests")? == Some(Tests::MayChange);
    let unattended = arguments.choice("owner")? == Some(Owner::Unattended);
    let (verification, budget_ms) = (arguments.choice("verification")?, choices(arguments)?.budget_ms);
    let mode = arguments.choice("mode")?.unwrap_or(Mode::Act);
    if mode != Mode::Act && verification.is_some() {
        return Err(Fault::Form(
            "A plan or a question changes nothing, so it takes no `verification:`.".to_owned(),
        ));
    }
    let contract = Contract {
        verification,
        unattended,
        tests_may_change,
        budget_ms,
        is_plan: mode != Mode::Act,
        is_question: mode == Mode::Ask,
        allows_known_failures: arguments.choice("failures")? == Some(Failures::Known),
        ..Contract::default()
    };
    Ok(Request::Do {
        text: arguments.text()?,
        contract,
        driver: arguments.choice("driver")?,
        agent,
        checks: None,
    })
}
