//! Tells what painting an SVG would take, without painting it.

use resvg::tiny_skia::{Rect, Transform};
use resvg::usvg::{self, Group, Node, Tree};

use super::too_complex;
use crate::error::Result;

/// Roughly ten seconds; see [`Load`].
const MOST_WORK: f64 = 1e10;
/// The pixels of all the layers that are open at once: 1 GiB.
const MOST_HELD: f64 = (1 << 28) as f64;

pub fn check(tree: &Tree, canvas: [f64; 2]) -> Result<()> {
    let load = Load::of_children(tree.root(), Transform::identity(), canvas, canvas);
    let bounds = [
        (load.work, MOST_WORK, "work"),
        (load.held, MOST_HELD, "memory"),
    ];
    for (amount, limit, what) in bounds {
        if amount > limit {
            let excess = format!(
                "would take {:.1} times the {what} allowed; ask for a smaller width, or use \
                fewer shapes, masks and effects",
                amount / limit
            );
            return Err(too_complex(&excess, limit as usize));
        }
    }
    Ok(())
}

/// Work is in nanoseconds of an ordinary core, give or take a factor of two.
#[derive(Default)]
struct Load {
    work: f64,
    held: f64,
}

impl Load {
    // For each pixel.
    const COLOR: f64 = 4.0;
    const GRADIENT: f64 = 14.0;
    const LAYER: f64 = 8.0;
    const FILTER_STEP: f64 = 4.0;
    // For each path, each of its edges on a row, and each pair of edges that may cross.
    const PATH: f64 = 10_000.0;
    const EDGE: f64 = 60.0;
    const CROSSING: f64 = 0.2;

    /// `target` is the size of the layer that they are painted on.
    fn of_children(group: &Group, to: Transform, target: [f64; 2], canvas: [f64; 2]) -> Self {
        let mut total = Self::default();
        for node in group.children() {
            match node {
                Node::Group(group) => total.add(Self::of_group(group, to, target, canvas)),
                Node::Path(path) => total.work += Self::work_of_path(path, to, target),
                Node::Image(_) | Node::Text(_) => {}
            }
        }
        total
    }

    fn add(&mut self, next: Self) {
        self.work += next.work;
        self.held = self.held.max(next.held);
    }

    fn of_group(group: &Group, to: Transform, target: [f64; 2], canvas: [f64; 2]) -> Self {
        let to = to.pre_concat(group.transform());
        let bounds = group.layer_bounding_box();
        let Some(bounds) = bounds.filter(|_| group.should_isolate()) else {
            return Self::of_children(group, to, target, canvas);
        };
        let steps: usize = group.filters().iter().map(|it| it.nodes().len()).sum();
        // resvg cuts a filtered layer only at five times the canvas, which may be turned.
        let most = match steps {
            0 => target,
            _ => [5.0 * (canvas[0] + canvas[1]); 2],
        };
        let layer = extent(bounds.to_rect(), to, most);
        let mattes = [
            group.mask().map(usvg::Mask::root),
            group.clip_path().map(usvg::ClipPath::root),
        ];
        let (mut load, mut layers) = (Self::default(), 0.0);
        for content in mattes.into_iter().flatten().chain([group]) {
            load.add(Self::of_children(content, to, layer, canvas));
            layers += 1.0;
        }
        let pixels = layer[0] * layer[1];
        load.work += pixels * (layers * Self::LAYER + steps as f64 * Self::FILTER_STEP);
        load.held += pixels * (layers + steps.min(3) as f64);
        load
    }

    fn work_of_path(path: &usvg::Path, to: Transform, target: [f64; 2]) -> f64 {
        let bounds = path.stroke_bounding_box();
        let [width, height] = bounds.map_or(target, |bounds| extent(bounds, to, target));
        let paint = (path.fill().map(usvg::Fill::paint)).or(path.stroke().map(usvg::Stroke::paint));
        let shading = match paint {
            Some(usvg::Paint::Color(_)) => Self::COLOR,
            _ => Self::GRADIENT,
        };
        let (mut edges, mut rows) = (path.data().len() as f64, height);
        if let Some(stroke) = path.stroke()
            && let Some(&[dash, gap]) = stroke.dasharray()
        {
            let steps = path.data().points().array_windows();
            let length: f32 = steps.map(|[a, b]| a.distance(*b)).sum();
            // Each dash has four edges, which cost double for lying so close together.
            edges += 8.0 * f64::from(length / (dash + gap));
            let (x, y) = to.get_scale();
            rows = rows.min(f64::from((stroke.width().get() + dash) * x.max(y)) + 1.0);
        }
        Self::PATH + width * height * shading + edges * (rows * Self::EDGE + edges * Self::CROSSING)
    }
}

/// The width and height in pixels of a rectangle, up to `most`.
fn extent(rect: Rect, to: Transform, most: [f64; 2]) -> [f64; 2] {
    let size = |rect: Rect| [rect.width(), rect.height()].map(f64::from);
    let size = rect.transform(to).map_or(most, size);
    [0, 1].map(|i| (size[i] + 2.0).min(most[i]))
}
