//! Any agent that speaks the Agent Client Protocol.
//!
//! What Marina sends is built from the schema crate's types. What an agent sends is read into them a field at a
//! time, so that one malformed or unknown field does not lose the message.

mod opening;
mod tool_call;

use agent_client_protocol_schema::v1::{
    CancelNotification, PermissionOptionKind, PromptRequest, RequestPermissionOutcome,
    RequestPermissionResponse, SelectedPermissionOutcome, StopReason, ToolCallStatus,
};
use marina_engine::agents::ledger::Money;
use marina_engine::agents::native::TurnEnd;
use marina_engine::agents::transcript::Usage;
use marina_process::Command;
use serde_json::Value;

use self::opening::Opening;
use crate::Settings;
use crate::conversation::{AgentRequest, Conversation, Phase, Protocol};
use crate::json::Lenient;
use crate::rpc::{self, Incoming};
use crate::spending::usage_from_parts;

struct Acp {
    opening: Opening,
    /// The cost of the whole conversation. After a resume it is unknown until the agent has told it.
    total_cost: Option<Money>,
}

pub(crate) fn prepare(command: Command, settings: &Settings) -> (Command, Box<dyn Protocol>) {
    (command, Box::new(Acp { opening: Opening::new(settings.world_server.clone()), total_cost: None }))
}

impl Protocol for Acp {
    fn greet(&mut self, talk: &mut Conversation) {
        self.total_cost = talk.launch.resume.is_none().then(Money::default);
        opening::greet(talk);
    }

    fn receive(&mut self, message: &Value, talk: &mut Conversation) {
        match rpc::read(message) {
            Some(Incoming::Request { id, method: "session/request_permission", params }) => {
                self.ask(id, params, talk)
            }
            Some(Incoming::Request { id, method, .. }) => talk.send(rpc::unsupported(id, method)),
            Some(Incoming::Notification { method: "session/update", params })
                if params["sessionId"] == self.opening.session =>
            {
                self.update(&params["update"], talk);
            }
            Some(Incoming::Notification { method: "$/cancel_request", params }) => {
                talk.withdraw(|request| request.id == params["requestId"])
                    .iter()
                    .for_each(|open| cancel(&open.id, talk));
            }
            Some(Incoming::Response { method, result }) if talk.is_starting() => {
                self.opening.advance(method, result, talk)
            }
            Some(Incoming::Response { method: "session/prompt", result }) => conclude(result, talk),
            _ => {}
        }
    }

    fn prompt(&mut self, text: &str, talk: &mut Conversation) {
        let params = PromptRequest::new(self.opening.session.clone(), vec![text.into()]);
        talk.send(rpc::request("session/prompt", params));
    }

    fn interrupt(&mut self, talk: &mut Conversation) {
        talk.send(rpc::notification("session/cancel", CancelNotification::new(self.opening.session.clone())));
        talk.withdraw(|_| true).iter().for_each(|request| cancel(&request.id, talk));
    }

    /// An answer is for one call, so an option that would be remembered is never chosen.
    fn answer(&mut self, request: &AgentRequest, decision: Result<(), String>, talk: &mut Conversation) {
        let kind =
            if decision.is_ok() { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
        let option = request.context.items().iter().find(|option| option["kind"].typed() == Some(kind));
        let Some(option) = option else { return cancel(&request.id, talk) };
        let selected = SelectedPermissionOutcome::new(option["optionId"].text().to_owned());
        respond(&request.id, RequestPermissionOutcome::Selected(selected), talk);
    }

    /// An ACP agent's world commands go to the MCP server, so it never waits for a reply from here.
    fn reply(&mut self, _: &AgentRequest, _: &str, _: bool, _: &mut Conversation) {}
}

impl Acp {
    fn ask(&mut self, id: &Value, params: &Value, talk: &mut Conversation) {
        if talk.is_starting() || talk.is_interrupted() {
            return cancel(id, talk);
        }
        let request = AgentRequest { id: id.clone(), context: params["options"].clone() };
        let call = tool_call::merge(&params["toolCall"], talk);
        if tool_call::is_world_tool(&call) {
            return self.answer(&request, Ok(()), talk);
        }
        let input = call.get("rawInput").unwrap_or(&params["toolCall"]);
        talk.ask(request, &tool_call::title(&call, talk), input, tool_call::edit(&call, talk));
    }

    fn update(&mut self, update: &Value, talk: &mut Conversation) {
        match update["sessionUpdate"].text() {
            "usage_update" if update["cost"]["currency"] == "USD" => {
                let before = std::mem::replace(&mut self.total_cost, update["cost"]["amount"].dollars());
                let cost =
                    self.total_cost.zip(before).map(|(now, before)| Money(now.0.saturating_sub(before.0)));
                talk.spend(Usage::default(), cost);
            }
            // Outside a turn, it is history that is played again.
            _ if !matches!(talk.phase, Phase::Turn(_)) => {}
            "agent_message_chunk" => talk.text(update["content"]["text"].text()),
            "tool_call" | "tool_call_update" => {
                talk.end_text();
                let call = tool_call::merge(update, talk);
                if let Some(status @ (ToolCallStatus::Completed | ToolCallStatus::Failed)) =
                    update["status"].typed()
                {
                    talk.take_tool(update["toolCallId"].text());
                    talk.step(&tool_call::title(&call, talk), status == ToolCallStatus::Failed);
                }
            }
            _ => {}
        }
    }
}

fn cancel(id: &Value, talk: &mut Conversation) {
    respond(id, RequestPermissionOutcome::Cancelled, talk);
}

fn respond(id: &Value, outcome: RequestPermissionOutcome, talk: &mut Conversation) {
    talk.send(rpc::response(id, RequestPermissionResponse::new(outcome)));
}

fn conclude(result: Result<&Value, String>, talk: &mut Conversation) {
    let result = match result {
        Ok(result) => result,
        Err(reason) => return talk.end_turn(TurnEnd::Failed(reason)),
    };
    let count = |name: &str| result["usage"][name].count();
    let output = count("outputTokens") + count("thoughtTokens");
    let parts = [count("inputTokens"), count("cachedReadTokens"), count("cachedWriteTokens"), output];
    talk.spend(usage_from_parts(parts), None);
    let reason = &result["stopReason"];
    talk.end_turn(match reason.typed() {
        Some(StopReason::Cancelled) => TurnEnd::Interrupted,
        // Some agents call a cancelled turn ended.
        _ if talk.is_interrupted() => TurnEnd::Interrupted,
        Some(StopReason::EndTurn) => TurnEnd::Finished,
        _ => TurnEnd::Failed(format!("`{}` stopped early: {}.", talk.program, reason.text())),
    });
}
