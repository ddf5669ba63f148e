//! `marina secret …`. A secret is never an argument, where other processes and the shell's history would see it.

use std::io::{self, IsTerminal, Read};

use marina_engine::base::text::names;
use marina_engine::isolation::kit::service;
use marina_engine::verb::wording::Tone;
use marina_kit::Secrets;
use marina_model::PROVIDERS;

use super::{created_home, say};
use crate::config;
use crate::process::error::Error;

/// Besides those of the model providers. The first variable that is set counts.
const OTHER_VARIABLES: [(&str, &str); 2] = [("github", "GH_TOKEN"), ("github", "GITHUB_TOKEN")];

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Store a service's secret, which is asked for or read from stdin
    Set {
        /// As a Kit's descriptor names it, such as anthropic or openai
        service: String,
        #[arg(hide = true, allow_hyphen_values = true)]
        mistaken: Vec<String>,
    },
    /// Store the providers' keys that Marina has, and GH_TOKEN or GITHUB_TOKEN
    Import,
    /// List the services that have a secret
    List,
    /// Forget a service's secret
    Remove { service: String },
}

pub(super) fn run(action: &Action) -> Result<(), Error> {
    let secrets = Secrets::of(&created_home()?);
    match action {
        // The parser's own refusal would quote it.
        Action::Set { mistaken, .. } if !mistaken.is_empty() => {
            let how =
                "A secret is not an argument: give only the service, then type the secret or pipe it in.";
            return Err(Error::Usage(how.to_owned()));
        }
        Action::Set { service: given, .. } => {
            let name = service(given).map_err(marina_kit::Error::from)?;
            secrets.set(&[(name.clone(), ask(&name).map_err(Error::io("read the secret"))?)])?;
            say(Tone::Good, format!("Stored the secret `{name}`."));
        }
        Action::Import => import(&secrets)?,
        Action::List => match secrets.services()? {
            services if services.is_empty() => say(Tone::Quiet, "No secret is stored.".to_owned()),
            services => say(Tone::Plain, services.join("\n")),
        },
        Action::Remove { service } => {
            secrets.remove(service)?;
            say(Tone::Good, format!("Removed the secret `{service}`."));
        }
    }
    Ok(())
}

fn ask(service: &str) -> io::Result<String> {
    if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("Secret for {service} (not shown): "))
    } else {
        io::read_to_string(io::stdin().take(Secrets::MAX_BYTES as u64 + 1))
    }
}

fn import(secrets: &Secrets) -> Result<(), Error> {
    let of_providers =
        PROVIDERS.iter().map(|one| (one.name, one.key_variable, config::value(one.key_variable)));
    let others = OTHER_VARIABLES.map(|(name, variable)| {
        (name, variable, config::from_environment(variable).map(|given| given.value))
    });
    let (mut found, mut variables) = (Vec::<(String, String)>::new(), Vec::new());
    for (name, variable, value) in of_providers.chain(others) {
        // Two providers may share one key.
        if !variables.contains(&variable) && found.iter().all(|(known, _)| known != name) {
            variables.push(variable);
            found.extend(value.map(|value| (name.to_owned(), value)));
        }
    }
    if found.is_empty() {
        return Err(Error::Declined(format!(
            "There is nothing to import: none of {} is set.",
            names(variables)
        )));
    }
    secrets.set(&found)?;
    say(Tone::Good, format!("Stored the secrets of {}.", names(found.iter().map(|(name, _)| name))));
    Ok(())
}
