//! What the reader of an automation can do with it now.

use marina_engine::automation::{Automations, Command};
use marina_engine::verb::{Action, Arming, AutomationView, FieldKind, Parking};
use serde_json::json;

use crate::context::Caller;
use crate::runtime::registry::Handle;

pub(super) fn add() -> Action {
    let effect = "Arms the automations in that file as they are now. Their steps run with your gates.";
    Action::new("add", "Add", effect, "auto add", json!({})).with(
        FieldKind::Path,
        "path",
        "File in your workspace",
        "path",
    )
}

/// Those that answer a parked run are named `yes` and `no`.
pub(super) fn of(
    caller: &Caller,
    all: &Handle<Automations>,
    view: &AutomationView,
    may_start: bool,
) -> Vec<Action> {
    let AutomationView { name, author, status, latest, .. } = view;
    let new = |verb: &str, label, effect: &str| {
        Action::new(verb, label, effect, &format!("auto {verb}"), json!({"name": name}))
    };
    let allows = |command| all.check(&caller.name, command).is_ok();
    let is_free = all.read(|all| all.require_free(name).is_ok());
    let parked = latest.as_ref().and_then(|run| run.parked.as_ref()).filter(|_| may_start);
    let own = [
        allows(Command::Remove(name.clone()))
            .then(|| new("remove", "Remove", &format!("Forgets {name} and the list of its runs."))),
        (*status == Arming::Paused).then(|| new("resume", "Resume", "Switches its trigger on.")),
        (*status == Arming::Armed).then(|| new("pause", "Pause", "Switches its trigger off.")),
        allows(Command::Cancel(name.clone()))
            .then(|| new("cancel", "Cancel the run", "Stops its step. Its changes stay.")),
        (is_free && may_start)
            .then(|| new("run", "Run now", &format!("Runs its steps with the gates of {author}."))),
    ];
    caller.offer(own.into_iter().chain(parked.into_iter().flat_map(|parked| answers(view, parked)).map(Some)))
}

/// The ticket ties an answer to what was shown.
fn answers(view: &AutomationView, Parking { ticket, question, .. }: &Parking) -> [Action; 2] {
    let asked = question.as_ref().map(|question| format!("It asks: {question}\n\n")).unwrap_or_default();
    let answer = |answer, label, effect| {
        let fields = json!({"name": view.name, "answer": answer, "ticket": ticket});
        Action::new(answer, label, &format!("{asked}{effect}"), "auto answer", fields)
    };
    let (no, yes) = if question.is_some() { ("No", "Yes") } else { ("Do not go on", "Go on now") };
    [
        answer("no", no, "Cancels the run. Its changes stay."),
        answer("yes", yes, "The run goes on with its next step.").main(),
    ]
}
