//! The store on a disk that loses power, fails a sync or fills up.
//!
//! A killed process keeps its page cache, so only a simulated disk can show a missing sync.

mod disk;
mod failures;
mod machine;
mod power_loss;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use scened::document::{Json, PatchMode};
use scened::error::Result;
use scened::journal::files::FileJournal;
use scened::store::{Caller, Change, Options, Patch, Store};

use disk::FaultyDisk;
use machine::Machine;

/// A store on a simulated machine. Dropping it stops its threads and closes nothing.
struct Rig {
    disk: FaultyDisk,
    journal: Arc<FileJournal>,
    store: Store,
}

/// For each session, its revision and the version, content and history length of each scene.
type Contents = BTreeMap<String, (u64, Vec<(String, u64, String, usize)>)>;

impl Rig {
    fn boot(machine: Machine) -> Self {
        Self::on(FaultyDisk::new(machine))
    }

    fn on(disk: FaultyDisk) -> Self {
        let journal =
            Arc::new(FileJournal::open(Arc::new(disk.clone()), Path::new("/var/data")).unwrap());
        let store = Store::new(journal.clone(), Options::default());
        Self {
            disk,
            journal,
            store,
        }
    }

    fn machine(&self) -> Machine {
        self.disk.inner().machine.clone()
    }

    async fn create(&self, session: &str, scene_ids: &[&str], text: &str) -> Result<u64> {
        let create = |id: &&str| Change::Create {
            scene_id: Some(id.to_string()),
            schema: "text".into(),
            content: text.into(),
        };
        let changes = scene_ids.iter().map(create).collect();
        Ok(self
            .store
            .apply(session, Caller::default(), changes)
            .await?
            .1)
    }

    async fn append(&self, session: &str, scene_id: &str, text: &str) -> Result<u64> {
        let patch = Json::parse(&format!(r#"{{"":"{text}"}}"#))?;
        let patch = Patch {
            patch,
            mode: Some(PatchMode::Append),
            ..Patch::default()
        };
        let changes = vec![Change::Patch {
            scene_id: scene_id.into(),
            patch,
        }];
        Ok(self
            .store
            .apply(session, Caller::default(), changes)
            .await?
            .1)
    }

    async fn contents(&self) -> Contents {
        let mut contents = Contents::new();
        for listing in self
            .store
            .list_sessions(String::new(), 100)
            .await
            .unwrap()
            .0
        {
            let session = listing.session_id;
            let page = self
                .store
                .list_scenes(&session, None, None, 0, 100)
                .await
                .unwrap();
            assert_eq!(listing.summary.unwrap().revision, page.revision);
            let mut scenes = Vec::new();
            for handle in page.handles {
                let read = self
                    .store
                    .get_scene(&session, &handle.id, None, None)
                    .await
                    .unwrap();
                scenes.push((
                    handle.id.into(),
                    handle.version,
                    read.scene.content.to_text(),
                    read.history.len(),
                ));
            }
            contents.insert(session, (page.revision, scenes));
        }
        contents
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.store.end_streams();
    }
}
