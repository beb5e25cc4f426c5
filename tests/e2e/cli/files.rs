//! `render` and `export`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::client::relay::Relay;

fn with_a_clip() -> Shell {
    let shell = Shell::new();
    shell.ok(r#"tool createSolidClip {"color":"navy","duration":1}"#);
    shell
}

#[test]
fn a_file_has_the_format_of_its_extension_or_flag() {
    let shell = with_a_clip();
    for (line, start) in [
        ("render a.PNG --width 64", &b"\x89PNG"[..]),
        ("render é.svg --time 0.5", b"<svg"),
        ("render b.png --format svg", b"<svg"),
        ("export c.gif --width 32 --fps 4", b"GIF89a"),
        ("export d.mid", b"MThd"),
        ("export e.otio", b"{"),
    ] {
        let report = shell.json(line);
        let bytes = std::fs::read(shell.path(report["file"].as_str().unwrap())).unwrap();
        assert!(bytes.starts_with(start), "{line}");
        assert_eq!(report["bytes"], bytes.len());
    }
    assert_eq!(files_in(shell.folder.path()).len(), 6);
    let piped = shell.pipe("", "render - --format png --width 64").stdout;
    assert_eq!(piped, std::fs::read(shell.path("a.PNG")).unwrap());
    assert_has(&shell.fails("export clip.mp4"), "--format gif|midi|otio");
}

#[test]
fn a_file_is_replaced_only_by_a_whole_one() {
    let mut shell = with_a_clip();
    shell.write("old.gif", "old");
    assert_has(
        &shell.fails("export old.gif --composition absent"),
        "absent",
    );
    assert_has(
        &shell.fails("render nowhere/a.png"),
        "cannot write nowhere/a.png",
    );

    shell.ok(r#"tool createSolidClip {"color":"red","start":1,"duration":100}"#);
    let export = shell.spawn("export old.gif --retry-for 0s");
    std::thread::sleep(std::time::Duration::from_millis(200));
    shell.daemon.kill();
    assert_has(&failed(export.wait_with_output().unwrap()).1, "UNAVAILABLE");
    assert_eq!(files_in(shell.folder.path()), [shell.path("old.gif")]);
    assert_eq!(std::fs::read(shell.path("old.gif")).unwrap(), b"old");

    shell.daemon.restart_in_place();
    std::os::unix::fs::symlink("old.gif", shell.path("link.gif")).unwrap();
    assert_has(
        &shell.ok("export link.gif --width 32 --end 0.2"),
        "wrote link.gif",
    );
    assert!(
        std::fs::read(shell.path("old.gif"))
            .unwrap()
            .starts_with(b"GIF")
    );
}

#[test]
fn a_file_that_is_replaced_keeps_its_permissions() {
    let shell = with_a_clip();
    shell.write("private.svg", "old");
    let path = shell.path("private.svg");
    std::fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    shell.ok("render private.svg");
    assert!(std::fs::read(&path).unwrap().starts_with(b"<svg"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_large_export_waits_on_disk_and_starts_again_after_a_lost_connection() {
    let shell = Shell::new();
    let session = shell.daemon.session("default").await;
    let clip = |n| {
        let clip = json!({"trackId": "t", "kind": "solid", "start": n, "duration": 1});
        (format!("c{n}"), clip)
    };
    let timeline = json!({
        "trackOrder": ["t"],
        "tracks": {"t": {"type": "video"}},
        "clips": Value::from_iter((0..20_000).map(clip)),
    });
    let created = session.create_as("comp-1", "scened.timeline.v1", &timeline);
    created.await.unwrap();
    let whole = session.export(Default::default(), drop).await.unwrap().data;
    assert!(whole.len() > 10 << 20, "{}", whole.len());

    let mut export = shell.command("export a.otio");
    let (_, error) = failed(export.env("TMPDIR", "absent").output().unwrap());
    assert_has(&error, "set TMPDIR");
    assert!(!shell.path("a.otio").exists());

    let relay = Relay::to(&shell.daemon.address).await;
    relay.go_deaf_after(whole.len() - (1 << 20));
    let export = shell.spawn(&format!(
        "export - --format otio --server {}",
        relay.address
    ));
    let export = tokio::task::spawn_blocking(|| export.wait_with_output().unwrap());
    eventually(async || relay.is_deaf()).await;
    relay.cut();
    assert!(succeeded(export.await.unwrap()).as_bytes() == whole);
    assert_eq!(relay.connections(), 2);
}
