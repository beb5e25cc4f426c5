//! GIF exports, decoded again. Python's libraries read the other two formats.

use super::*;

/// Each frame's delay, and the whole picture once it is shown.
fn decode(data: &[u8]) -> Vec<(u16, Vec<u8>)> {
    let mut options = ::gif::DecodeOptions::new();
    options.set_color_output(::gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(data).unwrap();
    let width = usize::from(decoder.width());
    let mut canvas = vec![[0; 4]; width * usize::from(decoder.height())];
    let mut frames = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        let [left, top, across] = [frame.left, frame.top, frame.width].map(usize::from);
        for (index, pixel) in frame.buffer.as_chunks().0.iter().enumerate() {
            if pixel[3] > 0 {
                canvas[(top + index / across) * width + left + index % across] = *pixel;
            }
        }
        frames.push((frame.delay, canvas.concat()));
    }
    assert_eq!(decoder.repeat(), ::gif::Repeat::Infinite);
    frames
}

/// The frames, and what is not drawn.
async fn gif(
    studio: &Studio,
    request: ExportTimelineRequest,
) -> (Vec<(u16, Vec<u8>)>, Vec<String>) {
    let mut pieces = studio.export(request).await.unwrap();
    let (mut data, mut progress, mut not_drawn) = (Vec::new(), 0.0, Vec::new());
    while let Some(piece) = pieces.message().await.unwrap() {
        assert!(progress < piece.progress);
        progress = piece.progress;
        data.extend(piece.data);
        not_drawn.extend(piece.not_drawn);
    }
    assert_eq!(progress, 1.0);
    (decode(&data), not_drawn)
}

#[tokio::test]
async fn delays_add_up_to_the_span_and_cuts_fall_on_their_frames() {
    let daemon = Daemon::start();
    let twirl = json!([{"id": "e", "type": "twirl"}]);
    let timeline = stacked([
        json!({"color": "red", "duration": 1, "effects": twirl}),
        json!({"color": "#123456", "start": 0.8, "duration": 0.2}),
    ]);
    let studio = Studio::open(&daemon, "s", timeline).await;

    let (frames, not_drawn) = gif(&studio, gif_of(0.0, None, 0.0)).await;
    let delays = Vec::from_iter(frames.iter().map(|(delay, _)| *delay));
    assert_eq!(delays, [3, 4, 3].repeat(10));
    assert_eq!(not_drawn, [r#"clip "c0": effect twirl"#]);

    // In floating point, 0.7 + 0.1 is less than 0.8.
    let (frames, _) = gif(&studio, gif_of(0.7, Some(0.95), 10.0)).await;
    let firsts = Vec::from_iter(frames.iter().map(|(delay, pixels)| (*delay, &pixels[..3])));
    let (red, slate) = (&[255, 0, 0][..], &[0x12, 0x34, 0x56][..]);
    assert_eq!(firsts, [(10, red), (10, slate), (5, slate)]);
}

#[tokio::test]
async fn frames_are_close_to_the_png_in_every_pixel() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({})])).await;
    let sky = studio
        .call("createMotionShapeClip", json!({"width": 160}))
        .await;
    let gradient = json!([{"operation": "add", "kind": "linear-gradient"}]);
    let paint = json!({"clipId": sky.unwrap()["clipId"], "operations": gradient});
    studio.call("updateMotionAppearances", paint).await.unwrap();
    studio
        .call("createTrack", json!({"type": "video"}))
        .await
        .unwrap();
    let rig = studio
        .call("createRig", json!({"color": "gold", "x": -600}))
        .await;
    let run = json!({"figure": rig.unwrap()["figure"], "action": "run", "start": 0});
    studio.call("addActionClip", run).await.unwrap();

    let (frames, _) = gif(&studio, gif_of(0.0, Some(1.0), 8.0)).await;
    assert_eq!(frames.len(), 8);
    for ((_, pixels), number) in frames.iter().zip(0..) {
        let png = studio.render(at(f64::from(number) / 8.0)).await.unwrap();
        let apart = distance(pixels, Pixmap::decode_png(&png.image).unwrap().data());
        assert!(apart <= 4, "frame {number} is {apart} off");
    }
}

#[tokio::test]
async fn a_reader_that_stalls_holds_up_nobody_and_gets_its_snapshot() {
    let daemon = Daemon::start();
    let studio = Studio::open(&daemon, "s", stacked([json!({"color": "red"})])).await;
    let tiny = |end| ExportTimelineRequest {
        width: 16,
        ..gif_of(0.0, Some(end), 50.0)
    };
    let mut stalled = Vec::new();
    for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
        stalled.push(studio.export(tiny(5.0)).await.unwrap());
    }
    studio
        .merge("comp-1", json!({"clips": {"c0": {"color": "blue"}}}))
        .await;
    assert_eq!(studio.center(at(0.0)).await, [0, 0, 255, 255]);

    let mut data = Vec::new();
    while let Some(piece) = stalled[0].message().await.unwrap() {
        data.extend(piece.data);
    }
    let frames = decode(&data);
    assert_eq!((frames.len(), &frames[249].1[..3]), (250, &[255, 0, 0][..]));
}
