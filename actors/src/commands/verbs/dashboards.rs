//! Opening and closing a person's dashboard views, and their layouts.

use marina_engine::base::refusal::Refusal;
use marina_engine::reply::ViewReply;
use marina_engine::verb::Dashboards;
use marina_engine::world::dashboard::{Command, Dashboard, Fault};
use marina_engine::world::resident::Resident;

use crate::context::Caller;
use crate::world::entry;

pub(super) async fn handle(caller: &Caller, request: Dashboards) -> Result<ViewReply, Refusal> {
    let (shared, name) = (&caller.shared, &caller.name);
    if !caller.resident.read(Resident::is_person) {
        return Err(Fault::NotPerson.into());
    }
    let dashboard = shared.actors.get::<Dashboard>(&name.0).await?;
    match request {
        Dashboards::Open => {
            return Ok(ViewReply::Link { pass: entry::issue_link(shared, name).await?, dashboard_url: None });
        }
        Dashboards::Close { all } => {
            let which = if all { None } else { Some(caller.view.lock().pass.clone().ok_or(Fault::NoView)?) };
            return Ok(ViewReply::Disconnected {
                views: entry::close_views(shared, name, name, which).await?,
            });
        }
        Dashboards::Layouts => {}
        Dashboards::Save(label, layout) => {
            drop(dashboard.execute(name, Command::SaveLayout(label, layout)).await?)
        }
    }
    Ok(ViewReply::Layouts { layouts: dashboard.read(|dashboard| dashboard.layouts().clone()) })
}
