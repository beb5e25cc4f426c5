//! `scened serve --demo`.

use crate::daemon::Daemon;
use crate::helpers::*;

#[tokio::test]
async fn the_demo_builds_its_scene_once_however_often_it_runs() {
    let mut daemon = Daemon::stopped(&["--demo"]);
    for _ in 0..2 {
        daemon.launch();
        let lines = daemon.output.as_mut().unwrap().map(Result::unwrap);
        let lines = Vec::from_iter(lines.take_while(|line| !line.starts_with("Still serving")));
        assert_eq!(
            lines
                .iter()
                .filter(|line| line.contains(" revision "))
                .count(),
            25
        );
        assert!(
            lines
                .iter()
                .any(|line| line.starts_with("25 records executed, 0 failed")),
            "{lines:#?}"
        );
        let viewer = format!("Watch at http://{}/#session=demo", daemon.address);
        assert!(lines.contains(&viewer), "{lines:#?}");
        let timeline = content(&daemon.session("demo").await, "comp-1").await;
        assert_eq!(timeline["clips"].as_object().unwrap().len(), 8);
        daemon.stop().await;
    }
}
