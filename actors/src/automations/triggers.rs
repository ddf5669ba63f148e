//! Which triggers this process watches. None of it is stored, so a tick that no process saw is not made up.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use marina_engine::automation::{Automation, Automations, Trigger};
use marina_engine::ids::Label;
use marina_engine::refusal::Refusal;
use marina_engine::reply::{Arming, AutomationView};
use parking_lot::Mutex;

use super::Runner;
use super::monitor::{Brief, Monitor};
use crate::marina::Shared;

#[derive(Default)]
pub(crate) struct Triggers {
    /// Set once this process is armed, to the model for its runs.
    model: OnceLock<Option<String>>,
    monitors: Mutex<BTreeMap<Label, Arc<Monitor>>>,
}

impl Triggers {
    pub(super) fn is_armed(&self) -> bool {
        self.model.get().is_some()
    }
}

/// From now on triggers fire and pauses end.
pub(crate) async fn arm(shared: &Arc<Shared>, model: Option<String>) -> Result<(), Refusal> {
    let model = shared.triggers.model.get_or_init(|| model);
    rearm(shared).await?;
    let open = |all: &Automations| -> Vec<Label> {
        let open = all.all().filter(|own| own.open_run().is_some() && shared.is_home(&own.home));
        open.map(|own| own.definition.name.clone()).collect()
    };
    for name in shared.automations().await?.read(open) {
        Runner::of_latest(shared, &name, model.clone()).await.iter().for_each(Runner::wait_out_pause);
    }
    Ok(())
}

/// Brings the monitors in line with the automations. A change of files after this returns is seen.
pub(crate) async fn rearm(shared: &Arc<Shared>) -> Result<(), Refusal> {
    let Triggers { model, monitors } = &shared.triggers;
    let Some(model) = model.get() else { return Ok(()) };
    let automations = shared.automations().await?;
    let _turn = automations.turn().await;
    let is_watched = |own: &&Automation| arming(shared, own) == Arming::Armed;
    let briefs: Vec<Brief> = automations.read(|all| all.all().filter(is_watched).map(Brief::of).collect());
    monitors.lock().retain(|_, monitor| {
        let stays = briefs.contains(&monitor.brief) && !monitor.has_given_up();
        if !stays {
            monitor.stop();
        }
        stays
    });
    for brief in briefs {
        if !monitors.lock().contains_key(&brief.name) {
            let monitor = Monitor::start(shared, brief, model.clone()).await;
            monitors.lock().insert(monitor.brief.name.clone(), monitor);
        }
    }
    Ok(())
}

/// Drops the changes made so far from the file monitors of an automation and of those that share its key.
pub(super) async fn overlook_changes(shared: &Shared, name: &Label) {
    let Ok(automations) = shared.automations().await else { return };
    let watches: Vec<_> = automations.read(|all| {
        let monitors = shared.triggers.monitors.lock();
        let kin = all.all().filter(|other| all.get(name).is_ok_and(|own| own.shares_key_with(other)));
        kin.filter_map(|other| monitors.get(&other.definition.name)?.watch.clone()).collect()
    });
    // They are all in one folder.
    if let Some(first) = watches.first().cloned()
        && shared.ground.blocking(move || first.catch_up()).await.is_ok()
    {
        watches.iter().for_each(|watch| drop(watch.take()));
    }
}

pub(crate) fn view(shared: &Shared, automation: &Automation) -> AutomationView {
    let seen = shared.triggers.monitors.lock().get(&automation.definition.name).map(|monitor| monitor.view());
    AutomationView::of(automation, arming(shared, automation), seen.unwrap_or_default())
}

fn arming(shared: &Shared, automation: &Automation) -> Arming {
    match automation.definition.trigger {
        _ if !shared.is_home(&automation.home) => Arming::Foreign,
        _ if automation.is_paused => Arming::Paused,
        Trigger::Manual => Arming::Manual,
        _ if shared.triggers.is_armed() => Arming::Armed,
        _ => Arming::Unarmed,
    }
}
