//! Which clip, or which transition, a video track shows.
//!
//! Invariant: the two transitions of a clip never run at once.

use super::frame::{Content, Layer};
use super::{Cost, Scene};
use crate::error::{Result, quoted};
use crate::timeline::Timeline;
use crate::timeline::model::{Clip, ClipKind, Id, Shared, Transition};

type Entry<'a> = (&'a Id, &'a Clip);

impl Timeline {
    /// The clip at the other end of one half of a transition.
    pub fn across<'a>(&'a self, half: &'a Option<Shared<Transition>>) -> Option<Entry<'a>> {
        let id = &half.as_ref()?.linked_clip_id;
        Some((id, self.clip(id)?))
    }

    /// How long the transition out of a clip plays. Two that would meet shrink alike.
    pub fn transition_length(&self, from: &Clip) -> f64 {
        let asked = |half: &Option<Shared<Transition>>| Some(half.as_ref()?.duration.0);
        let share_that_fits = |clip: &Clip| {
            let room = clip.end() - self.across(&clip.transition_in)?.1.end();
            Some(2.0 * room / (asked(&clip.transition_in)? + asked(&clip.transition_out)?))
        };
        let to = self.across(&from.transition_out).map(|(_, clip)| clip);
        let shares = [from].into_iter().chain(to).filter_map(share_that_fits);
        asked(&from.transition_out).unwrap_or(0.0) * shares.fold(1.0, f64::min).max(0.0)
    }
}

impl<'a> Scene<'a, '_> {
    pub(super) fn track(&mut self, id: &str) -> Result<Option<Layer>> {
        use ClipKind::{Audio, Midi, MotionNull};
        let (timeline, time) = (self.timeline, self.time);
        let near = timeline.clips_within(id, time - Clip::TOUCHING, time);
        let mut clips: Vec<_> = near.collect();
        self.budget.spend(Cost::Details, clips.len())?;
        clips.retain(|(_, clip)| !matches!(clip.kind, Audio | Midi | MotionNull));
        let Some(front) = self.front(&clips) else {
            return Ok(None);
        };
        let (layer, shown) = match self.transition(front) {
            Some((transition, progress, [from, to])) => {
                let content = Content::Transition {
                    r#type: transition.r#type.clone(),
                    progress,
                    layers: Box::new([self.layer(from)?, self.layer(to)?]),
                };
                let size = [timeline.width.0, timeline.height.0];
                (Layer::plain(front.0, size, content), [from.0, to.0])
            }
            None => (self.layer(front)?, [front.0; 2]),
        };
        for (id, clip) in clips {
            if !shown.contains(&id) && clip.end() > time + Clip::TOUCHING {
                let front = quoted(front.0);
                let what = format_args!(
                    "all of it, since its track shows clip {front}; move it to another track"
                );
                self.omit(id, what);
            }
        }
        Ok(Some(layer))
    }

    /// The newest clip that covers the time, unless that still waits for its transition.
    fn front(&self, clips: &[Entry<'a>]) -> Option<Entry<'a>> {
        let (timeline, time) = (self.timeline, self.time);
        let covering = clips.iter().filter(|(_, clip)| clip.end() > time);
        let newest = covering.max_by_key(|(id, clip)| (clip.order(), *id));
        // A transition spans the sliver that rounding leaves between its clips.
        let leaving = || clips.iter().find(|(_, clip)| clip.transition_out.is_some());
        let awaited = |&(_, clip): &Entry<'a>| {
            timeline.across(&clip.transition_in).filter(|(_, last)| {
                let onset = last.end() - timeline.transition_length(last) / 2.0;
                (last.start.0..onset).contains(&time)
            })
        };
        // A patch can link clips in a ring.
        let earlier = std::iter::successors(newest.or_else(leaving).copied(), awaited);
        earlier.take(clips.len()).last()
    }

    /// The transition of a clip that is under way, with its progress and both its clips.
    fn transition(&self, clip: Entry<'a>) -> Option<(&'a Transition, f64, [Entry<'a>; 2])> {
        let timeline = self.timeline;
        let leaving = (timeline.across(&clip.1.transition_out)).map(|next| [clip, next]);
        let entering = (timeline.across(&clip.1.transition_in)).map(|last| [last, clip]);
        leaving.into_iter().chain(entering).find_map(|pair| {
            let from = pair[0].1;
            let progress = (self.time - from.end()) / timeline.transition_length(from) + 0.5;
            let transition: &Transition = from.transition_out.as_ref()?;
            ((0.0..1.0).contains(&progress)).then_some((transition, progress, pair))
        })
    }
}
