//! Fetching a web page, under the rule for hosts.

use marina_engine::base::address::is_local;
use marina_engine::base::gate::Gate;
use marina_engine::base::refusal::{FenceFault, Refusal};
use marina_engine::project::rules::host_of;
use marina_engine::session::{Body, EffectOutcome, Intent, TextKind};
use marina_engine::verb::Reply;
use url::Url;

use crate::approvals;
use crate::context::Scope;
use crate::runtime::seams::Page;

const REDIRECTS: usize = 5;

/// Each host on the way falls under the fence's rule, but for a person who could reach any from the shell.
pub(super) async fn fetch(scope: &Scope, mut url: Url) -> Result<Reply, Refusal> {
    let (caller, shared) = (&scope.caller, scope.shared());
    for _ in 0..=REDIRECTS {
        if !(is_local(&url) || caller.is_person() && caller.holds(Gate::Unrestricted)) {
            let host = host_of(&url).ok_or_else(|| FenceFault::BadHost(url.authority().to_owned()))?;
            let asked = host.clone();
            if !scope.in_folder(move |folder| Ok(folder.files().reaches(&asked))).await?
                && let held = approvals::ask_for_host(scope, &host).await?
                && !held.is_ok()
            {
                return Ok(held);
            }
        }
        let title = url.to_string();
        let got = scope.perform(Intent::Fetch(title.clone()), |permit| {
            let url = &url;
            async move {
                let page = tokio::select! {
                    biased;
                    () = permit.called_off() => Err(Refusal::Revoked("it was stopped")),
                    page = shared.effects.fetch(url) => page,
                };
                Ok(match page? {
                    Page::Moved(next) => (EffectOutcome::Done, Err(next)),
                    Page::Text(text) => {
                        let (outcome, id) = scope.produce(Body::Text {
                            kind: TextKind::Page,
                            title,
                            text: shared.store_text(text).await?,
                        });
                        (outcome, Ok(id))
                    }
                })
            }
        });
        match got.await? {
            Ok(id) => return scope.open_artifact(&id).await.map(Reply::from),
            Err(next) => url = next,
        }
    }
    Err(Refusal::Declined(format!("That page leads on more than {REDIRECTS} times, so it was not fetched.")))
}
