//! The rules within a motion shape.

use super::{check_count, check_items, check_member};
use crate::timeline::expression::Formula;
use crate::timeline::model::{Appearance, AppearanceKind, Channel, Geometry, Motion, Primitive};
use crate::timeline::view::{Checked, Fault, Within};

pub(super) fn check(motion: &Motion) -> Checked {
    check_shape(&motion.shape).under("shape")?;
    check_count(motion.appearances.len(), 0, 8)
        .and_then(|()| check_items(None, &motion.appearances, |_, item| check_appearance(item)))
        .under("appearances")?;
    check_modifiers(motion).under("modifiers")?;
    let expressions = check_items(None, &motion.expressions, |_, expression| {
        Formula::parse(&expression.source).map(drop).under("source")
    });
    let paths = motion.expressions.iter().map(|expression| expression.path);
    expressions.and(check_distinct(paths)).under("expressions")
}

pub fn check_shape(shape: &Geometry) -> Checked {
    let member = |name, present, primitive| {
        check_member(
            name,
            present,
            shape.primitive == primitive,
            shape.primitive.as_str(),
        )
    };
    member(
        "cornerRadius",
        shape.corner_radius.is_some(),
        Primitive::Rectangle,
    )?;
    member("polygon", shape.polygon.is_some(), Primitive::Polygon)?;
    member("star", shape.star.is_some(), Primitive::Star)?;
    member("path", shape.path.is_some(), Primitive::Path)?;
    if (shape.star.as_ref()).is_some_and(|star| star.inner_radius > star.outer_radius) {
        return Err(Fault::invalid(
            "a star's inner radius must not exceed its outer one",
        ));
    }
    let Some(path) = &shape.path else {
        return Ok(());
    };
    if path.trim.start > path.trim.end {
        return Err(Fault::invalid("a trim must not start after its end"));
    }
    check_count(path.vertices.len(), 2, 128)
        .under("vertices")
        .under("path")
}

fn check_appearance(item: &Appearance) -> Checked {
    use AppearanceKind::{ColorFill, LinearGradient, RadialGradient, Stroke, TextureFill};
    let member = |name, present, kinds: &[AppearanceKind]| {
        check_member(
            name,
            present,
            kinds.contains(&item.kind),
            item.kind.as_str(),
        )
    };
    member("color", item.color.is_some(), &[ColorFill, Stroke])?;
    member("stroke", item.stroke.is_some(), &[Stroke])?;
    member("texture", item.texture.is_some(), &[TextureFill])?;
    member(
        "gradient",
        item.gradient.is_some(),
        &[LinearGradient, RadialGradient],
    )?;
    let Some(gradient) = &item.gradient else {
        return Ok(());
    };
    let stops = check_count(gradient.stops.len(), 2, 8);
    let stops = stops.and_then(|()| check_items(None, &gradient.stops, |_, _| Ok(())));
    (stops.under("stops"))
        .and(member("start", gradient.start.is_some(), &[LinearGradient]))
        .and(member("end", gradient.end.is_some(), &[LinearGradient]))
        .and(member(
            "center",
            gradient.center.is_some(),
            &[RadialGradient],
        ))
        .and(member(
            "radius",
            gradient.radius.is_some(),
            &[RadialGradient],
        ))
        .under("gradient")
}

fn check_modifiers(motion: &Motion) -> Checked {
    check_count(motion.modifiers.len(), 0, 16)?;
    check_items(None, &motion.modifiers, |_, modifier| {
        check_distinct(modifier.targets.iter().map(|target| target.path)).under("targets")
    })?;
    match motion.modifiers.iter().map(|m| m.targets.len()).sum() {
        ..=64_usize => Ok(()),
        _ => Err(Fault::new(
            "OUT_OF_RANGE",
            "modifiers have at most 64 targets in all",
        )),
    }
}

fn check_distinct(paths: impl Iterator<Item = Channel>) -> Checked {
    let mut seen = [false; 6];
    for (index, path) in paths.enumerate() {
        if std::mem::replace(&mut seen[path as usize], true) {
            let message = format!("\"{}\" is listed twice; keep one", path.as_str());
            return Err(Fault::invalid(message).item(index));
        }
    }
    Ok(())
}
