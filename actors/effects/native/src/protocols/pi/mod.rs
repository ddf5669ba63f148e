//! pi, through its RPC mode. It has no permissions of its own, so an extension adds them.

use std::{env, fs, io};

use marina_engine::agents::native::{Edit, Launch, Signal, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_process::{Command, Scratch};
use serde_json::{Value, json};

use crate::conversation::{AgentRequest, Conversation, Protocol};
use crate::json::Lenient;
use crate::preview::{Change, preview};
use crate::spending::usage_from_parts;
use crate::world_tool;

struct Pi {
    /// Holds the extension, which pi may load again at any time.
    _scratch: Scratch,
    /// Where the extension found itself, once it runs.
    gated_directory: Option<String>,
    /// What the latest message makes of the turn. A retry can still change it.
    end: TurnEnd,
}

pub(crate) fn prepare(command: Command, launch: &Launch) -> io::Result<(Command, Box<dyn Protocol>)> {
    let scratch = Scratch::create(env::temp_dir().join(format!("marina-pi-{}", uuid::Uuid::new_v4())))?;
    let extension = scratch.path().join("marina.mjs");
    fs::write(&extension, include_str!("extension.mjs"))?;
    let command = command
        .args(["--mode", "rpc", "-e"])
        .arg(extension)
        .args(launch.model.iter().flat_map(|model| ["--model", model]))
        .args(launch.resume.iter().flat_map(|id| ["--session", id]))
        .env("MARINA_WORLD_TOOL", world_tool::definition(&launch.name).to_string());
    Ok((command, Box::new(Pi { _scratch: scratch, gated_directory: None, end: TurnEnd::Finished })))
}

impl Protocol for Pi {
    fn greet(&mut self, talk: &mut Conversation) {
        talk.send(json!({"type": "get_state"}));
    }

    fn receive(&mut self, message: &Value, talk: &mut Conversation) {
        match message["type"].text() {
            "response" => self.responded(message, talk),
            "extension_ui_request" => self.serve(message, talk),
            "message_update" => match message["assistantMessageEvent"]["type"].text() {
                "text_delta" => talk.text(message["assistantMessageEvent"]["delta"].text()),
                "text_end" => talk.end_text(),
                _ => {}
            },
            "message_end" if message["message"]["role"] == "assistant" => {
                self.spoke(&message["message"], talk)
            }
            "tool_execution_start" => {
                let title = talk.title(message["toolName"].text(), &message["args"]);
                talk.tool_started(message["toolCallId"].text(), title.into());
            }
            "tool_execution_end" => {
                if let Some(title) = talk.take_tool(message["toolCallId"].text()) {
                    talk.step(title.text(), message["isError"] == true);
                }
            }
            "auto_retry_start" => talk.retrying(message["errorMessage"].text()),
            // An abort that came before the run began has stopped nothing.
            "agent_start" if talk.is_interrupted() => self.interrupt(talk),
            "agent_settled" if message["aborted"] == true => talk.end_turn(TurnEnd::Interrupted),
            "agent_settled" => talk.end_turn(self.end.clone()),
            _ => {}
        }
    }

    fn prompt(&mut self, text: &str, talk: &mut Conversation) {
        self.end = TurnEnd::Finished;
        talk.send(json!({"type": "prompt", "message": text}));
    }

    fn interrupt(&mut self, talk: &mut Conversation) {
        talk.send(json!({"type": "abort"}));
        talk.withdraw(|_| true).iter().for_each(|request| dismiss(&request.id, talk));
    }

    fn answer(&mut self, request: &AgentRequest, decision: Result<(), String>, talk: &mut Conversation) {
        if request.context == "confirm" {
            talk.send(
                json!({"type": "extension_ui_response", "id": request.id, "confirmed": decision.is_ok()}),
            );
        } else {
            self.reply(request, decision.as_ref().err().map_or("", String::as_str), decision.is_err(), talk);
        }
    }

    fn reply(&mut self, request: &AgentRequest, text: &str, is_error: bool, talk: &mut Conversation) {
        let value = json!({"ok": !is_error, "text": text}).to_string();
        talk.send(json!({"type": "extension_ui_response", "id": request.id, "value": value}));
    }
}

impl Pi {
    fn responded(&mut self, response: &Value, talk: &mut Conversation) {
        let (data, error) = (&response["data"], response["error"].text());
        match (response["command"].text(), response["success"] == true) {
            ("get_state", false) => talk.refused(error),
            ("get_state", true) if self.gated_directory.is_none() => {
                talk.give_up("did not load the extension that makes it ask before edits.");
            }
            ("get_state", true)
                if talk.accepts(data["sessionId"].text(), self.gated_directory.as_deref()) =>
            {
                talk.signal(Signal::Opened(data["sessionId"].text().into()));
                talk.ready();
            }
            ("prompt", false) => talk.end_turn(TurnEnd::Failed(error.into())),
            // One of the user's extensions took it as a command, and no run follows.
            ("prompt", true) if data["disposition"] == "handled" => talk.end_turn(TurnEnd::Finished),
            _ => {}
        }
    }

    fn serve(&mut self, dialog: &Value, talk: &mut Conversation) {
        let request = AgentRequest { id: dialog["id"].clone(), context: dialog["method"].clone() };
        let question: Value = serde_json::from_str(dialog["placeholder"].text()).unwrap_or_default();
        match (dialog["method"].text(), dialog["title"].text()) {
            ("setStatus", _) if dialog["statusKey"] == "marina:gate" => {
                self.gated_directory = Some(dialog["statusText"].text().into());
            }
            ("input", "marina:world") => talk.call(request, &question),
            ("input", "marina:permission") => {
                let (tool, input) = (question["tool"].text(), &question["input"]);
                talk.ask(request, &talk.title(tool, input), input, edit(tool, input, talk));
            }
            ("confirm", title) => talk.ask(request, title, &json!({"message": dialog["message"]}), None),
            // pi ignores a response to what needs none.
            _ => dismiss(&request.id, talk),
        }
    }

    fn spoke(&mut self, message: &Value, talk: &mut Conversation) {
        talk.end_text();
        talk.spend(usage(message), message["usage"]["cost"]["total"].dollars());
        self.end = match message["stopReason"].text() {
            "error" => TurnEnd::Failed(message["errorMessage"].text().into()),
            "aborted" => TurnEnd::Interrupted,
            _ => TurnEnd::Finished,
        };
    }
}

fn dismiss(id: &Value, talk: &mut Conversation) {
    talk.send(json!({"type": "extension_ui_response", "id": id, "cancelled": true}));
}

fn edit(tool: &str, input: &Value, talk: &Conversation) -> Option<Edit> {
    let path = input["path"].as_str()?;
    let changes = match tool {
        "edit" => {
            let replacements = input["edits"].items().iter().map(|edit| {
                let (old, new) = (edit["oldText"].as_str()?, edit["newText"].as_str()?);
                Some((path, Change::Replace { old, new, everywhere: false }))
            });
            replacements.collect::<Option<_>>()?
        }
        "write" => vec![(path, Change::Write(input["content"].as_str()?))],
        _ => return None,
    };
    preview(&talk.launch.directory, &changes)
}

pub(crate) fn usage(message: &Value) -> Usage {
    usage_from_parts(
        ["input", "cacheRead", "cacheWrite", "output"].map(|name| message["usage"][name].count()),
    )
}
