//! The `MARINA_*` settings, from the environment or the configuration file.
//!
//! An empty one counts as unset, and a malformed one stops the start.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use marina_actors::Mentions;
use marina_actors::real::{Containers, Flywheel, Guards, Limits, SandboxSettings, Temporal};
use marina_engine::agents::ledger::{Caps, Money};
use marina_engine::agents::native::Runtime;
use marina_engine::agents::transcript::Effort;
use marina_engine::isolation::container::{self, Policy};
use marina_engine::isolation::sandbox;
use marina_engine::project::options::{Choices, choice};
use marina_engine::session::Mode;
use marina_engine::world::resident::Autonomy;
use tracing::level_filters::LevelFilter;

use crate::config::{self, Given};
use crate::gateway;
use crate::process::error::Error;
use crate::process::home::project_root;

const TASK_TIMEOUT: Duration = Duration::from_secs(600);
const AGENT_SILENCE: Duration = Duration::from_secs(900);
const CHECKER_SILENCE: Duration = Duration::from_secs(30);
const SANDBOX_MEMORY_MB: u32 = 2048;
const CHECK_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) fn task_timeout() -> Result<Duration, Error> {
    read("CODE_TASK_TIMEOUT_MS", TASK_TIMEOUT, duration)
}

pub(crate) fn check_time_limit() -> Result<Duration, Error> {
    read("CODE_CHECK_TIMEOUT_MS", CHECK_TIMEOUT, duration)
}

pub(crate) fn agent_patience() -> Result<Duration, Error> {
    read("AGENT_SILENCE_MS", AGENT_SILENCE, duration)
}

/// A setting that is malformed may have been the one to switch them off, so it does that, and stops nothing else.
pub(crate) fn mentions() -> Mentions {
    let agent = |value: &str| match value.to_lowercase().as_str() {
        "auto" => Ok(Ok(None)),
        "marina" => Ok(Ok(Some(Runtime::Marina))),
        _ if switch(value) == Ok(false) => {
            Ok(Err("the setting `mentions.agent` (MARINA_MENTIONS_AGENT) says so.".to_owned()))
        }
        _ => choice(value)
            .map(|harness| Ok(Some(Runtime::Headless(harness))))
            .map_err(|others| format!("auto, off, marina or {others}")),
    };
    let at_once = |value: &str| {
        value.parse().ok().filter(|count| (1..=16).contains(count)).ok_or("from 1 to 16".to_owned())
    };
    let usual = Mentions::default();
    let chosen = subagents().and_then(|_| {
        let concurrency = read("MENTIONS_CONCURRENCY", usual.concurrency, at_once)?;
        Ok(Mentions { agent: read("MENTIONS_AGENT", Ok(None), agent)?, concurrency })
    });
    chosen.unwrap_or_else(|why| Mentions { agent: Err(why.to_string()), ..usual })
}

pub(crate) fn subagents() -> Result<bool, Error> {
    read("MENTIONS_SUBAGENTS", true, switch)
}

pub(crate) fn chrome() -> Option<String> {
    variable("CHROME")
}

pub(crate) fn fresh() -> Result<bool, Error> {
    read("CODE_FRESH", false, switch)
}

pub(crate) fn guards() -> Result<Guards, Error> {
    let real = |path: &str| {
        Path::new(path).canonicalize().map_err(|cause| format!("made of paths that exist ({path}: {cause})"))
    };
    let paths = |list: &str| entries(list).map(real).collect();
    Ok(Guards {
        is_unconfined: !read("CODE_CONFINE", true, switch)?,
        writable_paths: read("CODE_WRITABLE_PATHS", Vec::new(), paths)?,
        passed_variables: read("CODE_PASS_ENV", Vec::new(), |list| entries(list).map(passable).collect())?,
        shares_credentials: read("CODE_SHARE_CREDENTIALS", false, switch)?,
    })
}

/// A model provider's key never reaches a check, under its own name or another, and nor does a secret of Marina's.
fn passable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).unwrap_or_default();
    let keys = config::models().map(|models| models.secrets()).unwrap_or_default();
    let holds_key =
        keys.iter().any(|key| key.len() >= marina_process::SHORTEST_SECRET_BYTES && value.contains(key));
    let is_key = |provider: &marina_model::Provider| name.eq_ignore_ascii_case(provider.key_variable);
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Err("names of variables, separated by commas".to_owned())
    } else if name.starts_with("MARINA_") || holds_key || marina_model::PROVIDERS.iter().any(is_key) {
        Err(format!(
            "without {name}, since a model provider's key and Marina's own settings are never passed"
        ))
    } else {
        Ok(name.to_owned())
    }
}

/// An image is required unless the operator says otherwise.
pub(crate) fn container_policy() -> Result<Policy, Error> {
    let suffix = |option: &str| format!("CODE_CONTAINER_{}", option.to_uppercase());
    let defaults = container::Choices::parse(|option| variable(&suffix(option)))
        .map_err(|(option, expected)| malformed(&suffix(option), expected.to_owned()))?;
    Ok(Policy { is_required: read("CODE_CONTAINER_REQUIRED", defaults.image.is_some(), switch)?, defaults })
}

