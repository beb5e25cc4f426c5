//! Takes a change to plain JSON back, and keeps the changes made elsewhere in it since.

use crate::document::{Array, Edit, Json, Pointer};

/// The edits to `now` that take back the change from `before` to `after`. Unless they are
/// `forced`, the error is a path that was changed again since.
pub fn reversal(
    before: &Json,
    after: &Json,
    now: &Json,
    forced: bool,
) -> Result<Vec<Edit>, Pointer> {
    let mut reversal = Reversal {
        edits: Vec::new(),
        forced,
    };
    reversal.value(Pointer::ROOT, [before, after, now].map(Some))?;
    Ok(reversal.edits)
}

struct Reversal {
    edits: Vec<Edit>,
    forced: bool,
}

impl Reversal {
    fn value(
        &mut self,
        path: Pointer,
        [before, after, now]: [Option<&Json>; 3],
    ) -> Result<(), Pointer> {
        if before == after {
            return Ok(());
        }
        match (before, after, now) {
            (Some(Json::Object(before)), Some(Json::Object(after)), Some(Json::Object(now))) => {
                let lost_members = before.iter().any(|(key, _)| after.get(key).is_none());
                // Members that are added back go last, so only the whole has the old order.
                if !(lost_members && Json::Object(after.clone()) == Json::Object(now.clone())) {
                    let added = after.iter().filter(|(key, _)| before.get(key).is_none());
                    return before.iter().chain(added).try_for_each(|(key, _)| {
                        self.value(path.key(key), [before, after, now].map(|it| it.get(key)))
                    });
                }
            }
            (Some(Json::Array(before)), Some(Json::Array(after)), Some(Json::Array(now))) => {
                if starts_with(after, before) && starts_with(now, after) {
                    let appended = (before.len()..after.len()).rev();
                    self.edits
                        .extend(appended.map(|index| Edit::Remove(path.index(index))));
                    return Ok(());
                }
                if before.len() == after.len()
                    && (now.len() == after.len() || starts_with(now, after))
                {
                    return (0..before.len()).try_for_each(|index| {
                        self.value(
                            path.index(index),
                            [before, after, now].map(|it| it.get(index)),
                        )
                    });
                }
            }
            (Some(Json::String(before)), Some(Json::String(after)), Some(Json::String(now))) => {
                if let Some(later) = now
                    .strip_prefix(&**after)
                    .filter(|_| after.starts_with(&**before))
                {
                    self.edits
                        .push(Edit::Set(path, Json::String(before.clone() + later)));
                    return Ok(());
                }
            }
            _ => {}
        }
        if now != after && !self.forced {
            return Err(path);
        }
        self.edits.extend(match (before.cloned(), now) {
            (Some(before), Some(_)) => Some(Edit::Set(path, before)),
            (Some(before), None) => Some(Edit::insert(path, before)),
            (None, Some(_)) => Some(Edit::Remove(path)),
            (None, None) => None,
        });
        Ok(())
    }
}

fn starts_with(array: &Array, start: &Array) -> bool {
    array.iter().take(start.len()).eq(start.iter())
}
