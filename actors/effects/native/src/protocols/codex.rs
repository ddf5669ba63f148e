//! Codex, through its app server.

use marina_engine::agents::native::{Edit, Signal, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_process::Command;
use serde_json::{Value, json};

use crate::conversation::{AgentRequest, Conversation, Protocol};
use crate::json::Lenient;
use crate::preview::{Change, preview};
use crate::rpc::{self, Incoming};
use crate::world_tool;

const SHELLS: [&str; 3] = ["/bin/bash", "/bin/sh", "/bin/zsh"];

#[derive(Default)]
struct Codex {
    thread: String,
    /// Known from when Codex has started it until it ends.
    turn: Option<String>,
    /// Codex repeats a usage report when only its rate limits have changed.
    total_usage: Value,
    has_streamed: bool,
}

pub(crate) fn prepare(command: Command) -> (Command, Box<dyn Protocol>) {
    (command.arg("app-server"), Box::<Codex>::default())
}

impl Protocol for Codex {
    fn greet(&mut self, talk: &mut Conversation) {
        let client = json!({"name": "marina", "version": env!("CARGO_PKG_VERSION")});
        // A client's own tools are among the experimental parts.
        talk.send(rpc::request(
            "initialize",
            json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
        ));
    }

    fn receive(&mut self, message: &Value, talk: &mut Conversation) {
        match rpc::read(message) {
            Some(Incoming::Request { id, method, params }) => serve(id, method, params, talk),
            Some(Incoming::Notification { method, params }) => self.notice(method, params, talk),
            Some(Incoming::Response { method, result }) => match result {
                Ok(result) if talk.is_starting() => self.open(method, result, talk),
                Err(reason) if talk.is_starting() => talk.refused(&reason),
                Err(reason) if method == "turn/start" => talk.end_turn(TurnEnd::Failed(reason)),
                _ => {}
            },
            None => {}
        }
    }

    fn prompt(&mut self, text: &str, talk: &mut Conversation) {
        talk.send(rpc::request(
            "turn/start",
            json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]}),
        ));
    }

    fn interrupt(&mut self, talk: &mut Conversation) {
        if let Some(turn) = &self.turn {
            talk.send(rpc::request("turn/interrupt", json!({"threadId": self.thread, "turnId": turn})));
        }
    }

    fn answer(&mut self, request: &AgentRequest, decision: Result<(), String>, talk: &mut Conversation) {
        let result = match (&request.context, decision) {
            (Value::Null, Ok(())) => json!({"decision": "accept"}),
            (Value::Null, Err(_)) => json!({"decision": "decline"}),
            (responses, decision) => responses[if decision.is_ok() { "yes" } else { "no" }].clone(),
        };
        talk.send(rpc::response(&request.id, result));
    }

    fn reply(&mut self, request: &AgentRequest, text: &str, is_error: bool, talk: &mut Conversation) {
        let result = json!({"contentItems": [{"type": "inputText", "text": text}], "success": !is_error});
        talk.send(rpc::response(&request.id, result));
    }
}

impl Codex {
    fn open(&mut self, method: &str, result: &Value, talk: &mut Conversation) {
        // In a read-only sandbox every edit, and every command that writes, needs approval.
        let mut params = json!({
            "cwd": talk.launch.directory, "model": talk.launch.model,
            "approvalPolicy": "on-request", "approvalsReviewer": "user", "sandbox": "read-only",
        });
        let (id, directory) = (result["thread"]["id"].text(), result["thread"]["cwd"].as_str());
        match method {
            "initialize" => {
                talk.send(rpc::notification("initialized", json!({})));
                // Resuming would move the thread here, so its own directory is read first.
                if let Some(id) = &talk.launch.resume {
                    return talk.send(rpc::request("thread/read", json!({"threadId": id})));
                }
                let mut tool = world_tool::definition(&talk.launch.name);
                tool["type"] = "function".into();
                params["dynamicTools"] = json!([tool]);
                talk.send(rpc::request("thread/start", params));
            }
            "thread/read" if talk.accepts(id, directory) => {
                params["threadId"] = id.into();
                params["excludeTurns"] = true.into();
                talk.send(rpc::request("thread/resume", params));
            }
            "thread/start" | "thread/resume" if talk.accepts(id, directory) => {
                self.thread = id.into();
                talk.signal(Signal::Opened(id.into()));
                talk.ready();
            }
            _ => {}
        }
    }

