//! The commands for automations.

use super::views::counted;
use super::world::{label, world};
use super::{EXEC, OPEN, optional, required};
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::{Automate, Fault, Reach, Request, Verb};

const NAME: Param = required("name", "name", Form::Word);

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
    world("auto add", EXEC, Records, &[required("path", "file.toml", Form::Line)], |a| Ok(Automate::Add(a.string("path")).into()),
        "Add the automations of a file in your workspace, or replace them").for_screens(),
    world("auto list", OPEN, Reads, &[], |_| Ok(Automate::List.into()), "List your automations, with what each waits for").aliases(&["auto"]).immediate().for_screens(),
    world("auto run", EXEC, Acts, &[NAME], |a| Ok(Automate::Run(label(a)?).into()), "Start a run now; its steps need their author's gates").for_screens(),
    world("auto runs", OPEN, Reads, &[NAME, optional("run", "run", Form::Word)], |a| Ok(Automate::Runs(label(a)?, counted(a, "run")?).into()),
        "List an automation's runs, with the steps of the latest or of that one").immediate().for_screens(),
    world("auto answer", OPEN, Records,
        &[NAME, required("answer", "yes|no", Form::Word), optional("ticket", "<n>", Form::Option("ticket")), optional("text", "note", Form::Line)], answer,
        "Let a run go on from its question or pause, or cancel it there").immediate().for_screens(),
    world("auto cancel", OPEN, Records, &[NAME], |a| Ok(Automate::Cancel(label(a)?).into()), "End the open run; its changes stay").immediate().for_screens(),
    world("auto pause", OPEN, Records, &[NAME], |a| Ok(Automate::SetPaused(label(a)?, true).into()), "Switch a trigger off; an open run goes on").immediate().for_screens(),
    world("auto resume", OPEN, Records, &[NAME], |a| Ok(Automate::SetPaused(label(a)?, false).into()), "Switch a trigger on again").immediate().for_screens(),
    world("auto remove", OPEN, Records, &[NAME], |a| Ok(Automate::Remove(label(a)?).into()), "Forget an automation, and cancel its parked run").for_screens(),
    ]
};

fn answer(arguments: &Arguments) -> Result<Request, Fault> {
    #[derive(PartialEq, strum::EnumString, strum::VariantNames)]
    #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
    enum Answer {
        Yes,
        No,
    }
    let is_yes = arguments.required_choice::<Answer>("answer")? == Answer::Yes;
    let (ticket, note) = (counted(arguments, "ticket")?, arguments.message()?);
    Ok(Automate::Answer { name: label(arguments)?, ticket, is_yes, note }.into())
}
