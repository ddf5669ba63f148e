//! A delivery manifest: the files to hand over, the checks that they must pass alone, and the
//! requirements that those checks observe.

use serde::{Deserialize, Serialize};

use crate::base::limits;
use crate::base::refusal::{CheckFault, Refusal};
use crate::base::text::{headline, without_bom};
use crate::project::check::Step;
use crate::project::recipe::Recipe;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub path: String,
    pub files: Vec<String>,
    /// Each step is one command.
    pub checks: Recipe,
    pub requirements: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    /// Places in the manifest's checks.
    pub checks: Vec<usize>,
    pub not_checkable: Option<String>,
}

/// The requirements, sorted by what the checks showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checklist {
    pub verified: Vec<String>,
    pub unverified: Vec<String>,
    /// Each with the reason given.
    pub not_checkable: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with files, checks and requirements")]
struct Written {
    files: Vec<String>,
    checks: Vec<String>,
    #[serde(default)]
    requirements: Vec<WrittenRequirement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object with a text")]
struct WrittenRequirement {
    text: String,
    #[serde(default)]
    checks: Vec<WrittenCheck>,
    not_checkable: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a check's index, from 0, or its exact text")]
enum WrittenCheck {
    Index(usize),
    Text(String),
}

impl Manifest {
    pub fn parse(path: &str, text: &str) -> Result<Self, Refusal> {
        let text = without_bom(text);
        let fault = |line, field: String, problem: String| {
            CheckFault::BadManifest { path: path.to_owned(), line, field, problem }.into()
        };
        let mut json = serde_json::Deserializer::from_str(text);
        let written: Written = serde_path_to_error::deserialize(&mut json)
            .map_err(|error| (error.path().to_string(), error.into_inner()))
            .and_then(|written| json.end().map(|()| written).map_err(|error| (".".to_owned(), error)))
            .map_err(|(field, error)| {
                let place = format!(" at line {} column {}", error.line(), error.column());
                fault(error.line().max(1), field, error.to_string().replace(&place, ""))
            })?;
        written.check(path).map_err(|(list, place, value, problem)| {
            let field = place.map_or(list.to_owned(), |place| format!("{list}[{place}]"));
            fault(line_of(text, list, &value), field, problem)
        })
    }

    /// `observed` says for each check whether it ran and passed. Only that verifies a requirement.
    pub(crate) fn checklist(&self, observed: &[bool]) -> Checklist {
        let mut checklist = Checklist::default();
        for Requirement { text, checks, not_checkable } in self.requirements.iter().cloned() {
            let is_observed =
                !checks.is_empty() && checks.iter().all(|&check| observed.get(check) == Some(&true));
            match not_checkable {
                Some(reason) => checklist.not_checkable.push((text, reason)),
                None if is_observed => checklist.verified.push(text),
                None => checklist.unverified.push(text),
            }
        }
        checklist
    }
}

/// A list's name, a place in it, the text found there, and what is wrong.
type Fault = (&'static str, Option<usize>, String, String);

impl Written {
    fn check(self, path: &str) -> Result<Manifest, Fault> {
        for (list, length, range) in [
            ("files", self.files.len(), 1..=limits::DELIVERY_FILES),
            ("checks", self.checks.len(), 1..=limits::STEPS_PER_RECIPE),
            ("requirements", self.requirements.len(), 0..=limits::DELIVERY_REQUIREMENTS),
        ] {
            if !range.contains(&length) {
                return Err((
                    list,
                    None,
                    String::new(),
                    format!("it must list from {} to {}", range.start(), range.end()),
                ));
            }
        }
        let mut files = Vec::new();
        for (place, given) in self.files.iter().enumerate() {
            let file =
                delivered_path(given).map_err(|problem| ("files", Some(place), given.clone(), problem))?;
            if !files.contains(&file) {
                files.push(file);
            }
        }
        let step = |(place, check): (usize, &String)| {
            Step::parse(check.trim()).map_err(|why| ("checks", Some(place), check.clone(), why.to_string()))
        };
        let checks = Recipe(self.checks.iter().enumerate().map(step).collect::<Result<_, _>>()?);
        let requirement = |(place, written): (usize, &WrittenRequirement)| {
            written
                .check(&self.checks)
                .map_err(|problem| ("requirements", Some(place), written.text.clone(), problem))
        };
        let requirements = self.requirements.iter().enumerate().map(requirement).collect::<Result<_, _>>()?;
        Ok(Manifest { path: path.to_owned(), files, checks, requirements })
    }
}

impl WrittenRequirement {
    fn check(&self, all: &[String]) -> Result<Requirement, String> {
        let place = |check: &WrittenCheck| match check {
            WrittenCheck::Index(place) if *place < all.len() => Ok(*place),
            WrittenCheck::Index(place) => Err(format!("there is no check {place}; they count from 0")),
            WrittenCheck::Text(text) => all
                .iter()
                .position(|check| check.trim() == text.trim())
                .ok_or_else(|| format!("`{}` is not among the checks", headline(text, 60))),
        };
        let checks: Vec<usize> = self.checks.iter().map(place).collect::<Result<_, _>>()?;
        match self.not_checkable.as_deref().map(str::trim) {
            _ if self.text.trim().is_empty() => Err("its text is empty".to_owned()),
            Some("") => Err("notCheckable needs a reason".to_owned()),
            Some(_) if !checks.is_empty() => Err("it has both checks and notCheckable".to_owned()),
            reason => {
                Ok(Requirement { text: self.text.clone(), checks, not_checkable: reason.map(str::to_owned) })
            }
        }
    }
}

fn delivered_path(given: &str) -> Result<String, String> {
    let parts: Vec<&str> = given.split('/').filter(|part| *part != ".").collect();
    let problem = match () {
        () if given.contains(['*', '?']) => "is a pattern; list each file",
        () if given.ends_with('/') || parts.is_empty() => "is a directory; list each file",
        () if parts.iter().any(|part| part.is_empty() || *part == "..") => {
            "is not a relative path inside the workspace"
        }
        () if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) => "is inside .git",
        () => return Ok(parts.join("/")),
    };
    Err(format!("`{}` {problem}", headline(given, 80)))
}

/// The line of `value`'s first appearance after the key `list`.
fn line_of(text: &str, list: &str, value: &str) -> usize {
    let key = text.find(&format!("\"{list}\"")).unwrap_or(0);
    let offset =
        text.split_at(key).1.find(&serde_json::Value::from(value).to_string()).filter(|_| !value.is_empty());
    text.split_at(key + offset.unwrap_or(0)).0.matches('\n').count() + 1
}

impl Checklist {
    pub fn listed(&self) -> usize {
        self.verified.len() + self.unverified.len() + self.not_checkable.len()
    }

