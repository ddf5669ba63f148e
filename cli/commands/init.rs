//! `marina init`: choose a provider, check its key with one request, and only then store it.

use std::io::{self, IsTerminal, Read, Write};

use marina_engine::agents::transcript::{Prompt, Tool};
use marina_engine::base::text::without_bom;
use marina_engine::verb::wording::{Document, Tone};
use marina_model::{Key, Models, PROVIDERS, Provider};

use crate::config;
use crate::process::error::Error;
use crate::screen::Screen;

const DEFAULT_MODEL: &str = "MARINA_DEFAULT_MODEL";
const MAX_KEY_BYTES: usize = 8192;

#[derive(clap::Args)]
#[command(
    after_help = "On a terminal it asks for what you leave out. Otherwise it reads the key from stdin."
)]
pub(crate) struct Options {
    /// Such as anthropic, openai, gemini, ollama or llamacpp [default: that of --model]
    #[arg(long)]
    provider: Option<String>,

    /// A server other than the provider's own, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

/// Variables with their new values.
type Changes = Vec<(&'static str, String)>;

pub(crate) fn run(options: &Options, model: Option<&str>) -> Result<(), Error> {
    let changes = gather(options, model)?;
    let model = check(&changes).map_err(|why| Error::Declined(format!("{why}. Nothing was stored.")))?;
    let path = config::store(&changes)?;

    let mut report = Document::of(Tone::Plain, format!("{model} answered. Saved in {}.", path.display()));
    for (variable, value) in &changes {
        if config::from_environment(variable).is_some_and(|given| given.value != *value) {
            report =
                report.and(Tone::Warning, format!("{variable} is set, and wins over the file. Unset it."));
        }
    }
    Screen::stdout().show(&report);
    Ok(())
}

fn gather(options: &Options, model: Option<&str>) -> Result<Changes, Error> {
    let is_typed = io::stdin().is_terminal();
    let named = options.provider.as_deref().or(model.and_then(|model| Some(model.split_once('/')?.0)));
    // A provider of the user's own has all the rest in its table.
    if let Some(model) = model.filter(|_| {
        named.is_some_and(|name| {
            Provider::named(name).is_err() && config::providers().contains_key(&name.to_lowercase())
        })
    }) {
        return Ok(vec![(DEFAULT_MODEL, model.to_owned())]);
    }
    let provider = match named {
        Some(name) => Provider::named(name).map_err(|why| Error::Usage(format!("{why}.")))?,
        None if is_typed => pick_provider()?,
        None => return Err(Error::usage("Without a terminal, `marina init` needs --provider.")),
    };

    let mut url = options.base_url.clone();
    if url.is_none() && named.is_none() && (provider.is_local || ["openai", "azure"].contains(&provider.name))
    {
        let usual = config::lookup(provider.url_variable);
        url = ask("Server", Some(usual.as_ref().map_or(provider.default_url, |given| &given.place)))?;
        url = url.or(usual.map(|given| given.value));
    }
    if url.is_none() && config::from_environment(provider.url_variable).is_some() {
        let variable = provider.url_variable;
        return Err(Error::Usage(format!(
            "{variable} is set. Unset it, or name the server that the key is for with --base-url."
        )));
    }
    if let Some(url) = &url {
        marina_model::validate(provider.url_variable, url).map_err(|why| Error::Usage(format!("{why}.")))?;
    }

    let current = config::value(DEFAULT_MODEL);
    let usual = current.as_deref().and_then(|model| own_id(provider, model)).or(provider.default_model);
    let id = match model {
        None if is_typed && (named.is_none() || usual.is_none()) => ask("Model", usual)?,
        _ => model.map(str::to_owned),
    };
    let id = id.as_deref().map(|id| own_id(provider, id).unwrap_or(id)).or(usual).ok_or_else(|| {
        Error::Usage(format!("{} has no default model: give --model {}/<id>.", provider.title, provider.name))
    })?;

    let key = read_key(provider, is_typed)?;
    let model = format!("{}/{}", provider.name, id.trim());
    let changes = [(DEFAULT_MODEL, Some(model)), (provider.key_variable, key), (provider.url_variable, url)];
    Ok(changes.into_iter().filter_map(|(variable, value)| Some((variable, value?))).collect())
}

fn own_id<'a>(provider: &Provider, model: &'a str) -> Option<&'a str> {
    model.split_once('/').filter(|(name, _)| name.eq_ignore_ascii_case(provider.name)).map(|(_, id)| id)
}

