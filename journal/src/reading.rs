//! Lets the fetching and checking of a long stream's records overlap with their use.

use std::sync::mpsc;

use crate::store::STRETCH_RECORDS;

/// The first stretch is read at once. Only if that is full does a thread read on, two stretches ahead at most.
pub(crate) fn ahead<T: Send + 'static>(
    mut stretches: impl Iterator<Item = Vec<T>> + Send + 'static,
) -> impl Iterator<Item = Vec<T>> {
    let (first, (sender, rest)) = (stretches.next(), mpsc::sync_channel(1));
    if first.as_ref().is_some_and(|stretch| stretch.len() == STRETCH_RECORDS) {
        let reader = std::thread::spawn(move || stretches.all(|stretch| sender.send(stretch).is_ok()));
        // A reader that has panicked must not look like the end of the stream.
        let end = std::iter::once_with(|| {
            reader.join().map(|_| Vec::new()).expect("a stream's reader ends by itself")
        });
        return first.into_iter().chain(rest).chain(Some(end).into_iter().flatten());
    }
    first.into_iter().chain(rest).chain(None.into_iter().flatten())
}
