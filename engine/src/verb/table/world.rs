//! The world's commands.

use super::{OPEN, OPERATE, TEXT, optional, required, verb};
use crate::base::gate::Gate;
use crate::base::ids::{Label, TaskId};
use crate::base::limits;
use crate::base::text::headline;
use crate::verb::arguments::{Arguments, Form, Param, first_word};
use crate::verb::{
    Agents, Crews, Family, Fault, Memories, PoolAction, Reach, Request, Residents, Talk, Tasks, Verb,
};
use crate::world::pool::{HIGHEST_IMPORTANCE, USUAL_IMPORTANCE};
use crate::world::{board, channel};

const SPAWN: Option<Gate> = Some(Gate::Spawn);

const NAME: Param = required("name", "name", Form::Word);
const RESIDENT: Param = required("resident", "resident", Form::Word);
const ID: Param = required("id", "id", Form::Word);
const CLAIMANT: Param = optional("claimant", "claimant", Form::Word);
const GATE: Param = required("gate", "gate", Form::Word);

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
    world("look", OPEN, Reads, &[], |_| Ok(Talk::Look.into()), "Describe the world").immediate(),
    world("who", OPEN, Reads, &[], |_| Ok(Talk::Who.into()), "List who is here").immediate(),
    world("help", OPEN, Reads, &[optional("name", "command", Form::Line)], help, "List the world's commands, or explain one").immediate(),
    world("say", OPEN, Records, &[TEXT], |a| Ok(Talk::Say(a.message()?).into()), "Speak to everyone who is connected; it is not kept"),
    world("tell", OPEN, Records, &[RESIDENT, TEXT], |a| Ok(Talk::Tell { to: a.string("resident"), text: a.message()? }.into()),
        "Send a message, which waits for a recipient who is away"),
    world("tell inbox", OPEN, Reads, &[optional("before", "before:<number>", Form::Word)], inbox, "Read your latest messages, or those before one").not_for_agents(),

    world("channel create", OPEN, Records, &[NAME], |a| on_channel(a, channel::Action::Create), "Create a channel and join it"),
    world("channel join", OPEN, Records, &[NAME], |a| on_channel(a, channel::Action::Join), "Join a channel"),
    world("channel leave", OPEN, Records, &[NAME], |a| on_channel(a, channel::Action::Leave), "Leave a channel"),
    world("channel send", OPEN, Records, &[NAME, TEXT], |a| on_channel(a, channel::Action::Send(a.message()?)), "Speak in a channel"),
    world("channel history", OPEN, Reads, &[NAME, optional("count", "count", Form::Word)],
        |a| Ok(Talk::History(label(a)?, a.optional("count").map_or(Ok(20), |count| number(&count))?).into()), "Read a channel's latest messages"),
    world("channel list", OPEN, Reads, &[], |_| Ok(Talk::Channels.into()), "List the channels").aliases(&["channel"]),

    world("task create", OPEN, Records, &[required("text", "title | description", Form::Text)], post_task, "Post a task for others"),
    world("task claim", OPEN, Records, &[ID], |a| on_task(a, board::Action::Claim), "Take a task on"),
    world("task submit", OPEN, Records, &[ID, TEXT], |a| on_task(a, board::Action::Submit(a.message()?)), "Hand in your work on a task"),
    world("task approve", OPEN, Records, &[ID, CLAIMANT], |a| on_task(a, board::Action::Approve(a.optional("claimant"))), "Accept a submission to your task"),
    world("task reject", OPEN, Records, &[ID, CLAIMANT], |a| on_task(a, board::Action::Reject(a.optional("claimant"))), "Turn a submission to your task down"),
    world("task cancel", OPEN, Records, &[ID], |a| on_task(a, board::Action::Cancel), "Withdraw your task"),
    world("task info", OPEN, Reads, &[ID], |a| Ok(Tasks::Info(task_id(a)?).into()), "Show a task"),
    world("task list", OPEN, Reads, &[optional("filter", "mine|open|claimed|submitted|completed|cancelled", Form::Word)], list_tasks, "List tasks, by default those that have not ended").aliases(&["task"]),

    world("crew create", OPEN, Records, &[NAME, required("text", "a,b -- goal", Form::Text)], form_crew, "Form a crew and give it a goal"),
    world("crew dispatch", OPEN, Records, &[NAME, TEXT], |a| Ok(Crews::Dispatch(label(a)?, a.message()?).into()), "Send a message to every member"),
    world("crew invite", OPEN, Records, &[NAME, RESIDENT], |a| Ok(Crews::Invite(label(a)?, a.string("resident")).into()), "Ask someone to join your crew; a free agent joins at once"),
    world("crew join", OPEN, Records, &[NAME], |a| Ok(Crews::Join(label(a)?).into()), "Accept an invitation"),
    world("crew leave", OPEN, Records, &[NAME, optional("resident", "member", Form::Word)], |a| Ok(Crews::Leave(label(a)?, a.optional("resident")).into()), "Leave a crew, or remove a member from yours"),
    world("crew complete", OPEN, Records, &[NAME, required("text", "-- summary", Form::Text)],
        |a| Ok(Crews::Complete(label(a)?, a.message()?.trim_start_matches("--").trim().to_owned()).into()), "End a crew that has reached its goal"),
    world("crew dissolve", OPEN, Records, &[NAME], |a| Ok(Crews::Dissolve(label(a)?).into()), "End your crew").immediate(),
    world("crew info", OPEN, Reads, &[NAME], |a| Ok(Crews::Info(label(a)?).into()), "Show a crew"),
    world("crew list", OPEN, Reads, &[], |_| Ok(Crews::List.into()), "List your active crews").aliases(&["crew"]),

    world("agent spawn", SPAWN, Acts, &[NAME, optional("text", "model <m> role <r> goal <text>", Form::Text)], spawn, "Start an agent, which wakes on messages"),
    world("agent stop", OPEN, Records, &[NAME], |a| Ok(Agents::Stop(a.string("name")).into()), "Stop an agent of yours").immediate(),
    world("agent status", OPEN, Reads, &[NAME], |a| Ok(Agents::Status(a.string("name")).into()), "Show an agent").immediate(),
    world("agent list", OPEN, Reads, &[], |_| Ok(Agents::List.into()), "List the agents").aliases(&["agent"]),

    world("note", OPEN, Records, &[required("text", "text [importance 1-10]", Form::Text)], |a| Ok(Memories::Own(remember(&a.message()?)?).into()), "Remember something, for yourself"),
    world("recall", OPEN, Reads, &[required("text", "query", Form::Text)], |a| Ok(Memories::Own(PoolAction::Recall(a.message()?)).into()), "Search your notes"),
    world("forget", OPEN, Records, &[ID], |a| Ok(Memories::Own(PoolAction::Forget(number(&a.string("id"))?)).into()), "Remove a note of yours"),
    world("pool create", OPEN, Records, &[NAME], |a| Ok(Memories::Create(label(a)?).into()), "Create a pool of notes that everyone shares"),
    world("pool list", OPEN, Reads, &[], |_| Ok(Memories::Pools.into()), "List the pools"),
    world("pool", OPEN, Records, &[NAME, required("text", "add <text> | recall <query> | list | forget <id>", Form::Text)], in_pool,
        "Use a pool; the one named project belongs to your workspace"),

    world("standing", OPEN, Reads, &[optional("resident", "resident", Form::Word)], |a| Ok(Residents::Standing(a.optional("resident")).into()),
        "Show someone's standing and gates").aliases(&["standing show"]),
    world("resident list", OPERATE, Reads, &[], |_| Ok(Residents::List.into()), "List every resident").aliases(&["resident"]),
    world("resident invite", OPERATE, Records, &[NAME, optional("principal", "agent", Form::Flag)],
        |a| Ok(Residents::Invite { name: a.string("name"), is_person: a.optional("principal").is_none() }.into()),
        "Make a new person, or a visiting agent, and show their first token"),
    world("resident reset", OPERATE, Records, &[RESIDENT], |a| Ok(Residents::Reset(a.string("resident")).into()), "Disconnect a resident, and show a new token for them"),
    world("resident admit", OPERATE, Records, &[RESIDENT], |a| Ok(Residents::Grant(a.string("resident"), Gate::Read).into()), "Give a resident access to the projects"),
    world("resident grant", OPERATE, Records, &[RESIDENT, GATE], |a| Ok(Residents::Grant(a.string("resident"), a.required_choice("gate")?).into()), "Open a gate"),
    world("resident revoke", OPERATE, Records, &[RESIDENT, GATE], |a| Ok(Residents::Revoke(a.string("resident"), a.required_choice("gate")?).into()),
        "Shut a gate, even one that was earned").immediate(),
    ]
};

