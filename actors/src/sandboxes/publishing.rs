//! A service's address outside its sandbox: approved once, leased, and never outlasting Marina.

use std::sync::Arc;
use std::time::Duration;

use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::ids::{Label, Name};
use marina_engine::base::refusal::{Refusal, SandboxFault};
use marina_engine::base::text::Stored;
use marina_engine::isolation::sandbox::{Change, Operation, Publication, Sandboxes};
use marina_engine::world::approval::{AfterApproval, Approval, State, Topic};

use super::{SandboxAccess, SandboxTurn};
use crate::context::Shared;

/// After a provider has failed to end a lease.
const RETRY_WAIT: Duration = Duration::from_secs(30);

pub(super) async fn publish(turn: &SandboxTurn<'_>, name: &Label, port: u16) -> Result<(), Refusal> {
    let (sandbox, shared, holding) = (&turn.sandbox, turn.scope.shared(), turn.holding());
    let service = holding.service(name)?;
    if service.publication.is_some() {
        return Ok(());
    }
    let wanted = Stored::Inline(format!("publish:{}", service.id));
    let allows = |approval: &&Approval| {
        (&approval.state, &approval.ask.after, &approval.ask.text)
            == (&State::Approved, &AfterApproval::Answer(Topic::Network), &wanted)
            && !holding.spent.contains(&approval.id)
    };
    let approvals = shared.approvals().await?;
    let approval = approvals.read(|approvals| Some(approvals.all().iter().find(allows)?.id.clone()));
    let approval = approval.ok_or_else(|| SandboxFault::Unapproved(service.id.clone()))?;
    let effect = async {
        sandbox.record(Change::ApprovalSpent(approval)).await?;
        sandbox.record(Change::Publishing(port)).await?;
        let published = sandbox.ask(move |provider, address| provider.publish(address, port)).await;
        // A refusal and a lost answer look alike.
        let (url, key) =
            published.inspect_err(|_| drop(shared.tasks.spawn(sandbox.clone().withdraw(port))))?;
        let lease_ms = shared.config.sandboxes.lease_ms;
        let expires_at = Timestamp(shared.clock.now().0.saturating_add_unsigned(lease_ms));
        let publication = Publication { url, key: key.clone(), expires_at };
        sandbox.record(Change::Published(name.clone(), publication)).await?;
        shared.tasks.spawn(sandbox.clone().end_lease(name.clone(), key, Duration::from_millis(lease_ms)));
        sandbox.record(Change::PublishingEnded(port)).await
    };
    turn.act(Operation::Publish(name.clone()), effect).await
}

/// Ends the publications that a crash left, each on its own, so that a provider which is down keeps nobody waiting.
pub(crate) async fn recover(shared: &Arc<Shared>) -> Result<(), Refusal> {
    let all = shared.actors.get::<Sandboxes>("main").await?.read(Sandboxes::clone);
    for (owner, holding) in all.all() {
        let sandbox = SandboxAccess::of(shared, owner.clone(), Name::system()).await?;
        for (name, Publication { key, .. }) in holding.publications() {
            shared.tasks.spawn(sandbox.clone().end_lease(name.clone(), key.clone(), Duration::ZERO));
        }
        for port in &holding.publishing {
            shared.tasks.spawn(sandbox.clone().withdraw(*port));
        }
    }
    Ok(())
}

impl SandboxAccess {
    /// The publication's own event is the intent, and doing this twice does no harm.
    pub(super) async fn unpublish(&self, name: &Label) -> Result<(), Refusal> {
        let Some(Publication { key, .. }) = self.holding().service(name)?.publication.clone() else {
            return Ok(());
        };
        self.ask(move |provider, address| provider.unpublish(address, &key)).await?;
        self.record(Change::Unpublished(name.clone())).await
    }

    pub(super) async fn unpublish_all(&self) -> Result<(), Refusal> {
        for name in self.holding().services.keys() {
            self.unpublish(name).await?;
        }
        Ok(())
    }

    /// Makes sure that a port without a lease is not published. It takes a turn, so as not to end a new publication.
    async fn withdraw(mut self, port: u16) {
        self.by = Name::system();
        let attempt = || async {
            let _turn = self.turn().lock_owned().await;
            if self.holding().publishing.contains(&port) {
                self.ask(move |provider, address| provider.withdraw(address, port)).await?;
            }
            self.record(Change::PublishingEnded(port)).await
        };
        while let Err(why) = attempt().await {
            tracing::warn!(port, %why, "a port may still be published");
            tokio::select! {
                () = self.shared.closing.cancelled() => return,
                () = self.shared.clock.sleep(RETRY_WAIT) => {}
            }
        }
    }

    /// Ends a publication after `wait`. This takes no turn, so that a long command in the sandbox cannot prolong the lease.
    async fn end_lease(mut self, name: Label, key: String, mut wait: Duration) {
        self.by = Name::system();
        let is_over = |all: &Sandboxes| {
            all.of(&self.owner).publications().all(|(_, publication)| publication.key != key)
        };
        loop {
            tokio::select! {
                biased;
                () = self.actor.until(is_over) => return,
                () = self.shared.closing.cancelled() => {}
                () = self.shared.clock.sleep(wait) => {}
            }
            let Err(why) = self.unpublish(&name).await else { return };
            tracing::warn!(%name, %why, "a service is still published");
            if self.shared.closing.is_cancelled() {
                return;
            }
            wait = RETRY_WAIT;
        }
    }
}