    fn notice(&mut self, method: &str, params: &Value, talk: &mut Conversation) {
        let item = &params["item"];
        match method {
            "serverRequest/resolved" => drop(talk.withdraw(|request| request.id == params["requestId"])),
            "item/started" if item["type"] == "fileChange" => {
                talk.tool_started(item["id"].text(), item.clone())
            }
            // Subagents have threads of their own, whose ends are not this turn's.
            _ if talk.is_starting() || params["threadId"] != self.thread => {}
            "turn/started" => {
                self.turn = Some(params["turn"]["id"].text().into());
                if talk.is_interrupted() {
                    self.interrupt(talk);
                }
            }
            "item/agentMessage/delta" => {
                self.has_streamed = true;
                talk.text(params["delta"].text());
            }
            "item/completed" if item["type"] == "agentMessage" => {
                if !std::mem::take(&mut self.has_streamed) {
                    talk.text(item["text"].text());
                }
                talk.end_text();
            }
            "item/completed" => {
                talk.take_tool(item["id"].text());
                if let Some(title) = title(item, talk) {
                    talk.step(&title, matches!(item["status"].text(), "failed" | "declined"));
                }
            }
            "thread/tokenUsage/updated" if params["turnId"].as_str() == self.turn.as_deref() => {
                let report = &params["tokenUsage"];
                if std::mem::replace(&mut self.total_usage, report["total"].clone()) != report["total"] {
                    let count = |name: &str| report["last"][name].count();
                    let usage = Usage {
                        input_tokens: count("inputTokens"),
                        cached_input_tokens: count("cachedInputTokens"),
                        cache_write_tokens: count("cacheWriteInputTokens"),
                        output_tokens: count("outputTokens"),
                    };
                    talk.spend(usage, None);
                }
            }
            "thread/tokenUsage/updated" => self.total_usage = params["tokenUsage"]["total"].clone(),
            "error" if params["willRetry"] == true => talk.retrying(&explain(&params["error"])),
            "turn/completed" => {
                (self.turn, self.has_streamed) = (None, false);
                talk.end_turn(match params["turn"]["status"].text() {
                    "completed" => TurnEnd::Finished,
                    "interrupted" => TurnEnd::Interrupted,
                    _ => TurnEnd::Failed(explain(&params["turn"]["error"])),
                });
            }
            _ => {}
        }
    }
}

fn serve(id: &Value, method: &str, params: &Value, talk: &mut Conversation) {
    let request = |context| AgentRequest { id: id.clone(), context };
    match method {
        "item/tool/call" if params["tool"] == world_tool::NAME => {
            talk.call(request(Value::Null), &params["arguments"])
        }
        "item/commandExecution/requestApproval" => {
            talk.ask(request(Value::Null), &run_title(params), params, None)
        }
        "item/fileChange/requestApproval" => {
            let item = talk.take_tool(params["itemId"].text()).unwrap_or_default();
            let (changes, root) = (&item["changes"], &params["grantRoot"]);
            let (title, edit) = match root {
                Value::Null => (edit_title(changes, talk), edit(changes, talk)),
                root => (format!("write anything under {}", root.text()), None),
            };
            let input = json!({"changes": changes, "reason": params["reason"], "grantRoot": root});
            talk.ask(request(Value::Null), &title, &input, edit);
        }
        "item/permissions/requestApproval" => {
            let granting = |permissions: &Value| json!({"permissions": permissions, "scope": "turn"});
            let responses = json!({"yes": granting(&params["permissions"]), "no": granting(&json!({}))});
            talk.ask(request(responses), "widen its sandbox for this turn", params, None);
        }
        // A form with no fields is how Codex asks before it calls a tool of an MCP server.
        "mcpServer/elicitation/request" if params["requestedSchema"]["properties"] == json!({}) => {
            let responses = json!({"yes": {"action": "accept", "content": {}}, "no": {"action": "decline"}});
            talk.ask(request(responses), params["message"].text(), params, None);
        }
        _ => talk.send(rpc::unsupported(id, method)),
    }
}

fn explain(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or("Codex gave no reason.");
    format!("{message} {}", error["additionalDetails"].text()).trim_end().into()
}

/// `None` for an item that is no tool call.
fn title(item: &Value, talk: &Conversation) -> Option<String> {
    Some(match item["type"].text() {
        "commandExecution" => match item["commandActions"].items() {
            [action] if action["type"] == "read" => format!("read {}", talk.shown(action["path"].text())),
            _ => run_title(item),
        },
        "fileChange" => edit_title(&item["changes"], talk),
        "dynamicToolCall" | "mcpToolCall" | "collabAgentToolCall" => {
            talk.title(item["tool"].text(), &item["arguments"])
        }
        "webSearch" => talk.title("search", item),
        "imageView" => talk.title("view", item),
        _ => return None,
    })
}

/// A command's title, without the shell that Codex wraps around each command, where that is all that is left out.
fn run_title(item: &Value) -> String {
    let command = item["command"].text();
    match shell_words::split(command).as_deref() {
        Ok([shell, flag, script])
            if SHELLS.contains(&shell.trim_start_matches("/usr")) && (flag == "-c" || flag == "-lc") =>
        {
            format!("run {script}")
        }
        _ => format!("run {command}"),
    }
}

fn edit_title(changes: &Value, talk: &Conversation) -> String {
    let paths: Vec<_> = changes.items().iter().map(|change| talk.shown(change["path"].text())).collect();
    format!("edit {}", paths.join(", "))
}

fn edit(changes: &Value, talk: &Conversation) -> Option<Edit> {
    let mut all = Vec::new();
    for change in changes.items() {
        let (path, diff) = (change["path"].as_str()?, change["diff"].as_str()?);
        match (change["kind"]["type"].text(), change["kind"]["move_path"].as_str()) {
            ("add", _) => all.push((path, Change::Write(diff))),
            ("delete", _) => all.push((path, Change::Delete)),
            ("update", None) => all.push((path, Change::Hunks(diff))),
            ("update", Some(target)) => {
                let hunks = diff.rsplit_once("\n\nMoved to: ").map_or(diff, |(hunks, _)| hunks);
                all.extend([(path, Change::Hunks(hunks)), (path, Change::MoveTo(target))]);
            }
            _ => return None,
        }
    }
    preview(&talk.launch.directory, &all)
}
