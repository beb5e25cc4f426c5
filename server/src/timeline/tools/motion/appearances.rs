//! The fills, strokes and gradients of a shape.

use std::collections::BTreeSet;

use super::*;
use crate::timeline::tools::lookup::{index, item, item_mut, position};
use crate::timeline::tools::paths::Xy;
use crate::timeline::tools::reply::list;

numbers! {
    StrokeWidth: real(0, 10_000) => NonNegative;
    GivenRadius: real(0.001, 10);
    Relative: real(-10, 10) => Real;
}

choices! {
    Operation {
        Add = "add", Update = "update", Remove = "remove", Show = "show", Hide = "hide",
        SetVisibility = "set-visibility", Move = "move", Duplicate = "duplicate",
    }
}

tool! {
    /// Edits the paint of a shape: up to 8 items, the first drawn first. `operations` run
    /// before `fill` and `stroke`. Returns `clipId`, `trackId`, `startTime`, `duration`, `name`,
    /// `sourceType`, `createdAppearanceIds`, `createdGradientStopIds`.
    pub struct UpdateMotionAppearances {
        clip_id: Id,
        /// Changes the first colour fill, or adds one.
        fill: Option<FillArgs>,
        /// Changes the first stroke, or adds one.
        stroke: Option<StrokeArgs>,
        /// 1 to 50.
        operations: Option<Vec<Step>>,
    }
}

arguments! {
    pub struct FillArgs {
        enabled: Option<bool>,
        color: Option<Color>,
        opacity: Option<Unit>,
    }

    pub struct StrokeArgs {
        enabled: Option<bool>,
        color: Option<Color>,
        opacity: Option<Unit>,
        width: Option<StrokeWidth>,
        alignment: Option<Alignment>,
    }

    pub struct Step {
        operation: Operation,
        /// For all but add.
        item_id: Option<Id>,
        /// For add.
        kind: Option<AppearanceKind>,
        /// For add, move and duplicate.
        index: Option<Natural>,
        name: Option<Str>,
        visible: Option<bool>,
        opacity: Option<Unit>,
        blend_mode: Option<PaintBlend>,
        color: Option<Color>,
        width: Option<StrokeWidth>,
        alignment: Option<Alignment>,
        /// 2 to 8.
        stops: Option<Vec<StopArgs>>,
        /// Gradient points run from 0 to 1 across the shape.
        start: Option<Spot>,
        end: Option<Spot>,
        center: Option<Spot>,
        radius: Option<GivenRadius>,
        media_file_id: Option<Id>,
        fit: Option<Fit>,
        time: Option<Time>,
        transform: Option<TextureTransform>,
    }

    pub struct StopArgs {
        offset: Unit,
        color: Color,
        /// Keeps an existing stop's keyframes.
        id: Option<Id>,
    }

    pub struct Spot {
        x: Option<Relative>,
        y: Option<Relative>,
    }

    pub struct TextureTransform {
        position: Xy,
        scale: Xy,
        rotation: Real,
    }
}

impl From<Color> for Option<Rgba> {
    fn from(color: Color) -> Self {
        Some(color.rgba().into())
    }
}

pub fn new_appearance(tx: &Transaction, kind: AppearanceKind) -> Appearance {
    const BLUE: [f64; 4] = [0.18, 0.42, 1.0, 1.0];
    let (name, colors) = match kind {
        AppearanceKind::ColorFill => ("Fill", None),
        AppearanceKind::Stroke => ("Stroke", None),
        AppearanceKind::LinearGradient => ("Linear Gradient", Some([BLUE, [0.75, 0.2, 0.95, 1.0]])),
        AppearanceKind::RadialGradient => ("Radial Gradient", Some([[1.0; 4], BLUE])),
        AppearanceKind::TextureFill => ("Texture Fill", None),
    };
    let stop = |(color, offset): ([f64; 4], f64)| Stop {
        id: tx.new_id("stop"),
        offset: Unit(offset),
        color: color.into(),
    };
    let mut item = Appearance {
        id: tx.new_id("paint"),
        kind,
        name: name.into(),
        gradient: colors.map(|colors| Gradient {
            stops: colors.into_iter().zip([0.0, 1.0]).map(stop).collect(),
            ..Gradient::default()
        }),
        ..Appearance::default()
    };
    item.complete();
    item
}

