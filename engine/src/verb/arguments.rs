//! The grammar of a verb's arguments. A typed line and a tool call both become named fields.

use std::collections::BTreeMap;
use std::str::FromStr;

use strum::VariantNames;

use super::{Fault, nearest};
use crate::base::ids::Label;
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::headline;

#[derive(Debug)]
pub(super) struct Param {
    /// Its name in a tool call.
    pub(super) field: &'static str,
    /// How the usage shows it.
    pub(super) label: &'static str,
    pub(super) form: Form,
    pub(super) required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// One word, which quotes may widen.
    Word,
    /// `key:value`, before any `--`.
    Option(&'static str),
    /// `--field value`. A verb that has this or a `Switch` reads its line as a shell's programs do.
    Dashed,
    /// `--field`, present or not.
    Switch,
    /// One or more words, beside `Dashed` options. The field has them on a line each.
    Words,
    /// A fixed last word, present or not.
    Flag,
    /// The rest of the first line, without quotes that enclose all of it.
    Line,
    /// Line numbers after a `Line`, set off by a colon or a space.
    Range,
    /// All the rest, as typed.
    Text,
    /// The lines after the first.
    Body,
    /// Only in a tool call. A line says the same with another verb of the family.
    Field,
}

impl Param {
    pub(super) fn is_dashed(&self) -> bool {
        matches!(self.form, Form::Dashed | Form::Switch)
    }

    pub(super) fn json_type(&self) -> &'static str {
        if matches!(self.form, Form::Flag | Form::Switch) { "boolean" } else { "string" }
    }

    pub(super) fn syntax(&self) -> String {
        let label = self.label;
        match (self.form, self.required) {
            (Form::Field, _) => String::new(),
            (Form::Option(key), true) => format!(" {key}:{label}"),
            (Form::Option(key), false) => format!(" [{key}:{label}]"),
            (Form::Dashed, _) => format!(" [--{} {label}]", self.field),
            (Form::Switch, _) => format!(" [--{}]", self.field),
            (Form::Words, _) => format!(" <{label}>…"),
            (Form::Body, true) => format!(" ⏎ <{label}>"),
            (Form::Body, false) => format!(" [⏎ {label}]"),
            (_, true) => format!(" <{label}>"),
            (_, false) => format!(" [{label}]"),
        }
    }
}

