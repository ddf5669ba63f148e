//! How a server describes itself. The commands come from the verb table, and the schema from the frames' types.

use std::sync::LazyLock;

use marina_engine::verb::{Fillable, Namespace, Reply, Verb};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Settings;
use crate::wire::{
    Action, Capabilities, ClientFrame, CommandSpec, Data, Entity, Form, Frame, Kind, Onboarding, PROTOCOL,
    RequestId,
};

pub(super) const SCHEMA_PATH: &str = "/api/protocol";
pub(super) const SKILL_PATH: &str = "/api/skill";
pub(super) const CONNECT_PATH: &str = "/api/connect";
const FIRST_COMMANDS: [&str; 4] = ["look", "who", "help", "code start"];

/// With their key.
static COMMANDS: LazyLock<(Vec<CommandSpec>, String)> = LazyLock::new(|| {
    let commands = commands();
    let key = hex::encode(&Sha256::digest(json!(commands).to_string())[..16]);
    (commands, key)
});

pub(super) fn welcome() -> Frame {
    let data = Data {
        protocol: Some(PROTOCOL.into()),
        schema: Some(SCHEMA_PATH.into()),
        skill: Some(SKILL_PATH.into()),
        connect: Some(CONNECT_PATH.into()),
        ..Data::text("This is Marina. Log in with a new name, or come back with your token.")
    };
    Frame::new(Kind::System, data)
}

pub(super) fn onboarding(id: String, name: String) -> Frame {
    let verbs = FIRST_COMMANDS.iter().filter_map(|first| Verb::all().find(|verb| verb.command() == *first));
    let actions: Vec<Action> =
        verbs.map(|verb| Action { command: verb.command(), description: verb.help.to_owned() }).collect();
    let text = Data::text(format!("To begin: {}.", FIRST_COMMANDS.join(", ")));
    let onboarding =
        Onboarding { schema: "marina.onboarding.v1".into(), entity: Entity { id, name }, actions };
    Frame::new(Kind::Message, Data { onboarding: Some(onboarding), ..text }).tagged("onboarding")
}

pub(super) fn capabilities(request_id: RequestId, known_key: Option<&str>) -> Frame {
    let (commands, key) = &*COMMANDS;
    let is_known = known_key == Some(key);
    let capabilities = Capabilities {
        schema: "marina.capabilities.v1".into(),
        request_id,
        key: key.clone(),
        unchanged: is_known.then_some(true),
        commands: if is_known { Vec::new() } else { commands.clone() },
    };
    Frame::new(Kind::System, Data { capabilities: Some(capabilities), ..Data::default() })
        .tagged("capabilities")
}

pub(super) fn schema() -> Value {
    let mut generator = schemars::SchemaGenerator::default();
    let frames = [generator.subschema_for::<ClientFrame>(), generator.subschema_for::<Frame>()];
    let replies = Reply::schemas(&mut generator).into_iter().map(|(kind, schema)| (kind.to_owned(), schema));
    json!({
        "$schema": generator.settings().meta_schema,
        "title": PROTOCOL,
        "anyOf": frames,
        "replies": Map::from_iter(replies),
        "$defs": generator.take_definitions(true),
    })
}

pub(super) fn server(settings: &Settings) -> Value {
    json!({
        "name": "Marina",
        "version": env!("CARGO_PKG_VERSION"),
        "protocol": PROTOCOL,
        "websocket": "/ws",
        "schema": SCHEMA_PATH,
        "skill": SKILL_PATH,
        "newResidents": if settings.access.takes_new_names() { "login" } else { "invitation" },
        "commandsPerSecond": settings.limits.commands_per_second,
        "idleSeconds": settings.limits.idle_time.as_secs(),
    })
}

/// A guide for an agent that has only this server's address.
pub(super) fn skill() -> String {
    let forms = COMMANDS.0.iter().flat_map(|command| &command.forms);
    let rows = forms.map(|form| {
        let gate = form.gate.as_ref().map(|gate| format!(" Needs `{gate}`.")).unwrap_or_default();
        format!("- `{}`: {}{gate}\n", form.syntax, form.help)
    });
    rows.fold(include_str!("skill.md").to_owned(), |text, row| text + &row)
}

/// The verbs, grouped by the first word of their command.
fn commands() -> Vec<CommandSpec> {
    let mut commands: Vec<CommandSpec> = Vec::new();
    for verb in Verb::all() {
        let command = verb.command();
        let name = command.split(' ').next().unwrap_or_default();
        let at = commands.iter().position(|known| known.name == name).unwrap_or_else(|| {
            let category = if verb.namespace == Namespace::Code { "code" } else { "world" }.to_owned();
            commands.push(CommandSpec { name: name.to_owned(), category, ..Default::default() });
            commands.len() - 1
        });
        let (group, form) = (&mut commands[at], form(verb));
        if command == name {
            group.aliases.extend(verb.aliases.iter().map(|&alias| alias.to_owned()));
        }
        group.help += &format!("{}: {}\n", form.syntax, form.help);
        group.forms.push(form);
    }
    commands
}

fn form(verb: &Verb) -> Form {
    Form {
        syntax: verb.usage(),
        help: verb.help.to_owned(),
        verb: verb.command(),
        replies: verb.replies.iter().map(|kind| (*kind).to_owned()).collect(),
        gate: verb.gate.map(|gate| gate.to_string()),
        input_schema: verb.fields_schema().into(),
        fillable: Fillable::of(verb),
    }
}
