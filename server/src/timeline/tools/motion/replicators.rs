//! Repeating a shape.

use super::*;

numbers! {
    Length: real(-1e6, 1e6) => Real;
    RingRadius: real(0, 1e6) => NonNegative;
    Factor: real(-10_000, 10_000) => Real;
}

tool! {
    /// Repeats a shape in a grid, a line or a ring. It takes effect once `enabled` is true.
    /// Omitted values stay; a new layout starts from its defaults.
    /// Returns `clipId`, `trackId`, `startTime`, `duration`, `name`, `sourceType`.
    pub struct ConfigureMotionReplicator {
        clip_id: Id,
        expected_revision: Option<Natural>,
        enabled: Option<bool>,
        layout_mode: Option<Layout>,
        /// The most instances that are drawn.
        user_limit: Option<Count>,
        /// Grid. Default: 3 by 3, 120 pixels apart.
        count_x: Option<GridCount>,
        count_y: Option<GridCount>,
        spacing_x: Option<Length>,
        spacing_y: Option<Length>,
        /// Shifts the odd rows of a grid.
        pattern_offset_x: Option<Length>,
        pattern_offset_y: Option<Length>,
        /// Linear and radial.
        count: Option<Count>,
        step_x: Option<Length>,
        step_y: Option<Length>,
        center_x: Option<Length>,
        center_y: Option<Length>,
        radius: Option<RingRadius>,
        start_angle_degrees: Option<Length>,
        end_angle_degrees: Option<Length>,
        angle_sampling: Option<AngleSampling>,
        auto_orient: Option<bool>,
        /// Whether the values below grow from the first instance to the last, or apply to all.
        offset_mode: Option<OffsetMode>,
        offset_x: Option<Length>,
        offset_y: Option<Length>,
        rotation_degrees: Option<Length>,
        scale_x: Option<Factor>,
        scale_y: Option<Factor>,
        /// An opacity.
        fade: Option<Unit>,
    }
}

/// Raises the revision once for each of layout, offset, limit and enabled that changed.
pub fn count_revisions(old: &Replicator, new: &mut Replicator) {
    let same_layout = old.layout == new.layout
        && (&old.count, &old.spacing) == (&new.count, &new.spacing)
        && old.pattern_offset == new.pattern_offset
        && (&old.linear, &old.radial) == (&new.linear, &new.radial);
    let same = [
        same_layout,
        old.offset == new.offset,
        old.user_limit == new.user_limit,
        old.enabled == new.enabled,
    ];
    new.revision.0 += same.iter().filter(|same| !**same).count() as f64;
}

impl ConfigureMotionReplicator {
    /// Returns how many settings were given.
    fn apply(&self, replicator: &mut Replicator) -> usize {
        let layout = self.layout_mode.unwrap_or(replicator.layout);
        let mut all = match layout == replicator.layout {
            true => replicator.clone(),
            false => Replicator::default(),
        };
        let given = assign!(self => all;
            count_x => count.x, count_y => count.y, spacing_x => spacing.x, spacing_y => spacing.y,
            pattern_offset_x => pattern_offset.x, pattern_offset_y => pattern_offset.y,
            count => linear.count, step_x => linear.step.x, step_y => linear.step.y,
            count => radial.count, center_x => radial.center.x, center_y => radial.center.y,
            radius => radial.radius, start_angle_degrees => radial.start_angle_degrees,
            end_angle_degrees => radial.end_angle_degrees, auto_orient => radial.auto_orient,
            angle_sampling => radial.angle_sampling,
        );
        // The values for other layouts are ignored.
        match layout {
            Layout::Grid => {
                (replicator.count, replicator.spacing) = (all.count, all.spacing);
                replicator.pattern_offset = all.pattern_offset;
            }
            Layout::Linear => replicator.linear = all.linear,
            Layout::Radial => replicator.radial = all.radial,
        }
        let general = assign!(self => replicator;
            enabled, layout_mode => layout, user_limit, offset_mode => offset.mode,
            offset_x => offset.position.x, offset_y => offset.position.y,
            rotation_degrees => offset.rotation, scale_x => offset.scale.x,
            scale_y => offset.scale.y, fade => offset.opacity,
        );
        given.len() + general.len()
    }
}

impl Run for ConfigureMotionReplicator {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        tx.edit_clip(&self.clip_id, |clip, _| {
            let replicator = &mut motion_of(clip)?.replicator;
            check_revision(self.expected_revision, replicator.revision.0)?;
            let before = replicator.clone();
            require_any(self.apply(replicator) > 0, "setting")?;
            count_revisions(&before, replicator);
            Ok(())
        })?;
        summary(tx, &self.clip_id)
    }
}
