//! An agent that wakes on messages: it works until it answers in plain words, and then costs nothing.

use std::sync::Arc;

use marina_engine::agents::agent::{Agent, Command, Post};
use marina_engine::agents::transcript::{Prompt, Turn};
use marina_engine::base::ids::Name;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::refusal::model::ModelFailure;
use marina_engine::base::text::head_and_tail;
use marina_engine::project::instructions::Instruction;
use marina_engine::verb::{self, Notice, Toolkit};
use marina_engine::world::crew::Crew;
use marina_engine::world::inbox::Letter;

use super::calls::{Answer, ToolRunner, batches};
use super::context::Window;
use super::{ask, prompt};
use crate::context::{Caller, Scope, Shared};
use crate::runtime::registry::Handle;
use crate::world::{mail, spending};

/// One time awake, in one post.
struct Duty {
    caller: Arc<Caller>,
    agent: Handle<Agent>,
    post: Option<Post>,
    scope: Option<Scope>,
    model: String,
    system: String,
}

pub(crate) fn wake(shared: &Arc<Shared>, name: &Name) {
    let Some(shift) = shared.workforce.begin_shift(name) else { return };
    let (world, name) = (shared.clone(), name.clone());
    shared.tasks.spawn(async move {
        if let Err(why) = attend(world, name.clone()).await {
            tracing::warn!(%name, %why, "an agent could not work");
        }
        drop(shift);
    });
}

async fn attend(shared: Arc<Shared>, name: Name) -> Result<(), Refusal> {
    let caller = Caller::new(&shared, &name).await?;
    let _turn = caller.resident.turn().await;
    let Some(duty) = Duty::begin(caller).await? else { return Ok(()) };
    match duty.work().await {
        Err(why) if duty.is_on() => duty.answer(format!("I have stopped: {why}")).await,
        _ => {}
    }
    Ok(())
}

impl Duty {
    /// `None` for an agent that has been stopped, or whose mail an attempt is reading.
    async fn begin(mut caller: Caller) -> Result<Option<Self>, Refusal> {
        let (shared, name) = (caller.shared.clone(), caller.name.clone());
        let agent = shared.agent(&name).await?;
        let (charter, post) = agent.read(|agent| (agent.charter().cloned(), agent.post().cloned()));
        let is_engaged = post.is_none() && shared.workforce.session_of(&name).is_some();
        let Some(charter) = charter.filter(|_| !is_engaged) else { return Ok(None) };
        let crew = match &post {
            Some(post) => Some(shared.actors.get::<Crew>(&post.crew.0).await?.read(Crew::clone)),
            None => None,
        };
        let crew = crew.filter(|crew| crew.has_member(&name));
        if let Some(post) = post.as_ref().filter(|_| crew.is_none()) {
            // A crash can leave the post of a crew that has ended.
            agent.execute(&name, Command::Unpost(post.crew.clone())).await?;
        }
        let post = post.filter(|_| crew.is_some());
        if let Some(id) = post.as_ref().and_then(|post| post.session.as_ref()) {
            caller = caller.aimed_at(shared.session(id).await?);
        }
        let caller = Arc::new(caller);
        let scope = if caller.session().is_some() { Some(caller.scope().await?) } else { None };
        let lead = scope.as_ref().and_then(lead);
        let system = prompt::for_agent(&name, &charter, crew.as_ref(), lead.as_ref());
        Ok(Some(Self { caller, agent, post, scope, model: charter.model, system }))
    }

    fn is_on(&self) -> bool {
        !self.caller.shared.closing.is_cancelled() && self.agent.read(|agent| self.is_held_by(agent))
    }

    fn is_held_by(&self, agent: &Agent) -> bool {
        agent.charter().is_some() && agent.post() == self.post.as_ref()
    }

    async fn record(&self, command: Command) -> Result<(), Refusal> {
        self.agent.record(&self.caller.name, command).await
    }

