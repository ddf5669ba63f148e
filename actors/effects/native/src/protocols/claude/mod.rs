//! Claude Code, through its stream of JSON events and control requests.

mod sessions;

use marina_engine::agents::ledger::Money;
use marina_engine::agents::native::{Edit, Launch, Signal, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_process::Command;
use serde_json::{Value, json};

use crate::conversation::{AgentRequest, Conversation, Protocol};
use crate::json::Lenient;
use crate::preview::{Change, preview};
use crate::spending::usage_from_parts;
use crate::{Error, Settings, rpc, world_tool};

const ARGUMENTS: &str = "-p --input-format stream-json --output-format stream-json --verbose \
    --include-partial-messages --permission-prompt-tool stdio --permission-mode manual";
const NOT_RESUMED: &str = "Claude did not resume the recorded session";
const UNCONFIRMED: &str = "No tool may run until the recorded session is confirmed.";

#[derive(Default)]
struct Claude {
    /// The session's id, as Claude has reported it.
    session: Option<String>,
    /// The message whose text has come in pieces, and so is not repeated when it comes whole.
    streamed: Value,
    /// The cost of the whole conversation. After a resume it is unknown until Claude has told it.
    total_cost: Option<Money>,
}

pub(crate) fn prepare(
    command: Command,
    launch: &Launch,
    settings: &Settings,
) -> Result<(Command, Box<dyn Protocol>), Error> {
    let session = match &launch.resume {
        Some(id) if sessions::is_recorded(id, &launch.directory, settings) => format!("--resume={id}"),
        Some(id) => return Err(Error::NoSession { id: id.clone(), directory: launch.directory.clone() }),
        None => format!("--session-id={}", uuid::Uuid::new_v4()),
    };
    let model = launch.model.iter().map(|model| format!("--model={model}"));
    Ok((command.args(ARGUMENTS.split(' ')).arg(session).args(model), Box::<Claude>::default()))
}

impl Protocol for Claude {
    fn greet(&mut self, talk: &mut Conversation) {
        let mut request = json!({"subtype": "initialize", "sdkMcpServers": [world_tool::SERVER]});
        // Claude does not ask about reads or what the user's rules allow, but a hook sees every tool.
        if talk.launch.resume.is_some() {
            request["hooks"] = json!({"PreToolUse": [{"hookCallbackIds": ["resume"]}]});
        }
        control("initialize", request, talk);
    }

    fn receive(&mut self, message: &Value, talk: &mut Conversation) {
        let is_own = message["parent_tool_use_id"].is_null();
        match (message["type"].text(), message["subtype"].text()) {
            ("control_response", _) if message["response"]["request_id"] == "initialize" => {
                match message["response"]["error"].as_str() {
                    Some(error) => talk.refused(error),
                    None if talk.launch.resume.is_some() => {
                        control("usage", json!({"subtype": "get_usage", "skip_behaviors": true}), talk);
                    }
                    None => {
                        self.total_cost = Some(Money(0));
                        talk.ready();
                    }
                }
            }
            ("control_response", _) if message["response"]["request_id"] == "usage" => {
                self.total_cost = message["response"]["response"]["session"]["total_cost_usd"].dollars();
                talk.ready();
            }
            ("control_request", _) => self.serve(&message["request_id"], &message["request"], talk),
            ("control_cancel_request", _) => {
                drop(talk.withdraw(|request| request.id == message["request_id"]))
            }
            ("system", "init") => self.confirm(message["session_id"].text(), talk),
            ("system", "api_retry") => {
                let status = message["error_status"].as_u64().map(|code| format!(" (HTTP {code})"));
                talk.retrying(&format!("{}{}", message["error"].text(), status.unwrap_or_default()));
            }
            ("stream_event", _) if is_own => match message["event"]["type"].text() {
                "message_start" => self.streamed = message["event"]["message"]["id"].clone(),
                "content_block_delta" => talk.text(message["event"]["delta"]["text"].text()),
                "content_block_stop" => talk.end_text(),
                _ => {}
            },
            ("assistant", _) => {
                let is_new =
                    is_own && message["message"]["id"] != self.streamed && message["error"].is_null();
                for block in message["message"]["content"].items() {
                    if block["type"] == "tool_use" {
                        let title = talk.title(block["name"].text(), &block["input"]);
                        talk.tool_started(block["id"].text(), title.into());
                    } else if is_new {
                        talk.text(block["text"].text());
                        talk.end_text();
                    }
                }
            }
            ("user", _) => {
                for block in message["message"]["content"].items() {
                    if let Some(title) = talk.take_tool(block["tool_use_id"].text()) {
                        talk.step(title.text(), block["is_error"] == true);
                    }
                }
            }
            ("result", _) => self.conclude(message, talk),
            _ => {}
        }
    }

    fn prompt(&mut self, text: &str, talk: &mut Conversation) {
        talk.send(json!({"type": "user", "message": {"role": "user", "content": text}}));
    }

    fn interrupt(&mut self, talk: &mut Conversation) {
        control(&uuid::Uuid::new_v4().to_string(), json!({"subtype": "interrupt"}), talk);
    }

    fn answer(&mut self, request: &AgentRequest, decision: Result<(), String>, talk: &mut Conversation) {
        let response = match decision {
            Ok(()) => json!({"behavior": "allow", "updatedInput": request.context}),
            Err(reason) => json!({"behavior": "deny", "message": reason}),
        };
        respond(&request.id, response, talk);
    }

    fn reply(&mut self, request: &AgentRequest, text: &str, is_error: bool, talk: &mut Conversation) {
        let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        respond(&request.id, json!({"mcp_response": rpc::response(&request.context, result)}), talk);
    }
}

impl Claude {
    fn is_unconfirmed(&self, talk: &Conversation) -> bool {
        talk.launch.resume.is_some() && self.session.is_none()
    }

    fn confirm(&mut self, id: &str, talk: &mut Conversation) {
        if self.is_unconfirmed(talk) && talk.launch.resume.as_deref() != Some(id) {
            self.interrupt(talk);
            talk.end_turn(TurnEnd::Failed(NOT_RESUMED.into()));
            talk.fail(NOT_RESUMED);
        } else if !id.is_empty() && self.session.as_deref() != Some(id) {
            self.session = Some(id.into());
            talk.signal(Signal::Opened(id.into()));
        }
    }

    fn serve(&mut self, id: &Value, request: &Value, talk: &mut Conversation) {
        let is_unconfirmed = self.is_unconfirmed(talk);
        match request["subtype"].text() {
            "can_use_tool" => {
                let (tool, input) = (request["tool_name"].text(), &request["input"]);
                let request = AgentRequest { id: id.clone(), context: input.clone() };
                if is_unconfirmed {
                    self.answer(&request, Err(UNCONFIRMED.into()), talk);
                } else if tool == world_tool::QUALIFIED_NAME {
                    self.answer(&request, Ok(()), talk);
                } else {
                    talk.ask(request, &talk.title(tool, input), input, edit(tool, input, talk));
                }
            }
            "hook_callback" if is_unconfirmed => {
                let output = json!({
                    "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": UNCONFIRMED,
                });
                respond(id, json!({"hookSpecificOutput": output}), talk);
            }
            "hook_callback" => respond(id, json!({}), talk),
            "mcp_message" => self.serve_world(id, &request["message"], talk),
            other => {
                let error = format!("Marina does not support {other}.");
                let response = json!({"subtype": "error", "request_id": id, "error": error});
                talk.send(json!({"type": "control_response", "response": response}));
            }
        }
    }

    fn serve_world(&mut self, id: &Value, message: &Value, talk: &mut Conversation) {
        let (inner, params) = (&message["id"], &message["params"]);
        let response = match message["method"].text() {
            "initialize" => {
                let server = json!({"name": world_tool::SERVER, "version": env!("CARGO_PKG_VERSION")});
                let version = &params["protocolVersion"];
                rpc::response(
                    inner,
                    json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}),
                )
            }
            "tools/list" => {
                let mut tool = world_tool::definition(&talk.launch.name);
                // Or the model would have to search for it first.
                tool["_meta"] = json!({"anthropic/alwaysLoad": true});
                rpc::response(inner, json!({"tools": [tool]}))
            }
            "tools/call" => {
                let request = AgentRequest { id: id.clone(), context: inner.clone() };
                if self.is_unconfirmed(talk) {
                    return self.reply(&request, UNCONFIRMED, true, talk);
                }
                return talk.call(request, &params["arguments"]);
            }
            // The control request around a notification still wants a response.
            _ if inner.is_null() => rpc::response(&json!(0), json!({})),
            other => rpc::unsupported(inner, other),
        };
        respond(id, json!({"mcp_response": response}), talk);
    }

    fn conclude(&mut self, result: &Value, talk: &mut Conversation) {
        let failure = (result["is_error"] == true).then(|| {
            let words = result["errors"].items().iter().chain([&result["result"]]).filter_map(Value::as_str);
            let words: Vec<_> = words.collect();
            if words.is_empty() { result["subtype"].text().into() } else { words.join("\n") }
        });
        if let Some(reason) = &failure
            && (talk.is_starting() || !result["startup_failure_reason"].is_null())
        {
            return talk.refused(reason);
        }
        let total = result["total_cost_usd"].dollars().or(self.total_cost);
        // A lower total has started again, as after `/clear`.
        let cost =
            total.zip(self.total_cost).map(|(now, before)| now.0.checked_sub(before.0).map_or(now, Money));
        talk.spend(usage(result), cost);
        self.total_cost = total;
        talk.end_turn(match failure {
            _ if result["terminal_reason"].text().starts_with("aborted") => TurnEnd::Interrupted,
            Some(reason) => TurnEnd::Failed(reason),
            None => TurnEnd::Finished,
        });
    }
}

fn control(id: &str, request: Value, talk: &mut Conversation) {
    talk.send(json!({"type": "control_request", "request_id": id, "request": request}));
}

fn respond(id: &Value, response: Value, talk: &mut Conversation) {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    talk.send(json!({"type": "control_response", "response": response}));
}

fn edit(tool: &str, input: &Value, talk: &Conversation) -> Option<Edit> {
    let path = input["file_path"].as_str()?;
    let edits = match tool {
        "Edit" => std::slice::from_ref(input),
        "MultiEdit" => input["edits"].items(),
        "Write" => {
            return preview(&talk.launch.directory, &[(path, Change::Write(input["content"].as_str()?))]);
        }
        _ => return None,
    };
    let changes = edits.iter().map(|edit| {
        let (old, new) = (edit["old_string"].as_str()?, edit["new_string"].as_str()?);
        Some((path, Change::Replace { old, new, everywhere: edit["replace_all"] == true }))
    });
    preview(&talk.launch.directory, &changes.collect::<Option<Vec<_>>>()?)
}

pub(crate) fn usage(result: &Value) -> Usage {
    let names = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    usage_from_parts(names.map(|name| result["usage"][name].count()))
}
