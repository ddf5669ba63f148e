//! The world's commands behind the dashboard and the terminal's panels.

use super::world::{label, number, world};
use super::{OPEN, OPERATE, optional, required};
use crate::base::ids::TaskId;
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::{Dashboards, Desks, Fault, Journal, Reach, Request, Selection, Streams, Verb};

const NAME: Param = required("name", "name", Form::Word);
const CANVAS: Param = required("name", "canvas", Form::Word);
const SESSION: Param = optional("session", "session", Form::Word);

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Reads, Records};
    &[
    world("dashboard", OPEN, Records, &[], |_| Ok(Dashboards::Open.into()), "Make a link that opens the dashboard as you, once").immediate().for_screens(),
    world("dashboard close", OPEN, Records, &[optional("all", "all", Form::Flag)], |a| Ok(Dashboards::Close { all: a.optional("all").is_some() }.into()),
        "Revoke this view's credential, or those of all your views").immediate().for_screens(),
    world("dashboard layouts", OPEN, Reads, &[], |_| Ok(Dashboards::Layouts.into()), "List your saved layouts of desks").for_screens(),
    world("dashboard save", OPEN, Records, &[NAME, required("text", "layout", Form::Text)], |a| Ok(Dashboards::Save(label(a)?, Some(a.message()?)).into()),
        "Save a layout").immediate().for_screens(),
    world("dashboard forget", OPEN, Records, &[NAME], |a| Ok(Dashboards::Save(label(a)?, None).into()), "Remove a saved layout").immediate().for_screens(),

    world("desk list", OPEN, Reads, &[], |_| Ok(Desks::List.into()), "List your sessions and your workers', with what each is doing").immediate().for_screens(),
    world("desk", OPEN, Reads, &[SESSION], |a| Ok(Desks::Open(a.optional("session")).into()),
        "Show a session's activity, artifacts and recorded verification").immediate().for_screens(),
    world("canvas list", OPEN, Reads, &[], |_| Ok(Desks::Canvases.into()), "List the canvases and their published desks").aliases(&["canvas"]).immediate().for_screens(),
    world("canvas create", OPEN, Records, &[NAME], |a| Ok(Desks::CreateCanvas(label(a)?).into()), "Make a canvas").for_screens(),
    world("canvas publish", OPEN, Records,
        &[CANVAS, SESSION, optional("task", "<id>", Form::Option("task")), optional("participant", "<name>", Form::Option("participant"))], publish,
        "Publish a session's desk; that gives nobody access").for_screens(),
    world("canvas open", OPEN, Reads, &[CANVAS, required("id", "desk", Form::Word)], |a| Ok(Desks::OpenPublished(label(a)?, number(&a.string("id"))?).into()),
        "Show as much of a published desk as you may see").immediate().for_screens(),
    world("canvas remove", OPEN, Records, &[CANVAS, optional("id", "desk", Form::Word)], |a| Ok(Desks::Remove(label(a)?, counted(a, "id")?).into()),
        "Take a desk off a canvas, or remove an empty canvas").for_screens(),

    world("stream list", OPEN, Reads, &[], |_| Ok(Streams::List.into()), "List the coders, workers, agents and residents that you can follow").aliases(&["stream"]).immediate().for_screens(),
    world("stream show", OPEN, Reads, &[required("participant", "name or session", Form::Word)], |a| Ok(Streams::Show(a.string("participant")).into()),
        "Replay a participant's output, and the messages that it was sent").immediate().for_screens(),
    world("stream stop", OPEN, Records, &[required("session", "session", Form::Word)], |a| Ok(Streams::Stop(a.string("session")).into()),
        "Do `code stop` in a session without selecting it").immediate().for_screens(),

    world("journal timeline", OPERATE, Reads,
        &[optional("attempt", "<id>", Form::Option("attempt")), optional("type", "<event>", Form::Option("type")),
          optional("actor", "<name>", Form::Option("actor")), optional("stream", "<name or kind>", Form::Option("stream")),
          optional("before", "<record>", Form::Option("before")), optional("after", "<record>", Form::Option("after")),
          optional("uncertain", "uncertain", Form::Flag)], timeline,
        "List the journal's records, a page at a time").aliases(&["journal"]).for_screens(),
    world("journal event", OPERATE, Reads, &[required("id", "record", Form::Word)], |a| Ok(Journal::Event(number(&a.string("id"))?).into()),
        "Show a record, and the state of its stream just after it").for_screens(),
    world("journal chain", OPERATE, Reads, &[], |_| Ok(Journal::Chain.into()), "Read the hash chain again from its start").for_screens(),
    ]
};

pub(super) fn counted(arguments: &Arguments, field: &str) -> Result<Option<u64>, Fault> {
    arguments.optional(field).map(|text| number(&text)).transpose()
}

fn publish(arguments: &Arguments) -> Result<Request, Fault> {
    let [session, participant] = ["session", "participant"].map(|field| arguments.optional(field));
    let task = counted(arguments, "task")?.map(TaskId);
    Ok(Desks::Publish { canvas: label(arguments)?, session, task, participant }.into())
}

fn timeline(arguments: &Arguments) -> Result<Request, Fault> {
    let [attempt, kind, actor, stream] =
        ["attempt", "type", "actor", "stream"].map(|field| arguments.optional(field));
    let (before, after) = (counted(arguments, "before")?, counted(arguments, "after")?);
    if before.is_some() && after.is_some() {
        return Err(Fault::Form("Give `before:` or `after:`, and not both.".to_owned()));
    }
    let only_uncertain = arguments.optional("uncertain").is_some();
    Ok(Journal::Timeline(Selection { attempt, kind, actor, stream, only_uncertain, before, after }).into())
}
