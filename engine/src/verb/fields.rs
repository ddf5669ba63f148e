//! Named fields as a line, for a program that has the first and can send only the second.

use serde_json::{Map, Value, json};

use super::arguments::{Arguments, Form, Param};
use super::{Fault, Line, Verb};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::headline;
use crate::world::dialect::Dialect;

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// Quotes only where a word needs them, since an approver may have to read the line.
    Plain,
    Quoted,
    /// The old and the new text go between markers, on lines of their own.
    Block,
}

impl Verb {
    /// A JSON Schema for what [`Self::line`] takes.
    pub fn fields_schema(&self) -> Map<String, Value> {
        let property = |param: &Param| {
            (param.field.to_owned(), json!({"type": param.json_type(), "description": param.label}))
        };
        let required = self.fields().filter(|param| self.needs(param)).map(|param| param.field);
        Map::from_iter([
            ("type".to_owned(), json!("object")),
            ("properties".to_owned(), Value::Object(self.fields().map(property).collect())),
            ("required".to_owned(), required.collect()),
            ("additionalProperties".to_owned(), json!(false)),
        ])
    }

    /// The grammar has no escapes, so a line is given only after it has parsed back to the very same request.
    pub fn line(&'static self, fields: &Map<String, Value>) -> Result<String, Refusal> {
        let refuse = |problem: String| Refusal::ToolCall(format!("{problem} Nothing was done."));
        let fault = |fault| match fault {
            Fault::Form(problem) => refuse(problem),
            Fault::Refused(refusal) => refusal,
        };
        let arguments = self.read_fields(fields).map_err(fault)?;
        let meant = (self.build)(&arguments).map_err(fault)?;
        for spelling in [Spelling::Plain, Spelling::Quoted, Spelling::Block] {
            let line = self.spell(&arguments, spelling);
            match Line::call(&line, &Dialect::default()) {
                Ok(call) if std::ptr::eq(call.verb, self) && call.request == meant => return Ok(line),
                Err(too_long) if line.len() > limits::COMMAND_BYTES => return Err(too_long),
                _ => {}
            }
        }
        let hint = if self.has_block() {
            "Its texts cannot hold a line of `=======` or a CR LF; send a patch, or write the whole file."
        } else {
            "Look for an empty text, a line break in a one-line field, or both kinds of quote in a name."
        };
        Err(refuse(format!("These arguments cannot reach `{}` unchanged. {hint}", self.command())))
    }

    /// An optional body is only a way to type other fields.
    fn has_block(&self) -> bool {
        self.params.iter().any(|param| param.form == Form::Body && !param.required)
    }

    fn fields(&self) -> impl Iterator<Item = &'static Param> + use<> {
        self.params.iter().filter(|param| match param.form {
            Form::Field => false,
            Form::Body => param.required,
            _ => true,
        })
    }

    fn needs(&self, param: &Param) -> bool {
        param.required || param.form == Form::Word && self.has_block()
    }

    fn read_fields(&self, fields: &Map<String, Value>) -> Result<Arguments, Fault> {
        let mut arguments = Arguments::default();
        for (name, value) in fields {
            let param = self.fields().find(|param| param.field == name).ok_or_else(|| {
                let known: Vec<&str> = self.fields().map(|param| param.field).collect();
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                Fault::Form(format!("There is no field `{}`. It takes: {known}.", headline(name, 40)))
            })?;
            let text = match (param.form, value) {
                (_, Value::Null) | (Form::Flag | Form::Switch, Value::Bool(false)) => continue,
                (Form::Flag | Form::Switch, Value::Bool(true)) => param.label.to_owned(),
                (Form::Flag | Form::Switch, _) => {
                    return Err(Fault::Form(format!("`{name}` must be true or false.")));
                }
                (_, Value::String(text)) if text.is_empty() && !self.needs(param) => continue,
                (_, Value::String(text)) => text.clone(),
                (_, Value::Number(number)) if number.is_u64() => number.to_string(),
                _ => return Err(Fault::Form(format!("`{name}` must be a string."))),
            };
            arguments.0.insert(param.field, text);
        }
        arguments.require(self.params, |param| param.field)
    }

    fn spell(&self, arguments: &Arguments, spelling: Spelling) -> String {
        let (mut options, mut rest, mut block) = (String::new(), String::new(), Vec::new());
        for (param, value) in self.fields().filter_map(|param| Some((param, arguments.0.get(param.field)?))) {
            match param.form {
                Form::Option(key) => options += &format!(" {key}:{}", word(value, spelling)),
                Form::Word if spelling == Spelling::Block && !param.required => block.push(value.as_str()),
                Form::Word => rest += &format!(" {}", word(value, spelling)),
                Form::Line if spelling != Spelling::Plain => rest += &format!(" {}", word(value, spelling)),
                Form::Dashed => rest += &format!(" --{} {}", param.field, word(value, spelling)),
                Form::Switch => rest += &format!(" --{}", param.field),
                Form::Words => rest.extend(value.lines().map(|line| format!(" {}", word(line, spelling)))),
                Form::Text if self.params.iter().any(Param::is_dashed) => rest += &format!(" -- {value}"),
                Form::Body => rest += &format!("\n{value}"),
                _ => rest += &format!(" {value}"),
            }
        }
        if !block.is_empty() {
            rest += &format!("\n<<<<<<< OLD\n{}\n>>>>>>> NEW", block.join("\n=======\n"));
        }
        let has_options = self.params.iter().any(|param| matches!(param.form, Form::Option(_)));
        let end_of_options = if has_options && !rest.is_empty() { " --" } else { "" };
        format!("{}{options}{end_of_options}{rest}", self.command())
    }
}

