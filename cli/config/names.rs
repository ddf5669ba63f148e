//! The settings that exist, and how the file spells them.
//!
//! A key is its variable without `MARINA_`, and a table stands for the first words: `code_fresh` and
//! `fresh` under `[code]` are both `MARINA_CODE_FRESH`.

use marina_model::PROVIDERS;

use self::Shape::{Folders, Single};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Single,
    /// One or a list. In the file each is absolute or starts with `~/`.
    Folders,
}

const SETTINGS: &[(&str, Shape)] = &[
    ("MARINA_AGENT_SILENCE_MS", Single),
    ("MARINA_AUTONOMY", Single),
    ("MARINA_CHROME", Single),
    ("MARINA_CODE_CAPTURE_MAX_FILE_BYTES", Single),
    ("MARINA_CODE_CAPTURE_MAX_PATHS", Single),
    ("MARINA_CODE_CAPTURE_MAX_TOTAL_BYTES", Single),
    ("MARINA_CODE_CHECK_TIMEOUT_MS", Single),
    ("MARINA_CODE_CONFINE", Single),
    ("MARINA_CODE_CONTAINER_CPUS", Single),
    ("MARINA_CODE_CONTAINER_IMAGE", Single),
    ("MARINA_CODE_CONTAINER_INIT", Single),
    ("MARINA_CODE_CONTAINER_MEMORY", Single),
    ("MARINA_CODE_CONTAINER_NETWORK", Single),
    ("MARINA_CODE_CONTAINER_REQUIRED", Single),
    ("MARINA_CODE_CONTAINER_RUNROOT", Folders),
    ("MARINA_CODE_CONTAINER_RUNTIME", Single),
    ("MARINA_CODE_CONTAINER_SHELL", Single),
    ("MARINA_CODE_CONTAINER_STORAGE", Folders),
    ("MARINA_CODE_CONTAINER_SYNC", Single),
    ("MARINA_CODE_CONTAINER_TIMEOUT", Single),
    ("MARINA_CODE_CONTAINER_WORKDIR", Single),
    ("MARINA_CODE_DEFAULT_ROOT", Folders),
    ("MARINA_CODE_DELIVERY_MAX_FILE_BYTES", Single),
    ("MARINA_CODE_DELIVERY_MAX_TOTAL_BYTES", Single),
    ("MARINA_CODE_FRESH", Single),
    ("MARINA_CODE_INPUT_ROOTS", Folders),
    ("MARINA_CODE_OUTPUT_ROOTS", Folders),
    ("MARINA_CODE_PASS_ENV", Single),
    ("MARINA_CODE_ROOTS", Folders),
    ("MARINA_CODE_SHARE_CREDENTIALS", Single),
    ("MARINA_CODE_TASK_TIMEOUT_MS", Single),
    ("MARINA_CODE_VERIFICATION", Single),
    ("MARINA_CODE_VERIFY_BUDGET", Single),
    ("MARINA_CODE_VERIFY_DEPENDENCIES", Single),
    ("MARINA_CODE_VERIFY_SCOPE", Single),
    ("MARINA_CODE_VERIFY_TYPECHECK", Single),
    ("MARINA_CODE_WRITABLE_PATHS", Folders),
    ("MARINA_COMMAND_RATE", Single),
    ("MARINA_DAILY_SPEND_CAP_USD", Single),
    ("MARINA_DEFAULT_MODEL", Single),
    ("MARINA_EFFORT", Single),
    ("MARINA_FLYWHEEL_ABSOLUTE_LIFETIME_MS", Single),
    ("MARINA_FLYWHEEL_IDLE_HIBERNATE_MS", Single),
    ("MARINA_FLYWHEEL_MAX_RUNNING_SANDBOXES", Single),
    ("MARINA_FLYWHEEL_MAX_SANDBOXES", Single),
    ("MARINA_FLYWHEEL_PUBLICATION_TTL_MS", Single),
    ("MARINA_FLYWHEEL_TELEMETRY_RETENTION_MS", Single),
    ("MARINA_IDLE_TIMEOUT_MS", Single),
    ("MARINA_KIT_CPUS", Single),
    ("MARINA_KIT_MEMORY", Single),
    ("MARINA_KIT_OUTPUT_BYTES", Single),
    ("MARINA_KIT_PROCESSES", Single),
    ("MARINA_KIT_TIMEOUT_MS", Single),
    ("MARINA_KIT_WRITABLE", Single),
    ("MARINA_LOG", Single),
    ("MARINA_MAX_CONNECTIONS", Single),
    ("MARINA_MENTIONS_AGENT", Single),
    ("MARINA_MENTIONS_CONCURRENCY", Single),
    ("MARINA_MENTIONS_SUBAGENTS", Single),
    ("MARINA_SANDBOX_ABSOLUTE_LIFETIME_MS", Single),
    ("MARINA_SANDBOX_IDLE_HIBERNATE_MS", Single),
    ("MARINA_SANDBOX_IMAGE", Single),
    ("MARINA_SANDBOX_MAX_RUNNING_SANDBOXES", Single),
    ("MARINA_SANDBOX_MAX_SANDBOXES", Single),
    ("MARINA_SANDBOX_MEMORY", Single),
    ("MARINA_SANDBOX_NETWORK", Single),
    ("MARINA_SANDBOX_PUBLICATION_TTL_MS", Single),
    ("MARINA_SANDBOX_TELEMETRY_RETENTION_MS", Single),
    ("MARINA_TASK_SPEND_CAP_USD", Single),
    ("MARINA_TEMPORAL_ADDRESS", Single),
    ("MARINA_TEMPORAL_NAMESPACE", Single),
    ("MARINA_TEMPORAL_SILENCE_MS", Single),
    ("MARINA_TEMPORAL_TREES", Single),
    ("MARINA_URL", Single),
];

