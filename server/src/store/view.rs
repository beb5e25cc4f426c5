//! The forms in which watchers see a patch.

use super::{Event, EventKind};
use crate::document::{Document, Edit, PatchMode, Trail, to_text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// The patch as journaled.
    #[default]
    Patch,
    /// RFC 6902 from the previous version.
    Delta,
    /// The same, with an `append` operation for text added to a string.
    DeltaWithAppends,
    /// The whole content afterwards.
    Content,
}

impl View {
    pub(super) const ALL: [Self; 4] = [
        Self::Patch,
        Self::Delta,
        Self::DeltaWithAppends,
        Self::Content,
    ];
}

/// The payloads made for an event, by view. Most events have none.
#[derive(Clone, Debug, Default)]
pub(super) struct Views(Vec<(View, String)>);

impl Views {
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, payload)| payload.len()).sum()
    }
}

impl Event {
    /// The JSON that a watcher gets and how to apply it, or `None` if it was not captured.
    /// A deletion has no JSON.
    pub fn payload(&self, view: View) -> Option<(Option<&str>, Option<PatchMode>)> {
        let mode = match (self.kind, view) {
            (EventKind::Deleted, _) => return Some((None, None)),
            (EventKind::Created, _) | (_, View::Patch) => {
                return Some((Some(&self.patch), self.mode));
            }
            (_, View::Delta | View::DeltaWithAppends) => PatchMode::JsonPatch,
            (_, View::Content) => PatchMode::Replace,
        };
        let (_, payload) = self.views.0.iter().find(|(made, _)| *made == view)?;
        Some((Some(payload), Some(mode)))
    }
}

/// What a patch did, as far as views need to know.
pub(super) enum Made<'a> {
    Edits(&'a Trail),
    /// Strict RFC 6902.
    Delta(&'a str),
}

/// Makes the views that watchers want of each patch, while the document is at hand.
#[derive(Clone, Copy, Default)]
pub(super) struct Capture {
    wanted: [bool; View::ALL.len()],
    /// A view that would take more bytes than are left is not made.
    budget: usize,
}

impl Capture {
    pub fn new(views: impl IntoIterator<Item = View>, budget: usize) -> Self {
        let mut wanted = [false; _];
        views
            .into_iter()
            .for_each(|view| wanted[view as usize] = true);
        Self { wanted, budget }
    }

    pub fn is_wanted(&self) -> bool {
        self.wanted.contains(&true)
    }

    pub fn views(&mut self, made: Made, after: &dyn Document) -> Views {
        let mut views = Views::default();
        for view in View::ALL
            .into_iter()
            .filter(|view| self.wanted[*view as usize])
        {
            let fits = |bytes| bytes <= self.budget;
            let payload = match (view, &made) {
                (View::Patch, _) => None,
                (View::Content, _) => fits(after.size()).then(|| after.to_text()),
                (_, Made::Delta(delta)) => fits(delta.len()).then(|| (*delta).to_owned()),
                (_, Made::Edits(trail)) => {
                    let edits = trail.edits();
                    // Only a rollback truncates, but a custom patcher could.
                    let spell_out = view == View::Delta
                        || edits.iter().any(|edit| matches!(edit, Edit::Truncate(..)));
                    let on_text = edits.iter().filter(|edit| spell_out && edit.is_on_text());
                    let strings = on_text.filter_map(|edit| after.get(edit.path()));
                    let mut sizes = [trail.written()]
                        .into_iter()
                        .chain(strings.map(|it| it.text_len()));
                    let total =
                        sizes.try_fold(0, |sum, size| Some(sum + size).filter(|&sum| fits(sum)));
                    total.is_some().then(|| {
                        if spell_out {
                            trail.strict_delta(after)
                        } else {
                            to_text(edits)
                        }
                    })
                }
            };
            if let Some(payload) = payload {
                self.budget = self.budget.saturating_sub(payload.len());
                views.0.push((view, payload));
            }
        }
        views
    }
}
