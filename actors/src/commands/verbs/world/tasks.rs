//! The task board, and the same commands for a session's coding tasks.

use std::sync::Arc;

use marina_engine::base::ids::TaskId;
use marina_engine::base::limits;
use marina_engine::base::refusal::{BoardFault, Refusal, ReviewFault};
use marina_engine::session::{Attempt, Ending, Session, Task};
use marina_engine::verb::{NewTask, TaskFilter, TaskReply, TaskVerb};
use marina_engine::world::board::{Action, Event, Posting, Status};
use marina_engine::world::resident;

use crate::commands::verbs::code::reviews;
use crate::context::{Caller, Scope, authority};
use crate::world::mail;

pub(crate) async fn handle(caller: &Arc<Caller>, verb: TaskVerb) -> Result<TaskReply, Refusal> {
    let (name, board) = (&caller.name, caller.shared.board().await?);
    let (id, action) = match verb {
        TaskVerb::List { filter } => return list(caller, filter).await,
        TaskVerb::Info { id } => (id, None),
        TaskVerb::Claim { id } => (id, Some(Action::Claim)),
        TaskVerb::Submit { id, text } => (id, Some(Action::Submit(text))),
        TaskVerb::Approve { id, claimant } => (id, Some(Action::Approve(claimant))),
        TaskVerb::Reject { id, claimant } => (id, Some(Action::Reject(claimant))),
        TaskVerb::Cancel { id } => (id, Some(Action::Cancel)),
        TaskVerb::Post { text: NewTask { title, description } } => {
            board.read(|board| board.require_room(name))?;
            (caller.shared.number_task(name, None).await?, Some(Action::Post { title, description }))
        }
    };
    if let Some(scope) = session_of(caller, id).await? {
        return in_session(&scope, id, action).await;
    }
    let event = match action {
        Some(action) => board.execute(name, (id, action)).await?.pop(),
        None => None,
    };
    let task = board.read(|board| board.posting(id).cloned())?;
    let news = match &event {
        Some(Event::TaskSubmitted { .. }) => {
            Some((&task.creator, format!("I have submitted to task {id}. See `task info {id}`.")))
        }
        Some(Event::TaskRejected { claimant, .. }) => {
            Some((claimant, format!("I rejected your work on task {id}.")))
        }
        Some(Event::TaskApproved { claimant, .. }) => {
            authority::reward(&caller.shared, claimant, name, resident::Command::Credit(id)).await?;
            Some((claimant, format!("I approved your work on task {id}.")))
        }
        _ => None,
    };
    if let Some((to, text)) = news.filter(|(to, _)| *to != name) {
        // The decision stands even if its recipient cannot be reached.
        drop(mail::tell(caller, to, text).await);
    }
    Ok(TaskReply::Task { task })
}

/// The board's tasks, and those of the caller's session.
async fn list(caller: &Caller, filter: Option<TaskFilter>) -> Result<TaskReply, Refusal> {
    let is_mine = |task: &Posting| task.creator == caller.name || task.claims.contains_key(&caller.name);
    let is_wanted = |task: &Posting| match filter {
        Some(TaskFilter::With(status)) => task.status == status,
        Some(TaskFilter::Mine) => is_mine(task),
        None => !task.has_ended(),
    };
    let board = caller.shared.board().await?;
    let mut tasks: Vec<_> =
        board.read(|all| all.postings().filter(|task| is_wanted(task)).cloned().collect());
    if let Some(session) = caller.session().filter(|_| caller.require_access().is_ok()) {
        session.read(|session| {
            tasks.extend(session.tasks().iter().map(|task| posting(session, task)).filter(is_wanted))
        });
    }
    tasks.sort_by_key(|task| task.id);
    let omitted = tasks.len().saturating_sub(limits::LISTED_ROWS);
    Ok(TaskReply::Tasks { tasks: tasks.split_off(omitted), omitted })
}

/// To anyone outside its session, a coding task is as unknown as a number never given.
async fn session_of(caller: &Arc<Caller>, id: TaskId) -> Result<Option<Scope>, Refusal> {
    let Some(session) = caller.shared.world().await?.read(|world| world.session_of_task(id).cloned()) else {
        return Ok(None);
    };
    let is_elsewhere = caller.is_hosted() && caller.selected().is_none_or(|own| own.id != session);
    let session = caller.shared.session(&session).await?;
    Ok(caller.scope_in(session).await.ok().filter(|_| !is_elsewhere))
}

async fn in_session(scope: &Scope, id: TaskId, action: Option<Action>) -> Result<TaskReply, Refusal> {
    let attempt = scope.read(|session| session.attempt_at(id).map(|attempt| attempt.id().0.clone()));
    match (action, attempt) {
        (None, _) => {}
        (Some(Action::Reject(_)), Some(attempt)) => drop(reviews::reject(scope, Some(&attempt)).await?),
        // It is the creator's own judgement, so it goes through either way, and is recorded as what it is.
        (Some(Action::Approve(_)), Some(attempt)) => match reviews::approve(scope, Some(&attempt)).await {
            Err(Refusal::Review(ReviewFault::NotVerified { why, .. })) => {
                drop(reviews::accept_unverified(scope, &attempt, format!("task approve; {why}")).await?)
            }
            approved => drop(approved?),
        },
        (Some(_), _) => return Err(BoardFault::InSession(id).into()),
    }
    let task = scope
        .read(|session| session.tasks().iter().find(|task| task.id == id).map(|task| posting(session, task)));
    Ok(TaskReply::Task { task: task.ok_or(BoardFault::Unknown(id))? })
}

fn posting(session: &Session, task: &Task) -> Posting {
    let attempt = session.attempt_at(task.id);
    let status = attempt.map_or(Status::Open, Attempt::task_status);
    let submission = |attempt: &Attempt| {
        let Ending::Submitted { summary, evidence } = attempt.ending()? else { return None };
        let by =
            attempt.submitted_by.as_ref().map_or(String::new(), |name| format!("\nSubmitted by: {name}"));
        Some(format!("{summary}\nVerification at submission: {}{by}", evidence.state))
    };
    let claim = |attempt: &Attempt| (attempt.assignment.assignee.clone(), submission(attempt));
    let request = attempt.map(|attempt| attempt.assignment.request.clone());
    Posting {
        id: task.id,
        title: task.title.clone(),
        description: request.filter(|request| *request != task.title).unwrap_or_default(),
        creator: session.header().creator.clone(),
        status,
        claims: attempt.filter(|_| status != Status::Open).map(claim).into_iter().collect(),
    }
}
