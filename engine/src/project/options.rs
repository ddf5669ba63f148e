//! How a verification is to be run: its scope, its budget, its type check and its dependencies.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub scope: Scope,
    /// The time that the whole suite may take.
    pub budget_ms: Option<u64>,
    pub typecheck: Typecheck,
    pub dependencies: Dependencies,
}

/// The options that a command or the operator named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    pub scope: Option<Scope>,
    pub budget_ms: Option<u64>,
    pub typecheck: Option<Typecheck>,
    pub dependencies: Option<Dependencies>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Scope {
    /// The tests relevant to the change, or the whole suite if there are none.
    #[default]
    Auto,
    Changed,
    Full,
    #[strum(serialize = "changed+full")]
    ChangedThenFull,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Typecheck {
    /// Run the type checker if the project configures one.
    #[default]
    #[strum(to_string = "auto", serialize = "on")]
    Auto,
    Off,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Dependencies {
    /// Probe the environment, and install nothing.
    #[default]
    Check,
    /// Do not even probe.
    None,
    /// Install locked dependencies with the lockfile's manager, where that can be isolated.
    Auto,
    Npm,
    Bun,
    Pnpm,
    Yarn,
    Uv,
    Pip,
}

impl Dependencies {
    pub fn installs(self) -> bool {
        !matches!(self, Self::Check | Self::None)
    }
}

impl Choices {
    /// Each is also an operator's default, as `MARINA_CODE_VERIFY_<NAME>`.
    pub const NAMES: [&str; 4] = ["scope", "budget", "typecheck", "dependencies"];

    /// A bad value gives the option's name and what it may be.
    pub fn parse(value_of: impl Fn(&'static str) -> Option<String>) -> Result<Self, (&'static str, String)> {
        fn pick<T: FromStr + VariantNames>(
            name: &'static str,
            value: Option<String>,
        ) -> Result<Option<T>, (&'static str, String)> {
            value.map(|value| choice(&value).map_err(|expected| (name, expected))).transpose()
        }
        let [scope, budget, typecheck, dependencies] = Self::NAMES;
        let duration = |text: String| {
            duration_ms(&text).ok_or((budget, "a time up to a day, such as 90s or 10m".to_owned()))
        };
        Ok(Self {
            scope: pick(scope, value_of(scope))?,
            budget_ms: value_of(budget).map(duration).transpose()?,
            typecheck: pick(typecheck, value_of(typecheck))?,
            dependencies: pick(dependencies, value_of(dependencies))?,
        })
    }
}

/// The one grammar for durations. In lower case, so that `10M` is not ten months.
pub(crate) fn duration_ms(text: &str) -> Option<u64> {
    let ms = u64::try_from(humantime::parse_duration(&text.to_lowercase()).ok()?.as_millis()).ok()?;
    (1..=24 * 3_600_000).contains(&ms).then_some(ms)
}

/// As they would be typed, each after a space. Defaults are left out.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usual = Self::default();
        let values = [
            (self.scope != usual.scope).then(|| self.scope.to_string()),
            self.budget_ms
                .map(|ms| humantime::format_duration(Duration::from_millis(ms)).to_string().replace(' ', "")),
            (self.typecheck != usual.typecheck).then(|| self.typecheck.to_string()),
            (self.dependencies != usual.dependencies).then(|| self.dependencies.to_string()),
        ];
        let mut named = Choices::NAMES.iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
        named.try_for_each(|(name, value)| write!(f, " {name}:{value}"))
    }
}

impl Options {
    /// Whether they check at least as much as `required`.
    pub(crate) fn cover(self, required: Self) -> bool {
        let scope =
            self.scope == required.scope || matches!(self.scope, Scope::Full | Scope::ChangedThenFull);
        scope && (self.typecheck == required.typecheck || self.typecheck == Typecheck::Auto)
    }

    #[must_use]
    pub fn with(self, choices: Choices) -> Self {
        Self {
            scope: choices.scope.unwrap_or(self.scope),
            budget_ms: choices.budget_ms.or(self.budget_ms),
            typecheck: choices.typecheck.unwrap_or(self.typecheck),
            dependencies: choices.dependencies.unwrap_or(self.dependencies),
        }
    }
}

/// One of the names of an enum. The error says what was expected.
pub fn choice<T: FromStr + VariantNames>(value: &str) -> Result<T, String> {
    value.parse().map_err(|_| format!("one of: {}", T::VARIANTS.join(", ")))
}
