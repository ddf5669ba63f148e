//! Reading a file of `[[automation]]` tables. Whatever is wrong in it is refused with its line.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use url::Url;

use crate::automation::{Definition, FileGlob, Schedule, Step, Trigger};
use crate::base::aggregate::Timestamp;
use crate::base::ids::Label;
use crate::base::limits;
use crate::base::refusal::AutomationFault;
use crate::base::text::{headline, names, without_bom};
use crate::comment::{Voice, has_tag};
use crate::project::options::duration_ms;
use crate::verb::{
    ApprovalVerb, CommentVerb, Line, Request, ResidentVerb, ReviewVerb, SessionVerb, TaskVerb, WorkerVerb,
};
use crate::world::dialect::Dialect;

const USUAL_POLL_MS: u64 = 60_000;

type Value<'a> = Spanned<DeValue<'a>>;

/// What is wrong, and at which byte.
struct Flaw(usize, String);

/// A table with none but known keys.
struct Table<'a> {
    at: usize,
    entries: &'a DeTable<'a>,
}

/// `path` is only for the refusal.
pub fn parse(path: &str, text: &str) -> Result<Vec<Definition>, AutomationFault> {
    let text = without_bom(text).replace("\r\n", "\n");
    definitions(&text).map_err(|Flaw(at, problem)| {
        let line = text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        AutomationFault::BadFile { path: path.to_owned(), line, problem }
    })
}

fn definitions(text: &str) -> Result<Vec<Definition>, Flaw> {
    let document = DeTable::parse(text).map_err(|why| {
        Flaw(why.span().map_or(0, |span| span.start), format!("This is not TOML: {}.", why.message()))
    })?;
    let file = Table::checked(0, document.get_ref(), &["automation"])?;
    let tables = file.get("automation").map(|tables| list(tables, "[[automation]] tables")).transpose()?;
    let mut found: Vec<Definition> = Vec::new();
    for table in tables.unwrap_or_default() {
        let definition = definition(table)?;
        if found.iter().any(|earlier| earlier.name == definition.name) {
            return Err(flaw(table, format!("The name {} is used twice.", definition.name)));
        }
        found.push(definition);
    }
    if found.is_empty() { Err(Flaw(0, "It has no [[automation]] table.".to_owned())) } else { Ok(found) }
}

fn definition(value: &Value) -> Result<Definition, Flaw> {
    let table = Table::of(value, "an [[automation]] table", &["name", "key", "on", "steps", "recover"])?;
    let name = label(table.require("name")?)?;
    Ok(Definition {
        key: table.get("key").map_or(Ok(name.clone()), label)?,
        trigger: table.get("on").map_or(Ok(Trigger::Manual), trigger)?,
        steps: steps(table.require("steps")?)?,
        recover: table.get("recover").map_or(Ok(Vec::new()), steps)?,
        name,
    })
}

fn trigger(value: &Value) -> Result<Trigger, Flaw> {
    let table = Table::of(value, "a table such as { every = \"1h\" }", &["cron", "every", "files", "http"])?;
    match ["cron", "every", "files", "http"].map(|key| table.get(key)) {
        [Some(cron), None, None, None] => checked(cron, "a schedule", schedule).map(Trigger::Cron),
        [None, Some(every), None, None] => Ok(Trigger::Every { ms: interval(every)? }),
        [None, None, Some(glob), None] => {
            checked(glob, "a glob", |text| FileGlob::parse(text).map(drop)).map(Trigger::Files)
        }
        [None, every, None, Some(url)] => Ok(Trigger::Http {
            url: checked(url, "a URL to watch", address)?,
            every_ms: every.map_or(Ok(USUAL_POLL_MS), interval)?,
        }),
        _ => Err(flaw(value, "`on` takes one of cron, every, files and http; http may also have every.")),
    }
}