/// Between quotes of a kind that nothing inside would close.
fn word(value: &str, spelling: Spelling) -> String {
    let is_plain = !value.is_empty() && !value.contains(|c: char| c.is_whitespace() || "\"'".contains(c));
    let encloses =
        |quote: &char| !value.split(*quote).skip(1).any(|after| after.starts_with(char::is_whitespace));
    match ['"', '\''].into_iter().find(encloses) {
        Some(quote) if !(is_plain && spelling == Spelling::Plain) => format!("{quote}{value}{quote}"),
        _ => value.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verb::{Request, VERBS};

    fn line(command: &str, fields: Value) -> Result<String, String> {
        let verb = VERBS.iter().find(|verb| verb.command() == command).unwrap();
        verb.line(fields.as_object().unwrap()).map_err(|refusal| refusal.to_string())
    }

    #[test]
    fn no_text_becomes_an_option_or_another_verb() {
        for (command, fields, spelt) in [
            (
                "code do",
                json!({"text": "mode:plan -- it", "budget": "5m"}),
                "code do budget:5m -- mode:plan -- it",
            ),
            (
                "code search",
                json!({"query": "path:a -- b", "path": "x y"}),
                "code search path:\"x y\" -- path:a -- b",
            ),
            ("code search", json!({"query": "\"a\""}), "code search -- \"\"a\"\""),
            ("code review", json!({"attempt": "approve"}), "code review \"approve\""),
            ("code read", json!({"path": "notes 12"}), "code read \"notes 12\""),
            (
                "comment new",
                json!({"subject": "a b:2", "on": "--ask", "fyi": true, "text": "--nth 2"}),
                "comment new \"a b:2\" --on \"--ask\" --fyi -- --nth 2",
            ),
            ("code shot", json!({"path": "a b\nc", "scale": 1}), "code shot \"a b\" c --scale 1"),
            ("code read", json!({"path": "a", "lines": 12}), "code read a 12"),
            ("tell", json!({"resident": "inbox", "text": "a\ncode undo"}), "tell \"inbox\" a\ncode undo"),
            ("code write", json!({"path": "a b", "content": "\n x\r\n"}), "code write \"a b\"\n\n x\r\n"),
        ] {
            assert_eq!(line(command, fields), Ok(spelt.to_owned()));
        }
    }

    #[test]
    fn an_edit_keeps_every_pair_of_awkward_texts() {
        let texts =
            ["", " ", "all", "\"a\" 'b' c", "a\"", "\n", "\n a\n\n", "-- x:y", ">>>>>>> NEW\n", "\t'"];
        for (old, new, all) in texts.iter().flat_map(|old| texts.map(|new| (old, new, new.len() % 2 == 0))) {
            let spelt =
                line("code edit", json!({"path": "it's a", "oldText": old, "newText": new, "all": all}));
            assert_eq!(
                Line::call(&spelt.unwrap(), &Dialect::default()).unwrap().request,
                Request::Edit { path: "it's a".into(), old: old.to_string(), new: new.into(), all }
            );
        }
    }

    #[test]
    fn what_no_line_can_say_is_refused() {
        for (command, fields, fault) in [
            ("code edit", json!({"path": "a", "oldText": "a\n=======\nb", "newText": ""}), "send a patch"),
            ("code edit", json!({"path": "a", "oldText": "a\r\nb", "newText": ""}), "send a patch"),
            ("code write", json!({"path": "a\nb", "content": "c"}), "cannot reach `code write` unchanged"),
            ("code read", json!({"file": "a"}), "There is no field `file`. It takes: path, lines."),
            ("code read", json!({"path": ["a"]}), "`path` must be a string."),
            ("code read", json!({}), "The path is missing."),
        ] {
            let refusal = line(command, fields).unwrap_err();
            assert!(refusal.contains(fault), "{refusal}");
        }
    }
}
