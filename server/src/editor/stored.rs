//! Stored scene streams: the scenes that keep a stream's text, and what each one owns.
//!
//! Invariant: ownership is the `owner` on a timeline's entities, and nothing else. The
//! registry in a stored stream only tells how its latest run went.

use compact_str::{CompactString, format_compact};
use serde::Serialize;

use super::Editor;
use super::compositions::{self, Site};
use crate::document::{Document, Edit, Json, Object, Pointer, Shape};
use crate::error::{Code, Error, Result, quoted};
use crate::store::{Scene, Schema, State, Transaction, weighed};
use crate::stream::Format;
use crate::timeline::{Entities, Timeline};

pub const SCHEMA: &str = Format::Scene.name();

pub const TEXT: &str = "stream";
pub const COMPOSITION: &str = "compositionId";
pub const REGISTRY: &str = "msSceneRegistry";

/// JSON that is known to have a stored stream's members. The text is checked when it is run,
/// so that a draft can be saved.
#[derive(Clone)]
pub struct StoredStream(Json);

impl StoredStream {
    pub fn blank(name: &str, composition_id: &str, registry: Object) -> Json {
        let title = format!("Scene: {name}");
        let members = [
            ("title", Json::from(&*title)),
            ("scene", name.into()),
            (COMPOSITION, composition_id.into()),
            (TEXT, "".into()),
            (REGISTRY, registry.into()),
        ];
        Object::from_iter(members).into()
    }

    fn string(&self, key: &str) -> &str {
        self.0.child(key).and_then(Json::as_str).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.string("scene")
    }

    pub fn composition_id(&self) -> &str {
        self.string(COMPOSITION)
    }

    pub fn text(&self) -> &str {
        self.string(TEXT)
    }

    /// A member of the registry.
    pub fn registered(&self, key: &str) -> Option<&Json> {
        self.0.child(REGISTRY)?.child(key)
    }

    /// A number in the registry, or 0.
    pub fn number(&self, key: &str) -> u64 {
        self.registered(key).and_then(Json::as_f64).unwrap_or(0.0) as u64
    }

    pub fn flag(&self, key: &str) -> bool {
        self.registered(key) == Some(&Json::Bool(true))
    }
}

impl Document for StoredStream {
    fn shape(&self, path: &Pointer) -> Option<Shape> {
        Document::shape(&self.0, path)
    }

    fn get(&self, path: &Pointer) -> Option<Json> {
        self.0.get(path)
    }

    fn apply(&mut self, edit: Edit) -> Result<Edit> {
        self.0.apply(edit)
    }

    fn settle(&mut self) -> Result<Vec<Edit>> {
        let members = [
            ("scene", Shape::String, true),
            (TEXT, Shape::String, true),
            ("title", Shape::String, false),
            (COMPOSITION, Shape::String, false),
            (REGISTRY, Shape::Object, false),
        ];
        let invalid = |key, problem: &str| {
            let message = format!("in a stored stream, \"{key}\" must be {problem}");
            Err(Error::invalid("INVALID_STORED_STREAM", message).with("path", format!("/{key}")))
        };
        for (key, shape, required) in members {
            if self
                .0
                .child(key)
                .map_or(required, |member| member.shape() != shape)
            {
                let expected = if shape == Shape::Object {
                    "an object"
                } else {
                    "a string"
                };
                return invalid(key, expected);
            }
        }
        if !crate::stream::is_scene_name(self.name()) {
            return invalid("scene", "a name that a begin record could give");
        }
        Ok(Vec::new())
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn to_text(&self) -> String {
        self.0.to_text()
    }

    fn share(&self) -> Box<dyn Document> {
        Box::new(self.clone())
    }
}

pub struct StreamSchema;

impl Schema for StreamSchema {
    fn open(&self, content: Json) -> Result<Box<dyn Document>> {
        let mut stream = StoredStream(content);
        stream.settle()?;
        Ok(Box::new(stream))
    }