/// Applies the `fill` and `stroke` arguments.
pub fn paint(
    tx: &Transaction,
    items: &mut List<Appearance>,
    fill: Option<FillArgs>,
    stroke: Option<StrokeArgs>,
) -> Checked {
    let mut patch = |kind, change: &dyn Fn(&mut Appearance) -> usize| {
        let found = items.iter().position(|item| item.kind == kind);
        let index = found.unwrap_or_else(|| {
            items.push(new_appearance(tx, kind));
            items.len() - 1
        });
        require_any(items.get_mut(index).map(change) != Some(0), "field")
    };
    if let Some(fill) = fill {
        let change =
            |item: &mut Appearance| assign!(fill => item; enabled => visible, color, opacity).len();
        patch(AppearanceKind::ColorFill, &change).under("fill")?;
    }
    if let Some(stroke) = stroke {
        let change = |item: &mut Appearance| {
            assign!(stroke => item; enabled => visible, color, opacity).len()
                + assign!(stroke => item.stroke.get_or_insert_default(); width, alignment).len()
        };
        patch(AppearanceKind::Stroke, &change).under("stroke")?;
    }
    Ok(())
}

fn stops(tx: &Transaction, given: &[StopArgs], old: &List<Stop>) -> Checked<List<Stop>> {
    check_count(given.len(), 2, 8)?;
    let mut stops: Vec<Stop> = Vec::new();
    for (index, stop) in given.iter().enumerate() {
        if let Some(id) = &stop.id {
            item(old, "gradient stop", id).under("id").item(index)?;
            if stops.iter().any(|earlier| earlier.id == *id) {
                return Err(Fault::invalid("this stop is listed twice")
                    .under("id")
                    .item(index));
            }
        }
        stops.push(Stop {
            id: stop.id.clone().unwrap_or_else(|| tx.new_id("stop")),
            offset: stop.offset,
            color: stop.color.rgba().into(),
        });
    }
    stops.sort_by(|a, b| a.offset.0.total_cmp(&b.offset.0));
    Ok(stops.into_iter().collect())
}

impl Step {
    fn allow_only(&self, what: &str, allowed: &[&[&str]]) -> Checked {
        let given = given!(self;
            item_id, kind, index, name, visible, opacity, blend_mode, color, width, alignment,
            stops, start, end, center, radius, media_file_id, fit, time, transform,
        );
        allow_only(what, &given, &allowed.concat())
    }

    /// `own` are the arguments of the operation itself.
    fn set_fields(&self, tx: &Transaction, item: &mut Appearance, own: &[&str]) -> Checked {
        let of_kind: &[&str] = match item.kind {
            AppearanceKind::ColorFill => &["color"],
            AppearanceKind::Stroke => &["color", "width", "alignment"],
            AppearanceKind::LinearGradient => &["stops", "start", "end"],
            AppearanceKind::RadialGradient => &["stops", "center", "radius"],
            AppearanceKind::TextureFill => &["mediaFileId", "fit", "time", "transform"],
        };
        let common = ["name", "visible", "opacity", "blendMode"];
        self.allow_only(item.kind.as_str(), &[own, &common, of_kind])?;
        assign!(self => item; name, visible, opacity, blend_mode, color);
        if let Some(stroke) = &mut item.stroke {
            assign!(self => stroke; width, alignment);
        }
        if let Some(texture) = &mut item.texture {
            assign!(self => texture; media_file_id, fit, time);
            if let Some(given) = &self.transform {
                (texture.position, texture.rotation) = (given.position.into(), given.rotation);
                (texture.scale.x, texture.scale.y) = (given.scale.x, given.scale.y);
            }
        }
        let Some(gradient) = &mut item.gradient else {
            return Ok(());
        };
        if let Some(given) = &self.stops {
            gradient.stops = stops(tx, given, &gradient.stops).under("stops")?;
        }
        gradient.radius = self
            .radius
            .map(|radius| radius.0.into())
            .or(gradient.radius);
        for (name, given, point) in [
            ("start", &self.start, &mut gradient.start),
            ("end", &self.end, &mut gradient.end),
            ("center", &self.center, &mut gradient.center),
        ] {
            if let (Some(given), Some(point)) = (given, point) {
                require_any(!assign!(given => point; x, y).is_empty(), "coordinate").under(name)?;
            }
        }
        Ok(())
    }

