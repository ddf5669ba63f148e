//! Where commands run.

use super::{Document, Tone};
use crate::base::refusal::container::Fault;
use crate::base::text::names;
use crate::isolation::container::{Container, Placement, UNENFORCED_LIMITS};
use crate::reply::RunnerView;

pub(super) fn view(view: &RunnerView) -> Document {
    facts(view).and(Tone::Bad, problem(view).unwrap_or_default())
}

pub(super) fn facts(RunnerView { placement, engine, queue }: &RunnerView) -> Document {
    let mut document = Document::of(Tone::Plain, format!("Commands run: {placement}"));
    if let Some((queue, workers)) = queue {
        document.push(
            Tone::Plain,
            format!("A candidate's checks run: on the workers of Temporal's queue {queue}"),
        );
        match workers.as_deref() {
            Ok([]) => document
                .push(Tone::Warning, "No worker is there, so checks will wait. `marina worker` starts one."),
            Ok(workers) => document.push(Tone::Plain, format!("Workers seen lately: {}", names(workers))),
            Err(_) => {}
        }
    }
    let Some(Ok(engine)) = engine else { return document };
    document.push(Tone::Plain, format!("Engine: {}, with its images in {}", engine.program, engine.storage));
    if engine.is_storage_temporary {
        document.push(Tone::Warning, "That is temporary space, where images can fill the memory. MARINA_CODE_CONTAINER_STORAGE moves Podman's.");
    }
    if !engine.enforces_limits {
        document.push(Tone::Warning, UNENFORCED_LIMITS);
    }
    document
}

/// Why every command would fail.
pub(super) fn problem(view: &RunnerView) -> Option<String> {
    match (&view.placement, &view.engine) {
        (Placement::Nowhere, _) => Some(Fault::NoImage.to_string()),
        (_, Some(Err(why))) => Some(why.clone()),
        (Placement::Container(Container { image, .. }), Some(Ok(engine))) if !engine.has_image => {
            Some(format!(
                "The image {image} is not here, and runs never pull. `code workspace runner container` pulls the operator's."
            ))
        }
        _ => view.queue.as_ref().and_then(|(_, workers)| workers.clone().err()),
    }
}
