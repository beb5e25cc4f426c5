//! Markers.

use super::lookup::not_found;
use super::*;

tool! {
    /// Adds a marker. Returns `markerId`, `time`, `label`, `color`.
    pub struct AddMarker {
        /// Timeline seconds, kept within the timeline's duration.
        time: Real,
        label: Option<Str>,
        /// Default: #2997E5.
        color: Option<Color>,
    }

    /// Removes a marker. Returns `removedMarkerId`.
    pub struct RemoveMarker {
        marker_id: Id,
    }
}

impl Run for AddMarker {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let mut marker = Marker {
            time: Time(self.time.0.min(tx.settled_duration()).max(0.0)),
            ..Marker::default()
        };
        assign!(self => marker; label, color);
        let id = tx.add_marker(marker.clone());
        let reply = reply! {
            "markerId": &*id, "time": self.time, "label": &*marker.label,
            "color": marker.color.as_str(),
        };
        Ok(reply.with_changes(tx))
    }
}

impl Run for RemoveMarker {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let id = &self.marker_id;
        if !tx.markers.contains_key(id) {
            return Err(not_found("marker", id, tx.markers.names()).under("markerId"));
        }
        tx.put_marker(id, None);
        Ok(reply! { "removedMarkerId": &**id }.with_changes(tx))
    }
}
