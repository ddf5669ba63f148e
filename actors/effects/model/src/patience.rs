//! How long a model may take.

use std::time::Duration;

use crate::settings::Route;

const HOSTED_IDLE_LIMIT: Duration = Duration::from_secs(5 * 60);
/// A small machine may read a long prompt for many minutes before its first token.
const OWN_SERVER_IDLE_LIMIT: Duration = Duration::from_secs(15 * 60);
/// Ends a stream that only ever sends keep-alives.
pub(crate) const REQUEST_LIMIT: Duration = Duration::from_secs(60 * 60);

pub(crate) fn idle_limit(route: &Route) -> Duration {
    if route.hosted { HOSTED_IDLE_LIMIT } else { OWN_SERVER_IDLE_LIMIT }
}
