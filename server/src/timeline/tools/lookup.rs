//! Finding what a call names, with errors that help to repair it.

use super::*;
use crate::error::{Code, Error};
use crate::timeline::Timeline;
use crate::timeline::view::{Item, Range, one_of};

/// `known` may be long; only its start is looked at, unless its ids are chosen by hand.
pub fn not_found<'a>(what: &str, id: &str, known: impl Iterator<Item = &'a str>) -> Fault {
    let reason = match what {
        "track" => "TRACK_NOT_FOUND",
        "clip" => "CLIP_NOT_FOUND",
        "marker" => "MARKER_NOT_FOUND",
        "composition" => "COMPOSITION_NOT_FOUND",
        _ => "ID_NOT_FOUND",
    };
    // Generated ids all look alike, so the nearest of those would mislead.
    let is_named = what == "node";
    let known: Vec<_> = known.take(if is_named { usize::MAX } else { 13 }).collect();
    let fix = match known.len() {
        1..=12 => format!("the ids are {}", one_of(&known)),
        _ => "use an id that an earlier call returned".into(),
    };
    let message = format!("there is no {what} {} ({fix})", quoted(id));
    let error = Error::new(Code::NotFound, reason, message);
    error
        .suggest(id, known.into_iter().filter(|_| is_named))
        .into()
}

pub fn refused(reason: &'static str, message: impl Into<String>) -> Fault {
    Error::new(Code::FailedPrecondition, reason, message).into()
}

pub fn position<T: Item>(list: &List<T>, what: &str, id: &str) -> Checked<usize> {
    (list.position(id)).ok_or_else(|| not_found(what, id, list.ids()))
}

pub fn item<'a, T: Item>(list: &'a List<T>, what: &str, id: &str) -> Checked<&'a T> {
    list.find(id).ok_or_else(|| not_found(what, id, list.ids()))
}

pub fn item_mut<'a, T: Item>(list: &'a mut List<T>, what: &str, id: &str) -> Checked<&'a mut T> {
    let index = position(list, what, id)?;
    let missing = || not_found(what, id, std::iter::empty());
    list.get_mut(index).ok_or_else(missing)
}

pub fn wrong_kind(clip: &Clip, needed: &str) -> Fault {
    let (name, kind) = (quoted(&clip.name), clip.kind.as_str());
    let message = format!("the clip {name} is of the kind \"{kind}\", and this needs {needed}");
    Fault::new("WRONG_CLIP_KIND", message)
}

pub fn check_type(track: &Track, wanted: TrackType) -> Checked {
    if track.r#type == wanted {
        return Ok(());
    }
    let (name, actual, wanted) = (quoted(&track.name), track.r#type.as_str(), wanted.as_str());
    let message = format!("the track {name} has the type {actual}; name one of the type {wanted}");
    Err(Fault::new("WRONG_TRACK_TYPE", message))
}

/// An index from 0 to `last`, which is the default.
pub fn index(given: Option<Natural>, last: usize) -> Checked<usize> {
    let checked = given.map(|given| Range::integer(0.0, last as f64).check(given.0));
    Ok(checked.transpose()?.map_or(last, |index| index as usize))
}

impl Timeline {
    pub(super) fn find_track(&self, id: &str) -> Checked<&Track> {
        let missing = || not_found("track", id, self.tracks.names());
        Ok(self.tracks.get(id).ok_or_else(missing)?)
    }

    pub(super) fn unlocked_track(&self, id: &str) -> Checked<&Track> {
        let track = self.find_track(id)?;
        if track.locked {
            let message = format!(
                "the track {} is locked; unlock it first",
                quoted(&track.name)
            );
            return Err(refused("TRACK_LOCKED", message));
        }
        Ok(track)
    }

    pub(super) fn find_clip(&self, id: &str) -> Checked<&Clip> {
        (self.clip(id)).ok_or_else(|| not_found("clip", id, self.clips.names()))
    }

    /// A clip on a track that is not locked.
    pub(super) fn editable_clip(&self, id: &str) -> Checked<&Clip> {
        let clip = self.find_clip(id)?;
        self.unlocked_track(&clip.track_id).map(|_| clip)
    }
}

impl Transaction<'_, '_> {
    /// Changes the clip that the argument `clipId` names.
    pub(super) fn edit_clip<T>(
        &mut self,
        id: &Id,
        change: impl FnOnce(&mut Clip, &Self) -> Checked<T>,
    ) -> Checked<T> {
        let mut clip = Shared::from(self.editable_clip(id).under("clipId")?.clone());
        let value = change(&mut clip, self)?;
        self.put_clip(id, Some(clip));
        Ok(value)
    }

    /// The track for a new clip: the one named, or the top unlocked one of its type.
    pub(super) fn track_for(&self, named: Option<Id>, r#type: TrackType) -> Checked<Id> {
        let wanted = r#type.as_str();
        let Some(id) = named else {
            let mut tracks = self.ordered_tracks();
            let first = tracks.find(|(_, track)| track.r#type == r#type && !track.locked);
            let message = || format!("there is no unlocked {wanted} track; call createTrack first");
            let none = || refused("NO_TRACK", message()).under("trackId");
            return first.map(|(id, _)| id.clone()).ok_or_else(none);
        };
        let track = self.unlocked_track(&id).under("trackId")?;
        check_type(track, r#type).under("trackId").map(|()| id)
    }

    /// Like `track_for`, preferring a video track that shows.
    pub(super) fn visible_track_for(&self, named: Option<Id>) -> Checked<Id> {
        let shows = |track: &Track| track.r#type == TrackType::Video && track.visible;
        let mut tracks = self.ordered_tracks();
        let first = || Some(tracks.find(|(_, t)| shows(t) && !t.locked)?.0.clone());
        self.track_for(named.or_else(first), TrackType::Video)
    }

    /// A time that defaults to the playhead, where a negative one becomes 0.
    pub(super) fn start_at(&self, time: Option<impl Into<f64>>) -> Time {
        Time(time.map_or(self.context.playhead, Into::into).max(0.0))
    }
}
