//! Telling a step's own edits from the files that someone saves while it runs.

use std::collections::BTreeSet;

use marina_engine::session::{Attempt, Body, Session};

use super::Runner;

/// How many runs in a row a file may start by changing during a step, which may itself be what writes it.
const RUNS_IN_A_ROW: usize = 5;

/// Runs a step. Afterwards the file monitors of its automation, and of those that share its key, hold only
/// what it did not edit. That must be settled while the run is still open.
pub(super) async fn around<T>(runner: &Runner, step: impl Future<Output = T>) -> T {
    let earlier = in_session(runner, |session| session.artifacts().len()).await;
    let result = step.await;
    let monitors: Vec<_> = runner.automations.read(|all| {
        let monitors = runner.shared.triggers.monitors.lock();
        let kin = all.all().filter(|other| all.get(&runner.name).is_ok_and(|own| own.shares_key_with(other)));
        kin.filter_map(|other| monitors.get(&other.definition.name).cloned()).collect()
    });
    // They are all in one folder.
    let Some(first) = monitors.iter().find_map(|monitor| monitor.watch.clone()) else { return result };
    let edited = in_session(runner, |session| edited_since(session, earlier)).await;
    drop(runner.shared.services.blocking(move || first.catch_up()).await);
    for monitor in monitors {
        let saved = monitor.watch.iter().flat_map(|watch| watch.take()).filter(|path| !edited.contains(path));
        if monitor.saves.lock().keep(saved.collect(), RUNS_IN_A_ROW) {
            monitor.seen.lock().skipped += 1;
        }
    }
    result
}

async fn in_session<T: Default>(runner: &Runner, look: impl FnOnce(&Session) -> T) -> T {
    let Ok(id) = runner.read(|_, run| run.session.clone()) else { return T::default() };
    runner.shared.session(&id).await.map(|session| session.read(look)).unwrap_or_default()
}

fn edited_since(session: &Session, earlier: usize) -> BTreeSet<String> {
    let files = session.artifacts().iter().skip(earlier).flat_map(|artifact| match &artifact.body {
        Body::Change { files, .. } => files.as_slice(),
        _ => &[],
    });
    // Someone may have saved the very file that the coder edited.
    let by_others =
        session.attempts().last().and_then(Attempt::share).map(|own| own.by_others).unwrap_or_default();
    files.map(|file| file.path.clone()).filter(|path| !by_others.contains(path)).collect()
}
