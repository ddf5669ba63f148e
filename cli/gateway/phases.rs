//! The phases of a run between its start and its end, as they show in what its agent does.

use std::collections::HashMap;

use marina_engine::base::ids::SessionId;
use marina_engine::session::Attempt;
use marina_engine::verb::{AttemptReply, Heard, Notice, Reply};

use super::coding;
use crate::wire::{ActivityKind, Coding, Metadata};

const AWAITING: &str = "awaiting_approval";

/// The runs whose start this connection has heard of.
#[derive(Default)]
pub(super) struct Phases(HashMap<SessionId, Run>);

struct Run {
    attempt: Box<Attempt>,
    told: &'static str,
    /// The phase that it goes back to after a request for approval.
    working: &'static str,
}

impl Phases {
    /// The event for a run whose phase `heard` has changed.
    pub(super) fn after(&mut self, heard: &Heard) -> Option<(SessionId, Coding)> {
        let session = match &heard.notice {
            Notice::ApprovalWanted(approval) if approval.ask.after.is_awaited() => {
                &approval.ask.place.as_ref()?.session
            }
            _ => heard.session.as_ref()?,
        };
        let phase = match &heard.notice {
            Notice::Started(attempt) => {
                self.0.insert(
                    session.clone(),
                    Run { attempt: attempt.clone(), told: "", working: "inspecting" },
                );
                return None;
            }
            Notice::Finished(Ok(Reply::Attempt(AttemptReply::Finished(_)))) => {
                self.0.remove(session);
                return None;
            }
            Notice::ApprovalWanted(_) => Some(AWAITING),
            Notice::CheckStarted(_) | Notice::Proving(_) => Some("verifying"),
            Notice::Acted { call: Some(call), result } => match coding::activity(call, result).kind {
                ActivityKind::Read | ActivityKind::Search => Some("inspecting"),
                ActivityKind::Plan => Some("planning"),
                ActivityKind::Edit | ActivityKind::Write | ActivityKind::Patch => Some("patching"),
                ActivityKind::Verify | ActivityKind::Summary => return None,
                ActivityKind::Run | ActivityKind::Other => None,
            },
            _ => return None,
        };
        let run = self.0.get_mut(session)?;
        let phase = phase.unwrap_or(run.working);
        run.working = if phase == AWAITING { run.working } else { phase };
        let is_new = std::mem::replace(&mut run.told, phase) != phase;
        is_new.then(|| (session.clone(), coding::lifecycle(&run.attempt, phase, Metadata::default())))
    }
}
