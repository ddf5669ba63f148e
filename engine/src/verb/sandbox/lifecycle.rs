//! A sandbox from its start to its removal.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::aggregate::Timestamp;
use crate::base::ids::Name;
use crate::isolation::sandbox::{Holding, Provider, Sandbox, State};
use crate::verb::fields::{choices, flag, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, OPERATE, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, replies, time};

verbs! { SandboxVerb;
    /// Make your one durable sandbox
    Start -> Sandbox = code("sandbox start", EXEC, Acts);
    /// Show the sandbox, as its provider sees it
    Status -> Sandbox = code("sandbox status", EXEC, Records).aliases(&["sandbox"]);
    /// Run this session's commands in the sandbox, where any command may run
    Use -> Sandbox = code("sandbox use", EXEC, Records);
    /// Run this session's commands where they ran before
    Local -> Sandbox = code("sandbox local", EXEC, Records);
    /// Stop its processes and publications, and keep its files
    Hibernate -> Sandbox = code("sandbox hibernate", EXEC, Acts);
    /// Wake it; services stay stopped
    Resume -> Sandbox = code("sandbox resume", EXEC, Acts);
    /// Delete the sandbox and all its files
    Stop { confirm: bool = flag("confirm") } -> Sandbox = code("sandbox stop", EXEC, Acts);
    /// Say what it can reach, and whether Marina has verified that
    Network { status: bool = flag("status") } -> Network = code("sandbox network", EXEC, Reads);
    /// List the credentials bound to it; binding one is always refused
    Credentials { bind: bool = flag("bind"), name: Option<String> = word("name") } -> Credentials = code("sandbox credentials", OPEN, Reads);
    /// List everyone's sandboxes, or hibernate the idle ones; without `confirm`, only say which
    Ops { action: Upkeep = word("inventory|reclaim"), confirm: bool = flag("confirm") } -> Inventory | Reclaimed
        = code("sandbox ops", OPERATE, Acts);
}

replies! { SandboxReply;
    Sandbox { sandbox: Option<SandboxView>, is_in_use: bool },
    /// `mode` is `None` where only the provider knows.
    Network { mode: Option<String> },
    Credentials { bindings: Vec<String> },
    Inventory { sandboxes: Vec<SandboxView> },
    Reclaimed { reclaimed: Vec<SandboxView>, is_confirmed: bool },
}

choices! { pub Upkeep { Inventory, Reclaim } }

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SandboxView {
    pub id: String,
    pub owner: Name,
    pub provider: Provider,
    pub image: String,
    pub state: State,
    pub directory: String,
    pub used_at: Timestamp,
}

impl SandboxView {
    pub fn of(owner: &Name, holding: &Holding) -> Option<Self> {
        let Sandbox { id, image, address, state, used, .. } = holding.sandbox.clone()?;
        let (owner, directory) = (owner.clone(), holding.directory());
        Some(Self { id, owner, provider: address.provider, image, state, directory, used_at: used })
    }
}

impl Answer for SandboxReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Sandbox { sandbox, is_in_use } => {
                let next = match (sandbox, is_in_use) {
                    (None, true) => {
                        "This session's commands are refused until there is one, or until `code sandbox local`."
                    }
                    (None, false) => "",
                    (Some(_), true) => {
                        "This session's commands run there. Its files are not the workspace's."
                    }
                    (Some(_), false) => "`code sandbox use` runs this session's commands there.",
                };
                Document::rows(
                    sandbox.iter().map(sandbox_row),
                    "There is no sandbox. `code sandbox start` makes one.",
                )
                .and(Tone::Quiet, next)
            }
            Self::Network { mode: None } => {
                plain("Network: provider-owned. Marina has verified nothing about it.")
            }
            Self::Network { mode: Some(mode) } if mode == "none" => plain(
                "Network: none, verified with the engine. MARINA_SANDBOX_NETWORK=on gives a new sandbox one."
                    .to_owned(),
            ),
            Self::Network { mode: Some(mode) } => {
                plain(format!("Network: {mode}, verified with the engine. Nothing limits what it reaches."))
            }
            Self::Credentials { bindings } => {
                Document::rows(bindings.clone(), "No credential is bound to the sandbox.")
            }
            Self::Inventory { sandboxes } => {
                Document::rows(sandboxes.iter().map(sandbox_row), "Nobody has a sandbox.")
            }
            Self::Reclaimed { reclaimed, is_confirmed } => {
                let is_pending = !is_confirmed && !reclaimed.is_empty();
                Document::rows(reclaimed.iter().map(sandbox_row), "No sandbox is due to hibernate.").and(
                    Tone::Quiet,
                    if is_pending { "`code sandbox ops reclaim confirm` hibernates these." } else { "" },
                )
            }
        }
    }
}

fn sandbox_row(
    SandboxView { id, owner, provider, image, state, directory, used_at }: &SandboxView,
) -> String {
    format!("{id}  {state}  {owner}'s, {provider} {image}, in {directory}, last used {}", time(*used_at))
}
