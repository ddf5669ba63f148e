//! What an agent in a job is told: where it is, how it starts children, and where its Kit's own instructions are.

use std::path::{Path, PathBuf};

use marina_engine::base::text::names;
use marina_engine::isolation::kit::{Context, JOB_DEPTH, JOBS_AT_ONCE};

use super::Job;
use crate::channel::MOUNT;

/// The Kit's own text, under the job's mount, where that is not in its image.
pub(super) const KIT_GUIDE: &str = "kit-context.md";

pub(super) fn text(job: &Job, kits: &[String]) -> String {
    let Context { content, content_file, .. } = &job.image.grants.context;
    let own = content.as_ref().map(|_| format!("{MOUNT}/{KIT_GUIDE}")).or(content_file.clone());
    let index = |path| format!("\n## Kits\n\n- {}: its instructions are in {path}\n", job.request.kit);
    format!(
        "You are running in a Marina job: a container in which only the project (but not its .git), $HOME and /tmp can be written.\n\
         It reaches only the hosts that its Kit allows.\n\n\
         Each of these commands starts a child job, in a container of its own with the same project and home: {}.\n\
         A child has no terminal, so give an agent its task as an argument. Jobs nest {JOB_DEPTH} deep, and \
         {JOBS_AT_ONCE} run at once.\n{}",
        names(kits),
        own.map(index).unwrap_or_default()
    )
}

/// Where the text is mounted for a Kit that names a file and no directory. That keeps it out of the project.
pub(super) fn beside_the_project(job: &Job) -> Option<PathBuf> {
    let Context { filename: Some(name), directory: None, .. } = &job.image.grants.context else {
        return None;
    };
    Some(job.request.project.root.parent().unwrap_or(Path::new("/")).join(name))
}

/// The file that gets the text as a section, for a Kit that names a directory.
pub(super) fn in_a_directory(job: &Job) -> Option<String> {
    let Context { filename, directory, .. } = &job.image.grants.context;
    Some(format!("{}/{}", directory.as_ref()?, filename.as_ref()?))
}
