//! What is recorded of a sandbox, a project and a service.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::Timestamp;
use crate::project::check::Argv;

const HOUR_MS: u64 = 3_600_000;

/// The operator's.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub sandboxes: u64,
    pub running: u64,
    /// A steward's reclaim hibernates those that are idle, or alive, for longer than these.
    pub idle_ms: u64,
    pub lifetime_ms: u64,
    /// How long a probe is listed.
    pub retention_ms: u64,
    pub lease_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Provider {
    Container,
    Flywheel,
}

/// How its provider finds a sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    pub provider: Provider,
    /// Known before the sandbox is made.
    pub reservation: String,
    pub machine: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub id: String,
    pub image: String,
    pub address: Address,
    pub state: State,
    pub created: Timestamp,
    pub used: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Starting,
    Running,
    Hibernated,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The id of the sandbox that has its files.
    pub sandbox: String,
    pub origin: String,
    /// The Git tree that a diff and a patch start from.
    pub base: String,
    /// The hash of the work that was last exported, or else of the base. Any other holds unexported work.
    pub saved: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    /// New with each recipe, so that an approval covers only the command that it was asked for.
    pub id: String,
    pub argv: Argv,
    pub directory: String,
    pub port: Option<u16>,
    pub process: Option<Process>,
    pub publication: Option<Publication>,
    /// Oldest first.
    pub probes: Vec<Probe>,
}

/// A pid alone may come to mean a stranger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// In clock ticks since the kernel started.
    pub born: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub url: String,
    /// The provider's.
    pub key: String,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub at: Timestamp,
    pub path: String,
    /// `None` if nothing answered.
    pub status: Option<u16>,
    pub latency_ms: u64,
    /// The start of the response, redacted, or why there was none.
    pub body: String,
}

impl Default for Policy {
    fn default() -> Self {
        let (idle_ms, lifetime_ms, retention_ms, lease_ms) =
            (HOUR_MS, 24 * HOUR_MS, 7 * 24 * HOUR_MS, HOUR_MS);
        Self { sandboxes: 100, running: 50, idle_ms, lifetime_ms, retention_ms, lease_ms }
    }
}

impl Probe {
    pub(crate) fn is_healthy(&self) -> bool {
        self.status.is_some_and(|status| (200..400).contains(&status))
    }

    pub fn headline(&self) -> String {
        let status = self.status.map_or("no answer".to_owned(), |status| status.to_string());
        format!("GET {}: {status} in {} ms", self.path, self.latency_ms)
    }
}
