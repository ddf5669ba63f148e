//! The real seams, for tests that run a world in process and wrap one of them.

use std::time::Duration;

use marina_actors::real::{self, Settings};
use marina_actors::runtime::seams::Seams;

use crate::support::project::Project;

pub(crate) fn real_seams(project: &Project) -> Seams {
    let settings = Settings {
        chrome: None,
        sandboxes: Default::default(),
        temporal: Default::default(),
        natives: None,
        state_dir: project.home().to_owned(),
        marina_home: project.home().to_owned(),
        check_time_limit: Duration::from_secs(60),
        limits: Default::default(),
        containers: Default::default(),
        guards: Default::default(),
        data_roots: Default::default(),
        mcp: Default::default(),
        models: marina_model::Models::new(|_| None, Default::default()),
    };
    real::seams(settings).unwrap()
}
