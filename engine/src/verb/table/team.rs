//! The `code` verbs for working with others: crews, approvals, skills, workspaces and profiles.

use super::code::TASK;
use super::{EXEC, OPEN, TEXT, optional, required, verb};
use crate::base::ids::Label;
use crate::evidence::remote::DEFAULT_QUEUE;
use crate::isolation::container::{Choices, Runner};
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::request::Request;
use crate::verb::{Consent, Fault, Reach, Setup, Teamwork, Verb, readers};

const ID: Param = required("id", "id", Form::Word);
const SKILL: Param = required("name", "name", Form::Word);

const RUNNER: &[Param] = &[
    optional("runner", "local|container|temporal", Form::Word),
    option("image", "<ref>"),
    option("sync", "mount|patch"),
    option("workdir", "<path>"),
    option("shell", "sh|bash"),
    option("network", "on|off"),
    option("cpus", "<n>"),
    option("memory", "<MB>"),
    option("timeout", "<time>"),
    option("queue", "<name>"),
];

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
    verb("assign", EXEC, Acts, &[required("agent", "agent", Form::Word), required("text", "options and task, as for do", Form::Text)],
        |a| readers::dispatch(&Arguments::from_text(TASK, &a.string("text"))?, a.optional("agent")),
        "Give a task to an agent of your choice").free_text().targetable(),
    verb("roles", OPEN, Reads, &[], |_| Ok(Teamwork::Roles.into()),
        "List the roles that agents can have").anywhere(),
    verb("crew", EXEC, Acts, &[required("text", "goal [with a,b]", Form::Text)], crew,
        "Assemble a crew in this session and give it a goal").free_text(),
    verb("driver", OPEN, Records, &[optional("driver", "single|crew", Form::Word)], |a| Ok(Teamwork::Driver(a.choice("driver")?).into()),
        "Show or choose who takes the session's tasks"),
    verb("writer", OPEN, Records, &[optional("name", "participant", Form::Word)], |a| Ok(Teamwork::Writer(a.optional("name")).into()),
        "Show who holds the write lock, or pass it on").immediate().free_text().for_agents(),
    verb("handoff", OPEN, Records, &[required("text", "notes", Form::Line), optional("to", "<participant>", Form::Option("to"))],
        |a| Ok(Teamwork::Handoff { text: a.message()?, to: a.optional("to") }.into()),
        "Leave notes for whoever goes on, and with `to:` the write lock").free_text().for_agents(),
    verb("wait", OPEN, Reads, &[], |_| Ok(Teamwork::Wait.into()),
        "Wait until the crew's agents have nothing left to do").for_agents(),

    verb("approvals", OPEN, Reads, &[], |_| Ok(Consent::List.into()),
        "List the pending requests that you made or can decide").immediate().anywhere(),
    verb("approval show", OPEN, Reads, &[ID], |a| Ok(Consent::Show(a.string("id")).into()),
        "Show a request in full").immediate().anywhere(),
    verb("approval request", OPEN, Records, &[required("topic", "shell|network|secret|commit|spawn|other", Form::Word), TEXT],
        |a| Ok(Consent::Request { topic: a.required_choice("topic")?, text: a.message()? }.into()),
        "Ask for a decision, on the record").for_agents(),
    verb("approve", OPEN, Records, &[ID, optional("scope", "session", Form::Flag)],
        |a| Ok(Consent::Approve { id: a.string("id"), for_session: a.optional("scope").is_some() }.into()),
        "Let a held command run once; with `session`, that same command runs freely there").aliases(&["exec-approve"]).immediate().anywhere(),
    verb("deny", OPEN, Records, &[ID, optional("text", "reason", Form::Text)],
        |a| Ok(Consent::Deny { id: a.string("id"), reason: a.message()? }.into()),
        "Turn a request down").aliases(&["exec-deny"]).immediate().anywhere(),
    verb("exec-mode", OPEN, Records, &[optional("mode", "off|ask|auto", Form::Word)], |a| Ok(Consent::ExecMode(a.choice("mode")?).into()),
        "Show or choose what happens to commands outside the allowlist, until Marina restarts").immediate(),

    verb("skill list", OPEN, Reads, &[], |_| Ok(Setup::Skills.into()),
        "List the project's skills").aliases(&["skill", "skills"]).for_agents(),
    verb("skill add", EXEC, Records, &[SKILL, TEXT], |a| Ok(Setup::AddSkill { name: Label::parse(&a.string("name"))?, text: a.message()? }.into()),
        "Teach later attempts in this project something").for_agents(),
    verb("skill delete", EXEC, Records, &[SKILL], |a| Ok(Setup::DeleteSkill(Label::parse(&a.string("name"))?).into()),
        "Forget a skill"),
    verb("workspace list", OPEN, Reads, &[], |_| Ok(Setup::Workspaces.into()),
        "List the workspace roots, and where your new sessions open").aliases(&["workspace"]),
    verb("workspace discover", OPEN, Reads, &[], |_| Ok(Setup::Discover.into()),
        "Find likely projects under the roots"),
    verb("workspace use", OPEN, Records, &[required("path", "path", Form::Line)], |a| Ok(Setup::UseWorkspace(a.string("path")).into()),
        "Choose where your new sessions open"),
    verb("workspace runner", EXEC, Acts, RUNNER, runner,
        "Show or choose where this session's commands run: on the host, in a container, or on workers"),
    verb("profile help", OPEN, Reads, &[optional("profile", "marina|claude|codex|pi", Form::Word)], |a| Ok(Setup::Profile(a.choice("profile")?).into()),
        "Show a profile's aliases and your own").aliases(&["profile"]).anywhere(),
    verb("profile use", OPEN, Records, &[required("profile", "marina|claude|codex|pi", Form::Word)], |a| Ok(Setup::UseProfile(a.required_choice("profile")?).into()),
        "Speak another tool's dialect").anywhere(),
    verb("profile alias", OPEN, Records, &[required("name", "word", Form::Word), optional("verb", "verb", Form::Line)], alias,
        "Give a verb another name, or with no verb take that name away").anywhere(),
    ]
};