pub(super) const fn world(
    name: &'static str,
    gate: Option<Gate>,
    reach: Reach,
    params: &'static [Param],
    build: fn(&Arguments) -> Result<Request, Fault>,
    help: &'static str,
) -> Verb {
    Verb { family: Family::World, ..verb(name, gate, reach, params, build, help) }.anywhere().for_agents()
}

pub(super) fn label(arguments: &Arguments) -> Result<Label, Fault> {
    Ok(Label::parse(arguments.string("name").trim_start_matches('#'))?)
}

pub(super) fn number<T: std::str::FromStr>(text: &str) -> Result<T, Fault> {
    text.trim_start_matches('#')
        .parse()
        .map_err(|_| Fault::Form(format!("`{}` is not a number.", headline(text, 40))))
}

fn inbox(arguments: &Arguments) -> Result<Request, Fault> {
    let before =
        arguments.optional("before").map(|given| number(given.to_lowercase().trim_start_matches("before:")));
    Ok(Talk::Inbox { before: before.transpose()? }.into())
}

fn task_id(arguments: &Arguments) -> Result<TaskId, Fault> {
    number(&arguments.string("id")).map(TaskId)
}

/// A word that only a `code` verb has is explained too.
fn help(arguments: &Arguments) -> Result<Request, Fault> {
    let Some(given) = arguments.optional("name").map(|given| given.to_lowercase()) else {
        return Ok(Talk::Help(None).into());
    };
    let word = first_word(&given).0;
    match (Verb::family_of(Family::World, word).next(), given.strip_prefix("code")) {
        (Some(verb), _) => Ok(Talk::Help(verb.name.split(' ').next()).into()),
        (None, Some("")) => Ok(Request::Help { verb: None }),
        (None, rest) => {
            let verb =
                Verb::named(rest.unwrap_or(&given).trim()).ok_or_else(|| Verb::unknown_command(word))?;
            Ok(Request::Help { verb: Some(verb.name) })
        }
    }
}