fn pick_provider() -> Result<&'static Provider, Error> {
    let listed: Vec<_> = PROVIDERS.iter().filter(|provider| provider.name != "openai-responses").collect();
    let rows = listed.iter().zip(1..).map(|(provider, number)| match provider.name {
        "openai" => format!("  {number}  OpenAI, or a compatible server"),
        _ => format!("  {number}  {}", provider.title),
    });
    Screen::stderr().say(Tone::Plain, rows.collect::<Vec<_>>().join("\n"));
    loop {
        let answer = ask("Provider", Some("1"))?.unwrap_or_else(|| "1".to_owned());
        let by_number = answer.parse::<usize>().ok().and_then(|number| listed.get(number.checked_sub(1)?));
        if let Some(provider) = by_number.copied().or(Provider::named(&answer).ok()) {
            return Ok(provider);
        }
        let hint = format!("Type a number from 1 to {}, or a name.", listed.len());
        Screen::stderr().say(Tone::Warning, hint);
    }
}

/// `None` for an empty answer.
fn ask(question: &str, default: Option<&str>) -> Result<Option<String>, Error> {
    let default = default.map(|default| format!(" [{default}]")).unwrap_or_default();
    let mut answer = String::new();
    let asked =
        write!(io::stderr(), "{question}{default}: ").and_then(|()| io::stdin().read_line(&mut answer));
    match asked.map_err(Error::io("read the answer"))? {
        0 => Err(Error::Declined("No answer was given. Nothing was stored.".to_owned())),
        _ => Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())),
    }
}

/// `None` leaves the key as it is set, or unset for a server that needs none.
fn read_key(provider: &Provider, is_typed: bool) -> Result<Option<String>, Error> {
    let text = match is_typed {
        _ if provider.name == "ollama" || provider.is_local && is_typed => return Ok(None),
        true => {
            let kept =
                config::lookup(provider.key_variable).map(|key| format!("; Enter keeps {}", key.place));
            let (title, kept) = (provider.title, kept.unwrap_or_default());
            rpassword::prompt_password(format!("{title} key (not shown{kept}): "))
        }
        false => io::read_to_string(io::stdin().take(MAX_KEY_BYTES as u64 + 1)),
    };
    let text = text.map_err(Error::io("read the key"))?;
    let key = without_bom(&text).trim();
    if text.len() > MAX_KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::usage("That is not a key: give the key alone, on one line."));
    }
    Ok((!key.is_empty()).then(|| key.to_owned()))
}

/// Returns the model that answered.
fn check(changes: &Changes) -> Result<String, Box<dyn std::error::Error>> {
    let changed =
        |name: &str| changes.iter().find(|(variable, _)| *variable == name).map(|(_, new)| new.clone());
    let mut tables = config::providers();
    for provider in &PROVIDERS {
        let table = tables.entry(provider.name.to_owned()).or_default();
        let key = changed(provider.key_variable)
            .map(|value| Key { value, place: "the key that you gave".to_owned() });
        table.key = key.or(table.key.take());
        table.base_url = changed(provider.url_variable).or(table.base_url.take());
    }
    // What was just given is what is checked, whatever the environment holds.
    let variable = |name: &str| match changed(name) {
        None => config::from_environment(name).map(|given| given.value),
        new => new.filter(|_| name == DEFAULT_MODEL),
    };
    let models = Models::new(variable, tables);
    let model = models.choose(None).map_err(|why| match why {
        marina_model::ChoiceError::MissingKey { model, .. } => {
            format!("{model} needs a key, and none was given")
        }
        other => other.to_string(),
    })?;
    Screen::stderr().say(Tone::Quiet, format!("Asking {model} for one word…"));
    // A server that refuses tools must fail here, and not in the first task.
    let schema = serde_json::json!({"type": "object", "properties": {"text": {"type": "string"}}});
    let tools =
        vec![Tool { name: "say".to_owned(), description: "Says a word.".to_owned(), schema: schema.into() }];
    let prompt = Prompt { tools, ..Prompt::question(&model, "", "Say OK.".to_owned()) };
    actix::System::new().block_on(models.complete(&prompt, &mut |_| {}))?;
    Ok(prompt.model)
}
