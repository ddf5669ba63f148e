//! The one list of aggregates.

/// Evaluates `$body` with `$aggregate` as the type that owns `$stream`; `None` if there is none.
#[macro_export]
macro_rules! with_aggregate {
    ($stream:expr, $aggregate:ident => $body:expr) => {
        $crate::with_aggregate!($stream, $aggregate => $body;
            $crate::world::World,
            $crate::resident::Resident,
            $crate::workspace::Workspace,
            $crate::session::Session,
            $crate::evidence::verification::Verification,
            $crate::inbox::Inbox,
            $crate::channel::Channel,
            $crate::board::Board,
            $crate::pool::Pool,
            $crate::agent::Agent,
            $crate::crew::Crew,
            $crate::approval::Approvals,
            $crate::ledger::Ledger,
            $crate::automation::Automations,
            $crate::canvas::Canvases,
            $crate::comment::Threads,
            $crate::dashboard::Dashboard,
            $crate::sandbox::Sandboxes,
            $crate::kit::job::Job,
            $crate::worker::Worker,
            $crate::evidence::baseline::Baselines,
            $crate::redaction::Redactions
        )
    };
    ($stream:expr, $aggregate:ident => $body:expr; $($known:ty),*) => {
        match $crate::aggregate::split_stream($stream).0 {
            $(<$known as $crate::aggregate::Aggregate>::KIND => {
                type $aggregate = $known;
                Some($body)
            })*
            _ => None,
        }
    };
}
