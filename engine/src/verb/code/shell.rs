//! Running any shell line, now or in the background, and fetching a page.

use url::Url;

use crate::base::gate::Gate;
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::project::check::Exit;
use crate::project::shell::{Access, Shell};
use crate::verb::fields::{Fault, FromText, Given, Group, Param, dashed, not, rest, switch, word};
use crate::verb::row::Reach::{Acts, Reads, Records};
use crate::verb::row::{EXEC, OPEN, When, code, verbs};
use crate::verb::wording::checks::ExitJson;
use crate::verb::wording::{Answer, Document, Tone, plain, replies, view};

verbs! { ShellVerb;
    /// Run a shell line inside the fence; it never counts as a check
    Shell { shell: Shell } -> Checked | Job
        = code("shell", EXEC, Acts).also(&[(Gate::Unrestricted, When::ExecModeAsks)]).tool(&["command"]).targetable()
            .own_tool("shell", "Run a Bash line. Each call starts afresh in the project's root, with no input.");
    /// Run your own command outside the fence, and let the coder see its output; `!` is short for it
    Own { command: String = rest("line").up_to(limits::SHELL_LINE_BYTES) } -> Checked = code("own", Some(Gate::Unrestricted), Acts);
    /// List the background jobs, or show what one has printed since you last looked
    Jobs { job: Option<u64> = word("number") } -> Jobs | Job
        = code("background", OPEN, Reads).tool(&["job"]).immediate().targetable();
    /// End a background job
    StopJob { job: u64 = word("number") } -> Job
        = code("background stop", EXEC, Records).tool(&["job"]).immediate().targetable();
    /// Get a web page as text, from a host that the fence lets through
    Fetch { url: Url = word("url").about("An http or https URL") } -> Checked
        = code("fetch", EXEC, Records).tool(&["url"]).targetable()
            .own_tool("fetch", "Get a web page as text. A new host needs the owner's approval.");
}

replies! { ShellReply;
    /// `output` is what it has printed since it was last shown.
    Job { job: JobView, output: String },
    Jobs { jobs: Vec<JobView> },
}

view! {
    JobView(number => u64, shell => &Shell, exit => Option<&Exit>) {
        number: u64 = number,
        command: String = shell.check.to_string(),
        /// Null while it runs.
        exit: Option<ExitJson> = exit.map(ExitJson::of),
    }
}

impl Group for Shell {
    fn params() -> Vec<Param> {
        vec![
            dashed("<folder>").about("A folder in the project to run it in").optional("cwd"),
            dashed("<time>").about("Such as 30s or 10m. By default 2m, and at most 1h").optional("timeout"),
            switch("background").about("Leave it running, as for a server").of::<bool>("background"),
            switch("outside")
                .about("Ask the owner to run it outside the fence, as git add, commit and push need. Plain mv and rm need none")
                .of::<bool>("outside"),
            rest("line").about("The line").up_to(limits::SHELL_LINE_BYTES).of::<String>("command"),
        ]
    }

    fn read(given: &Given) -> Result<Self, Fault> {
        let line: String = given.get("command")?;
        if line.contains('\0') {
            return Err(Fault::Form("A shell line cannot hold a NUL character.".to_owned()));
        }
        let mut shell = Self { is_job: given.get("background")?, ..Self::of_line(line) };
        if given.get("outside")? {
            shell.access = Access::Outside;
        }
        let usual = if shell.is_job { limits::LONGEST_SHELL_TIME_MS } else { limits::SHELL_TIME_MS };
        shell.check.budget_ms = Some(given.text("timeout").map_or(Ok(usual), |text| time_limit(&text))?);
        shell.check.folder =
            given.text("cwd").filter(|cwd| cwd.trim_end_matches('/') != ".").unwrap_or_default();
        Ok(shell)
    }
}

/// A bare number counts seconds.
fn time_limit(text: &str) -> Result<u64, Fault> {
    let text = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() };
    match crate::project::options::duration_ms(&text) {
        Some(ms) if ms > limits::LONGEST_SHELL_TIME_MS => Err(Refusal::Declined(format!(
            "A command gets an hour at most, and not {text}. A bare number counts seconds."
        ))
        .into()),
        Some(ms) => Ok(ms),
        None => Err(not(&text, "a time, such as 30s or 10m")),
    }
}

impl FromText for Url {
    fn from_text(text: &str) -> Result<Self, Fault> {
        let is_page =
            |url: &Self| ["http", "https"].contains(&url.scheme()) && url.authority().find('@').is_none();
        Self::parse(text)
            .ok()
            .filter(is_page)
            .ok_or_else(|| not(text, "an http or https URL with no user's name in it"))
    }
}

impl Answer for ShellReply {
    fn is_ok(&self) -> bool {
        let has_failed = |exit: &ExitJson| exit.code != Some(0) && exit.kind != "cancelled";
        !matches!(self, Self::Job { job, .. } if job.exit.as_ref().is_some_and(has_failed))
    }

    fn text(&self) -> Document {
        match self {
            Self::Job { job: job @ JobView { number, exit: None, .. }, output } => plain(row(job))
                .and(Tone::Plain, output)
                .and(Tone::Quiet, format!("More of its output: code background {number}. To end it: code background stop {number}")),
            Self::Job { job, output } => plain(row(job)).and(Tone::Plain, output),
            Self::Jobs { jobs } => Document::rows(jobs.iter().map(row), "This session has no background jobs."),
        }
    }
}

fn row(JobView { number, command, exit }: &JobView) -> String {
    format!("Job {number} ({}): {command}", exit.as_ref().map_or("running", |exit| &exit.text))
}
