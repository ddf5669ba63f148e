//! The Kit v3 descriptor of Docker Sandboxes. It is read strictly: a misspelt key would be a policy that is not there.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::Fault;
use super::fields::{decode, malformed, variable};
use super::grants::{Capability, Grants};
use crate::base::text::without_bom;

/// Fields that only describe a Kit, or relate it to others. Here each Kit runs alone.
const DESCRIPTIVE: [&str; 10] = [
    "displayName",
    "author",
    "description",
    "sourceUrl",
    "iconUrl",
    "version",
    "licenses",
    "provides",
    "integrates",
    "conflicts",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Descriptor {
    pub grants: Grants,
    pub recipe: Recipe,
    pub build_arguments: Vec<(String, String)>,
}

/// How a source directory becomes an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// `<stem>.dockerfile`, beside `<stem>.yaml`.
    Companion,
    /// A path inside the directory.
    File(String),
    Inline(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Document {
    schema_version: Value,
    kind: String,
    #[serde(default)]
    requires: Vec<String>,
    #[serde(default)]
    capabilities: Vec<Capability>,
    build: Option<String>,
    dockerfile: Option<String>,
    /// In a published workload, only a record of what was merged into it.
    #[serde(rename = "kits")]
    _kits: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Argument {
    default: Option<String>,
    #[serde(default)]
    required: bool,
    env: Option<String>,
    build_arg: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(rename = "enum")]
    _choices: Option<Vec<String>>,
    #[serde(rename = "pattern")]
    _pattern: Option<String>,
}

type Arguments = BTreeMap<String, Argument>;

impl Descriptor {
    /// `text` is YAML, or the JSON of a published Kit.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        // By way of YAML's own value, which refuses a key that is there twice.
        let yaml: serde_yaml_ng::Value = serde_yaml_ng::from_str(without_bom(text)).map_err(malformed)?;
        let Value::Object(mut fields) = serde_json::to_value(yaml).map_err(malformed)? else {
            return Err(malformed("it is not a map of fields"));
        };
        fields.retain(|name, _| !DESCRIPTIVE.contains(&name.as_str()));
        let arguments: Option<Arguments> = decode("args", fields.remove("args").unwrap_or_default())?;
        let arguments = arguments.unwrap_or_default();
        if let Some((name, _)) = arguments.iter().find(|(_, argument)| argument.required) {
            return Err(malformed(format!("args.{name} needs a value, and Marina gives only defaults")));
        }
        let mut document = Value::Object(fields);
        let reference = Regex::new(r"\$\{\{\s*kit\.args\.(\w+)\s*\}\}").map_err(malformed)?;
        expand(&mut document, &arguments, &reference)?;
        let document: Document = decode("", document)?;
        document.require_lone_workload()?;
        let values = |target: fn(&Argument) -> &Option<String>| -> Result<Vec<_>, Fault> {
            let given = arguments.values().filter_map(|one| target(one).clone().zip(one.default.clone()));
            given.map(|(name, value)| Ok((variable(name)?, value))).collect()
        };
        Ok(Self {
            recipe: document.recipe()?,
            grants: Grants::of(document.capabilities, values(|argument| &argument.env)?)?,
            build_arguments: values(|argument| &argument.build_arg)?,
        })
    }
}

impl Document {
    fn require_lone_workload(&self) -> Result<(), Fault> {
        if self.schema_version != "3" && self.schema_version != 3 {
            return Err(malformed(format!(
                "schemaVersion is {}, and Marina reads \"3\"",
                self.schema_version
            )));
        }
        if !["workload", "sandbox"].contains(&self.kind.as_str()) {
            return Err(malformed(format!("its kind is `{}`, and only a `workload` can run", self.kind)));
        }
        self.requires.first().map_or(Ok(()), |other| {
            Err(malformed(format!("it requires `{other}` of another Kit, and here each Kit runs alone")))
        })
    }

    fn recipe(&self) -> Result<Recipe, Fault> {
        match (&self.build, &self.dockerfile) {
            (None, None) => Ok(Recipe::Companion),
            (Some(text), None) => Ok(Recipe::Inline(text.clone())),
            (None, Some(path)) if path.starts_with('/') || path.split('/').any(|part| part == "..") => {
                Err(malformed(format!("its dockerfile, `{path}`, is outside its directory")))
            }
            (None, Some(path)) => Ok(Recipe::File(path.clone())),
            (Some(_), Some(_)) => Err(malformed("it has both `build` and `dockerfile`")),
        }
    }
}

/// Puts each argument's default in place of its references.
fn expand(value: &mut Value, arguments: &Arguments, reference: &Regex) -> Result<(), Fault> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, arguments, reference)),
        Value::Object(fields) => fields.values_mut().try_for_each(|item| expand(item, arguments, reference)),
        Value::String(text) => {
            let default = |found: &Captures| arguments.get(&found[1]).and_then(|known| known.default.clone());
            if let Some(found) = reference.captures_iter(text).find(|found| default(found).is_none()) {
                return Err(malformed(format!("it refers to args.{}, which has no default", &found[1])));
            }
            *text = reference.replace_all(text, |found: &Captures| default(found).unwrap_or_default()).into();
            Ok(())
        }
        _ => Ok(()),
    }
}
