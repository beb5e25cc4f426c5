//! Transition types and their default durations.

use super::hints;
use crate::timeline::view::Checked;

#[rustfmt::skip]
pub const BY_DURATION: &[(f64, &[&str])] = &[
    (2.0, &[
        "crossfade", "dip-to-black", "dip-to-color", "dip-to-white", "wipe-down", "wipe-left",
        "wipe-right", "wipe-up", "center-wipe", "clock-wipe", "circle-iris", "cross-iris",
        "diamond-iris", "oval-iris", "square-iris", "star-iris", "triangle-iris",
    ]),
    (1.4, &["card-spin"]),
    (1.35, &["spinback-3d"]),
    (1.3, &["roll-3d", "tumble-away"]),
    (1.25, &["light-leak", "magnetic-tiles", "puzzle-push", "rotate-90", "shatter-glass"]),
    (1.2, &[
        "barn-door-horizontal", "barn-door-vertical", "film-burn", "flip-horizontal",
        "flip-vertical", "noise-dissolve", "spin-zoom", "water-drop",
    ]),
    (1.15, &["kaleidoscope", "lens-flare", "swirl", "zoom-blur"]),
    (1.1, &[
        "blur-dissolve", "checker-wipe", "chroma-leak", "doom-bars", "light-sweep",
        "paint-splatter", "polka-dot-curtain", "random-blocks", "rotate-left", "rotate-right",
        "venetian-blinds-horizontal", "venetian-blinds-vertical", "vignette-bloom",
        "zig-zag-blocks", "zoom-in", "zoom-out",
    ]),
    (1.0, &[
        "additive-dissolve", "crt-collapse", "directional-blur", "non-additive-dissolve",
        "push-down", "push-left", "push-right", "push-up", "slide-down", "slide-left",
        "slide-right", "slide-up",
    ]),
    (0.9, &["block-glitch", "film-roll", "mosaic-glitch", "projector-flicker"]),
    (0.85, &["scanline-glitch"]),
    (0.8, &["flash", "rgb-split-glitch", "whip-pan"]),
];

pub fn default_duration(name: &str) -> Checked<f64> {
    let found = BY_DURATION.iter().find(|(_, names)| names.contains(&name));
    found.map(|(seconds, _)| *seconds).ok_or_else(|| {
        let names = BY_DURATION.iter().flat_map(|(_, names)| *names).copied();
        hints::unknown("UNKNOWN_TRANSITION", "transition type", name, names)
    })
}
