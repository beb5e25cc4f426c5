//! Solid and MIDI clips, and deleting clips.

use compact_str::format_compact;

use super::arguments::non_blank;
use super::*;

pub const TRANSPARENT: &str = "#00000000";

tool! {
    /// Adds a clip of one colour that fills the frame.
    /// Returns `clipId`, `trackId`, `start`, `duration`, `color`.
    pub struct CreateSolidClip {
        /// Default: the top unlocked video track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "startTime", alias = "newStartTime")]
        start: Option<Offset>,
        /// Default: 5.
        duration: Option<Duration>,
        /// Default: white.
        color: Option<Color>,
        /// Makes it transparent, to host effects that draw.
        blank: Option<bool>,
        name: Option<Str>,
    }

    /// Adds a clip of notes to a MIDI track.
    /// Returns `clipId`, `trackId`, `start`, `duration`, `noteCount`.
    pub struct CreateMidiClip {
        /// Default: the first unlocked MIDI track.
        track_id: Option<Id>,
        /// Timeline seconds. Default: the playhead.
        #[serde(alias = "startTime", alias = "newStartTime")]
        start: Option<Offset>,
        /// Default: to the last note's end, and at least 1.
        duration: Option<Duration>,
        name: Option<Str>,
        notes: Option<Vec<NoteArgs>>,
    }

    /// Deletes a clip. Returns `deletedClipId`, `clipName`, `withLinked`.
    pub struct DeleteClip {
        clip_id: Id,
        /// Also deletes its linked clip. Default: true.
        with_linked: Option<bool>,
    }
}

arguments! {
    pub struct NoteArgs {
        /// Seconds from the clip's start.
        time: Offset,
        pitch: MidiValue,
        /// Default: 0.15.
        duration: Option<Offset>,
        /// Default: 0.85.
        velocity: Option<Unit>,
    }
}

/// A clip with the defaults of the tools that create one.
pub fn new_clip(kind: ClipKind, track_id: Id, start: Time, duration: Option<Duration>) -> Clip {
    Clip {
        kind,
        track_id,
        start,
        duration: duration.unwrap_or(Duration(5.0)),
        ..Clip::default()
    }
}

/// A clip's id and place, its start under the name `start`.
pub fn place(id: &str, clip: &Clip, start: &'static str) -> Reply {
    let reply = reply! { "clipId": id, "trackId": &*clip.track_id };
    reply
        .with(start, clip.start)
        .with("duration", clip.duration)
}

/// Adds a clip, and answers with its [`place`].
pub fn add(tx: &mut Transaction, clip: Clip, start: &'static str) -> (Id, Reply) {
    let id = tx.new_clip_id();
    let reply = place(&id, &clip, start);
    tx.add_clip_as(&id, clip);
    (id, reply)
}

impl Run for CreateSolidClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let track = tx.track_for(self.track_id, TrackType::Video)?;
        let mut clip = new_clip(
            ClipKind::Solid,
            track,
            tx.start_at(self.start),
            self.duration,
        );
        let color = match self.blank {
            Some(true) => TRANSPARENT.into(),
            _ => self.color.unwrap_or("#ffffff".into()),
        };
        clip.name = match (non_blank(&self.name), color.as_str()) {
            (Some(name), _) => name.into(),
            (None, TRANSPARENT) => "Blank".into(),
            (None, color) => format_compact!("Solid {color}"),
        };
        clip.color = Some(color.clone());
        Ok(add(tx, clip, "start").1.with("color", color.as_str()))
    }
}

impl Run for CreateMidiClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let track = tx.track_for(self.track_id, TrackType::Midi)?;
        let notes = self.notes.unwrap_or_default().into_iter().map(|given| {
            let mut note = Note::default();
            (note.time, note.pitch) = (given.time, given.pitch);
            note.duration.0 = given.duration.map_or(note.duration.0, |d| d.0.max(0.02));
            note.velocity = given.velocity.unwrap_or(note.velocity);
            note
        });
        let notes: List<_> = notes.collect();
        let ends = notes.iter().map(|note| note.time.0 + note.duration.0);
        let fitted = (ends.fold(1.0, f64::max) * 4.0).ceil() / 4.0;
        let duration = Duration(self.duration.map_or(fitted, |given| given.0.max(0.05)));
        let mut clip = new_clip(
            ClipKind::Midi,
            track,
            tx.start_at(self.start),
            Some(duration),
        );
        clip.name = non_blank(&self.name).unwrap_or("MIDI Clip").into();
        let count = notes.len() as u64;
        clip.notes = Some(notes);
        Ok(add(tx, clip, "start").1.with("noteCount", count))
    }
}

/// The clip that the argument `clipId` names, and its linked clip unless that is declined.
pub fn with_linked(tx: &Transaction, id: &Id, wanted: Option<bool>) -> Checked<Vec<Id>> {
    let linked = &tx.editable_clip(id).under("clipId")?.linked_clip_id;
    let linked = linked.as_ref().filter(|_| wanted != Some(false));
    if let Some(linked) = linked {
        tx.editable_clip(linked).under("withLinked")?;
    }
    Ok([id].into_iter().chain(linked).cloned().collect())
}

impl Run for DeleteClip {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let ids = with_linked(tx, &self.clip_id, self.with_linked)?;
        let reply = reply! {
            "deletedClipId": &*self.clip_id,
            "clipName": &*tx.find_clip(&self.clip_id)?.name,
            "withLinked": self.with_linked != Some(false),
        };
        tx.remove_clips(&ids);
        Ok(reply.with_changes(tx))
    }
}
