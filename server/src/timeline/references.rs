//! Every way in which one clip can refer to another: how to list, test and redirect them.

use super::catalog::properties;
use super::model::{Action, Clip, Composition, Effect, Id, List, Str, Target, Transition};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference {
    pub(super) clip: Id,
    pub(super) via: Via,
}

/// Those from `TransitionIn` on need more of their target than that it exists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Via {
    Parent,
    Link,
    Falloff,
    TransitionIn,
    TransitionOut,
    Value(Str),
    Figure(Id),
}

impl Via {
    /// The member of the referring clip that holds it.
    pub(super) fn member(&self) -> &'static str {
        match self {
            Self::Parent => "parentClipId",
            Self::Link => "linkedClipId",
            Self::Falloff => "motion",
            Self::TransitionIn => "transitionIn",
            Self::TransitionOut => "transitionOut",
            Self::Value(_) => "text",
            Self::Figure(_) => "effects",
        }
    }
}

impl Reference {
    pub(super) fn new(clip: &str, via: Via) -> Self {
        let clip = clip.into();
        Self { clip, via }
    }

    /// Whether it leads somewhere when the clip `holder` holds it.
    pub(super) fn resolves(&self, composition: &Composition, holder: &str) -> bool {
        let Some(target) = composition.clips.get(&self.clip) else {
            return false;
        };
        match &self.via {
            Via::Parent | Via::Falloff => true,
            Via::Link => self.clip != holder,
            Via::Value(property) => properties::number(target, property).is_some(),
            Via::Figure(effect) => target.effects.find(effect).is_some_and(Effect::is_figure),
            Via::TransitionIn | Via::TransitionOut => {
                let halves = self.halves(composition, holder);
                halves.is_some_and(|[(clip, own), (_, other)]| {
                    clip.track_id == target.track_id
                        && (&own.r#type, own.duration) == (&other.r#type, other.duration)
                })
            }
        }
    }

    /// The holder and the target with their halves of this transition, if they name each other.
    pub(super) fn halves<'a>(
        &self,
        composition: &'a Composition,
        holder: &str,
    ) -> Option<[(&'a Clip, &'a Transition); 2]> {
        let clip: &Clip = composition.clips.get(holder)?;
        let target: &Clip = composition.clips.get(&self.clip)?;
        let (own, other) = match self.via {
            Via::TransitionIn => (&clip.transition_in, &target.transition_out),
            Via::TransitionOut => (&clip.transition_out, &target.transition_in),
            _ => return None,
        };
        let (own, other) = (own.as_deref()?, other.as_deref()?);
        let is_pair = self.clip != holder && other.linked_clip_id == holder;
        is_pair.then_some([(clip, own), (target, other)])
    }
}

/// A kind of reference that a clip holds at most once.
struct Single {
    read: fn(&Clip) -> Option<Reference>,
    target: fn(&mut Clip) -> Option<&mut Id>,
    clear: fn(&mut Clip),
}

const SINGLES: [Single; 6] = [
    Single {
        read: |clip| Some(Reference::new(clip.parent_clip_id.as_ref()?, Via::Parent)),
        target: |clip| clip.parent_clip_id.as_mut(),
        clear: |clip| clip.parent_clip_id = None,
    },
    Single {
        read: |clip| Some(Reference::new(clip.linked_clip_id.as_ref()?, Via::Link)),
        target: |clip| clip.linked_clip_id.as_mut(),
        clear: |clip| clip.linked_clip_id = None,
    },
    Single {
        read: |clip| {
            let falloff = clip.motion.as_ref()?.falloff.as_ref()?;
            Some(Reference::new(&falloff.shape_clip_id, Via::Falloff))
        },
        target: |clip| Some(&mut clip.motion.as_mut()?.falloff.as_mut()?.shape_clip_id),
        clear: |clip| clip.motion.iter_mut().for_each(|m| m.falloff = None),
    },
    Single {
        read: |clip| {
            let other = &clip.transition_in.as_ref()?.linked_clip_id;
            Some(Reference::new(other, Via::TransitionIn))
        },
        target: |clip| Some(&mut clip.transition_in.as_mut()?.linked_clip_id),
        clear: |clip| clip.transition_in = None,
    },
    Single {
        read: |clip| {
            let other = &clip.transition_out.as_ref()?.linked_clip_id;
            Some(Reference::new(other, Via::TransitionOut))
        },
        target: |clip| Some(&mut clip.transition_out.as_mut()?.linked_clip_id),
        clear: |clip| clip.transition_out = None,
    },
    Single {
        read: |clip| {
            let link = clip.text.as_ref()?.value_link.as_ref()?;
            Some(Reference::new(
                &link.clip_id,
                Via::Value(link.property.clone()),
            ))
        },
        target: |clip| Some(&mut clip.text.as_mut()?.value_link.as_mut()?.clip_id),
        clear: |clip| clip.text.iter_mut().for_each(|t| t.value_link = None),
    },
];

fn aim(action: &Action) -> Option<Reference> {
    let (clip, effect) = action.target.as_ref()?.ids();
    Some(Reference::new(clip, Via::Figure(effect.into())))
}

/// Reports the references that a clip lost (`false`) and gained between two states.
pub(super) fn changes(states: [Option<&Clip>; 2], mut report: impl FnMut(Reference, bool)) {
    let mut compare = |[old, new]: [Option<Reference>; 2]| {
        if old != new {
            old.into_iter().for_each(|lost| report(lost, false));
            new.into_iter().for_each(|gained| report(gained, true));
        }
    };
    let [old, new] = states;
    for Single { read, .. } in &SINGLES {
        compare([old.and_then(read), new.and_then(read)]);
    }
    if states.iter().flatten().all(|clip| clip.effects.is_empty()) {
        return;
    }
    let (no_effects, no_actions) = (List::new(), List::new());
    let [old, new] = states.map(|clip| clip.map_or(&no_effects, |clip| &clip.effects));
    for step in old.steps_to(new) {
        let [old, new] = [step.before(), step.after()].map(|effect| {
            effect
                .and_then(|e| e.actions.as_ref())
                .unwrap_or(&no_actions)
        });
        for step in old.steps_to(new) {
            compare([step.before(), step.after()].map(|action| aim(action?)));
        }
    }
}

/// Points each `chosen` reference of `clip` at the clip that `successor` gives, or drops it.
pub(super) fn redirect<'a>(
    clip: &mut Clip,
    chosen: impl Fn(&Reference) -> bool,
    successor: impl Fn(&Reference) -> Option<&'a Id>,
) {
    for single in SINGLES {
        if let Some(reference) = (single.read)(clip).filter(&chosen) {
            match successor(&reference).zip((single.target)(clip)) {
                Some((successor, target)) => *target = successor.clone(),
                None => (single.clear)(clip),
            }
        }
    }
    let is_chosen = |action: &Action| aim(action).is_some_and(|reference| chosen(&reference));
    clip.effects.update_where(Effect::is_figure, |figure| {
        let lane = figure.actions.get_or_insert_default();
        lane.update_where(is_chosen, |action| {
            let successor = aim(action).and_then(|reference| successor(&reference));
            let target = action.target.take().zip(successor);
            action.target = target.map(|(old, clip)| Target::new(clip, old.ids().1, old.joint));
        });
    });
}