/// "with" names members only where one list of names ends the goal.
fn crew(arguments: &Arguments) -> Result<Request, Fault> {
    let text = arguments.text()?;
    let named = text.rsplit_once(" with ").and_then(|(goal, list)| {
        let names: Vec<String> = list.split(',').map(|name| name.trim().to_owned()).collect();
        let is_name = |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
        names.iter().all(is_name).then(|| (goal.trim().to_owned(), names))
    });
    Ok(Teamwork::Crew { text, named }.into())
}

fn alias(arguments: &Arguments) -> Result<Request, Fault> {
    let word = Label::parse(&arguments.string("name"))?.0;
    if Verb::named(&word).is_some() || word == "code" {
        return Err(Fault::Form(format!("`{word}` is a verb already.")));
    }
    let canonical = |given: String| {
        Verb::named(&given).map(|verb| verb.name.to_owned()).ok_or_else(|| Verb::unknown(&given))
    };
    Ok(Setup::Alias { word, verb: arguments.optional("verb").map(canonical).transpose()? }.into())
}

const fn option(name: &'static str, label: &'static str) -> Param {
    optional(name, label, Form::Option(name))
}

fn runner(arguments: &Arguments) -> Result<Request, Fault> {
    let choices = Choices::parse(|name| arguments.optional(name))
        .map_err(|(name, expected)| Fault::Form(format!("`{name}:` takes {expected}.")))?;
    let queue = arguments.optional("queue").map(|queue| Label::parse(&queue)).transpose()?;
    match (arguments.string("runner").to_lowercase().as_str(), choices == Choices::default()) {
        ("temporal", true) => Ok(Request::Runner(Some(Runner::Temporal {
            queue: queue.map_or(DEFAULT_QUEUE.to_owned(), |queue| queue.0),
        }))),
        _ if queue.is_some() => Err(Fault::Form("`queue:` goes with `temporal` alone.".to_owned())),
        ("container", _) => Ok(Request::Runner(Some(Runner::Container(choices)))),
        ("local", true) => Ok(Request::Runner(Some(Runner::Local))),
        ("", true) => Ok(Request::Runner(None)),
        _ => Err(Fault::Form("Choose `local`, `temporal`, or `container` and its options.".to_owned())),
    }
}
