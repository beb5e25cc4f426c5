//! From SVG to pixels, and from pixels to PNG.
//!
//! Invariant: the work is measured before a pixel is allocated.

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::roxmltree::Error::NodesLimitReached;
use resvg::usvg::{self, Group, Node};

use super::{Wanted, failed, load, too_complex};
use crate::error::{Code, Error, Result};

/// Below the 4 MiB that gRPC clients accept by default.
const LARGE_PNG: usize = 3 << 20;

pub fn paint(svg: &str, [width, height]: [u32; 2], wanted: Wanted) -> Result<Pixmap> {
    // The default would read files.
    let image_href = usvg::ImageHrefResolver {
        resolve_data: Box::new(|_, _, _, _| None),
        resolve_string: Box::new(|_, _, _| None),
    };
    let resolvers = usvg::Resolvers { image_href };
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
    load::check(&tree, [width, height].map(f64::from))?;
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
