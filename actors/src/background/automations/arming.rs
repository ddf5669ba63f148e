//! Keeping a monitor on each automation that is armed.

use std::sync::Arc;

use marina_engine::automation::{Automation, Automations, Trigger};
use marina_engine::base::ids::Label;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Arming, AutomationView};

use super::Runner;
use crate::context::Shared;
use crate::context::triggers::{Brief, Monitor, Triggers};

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
