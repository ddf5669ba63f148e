//! A panic inside one actor. The seams are real, except that the store can be told to panic.

use std::sync::Arc;

use marina_actors::runtime::seams::{Append, Entry, Pending, Store};
use marina_actors::{Client, Marina, Preferences};
use marina_engine::base::ids::BlobId;
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{Reply, ResidentReply, StatusReply, Surface};
use marina_journal::Audit;
use parking_lot::Mutex;

use crate::support::in_process::real_seams;
use crate::support::project::*;

const STOPPED: Refusal = Refusal::Internal("an actor stopped");

#[test]
fn a_panic_in_one_actor_leaves_the_others_running_and_it_is_rebuilt() {
    let project = Project::loose(&[]);
    let mut loaded = Vec::new();
    with_world(&project, async |store, [owner, peer]| {
        owner.send("code observe note 1").await.unwrap();
        peer.send("code observe note 2").await.unwrap();
        store.loaded.lock().clear();

        *store.panic_at.lock() = Some("ArtifactRecorded");
        assert_eq!(owner.send("code observe note 3").await.err(), Some(STOPPED));
        peer.send("code observe note 4").await.unwrap();
        assert_eq!(*store.loaded.lock(), [""; 0]);
        owner.send("code observe note 5").await.unwrap();
        loaded = store.loaded.lock().clone();
    });

    let records = Audit::open(&project.home().join("journal")).unwrap().records().map(Result::unwrap);
    let notes: Vec<_> = records.filter(|record| record.kind == "ArtifactRecorded").collect();
    let number = |payload: &[u8]| {
        (1..=5).find(|number| String::from_utf8_lossy(payload).contains(&format!("note {number}"))).unwrap()
    };
    assert_eq!(
        notes.iter().map(|note| (note.actor.as_str(), number(&note.payload))).collect::<Vec<_>>(),
        [("owner", 1), ("peer", 2), ("peer", 4), ("owner", 5)]
    );
    assert_eq!(loaded, [notes[0].stream.clone()]);
}

#[test]
fn a_write_whose_outcome_a_panic_lost_blocks_nobody_and_is_uncertain_after_a_restart() {
    let project = Project::loose(&[]);
    with_world(&project, async |store, [owner, peer]| {
        *store.panic_at.lock() = Some("EffectEnded");
        assert_eq!(owner.send("code write a.txt\nfirst").await.err(), Some(STOPPED));
        peer.send("code write b.txt\nsecond").await.unwrap();
    });
    with_world(&project, async |_, [owner, _]| {
        let Ok(Reply::Status(StatusReply::Status(status))) = owner.send("code status").await else {
            panic!("no status")
        };
        let files = status.uncertain.iter().flat_map(|write| &write.files);
        let files: Vec<_> = files.map(|(path, landing)| format!("{path} {landing}")).collect();
        assert_eq!((files, status.running.len()), (vec!["a.txt changed".to_owned()], 0));
    });
}

/// One life of the world, with two people in it.
fn with_world(project: &Project, body: impl AsyncFnOnce(&Fragile, [Client; 2])) {
    let mut seams = real_seams(project);
    let store = Arc::new(Fragile { real: seams.store, panic_at: None.into(), loaded: Mutex::default() });
    seams.store = store.clone();
    actix::System::new().block_on(async {
        let root = project.root.to_str().unwrap().to_owned();
        let marina = Marina::start(seams, marina_actors::Config::folder(root)).await.unwrap();
        let preferences = || Preferences {
            surface: Surface::Program,
            model: None,
            effort: None,
            profile: None,
            listens: false,
        };
        let owner = marina.connect_owner(preferences()).await.unwrap();
        let issued = owner.send("resident invite peer").await;
        let Ok(Reply::Resident(ResidentReply::Token { token, .. })) = owner.send("resident reset peer").await
        else {
            panic!("{issued:?}")
        };
        let (peer, _) = marina.enter(marina_actors::Entry::Token(token), preferences()).await.unwrap();
        owner.send("resident grant peer world.operate").await.unwrap();
        body(&store, [owner, peer]).await;
        marina.shutdown(std::future::pending()).await.unwrap();
    });
}

struct Fragile {
    real: Arc<dyn Store>,
    /// The next append of this kind of event panics. An actor appends from within its handler.
    panic_at: Mutex<Option<&'static str>>,
    /// The streams whose actors were built from the journal.
    loaded: Mutex<Vec<String>>,
}

impl Store for Fragile {
    fn append(&self, append: Append) -> Pending<'static, Result<u64, Refusal>> {
        let met = self.panic_at.lock().take_if(|kind| append.events.iter().any(|event| event.kind == *kind));
        assert_eq!(met, None, "the panic that the test asked for");
        self.real.append(append)
    }

    fn read(&self, stream: &str, after_version: u64) -> Box<dyn Iterator<Item = Result<Entry, Refusal>>> {
        self.loaded.lock().push(stream.to_owned());
        self.real.read(stream, after_version)
    }

    fn unsettled_streams(&self) -> Result<Vec<String>, Refusal> {
        self.real.unsettled_streams()
    }

    fn put_blob(&self, bytes: &[u8]) -> Result<BlobId, Refusal> {
        self.real.put_blob(bytes)
    }

    fn blob(&self, id: &BlobId) -> Result<Vec<u8>, Refusal> {
        self.real.blob(id)
    }

    fn snapshot_interval(&self) -> u64 {
        self.real.snapshot_interval()
    }

    fn load_snapshot(&self, stream: &str) -> Option<Vec<u8>> {
        self.real.load_snapshot(stream)
    }

    fn save_snapshot(&self, stream: &str, bytes: &[u8]) {
        self.real.save_snapshot(stream, bytes);
    }

    fn close(&self) -> Result<(), Refusal> {
        self.real.close()
    }
}
