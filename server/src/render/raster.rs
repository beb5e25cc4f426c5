//! From SVG to pixels, and from pixels to PNG.
//!
//! Invariant: the work is measured before a pixel is allocated.

use resvg::tiny_skia::{Pixmap, Rect, Transform};
use resvg::usvg::roxmltree::Error::NodesLimitReached;
use resvg::usvg::{self, Group, Node};

use super::{Wanted, failed, too_complex};
use crate::error::{Code, Error, Result};

/// In pixels painted with a plain colour; see [`Load`].
const MOST_WORK: f64 = 8e9;
/// The pixels of all the layers that are open at once: 1 GiB.
const MOST_HELD: f64 = (1 << 28) as f64;

/// Below the 4 MiB that gRPC clients accept by default.
const LARGE_PNG: usize = 3 << 20;

pub fn paint(svg: &str, [width, height]: [u32; 2], wanted: Wanted) -> Result<Pixmap> {
    // The default would read files.
    let image_href = usvg::ImageHrefResolver {
        resolve_data: Box::new(|_, _, _, _| None),
        resolve_string: Box::new(|_, _, _| None),
    };
    let resolvers = usvg::Resolvers {
        image_href,
        ..usvg::Resolvers::default()
    };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers);
    let tree = tree.map_err(|error| match error {
        usvg::Error::ElementsLimitReached | usvg::Error::ParsingFailed(NodesLimitReached) => {
            too_complex(
                "has too many elements; hide or simplify some clips",
                1_000_000,
            )
        }
        error => failed(error),
    })?;
    let canvas = [width, height].map(f64::from);
    let load = Load::of_children(tree.root(), Transform::identity(), canvas, canvas);
    for (amount, limit, verb) in [
        (load.work, MOST_WORK, "paint"),
        (load.held, MOST_HELD, "hold"),
    ] {
        if amount > limit {
            let excess = format!(
                "would {verb} {:.1} times as many pixels as it may; ask for a smaller width, or \
                use fewer layers, masks and effects",
                amount / limit
            );
            return Err(too_complex(&excess, limit as usize));
        }
    }
    let mut pixmap = Pixmap::new(width, height).ok_or_else(|| failed("the image is empty"))?;
    match is_divisible(tree.root()) {
        true => paint_children(tree.root(), Transform::identity(), &mut pixmap, wanted)?,
        false => resvg::render(&tree, Transform::identity(), &mut pixmap.as_mut()),
    }
    Ok(pixmap)
}

/// Paints node by node, so that it can stop between them.
fn paint_children(group: &Group, to: Transform, pixmap: &mut Pixmap, wanted: Wanted) -> Result<()> {
    for node in group.children() {
        if !wanted() {
            let message = "nobody waits for the frame";
            return Err(Error::new(Code::Aborted, "CALLER_LEFT", message));
        }
        if let Node::Group(group) = node
            && !group.should_isolate()
            && is_divisible(group)
        {
            paint_children(group, to.pre_concat(group.transform()), pixmap, wanted)?;
        } else if let Some(bounds) = node.abs_layer_bounding_box() {
            // `render_node` moves the node's corner to the origin.
            let to = to.pre_translate(bounds.x(), bounds.y());
            resvg::render_node(node, to, &mut pixmap.as_mut());
        }
    }
    Ok(())
}

/// Alone, a level line would not be painted, as it has no area. And one far from the origin
/// would lose its place to rounding.
fn is_divisible(group: &Group) -> bool {
    let mut boxes = group.children().iter().map(Node::abs_layer_bounding_box);
    boxes.all(|bounds| bounds.is_some_and(|it| it.x().abs().max(it.y().abs()) < 1e5))
}

/// What painting takes. The weights are times relative to one pixel of a plain fill.
#[derive(Default)]
struct Load {
    work: f64,
    held: f64,
}

impl Load {
    const GRADIENT: f64 = 4.0;
    /// A layer, or a mask or clip of one.
    const LAYER: f64 = 10.0;
    const FILTER_STEP: f64 = 10.0;
    /// One edge of a path on one row.
    const EDGE: f64 = 20.0;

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
            Some(usvg::Paint::Color(_)) => 1.0,
            _ => Self::GRADIENT,
        };
        width * height * shading + path.data().len() as f64 * height * Self::EDGE
    }
}

/// The width and height in pixels of a rectangle, up to `most`.
fn extent(rect: Rect, to: Transform, most: [f64; 2]) -> [f64; 2] {
    let size = |rect: Rect| [rect.width(), rect.height()].map(f64::from);
    let size = rect.transform(to).map_or(most, size);
    [0, 1].map(|i| (size[i] + 2.0).min(most[i]))
}

pub fn png(pixmap: Pixmap) -> Result<Vec<u8>> {
    let (width, height) = (pixmap.width(), pixmap.height());
    let (color, samples) = match is_opaque(&pixmap) {
        true => (png::ColorType::Rgb, over_black(&pixmap).into_flattened()),
        false => (png::ColorType::Rgba, pixmap.take_demultiplied()),
    };
    let encode = |compression| {
        let mut data = Vec::new();
        let mut encoder = png::Encoder::new(&mut data, width, height);
        encoder.set_color(color);
        encoder.set_compression(compression);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&samples)?;
        writer.finish().map(|()| data)
    };
    match encode(png::Compression::Fast) {
        Ok(data) if data.len() > LARGE_PNG => encode(png::Compression::Balanced),
        fast => fast,
    }
    .map_err(failed)
}

pub fn is_opaque(pixmap: &Pixmap) -> bool {
    let pixels = pixmap.data().as_chunks::<4>().0.iter();
    pixels.fold(u8::MAX, |least, pixel| least & pixel[3]) == u8::MAX
}

pub fn over_black(pixmap: &Pixmap) -> Vec<[u8; 3]> {
    let premultiplied = pixmap.data().as_chunks().0.iter();
    premultiplied.map(|&[r, g, b, _]| [r, g, b]).collect()
}
