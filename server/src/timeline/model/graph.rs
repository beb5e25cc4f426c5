//! Image node graphs.

use super::*;
use crate::timeline::view::Range;

record! {
    /// Computes an image from the node `frame` to the node `output`.
    pub struct Graph {
        nodes: List<Node> = List::new(),
        edges: List<Edge> = List::new(),
        /// Where an editor draws each node.
        layout: Table<Point> = Table::new(),
        groups: List<Group> = List::new(),
    }

    pub struct Node {
        id: Id,
        operator: Str,
        constants: Table<Scalar> = Table::new(),
        /// Bounds its value.
        value_control: Option<Slider>,
        /// Its value is the effect's parameter `<id>_value`.
        exposed: Option<Slider>,
    }

    pub struct Slider {
        label: Str,
        min: Real = -30.0,
        max: Real = 30.0,
        /// Absent while the range is only the default.
        step: Option<Positive>,
    }

    /// From an output to an input of the same type.
    pub struct Edge {
        id: Id,
        from: Id,
        output: Str,
        to: Id,
        input: Str,
    }

    /// Only for the eye. A node is in at most one.
    pub struct Group {
        id: Id,
        label: Str,
        node_ids: List<Id> = List::new(),
        parent_id: Option<Id>,
    }
}

impl Slider {
    pub fn range(&self) -> Range {
        Range::real(self.min.0, self.max.0)
    }
}

impl Node {
    /// The name of the effect's parameter that holds its value while it is exposed.
    pub fn param_name(&self) -> Str {
        self.id.clone() + "_value"
    }
}

impl Edge {
    /// Each end is a node and a port.
    pub fn new([from, output]: [&str; 2], [to, input]: [&str; 2]) -> Self {
        Self {
            id: [from, output, to, input].join("-").into(),
            from: from.into(),
            output: output.into(),
            to: to.into(),
            input: input.into(),
        }
    }
}
