//! Creates a file, or replaces all of its text.

use marina_engine::base::text::bytes_without_bom;
use marina_engine::project::source::Replace;

use super::Step;
use crate::Error;
use crate::files::read::{hash_bytes, load};
use crate::files::root::Root;
use crate::files::text::{Text, with_endings};

pub(super) fn plan(root: &Root, request: &str, content: &str, replace: &Replace) -> Result<Step, Error> {
    let path = root.resolve(request)?;
    if request.ends_with('/') {
        return Err(Error::IsDirectory(request.into()));
    }
    let Some(before) = load(root, &path)? else { return Step::rewrite(path, None, content.into()) };
    match replace {
        Replace::Nothing => return Err(Error::Unread(path)),
        Replace::Seen(hash) if *hash != hash_bytes(&before.bytes) => return Err(Error::Changed(path)),
        Replace::Seen(_) | Replace::Anything => {}
    }
    let text = Text::parse(&path, &before.bytes)?;
    text.require_encodable(&path, content)?;
    let content =
        if text.bom.is_empty() { content.as_bytes() } else { bytes_without_bom(content.as_bytes()) };
    let body = text.usual_ending().map_or_else(|| content.into(), |ending| with_endings(content, || ending));
    let bytes = [text.bom, &body].concat();
    Step::rewrite(path, Some(before), bytes)
}
