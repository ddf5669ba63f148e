//! The operator's view of the journal while the world runs.

use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{JournalReply, JournalVerb};

use crate::audit::Timeline;
use crate::context::Caller;

pub(crate) async fn handle(caller: &Caller, verb: JournalVerb) -> Result<JournalReply, Refusal> {
    let (kept, store) = (caller.shared.timeline.clone(), caller.shared.store.clone());
    let answer = move || {
        let mut kept = kept.lock();
        let timeline = match kept.take().filter(|_| verb != JournalVerb::Chain) {
            Some(timeline) => kept.insert(timeline),
            None => kept.insert(Timeline::open(store)?),
        };
        let chain = timeline.catch_up().clone();
        match verb {
            JournalVerb::Timeline { selection } => timeline.page(&selection),
            JournalVerb::Event { id: seq } => timeline.event(seq),
            JournalVerb::Chain => Ok(JournalReply::Chain { chain }),
        }
    };
    caller.shared.services.blocking(answer).await?
}
