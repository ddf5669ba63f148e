//! What the families' replies share: toned text, and the words and JSON for diffs, checks, artifacts and evidence.

pub mod artifacts;
pub mod checks;
pub mod diffs;
mod document;
pub mod evidence;
mod result;

pub use self::artifacts::Opened;
pub use self::checks::{ChecklistJson, ProofJson, ReachJson};
pub use self::diffs::{FileJson, diff_text};
pub use self::document::{Document, Tone};
pub use self::evidence::{AssumptionJson, ForcedJson, SpendJson, way_forward};
pub use self::result::{Outcome, ResultJson};
use crate::base::aggregate::Timestamp;
use crate::base::text::count;

/// What stands before the verdict in an attempt's account. A terminal finds that line by it.
pub const VERDICT_LABEL: &str = "Verification";
/// What stands before a list of commands to go on with. A terminal shortens those to its slash commands.
pub const NEXT_LABEL: &str = "Next:";

/// A family's replies. Serialised, each is its command's JSON `data`.
pub(super) trait Answer {
    fn is_ok(&self) -> bool;
    fn text(&self) -> Document;
}

/// Declares a family's replies, as an enum whose variants are JSON objects.
macro_rules! replies {
    ($name:ident; $($variants:tt)*) => {
        #[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(untagged, rename_all_fields = "camelCase")]
        pub enum $name { $($variants)* }
    };
}
pub(super) use replies;

/// Declares a JSON object, with a function `of` that gives each field its value. After `impl T as`, the object
/// is also how `T` is serialised.
macro_rules! view {
    ($(#[$doc:meta])* impl $whole:ident as $name:ident($given:pat) $fields:tt) => {
        view! { $(#[$doc])* $name($given => &$whole) $fields }

        impl serde::Serialize for $whole {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> { $name::of(self).serialize(to) }
        }
        impl schemars::JsonSchema for $whole {
            fn schema_name() -> std::borrow::Cow<'static, str> { stringify!($whole).into() }
            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema { $name::json_schema(generator) }
        }
    };
    ($(#[$doc:meta])* $name:ident($($given:pat => $kind:ty),+) { $($(#[$meta:meta])* $field:ident: $type:ty = $value:expr,)+ }) => {
        #[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
        $(#[$doc])*
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $type,)+ }

        impl $name {
            pub fn of($($given: $kind),+) -> Self { Self { $($field: $value,)+ } }
        }
    };
}
pub(super) use view;

pub(super) fn quiet(text: impl Into<String>) -> Document {
    Document::of(Tone::Quiet, text)
}

pub(super) fn warning(text: impl Into<String>) -> Document {
    Document::of(Tone::Warning, text)
}

pub(super) fn plain(text: impl Into<String>) -> Document {
    Document::of(Tone::Plain, text)
}

/// The line above a list of which `omitted` older rows are left out.
pub(super) fn older(omitted: usize) -> Document {
    if omitted > 0 { quiet(format!("… {omitted} older ones are not listed.")) } else { Document::default() }
}

pub(super) fn time(at: Timestamp) -> String {
    chrono::DateTime::from_timestamp_millis(at.0).unwrap_or_default().format("%Y-%m-%d %H:%M:%SZ").to_string()
}

pub(super) fn age(then: Timestamp, now: Timestamp) -> String {
    let minutes = now.ms_since(then) / 60_000;
    match minutes {
        0 => "just now".to_owned(),
        1..60 => format!("{} ago", count(minutes, "minute")),
        60..1440 => format!("{} ago", count(minutes / 60, "hour")),
        _ => format!("{} ago", count(minutes / 1440, "day")),
    }
}

pub(super) fn seconds(ms: u64) -> String {
    format!("{}.{}s", ms / 1000, ms % 1000 / 100)
}

/// Later lines are indented, so that a message cannot pass for someone else's.
pub(super) fn spoken(speaker: impl std::fmt::Display, text: &str) -> String {
    format!("{speaker}: {}", text.replace('\n', "\n    "))
}
