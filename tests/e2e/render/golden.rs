//! Draws each case of `cases.txt`, and compares it with its picture in `golden/`.
//!
//! Every picture drawn is left in `target/tmp/golden`, as PNG and SVG. To accept one, look at
//! it and copy it over.

use std::fs;
use std::path::Path;

use super::*;

/// For rounding that differs between processors.
const TOLERANCE: u8 = 2;

struct Case<'a> {
    name: &'a str,
    time: f64,
    calls: Vec<(&'a str, &'a str)>,
    not_drawn: Vec<&'a str>,
}

fn case<'a>(all: &'a str, name: &'a str) -> Case<'a> {
    let text = all.split_once(&format!("\n== {name} ")).unwrap().1;
    let mut lines = text.lines().take_while(|line| !line.is_empty());
    let mut found = Case {
        name,
        time: lines.next().unwrap().parse().unwrap(),
        calls: Vec::new(),
        not_drawn: Vec::new(),
    };
    for line in lines {
        match line.split_once(' ').unwrap() {
            (">", other) => found.calls.extend(case(all, other).calls),
            ("!", text) => found.not_drawn.push(text),
            call => found.calls.push(call),
        }
    }
    found
}

async fn build(studio: &Studio, case: &Case<'_>) {
    let (mut clips, mut track) = (Vec::<String>::new(), String::new());
    for &(tool, args) in &case.calls {
        let numbered = (1..).zip(&clips);
        let args = numbered.fold(args.replace("$track", &track), |args, (number, id)| {
            args.replace(&format!("${number}"), id)
        });
        let mut args = parse(&args);
        let creates = tool.starts_with("create") || args["operation"] == "create";
        match tool {
            "addTransition" => {}
            "addActionClip" => args["figure"] = json!(clips.last()),
            _ if !creates => args["clipId"] = json!(clips.last()),
            _ if args["trackId"].is_null() => {
                let made = studio.call("createTrack", json!({"type": "video"})).await;
                track = made.unwrap()["trackId"].as_str().unwrap().into();
                args["trackId"] = json!(track);
            }
            _ => {}
        }
        let result = studio.call(tool, args).await;
        let result = result.unwrap_or_else(|error| panic!("{}: {tool}: {error}", case.name));
        clips.extend(creates.then(|| result["clipId"].as_str().unwrap().into()));
    }
}

#[tokio::test]
async fn each_case_looks_as_it_did() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/e2e/render");
    let drawn = Path::new(env!("CARGO_TARGET_TMPDIR")).join("golden");
    fs::create_dir_all(&drawn).unwrap();
    let all = fs::read_to_string(folder.join("cases.txt")).unwrap();
    let names = all
        .lines()
        .filter_map(|line| line.strip_prefix("== ")?.split(' ').next());
    let cases = Vec::from_iter(names.map(|name| case(&all, name)));

    let (daemon, mut changed) = (Daemon::start(), Vec::new());
    for case @ Case { name, time, .. } in &cases {
        let studio = Studio::open(&daemon, name, json!({})).await;
        build(&studio, case).await;
        let png = studio.render(at(*time)).await.unwrap();
        let svg = studio.render(svg_at(*time)).await.unwrap();
        let file = format!("{name}.png");
        fs::write(drawn.join(&file), &png.image).unwrap();
        fs::write(drawn.join(format!("{name}.svg")), &svg.image).unwrap();

        let named = png
            .not_drawn
            .iter()
            .map(|line| line.split_once(": ").unwrap().1);
        assert_eq!(Vec::from_iter(named), case.not_drawn, "{name}");
        assert_eq!(svg.not_drawn, png.not_drawn, "{name}");
        let actual = Pixmap::decode_png(&png.image).unwrap();
        let golden = Pixmap::load_png(folder.join("golden").join(file));
        if !golden.is_ok_and(|golden| distance(golden.data(), actual.data()) <= TOLERANCE) {
            changed.push(name);
        }
    }
    assert!(changed.is_empty(), "see {changed:?} in {drawn:?}");
    assert_eq!(files_in(&folder.join("golden")).len(), cases.len());
}
