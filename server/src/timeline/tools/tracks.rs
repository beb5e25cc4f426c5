//! Tracks.

use super::arguments::{non_blank, refuse_given};
use super::*;
use crate::timeline::catalog::presets;

tool! {
    /// Adds a track: a video track on top of all others, an audio or MIDI track below them.
    /// Returns `trackId`, `trackName`, `trackType`.
    pub struct CreateTrack {
        r#type: TrackType,
        /// Default: "Video N", "Audio N" or "MIDI N".
        name: Option<Str>,
        /// The synth preset of a MIDI track. Default: a General MIDI piano.
        #[schemars(extend("enum" = presets::names().collect::<Vec<_>>()))]
        instrument: Option<Str>,
    }

    /// Renames a track. Returns `trackId`, `trackName`.
    pub struct RenameTrack {
        track_id: Id,
        name: Str,
    }

    /// Shows or hides a track. Returns `trackId`, `visible`.
    pub struct SetTrackVisibility {
        track_id: Id,
        visible: bool,
    }

    /// Mutes or unmutes a track. Returns `trackId`, `muted`.
    pub struct SetTrackMuted {
        track_id: Id,
        muted: bool,
    }

    /// Deletes a track with its clips. Returns `deletedTrackId`, `trackName`.
    pub struct DeleteTrack {
        track_id: Id,
    }
}

/// A track with the next default name of its type.
pub fn numbered(tx: &Transaction, r#type: TrackType) -> Track {
    let label = ["Video", "Audio", "MIDI"][r#type as usize];
    let number = tx.index.track_counts[r#type as usize] + 1;
    Track::new(r#type, &format!("{label} {number}"))
}

impl Run for CreateTrack {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let mut track = match non_blank(&self.name) {
            Some(name) => Track::new(self.r#type, name),
            None => numbered(tx, self.r#type),
        };
        if let Some(preset) = &self.instrument {
            let misplaced = [("instrument", self.r#type != TrackType::Midi)];
            refuse_given("a track that is not MIDI", &misplaced)?;
            track.instrument = Some(presets::instrument(preset).under("instrument")?);
        }
        let name = track.name.clone();
        let id = tx.add_track(track);
        let reply = reply! { "trackId": &*id, "trackName": &*name, "trackType": self.r#type };
        Ok(reply.with_changes(tx))
    }
}

fn change(tx: &mut Transaction, id: &Id, change: impl FnOnce(&mut Track)) -> Checked<Reply> {
    tx.find_track(id).under("trackId")?;
    tx.change_track(id, change);
    Ok(reply! { "trackId": &**id })
}

impl Run for RenameTrack {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let name = self.name.trim();
        if name.is_empty() {
            return Err(Fault::invalid("this must not be blank").under("name"));
        }
        let reply = change(tx, &self.track_id, |track| track.name = name.into())?;
        Ok(reply.with("trackName", name).with_changes(tx))
    }
}

impl Run for SetTrackVisibility {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let reply = change(tx, &self.track_id, |track| track.visible = self.visible)?;
        Ok(reply.with("visible", self.visible).with_changes(tx))
    }
}

impl Run for SetTrackMuted {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let reply = change(tx, &self.track_id, |track| track.muted = self.muted)?;
        Ok(reply.with("muted", self.muted).with_changes(tx))
    }
}

impl Run for DeleteTrack {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let id = self.track_id;
        let track = tx.unlocked_track(&id).under("trackId")?;
        let reply = reply! { "deletedTrackId": &*id, "trackName": &*track.name };
        let clips: Vec<_> = tx.index.clips_on(&id).cloned().collect();
        tx.remove_clips(&clips);
        tx.remove_tracks(&[id]);
        Ok(reply.with_changes(tx))
    }
}