    fn on_delete(&self, transaction: &mut Transaction, scene: &Scene) -> Result<()> {
        for composition_id in holders(transaction.state(), &scene.id) {
            Site::of(&composition_id).edit(transaction, |timeline| {
                timeline.release_owned(&scene.id);
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn all(state: &State) -> impl Iterator<Item = (&Scene, &StoredStream)> {
    let scenes = state.scenes();
    scenes.filter_map(|scene| Some((&**scene, scene.document()?)))
}

pub fn get<'a>(state: &'a State, document_id: &str) -> Option<&'a StoredStream> {
    state.get(document_id)?.document()
}

/// The id of the stored stream with this name, and the stream if there is one already.
pub fn locate<'a>(state: &'a State, name: &str) -> (CompactString, Option<&'a StoredStream>) {
    if let Some((scene, stream)) = all(state).find(|(_, stream)| stream.name() == name) {
        return (scene.id.clone(), Some(stream));
    }
    // From the name, so that runs which begin side by side agree on it.
    let mut number = crc32fast::hash(name.as_bytes());
    loop {
        let id = format_compact!("stream-{number:08x}");
        if state.get(&id).is_none() {
            return (id, None);
        }
        number = number.wrapping_add(1);
    }
}

pub fn text_of<'a>(state: &'a State, name: &str) -> Result<&'a str> {
    let stream = locate(state, name).1.ok_or_else(|| {
        let message = format!("no stored scene stream is called {}", quoted(name));
        let names = all(state).map(|(_, stream)| stream.name());
        Error::new(Code::NotFound, "SCENE_STREAM_NOT_FOUND", message).suggest(name, names)
    })?;
    if stream.text().is_empty() {
        let message = format!(
            "no block of {} has been completed yet; stream it again",
            quoted(name)
        );
        return Err(Error::new(
            Code::FailedPrecondition,
            "NO_STORED_TEXT",
            message,
        ));
    }
    Ok(stream.text())
}

/// What a stored stream owns, in each composition where it owns anything.
pub fn holdings<'a>(
    state: &'a State,
    document_id: &'a str,
) -> impl Iterator<Item = (&'a Scene, &'a Timeline, Entities)> {
    let owned = move |(scene, timeline): (_, &'a Timeline)| {
        (scene, timeline, timeline.owned_by(document_id))
    };
    compositions::all(state)
        .map(owned)
        .filter(|(.., owned)| !owned.is_empty())
}

/// The ids of the compositions in which a stored stream owns anything.
pub fn holders(state: &State, document_id: &str) -> Vec<CompactString> {
    holdings(state, document_id)
        .map(|(scene, ..)| scene.id.clone())
        .collect()
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StreamListing {
    pub scene: String,
    pub document_id: String,
    pub composition_id: String,
    pub tracks: usize,
    pub clips: usize,
    pub markers: usize,
    pub complete: bool,
    pub failed: u64,
    pub skipped: u64,
}

impl Editor {
    /// The session's stored streams, oldest first.
    pub async fn list_streams(&self, session_id: &str) -> Result<Vec<StreamListing>> {
        let turn = self.store.look(session_id).await?;
        let look = |state: &State| {
            let streams: Vec<_> = all(state)
                .map(|(scene, stream)| listing(scene, stream))
                .collect();
            let timelines: Vec<_> = compositions::all(state).map(|(_, it)| it.clone()).collect();
            Ok((streams, timelines))
        };
        let ((mut streams, timelines), _) = turn.read(look).await?;
        weighed(timelines.iter().map(Document::size).sum(), move || {
            for stream in &mut streams {
                for owned in timelines.iter().map(|it| it.owned_by(&stream.document_id)) {
                    stream.tracks += owned.tracks.len();
                    stream.clips += owned.clips.len();
                    stream.markers += owned.markers.len();
                }
            }
            Ok(streams)
        })
        .await
    }
}

fn listing(scene: &Scene, stream: &StoredStream) -> StreamListing {
    StreamListing {
        scene: stream.name().to_owned(),
        document_id: scene.id.to_string(),
        composition_id: stream.composition_id().to_owned(),
        complete: stream.flag("complete"),
        failed: stream.number("failed"),
        skipped: stream.number("skipped"),
        ..StreamListing::default()
    }
}
