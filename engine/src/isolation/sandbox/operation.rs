//! What is done to or in a sandbox, as a session's intent records it.

use serde::{Deserialize, Serialize};

use crate::base::ids::Label;
use crate::project::check::Argv;

/// What is done in a sandbox. Each reads as the words that follow "while".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Operation {
    #[strum(to_string = "starting a sandbox")]
    Start,
    #[strum(to_string = "hibernating {sandbox}")]
    Hibernate { sandbox: String },
    #[strum(to_string = "waking the sandbox")]
    Wake,
    #[strum(to_string = "removing {sandbox}")]
    Remove { sandbox: String },
    #[strum(to_string = "running `{0}` in the sandbox")]
    Run(Argv),
    #[strum(to_string = "making {title}")]
    Export { title: String },
    #[strum(to_string = "making the project {0}")]
    MakeProject(Label),
    #[strum(to_string = "looking at the project {0}")]
    SurveyProject(Label),
    #[strum(to_string = "comparing the project {0}")]
    DiffProject(Label),
    #[strum(to_string = "deleting the project {0}")]
    DeleteProject(Label),
    #[strum(to_string = "starting the service {0}")]
    StartService(Label),
    #[strum(to_string = "stopping the service {0}")]
    StopService(Label),
    #[strum(to_string = "reading the log of {0}")]
    ReadLog(Label),
    #[strum(to_string = "looking at the services")]
    SurveyServices,
    #[strum(to_string = "probing {service} at {path}")]
    Probe { service: Label, path: String },
    #[strum(to_string = "publishing the service {0}")]
    Publish(Label),
}
