//! Text as a typed line and as a tool call. The dictionary holds the words of both.
#![no_main]

use std::sync::LazyLock;

use marina_engine::agents::transcript::{Tool, ToolCall};
use marina_engine::verb::{Line, Surface, Toolkit, parse_tool_call, tools, wants_body};
use serde_json::{Map, Value};

static TOOL: LazyLock<Tool> = LazyLock::new(|| tools(Toolkit::Code, &[]).remove(0));

libfuzzer_sys::fuzz_target!(|text: &str| {
    wants_body(text);
    for (code_mode, surface) in
        [(false, Surface::Program), (true, Surface::Program), (true, Surface::Terminal)]
    {
        if let Err(refusal) = Line::parse(text, code_mode, surface, &Default::default()) {
            assert!(!refusal.to_string().is_empty());
        }
    }
    for arguments in [text.to_owned(), as_object(text)] {
        if let Ok(call) = parse_tool_call(&ToolCall { id: String::new(), name: TOOL.name.clone(), arguments })
        {
            let offered = TOOL.schema["properties"]["action"]["enum"].as_array().unwrap();
            assert!(offered.contains(&call.verb.name.into()), "the coder reached `{}`", call.verb.name);
        }
    }
});

/// Reads `action,field,value,…`, since few mutations of JSON are JSON.
fn as_object(text: &str) -> String {
    let words: Vec<&str> = ["action"].into_iter().chain(text.split(',')).collect();
    let fields = words.as_chunks().0.iter().map(|&[field, value]| (field.to_owned(), value.into()));
    Value::Object(fields.collect::<Map<_, _>>()).to_string()
}