fn on_channel(arguments: &Arguments, action: channel::Action) -> Result<Request, Fault> {
    Ok(Talk::Channel(label(arguments)?, action).into())
}

fn on_task(arguments: &Arguments, action: board::Action) -> Result<Request, Fault> {
    Ok(Tasks::Act(task_id(arguments)?, action).into())
}

fn post_task(arguments: &Arguments) -> Result<Request, Fault> {
    let text = arguments.message()?;
    let (title, description) = text.split_once('|').unwrap_or((&text, ""));
    let short = headline(title, limits::TITLE_CHARS);
    // A title that had to be cut is kept whole in the description.
    let description = if short == title.trim() { description } else { &text };
    if short.is_empty() {
        return Err(Fault::Form("The title is missing.".to_owned()));
    }
    Ok(Tasks::Post { title: short, description: description.trim().to_owned() }.into())
}

fn list_tasks(arguments: &Arguments) -> Result<Request, Fault> {
    let only_mine = arguments.string("filter").eq_ignore_ascii_case("mine");
    Ok(Tasks::List { only_mine, status: if only_mine { None } else { arguments.choice("filter")? } }.into())
}

fn form_crew(arguments: &Arguments) -> Result<Request, Fault> {
    let text = arguments.message()?;
    let (members, goal) = text
        .split_once("--")
        .filter(|(_, goal)| !goal.trim().is_empty())
        .ok_or_else(|| Fault::Form("Put the goal after `--`.".to_owned()))?;
    let members = members.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    Ok(Crews::Form { name: label(arguments)?, members, goal: goal.trim().to_owned() }.into())
}

/// The goal takes the rest of the line.
fn spawn(arguments: &Arguments) -> Result<Request, Fault> {
    let (text, mut model, mut role, mut goal) = (arguments.message()?, None, None, None);
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (key, after) = first_word(rest);
        let (value, more) = first_word(after);
        rest = more.trim_start();
        match key.to_lowercase().as_str() {
            "model" if !value.is_empty() => model = Some(value.to_owned()),
            "role" if !value.is_empty() => role = Some(Label::parse(value)?.0),
            "goal" if !after.trim().is_empty() => (goal, rest) = (Some(after.trim().to_owned()), ""),
            _ => {
                return Err(Fault::Form(format!(
                    "`{}` is not model, role or goal with a value.",
                    headline(key, 40)
                )));
            }
        }
    }
    Ok(Agents::Spawn { name: arguments.string("name"), model, role, goal }.into())
}

fn remember(text: &str) -> Result<PoolAction, Fault> {
    let rated =
        text.rsplit_once(" importance ").and_then(|(text, rating)| Some((text, rating.parse::<i64>().ok()?)));
    let (text, rating) = rated.unwrap_or((text, USUAL_IMPORTANCE.into()));
    let importance = u8::try_from(rating).ok().filter(|rating| (1..=HIGHEST_IMPORTANCE).contains(rating));
    let importance =
        importance.ok_or_else(|| Fault::Form(format!("Importance goes from 1 to {HIGHEST_IMPORTANCE}.")))?;
    Ok(PoolAction::Add { text: text.trim().to_owned(), importance })
}

fn in_pool(arguments: &Arguments) -> Result<Request, Fault> {
    let text = arguments.message()?;
    let (action, rest) = first_word(&text);
    let action = match (action.to_lowercase().as_str(), rest.trim()) {
        ("list", "") => PoolAction::List,
        ("add", text) if !text.is_empty() => remember(text)?,
        ("recall", query) if !query.is_empty() => PoolAction::Recall(query.to_owned()),
        ("forget", id) => PoolAction::Forget(number(id)?),
        _ => return Err(Fault::Form("Say what to do with the pool.".to_owned())),
    };
    Ok(Memories::Shared(label(arguments)?, action).into())
}
