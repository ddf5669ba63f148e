//! Why a command about an approval was refused.

use crate::base::gate::Gate;
use crate::base::ids::ApprovalId;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("There is no request `{0}` that you can see. `code approvals` lists them.")]
    Unknown(String),
    #[error("{0} is no longer pending: it is {1}.")]
    Decided(ApprovalId, String),
    #[error("Only a person who holds {0} can decide that.")]
    NotApprover(Gate),
    #[error("Someone else must approve your request.")]
    OwnRequest,
    #[error("That needs the {0} gate or an approval, and nobody is there to give one. Go on without it.")]
    Unattended(Gate),
    #[error("The request was {0}, so nothing was done.")]
    Refused(String),
    #[error(
        "The command holds a provider key or a secret from a credential file, which Marina never stores, so it cannot be held for approval."
    )]
    HoldsSecret,
    #[error("Only a command outside the allowlist or an MCP tool can be approved for the whole session.")]
    NotShell,
}
