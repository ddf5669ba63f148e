//! The Kit v3 descriptor of Docker Sandboxes. It is read strictly: a misspelt key would be a policy that is not there.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::fields::{decode, expand, malformed, variable};
use super::grants::Grants;
use super::{Fault, Limits};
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

/// The fields that are read. `kits` is, in a published workload, only a record of what was merged into it.
const READ: [&str; 7] = ["schemaVersion", "kind", "requires", "capabilities", "build", "dockerfile", "kits"];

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
#[serde(rename_all = "camelCase")]
struct Document {
    schema_version: Value,
    kind: String,
    #[serde(default)]
    requires: Vec<String>,
    #[serde(default)]
    capabilities: Vec<Value>,
    build: Option<String>,
    dockerfile: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Argument {
    default: Option<Value>,
    #[serde(default)]
    required: bool,
    env: Option<String>,
    build_arg: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(rename = "enum")]
    _choices: Option<Vec<Value>>,
    #[serde(rename = "pattern")]
    _pattern: Option<String>,
}

type Arguments = BTreeMap<String, Argument>;

impl Descriptor {
    /// `text` is YAML, or the JSON of a published Kit. `has_secret` says which services have one.
    pub fn parse(text: &str, has_secret: &dyn Fn(&str) -> bool, most: Limits) -> Result<Self, Fault> {
        // By way of YAML's own value, which refuses a key that is there twice.
        let yaml: serde_yaml_ng::Value = serde_yaml_ng::from_str(without_bom(text)).map_err(malformed)?;
        let Value::Object(mut fields) = serde_json::to_value(yaml).map_err(malformed)? else {
            return Err(malformed("it is not a map of fields"));
        };
        fields.retain(|name, _| !DESCRIPTIVE.contains(&name.as_str()));
        let arguments: Option<Arguments> = decode("args", fields.remove("args").unwrap_or_default())?;
        let unknown = fields.keys().filter(|name| !READ.contains(&name.as_str()));
        let mut faults: Vec<Fault> =
            unknown.map(|name| malformed(format!("unknown field `{name}`"))).collect();
        let (arguments, mut document) = (arguments.unwrap_or_default(), Value::Object(fields));
        let mut unset = expand(&mut document, "args", &|name| arguments.get(name)?.value())?;
        unset
            .extend(arguments.iter().filter(|(_, argument)| argument.required).map(|(name, _)| name.clone()));
        let needed = |name| malformed(format!("args.{name} needs a value, and Marina gives only defaults"));
        faults.extend(unset.into_iter().map(needed));

        let document: Document = match decode("", document) {
            Ok(document) => document,
            Err(fault) => return Err(Fault::Several(faults.into_iter().chain([fault]).collect())),
        };
        faults.extend(document.unless_lone_workload());
        let mut values = |target: fn(&Argument) -> &Option<String>| -> Vec<(String, String)> {
            let given: Vec<_> =
                arguments.values().filter_map(|one| target(one).clone().zip(one.value())).collect();
            faults.extend(given.iter().filter_map(|(name, _)| variable(name.clone()).err()));
            given
        };
        let (environment, build_arguments) = (values(|one| &one.env), values(|one| &one.build_arg));
        let recipe = document.recipe();
        faults.extend(recipe.clone().err());
        let grants = Grants::of(document.capabilities, environment, has_secret, &mut faults);
        faults.extend(grants.limits(most).err());
        Fault::unless_none(faults)?;
        Ok(Self { grants, recipe: recipe?, build_arguments })
    }

    /// The descriptor that a Dockerfile holds in the indented comments under `# kit:`.
    pub fn comment_in(dockerfile: &str) -> Option<String> {
        let mut lines = without_bom(dockerfile).lines().map(str::trim_end);
        let before = lines.position(|line| line == "# kit:")?;
        let block = lines.map_while(|line| line.strip_prefix('#'));
        let block = block.take_while(|line| line.is_empty() || line.starts_with("  "));
        // Empty lines stand for those before the block, so that a fault names the Dockerfile's own line.
        Some("\n".repeat(before + 1) + &block.map(|line| format!("{line}\n")).collect::<String>())
    }
}

impl Argument {
    fn value(&self) -> Option<String> {
        self.default.as_ref().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

impl Document {
    fn unless_lone_workload(&self) -> Vec<Fault> {
        let mut problems = Vec::new();
        if self.schema_version != "3" && self.schema_version != 3 {
            problems.push(format!("schemaVersion is {}, and Marina reads \"3\"", self.schema_version));
        }
        if !["workload", "sandbox"].contains(&self.kind.as_str()) {
            problems.push(format!("its kind is `{}`, and only a `workload` can run", self.kind));
        }
        let alone = |other| format!("it requires `{other}` of another Kit, and here each Kit runs alone");
        problems.into_iter().chain(self.requires.iter().map(alone)).map(malformed).collect()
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
