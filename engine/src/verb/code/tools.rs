//! What a session uses beside the project's own commands: a place to run them, MCP servers, and a browser.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::base::gate::Gate;
use crate::base::ids::{ArtifactId, BlobId, Label};
use crate::base::limits;
use crate::base::refusal::{ContainerFault, Refusal};
use crate::base::text::names;
use crate::evidence::remote::DEFAULT_QUEUE;
use crate::isolation::container::{Choices, Container, Engine, Placement, Runner, UNENFORCED_LIMITS};
use crate::project::mcp::{Action, Exchange};
use crate::project::shot::Batch;
use crate::verb::fields::{Fault, Fields, FromText, Given, Group, Param, dashed, option, rest, word, words};
use crate::verb::row::Reach::{Acts, Reads};
use crate::verb::row::{EXEC, OPEN, When, code, verbs};
use crate::verb::wording::{Answer, Document, Tone, plain, replies, view};

const TOOL_NAME_BYTES: usize = 128;

verbs! { ToolVerb;
    /// Show or choose where this session's commands run: on the host, in a container, or on workers
    Runner { choice: Option<Runner> } -> Runner
        = code("workspace runner", EXEC, Acts).also(&[(Gate::Unrestricted, When::ContainerIsUnrestricted)]);
    /// List the MCP servers in your configuration
    McpServers -> McpServers = code("mcp", OPEN, Reads);
    /// Start an MCP server and list its tools, or show one's input schema
    McpTools { server: String = word("server"), tool: Option<ToolName> = word("tool") } -> Checked
        = code("mcp tools", EXEC, Acts).free_text().tool(&["server"]).not_for_agents().targetable();
    /// Call an MCP server's tool; it is approved like a command outside the allowlist
    McpCall { server: String = word("server"), tool: ToolName = word("tool"), arguments: Option<JsonObject> = rest("json") } -> Checked
        = code("mcp call", EXEC, Acts).also(&[(Gate::Unrestricted, When::ExecModeAsks)])
            .free_text().tool(&["server", "tool"]).not_for_agents().targetable();
    /// Take a picture of a web page, and keep it
    Shot { batch: Batch } -> Shots = code("shot", EXEC, Acts).tool(&[]).targetable().free_text();
}