    fn apply(&self, tx: &Transaction, items: &mut List<Appearance>) -> Checked {
        if self.operation == Operation::Add {
            let mut item = new_appearance(tx, required(self.kind, "kind")?);
            self.set_fields(tx, &mut item, &["kind", "index"])?;
            items.insert(index(self.index, items.len()).under("index")?, item);
            return Ok(());
        }
        let id = required(self.item_id.as_ref(), "itemId")?;
        let at = position(items, "appearance", id).under("itemId")?;
        let item = item_mut(items, "appearance", id)?;
        let own: &[&str] = match self.operation {
            Operation::Add | Operation::Update => return self.set_fields(tx, item, &["itemId"]),
            Operation::Show | Operation::Hide => {
                item.visible = self.operation == Operation::Show;
                &[]
            }
            Operation::SetVisibility => {
                item.visible = required(self.visible, "visible")?;
                &["visible"]
            }
            Operation::Remove => {
                items.remove(at);
                &[]
            }
            Operation::Move => {
                let item = items.remove(at).unwrap_or_default();
                items.insert(index(self.index, items.len()).under("index")?, item);
                &["index"]
            }
            Operation::Duplicate => {
                let mut copy = item.clone();
                (copy.id, copy.name) = (tx.new_id("paint"), copy.name + " Copy");
                if let Some(gradient) = &mut copy.gradient {
                    (gradient.stops).update_where(|_| true, |stop| stop.id = tx.new_id("stop"));
                }
                let wanted = self.index.or(Some(Natural(at as f64 + 1.0)));
                items.insert(index(wanted, items.len()).under("index")?, copy);
                &["index"]
            }
        };
        self.allow_only(self.operation.as_str(), &[&["itemId"], own])
    }
}

fn stop_ids(items: &List<Appearance>) -> impl Iterator<Item = &str> {
    let gradients = items.iter().filter_map(|item| item.gradient.as_ref());
    gradients.flat_map(|gradient| gradient.stops.ids())
}

impl Run for UpdateMotionAppearances {
    fn run(self, tx: &mut Transaction) -> Checked<Reply> {
        let given = given!(self; fill, stroke, operations);
        require_any(
            given.iter().any(|(_, given)| *given),
            "of fill, stroke and operations",
        )?;
        let [items, stops] = tx.reshape_clip(&self.clip_id, |clip, tx| {
            let items = &mut motion_of(clip)?.appearances;
            let before = items.clone();
            if let Some(steps) = &self.operations {
                check_count(steps.len(), 1, 50).under("operations")?;
                for (index, step) in steps.iter().enumerate() {
                    step.apply(tx, items).item(index).under("operations")?;
                }
            }
            paint(tx, items, self.fill, self.stroke)?;
            if items.len() > 8 {
                let message = "a shape has at most 8 appearance items; remove some";
                return Err(Fault::new("OUT_OF_RANGE", message).under("operations"));
            }
            let known: BTreeSet<_> = before.ids().chain(stop_ids(&before)).collect();
            let is_new = |id: &&str| !known.contains(id);
            Ok([
                list(items.ids().filter(is_new)),
                list(stop_ids(items).filter(is_new)),
            ])
        })?;
        let reply = summary(tx, &self.clip_id)?.with("createdAppearanceIds", items);
        Ok(reply.with("createdGradientStopIds", stops))
    }
}
