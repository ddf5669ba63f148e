//! Taking a run from step to step. Whoever's command makes a step begin carries the run on, so one task at
//! most is ever at work on it.

use std::time::Duration;

use marina_engine::automation::{Automation, Command, Ending, Event, Phase, Run};
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{RunView, run_letter};

use super::{Runner, saves, step};
use crate::runtime::seams::{Clock, Pending};
use crate::world::mail;

/// Timers stand still while a machine sleeps, so a long wait keeps looking at the wall clock.
const LONGEST_SLEEP_MS: u64 = 60_000;

impl Runner {
    /// From the `last` event of a command, until the run parks or ends. Boxed, because the end of a pause comes back here.
    pub(crate) fn carry_on(self, mut last: Event) -> Pending<'static, Result<RunView, Refusal>> {
        Box::pin(async move {
            while let Event::StepBegan { name, .. } = last {
                let (outcome, output) = saves::around(&self, step::try_once(&self)).await;
                let ended = Command::EndStep { name, outcome, output };
                let next = self.automations.execute(&Name::system(), ended).await?.pop();
                last = next.ok_or(Refusal::Internal("a step led nowhere"))?;
            }
            let view = self.view();
            match last {
                Event::RunParked { until: None, .. } => self.tell_author().await,
                Event::RunParked { .. } => self.wait_out_pause(),
                _ => {}
            }
            view
        })
    }

    /// Nobody waits for the result, so its author is told if the run goes wrong where the one before did not.
    pub(super) async fn carry_on_unwatched(self, last: Event) {
        let is_bad = |run: &Run| matches!(run.phase, Phase::Ended(Ending::Failed | Ending::Orphaned, _));
        let is_news = |automation: &Automation, run: &Run| {
            is_bad(run)
                && !automation.runs.iter().any(|other| other.number + 1 == run.number && is_bad(other))
        };
        match self.clone().carry_on(last).await {
            Ok(_) if self.read(is_news) == Ok(true) => self.tell_author().await,
            Ok(_) => {}
            Err(why) => tracing::warn!(name = %self.name, %why, "a run was not carried on"),
        }
    }

    pub(super) async fn tell_author(&self) {
        if let Ok((author, view)) = self.read(|own, run| (own.author.clone(), RunView::of(own, run))) {
            mail::notify(&self.shared, &Name::system(), &author, run_letter(&view)).await;
        }
    }

    /// A pause ends by itself only where triggers are armed. Elsewhere the run stays parked.
    pub(super) fn wait_out_pause(&self) {
        let Ok(Phase::Parked { ticket, until: Some(until) }) = self.read(|_, run| run.phase) else { return };
        if !self.shared.triggers.is_armed() {
            return;
        }
        let runner = self.clone();
        self.shared.tasks.spawn(async move {
            tokio::select! {
                biased;
                () = runner.shared.closing.cancelled() => return,
                () = runner.until(|phase| phase != Phase::Parked { ticket, until: Some(until) }) => return,
                () = sleep_until(&*runner.shared.clock, until) => {}
            }
            let wake = Command::Wake(runner.name.clone(), ticket);
            match runner.automations.execute(&Name::system(), wake).await.map(|mut events| events.pop()) {
                Ok(Some(last)) => runner.carry_on_unwatched(last).await,
                Ok(None) => {}
                Err(why) => tracing::warn!(name = %runner.name, %why, "a pause did not end"),
            }
        });
    }
}

pub(super) async fn sleep_until(clock: &dyn Clock, moment: Timestamp) {
    while let ms @ 1.. = moment.ms_since(clock.now()) {
        clock.sleep(Duration::from_millis(ms.min(LONGEST_SLEEP_MS))).await;
    }
}