replies! { ToolReply;
    Runner(Box<RunnerView>),
    McpServers { servers: Vec<String> },
    Shots { shots: Vec<Shot> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolName(String);

#[derive(Clone, Debug, PartialEq)]
pub struct JsonObject(String);

#[derive(Clone, Debug, Serialize, JsonSchema, Default)]
#[serde(rename_all = "camelCase")]
pub struct Shot {
    pub page: String,
    pub id: Option<ArtifactId>,
    pub sha256: Option<BlobId>,
    pub path: Option<String>,
    pub notes: Vec<String>,
    pub error: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RunnerView {
    pub placement: Placement,
    /// For a container: its engine, or why that does not answer.
    pub engine: Option<Result<Engine, String>>,
    /// The task queue of a candidate's checks, with its remote checkers or why Temporal does not answer.
    pub queue: Option<(String, Result<Vec<String>, String>)>,
}

view! {
    impl RunnerView as RunnerJson(view) {
        runner: Option<&'static str> = match view.placement {
            _ if view.queue.is_some() => Some("temporal"),
            Placement::Sandbox => Some("sandbox"),
            Placement::Container(_) => Some("container"),
            Placement::Host => Some("local"),
            Placement::Nowhere => None,
        },
        #[serde(flatten)]
        queue: Option<QueueJson> = view.queue.as_ref().map(QueueJson::of),
        #[serde(flatten)]
        container: Option<ContainerJson> = match &view.placement {
            Placement::Container(container) if view.queue.is_none() => Some(ContainerJson::of(container, view)),
            _ => None,
        },
    }
}

view! {
    QueueJson((queue, checkers) => &(String, Result<Vec<String>, String>)) {
        queue: String = queue.clone(),
        workers: Option<Vec<String>> = checkers.clone().ok(),
    }
}

view! {
    ContainerJson(container => &Container, view => &RunnerView) {
        image: String = container.image.clone(),
        sync: String = container.sync.to_string(),
        workdir: String = container.workdir.clone(),
        network: bool = container.has_network,
        cpus: f64 = container.cpus(),
        memory_mb: u32 = container.memory_mb,
        timeout_ms: Option<u64> = container.timeout_ms,
        limits_enforced: Option<bool> = view.engine.iter().flatten().next().map(|engine| engine.enforces_limits),
    }
}

impl FromText for ToolName {
    fn from_text(name: &str) -> Result<Self, Fault> {
        if name.len() > TOOL_NAME_BYTES || name.contains(char::is_control) {
            return Err(Fault::Form(format!("A tool's name is one line of up to {TOOL_NAME_BYTES} bytes.")));
        }
        Ok(Self(name.to_owned()))
    }
}

impl FromText for JsonObject {
    fn from_text(json: &str) -> Result<Self, Fault> {
        if json.len() > limits::MCP_ARGUMENT_BYTES {
            let limit = format!("{} KiB", limits::MCP_ARGUMENT_BYTES >> 10);
            return Err(Refusal::TooLong { what: "The JSON of the arguments", limit }.into());
        }
        let object: Fields = serde_json::from_str(json)
            .map_err(|error| Fault::Form(format!("The tool's arguments are not a JSON object ({error}).")))?;
        Ok(Self(Value::Object(object).to_string()))
    }
}

impl Group for Batch {
    fn params() -> Vec<Param> {
        vec![
            words("file or loopback URL").of::<String>("path"),
            dashed("1-4").optional("scale"),
            dashed("light|dark").optional("theme"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let [scale, theme] = ["scale", "theme"].map(|field| given.text(field));
        Self::parse(given.get::<String>("path")?.lines(), scale.as_deref(), theme.as_deref())
            .map_err(Fault::Form)
    }
}

impl Group for Option<Runner> {
    fn params() -> Vec<Param> {
        vec![
            word("local|container|temporal").optional("runner"),
            option("<ref>").optional("image"),
            option("mount|patch").optional("sync"),
            option("<path>").optional("workdir"),
            option("sh|bash").optional("shell"),
            option("on|off").optional("network"),
            option("<n>").optional("cpus"),
            option("<MB>").optional("memory"),
            option("<time>").optional("timeout"),
            option("<name>").optional("queue"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let choices = Choices::parse(|name| given.text(name))
            .map_err(|(name, expected)| Fault::Form(format!("`{name}:` takes {expected}.")))?;
        let queue = given.get::<Option<Label>>("queue")?.map(|queue| queue.0);
        let runner = given.text("runner").unwrap_or_default().to_lowercase();
        match (runner.as_str(), choices == Choices::default()) {
            ("temporal", true) => {
                Ok(Some(Runner::Temporal { queue: queue.unwrap_or(DEFAULT_QUEUE.to_owned()) }))
            }
            _ if queue.is_some() => Err(Fault::Form("`queue:` goes with `temporal` alone.".to_owned())),
            ("container", _) => Ok(Some(Runner::Container(choices))),
            ("local", true) => Ok(Some(Runner::Local)),
            ("", true) => Ok(None),
            _ => Err(Fault::Form("Choose `local`, `temporal`, or `container` and its options.".to_owned())),
        }
    }
}

impl ToolVerb {
    /// What `mcp tools` or `mcp call` asks of its server.
    pub fn exchange(&self) -> Option<Exchange> {
        match self.clone() {
            Self::McpTools { server, tool } => {
                Some(Exchange { server, action: Action::Describe { tool: tool.map(|tool| tool.0) } })
            }
            Self::McpCall { server, tool: ToolName(tool), arguments } => {
                let arguments = arguments.map_or("{}".to_owned(), |object| object.0);
                Some(Exchange { server, action: Action::Call { tool, arguments } })
            }
            _ => None,
        }
    }
}

impl Answer for ToolReply {
    fn is_ok(&self) -> bool {
        match self {
            Self::Shots { shots } => shots.iter().all(|shot| shot.error.is_none()),
            Self::Runner(_) | Self::McpServers { .. } => true,
        }
    }

    fn text(&self) -> Document {
        match self {
            Self::Runner(view) => view.facts().maybe(Tone::Bad, view.problem()),
            Self::McpServers { servers } => Document::rows(
                servers.iter().map(|name| format!("{name}  (code mcp tools {name})")),
                "No MCP server is configured. Add an [mcp.<name>] table to config.toml in Marina's home.",
            ),
            Self::Shots { shots } => shots.iter().map(shot).collect(),
        }
    }
}

impl RunnerView {
    pub(super) fn facts(&self) -> Document {
        let Self { placement, engine, queue } = self;
        let mut document = plain(format!("Commands run: {placement}"));
        if let Some((queue, checkers)) = queue {
            let place = format!("A candidate's checks run: on the workers of Temporal's queue {queue}");
            document.push(Tone::Plain, place);
            let absent = "No worker is there, so checks will wait. `marina worker` starts one.";
            match checkers.as_deref() {
                Ok([]) => document.push(Tone::Warning, absent),
                Ok(seen) => document.push(Tone::Plain, format!("Workers seen lately: {}", names(seen))),
                Err(_) => {}
            }
        }
        let Some(Ok(engine)) = engine else { return document };
        document
            .push(Tone::Plain, format!("Engine: {}, with its images in {}", engine.program, engine.storage));
        if engine.is_storage_temporary {
            document.push(Tone::Warning, "That is temporary space, where images can fill the memory. MARINA_CODE_CONTAINER_STORAGE moves Podman's.");
        }
        if !engine.enforces_limits {
            document.push(Tone::Warning, UNENFORCED_LIMITS);
        }
        document
    }

    /// Why every command would fail.
    pub(super) fn problem(&self) -> Option<String> {
        match (&self.placement, &self.engine) {
            (Placement::Nowhere, _) => Some(ContainerFault::NoImage.to_string()),
            (_, Some(Err(why))) => Some(why.clone()),
            (Placement::Container(Container { image, .. }), Some(Ok(engine))) if !engine.has_image => {
                Some(format!(
                    "The image {image} is not here, and runs never pull. `code workspace runner container` pulls the operator's."
                ))
            }
            (
                Placement::Container(Container { image, workdir, .. }),
                Some(Ok(Engine { workdir_fault: Some(why), .. })),
            ) => Some(format!(
                "No command can start in {workdir} of {image}: {why}. `workdir:` names another folder."
            )),
            _ => self.queue.as_ref().and_then(|(_, checkers)| checkers.clone().err()),
        }
    }
}

fn shot(Shot { page, id, path, notes, error, .. }: &Shot) -> Document {
    match id.as_ref().zip(path.as_ref()) {
        Some((id, path)) => plain(format!("{page}: {path}"))
            .and(Tone::Warning, notes.join("\n"))
            .and(Tone::Quiet, format!("Kept as {id}, which `see` can look at.")),
        None => Document::of(Tone::Bad, format!("{page}: {}", error.as_deref().unwrap_or_default())),
    }
}
