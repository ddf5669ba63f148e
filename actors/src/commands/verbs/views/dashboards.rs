//! Opening and closing a person's dashboard views, and their layouts.

use marina_engine::base::refusal::{DashboardFault, Refusal};
use marina_engine::verb::{DashboardReply, DashboardVerb, Markup};
use marina_engine::world::dashboard::{Command, Dashboard};

use crate::context::Caller;
use crate::world::entry;

pub(crate) async fn handle(caller: &Caller, verb: DashboardVerb) -> Result<DashboardReply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    if !caller.is_person() {
        return Err(DashboardFault::NotPerson.into());
    }
    let dashboard = shared.actors.get::<Dashboard>(&name.0).await?;
    match verb {
        DashboardVerb::Open => {
            let pass = entry::issue_link(shared, name).await?;
            return Ok(DashboardReply::Link { pass, dashboard_url: None });
        }
        DashboardVerb::Close { all } => {
            let which =
                if all { None } else { Some(caller.view.lock().pass.clone().ok_or(DashboardFault::NoView)?) };
            let views = entry::close_views(shared, name, name, which).await?;
            return Ok(DashboardReply::Disconnected { views });
        }
        DashboardVerb::Markup { text } => return Ok(DashboardReply::Markup { markup: Markup::parse(&text) }),
        DashboardVerb::Layouts => {}
        DashboardVerb::Save { name: label, text } => {
            dashboard.record(name, Command::SaveLayout(label, Some(text))).await?
        }
        DashboardVerb::Forget { name: label } => {
            dashboard.record(name, Command::SaveLayout(label, None)).await?
        }
    }
    Ok(DashboardReply::Layouts { layouts: dashboard.read(|dashboard| dashboard.layouts().clone()) })
}
