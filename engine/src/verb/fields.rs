//! A verb's fields: how each is typed in a line, and how its JSON becomes a typed argument.

use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use strum::VariantNames;

use crate::base::gate::Gate;
use crate::base::ids::{Label, TaskId, ThreadId};
use crate::base::limits;
use crate::base::refusal::Refusal;
use crate::base::text::headline;
use crate::project::source::LineRange;
use crate::session::{Driver, Kind, Reference};

/// A call's arguments by name. A typed line, a tool call and a `call` frame all become these.
pub type Fields = Map<String, Value>;

/// Why fields did not make a request.
pub(super) enum Fault {
    /// The fields have the wrong form, so the usage is shown with this.
    Form(String),
    Refused(Refusal),
}

impl<T: Into<Refusal>> From<T> for Fault {
    fn from(refusal: T) -> Self {
        Self::Refused(refusal.into())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Param {
    /// The name in a call.
    pub(super) field: String,
    /// How the usage shows the value.
    pub(super) label: &'static str,
    /// What a model is told of the field.
    pub(super) about: Option<&'static str>,
    pub(super) form: Form,
    pub(super) required: bool,
    /// An empty text is a value here. Elsewhere it stands for none.
    pub(super) may_be_empty: bool,
    /// The text is trimmed, and refused if it then has more bytes than this.
    pub(super) limit_bytes: Option<usize>,
    json_schema: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// One word, which quotes may widen.
    Word,
    /// `field:value`, before any `--`.
    Option,
    /// An `Option` with another key than the field's name.
    Keyed(&'static str),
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
    /// Only in a call, and never in a line.
    Unspelt,
}

macro_rules! forms {
    ($($name:ident: $form:ident),*) => {$(
        pub(super) fn $name(label: &'static str) -> Param {
            Param::new(Form::$form, label)
        }
    )*};
}

forms!(word: Word, option: Option, dashed: Dashed, switch: Switch, words: Words, flag: Flag, line: Line);
forms!(range: Range, rest: Text, body: Body, unspelt: Unspelt);

/// All the rest, within the limit for a text.
pub(super) fn text(label: &'static str) -> Param {
    rest(label).up_to(limits::TEXT_BYTES)
}

/// All the rest, within the limit for what residents say to each other.
pub(super) fn message(label: &'static str) -> Param {
    rest(label).up_to(limits::MESSAGE_BYTES)
}

impl Param {
    pub(super) fn new(form: Form, label: &'static str) -> Self {
        let (field, json_schema) = (String::new(), String::json_schema);
        Self {
            field,
            label,
            about: None,
            form,
            required: false,
            may_be_empty: false,
            limit_bytes: None,
            json_schema,
        }
    }

    /// Gives the parameter its name and its type, which says whether it is required.
    pub(super) fn of<T: Field>(self, name: &str) -> Self {
        Self {
            field: json_name(name),
            required: T::if_absent().is_none(),
            json_schema: T::Json::json_schema,
            ..self
        }
    }

    pub(super) fn optional(self, name: &str) -> Self {
        self.of::<Option<String>>(name)
    }

    pub(super) fn up_to(self, bytes: usize) -> Self {
        Self { limit_bytes: Some(bytes), ..self }
    }

    pub(super) fn about(self, about: &'static str) -> Self {
        Self { about: Some(about), ..self }
    }

    pub(super) fn or_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    pub(super) fn is_dashed(&self) -> bool {
        matches!(self.form, Form::Dashed | Form::Switch)
    }

    /// For an option, what stands before its colon.
    pub(super) fn key(&self) -> Option<&str> {
        match self.form {
            Form::Option => Some(&self.field),
            Form::Keyed(key) => Some(key),
            _ => None,
        }
    }

    pub(super) fn schema(&self) -> Value {
        let mut schema = (self.json_schema)(&mut SchemaGenerator::default());
        schema.insert("description".to_owned(), self.about.unwrap_or(self.label).into());
        schema.to_value()
    }

    pub(super) fn syntax(&self) -> String {
        let label = self.key().map_or(self.label.to_owned(), |key| format!("{key}:{}", self.label));
        match (self.form, self.required) {
            (Form::Unspelt, _) => String::new(),
            (Form::Option | Form::Keyed(_), true) => format!(" {label}"),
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

/// A type that one field is read as. serde reads the field's `Json`, and schemars describes that.
pub(super) trait Field: Sized {
    type Json: DeserializeOwned + JsonSchema;
    /// `Json` in words, for a refusal.
    const EXPECTED: &str = "a string";

    fn from_json(json: Self::Json) -> Result<Self, Fault>;

    /// `None` makes the field required.
    fn if_absent() -> Option<Self> {
        None
    }
}

/// A [`Field`] that is a string in JSON.
pub(super) trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, Fault>;
}

/// A type that several fields make together.
pub(super) trait Group: Sized {
    fn params() -> Vec<Param>;
    fn read(given: &Given) -> Result<Self, Fault>;
}

pub(super) struct Given<'a>(pub(super) &'a Fields);

impl Given<'_> {
    pub(super) fn get<T: Field>(&self, name: &str) -> Result<T, Fault> {
        let name = json_name(name);
        match self.0.get(&name).map(T::Json::deserialize) {
            Some(Ok(json)) => T::from_json(json),
            Some(Err(_)) => Err(Fault::Form(format!("`{name}` must be {}.", T::EXPECTED))),
            None => T::if_absent().ok_or_else(|| Fault::Form(format!("The {name} is missing."))),
        }
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|value| value.as_str().map_or(value.to_string(), str::to_owned))
    }
}

impl<T: FromText> Field for T {
    type Json = String;

    fn from_json(json: String) -> Result<Self, Fault> {
        T::from_text(&json)
    }
}

impl<T: Field> Field for Option<T> {
    type Json = T::Json;
    const EXPECTED: &str = T::EXPECTED;

    fn from_json(json: T::Json) -> Result<Self, Fault> {
        T::from_json(json).map(Some)
    }

    fn if_absent() -> Option<Self> {
        Some(None)
    }
}

impl Field for bool {
    type Json = Self;
    const EXPECTED: &str = "true or false";

    fn from_json(json: Self) -> Result<Self, Fault> {
        Ok(json)
    }

    fn if_absent() -> Option<Self> {
        Some(false)
    }
}

impl Field for Vec<String> {
    type Json = Self;
    const EXPECTED: &str = "a list of strings";

    fn from_json(json: Self) -> Result<Self, Fault> {
        within(limits::TEXT_BYTES, &json.concat())?;
        Ok(json.into_iter().filter(|text| !text.trim().is_empty()).collect())
    }

    fn if_absent() -> Option<Self> {
        Some(Self::new())
    }
}

/// Implements [`FromText`] for each type, by the expression after its arrow.
macro_rules! from_text {
    ($text:ident: $($($type:ty),+ => $read:expr;)+) => {$($(
        impl crate::verb::fields::FromText for $type {
            fn from_text($text: &str) -> Result<Self, crate::verb::fields::Fault> { $read }
        }
    )+)+};
}
pub(super) use from_text;

/// Declares enums whose variants are typed as words, such as `may-change`.
macro_rules! choices {
    ($($public:vis $name:ident { $($variant:ident),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        $public enum $name { $($variant),+ }

        crate::verb::fields::from_text! { text: $name => crate::verb::fields::choice(text); }
    )+};
}
pub(super) use choices;

/// A name for something, cut to one short line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Title(pub String);

from_text! { text:
    Title => Ok(Self(headline(text, limits::TITLE_CHARS)));
    String => Ok(text.to_owned());
    u64, usize => text.trim_start_matches('#').parse().map_err(|_| not(text, "a number"));
    TaskId, ThreadId => u64::from_text(text).map(Self);
    Label => Ok(Self::parse(text.trim_start_matches('#'))?);
    Reference => Ok(Self::parse(text));
    LineRange => line_range(text).ok_or_else(|| not(text, "a range of lines, such as 10-40"));
    Kind, Driver, Gate => choice(text);
}

/// One of an enum's names.
pub(super) fn choice<T: FromStr + VariantNames>(text: &str) -> Result<T, Fault> {
    text.parse().map_err(|_| not(text, &format!("one of: {}", T::VARIANTS.join(", "))))
}

/// The fault of a text that is not what was `expected`.
pub(super) fn not(text: &str, expected: &str) -> Fault {
    Fault::Form(format!("`{}` is not {expected}.", headline(text, 40)))
}

fn line_range(text: &str) -> Option<LineRange> {
    let (first, last) = text.split_once('-').unwrap_or((text, ""));
    let first = first.trim().parse().ok().filter(|&first| first > 0)?;
    let last =
        if last.is_empty() { None } else { Some(last.trim().parse().ok().filter(|&last| last >= first)?) };
    Some(LineRange { first, last })
}

/// `artifact_id` is `artifactId` in a call, and `r#type` is `type`.
fn json_name(name: &str) -> String {
    heck::AsLowerCamelCase(name.trim_start_matches("r#")).to_string()
}

/// The first word of the first line, and all that follows it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches([' ', '\t']);
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

pub(super) fn within(limit_bytes: usize, text: &str) -> Result<&str, Refusal> {
    if text.len() > limit_bytes {
        return Err(Refusal::TooLong { what: "The text", limit: format!("{} KiB", limit_bytes >> 10) });
    }
    Ok(text)
}
