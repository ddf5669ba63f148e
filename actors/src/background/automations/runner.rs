//! A handle on one run of one automation.

use std::sync::Arc;

use marina_engine::automation::{Automation, Automations, Command, Event, Phase, Run};
use marina_engine::base::ids::{Label, Name, SessionId};
use marina_engine::base::refusal::{AutomationFault, Refusal};
use marina_engine::verb::RunView;

use crate::context::Shared;
use crate::runtime::registry::Handle;

/// One run of one automation.
#[derive(Clone)]
pub(crate) struct Runner {
    pub(super) shared: Arc<Shared>,
    pub(super) automations: Handle<Automations>,
    pub(super) name: Label,
    number: u64,
    /// For its tasks, in place of the default.
    pub(super) model: Option<String>,
}

impl Runner {
    /// The event is for [`Self::carry_on`], which must follow.
    pub(crate) async fn begin(
        shared: &Arc<Shared>,
        name: &Label,
        (by, cause): (&Name, String),
        model: Option<String>,
    ) -> Result<(Self, Event), Refusal> {
        let (automations, session) = (shared.automations().await?, SessionId(shared.new_id("code")));
        let begin = Command::Begin { name: name.clone(), cause, session, is_tick: *by == Name::system() };
        match <[Event; 2]>::try_from(automations.execute(by, begin).await?) {
            Ok([Event::RunBegan { name, number, .. }, first]) => {
                Ok((Self { shared: shared.clone(), automations, name, number, model }, first))
            }
            _ => Err(Refusal::Internal("a run began with no step")),
        }
    }

    pub(crate) async fn of_latest(
        shared: &Arc<Shared>,
        name: &Label,
        model: Option<String>,
    ) -> Result<Self, Refusal> {
        let automations = shared.automations().await?;
        let number = automations.read(|all| all.get(name).map(|own| Some(own.runs.front()?.number)))?;
        let number = number.ok_or_else(|| AutomationFault::Idle(name.clone()))?;
        Ok(Self { shared: shared.clone(), automations, name: name.clone(), number, model })
    }

    pub(super) fn read<T>(&self, look: impl FnOnce(&Automation, &Run) -> T) -> Result<T, Refusal> {
        self.automations.read(|all| self.find(all).map(|(automation, run)| look(automation, run)))
    }

    pub(crate) fn view(&self) -> Result<RunView, Refusal> {
        self.read(RunView::of)
    }

    /// Also resolves once the run is forgotten.
    pub(crate) async fn until(&self, holds: impl Fn(Phase) -> bool) {
        self.automations.until(|all| self.find(all).map_or(true, |(_, run)| holds(run.phase))).await;
    }

    fn find<'a>(&self, all: &'a Automations) -> Result<(&'a Automation, &'a Run), Refusal> {
        let automation = all.get(&self.name)?;
        let run = automation.runs.iter().find(|run| run.number == self.number);
        Ok((automation, run.ok_or_else(|| AutomationFault::NoRun(self.name.clone(), self.number))?))
    }
}
