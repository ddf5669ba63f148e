//! The operator's view of the journal while the world runs.

use marina_engine::base::refusal::Refusal;
use marina_engine::reply::ViewReply;
use marina_engine::verb::Journal;

use crate::audit::Timeline;
use crate::context::Caller;

pub(super) async fn handle(caller: &Caller, request: Journal) -> Result<ViewReply, Refusal> {
    let (kept, store) = (caller.shared.timeline.clone(), caller.shared.seams.store.clone());
    let answer = move || {
        let mut kept = kept.lock();
        let timeline = match kept.take().filter(|_| request != Journal::Chain) {
            Some(timeline) => kept.insert(timeline),
            None => kept.insert(Timeline::open(store)?),
        };
        let chain = timeline.catch_up().clone();
        match request {
            Journal::Timeline(selection) => timeline.page(&selection),
            Journal::Event(seq) => timeline.event(seq),
            Journal::Chain => Ok(ViewReply::Chain { chain }),
        }
    };
    caller.shared.ground.blocking(answer).await?
}