#[derive(Default)]
pub(super) struct Arguments(pub(super) BTreeMap<&'static str, String>);

impl Arguments {
    pub(super) fn from_text(params: &'static [Param], text: &str) -> Result<Self, Fault> {
        if params.iter().any(Param::is_dashed) {
            return Self::from_dashed(params, text)?.require(params, |param| param.label);
        }
        let mut arguments = Self::default();
        let of_form = |form| params.iter().find(|param| param.form == form);
        let (header, body) = match of_form(Form::Text) {
            Some(_) => (text, ""),
            None => text.split_once('\n').unwrap_or((text, "")),
        };
        match of_form(Form::Body) {
            Some(param) => arguments.set(param, body),
            None if body.trim().is_empty() => {}
            None => return Err(Fault::Form("It takes one line.".to_owned())),
        }
        let header = arguments.take_options(params, header)?;
        let mut rest = header.trim();
        if let Some(param) = of_form(Form::Range)
            && let Some((before, range)) = split_range(rest)
        {
            arguments.set(param, range);
            rest = before;
        }
        for param in params {
            let (word, after) = quoted_word(rest);
            match param.form {
                Form::Flag if word != param.label => continue,
                Form::Word | Form::Flag if !rest.is_empty() => {
                    arguments.0.insert(param.field, word);
                    rest = after;
                }
                Form::Line if after.is_empty() => arguments.set(param, &word),
                Form::Line | Form::Text => arguments.set(param, rest),
                _ => continue,
            }
            if matches!(param.form, Form::Line | Form::Text) {
                rest = "";
            }
        }
        if !rest.is_empty() {
            return Err(Fault::Form(format!("`{}` was not expected.", headline(rest, 40))));
        }
        arguments.require(params, |param| match param.form {
            Form::Option(key) => key,
            Form::Word if param.label.contains('|') => param.field,
            _ => param.label,
        })
    }

    /// The text begins after `--`, or else with the first word that nothing else takes.
    fn from_dashed(params: &'static [Param], text: &str) -> Result<Self, Fault> {
        let (mut arguments, mut rest) = (Self::default(), text.trim());
        while !rest.is_empty() {
            let (word, after) = quoted_word(rest);
            let is_next = |param: &&Param| match param.form {
                Form::Word => !arguments.0.contains_key(param.field),
                form => form == Form::Words,
            };
            rest = match (
                word.strip_prefix("--").filter(|_| rest.starts_with("--")),
                params.iter().find(is_next),
            ) {
                (Some(""), _) => return arguments.ending_in(params, after),
                (Some(name), _) => arguments.take_dashed(params, name, after)?,
                (None, Some(param)) => {
                    let words =
                        arguments.optional(param.field).map_or(word.clone(), |so_far| so_far + "\n" + &word);
                    arguments.0.insert(param.field, words);
                    after
                }
                (None, None) => return arguments.ending_in(params, rest),
            };
        }
        Ok(arguments)
    }

    fn take_dashed<'a>(&mut self, params: &[Param], name: &str, after: &'a str) -> Result<&'a str, Fault> {
        let param = params.iter().find(|param| param.is_dashed() && param.field.eq_ignore_ascii_case(name));
        let param =
            param.ok_or_else(|| Fault::Form(format!("Unknown option `--{}`.", headline(name, 40))))?;
        let (value, rest) =
            if param.form == Form::Switch { (param.label.to_owned(), after) } else { quoted_word(after) };
        if value.is_empty() || param.form == Form::Dashed && after.starts_with("--") {
            return Err(Fault::Form(format!("`--{}` needs a value.", param.field)));
        }
        self.set(param, &value);
        Ok(rest)
    }

    fn ending_in(mut self, params: &[Param], text: &str) -> Result<Self, Fault> {
        match params.iter().find(|param| param.form == Form::Text) {
            Some(param) => self.set(param, text),
            None if text.is_empty() => {}
            None => return Err(Fault::Form(format!("`{}` was not expected.", headline(text, 40)))),
        }
        Ok(self)
    }

    /// Takes out the options and returns what is left. Free text ends them, since it may hold anything.
    fn take_options(&mut self, params: &'static [Param], header: &str) -> Result<String, Fault> {
        let options = || {
            params.iter().filter_map(|param| {
                if let Form::Option(key) = param.form { Some((key, param)) } else { None }
            })
        };
        if options().next().is_none() {
            return Ok(header.to_owned());
        }
        let only_leading = params.iter().any(|param| param.form == Form::Text);
        let is_marked = header.split_whitespace().find(|word| !word.contains(':')) == Some("--");
        // Where text may follow, `a:b` is a mistyped option only if it is near one or comes before `--`.
        let is_stray = |key: &str| {
            if only_leading {
                is_marked || nearest(key, options().map(|(key, _)| key)).is_some()
            } else {
                let prefix = format!("|{}:", key.trim_start_matches(['"', '\'']));
                params.iter().all(|param| param.form != Form::Line && !param.label.contains(&prefix))
            }
        };
        let (mut kept, mut rest) = (String::new(), header.trim_start());
        while !rest.is_empty() {
            let (word, after) = first_word(rest);
            if word == "--" {
                return Ok(kept + after);
            }
            let (key, value) =
                rest.split_once(':').filter(|(key, _)| key.len() < word.len()).unwrap_or_default();
            let has_value = value.starts_with(|c: char| !c.is_whitespace());
            if let Some((_, param)) =
                options().find(|(known, _)| has_value && known.eq_ignore_ascii_case(key))
            {
                let (value, after) = quoted_word(value);
                self.set(param, &value);
                rest = after;
            } else if has_value && is_stray(key) {
                let known: Vec<String> = options().map(|(key, _)| format!("{key}:")).collect();
                return Err(Fault::Form(format!(
                    "Unknown option `{}:`. Use {}.",
                    headline(key, 40),
                    known.join(" ")
                )));
            } else if only_leading {
                break;
            } else {
                let after = after.trim_start();
                kept.push_str(rest.strip_suffix(after).unwrap_or(word));
                rest = after;
            }
        }
        Ok(kept + rest)
    }

    fn set(&mut self, param: &Param, value: &str) {
        if !value.is_empty() {
            self.0.insert(param.field, value.to_owned());
        }
    }

    pub(super) fn require(self, params: &[Param], name: fn(&Param) -> &'static str) -> Result<Self, Fault> {
        match params.iter().find(|param| param.required && !self.0.contains_key(param.field)) {
            Some(param) => Err(Fault::Form(format!("The {} is missing.", name(param)))),
            None => Ok(self),
        }
    }

    pub(super) fn optional(&self, field: &str) -> Option<String> {
        self.0.get(field).cloned()
    }

    /// Empty if absent.
    pub(super) fn string(&self, field: &str) -> String {
        self.optional(field).unwrap_or_default()
    }

    /// The `text` field, within its limit.
    pub(super) fn text(&self) -> Result<String, Refusal> {
        bounded(self.0.get("text").map_or("", |text| text.trim()))
    }

    /// The `text` field, within the limit for what residents say to each other.
    pub(super) fn message(&self) -> Result<String, Refusal> {
        match self.0.get("text").map_or("", |text| text.trim()) {
            text if text.len() <= limits::MESSAGE_BYTES => Ok(text.to_owned()),
            _ => Err(Refusal::TooLong {
                what: "The text",
                limit: format!("{} KiB", limits::MESSAGE_BYTES >> 10),
            }),
        }
    }

    pub(super) fn required_choice<T: FromStr + VariantNames>(&self, field: &str) -> Result<T, Fault> {
        self.choice(field)?.ok_or_else(|| Fault::Form(format!("The {field} is missing.")))
    }

    pub(super) fn title(&self, default: &str) -> String {
        headline(self.0.get("title").map_or(default, String::as_str), limits::TITLE_CHARS)
    }

    pub(super) fn choice<T: FromStr + VariantNames>(&self, field: &str) -> Result<Option<T>, Fault> {
        let unknown = |value| {
            Fault::Form(format!("`{}` is not one of: {}.", headline(value, 40), T::VARIANTS.join(", ")))
        };
        self.0.get(field).map(|value| value.parse().map_err(|_| unknown(value))).transpose()
    }
}