pub(crate) fn containers() -> Result<Containers, Error> {
    let absolute = |path: &str| {
        Path::new(path).is_absolute().then(|| Some(path.into())).ok_or("an absolute path".to_owned())
    };
    Ok(Containers {
        runtime: read("CODE_CONTAINER_RUNTIME", None, |value| choice(value).map(Some))?,
        init: variable("CODE_CONTAINER_INIT"),
        storage: read("CODE_CONTAINER_STORAGE", None, absolute)?,
        runroot: read("CODE_CONTAINER_RUNROOT", None, absolute)?,
        folder: Some(crate::process::home::dir()?.join("engine")),
        ..Containers::default()
    })
}

pub(crate) fn temporal() -> Result<Temporal, Error> {
    let api_key = variable("TEMPORAL_API_KEY");
    let scheme = if api_key.is_some() { "https" } else { "http" };
    let address = |value: &str| {
        let address =
            http_url(&if value.contains("://") { value.to_owned() } else { format!("{scheme}://{value}") })?;
        let is_overheard =
            url::Url::parse(&address).is_ok_and(|url| url.scheme() == "http" && !is_loopback(&url));
        match api_key {
            Some(_) if is_overheard => {
                Err("an https address, since MARINA_TEMPORAL_API_KEY is set".to_owned())
            }
            _ => Ok(address),
        }
    };
    let at_least_two = |value: &str| {
        duration(value).ok().filter(|time| time.as_secs() >= 2).ok_or("at least 2000".to_owned())
    };
    Ok(Temporal {
        address: read("TEMPORAL_ADDRESS", format!("{scheme}://localhost:7233"), address)?,
        namespace: variable("TEMPORAL_NAMESPACE").unwrap_or("default".to_owned()),
        api_key,
        trees: variable("TEMPORAL_TREES"),
        silence: read("TEMPORAL_SILENCE_MS", CHECKER_SILENCE, at_least_two)?,
    })
}

pub(crate) fn sandboxes() -> Result<SandboxSettings, Error> {
    let image = |value: &str| {
        let choices = container::Choices::parse(|option| (option == "image").then(|| value.to_owned()));
        choices.map(|choices| choices.image).map_err(|(_, expected)| expected.to_owned())
    };
    let own = |name: &str| config::from_environment(name).map(|given| given.value);
    let url = own("FLYWHEEL_RPC_URL").unwrap_or("http://localhost:8088/rpc".to_owned());
    let flywheel = |token| {
        let bad =
            |expected| Error::Setting { name: "FLYWHEEL_RPC_URL".to_owned(), value: url.clone(), expected };
        let image = own("FLYWHEEL_IMAGE").unwrap_or("localhost/h2oai/flywheel-agentd:latest".to_owned());
        http_url(&url).map(|url| Flywheel { token, url, image }).map_err(bad)
    };
    Ok(SandboxSettings {
        image: read("SANDBOX_IMAGE", None, image)?,
        has_network: read("SANDBOX_NETWORK", false, switch)?,
        memory_mb: read("SANDBOX_MEMORY", SANDBOX_MEMORY_MB, positive)?,
        time_limit: check_time_limit()?,
        flywheel: own("FLYWHEEL_TOKEN").map(flywheel).transpose()?,
    })
}

/// The sandboxes' policy holds for both providers, under either's name.
pub(crate) fn sandbox_policy() -> Result<sandbox::Policy, Error> {
    let number = |name: &str, usual: u64| {
        read(&format!("SANDBOX_{name}"), read(&format!("FLYWHEEL_{name}"), usual, positive)?, positive)
    };
    let usual = sandbox::Policy::default();
    Ok(sandbox::Policy {
        sandboxes: number("MAX_SANDBOXES", usual.sandboxes)?,
        running: number("MAX_RUNNING_SANDBOXES", usual.running)?,
        idle_ms: number("IDLE_HIBERNATE_MS", usual.idle_ms)?,
        lifetime_ms: number("ABSOLUTE_LIFETIME_MS", usual.lifetime_ms)?,
        retention_ms: number("TELEMETRY_RETENTION_MS", usual.retention_ms)?,
        lease_ms: number("PUBLICATION_TTL_MS", usual.lease_ms)?,
    })
}

fn http_url(value: &str) -> Result<String, String> {
    let is_http = url::Url::parse(value).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
    is_http.then(|| value.trim_end_matches('/').to_owned()).ok_or("an http or https address".to_owned())
}

fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

fn switch(value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("1 or 0".to_owned()),
    }
}

pub(crate) fn verification() -> Result<Mode, Error> {
    read("CODE_VERIFICATION", Mode::Checks, choice)
}