/// The file cannot say where it is, and a token is replaced when it is used.
const ENVIRONMENT_ONLY: [&str; 3] = ["MARINA_HOME", "MARINA_TEMPORAL_API_KEY", "MARINA_TOKEN"];

/// Holds what the file has under `[models]`.
pub(super) const MODELS: &str = "MARINA_MODELS";

fn all() -> impl Iterator<Item = (&'static str, Shape)> {
    let of_providers = PROVIDERS.iter().flat_map(|provider| [provider.key_variable, provider.url_variable]);
    SETTINGS.iter().copied().chain(of_providers.map(|variable| (variable, Single)))
}

pub(super) fn is_known(variable: &str) -> bool {
    all().any(|(known, _)| known == variable) || ENVIRONMENT_ONLY.contains(&variable)
}

/// What is the same in every spelling of a key or variable.
pub(super) fn plain(key: &str) -> String {
    let key = key.to_lowercase().replace(['-', '.'], "_");
    key.strip_prefix("marina_").unwrap_or(&key).to_owned()
}

/// The table, if any, and the key with which the docs and `marina init` write a variable.
pub(super) fn usual_key(variable: &str) -> Vec<String> {
    let parts = if variable.starts_with("MARINA_") { 1 } else { 2 };
    plain(variable).splitn(parts, '_').map(str::to_owned).collect()
}

/// The variable that a key sets, or what is wrong with the key.
pub(super) fn variable(path: &[String]) -> Result<(&'static str, Shape), String> {
    let key = plain(&path.join("_"));
    if let Some(found) = all().find(|(variable, _)| plain(variable) == key) {
        return Ok(found);
    }
    if let Some(variable) = ENVIRONMENT_ONLY.iter().find(|variable| plain(variable) == key) {
        return Err(format!("can be set only in the environment, as {variable}"));
    }
    // The usual slip in TOML: a key added at the end of the file falls into the last table.
    let last = path.last().map(|last| plain(last)).unwrap_or_default();
    if all().any(|(variable, _)| plain(variable) == last) {
        return Err(format!("is not a setting. Move `{last}` above the first [table]"));
    }
    let keys = all().map(|(variable, _)| usual_key(variable).join(".")).chain([plain(MODELS)]);
    Err(unknown(&key, keys))
}

/// Says that `key` is none of `known`, and which one is nearest.
pub(super) fn unknown(key: &str, known: impl Iterator<Item = String>) -> String {
    let likeness = |known: &String| {
        let known = plain(known);
        let is_its_end = known.ends_with(&format!("_{key}"));
        strsim::normalized_damerau_levenshtein(key, &known) + f64::from(u8::from(is_its_end))
    };
    match known.map(|known| (likeness(&known), known)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, nearest)) if likeness >= 0.4 => {
            format!("is not a setting. Did you mean `{nearest}`?")
        }
        _ => "is not a setting. docs/reference/configuration.md lists them".to_owned(),
    }
}