    async fn work(&self) -> Result<(), Refusal> {
        let (mut has_results, mut tools) =
            (false, ToolRunner::new(self.caller.clone(), self.scope.clone()).await?);
        let mut window = Window::of(&self.caller.shared, &self.model).await;
        let mut was_reminded = false;
        while self.is_on() {
            mail::collect(&self.caller, |letters| self.hear(letters)).await?;
            if !has_results && !self.agent.read(Agent::has_unread) {
                break;
            }
            if !has_results {
                self.instruct(tools.first_instructions().await).await?;
            }
            let turn = self.ask_within(&mut window).await?;
            tools.begin_turn(window);
            // An empty answer is how an agent says nothing. It is told once of any other flaw.
            let flaw = prompt::flaw_in(&turn).filter(|_| turn.is_cut || turn.writes_call_as_text());
            if let Some(flaw) = flaw.filter(|_| !std::mem::replace(&mut was_reminded, true)) {
                self.record(Command::Remind(flaw.reminder.to_owned())).await?;
                continue;
            }
            (has_results, was_reminded) = (!turn.calls.is_empty(), false);
            let words = turn.text.trim();
            if let Some(scope) = &self.scope
                && !words.is_empty()
                && (has_results || lead(scope).is_some())
            {
                scope.announce(Notice::Remark(words.to_owned()));
            }
            if !has_results && !words.is_empty() && self.is_on() {
                self.answer(words.to_owned()).await;
            }
            for batch in batches(&turn.calls).take_while(|_| self.is_on()) {
                for (call, Answer { text, is_error, instructions }) in
                    batch.iter().zip(tools.run_all(batch).await)
                {
                    self.record(Command::AnswerCall { call_id: call.id.clone(), text, is_error }).await?;
                    self.instruct(instructions).await?;
                }
                tools.require_progress()?;
            }
        }
        Ok(())
    }

    async fn instruct(&self, found: Vec<Instruction>) -> Result<(), Refusal> {
        let given = self.agent.read(|agent| agent.conversation().unknown(found));
        if self.is_on() { self.record(Command::Instruct(given)).await } else { Ok(()) }
    }

    async fn ask_within(&self, window: &mut Window) -> Result<Turn, Refusal> {
        let (caller, scope) = (&self.caller, self.scope.as_ref());
        let ask = || ask::persistently(caller, scope, || self.request(), || caller.dismissed());
        if self.agent.read(|agent| window.is_crowded_by(agent.conversation(), 0)) {
            self.compact(*window).await?;
        }
        match ask().await {
            Err(why) if window.learn(&why, self.agent.read(|agent| agent.conversation().tokens())) => {
                if self.compact(*window).await? { ask().await } else { Err(why) }
            }
            answer => answer,
        }
    }

    /// Shortens the conversation, and says whether it could. The agent's stream is the archive, so no model is asked.
    async fn compact(&self, window: Window) -> Result<bool, Refusal> {
        let Some(compaction) = self.agent.read(|agent| window.plain_compaction(agent.conversation())) else {
            return Ok(false);
        };
        self.caller.view.lock().seen.values_mut().for_each(|seen| seen.is_whole = false);
        self.record(Command::Compact(compaction)).await.map(|()| true)
    }

    async fn hear(&self, letters: Vec<Letter>) -> Result<(), Refusal> {
        for letter in letters {
            let answerable =
                letter.from != Name::system() && !self.caller.shared.is_hosted(&letter.from).await?;
            self.record(Command::Hear { letter, answerable }).await?;
        }
        Ok(())
    }

    /// Plain words go to the lead, or else to whoever last wrote who is not an agent like itself.
    async fn answer(&self, words: String) {
        let correspondent = self.agent.read(|agent| agent.correspondent().cloned());
        if let Some(to) = self.scope.as_ref().and_then(lead).or(correspondent) {
            let words = head_and_tail(&words, limits::MESSAGE_BYTES).into_owned();
            mail::notify(&self.caller.shared, &self.caller.name, &to, words).await;
        }
    }

    /// Intent, effect, outcome, in the agent's own stream.
    async fn request(&self) -> Result<Result<Turn, ModelFailure>, Refusal> {
        let shared = &self.caller.shared;
        if !self.is_on() {
            return Err(Refusal::Revoked("the agent was called off"));
        }
        self.record(Command::Ask).await?;
        let toolkit = if self.scope.is_some() { Toolkit::CodeAndWorld } else { Toolkit::World };
        let prompt = Prompt {
            images: Default::default(),
            effort: self.caller.choose_effort(),
            model: self.model.clone(),
            system: self.system.clone(),
            messages: self.agent.read(|agent| agent.messages().to_vec()),
            tools: verb::tools(toolkit, &shared.effects.mcp_servers()),
        };
        let relieved = shared.closing.run_until_cancelled(self.agent.until(|agent| !self.is_held_by(agent)));
        let answer = spending::ask(&self.caller, &prompt, &mut |_| {}, relieved).await;
        self.record(Command::Conclude(answer.clone().ok().and_then(Result::ok))).await?;
        answer
    }
}

/// The assignee of the attempt that the agent is helping with.
fn lead(scope: &Scope) -> Option<Name> {
    scope.read(|session| Some(session.require_roster(&scope.caller.name).ok()?.assignment.assignee.clone()))
}