fn schedule(text: &str) -> Result<(), String> {
    let next = Schedule::parse(text)?.next_after(Timestamp(0), &chrono::Utc);
    next.map(drop).ok_or_else(|| "that date never comes".to_owned())
}

fn address(text: &str) -> Result<(), String> {
    let url = Url::parse(text).map_err(|why| why.to_string())?;
    match url.scheme() {
        "http" | "https" if url.username().is_empty() && url.password().is_none() => Ok(()),
        "http" | "https" => Err("the journal would keep its login".to_owned()),
        _ => Err("it must start with http:// or https://".to_owned()),
    }
}

fn steps(value: &Value) -> Result<Vec<Step>, Flaw> {
    let steps = list(value, "a list of steps")?;
    if !(1..=limits::AUTOMATION_STEPS).contains(&steps.len()) {
        return Err(flaw(value, format!("A list has 1 to {} steps.", limits::AUTOMATION_STEPS)));
    }
    let parsed = steps.iter().map(step).collect::<Result<Vec<_>, _>>()?;
    let mut unasked = parsed.iter().take_while(|step| !matches!(step, Step::Question(_)));
    match unasked.position(approves) {
        Some(at) => Err(flaw(&steps[at], "Only a person approves a task, so put an `ask` before this step.")),
        None => Ok(parsed),
    }
}

fn approves(step: &Step) -> bool {
    let Step::Command { line, .. } = step else { return false };
    Line::call(line, &Dialect::default()).is_ok_and(|call| {
        matches!(
            call.request,
            Request::Review(ReviewVerb::Approve { .. } | ReviewVerb::AcceptUnverified { .. })
                | Request::Task(TaskVerb::Approve { .. })
        )
    })
}

fn step(value: &Value) -> Result<Step, Flaw> {
    if value.get_ref().is_str() {
        return Ok(Step::Command { line: command(value)?, retries: 0 });
    }
    let keys = ["run", "retries", "ask", "pause"];
    let table = Table::of(value, "a command, or a table with run, ask or pause", &keys)?;
    match keys.map(|key| table.get(key)) {
        [Some(line), times, None, None] => {
            Ok(Step::Command { line: command(line)?, retries: times.map_or(Ok(0), retries)? })
        }
        [None, None, Some(question), None] => Ok(Step::Question(text(question)?.trim().to_owned())),
        [None, None, None, Some(pause)] => Ok(Step::Pause { ms: duration(pause)? }),
        _ => Err(flaw(value, "A step has one of run, ask and pause; run may also have retries.")),
    }
}

fn command(value: &Value) -> Result<String, Flaw> {
    let line = text(value)?.trim_start();
    let call = Line::call(line, &Dialect::default()).map_err(|why| flaw(value, why.to_string()))?;
    let why = match call.request {
        Request::Automation(_) => "automations do not manage each other",
        Request::Approval(ApprovalVerb::Approve { .. }) => "only a person approves a request",
        Request::Dashboard(_)
        | Request::Resident(ResidentVerb::Invite { .. } | ResidentVerb::Reset { .. }) => {
            "it handles credentials, and a step's output is kept"
        }
        Request::Comment(CommentVerb::New { voice, text, .. } | CommentVerb::Reply { voice, text, .. })
            if voice == Voice::Comment && has_tag(&text) =>
        {
            "cancelling the run would not stop its job; use `code do`"
        }
        Request::Session(SessionVerb::Enter | SessionVerb::Exit | SessionVerb::Done { .. })
        | Request::Session(SessionVerb::Start { .. } | SessionVerb::Resume { .. })
        | Request::Worker(WorkerVerb::Use { .. } | WorkerVerb::Resume { .. })
        | Request::Worker(WorkerVerb::Merge { .. } | WorkerVerb::Race { .. }) => {
            "a run stays in a session of its own"
        }
        _ => return Ok(line.to_owned()),
    };
    Err(flaw(value, format!("`{}` cannot be a step: {why}.", call.verb.command())))
}