pub(super) fn bounded(text: &str) -> Result<String, Refusal> {
    if text.len() > limits::TEXT_BYTES {
        return Err(Refusal::TooLong {
            what: "The text",
            limit: format!("{} KiB", limits::TEXT_BYTES >> 10),
        });
    }
    Ok(text.to_owned())
}

/// The first word of the first line, and all that follows it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches([' ', '\t']);
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// Like [`first_word`], but a quote at its start reaches to the same quote at the end of a word.
/// Other quotes are ordinary characters, as in "don't".
fn quoted_word(text: &str) -> (String, &str) {
    for quote in ['"', '\''] {
        let Some(inner) = text.strip_prefix(quote) else { continue };
        for (at, _) in inner.match_indices(quote) {
            let (word, closing) = inner.split_at(at);
            let after = closing.strip_prefix(quote).unwrap_or_default();
            if after.is_empty() || after.starts_with(char::is_whitespace) {
                return (word.to_owned(), after.trim_start());
            }
        }
    }
    let (word, after) = first_word(text);
    (word.to_owned(), after.trim_start())
}

fn split_range(text: &str) -> Option<(&str, &str)> {
    let (before, range) = text.rsplit_once([':', ' '])?;
    let is_range = range.starts_with(|c: char| c.is_ascii_digit())
        && range.chars().all(|c| c.is_ascii_digit() || c == '-');
    is_range.then(|| (before.trim_end(), range))
}

impl Label {
    pub(crate) fn parse(text: &str) -> Result<Self, Refusal> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_plain && (1..=40).contains(&text.len()) {
            Ok(Self(text.to_lowercase()))
        } else {
            Err(Refusal::BadLabel(headline(text, 40)))
        }
    }
}
