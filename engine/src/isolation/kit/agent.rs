//! What a Kit says of the agent in it: where that reads instructions (`agent-context@1`), and the arguments
//! that drive its sessions (`agent-sessions@1`).

use serde::Deserialize;

use super::Fault;
use super::fields::malformed;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Context {
    /// The file that the agent reads when it starts, such as `CLAUDE.md`.
    pub filename: Option<String>,
    /// Where that file goes. Without one, it goes beside the project.
    pub directory: Option<String>,
    /// The Kit's own instructions.
    pub content: Option<String>,
    /// Where they are: in the source directory or, once the Kit is published, in its image.
    pub content_file: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sessions {
    prompt: Option<Vec<String>>,
    resume: Option<Vec<String>>,
    r#continue: Option<Vec<String>>,
    /// A whole command, where the others are arguments for the image's own.
    list: Option<Vec<String>>,
}

/// What a caller asks of the agent, without knowing its flags. The default asks nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SessionRequest {
    pub prompt: Option<String>,
    pub resume: Option<String>,
    pub continues: bool,
    pub lists: bool,
}

impl Context {
    pub(super) fn checked(self) -> Result<Self, Fault> {
        let is_name = |name: &String| !name.contains(['/', ':']) && !["", ".", ".."].contains(&name.as_str());
        if self.content.is_some() && self.content_file.is_some() {
            Err(malformed("its agent-context has both `content` and `contentFile`"))
        } else if !self.filename.as_ref().map_or(self.directory.is_none(), is_name) {
            Err(malformed("its agent-context needs a `filename` that is only a file's name"))
        } else if self.directory.as_ref().is_some_and(|directory| !directory.starts_with(['/', '$'])) {
            Err(malformed("the `directory` of its agent-context is not absolute"))
        } else {
            Ok(self)
        }
    }
}

impl Sessions {
    /// The words for a request. The error names the verb that this Kit lacks.
    pub fn words(&self, request: &SessionRequest) -> Result<Vec<String>, &'static str> {
        let verbs = [
            ("list", &self.list, request.lists.then_some("")),
            ("continue", &self.r#continue, request.continues.then_some("")),
            ("resume", &self.resume, request.resume.as_deref()),
            ("prompt", &self.prompt, request.prompt.as_deref()),
        ];
        let mut words = Vec::new();
        for (verb, templates, asked) in verbs {
            let Some(value) = asked else { continue };
            let placeholder = if verb == "prompt" { "{{.Prompt}}" } else { "{{.SessionID}}" };
            words.extend(templates.as_ref().ok_or(verb)?.iter().map(|word| word.replace(placeholder, value)));
        }
        Ok(words)
    }
}