pub(crate) fn caps() -> Result<Caps, Error> {
    let dollars =
        |value: &str| Money::parse(value).map(Some).ok_or("an amount of US dollars, such as 2.50".to_owned());
    Ok(Caps {
        daily: read("DAILY_SPEND_CAP_USD", None, dollars)?,
        per_task: read("TASK_SPEND_CAP_USD", None, dollars)?,
    })
}

pub(crate) fn effort() -> Result<Option<Effort>, Error> {
    read("EFFORT", None, |value| choice(value).map(Some))
}

pub(crate) fn autonomy() -> Result<Autonomy, Error> {
    read("AUTONOMY", Autonomy::default(), choice)
}

/// The shared world's roots, and the folder where its new sessions open.
pub(crate) fn roots() -> Result<(Vec<String>, String), Error> {
    let folder = |path: &str| {
        project_root(Path::new(path)).map_err(|cause| format!("made of folders that exist ({path}: {cause})"))
    };
    let paths = |list: &str| entries(list).map(folder).collect();
    let roots: Vec<String> = read("CODE_ROOTS", Vec::new(), paths)?;
    let default = read("CODE_DEFAULT_ROOT", roots.first().cloned(), |path| match folder(path)? {
        root if roots.is_empty() || roots.iter().any(|outer| Path::new(&root).starts_with(outer)) => {
            Ok(Some(root))
        }
        _ => Err("inside one of MARINA_CODE_ROOTS".to_owned()),
    })?;
    let default = match default {
        Some(root) => root,
        None => project_root(Path::new(".")).map_err(|cause| Error::Folder { path: ".".into(), cause })?,
    };
    Ok((if roots.is_empty() { vec![default.clone()] } else { roots }, default))
}

pub(crate) fn gateway_limits() -> Result<gateway::Limits, Error> {
    let usual = gateway::Limits::default();
    let rate = |value: &str| match value {
        "unlimited" => Ok(None),
        _ => positive(value).map(Some).map_err(|number| format!("{number}, or unlimited")),
    };
    Ok(gateway::Limits {
        connections: read("MAX_CONNECTIONS", usual.connections, positive)?,
        commands_per_second: read("COMMAND_RATE", usual.commands_per_second, rate)?,
        idle_time: read("IDLE_TIMEOUT_MS", usual.idle_time, duration)?,
    })
}

pub(crate) fn log_level(default: LevelFilter) -> Result<LevelFilter, Error> {
    read("LOG", default, |value| {
        value.parse().map_err(|_| "one of: off, error, warn, info, debug".to_owned())
    })
}

pub(crate) fn url() -> Option<String> {
    variable("URL")
}

pub(crate) fn token() -> Option<String> {
    variable("TOKEN")
}

pub(crate) fn verify_defaults() -> Result<Choices, Error> {
    let suffix = |option: &str| format!("CODE_VERIFY_{}", option.to_uppercase());
    Choices::parse(|option| variable(&suffix(option)))
        .map_err(|(option, expected)| malformed(&suffix(option), expected))
}

pub(crate) fn limits() -> Result<Limits, Error> {
    let positive = |suffix, default| read(suffix, default, positive);
    let usual = Limits::default();
    Ok(Limits {
        paths: positive("CODE_CAPTURE_MAX_PATHS", usual.paths)?,
        file_bytes: positive("CODE_CAPTURE_MAX_FILE_BYTES", usual.file_bytes)?,
        total_bytes: positive("CODE_CAPTURE_MAX_TOTAL_BYTES", usual.total_bytes)?,
        delivery_file_bytes: positive("CODE_DELIVERY_MAX_FILE_BYTES", usual.delivery_file_bytes)?,
        delivery_total_bytes: positive("CODE_DELIVERY_MAX_TOTAL_BYTES", usual.delivery_total_bytes)?,
    })
}

pub(crate) fn positive<T: FromStr + Default + PartialOrd>(value: &str) -> Result<T, String> {
    value.parse().ok().filter(|number| *number > T::default()).ok_or("a whole number above 0".to_owned())
}

pub(crate) fn duration(milliseconds: &str) -> Result<Duration, String> {
    let expected = |_| format!("a number of milliseconds from 1 to {}", u32::MAX);
    Ok(Duration::from_millis(positive::<u32>(milliseconds).map_err(expected)?.into()))
}

/// `parse` says what it expected.
pub(crate) fn read<T>(
    suffix: &str,
    default: T,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<T, Error> {
    variable(suffix)
        .map_or(Ok(default), |value| parse(&value).map_err(|expected| malformed(suffix, expected)))
}

fn variable(suffix: &str) -> Option<String> {
    config::value(&name(suffix))
}

fn malformed(suffix: &str, expected: String) -> Error {
    let unset = || Given { value: String::new(), place: name(suffix) };
    let Given { value, place } = config::lookup(&name(suffix)).unwrap_or_else(unset);
    Error::Setting { name: place, value, expected }
}

fn name(suffix: &str) -> String {
    format!("MARINA_{suffix}")
}