fn retries(value: &Value) -> Result<u8, Flaw> {
    let number = value.get_ref().as_integer();
    let times = number.and_then(|number| u8::from_str_radix(number.as_str(), number.radix()).ok());
    let problem = || flaw(value, format!("`retries` is a number from 0 to {}.", limits::STEP_RETRIES));
    times.filter(|&times| times <= limits::STEP_RETRIES).ok_or_else(problem)
}

fn interval(value: &Value) -> Result<u64, Flaw> {
    let is_long_enough = |ms: &u64| *ms >= limits::SHORTEST_INTERVAL_MS;
    Some(duration(value)?).filter(is_long_enough).ok_or_else(|| flaw(value, "`every` is at least 1s."))
}

fn duration(value: &Value) -> Result<u64, Flaw> {
    let text = text(value)?;
    let problem =
        || format!("`{}` is not a time above 0 and up to 24h, such as 90s or 10m.", headline(text, 40));
    duration_ms(text.trim()).ok_or_else(|| flaw(value, problem()))
}

fn label(value: &Value) -> Result<Label, Flaw> {
    Label::parse(text(value)?).map_err(|why| flaw(value, why.to_string()))
}

fn checked(value: &Value, what: &str, check: impl Fn(&str) -> Result<(), String>) -> Result<String, Flaw> {
    let text = text(value)?.trim();
    // A URL may hold a password.
    let shown = if text.contains('@') && !text.starts_with('@') {
        "This".to_owned()
    } else {
        format!("`{}`", headline(text, 80))
    };
    let problem = |why: String| flaw(value, format!("{shown} is not {what}: {}.", why.trim_end_matches('.')));
    check(text).map(|()| text.to_owned()).map_err(problem)
}

fn text<'a>(value: &'a Value) -> Result<&'a str, Flaw> {
    match value.get_ref().as_str() {
        None => Err(mismatch(value, "a text in quotes")),
        Some(text) if text.trim().is_empty() => Err(flaw(value, "The text is empty.")),
        Some(text) if text.len() > limits::MESSAGE_BYTES => {
            Err(flaw(value, format!("The text is over the limit of {} KiB.", limits::MESSAGE_BYTES >> 10)))
        }
        Some(text) => Ok(text),
    }
}

fn list<'a>(value: &'a Value<'a>, expected: &str) -> Result<&'a [Value<'a>], Flaw> {
    value.get_ref().as_array().map(|items| &items[..]).ok_or_else(|| mismatch(value, expected))
}

fn mismatch(value: &Value, expected: &str) -> Flaw {
    flaw(value, format!("Expected {expected}, and not this {}.", value.get_ref().type_str()))
}

fn flaw(value: &Value, problem: impl Into<String>) -> Flaw {
    Flaw(value.span().start, problem.into())
}

impl<'a> Table<'a> {
    fn of(value: &'a Value<'a>, expected: &str, keys: &[&str]) -> Result<Self, Flaw> {
        let entries = value.get_ref().as_table().ok_or_else(|| mismatch(value, expected))?;
        Self::checked(value.span().start, entries, keys)
    }

    fn checked(at: usize, entries: &'a DeTable<'a>, keys: &[&str]) -> Result<Self, Flaw> {
        match entries.keys().find(|key| !keys.contains(&key.get_ref().as_ref())) {
            None => Ok(Self { at, entries }),
            Some(key) => Err(Flaw(
                key.span().start,
                format!("Unknown key `{}`. Use: {}.", headline(key.get_ref(), 40), names(keys)),
            )),
        }
    }

    fn get(&self, key: &str) -> Option<&'a Value<'a>> {
        self.entries.get(key)
    }

    fn require(&self, key: &str) -> Result<&'a Value<'a>, Flaw> {
        self.get(key).ok_or_else(|| Flaw(self.at, format!("This automation has no `{key}`.")))
    }
}
