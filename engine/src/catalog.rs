//! The one list of aggregates.

/// Evaluates `$body` with `$aggregate` as the type that owns `$stream`; `None` if there is none.
#[macro_export]
macro_rules! with_aggregate {
    ($stream:expr, $aggregate:ident => $body:expr) => {
        $crate::with_aggregate!($stream, $aggregate => $body;
            $crate::world::World,
            $crate::world::resident::Resident,
            $crate::project::workspace::Workspace,
            $crate::session::Session,
            $crate::evidence::verification::Verification,
            $crate::world::inbox::Inbox,
            $crate::world::channel::Channel,
            $crate::world::board::Board,
            $crate::world::pool::Pool,
            $crate::agents::agent::Agent,
            $crate::world::crew::Crew,
            $crate::world::approval::Approvals,
            $crate::agents::ledger::Ledger,
            $crate::automation::Automations,
            $crate::world::canvas::Canvases,
            $crate::comment::Threads,
            $crate::world::dashboard::Dashboard,
            $crate::isolation::sandbox::Sandboxes,
            $crate::isolation::kit::job::Job,
            $crate::agents::worker::Worker,
            $crate::evidence::baseline::Baselines,
            $crate::world::redaction::Redactions
        )
    };
    ($stream:expr, $aggregate:ident => $body:expr; $($known:ty),*) => {
        match $crate::base::aggregate::split_stream($stream).0 {
            $(<$known as $crate::base::aggregate::Aggregate>::KIND => {
                type $aggregate = $known;
                Some($body)
            })*
            _ => None,
        }
    };
}
