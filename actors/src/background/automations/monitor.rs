//! Waiting for one trigger, and beginning a run at each of its ticks.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::automation::{Automations, FileGlob, Schedule, Trigger};
use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::ids::Name;
use marina_engine::base::refusal::{AutomationFault, Refusal};
use marina_engine::base::text::{headline, some_of};
use parking_lot::Mutex;

use super::Runner;
use super::progress::sleep_until;
use crate::context::triggers::{Brief, Monitor};
use crate::context::{Caller, Shared};
use crate::runtime::seams::Watch;

/// A save or a checkout is many changes. They are one tick, once files have been left alone for this long.
const QUIET_TIME: Duration = Duration::from_millis(200);
/// Files that never stop changing tick after this many of those waits.
const QUIET_WAITS: usize = 25;
/// A tick that is later than this fell while the machine slept.
const LATEST_TICK_MS: u64 = 300_000;
const REQUEST_TIME: Duration = Duration::from_secs(30);
const CAUSE_CHARS: usize = 200;

impl Brief {
    async fn watch(&self, shared: &Shared) -> Result<Option<Arc<dyn Watch>>, Refusal> {
        let Trigger::Files(glob) = &self.trigger else { return Ok(None) };
        let (glob, root) = (FileGlob::parse(glob).map_err(Refusal::Declined)?, self.root.clone());
        let monitors = shared.effects.monitors();
        shared.services.blocking(move || monitors.watch(&root, glob)).await?.map(Some)
    }
}

impl Monitor {
    pub(super) async fn start(shared: &Arc<Shared>, brief: Brief, model: Option<String>) -> Arc<Self> {
        let watch = brief.watch(shared).await;
        let (seen, saves, stopped) = (Mutex::default(), Mutex::default(), shared.closing.child_token());
        let monitor = Arc::new(Self { brief, watch: watch.clone().ok().flatten(), seen, saves, stopped });
        let (own, world) = (monitor.clone(), shared.clone());
        match watch {
            Ok(_) => drop(shared.tasks.spawn(async move {
                if let Err(why) = own.keep_watch(&world, model).await {
                    own.give_up(&why);
                }
            })),
            Err(why) => monitor.give_up(&why),
        }
        monitor
    }

    async fn keep_watch(&self, shared: &Arc<Shared>, model: Option<String>) -> Result<(), Refusal> {
        let Brief { name, author, .. } = &self.brief;
        let (automations, author) = (shared.automations().await?, Caller::new(shared, author).await?);
        let mut page = None;
        while let Some(cause) = self.stopped.run_until_cancelled(self.next_tick(&author, &mut page)).await {
            let cause = headline(&cause?, CAUSE_CHARS);
            // Judged before anything suspends: by the actor's turn, the run that made a change may be over.
            let is_free = automations.read(|all: &Automations| all.require_free(name));
            let begun = match self.require_gates(&author).and(is_free.map_err(Refusal::from)) {
                Ok(()) => Runner::begin(shared, name, (&Name::system(), cause), model.clone()).await,
                Err(why) => Err(why),
            };
            let seen = &mut *self.seen.lock();
            seen.trouble = None;
            match begun {
                Ok((runner, first)) => drop(shared.tasks.spawn(runner.carry_on_unwatched(first))),
                Err(Refusal::Automation(AutomationFault::Busy(_))) => seen.skipped += 1,
                Err(why) => seen.trouble = Some(why.to_string()),
            }
        }
        Ok(())
    }

    fn require_gates(&self, author: &Caller) -> Result<(), Refusal> {
        self.brief.trigger.gates().iter().try_for_each(|&gate| author.require(gate))
    }

    /// What caused it. `page` is what a URL last answered.
    async fn next_tick(&self, author: &Caller, page: &mut Option<(u16, String)>) -> Result<String, Refusal> {
        let (shared, trigger) = (&author.shared, &self.brief.trigger);
        let clock = &shared.clock;
        match (trigger, &self.watch) {
            (Trigger::Cron(text), _) => {
                let schedule = Schedule::parse(text).map_err(Refusal::Declined)?;
                self.wait_for(shared, || clock.next_tick(&schedule)).await?;
            }
            (Trigger::Every { ms }, _) => {
                self.wait_for(shared, || Some(Timestamp(clock.now().0.saturating_add_unsigned(*ms)))).await?;
            }
            (Trigger::Files(_), Some(watch)) => {
                return Ok(format!("{} changed", some_of(&self.changed_files(shared, &**watch).await?)));
            }
            (Trigger::Http { url, every_ms }, _) => {
                let status = self.changed_page(author, url, Duration::from_millis(*every_ms), page).await;
                return Ok(format!("the URL changed, with status {status}"));
            }
            (Trigger::Manual | Trigger::Files(_), _) => std::future::pending().await,
        }
        Ok(trigger.to_string())
    }

    async fn wait_for(&self, shared: &Shared, next: impl Fn() -> Option<Timestamp>) -> Result<(), Refusal> {
        let clock = &*shared.clock;
        loop {
            let due =
                next().ok_or_else(|| Refusal::Declined("Its schedule has no further tick.".to_owned()))?;
            self.seen.lock().next_at = Some(due);
            sleep_until(clock, due).await;
            if clock.now().ms_since(due) <= LATEST_TICK_MS {
                return Ok(());
            }
        }
    }

    /// The first answer is only what later ones are compared with. No answer is not a change.
    async fn changed_page(
        &self,
        author: &Caller,
        url: &str,
        interval: Duration,
        page: &mut Option<(u16, String)>,
    ) -> u16 {
        let (clock, monitors) = (&author.shared.clock, author.shared.effects.monitors());
        let mut is_first = page.is_none();
        loop {
            if !std::mem::take(&mut is_first) {
                clock.sleep(interval).await;
            }
            let look = async {
                self.require_gates(author)?;
                tokio::select! {
                    biased;
                    answer = monitors.look(url) => answer,
                    () = clock.sleep(REQUEST_TIME) => Err(Refusal::Declined("The URL is too slow to answer.".to_owned())),
                }
            };
            let answer = look.await;
            self.seen.lock().trouble = answer.as_ref().err().map(Refusal::to_string);
            if let Ok(answer) = answer
                && page.replace(answer.clone()).is_some_and(|before| before != answer)
            {
                return answer.0;
            }
        }
    }

    /// While a run is open this waits, and the end of each step sorts its own edits out.
    async fn changed_files(&self, shared: &Shared, watch: &dyn Watch) -> Result<Vec<String>, Refusal> {
        let automations = shared.automations().await?;
        let is_free =
            |all: &Automations| !matches!(all.require_free(&self.brief.name), Err(AutomationFault::Busy(_)));
        loop {
            watch.changed().await;
            for _ in 0..QUIET_WAITS {
                shared.clock.sleep(QUIET_TIME).await;
                tokio::select! {
                    biased;
                    () = watch.changed() => {}
                    () = std::future::ready(()) => break,
                }
            }
            while !automations.read(is_free) {
                automations.until(is_free).await;
            }
            let changed = self.saves.lock().take_with(watch.take());
            if !changed.is_empty() {
                return Ok(changed);
            }
        }
    }
}
