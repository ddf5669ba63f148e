//! The command line of `marina journal`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use marina_actors::audit::{self, Filter, RecordHash};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(super) action: Action,

    /// The project folder [default: the current one]
    #[arg(long, value_name = "FOLDER", global = true)]
    pub(super) dir: Option<PathBuf>,

    /// The shared world of `marina serve`, instead of a folder's
    #[arg(long, global = true)]
    pub(super) world: bool,

    /// Print JSON, one value a line
    #[arg(long = "json", global = true)]
    pub(crate) as_json: bool,
}

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// List the records, oldest first
    Log(Log),
    /// Show one record in full, with its blobs
    Show { seq: u64 },
    /// Print one blob's bytes, such as an exported archive or a screenshot
    Blob { sha256: audit::BlobHash },
    /// List the streams
    Streams,
    /// Count the records, and print the head's hash
    Stats,
    /// Replay a stream and print its state
    State {
        stream: String,
        /// As it was just after this record [default: now]
        #[arg(long, value_name = "SEQ")]
        at: Option<u64>,
    },
    /// Who changed a file, in which attempt, on what evidence, and who approved
    Blame {
        /// Relative to the project folder
        path: PathBuf,
    },
    /// List every action whose outcome is unknown
    Uncertain,
    /// Check the hash chain, the blobs, snapshots against replay, and sled against the mirror
    Verify {
        /// Check this export instead of the folder's journal
        #[arg(long, value_name = "EXPORT")]
        file: Option<PathBuf>,
        /// Also require a record with this hash, such as a head that you noted earlier
        #[arg(long, value_name = "HASH")]
        head: Option<RecordHash>,
    },
    /// Print the whole journal, blobs included, as JSON Lines
    Export,
    /// Fill an empty world from an export
    Import { file: PathBuf },
    /// Rebuild sled from the mirror, keeping the old copy
    Repair,
    /// Remove a record's or a blob's content for good, and record that
    Redact {
        /// A record's number, or a blob's SHA-256
        target: audit::Target,
        /// Why, for the record
        #[arg(long, default_value = "")]
        reason: String,
    },
    /// Take over the history that this folder had under another path
    Adopt {
        /// Where the folder was
        former_path: PathBuf,
    },
}

#[derive(clap::Args)]
pub(super) struct Log {
    /// Only this stream, or this kind of stream, such as "session"
    #[arg(long)]
    stream: Option<String>,
    /// Only what this resident caused
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only this type of event, such as AttemptStarted
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only from this date (UTC) or RFC 3339 time on
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<i64>,
    /// Only before this date or time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<i64>,
    /// Only this attempt and its verifications; the start of its id will do
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    attempt: Option<String>,
    /// Keep printing records as they are added
    #[arg(short, long)]
    pub(super) follow: bool,
}

impl Log {
    pub(super) fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        (filter.stream, filter.actor, filter.kind) =
            (self.stream.clone(), self.actor.clone(), self.kind.clone());
        (filter.since_ms, filter.until_ms) = (self.since, self.until);
        if let Some(id) = &self.attempt {
            filter.require_attempt(id.clone());
        }
        filter
    }
}

fn time(text: &str) -> Result<i64, &'static str> {
    audit::parse_time(text).ok_or("write a date or a time, as in 2026-03-01 or 2026-03-01T09:30:00Z")
}