    /// Why passing checks still leave the delivery unverified.
    pub(crate) fn gap(&self) -> Option<String> {
        let quoted = |texts: Vec<&String>| {
            texts.iter().map(|text| format!("\"{text}\"")).collect::<Vec<_>>().join(", ")
        };
        if !self.unverified.is_empty() {
            Some(format!("no passing check observes {}", quoted(self.unverified.iter().collect())))
        } else if self.listed() == 0 {
            Some("the manifest has no requirements checklist".to_owned())
        } else if self.verified.is_empty() {
            let all = quoted(self.not_checkable.iter().map(|(text, _)| text).collect());
            Some(format!("every requirement is marked not checkable: {all}"))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = r#"{
  "files": ["./a.py",
    "tests/test_a.py"],
  "checks": ["pytest tests/test_a.py", "mypy a.py"],
  "requirements": [
    {"text": "it adds", "checks": [0]},
    {"text": "it is typed", "checks": ["mypy a.py"]},
    {"text": "it is fast"},
    {"text": "it reads well", "notCheckable": "a judgement"}
  ]
}"#;

    #[test]
    fn only_a_mapped_check_that_passed_verifies_a_requirement() {
        let manifest = Manifest::parse("d.json", CLEAN).unwrap();
        assert_eq!(manifest.files, ["a.py", "tests/test_a.py"]);
        assert_eq!(
            manifest.checklist(&[true, false]),
            Checklist {
                verified: vec!["it adds".into()],
                unverified: vec!["it is typed".into(), "it is fast".into()],
                not_checkable: vec![("it reads well".into(), "a judgement".into())],
            }
        );
        assert_eq!(
            Manifest::parse("d.json", &format!("\u{feff}{}\r\n", CLEAN.replace('\n', "\r\n"))),
            Ok(manifest)
        );
    }

    #[test]
    fn a_fault_is_named_by_file_line_and_field() {
        for (from, to, expected) in [
            (
                "\"tests/test_a.py\"]",
                "7]",
                "d.json, line 3, at files[1]: invalid type: integer `7`, expected a string",
            ),
            (
                "\"tests/test_a.py\"]",
                "\"../x\"]",
                "d.json, line 3, at files[1]: `../x` is not a relative path",
            ),
            ("\"tests/test_a.py\"]", "\"*.py\"]", "d.json, line 3, at files[1]: `*.py` is a pattern"),
            ("\"mypy a.py\"],", "\"sh x\"],", "d.json, line 4, at checks[1]: `sh x` is not allowed"),
            ("[0]", "[2]", "d.json, line 6, at requirements[0]: there is no check 2"),
            ("[0]", "[-1]", "d.json, line 6, at requirements[0].checks[0]: expected a check's index"),
            ("notCheckable", "uncheckable", "d.json, line 9, at requirements[3].uncheckable: unknown field"),
            ("\"a judgement\"", "\" \"", "d.json, line 9, at requirements[3]: notCheckable needs a reason"),
            (
                "[\"pytest tests/test_a.py\", \"mypy a.py\"]",
                "[]",
                "d.json, line 4, at checks: it must list from 1 to 8",
            ),
            ("  ]\n}", "  ]\n}}", "d.json, line 11, at .: trailing characters"),
        ] {
            let said = Manifest::parse("d.json", &CLEAN.replace(from, to)).unwrap_err().to_string();
            assert!(said.starts_with(expected), "{said}");
        }
    }
}
